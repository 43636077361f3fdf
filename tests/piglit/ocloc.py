"""Compiles piglit's programs with Intel's compiler, for Skylake."""

import hashlib
import os
import subprocess
import tempfile
from pathlib import Path

from backend.base.errors import Error
from backend.base.files import write_atomically
from tests.tools import require_tool


def ocloc_zebin(program):
    """The program's zebin. If $PIGLIT_ZEBINS names a folder, it is kept there for next time."""
    folder = os.environ.get("PIGLIT_ZEBINS")
    if not folder:
        return _compile(program)
    key = hashlib.sha256(program.source_path.read_bytes() + " ".join(program.options).encode())
    path = Path(folder, f"{program.path.stem}-{key.hexdigest()[:8]}.zebin")
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, _compile(program))
    return path.read_bytes()


def _compile(program):
    command = [require_tool("ocloc"), "compile", "-q", "-device", "skl", "--format", "zebin"]
    command += ["-file", str(program.source_path.resolve()), "-output", "out", "-output_no_suffix"]
    if program.options:
        command += ["-options", " ".join(program.options)]
    with tempfile.TemporaryDirectory() as folder:
        process = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=600)
        if process.returncode:
            raise Error(f"ocloc refuses {program.name}", detail=process.stdout + process.stderr)
        return Path(folder, "out").read_bytes()
