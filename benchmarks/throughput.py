"""The simulator beside Oclgrind and PoCL, each on one thread, in CPU time.

A kernel's launch is the smallest power of two of work-items that takes Oclgrind two seconds. No
side's time includes compiling the kernel. Ours starts from the machine code: it includes decoding
that and setting up the launch. Oclgrind runs once; the others' times are medians.

Such a launch takes us so little time that decoding is much of it. So two figures without a target
are reported too: a second run of the same kernel, which finds it decoded, and a first run of a
launch 8 times as large, beside 8 times Oclgrind's time.
"""

import math
import multiprocessing
import time
from concurrent.futures import Executor, ProcessPoolExecutor
from contextlib import ExitStack
from statistics import geometric_mean, median
from typing import NamedTuple

import gbetui
from backend.abi.launch import make_launch
from backend.encode.binaries import read_binary
from backend.isa.targets import GEN9
from backend.sim.run import simulate
from benchmarks.figures import Figure, Options
from benchmarks.peers import Device, Run, oclgrind, pocl
from benchmarks.workloads import FEWEST_ITEMS, Workload, source_path

OCLGRIND_SECONDS = 2
LARGER = 8
MEAN_TARGET = 150
WORST_TARGET = 60
_WARM_UP = "kernel void nothing(global int *x) {}"


class Seconds(NamedTuple):
    oclgrind: float
    ours: float
    ours_again: float
    ours_larger: float
    pocl: float


def measure(options: Options) -> list[Figure]:
    print(f"{'kernel':18}{'work-items':>11}{'Oclgrind':>10}{'ours':>7}{'PoCL':>7}  (ms)", end="")
    print(f"{'Oclgrind/ours':>15}{'again':>8}{'larger':>8}{'ours/PoCL':>11}")
    speeds = {}
    second_speeds = {}
    larger_speeds = {}
    slownesses = []
    with ExitStack() as stack:
        peer = stack.enter_context(oclgrind())
        native = stack.enter_context(pocl())
        # A process for each run of a kernel, so that none finds it in the decoder's caches.
        simulators = [stack.enter_context(_simulator()) for _ in range(options.rounds + 1)]
        for name in options.kernels:
            workload = _sized(name, peer)
            seconds = _time(workload, peer, native, simulators)
            speeds[name] = seconds.oclgrind / seconds.ours
            second_speeds[name] = seconds.oclgrind / seconds.ours_again
            larger_speeds[name] = LARGER * seconds.oclgrind / seconds.ours_larger
            slownesses.append(seconds.ours / seconds.pocl)
            print(
                f"{name:18}{workload.items:11}{seconds.oclgrind * 1000:10.0f}"
                f"{seconds.ours * 1000:7.1f}{seconds.pocl * 1000:7.1f}"
                f"{speeds[name]:21.0f}{second_speeds[name]:8.0f}{larger_speeds[name]:8.0f}"
                f"{slownesses[-1]:11.1f}",
                flush=True,
            )
    return [
        *_figures("simulator's speed / Oclgrind's", speeds, MEAN_TARGET, WORST_TARGET),
        *_figures("the same, run again", second_speeds),
        *_figures(f"the same, {LARGER} times as large", larger_speeds),
        Figure("simulator's time / PoCL's, geometric mean", geometric_mean(slownesses)),
    ]


def _figures(
    label: str, speeds: dict[str, float], mean: float | None = None, each: float | None = None
) -> list[Figure]:
    worst = min(speeds, key=speeds.__getitem__)
    return [
        Figure(f"{label}, geometric mean", geometric_mean(speeds.values()), at_least=mean),
        Figure(f"{label}, worst ({worst})", speeds[worst], at_least=each),
    ]


def _time(workload: Workload, peer: Device, native: Device, simulators: list[Executor]) -> Seconds:
    binary = gbetui.load(source_path(workload.name)).binary

    def ours(simulator: Executor, launched: Workload, runs: int) -> list[float]:
        expected = native(launched).arguments
        done = simulator.submit(_simulate, binary, launched.name, launched.items, runs).result()
        for run in done:
            launched.check("the simulator", run.arguments, expected)
        return [run.seconds for run in done]

    *rounds, last = simulators
    half = len(rounds) // 2
    before = [ours(each, workload, 2) for each in rounds[:half]]
    theirs = peer(workload).seconds
    after = [ours(each, workload, 2) for each in rounds[half:]]
    (larger,) = ours(last, Workload(workload.name, LARGER * workload.items), 1)
    natives = [native(workload).seconds for _ in rounds]
    first, again = map(median, zip(*before, *after, strict=True))
    return Seconds(theirs, first, again, larger, median(natives))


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
    simulate(kernel.executable, make_launch(kernel.executable.interface, 1, 1, [None], target=GEN9))


def _simulate(binary: bytes, name: str, items: int, count: int) -> list[Run]:
    runs = []
    executable = None
    for _ in range(count):
        launch = Workload(name, items).launch
        started = time.process_time()
        executable = executable or read_binary(binary, name)[0].executable
        assert executable.interface
        checked = make_launch(executable.interface, *launch.sizes, launch.arguments, target=GEN9)
        simulate(executable, checked, threads=1)
        runs.append(Run(time.process_time() - started, launch.arguments))
    return runs
