"""A large run with its bounds checks, beside the same code without: CPU time on one thread.

The launches are those of `two_cores`. The two runs take turns of a few milliseconds, so that both
meet the same load on the host. The time with checks includes planning them.
"""

import time
from dataclasses import replace
from statistics import median

import gbetui
from backend.abi.launch import make_launch
from backend.isa.executable import Executable
from backend.isa.targets import GEN9
from backend.sim.control import DEFAULT_STEP_LIMIT
from backend.sim.driver import kernel_dispatch
from backend.sim.layout import Status
from backend.sim.machine import Machine
from benchmarks.figures import Figure, Options, mean_and_worst
from benchmarks.two_cores import large_workload
from benchmarks.workloads import Workload, WrongResult, source_path
from gbetui.document.model import Unit
from gbetui.document.opening import open_file
from gbetui.document.settings import Settings
from gbetui.run.code import KernelCode

TARGET = 1.1
_TURN = 200_000  # instructions


class _TimedRun:
    def __init__(self, code: Executable, workload: Workload) -> None:
        assert code.interface
        launch = make_launch(
            code.interface, *workload.launch.sizes, workload.fresh_arguments(), target=GEN9
        )
        started = time.process_time()
        self.machine = Machine(code.code, kernel_dispatch(code, launch), DEFAULT_STEP_LIMIT)
        self.seconds = time.process_time() - started
        self.status = Status.RUNNING

    def take_turn(self) -> None:
        started = time.process_time()
        self.status = self.machine.advance(_TURN)
        self.seconds += time.process_time() - started


def measure(options: Options) -> list[Figure]:
    print(f"{'kernel':18}{'checks':>7}{'ms':>7}{'ratio':>7}")
    ratios = {}
    for name in options.kernels:
        workload = large_workload(gbetui.load(source_path(name))[name])
        unit = open_file(str(source_path(name)), Settings()).unit(name)
        rounds = [_compared(unit, workload) for _ in range(options.rounds)]
        counts, seconds, each_ratio = zip(*rounds, strict=True)
        ratios[name] = median(each_ratio)
        print(f"{name:18}{counts[0]:7}{min(seconds) * 1000:7.0f}{ratios[name]:7.2f}", flush=True)
    return mean_and_worst("a large run's time with bounds checks / without", ratios, TARGET, TARGET)


def _compared(unit: Unit, workload: Workload) -> tuple[int, float, float]:
    """The number of checks, the time without them, and the ratio."""
    code = KernelCode(unit).executable
    plain = _TimedRun(replace(code, plan_checks=None), workload)
    checked = _TimedRun(code, workload)
    while running := [run for run in (plain, checked) if run.status is Status.RUNNING]:
        for run in running:
            run.take_turn()
    if checked.status is not Status.FINISHED or len(checked.machine.faults):
        raise WrongResult(f"{workload.name}: the run with bounds checks is not clean")
    count = len(checked.machine.dispatch.bounds_checks.checks)
    return count, plain.seconds, checked.seconds / plain.seconds
