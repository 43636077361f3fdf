"""What a path stands for: a file with its stored settings, one launch's folder, or a list of them.

The app's first frame waits for this, so it imports nothing slow.
"""

import os
import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from backend.base.errors import Error, Location
from backend.base.wording import counted
from gbetui.run.capture.options import run_of
from gbetui.run.capture.record import RECORD_NAME, CaptureRecord, read_record
from gbetui.run.launch_files import dumps
from gbetui.run.launch_files.build import ProgramKeys, may_have_program_keys
from gbetui.run.spec import NO_FILE, is_sim_name, launch_file_beside

_REPLAY = "Replay"  # the intercept layer's folder of launches
_NAMED_IN_ERROR = 5
_SHADER_FILES = {
    ".progbin": "Intel's binary, with all of the program's kernels",
    ".cl": "the source, with its build options",
    ".spv": "the SPIR-V",
}
_KERNEL_LINE = re.compile(rb"//\.kernel (\S+)")


class Entry(NamedTuple):
    """One row of a folder's list."""

    path: str
    kernel: str  # empty where it is not known
    description: str

    @property
    def name(self) -> str:
        return os.path.basename(self.path)


class Opening(NamedTuple):
    path: str  # a file
    kernel: str | None = None
    is_launch: bool = False  # a folder gave it
    record: CaptureRecord | None = None


def is_launch_folder(folder: str) -> bool:
    return os.path.isfile(os.path.join(folder, RECORD_NAME)) or dumps.is_replay_folder(folder)


def marks_folder(name: str) -> bool:
    """Whether a folder that has an entry of this name is likely to open."""
    is_launch = run_of(name) or name.startswith("Enqueue_")
    return bool(
        name in (RECORD_NAME, dumps.KERNEL_NAME) or is_launch or dumps.SHADER_DUMP.match(name)
    )


def opening_of(path: str, kernel: str | None) -> Opening:
    """A list of several launches is an error. Of IGC's dumps of one program, the binary opens."""
    if not os.path.isdir(path):
        return Opening(path, kernel)
    if os.path.isfile(os.path.join(path, RECORD_NAME)):
        record = read_record(path)
        program = os.path.join(path, record.program)
        if not (launch_file := launch_file_beside(program)).is_file():
            raise Error(f"bad capture: {launch_file.name} is missing", Location(path))
        return Opening(program, kernel or record.kernel, True, record)
    if dumps.is_replay_folder(path):
        own = dumps.dumped_text(os.path.join(path, dumps.KERNEL_NAME))
        return Opening(dumps.replayed_program(path), kernel or own, True)
    entries = entries_of(path, kernel)
    entries = [each for each in entries if each.path.endswith(".progbin")] or entries
    if len(entries) == 1:
        return opening_of(entries[0].path, None if entries[0].kernel else kernel)
    lines = [f"    {each.path}" for each in entries[:_NAMED_IN_ERROR]]
    if len(entries) > _NAMED_IN_ERROR:
        lines.append("    ...")
    what = "launches" if os.path.isdir(entries[0].path) else "programs"
    message = f"the folder holds {len(entries):,} {what}; name one of them"
    raise Error(message, Location(path), "\n".join(lines))


def program_keys_for(path: str, launch_file: str | None) -> ProgramKeys:
    """What is stored on how to build and check that file. `launch_file` is as in a spec."""
    if launch_file == NO_FILE:
        return ProgramKeys()
    file = launch_file or str(launch_file_beside(path))
    if dumps.is_replay_folder(file):
        return ProgramKeys(options=dumps.dumped_options(dumps.replayed_program(file)))
    dumped = dumps.dumped_options(path)
    if is_sim_name(file) or not may_have_program_keys(file):
        return ProgramKeys(options=dumped)
    from gbetui.run.launch_files.reading import TomlFile

    keys = TomlFile(file).program
    return keys._replace(options=keys.options or dumped)


def entries_of(folder: str, kernel: str | None = None) -> list[Entry]:
    """Raises Error if there are none."""
    inner = os.path.join(folder, _REPLAY)
    folder = inner if os.path.isdir(inner) else folder
    try:
        names = sorted(os.listdir(folder), key=_by_numbers)
    except OSError as problem:
        raise Error(f"cannot read the folder: {problem.strerror}", Location(folder)) from None
    paths = [os.path.join(folder, name) for name in names if not name.startswith(".")]
    entries = [*map(_launch_entry, filter(is_launch_folder, paths))] or [*_shader_entries(paths)]
    if not entries:
        advice = "A folder opens if `gbetui exec --capture`, the intercept layer or IGC wrote it."
        raise Error("this folder holds no captured launch and no dump", Location(folder), advice)
    chosen = [each for each in entries if not (kernel and each.kernel) or each.kernel == kernel]
    if not chosen:
        known = ", ".join(islice(dict.fromkeys(each.kernel for each in entries), 20))
        raise Error(f"no kernel is named {kernel!r}; the folder has {known}", Location(folder))
    return chosen


def _by_numbers(name: str) -> list[tuple[str, int]]:
    return [(text, int(digits or 0)) for text, digits in re.findall(r"(\D*)(\d{0,18})", name)]


def _launch_entry(folder: str) -> Entry:
    """A damaged launch is listed with its fault, and does not hide the others."""
    try:
        if not dumps.is_replay_folder(folder):
            record = read_record(folder)
            return Entry(folder, record.kernel, _description(record))
        kernel = dumps.dumped_text(os.path.join(folder, dumps.KERNEL_NAME))
        sizes = dumps.dumped_text(os.path.join(folder, dumps.WORK_SIZES))
    except Error as error:
        return Entry(folder, "", error.message)
    whole, group, *_ = ("x".join(line.split()) for line in (*sizes.split("\n"), ""))
    return Entry(folder, kernel, f"{whole} in groups of {group}" if group.strip("0x") else whole)


def _description(record: CaptureRecord) -> str:
    parts = [record.range]
    if record.ending != "finished":
        parts.append(record.ending)
    if record.findings:
        parts.append(f"✗ {record.findings[0]}")
    if len(record.findings) > 1:
        parts.append(f"and {counted(len(record.findings) - 1, 'more finding')}")
    return "; ".join(parts)


def _shader_entries(paths: list[str]) -> Iterator[Entry]:
    for path in paths:
        if found := dumps.SHADER_DUMP.fullmatch(os.path.basename(path)):
            kernel = _listed_kernel(path) if found[2].endswith(".asm") else ""
            about = _SHADER_FILES.get(found[2]) or f"the assembly of {kernel or 'a kernel'}"
            yield Entry(path, kernel, about)


def _listed_kernel(path: str) -> str:
    try:
        with open(path, "rb") as file:
            found = _KERNEL_LINE.match(file.readline(4096))
    except OSError:
        return ""
    return found[1].decode(errors="replace") if found else ""
