"""Find the values that are equal in all lanes. Each takes one element, and one channel to compute.

Every value is taken as uniform until one of these makes it varying:

- it comes from the lane itself: its local id, its place in a scan, or the reply to its atomic;
- one of its sources is varying, unless that is reduced or broadcast;
- it is a phi of a block where some lanes wait while others are still on their way;
- it reads a value from a loop that lanes leave at different times. That value is uniform in each
  round, but every lane must keep the one it saw last. So the loop makes a varying copy.
"""

from dataclasses import replace

from backend.base.provenance import derive
from backend.ir.analysis.divergence import Divergence
from backend.ir.analysis.flow import loops_left
from backend.ir.function import Function, ThreadInput
from backend.ir.instruction import Instruction
from backend.ir.opcodes import PRESCANS, REDUCTIONS, SCANS, Opcode
from backend.ir.types import Type, integer
from backend.ir.values import Register, Value

LateReads = dict[Instruction, set[int]]  # which sources of an instruction outlive their loop

_PER_LANE = SCANS | PRESCANS | {Opcode.SIMD_ID, Opcode.ATOMIC}


def find_uniforms(function: Function) -> Function:
    users = function.users()
    varying: set[Register] = set()
    pending = [r for r, input in function.inputs.items() if input.kind is ThreadInput.LOCAL_ID]
    pending += [dst for i in function.instructions() if is_per_lane(i) for dst in i.dsts]
    late_reads: LateReads = {}
    while pending:
        while pending:
            register = pending.pop()
            if register not in varying:
                varying.add(register)
                readers = (i for i in users.get(register, ()) if register in own_lane_reads(i))
                pending += [dst for reader in readers for dst in reader.dsts]
        pending, late_reads = _follow_control_flow(function, varying)
    uniforms = (function.definitions().keys() | function.inputs.keys()) - varying
    return _copy_for_late_reads(replace(function, uniforms=frozenset(uniforms)), late_reads)


def is_per_lane(instruction: Instruction) -> bool:
    if instruction.opcode is Opcode.MAD and instruction.type is Type.HALF:
        return True  # a 3-source instruction cannot write one half alone
    is_mixed = instruction.access is not None and instruction.access.is_mixed
    return is_mixed or instruction.opcode in _PER_LANE


def own_lane_reads(instruction: Instruction) -> list[Register]:
    """The registers of which each lane reads its own element, not that of other lanes."""
    shares_first = instruction.opcode in REDUCTIONS or instruction.opcode is Opcode.SIMD_SHUFFLE
    return [s for s in instruction.sources[shares_first:] if isinstance(s, Register)]


def _follow_control_flow(
    function: Function, varying: set[Register]
) -> tuple[list[Register], LateReads]:
    """The registers that divergent branches make varying, beyond those known."""
    homes = {dst: b.label for b in function.blocks for i in b.instructions for dst in i.dsts}
    branches = {b.label for b in function.blocks if not varying.isdisjoint(b.terminator.sources)}
    while True:
        divergence = Divergence(function, branches)
        late_reads = _late_reads(function, varying, homes, divergence)
        late_branches = {b.label for b in function.blocks if b.terminator in late_reads}
        if late_branches <= branches:
            break
        branches = branches | late_branches
    fresh = [dst for instruction in late_reads for dst in instruction.dsts]
    for block in function.blocks:
        for phi in block.phis:
            if any(divergence.lanes_may_wait(block.label, source) for source in phi.labels):
                fresh.append(phi.dst)
    return [register for register in fresh if register not in varying], late_reads


def _late_reads(
    function: Function, varying: set[Register], homes: dict[Register, int], divergence: Divergence
) -> LateReads:
    reads: LateReads = {}
    for block in function.blocks if divergence.divergent_loops else ():
        for i in block.instructions:
            for index, source in enumerate(i.sources):
                if isinstance(source, Register) and source in homes and source not in varying:
                    place = i.labels[index] if i.opcode is Opcode.PHI else block.label
                    left = loops_left(divergence.loops[homes[source]], place)
                    if not divergence.divergent_loops.isdisjoint(left):
                        reads.setdefault(i, set()).add(index)
    return reads


def _copy_for_late_reads(function: Function, late_reads: LateReads) -> Function:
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
                origin = derive("keep_for_each_lane", i.origin)
                type = integer(dst.family)
                body.append(Instruction(Opcode.MOV, type, (copies[dst],), (dst,), origin))
        bodies.append(body)
    return function.with_bodies(bodies)
