"""Patterns for block messages, which move adjacent bytes from one address, whatever the mask."""

from collections.abc import Sequence
from dataclasses import replace

from backend.ir import opcodes as ir
from backend.ir.instruction import Instruction
from backend.ir.values import Register
from backend.isa.instruction import Condition
from backend.isa.messages import OWORD_BYTES, STATELESS_INDEX, Kind, Message
from backend.isa.opcodes import Opcode
from backend.isa.types import Type, integer_type
from backend.select.dag import Edge, Node
from backend.select.selector import Guard, Patterns, Selector, immediate, null
from backend.select.sends import deliver, emit_send
from backend.select.slices import SLOT_BYTES, RegisterSlice, header_slot

BLOCKS = Patterns()

# By opcode and whether the address has 64 bits: the data port's message, and the LSC's.
_KINDS = {
    (ir.Opcode.LOAD, False): (Kind.UNALIGNED_BLOCK_READ, Kind.LSC_BLOCK_LOAD),
    (ir.Opcode.STORE, False): (Kind.BLOCK_WRITE, Kind.LSC_BLOCK_STORE),
    (ir.Opcode.LOAD, True): (Kind.A64_BLOCK_READ, Kind.A64_LSC_BLOCK_LOAD),
    (ir.Opcode.STORE, True): (Kind.A64_BLOCK_WRITE, Kind.A64_LSC_BLOCK_STORE),
}
_MAX_PORT_BYTES = 128
_MAX_CACHE_BYTES = 256
_MAX_PORT_CHANNELS = 16


def _message(s: Selector, i: Instruction, size: int) -> Message:
    """For as much of that size as one message moves."""
    assert i.access is not None
    is_cached = s.target.has_load_store_cache
    kind = _KINDS[i.opcode, not i.access.surfaces][is_cached]
    most = _MAX_CACHE_BYTES if is_cached else _MAX_PORT_BYTES
    return Message(kind, (*i.access.surfaces, STATELESS_INDEX)[0], element_size=min(size, most))


def _emit_block(
    s: Selector, message: Message, response: RegisterSlice | None, *payloads: RegisterSlice
) -> None:
    dwords = message.element_size // SLOT_BYTES
    lanes = 1 if message.kind.is_lsc else min(dwords, _MAX_PORT_CHANNELS)
    if message.kind is Kind.A64_BLOCK_WRITE:  # Intel's compiler sends none narrower
        lanes = max(lanes, s.new.register_dwords)
    emit_send(s, message, response, *payloads, exec_size=lanes, no_mask=True)


def _header(s: Selector, message: Message, address: Edge, distance: int = 0) -> RegisterSlice:
    """A register that holds lane 0's address plus the distance, where the message wants it."""
    kind = message.kind
    if s.slices.is_header(address.value):
        return s.slice_of(address).element(0)
    header = s.new.blocks(1, SLOT_BYTES, 1)[0]
    slot = header if kind.is_a64 else header_slot(header)
    type = Type.UQ if kind.is_a64 else Type.UD
    dst = slot.destination(type)
    place = "the start of a register" if slot.offset == 0 else "the header's third dword"
    scalar = {"exec_size": 1, "reason": f"a block message takes its address from {place}"}
    unit = OWORD_BYTES if kind is Kind.BLOCK_WRITE else 1
    if not isinstance(address.value, Register):
        number = (address.value.bits + distance) % (1 << 8 * type.size) // unit
        s.emit(Opcode.MOV, dst, immediate(number, type), **scalar)
        return header
    source = s.slice_of(address).source(type, 1)
    if distance and (s.target.has_qwords or not kind.is_a64):
        s.emit(Opcode.ADD, dst, source, immediate(distance, Type.UD), **scalar)
        source = slot.source(type, 1)
    elif distance:
        _add_with_carry(s, slot, s.slice_of(address), distance)
    elif unit == 1:
        s.emit(Opcode.MOV, dst, source, **scalar)
    if unit > 1:
        reason = "a block write counts in units of 16 bytes, so its address must be a multiple"
        shift = immediate(unit.bit_length() - 1, Type.UW)
        s.emit(Opcode.SHR, dst, source, shift, exec_size=1, reason=reason)
    return header


def _add_with_carry(s: Selector, total: RegisterSlice, address: RegisterSlice, number: int) -> None:
    low, high = (total.moved(at) for at in (0, 4))
    addend = immediate(number, Type.UD)
    s.emit(Opcode.ADD, low.destination(Type.UD), address.source(Type.UD, 1), addend, exec_size=1)
    carry = Guard(s.new_flag())
    test = {"condition": Condition.LT, "flag": carry.flag, "exec_size": 1}
    s.emit(Opcode.CMP, null(Type.UD), low.source(Type.UD, 1), addend, **test)
    upper = address.moved(4).source(Type.UD, 1)
    s.emit(Opcode.MOV, high.destination(Type.UD), upper, exec_size=1)
    one = immediate(1, Type.UD)
    s.emit(Opcode.ADD, high.destination(Type.UD), upper, one, exec_size=1, **carry.fields())


def _reads_block(_: Selector, node: Node) -> bool:
    return node.instruction.access is not None and node.instruction.access.is_block


@BLOCKS.on(ir.Opcode.LOAD, when=_reads_block)
def read_block(s: Selector, node: Node) -> None:
    """Uniform dwords, which the reply has side by side."""
    i = node.instruction
    message = _message(s, i, SLOT_BYTES * len(i.dsts))
    header = _header(s, message, node.sources[0])
    slices = [s.slices[dst] for dst in i.dsts]
    slots = slices if s.slices.has_own_reply(i) else s.new.packed(len(slices))
    _emit_block(s, message, slots[0], header)
    deliver(s, slices, slots, Type.UD, range(1))


def _is_for_sub_group(_: Selector, node: Node) -> bool:
    return node.instruction.access is not None and node.instruction.access.is_sub_group


def _move_rows(s: Selector, node: Node, rows: Sequence[RegisterSlice]) -> None:
    """Sends as many messages as the rows need."""
    i = node.instruction
    size = len(rows) * rows[0].pitch * s.simd
    message = _message(s, i, size)
    reach = s.target.displacements(is_flat=message.kind.is_a64)
    header = _header(s, message, node.sources[0])
    for start in range(0, size, message.element_size):
        if start in reach:
            message = replace(message, displacement=start)
        else:
            header = _header(s, message, node.sources[0], start)
        part = rows[0].moved(start)
        if i.dsts:
            _emit_block(s, message, part, header)
        else:
            _emit_block(s, message, None, header, part)


@BLOCKS.on(ir.Opcode.LOAD, when=_is_for_sub_group)
def read_sub_group_block(s: Selector, node: Node) -> None:
    """The reply has a row for each result, with an element for each lane."""
    i = node.instruction
    type = integer_type(i.type.family.size, signed=False)
    slices = [s.slices[dst] for dst in i.dsts]
    rows = slices if s.slices.has_own_reply(i) else s.new.rows(len(slices), type.size, s.simd)
    _move_rows(s, node, rows)
    deliver(s, slices, rows, type, range(s.simd))


@BLOCKS.on(ir.Opcode.STORE, when=_is_for_sub_group)
def write_sub_group_block(s: Selector, node: Node) -> None:
    i = node.instruction
    type = integer_type(i.type.family.size, signed=False)
    data = node.sources[1:]
    slices = [s.slice_of(edge) if isinstance(edge.value, Register) else None for edge in data]
    rows = s.slices.rows_for(i) or s.new.rows(len(data), type.size, s.simd)
    for edge, slice, row in zip(data, slices, rows, strict=True):
        if slice != row:
            reason = "a block has the lanes of each value side by side, and no gap before the next"
            s.emit(Opcode.MOV, row.destination(type), s.only_operand(edge, type), reason=reason)
    _move_rows(s, node, rows)
