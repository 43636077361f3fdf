"""Runs a kernel of OpenCL C 2.0 as our code and as Intel's, and holds both to numpy's values.

LANGUAGE_TARGETS names the targets, or is `all`. LANGUAGE_SIMD adds a width to ask for.
"""

import os

import numpy as np
import pytest

import gbetui
from backend.isa.targets import TARGETS
from tests.compiler.helpers import checked_kernel, copied
from tests.compiler.pocl import run_on_pocl
from tests.encode.ocloc import ZEBIN, compiled

CL2 = "-cl-std=CL2.0"
CL3 = "-cl-std=CL3.0"

_NAMES = os.environ.get("LANGUAGE_TARGETS", "gen9")
_COMPILED = [name for name, target in TARGETS.items() if target.can_compile]
TARGET_NAMES = _COMPILED if _NAMES == "all" else _NAMES.split(",")
SIMD = int(os.environ.get("LANGUAGE_SIMD", 0)) or None

on_each_target = pytest.mark.parametrize("target", TARGET_NAMES)


def intel_program(source, options, target, folder):
    path = folder / "intel.zebin"
    path.write_bytes(compiled(source, *ZEBIN, "-options", options, target=TARGETS[target]))
    return gbetui.load(path)


def assert_gives(kernel, sizes, args, wanted, who="ours", **how):
    """`wanted` has the last arguments. A masked element is one that the language leaves open."""
    values = copied(args)
    result = kernel.run(*sizes, *values, step_limit=5_000_000, **how)
    assert result.ending == "finished", who
    assert not result.findings, f"{who}: {result.findings[0].message}"
    assert not result.notes, f"{who}: {result.notes}"
    _compare(values, wanted, who)


def _compare(values, wanted, who):
    for got, want in zip(values[len(values) - len(wanted) :], wanted, strict=True):
        wrong = np.argwhere(np.ma.filled(got != want, False))
        at = tuple(wrong[0]) if len(wrong) else None
        assert at is None, f"{who}: element {at} is {got[at]}, not {want[at]}"


def assert_agree(source, sizes, args, wanted, target, folder, options=CL2, witnesses=("ocloc",)):
    """Our code also passes every check, which runs its unoptimised build."""
    simd = None if "reqd_sub_group_size" in source else SIMD
    kernel = checked_kernel(source, options, target=target, simd=simd)
    assert_gives(kernel, sizes, args, wanted, check=True)
    if "ocloc" in witnesses:
        intels = intel_program(source, options, target, folder)[kernel.name]
        assert_gives(intels, sizes, args, wanted, "ocloc")
    if "pocl" in witnesses:
        values = copied(args)
        run_on_pocl(source, kernel.name, *sizes, *values, options=CL3)
        _compare(values, wanted, "PoCL")
    return kernel


def skip_without(target, type):
    if type == "double" and not TARGETS[target].has_doubles:
        pytest.skip(f"{target} has no doubles")
