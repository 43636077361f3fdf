"""The library's compiled files, kept in the user's cache folder. No user's code goes there."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path

import platformdirs

from backend.base.errors import Error
from backend.base.files import write_atomically
from backend.frontend.clang import zig_path

SOURCE_FOLDER = Path(__file__).parent.parent
# The library, and the code that chooses clang's arguments.
SOURCE_PATTERNS = (
    "library/*.cl",
    "library/*.h",
    "prelude.h",
    "clang.py",
    "features.py",
    "builtins/library.py",
)


def cached_llvm(name: str, compile: Callable[[], str]) -> str:
    """A stale or damaged file is replaced. Without a cache folder, each process compiles."""
    path = platformdirs.user_cache_path("gbetui") / "library" / f"{name}.ll"
    with suppress(OSError):
        header, _, stored = path.read_bytes().partition(b"\n")
        if header == _header(name, stored):
            return stored.decode()
    _key()  # of the sources before clang reads them, in case they change meanwhile
    text = compile()
    with suppress(OSError, Error):
        for folder in (path.parent.parent, path.parent):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_atomically(path, _header(name, text.encode()) + b"\n" + text.encode())
    return text


def _header(name: str, content: bytes) -> bytes:
    """An LLVM comment, with a hash of the content and of all that it was made from."""
    return b"; " + hashlib.sha256(_key() + name.encode() + content).hexdigest().encode()


@cache
def _key() -> bytes:
    compiler = zig_path().stat()
    digest = hashlib.sha256(f"{compiler.st_size} {compiler.st_mtime_ns}".encode())
    for pattern in SOURCE_PATTERNS:
        for path in sorted(SOURCE_FOLDER.glob(pattern)):
            digest.update(hashlib.sha256(path.read_bytes()).digest())
    return digest.digest()
