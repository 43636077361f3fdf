"""Checks the estimate of cycles against what is known. The status is 1 if a figure is missed."""

import argparse
import sys
from collections.abc import Iterator
from itertools import product
from statistics import median

import gbetui
from backend.isa.targets import TARGETS
from benchmarks.figures import Figure
from benchmarks.launches import SETS
from benchmarks.timing import pairs, peaks, sampling, schedules
from benchmarks.workloads import Workload, source_path

_COMPILERS = ("gbetui", "ocloc")
_SIDES = (64, 256)
_TIE = 0.01
_SAMPLED_ITEMS = 1 << 14


def check_schedules(kernel_set: str) -> Iterator[Figure]:
    for target in schedules.INTEL_LATENCIES:
        sources = [source_path(each.name) for each in _workloads(kernel_set, target.name)]
        blocks = (block for source in sources for block in schedules.blocks_of(source, target))
        errors = schedules.errors(schedules.varied(blocks), target)
        misses = {name: error for name, error in errors.items() if abs(error) > schedules.TOLERANCE}
        listed = ", ".join(f"{name} {error:+.0%}" for name, error in misses.items())
        print(f"{target.name}: {len(misses)} of {len(errors)} blocks miss: {listed}", flush=True)
        label = f"{target.name}: share of blocks within 10% of ocloc's schedule"
        yield Figure(label, 1 - len(misses) / len(errors), at_least=0.9)


def check_peaks(_: str) -> Iterator[Figure]:
    for compiler in _COMPILERS:
        for scalar, published in peaks.PUBLISHED.items():
            rates = {width: peaks.estimated_rate(scalar, width, compiler) for width in peaks.WIDTHS}
            listed = ", ".join(f"{rate:.1f} at width {width}" for width, rate in rates.items())
            print(f"{compiler} {scalar}: {listed}; published {published}", flush=True)
            label = f"{compiler}'s code: peak {scalar} rate / clpeak's median"
            ratio = max(rates.values()) / median(published)
            yield Figure(label, ratio, at_least=1 - peaks.TOLERANCE, at_most=1 + peaks.TOLERANCE)


def check_pairs(_: str) -> Iterator[Figure]:
    print(f"{'slower / faster':22}", *(f"{pair:>11}" for pair in pairs.PAIRS))
    ratios = []
    targets = [each.name for each in TARGETS.values() if each.can_compile]
    for target, compiler in product(targets, _COMPILERS):
        try:
            program = gbetui.load(pairs.SOURCE, target=target, compiler=compiler)
        except gbetui.Error as error:
            print(f"{target:8}{compiler:8}left out: {error.message}")
            continue
        for side in _SIDES:
            row = [pairs.slower_over_faster(program, pair, side) for pair in pairs.PAIRS]
            print(f"{target:8}{compiler:8}{side:6}", *(f"{each:11.2f}" for each in row), flush=True)
            ratios += row
    yield Figure("pairs that are ranked rightly", sum(each > 1 + _TIE for each in ratios))
    yield Figure("pairs that tie, within 1%", sum(abs(each - 1) <= _TIE for each in ratios))
    yield Figure("pairs that are backwards", sum(each < 1 - _TIE for each in ratios), at_most=0)


def check_sampling(kernel_set: str) -> Iterator[Figure]:
    for target in ("gen9", "xe-lp", "xe2"):
        errors = {}
        for each in _workloads(kernel_set, target):
            kernel = gbetui.load(source_path(each.name), target=target)[each.name]
            ratio = sampling.sampled_over_whole(kernel, each.launch.sizes, each.fresh_arguments())
            errors[each.name] = abs(ratio - 1)
        worst = max(errors, key=errors.__getitem__)
        yield Figure(f"{target}: error from sampling, median", median(errors.values()))
        yield Figure(f"{target}: error from sampling, worst ({worst})", errors[worst])


def _workloads(kernel_set: str, target: str) -> list[Workload]:
    workloads = (Workload(name, _SAMPLED_ITEMS) for name in SETS[kernel_set])
    return [each for each in workloads if TARGETS[target].has_doubles or not each.needs_doubles]


CHECKS = {
    "schedules": check_schedules,
    "peaks": check_peaks,
    "pairs": check_pairs,
    "sampling": check_sampling,
}


def main() -> int:
    parser = argparse.ArgumentParser("python -m benchmarks.timing", description=__doc__)
    parser.add_argument("checks", nargs="*", metavar="CHECK", help=", ".join(CHECKS))
    parser.add_argument("--set", choices=SETS, default="general", help="which kernels")
    given = parser.parse_args()
    if unknown := [name for name in given.checks if name not in CHECKS]:
        parser.error(f"there is no check {unknown[0]!r}; choose from {', '.join(CHECKS)}")
    figures = [figure for name in given.checks or CHECKS for figure in CHECKS[name](given.set)]
    print(*figures, sep="\n")
    return 0 if all(figure.is_met for figure in figures) else 1


if __name__ == "__main__":
    sys.exit(main())
