"""Builds, kept in the user's cache folder from one run to the next.

A key covers the recipe, which has the text of every header, the settings, and the compiler's own
files. Nothing that a host program hands over is ever unpickled.
"""

import gc
import hashlib
import io
import os
import pickle
import shutil
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import fields, is_dataclass
from enum import Enum
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from operator import attrgetter
from pathlib import Path
from typing import Any, TypeVar

import platformdirs

from backend.base.errors import Error
from backend.base.files import write_atomically
from backend.isa.targets import Target
from gbetui.document.settings import OCLOC
from gbetui.host.recipes import Recipe
from gbetui.host.settings import ExecSettings

MAX_BYTES = 512 << 20
_FORMAT = b"gbetui build 1\n"  # then the SHA-256 of the key and the rest, then a compressed pickle
_ROOT = Path(__file__).parents[2]
_OWN_FILES = (
    "backend/**/*",
    "gbetui/document/*",
    "gbetui/host/build*",
    "gbetui/run/code.py",
    "gbetui/run/checking.py",
)
_OUTSIDE_PACKAGES = ("ziglang", "llvmlite", "numpy")
_UNSTORABLE = (pickle.PicklingError, RecursionError, AttributeError, TypeError)

T = TypeVar("T")


def cache_folder() -> Path:
    return platformdirs.user_cache_path("gbetui") / "programs"


class BuildCache:
    def __init__(self, recipe: Recipe, settings: ExecSettings) -> None:
        self._is_on = settings.uses_cache
        facts = (sys.version, settings.target, settings.simd, _compiler_stamp(settings.compiler))
        self._key = hashlib.sha256(repr(facts).encode() + recipe.to_binary()).digest()

    def fetch(self, part: str, make: Callable[[], T]) -> T:
        """A damaged file is replaced. Without a cache folder, each process builds."""
        if not self._is_on:
            return make()
        key = hashlib.sha256(self._key + os.fsencode(part)).digest()
        path = cache_folder() / key.hex()[:40]
        with suppress(OSError):
            stored = path.read_bytes()
            content = stored[len(_header(key, b"")) :]
            if stored.startswith(_header(key, content)) and path.stat().st_uid == os.getuid():
                os.utime(path)  # pruning spares what was used last
                found: T = _unpickled(zlib.decompress(content))
                return found
        made = make()
        with suppress(OSError, Error, *_UNSTORABLE):
            content = zlib.compress(_pickled(made), level=1)
            for folder in (path.parent.parent, path.parent):
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            write_atomically(path, _header(key, content) + content)
            _prune_once()
        return made


def _header(key: bytes, content: bytes) -> bytes:
    return _FORMAT + hashlib.sha256(key + content).digest()


@cache
def _compiler_stamp(compiler: str) -> str:
    """By the sizes and times of files, as Python does for its own cache."""
    own = map(_ROOT.glob, _OWN_FILES)
    paths = [path for found in own for path in found if path.suffix in (".py", ".cl", ".h")]
    paths += [Path(spec.origin or "") for spec in map(find_spec, _OUTSIDE_PACKAGES) if spec]
    variables = []
    if compiler == OCLOC:  # its work is done in libraries, which the loader's cache lists
        paths += [Path(shutil.which("ocloc") or "ocloc"), Path("/etc/ld.so.cache")]
        variables = [each for each in os.environ.items() if each[0].startswith(("IGC_", "LD_"))]
    stamps = sorted((str(path), _stamp(path)) for path in paths)
    return hashlib.sha256(ascii((compiler, stamps, variables)).encode()).hexdigest()


def _stamp(path: Path) -> tuple[int, ...]:
    try:
        found = path.stat()
    except OSError:
        return ()
    return found.st_size, found.st_mtime_ns


@cache
def _prune_once() -> None:
    files = sorted(((path.stat(), path) for path in cache_folder().iterdir()), key=_age)
    total = 0
    for found, path in files:
        total += found.st_size
        if total > MAX_BYTES:
            path.unlink(missing_ok=True)


def _age(file: tuple[os.stat_result, Path]) -> float:
    return -file[0].st_mtime


class _Pickler(pickle.Pickler):
    """Stores a module's constant by its name, since some, such as targets, compare by identity."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file, pickle.HIGHEST_PROTOCOL)
        self._constants = {
            id(value): (module_name, name)
            for module_name, module in reversed([*sys.modules.items()])
            if module_name.startswith("backend.")
            for name, value in vars(module).items()
            if type(value).__module__.startswith("backend.") and not isinstance(value, type | Enum)
        }

    def reducer_override(self, value: object) -> Any:
        if id(value) in self._constants:
            return _constant, self._constants[id(value)]
        if isinstance(value, Target):  # with the large register file
            return Target.with_grf_count, (value.usual, value.grf_count)
        kind: Any = type(value)
        read_fields = _field_reader(kind)
        return (kind, read_fields(value)) if read_fields else NotImplemented


@cache
def _field_reader(kind: Any) -> Callable[[object], tuple[object, ...]] | None:
    """For a plain frozen dataclass. Calling it is several times as fast as pickle's own way."""
    if not is_dataclass(kind) or hasattr(kind, "__post_init__"):
        return None
    parameters = vars(kind).get("__dataclass_params__")
    is_plain = parameters and parameters.frozen and parameters.init and "__slots__" in vars(kind)
    own = fields(kind)
    if not is_plain or len(own) < 2 or any(each.kw_only or not each.init for each in own):
        return None
    return attrgetter(*(each.name for each in own))


def _constant(module: str, name: str) -> object:
    return getattr(import_module(module), name)


def _pickled(value: object) -> bytes:
    file = io.BytesIO()
    with _pausing_gc():
        _Pickler(file).dump(value)
    return file.getvalue()


def _unpickled(data: bytes) -> Any:
    with _pausing_gc():
        return pickle.loads(data)


@contextmanager
def _pausing_gc() -> Iterator[None]:
    gc.disable()
    try:
        yield
    finally:
        gc.enable()
