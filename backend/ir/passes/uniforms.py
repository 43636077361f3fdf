"""Find the values that are equal in all lanes. Each takes one element, and one channel to compute.

Every value is taken as uniform until one of these makes it varying:

- it comes from the lane itself: its local id, its place in a scan, or the reply to its atomic;
- one of its sources is varying, unless that is reduced or broadcast;
- it is a phi of a block where some lanes wait while others are still on their way;
- it reads a value from a loop that lanes leave at different times. That value is uniform in each
  round, but every lane must keep the one it saw last. So the loop makes a varying copy.
"""

from collections.abc import Set
from dataclasses import replace
from typing import NamedTuple

from backend.base.provenance import derive
from backend.ir.analysis.divergence import Divergence
from backend.ir.analysis.flow import loops_left
from backend.ir.function import Function, ThreadInput
from backend.ir.instruction import Instruction
from backend.ir.opcodes import IMAGE_READS, PRESCANS, REDUCTIONS, SCANS, Opcode
from backend.ir.types import Type, integer
from backend.ir.values import Register, Value

LateReads = dict[Instruction, set[int]]  # which sources of an instruction outlive their loop

_PER_LANE = dict.fromkeys(SCANS | PRESCANS, "a scan over the lanes") | {
    Opcode.SIMD_ID: "the lane's number",
    Opcode.ATOMIC: "the reply to an atomic",
    **dict.fromkeys(IMAGE_READS, "a read of an image, which serves each lane apart"),
}
_LATE = "a value from a loop that lanes leave at different times"
_MERGE = "a merge of paths that lanes take separately"
_BY_FUSION = "; on this target, those of two threads that run in step count together"
_WHY_KEEP = "this uniform value is read after the loop, where each lane needs the last one it saw"


class _Cause(NamedTuple):
    """Where a difference between lanes begins."""

    what: str
    instruction: Instruction | None = None


def find_uniforms(function: Function) -> Function:
    """Finds the values that are equal in all lanes.

    Needs ordered SSA. Afterwards `uniforms` holds them, and later passes must keep that true.
    """
    varying, late_reads = _find_varying(function)
    note = "" if function.target.takes_scalar_jumps else _BY_FUSION
    defining = (i for i in function.instructions() if i.dsts)
    reasons = {i.origin: _reason(i, varying.get(i.dst), note) for i in defining}
    function = replace(function, uniforms=_all_but(function, varying.keys()), shape_reasons=reasons)
    return _copy_for_late_reads(function, late_reads)


def uniform_registers(function: Function) -> Set[Register]:
    """The uniform registers, for a pass that runs before `find_uniforms`."""
    varying, _ = _find_varying(function)
    return _all_but(function, varying.keys())


def _all_but(function: Function, varying: Set[Register]) -> frozenset[Register]:
    return frozenset((function.definitions().keys() | function.inputs.keys()) - varying)


def _find_varying(function: Function) -> tuple[dict[Register, _Cause], LateReads]:
    users = function.users()
    varying: dict[Register, _Cause] = {}
    ids = (r for r, input in function.inputs.items() if input.kind is ThreadInput.LOCAL_ID)
    pending = [(register, _Cause("the local id")) for register in ids]
    for i in function.instructions():
        if what := own_difference(i):
            pending += [(dst, _Cause(what, i)) for dst in i.dsts]
    while True:  # at least once: on fused EUs, branches part lanes even where nothing varies yet
        varying |= pending
        reached = [register for register, _ in pending]
        while reached:
            register = reached.pop()
            readers = (i for i in users.get(register, ()) if register in own_lane_reads(i))
            fresh = [dst for reader in readers for dst in reader.dsts if dst not in varying]
            varying |= dict.fromkeys(fresh, varying[register])
            reached += fresh
        pending, late_reads = _follow_control_flow(function, varying.keys())
        if not pending:
            return varying, late_reads


def own_difference(instruction: Instruction) -> str:
    """Describes an instruction that makes lanes differ whatever its sources are; else empty."""
    if instruction.opcode is Opcode.MAD and instruction.type is Type.HALF:
        return "a mad of halves, which cannot write one element alone"
    if instruction.access and instruction.access.is_sub_group:
        return "a block read, which gives each lane its own elements"
    if instruction.access and instruction.access.is_mixed:
        return "an access that loops over the lanes' buffers"
    return _PER_LANE.get(instruction.opcode, "")


def _reason(instruction: Instruction, cause: _Cause | None, note_on_lanes: str) -> str:
    if cause is None:
        if instruction.opcode is Opcode.PHI:
            return "uniform: its inputs are, and lanes that run together came the same way"
        if instruction.opcode in REDUCTIONS or instruction.opcode is Opcode.SIMD_SHUFFLE:
            return "uniform: all lanes get the same result"
        return "uniform: it reads nothing that differs between lanes"
    note = note_on_lanes if cause.what in (_LATE, _MERGE) else ""
    if cause.instruction is instruction:
        return f"varying: it {'reads' if cause.what is _LATE else 'is'} {cause.what}{note}"
    location = cause.instruction.origin.location if cause.instruction else None
    line = f" (line {location.line})" if location else ""
    return f"varying: it depends on {cause.what}{line}{note}"


def own_lane_reads(instruction: Instruction) -> list[Register]:
    """The registers of which each lane reads its own element, not that of other lanes."""
    shares_first = instruction.opcode in REDUCTIONS or instruction.opcode is Opcode.SIMD_SHUFFLE
    sources = instruction.sources[1:] if shares_first else instruction.sources
    return [s for s in sources if isinstance(s, Register)]


def _follow_control_flow(
    function: Function, varying: Set[Register]
) -> tuple[list[tuple[Register, _Cause]], LateReads]:
    """The registers that divergent branches make varying, beyond those known."""
    defined_in = function.defining_blocks()
    branches = {b.label for b in function.blocks if not varying.isdisjoint(b.terminator.sources)}
    while True:
        divergence = Divergence(function, branches)
        late_reads = _late_reads(function, varying, defined_in, divergence)
        late_branches = {b.label for b in function.blocks if b.terminator in late_reads}
        if late_branches <= branches:
            break
        branches = branches | late_branches
    fresh = [(dst, _Cause(_LATE, i)) for i in late_reads for dst in i.dsts]
    for block in function.blocks:
        for phi in block.phis:
            if any(divergence.lanes_may_wait(block.label, source) for source in phi.labels):
                fresh.append((phi.dst, _Cause(_MERGE, phi)))
    return [pair for pair in fresh if pair[0] not in varying], late_reads


def _late_reads(
    function: Function,
    varying: Set[Register],
    defined_in: dict[Register, int],
    divergence: Divergence,
) -> LateReads:
    if not divergence.divergent_loops:
        return {}
    reads: LateReads = {}
    for block in function.blocks:
        for i in block.instructions:
            for index, source in enumerate(i.sources):
                if isinstance(source, Register) and source in defined_in and source not in varying:
                    place = i.labels[index] if i.opcode is Opcode.PHI else block.label
                    left = loops_left(divergence.loops[defined_in[source]], place)
                    if not divergence.divergent_loops.isdisjoint(left):
                        reads.setdefault(i, set()).add(index)
    return reads


def _copy_for_late_reads(function: Function, late_reads: LateReads) -> Function:
    if not late_reads:
        return function
    copies: dict[Value, Register] = {}
    for instruction, indexes in late_reads.items():
        for source in (instruction.sources[index] for index in sorted(indexes)):
            if source not in copies:
                copies[source] = function.new_register(source.family)

    def redirected(i: Instruction) -> Instruction:
        late = late_reads.get(i, ())
        return i.reading(tuple(copies[s] if n in late else s for n, s in enumerate(i.sources)))

    bodies = []
    for block in function.blocks:
        body = [redirected(phi) for phi in block.phis]
        for i in block.instructions:
            if i.opcode is not Opcode.PHI:
                body.append(redirected(i))
            for dst in filter(copies.__contains__, i.dsts):
                origin = derive("keep_for_each_lane", i.origin, reason=_WHY_KEEP)
                type = integer(dst.family)
                body.append(Instruction(Opcode.MOV, type, (copies[dst],), (dst,), origin))
        bodies.append(body)
    return function.with_bodies(bodies)
