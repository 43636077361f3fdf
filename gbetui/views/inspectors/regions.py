"""The Regions inspector: the picture of one instruction, with as much around it as fits."""

from collections.abc import Sequence
from enum import Flag, auto
from functools import cached_property
from itertools import zip_longest

from backend.isa.describe import describe_operation
from backend.isa.opcodes import SyncFunction
from gbetui.base.text import describe_span
from gbetui.document.settings import Stage
from gbetui.model.explorer import Explorer, Focus
from gbetui.model.keys import keys_for
from gbetui.model.legality import grid_types, has_stride_grid, stride_grid
from gbetui.model.listings import instruction_spans
from gbetui.model.sheet import NO_INSTRUCTION, Sheet, Viewport
from gbetui.model.spans import Span, Spans, padded, paragraph, spread, width_of
from gbetui.views.inspectors.findings import explanation
from gbetui.views.inspectors.masks import mask_words
from gbetui.views.inspectors.operand_picture import Brackets, OperandPicture
from gbetui.views.inspectors.stride_grid import grid_lines, grid_width
from gbetui.views.inspectors.waits import brief_waits

_GRID_ROWS = 6
_GUTTER = 2
_LEAST_FINDING_ROWS = 2
_LEAST_TEXT_COLUMNS = 48  # beside the grid


class _Part(Flag):
    """What a page may do without."""

    HEADING = auto()
    RULER = auto()
    VALUES = auto()
    WAITS = auto()
    MEANING = auto()
    BRACKETS = auto()
    PLAIN_BRACKETS = auto()
    GRID = auto()
    LONGER_FORM = auto()


_TEXT = _Part.MEANING | _Part.LONGER_FORM
# The most wanted first.
_WHEN_LEGAL = (
    *(_Part.VALUES, _Part.WAITS, _Part.MEANING, _Part.BRACKETS, _Part.RULER),
    *(_Part.PLAIN_BRACKETS, _Part.GRID, _Part.HEADING),
)
_WHEN_ILLEGAL = (
    *(_Part.GRID, _Part.BRACKETS, _Part.LONGER_FORM, _Part.RULER, _Part.VALUES),
    *(_Part.WAITS, _Part.MEANING, _Part.PLAIN_BRACKETS, _Part.HEADING),
)


def regions_sheet(
    explorer: Explorer,
    area: Viewport,
    *,
    is_editable: bool = False,
    is_brief: bool = False,
    rows_below: int = 0,
) -> Sheet:
    """A brief sheet has the grid of strides only for an instruction whose dst is at fault.

    It leaves `rows_below` to the caller, unless that instruction's grid needs them.
    """
    is_virtual = explorer.stage is Stage.SELECT or Stage.REGS not in explorer.listings
    focus = explorer.focus(Stage.SELECT if is_virtual else Stage.REGS)
    if focus is None:
        return NO_INSTRUCTION
    instruction = focus.instruction
    values = explorer.value_names(focus)
    picture = OperandPicture(instruction, focus.findings, values, explorer.target, area.width)
    masks = mask_words(instruction, explorer.target, area.width)
    words = _Words(explorer, focus, area.width, is_editable)
    has_rule_fault = any(each.other_instruction is None for each in focus.findings)
    needs_grid = words.can_have_grid and has_rule_fault and "dst" in picture.faulty
    wants_grid = needs_grid or (words.can_have_grid and not is_brief)

    heading = _heading(focus, area.width)
    ruler = picture.ruler()
    value_lines = picture.value_lines()
    waits = [] if is_virtual else brief_waits(explorer, focus.position, area.width)

    def page(parts: _Part) -> list[Spans]:
        brackets = Brackets.TELLING if _Part.BRACKETS in parts else Brackets.NONE
        return [
            *([heading] if _Part.HEADING in parts else ()),
            *(ruler if _Part.RULER in parts else ()),
            *picture.lines(Brackets.PLAIN if _Part.PLAIN_BRACKETS in parts else brackets),
            *masks,
            *(value_lines if _Part.VALUES in parts else ()),
            *(waits if _Part.WAITS in parts else ()),
            *words.lines(parts),
        ]

    is_in_listing = explorer.inspected_stage in (Stage.SELECT, Stage.REGS, Stage.BINARY)
    parts = _Part(0) if is_in_listing else _Part.HEADING
    lines = page(parts)
    height = area.height - rows_below
    if needs_grid and (needed := len(page(parts | _Part.GRID))) <= area.height:
        with_code = len(page(parts | _Part.GRID | _Part.LONGER_FORM))
        height = max(height, with_code if with_code <= area.height else needed)
    mend = Span(f"{keys_for('playground')} mends it", "good bold", "playground")
    is_mendable = not is_virtual and any(each.suggestion for each in focus.findings)
    caption = [mend] if is_mendable else []
    if len(lines) > height and focus.findings:
        return Sheet(_fault_first(picture, words, needs_grid, height), caption)
    if len(lines) > height:  # it scrolls anyway
        return Sheet(page(parts | _Part.VALUES | _Part.WAITS | _Part.MEANING))
    for part in _WHEN_ILLEGAL if focus.findings else _WHEN_LEGAL:
        spare = height - len(lines)
        if part is _Part.GRID and not (wants_grid and words.could_fit_grid(spare)):
            continue
        if len(fuller := page(parts | part)) <= height:
            parts |= part
            lines = fuller
    # The playground has other things to show below, and marks the illegal values of each field.
    has_grid_below = needs_grid and _Part.GRID not in parts and not is_editable
    return Sheet([*lines, *(words.grid if has_grid_below else ())], caption)


def _fault_first(
    picture: OperandPicture, words: "_Words", has_grid: bool, height: int
) -> list[Spans]:
    """For a panel that must scroll: what is wrong and what is legal come into view."""
    faulty = picture.lines(Brackets.TELLING, picture.faulty)
    text = words.lines(_Part.LONGER_FORM | (_Part.GRID if has_grid else _Part(0)))
    sound = picture.lines(Brackets.TELLING, picture.sound)
    if len(faulty) + _LEAST_FINDING_ROWS > height:
        text = words.lines(_Part.LONGER_FORM)
        return [*text, *faulty, *sound, *(words.grid if has_grid else ())]
    return [*faulty, *text, *sound]


def _heading(focus: Focus, width: int) -> Spans:
    heading = instruction_spans(focus.instruction, focus.findings)
    among = [Span(f"one of {focus.among} instructions", "muted")] if focus.among > 1 else []
    return spread(heading, among, width) if among else heading


class _Words:
    """What stands under the picture: the findings, the meaning and the grid of strides."""

    def __init__(self, explorer: Explorer, focus: Focus, width: int, is_editable: bool) -> None:
        self._explorer = explorer
        self._focus = focus
        self._target = explorer.target
        self._width = width
        self._is_editable = is_editable
        self._texts: dict[tuple[int, _Part], list[Spans]] = {}
        self._meaning = _meaning(explorer, focus)
        dst = focus.instruction.dst
        self.can_have_grid = has_stride_grid(focus.instruction)
        types = len(grid_types(dst, self._target)) if dst else 0
        self._text_columns = width - grid_width(types) - _GUTTER
        widest = max(map(width_of, self._text(self._text_columns, _Part.LONGER_FORM)), default=0)
        self.fits_beside = max(widest, _LEAST_TEXT_COLUMNS) <= self._text_columns

    def could_fit_grid(self, spare_lines: int) -> bool:
        """Asked first, so that a grid that cannot show is never worked out."""
        beside = len(self._text(self._text_columns, _TEXT)) if self.fits_beside else 0
        return spare_lines + beside >= _GRID_ROWS

    @cached_property
    def grid(self) -> list[Spans]:
        return grid_lines(stride_grid(self._focus.instruction, self._target), self._is_editable)

    def lines(self, parts: _Part) -> list[Spans]:
        has_grid = _Part.GRID in parts
        if has_grid and self.fits_beside:
            text = self._text(self._text_columns, parts & _TEXT)
            return _side_by_side(text, self.grid, self._text_columns + _GUTTER)
        return [*self._text(self._width, parts & _TEXT), *(self.grid if has_grid else ())]

    def _text(self, width: int, parts: _Part) -> list[Spans]:
        if (width, parts) not in self._texts:
            meaning = paragraph(self._meaning, width, "muted") if _Part.MEANING in parts else []
            findings = explanation(
                self._focus.findings,
                width,
                self._explorer,
                is_editable=self._is_editable,
                is_brief=_Part.LONGER_FORM not in parts,
            )
            self._texts[width, parts] = [*findings, *meaning]
        return self._texts[width, parts]


def _side_by_side(left: Sequence[Spans], right: Sequence[Spans], column: int) -> list[Spans]:
    blank: Spans = []
    return [[*padded(a, column), *b] for a, b in zip_longest(left, right, fillvalue=blank)]


def _meaning(explorer: Explorer, focus: Focus) -> str:
    assert explorer.unit
    instruction = focus.instruction
    function = instruction.subfunction
    operation = function if isinstance(function, SyncFunction) else instruction.function
    summary = explorer.unit.describe_send(instruction)
    summary = summary or describe_operation(instruction, explorer.target)
    name = instruction.opcode.mnemonic + (f".{operation.mnemonic}" if operation else "")
    text = f"{name}: {summary}"
    if first := instruction.channel_offset:
        lanes = describe_span(range(first, first + instruction.exec_size))
        text += f"; by M{first}, these are the thread's lanes {lanes}"
    if instruction.no_mask:
        text += "; (W) ignores the execution mask"
    interface = explorer.unit.interface
    skipped = interface.skip_offset if interface else 0
    if skipped and explorer.unit.words[focus.position].offset < skipped:
        text += ". This part loads the local ids"
        text += f"; where the hardware makes them, a thread starts at {skipped:04x}"
    return text
