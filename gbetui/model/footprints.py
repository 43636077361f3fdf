"""What each operand touches, element by element."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from backend.isa.image_messages import coordinate_names, data_names
from backend.isa.instruction import Instruction
from backend.isa.messages import Layout, Message
from backend.isa.opcodes import Form
from backend.isa.operands import Destination, Source
from backend.isa.printer import CHANNEL_NAMES
from backend.isa.regions import extent, lane_offsets
from backend.isa.targets import Target
from gbetui.base.text import describe_span

_LAYOUTS_WITH_LANES = (
    Layout.UNTYPED,
    Layout.BYTE_SCATTERED,
    Layout.SCATTERED,
    Layout.VECTOR,
    Layout.ATOMIC,
)
_ATOMIC_OPERANDS = ((), ("operand",), ("expected", "new value"))  # by their number
_MATRICES = {"dst": "result", "src0": "addend", "src1": "right matrix", "src2": "left matrix"}


class Element(NamedTuple):
    """`offset` counts from the operand's register. A part of a message may have no lanes."""

    offset: int
    size: int
    lanes: tuple[int, ...] = ()
    content: str = ""  # of a message: "header", "addresses", "coordinates" or "data"
    label: str = ""  # says more, such as which component


def footprint(
    instruction: Instruction, name: str, operand: Destination | Source, target: Target
) -> list[Element]:
    form = instruction.opcode.form
    if form is Form.SEND:
        return _message_part(instruction, name, extent(instruction, name, operand, target), target)
    if form is Form.MATRIX:
        return _matrix(name, extent(instruction, name, operand, target), target)
    count = instruction.exec_size if form in (Form.BASIC, Form.TERNARY) else 1
    lanes: dict[int, list[int]] = {}
    for lane, offset in _lane_places(instruction, name, lane_offsets(operand, count)):
        lanes.setdefault(offset, []).append(lane)
    return [Element(offset, operand.type.size, tuple(lanes[offset])) for offset in sorted(lanes)]


def _lane_places(
    instruction: Instruction, name: str, offsets: tuple[int, ...]
) -> Iterator[tuple[int, int]]:
    """In Align16, each four lanes pass through a write mask or a swizzle."""
    selects = instruction.align16
    for lane, offset in enumerate(offsets):
        channel = lane % 4
        if selects is None or (name == "dst" and selects.write_mask >> channel & 1):
            yield lane, offset
        elif name != "dst":
            chosen = selects.swizzles[int(name[-1])] >> 2 * channel & 3
            stride = offsets[1] - offsets[0] if len(offsets) > 1 else 0
            yield lane, offset + (chosen - channel) * stride


def _message_part(
    instruction: Instruction, name: str, span: range, target: Target
) -> list[Element]:
    """src1 goes on where src0 ends. A register of unknown content is one element."""
    assert instruction.descriptors
    skipped = 0
    if name == "src1":
        skipped = instruction.descriptors.lengths.get("src0", 0) * target.grf_bytes
    known = [
        element._replace(offset=element.offset - skipped + span.start)
        for element in _message_elements(instruction, target, is_reply=name == "dst")
        if 0 <= element.offset - skipped < len(span)
    ]
    whole = "reply" if name == "dst" else "message"
    size = target.grf_bytes
    unknown = [Element(offset, size, (), whole) for offset in span[::size]]
    if name == "src0" and unknown and instruction.descriptors.has_header:
        unknown[0] = unknown[0]._replace(content="header")
    return known or unknown


def _message_elements(
    instruction: Instruction, target: Target, is_reply: bool
) -> Iterator[Element]:
    message = instruction.message
    descriptors = instruction.descriptors
    if not (message and descriptors):
        return
    size = target.grf_bytes
    layout = message.kind.layout
    address_size = 8 if message.kind.is_a64 else 4
    offset = 0
    if layout in (Layout.SAMPLER, Layout.TYPED):
        yield from _texel_elements(instruction, message, target, is_reply)
        return
    if not is_reply and layout is Layout.TRANSPOSED:
        yield Element(0, address_size, (0,), "addresses", "the block's address")
        offset = size
    elif not is_reply and (descriptors.has_header or layout not in _LAYOUTS_WITH_LANES):
        has_address = layout is Layout.BLOCK
        label = "holds the corner and the size" if layout is Layout.MEDIA else ""
        yield Element(0, size, (), "header", "holds the address" if has_address else label)
        offset = size
    if layout in (Layout.BLOCK, Layout.SCRATCH, Layout.TRANSPOSED, Layout.MEDIA):
        for start in range(0, message.element_size, size):
            moved = range(start, min(start + size, message.element_size))
            yield Element(offset + start, size, (), "data", f"bytes {describe_span(moved)}")
    if layout not in _LAYOUTS_WITH_LANES:
        return
    blocks = [] if is_reply else [("addresses", "addresses", address_size)]
    blocks += [("data", each, max(message.element_size, 4)) for each in _data(message, is_reply)]
    for content, label, pitch in blocks:
        for lane in range(min(instruction.exec_size, message.lanes)):
            yield Element(offset + lane * pitch, pitch, (lane,), content, label)
        offset += max(message.lanes * pitch, size)  # each block starts a register


def _texel_elements(
    instruction: Instruction, message: Message, target: Target, is_reply: bool
) -> Iterator[Element]:
    offset = 0
    blocks = []
    if not is_reply:
        if message.has_header:
            yield Element(0, target.grf_bytes, (), "header")
            offset = target.grf_bytes
        names = coordinate_names(message, target.has_level_zero_messages)
        blocks = [("coordinates", name, 4) for name in names]
    if is_reply == message.kind.reads:
        blocks += [("data", name, message.element_size) for name in data_names(message)]
    for content, label, pitch in blocks:
        for lane in range(min(instruction.exec_size, message.lanes)):
            yield Element(offset + lane * pitch, pitch, (lane,), content, label)
        offset += max(message.lanes * pitch, target.grf_bytes)


def _data(message: Message, is_reply: bool) -> list[str]:
    """A label for each block of data."""
    if operation := message.operation:
        return ["old value"] if is_reply else [*_ATOMIC_OPERANDS[operation.operand_count]]
    if message.components == (0,):
        return ["data"]
    is_vector = max(message.components, default=0) < len(CHANNEL_NAMES)
    return [f"data .{CHANNEL_NAMES[n] if is_vector else f's{n:x}'}" for n in message.components]


def _matrix(name: str, span: range, target: Target) -> list[Element]:
    """A matrix is a run of bytes, of which no lane has a part to itself."""
    size = target.grf_bytes
    edges = [span.start, *range(span.start // size * size + size, span.stop, size), span.stop]
    return [Element(a, b - a, (), _MATRICES[name]) for a, b in pairwise(edges)]
