"""The one check on an output's name, for every command and screen that writes a file."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from backend.base.errors import Error, Location
from backend.base.files import is_read_only
from backend.base.reading import decode_text, read_bytes
from gbetui.document.kinds import is_source_name
from gbetui.document.model import Document
from gbetui.run.launch_files.dumps import is_replay_folder, replay_folder_of
from gbetui.run.spec import NO_FILE, LaunchSpec, is_sim_name, launch_file_beside

_LAUNCH_SUFFIXES = (".toml", ".sim")
_ASSEMBLY_SUFFIXES = (".asm", ".s")


def refuse_bad_output(out: str, inputs: Iterable[str], is_assembly: bool = False) -> None:
    """Call it before any long work. Only assembly may take the place of a source file."""
    place = Location(out or ".")
    if "\0" in out or os.path.isdir(out or "."):
        raise Error("the output is a folder; name a file", place)
    if not os.path.isdir(os.path.dirname(out) or "."):
        raise Error("the output's folder does not exist", place)
    exists = os.path.exists(out)
    for path in inputs if exists else ():
        if is_same_file(path, out):
            raise Error(f"the output would overwrite the input {path}", place)
    for name in (out.lower(), os.path.realpath(out).lower()):
        if name.endswith(_LAUNCH_SUFFIXES):
            harm = "would overwrite" if exists else "has the name of"
            raise Error(f"the output {harm} a launch file", place)
        is_own_kind = is_assembly and name.endswith(_ASSEMBLY_SUFFIXES)
        if exists and is_source_name(name) and not is_own_kind:
            raise Error("the output would overwrite a source file", place)
    if is_read_only(Path(out)):
        raise Error("the output would overwrite a read-only file", place)


def is_same_file(first: str, second: str) -> bool:
    with suppress(OSError, ValueError):
        return os.path.samefile(first, second)
    return False


def inputs_of(document: Document, spec: LaunchSpec | None = None) -> Iterator[str]:
    yield document.path
    yield from document.sources
    yield from launch_inputs(document.path, spec or LaunchSpec())


def launch_inputs(source_path: str, spec: LaunchSpec) -> Iterator[str]:
    """Launch files, and the data that they name: also for other kernels, and if overridden."""
    yield from _data_files([*spec.arguments.values(), *spec.registers.values()], "")
    for folder in filter(None, (spec.file, replay_folder_of(source_path))):
        if is_replay_folder(folder):
            yield from map(str, Path(folder).rglob("*"))
    for path in (spec.file, str(launch_file_beside(source_path))):
        if path and path != NO_FILE and os.path.isfile(path):
            yield path
            yield from _data_files(_strings_in_launch_file(path), os.path.dirname(path))


def _data_files(values: list[str], folder: str) -> Iterator[str]:
    if values:
        from gbetui.run.data.values import array_file  # it needs numpy

        files = filter(None, map(array_file, values))
        yield from (os.path.join(folder, file) for file in files)


def _strings_in_launch_file(path: str) -> list[str]:
    """Line by line if need be, since a file with a mistake still names its data."""
    if is_sim_name(path):
        return []
    try:
        text = decode_text(read_bytes(Path(path))) or ""
    except Error:
        return []
    import tomllib  # most builds have no launch file

    with suppress(ValueError, RecursionError):
        return [*_strings(tomllib.loads(text))]
    found: list[str] = []
    for line in text.split("\n"):
        with suppress(ValueError, RecursionError):
            found += _strings(tomllib.loads(line))
    return found


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        for each in value.values():
            yield from _strings(each)
