"""Where a send's payload and response lie, and the micro-op of an access to memory."""

from backend.isa.image_messages import SAMPLE_MASK_DWORD
from backend.isa.instruction import Instruction
from backend.isa.messages import LOCAL_MEMORY_INDEX, Descriptors
from backend.isa.operands import Destination, Immediate, RegisterFile, Source, file_of
from backend.sim.layout import LANES, PIECES, Piece, SourceMode
from backend.sim.predecode.micro_ops import LaneBuilder, MicroOp, MicroOps, NotSimulated, Value
from backend.sim.predecode.operands import place_of
from backend.sim.predecode.state import FLAG_BYTES
from backend.sim.routines import I32, OpAction


class SendOperands:
    def __init__(self, ops: MicroOps, instruction: Instruction, descriptors: Descriptors) -> None:
        self.ops = ops
        self.instruction = instruction
        self.descriptors = descriptors
        self.lanes = LaneBuilder(ops, instruction, 0, min(instruction.exec_size, LANES))
        self.grf_bytes = self.lanes.target.grf_bytes
        self._parts = [
            self._registers(source, length * self.grf_bytes)
            for source, name in zip(instruction.sources, ("src0", "src1"), strict=False)
            if (length := descriptors.lengths[name])
        ]

    def _registers(self, operand: Destination | Source | Immediate | None, size: int) -> range:
        if not isinstance(operand, Destination | Source) or file_of(operand) != RegisterFile.GRF:
            raise NotSimulated("a message's payload and response must be general registers")
        start = place_of(self.ops.context, operand, size)
        return range(start, start + size)

    def payload(self, start: int, size: int, avoiding: range = range(0)) -> int:
        """The place of some bytes of the message, which is src0's registers and then src1's."""
        grf = self.grf_bytes
        registers = [place for part in self._parts for place in part[::grf]]
        end = -(-(start + size) // grf)
        if end > len(registers):
            raise NotSimulated(f"its payload has {len(registers)} registers, but needs {end}")
        wanted = registers[start // grf : end]
        is_in_order = all(place == wanted[0] + n * grf for n, place in enumerate(wanted))
        if is_in_order and not any(place in avoiding for place in wanted):
            return wanted[0]
        copy = self.ops.temporary(size + LANES * I32.size)
        for n, place in enumerate(wanted):
            self.lanes.store(Value(I32, place), copy + n * grf, enable={})
        return copy

    def header_dword(self, number: int) -> Value:
        return Value(I32, self.payload(0, self.grf_bytes) + 4 * number, SourceMode.SCALAR)

    def response(self, size: int, is_expected: bool = True) -> range:
        dst = self.instruction.dst
        length = self.descriptors.lengths["dst"]
        if not is_expected or (dst and file_of(dst) is RegisterFile.NULL):
            place = self.ops.temporary(size)
            return range(place, place + size)
        needed = -(-size // self.grf_bytes)
        if length < needed:
            raise NotSimulated(f"its response has {length} registers, but needs {needed}")
        return self._registers(dst, length * self.grf_bytes)

    def masked_by_header(self) -> MicroOp:
        """The fields that let a lane through if its predicate and the header's sample mask do."""
        lanes = self.lanes
        mask = lanes.with_constant("shl", self.header_dword(SAMPLE_MASK_DWORD), lanes.flag_bit)
        return narrowed(lanes, lanes.enabled, mask)

    def for_whole_thread(self) -> MicroOp:
        """The fields by which a block moves in full if any lane is enabled."""
        if self.instruction.no_mask and not self.instruction.predicate:
            return {}
        word = self.ops.temporary(FLAG_BYTES)
        self.ops.add(OpAction.ANY_ENABLED, dst=word, **self.lanes.enabled)
        return {"predicate": word}


def narrowed(lanes: LaneBuilder, enabled: MicroOp, flag: Value) -> MicroOp:
    """Those fields, for only the lanes that the flag word has too."""
    word = Value(I32, flag.place, SourceMode.SCALAR)
    if "predicate" in enabled:
        passing = Value(I32, enabled["predicate"], SourceMode.SCALAR)
        passing = lanes.with_constant("xor", passing, enabled.get("inverted", 0))
        word = lanes.apply("and", word, passing)
    return enabled | {"predicate": word.place, "inverted": 0}


def add_access(
    ops: MicroOps, action: OpAction, fields: MicroOp, size: int, is_block: bool = False
) -> None:
    """Adds the micro-op, and fills in the fields that save the core from working them out."""
    count = fields["count"]
    surface = fields["surface"]
    reach = fields["table"][count - 1] + size
    piece = Piece(size, count)
    if action is OpAction.ATOMIC:
        piece = Piece(size, is_atomic=True)
    elif count == 1 or is_block:
        piece = Piece(size, may_run=True)  # no lane of a run overlaps another
    elif reach != size * count or piece not in PIECES:
        piece = Piece(size)
    fields |= {"piece": PIECES.index(piece), "reach": reach, "element_size": size}
    ops.add(action, is_bound=0 <= surface != LOCAL_MEMORY_INDEX, **fields)
