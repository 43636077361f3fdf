"""Runs piglit's OpenCL program tests in the simulator: `python -m tests.piglit --help`."""

import re
import sys
import time
import traceback
from collections import Counter
from functools import partial

import click
import pytest

from backend.sim.layout import Fusion
from tests.piglit.compilers import compile_through_spirv, compile_with_gbetui, compile_with_ocloc
from tests.piglit.corpus import chosen_programs, needs_doubles
from tests.piglit.ocloc import NotBuiltError
from tests.piglit.running import problems_of
from tests.target_options import require_width, target_option

_SHOWN_PROBLEMS = 3
_SHOWN_CAUSES = 15


@click.command()
@click.option("--compiler", type=click.Choice(["ocloc", "gbetui"]), default="gbetui")
@target_option
@click.option("--spirv", is_flag=True, help="For gbetui: compile the SPIR-V that ocloc writes.")
@click.option("--newer", is_flag=True, help="Use the fetched ocloc where Debian 12's would do.")
@click.option(
    "--fusion",
    type=click.Choice(Fusion, case_sensitive=False),
    help="For ocloc: run again with fused EUs. Our own code always is, with `everywhere`.",
)
@click.option("--simd", type=click.Choice([8, 16, 32]), help="The width, for gbetui.")
@click.option(
    "--stage",
    type=click.Choice(["binary", "select"]),
    default="binary",
    help="For gbetui: run the bytes, or the code before allocation.",
)
@click.option("--every", type=click.IntRange(1), default=1, help="Run only every n-th file.")
@click.option("--verbose", "-v", is_flag=True, help="Show all of a file's problems.")
@click.argument("filters", nargs=-1)
def main(compiler, targets, spirv, newer, fusion, simd, stage, every, verbose, filters):
    """Run the files whose path contains one of the FILTERS, or all of them.

    PIGLIT_DIR names the folder with piglit's tests/ and generated_tests/, unless Debian's package
    is installed. PIGLIT_ZEBINS may name a folder in which to keep ocloc's output.
    """
    if compiler == "ocloc" and (simd or spirv or stage != "binary"):
        raise click.UsageError("--simd, --spirv and --stage are for --compiler gbetui")
    if compiler == "gbetui" and ((newer and not spirv) or fusion):
        raise click.UsageError("--newer and --fusion are for --compiler ocloc")
    require_width(targets, simd)
    ours = partial(compile_with_gbetui, simd=simd, stage=stage)
    if spirv:
        ours = partial(compile_through_spirv, simd=simd, stage=stage, newer=newer)
    intels = partial(compile_with_ocloc, newer=newer, fusion=fusion or Fusion.NONE)
    compile = intels if compiler == "ocloc" else ours
    programs = chosen_programs(filters)[::every]
    try:
        passed = [_run_target(target, programs, compile, verbose) for target in targets]
    except pytest.skip.Exception as absence:
        sys.exit(str(absence))
    sys.exit(0 if all(passed) else 1)


def _run_target(target, programs, compile, verbose):
    print(f"{target.name}:", flush=True)
    counted = [each for each in programs if target.has_doubles or not needs_doubles(each)]
    if apart := len(programs) - len(counted):
        print(f"{apart} files need doubles, which {target.name} lacks, and are not counted")
    return _run_all(counted, partial(compile, target=target), verbose)


def _run_all(programs, compile, verbose):
    started, causes = time.monotonic(), Counter()
    not_built = 0
    for done, program in enumerate(programs):
        _show_progress(done, len(programs), causes.total())
        try:
            problems = problems_of(program, compile)
        except NotBuiltError as error:
            not_built += 1
            if verbose:
                print(f"NOT BUILT {program.name}\n    {_first_error(error.detail)}", flush=True)
            continue
        except Exception:  # one fault of ours must not hide the other files' results
            problems = [f"crash: {traceback.format_exc(limit=-3)}"]
        if problems:
            causes[_cause(problems[0])] += 1
            shown = problems if verbose else problems[:_SHOWN_PROBLEMS]
            more = [f"and {len(problems) - len(shown)} more"] * (len(problems) > len(shown))
            print(f"FAIL {program.name}".ljust(40), *shown, *more, sep="\n    ", flush=True)
    if causes:
        print("Files, by their first problem:".ljust(40))
    for cause, count in causes.most_common(_SHOWN_CAUSES):
        print(f"{count:5}  {cause}")
    if not_built:
        print(f"ocloc does not build {not_built} of the {len(programs)} files for this target")
    built = len(programs) - not_built
    passed = built - causes.total()
    seconds = time.monotonic() - started
    print(f"{passed} of {built} files pass ({passed / max(built, 1):.1%}), {seconds:.0f} s")
    return built > 0 and not causes


def _first_error(log):
    lines = log.splitlines()
    return next((line for line in lines if "error" in line), lines[-1])


def _show_progress(done, total, failed):
    if sys.stderr.isatty() or (done and done % 50 == 0):
        end = "\r" if sys.stderr.isatty() else "\n"
        print(f"[{done}/{total}] {failed} failed", end=end, file=sys.stderr, flush=True)


def _cause(problem):
    """The problem without its kernel, place and values, so that alike ones count together."""
    if re.search(r"\d+ of \d+ differ$", problem):
        return "wrong result"
    text = re.sub(r"^\w+ \(SIMD\d+, .*?['\"]\): |^\w+(?<!Error): |, line \d+$", "", problem)
    return text.strip().splitlines()[-1][:110]


if __name__ == "__main__":
    main()
