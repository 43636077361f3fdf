"""Output files: none may take the place of an input, or be left half written."""

import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from backend.base.errors import Error
from backend.base.location import Location
from gbetui.document.kinds import is_source_name
from gbetui.document.model import Document


def refuse_bad_output(out: str, document: Document, more_inputs: Iterable[str] = ()) -> None:
    """Say so before any long work, rather than after it."""
    if os.path.isdir(out or "."):
        raise Error("the output is a folder; name a file", Location(out or "."))
    if not os.path.isdir(os.path.dirname(out) or "."):
        raise Error("the output's folder does not exist", Location(out))
    for path in (document.path, *document.sources, *more_inputs):
        with suppress(OSError):
            if os.path.samefile(path, out):
                raise Error(f"the output would overwrite the input {path}", Location(out))
    if os.path.exists(out) and is_source_name(out):  # it may be an include
        raise Error("the output would overwrite a source file", Location(out))


@contextmanager
def writing_atomically(path: Path) -> Iterator[IO[bytes]]:
    """Like `write_atomically`, for data that is too large to gather first. The file can seek."""
    try:
        if path.exists() and not path.is_file():  # a device or pipe must not be replaced by a file
            with tempfile.TemporaryFile() as file:
                yield file
                file.seek(0)
                with path.open("wb") as device:
                    shutil.copyfileobj(file, device)
        else:
            with _replacing(path.resolve()) as file:
                yield file
    except OSError as error:
        raise Error(f"cannot write the file: {error.strerror}", Location(str(path))) from None


@contextmanager
def _replacing(path: Path) -> Iterator[IO[bytes]]:
    temporary = path.with_name(f".gbetui-{os.urandom(8).hex()}")
    try:
        with temporary.open("wb") as file:
            yield file
        if path.exists():
            shutil.copymode(path, temporary)
        os.replace(temporary, path)
    finally:
        temporary.unlink(missing_ok=True)
