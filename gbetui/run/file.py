"""Launch files: finding the one for a kernel, and reading it if it is TOML."""

import os
import re
import tomllib
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from backend.abi.launch import BufferFlag
from backend.base.errors import Error
from backend.base.location import Location
from backend.base.reading import decode_text, read_bytes
from gbetui.document.model import Unit
from gbetui.run.entries import INFERRED, KERNELS, Entry, Scope
from gbetui.run.mistakes import LaunchError
from gbetui.run.request import (
    MAX_STEP_LIMIT,
    NO_FILE,
    Key,
    Request,
    Sizes,
    is_sim_name,
    launch_file_beside,
)
from gbetui.run.sim_file import SimFile
from gbetui.run.values import with_file_name

VERSION = 1
_VALUE_TABLES = ("arguments", "registers")
KEYS = ("global", "local", "offset", "step_limit", *_VALUE_TABLES)

Table = dict[str, Any]


@dataclass(frozen=True)
class Saved:
    """What a launch file gives one kernel."""

    path: str | None = None
    request: Request = Request()  # noqa: RUF009 (it is immutable)
    line_of: Callable[[Key], int] = lambda key: 0
    buffer_flags: Mapping[int, BufferFlag] = field(default_factory=dict)  # by parameter

    def placed(self, problem: LaunchError, given: Request) -> Error:
        """The problem with its line, unless its cause is not this file's."""
        if not self.path or problem.key not in self.request.parts().keys() - given.parts():
            return problem
        return Error(problem.message, Location(self.path, self.line_of(problem.key)))


def usual_path(unit: Unit) -> Path:
    return launch_file_beside(unit.path)


def saved_launch(unit: Unit, file: str | None) -> Saved:
    if file == NO_FILE or (file is None and not os.path.isfile(usual_path(unit))):
        return Saved()
    path = file or str(usual_path(unit))
    if is_sim_name(path):
        sim = SimFile(path)
        request, lines = sim.launch_for(unit)
        return Saved(path, request, lambda key: lines.get(key, 0), sim.buffer_flags())
    toml = TomlFile(path)
    request = toml.request_for(unit)
    if request != Request() or unit.name in toml.entries:
        own = (KERNELS, unit.name)
        return Saved(path, request, lambda key: toml.line_of((*own, *key)) or toml.line_of(key))
    if file and toml.entries:
        message = f"it has no launch for {unit.name}, only for {', '.join(toml.entries)}"
        raise Error(message, Location(path))
    return Saved()


class TomlFile:
    """Raises Error for a mistake in any entry. Those of values show only against a kernel."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.data = read_bytes(Path(path))
        self.text = decode_text(self.data) or ""
        try:
            table = tomllib.loads(self.text)
        except (ValueError, RecursionError) as problem:
            raise self._syntax_error(str(problem)) from None
        try:
            _check_version(table)
            self.common = self._entry(table, (), ("version", KERNELS)).request
            entries = _table(table, (KERNELS,))
            self.entries = {
                name: self._entry(_table(entries, (KERNELS, name)), (KERNELS, name))
                for name in entries
            }
        except LaunchError as problem:
            raise self._placed(problem) from None

    def request_for(self, unit: Unit) -> Request:
        scope = Scope(unit, self.path)
        try:
            scope.refuse_other_kernels(self.entries)
            return scope.merged(self.common, self.entries.get(unit.name, Entry()))
        except LaunchError as problem:
            raise self._placed(problem) from None

    def line_of(self, key: Key) -> int:
        """TOML's reader keeps no places. A key is defined on the last line that it is new to."""
        if not _holds(tomllib.loads(self.text), key):
            return 0
        lines = self.text.split("\n")
        found = 0
        for number, line in enumerate(lines):
            if key[-1] in line:
                with suppress(ValueError):  # the line continues a value
                    if _holds(tomllib.loads("\n".join(lines[:number])), key):
                        break
                    found = number + 1
        return found

    def _placed(self, problem: LaunchError) -> Error:
        place = Location(self.path, self.line_of(problem.key) or 1)
        return Error(f"bad launch file: {problem.message}", place)

    def _syntax_error(self, text: str) -> Error:
        cause = text
        line = self.text.rstrip().count("\n") + 1
        column = 0
        if match := re.fullmatch(r"(.*) \(at line (\d+), column (\d+)\)", text, re.DOTALL):
            cause = match[1]
            line = int(match[2])
            column = int(match[3])
        if cause == "Invalid value":
            cause += '; text needs quotes, as in x = "zeros:64"'
        return Error(f"bad launch file: {cause}", Location(self.path, line, column))

    def _entry(self, table: Table, at: Key, other_keys: tuple[str, ...] = ()) -> Entry:
        for name in table:
            if name not in (known := (*other_keys, *KEYS)):
                message = f"unknown key {name!r}; the keys are {', '.join(known)}"
                raise LaunchError((*at, name), message)
        plain_keys = [name for name in table if name not in (*other_keys, *_VALUE_TABLES)]
        inferred: list[Key] = [(name,) for name in plain_keys if table[name] == INFERRED]
        request = self._request(
            {name: table[name] for name in table if (name,) not in inferred}, at
        )
        inferred += [key for key, text in request.parts().items() if text == INFERRED]
        return Entry(request.without(inferred), frozenset(inferred))

    def _request(self, table: Table, at: Key) -> Request:
        limit = table.get("step_limit")
        if limit is not None and (type(limit) is not int or not 1 <= limit <= MAX_STEP_LIMIT):
            raise LaunchError((*at, "step_limit"), "step_limit must be a whole number from 1 up")
        return Request(
            _sizes(table, (*at, "global"), least=1),
            _sizes(table, (*at, "local"), least=1),
            _sizes(table, (*at, "offset"), least=0),
            self._values(table, (*at, "arguments")),
            self._values(table, (*at, "registers")),
            limit,
        )

    def _values(self, table: Table, key: Key) -> dict[str, str]:
        folder = os.path.dirname(self.path)  # data files are named from here
        return {
            name: with_file_name(value_text(value, (*key, name)), lambda f: os.path.join(folder, f))
            for name, value in _table(table, key).items()
        }


def value_text(value: object, key: Key) -> str:
    if isinstance(value, str):
        return value
    numbers = value if isinstance(value, list) else [value]
    if not numbers or any(type(number) not in (int, float) for number in numbers):
        raise LaunchError(key, f"{key[-1]} must be a number, a list of numbers or a string")
    return ",".join(map(repr, numbers))


def _check_version(table: Table) -> None:
    if "version" not in table:
        raise LaunchError(("version",), f"it must begin with version = {VERSION}")
    if type(table["version"]) is not int or table["version"] != VERSION:
        message = f"its version is {table['version']!r}, and gbetui reads {VERSION}"
        raise LaunchError(("version",), message)


def _table(parent: Table, key: Key) -> Table:
    table = parent.get(key[-1], {})
    if not isinstance(table, dict):
        raise LaunchError(key, f"{key[-1]} must be a table: [{'.'.join(key)}]")
    return table


def _sizes(table: Table, key: Key, least: int) -> Sizes | None:
    if key[-1] not in table:
        return None
    sizes = value if isinstance(value := table[key[-1]], list) else [value]
    if not 1 <= len(sizes) <= 3 or any(type(size) is not int or size < least for size in sizes):
        raise LaunchError(key, f"{key[-1]} must be one to three whole numbers from {least} up")
    return tuple(sizes)


def _holds(table: object, key: Key) -> bool:
    return not key or (
        isinstance(table, dict) and key[0] in table and _holds(table[key[0]], key[1:])
    )
