"""The programs that gbetui is measured against: ocloc, PoCL and Oclgrind."""

import hashlib
import multiprocessing
import os
import subprocess
import sys
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
import platformdirs
import pytest

from backend.base.files import write_atomically
from backend.isa.targets import GEN9, Target
from benchmarks.workloads import Workload
from gbetui import Local
from tests.tools import require_witness

_LIBRARY_FOLDERS = "/usr/lib", "/usr/lib/oclgrind", "/usr/local/lib", "/usr/lib64"


class Run(NamedTuple):
    seconds: float  # of CPU time, from the launch to its end
    arguments: list[Any]  # afterwards


Device = Callable[[Workload], Run]


def ocloc_binary(
    source: Path, simd: int, target: Target = GEN9, newer: bool = False, options: Sequence[str] = ()
) -> bytes:
    """A zebin. It is kept in the user's cache folder, for this source and this ocloc."""
    command = ocloc_command(source, target, newer)
    made_from = source.read_bytes(), command[:-1], os.stat(command[0]).st_mtime_ns, simd
    key = hashlib.sha256(repr((*made_from, *options)).encode()).hexdigest()
    kept = platformdirs.user_cache_path("gbetui") / "ocloc" / f"{key}.zebin"
    if not kept.exists():
        command += ["--format", "zebin", "-output", "k.out", "-output_no_suffix"]
        command += ["-options", " ".join(options)] if options else []
        environment = os.environ | {"IGC_ForceOCLSIMDWidth": str(simd)}
        with TemporaryDirectory() as folder:
            subprocess.run(command, cwd=folder, env=environment, check=True)
            kept.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(kept, Path(folder, "k.out").read_bytes())
    return kept.read_bytes()


def ocloc_seconds(source: Path) -> float:
    """The wall time of its whole process, with its default settings."""
    command = ocloc_command(source)
    with TemporaryDirectory() as folder:
        started = time.perf_counter()
        subprocess.run(command, cwd=folder, check=True)
        return time.perf_counter() - started


def ocloc_command(source: Path, target: Target = GEN9, newer: bool = False) -> list[str]:
    try:
        ocloc = require_witness("ocloc", target, newer)
    except pytest.skip.Exception as missing:
        sys.exit(f"{target.name} {missing}")
    return [ocloc, "compile", "-q", "-device", target.ocloc_device, "-file", str(source)]


@contextmanager
def pocl() -> Iterator[Device]:
    """On one thread."""
    with _device("libpocl.so.2", {"POCL_MAX_PTHREAD_COUNT": "1"}) as device:
        yield device


@contextmanager
def oclgrind(**settings: str) -> Iterator[Device]:
    """On one thread. The settings are its environment variables."""
    paths = (Path(folder, "liboclgrind-rt-icd.so") for folder in _LIBRARY_FOLDERS)
    library = next(filter(Path.exists, paths), None)
    if not library:
        sys.exit("Oclgrind is not installed (Debian package oclgrind)")
    with _device(str(library), {"OCLGRIND_NUM_THREADS": "1", **settings}) as device:
        yield device


@contextmanager
def _device(library: str, settings: dict[str, str]) -> Iterator[Device]:
    """In a process that loads no other driver, since each brings its own LLVM."""
    spawn = multiprocessing.get_context("spawn")
    with TemporaryDirectory() as vendors, ProcessPoolExecutor(1, spawn) as child:
        Path(vendors, "peer.icd").write_text(f"{library}\n")
        settings = settings | {"OCL_ICD_VENDORS": vendors, "PYOPENCL_NO_CACHE": "1"}
        child.submit(_set_environment, settings).result()
        yield lambda workload: child.submit(_run, workload.name, workload.items).result()


def _set_environment(settings: dict[str, str]) -> None:
    os.environ.update(settings)


@cache
def _queue() -> Any:
    import pyopencl as cl

    return cl.CommandQueue(cl.Context(cl.get_platforms()[0].get_devices()[:1]))


@cache
def _kernel(name: str, source: str) -> Any:
    import pyopencl as cl

    with warnings.catch_warnings(action="ignore"):
        return cl.Kernel(cl.Program(_queue().context, source).build(), name)


def _run(name: str, items: int) -> Run:
    import pyopencl as cl

    def converted(argument: Any) -> Any:
        if isinstance(argument, np.ndarray):
            return cl.Buffer(queue.context, cl.mem_flags.COPY_HOST_PTR, hostbuf=argument)
        return cl.LocalMemory(argument.nbytes) if isinstance(argument, Local) else argument

    workload = Workload(name, items)
    queue = _queue()
    kernel = _kernel(name, workload.source)
    arguments = workload.launch.arguments
    given = [converted(argument) for argument in arguments]
    kernel.set_args(*given)
    started = time.process_time()
    cl.enqueue_nd_range_kernel(queue, kernel, *workload.launch.sizes)
    queue.finish()
    seconds = time.process_time() - started
    for argument, buffer in zip(arguments, given, strict=True):
        if isinstance(argument, np.ndarray):
            cl.enqueue_copy(queue, argument, buffer)
    return Run(seconds, arguments)
