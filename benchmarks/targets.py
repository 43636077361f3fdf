"""The simulator's CPU time on ocloc's code for each later target, beside that on its Gen9 code.

A kernel's launch is the smallest power of two of work-items that takes 40 ms on Gen9.
A time is the least of the rounds, on one thread. It includes setting up the launch and predecoding.
Every result is checked against PoCL's. A target is left out if its ocloc is not there, and a kernel
if ocloc does not build it for that target.
"""

import subprocess
import time
from dataclasses import replace

import pytest

from backend.abi.launch import make_launch
from backend.isa.executable import Executable
from backend.isa.targets import GEN9, XE2, XE_HPG, XE_LP, XE_LPG, Target
from backend.sim.run import simulate
from benchmarks.figures import Figure, Options, mean_and_worst
from benchmarks.peers import Run, pocl
from benchmarks.workloads import FEWEST_ITEMS, Workload, source_path
from tests.encode.ocloc import intel_executable

LATER_TARGETS = (XE_LP, XE_HPG, XE_LPG, XE2)
GEN9_SECONDS = 0.04
MEAN_TARGET = 1.3


def measure(options: Options) -> list[Figure]:
    names = "".join(f"{target.name:>9}" for target in LATER_TARGETS)
    print(f"{'kernel':18}{'work-items':>11}{'gen9 (ms)':>11}{names}  (time / gen9's)")
    ratios: dict[Target, dict[str, float]] = {target: {} for target in LATER_TARGETS}
    with pocl() as reference:
        for name in options.kernels:
            built = {each: code for each in (GEN9, *LATER_TARGETS) if (code := _build(name, each))}
            workload = _sized(name, built[GEN9])
            expected = reference(workload).arguments
            seconds = dict.fromkeys(built, float("inf"))
            for target, code in [*built.items()] * options.rounds:
                run = _run(code, workload)
                workload.check(f"the simulator on {target.name}", run.arguments, expected)
                seconds[target] = min(seconds[target], run.seconds)
            row = f"{name:18}{workload.items:11}{seconds[GEN9] * 1000:11.0f}"
            for target in LATER_TARGETS:
                if target in seconds:
                    ratios[target][name] = seconds[target] / seconds[GEN9]
                row += f"{ratios[target][name]:9.2f}" if target in seconds else f"{'-':>9}"
            print(row, flush=True)
    return [
        figure
        for target, of_kernels in ratios.items()
        if of_kernels
        for figure in mean_and_worst(f"time on {target.name} / gen9's", of_kernels, MEAN_TARGET)
    ]


def _build(name: str, target: Target) -> Executable | None:
    try:
        code: Executable = intel_executable(source_path(name).read_text(), name, target=target)
    except (subprocess.CalledProcessError, pytest.skip.Exception):
        if target is GEN9:
            raise
        return None
    return code


def _sized(name: str, code: Executable) -> Workload:
    workload = Workload(name, FEWEST_ITEMS)
    _run(code, workload)  # loads the core
    while _run(code, workload).seconds < GEN9_SECONDS:
        workload = Workload(name, 2 * workload.items)
    return workload


def _run(code: Executable, workload: Workload) -> Run:
    assert code.interface
    arguments = workload.fresh_arguments()
    started = time.process_time()
    launch = make_launch(code.interface, *workload.launch.sizes, arguments, target=code.target)
    simulate(replace(code), launch, threads=1)  # a copy has no micro-ops from an earlier run
    return Run(time.process_time() - started, arguments)
