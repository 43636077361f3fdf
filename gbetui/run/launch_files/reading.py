"""Launch files: finding the one for a kernel, and reading it if it is TOML.

There a kernel has its own table, over the keys at the file's top.
"""

import os
import re
import tomllib
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from backend.abi.launch import BufferFlag
from backend.base.errors import Error, Location
from backend.base.reading import decode_text, read_bytes
from gbetui.document.model import Unit
from gbetui.run.data.values import with_file_name
from gbetui.run.launch_files.build import ProgramKeys, program_keys
from gbetui.run.launch_files.dumps import is_replay_folder, replay_folder_of
from gbetui.run.launch_files.intercept import InterceptFolder
from gbetui.run.launch_files.oclgrind import SimFile
from gbetui.run.spec import (
    MAX_STEP_LIMIT,
    NO_FILE,
    Key,
    LaunchError,
    LaunchSpec,
    Sizes,
    is_sim_name,
    launch_file_beside,
)

VERSION = 1
_VALUE_TABLES = ("arguments", "registers")
KEYS = ("global", "local", "offset", "step_limit", "program_data", *_VALUE_TABLES)
KERNELS = "kernels"
INFERRED = "inferred"  # as a value: do not take this key from the top

_KERNEL_HEAD = re.compile(r"\b(?:__)?kernel\b[^;{]{1,4000}")
_LIKENESS = 0.75

Table = dict[str, Any]


class Entry(NamedTuple):
    spec: LaunchSpec = LaunchSpec()
    inferred: frozenset[Key] = frozenset()


@dataclass(frozen=True)
class SavedLaunch:
    """What a launch file gives one kernel."""

    path: str | None = None
    spec: LaunchSpec = LaunchSpec()  # noqa: RUF009 (it is immutable)
    line_of: Callable[[Key], int] = lambda key: 0
    buffer_flags: Mapping[int, BufferFlag] = field(default_factory=dict)  # by parameter

    def placed(self, problem: LaunchError, given: LaunchSpec) -> Error:
        """The problem with its line, unless its cause is not this file's."""
        if not self.path or problem.key not in self.spec.parts().keys() - given.parts():
            return problem
        return Error(problem.message, Location(self.path, self.line_of(problem.key)))


def saved_launch(unit: Unit, file: str | None) -> SavedLaunch:
    if file == NO_FILE:
        return SavedLaunch()
    if file is None and not os.path.isfile(launch_file_beside(unit.path)):
        folder = replay_folder_of(unit.path)
        spec = InterceptFolder(folder).launch_for(unit) if folder else LaunchSpec()
        return SavedLaunch(folder, spec) if spec.parts() else SavedLaunch()
    path = file or str(launch_file_beside(unit.path))
    if is_replay_folder(path):
        replay = InterceptFolder(path)
        if replay.kernel != unit.name:
            raise Error(f"it launches {replay.kernel}, not {unit.name}", Location(path))
        return SavedLaunch(path, replay.launch_for(unit))
    if is_sim_name(path):
        sim = SimFile(path)
        spec, lines = sim.launch_for(unit)
        return SavedLaunch(path, spec, lambda key: lines.get(key, 0), sim.buffer_flags())
    toml = TomlFile(path)
    spec = toml.spec_for(unit)
    if spec != LaunchSpec() or unit.name in toml.entries:
        own = (KERNELS, unit.name)
        return SavedLaunch(path, spec, lambda key: toml.line_of((*own, *key)) or toml.line_of(key))
    if file and toml.entries:
        message = f"it has no launch for {unit.name}, only for {', '.join(toml.entries)}"
        raise Error(message, Location(path))
    return SavedLaunch()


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
            self.common = self._entry(table, (), ("version", KERNELS, *ProgramKeys._fields)).spec
            self.program = program_keys(table, os.path.dirname(path))
            entries = _table(table, (KERNELS,))
            self.entries = {
                name: self._entry(_table(entries, (KERNELS, name)), (KERNELS, name))
                for name in entries
            }
        except LaunchError as problem:
            raise self._placed(problem) from None

    def spec_for(self, unit: Unit) -> LaunchSpec:
        scope = KernelScope(unit, self.path)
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
            if at and name in ProgramKeys._fields:
                message = f"{name} is for the whole program, so it goes at the top of the file"
                raise LaunchError((*at, name), message)
            if name not in (known := (*other_keys, *KEYS)):
                message = f"unknown key {name!r}; the keys are {', '.join(known)}"
                raise LaunchError((*at, name), message)
        plain_keys = [name for name in table if name not in (*other_keys, *_VALUE_TABLES)]
        inferred: list[Key] = [(name,) for name in plain_keys if table[name] == INFERRED]
        spec = self._spec({name: table[name] for name in table if (name,) not in inferred}, at)
        inferred += [key for key, text in spec.parts().items() if text == INFERRED]
        return Entry(spec.without(inferred), frozenset(inferred))

    def _spec(self, table: Table, at: Key) -> LaunchSpec:
        limit = table.get("step_limit")
        if limit is not None and (type(limit) is not int or not 1 <= limit <= MAX_STEP_LIMIT):
            raise LaunchError((*at, "step_limit"), "step_limit must be a whole number from 1 up")
        data = table.get("program_data", "")
        if not isinstance(data, str):
            raise LaunchError((*at, "program_data"), "program_data must be the name of a file")
        return LaunchSpec(
            _sizes(table, (*at, "global"), least=1),
            _sizes(table, (*at, "local"), least=1),
            _sizes(table, (*at, "offset"), least=0),
            self._values(table, (*at, "arguments")),
            self._values(table, (*at, "registers")),
            limit,
            program_data=os.path.join(os.path.dirname(self.path), data) if data else None,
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


class KernelScope:
    """The kernels that a launch file may speak of.

    These are the program's, and those of the sources beside the file: a listing holds only one
    kernel of its source, and build options may leave some out.
    """

    def __init__(self, unit: Unit, launch_file: str) -> None:
        self._unit = unit
        self._launch_file = Path(launch_file)

    def refuse_other_kernels(self, names: Collection[str]) -> None:
        unit = self._unit
        for name in names:
            if name == unit.name or name in unit.siblings or self._is_declared(name, r"\s*\("):
                continue
            # Only source lists all its kernels. Without it, only a likeness betrays a misspelling.
            is_alike = get_close_matches(name.lower(), [unit.name.lower()], cutoff=_LIKENESS)
            if unit.siblings or (is_alike and unit.name not in names):
                known = ", ".join(unit.siblings or [unit.name])
                message = f"no kernel is named {name!r}; {Path(unit.path).name} has {known}"
                raise LaunchError((KERNELS, name), message)

    def merged(self, top: LaunchSpec, entry: Entry) -> LaunchSpec:
        """The entry over the top keys. An argument of no kernel stays, for `resolve` to report."""
        own = {each.name for each in self._unit.build.parameters}
        for key in entry.inferred:
            if key[0] == "arguments" and key[1] not in own:
                message = f"{self._unit.name} has no parameter {key[1]!r}"
                raise LaunchError((KERNELS, self._unit.name, *key), message)
        foreign = filter(self._any_kernel_has, top.arguments.keys() - own)
        others = [("arguments", name) for name in foreign]
        left_out = [*others, *entry.inferred, *_unfit_sizes(top, entry.spec)]
        return entry.spec.over(top.without(left_out))

    def _any_kernel_has(self, parameter: str) -> bool:
        lists = self._unit.siblings.values()
        is_sibling = any(each.name == parameter for parameters in lists for each in parameters)
        return is_sibling or self._is_declared(parameter, r"\s*[,)\[]")

    def _is_declared(self, name: str, followed_by: str) -> bool:
        return re.search(rf"\b{re.escape(name)}{followed_by}", self._kernel_heads) is not None

    @cached_property
    def _kernel_heads(self) -> str:
        own = self._launch_file.with_suffix("").with_suffix(".cl")
        heads: list[str] = []
        for path in [own] if own.is_file() else self._launch_file.parent.glob("*.cl"):
            with suppress(Error):
                heads += _KERNEL_HEAD.findall(decode_text(read_bytes(path)) or "")
        return "\n".join(heads)


def _unfit_sizes(top: LaunchSpec, own: LaunchSpec) -> list[Key]:
    """Sizes at the top that belong to another range than the one which the kernel has."""
    dimensions = {len(size) for size in own.sizes.values()}
    unfit = [name for name, size in top.sizes.items() if dimensions - {len(size)}]
    if top.global_size and top.local_size and own.global_size:
        pairs = zip(own.global_size, top.local_size, strict=False)
        if any(whole % group for whole, group in pairs):
            unfit.append("local")
    return [(name,) for name in unfit]
