"""Messages as micro-ops."""

from dataclasses import replace
from itertools import product

from backend.isa.instruction import Instruction
from backend.isa.messages import (
    BINDLESS_INDEX,
    BLOCK_OFFSET_DWORD,
    LOCAL_MEMORY_INDEX,
    OWORD_BYTES,
    SAMPLER,
    SCRATCH_INDEX,
    STATELESS_INDEXES,
    Descriptors,
    Kind,
    Layout,
    Message,
)
from backend.isa.operands import Destination, Immediate, Register, RegisterFile, Source, file_of
from backend.sim.dispatch import surface_index
from backend.sim.layout import (
    A64_SURFACE,
    LANES,
    PIECES,
    SCRATCH_SURFACE,
    Piece,
    SourceMode,
)
from backend.sim.predecode.micro_ops import (
    DecodeContext,
    LaneBuilder,
    MicroOp,
    MicroOps,
    NotSimulated,
    Value,
    constant,
    padded,
)
from backend.sim.predecode.operands import place_of
from backend.sim.predecode.state import FLAG_BYTES
from backend.sim.routines import I32, INTEGER_KINDS, OpAction

_BLOCK_LAYOUTS = (Layout.BLOCK, Layout.SCRATCH, Layout.TRANSPOSED)
_SAMPLE_MASK_DWORD = 7  # of an untyped message's header: a bit for each lane
_DATA = ("src1", "src2", "dst")  # the fields of an access that hold a slot for each lane


def held_descriptor(context: DecodeContext, instruction: Instruction) -> int | None:
    """The place of the dword of a0 that holds one of a send's descriptors, if any does."""
    descriptors = instruction.descriptors
    assert descriptors
    main = descriptors.main
    extended = descriptors.extended
    if isinstance(extended, Source) and (isinstance(main, Source) or not descriptors.fields):
        raise NotSimulated("an extended descriptor in a register is not simulated here")
    held = main if isinstance(main, Source) else extended
    if not isinstance(held, Source):
        return None
    if held.register != Register(RegisterFile.ADDRESS) or (held is main and held.subregister):
        raise NotSimulated("a descriptor in a register must be in a0.0")
    start = held.subregister * I32.size
    return place_of(context, held, start + I32.size) + start


def _settled(descriptors: Descriptors, held: int) -> tuple[Descriptors, Message | None]:
    """As they are while a0 holds that value. A surface that it names gets its index."""
    if isinstance(descriptors.main, Source):
        descriptors = descriptors.with_main(held)
    if isinstance(descriptors.extended, int):
        return descriptors, descriptors.meaning
    descriptors = descriptors.family.decode(held, descriptors.main, descriptors.fields)
    message = descriptors.meaning
    if message is None or message.surface not in (BINDLESS_INDEX, SCRATCH_INDEX):
        return descriptors, message
    index = surface_index(held)
    if index is None:
        raise NotSimulated(f"a0 holds 0x{held:X}, which is the offset of no surface")
    return descriptors, replace(message, surface=index)


def lower_send(ops: MicroOps, instruction: Instruction, held: int = 0) -> None:
    """`held` is the value of a descriptor that is in a0."""
    assert instruction.descriptors
    descriptors, message = _settled(instruction.descriptors, held)
    if message is None:
        what = SAMPLER if descriptors.unit == SAMPLER else f"the message 0x{descriptors.main:08X}"
        raise NotSimulated(f"{what} is not simulated")
    if message.kind is Kind.END_OF_THREAD and not instruction.ends_thread:
        raise NotSimulated(f"this message to {descriptors.unit} is simulated only with {{EOT}}")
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
        elif kind.is_lsc and kind.reads and not self.descriptors.lengths["dst"]:
            return  # a prefetch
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
        # A 32-bit stateless address counts from the general state base. Scratch memory lies
        # there, unless it has a surface of its own.
        has_own = self.lanes.target.has_scratch_surface
        is_scratch = surface == SCRATCH_INDEX if has_own else surface in STATELESS_INDEXES
        is_scratch |= kind.layout is Layout.SCRATCH
        return {"surface": SCRATCH_SURFACE if is_scratch else surface, "address_size": 4}

    def _lower_scattered(self) -> None:
        message = self.message
        kind = self.message.kind
        size = self.message.element_size
        if self.descriptors.has_header and kind.is_a64:
            raise NotSimulated("a header on this message is not simulated")
        fields = self._surface() | {"displacement": message.displacement}
        header = self.grf_bytes if self.descriptors.has_header else 0
        addresses = message.lanes * fields["address_size"]
        slot = max(size, 4)
        pitch = self._block_lanes() * slot
        data = pitch * len(message.components)
        response = self._response(data)
        action = OpAction.READ if kind.reads else OpAction.WRITE
        if message.operation:
            action = OpAction.ATOMIC
            fields["variant"] = message.operation
            for n in range(message.operation.operand_count):
                fields[f"src{n + 1}"] = self._payload(header + addresses + n * data, data, response)
        elif kind.writes:
            fields["src1"] = self._payload(header + addresses, data)
        is_single = (size < 8 or message.is_bytewise) and len(message.components) == 1
        is_bytes = kind.layout is Layout.BYTE_SCATTERED or (
            kind.layout in (Layout.SCATTERED, Layout.VECTOR) and is_single
        )
        fields |= {
            "src0": self._payload(header, addresses, response),
            "alignment": 1 if is_bytes else size if message.operation else 4,
            "table": padded([component * size for component in message.components]),
            "count": len(message.components),
        }
        fields |= {"dst": response.start, "pitch": pitch}
        fields["leaves_garbage"] = 0 if kind.is_lsc else -1
        if kind.is_lsc and self.instruction.exec_size > LANES:
            self._lower_in_halves(action, fields, slot)
        else:
            own = {"lanes": self.lanes.all & (1 << message.lanes) - 1}
            own |= self._from_header(fields["src0"]) if header else {}
            self._add_access(action, fields | self.lanes.enabled | own, size)

    def _from_header(self, addresses: int) -> MicroOp:
        """The header of a scattered message can move its addresses, and turn lanes off."""
        lanes = self.lanes
        header = self._payload(0, self.grf_bytes)
        moved = Value(I32, addresses)
        fields: MicroOp = {}
        if self.message.surface in STATELESS_INDEXES:
            moved = lanes.apply("add", moved, self._base_in(header))
        if self.message.kind.layout is Layout.BYTE_SCATTERED:
            offset = Value(I32, header + 4 * BLOCK_OFFSET_DWORD, SourceMode.SCALAR)
            moved = lanes.apply("add", moved, offset)
        else:
            mask = Value(I32, header + 4 * _SAMPLE_MASK_DWORD, SourceMode.SCALAR)
            mask = lanes.with_constant("shl", mask, lanes.flag_bit)
            if "predicate" in lanes.enabled:
                flag = Value(I32, lanes.enabled["predicate"], SourceMode.SCALAR)
                passing = lanes.with_constant("xor", flag, lanes.enabled["inverted"])
                mask = lanes.apply("and", mask, passing)
            fields = {"predicate": mask.place, "inverted": 0}
        return fields | {"src0": moved.place}

    def _block_lanes(self) -> int:
        """The lanes that each block of data has room for."""
        lanes = self.message.lanes
        if not self.message.kind.is_lsc:
            return lanes
        least = self.grf_bytes // I32.size
        size = self.instruction.exec_size
        if size > lanes or lanes > max(size, least):
            raise NotSimulated(f"it has {size} lanes, but addresses for {lanes}")
        return max(lanes, least)

    def _lower_in_halves(self, action: OpAction, fields: MicroOp, slot: int) -> None:
        """The observer may restart it after the first half, so a load must keep its addresses."""
        size = self.message.element_size
        halves = self.lanes, LaneBuilder(self.ops, self.instruction, LANES, LANES)
        response = fields["dst"]
        is_copied = fields["src0"] >= self.ops.context.layout.temporaries
        is_staged = is_copied and action is OpAction.READ
        rows = range(0, fields["count"] * fields["pitch"], fields["pitch"])
        if is_staged:
            fields["dst"] = self.ops.temporary(rows.stop)
        for lanes in halves:
            own = {name: fields[name] + lanes.first * slot for name in _DATA if name in fields}
            own["src0"] = fields["src0"] + lanes.first * fields["address_size"]
            self._add_access(action, fields | own | lanes.enabled, size)
        for lanes, row in product(halves, rows if is_staged else ()):
            start = row + lanes.first * slot
            reply = Value(INTEGER_KINDS[slot], fields["dst"] + start)
            lanes.store(reply, response + start, lanes.enabled)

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
            width = min(LANES if kind.is_lsc else 8, size // 4)
            fields["lanes"] = (1 << width) - 1
            if self.instruction.predicate or not self.instruction.no_mask:
                fields["predicate"] = self.ops.temporary(FLAG_BYTES)
                self.ops.add(OpAction.ANY_ENABLED, dst=fields["predicate"], **self.lanes.enabled)
        rows = [*range(0, size, 4 * width)]
        fields |= {"table": padded(rows), "count": len(rows), "pitch": 4 * width}
        fields |= {"dst": response.start, "alignment": 4}
        fields["displacement"] = self.message.scratch_offset + self.message.displacement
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
        if kind.is_a64 or kind.is_lsc:
            return header
        if kind.layout is Layout.SCRATCH:
            return self._base_in(header).place
        offset = Value(I32, header + 4 * BLOCK_OFFSET_DWORD, SourceMode.SCALAR)
        if kind is not Kind.UNALIGNED_BLOCK_READ:
            offset = self.lanes.with_constant("mul", offset, OWORD_BYTES)
        if self.message.surface in STATELESS_INDEXES and not self.lanes.target.has_scratch_surface:
            offset = self.lanes.apply("add", offset, self._base_in(header))
        return offset.place

    def _base_in(self, header: int) -> Value:
        """Where a stateless offset counts from. In a copy of r0, it is the thread's scratch."""
        target = self.lanes.target
        if target.has_scratch_surface:
            return self.lanes.apply("move", constant(I32, 0))
        slot = Value(I32, header + 4 * target.thread_slot_dword, SourceMode.SCALAR)
        return self.lanes.with_constant("and", slot, target.scratch_base_mask)
