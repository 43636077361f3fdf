"""The simulator on two threads beside itself on one: medians of wall time, in turns.

A kernel's launch is the smallest power of two of work-items that executes 40 million instructions,
unless its buffers would pass 512 MiB. The time is that of `Kernel.run`. Every run must give the
same bytes, and PoCL checks those.
"""

import os
import sys
import time
from statistics import geometric_mean, median
from typing import Any
from unittest import mock

import numpy as np

import gbetui
from backend.sim.parallel import THREADS_VARIABLE, host_threads
from benchmarks.figures import Figure, Options
from benchmarks.peers import pocl
from benchmarks.workloads import Workload, WrongResult, source_path

INSTRUCTIONS = 40_000_000
MAX_BUFFER_BYTES = 512 << 20
TARGET = 1.7
_SAMPLE_ITEMS = 4096


def measure(options: Options) -> list[Figure]:
    if host_threads() < 2:
        sys.exit("this measure needs two cores")
    print(f"{'kernel':18}{'work-items':>11}{'one':>7}{'two':>7}{'ratio':>7}  (ms)")
    ratios = {}
    with pocl() as reference:
        for name in options.kernels:
            kernel = gbetui.load(source_path(name))[name]
            workload = large_workload(kernel)
            expected = workload.fresh_arguments()
            kernel.run(*workload.launch.sizes, *expected)
            workload.check("the simulator", expected, reference(workload).arguments)
            rounds = [
                [_seconds(kernel, workload, expected, threads) for threads in (1, 2)]
                for _ in range(options.rounds)
            ]
            one, two = map(median, zip(*rounds, strict=True))
            ratios[name] = one / two
            times = f"{one * 1000:7.0f}{two * 1000:7.0f}"
            print(f"{name:18}{workload.items:11}{times}{ratios[name]:7.2f}", flush=True)
    label = "simulator's speed on two cores / on one"
    worst = min(ratios, key=ratios.__getitem__)
    return [
        Figure(f"{label}, geometric mean", geometric_mean(ratios.values()), at_least=TARGET),
        Figure(f"{label}, worst ({worst})", ratios[worst]),
    ]


def large_workload(kernel: gbetui.Kernel) -> Workload:
    sample = Workload(kernel.name, _SAMPLE_ITEMS)
    arguments = sample.fresh_arguments()
    executed = kernel.run(*sample.launch.sizes, *arguments).instructions
    size = sum(each.nbytes for each in arguments if isinstance(each, np.ndarray))
    times = 1
    while times * executed < INSTRUCTIONS and 2 * times * size <= MAX_BUFFER_BYTES:
        times *= 2
    return Workload(kernel.name, times * _SAMPLE_ITEMS)


def _seconds(kernel: gbetui.Kernel, workload: Workload, expected: list[Any], threads: int) -> float:
    arguments = workload.fresh_arguments()
    with mock.patch.dict(os.environ, {THREADS_VARIABLE: str(threads)}):
        started = time.perf_counter()
        kernel.run(*workload.launch.sizes, *arguments)
        seconds = time.perf_counter() - started
    for got, wanted in zip(arguments, expected, strict=True):
        if isinstance(got, np.ndarray) and not np.array_equal(got.view("u1"), wanted.view("u1")):
            raise WrongResult(f"{workload.name}: a run on {threads} threads gives other bytes")
    return seconds
