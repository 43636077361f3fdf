"""The launch form: what its fields show, what is wrong with their texts, and what they change."""

import shlex
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

from backend.abi.signature import Parameter, ParameterKind
from backend.base.errors import Error
from backend.sim.control import DEFAULT_STEP_LIMIT
from gbetui.document.model import Unit
from gbetui.run.data.images import example_extents
from gbetui.run.data.values import lacks_type
from gbetui.run.launch_files.reading import saved_launch
from gbetui.run.resolve import first_guess
from gbetui.run.spec import (
    MAX_STEP_LIMIT,
    NO_FILE,
    Key,
    LaunchError,
    LaunchSpec,
    Sizes,
    parse_sizes,
)

_STEP_LIMIT = ("step_limit",)
_PROGRAM_DATA = ("program_data",)
_REGISTERS = ("registers",)
_SIZE_LABELS = {"global": "global size", "local": "local size", "offset": "global offset"}
_BUFFER_EXAMPLES = "1,2,3  zeros:64  fill:64:7  range:64  random:64:0:10  x.npy  x.csv  null"

Parts = Mapping[Key, str]  # as `LaunchSpec.parts` gives them


class LaunchField(NamedTuple):
    key: Key
    label: str
    hint: str
    text: str  # empty if it is left to inference
    guess: str  # what inference would try first


def fields_of(unit: Unit, spec: LaunchSpec) -> list[LaunchField]:
    """A wrong value is shown, so that it can be mended. A malformed launch file raises Error."""
    given = whole_spec(unit, spec)
    guessed = LaunchSpec()
    for attempt in (LaunchSpec(file=NO_FILE), given):
        with suppress(Error):
            guessed = first_guess(unit, attempt)
    texts = _texts(given)
    guesses = _texts(guessed) | {_STEP_LIMIT: str(DEFAULT_STEP_LIMIT)}
    rows: list[tuple[Key, str, str]] = []
    if unit.interface is None:
        rows.append((_REGISTERS, "registers", "r2:f=1,2,3  r4:d=range:8"))
    else:
        rows += [((name,), label, "X[,Y[,Z]]") for name, label in _SIZE_LABELS.items()]
        rows += [(("arguments", p.name), p.name, _hint(p)) for p in unit.interface.parameters]
    if given.program_data:
        rows.append((_PROGRAM_DATA, "program data", "the program-scope variables of a capture"))
    rows.append((_STEP_LIMIT, "step limit", "the instructions that one work-group may execute"))
    return [LaunchField(*row, texts.get(row[0], ""), guesses.get(row[0], "")) for row in rows]


def read_form(unit: Unit, texts: Mapping[Key, str]) -> tuple[LaunchSpec, dict[Key, str]]:
    """The spec of the fields that are right, and the problem of each of the others."""
    filled = {key: text.strip() for key, text in texts.items() if text.strip()}
    problems: dict[Key, str] = {}
    while True:
        try:
            spec = _spec(filled, NO_FILE)
            first_guess(unit, spec)
            return spec, problems
        except LaunchError as problem:
            key = _REGISTERS if problem.key[0] == "registers" else problem.key
            problems.setdefault(key, problem.message)
            if filled.pop(key, None) is None:  # the guess for an empty field is at fault
                return LaunchSpec(file=NO_FILE), problems


class _Change(NamedTuple):
    old: str  # in the file, when the change was made. Empty stands for a part that is left out
    new: str


class LaunchEdits:
    """What the form changed, on top of a launch file that others may save meanwhile.

    Parts that the form left alone stay the file's. Where both changed a part, the later one holds.
    """

    def __init__(self, unit: Unit, file: str | None, shown: Parts, wanted: Parts) -> None:
        """`shown` is what the file gave when the form opened, and `wanted` what the form holds."""
        self.unit = unit  # the latest build, against whose parameters the file is read
        self._file = file
        now = file_parts(unit, file)
        self._changes = {
            key: _Change(now.get(key, ""), wanted.get(key, ""))
            for key in differing_keys(shown, wanted)
        }

    def spec(self) -> LaunchSpec:
        """It reads the file again. A mistake there is left for the run to report."""
        try:
            parts = saved_launch(self.unit, self._file).spec.parts()
        except Error:
            return LaunchSpec(file=self._file)
        self._changes = {
            key: change for key, change in self._changes.items() if parts.get(key, "") == change.old
        }
        edited = {key: change.new for key, change in self._changes.items()}
        if all(edited.values()):
            return _spec(edited, self._file)
        # A spec can only add to its file, so one that takes a part away stands alone.
        return _spec({key: text for key, text in (parts | edited).items() if text}, NO_FILE)


def file_parts(unit: Unit, file: str | None) -> Parts:
    return saved_launch(unit, file).spec.parts()


def whole_spec(unit: Unit, spec: LaunchSpec) -> LaunchSpec:
    """With what its launch file adds."""
    return spec.over(saved_launch(unit, spec.file).spec, file=NO_FILE)


def differing_keys(first: Parts, second: Parts) -> list[Key]:
    return [key for key in {**first, **second} if first.get(key) != second.get(key)]


def _texts(spec: LaunchSpec) -> dict[Key, str]:
    pairs = (shlex.quote(f"{name}={text}") for name, text in spec.registers.items())
    return spec.parts() | {_REGISTERS: " ".join(pairs)}


def _hint(parameter: Parameter) -> str:
    if parameter.kind is ParameterKind.LOCAL:
        examples = "bytes, as in local:256"
    elif parameter.image:
        size = example_extents(parameter.image.kind)
        examples = f"x.png  x.npy  pattern:{size}  zeros:{size}  RGBA:unorm_int8:random:{size}"
    elif parameter.kind is ParameterKind.SAMPLER:
        examples = "clamp_to_edge,nearest  clamp,linear  repeat,linear,normalized"
    elif parameter.is_buffer and lacks_type(parameter, "ones:1"):
        examples = "numbers with their type, as in float:range:64  int:1,2,3  x.npy  null"
    elif parameter.is_buffer:
        examples = _BUFFER_EXAMPLES
    elif parameter.dtype:
        examples = "a number" if parameter.components == 1 else f"{parameter.components} numbers"
    else:
        examples = f"{parameter.size} bytes, as in int:1,2  float:0.5,2  raw:FILE"
    return f"{parameter.type_name}: {examples}".removeprefix(": ")


def _spec(texts: Parts, file: str | None) -> LaunchSpec:
    """The inverse of `LaunchSpec.parts`. The form has all registers in one field."""

    def sizes(name: str) -> Sizes | None:
        try:
            return parse_sizes(name, texts[name,]) if (name,) in texts else None
        except ValueError as problem:
            raise LaunchError((name,), str(problem)) from None

    def table(name: str) -> dict[str, str]:
        return {key[1]: text for key, text in texts.items() if key[:-1] == (name,)}

    return LaunchSpec(
        sizes("global"),
        sizes("local"),
        sizes("offset"),
        table("arguments"),
        table("registers") | _registers(texts.get(_REGISTERS, "")),
        _step_limit(texts[_STEP_LIMIT]) if _STEP_LIMIT in texts else None,
        file,
        texts.get(_PROGRAM_DATA),
    )


def _registers(text: str) -> dict[str, str]:
    try:
        return dict(word.split("=", 1) for word in shlex.split(text))
    except ValueError:
        raise LaunchError(_REGISTERS, "write NAME=VALUE for each, with spaces between") from None


def _step_limit(text: str) -> int:
    with suppress(ValueError):
        if 1 <= (limit := int(text.replace(",", ""))) <= MAX_STEP_LIMIT:
            return limit
    raise LaunchError(_STEP_LIMIT, "the step limit is a whole number from 1 up")
