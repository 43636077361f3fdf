"""A first guess at whatever a spec leaves out. `SizeSearch` corrects it by running it."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from backend.abi.elements import own_type
from backend.abi.interface import KernelInterface
from backend.abi.signature import Parameter, ParameterKind
from backend.abi.triples import Array
from backend.isa.instruction import Code, Instruction
from backend.isa.targets import Target
from gbetui.run.data.registers import dtype_of
from gbetui.run.data.values import FLOAT_NAMES, Value, scalar_type, typed
from gbetui.run.inference import names
from gbetui.run.inference.names import Role
from gbetui.run.inference.terms import ID_KINDS, Symbol, SymbolKind, Term, symbols_of
from gbetui.run.inference.usage import Usage, inputs_of, offset_or_stride
from gbetui.run.spec import LaunchSpec, Sizes

# By the number of dimensions. Equal sides keep a kernel in bounds whichever way it indexes.
_GLOBAL_SIDE = {1: 64, 2: 16, 3: 8}
_GROUP_SIDE = {1: 16, 2: 8, 3: 4}
_AXES = {Role.WIDTH: 0, Role.HEIGHT: 1, Role.DEPTH: 2}
_LEAST_TILE_SIDE = 4
_ROW_LENGTH = 8
_DWORD = 4


class Growth(NamedTuple):
    """A buffer's size, from that of the first guess."""

    times: int = 1
    plus: int = 0  # elements


class Inference:
    """`given` holds the values of the arguments that the spec names."""

    def __init__(
        self,
        interface: KernelInterface,
        code: Code,
        target: Target,
        spec: LaunchSpec,
        given: dict[str, Value],
    ) -> None:
        self.interface = interface
        self.target = target
        self.spec = spec
        self.given = given
        self.usage = Usage(code, interface, target)
        self.dimensions = self._dimensions()
        self.guards = self._guards(self.usage.guards)
        self.roles = self._roles()

    def groups(self) -> list[Sizes]:
        """The work-group sizes worth trying, the likeliest first."""
        required = self.interface.required_group_size
        if fixed := self.spec.local_size or (required and required[: self.dimensions]):
            return [fixed]
        groups = [(side,) * self.dimensions for side in self._group_sides()]
        wanted = self.spec.global_size or (not self.interface.local_memory and self._data_size())
        if wanted:
            # Work-items that cooperate often halve their group, so they need a power of two.
            divisor = math.gcd if self.interface.has_barrier else _divisor_up_to
            groups = [tuple(map(divisor, wanted, group)) for group in groups]
        return [*dict.fromkeys(groups)]

    def _group_sides(self) -> list[int]:
        largest = self.target.max_work_group_size
        # A static tile is usually sized for one group.
        room = min(self.interface.local_memory // _DWORD, largest)
        if room < _LEAST_TILE_SIDE**self.dimensions:
            return [_GROUP_SIDE[self.dimensions]]
        powers = (1 << bits for bits in reversed(range(largest.bit_length())))
        return [side for side in powers if side**self.dimensions <= room]

    def may_underfill(self, group: Sizes) -> bool:
        """Whether this guess is smaller than the group that the static local memory suggests."""
        is_guess = not (self.spec.local_size or self.interface.required_group_size)
        is_small = math.prod(group) < self._group_sides()[0] ** self.dimensions
        return is_guess and is_small and self.interface.local_memory > 0

    def likely_sizes(self, name: str, group: Sizes) -> list[Growth]:
        """An element for each work-item, or a row. `plus` is what would be an overrun of that.

        A result is never padded. An input may be, for a window, but not by one element or row.
        """
        index = [each.name for each in self.interface.parameters].index(name)
        parameter = self.interface.parameters[index]
        accesses = self.usage.accesses_to(index)
        terms = [term for each in accesses for term in each.address]
        kinds = {each.kind for each in symbols_of(terms)}
        is_table = kinds.isdisjoint({*ID_KINDS, SymbolKind.PARAMETER})
        if is_table or SymbolKind.LOADED in kinds or self.usage.holds_bounds(index):
            return []
        size = self._size(group)
        extents = group if parameter.kind is ParameterKind.LOCAL else self._extents(size)
        overrun = sum(math.prod(extents[:axis]) for axis in range(len(extents)))
        if parameter.is_buffer and any(each.message.kind.writes for each in accesses):
            overrun = max(overrun, math.prod(extents) // 4)
        element = max(parameter.size, self._moved_size(index) if parameter.size <= 1 else 1)
        first_ids = {Symbol(SymbolKind.GLOBAL_ID, 0), Symbol(SymbolKind.LOCAL_ID, 0)}
        rows = {self._stride(t, size, group) // element for t in terms if t.factors & first_ids}
        return [Growth(times, overrun) for times in sorted({1} | rows) if times > 0]

    def _stride(self, term: Term, size: Sizes, group: Sizes) -> int:
        """In bytes."""
        stride = abs(term.scale)
        for index in term.parameters:
            given = self.given.get(self.interface.parameters[index].name)
            stride *= (
                int(given) if isinstance(given, np.integer) else self._scalar(index, size, group)
            )
        return stride

    def guess(self, group: Sizes, growth: Mapping[str, Growth]) -> LaunchSpec:
        """Only what the spec leaves out."""
        size = self._size(group)
        arguments = {
            parameter.name: typed(
                parameter, self._argument(index, size, group, growth.get(parameter.name, Growth()))
            )
            for index, parameter in enumerate(self.interface.parameters)
            if parameter.name not in self.given
        }
        return LaunchSpec(
            None if self.spec.global_size else size,
            None if self.spec.local_size else group,
            arguments=arguments,
        )

    def _dimensions(self) -> int:
        spec = self.spec
        required = self.interface.required_group_size or (1, 1, 1)
        if sizes := spec.global_size or spec.local_size or spec.offset:
            return len(sizes)
        return max(self.usage.dimensions, *(axis + 1 for axis in range(3) if required[axis] > 1), 1)

    def _guards(self, axes: Mapping[int, int]) -> dict[str, int]:
        """The integers that bound a global id, each with that id's dimension."""
        return {
            parameter.name: axes[index]
            for index, parameter in enumerate(self.interface.parameters)
            if axes.get(index, self.dimensions) < self.dimensions
            if parameter.components == 1 and not self._is_float(parameter)
            if names.may_be_extent(parameter.name)
        }

    def _roles(self) -> dict[str, Role]:
        found = {
            parameter.name: role
            for parameter in self.interface.parameters
            if parameter.kind is ParameterKind.VALUE and not self._is_float(parameter)
            if (role := names.role_of(parameter.name, self.dimensions))
        }
        if {"m", "n"}.isdisjoint(map(str.lower, found)):  # without them, `k` is an index
            found.pop("k", None)
        others = [name for name, role in found.items() if role is not Role.TOTAL]
        if self.dimensions == 1 and len(found) == 2 and [found[n] for n in others] == [Role.SIDE]:
            others = [] if others[0].lower() != "m" else others  # `n` items and a small `k`
            found = {name: role for name, role in found.items() if others or role is Role.TOTAL}
        if self.dimensions > 1 or others:  # the `n` of a matrix is its side
            found |= {name: Role.SIDE for name in found if name.lower() in ("n", "size")}
        if self.dimensions > 1 and len(found) == 1 and not self.guards:  # a graph's `numNodes`
            found = dict.fromkeys(found, Role.SIDE)
        roles = [*_AXES] if self.dimensions > 1 else [Role.TOTAL]
        return found | {name: roles[axis] for name, axis in self.guards.items()}

    def _data_size(self) -> Sizes | None:
        """The range that the user's own arguments suggest."""
        stated = {
            role: int(value)
            for name, role in self.roles.items()
            if isinstance(value := self.given.get(name), np.integer) and value > 0
        }
        if self.dimensions == 1 and Role.TOTAL in stated:
            return (stated[Role.TOTAL],)
        if self.dimensions == 1 and {Role.WIDTH, Role.HEIGHT} <= stated.keys():
            return (stated[Role.WIDTH] * stated[Role.HEIGHT],)
        if self.dimensions > 1 and (sides := [n for r, n in stated.items() if r is not Role.TOTAL]):
            return tuple(stated.get(role, sides[0]) for role in _AXES)[: self.dimensions]
        arrays = [
            (value.nbytes // self._bytes_per_item(index, value), value.shape)
            for index, parameter in enumerate(self.interface.parameters)
            if isinstance(value := self.given.get(parameter.name), np.ndarray) and value.size
        ]
        if not arrays:
            return None
        count, shape = max(arrays)
        if len(shape) == self.dimensions and math.prod(shape) == count:
            return tuple(reversed(shape))
        return (_root(count, self.dimensions),) * self.dimensions

    def _bytes_per_item(self, index: int, buffer: Array) -> int:
        """A work-item takes an element, or more, as with `vload4(get_global_id(0), p)`."""
        element = self.interface.parameters[index].size or buffer.itemsize
        return max(element, self.usage.constant_stride(index)) if self.dimensions == 1 else element

    def _size(self, group: Sizes) -> Sizes:
        if self.spec.global_size:
            return self.spec.global_size
        side = max(_GLOBAL_SIDE[self.dimensions], 2 * max(group) if self.dimensions < 3 else 0)
        wanted = self._data_size() or (side,) * self.dimensions
        return tuple(-(-n // step) * step for n, step in zip(wanted, group, strict=False))

    def _extents(self, size: Sizes) -> Sizes:
        """The ids that do any work: those of the range that pass the guards."""
        offset = self.spec.offset or (0,) * len(size)
        extents = [n + start for n, start in zip(size, offset, strict=False)]
        for name, axis in self.guards.items():
            bound = self.given.get(name)
            if isinstance(bound, np.integer) and 0 < bound < extents[axis]:
                extents[axis] = int(bound)
        return tuple(extents)

    def _argument(self, index: int, size: Sizes, group: Sizes, growth: Growth) -> str:
        parameter = self.interface.parameters[index]
        if parameter.kind is ParameterKind.LOCAL:
            count = math.prod(group) * growth.times + growth.plus
            return f"local:{count * max(parameter.size or _DWORD, self._moved_size(index))}"
        if parameter.is_buffer:
            count = math.prod(self._extents(size)) * growth.times + growth.plus
            return self._contents(index, parameter, count)
        is_unknown = parameter.dtype is None and not parameter.member_types
        if is_unknown and parameter.size in FLOAT_NAMES and self.usage.is_float(index):
            return f"{FLOAT_NAMES[parameter.size]}:{names.usual_float(parameter.name)!r}"
        if parameter.dtype is None and (parameter.type_name or parameter.size > 8):
            return "ones:1"  # a struct
        if self._is_float(parameter):
            return ",".join([repr(names.usual_float(parameter.name))] * parameter.components)
        value = self._scalar(index, size, group)
        if parameter.dtype:
            value = min(value, np.iinfo(parameter.dtype).max)
        return ",".join([str(value)] * parameter.components)

    def _is_float(self, parameter: Parameter) -> bool:
        return scalar_type(parameter).kind == "f"

    def _scalar(self, index: int, size: Sizes, group: Sizes) -> int:
        """Its use in the code counts for more than its name, unless that names an extent."""
        parameters = self.interface.parameters
        size = self.spec.global_size or self._data_size() or size
        free = [
            number
            for number, each in enumerate(parameters)
            if self.usage.only_addresses(number) and each.name not in self.given
            if each.name not in self.roles or self.usage.unit(number) > 1
        ]
        if index in free:
            return offset_or_stride(self.usage, index, free, size, group)
        value = self._integer(parameters[index], size)
        return max(value, self.usage.divides(index)) * self.usage.unit(index)

    def _moved_size(self, index: int) -> int:
        """The bytes of the narrowest access to this buffer."""
        return min(map(self.usage.alignment, self.usage.accesses_to(index)), default=1)

    def _integer(self, parameter: Parameter, size: Sizes) -> int:
        role = self.roles.get(parameter.name)
        if role is Role.TOTAL or (role is None and not parameter.type_name):
            return math.prod(size) if role else size[0]
        if role is None:
            usual = names.usual_integer(parameter.name)
            return names.PLAIN_INTEGER if usual is None else usual
        if len(size) > 1:
            return size[min(_AXES.get(role, 0), len(size) - 1)]
        extents = sum(each is not Role.TOTAL for each in self.roles.values())
        if self.guards:  # a work-item for each row, and this is the length of one
            return min(size[0], _ROW_LENGTH)
        return _root(size[0], min(extents, 2))  # one dimension may cover a flattened image

    def _contents(self, index: int, parameter: Parameter, count: int) -> str:
        is_cast = parameter.size <= 1 and self._moved_size(index) >= _DWORD and self._is_cast(index)
        if is_cast:
            count *= self._moved_size(index) // (1 if parameter.size else _DWORD)
        is_untyped = is_cast or (own_type(parameter) is None and not parameter.size % _DWORD)
        as_floats = is_untyped and self.usage.uses_floats and not self.usage.holds_indexes(index)
        prefix = "float:" if as_floats else "int:" if is_cast else ""
        messages = [each.message for each in self.usage.accesses_to(index)]
        is_written = any(each.kind.writes for each in messages)
        is_read = any(each.kind.reads for each in messages)
        if is_written and (not is_read or names.is_accumulator(parameter.name)):
            return f"{prefix}zeros:{count}"
        if as_floats or self._is_float(parameter):
            return f"{prefix}random:{count}:1:9"
        if names.is_ascending(parameter.name) and scalar_type(parameter).itemsize >= _DWORD:
            return f"{prefix}range:{count}"
        # Small integers also serve as indexes.
        holds_bytes = parameter.dtype == "uint8" and not is_cast
        return f"{prefix}random:{count}:0:{256 if holds_bytes else 16}"

    def _is_cast(self, index: int) -> bool:
        """A `char*` that byte counts lead into holds elements of some other type."""
        terms = (term for each in self.usage.accesses_to(index) for term in each.address)
        return any(self.usage.unit(scalar) > 1 for term in terms for scalar in term.parameters)


def guess_registers(instructions: Sequence[Instruction], target: Target) -> LaunchSpec:
    """Distinct numbers for each register that bare code reads before it writes it."""
    inputs = inputs_of(instructions, target)
    types = {address // target.grf_bytes: type for address, type in inputs.items()}
    registers = {}
    for number, type in sorted(types.items()):
        if 0 < number < target.grf_count and not type.is_vector:
            start = 10 * number if dtype_of(type).itemsize > 1 else 1
            count = target.grf_bytes // type.size
            registers[f"r{number}:{type.suffix}"] = f"range:{count}:{start}"
    return LaunchSpec(registers=registers)


def _divisor_up_to(number: int, limit: int) -> int:
    return next(divisor for divisor in range(limit, 0, -1) if number % divisor == 0)


def _root(number: int, degree: int) -> int:
    return max(int(number ** (1 / degree) + 1e-6), 1)
