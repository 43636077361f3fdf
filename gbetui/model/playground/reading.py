"""What a text means. It is worked out in the background, always for the newest text."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import PurePath
from typing import NamedTuple

from backend.base.errors import Error
from backend.base.findings import Finding
from backend.base.reading import encode_text
from backend.encode.encoder import encode_each
from backend.isa.instruction import Option
from backend.isa.printer import format_instruction
from backend.sim.control import RunControl
from gbetui.app.jobs import Job
from gbetui.document.model import Unit
from gbetui.document.opening import open_data
from gbetui.document.settings import Settings
from gbetui.document.stages import Stage
from gbetui.model.explorer import Explorer
from gbetui.model.lexers import lines_inside_comments
from gbetui.model.playground.editor import Lines, row_before
from gbetui.model.playground.knobs import statements_in
from gbetui.model.playground.lanes import LaneTrace, lanes_at
from gbetui.run.request import Request

_UNNOTICED_SECONDS = 0.3  # for so long the old values stay, so that typing does not flicker


@dataclass(eq=False)
class Reading:
    """With neither an explorer nor an error, the text has no instruction."""

    lines: Lines
    target: str
    explorer: Explorer | None = None
    error: Error | None = None
    positions: dict[int, list[int]] = field(default_factory=dict)  # of each row's instructions
    rows_in_comments: set[int] = field(default_factory=set)

    @property
    def unit(self) -> Unit | None:
        return self.explorer.unit if self.explorer else None

    def place_of(self, position: int) -> tuple[int, int]:
        """The row and the column where that instruction starts."""
        assert self.unit
        location = self.unit.instructions[position].origin.location
        assert location
        return location.line - 1, location.column - 1

    def findings_at(self, position: int | None) -> Sequence[Finding]:
        code = self.explorer.code(Stage.REGS) if self.explorer else None
        return code.findings.get(position, ()) if code and position is not None else ()

    def legal_form(self, position: int | None) -> str | None:
        """The checker's, or for what has no compact encoding, the same without that mark."""
        findings = self.findings_at(position)
        if not findings or self.unit is None or position is None:
            return None
        if suggestion := next((each.suggestion for each in findings if each.suggestion), None):
            return suggestion
        marked = self.unit.instructions[position]
        plain = replace(marked, options=marked.options - {Option.COMPACTED})
        is_cure = plain != marked and plain.jip is None and findings[0].rule == "no-encoding"
        is_cure = is_cure and isinstance(next(iter(encode_each([plain]))), bytes)
        return format_instruction(plain) if is_cure else None

    def position_at(self, row: int, column: int) -> int | None:
        positions = self.positions.get(row, [])
        begun = [each for each in positions if self.place_of(each)[1] <= column]
        return begun[-1] if begun else next(iter(positions), None)


def read(lines: Lines, name: str, target: str) -> Reading:
    text = "\n".join(lines)
    path = str(PurePath(name).with_suffix(".asm"))
    reading = Reading(lines, target)
    reading.rows_in_comments = {line - 1 for line in lines_inside_comments(text)}
    document = open_data(path, encode_text(text), Settings(target=target))
    if error := document.error:
        code = (line for row, line in enumerate(lines) if row not in reading.rows_in_comments)
        reading.error = error if error.line or any(map(statements_in, code)) else None
        return reading
    unit = document.unit(None)
    reading.explorer = Explorer(document, unit)
    for position in range(len(unit.instructions)):
        reading.positions.setdefault(reading.place_of(position)[0], []).append(position)
    return reading


class _Question(NamedTuple):
    reading: Reading
    position: int
    request: Request


class Readings:
    """One job of each kind runs at a time, so fast typing skips the texts in between."""

    def __init__(self, name: str, wake: Callable[[], object]) -> None:
        self.latest = self.good = Reading((), "")  # `good` is the latest without an error
        self.lanes: LaneTrace | Error | None = None
        self._name = name
        self._wake = wake
        self._reading: tuple[Job[Reading], Reading] | None = None
        self._simulating: tuple[Job[LaneTrace], RunControl, _Question] | None = None
        self._question: _Question | None = None
        self._answered: _Question | None = None
        self._started = self._asked = time.monotonic()

    @property
    def is_reading(self) -> bool:
        return self._reading is not None

    @property
    def is_simulating(self) -> bool:
        return self._question != self._answered

    def activity(self) -> str:
        is_slow = time.monotonic() - self._started > _UNNOTICED_SECONDS
        return self._reading[0].describe("reading") if self._reading and is_slow else ""

    def follow_text(self, lines: Lines, target: str) -> None:
        if self._reading and self._reading[0].is_done:
            (job, failed) = self._reading
            self._reading = None
            outcome = job.outcome()
            failed.error = outcome if isinstance(outcome, Error) else None
            self.latest = failed if isinstance(outcome, Error) else outcome
            self.good = self.good if self.latest.error else self.latest
        if not self._reading and (lines, target) != (self.latest.lines, self.latest.target):
            job = Job(partial(read, lines, self._name, target), self._wake)
            self._reading = (job, Reading(lines, target))
            self._started = time.monotonic()

    def position_at(self, lines: Lines, row: int, column: int) -> int | None:
        """In the good reading, which may be of an earlier text."""
        earlier = row_before(row, lines, self.good.lines)
        return None if earlier is None else self.good.position_at(earlier, column)

    def follow_caret(self, position: int | None, request: Request) -> None:
        question = None if position is None else _Question(self.good, position, request)
        if question != self._question:
            self._asked = self._asked if self.is_simulating else time.monotonic()
            self._question = question
        if self._simulating:
            job, control, running = self._simulating
            if running != question:
                control.stop()
            if job.is_done:
                self._simulating = None
                if not control.stop_requested:
                    self.lanes = job.outcome()
                    self._answered = running
        is_overdue = time.monotonic() - self._asked > _UNNOTICED_SECONDS
        if question is None or (self.is_simulating and is_overdue):
            self.lanes = self._answered = None
        if question and self.is_simulating and not self._simulating:
            assert self.good.unit
            control = RunControl()
            work = partial(lanes_at, self.good.unit, request, question.position, control)
            self._simulating = Job(work, self._wake), control, question

    def stop(self) -> None:
        if self._simulating:
            self._simulating[1].stop()
