"""The region picture of the next instruction, filled with each lane's values."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from backend.isa.instruction import Instruction
from backend.isa.opcodes import Form
from backend.isa.operands import Immediate, Indirect, Register, RegisterFile, VirtualRegister
from backend.isa.printer import format_operand, format_register
from backend.isa.targets import Target
from gbetui.base.text import describe_numbers, describe_span
from gbetui.debug.records import OperandValues
from gbetui.model.debug_state import DebugState
from gbetui.model.footprints import footprint
from gbetui.model.listings import instruction_spans
from gbetui.model.sheet import Sheet, Viewport
from gbetui.model.spans import Span, Spans, fill, paragraph, shortened
from gbetui.model.values import (
    FLAG_BITS,
    UNSET,
    is_unset,
    is_unset_at,
    payload_values,
    rounded,
    suffix_of,
)
from gbetui.run.buffers import format_number
from gbetui.run.data.registers import DTYPES
from gbetui.views.inspectors.byte_rows import ByteScale, byte_scale
from gbetui.views.inspectors.findings import explanation
from gbetui.views.inspectors.lanes import address_lines
from gbetui.views.inspectors.masks import mask_lines, mask_words

_NAME_COLUMNS = 6
_PLACE_COLUMNS = 7
_LEAD_COLUMNS = _NAME_COLUMNS + _PLACE_COLUMNS
_MAX_BYTE_COLUMNS = 4
_BAND = 8


class _ValueCell(NamedTuple):
    address: int  # in the register file, or from the start of an operand that lies elsewhere
    lanes: Sequence[int]
    before: np.generic
    after: np.generic | None
    is_enabled: bool
    was_unset: bool
    action: str


class _Detail(NamedTuple):
    has_lanes: bool
    is_exact: bool  # long numbers then alternate between lines
    band: range | None = None  # only the registers that these lanes touch


def operands_sheet(
    state: DebugState, area: Viewport, names: Mapping[str, str] | None = None
) -> Sheet:
    """Leaves out lane numbers, then digits, then other lanes, until the picture fits."""
    instruction = state.instruction
    position = state.thread.position
    assert instruction and state.effect and position is not None
    scale = byte_scale(state.target, area.width - _LEAD_COLUMNS, _MAX_BYTE_COLUMNS)
    operands = sorted(state.effect.operands, key=lambda each: each.name == "dst")
    cells = [(operand, _cells(state, instruction, operand)) for operand in operands]
    findings = state.code.findings.get(position, ())
    foot = [*_flag_lines(state), *address_lines(state, area.width)]
    if instruction.opcode.form is Form.BRANCH:
        masks = mask_lines(instruction, state.effect, len(state.thread.work_items), area.width)
        foot += masks or mask_words(instruction, state.target, area.width)
    lane = state.channel - instruction.channel_offset
    start = lane - lane % _BAND if 0 <= lane < instruction.exec_size else 0
    band = range(start, start + _BAND)
    details = [_Detail(True, True), _Detail(False, True), _Detail(False, False)]
    for detail in [*details, _Detail(False, False, band)]:
        picture = [
            line
            for operand, own in cells
            for line in _operand_lines(instruction, operand, own, scale, detail)
        ]
        if len(picture) + len(foot) <= area.height - (1 if detail.has_lanes else 0):
            break
    is_part = detail.band and instruction.exec_size > _BAND
    caption = [Span(f"lanes {describe_span(band)}", "muted", "zoom_inspector")] if is_part else []
    extras = [instruction_spans(instruction, findings)]
    if picture:
        extras.append([scale.ruler("byte", _LEAD_COLUMNS)])
    foot += _legend(instruction, names or {}, state.target, area.width)
    spare = max(area.height - len(picture) - len(foot), 0)
    head = extras[max(len(extras) - spare, 0) :]
    return Sheet([*head, *picture, *foot, *explanation(findings, area.width)], caption)


def _legend(
    instruction: Instruction, names: Mapping[str, str], target: Target, width: int
) -> list[Spans]:
    """What each operand holds: the parts of a message in order, and the name of the value."""
    sentences = []
    for name, operand in instruction.operands():
        if isinstance(operand, Immediate) or operand.register == Register(RegisterFile.NULL):
            continue
        elements = footprint(instruction, name, operand, target) if instruction.descriptors else []
        parts = dict.fromkeys(each.label if each.lanes else each.content for each in elements)
        if words := [*filter(None, [", then ".join(parts), names.get(name)])]:
            sentences.append(f"{name} is {', '.join(words)}")
    return paragraph("; ".join(sentences), width, "muted") if sentences else []


def _cells(state: DebugState, instruction: Instruction, operand: OperandValues) -> list[_ValueCell]:
    assert state.effect
    given = dict(instruction.operands())[operand.name]
    if isinstance(given, Immediate) or given.register == Register(RegisterFile.NULL):
        return []
    if instruction.opcode.form is Form.SEND:
        values = payload_values(instruction, state.effect, operand, state.memories, state.target)
        places = [
            (operand.addresses[0] + offset, element.lanes, before, new)
            for offset, element, before, new in (values if operand.addresses else ())
        ]
    else:
        size = operand.before.itemsize
        after = operand.after
        addresses = operand.addresses or range(0, operand.before.nbytes, size)
        places = [
            (address, (lane,), operand.before[lane], None if after is None else after[lane])
            for lane, address in enumerate(addresses)
        ]
    enabled = state.effect.enabled >> instruction.channel_offset
    cells = []
    for address, same in groupby(sorted(places, key=lambda p: p[0]), key=lambda p: p[0]):
        _, shares, (before, *_), (new, *_) = zip(*same, strict=True)
        lanes = [lane for each in shares for lane in each]
        is_enabled = not lanes or any(enabled >> lane & 1 for lane in lanes)
        action = f"select_register({address}, {suffix_of(before.dtype)!r})"
        action = action if operand.addresses else ""
        was_unset = bool(operand.addresses) and is_unset_at(state.thread.registers, address)
        cells.append(_ValueCell(address, lanes, before, new, is_enabled, was_unset, action))
    return cells


def _operand_lines(
    instruction: Instruction,
    operand: OperandValues,
    cells: Sequence[_ValueCell],
    scale: ByteScale,
    detail: _Detail,
) -> Iterator[Spans]:
    name = operand.name
    given = dict(instruction.operands())[operand.name]
    title = Span(name.ljust(_NAME_COLUMNS), f"{name} bold")
    if isinstance(given, Immediate):
        place = Span("imm".ljust(_PLACE_COLUMNS), "register")
        yield [title, place, Span(format_operand(instruction, name), name)]
        return
    size = scale.line_bytes
    rows = [(row, [*own]) for row, own in groupby(cells, key=lambda c: c.address // size * size)]
    first = rows[0][0] // scale.register_bytes if rows else 0
    if band := detail.band:
        rows = [
            (row, own)
            for row, own in rows
            if any(not cell.lanes or not set(band).isdisjoint(cell.lanes) for cell in own)
        ]
    times = ["before", "after"] if name == "dst" and operand.after is not None else ["before"]
    for time in times:
        for row, own in rows:
            label = _register_name(given.register, operand, row // scale.register_bytes, first)
            suffix = scale.label_suffix(row)
            label = shortened(label, _PLACE_COLUMNS - max(len(suffix), 1)) + suffix
            place = Span(label.ljust(_PLACE_COLUMNS), "register")
            if detail.has_lanes and time == "before" and any(cell.lanes for cell in own):
                yield [Span("lane ".rjust(_LEAD_COLUMNS), "muted"), *_lane_numbers(own, scale)]
            for line in _value_lines(own, name, time == "after", scale, detail.is_exact):
                yield [title, place, *line]
                title = Span(" " * _NAME_COLUMNS)
                place = Span(" " * _PLACE_COLUMNS)
        title = Span("after".ljust(_NAME_COLUMNS), f"{name} bold")


def _register_name(
    register: Register | VirtualRegister | Indirect, operand: OperandValues, number: int, first: int
) -> str:
    if operand.addresses and not isinstance(register, VirtualRegister):
        return f"r{number}"
    name = "[a0]" if isinstance(register, Indirect) else format_register(register)
    return f"{name}+{number - first}" if number > first else name


def _lane_numbers(cells: Sequence[_ValueCell], scale: ByteScale) -> Spans:
    text = ""
    for cell, following in zip(cells, [*cells[1:], None], strict=True):
        start = cell.address % scale.line_bytes * scale.byte_columns
        size = following.address - cell.address if following else scale.line_bytes
        free = size * scale.byte_columns
        lanes = describe_numbers(cell.lanes)
        text = text.ljust(start) + shortened(f" {lanes}" if len(lanes) < free else lanes, free)
    return [Span(text, "muted")]


def _value_lines(
    cells: Sequence[_ValueCell], name: str, is_after: bool, scale: ByteScale, is_exact: bool
) -> list[Spans]:
    """A value starts at its first byte, on the first line where the one before has ended."""
    lines: list[Spans] = []
    ends: list[int] = []
    for cell in cells:
        value = cell.after if is_after and cell.after is not None else cell.before
        start = cell.address % scale.line_bytes * scale.byte_columns
        columns = value.itemsize * scale.byte_columns
        may_round = not is_exact and value.itemsize >= DTYPES["f"].itemsize and len(cells) > 1
        text = rounded(value, columns - 1) if may_round else format_number(value)
        role = f"{name} {fill(name, 30 if cell.lanes and cell.lanes[0] % 2 else 18)}"
        if not cell.is_enabled:
            text = "off"
            role = "muted"
        elif is_unset(value) or (cell.was_unset and not is_after):
            text = UNSET
        elif is_after and value.tobytes() != cell.before.tobytes():
            role += " bold"
        text = f"▏{text}".ljust(columns)
        start = min(start, scale.columns - len(text)) if len(text) > columns else start
        free = next((n for n, end in enumerate(ends) if end <= start), len(lines))
        if free == len(lines):
            lines.append([])
            ends.append(0)
        lines[free] += [_gap(ends[free], start, scale, free), Span(text, role, cell.action)]
        ends[free] = start + len(text)
    lines[0].append(_gap(ends[0], scale.columns, scale, len(lines) - 1))
    return lines


def _gap(start: int, end: int, scale: ByteScale, line: int) -> Span:
    """Dots stand for the bytes that no lane touches."""
    dots = ("·" if line == 0 and n % scale.byte_columns == 0 else " " for n in range(start, end))
    return Span("".join(dots), "rule")


def _flag_lines(state: DebugState) -> Iterator[Spans]:
    after = state.effect.flags_after if state.effect else None
    lanes = min(len(state.thread.work_items), FLAG_BITS)
    for name, bits in (after or {}).items():
        if bits != (old := state.thread.flags.get(name, bits)):
            was = f"{old:0{FLAG_BITS}b}"[::-1][:lanes]
            now = f"{bits:0{FLAG_BITS}b}"[::-1][:lanes]
            words = [Span(was), Span(" → ", "muted"), Span(now, "bold")]
            yield [Span(name.ljust(_LEAD_COLUMNS), "type"), *words, Span("  lane 0 first", "muted")]
