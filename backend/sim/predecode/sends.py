"""Messages as micro-ops."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product

from backend.base.marks import Purpose
from backend.isa.instruction import Instruction
from backend.isa.messages import (
    BINDLESS_INDEX,
    BLOCK_OFFSET_DWORD,
    OWORD_BYTES,
    SCRATCH_INDEX,
    STATELESS_INDEXES,
    Descriptors,
    Kind,
    Layout,
    Message,
)
from backend.isa.operands import Register, RegisterFile, Source
from backend.sim.dispatch import surface_index
from backend.sim.layout import (
    A64_SURFACE,
    LANES,
    SCRATCH_SURFACE,
    SourceMode,
)
from backend.sim.predecode.image_sends import ImageSend, deciding_fields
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
from backend.sim.predecode.send_operands import SendOperands, add_access
from backend.sim.routines import I32, INTEGER_KINDS, OpAction

_BLOCK_LAYOUTS = (Layout.BLOCK, Layout.SCRATCH, Layout.TRANSPOSED)
_DATA = ("src1", "src2", "dst")  # the fields of an access that hold a slot for each lane


def _held_descriptor(context: DecodeContext, instruction: Instruction) -> int | None:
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


def _with_held(descriptors: Descriptors, held: int) -> tuple[Descriptors, Message | None]:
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


def _settled(
    instruction: Instruction, known: Sequence[int]
) -> tuple[Descriptors, Message, Sequence[int]]:
    """Also gives the known values that are the header's."""
    descriptors = instruction.descriptors
    assert descriptors
    message = descriptors.meaning
    if isinstance(descriptors.main, Source) or isinstance(descriptors.extended, Source):
        descriptors, message = _with_held(descriptors, known[0])
        known = known[1:]
    if message is None:
        raise NotSimulated(f"the message 0x{descriptors.main:08X} is not simulated")
    return descriptors, message, known


def next_decider(ops: MicroOps, instruction: Instruction, known: Sequence[int]) -> int | None:
    """The place of a dword that a send's micro-ops depend on, after those with known values.

    The first is a descriptor in a0, if there is one. Then come fields of the header.
    """
    held = _held_descriptor(ops.context, instruction)
    if held is not None and not known:
        return held
    descriptors, message, header = _settled(instruction, known)
    fields = deciding_fields(message)[len(header) :]
    if not fields:
        return None
    operands = SendOperands(ops, instruction, descriptors)
    dword = operands.header_dword(fields[0].dword)
    return operands.lanes.with_constant("and", dword, fields[0].mask).place


def lower_send(ops: MicroOps, instruction: Instruction, known: Sequence[int] = ()) -> None:
    """`known` has the value at each place that `next_decider` gave."""
    descriptors, message, header = _settled(instruction, known)
    if message.kind is Kind.END_OF_THREAD and not instruction.ends_thread:
        raise NotSimulated(f"this message to {descriptors.unit} is simulated only with {{EOT}}")
    operands = SendOperands(ops, instruction, descriptors)
    if message.kind.is_for_image:
        ImageSend(operands, message, header).lower()
    else:
        _Send(operands, message).lower()
    if instruction.ends_thread:
        ops.add(OpAction.END)


class _Send:
    def __init__(self, operands: SendOperands, message: Message) -> None:
        self.operands = operands
        self.message = message
        self.ops = operands.ops
        self.instruction = operands.instruction
        self.descriptors = operands.descriptors
        self.lanes = operands.lanes
        self.grf_bytes = operands.grf_bytes

    def lower(self) -> None:
        kind = self.message.kind
        if kind is Kind.BARRIER:
            header = self.operands.payload(0, self.grf_bytes)
            self.ops.add(OpAction.SIGNAL, src0=header, **self.lanes.enabled)
        elif kind.is_lsc and kind.reads and not self.descriptors.lengths["dst"]:
            return  # a prefetch
        elif kind.layout in _BLOCK_LAYOUTS:
            self._lower_block()
        elif kind is Kind.FENCE:
            self.ops.add(OpAction.FENCE, lanes=0)
        elif kind.layout is not Layout.CONTROL:
            self._lower_scattered()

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
        response = self.operands.response(data, kind.reads or message.replies)
        action = OpAction.READ if kind.reads else OpAction.WRITE
        if message.operation:
            action = OpAction.ATOMIC
            fields["variant"] = message.operation
            for n in range(message.operation.operand_count):
                fields[f"src{n + 1}"] = self.operands.payload(
                    header + addresses + n * data, data, response
                )
        elif kind.writes:
            fields["src1"] = self.operands.payload(header + addresses, data)
        is_single = (size < 8 or message.is_bytewise) and len(message.components) == 1
        is_bytes = kind.layout is Layout.BYTE_SCATTERED or (
            kind.layout in (Layout.SCATTERED, Layout.VECTOR) and is_single
        )
        fields |= {
            "src0": self.operands.payload(header, addresses, response),
            "alignment": 1 if is_bytes else size if message.operation else 4,
            "table": padded([component * size for component in message.components]),
            "count": len(message.components),
        }
        mark = self.instruction.origin.mark
        if mark and mark.purpose is Purpose.BLOCK and mark.extent:
            fields["alignment"] = mark.extent
        fields |= {"dst": response.start, "pitch": pitch}
        fields["leaves_garbage"] = 0 if kind.is_lsc else -1
        if kind.is_lsc and self.instruction.exec_size > LANES:
            self._lower_in_halves(action, fields, slot)
        else:
            own = {"lanes": self.lanes.all & (1 << message.lanes) - 1}
            own |= self._from_header(fields["src0"]) if header else {}
            add_access(self.ops, action, fields | self.lanes.enabled | own, size)

    def _from_header(self, addresses: int) -> MicroOp:
        """The header of a scattered message can move its addresses, and turn lanes off."""
        lanes = self.lanes
        header = self.operands.payload(0, self.grf_bytes)
        moved = Value(I32, addresses)
        fields: MicroOp = {}
        if self.message.surface in STATELESS_INDEXES:
            moved = lanes.apply("add", moved, self._base_in(header))
        if self.message.kind.layout is Layout.BYTE_SCATTERED:
            offset = Value(I32, header + 4 * BLOCK_OFFSET_DWORD, SourceMode.SCALAR)
            moved = lanes.apply("add", moved, offset)
        else:
            masked = self.operands.masked_by_header()
            fields = {name: masked[name] for name in ("predicate", "inverted")}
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
            add_access(self.ops, action, fields | own | lanes.enabled, size)
        for lanes, row in product(halves, rows if is_staged else ()):
            start = row + lanes.first * slot
            reply = Value(INTEGER_KINDS[slot], fields["dst"] + start)
            lanes.store(reply, response + start, lanes.enabled)

    def _lower_block(self) -> None:
        kind = self.message.kind
        size = self.message.element_size
        response = self.operands.response(size, kind.reads)
        address = self._block_address(response)
        fields = self._surface() | {"src0": address, "src0_mode": SourceMode.SCALAR}
        if kind.writes:
            fields["src1"] = self.operands.payload(self.grf_bytes, size)
        if kind is Kind.SCRATCH_WRITE and not self.instruction.no_mask:
            # Each channel owns a dword of every row.
            width = min(max(self.lanes.count, 8), size // 4)
            fields |= self.lanes.enabled | {"lanes": self.lanes.all & (1 << width) - 1}
        else:
            width = min(LANES if kind.is_lsc else 8, size // 4)
            fields["lanes"] = (1 << width) - 1
            fields |= self.operands.for_whole_thread()
        rows = [*range(0, size, 4 * width)]
        fields |= {"table": padded(rows), "count": len(rows), "pitch": 4 * width}
        fields |= {"dst": response.start, "alignment": 4}
        fields["displacement"] = self.message.scratch_offset + self.message.displacement
        action = OpAction.READ if kind.reads else OpAction.WRITE
        add_access(self.ops, action, fields, 4, is_block=True)

    def _block_address(self, response: range) -> int:
        kind = self.message.kind
        header = self.operands.payload(0, self.grf_bytes, response)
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
