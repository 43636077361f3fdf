"""The playground's text: what it means, and the commands that type, nudge and fix."""

import time
from functools import partial
from typing import Any, NamedTuple

from backend.base.errors import Error
from backend.isa.printer import format_instruction
from backend.isa.substitutes import INSTEAD
from backend.isa.targets import Target
from backend.sim.control import RunControl
from gbetui.app.jobs import Jobs
from gbetui.model.keys import PLAYGROUND_KEYS
from gbetui.model.mending import describe_reader
from gbetui.model.playground.draft import MAX_LINES, Draft
from gbetui.model.playground.editor import Editor, Lines, row_before
from gbetui.model.playground.fields import (
    EditableField,
    field_at,
    fields_in,
    nudged,
    parsed,
    spelled_out,
    statement_at,
    with_destination_fields,
    without_comments,
)
from gbetui.model.playground.lanes import LaneTrace, lanes_at
from gbetui.model.playground.reading import Reading, read
from gbetui.model.playground.targeting import Targeting
from gbetui.model.waits import NO_PARTNER
from gbetui.run.spec import LaunchSpec

_keys = PLAYGROUND_KEYS.keys_for

_MEND_THE_ERROR = f"Mend the syntax error first. {_keys('next_finding')} goes to it."
_SAVE_OR_UNDO = f"{_keys('save')} saves, and {_keys('undo')} undoes it."
_FIXED = f"Its legal form is in its place. {_SAVE_OR_UNDO}"
_LINES_SEARCHED = 200  # for the next field
_UNNOTICED_SECONDS = 0.3  # for so long the old values stay, so that typing does not flicker


class _LaneQuery(NamedTuple):
    reading: Reading
    position: int
    spec: LaunchSpec


class Analysis:
    """Reads the text, and simulates it up to the caret.

    One job of each kind runs at a time, so fast typing skips the texts in between.
    """

    def __init__(self, name: str, jobs: Jobs) -> None:
        self.latest = Reading((), "")
        self.good = self.latest  # the latest without an error
        self.lanes: LaneTrace | Error | None = None
        self._name = name
        self._jobs = jobs
        self._wanted: _LaneQuery | None = None
        self._answered: _LaneQuery | None = None
        self._outdated_since = 0.0

    def follow_text(self, lines: Lines, target: str) -> None:
        def take(outcome: Reading | Error) -> None:
            if isinstance(outcome, Error):
                outcome = Reading(lines, target, error=outcome)
            self.latest = outcome
            self.good = self.good if outcome.error else outcome

        def status(_: RunControl) -> str:
            return "reading" if time.monotonic() - started > _UNNOTICED_SECONDS else ""

        started = time.monotonic()
        is_new = (lines, target) != (self.latest.lines, self.latest.target)
        if is_new and not self._jobs.is_running("read"):
            self._jobs.start("read", lambda _: read(lines, self._name, target), take, status)

    async def current(self) -> Reading:
        """The reading of the very text on screen."""
        await self._jobs.finished("read")
        return self.latest

    @property
    def obstacle(self) -> str:
        """Why the latest text is no kernel."""
        return _MEND_THE_ERROR if self.latest.error else "There is no instruction yet."

    def follow_caret(self, position: int | None, spec: LaunchSpec) -> None:
        query = None if position is None else _LaneQuery(self.good, position, spec)
        if query != self._wanted:
            if self._wanted == self._answered:
                self._outdated_since = time.monotonic()
            self._wanted = query
            self._jobs.stop("lanes")
        if query == self._answered:
            return
        if query is None or time.monotonic() - self._outdated_since > _UNNOTICED_SECONDS:
            self.lanes = None
            self._answered = None
        if query and not self._jobs.is_running("lanes"):
            self._simulate(query)

    def _simulate(self, query: _LaneQuery) -> None:
        def take(lanes: LaneTrace | Error) -> None:
            if not control.stop_requested:
                self.lanes = lanes
                self._answered = query

        assert query.reading.unit
        control = RunControl()
        work = partial(lanes_at, query.reading.unit, query.spec, query.position)
        self._jobs.start("lanes", work, take, control=control)


class EditCommands:
    def __init__(self, draft: Draft, target: Target, analysis: Analysis) -> None:
        self.editor = Editor(draft.text, draft.line - 1)
        self.targeting = Targeting(self.editor, target)
        self.is_selecting = False  # the field at the caret, which the arrows then nudge
        self._analysis = analysis

    @property
    def target(self) -> Target:
        return self.targeting.target

    @property
    def position(self) -> int | None:
        """Of the caret's instruction, in the last text that could be read."""
        good = self._analysis.good
        row = row_before(self.editor.row, self.editor.lines, good.lines)
        return None if row is None else good.position_at(row, self.editor.column)

    @property
    def faulty_in_rest(self) -> int | None:
        """Beside a syntax error: the caret's position in `rest`, if it has a finding there."""
        rest = self._analysis.latest.rest
        if rest is None or len(rest.lines) != len(self.editor.lines):
            return None
        position = rest.position_at(self.editor.row, self.editor.column)
        return position if rest.findings_at(position) else None

    @property
    def field(self) -> EditableField | None:
        if self.editor.row in self._analysis.latest.rows_in_comments:
            return None
        return field_at(self.editor.line, self.editor.column, self.target)

    @property
    def selected(self) -> EditableField | None:
        return self.field if self.is_selecting else None

    # Typing

    def action_type(self, text: str) -> str | None:
        """What is typed takes the place of a selected field."""
        if len(self.editor.lines) + text.count("\n") > MAX_LINES + 1:
            return f"The playground takes at most {MAX_LINES:,} lines."
        if field := self.selected:
            self._set(field, text, "typing")
        else:
            self.editor.insert(text)
        self.is_selecting = False
        return None

    def action_edit(self, method: str, *arguments: Any) -> None:
        """Call a method of the editor, which ends the selection."""
        if method == "erase" and (field := self.selected):
            self._set(field, "")
        else:
            getattr(self.editor, method)(*arguments)
        self.is_selecting = False

    def action_put_lines(self) -> str | None:
        self.is_selecting = False
        cut = _keys("edit('cut_line')")
        return None if self.editor.put_lines() else f"{cut} cuts a line, and this puts it back."

    def action_undo(self) -> str | None:
        return None if self.editor.undo() else "There is nothing to undo."

    def action_redo(self) -> str | None:
        return None if self.editor.redo() else "There is nothing to redo."

    # Nudging

    def action_select(self, direction: int) -> str | None:
        editor = self.editor
        in_comments = self._analysis.latest.rows_in_comments
        here = self.field
        for distance in range(min(len(editor.lines), _LINES_SEARCHED) + 1):
            row = (editor.row + direction * distance) % len(editor.lines)
            line = "" if row in in_comments else editor.lines[row]
            fields = fields_in(line, self.target)[::direction]
            if not distance and here and not self.is_selecting:
                fields = [here]
            elif not distance:
                column = here.start if here else editor.column
                fields = [each for each in fields if (each.start - column) * direction > 0]
            if fields:
                editor.go_to(row, fields[0].start)
                self.is_selecting = True
                return self._spell_out(fields[0])
        return "No field is near. Type an instruction, such as: mov (8) r2:d r4:d"

    def _spell_out(self, field: EditableField) -> str | None:
        """What the text leaves out could not be nudged."""
        editor = self.editor
        row = editor.row
        columns = statement_at(editor.line, field.start)
        if not columns:
            return None
        old = editor.line[columns.start : columns.stop]
        full = spelled_out(old, self.target) if without_comments(old) == old else None
        if not full:
            return None
        editor.replace((row, columns.start), (row, columns.stop), full)
        same = (
            each.start
            for each in fields_in(editor.line, self.target)
            if each.start >= columns.start
            if (each.operand, each.name) == (field.operand, field.name)
        )
        editor.go_to(row, next(same, columns.start))
        return "The regions are now spelled out, so that they can be nudged."

    def action_nudge(self, direction: int) -> str | None:
        if (field := self.field) is None:
            return f"The caret is on no field. {_keys('select(1)')} selects one."
        if (value := nudged(self.editor.line, field, direction, self.target)) is None:
            return f"The {field.name} goes no {'higher' if direction > 0 else 'lower'}."
        self._set(field, value)
        return None

    def action_set_field(self, value: str) -> None:
        if field := self.field:
            self._set(field, value)

    def action_set_destination(self, suffix: str, stride: int) -> None:
        """Takes a cell of the grid of strides."""
        row = self.editor.row
        columns = statement_at(self.editor.line, self.editor.column)
        if columns is None:
            return
        old = self.editor.line[columns.start : columns.stop]
        if new := with_destination_fields(old, suffix, stride, self.target):
            self.editor.replace((row, columns.start), (row, columns.stop), new)
            self.editor.go_to(row, columns.start)
            self.is_selecting = False

    def _set(self, field: EditableField, value: str, gesture: str = "") -> None:
        row = self.editor.row
        self.editor.replace((row, field.start), (row, field.end), value, gesture)

    # Findings

    async def action_fix(self, keeps_results: bool = False) -> str | None:
        """By default it takes the layout that the picture draws, where that alone is enough."""
        reading = await self._analysis.current()
        position = self.position
        editor = self.editor
        if reading.error:
            position = self.faulty_in_rest
            if reading.rest is None or position is None:
                return self._substitute(reading.error)
            reading = reading.rest
            # A longer form might take a temporary that the broken line uses.
            if keeps_results or not reading.moved_results(position):
                return _MEND_THE_ERROR
        unit = reading.unit
        if unit is None or position is None or not reading.findings_at(position):
            others = f" {_keys('next_finding')} goes to one that does."
            has_others = bool(unit and unit.findings)
            return "No instruction at the caret breaks a rule." + others * has_others
        moved = None if keeps_results else reading.moved_results(position)
        legal = format_instruction(moved.instruction) if moved else reading.legal_form(position)
        row, column = reading.place_of(position)
        columns = statement_at(editor.line, column)
        if legal is None or columns is None:
            return "No legal form is known for this instruction."
        old = editor.line[column : columns.stop]
        rest = editor.line[columns.stop :]
        instruction = unit.instructions[position]
        if instruction.jip is None and parsed(old, self.target) != instruction:
            return "Write the instruction on one line first."
        new_line = f"\n{editor.indent}"
        is_followed = "//" in legal and (without_comments(rest).strip() or "/*" in rest)
        text = legal.replace("\n", new_line) + (new_line if is_followed else "")
        editor.replace((row, column), (row, columns.stop), text)
        editor.go_to(row, column)
        self.is_selecting = False
        if moved is None:
            return _FIXED
        if moved.reader is None:
            return f"The results have moved. {_SAVE_OR_UNDO}"
        reader = describe_reader(unit.instructions, moved.reader)
        return f"The results have moved: {reader}. {_keys('undo')} undoes it."

    def _substitute(self, error: Error) -> str:
        """Puts the line that does the same in the place of one with a mnemonic that Gen lacks."""
        place = error.location
        if not (place and place.line and INSTEAD in error.message):
            return _MEND_THE_ERROR
        row = place.line - 1
        columns = statement_at(self.editor.lines[row], place.column - 1)
        if columns is None:
            return _MEND_THE_ERROR
        instead = error.message.partition(INSTEAD)[2]
        self.editor.replace((row, columns.start), (row, columns.stop), instead)
        self.editor.go_to(row, columns.start)
        self.is_selecting = False
        return _FIXED

    async def action_next_finding(self) -> str | None:
        reading = await self._analysis.current()
        editor = self.editor
        self.is_selecting = False
        if reading.error and (place := reading.error.location) and place.line:
            editor.go_to(place.line - 1, place.column - 1)
            return None
        if not (reading.unit and reading.unit.findings):
            return "There is no finding to go to."
        places = [reading.place_of(each.instruction or 0) for each in reading.unit.findings]
        editor.go_to(*next((at for at in places if at > (editor.row, editor.column)), places[0]))
        return None

    def action_finding(self, number: int) -> None:
        unit = self._analysis.latest.unit
        if unit and number < len(unit.findings):
            self.go_to_instruction(unit.findings[number].instruction)

    def action_instruction(self, position: int) -> None:
        unit = self._analysis.latest.unit
        if unit and position < len(unit.instructions):
            self.go_to_instruction(position)

    async def action_awaited(self) -> str | None:
        return await self._go_to_partner(is_later=False)

    async def action_waiter(self) -> str | None:
        return await self._go_to_partner(is_later=True)

    async def _go_to_partner(self, is_later: bool) -> str | None:
        explorer = (await self._analysis.current()).explorer
        if explorer is None:
            return self._analysis.obstacle
        waits = explorer.waits
        here = self.position
        partner = waits.first_partner(here, is_later) if waits and here is not None else None
        if partner is None:
            return NO_PARTNER[is_later]
        self.is_selecting = False
        self.go_to_instruction(partner.position)
        return None

    def go_to_instruction(self, position: int | None) -> None:
        if position is not None:
            self.editor.go_to(*self._analysis.latest.place_of(position))
