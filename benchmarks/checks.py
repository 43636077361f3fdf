"""`--check` beside `oclgrind --data-races --uninitialized`: python benchmarks/checks.py

The launches are those of simulator.py, each on one thread, and the times are CPU time. Neither
side's includes compiling the kernel, but ours includes making the build for checks, and both runs.
"""

import argparse
import multiprocessing
import os
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import simulator

REQUIRED_RATIO = 5
OCLGRIND_CHECKS = {"OCLGRIND_DATA_RACES": "1", "OCLGRIND_UNINITIALIZED": "1"}


def cpu_seconds():
    """With those of clang."""
    return sum(os.times()[:4])


def time_checks(workload, simd):
    import gbetui
    from backend.sim.cache import warm_up

    kernel = gbetui.compile(workload.source, simd=simd)[workload.name]
    warm_up(observed=True)
    first, *others = workload.arguments
    first, started = first.copy(), cpu_seconds()
    result = kernel.run(workload.global_size, workload.local_size, first, *others, check=True)
    seconds = cpu_seconds() - started
    workload.check(first, "the simulator")
    for problem in (*result.findings, *result.notes):
        sys.exit(f"{workload.name}: {problem}")
    return seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=2, help="the best of so many runs counts")
    parser.add_argument("--simd", type=int, choices=(8, 16), default=16)
    options = parser.parse_args()

    os.environ |= OCLGRIND_CHECKS  # what its options set
    ratios, spawn = [], multiprocessing.get_context("spawn")
    print(f"{'kernel':16}{'Oclgrind':>10}{'--check':>10}{'ratio':>8}")
    with tempfile.TemporaryDirectory() as vendors, ProcessPoolExecutor(1, spawn) as child:
        Path(vendors, "oclgrind.icd").write_text(f"{simulator.oclgrind_library()}\n")
        for workload in simulator.workloads():
            theirs, ours = [], []
            for _ in range(options.rounds):
                theirs.append(child.submit(simulator.time_oclgrind, workload, vendors).result())
                ours.append(time_checks(workload, options.simd))
            ratios.append(min(theirs) / min(ours))
            times = f"{min(theirs):8.2f} s{min(ours):8.2f} s"
            print(f"{workload.name:16}{times}{ratios[-1]:8.1f}", flush=True)
    if min(ratios) < REQUIRED_RATIO:
        sys.exit(f"a ratio is below {REQUIRED_RATIO}")


if __name__ == "__main__":
    main()
