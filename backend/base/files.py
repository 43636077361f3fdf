"""Writing files without loss."""

import errno
import os
import shutil
import stat
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from backend.base.cleanup import temporary_file
from backend.base.errors import Error, Location


def is_read_only(path: Path) -> bool:
    """A rename would replace it all the same. The mode counts, since root may write anything."""
    try:
        return not (path.stat().st_mode & stat.S_IWUSR and os.access(path, os.W_OK))
    except OSError:
        return False


def write_atomically(path: Path, data: bytes) -> None:
    """Leave `path` either as it was or holding all of `data`."""
    with writing_atomically(path) as file:
        file.write(data)


@contextmanager
def writing_atomically(path: Path) -> Iterator[IO[bytes]]:
    """For data that is too large to gather first. The file can seek."""
    try:
        if is_read_only(path):
            raise OSError(errno.EACCES, "it is read-only")
        if path.exists() and not path.is_file():  # a device or pipe must not be replaced by a file
            with tempfile.TemporaryFile() as file:
                yield file
                file.seek(0)
                with path.open("wb") as device:
                    shutil.copyfileobj(file, device)
        else:
            with _replacing(Path(os.path.realpath(path))) as file:
                yield file
    except OSError as error:
        raise Error(f"cannot write the file: {error.strerror}", Location(str(path))) from None


@contextmanager
def _replacing(path: Path) -> Iterator[IO[bytes]]:
    temporary = path.with_name(f".gbetui-{os.urandom(8).hex()}")
    with temporary_file(temporary) as file:
        if path.exists():
            _copy_permissions(path, temporary)
        yield file
        file.close()
        os.replace(temporary, path)


def _copy_permissions(old: Path, new: Path) -> None:
    found = old.stat()
    with suppress(OSError, AttributeError):  # only root may give a file away, and only on Unix
        os.chown(new, found.st_uid, found.st_gid)
    shutil.copymode(old, new)
