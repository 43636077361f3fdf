"""Sends: their payloads go into whole, adjacent registers, and their replies come out of such."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from backend.ir import opcodes as ir
from backend.ir.instruction import Instruction
from backend.ir.values import Register
from backend.isa.data_port import in_one_payload
from backend.isa.messages import STATELESS_INDEX, Kind, Message
from backend.isa.opcodes import Opcode
from backend.isa.operands import Source
from backend.isa.sending import send_form
from backend.isa.types import Type, integer_type
from backend.select.dag import Edge, Node
from backend.select.selector import Selector, gen_type, null
from backend.select.slices import SLOT_BYTES, RegisterSlice

# By opcode: the data port's message for aligned dwords, its message for anything else, and LSC's.
_SURFACE_KINDS = {
    ir.Opcode.LOAD: (Kind.UNTYPED_READ, Kind.BYTE_READ, Kind.LSC_LOAD),
    ir.Opcode.STORE: (Kind.UNTYPED_WRITE, Kind.BYTE_WRITE, Kind.LSC_STORE),
    ir.Opcode.ATOMIC: (Kind.UNTYPED_ATOMIC, Kind.UNTYPED_ATOMIC, Kind.LSC_ATOMIC),
}
_A64_KINDS = {
    ir.Opcode.LOAD: (Kind.A64_UNTYPED_READ, Kind.A64_SCATTERED_READ, Kind.A64_LSC_LOAD),
    ir.Opcode.STORE: (Kind.A64_UNTYPED_WRITE, Kind.A64_SCATTERED_WRITE, Kind.A64_LSC_STORE),
    ir.Opcode.ATOMIC: (Kind.A64_ATOMIC, Kind.A64_ATOMIC, Kind.A64_LSC_ATOMIC),
}
_WHOLE = "a message reads whole registers"
_ONE_PAYLOAD = "this target has no split send, so all that a message carries lies in one run"


def emit_send(
    s: Selector,
    message: Message,
    response: RegisterSlice | None,
    *payloads: RegisterSlice,
    **more: Any,
) -> None:
    """Where a send has only one payload, two that are not adjacent are copied together."""
    descriptors = more.pop("descriptors", None) or s.target.messages.encode(message)
    if len(payloads) == 2 and not s.target.has_split_send:
        lengths = s.target.messages.encode(message).lengths
        payloads = (_joined(s, payloads, (lengths["src0"], lengths["src1"])),)
        descriptors = in_one_payload(descriptors)
    dst = response.destination(Type.UD) if response else null(Type.UD)
    registers = [Source(slice.register, Type.UD, slice.offset // 4) for slice in payloads]
    opcode, sources = send_form(s.target, registers)
    s.emit(opcode, replace(dst, stride=1), *sources, descriptors=descriptors, **more)


def _joined(
    s: Selector, payloads: Sequence[RegisterSlice], lengths: Sequence[int]
) -> RegisterSlice:
    grf = s.target.grf_bytes
    first, second = payloads
    if second.register is first.register and second.offset == first.offset + lengths[0] * grf:
        return first
    dwords = s.new.register_dwords
    slots = s.new.blocks(sum(lengths), SLOT_BYTES, dwords)
    registers = (
        replace(payload.moved(number * grf), pitch=SLOT_BYTES)
        for payload, length in zip(payloads, lengths, strict=True)
        for number in range(length)
    )
    whole = {"exec_size": dwords, "no_mask": True, "reason": _ONE_PAYLOAD}
    for slot, register in zip(slots, registers, strict=True):
        s.emit(Opcode.MOV, slot.destination(Type.UD), register.source(Type.UD, dwords), **whole)
    return slots[0]


def _message(s: Selector, i: Instruction, offset: int) -> Message:
    """It has as many lanes as the target allows, which may be fewer than the instruction's."""
    access = i.access
    assert access is not None
    count = 1 if access.operation else len(i.dsts) or len(i.data)
    untyped, scattered, cached = (_SURFACE_KINDS if access.surfaces else _A64_KINDS)[i.opcode]
    if s.target.has_load_store_cache:
        kind = cached
    else:
        kind = untyped if count > 1 or (access.surfaces and access.aligned) else scattered
    return Message(
        kind,
        0 if access.is_mixed else (*access.surfaces, STATELESS_INDEX)[0],
        min(max(s.lanes, s.new.register_dwords), s.target.max_message_lanes(kind)),
        i.type.family.size,
        tuple(range(count)),
        access.operation,
        replies=access.operation is not None and bool(i.dsts),
        displacement=offset,
    )


def lies_in_blocks(s: Selector, slices: Sequence[RegisterSlice], pitch: int) -> bool:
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


def _pitch(type: Type) -> int:
    return max(type.size, SLOT_BYTES)


def _slices_of(s: Selector, edges: Sequence[Edge]) -> list[RegisterSlice | None]:
    return [s.slice_of(edge) if isinstance(edge.value, Register) else None for edge in edges]


def gathered(
    s: Selector, edges: Sequence[Edge], type: Type, apart_from: RegisterSlice | None = None
) -> RegisterSlice:
    """The values as a payload. They are copied only if they do not lie that way already."""
    pitch = _pitch(type)
    values = tuple(edge.value for edge in edges)
    present = [slice for slice in _slices_of(s, edges) if slice]
    if len(present) == len(edges) and lies_in_blocks(s, present, pitch):
        slots = present
    elif s.lanes > 1 and values in s.slices.payloads:
        slots = s.slices.payloads[values]
    else:
        slots = s.new.blocks(len(edges), pitch, s.lanes)
    if apart_from and slots[0].register is apart_from.register:  # two payloads may not overlap
        slots = s.new.blocks(len(edges), pitch, s.lanes)
    fill(s, slots, edges, type, range(s.lanes))
    return slots[0]


def fill(
    s: Selector,
    slots: Sequence[RegisterSlice],
    edges: Sequence[Edge],
    type: Type,
    lanes: range,
    reason: str = "",
) -> None:
    """Copies those lanes of each value that is not in its slot yet."""
    slices = _slices_of(s, edges)
    for edge, slice, slot in zip(edges, slices, slots, strict=True):
        if slice != slot:
            source = _from_lane(slice, lanes).source(type, len(lanes)) if slice else None
            why = reason or f"{_WHOLE}, and {_misfit(slice, slot, sum(map(bool, slices)))}"
            operand = source or s.only_operand(edge, type)
            s.emit(Opcode.MOV, slot.destination(type), operand, reason=why, **channels(lanes))


def _from_lane(slice: RegisterSlice, lanes: range) -> RegisterSlice:
    return slice.moved(lanes.start * slice.pitch)


def channels(lanes: range) -> dict[str, Any]:
    return {"exec_size": len(lanes), "channel_offset": lanes.start}


def _misfit(slice: RegisterSlice | None, slot: RegisterSlice, count: int) -> str:
    if slice is None:
        return "this is a constant"
    if slice.pitch != slot.pitch:
        return f"needs {slot.pitch} bytes for each lane" if slice.pitch else "this value is uniform"
    if slice.offset % slice.target.grf_bytes or slice.register.size < slice.target.grf_bytes:
        return "this value is only a part of one"
    return "they must be adjacent" if count > 1 else "this value's own cannot serve"


def deliver(
    s: Selector,
    slices: Sequence[RegisterSlice],
    slots: Sequence[RegisterSlice],
    type: Type,
    lanes: range,
) -> None:
    """Copies a reply for those lanes to where its values live."""
    reason = "a reply fills adjacent whole registers, and this value lives elsewhere"
    for slice, slot in zip(slices, slots, strict=True):
        home = _from_lane(slice, lanes)
        if home != slot:
            source = slot.source(type, len(lanes))
            s.emit(Opcode.MOV, home.destination(type), source, reason=reason, **channels(lanes))


class Part(NamedTuple):
    """What one message of an access moves."""

    lanes: range
    payloads: list[RegisterSlice]  # the addresses, then any data
    replies: list[RegisterSlice]  # one for each component

    @property
    def response(self) -> RegisterSlice | None:
        return self.replies[0] if self.replies else None


class Transfer:
    """An access with its payloads in place, in as many parts as it takes messages."""

    def __init__(
        self, s: Selector, node: Node, address: Edge | None = None, offset: int = 0
    ) -> None:
        """`address` and `offset` stand in for the instruction's own address."""
        i = node.instruction
        self._s = s
        self._type = gen_type(i.type)
        self._address_type = integer_type(i.address.family.size, signed=False)
        self._address = address or node.sources[0]
        self._data = node.sources[-len(i.data) :] if i.data else []
        self._results = [s.slices[dst] for dst in i.dsts]
        self.message = _message(s, i, offset)
        width = min(s.lanes, self.message.lanes)
        self._ranges = [range(first, first + width) for first in range(0, s.lanes, width)]
        is_joined = self._data and not s.target.has_split_send
        payloads = self._joined_payloads(i) if is_joined else self._split_payloads()
        self.parts = [*map(Part, self._ranges, payloads, self._replies())]

    def _split_payloads(self) -> list[list[RegisterSlice]]:
        s = self._s
        addresses = gathered(s, [self._address], self._address_type)
        payloads = [[_from_lane(addresses, lanes)] for lanes in self._ranges]
        if len(self._data) > 1 and len(self._ranges) > 1:
            reason = f"this message takes {self.message.lanes} lanes of each value, side by side"
            for own, lanes in zip(payloads, self._ranges, strict=True):
                slots = s.new.blocks(len(self._data), _pitch(self._type), len(lanes))
                fill(s, slots, self._data, self._type, lanes, reason)
                own.append(slots[0])
        elif self._data:
            data = gathered(s, self._data, self._type, apart_from=addresses)
            for own, lanes in zip(payloads, self._ranges, strict=True):
                own.append(_from_lane(data, lanes))
        return payloads

    def _joined_payloads(self, i: Instruction) -> list[list[RegisterSlice]]:
        s = self._s
        pitches = [self._address_type.size, *[_pitch(self._type)] * len(self._data)]
        is_whole = s.lanes > 1 and len(self._ranges) == 1
        placed = s.slices.payloads.get((i.address, *i.data)) if is_whole else None
        payloads = []
        for lanes in self._ranges:
            slots = placed or s.new.run_of_blocks(pitches, len(lanes))
            fill(s, slots[:1], [self._address], self._address_type, lanes, _ONE_PAYLOAD)
            fill(s, slots[1:], self._data, self._type, lanes, _ONE_PAYLOAD)
            payloads.append(slots[:2])
        return payloads

    def _replies(self) -> list[list[RegisterSlice]]:
        s = self._s
        results = self._results
        pitch = _pitch(self._type)
        is_apart = len(results) > 1 and len(self._ranges) > 1
        if not results or (not is_apart and lies_in_blocks(s, results, pitch)):
            return [[_from_lane(each, lanes) for each in results] for lanes in self._ranges]
        return [s.new.blocks(len(results), pitch, len(lanes)) for lanes in self._ranges]

    def send(self, **more: Any) -> None:
        for part in self.parts:
            fields = channels(part.lanes) | more
            emit_send(self._s, self.message, part.response, *part.payloads, **fields)

    def deliver(self) -> None:
        for part in self.parts:
            deliver(self._s, self._results, part.replies, self._type, part.lanes)
