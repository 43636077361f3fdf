"""Runs each peer beside gbetui and prints the ratios. The status is 1 if one misses its target."""

import argparse
import sys
from importlib import import_module
from pathlib import Path

from backend.base.errors import Error
from backend.isa.targets import GEN9, TARGETS, Target, find_target
from benchmarks.figures import Figure, Options
from benchmarks.launches import SETS
from benchmarks.workloads import KERNEL_NAMES, WrongResult

# Each module has `measure(options)`, which prints its details and returns its figures.
MEASURES = {
    "code": "benchmarks.code_size",
    "cycles": "benchmarks.cycles",
    "throughput": "benchmarks.throughput",
    "targets": "benchmarks.targets",
    "cores": "benchmarks.two_cores",
    "bounds": "benchmarks.bounds",
    "profile": "benchmarks.profiling",
    "memory": "benchmarks.memory",
    "build": "benchmarks.build_time",
    "recompile": "benchmarks.recompile",
    "app": "benchmarks.startup",
    "first-run": "benchmarks.first_simulation",
}
# Each of these is a command of its own, whose figures stand on the page of its subject.
OTHERS = (
    "checks",
    "editor",
    "forms",
    "host_programs",
    "library",
    "rules",
    "scaling",
    "stepping",
    "timing",
)


def _targets(text: str) -> tuple[Target, ...]:
    if text == "all":
        return tuple(target for target in TARGETS.values() if target.can_compile)
    try:
        return tuple(map(find_target, text.split(",")))
    except Error as error:
        raise argparse.ArgumentTypeError(error.message) from None


def main() -> int:
    epilog = f"See also python -m benchmarks.NAME, for {', '.join(OTHERS)}."
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__, epilog=epilog)
    parser.add_argument(
        "measures", nargs="*", metavar="MEASURE", help=f"{', '.join(MEASURES)}; by default all"
    )
    parser.add_argument(
        "--set", choices=SETS, default="general", help="which kernels; by default %(default)s"
    )
    parser.add_argument(
        "--only", nargs="+", choices=KERNEL_NAMES, metavar="KERNEL", help="these, from either set"
    )
    parser.add_argument("--rounds", type=int, default=3, help="how often to repeat each timing")
    parser.add_argument(
        "--listings", type=Path, metavar="DIR", help="where `code` writes both compilers' assembly"
    )
    parser.add_argument(
        "--target",
        type=_targets,
        default=GEN9.name,
        help="for `code`, `cycles` and `profile`: one, several between commas, or `all`",
    )
    given = parser.parse_args()
    if unknown := [name for name in given.measures if name not in MEASURES]:
        parser.error(f"there is no measure {unknown[0]!r}; choose from {', '.join(MEASURES)}")
    kernels = tuple(given.only or SETS[given.set])
    options = Options(kernels, given.rounds, given.listings, given.target)

    figures: list[Figure] = []
    for name in given.measures or MEASURES:
        print(f"== {name}", flush=True)
        try:
            figures += import_module(MEASURES[name]).measure(options)
        except WrongResult as problem:
            sys.exit(str(problem))
        print()
    print(*figures, sep="\n")
    return 0 if all(figure.is_met for figure in figures) else 1


if __name__ == "__main__":
    sys.exit(main())
