"""Running Intel's compiler, `ocloc`, and reading its messages.

Debug information can change the code: `-g` often does. So the binary is built with the user's
options alone, and a twin is built beside it that only lends its line tables.
"""

import os
import re
import shutil
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

from backend.base.cleanup import start_child, temporary_folder
from backend.base.errors import Error, Location
from backend.base.reading import encode_text, read_bytes
from backend.device.families import family_of_target
from backend.device.includes import with_folders_as_options
from backend.device.records import SourceProgram
from backend.sim.control import RunControl
from gbetui.document.driver_source import driver_name, driver_source
from gbetui.document.model import Document, FileKind

INPUT_KINDS = (FileKind.OPENCL, FileKind.SPIRV)
TIME_LIMIT_SECONDS = 120
_POLL_SECONDS = 0.01
_MAX_LOG_LINES = 30
_INPUT = "input.cl"
_OUTPUT = "binary.out"  # to most other names, a newer ocloc adds .bin
_UNKNOWN_DEVICE = "Cannot get HW Info for device"
_OLDER = (
    "Newer versions have dropped it. Put an older one first on PATH, "
    "such as 22.43 from Debian 12's intel-opencl-icd."
)
_NEWER = "Put a newer one first on PATH, from intel-ocloc in Intel's compute-runtime releases."
_PLACE = re.compile(r"^(In file included from )?([^\s:][^:]*)(?=:\d+:)")
_ERROR = re.compile(r"(?:(.+?):(\d+):(?:(\d+):)? )?(?:fatal )?error: (.*)", re.IGNORECASE)
_CHATTER = ("Build succeeded", "Build failed with", "Command was:", "Compilation from IR")


class Output(NamedTuple):
    binary: bytes
    twin: bytes | None  # None if only the build with line tables failed
    warnings: str
    name_of: Callable[[str], str | None]  # the document's name for a file that the twin names


def is_installed() -> bool:
    return shutil.which("ocloc") is not None


@contextmanager
def compiling(document: Document, control: RunControl) -> Iterator[Output]:
    """Files can be named only inside the context, as an include folder may be a temporary link."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(temporary_folder()))
        source = stack.enter_context(with_folders_as_options(_source_of(document)))
        assert isinstance(source, SourceProgram)
        data = document.data if document.kind is FileKind.SPIRV else encode_text(source.text)
        for_lines = [] if "-g" in source.options else ["-gline-tables-only"]
        # An older ocloc gives lines for several kernels only with patch tokens. A newer one
        # always writes a zebin.
        builds = {"zebin": source.options, "patchtokens": (*source.options, *for_lines)}
        plain, twin = (
            stack.enter_context(_running(document, data, folder / format, format, options))
            for format, options in builds.items()
        )

        def name_of(path: str) -> str | None:
            return _our_name(document, os.path.join(folder, path))

        binary = _result(plain, folder / "zebin", control)
        log = _log(folder / "zebin", name_of)
        if binary is None:
            raise _failure(document, log, plain.returncode)
        lender = _result(twin, folder / "patchtokens", control)
        yield Output(binary, lender, "\n".join(log), name_of)


def _source_of(document: Document) -> SourceProgram:
    """SPIR-V has only options, and no text."""
    if document.kind is FileKind.SPIRV:
        return SourceProgram("", document.settings.options)
    return driver_source(document)


@contextmanager
def _running(
    document: Document, data: bytes, folder: Path, format: str, options: Sequence[str]
) -> Iterator[subprocess.Popen[bytes]]:
    folder.mkdir()
    (folder / _INPUT).write_bytes(data)
    command = ["ocloc", "compile", "-device", document.target.ocloc_device, "-file", _INPUT]
    command += ["-output", _OUTPUT, "-output_no_suffix", "--format", format]
    if document.kind is FileKind.SPIRV:
        command.append("-spirv_input")
    if options:
        command += ["-options", " ".join(options)]
    simd = document.settings.simd
    environment = os.environ | ({"IGC_ForceOCLSIMDWidth": str(simd)} if simd else {})
    with (folder / "log").open("wb") as log:
        try:
            child = start_child(
                command,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd=folder,
                env=environment,
            )
        except OSError as error:
            advice = "Debian's intel-opencl-icd has it, and so has Intel's intel-ocloc."
            place = Location(document.path)
            raise Error(f"cannot start ocloc: {error.strerror}", place, advice) from None
    try:
        yield child
    finally:
        child.kill()
        child.wait()


def _result(child: subprocess.Popen[bytes], folder: Path, control: RunControl) -> bytes | None:
    deadline = time.monotonic() + TIME_LIMIT_SECONDS
    while child.poll() is None:
        if control.stop_requested:
            raise Error("ocloc was stopped")
        if time.monotonic() > deadline:
            raise Error(f"ocloc was stopped after {TIME_LIMIT_SECONDS} s")
        time.sleep(_POLL_SECONDS)
    output = folder / _OUTPUT
    return read_bytes(output) if child.returncode == 0 and output.exists() else None


def _log(folder: Path, name_of: Callable[[str], str | None]) -> list[str]:
    """With the document's names for its files."""

    def renamed(match: re.Match[str]) -> str:
        return (match[1] or "") + (name_of(match[2]) or match[2])

    lines = read_bytes(folder / "log").decode(errors="replace").splitlines()
    kept = (line for line in lines if line.strip() and not line.startswith(_CHATTER))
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
    ending = f"crashed with signal {-status}" if status < 0 else f"failed with status {status}"
    return Error(f"ocloc {ending}", place, "\n".join(log[:_MAX_LOG_LINES]))


def _our_name(document: Document, path: str) -> str | None:
    real = os.path.realpath(path)
    if name := next((each for each in document.sources if os.path.realpath(each) == real), None):
        return name
    return document.path if os.path.basename(path) == driver_name(document) else None
