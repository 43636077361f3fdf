"""What each operand touches, element by element."""

from collections.abc import Iterator
from typing import NamedTuple

from backend.isa.instruction import Instruction
from backend.isa.messages import Layout
from backend.isa.opcodes import Form
from backend.isa.operands import Destination, Source
from backend.isa.regions import extent, lane_offsets
from backend.isa.targets import Target

_LAYOUTS_WITH_LANES = (
    Layout.UNTYPED,
    Layout.BYTE_SCATTERED,
    Layout.SCATTERED,
    Layout.VECTOR,
    Layout.ATOMIC,
)


class Element(NamedTuple):
    """`offset` counts from the operand's register. A part of a message may have no lanes."""

    offset: int
    size: int
    lanes: tuple[int, ...] = ()
    content: str = ""


def footprint(
    instruction: Instruction, name: str, operand: Destination | Source, target: Target
) -> list[Element]:
    form = instruction.opcode.form
    if form is Form.SEND:
        return _message_part(instruction, name, extent(instruction, name, operand, target), target)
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
    return known or [
        Element(offset, target.grf_bytes, (), whole) for offset in span[:: target.grf_bytes]
    ]


def _message_elements(
    instruction: Instruction, target: Target, is_reply: bool
) -> Iterator[Element]:
    message = instruction.message
    descriptors = instruction.descriptors
    if not (message and descriptors and message.kind.layout in _LAYOUTS_WITH_LANES):
        return
    offset = 0
    blocks = []
    data_blocks = len(message.components)
    if not is_reply:
        if descriptors.has_header:
            yield Element(0, target.grf_bytes, (), "header")
            offset = target.grf_bytes
        blocks.append(("addresses", 8 if message.kind.is_a64 else 4))
        data_blocks = message.operation.operand_count if message.operation else data_blocks
    for content, size in blocks + [("data", max(message.element_size, 4))] * data_blocks:
        for lane in range(min(instruction.exec_size, message.lanes)):
            yield Element(offset + lane * size, size, (lane,), content)
        offset += max(message.lanes * size, target.grf_bytes)  # each block starts a register
