"""The micro-ops that a profiled run adds, which call the counter."""

from backend.isa.instruction import Instruction
from backend.isa.memory import Space
from backend.isa.messages import LOCAL_MEMORY_INDEX, STATELESS_INDEXES
from backend.isa.opcodes import CALL_OPCODES
from backend.sim.counting.layout import Tally
from backend.sim.layout import SCRATCH_SURFACE, SourceMode
from backend.sim.predecode.branches import CodeMap
from backend.sim.predecode.micro_ops import DecodeContext, MicroOp, MicroOps
from backend.sim.routines import OpAction

_ACCESSES = (OpAction.READ, OpAction.WRITE, OpAction.ATOMIC)


class Tallies:
    """Numbers the blocks and the sends. `entries` are the positions where threads start."""

    def __init__(self, code: CodeMap, entries: set[int]) -> None:
        self._instructions = code.instructions
        self.block_starts = _block_starts(code, entries)
        self.sends = [n for n, each in enumerate(code.instructions) if each.descriptors]
        self._block_numbers = {position: n for n, position in enumerate(self.block_starts)}
        self._send_numbers = {position: n for n, position in enumerate(self.sends)}

    def add_to(self, ops: MicroOps, first: int) -> None:
        """The micro-ops from `first` on are those that an instruction runs once it has begun."""
        position = ops.context.position
        own = ops.rows[first:]
        if position not in self._block_numbers and position not in self._send_numbers:
            return
        del ops.rows[first:]
        if own and own[-1]["routine"] == OpAction.WAIT:  # it may have to begin again
            ops.rows += own
            own = []
        if position in self._block_numbers:
            ops.add(OpAction.OBSERVE, variant=Tally.BLOCK, jump=self._block_numbers[position])
        accesses = [op for op in own if op["routine"] in _ACCESSES]
        for op in own:
            if op["routine"] in _ACCESSES:
                ops.add(
                    OpAction.OBSERVE,
                    variant=Tally.LAST_ACCESS if op is accesses[-1] else Tally.ACCESS,
                    jump=self._send_numbers[position],
                    park=_space_of(op, ops.context),
                    channel=_first_lane(op, self._instructions[position]),
                )
            ops.rows.append(op)


def _block_starts(code: CodeMap, entries: set[int]) -> list[int]:
    instructions = code.instructions
    calls_by_register = any(each.opcode in CALL_OPCODES and each.sources for each in instructions)
    if code.entries is None or calls_by_register:  # a branch may lead anywhere
        return [*range(len(instructions))]
    after_ends = (n + 1 for n, each in enumerate(instructions) if each.ends_thread)
    starts = {0, *entries, *code.entries, *after_ends}
    return sorted(start for start in starts if start < len(instructions))


def _space_of(access: MicroOp, context: DecodeContext) -> Space:
    """Only the address tells whether an A64 message is for private memory."""
    surface = access["surface"]
    if surface == LOCAL_MEMORY_INDEX:
        return Space.LOCAL
    if surface == SCRATCH_SURFACE:
        # Spills move whole registers. Intel's compiler also keeps private arrays there.
        return Space.PRIVATE if access["src0_mode"] == SourceMode.PACKED else Space.SCRATCH
    if surface in STATELESS_INDEXES:
        return Space.PAYLOAD
    return Space.IMAGE if surface in context.images.images else Space.GLOBAL


def _first_lane(access: MicroOp, instruction: Instruction) -> int:
    """The second half of a SIMD32 message starts at its lane 16."""
    is_block = access["src0_mode"] != SourceMode.PACKED
    return 0 if is_block else max(int(access["channel"]) - instruction.channel_offset, 0)
