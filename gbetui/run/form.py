"""A launch as the fields of a form: what each one shows, and what is wrong with what was typed."""

import shlex
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

from backend.abi.signature import Parameter, ParameterKind
from backend.base.errors import Error
from backend.sim.control import DEFAULT_STEP_LIMIT
from gbetui.document.model import Unit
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
_REGISTERS = ("registers",)
_SIZE_LABELS = {"global": "global size", "local": "local size", "offset": "global offset"}
_BUFFER_EXAMPLES = "1,2,3  zeros:64  fill:64:7  range:64  random:64:0:10  x.npy  x.csv  null"


class LaunchField(NamedTuple):
    key: Key
    label: str
    hint: str
    text: str  # empty if it is left to inference
    guess: str  # what inference would try first


def fields_of(unit: Unit, spec: LaunchSpec) -> list[LaunchField]:
    """A wrong value is shown, so that it can be mended. A malformed launch file raises Error."""
    given = spec.over(saved_launch(unit, spec.file).spec, file=NO_FILE)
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
    rows.append((_STEP_LIMIT, "step limit", "the instructions that one work-group may execute"))
    return [LaunchField(*row, texts.get(row[0], ""), guesses.get(row[0], "")) for row in rows]


def read_form(unit: Unit, texts: Mapping[Key, str]) -> tuple[LaunchSpec, dict[Key, str]]:
    """The spec of the fields that are right, and the problem of each of the others."""
    filled = {key: text.strip() for key, text in texts.items() if text.strip()}
    problems: dict[Key, str] = {}
    while True:
        try:
            spec = _spec(filled)
            first_guess(unit, spec)
            return spec, problems
        except LaunchError as problem:
            key = _REGISTERS if problem.key[0] == "registers" else problem.key
            problems.setdefault(key, problem.message)
            if filled.pop(key, None) is None:  # the guess for an empty field is at fault
                return LaunchSpec(file=NO_FILE), problems


def _texts(spec: LaunchSpec) -> dict[Key, str]:
    pairs = (shlex.quote(f"{name}={text}") for name, text in spec.registers.items())
    return spec.parts() | {_REGISTERS: " ".join(pairs)}


def _hint(parameter: Parameter) -> str:
    if parameter.kind is ParameterKind.LOCAL:
        examples = "bytes, as in local:256"
    elif parameter.is_buffer and lacks_type(parameter, "ones:1"):
        examples = "numbers with their type, as in float:range:64  int:1,2,3  x.npy  null"
    elif parameter.is_buffer:
        examples = _BUFFER_EXAMPLES
    elif parameter.dtype:
        examples = "a number" if parameter.components == 1 else f"{parameter.components} numbers"
    else:
        examples = f"{parameter.size} bytes, as in int:1,2  float:0.5,2  raw:FILE"
    return f"{parameter.type_name}: {examples}".removeprefix(": ")


def _spec(texts: Mapping[Key, str]) -> LaunchSpec:
    def sizes(name: str) -> Sizes | None:
        try:
            return parse_sizes(name, texts[name,]) if (name,) in texts else None
        except ValueError as problem:
            raise LaunchError((name,), str(problem)) from None

    return LaunchSpec(
        sizes("global"),
        sizes("local"),
        sizes("offset"),
        {key[1]: text for key, text in texts.items() if key[0] == "arguments"},
        _registers(texts.get(_REGISTERS, "")),
        _step_limit(texts[_STEP_LIMIT]) if _STEP_LIMIT in texts else None,
        NO_FILE,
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
