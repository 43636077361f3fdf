"""Decides which accesses of a launch need a bounds check, and makes those checks."""

import math
from collections.abc import Collection, Container, Iterable, Iterator, Mapping
from functools import cached_property
from typing import NamedTuple

import numpy as np

from backend.abi.arguments import bytes_of
from backend.abi.interface import Residence, StoredVariable
from backend.abi.launch import KernelLaunch, Local
from backend.base.provenance import Origin
from backend.bounds.comparing import filters_for, range_test_for
from backend.bounds.expressions import Unavailable
from backend.bounds.facts import Facts
from backend.bounds.intervals import Interval, read_as
from backend.bounds.places import GenMap
from backend.bounds.pointers import Base, PointerTracer, TracedAccess
from backend.bounds.proofs import Proofs
from backend.bounds.ranges import Ranges, input_range, slice_of
from backend.bounds.recomputing import PassHistory, Recomputer, ValueReader
from backend.build import KernelBuild
from backend.ir.function import Function
from backend.ir.instruction import Instruction, Space
from backend.ir.opcodes import Opcode
from backend.ir.types import Family
from backend.ir.values import Register
from backend.isa.bounds import NO_CHECKS, BoundsChecks, Check, Extent, Filter
from backend.isa.executable import Executable

_BUFFER_REACH = 1 << 31
_LOCAL_REACH = 1 << 26
_ANALYSIS_ROUNDS = 2
_READERS_OF_CONSTANTS = ("vload", "llvm.")  # the builtins that take a pointer to constant data
_SMALL_BYTES = 256 << 10
_BYTES_AN_ITEM = 32


class _Bounds(NamedTuple):
    extent: Extent
    reach: int  # within so many bytes of its start, a message that leaves it faults by itself

    @property
    def harmless_bytes(self) -> Interval:
        return Interval(-self.reach, max(self.extent.size, self.reach))

    def harmless(self, access: TracedAccess) -> Interval:
        """The offsets that need no check."""
        low, end = self.harmless_bytes
        return Interval(low, end - access.size)


def can_plan_checks(build: KernelBuild) -> bool:
    """Only for a kernel that met our passes. A build for checks has tags instead."""
    function = build.selection.function if build.selection else None
    return bool(function and function.before_merging and not function.tags_pointers)


class Planner:
    """`placed` is the selected code on real registers, as the simulator will run it."""

    def __init__(self, build: KernelBuild, placed: Executable) -> None:
        assert build.selection
        self._selection = build.selection
        self._placed = placed
        functions = (each.code for each in build.passes if isinstance(each.code, Function))
        self._versions = [each for each in functions if each.is_ssa]
        allocations = build.translation.allocations if build.translation else ()
        in_order = self._versions[1]  # the first pass orders the blocks, and folds nothing
        function, accesses = PointerTracer(in_order, allocations).trace()
        self._accesses = {
            origin: _at_width(each, build.simd)
            for origin, each in accesses.items()
            if not _is_library(each)
        }
        self._facts = Facts(function)
        self._slice = slice_of(self._facts, (each.offset for each in self._accesses.values()))
        bases = {base for each in self._accesses.values() for base in each.bases.values()}
        self._arguments = [base for base in bases if isinstance(base, int)]
        self._variables = [base for base in bases if not isinstance(base, int)]
        self._proofs = Proofs()

    def plan(self, launch: KernelLaunch, step_limit: int) -> BoundsChecks:
        inputs = {
            register: input_range(input, register.family, launch)
            for register, input in self._facts.function.inputs.items()
        }
        bounds = self._bounds(self._arguments, launch)
        # The bounds of the variables depend only on the size of the local memory.
        harmless = {base: each.harmless_bytes for base, each in bounds.items()}
        limits = harmless, launch.local_memory, step_limit
        if self._proofs.covers(inputs, limits):
            return NO_CHECKS
        bounds |= self._bounds(self._variables, launch)
        if wider := self._proofs.widened(inputs, limits):
            ranges = Ranges(self._facts, self._slice, wider, step_limit)
            has_failed = bool(_still_unproven(self._accesses, ranges, bounds))
            self._proofs.note_try(has_failed)
            if not has_failed:
                self._proofs.add(wider, limits)
                return NO_CHECKS
        ranges = Ranges(self._facts, self._slice, inputs, step_limit)
        unproven = _still_unproven(self._accesses, ranges, bounds)
        if not unproven:
            self._proofs.add(inputs, limits)
        elif loaded := _loaded_ranges(self._facts, self._accesses, unproven.values(), launch):
            ranges.known |= loaded
            unproven = _still_unproven(unproven, ranges, bounds)
        return self._checks_for(unproven, ranges, bounds) if unproven else NO_CHECKS

    def _bounds(self, bases: Iterable[Base], launch: KernelLaunch) -> dict[Base, _Bounds]:
        return {
            base: _Bounds(extent, _reach(base, extent, launch))
            for base in bases
            if (extent := self._extent(base, launch))
        }

    def _extent(self, base: Base, launch: KernelLaunch) -> Extent | None:
        """None for a null pointer, where every message faults by itself."""
        if isinstance(base, StoredVariable):
            element_size = base.size // max(math.prod(base.shape), 1)
            return Extent(base.name, base.size, element_size, base.shape)
        argument = launch.arguments[base]
        if not isinstance(argument, np.ndarray | Local):
            return None
        parameter = self._facts.function.parameters[base]
        return Extent(parameter.name, argument.nbytes, parameter.size)

    def _checks_for(
        self, unproven: Container[Origin], ranges: Ranges, bounds: Mapping[Base, _Bounds]
    ) -> BoundsChecks:
        recomputer = Recomputer(self._facts, self._history, self._gen, ranges)
        checks: list[Check] = []
        for position, origins in self._gen.messages(self._accesses):
            # A failed check hides its message's own fault, so it takes all of its accesses.
            for origin in origins if any(each in unproven for each in origins) else ():
                try:
                    with recomputer.attempt():
                        made = [*_checks(recomputer, self._accesses[origin], position, bounds)]
                except Unavailable:
                    continue
                checks += made
        return recomputer.assemble(checks)

    @cached_property
    def _gen(self) -> GenMap:
        return GenMap(self._selection, self._placed)

    @cached_property
    def _history(self) -> PassHistory:
        definitions: dict[Register, Instruction] = {}
        for version in reversed(self._versions[2:]):
            definitions |= version.definitions()
        blocks = self._facts.function.blocks
        loops = {blocks[each.latch].terminator.origin: each for each in self._facts.loops.values()}
        jumps = {loops[origin]: at for origin, at in self._gen.jumps_back(loops).items()}
        final = self._selection.function
        definitions |= self._facts.definitions
        return PassHistory(definitions, final.stand_ins, final.halves, jumps)


def _at_width(traced: TracedAccess, simd: int) -> TracedAccess:
    access = traced.instruction.access
    return traced._replace(lanes=simd) if access and access.is_sub_group else traced


def _is_library(access: TracedAccess) -> bool:
    """Whether a builtin reads one of its own tables."""
    builtin = access.instruction.origin.builtin
    if not builtin or builtin.startswith(_READERS_OF_CONSTANTS):
        return False
    bases = access.bases.values()
    return all(isinstance(b, StoredVariable) and b.residence is Residence.CONSTANT for b in bases)


def _reach(base: Base, extent: Extent, launch: KernelLaunch) -> int:
    if isinstance(base, StoredVariable):
        is_local = base.residence is Residence.LOCAL
    else:
        is_local = isinstance(launch.arguments[base], Local)
    if is_local:
        return _LOCAL_REACH if extent.size == launch.local_memory else 0
    return _BUFFER_REACH if isinstance(base, int) and extent.size < _BUFFER_REACH else 0


def _still_unproven(
    accesses: Mapping[Origin, TracedAccess], ranges: Ranges, bounds: Mapping[Base, _Bounds]
) -> Mapping[Origin, TracedAccess]:
    for _ in range(_ANALYSIS_ROUNDS):
        if accesses:
            ranges.narrow()
            accesses = {o: a for o, a in accesses.items() if not _is_safe(a, ranges, bounds)}
    return accesses


def _is_safe(access: TracedAccess, ranges: Ranges, bounds: Mapping[Base, _Bounds]) -> bool:
    offsets = read_as(ranges.at(access.offset, access.block), Family.QWORD)
    own = (bounds[base] for base in access.bases.values() if base in bounds)
    return all(offsets.lies_in(limits.harmless(access)) for limits in own)


def _checks(
    recomputer: Recomputer, access: TracedAccess, position: int, bounds: Mapping[Base, _Bounds]
) -> Iterator[Check]:
    """One for each base. The lanes that are meant for another pass it."""
    e = recomputer.expressions
    i = access.instruction
    reader = ValueReader(recomputer, position)
    for number, base in access.bases.items():
        if base not in bounds:
            continue
        limits = bounds[base]
        offset = reader.value(access.offset)
        comparison = range_test_for(e, offset, limits.extent.size - access.size)
        filters = filters_for(e, offset, reader.intervals, limits.harmless(access))
        if len(access.bases) > 1:
            is_meant = e.make("eq", 4, reader.value(access.base_number), e.constant(number, 4))
            passing = e.constant(comparison.low, e.size(comparison.expression))
            chosen = e.select(is_meant, comparison.expression, passing)
            filters = filters or (Filter(comparison.expression, comparison.low, comparison.high),)
            comparison = comparison._replace(expression=chosen)
        recomputer.require_short([comparison.expression, *(each.expression for each in filters)])
        yield Check(
            position,
            *comparison,
            extent=limits.extent,
            unit=i.type.family.size,
            writes=i.opcode is not Opcode.LOAD,
            origin=i.origin,
            filters=filters,
        )


def _loaded_ranges(
    facts: Facts,
    accesses: Mapping[Origin, TracedAccess],
    unproven: Collection[TracedAccess],
    launch: KernelLaunch,
) -> dict[Register, Interval]:
    """The intervals of the loads from unchanging buffers that the unproven accesses depend on.

    Looking takes a pass over the buffer. That pays where the buffer is small, or where one of its
    values decides the indices of a whole loop, as the row starts of a sparse matrix do.
    """
    constant = dict(_constant_buffers(facts, accesses, launch))
    deepest = max(facts.depth(each.block) for each in unproven)
    by_buffer: dict[int, Interval] = {}
    ranges: dict[Register, Interval] = {}
    for i in slice_of(facts, (each.offset for each in unproven)):
        load = accesses.get(i.origin) if i.access and i.access.aligned else None
        if load is None or i.opcode is not Opcode.LOAD or i.type.family is not Family.DWORD:
            continue
        base, *others = load.bases.values()
        if others or not isinstance(base, int) or base not in constant:
            continue
        data = constant[base]
        affordable = _SMALL_BYTES
        if facts.depth(load.block) < deepest:
            affordable += _BYTES_AN_ITEM * math.prod(launch.global_size)
        if base not in by_buffer and data.size <= affordable and data.size % 4 == 0:
            by_buffer[base] = _range_of(data)
        if base in by_buffer:
            ranges |= dict.fromkeys(i.dsts, by_buffer[base])
    return ranges


def _constant_buffers(
    facts: Facts, accesses: Mapping[Origin, TracedAccess], launch: KernelLaunch
) -> Iterator[tuple[int, np.ndarray]]:
    buffers = {
        index: bytes_of(argument)
        for index, argument in enumerate(launch.arguments)
        if isinstance(argument, np.ndarray)
    }
    written: set[object] = set()
    for i in facts.function.instructions():
        if i.access and i.opcode is not Opcode.LOAD and Space.GLOBAL in i.access.space.parts:
            written.update(accesses[i.origin].bases.values() if i.origin in accesses else buffers)
    changing = [data for index, data in buffers.items() if index in written]
    for index, data in buffers.items():
        if not any(np.may_share_memory(data, other) for other in changing):
            yield index, data


def _range_of(data: np.ndarray) -> Interval:
    """The interval of a buffer's dwords. It includes 0, which a read out of bounds gives."""
    highest = int(data.view(np.uint32).max(initial=0))
    if highest < 1 << 31:
        return Interval(0, highest)
    signed = data.view(np.int32)
    return Interval(int(signed.min()), int(signed.max(initial=0)))
