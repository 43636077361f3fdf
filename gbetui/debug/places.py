"""The names of a run's registers and memory: `r12.3:f`, `%x`, `f0.0`, `o[3]`."""

import math
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from backend.abi.arguments import array_of
from backend.abi.image_formats import VALUE_DTYPES
from backend.abi.interface import Residence
from backend.abi.signature import Member, Parameter, ParameterKind
from backend.base.errors import Error
from backend.base.wording import counted
from backend.isa.instruction import Instruction
from backend.isa.operands import (
    Destination,
    Flag,
    Register,
    RegisterFile,
    Source,
    VirtualFlag,
    VirtualRegister,
)
from backend.isa.regions import base_address
from backend.isa.targets import Target
from backend.isa.types import Type
from backend.ra.operands import mentions
from backend.sim import naming
from backend.sim.dispatch import ArrayInfo
from backend.sim.layout import THREAD, offset_of
from backend.sim.machine import Machine
from backend.sim.predecode.state import FLAG_BYTES
from gbetui.debug.records import (
    LOCAL_MEMORY,
    PRIVATE_MEMORY,
    REGISTER_FILE,
    SCRATCH_MEMORY,
    MemoryView,
    Place,
)
from gbetui.run.data.registers import DTYPES, dtype_of

_THREAD_STATE = "architecture registers"  # its offsets count from the start of a thread's state
_SPECIAL = {  # the field of a thread's record, and its usual type
    "a0": ("address", "uw"),
    "acc0": ("accumulator", "q"),
    "cr0": ("control", "ud"),
}
_REGISTER = re.compile(
    r"(?P<name>%[\w.$]+?|[a-z]+\d{1,6})(?:\.(?P<element>\d{1,6}))?(?::(?P<type>\w+))?", re.ASCII
)
_ELEMENT = re.compile(
    r"(?P<name>[^\[\]:]+?)(?P<indexes>(\[-?\d{1,12}\])*)"
    r"(?:(?<=\])(?:\.(?P<part>\d{1,6})|(?P<path>\.[^\W\d][\w.\[\]]*)))?(?::(?P<type>\w+))?"
)
_EXAMPLES = "write a place as r12, r12.3:f, f0.0, %name, buffer[3] or buffer[3].member"
_MAX_MEMBERS = 12  # that an error lists

Bytes = NDArray[np.uint8]


class Typed(NamedTuple):
    """A channel's element is `stride` bytes after that of the one before."""

    place: Place
    dtype: np.dtype[Any]
    stride: int = 0


class _Area(NamedTuple):
    """A memory, or a variable in one."""

    kind: str
    array: ArrayInfo
    region: int
    given: NDArray[Any] | None = None  # a buffer as its owner sees it


class Places:
    def __init__(
        self,
        machine: Machine,
        target: Target,
        shown: Sequence[Instruction],
        arguments: dict[Parameter, Any],
    ) -> None:
        self._machine = machine
        self._target = target
        self._layout = machine.program.layout
        self.addresses: dict[VirtualRegister, int] = {}
        self.virtual: dict[str, Typed] = {}
        self.flags = {
            f"f{number}.{half}": self._flag_offset(Flag(number, half))
            for number in range(target.flag_subregisters // 2)
            for half in range(2)
        }
        self._find_virtual(shown)
        self._areas = dict(self._all_areas(arguments))
        self._parameters = {each.name: each for each in arguments}
        self.long_names = [name for name in self._areas if " " in name]

    def bytes_of(self, place: Place, thread: int, channel: int) -> Bytes:
        """A view of the machine's memory, and no copy."""
        data = self._space(place.space, thread, channel)
        if not (place.offset >= 0 and 0 < place.size <= data.size - place.offset):
            size = counted(data.size, "byte")
            wanted = f"{place.size} bytes from {place.offset} on"
            raise Error(f"{wanted} are outside {place.space}, {size}")
        return data[place.offset : place.offset + place.size]

    def is_global_name(self, text: str) -> bool:
        """Whether it names a buffer, or a part of one."""
        return self.is_global(Place(text.partition("[")[0], 0))

    def type_name_of(self, memory: str) -> str:
        """A parameter's, such as `float*`."""
        return self._parameters[memory].type_name if memory in self._parameters else ""

    def name_of(self, place: str | Place) -> str:
        if isinstance(place, str):
            return place.strip()
        if area := self._areas.get(place.space):
            return naming.element(area.array, place.offset)
        return f"byte {place.offset} of the {place.space}"

    def is_global(self, place: Place) -> bool:
        area = self._areas.get(place.space)
        return area is not None and area.kind in ("global", "constant")

    def onwards(self, place: Place, thread: int, channel: int = 0) -> Bytes:
        """With all that follows, for a physical register or memory: values may pass its end."""
        is_physical = place.space == REGISTER_FILE and place.offset < self._target.grf_file_bytes
        if is_physical or not self.is_register(place):
            return self._space(place.space, thread, channel)[place.offset :]
        return self.bytes_of(place, thread, channel)

    def is_register(self, place: Place) -> bool:
        return place.space in (REGISTER_FILE, _THREAD_STATE)

    def memories(self, thread: int, channel: int) -> dict[str, MemoryView]:
        memories = {}
        for name, area in self._areas.items():
            data = (self._space(name, thread, channel) if area.given is None else area.given).view()
            if area.given is None and area.array.dtype:
                data = data[: data.size - data.size % np.dtype(area.array.dtype).itemsize]
                data = data.view(area.array.dtype)
                shape = area.array.shape or ()
                data = data.reshape(shape) if shape and math.prod(shape) == data.size else data
            data.flags.writeable = False
            members = self._parameters[name].members if name in self._parameters else ()
            image = area.array.image
            values = VALUE_DTYPES[image.format.values] if image else None
            size = area.array.element_size
            memories[name] = MemoryView(name, area.kind, data, size, members, values)
        return memories

    def parse(self, place: str | Place) -> Typed:
        """A `Place` holds bytes."""
        if isinstance(place, Place):
            return Typed(place, np.dtype(np.uint8))
        text = str(place).strip()
        if found := self.find(text):
            return found
        raise self.unknown(text)

    def unknown(self, text: str) -> Error:
        names = ", ".join(self._areas)
        memories = f". Memory has {names}" if names else ""
        return Error(f"there is no {text[:40]!r}: {_EXAMPLES}{memories}")

    def find(self, text: str) -> Typed | None:
        """Raises Error for a name that exists, with an index or a type that does not suit it."""
        element = _ELEMENT.fullmatch(text)
        register = _REGISTER.fullmatch(text)  # it hides a memory of the same name
        if register and (whole := self._register(register)):
            return whole
        return self._element(element) if element and element["name"] in self._areas else None

    def _register(self, match: re.Match[str]) -> Typed | None:
        name = match["name"]
        element = match["element"]
        if f"{name}.{element}" in (*self.flags, *self.virtual):
            name = f"{name}.{element}"
            element = None
        whole = self._whole_register(name)
        if whole is None:
            return None
        place = whole.place
        dtype = _dtype(match["type"]) or whole.dtype
        if name == "acc0":  # each channel has 64 bits, whatever the type
            if dtype.itemsize != 8:
                raise Error("the accumulator has 64 bits for each lane: use acc0:q")
        elif place.size % dtype.itemsize:
            size = counted(place.size, "byte")
            raise Error(f"{name} has {size}, which :{match['type']} does not suit")
        if element is None:
            return Typed(place, dtype, max(whole.stride, dtype.itemsize) if whole.stride else 0)
        return _part(name, place, dtype, element)

    def _whole_register(self, name: str) -> Typed | None:
        if name in self.virtual:
            return self.virtual[name]
        if name in self.flags:
            return Typed(Place(_THREAD_STATE, self.flags[name], 2), DTYPES["uw"])
        if f"{name}.0" in self.flags:
            return Typed(Place(_THREAD_STATE, self.flags[f"{name}.0"], FLAG_BYTES), DTYPES["ud"])
        if name.startswith("acc") and name[3:].isdecimal() and self._target.has_plain_accumulators:
            span = self._layout.span(Register(RegisterFile.ACCUMULATOR, int(name[3:])))
            size = self._target.grf_bytes
            return span and Typed(Place(_THREAD_STATE, span.place, size), DTYPES["d"], 1)
        if name in _SPECIAL:
            field, type = _SPECIAL[name]
            place = Place(_THREAD_STATE, offset_of(THREAD, field), THREAD[field].itemsize)
            return Typed(place, DTYPES[type], 0 if name == "cr0" else 1)
        if name[0] == "r" and name[1:].isdecimal() and int(name[1:]) < self._target.grf_count:
            size = self._target.grf_bytes
            return Typed(Place(REGISTER_FILE, int(name[1:]) * size, size), DTYPES["d"], 1)
        return None

    def _element(self, match: re.Match[str]) -> Typed:
        name = match["name"]
        area = self._areas[name]
        array = area.array
        stated = _dtype(match["type"])
        own = area.given.dtype if area.given is not None else np.dtype(array.dtype or np.uint8)
        dtype = stated or own
        size = array.element_size or dtype.itemsize
        if size % dtype.itemsize:
            size = stated.itemsize if stated else size
            dtype = stated or DTYPES["ub"]
        indexes = [*map(int, re.findall(r"-?\d+", match["indexes"]))]
        if not indexes:
            whole = Place(name, 0, array.size)
            return Typed(whole, DTYPES["ub"] if array.size % dtype.itemsize else dtype)
        shape = array.shape or (area.given.shape if area.given is not None else ())
        if len(indexes) != len(shape) or math.prod(shape) * size != array.size:
            shape = (array.size // size,)
        is_inside = all(0 <= index < side for index, side in zip(indexes, shape, strict=False))
        if len(indexes) != len(shape) or not is_inside:
            count = counted(array.size // size, "element")
            raise Error(f"{match[0]} is outside {name}, which has {count}")
        order: Any = "F" if area.given is not None and np.isfortran(area.given) else "C"
        offset = int(np.ravel_multi_index(indexes, shape, order=order)) * size
        element = f"{name}{match['indexes']}"
        if match["path"]:
            return self._member(element, Place(name, offset, size), own, match["path"], stated)
        return _part(element, Place(name, offset, size), dtype, match["part"])

    def _member(
        self, name: str, whole: Place, own: np.dtype[Any], path: str, stated: np.dtype[Any] | None
    ) -> Typed:
        """What the `.mass` of `p[3].mass` or the `.y` of `v[3].y` picks."""
        parameter = self._parameters.get(whole.space)
        members = parameter.members if parameter else ()
        own = np.dtype(parameter.dtype) if parameter and parameter.dtype else own
        components = whole.size // own.itemsize
        is_known = bool(parameter and parameter.dtype) or own != np.uint8
        if not members and components > 1 and is_known:
            members = (Member("", "", 0, own.kind, own.itemsize, components),)
        for member in members:
            paths = {member.path_of(n): (at, member.size) for n, at in enumerate(member.starts)}
            paths[member.path] = member.offset, member.size * len(member.starts)
            if path in paths:
                start, size = paths[path]
                dtype = stated or np.dtype(member.dtype)
                if size % dtype.itemsize:
                    raise Error(f"{name}{path} has {counted(size, 'byte')}, too few for that type")
                return Typed(Place(whole.space, whole.offset + start, size), dtype)
        known = ", ".join(member.path_of(0) for member in members[:_MAX_MEMBERS])
        raise Error(f"{name} has no member {path}" + (f"; it has {known}" if known else ""))

    def _space(self, name: str, thread: int, channel: int) -> Bytes:
        machine = self._machine
        layout = self._layout
        if name == REGISTER_FILE:
            return machine.states[thread, layout.registers :][: layout.register_bytes]
        if name == _THREAD_STATE:
            return machine.states[thread, : layout.registers]
        if name not in self._areas:
            raise Error(f"there is no memory called {name!r}")
        area = self._areas[name]
        region = area.region + thread if area.kind == "scratch" else area.region
        start = area.array.offset
        if area.kind == "private" and name != PRIVATE_MEMORY and machine.dispatch.range:
            item = thread * machine.dispatch.range.simd + channel
            start += item * machine.dispatch.private_stride
        return machine.memories[region].data[start : start + area.array.size]

    def _all_areas(self, arguments: dict[Parameter, Any]) -> Iterator[tuple[str, _Area]]:
        machine = self._machine
        dispatch = self._machine.dispatch
        constant = {each.name for each in arguments if each.kind is ParameterKind.CONSTANT}
        given = {each.name: array_of(value) for each, value in arguments.items()}
        for name, surface in dispatch.buffers.items():
            if surface.memory:
                kind = "constant" if name in constant else "global"
                kind = "image" if surface.array.image else kind
                region = machine.memories.index(surface.memory)
                yield name, _Area(kind, surface.array, region, given[name])
        for region, memory in enumerate(dispatch.memories):
            if memory.address in dispatch.segment_addresses.values() and memory.data.size:
                kind = "global" if memory.data.flags.writeable else "constant"
                yield memory.array.name, _Area(kind, memory.array, region)
        wholes = {
            LOCAL_MEMORY: ("local", machine.local_region),
            PRIVATE_MEMORY: ("private", machine.private_region),
            SCRATCH_MEMORY: ("scratch", machine.first_scratch_region),
        }
        taken = set(dispatch.buffers)
        for region, memory in enumerate(dispatch.memories):
            if dispatch.residence_at(memory.address) is Residence.GLOBAL:
                for array in dispatch.variables.get(Residence.GLOBAL, ()):
                    if array.name not in taken:
                        taken.add(array.name)
                        yield array.name, _Area("global", array, region)
        for name, (kind, region) in wholes.items():
            if region >= 0 and machine.memories[region].data.size:
                arrays = () if kind == "scratch" else dispatch.variables.get(Residence(kind), ())
                for array in arrays:
                    if array.name not in taken:
                        taken.add(array.name)
                        yield array.name, _Area(kind, array, region)
                yield name, _Area(kind, machine.memories[region].array, region)

    def _flag_offset(self, flag: Flag) -> int:
        return self._layout.flags + flag.number * FLAG_BYTES + 2 * flag.half

    def _find_virtual(self, shown: Sequence[Instruction]) -> None:
        """Finds each virtual register and flag, by pairing selected and placed instructions."""
        flags: dict[str, int] = {}
        for selected, placed in zip(shown, self._machine.program.instructions, strict=False):
            if isinstance(selected.flag, VirtualFlag) and isinstance(placed.flag, Flag):
                flags[f"%{selected.flag.name}"] = self._flag_offset(placed.flag)
            operands = dict(placed.operands())
            for name, operand, register in mentions(selected):
                twin = operands[name]
                if register in self.addresses or operand.register is not register:
                    continue
                assert isinstance(twin, Destination | Source)
                shift = (twin.subregister - operand.subregister) * twin.type.size
                address = base_address(twin, self._target) + shift
                self.addresses[register] = address
                place = Place(REGISTER_FILE, address, register.size)
                stride = _stride_of(operand) if selected.exec_size > 1 else 0
                dtype = dtype_of(operand.type if not register.size % operand.type.size else Type.UB)
                self.virtual[f"%{register.name}"] = Typed(place, dtype, stride)
        if self.addresses:
            self.flags = flags


def _part(name: str, whole: Place, dtype: np.dtype[Any], number: str | None) -> Typed:
    """What the `.3` of `r12.3:f` or `o[1].3` picks."""
    if number is None:
        return Typed(whole, dtype)
    count = whole.size // dtype.itemsize
    size = dtype.itemsize
    if int(number) >= count:
        raise Error(f"{name} has {counted(count, 'element')} of that type")
    return Typed(Place(whole.space, whole.offset + int(number) * size, size), dtype)


def _stride_of(operand: Destination | Source) -> int:
    if isinstance(operand, Destination):
        return operand.stride * operand.type.size
    region = operand.region
    return (region.hstride if region.width > 1 else region.vstride or 0) * operand.type.size


def _dtype(suffix: str | None) -> np.dtype[Any] | None:
    if suffix and suffix not in DTYPES:
        raise Error(f"there is no type :{suffix}; the types are {', '.join(DTYPES)}")
    return DTYPES[suffix] if suffix else None
