"""A command's input file, and its output: a file, or standard output."""

import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from backend.base.errors import Error
from backend.base.files import writing_atomically
from gbetui.cli.output import complain
from gbetui.document.model import Document
from gbetui.document.opening import open_file
from gbetui.document.settings import Settings
from gbetui.run.outputs import refuse_bad_output


def open_and_warn(path: str, settings: Settings) -> Document:
    document = open_file(path, settings)
    if document.warnings and not document.error:
        complain(document.warnings)
    return document


def is_standard_output(out: str | None) -> bool:
    return out in ("-", "/dev/stdout")


def check_output(out: str, inputs: Iterable[str], is_binary: bool, as_json: bool) -> None:
    if not is_standard_output(out):
        refuse_bad_output(out, inputs)
    elif as_json:
        raise Error("--json needs standard output for itself; name a file for the output")
    elif is_binary and sys.stdout.isatty():
        raise Error("standard output is a terminal, and the data is binary; name a file or a pipe")


@contextmanager
def writing_output(out: str) -> Iterator[IO[bytes]]:
    """The file can seek. Nothing comes out unless all of it was made."""
    if not is_standard_output(out):
        with writing_atomically(Path(out)) as file:
            yield file
        return
    try:
        with tempfile.TemporaryFile() as file:
            yield file
            file.seek(0)
            shutil.copyfileobj(file, sys.stdout.buffer)
            sys.stdout.buffer.flush()
    except BrokenPipeError:
        raise
    except OSError as problem:
        raise Error(f"cannot write the output: {problem.strerror}") from None
