"""Which of piglit's program tests count, and which of their expected values do not."""

import math
import os
import sys
import sysconfig
from functools import cache
from pathlib import Path
from typing import NamedTuple

from backend.isa.targets import GEN9
from tests.piglit.programs import Program
from tests.tools import missing

_FOLDERS = ("tests/cl/program/execute", "generated_tests/cl")


class Erratum(NamedTuple):
    """One work-item's result that piglit expects against the OpenCL specification."""

    file: str
    case_prefix: str
    argument: int
    item: int
    reason: str


def _math_erratum(function, item, reason):
    return Erratum(f"builtin-float-{function}-1.0.generated.cl", function, 0, item, reason)


ERRATA = (
    Erratum(
        "amdgcn-f32-inline-immediates.cl",
        "add integer 64",
        0,
        0,
        "-cl-denorms-are-zero permits flushing a denormal, but piglit demands it",
    ),
    Erratum("fdiv-modifiers-f32.cl", "fdiv 4.0, y", 0, 10, "4 / 0 is infinite, not NaN"),
    Erratum("fdiv-modifiers-f64.cl", "fdiv 4.0, y", 0, 10, "4 / 0 is infinite, not NaN"),
    _math_erratum("copysign", 5, "copysign(-4, NaN) is 4, not NaN"),
    _math_erratum("fmod", 5, "fmod(3, infinity) is 3, not NaN"),
    _math_erratum("lgamma", 3, "lgamma(0) is infinite, not NaN"),
    _math_erratum("lgamma_r", 3, "lgamma_r(0) is infinite, not NaN"),
    _math_erratum("pow", 5, "pow(2147483647, -infinity) is 0, not infinite"),
    _math_erratum("tgamma", 3, "tgamma(0) is infinite, not NaN"),
)


def piglit_folder():
    """$PIGLIT_DIR, or else where Debian installs piglit; None if the tests are not there."""
    installed = Path("/usr/lib", sysconfig.get_config_var("MULTIARCH") or "", "piglit")
    folder = Path(os.environ.get("PIGLIT_DIR") or installed)
    return folder if all((folder / name).is_dir() for name in _FOLDERS) else None


def exclusion(program):
    """Why the file does not count, or None if it does."""
    config = program.config
    if "device_regex" in config:
        return "is for another vendor's GPUs"
    for settings in program.settings():
        sizes = [max(int(size), 1) for size in settings.get("local_size", "").split()]
        if math.prod(sizes) > GEN9.max_work_group_size:
            return "asks for a larger work-group than Gen9 has"
    return None


def needs_doubles(program):
    return "cl_khr_fp64" in program.config.get("require_device_extensions", "")


def corpus(folder):
    """The programs that count, in a fixed order."""
    paths = [
        path
        for name in _FOLDERS
        for path in sorted((folder / name).rglob("*"))
        if path.suffix in (".cl", ".program_test")
    ]
    programs = (Program(path, path.relative_to(folder).as_posix()) for path in paths)
    return [program for program in programs if exclusion(program) is None]


def chosen_programs(filters=()):
    """For a command: those whose path contains one of the filters, or all."""
    folder = piglit_folder() or sys.exit("install Debian's piglit package, or set PIGLIT_DIR")
    chosen = [each for each in corpus(folder) if any(text in each.name for text in filters or [""])]
    return chosen or sys.exit("no file's path contains any of the filters")


@cache
def required_programs():
    """For a test."""
    return corpus(piglit_folder() or missing("piglit's tests, or PIGLIT_DIR", "piglit"))
