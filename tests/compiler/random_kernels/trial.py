"""Judge one random kernel, and shrink one that fails."""

import functools
import hashlib
import multiprocessing
import os
import pickle
import signal
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
from pathlib import Path
from random import Random

import numpy as np

import gbetui
from backend.abi.launch import make_launch
from backend.base.files import write_atomically
from backend.isa.targets import GEN9
from backend.pipeline import optional_passes
from backend.sim.layout import Fusion
from backend.sim.run import simulate
from tests.compiler.helpers import build_of, checked_kernel, copied
from tests.compiler.pocl import require_pocl, run_on_pocl
from tests.compiler.random_kernels.generator import GLOBAL_SIZE, LOCAL_SIZE, arguments
from tests.compiler.random_kernels.generic import FEATURE

NAME = "random_kernel"
POCL_CPU_SECONDS = 10
# PoCL 3.1 takes abs of the lowest long for undefined. OpenCL defines it, as an unsigned number.
_RIGHT_ABS = """#undef abs
#define abs(x) ({ __auto_type n_ = (x); typedef __typeof__(abs_diff(n_, n_)) U; \\
    U u_ = __builtin_astype(n_, U); (U)(n_ < (__typeof__(n_))0 ? -u_ : u_); })
"""


def variant(seed, source=""):
    """Most kernels are built the default way; some take the other roads."""
    random = Random(seed)
    return {
        "without": [name for name in optional_passes() if seed % 8 == 6 and random.random() < 0.5],
        "options": "-cl-opt-disable" * (seed % 8 == 3) + " -cl-std=CL3.0" * (FEATURE in source),
        "addressing": ("auto", "a64")[seed % 8 == 5],
    }


class NoWitness(Exception):
    """PoCL refused the kernel, or crashed or hung on it, as it does on some irreducible loops."""


def _on_pocl(source, seed):
    import pyopencl

    values = arguments(seed)
    signal.setitimer(signal.ITIMER_VIRTUAL, POCL_CPU_SECONDS)  # its signal ends this process
    try:
        run_on_pocl(_RIGHT_ABS + source, NAME, GLOBAL_SIZE, LOCAL_SIZE, *values, options="-w")
    except pyopencl.Error as error:
        raise NoWitness(str(error)) from None
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    return values


@functools.cache
def _child():
    require_pocl()
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))


def _ask_pocl(source, seed):
    """The arguments after the run, or why there are none."""
    try:
        return _child().submit(_on_pocl, source, seed).result()
    except NoWitness as reason:
        return str(reason)
    except BrokenProcessPool:
        _child.cache_clear()
        return "PoCL crashed or hung"


@functools.lru_cache(maxsize=2)
def _answer(source, seed):
    """If $POCL_RESULTS names a folder, the answer is kept there for next time."""
    folder = os.environ.get("POCL_RESULTS")
    if not folder:
        return _ask_pocl(source, seed)
    key = hashlib.sha256(pickle.dumps((_RIGHT_ABS + source, arguments(seed))))
    path = Path(folder, f"{key.hexdigest()[:32]}.pickle")
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, pickle.dumps(_ask_pocl(source, seed)))
    return pickle.loads(path.read_bytes())


def expected(source, seed):
    answer = _answer(source, seed)
    if isinstance(answer, str):
        raise NoWitness(answer)
    return answer


def problem(source, seed, target=GEN9, widths=None):
    """What goes wrong at one of the widths, by default all of the target's, or None."""
    wanted = expected(source, seed)
    for simd in widths or sorted(target.compiled_widths):
        values = copied(arguments(seed))
        try:
            kernel = checked_kernel(source, target=target.name, simd=simd, **variant(seed, source))
            result = kernel.run(GLOBAL_SIZE, LOCAL_SIZE, *values, step_limit=10**7)
        except (gbetui.Error, AssertionError) as error:
            return f"SIMD{simd}: {type(error).__name__}: {error}"
        if found := _difference(result.findings, values, wanted):
            return f"SIMD{simd}: {found}"
        if target.has_fused_eus and (
            found := _fused_problem(build_of(kernel).allocated, seed, wanted)
        ):
            return f"SIMD{simd}: fused: {found}"
    return None


def _fused_problem(executable, seed, wanted):
    values = copied(arguments(seed))
    sizes = (GLOBAL_SIZE, LOCAL_SIZE)
    launch = make_launch(executable.interface, *sizes, values, target=executable.target)
    try:
        outcome = simulate(executable, launch, step_limit=10**7, fusion=Fusion.EVERYWHERE)
    except gbetui.Error as error:
        return f"{type(error).__name__}: {error}"
    return _difference(outcome.findings, values, wanted)


def _difference(findings, values, wanted):
    if findings:
        return f"{findings[0].rule}: {findings[0].message}"
    for position, (got, want) in enumerate(zip(values, wanted, strict=True)):
        if isinstance(got, np.ndarray) and not np.array_equal(got, want):
            first = tuple(map(int, np.argwhere(got != want)[0]))
            wrong = f"argument {position}{list(first)} is {got[first]:#x}, not {want[first]:#x}"
            return f"wrong value: {wrong}"
    return None


def _statements(lines):
    """The spans of lines that could go: each line, and each pair of braces with what it holds."""
    first = next(number for number, line in enumerate(lines) if line.startswith("uint array")) + 1
    spans, opened = [], []
    for number in range(first, len(lines) - 1):
        balance = lines[number].count("{") - lines[number].count("}")
        if balance > 0:
            opened.append(number)
        else:
            spans.append(range(opened.pop() if balance else number, number + 1))
    results = [span for span in spans if lines[span.start].startswith("out[")]
    for size in (64, 16, 4):
        chunks = (results[at : at + size] for at in range(0, len(results), size))
        spans += [range(chunk[0].start, chunk[-1].stop) for chunk in chunks if len(chunk) == size]
    return sorted(spans, key=lambda span: (-len(span), -span.start))


def shrink(source, seed, target=GEN9, widths=None):
    """Drop statements for as long as the same kind of problem stays."""
    kind = problem(source, seed, target, widths).split(": ")[1]
    lines, dropped = source.rstrip().split("\n"), set()
    for span in _statements(lines):
        if dropped.issuperset(span):
            continue
        kept = "\n".join(x for n, x in enumerate(lines) if n not in dropped and n not in span)
        try:
            found = problem(kept, seed, target, widths)
        except NoWitness:  # something still refers to what was dropped
            continue
        if found and found.split(": ")[1] == kind:
            dropped.update(span)
            source = kept + "\n"
    return source
