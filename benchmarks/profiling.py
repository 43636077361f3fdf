"""What a profile costs: a run with the counts, the estimate and the advice, beside a plain one.

Both take turns on one thread, and each keeps its least CPU time.
"""

import math
import os
import time
from unittest.mock import patch

import numpy as np

import gbetui
from backend.isa.targets import Target
from backend.sim.cache import warm_up
from backend.sim.parallel import THREADS_VARIABLE
from benchmarks.figures import Figure, Options, mean_and_worst
from benchmarks.workloads import Workload

MAX_RATIO = 5
_ITEMS = 1 << 12
_MOST_ITEMS = 1 << 22
_LEAST_SECONDS = 0.05  # of a plain run
_GATHER_ITEMS = 1 << 17
_GATHER = """
kernel void gather(global const float *table, global float16 *out, int shift) {
    uint random = get_global_id(0);
    float16 sum = 0;
    for (int k = 0; k < 64; k++) {
        random = (random ^ random >> 13) * 2654435761u + 1;
        sum += vload16(0, table + (random >> shift));
    }
    out[get_global_id(0)] = sum;
}"""


def measure(options: Options) -> list[Figure]:
    warm_up(profiled=True)
    figures = []
    with patch.dict(os.environ, {THREADS_VARIABLE: "1"}):
        for target in options.targets:
            print(f"{target.name:18}{'work-items':>12}{'plain':>11}{'profile':>11}{'ratio':>8}")
            names = (
                name
                for name in options.kernels
                if target.has_doubles or not Workload(name, _ITEMS).needs_doubles
            )
            ratios = {name: _ratio(name, target, options.rounds) for name in names}
            label = f"profile / plain run on {target.name}"
            figures += mean_and_worst(label, ratios, MAX_RATIO, MAX_RATIO)
            gathers = {
                f"{1 << n} floats": _gather_ratio(n, target, options.rounds) for n in (8, 16)
            }
            label = f"the same for unaligned gathers on {target.name}"
            figures += mean_and_worst(label, gathers, MAX_RATIO, MAX_RATIO)
    return figures


def _ratio(name: str, target: Target, rounds: int) -> float:
    workload = Workload(name, _ITEMS)
    kernel = gbetui.compile(workload.source, target=target.name)[name]
    _seconds(kernel, workload, profile=True)  # these two predecode
    _seconds(kernel, workload, profile=False)
    while workload.items < _MOST_ITEMS and _seconds(kernel, workload, False) < _LEAST_SECONDS:
        workload = Workload(name, 2 * workload.items)
    plain = math.inf
    profiled = math.inf
    for _ in range(rounds):
        plain = min(plain, _seconds(kernel, workload, profile=False))
        profiled = min(profiled, _seconds(kernel, workload, profile=True))
    times = f"{1e3 * plain:8.1f} ms{1e3 * profiled:8.1f} ms"
    print(f"{name:18}{workload.items:12,}{times}{profiled / plain:8.2f}", flush=True)
    return profiled / plain


def _gather_ratio(index_bits: int, target: Target, rounds: int) -> float:
    """Such a kernel does little but what the counter is slowest at."""
    kernel = gbetui.compile(_GATHER, target=target.name)["gather"]
    table = np.ones((1 << index_bits) + 16, np.float32)
    out = np.zeros(16 * _GATHER_ITEMS, np.float32)

    def seconds(profile: bool) -> float:
        started = time.process_time()
        kernel.run(_GATHER_ITEMS, 64, table, out, 32 - index_bits, profile=profile)
        return time.process_time() - started

    times = [(seconds(True), seconds(False)) for _ in range(rounds + 1)]
    profiled, plain = map(min, zip(*times, strict=True))
    return profiled / plain


def _seconds(kernel: gbetui.Kernel, workload: Workload, profile: bool) -> float:
    arguments = workload.fresh_arguments()
    started = time.process_time()
    kernel.run(*workload.launch.sizes, *arguments, profile=profile)
    return time.process_time() - started
