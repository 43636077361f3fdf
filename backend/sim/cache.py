"""The compiled core: built once for each install and CPU, and kept in the user's cache folder."""

import contextlib
import ctypes
import hashlib
import os
import platform
import subprocess
import sys
import threading
from collections.abc import Iterator
from enum import Enum, EnumType
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

import llvmlite.binding as llvm
import numpy as np
import platformdirs

from backend.base.cleanup import start_child
from backend.base.errors import Error, InternalError
from backend.base.files import write_atomically
from backend.sim import layout, observer_layout, routines
from backend.sim.counting import layout as counting_layout
from backend.sim.layout import Status

_FORMAT = b"gbetui core 1\n"  # then the SHA-256 of the key and the object file, then that file
_ENTRY = "gbetui_run"
_KEPT_CORES = 4  # several installs may share one cache folder

# The core's code, and the modules that it takes constants from.
_PACKAGE = Path(__file__).parent.parent
SOURCE_PATTERNS = (
    "sim/core/**/*.py",
    "sim/emit/**/*.py",
    "sim/cache.py",
    "sim/layout.py",
    "sim/observer_layout.py",
    "sim/routines.py",
    "abi/interface.py",
    "base/enums.py",
    "base/marks.py",
    "isa/messages.py",
)

# numba runs in a child process, so that it neither stalls this one's threads nor stays in memory.
_CHILD = f"import sys; sys.path[:] = sys.argv[2:]; from {__name__} import build; build()"


class CorePart(Enum):
    """The entry point, its number of arguments, and its sources besides the core's.

    Each is compiled when it is first needed, so a plain run waits only for the core.
    """

    CORE = "backend.sim.core.interpreter", "run", 2
    OBSERVER = "backend.sim.core.observing.events", "observe", 3
    COUNTER = "backend.sim.counting.events", "count", 3, "sim/counting/*.py", "isa/memory.py"
    TIMING = "backend.timing.engine", "run", 1, "timing/engine.py", "timing/layout.py"

    def __init__(self, module: str, function: str, argument_count: int, *sources: str) -> None:
        self.module = module
        self.function = function
        self.argument_count = argument_count
        self.sources = sources


class Loaded:
    """A part, loaded into this process. Other Python threads run while it does."""

    def __init__(self, part: CorePart, object_code: bytes) -> None:
        module = llvm.parse_assembly("", llvm.create_context())
        self._engine = llvm.create_mcjit_compiler(module, target_machine())
        self._engine.add_object_file(llvm.ObjectFileRef.from_data(object_code))
        self._engine.finalize_object()
        self.address: int = self._engine.get_function_address(_ENTRY)
        # numba's convention: places for the result and for an exception come first.
        word = ctypes.c_int64
        parameters = [ctypes.POINTER(word)] * 2 + [word] * part.argument_count
        self._entry = ctypes.CFUNCTYPE(ctypes.c_int32, *parameters)(self.address)

    def run(self, *arguments: int) -> Status:
        result = ctypes.c_int64()
        exception = ctypes.c_int64()
        self._entry(result, exception, *arguments)
        return Status(result.value)


_locks = {part: threading.Lock() for part in CorePart}
_loaded: dict[CorePart, Loaded] = {}


def _parts(observed: bool, profiled: bool) -> list[CorePart]:
    """Checks and stepping are observed runs. The parts besides the observer serve profiles."""
    wanted = {CorePart.CORE: True, CorePart.OBSERVER: observed}
    return [part for part in CorePart if wanted.get(part, profiled)]


def _is_ready(part: CorePart) -> bool:
    return part in _loaded or _read_cached(part) is not None


def is_compiled(observed: bool = False, profiled: bool = False) -> bool:
    """Whether such a run would start at once."""
    return all(map(_is_ready, _parts(observed, profiled)))


def warm_up(observed: bool = False, profiled: bool = False) -> None:
    parts = _parts(observed, profiled)
    for part in parts[1:]:
        if not _is_ready(part):  # all compile at once
            threading.Thread(target=_try_loading, args=[part], daemon=True).start()
    for part in parts:
        load(part)


def _try_loading(part: CorePart) -> None:
    with contextlib.suppress(Error):  # whoever needs the part meets the same error
        load(part)


def load(part: CorePart) -> Loaded:
    with _locks[part]:
        if part not in _loaded:
            _loaded[part] = Loaded(part, _read_cached(part) or _build_in_child(part))
        return _loaded[part]


def _build_in_child(part: CorePart = CorePart.CORE) -> bytes:
    paths = str(_PACKAGE.parent), *filter(None, sys.path)
    command = [sys.executable, "-P", "-c", _CHILD, part.name, *paths]
    # Settings meant for the user's own numba code could change the core, or turn compiling off.
    environment = {name: value for name, value in os.environ.items() if "NUMBA_" not in name}
    environment["NUMBA_OPT"] = "0"  # the whole core is optimised once, not each function anew
    try:
        child = start_child(
            command,
            may_finish_alone=True,
            env=environment,
            cwd=_PACKAGE,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        )
    except OSError as error:
        raise InternalError(f"cannot start Python to compile the simulator: {error}") from None
    output, log = child.communicate()
    if child.returncode:
        detail = log.decode(errors="replace")[-2000:]
        raise InternalError("the simulator could not be compiled", detail=detail)
    object_code = _verified(output[output.find(_FORMAT) :], part)
    if object_code is None:
        raise Error("gbetui's files changed while it was running; start it again")
    return object_code


def build() -> None:
    """The child's work. It fills the cache itself, in case its parent has quit by then."""
    part = CorePart[sys.argv[1]]
    _key(part)  # of the sources as they are now, not as they may be afterwards
    from backend.sim.core.build import compile_entry

    object_code = compile_entry(part.module, part.function, target_machine(), _ENTRY)
    _write_cached(object_code, part)
    sys.stdout.buffer.write(_header(object_code, part) + object_code)


def target_machine() -> Any:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    cpu, features = _host()
    target = llvm.Target.from_triple(llvm.get_process_triple())
    return target.create_target_machine(cpu=cpu, features=features, opt=2, jit=True)


def _host() -> tuple[str, str]:
    try:
        return llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()
    except RuntimeError:  # LLVM cannot list the features on every system
        return "", ""


def _shared_facts() -> Iterator[object]:
    """The records and numbers as this process has them. Its files may since have been replaced."""
    yield routines.ROUTINES
    yield routines.CASE_NUMBERS
    for module in (layout, observer_layout, counting_layout, routines):
        for value in vars(module).values():
            if isinstance(value, np.dtype):
                yield value
            elif isinstance(value, EnumType):
                yield [*value.__members__.items()]


@cache
def _key(part: CorePart = CorePart.CORE) -> str:
    facts = [metadata.version("numba"), metadata.version("llvmlite"), platform.system(), *_host()]
    digest = hashlib.sha256(repr([*facts, platform.machine(), *_shared_facts()]).encode())
    for pattern in (*SOURCE_PATTERNS, *part.sources):
        for path in sorted(_PACKAGE.glob(pattern)):
            digest.update(hashlib.sha256(path.read_bytes()).digest())
    return digest.hexdigest()[:32]


def cache_path(part: CorePart = CorePart.CORE) -> Path:
    return platformdirs.user_cache_path("gbetui") / f"{part.name.lower()}-{_key(part)}.bin"


def _header(object_code: bytes, part: CorePart) -> bytes:
    return _FORMAT + hashlib.sha256(_key(part).encode() + object_code).digest()


def _verified(data: bytes, part: CorePart) -> bytes | None:
    object_code = data[len(_header(b"", part)) :]
    return object_code if data.startswith(_header(object_code, part)) else None


def _read_cached(part: CorePart = CorePart.CORE) -> bytes | None:
    try:
        object_code = _verified(cache_path(part).read_bytes(), part)
    except OSError:
        return None
    with contextlib.suppress(OSError):
        cache_path(part).touch()  # pruning spares the cores that were used last
    return object_code


def _write_cached(object_code: bytes, part: CorePart = CorePart.CORE) -> None:
    """Without a cache everything still works; the next process just compiles again."""
    path = cache_path(part)
    with contextlib.suppress(OSError, Error):
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_atomically(path, _header(object_code, part) + object_code)
        found = set(path.parent.glob(f"{part.name.lower()}-*.bin")) - {path}
        others = sorted(found, key=lambda other: other.stat().st_mtime, reverse=True)
        for other in others[_KEPT_CORES - 1 :]:
            other.unlink()
