"""A kernel read from a binary, and the draft in which each reader collects what it finds."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from backend.abi.interface import (
    AddressPart,
    Binding,
    DataPointer,
    KernelInterface,
    PayloadField,
    PayloadKind,
    SamplerBinding,
    Segment,
)
from backend.abi.signature import (
    ImageAccess,
    ImageType,
    Parameter,
    ParameterKind,
    image_parameter,
    sampler_parameter,
    usual_parameter,
)
from backend.base.errors import Error, Location
from backend.encode.containers.cursor import corrupt
from backend.encode.decoder import decode, without_padding
from backend.encode.encoder import PlacedRelocation
from backend.isa.consistency import MAX_PARAMETERS, interface_problems, pointer_problems
from backend.isa.executable import Executable
from backend.isa.targets import Target

# Intel's compiler adds this one to carry the program's symbols. Nobody can launch it.
SYMBOL_TABLE_KERNEL = "Intel_Symbol_Table_Void_Program"


@dataclass(frozen=True, slots=True)
class BinaryKernel:
    name: str
    executable: Executable
    code: bytes  # as stored, without padding
    unrunnable: str | None = None  # why it can only be viewed and checked

    @property
    def target(self) -> Target:
        return self.executable.target


class ProgramData(NamedTuple):
    segments: Mapping[Segment, bytes]
    pointers: tuple[DataPointer, ...]


class StoredParameter(NamedTuple):
    """A parameter as Intel's compiler records it."""

    name: str
    type_name: str  # with the argument's size after a semicolon: "float4*;8"
    qualifiers: str
    access: str = ""  # of an image, such as "__read_write"


@dataclass
class KernelDraft:
    """`interface` holds all but the parameters, the payload and the bindings."""

    interface: KernelInterface
    target: Target
    place: Location
    payload: list[PayloadField] = field(default_factory=list)
    bindings: list[Binding] = field(default_factory=list)
    samplers: list[SamplerBinding] = field(default_factory=list)
    declarations: dict[int, StoredParameter] = field(default_factory=dict)
    obstacles: list[str] = field(default_factory=list)  # what stands in the way of a run
    _uses: dict[int, Parameter] = field(default_factory=dict)

    def corrupt(self, problem: str) -> Error:
        return corrupt(f"in the kernel {self.interface.name[:80]!r}, {problem}", self.place)

    def use_parameter(
        self, index: int, kind: ParameterKind, alignment: int = 1, read_only: bool = False
    ) -> None:
        self._use(index, Parameter(f"arg{index}", kind, alignment=alignment, read_only=read_only))

    def use_image(self, index: int, type: ImageType) -> None:
        self._use(index, image_parameter(f"arg{index}", type))

    def use_sampler(self, index: int, sampler_index: int | None) -> None:
        """A sampler that no message names has no index."""
        self._use(index, sampler_parameter(f"arg{index}"))
        if sampler_index is not None:
            self.samplers.append(SamplerBinding(sampler_index, index))

    def _use(self, index: int, use: Parameter) -> None:
        if not 0 <= index < MAX_PARAMETERS:
            raise self.corrupt(f"a parameter has the number {index}")
        if self._uses.setdefault(index, use).kind is not use.kind:
            raise self.corrupt(f"parameter {index} is of two kinds")

    def use_registers(self, count: int) -> None:
        if count > self.target.grf_count:
            try:
                self.target = self.target.with_grf_count(count)
            except Error as error:
                raise self.corrupt(error.message) from None

    def use_local_ids(self, count: int) -> None:
        """Drivers disagree on where fewer than three go, unless the kernel loads them itself."""
        self.interface = replace(self.interface, has_local_ids=True)
        if count in (1, 2) and self.target.loads_own_payload:
            self.interface = replace(self.interface, local_id_count=count)
        elif count != 3:
            self.obstacles.append("its local ids are not the usual three")

    def finish(
        self,
        text: bytes,
        data: ProgramData,
        relocations: Iterable[PlacedRelocation] = (),
        signature: Sequence[Parameter] | None = None,
    ) -> BinaryKernel:
        """`signature` overrides what the draft knows of the parameters."""
        parameters = self._parameters()
        if signature is not None:
            if [each.kind for each in signature] != [each.kind for each in parameters]:
                raise self.corrupt("the signature does not fit the payload")
            parameters = tuple(signature)
        interface = replace(
            self.interface,
            parameters=parameters,
            payload=tuple(self.payload),
            bindings=tuple(self.bindings),
            samplers=tuple(sorted(self.samplers, key=lambda each: each.index)),
        )
        if problem := next(interface_problems(interface, self.target), None):
            raise self.corrupt(problem)
        code = without_padding(text)
        if not code:
            raise self.corrupt("there is no instruction")
        try:
            decoded = decode(code, self.place.file, relocations, target=self.target)
        except Error as error:
            raise Error(f"in the kernel {interface.name}: {error.message}", self.place) from None
        if not self.target.has_64_bit_pointers:
            self.obstacles.append(f"it uses the 32-bit addresses of {self.target.products}")
        executable = Executable(
            decoded, interface, data.segments, data.pointers, target=self.target
        )
        obstacle = next(iter(self.obstacles), None)
        return BinaryKernel(interface.name, executable, code, obstacle)

    def _parameters(self) -> tuple[Parameter, ...]:
        value_sizes: dict[int | None, int] = {}
        for piece in self.payload:
            if piece.kind is PayloadKind.VALUE:
                end = piece.source_offset + piece.size
                value_sizes[piece.parameter] = max(end, value_sizes.get(piece.parameter, 0))
        count = max([*self._uses, *self.declarations], default=-1) + 1
        if count > MAX_PARAMETERS:
            raise self.corrupt(f"a parameter has the number {count - 1}")
        parameters = []
        for index in range(count):
            # A struct of which nothing is read has no entry in the payload.
            use = self._uses.get(index) or Parameter(f"arg{index}", ParameterKind.VALUE)
            parameter = replace(use, size=value_sizes.get(index, 0))
            declaration = self.declarations.get(index)
            parameters.append(_as_declared(parameter, declaration) if declaration else parameter)
        return tuple(parameters)


def _as_declared(parameter: Parameter, declaration: StoredParameter) -> Parameter:
    type_name, _, stated_size = declaration.type_name.partition(";")
    parameter = replace(
        parameter,
        name=declaration.name or parameter.name,
        type_name=type_name,
        read_only="const" in declaration.qualifiers.split() or parameter.read_only,
    )
    access = declaration.access.removeprefix("__")
    if access in list(ImageAccess) and (image := ImageType.named(type_name, ImageAccess(access))):
        return image_parameter(parameter.name, image) if parameter.image else parameter
    if parameter.kind in (ParameterKind.IMAGE, ParameterKind.SAMPLER):
        return parameter
    is_value = parameter.kind is ParameterKind.VALUE
    usual = usual_parameter(parameter.name, parameter.kind, type_name)
    if usual.dtype and is_value != type_name.endswith("*"):
        alignment = parameter.alignment if parameter.kind is ParameterKind.LOCAL else usual.size
        return replace(usual, alignment=alignment, read_only=parameter.read_only)
    if is_value and re.fullmatch(r"[0-9]{1,9}", stated_size):
        return replace(parameter, size=int(stated_size))
    return parameter


# Addresses inside program data.
#
# In code the driver overwrites an immediate, but in data it adds the address to what is stored
# there. A DataPointer holds the whole offset, so its place in the data holds zeros.

_ADDRESS_BITS = 48


def program_data(
    segments: Mapping[Segment, bytes], stored: Iterable[DataPointer], place: Location
) -> ProgramData:
    """From the data and the pointers as a file holds them."""
    pointers = []
    for pointer in stored:
        if problem := next(pointer_problems(pointer, segments), None):
            raise corrupt(problem, place)
        pointers.append(_with_stored_offset(pointer, segments))
        check_addend(pointers[-1].target.addend, place)
    return ProgramData(cleared(segments, pointers), tuple(pointers))


def check_addend(addend: int, place: Location) -> None:
    if abs(addend) >= 1 << _ADDRESS_BITS:
        raise corrupt("a relocation points far outside its data", place)


def _with_stored_offset(pointer: DataPointer, segments: Mapping[Segment, bytes]) -> DataPointer:
    target = pointer.target
    stored = segments[pointer.segment][pointer.offset : pointer.offset + target.size]
    shift = 32 if target.part is AddressPart.HIGH else 0
    addend = target.addend + (int.from_bytes(stored, "little", signed=True) << shift)
    return replace(pointer, target=replace(target, addend=addend))


def cleared(
    segments: Mapping[Segment, bytes], pointers: Iterable[DataPointer]
) -> dict[Segment, bytes]:
    copies = {segment: bytearray(data) for segment, data in segments.items()}
    for pointer in pointers:
        size = pointer.target.size
        copies[pointer.segment][pointer.offset : pointer.offset + size] = bytes(size)
    return {segment: bytes(data) for segment, data in copies.items()}
