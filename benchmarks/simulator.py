"""The simulator's speed beside Oclgrind's, each on one thread: python benchmarks/simulator.py

Both run the same launch, in turns, and numpy checks every result. The times are CPU time without
compiling the kernel; ours include decoding its bytes and setting up the launch.
"""

import argparse
import multiprocessing
import os
import statistics
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np

KERNELS = Path(__file__).with_name("simulator_kernels")
REQUIRED_RATIO = 30


class Workload(NamedTuple):
    """The kernel leaves its result in its first argument."""

    name: str
    global_size: tuple[int, ...]
    local_size: tuple[int, ...]
    arguments: tuple
    expected: np.ndarray

    @property
    def source(self):
        return (KERNELS / f"{self.name}.cl").read_text()

    def check(self, result, who):
        if not np.array_equal(result, self.expected):
            sys.exit(f"{who} gives a wrong result for {self.name}")


def whole_floats(seed, *shape):
    """Small enough that no sum of products rounds."""
    return np.random.default_rng(seed).integers(-9, 10, shape).astype(np.float32)


def streaming(size=1 << 20):
    x, y = whole_floats(1, size), whole_floats(2, size)
    return Workload("streaming", (size,), (256,), (y, x, np.float32(3)), 3 * x + y)


def divergent_loop(size=192):
    pitch = np.float32(3 / size)
    rows, columns = np.indices((size, size), np.float32)
    real, imaginary = columns * pitch - 2, rows * pitch - 1.5
    x, y, counts = np.zeros_like(real), np.zeros_like(real), np.zeros((size, size), np.int32)
    for _ in range(256):
        going = x * x + y * y <= 4
        x, y = np.where(going, [x * x - y * y + real, 2 * x * y + imaginary], [x, y])
        counts += going
    return Workload("divergent_loop", (size, size), (16, 16), (0 * counts, pitch), counts)


def barriers(size=128):
    a, b = whole_floats(3, size, size), whole_floats(4, size, size)
    return Workload("barriers", (size, size), (16, 16), (0 * a, a, b, np.int32(size)), a @ b)


def hashing(size=1 << 13, rounds=256):
    values = h = np.arange(size, dtype=np.uint32)
    for round in range(rounds):
        h = h ^ h << 13
        h = h ^ h >> 17
        h = (h ^ h << 5) * np.uint32(0x9E3779B1) + np.uint32(round)
    return Workload("hashing", (size,), (256,), (values, np.int32(rounds)), h)


def workloads():
    return streaming(), divergent_loop(), barriers(), hashing()


def time_simulator(workload, simd):
    """The seconds, and the instructions executed."""
    from backend.abi.launch import make_launch
    from backend.encode.decoder import through_bytes
    from backend.pipeline import compile_source
    from backend.sim.cache import warm_up
    from backend.sim.run import simulate

    program = compile_source(workload.source, f"{workload.name}.cl", simd=simd)
    if error := program.error or program.kernels[workload.name].error:
        sys.exit(str(error))
    warm_up()
    result, *others = workload.arguments
    result, started = result.copy(), time.process_time()
    executable = through_bytes(program.kernels[workload.name].allocated)
    sizes = workload.global_size, workload.local_size
    outcome = simulate(executable, make_launch(executable.interface, *sizes, [result, *others]))
    seconds = time.process_time() - started
    workload.check(result, "the simulator")
    return seconds, outcome.instructions


def time_oclgrind(workload, vendors):
    """It runs in a process of its own, since it brings its own LLVM."""
    os.environ |= {
        "OCL_ICD_VENDORS": vendors,
        "OCLGRIND_NUM_THREADS": "1",
        "PYOPENCL_NO_CACHE": "1",
    }
    import pyopencl as cl

    (platform,) = (each for each in cl.get_platforms() if each.name == "Oclgrind")
    context = cl.Context(platform.get_devices())
    queue = cl.CommandQueue(context)
    kernel = cl.Kernel(cl.Program(context, workload.source).build(), workload.name)
    arguments = [
        cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=each) if each.ndim else each
        for each in workload.arguments
    ]
    kernel.set_args(*arguments)
    started = time.process_time()
    cl.enqueue_nd_range_kernel(queue, kernel, workload.global_size, workload.local_size)
    queue.finish()
    seconds, result = time.process_time() - started, np.empty_like(workload.expected)
    cl.enqueue_copy(queue, result, arguments[0])
    workload.check(result, "Oclgrind")
    return seconds


def oclgrind_library():
    folders = "/usr/lib", "/usr/lib/oclgrind", "/usr/local/lib", "/usr/lib64"
    found = (path for folder in folders for path in Path(folder).glob("liboclgrind-rt-icd.so"))
    return next(found, None) or sys.exit("Oclgrind is not installed (Debian package oclgrind)")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3, help="the best of so many runs counts")
    parser.add_argument("--simd", type=int, choices=(8, 16), default=16)
    options = parser.parse_args()

    ratios, spawn = [], multiprocessing.get_context("spawn")
    print(f"{'kernel':16}{'Oclgrind':>10}{'simulator':>12}{'an instruction':>16}{'ratio':>8}")
    with tempfile.TemporaryDirectory() as vendors, ProcessPoolExecutor(1, spawn) as child:
        Path(vendors, "oclgrind.icd").write_text(f"{oclgrind_library()}\n")
        for workload in workloads():
            theirs, ours = [], []
            for _ in range(options.rounds):
                theirs.append(child.submit(time_oclgrind, workload, vendors).result())
                ours.append(time_simulator(workload, options.simd))
            seconds, instructions = min(ours)
            ratios.append(min(theirs) / seconds)
            times = f"{min(theirs):8.2f} s{seconds * 1e3:9.1f} ms"
            times += f"{seconds / instructions * 1e9:13.1f} ns"
            print(f"{workload.name:16}{times}{ratios[-1]:8.0f}", flush=True)
    print(f"{'geometric mean':54}{statistics.geometric_mean(ratios):8.0f}")
    if min(ratios) < REQUIRED_RATIO:
        sys.exit(f"a ratio is below {REQUIRED_RATIO}")


if __name__ == "__main__":
    main()
