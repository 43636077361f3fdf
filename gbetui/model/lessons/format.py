"""A lesson, and the reader of its file. docs/lessons.md describes the format."""

import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from backend.base.errors import Error, Location
from backend.base.reading import decode_text, read_bytes
from gbetui.document.settings import Settings, Stage, pass_names, split_options
from gbetui.model.lessons.expressions import LessonExpression
from gbetui.model.lessons.facts import InstructionFacts, KernelFacts, OperandFacts
from gbetui.model.lessons.old_keys import migrated_solution, migrated_text
from gbetui.model.sheet import DEBUGGER_INSPECTORS, Inspector

FORMAT_VERSION = 2
_VERSION_WITH_OLD_KEYS = 1
_MAX_CHARACTERS = 100_000
# These hold until a later step sets them again.
_LASTING = ("kernel", "simd", "fault", "without", "options", "stage")
_PIECE = re.compile(r"\{\{|\}\}|\{([^{}]*)\}|[{}]|[^{}]+")


class Text:
    """Prose, with expressions in braces."""

    def __init__(self, value: "_Value | None") -> None:
        self._pieces: list[str | LessonExpression] = []
        for line, location in value.lines if value else ():
            self._add_line(line, location)

    def _add_line(self, line: str, location: Location) -> None:
        for piece in _PIECE.finditer(f" {line}" if self._pieces else line):
            if piece[0] in ("{", "}"):
                raise Error("a brace has no partner; write {{ or }} for the sign itself", location)
            if piece[1] is not None:
                self._pieces.append(LessonExpression(piece[1], location))
            else:
                self._pieces.append(piece[0][0] if piece[0] in ("{{", "}}") else piece[0])

    def filled(
        self, kernel: KernelFacts, here: InstructionFacts | None, current: InstructionFacts | None
    ) -> str:
        return "".join(
            each if isinstance(each, str) else spelled(each, each.value(kernel, here, current))
            for each in self._pieces
        )


def spelled(expression: LessonExpression, value: Any) -> str:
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
class LessonStep:
    title: str
    location: Location
    kernel: str  # the file
    settings: Settings
    stage: Stage
    inspector: Inspector | None
    at: LessonExpression | None  # the first instruction that it fits gets the cursor, and is `here`
    text: Text
    task: Task | None
    question: Text
    check: LessonExpression | None  # for ASK the answer, otherwise a condition
    start: Text  # what WRITE's line holds at first
    solution: Text  # for WRITE an instruction, for DO the keys
    hint: Text
    then: Text


@dataclass(frozen=True)
class Lesson:
    path: str
    title: str
    steps: tuple[LessonStep, ...]


_NEEDS = {
    Task.ASK: ("answer",),
    Task.FIND: ("check",),
    Task.WRITE: ("check", "solution"),
    Task.DO: ("check", "solution"),
}
_OF_TASKS = ("answer", "check", "solution", "start", "hint", "then")
DIRECTIVES = (*_LASTING, "inspector", "at", *Task, *_OF_TASKS)
_STAGES = {stage.name.lower(): stage for stage in Stage}
_INSPECTORS = {each.name.lower(): each for each in Inspector if each not in DEBUGGER_INSPECTORS}

Chosen = TypeVar("Chosen")


@dataclass
class _Value:
    """A directive's text, which indented lines continue."""

    lines: list[tuple[str, Location]] = field(default_factory=list)

    @property
    def words(self) -> str:
        return " ".join(line for line, _ in self.lines)

    @property
    def place(self) -> Location:
        return self.lines[0][1]

    def rewrite(self, change: Callable[[str], str]) -> None:
        changed = change("\n".join(line for line, _ in self.lines)).split("\n")
        self.lines = [(new, place) for new, (_, place) in zip(changed, self.lines, strict=False)]


@dataclass
class _Section:
    title: str
    location: Location
    prose: _Value = field(default_factory=_Value)
    values: dict[str, _Value] = field(default_factory=dict)


def read_lesson(path: str) -> Lesson:
    text = decode_text(read_bytes(Path(path)))
    if text is None or len(text) > _MAX_CHARACTERS:
        raise Error(f"a lesson is text, of at most {_MAX_CHARACTERS:,} characters", Location(path))
    head, *sections = _sections(text, path)
    if not sections:
        raise Error("the lesson has no step; start one with `## TITLE`", head.location)
    for name, value in head.values.items():
        if name not in _LASTING:
            raise Error(f"@{name} belongs in a step, after `## TITLE`", value.place)
    lasting = head.values
    steps = []
    for section in sections:
        lasting = lasting | {n: value for n, value in section.values.items() if n in _LASTING}
        steps.append(_step(section, lasting | section.values))
    return Lesson(path, head.title, tuple(steps))


def _sections(text: str, path: str) -> list[_Section]:
    first, *lines = text.split("\n")
    has_old_keys = first.split() == ["@lesson", str(_VERSION_WITH_OLD_KEYS)]
    if first.split() != ["@lesson", str(FORMAT_VERSION)] and not has_old_keys:
        is_other = first.startswith("@lesson ")
        cause = f"this gbetui reads up to version {FORMAT_VERSION}, so " if is_other else ""
        raise Error(f"{cause}the first line must be `@lesson {FORMAT_VERSION}`", Location(path, 1))
    sections: list[_Section] = []
    continued: _Value | None = None
    for number, line in enumerate(lines, 2):
        place = Location(path, number)
        word, _, rest = line.replace("\t", " ").partition(" ")
        if not line.strip() or line.startswith("//"):
            continue
        if word == ("##" if sections else "#") and rest.strip():
            sections.append(_Section(rest.strip(), place))
            continued = None
        elif not sections or word.startswith("#"):
            raise Error(f"expected `{'##' if sections else '#'} TITLE`", place)
        elif word.startswith("@"):
            continued = _add_directive(sections[-1], word[1:], rest.strip(), place)
        else:
            continued = continued if not word else None
            (continued or sections[-1].prose).lines.append((line.strip(), place))
    if not sections:
        raise Error("the lesson has no `# TITLE`", Location(path, 1))
    for section in sections if has_old_keys else ():
        _migrate_keys(section)
    return sections


def _migrate_keys(section: _Section) -> None:
    """Each text keeps its lines, so that a mistake is still reported where it stands."""
    values = section.values
    solution = values.get("solution") if Task.DO in values else None
    pressed = solution.words if solution else ""
    if solution:
        solution.rewrite(migrated_solution)
    for text in [section.prose, *(values[n] for n in (*Task, "hint", "then") if n in values)]:
        text.rewrite(partial(migrated_text, pressed=pressed))


def _add_directive(section: _Section, name: str, text: str, place: Location) -> _Value:
    if name not in DIRECTIVES:
        raise Error(f"unknown directive @{name}; there are @{', @'.join(DIRECTIVES)}", place)
    if name in section.values:
        raise Error(f"@{name} is already given on line {section.values[name].place.line}", place)
    if not text and name != "options":
        raise Error(f"@{name} needs a value", place)
    return section.values.setdefault(name, _Value([(text, place)]))


def _step(section: _Section, values: Mapping[str, _Value]) -> LessonStep:
    def expression(*names: str) -> LessonExpression | None:
        value = next((values[name] for name in names if name in values), None)
        return LessonExpression(value.words, value.place) if value else None

    if "kernel" not in values:
        raise Error("the step has no code to show; give `@kernel FILE`", section.location)
    kernel = os.path.join(os.path.dirname(section.location.file), values["kernel"].words)
    if not os.path.isfile(kernel):
        raise Error(f"there is no file {kernel}", values["kernel"].place)
    task = _task(values)
    return LessonStep(
        title=section.title,
        location=section.location,
        kernel=kernel,
        settings=_settings(values),
        stage=_chosen(values, "stage", _STAGES) or Stage.REGS,
        inspector=_chosen(values, "inspector", _INSPECTORS),
        at=expression("at"),
        text=Text(section.prose),
        task=task,
        question=Text(values[task] if task else None),
        check=expression("answer", "check"),
        start=Text(values.get("start")),
        solution=Text(values.get("solution")),
        hint=Text(values.get("hint")),
        then=Text(values.get("then")),
    )


def _task(values: Mapping[str, _Value]) -> Task | None:
    tasks = [Task(name) for name in values if name in _NEEDS]
    task = tasks[0] if tasks else None
    if len(tasks) > 1:
        raise Error(f"a step has one task, and this one has @{task}", values[tasks[1]].place)
    allowed = [*_NEEDS[task], "hint", "then"] if task else []
    if task is Task.WRITE:
        allowed.append("start")
    for name in _OF_TASKS:
        if name in values and name not in allowed:
            where = f"with @{task}" if task else "in a step without a task"
            raise Error(f"@{name} has no use {where}", values[name].place)
        if task and name in _NEEDS[task] and name not in values:
            raise Error(f"@{task} needs @{name}", values[task].place)
    return task


def _chosen(
    values: Mapping[str, _Value], name: str, choices: Mapping[str, Chosen]
) -> Chosen | None:
    if name in values and values[name].words.lower() not in choices:
        raise Error(f"@{name} takes one of {', '.join(choices)}", values[name].place)
    return choices[values[name].words.lower()] if name in values else None


def _settings(values: Mapping[str, _Value]) -> Settings:
    from backend.diagnose.faults import FAULTS

    try:
        options = split_options(values["options"].words) if "options" in values else ()
    except ValueError as problem:
        raise Error(f"cannot read the options: {problem}", values["options"].place) from None
    faults: dict[str, str | None] = {"none": None, **{name: name for name in FAULTS}}
    simd = _chosen(values, "simd", {"8": 8, "16": 16, "32": 32, "auto": None})
    fault = _chosen(values, "fault", faults)
    without = _without(values.get("without"))
    return Settings(options, simd=simd, fault=fault, without=without)


def _without(value: _Value | None) -> tuple[str, ...]:
    from backend.pipeline import ALL_OPTIONAL, optional_passes

    if value is None or value.words == "none":
        return ()
    names = pass_names([value.words])
    known = [ALL_OPTIONAL, *optional_passes()]
    if not {*names} <= {*known}:
        raise Error(f"@without takes none, or any of {', '.join(known)}", value.place)
    return names
