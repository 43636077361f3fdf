"""Messages as micro-ops."""

from backend.isa.instruction import Instruction
from backend.isa.messages import (
    BLOCK_OFFSET_DWORD,
    LOCAL_MEMORY_INDEX,
    OWORD_BYTES,
    SAMPLER,
    STATELESS_INDEXES,
    Descriptors,
    Kind,
    Layout,
    Message,
)
from backend.isa.operands import Destination, Immediate, RegisterFile, Source, file_of
from backend.sim.layout import A64_SURFACE, LANES, PIECES, SCRATCH_SURFACE, Piece, SourceMode
from backend.sim.predecode.micro_ops import (
    LaneBuilder,
    MicroOp,
    MicroOps,
    NotSimulated,
    Value,
    padded,
)
from backend.sim.predecode.operands import place_of
from backend.sim.predecode.state import FLAG_BYTES
from backend.sim.routines import I32, OpAction

_BLOCK_LAYOUTS = (Layout.BLOCK, Layout.SCRATCH)


def lower_send(ops: MicroOps, instruction: Instruction) -> None:
    """Its main descriptor is not in a0."""
    descriptors = instruction.descriptors
    assert descriptors and isinstance(descriptors.main, int)
    if not isinstance(descriptors.extended, int):
        raise NotSimulated("an extended descriptor in a register is not simulated")
    message = instruction.message
    if message is None:
        what = SAMPLER if descriptors.unit == SAMPLER else f"the message 0x{descriptors.main:08X}"
        raise NotSimulated(f"{what} is not simulated")
    if message.kind is Kind.END_OF_THREAD and not instruction.ends_thread:
        raise NotSimulated("a message to the thread spawner is simulated only with {EOT}")
    _Send(ops, instruction, message, descriptors).lower()
    if instruction.ends_thread:
        ops.add(OpAction.END)


class _Send:
    def __init__(
        self, ops: MicroOps, instruction: Instruction, message: Message, descriptors: Descriptors
    ) -> None:
        self.ops = ops
        self.instruction = instruction
        self.message = message
        self.descriptors = descriptors
        self.lanes = LaneBuilder(ops, instruction, 0, min(instruction.exec_size, LANES))
        self.grf_bytes = self.lanes.target.grf_bytes
        self.parts = [
            self._registers(source, length * self.grf_bytes)
            for source, name in zip(instruction.sources, ("src0", "src1"), strict=False)
            if (length := descriptors.lengths[name])
        ]

    def lower(self) -> None:
        kind = self.message.kind
        if kind is Kind.BARRIER:
            header = self._payload(0, self.grf_bytes)
            self.ops.add(OpAction.SIGNAL, src0=header, **self.lanes.enabled)
        elif kind.layout in _BLOCK_LAYOUTS:
            self._lower_block()
        elif kind is Kind.FENCE:
            self.ops.add(OpAction.FENCE, lanes=0)
        elif kind.layout is not Layout.CONTROL:
            self._lower_scattered()

    def _registers(self, operand: Destination | Source | Immediate | None, size: int) -> range:
        if not isinstance(operand, Destination | Source) or file_of(operand) != RegisterFile.GRF:
            raise NotSimulated("a message's payload and response must be general registers")
        start = place_of(self.ops.context, operand, size)
        return range(start, start + size)

    def _payload(self, start: int, size: int, avoiding: range = range(0)) -> int:
        """The place of some bytes of the message, which is src0's registers and then src1's."""
        grf = self.grf_bytes
        registers = [place for part in self.parts for place in part[::grf]]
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

    def _response(self, size: int) -> range:
        dst = self.instruction.dst
        length = self.descriptors.lengths["dst"]
        kind = self.message.kind
        if not (kind.reads or self.message.replies) or (dst and file_of(dst) is RegisterFile.NULL):
            place = self.ops.temporary(size)
            return range(place, place + size)
        needed = -(-size // self.grf_bytes)
        if length < needed:
            raise NotSimulated(f"its response has {length} registers, but needs {needed}")
        return self._registers(dst, length * self.grf_bytes)

    def _surface(self) -> MicroOp:
        kind = self.message.kind
        surface = self.message.surface
        if kind.is_a64:
            return {"surface": A64_SURFACE, "address_size": 8}
        # A 32-bit stateless address counts from the general state base, where scratch memory lies.
        is_scratch = kind.layout is Layout.SCRATCH or surface in STATELESS_INDEXES
        return {"surface": SCRATCH_SURFACE if is_scratch else surface, "address_size": 4}

    def _lower_scattered(self) -> None:
        message = self.message
        kind = self.message.kind
        size = self.message.element_size
        if self.descriptors.has_header:
            raise NotSimulated("a header on this message is not simulated")
        fields = self._surface() | self.lanes.enabled
        addresses = message.lanes * fields["address_size"]
        pitch = message.lanes * max(size, 4)
        data = pitch * len(message.components)
        response = self._response(data)
        action = OpAction.READ if kind.reads else OpAction.WRITE
        if message.operation:
            action = OpAction.ATOMIC
            fields["variant"] = message.operation
            for n in range(message.operation.operand_count):
                fields[f"src{n + 1}"] = self._payload(addresses + n * data, data, response)
        elif kind.writes:
            fields["src1"] = self._payload(addresses, data)
        is_bytes = kind.layout is Layout.BYTE_SCATTERED or (
            kind.layout is Layout.SCATTERED and size < 8 and len(message.components) == 1
        )
        fields |= {
            "src0": self._payload(0, addresses, response),
            "lanes": self.lanes.all & (1 << message.lanes) - 1,
            "alignment": 1 if is_bytes else size if message.operation else 4,
            "table": padded([component * size for component in message.components]),
            "count": len(message.components),
        }
        self._add_access(action, fields | {"dst": response.start, "pitch": pitch}, size)

    def _lower_block(self) -> None:
        kind = self.message.kind
        size = self.message.element_size
        response = self._response(size)
        address = self._block_address(response)
        fields = self._surface() | {"src0": address, "src0_mode": SourceMode.SCALAR}
        if kind.writes:
            fields["src1"] = self._payload(self.grf_bytes, size)
        if kind is Kind.SCRATCH_WRITE and not self.instruction.no_mask:
            # Each channel owns a dword of every row.
            width = min(max(self.lanes.count, 8), size // 4)
            fields |= self.lanes.enabled | {"lanes": self.lanes.all & (1 << width) - 1}
        else:
            width = min(8, size // 4)
            fields["lanes"] = (1 << width) - 1
            if self.instruction.predicate or not self.instruction.no_mask:
                fields["predicate"] = self.ops.temporary(FLAG_BYTES)
                self.ops.add(OpAction.ANY_ENABLED, dst=fields["predicate"], **self.lanes.enabled)
        rows = [*range(0, size, 4 * width)]
        fields |= {"table": padded(rows), "count": len(rows), "pitch": 4 * width}
        fields |= {"dst": response.start, "alignment": 4}
        fields["displacement"] = self.message.scratch_offset
        self._add_access(OpAction.READ if kind.reads else OpAction.WRITE, fields, 4)

    def _add_access(self, action: OpAction, fields: MicroOp, size: int) -> None:
        """Adds the micro-op, and fills in the fields that save the core from working them out."""
        count = fields["count"]
        surface = fields["surface"]
        reach = fields["table"][count - 1] + size
        piece = Piece(size, count)
        if action is OpAction.ATOMIC:
            piece = Piece(size, is_atomic=True)
        elif count == 1 or self.message.kind.layout in _BLOCK_LAYOUTS:
            piece = Piece(size, may_run=True)  # no lane of a run overlaps another
        elif reach != size * count or piece not in PIECES:
            piece = Piece(size)
        fields |= {"piece": PIECES.index(piece), "reach": reach, "element_size": size}
        self.ops.add(action, is_bound=0 <= surface != LOCAL_MEMORY_INDEX, **fields)

    def _block_address(self, response: range) -> int:
        kind = self.message.kind
        header = self._payload(0, self.grf_bytes, response)
        if kind.is_a64:
            return header
        if kind.layout is Layout.SCRATCH:
            return self._base_in(header).place
        offset = Value(I32, header + 4 * BLOCK_OFFSET_DWORD, SourceMode.SCALAR)
        if kind is not Kind.UNALIGNED_BLOCK_READ:
            offset = self.lanes.with_constant("mul", offset, OWORD_BYTES)
        if self.message.surface in STATELESS_INDEXES:
            offset = self.lanes.apply("add", offset, self._base_in(header))
        return offset.place

    def _base_in(self, header: int) -> Value:
        """Where a stateless offset counts from. In a copy of r0, it is the thread's scratch."""
        target = self.lanes.target
        slot = Value(I32, header + 4 * target.thread_slot_dword, SourceMode.SCALAR)
        return self.lanes.with_constant("and", slot, target.scratch_base_mask)
