"""Patterns for loads, stores and atomics. Each is a message to the data port."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from backend.ir import opcodes as ir
from backend.ir.instruction import Instruction
from backend.ir.values import Register
from backend.isa.instruction import Condition, Label
from backend.isa.messages import STATELESS_INDEX, Kind, Message
from backend.isa.opcodes import Opcode
from backend.isa.operands import Destination, RegisterFile, Source
from backend.isa.operands import Register as GenRegister
from backend.isa.regions import WIDTHS
from backend.isa.types import Type, integer_type
from backend.select.dag import Edge, Node
from backend.select.selector import Guard, Patterns, Selector, gen_type, immediate, null
from backend.select.slices import SLOT_BYTES, RegisterSlice, header_slot

MEMORY = Patterns()

_DESCRIPTOR = GenRegister(RegisterFile.ADDRESS)

# By opcode: the message for aligned dwords, and the one for anything else.
_SURFACE_KINDS = {
    ir.Opcode.LOAD: (Kind.UNTYPED_READ, Kind.BYTE_READ),
    ir.Opcode.STORE: (Kind.UNTYPED_WRITE, Kind.BYTE_WRITE),
    ir.Opcode.ATOMIC: (Kind.UNTYPED_ATOMIC, Kind.UNTYPED_ATOMIC),
}
_A64_KINDS = {
    ir.Opcode.LOAD: (Kind.A64_UNTYPED_READ, Kind.A64_SCATTERED_READ),
    ir.Opcode.STORE: (Kind.A64_UNTYPED_WRITE, Kind.A64_SCATTERED_WRITE),
    ir.Opcode.ATOMIC: (Kind.A64_ATOMIC, Kind.A64_ATOMIC),
}


def _message(s: Selector, i: Instruction) -> Message:
    access = i.access
    assert access is not None
    count = 1 if access.operation else len(i.dsts) or len(i.data)
    is_untyped = count > 1 or (bool(access.surfaces) and access.aligned)
    untyped, scattered = (_SURFACE_KINDS if access.surfaces else _A64_KINDS)[i.opcode]
    return Message(
        untyped if is_untyped else scattered,
        0 if access.is_mixed else (*access.surfaces, STATELESS_INDEX)[0],
        max(s.lanes, s.new.register_dwords),
        i.type.family.size,
        tuple(range(count)),
        access.operation,
        replies=access.operation is not None and bool(i.dsts),
    )


def _is_block(s: Selector, slices: Sequence[RegisterSlice], pitch: int) -> bool:
    """Whether they lie as a message has its components: in adjacent whole registers."""
    first = slices[0]
    size = pitch * max(s.lanes, s.new.register_dwords)
    return (
        first.pitch == (pitch if s.lanes > 1 else 0)
        and first.register.alignment == s.target.grf_bytes
        and first.offset % s.target.grf_bytes == 0
        and first.offset + len(slices) * size <= first.register.size
        and all(slice == first.moved(index * size) for index, slice in enumerate(slices))
    )


def _gathered(
    s: Selector, edges: Sequence[Edge], type: Type, apart_from: RegisterSlice | None
) -> RegisterSlice:
    """The values as a payload. They are copied only if they do not lie that way already."""
    pitch = max(type.size, SLOT_BYTES)
    values = tuple(edge.value for edge in edges)
    slices = [s.slice_of(edge) if isinstance(edge.value, Register) else None for edge in edges]
    present = [slice for slice in slices if slice]
    if len(present) == len(slices) and _is_block(s, present, pitch):
        slots = present
    elif s.lanes > 1 and values in s.slices.payloads:
        slots = s.slices.payloads[values]
    else:
        slots = s.new.blocks(len(edges), pitch, s.lanes)
    if apart_from and slots[0].register is apart_from.register:  # two payloads may not overlap
        slots = s.new.blocks(len(edges), pitch, s.lanes)
    for edge, slice, slot in zip(edges, slices, slots, strict=True):
        if slice != slot:
            reason = f"a message reads whole registers, and {_misfit(slice, slot, present)}"
            s.emit(Opcode.MOV, slot.destination(type), s.only_operand(edge, type), reason=reason)
    return slots[0]


def _misfit(
    slice: RegisterSlice | None, slot: RegisterSlice, others: Sequence[RegisterSlice]
) -> str:
    if slice is None:
        return "this is a constant"
    if slice.pitch != slot.pitch:
        return f"needs {slot.pitch} bytes for each lane" if slice.pitch else "this value is uniform"
    if slice.offset % slice.target.grf_bytes or slice.register.size < slice.target.grf_bytes:
        return "this value is only a part of one"
    return "they must be adjacent" if len(others) > 1 else "this value's own cannot serve"


def emit_send(
    s: Selector,
    message: Message,
    response: RegisterSlice | None,
    *payloads: RegisterSlice,
    **more: Any,
) -> None:
    dst = response.destination(Type.UD) if response else null(Type.UD)
    sources = [Source(slice.register, Type.UD, slice.offset // 4) for slice in payloads]
    more.setdefault("descriptors", s.target.messages.encode(message))
    opcode = Opcode.SENDS if len(payloads) == 2 else Opcode.SEND
    s.emit(opcode, replace(dst, stride=1), *sources, **more)


class Transfer:
    """An access with its payloads in place."""

    def __init__(self, s: Selector, node: Node) -> None:
        self._s = s
        i = node.instruction
        self.message = _message(s, i)
        self._type = gen_type(i.type)
        address_type = integer_type(i.address.family.size, signed=False)
        self.payloads = [_gathered(s, node.sources[:1], address_type, None)]
        if i.data:
            data = node.sources[-len(i.data) :]
            self.payloads.append(_gathered(s, data, self._type, apart_from=self.payloads[0]))
        self._slices = [s.slices[dst] for dst in i.dsts]
        self._slots = self._slices
        pitch = max(self._type.size, SLOT_BYTES)
        if self._slices and not _is_block(s, self._slices, pitch):
            self._slots = s.new.blocks(len(self._slices), pitch, s.lanes)
        self.response = self._slots[0] if self._slots else None

    def deliver(self) -> None:
        _deliver(self._s, self._slices, self._slots, self._type)


def _deliver(
    s: Selector, slices: Sequence[RegisterSlice], slots: Sequence[RegisterSlice], type: Type
) -> None:
    reason = "a reply fills adjacent whole registers, and this value lives elsewhere"
    for slice, slot in zip(slices, slots, strict=True):
        if slice != slot:
            s.emit(Opcode.MOV, slice.destination(type), slot.source(type, s.lanes), reason=reason)


@MEMORY.on(*ir.ACCESSES, when=lambda _, node: node.instruction.surface_index is not None)
def send_for_each_buffer(s: Selector, node: Node) -> None:
    """A message names one buffer. Each round serves the lanes with the lowest index left."""
    emit_buffer_loop(s, node, Transfer(s, node), lowest=s.temporary(Type.UW))


def emit_buffer_loop(s: Selector, node: Node, transfer: Transfer, lowest: RegisterSlice) -> None:
    index = s.register(node.sources[1], Type.UW)
    again = Label(f"BUFFERS{next(s.new.numbers)}")
    s.code.append(again)
    s.emit(Opcode.MOV, lowest.destination(Type.UW), immediate(-1, Type.UW), no_mask=True)
    s.emit(Opcode.MOV, lowest.destination(Type.UW), index)
    for lanes in (width for width in reversed(WIDTHS) if width < s.lanes):
        halves = (lowest.moved(at).source(Type.UW, lanes) for at in (0, 2 * lanes))
        minimum = {"condition": Condition.LT, "flag": s.new_flag(), "no_mask": True}
        s.emit(Opcode.SEL, lowest.destination(Type.UW), *halves, exec_size=lanes, **minimum)
    chosen = lowest.source(Type.UW, 1)
    served = Guard(s.new_flag())
    s.emit(Opcode.CMP, null(Type.UW), index, chosen, condition=Condition.EQ, flag=served.flag)
    descriptors = s.target.messages.encode(transfer.message)
    assert isinstance(descriptors.main, int)
    rest = immediate(descriptors.main, Type.UD)
    s.emit(Opcode.OR, Destination(_DESCRIPTOR, Type.UD), chosen, rest, exec_size=1)
    descriptors = descriptors.with_main(Source(_DESCRIPTOR, Type.UD))
    fields = served.fields() | {"descriptors": descriptors}
    emit_send(s, transfer.message, transfer.response, *transfer.payloads, **fields)
    s.emit(Opcode.WHILE, None, jip=again, **served.opposite().fields())
    transfer.deliver()


def _is_wide_a64(s: Selector, node: Node) -> bool:
    return _message(s, node.instruction).kind.is_a64 and s.lanes != 8


@MEMORY.on(ir.Opcode.ATOMIC, when=_is_wide_a64)
def a64_atomic_in_halves(s: Selector, node: Node) -> None:
    """This message exists only for 8 lanes."""
    i = node.instruction
    message = replace(_message(s, i), lanes=8)
    type = gen_type(i.type)
    addresses = _gathered(s, node.sources[:1], Type.UQ, None)
    data = [_gathered(s, [edge], type, addresses) for edge in node.sources[1:]]
    result = s.new.blocks(1, type.size, s.lanes)[0] if i.dsts else None
    for first in (0, 8):
        half = {"exec_size": 8, "channel_offset": first}
        operands = [slice.moved(first * type.size) for slice in data]
        if len(operands) == 2:
            slots = s.new.blocks(2, type.size, 8)
            for slot, operand in zip(slots, operands, strict=True):
                s.emit(Opcode.MOV, slot.destination(type), operand.source(type, 8), **half)
            operands = slots[:1]
        response = result and result.moved(first * type.size)
        emit_send(s, message, response, addresses.moved(first * 8), *operands, **half)
    if result:
        s.emit(Opcode.MOV, s.result(type), result.source(type, s.lanes))


def _reads_block(_: Selector, node: Node) -> bool:
    return node.instruction.access is not None and node.instruction.access.is_block


@MEMORY.on(ir.Opcode.LOAD, when=_reads_block)
def read_block(s: Selector, node: Node) -> None:
    """The message has a header in the place of addresses, and its reply is packed."""
    i = node.instruction
    assert i.access is not None
    address = node.sources[0]
    size = SLOT_BYTES * len(i.dsts)
    if s.slices.is_header(address.value):
        slot = s.slice_of(address)
    else:
        slot = header_slot(s.new.blocks(1, SLOT_BYTES, 1)[0])
        reason = "a block message takes its offset from the header's third dword"
        offset = s.only_operand(address, Type.UD)
        s.emit(Opcode.MOV, slot.destination(Type.UD), offset, reason=reason)
    slices = [s.slices[dst] for dst in i.dsts]
    slots = slices if s.slices.has_own_reply(i) else s.new.packed(len(slices))
    message = Message(Kind.UNALIGNED_BLOCK_READ, i.access.surfaces[0], element_size=size)
    emit_send(s, message, slots[0], slot.element(0), exec_size=len(i.dsts), no_mask=True)
    _deliver(s, slices, slots, Type.UD)


def _reads_only_uniforms(s: Selector, node: Node) -> bool:
    return s.function.uniforms.issuperset(node.instruction.registers_read())


@MEMORY.on(ir.Opcode.STORE, when=_reads_only_uniforms)
def store_once(s: Selector, node: Node) -> str | None:
    s.lanes = 1
    return send(s, node)


@MEMORY.on(*ir.ACCESSES)
def send(s: Selector, node: Node) -> str | None:
    transfer = Transfer(s, node)
    emit_send(s, transfer.message, transfer.response, *transfer.payloads)
    transfer.deliver()
    return None
