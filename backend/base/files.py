"""Reading users' files as they saved them, and writing without loss."""

import codecs
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from backend.base.errors import Error
from backend.base.location import Location

MAX_FILE_BYTES = 64 << 20

_BYTE_ORDER_MARKS = (  # UTF-32's marks start like UTF-16's, so they come first
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)


def read_bytes(path: Path) -> bytes:
    place = Location(str(path))
    try:
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise Error(f"cannot read the file: {error.strerror}", place) from None
    if len(data) > MAX_FILE_BYTES:
        raise Error(f"the file is larger than the limit of {MAX_FILE_BYTES >> 20} MiB", place)
    return data


def decode_text(data: bytes) -> str | None:
    """The text with LF line ends, or None if the data is not text."""
    encoding = _encoding(data)
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError:
        if not encoding.startswith("utf-8"):
            return None
        text = data.removeprefix(codecs.BOM_UTF8).decode("latin-1")
    if "\0" in text:
        return None
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _encoding(data: bytes) -> str:
    for mark, encoding in _BYTE_ORDER_MARKS:
        if data.startswith(mark):
            return encoding
    # Source code is mostly ASCII, so without a mark UTF-16 shows as every other byte zero.
    even, odd = data[0:512:2], data[1:512:2]
    for low, high, encoding in ((even, odd, "utf-16-le"), (odd, even, "utf-16-be")):
        if high.count(0) > len(high) // 2 and low.count(0) <= len(low) // 16:
            return encoding
    return "utf-8"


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
