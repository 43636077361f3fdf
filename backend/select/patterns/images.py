"""Patterns for images. Reads go to the sampler, and writes are typed messages."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from backend.ir import opcodes as ir
from backend.ir.images import image_bindings, sampler_bindings
from backend.ir.instruction import MAX_COMPONENTS, ImageUse, Instruction
from backend.ir.types import Family
from backend.ir.values import Constant, Register
from backend.isa import image_messages
from backend.isa.image_messages import (
    MAX_BLOCK_BYTES,
    SAMPLE_MASK_DWORD,
    block_header,
    level_position,
)
from backend.isa.messages import Descriptors, Kind, Message, SendFields, SharedFunction
from backend.isa.opcodes import Opcode
from backend.isa.types import Type
from backend.select.dag import Edge, Node
from backend.select.selector import Operand, Patterns, Selector, gen_type, immediate, null
from backend.select.sends import channels, deliver, emit_send, fill, gathered, lies_in_blocks
from backend.select.slices import SLOT_BYTES, RegisterSlice, max_texel_lanes

IMAGES = Patterns()

_ZERO = Edge(Constant(0, Family.DWORD), None)
_ALL_SAMPLES = 0xFFFF


def _use(node: Node) -> ImageUse:
    assert node.instruction.image
    return node.instruction.image


def _surface(s: Selector, node: Node) -> int:
    parameter = _use(node).parameter
    return next(each.index for each in image_bindings(s.function) if each.parameter == parameter)


def _has(s: Selector, kind: Kind) -> bool:
    return kind in s.target.messages.kinds


def _message(s: Selector, node: Node, kind: Kind, coordinates: int, components: int) -> Message:
    """With as many lanes as it can take, which may be fewer than the thread has."""
    most = max_texel_lanes(s.target, kind.writes)
    moved = tuple(range(components))
    return Message(kind, _surface(s, node), min(s.lanes, most), 4, moved, coordinates=coordinates)


def _parts(s: Selector, message: Message) -> list[range]:
    return [range(first, first + message.lanes) for first in range(0, s.lanes, message.lanes)]


def _why_in_parts(message: Message) -> str:
    return f"this message takes {message.lanes} lanes of each value, side by side"


def _with_level(s: Selector, kind: Kind, coordinates: Sequence[Edge]) -> list[Edge]:
    """A level at the end need not be sent, since what is not sent is 0."""
    position = level_position(kind, s.target.has_level_zero_messages)
    edges = [*coordinates]
    if position is not None and position < len(edges):
        edges.insert(position, _ZERO)
    return edges


def _read(s: Selector, node: Node, kind: Kind, type: Type, sampler: int = 0) -> None:
    """`type` is that of the coordinates."""
    i = node.instruction
    edges = _with_level(s, kind, node.sources)
    count = len(i.dsts) if s.target.shortens_samples else MAX_COMPONENTS
    message = replace(_message(s, node, kind, len(edges), count), sampler=sampler)
    results = [s.slices[dst] for dst in i.dsts]
    parts = _parts(s, message)
    if len(parts) == 1:
        payloads = [gathered(s, edges, type)]
    else:
        payloads = []
        for lanes in parts:
            slots = s.new.blocks(len(edges), SLOT_BYTES, len(lanes))
            fill(s, slots, edges, type, lanes, _why_in_parts(message))
            payloads.append(slots[0])
    is_in_place = (
        len(parts) == 1 and len(results) == count and lies_in_blocks(s, results, SLOT_BYTES)
    )
    replies = [
        results if is_in_place else s.new.blocks(count, SLOT_BYTES, len(lanes)) for lanes in parts
    ]
    for lanes, payload, slots in zip(parts, payloads, replies, strict=True):
        emit_send(s, message, slots[0], payload, **channels(lanes))
    for lanes, slots in zip(parts, replies, strict=True):
        deliver(s, results, slots[: len(results)], gen_type(i.type), lanes)


@IMAGES.on(ir.Opcode.SAMPLE)
def sample(s: Selector, node: Node) -> None:
    source = _use(node).sampler
    index = next(each.index for each in sampler_bindings(s.function) if each.source == source)
    kind = Kind.SAMPLE if s.target.samples_at_level_zero else Kind.SAMPLE_LEVEL
    _read(s, node, kind, Type.F, index)


@IMAGES.on(ir.Opcode.TEXEL_LOAD)
def load_texel(s: Selector, node: Node) -> None:
    """The sampler's cache does not see writes. Where a typed load takes any format, it serves."""
    kind = Kind.TEXEL_LOAD if s.target.has_level_zero_messages else Kind.TEXEL_LOAD_LEVEL
    if _use(node).may_change and _has(s, Kind.TYPED_LOAD):
        kind = Kind.TYPED_LOAD
    _read(s, node, kind, Type.D)


@IMAGES.on(ir.Opcode.TEXEL_STORE)
def store_texel(s: Selector, node: Node) -> None:
    count = _use(node).coordinates
    coordinates = node.sources[:count]
    data = node.sources[count:]
    type = gen_type(node.instruction.type)
    kind = Kind.TYPED_STORE if _has(s, Kind.TYPED_STORE) else Kind.TYPED_WRITE
    has_header = s.target.needs_typed_header
    message = replace(_message(s, node, kind, count, len(data)), has_header=has_header)
    parts = _parts(s, message)
    if len(parts) == 1 and not has_header:
        first = gathered(s, coordinates, Type.D)
        emit_send(s, message, None, first, gathered(s, data, type, apart_from=first))
        return
    reason = _why_in_parts(message)
    for lanes in parts:
        slots = s.new.blocks(has_header + len(node.sources), SLOT_BYTES, len(lanes))
        values = slots[has_header:]
        if has_header:
            _fill_typed_header(s, slots[0])
        fill(s, values[:count], coordinates, Type.D, lanes, reason)
        fill(s, values[count:], data, type, lanes, reason)
        emit_send(s, message, None, slots[0], values[count], **channels(lanes))


def _emit_whole(s: Selector, dst: RegisterSlice, source: RegisterSlice | None, why: str) -> None:
    """Copies one register, or clears it."""
    lanes = s.new.register_dwords
    whole = replace(source, pitch=SLOT_BYTES).source(Type.UD, lanes) if source else None
    operand = whole or immediate(0, Type.UD)
    s.emit(Opcode.MOV, dst.destination(Type.UD), operand, exec_size=lanes, no_mask=True, reason=why)


def _set_dword(s: Selector, header: RegisterSlice, dword: int, value: int, why: str) -> None:
    dst = header.element(header.offset + SLOT_BYTES * dword).destination(Type.UD)
    s.emit(Opcode.MOV, dst, immediate(value, Type.UD), exec_size=1, reason=why)


def _fill_typed_header(s: Selector, header: RegisterSlice) -> None:
    why = f"on {s.target.name} a typed message has a header, whose mask must let all lanes through"
    _emit_whole(s, header, None, why)
    _set_dword(s, header, SAMPLE_MASK_DWORD, _ALL_SAMPLES, why)


class _Tile(NamedTuple):
    """The part of a media block that one message moves."""

    lanes: range
    rows: range
    element_size: int

    @property
    def width(self) -> int:
        return len(self.lanes) * self.element_size

    @property
    def size(self) -> int:
        return self.width * len(self.rows)


def _tiles(s: Selector, i: Instruction, use: ImageUse) -> Iterator[_Tile]:
    """A tile's row fills at most one register."""
    parts = 1 + use.has_pairs
    size = i.type.family.size * parts
    height = (len(i.dsts) or len(i.sources) - use.coordinates) // parts
    lanes = min(s.simd, s.target.grf_bytes // size)
    rows = MAX_BLOCK_BYTES // (lanes * size)
    for first in range(0, s.simd, lanes):
        for top in range(0, height, rows):
            yield _Tile(range(first, first + lanes), range(top, min(top + rows, height)), size)


def _registers_for(s: Selector, count: int) -> list[RegisterSlice]:
    return s.new.blocks(count, SLOT_BYTES, s.new.register_dwords)


def _fill_block_header(s: Selector, node: Node, kind: Kind, tile: _Tile, at: RegisterSlice) -> None:
    """The coordinates are the same in all lanes, so the first lane's serve."""
    fields = block_header(kind)
    why = "a media block has its corner and its size in a header"
    _emit_whole(s, at, s.payload.header, why)
    corner = {fields.x_dword: tile.lanes.start * tile.element_size, fields.y_dword: tile.rows.start}
    for edge, (dword, offset) in zip(node.sources, corner.items(), strict=False):
        if isinstance(edge.value, Constant):
            _set_dword(s, at, dword, edge.value.bits + offset, why)
            continue
        dst = at.element(at.offset + SLOT_BYTES * dword).destination(Type.D)
        sources = [s.slice_of(edge).source(Type.D, 1)]
        opcode = Opcode.ADD if offset else Opcode.MOV
        addend = [immediate(offset, Type.W)] if offset else []
        s.emit(opcode, dst, *sources, *addend, exec_size=1, reason=why)
    size = fields.last_byte.place(tile.width - 1) | fields.last_row.place(len(tile.rows) - 1)
    _set_dword(s, at, fields.size_dword, size, why)


def _places(tile: _Tile, use: ImageUse, data: RegisterSlice) -> Iterator[tuple[int, RegisterSlice]]:
    """Each value of the tile, by its number, and where the message has it."""
    parts = 1 + use.has_pairs
    first = replace(data, pitch=tile.element_size)
    for line, row in enumerate(tile.rows):
        for part in range(parts):
            yield row * parts + part, first.moved(line * tile.width + part * SLOT_BYTES)


def _send_tile(
    s: Selector, node: Node, kind: Kind, tile: _Tile, header: RegisterSlice, data: RegisterSlice
) -> None:
    message = Message(kind, _surface(s, node), element_size=tile.size)
    lanes = 1 if kind in image_messages.CACHE_KINDS else s.new.register_dwords
    payloads = (header,) if kind.reads else (header, data)
    emit_send(s, message, data if kind.reads else None, *payloads, exec_size=lanes, no_mask=True)


def _emit_for_tile(
    s: Selector, tile: _Tile, dst: RegisterSlice, source: Edge | RegisterSlice
) -> None:
    """Moves a row. The message knows no mask, so neither does this."""
    i = s.node.instruction
    type = gen_type(i.type)
    count = len(tile.lanes)
    operand: Operand
    if isinstance(source, RegisterSlice):
        operand = source.source(type, count)
    elif isinstance(source.value, Register):
        operand = s.slice_of(source).from_lane(tile.lanes.start).source(type, count)
    else:
        operand = s.only_operand(source, type)
    why = "a media block holds its rows one after the other"
    s.emit(Opcode.MOV, dst.destination(type), operand, exec_size=count, no_mask=True, reason=why)


@IMAGES.on(ir.Opcode.MEDIA_LOAD)
def load_media_block(s: Selector, node: Node) -> None:
    i = node.instruction
    kind = Kind.TYPED_BLOCK_LOAD if _has(s, Kind.TYPED_BLOCK_LOAD) else Kind.MEDIA_BLOCK_READ
    replies = []
    for tile in _tiles(s, i, _use(node)):
        (header,) = _registers_for(s, 1)
        data = _registers_for(s, -(-tile.size // s.target.grf_bytes))[0]
        _fill_block_header(s, node, kind, tile, header)
        _send_tile(s, node, kind, tile, header, data)
        replies.append((tile, data))
    for tile, data in replies:
        for number, place in _places(tile, _use(node), data):
            _emit_for_tile(s, tile, s.slices[i.dsts[number]].from_lane(tile.lanes.start), place)


@IMAGES.on(ir.Opcode.MEDIA_STORE)
def store_media_block(s: Selector, node: Node) -> None:
    use = _use(node)
    kind = Kind.TYPED_BLOCK_STORE if _has(s, Kind.TYPED_BLOCK_STORE) else Kind.MEDIA_BLOCK_WRITE
    for tile in _tiles(s, node.instruction, use):
        header, data, *_ = _registers_for(s, 1 + -(-tile.size // s.target.grf_bytes))
        _fill_block_header(s, node, kind, tile, header)
        for number, place in _places(tile, use, data):
            _emit_for_tile(s, tile, place, node.sources[use.coordinates + number])
        _send_tile(s, node, kind, tile, header, data)


def _send_and_wait(s: Selector, message: Message, descriptors: Descriptors, why: str) -> None:
    lanes = s.new.register_dwords
    (reply,) = _registers_for(s, 1)
    size = 1 if descriptors.unit == SharedFunction.TGM.title else lanes
    fields = {"descriptors": descriptors, "exec_size": size, "no_mask": True, "reason": why}
    emit_send(s, message, reply, s.payload.header, **fields)
    reason = "reading the reply is what makes the thread wait for it"
    source = reply.source(Type.UD, lanes)
    s.emit(Opcode.MOV, null(Type.UD), source, exec_size=lanes, no_mask=True, reason=reason)


def emit_typed_fence(s: Selector, why: str) -> None:
    """Waits for the thread's writes to images."""
    family = s.target.messages
    fence = Message(Kind.FENCE, replies=True)
    descriptors = family.encode(fence).with_main(s.target.image_fence)
    if s.target.has_load_store_cache:
        descriptors = family.decode(0, s.target.image_fence, SendFields(SharedFunction.TGM, 0))
    _send_and_wait(s, fence, descriptors, why)


def emit_image_fence(s: Selector) -> None:
    emit_typed_fence(s, "the writes to images must arrive before they are read")
    if not _has(s, Kind.TYPED_LOAD):
        flush = Message(Kind.SAMPLER_FLUSH)
        why = "reads go through the sampler's cache, which may hold the old texels"
        _send_and_wait(s, flush, s.target.messages.encode(flush), why)
