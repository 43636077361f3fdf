"""Intel's assembler, as a witness for encodings."""

import subprocess
import tempfile
from pathlib import Path

from tests.tools import require_tool


class IgaError(Exception):
    pass


def _run(mode, data, options, may_warn=True):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "in").write_bytes(data)
        command = [require_tool("iga64"), "-p=9", mode, *options, "in", "-o", "out"]
        process = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=120)
        complaints = process.stdout + process.stderr
        if process.returncode or (complaints and not may_warn):
            raise IgaError(complaints[:1000])
        return Path(folder, "out").read_bytes()


def assemble(text, *options):
    return _run("-a", text.encode(), options)


def disassemble(code, may_warn=False):
    return _run("-d", code, (), may_warn).decode()
