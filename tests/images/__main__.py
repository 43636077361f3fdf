"""Runs the matrix of image kernels, and compares each result with the specification's."""

import argparse
import sys
from collections import Counter

from backend.isa.targets import find_target
from backend.sim.control import CHECK_KINDS, USUAL_CHECKS
from tests.images.cases import all_cases
from tests.images.runners import NotRunError, in_simulator, on_pocl

_SHOWN = 12  # failures


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.images", description=__doc__)
    parser.add_argument("words", nargs="*", help="only the cases whose names have all of these")
    parser.add_argument("--by", default="gbetui", help="gbetui, ocloc, newer-ocloc or pocl")
    parser.add_argument("--target", default="gen9", help="one, or several with commas")
    parser.add_argument("--simd", type=int)
    parser.add_argument("--every", type=int, default=1, help="take each N-th case")
    parser.add_argument("--check", action="store_true", help="with all of the checks")
    options = parser.parse_args()
    cases = [each for each in all_cases() if all(word in each.name for word in options.words)]
    has_failed = False
    for name in options.target.split(","):
        verdicts = Counter()
        for case in cases[:: options.every]:
            verdicts[_verdict(case, find_target(name), options, verdicts["wrong"] < _SHOWN)] += 1
        where = "" if options.by == "pocl" else f" on {name}"
        print(f"{options.by}{where}: {len(cases[:: options.every]):,} cases")
        print(
            *(f"  {count:6,} {each}" for each, count in verdicts.most_common()),
            sep="\n",
            flush=True,
        )
        has_failed |= verdicts["wrong"] > 0
    return int(has_failed)


def _verdict(case, target, options, is_shown):
    checks = CHECK_KINDS if options.check else USUAL_CHECKS
    try:
        if options.by == "pocl":
            problem = on_pocl(case)
        else:
            problem = in_simulator(case, options.by, target, options.simd, checks)
    except NotRunError as reason:
        return f"not run, as {reason}"
    if problem and is_shown:
        print(f"{case.name}: {problem}")
    return "wrong" if problem else "right"


if __name__ == "__main__":
    sys.exit(main())
