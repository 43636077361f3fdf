"""A run with its bounds checks beside the same code without: the least CPU time of each.

The launches are those of `two_cores`, on one thread. Each run starts from the compiled kernel, so
the time with checks includes planning them.
"""

import time

import gbetui
from backend.abi.launch import make_launch
from backend.base.fast_dataclasses import replace
from backend.sim.run import simulate
from benchmarks.figures import Figure, Options, mean_and_worst
from benchmarks.two_cores import large_workload
from benchmarks.workloads import Workload, WrongResult, source_path
from gbetui.document.model import Unit
from gbetui.document.opening import open_file
from gbetui.document.settings import Settings
from gbetui.launch.execution import code_to_run

TARGET = 1.1


def measure(options: Options) -> list[Figure]:
    print(f"{'kernel':18}{'checks':>7}{'without':>9}{'with':>7}{'ratio':>7}  (ms)")
    ratios = {}
    for name in options.kernels:
        workload = large_workload(gbetui.load(source_path(name))[name])
        unit = open_file(str(source_path(name)), Settings()).unit(name)
        rounds = [
            [_seconds(unit, workload, has_checks) for has_checks in (False, True)]
            for _ in range(options.rounds)
        ]
        plain, checked = map(min, zip(*rounds, strict=True))
        ratios[name] = checked / plain
        times = f"{plain * 1000:9.0f}{checked * 1000:7.0f}"
        print(f"{name:18}{_check_count(unit, workload):7}{times}{ratios[name]:7.2f}", flush=True)
    return mean_and_worst("a large run's time with bounds checks / without", ratios, TARGET, TARGET)


def _check_count(unit: Unit, workload: Workload) -> int:
    code = code_to_run(unit, "binary")
    assert code.interface and code.plan_checks
    launch = make_launch(code.interface, *workload.launch.sizes, workload.launch.arguments)
    return len(code.plan_checks(launch).checks)


def _seconds(unit: Unit, workload: Workload, has_checks: bool) -> float:
    code = code_to_run(unit, "binary")
    assert code.interface
    if not has_checks:
        code = replace(code, plan_checks=None)
    launch = make_launch(code.interface, *workload.launch.sizes, workload.fresh_arguments())
    started = time.process_time()
    outcome = simulate(code, launch, threads=1)
    seconds = time.process_time() - started
    if outcome.findings:
        raise WrongResult(f"{workload.name}: {outcome.findings[0].message}")
    return seconds
