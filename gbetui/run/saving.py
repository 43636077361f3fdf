"""Writing one kernel's launch into its TOML file, and leaving all else there as it was."""

import os
import re
import tomllib
from collections.abc import Mapping, MutableMapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from backend.base.errors import Error, Location
from backend.base.files import write_atomically
from backend.base.reading import encode_like, read_bytes
from gbetui.document.model import Unit
from gbetui.run.data.values import with_file_name
from gbetui.run.launch_files.reading import (
    INFERRED,
    KERNELS,
    VERSION,
    Entry,
    KernelScope,
    Table,
    TomlFile,
    value_text,
)
from gbetui.run.resolve import first_guess
from gbetui.run.spec import NO_FILE, LaunchError, LaunchSpec, launch_file_beside

_NEW_FILE = f"# Launches for gbetui. Whatever is left out is inferred.\nversion = {VERSION}\n"
_PLAIN_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,17})(\.[0-9]+)?")


def stored_bytes(unit: Unit) -> bytes:
    """Those of the file that `save_launch` writes; none if it does not exist."""
    path = launch_file_beside(unit.path)
    return read_bytes(path) if path.exists() else b""


def save_launch(unit: Unit, spec: LaunchSpec, expected: bytes | None = None) -> Path:
    """Raises Error, and writes nothing, if the spec or the file as it stands has a mistake.

    Likewise if the file no longer has the `expected` bytes, on which the spec rests.
    """
    first_guess(unit, spec.over(LaunchSpec(), file=NO_FILE))
    path = launch_file_beside(unit.path)
    old = TomlFile(str(path)) if path.exists() else None
    entry = _entry_for(unit, spec, old) if old else Entry(spec)
    text = _with_entry(old.text if old else _NEW_FILE, unit.name, entry_table(entry, path.parent))
    if text is None:
        message = f"cannot save into this layout; give the kernel a [{KERNELS}.{unit.name}] table"
        raise Error(message, Location(str(path)))
    if expected is not None and stored_bytes(unit) != expected:
        raise Error("another program has just changed it; save again", Location(str(path)))
    write_atomically(path, encode_like(text, old.data if old else b""))
    return path


def _entry_for(unit: Unit, spec: LaunchSpec, file: TomlFile) -> Entry:
    """The entry that gives `spec` once it is merged with the keys at the file's top."""
    file.spec_for(unit)  # which raises for a table that matches no kernel
    wanted = spec.parts()
    stated = file.entries.get(unit.name, Entry()).spec.parts()
    inherited = [
        key
        for key, text in file.common.parts().items()
        if wanted.get(key) == text and key not in stated
    ]
    own = spec.without(inherited)
    merged = KernelScope(unit, file.path).merged(file.common, Entry(own))
    known = {each.name for each in unit.build.parameters}
    strays = [("arguments", name) for name in merged.arguments.keys() - known]
    return Entry(own, frozenset(merged.without(strays).parts().keys() - wanted.keys()))


def _with_entry(text: str, kernel: str, entry: Table) -> str | None:
    """A new table can swallow the dotted keys below it, so a second reader checks the result."""
    wanted = tomllib.loads(text)
    wanted.setdefault(KERNELS, {})[kernel] = entry
    for is_inline in (False, True):
        with suppress(ValueError, TOMLKitError):
            document = tomlkit.parse(text)
            kernels = document.setdefault(KERNELS, tomlkit.table(is_super_table=True))
            _update(_child(kernels, kernel, is_inline), entry, is_inline)
            if _meaning(tomllib.loads(edited := tomlkit.dumps(document))) == _meaning(wanted):
                return edited
    return None


def entry_table(entry: Entry, folder: Path) -> Table:
    def from_folder(file: str) -> str:
        is_apart = os.path.isabs(file) and not Path(file).is_relative_to(folder.absolute())
        return file if is_apart else os.path.relpath(file, folder)

    spec = entry.spec
    table: Table = {name: [*size] for name, size in spec.sizes.items()}
    if spec.step_limit:
        table["step_limit"] = spec.step_limit
    if spec.program_data:
        table["program_data"] = from_folder(spec.program_data)
    for key, values in (("arguments", spec.arguments), ("registers", spec.registers)):
        if values:
            texts = {name: with_file_name(text, from_folder) for name, text in values.items()}
            table[key] = {name: _typed(text) for name, text in texts.items()}
    for *parents, name in sorted(entry.inferred):
        (table.setdefault(parents[0], {}) if parents else table)[name] = INFERRED
    return table


def _typed(text: str) -> object:
    """Numbers go without quotes, where they read back as the same text."""
    words = text.split(",")
    with suppress(ValueError):
        if all(map(_PLAIN_NUMBER.fullmatch, words)):
            numbers = [float(word) if "." in word else int(word) for word in words]
            if value_text(numbers, ("",)) == text:
                return numbers if len(numbers) > 1 else numbers[0]
    return text


def _child(table: MutableMapping[str, Any], key: str, is_inline: bool) -> Any:
    if key not in table:
        table[key] = tomlkit.inline_table() if is_inline else tomlkit.table()
    return table[key]


def _update(table: Any, wanted: Table, is_inline: bool) -> None:
    """A value that stays the same keeps its spelling, and one that changes keeps its comment."""
    for key in [key for key in table if key not in wanted]:
        if isinstance(table[key], Mapping):
            _update(table[key], {}, is_inline)  # the table may hold comments
        else:
            del table[key]
    for key, value in wanted.items():
        if isinstance(value, dict):
            _update(_child(table, key, is_inline), value, is_inline)
        elif key not in table or _meaning(table[key].unwrap()) != _meaning(value):
            table[key] = value


def _meaning(value: object) -> object:
    """The same for `4`, `[4]` and `"4"`, and with or without empty tables."""
    if isinstance(value, dict):
        return {key: inner for key, each in value.items() if (inner := _meaning(each))}
    with suppress(LaunchError):  # as for the keys of the whole program, which saving leaves alone
        return value_text(value, ("",))
    return value
