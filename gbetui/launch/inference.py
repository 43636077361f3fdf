"""A first guess at whatever a request leaves out. `trials.py` corrects it by running it."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from backend.abi.interface import MAX_WORK_GROUP_SIZE, KernelInterface
from backend.abi.signature import Parameter, ParameterKind
from backend.isa.instruction import Instruction
from backend.isa.targets import GRF_BYTES, GRF_COUNT
from gbetui.launch import names
from gbetui.launch.guards import guards_of
from gbetui.launch.names import Role
from gbetui.launch.registers import dtype_of
from gbetui.launch.request import Request, Sizes
from gbetui.launch.usage import inputs_of, usage_of
from gbetui.launch.values import Value, scalar_type

# By the number of dimensions. Equal sides keep a kernel in bounds whichever way it indexes.
_GLOBAL_SIDE = {1: 64, 2: 16, 3: 8}
_GROUP_SIDE = {1: 16, 2: 8, 3: 4}
_AXES = {Role.WIDTH: 0, Role.HEIGHT: 1, Role.DEPTH: 2}
_ROW_LENGTH = 8
_DWORD = 4


class Inference:
    """`given` holds the values of the arguments that the request names."""

    def __init__(
        self,
        interface: KernelInterface,
        instructions: Sequence[Instruction],
        request: Request,
        given: Mapping[str, Value],
    ) -> None:
        self.interface, self.request, self.given = interface, request, given
        self.usage = usage_of(instructions, interface)
        self.dimensions = self._dimensions()
        self.guards = self._guards(guards_of(instructions, interface))
        self.roles = self._roles()

    def groups(self) -> list[Sizes]:
        """The work-group sizes worth trying, the likeliest first."""
        required = self.interface.required_group_size
        if fixed := self.request.local_size or (required and required[: self.dimensions]):
            return [fixed]
        sides = [_GROUP_SIDE[self.dimensions]]
        if self.interface.local_memory:
            # A static tile is usually sized for one group.
            room = min(self.interface.local_memory // _DWORD, MAX_WORK_GROUP_SIZE)
            powers = (1 << bits for bits in range(8, 1, -1))
            sides = [side for side in powers if side**self.dimensions <= room] or sides
        groups = [(side,) * self.dimensions for side in sides]
        wanted = self.request.global_size or (not self.interface.local_memory and self._data_size())
        if wanted:
            groups = [tuple(map(_divisor_up_to, wanted, group)) for group in groups]
        return [*dict.fromkeys(groups)]

    def guess(self, group: Sizes, growth: Mapping[str, int]) -> Request:
        """Only what the request leaves out. `growth` multiplies the size of the buffers named."""
        size = self.request.global_size or self._global_size(group)
        arguments = {
            parameter.name: self._argument(index, size, group, growth.get(parameter.name, 1))
            for index, parameter in enumerate(self.interface.parameters)
            if parameter.name not in self.given
        }
        return Request(
            None if self.request.global_size else size,
            None if self.request.local_size else group,
            arguments=arguments,
        )

    def _dimensions(self) -> int:
        request, required = self.request, self.interface.required_group_size or (1, 1, 1)
        if sizes := request.global_size or request.local_size or request.offset:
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
            (value.nbytes // (parameter.size or value.itemsize), value.shape)
            for parameter in self.interface.parameters
            if isinstance(value := self.given.get(parameter.name), np.ndarray) and value.size
        ]
        if not arrays:
            return None
        count, shape = max(arrays)
        if len(shape) == self.dimensions and math.prod(shape) == count:
            return tuple(reversed(shape))
        return (_root(count, self.dimensions),) * self.dimensions

    def _global_size(self, group: Sizes) -> Sizes:
        side = max(_GLOBAL_SIDE[self.dimensions], 2 * max(group) if self.dimensions < 3 else 0)
        wanted = self._data_size() or (side,) * self.dimensions
        return tuple(-(-n // step) * step for n, step in zip(wanted, group, strict=False))

    def _argument(self, index: int, size: Sizes, group: Sizes, growth: int) -> str:
        parameter = self.interface.parameters[index]
        if parameter.kind is ParameterKind.LOCAL:
            return f"local:{math.prod(group) * (parameter.size or _DWORD) * growth}"
        if parameter.is_buffer:
            offset = self.request.offset or (0,) * len(size)
            count = math.prod(n + start for n, start in zip(size, offset, strict=False))
            return self._contents(index, parameter, count * growth)
        if parameter.dtype is None and (parameter.type_name or parameter.size > 8):
            return "ones:1"  # a struct
        if self._is_float(parameter):
            return ",".join([repr(names.usual_float(parameter.name))] * parameter.components)
        value = self._integer(parameter, self.request.global_size or self._data_size() or size)
        if parameter.dtype:
            value = min(value, np.iinfo(parameter.dtype).max)
        return ",".join([str(value)] * parameter.components)

    def _is_float(self, parameter: Parameter) -> bool:
        return scalar_type(parameter).kind == "f"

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
        as_floats = parameter.dtype is None and self.usage.uses_floats and not parameter.size % 4
        prefix = "float:" if as_floats else ""
        if index in self.usage.written and (
            index not in self.usage.read or names.is_accumulator(parameter.name)
        ):
            return f"{prefix}zeros:{count}"
        if as_floats or self._is_float(parameter):
            return f"{prefix}random:{count}:1:9"
        if names.is_ascending(parameter.name) and scalar_type(parameter).itemsize >= _DWORD:
            return f"range:{count}"
        # Small integers also serve as indexes.
        return f"random:{count}:0:{256 if parameter.dtype == 'uint8' else 16}"


def guess_registers(instructions: Sequence[Instruction]) -> Request:
    """Distinct numbers for each register that bare code reads before it writes it."""
    types = {address // GRF_BYTES: type for address, type in inputs_of(instructions).items()}
    registers = {}
    for number, type in sorted(types.items()):
        if 0 < number < GRF_COUNT and not type.is_vector:
            start = 10 * number if dtype_of(type).itemsize > 1 else 1
            registers[f"r{number}:{type.suffix}"] = f"range:{GRF_BYTES // type.size}:{start}"
    return Request(registers=registers)


def _divisor_up_to(number: int, limit: int) -> int:
    return next(divisor for divisor in range(limit, 0, -1) if number % divisor == 0)


def _root(number: int, degree: int) -> int:
    return max(int(number ** (1 / degree) + 1e-6), 1)
