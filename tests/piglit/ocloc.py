"""Compiles piglit's programs with Intel's compiler."""

import hashlib
import os
import signal
import subprocess
import tempfile
from pathlib import Path

from backend.base.errors import Error
from backend.base.files import write_atomically
from backend.isa.targets import GEN9
from tests.tools import needs_newer_tools, require_witness

_INTERRUPTED = (-signal.SIGINT, -signal.SIGTERM, -signal.SIGKILL)


class NotBuiltError(Error):
    """ocloc refuses the program for this target, or crashes on it."""


def ocloc_zebin(program, target=GEN9, newer=False):
    return _kept(program, target, newer, "zebin")


def ocloc_spirv(program, target=GEN9, newer=False):
    return _kept(program, target, newer, "spv")


def _kept(program, target, newer, format):
    """If $PIGLIT_ZEBINS names a folder, the output or the refusal is kept there for next time."""
    ocloc = require_witness("ocloc", target, newer)
    folder = os.environ.get("PIGLIT_ZEBINS")
    if not folder:
        return _compile(program, ocloc, target, format)
    suffix = "-newer" if newer and not needs_newer_tools(target) else ""
    suffix += "-spirv" if format == "spv" else ""
    key = hashlib.sha256(program.source_path.read_bytes() + " ".join(program.options).encode())
    name = f"{program.path.stem}-{key.hexdigest()[:8]}.{format}"
    path = Path(folder, target.ocloc_device + suffix, name)
    refusal = path.with_suffix(".refused")
    if refusal.exists():
        raise _not_built(program, refusal.read_text())
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            write_atomically(path, _compile(program, ocloc, target, format))
        except NotBuiltError as error:
            write_atomically(refusal, error.detail.encode())
            raise
    return path.read_bytes()


def _compile(program, ocloc, target, format):
    command = [ocloc, "compile", "-q", "-device", target.ocloc_device]
    command += ["-spv_only"] if format == "spv" else ["--format", "zebin"]
    command += ["-file", str(program.source_path.resolve()), "-output", "out", "-output_no_suffix"]
    if program.options:
        command += ["-options", " ".join(program.options)]
    with tempfile.TemporaryDirectory() as folder:
        process = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=1800)
        if process.returncode in _INTERRUPTED:
            raise Error(f"ocloc was stopped on {program.name}")
        if process.returncode:
            log = f"{process.stdout}{process.stderr}status {process.returncode}"
            raise _not_built(program, log)
        return (
            next(Path(folder).glob("*.spv")).read_bytes() if format == "spv" else output_in(folder)
        )


def output_in(folder):
    """Newer versions add `.bin` to the name."""
    return next(
        path for path in Path(folder).glob("out*") if path.suffix in ("", ".bin")
    ).read_bytes()


def _not_built(program, log):
    return NotBuiltError(f"ocloc does not build {program.name}", detail=log)
