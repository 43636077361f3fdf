"""The relay library: built once from relay.c by the ziglang package, and kept in the cache."""

import hashlib
import os
import platform
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import platformdirs

from backend.base.cleanup import start_child, temporary_folder
from backend.base.errors import InternalError, UnsupportedError
from backend.base.files import write_atomically

_SOURCE = Path(__file__).with_name("relay.c")
_OPTIONS = ("-shared", "-fPIC", "-O2", "-s", "-fvisibility=hidden", "-Wall", "-pthread")
_MACHINES = ("x86_64", "aarch64")
_OLDEST_GLIBC = "2.17"


def relay_library(spare_folder: Path) -> Path:
    """It goes in `spare_folder` if the cache cannot take it."""
    if sys.platform != "linux" or platform.machine() not in _MACHINES:
        raise UnsupportedError("exec works on 64-bit Linux only")
    triple = f"{platform.machine()}-linux-gnu.{_OLDEST_GLIBC}"
    key = hashlib.sha256(repr((triple, _OPTIONS)).encode() + _SOURCE.read_bytes()).hexdigest()[:16]
    folder = platformdirs.user_cache_path("gbetui")
    for path in folder.glob(f"relay-{key}-*.so"):
        with suppress(OSError):
            if path.name == _name(key, path.read_bytes()):
                return path
    library = _compiled(triple)
    with suppress(OSError):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    path = (folder if os.access(folder, os.W_OK) else spare_folder) / _name(key, library)
    write_atomically(path, library)
    return path


def _name(key: str, library: bytes) -> str:
    """With a hash of the content, which tells a damaged file."""
    return f"relay-{key}-{hashlib.sha256(library).hexdigest()[:16]}.so"


def _compiled(triple: str) -> bytes:
    from backend.frontend.clang import zig_path  # most runs find the library in the cache

    with temporary_folder() as folder:
        output = Path(folder, "relay.so")
        child = start_child(
            [str(zig_path()), "cc", "-target", triple, *_OPTIONS, "-o", str(output), str(_SOURCE)],
            env=os.environ | {"ZIG_GLOBAL_CACHE_DIR": folder, "ZIG_LOCAL_CACHE_DIR": folder},
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        log = child.communicate()[0].decode(errors="replace")
        if child.returncode:
            raise InternalError("the platform's library could not be built", detail=log[-2000:])
        return output.read_bytes()
