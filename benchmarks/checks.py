"""`--check` beside `oclgrind --data-races --uninitialized`: python -m benchmarks.checks

Each runs on one thread, and the times are CPU time. Neither side's includes compiling the kernel,
but ours includes making the build for checks, and both runs.
"""

import argparse
import os
import sys

import gbetui
from backend.sim.cache import warm_up
from benchmarks.peers import Run, oclgrind, pocl
from benchmarks.workloads import Workload

REQUIRED_RATIO = 5
WORK_ITEMS = {
    "saxpy": 1 << 20,
    "mandelbrot": 1 << 15,
    "sgemm_tiled": 1 << 15,
    "xorshift_hash": 1 << 13,
}


def cpu_seconds() -> float:
    """With those of clang."""
    return sum(os.times()[:4])


def run_with_checks(workload: Workload, simd: int) -> Run:
    kernel = gbetui.compile(workload.source, simd=simd)[workload.name]
    arguments = workload.fresh_arguments()
    started = cpu_seconds()
    result = kernel.run(*workload.launch.sizes, *arguments, check=True)
    seconds = cpu_seconds() - started
    for problem in (*result.findings, *result.notes):
        sys.exit(f"{workload.name}: {problem}")
    return Run(seconds, arguments)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=2, help="the best of so many runs counts")
    parser.add_argument("--simd", type=int, choices=(8, 16), default=16)
    options = parser.parse_args()

    warm_up(observed=True)
    ratios = []
    print(f"{'kernel':16}{'Oclgrind':>10}{'--check':>10}{'ratio':>8}")
    with oclgrind(OCLGRIND_DATA_RACES="1", OCLGRIND_UNINITIALIZED="1") as peer, pocl() as reference:
        for name, items in WORK_ITEMS.items():
            workload = Workload(name, items)
            theirs = []
            ours = []
            expected = reference(workload).arguments
            for _ in range(options.rounds):
                theirs.append(peer(workload).seconds)
                run = run_with_checks(workload, options.simd)
                workload.check("the simulator", run.arguments, expected)
                ours.append(run.seconds)
            ratios.append(min(theirs) / min(ours))
            print(f"{name:16}{min(theirs):8.2f} s{min(ours):8.2f} s{ratios[-1]:8.1f}", flush=True)
    if min(ratios) < REQUIRED_RATIO:
        sys.exit(f"a ratio is below {REQUIRED_RATIO}")


if __name__ == "__main__":
    main()
