"""Writing files without loss."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from backend.base.errors import Error
from backend.base.location import Location


def write_atomically(path: Path, data: bytes) -> None:
    """Leave `path` either as it was or holding all of `data`."""
    with writing_atomically(path) as file:
        file.write(data)


@contextmanager
def writing_atomically(path: Path) -> Iterator[IO[bytes]]:
    """For data that is too large to gather first. The file can seek."""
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
