"""A lesson, as its file gives it."""

import re
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from backend.base.errors import Error
from backend.base.location import Location
from gbetui.document.settings import Settings
from gbetui.document.stages import Stage
from gbetui.model.lessons.expressions import Expression
from gbetui.model.lessons.facts import InstructionFacts, KernelFacts, OperandFacts
from gbetui.model.sheet import Inspector

_PIECE = re.compile(r"\{\{|\}\}|\{([^{}]*)\}|[{}]|[^{}]+")


class Text:
    """Prose, with expressions in braces."""

    def __init__(self) -> None:
        self._pieces: list[str | Expression] = []

    def add_line(self, line: str, location: Location) -> None:
        for piece in _PIECE.finditer(f" {line}" if self._pieces else line):
            if piece[0] in ("{", "}"):
                raise Error("a brace has no partner; write {{ or }} for the sign itself", location)
            if piece[1] is not None:
                self._pieces.append(Expression(piece[1], location))
            else:
                self._pieces.append(piece[0][0] if piece[0] in ("{{", "}}") else piece[0])

    def filled(
        self, kernel: KernelFacts, here: InstructionFacts | None, subject: InstructionFacts | None
    ) -> str:
        return "".join(
            each if isinstance(each, str) else spelled(each, each.value(kernel, here, subject))
            for each in self._pieces
        )


def spelled(expression: Expression, value: Any) -> str:
    match value:
        case None:
            raise Error(f"`{expression.text}` has no value in this code", expression.location)
        case bool():
            return "yes" if value else "no"
        case tuple():
            return ", ".join(spelled(expression, each) for each in value)
        case InstructionFacts() | OperandFacts():
            return value.text
    return str(value)


class Task(StrEnum):
    """The value is the directive that sets it."""

    ASK = "ask"
    FIND = "find"
    WRITE = "write"
    DO = "do"


@dataclass(frozen=True)
class Step:
    title: str
    location: Location
    kernel: str  # the file
    settings: Settings
    stage: Stage
    inspector: Inspector | None
    at: Expression | None  # the first instruction that it fits gets the cursor, and is `here`
    text: Text
    task: Task | None
    question: Text
    check: Expression | None  # for ASK the answer, otherwise a condition
    start: Text  # what WRITE's line holds at first
    solution: Text  # for WRITE an instruction, for DO the keys
    hint: Text
    then: Text


@dataclass(frozen=True)
class Lesson:
    path: str
    title: str
    steps: tuple[Step, ...]
