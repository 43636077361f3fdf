"""Decides which accesses of a launch need a bounds check, and makes those checks."""

import math
from collections.abc import Container, Iterator, Mapping
from functools import cached_property
from typing import NamedTuple

from backend.abi.interface import Residence, StoredVariable
from backend.abi.launch import Launch, Local
from backend.base.provenance import Origin
from backend.bounds.comparing import comparison_for, filters_for
from backend.bounds.contents import loaded_ranges
from backend.bounds.facts import Facts
from backend.bounds.intervals import Interval, read_as
from backend.bounds.operations import Unavailable
from backend.bounds.places import Places
from backend.bounds.pointers import Base, TracedAccess, trace_pointers
from backend.bounds.ranges import Ranges, input_range, slice_of
from backend.bounds.recomputing import AFTER, BEFORE, IF_TAKEN, History, Recomputer
from backend.build import KernelBuild
from backend.ir.function import Function
from backend.ir.instruction import Instruction
from backend.ir.opcodes import Opcode
from backend.ir.types import Family
from backend.ir.values import Register
from backend.isa.bounds import NO_CHECKS, Assignment, BoundsChecks, Check, Extent, Filter
from backend.isa.executable import Executable

_BUFFER_REACH = 1 << 31
_LOCAL_REACH = 1 << 26
_ANALYSIS_ROUNDS = 2
_READERS_OF_CONSTANTS = ("vload", "llvm.")  # the builtins that take a pointer to constant data


class _Target(NamedTuple):
    extent: Extent
    reach: int  # within so many bytes of its start, a message that leaves it faults by itself

    def harmless(self, access: TracedAccess) -> Interval:
        """The offsets that need no check."""
        return Interval(-self.reach, max(self.extent.size, self.reach) - access.size)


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
        function, accesses = trace_pointers(in_order, allocations)
        self._accesses = {o: each for o, each in accesses.items() if not _is_library(each)}
        self._facts = Facts(function)
        self._slice = slice_of(self._facts, (each.offset for each in self._accesses.values()))
        self._latest_safe: object = None  # of the last launch that needed no check

    def plan(self, launch: Launch, step_limit: int) -> BoundsChecks:
        inputs = {
            register: input_range(input, register.family, launch)
            for register, input in self._facts.function.inputs.items()
        }
        bases = {base for access in self._accesses.values() for base in access.bases.values()}
        extents = {base: extent for base in bases if (extent := self._extent(base, launch))}
        targets = {
            base: _Target(extent, _reach(base, extent, launch)) for base, extent in extents.items()
        }
        if self._latest_safe == (inputs, targets, step_limit):
            return NO_CHECKS
        ranges = Ranges(self._facts, self._slice, inputs, step_limit)
        doubtful = _still_doubtful(self._accesses, ranges, targets)
        if not doubtful:
            self._latest_safe = inputs, targets, step_limit
        elif loaded := loaded_ranges(self._facts, self._accesses, doubtful.values(), launch):
            ranges.learn(loaded)
            doubtful = _still_doubtful(doubtful, ranges, targets)
        return self._checks_for(doubtful, ranges, targets) if doubtful else NO_CHECKS

    def _extent(self, base: Base, launch: Launch) -> Extent | None:
        """None for a null pointer, where every message faults by itself."""
        if isinstance(base, StoredVariable):
            element_size = base.size // max(math.prod(base.shape), 1)
            return Extent(base.name, base.size, element_size, base.shape)
        argument = launch.arguments[base]
        if argument is None or isinstance(argument, bytes):
            return None
        parameter = self._facts.function.parameters[base]
        return Extent(parameter.name, argument.nbytes, parameter.size)

    def _checks_for(
        self, doubtful: Container[Origin], ranges: Ranges, targets: Mapping[Base, _Target]
    ) -> BoundsChecks:
        recomputer = Recomputer(self._facts, self._history, self._places, ranges)
        checks: list[Check] = []
        for position, origins in self._places.messages(self._accesses):
            # A failed check hides its message's own fault, so it takes all of its accesses.
            for origin in origins if any(each in doubtful for each in origins) else ():
                try:
                    with recomputer.attempt():
                        made = [*_checks(recomputer, self._accesses[origin], position, targets)]
                except Unavailable:
                    continue
                checks += made
        return _assembled(recomputer, checks)

    @cached_property
    def _places(self) -> Places:
        return Places(self._selection, self._placed)

    @cached_property
    def _history(self) -> History:
        definitions: dict[Register, Instruction] = {}
        for version in reversed(self._versions[2:]):
            definitions |= version.definitions()
        blocks = self._facts.function.blocks
        loops = {blocks[each.latch].terminator.origin: each for each in self._facts.loops.values()}
        jumps = {loops[origin]: at for origin, at in self._places.jumps_back(loops).items()}
        stand_ins = self._selection.function.stand_ins
        return History(definitions | self._facts.definitions, stand_ins, jumps)


def _is_library(access: TracedAccess) -> bool:
    """Whether a builtin reads one of its own tables."""
    builtin = access.instruction.origin.builtin
    if not builtin or builtin.startswith(_READERS_OF_CONSTANTS):
        return False
    bases = access.bases.values()
    return all(isinstance(b, StoredVariable) and b.residence is Residence.CONSTANT for b in bases)


def _reach(base: Base, extent: Extent, launch: Launch) -> int:
    if isinstance(base, StoredVariable):
        is_local = base.residence is Residence.LOCAL
    else:
        is_local = isinstance(launch.arguments[base], Local)
    if is_local:
        return _LOCAL_REACH if extent.size == launch.local_memory else 0
    return _BUFFER_REACH if isinstance(base, int) and extent.size < _BUFFER_REACH else 0


def _still_doubtful(
    accesses: Mapping[Origin, TracedAccess], ranges: Ranges, targets: Mapping[Base, _Target]
) -> Mapping[Origin, TracedAccess]:
    for _ in range(_ANALYSIS_ROUNDS):
        if accesses:
            ranges.narrow()
            accesses = {o: a for o, a in accesses.items() if not _is_safe(a, ranges, targets)}
    return accesses


def _is_safe(access: TracedAccess, ranges: Ranges, targets: Mapping[Base, _Target]) -> bool:
    offsets = read_as(ranges.at(access.offset, access.block), Family.QWORD)
    own = (targets[base] for base in access.bases.values() if base in targets)
    return all(offsets.lies_in(target.harmless(access)) for target in own)


def _checks(
    recomputer: Recomputer, access: TracedAccess, position: int, targets: Mapping[Base, _Target]
) -> Iterator[Check]:
    """One for each base. The lanes that are meant for another pass it."""
    e = recomputer.expressions
    i = access.instruction
    reader = recomputer.at(position)
    for number, base in access.bases.items():
        if base not in targets:
            continue
        target = targets[base]
        offset = reader.value(access.offset)
        comparison = comparison_for(e, offset, target.extent.size - access.size)
        filters = filters_for(e, offset, reader.intervals, target.harmless(access))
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
            extent=target.extent,
            unit=i.type.family.size,
            writes=i.opcode is not Opcode.LOAD,
            origin=i.origin,
            filters=filters,
        )


def _assembled(recomputer: Recomputer, checks: list[Check]) -> BoundsChecks:
    timed: dict[str, dict[int, list[Assignment]]] = {BEFORE: {}, IF_TAKEN: {}, AFTER: {}}
    for moment, position, assignment in recomputer.assignments:
        timed[moment].setdefault(position, []).append(assignment)
    return BoundsChecks(recomputer.expressions.items, checks, len(recomputer.slots), **timed)
