"""The simulator beside Oclgrind and PoCL, each on one thread, in CPU time.

A kernel's launch is the smallest power of two of work-items that takes Oclgrind two seconds. No
side's time includes compiling the kernel. Ours starts from the machine code: it includes decoding
that and setting up the launch. Oclgrind runs once; the others' times are medians.
"""

import math
import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from statistics import geometric_mean, median

import gbetui
from backend.abi.launch import make_launch
from backend.encode.binaries import read_binary
from backend.sim.run import simulate
from benchmarks.figures import Figure, Options
from benchmarks.peers import Device, Run, oclgrind, pocl
from benchmarks.workloads import FEWEST_ITEMS, Workload, source_path

OCLGRIND_SECONDS = 2
MEAN_TARGET, WORST_TARGET = 150, 60
_WARM_UP = "kernel void nothing(global int *x) {}"


def measure(options: Options) -> list[Figure]:
    print(f"{'kernel':18}{'work-items':>11}{'Oclgrind':>10}{'ours':>7}{'PoCL':>7}  (ms)", end="")
    print(f"{'Oclgrind/ours':>15}{'ours/PoCL':>11}")
    speeds, slownesses = {}, []
    with ExitStack() as stack:
        peer, native = stack.enter_context(oclgrind()), stack.enter_context(pocl())
        # A process for each round, so that none finds the kernel in the decoder's caches.
        simulators = [stack.enter_context(_simulator()) for _ in range(options.rounds)]
        for name in options.kernels:
            workload = _sized(name, peer)
            binary = gbetui.load(source_path(name)).binary
            expected = native(workload).arguments  # PoCL compiles in its first run
            ours, natives = [], []
            for number, simulator in enumerate(simulators):
                if number == len(simulators) // 2:
                    theirs = peer(workload).seconds
                run = simulator.submit(_simulate, binary, name, workload.items).result()
                workload.check("the simulator", run.arguments, expected)
                ours.append(run.seconds)
                natives.append(native(workload).seconds)
            speeds[name] = theirs / median(ours)
            slownesses.append(median(ours) / median(natives))
            print(
                f"{name:18}{workload.items:11}{theirs * 1000:10.0f}{median(ours) * 1000:7.1f}"
                f"{median(natives) * 1000:7.1f}{speeds[name]:21.0f}{slownesses[-1]:11.1f}",
                flush=True,
            )
    label, worst = "simulator's speed / Oclgrind's", min(speeds, key=speeds.__getitem__)
    return [
        Figure(f"{label}, geometric mean", geometric_mean(speeds.values()), at_least=MEAN_TARGET),
        Figure(f"{label}, worst ({worst})", speeds[worst], at_least=WORST_TARGET),
        Figure("simulator's time / PoCL's, geometric mean", geometric_mean(slownesses)),
    ]


def _sized(name: str, peer: Device) -> Workload:
    items = FEWEST_ITEMS
    while (seconds := peer(Workload(name, items)).seconds) < OCLGRIND_SECONDS / 20:
        items *= 4
    return Workload(name, items << max(math.ceil(math.log2(OCLGRIND_SECONDS / seconds)), 0))


def _simulator() -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _warm_up)


def _warm_up() -> None:
    """Loads the modules and the core, as the peers load theirs before they are timed."""
    (kernel,) = read_binary(gbetui.compile(_WARM_UP).binary, "")
    assert kernel.executable.interface
    simulate(kernel.executable, make_launch(kernel.executable.interface, 1, 1, [None]))


def _simulate(binary: bytes, name: str, items: int) -> Run:
    launch = Workload(name, items).launch
    started = time.process_time()
    (kernel,) = read_binary(binary, name)
    executable = kernel.executable
    assert executable.interface
    checked = make_launch(executable.interface, *launch.sizes, launch.arguments)
    simulate(executable, checked, threads=1)
    return Run(time.process_time() - started, launch.arguments)
