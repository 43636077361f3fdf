"""Running Intel's compiler, `ocloc`, and reading its messages.

Debug information can change the code: `-g` often does. So the binary is built with the user's
options alone, and a twin is built beside it that only lends its line tables.
"""

import os
import re
import shutil
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from backend.base.cleanup import start_child
from backend.base.errors import Error, Location
from backend.base.reading import read_bytes
from backend.device.families import family_of_target
from backend.sim.control import RunControl
from gbetui.document.model import Document

TIME_LIMIT_SECONDS = 120
TWIN_FOLDER = "twin"
_POLL_SECONDS = 0.01
_MAX_LOG_LINES = 30
_OUTPUT = "binary.out"  # to most other names, a newer ocloc adds .bin
_LINKED = "linked.bc"
_UNKNOWN_DEVICE = "Cannot get HW Info for device"
_OLDER = (
    "Newer versions have dropped it. Put an older one first on PATH, "
    "such as 22.43 from Debian 12's intel-opencl-icd."
)
_NEWER = "Put a newer one first on PATH, from intel-ocloc in Intel's compute-runtime releases."
_PLACE = re.compile(r"^(In file included from )?([^\s:][^:]*)(?=:\d+:)")
_ERROR = re.compile(r"(?:(.+?):(\d+):(?:(\d+):)? )?(?:fatal )?error: (.*)", re.IGNORECASE)
_CHATTER = re.compile(
    r"Build succeeded|Build failed with|Command was:|Compilation from IR|Linker execution has s"
    r"|.*\[RetryManager\]"
)


class Input(NamedTuple):
    file: Path
    options: tuple[str, ...]
    is_spirv: bool


class Output(NamedTuple):
    binary: bytes
    lenders: list[bytes]  # ELF files with the twin's code and lines; none if it alone failed
    warnings: str


def is_installed() -> bool:
    return shutil.which("ocloc") is not None


def run_ocloc(
    document: Document,
    inputs: Sequence[Input],
    link_options: Sequence[str],
    folder: Path,
    name_of: Callable[[str], str | None],
    control: RunControl,
) -> Output:
    """Works in `folder`. Raises Error, at the line of ocloc's first complaint."""
    simd = document.settings.simd
    width = {"IGC_ForceOCLSIMDWidth": str(simd)} if simd else {}
    dumping = {"IGC_ElfDumpEnable": "1", "IGC_DumpToCustomDir": f"{folder / TWIN_FOLDER}{os.sep}"}
    commands = partial(_commands, document, inputs, link_options)
    plain = _Build(document.path, folder / "plain", commands(is_twin=False), width)
    twin = _Build(document.path, folder / TWIN_FOLDER, commands(is_twin=True), width | dumping)
    deadline = time.monotonic() + TIME_LIMIT_SECONDS
    try:
        while any([plain.advance(), twin.advance()]) and not plain.status:
            if control.stop_requested:
                raise Error("ocloc was stopped")
            if time.monotonic() > deadline:
                message = f"ocloc was stopped after {TIME_LIMIT_SECONDS} s"
                raise Error(message, Location(document.path))
            time.sleep(_POLL_SECONDS)
    finally:
        plain.end()
        twin.end()
    log = _readable(plain.log, name_of)
    if (binary := plain.binary) is None:
        raise _failure(document, log, plain.status)
    return Output(binary, _lenders(twin), "\n".join(log))


def _commands(
    document: Document, inputs: Sequence[Input], link_options: Sequence[str], is_twin: bool
) -> list[list[str]]:
    def compiling(file: Path | str, options: Sequence[str], output: str) -> list[str]:
        if is_twin and "-g" not in options:
            options = [*options, "-gline-tables-only"]
        command = ["compile", "-device", document.target.ocloc_device, "-file", str(file)]
        command += ["-output", output, "-output_no_suffix"]
        return command + (["-options", " ".join(options)] if options else [])

    format = ["--format", "zebin"]  # for both: with patch tokens, other code reaches program data
    if len(inputs) == 1:
        file, options, is_spirv = inputs[0]
        return [compiling(file, options, _OUTPUT) + format + ["-spirv_input"] * is_spirv]
    commands = []
    linking = ["link", "-out", _LINKED]
    for number, (file, options, is_spirv) in enumerate(inputs):
        if not is_spirv:
            commands.append([*compiling(file, options, f"{number}.out"), "-spv_only"])
        linking += ["-file", str(file) if is_spirv else f"{number}.out.spv"]
    return [
        *commands,
        linking,
        [*compiling(_LINKED, link_options, _OUTPUT), "-llvm_input", *format],
    ]


class _Build:
    """Calls of ocloc, one after the other, in a folder of their own."""

    def __init__(
        self, path: str, folder: Path, commands: list[list[str]], variables: Mapping[str, str]
    ) -> None:
        self.status = 0  # of the first that failed
        self._path = path
        self._environment = {**os.environ, **variables}
        self.folder = folder
        self._waiting = commands
        self._child: subprocess.Popen[bytes] | None = None
        folder.mkdir()

    def advance(self) -> bool:
        """Starts the next call if the last has ended. False once there is no more to do."""
        if self._child:
            if self._child.poll() is None:
                return True
            self.status = self._child.returncode
        if self.status or not self._waiting:
            return False
        self._child = self._start(self._waiting.pop(0))
        return True

    def _start(self, command: list[str]) -> subprocess.Popen[bytes]:
        with (self.folder / "log").open("ab") as log:
            try:
                return start_child(
                    ["ocloc", *command],
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    cwd=self.folder,
                    env=self._environment,
                )
            except OSError as error:
                message = f"cannot start ocloc: {error.strerror}"
                advice = "Debian's intel-opencl-icd has it, and so has Intel's intel-ocloc."
                raise Error(message, Location(self._path), advice) from None

    def end(self) -> None:
        if self._child:
            self._child.kill()
            self._child.wait()

    @property
    def log(self) -> str:
        return read_bytes(self.folder / "log").decode(errors="replace")

    @property
    def binary(self) -> bytes | None:
        output = self.folder / _OUTPUT
        return read_bytes(output) if not self.status and output.exists() else None


def _lenders(twin: _Build) -> list[bytes]:
    """ocloc 22.43 leaves the lines out of a zebin of several kernels, but can dump each one's."""
    binary = twin.binary
    if binary is None:
        return []
    if b".debug_line" in binary:
        return [binary]
    return [*map(read_bytes, sorted(twin.folder.rglob("*.elf")))]


def _readable(log: str, name_of: Callable[[str], str | None]) -> list[str]:
    """With the document's names for its files."""

    def renamed(match: re.Match[str]) -> str:
        return (match[1] or "") + (name_of(match[2]) or match[2])

    kept = (line for line in log.splitlines() if line.strip() and not _CHATTER.match(line))
    return [_PLACE.sub(renamed, line) for line in kept]


def _failure(document: Document, log: Sequence[str], status: int) -> Error:
    target = document.target
    place = Location(document.path)
    if any(_UNKNOWN_DEVICE in line for line in log):
        advice = _OLDER if family_of_target(target).is_legacy else _NEWER
        return Error(f"this ocloc cannot compile for {target.name}", place, advice)
    for number, line in enumerate(log):
        if match := _ERROR.match(line):
            file, row, column, message = match.groups()
            detail = "\n".join(log[number + 1 :][:_MAX_LOG_LINES])
            if file in document.sources:
                return Error(message, Location(file, int(row), int(column or 0)), detail)
            return Error(f"ocloc failed: {line if file else message}", place, detail)
    if status < 0:
        return Error(f"ocloc crashed with signal {-status}", place, "\n".join(log[:_MAX_LOG_LINES]))
    cause, *rest = log[:_MAX_LOG_LINES] or [f"status {status}, and no binary"]
    return Error(f"ocloc failed: {cause}", place, "\n".join(rest))
