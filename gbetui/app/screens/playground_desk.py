"""The half of the playground that edits: typing, nudging and fixing."""

from collections.abc import Callable
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

from textual import events

from backend.base.errors import Error
from backend.isa.instruction import Instruction
from backend.isa.targets import find_target
from gbetui.app.screens import playground_keys as keys
from gbetui.app.side_screen import SideScreen
from gbetui.document.model import Unit
from gbetui.model.playground.draft import MAX_LINES, Draft
from gbetui.model.playground.editor import Editor
from gbetui.model.playground.knobs import (
    Knob,
    knob_at,
    knobs_in,
    nudged,
    parsed,
    spelled_out,
    statement_at,
    without_comments,
)
from gbetui.model.playground.reading import Readings
from gbetui.views.editor_pane import EditorPane

_LINES_SEARCHED = 200  # for the next field
_Screen = TypeVar("_Screen", bound="Desk")
_Arguments = ParamSpec("_Arguments")
_Action = Callable[Concatenate[_Screen, _Arguments], str | None]
_Wrapped = Callable[Concatenate[_Screen, _Arguments], None]


def updating(action: _Action[_Screen, _Arguments]) -> _Wrapped[_Screen, _Arguments]:
    """For an action that may return a notice. The screen follows it."""

    @wraps(action)
    def act(desk: _Screen, /, *arguments: _Arguments.args, **named: _Arguments.kwargs) -> None:
        desk.notice = ""
        desk.update(action(desk, *arguments, **named))

    return act


def once_read(action: _Action[_Screen, _Arguments]) -> _Wrapped[_Screen, _Arguments]:
    """Like `updating`, for an action that needs the meaning of the very text on screen."""

    @wraps(action)
    def act(desk: _Screen, /, *arguments: _Arguments.args, **named: _Arguments.kwargs) -> None:
        if desk.readings.is_reading:
            desk.held.insert(0, lambda: act(desk, *arguments, **named))
        else:
            updating(action)(desk, *arguments, **named)

    return act


class Desk(SideScreen):
    TITLE_OF_HELP = "Playground"
    SECTIONS = keys.SECTIONS
    SIGNS = keys.SIGNS

    def __init__(self, draft: Draft, target: str) -> None:
        super().__init__()
        self.draft = draft
        self.target = target
        self.editor = Editor(draft.text, draft.line - 1)
        self.readings = Readings(draft.name, self.wake)
        self.editor_pane = EditorPane(self.editor, self.readings)
        self.is_selecting = False  # the field at the caret, which the arrows then nudge
        self.held: list[Callable[[], None]] = []  # an action that waits, and the keys behind it
        self.readings.follow_text(self.editor.lines, target)

    @property
    def text(self) -> str:
        return self.editor.text

    @property
    def error(self) -> Error | None:
        return self.readings.latest.error

    @property
    def unit(self) -> Unit | None:
        return self.readings.latest.unit

    @property
    def position(self) -> int | None:
        """Of the caret's instruction, in the last text that could be read."""
        return self.readings.position_at(self.editor.lines, self.editor.row, self.editor.column)

    @property
    def instruction(self) -> Instruction | None:
        position = self.position
        return self.unit.instructions[position] if self.unit and position is not None else None

    @property
    def knob(self) -> Knob | None:
        is_comment = self.editor.row in self.readings.latest.rows_in_comments
        return (
            None
            if is_comment
            else knob_at(self.editor.line, self.editor.column, find_target(self.target))
        )

    def collect(self) -> None:
        self.readings.follow_text(self.editor.lines, self.target)

    def on_side_screen_job_moved(self) -> None:
        self.collect()
        while self.held and not self.readings.is_reading:
            self.held.pop(0)()

    # Keys

    def take(self, event: events.Key | events.Paste) -> None:
        if not self.held:
            self._take(event)
        elif isinstance(event, events.Key) and event.key == "escape" and self.readings.activity():
            self.held.clear()
        else:
            self.held.append(lambda: self._take(event))

    def _take(self, event: events.Key | events.Paste) -> None:
        if (screen := self.app.screen) is not self:  # a key that was held opened a dialog
            getattr(screen, "take", lambda _: None)(event)
        elif isinstance(event, events.Paste):
            self.action_type(event.text)
        elif self.is_selecting and event.key in keys.KEYS_OF_A_SELECTION:
            self.perform(keys.KEYS_OF_A_SELECTION[event.key])
        elif event.is_printable and event.character:
            self.action_type(event.character)
        else:
            self.perform(keys.TYPING_KEYS.get(event.key) or self.call_for(event))

    @updating
    def on_editor_pane_clicked(self, click: EditorPane.Clicked) -> None:
        self.editor.go_to(click.row, click.column)
        self.is_selecting = False

    # Typing

    @updating
    def action_type(self, text: str) -> str | None:
        """What is typed takes the place of a selected field."""
        if len(self.editor.lines) + text.count("\n") > MAX_LINES + 1:
            return f"The playground takes at most {MAX_LINES:,} lines."
        if self.is_selecting and (knob := self.knob):
            self._set(knob, text, "typing")
        else:
            self.editor.insert(text)
        self.is_selecting = False
        return None

    @updating
    def action_edit(self, method: str, *arguments: Any) -> None:
        if method == "erase" and self.is_selecting and (knob := self.knob):
            self._set(knob, "")
        else:
            getattr(self.editor, method)(*arguments)
        self.is_selecting = False

    @updating
    def action_put_lines(self) -> str | None:
        self.is_selecting = False
        return None if self.editor.put_lines() else "ctrl+k cuts a line, and this puts it back."

    @updating
    def action_undo(self) -> str | None:
        return None if self.editor.undo() else "There is nothing to undo."

    @updating
    def action_redo(self) -> str | None:
        return None if self.editor.redo() else "There is nothing to redo."

    @updating
    def action_vertically(self, rows: int) -> None:
        self.editor.move_down(rows)
        self.is_selecting = False

    @updating
    def action_sideways(self, step: int, by_word: bool = False) -> None:
        self.editor.go_to(*self.editor.neighbour(step, by_word))
        self.is_selecting = False

    @updating
    def action_line_edge(self, direction: int) -> None:
        editor = self.editor
        start = len(self.editor.indent)
        column = len(editor.line) if direction > 0 else start * (editor.column != start)
        editor.go_to(editor.row, column)
        self.is_selecting = False

    def action_edge(self, direction: int) -> None:
        self.action_vertically(direction * len(self.editor.lines))

    # Nudging

    @updating
    def action_select(self, step: int) -> str | None:
        editor = self.editor
        in_comments = self.readings.latest.rows_in_comments
        here = self.knob
        for distance in range(min(len(editor.lines), _LINES_SEARCHED) + 1):
            row = (editor.row + step * distance) % len(editor.lines)
            knobs = (
                []
                if row in in_comments
                else knobs_in(editor.lines[row], find_target(self.target))[::step]
            )
            if not distance and here and not self.is_selecting:
                knobs = [here]
            elif not distance:
                column = here.start if here else editor.column
                knobs = [each for each in knobs if (each.start - column) * step > 0]
            if knobs:
                editor.go_to(row, knobs[0].start)
                self.is_selecting = True
                return self._spell_out(knobs[0])
        return "No field is near. Type an instruction, such as: mov (8) r2:d r4:d"

    def _spell_out(self, knob: Knob) -> str | None:
        """What the text leaves out could not be nudged."""
        editor = self.editor
        row = self.editor.row
        columns = statement_at(editor.line, knob.start)
        old = editor.line[columns.start : columns.stop] if columns else ""
        if not (
            columns
            and without_comments(old) == old
            and (full := spelled_out(old, find_target(self.target)))
        ):
            return None
        editor.replace((row, columns.start), (row, columns.stop), full)
        same = (
            each.start
            for each in knobs_in(editor.line, find_target(self.target))
            if each.start >= columns.start
            if (each.operand, each.name) == (knob.operand, knob.name)
        )
        editor.go_to(row, next(same, columns.start))
        return "The regions are now spelled out, so that they can be nudged."

    @updating
    def action_nudge(self, step: int) -> str | None:
        if (knob := self.knob) is None:
            return "The caret is on no field. tab selects one."
        if (value := nudged(self.editor.line, knob, step)) is None:
            return f"The {knob.name} goes no {'higher' if step > 0 else 'lower'}."
        self._set(knob, value)
        return None

    @updating
    def action_set_field(self, value: str) -> None:
        if knob := self.knob:
            self._set(knob, value)

    def _set(self, knob: Knob, value: str, gesture: str = "") -> None:
        row = self.editor.row
        self.editor.replace((row, knob.start), (row, knob.end), value, gesture)

    # Findings

    @once_read
    def action_fix(self) -> str | None:
        reading = self.readings.latest
        position = self.position
        editor = self.editor
        if self.error:
            return "Mend the syntax error first. ctrl+n goes to it."
        findings = reading.findings_at(position)
        if position is None or not findings:
            others = " ctrl+n goes to one that does." * bool(self.unit and self.unit.findings)
            return f"No instruction at the caret breaks a rule.{others}"
        legal = reading.legal_form(position)
        row, column = reading.place_of(position)
        columns = statement_at(editor.line, column)
        if legal is None or columns is None:
            return "No legal form is known for this instruction."
        old = editor.line[column : columns.stop]
        rest = editor.line[columns.stop :]
        if self.instruction and self.instruction.jip is None and parsed(old) != self.instruction:
            return "Write the instruction on one line first."
        new_line = f"\n{editor.indent}"
        is_followed = "//" in legal and (without_comments(rest).strip() or "/*" in rest)
        text = legal.replace("\n", new_line) + (new_line if is_followed else "")
        editor.replace((row, column), (row, columns.stop), text)
        editor.go_to(row, column)
        self.is_selecting = False
        return "Its legal form is in its place. ctrl+z undoes that."

    @once_read
    def action_next_finding(self) -> str | None:
        self.is_selecting, editor = False, self.editor
        if self.error and (place := self.error.location) and place.line:
            editor.go_to(place.line - 1, place.column - 1)
            return None
        positions = [each.instruction or 0 for each in self.unit.findings] if self.unit else []
        if not positions:
            return "There is no finding to go to."
        places = [*map(self.readings.latest.place_of, positions)]
        editor.go_to(*next((at for at in places if at > (editor.row, editor.column)), places[0]))
        return None
