"""A first guess at whatever a spec leaves out. `SizeSearch` corrects it by running it."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from backend.abi.elements import own_type
from backend.abi.interface import KernelInterface
from backend.abi.samplers import Sampler
from backend.abi.signature import ImageAccess, Parameter, ParameterKind
from backend.isa.instruction import Code
from backend.isa.targets import Target
from gbetui.run.data.images import PATTERN, extents_text
from gbetui.run.data.values import FLOAT_NAMES, MEMBERS, Value, holds_floats, scalar_type, typed
from gbetui.run.inference import names
from gbetui.run.inference.dataflow import SymbolicAccess
from gbetui.run.inference.names import Role
from gbetui.run.inference.ranges import AXES, RangeGuess, integer_root
from gbetui.run.inference.terms import ID_KINDS, Symbol, SymbolKind, Term, symbols_of
from gbetui.run.inference.usage import Usage
from gbetui.run.spec import LaunchSpec, Sizes

_ROW_LENGTH = 8
_DWORD = 4
_UNKNOWN_EXTENT = 8  # of a loop, or of an index that is computed


class Growth(NamedTuple):
    """A buffer's size, relative to the first guess."""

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
        self.range = RangeGuess(interface, target, spec, given, self.usage)
        self._offsets_and_strides = [  # that are left to guess
            index
            for index, each in enumerate(interface.parameters)
            if self.usage.only_addresses(index) and each.name not in given
            if each.name not in self.range.roles or self.usage.unit(index) > 1
        ]

    def likely_sizes(self, name: str, group: Sizes) -> list[Growth]:
        """The sizes that a buffer usually has: an element or a row for each work-item.

        A kernel that needs only `plus` elements more has a bug, and not a padded buffer. That is
        an element or a row, as a window needs more; for a result, up to a quarter of its size.
        """
        index = [each.name for each in self.interface.parameters].index(name)
        parameter = self.interface.parameters[index]
        terms = self.usage.terms_of(index)
        kinds = {each.kind for each in symbols_of(terms)}
        is_table = kinds.isdisjoint({*ID_KINDS, SymbolKind.PARAMETER})
        if is_table or SymbolKind.LOADED in kinds or self.usage.holds_bounds(index):
            return []
        size = self.range.size(group)
        extents = group if parameter.kind is ParameterKind.LOCAL else self.range.extents(size)
        overrun = sum(math.prod(extents[:axis]) for axis in range(len(extents)))
        if parameter.is_buffer and self.usage.is_written(index):
            overrun = max(overrun, math.prod(extents) // 4)
        element = parameter.size if parameter.size > 1 else self.usage.moved_size(index)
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
        size = self.range.size(group)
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

    def _argument(self, index: int, size: Sizes, group: Sizes, growth: Growth) -> str:
        parameter = self.interface.parameters[index]
        if parameter.kind is ParameterKind.LOCAL:
            count = math.prod(group) * growth.times + growth.plus
            return f"local:{count * max(parameter.size or _DWORD, self.usage.moved_size(index))}"
        if parameter.image:
            is_result = parameter.image.access is ImageAccess.WRITE_ONLY
            extents = self.range.image_extents(parameter.image.kind, size)
            return f"{'zeros' if is_result else PATTERN}:{extents_text(extents)}"
        if parameter.kind is ParameterKind.SAMPLER:
            return str(Sampler())
        if parameter.is_buffer:
            count = math.prod(self.range.extents(size)) * growth.times + growth.plus
            return self._contents(index, parameter, count)
        is_unknown = parameter.dtype is None and not parameter.member_types
        if is_unknown and parameter.size in FLOAT_NAMES and self.usage.is_float(index):
            return f"{FLOAT_NAMES[parameter.size]}:{names.usual_float(parameter.name)!r}"
        if parameter.dtype is None and (parameter.type_name or parameter.size > 8):
            return self._struct(index, parameter)
        if holds_floats(parameter):
            return ",".join([repr(names.usual_float(parameter.name))] * parameter.components)
        value = self._scalar(index, size, group)
        if parameter.dtype:
            value = min(value, np.iinfo(parameter.dtype).max)
        return ",".join([str(value)] * parameter.components)

    def _struct(self, index: int, parameter: Parameter) -> str:
        """Ones, unless it is only added to addresses, as the offset of SYCL's accessors is."""
        terms = self.usage.terms_with(index)
        if index in self._offsets_and_strides and not any(term.varies for _, term in terms):
            return "zeros:1"
        return f"{MEMBERS}ones:1" if _is_mixed(parameter) else "ones:1"

    def _scalar(self, index: int, size: Sizes, group: Sizes) -> int:
        """An offset or a stride follows from the addresses, and other integers from the name."""
        size = self.spec.global_size or self.range.data_size or size
        if index in self._offsets_and_strides:
            return _offset_or_stride(self.usage, index, self._offsets_and_strides, size, group)
        value = self._integer(self.interface.parameters[index], size)
        least = 1 if self.usage.divides(index) else 0
        return max(value, least) * self.usage.unit(index)

    def _integer(self, parameter: Parameter, size: Sizes) -> int:
        role = self.range.roles.get(parameter.name)
        if role is Role.TOTAL or (role is None and not parameter.type_name):
            return math.prod(size) if role else size[0]
        if role is None:
            usual = names.usual_integer(parameter.name)
            return names.PLAIN_INTEGER if usual is None else usual
        if len(size) > 1:
            return size[min(AXES.get(role, 0), len(size) - 1)]
        extents = sum(each is not Role.TOTAL for each in self.range.roles.values())
        if self.range.guards:  # a work-item for each row, and this is the length of one
            return min(size[0], _ROW_LENGTH)
        return integer_root(size[0], min(extents, 2))  # one dimension may cover a flattened image

    def _contents(self, index: int, parameter: Parameter, count: int) -> str:
        moved_size = self.usage.moved_size(index)
        is_cast = parameter.size <= 1 and moved_size >= _DWORD and self.usage.is_cast(index)
        if is_cast:
            count *= moved_size // (1 if parameter.size else _DWORD)
        is_untyped = is_cast or (own_type(parameter) is None and not parameter.size % _DWORD)
        as_floats = is_untyped and self.usage.uses_floats and not self.usage.holds_indexes(index)
        prefix = "float:" if as_floats else "int:" if is_cast else ""
        is_read = any(each.message.kind.reads for each in self.usage.accesses_to(index))
        if self.usage.is_written(index) and (not is_read or names.is_accumulator(parameter.name)):
            return f"{prefix}zeros:{count}"
        if _is_mixed(parameter):
            return f"{MEMBERS}random:{count}:1:9"
        if as_floats or holds_floats(parameter):
            return f"{prefix}random:{count}:1:9"
        if names.is_ascending(parameter.name) and scalar_type(parameter).itemsize >= _DWORD:
            return f"{prefix}range:{count}"
        # Small integers also serve as indexes.
        holds_bytes = parameter.dtype == "uint8" and not is_cast
        return f"{prefix}random:{count}:0:{256 if holds_bytes else 16}"


def _is_mixed(parameter: Parameter) -> bool:
    """Whether it is a struct whose members differ in type."""
    return bool(parameter.members) and own_type(parameter) is None


def _offset_or_stride(
    usage: Usage, scalar: int, free: Sequence[int], size: Sizes, group: Sizes
) -> int:
    """For an integer that only takes part in addresses. `free` lists all that are left to guess."""
    uses = usage.terms_with(scalar)
    strided = [access for access, term in uses if term.varies]
    if strided:
        return max(_strides(usage, each, free, size, group)[scalar] for each in strided)
    return max(_offset(access, term, size) for access, term in uses) * usage.unit(scalar)


def _offset(access: SymbolicAccess, term: Term, size: Sizes) -> int:
    """Zero, unless the kernel counts down from it, as in `a[last - i]` or `a[n - 1 - i]`."""
    subtracted = [each for each in access.address if each.scale < 0]
    counts_down = all(each.scale < 0 for each in access.address if each.varies)
    if term.scale < 0 or not counts_down or not any(each.varies for each in subtracted):
        return 0
    return size[0] if any(not each.symbols for each in subtracted) else size[0] - 1


def _strides(
    usage: Usage, access: SymbolicAccess, free: Sequence[int], size: Sizes, group: Sizes
) -> dict[int, int]:
    """A dense layout, in which each parameter steps over all that is declared before it."""
    varying = [term for term in access.address if term.varies]
    fixed = [term for term in varying if set(term.parameters).isdisjoint(free)]
    spans = [abs(term.scale) * _extent(term, size, group) for term in fixed]
    last = max((term.scale for term in access.address if not term.symbols), default=0)
    span = max([last + usage.alignment(access), *spans])
    strides = {}
    for scalar in free:
        terms = [term for term in varying if scalar in term.parameters]
        if not terms:
            continue
        scale = min(abs(term.scale) for term in terms)
        unit = usage.unit(scalar)
        strides[scalar] = -(-span // (scale * unit)) * unit
        span = strides[scalar] * scale * max(_extent(term, size, group) for term in terms)
    return strides


def _extent(term: Term, size: Sizes, group: Sizes) -> int:
    """How many values its varying part takes."""
    counts = tuple(-(-whole // part) for whole, part in zip(size, group, strict=False))
    extents = {SymbolKind.GLOBAL_ID: size, SymbolKind.LOCAL_ID: group, SymbolKind.GROUP_ID: counts}
    ids = [each for each in term.factors if each.kind in extents]
    if len(ids) != 1 or term.hidden:
        return _UNKNOWN_EXTENT
    sides = extents[ids[0].kind]
    return sides[ids[0].number] if ids[0].number < len(sides) else 1
