"""Estimated cycles of our code over those of ocloc's, each at the width that its compiler picks.

Both figures come from the same model, and neither is a measurement.
"""

import gbetui
from backend.base.errors import Error
from backend.isa.targets import Target
from backend.timing.results import Estimate
from benchmarks.figures import Figure, Options, mean_and_worst
from benchmarks.workloads import Workload, source_path

ITEMS = 1 << 16


def measure(options: Options) -> list[Figure]:
    workloads = [Workload(name, ITEMS) for name in options.kernels]
    return [figure for target in options.targets for figure in _measure_on(target, workloads)]


def _measure_on(target: Target, workloads: list[Workload]) -> list[Figure]:
    print(f"{target.name:18}{'ours':>12}{'bound':>12}{'ocloc':>12}{'bound':>12}{'ratio':>8}")
    ratios = {}
    for workload in workloads:
        name = workload.name
        if workload.needs_doubles and not target.has_doubles:
            continue
        ours = _estimate(workload, target, "gbetui")
        try:
            theirs = _estimate(workload, target, "ocloc")
        except Error as error:
            print(f"{name:18}  left out: {error.message}")
            continue
        ratios[name] = ours.cycles / theirs.cycles
        columns = "".join(f"{each.cycles:12,}{each.bound:>12}" for each in (ours, theirs))
        print(f"{name:18}{columns}{ratios[name]:8.2f}", flush=True)
    label = f"{target.name}: estimated cycles / ocloc's"
    return mean_and_worst(label, ratios, None) if ratios else []


def _estimate(workload: Workload, target: Target, compiler: str) -> Estimate:
    program = gbetui.load(source_path(workload.name), target=target.name, compiler=compiler)
    arguments = workload.fresh_arguments()
    result = program[workload.name].run(*workload.launch.sizes, *arguments, profile=True)
    return result.profile.estimate
