"""The cursor's instruction as bits, and then field by field."""

from collections.abc import Iterator, Sequence

from backend.base.wording import counted
from backend.encode.fields import BitField, explain_bits
from gbetui.document.settings import Stage
from gbetui.model.explorer import Explorer
from gbetui.model.listings import bit_rows, colour_of
from gbetui.model.sheet import NO_INSTRUCTION, Sheet, Viewport
from gbetui.model.spans import Span, Spans, fill, padded, paragraph, width_of

_GAP = 2
_PLACE_SHARE = 0.3  # of the width, at most


def bits_sheet(explorer: Explorer, area: Viewport) -> Sheet:
    focus = explorer.focus(Stage.BINARY)
    if focus is None or explorer.unit is None:
        return NO_INSTRUCTION
    word = explorer.unit.words[focus.position]
    if not word.data:
        return Sheet(paragraph(f"no encoding: {word.problem}", area.width, "error"))
    fields = explain_bits(word.data, explorer.unit.words_target)
    shown = [field for field in fields if field.is_used or field.raw]
    caption = f"{counted(len(word.data), 'byte')} at {word.offset:04x}"
    lines = [*_bit_lines(word.data, fields), *_table(shown, area.width)]
    return Sheet(lines, [Span(caption, "muted")])


def _bit_lines(data: bytes, fields: Sequence[BitField]) -> Iterator[Spans]:
    """Every other field is underlined, to show where each ends."""
    for bits, runs in bit_rows(data, fields):
        line = [Span(f"{bits[0]:>3} ", "muted")]
        for number, (field, digits) in enumerate(runs):
            colour = colour_of(field)
            role = f"{colour} {fill(colour, 22)} underline" if number % 2 else colour
            line.append(Span(digits, role))
        yield [*line, Span(f" {bits[-1]}", "muted")]


def _table(fields: Sequence[BitField], width: int) -> list[Spans]:
    """In two columns if they fit."""
    half = (len(fields) + 1) // 2
    left = _column(fields[:half], width)
    right = _column(fields[half:], width)
    left_width = max(map(width_of, left))
    right_width = max(map(width_of, right))
    if left_width + _GAP + right_width <= width:
        start = max(left_width + _GAP, min(width // 2, width - right_width))
        pairs = zip(left, [*right, []], strict=False)
        return [[*padded(a, start), *b] for a, b in pairs]
    return [
        line
        for *lead, meaning in _column(fields, width)
        for line in paragraph(meaning.text, width, lead=lead, hanging=True)
    ]


def _place(field: BitField, width: int) -> str:
    """Xe scatters a descriptor so widely that its bits would leave no room for its meaning."""
    if len(field.runs) < 4 or len(field.place) <= width * _PLACE_SHARE:
        return field.place
    return ",".join([*field.place.split(",")[:2], "…"])


def _column(fields: Sequence[BitField], width: int) -> list[Spans]:
    raws = [field.binary if field.width <= 8 else f"{field.raw:#x}" for field in fields]
    place_width = max(len(_place(field, width)) for field in fields)
    name_width = max(len(field.name) for field in fields)
    return [
        [
            Span(f"{_place(field, width):>{place_width}} ", "muted"),
            Span(f"{field.name:<{name_width}} ", colour_of(field) if field.is_used else "muted"),
            Span(f"{raw:>{max(map(len, raws))}} ", "muted"),
            Span(field.meaning),
        ]
        for field, raw in zip(fields, raws, strict=True)
    ]
