"""A lesson's step on the code that is shown, the learner's progress, and the card for both."""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import NamedTuple

from backend.base.errors import Error
from gbetui.base.text import spans_of
from gbetui.document.opening import open_data
from gbetui.document.settings import Settings, Stage
from gbetui.model.lessons.facts import InstructionFacts, KernelFacts
from gbetui.model.lessons.format import Lesson, LessonStep, Task, Text, spelled
from gbetui.model.spans import Span, Spans, fill, marked, padded, paragraph

_TWO_COLUMNS_FROM = 150
_COLUMN_GAP = 4
_CODE_ROLE = f"label {fill('bar', 100)}"
_TEXT_COLUMNS = 100
_ENTER_DOES = {Task.ASK: "answer", Task.WRITE: "write", Task.FIND: "check", Task.DO: "check"}


class Feedback(NamedTuple):
    is_right: bool
    message: str


class Exercise:
    """An `Error` from here is a mistake in the lesson, or code that the lesson does not fit."""

    def __init__(self, step: LessonStep, kernel: KernelFacts) -> None:
        self.step = step
        self.kernel = kernel
        self.here: InstructionFacts | None = None
        if step.at:
            self.here = next(iter(step.at.matches(kernel, None)), None)
            if self.here is None:
                raise Error(f"no instruction fits `{step.at.text}`", step.at.location)

    def filled(self, text: Text, current: InstructionFacts | None = None) -> str:
        return text.filled(self.kernel, self.here, current or self.here)

    def answer(self) -> str:
        assert self.step.check
        return spelled(self.step.check, self.step.check.value(self.kernel, self.here, self.here))

    def targets(self) -> list[InstructionFacts]:
        assert self.step.check
        if found := self.step.check.matches(self.kernel, self.here):
            return found
        raise Error(f"no instruction fits `{self.step.check.text}`", self.step.check.location)

    def solution(self) -> str:
        if self.step.task is Task.FIND:
            return self.targets()[0].text
        return self.answer() if self.step.task is Task.ASK else self.filled(self.step.solution)

    def judge(self, typed: str = "") -> Feedback:
        """The answer is what was typed, or where the cursor is, or the state of the app."""
        match self.step.task:
            case Task.ASK:
                is_right = _words(typed) == _words(self.answer())
                return self._feedback(is_right, f"Not {typed.strip()}.")
            case Task.FIND:
                return self._judge_cursor()
            case Task.WRITE:
                return self._judge_instruction(typed)
        return self._feedback(self._holds(self.here), "Not yet.")

    def _holds(self, current: InstructionFacts | None) -> bool:
        assert self.step.check
        return bool(self.step.check.value(self.kernel, self.here, current))

    def _feedback(
        self, is_right: bool, no: str, current: InstructionFacts | None = None
    ) -> Feedback:
        if is_right:
            return Feedback(True, self.filled(self.step.then, current))
        return Feedback(False, f"{no} {self.filled(self.step.hint)}".rstrip())

    def _judge_cursor(self) -> Feedback:
        explorer = self.kernel.explorer
        targets = self.targets()
        focus = explorer.focus(Stage.REGS)
        is_on_gen_code = explorer.inspected_stage in (Stage.SELECT, Stage.REGS, Stage.BINARY)
        if not is_on_gen_code or focus is None or focus.among > 1:
            return Feedback(False, "Put the cursor on one Gen instruction; 5 goes to that stage.")
        current = self.kernel.code[focus.position]
        return self._feedback(any(each is current for each in targets), "Not that one.", current)

    def _judge_instruction(self, typed: str) -> Feedback:
        target = self.kernel.unit.target.name
        document = open_data("answer.asm", typed.encode(errors="replace"), Settings(target=target))
        if document.error:
            return Feedback(False, f"That is no instruction: {document.error.message}.")
        unit = document.unit(None)
        if len(unit.instructions) > 1:
            return Feedback(False, "Type one instruction.")
        if unit.findings:
            finding = unit.findings[0]
            return Feedback(False, f"That breaks {finding.rule}: {finding.message}")
        current = InstructionFacts(self.kernel, unit, 0)
        return self._feedback(self._holds(current), "Legal, but not what is asked.", current)


def _words(answer: str) -> list[str | float]:
    """Case, commas, a number's base and a percent sign make no difference."""
    return [_number_or_word(word) for word in re.findall(r"[^\s,%\[\]`]+", answer.lower())]


def _number_or_word(word: str) -> str | float:
    with suppress(ValueError):
        return int(word, 0)
    return float(word) if re.fullmatch(r"-?\d+\.?\d*", word) else word


@dataclass
class LessonProgress:
    lesson: Lesson
    number: int = 0
    solved: set[int] = field(default_factory=set)
    verdict: Feedback | None = None  # on the last answer to this step
    typed: str | None = None  # that answer

    @property
    def step(self) -> LessonStep:
        return self.lesson.steps[self.number]

    @property
    def may_go_on(self) -> bool:
        return self.step.task is None or bool(self.verdict and self.verdict.is_right)

    @property
    def is_at_end(self) -> bool:
        return self.number + 1 == len(self.lesson.steps)

    @property
    def skipped(self) -> int:
        steps = enumerate(self.lesson.steps)
        return sum(step.task is not None and n not in self.solved for n, step in steps)

    def go_to(self, number: int) -> None:
        self.number = number
        self.verdict = None
        self.typed = None

    def record(self, verdict: Feedback) -> None:
        self.verdict = verdict
        if verdict.is_right:
            self.solved.add(self.number)

    def heading(self) -> Spans:
        dots = "".join(
            "●" if n in self.solved else "◉" if n == self.number else "○"
            for n in range(len(self.lesson.steps))
        )
        title = Span(f" {self.lesson.title} ", "good bold reverse", "lessons")
        return [title, Span(f" {dots} ", "good"), Span(f"{self.step.title} ", "bold")]

    @property
    def enter_does(self) -> str:
        onward = "finish" if self.is_at_end else "next"
        return _ENTER_DOES[self.step.task] if self.step.task and not self.may_go_on else onward

    def card(self, text: str, question: str, width: int, height: int) -> list[Spans]:
        """If both do not fit once there is an answer, only the task is shown."""
        is_wide = width >= _TWO_COLUMNS_FROM
        column = min((width - _COLUMN_GAP) // 2, _TEXT_COLUMNS) if is_wide else width
        told = prose(text, column) if text else []
        task = self.task_lines(question, column)
        if is_wide:
            pairs = zip_longest(told, task, fillvalue=[Span("")])
            return [[*padded(left, column + _COLUMN_GAP), *right] for left, right in pairs]
        if self.verdict and len(told + task) > height:
            return task
        return [*told, *task]

    def task_lines(self, question: str, width: int) -> list[Spans]:
        lines = prose(question, width, "bold", Span("? ", "warning bold")) if question else []
        if self.verdict is None:
            return lines
        if self.verdict.is_right:
            return [*lines, *prose(self.verdict.message, width, "", Span("✓ Right. ", "good bold"))]
        return [*lines, *prose(self.verdict.message, width, "warning", Span("✗ ", "error bold"))]


def prose(text: str, width: int, role: str = "", lead: Span | None = None) -> list[Spans]:
    """What stands between backticks is code. It is tinted, and kept on one line."""
    pieces = text.split("`")
    bound = "".join(
        p.replace(" ", "\N{NO-BREAK SPACE}") if n % 2 else p for n, p in enumerate(pieces)
    )
    in_code = [n % 2 == 1 for n, piece in enumerate(pieces) for _ in piece]
    lines = []
    at = 0
    for *before, words in paragraph(bound, width, role, [lead] if lead else []):
        body = words.text.lstrip(" ")
        at = max(bound.find(body, at), 0)
        indent = len(words.text) - len(body)
        spans = [words._replace(text=words.text.replace("\N{NO-BREAK SPACE}", " "))]
        for run in spans_of(n for n, is_code in enumerate(in_code[at : at + len(body)]) if is_code):
            spans = marked(spans, indent + run.start, indent + run.stop, _CODE_ROLE)
        lines.append([*before, *spans])
        at += len(body)
    return lines
