"""Intel's assembler, as a witness for encodings."""

import subprocess
import tempfile
from pathlib import Path

from backend.isa.targets import GEN9
from tests.tools import iga_command


class IgaError(Exception):
    pass


def _run(command, data, may_warn=True):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "in").write_bytes(data)
        command = [*command, "in", "-o", "out"]
        process = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=120)
        complaints = process.stdout + process.stderr
        if process.returncode or (complaints and not may_warn):
            raise IgaError(complaints[:100_000])
        return Path(folder, "out").read_bytes()


def assemble(text, *options, target=GEN9, newer=False):
    return _run([*iga_command(target, newer), "-a", *options], text.encode())


def disassemble(code, may_warn=False, *, target=GEN9, newer=False, options=()):
    return _run([*iga_command(target, newer), "-d", *options], code, may_warn).decode()
