"""How far a learner has come in a lesson, and the card that shows it."""

from dataclasses import dataclass, field
from itertools import zip_longest

from gbetui.base.text import spans_of
from gbetui.model.lessons.exercise import Verdict
from gbetui.model.lessons.lesson import Lesson, Step, Task
from gbetui.model.spans import Span, Spans, fill, marked, paragraph, text_of

_TWO_COLUMNS_FROM = 150
_COLUMN_GAP = 4
_TEXT_COLUMNS = 100
_ENTER_DOES = {Task.ASK: "answer", Task.WRITE: "write", Task.FIND: "check", Task.DO: "check"}


@dataclass
class Progress:
    lesson: Lesson
    number: int = 0
    solved: set[int] = field(default_factory=set)
    verdict: Verdict | None = None  # on the last answer to this step
    typed: str | None = None  # that answer

    @property
    def step(self) -> Step:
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

    def record(self, verdict: Verdict) -> None:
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

    def hints(self) -> list[tuple[str, str, str]]:
        """Each has a key, a word and an action."""
        onward = "finish" if self.is_at_end else "next"
        word = _ENTER_DOES[self.step.task] if self.step.task and not self.may_go_on else onward
        return [("enter", word, "enter"), (";", "lesson", "lessons")]

    def card(self, text: str, question: str, width: int, height: int) -> list[Spans]:
        """Where room is short, the text gives way to the task."""
        is_wide = width >= _TWO_COLUMNS_FROM
        column = min((width - _COLUMN_GAP) // 2, _TEXT_COLUMNS) if is_wide else width
        told = prose(text, column) if text else []
        task = self.task_lines(question, column)
        if is_wide:
            pairs = zip_longest(told, task, fillvalue=[Span("")])
            return [
                [*a, Span(" " * (column + _COLUMN_GAP - len(text_of(a)))), *b] for a, b in pairs
            ]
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
            spans = marked(
                spans, indent + run.start, indent + run.stop, f"label {fill('bar', 100)}"
            )
        lines.append([*before, *spans])
        at += len(body)
    return lines
