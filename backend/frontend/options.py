"""OpenCL's build options, and what each becomes on clang's command line."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace

from backend.abi.interface import has_uniform_groups
from backend.base.errors import Error
from backend.base.sources import Includes
from backend.isa.targets import Target

# With plain `fast`, clang would fuse even under `#pragma OPENCL FP_CONTRACT OFF`.
_CONTRACT = "-ffp-contract=fast-honor-pragmas"

_SWITCHES: dict[str, tuple[str, ...]] = {
    "-cl-mad-enable": (_CONTRACT,),
    "-cl-unsafe-math-optimizations": ("-cl-unsafe-math-optimizations", _CONTRACT),
    "-cl-fast-relaxed-math": ("-cl-fast-relaxed-math", _CONTRACT),
    "-cl-finite-math-only": ("-cl-finite-math-only",),
    "-cl-no-signed-zeros": ("-cl-no-signed-zeros",),
    "-cl-single-precision-constant": ("-cl-single-precision-constant",),
    "-w": ("-w",),
    "-Werror": ("-Werror",),
    # These are for our own passes,
    "-cl-opt-disable": (),
    "-cl-uniform-work-group-size": (),
    "-cl-denorms-are-zero": (),
    "-cl-fp32-correctly-rounded-divide-sqrt": (),
    # and these ask for what we do anyway.
    "-cl-kernel-arg-info": (),
    "-cl-strict-aliasing": (),
    "-cl-no-subgroup-ifp": (),
    "-g": (),
}
_LARGE_BUFFERS = "-cl-intel-greater-than-4GB-buffer-required"
_NO_LARGE_BUFFERS = "-cl-intel-force-disable-4GB-buffer"
_NO_SCHEDULING = "-cl-intel-no-prera-scheduling"
# Those that ocloc takes. The unnamed ones are promises or hints, or are for other GPUs or tools.
_INTEL_SWITCHES = (
    _LARGE_BUFFERS,
    _NO_LARGE_BUFFERS,
    _NO_SCHEDULING,
    "-cl-intel-256-GRF-per-thread",
    "-cl-intel-buffer-offset-arg-required",
    "-cl-intel-debug-info",
    "-cl-intel-disable-a64WA",
    "-cl-intel-enable-auto-large-GRF-mode",
    "-cl-intel-gtpin-rera",
    "-cl-intel-has-buffer-offset-arg",
    "-cl-intel-has-subDW-aligned-ptr-arg",
    "-cl-intel-use-32bit-ptr-arith",
    "-cl-force-global-mem-allocation",
    "-cl-kernel-debug-enable",
    "-cl-match-sincospi",
    "-cl-no-local-to-generic",
)
_INTEL_COUNTS = ("-cl-intel-num-thread-per-eu", "-cl-intel-reqd-eu-thread-count")  # Gen9's is fixed
_STANDARDS = ("CL1.0", "CL1.1", "CL1.2", "CL2.0", "CL3.0")
# C++ for OpenCL, with the version of OpenCL C whose features and builtins it has.
_CPP_STANDARDS = {"CLC++": "CL2.0", "CLC++1.0": "CL2.0", "CLC++2021": "CL3.0"}
_CPP_SUFFIX = ".clcpp"
_WITH_VALUE = ("-D", "-U", "-I")


@dataclass(frozen=True, slots=True)
class BuildOptions:
    clang_arguments: tuple[str, ...] = ()
    standard: str = "CL1.2"
    is_cpp: bool = False  # C++ for OpenCL, on top of that standard
    target: Target | None = None  # decides the features; the library is for all targets
    has_uniform_groups: bool = True  # the local size must divide the global size
    optimises: bool = True
    fuses_statements: bool = False  # a product may join a sum in another statement
    keeps_denormals: bool = True
    rounds_divide_and_sqrt: bool = False
    has_large_buffers: bool = False  # of 4 GiB or more, which a 32-bit offset cannot span
    schedules: bool = True
    uses_math_macros: bool = True  # to divide doubles, and for their roots
    is_for_checks: bool = False  # variables stay in memory, and pointers say where they came from
    includes: Includes = ()


def parse_options(options: Sequence[str]) -> BuildOptions:
    arguments: list[str] = []
    switches: set[str] = set()
    standard = "CL1.2"
    remaining = iter(options)
    for option in remaining:
        if option in _SWITCHES:
            switches.add(option)
            arguments += _SWITCHES[option]
        elif option in _INTEL_SWITCHES:
            switches.add(option)
        elif option in _INTEL_COUNTS:
            if not next(remaining, "").isdecimal():
                raise Error(f"the build option {option} needs a number")
        elif option.startswith("-cl-std="):
            standard = option.removeprefix("-cl-std=").upper()
            if standard not in (*_STANDARDS, *_CPP_STANDARDS):
                versions = ", ".join((*_STANDARDS, *_CPP_STANDARDS))
                raise Error(f"{option}: the versions are {versions}")
        elif option.startswith(_WITH_VALUE):
            flag = option[:2]
            value = option[2:] or next(remaining, "")
            if not value or "\0" in value:
                raise Error(f"the build option {flag} needs a value")
            arguments += _include_arguments(value) if flag == "-I" else [flag + value]
        else:
            raise Error(f"unknown build option {option!r}")
    is_cpp = standard in _CPP_STANDARDS
    standard = _CPP_STANDARDS.get(standard, standard)
    return BuildOptions(
        tuple(arguments),
        standard,
        is_cpp=is_cpp,
        has_uniform_groups=has_uniform_groups(options),
        optimises="-cl-opt-disable" not in switches,
        fuses_statements=_CONTRACT in arguments,
        keeps_denormals="-cl-denorms-are-zero" not in switches,
        rounds_divide_and_sqrt="-cl-fp32-correctly-rounded-divide-sqrt" in switches,
        has_large_buffers=_LARGE_BUFFERS in switches and _NO_LARGE_BUFFERS not in switches,
        schedules=_NO_SCHEDULING not in switches,
    )


def for_file(options: BuildOptions, path: str) -> BuildOptions:
    """A file's name can ask for C++. An option may then still choose the earlier version."""
    if options.is_cpp or not path.lower().endswith(_CPP_SUFFIX):
        return options
    return replace(
        options, is_cpp=True, standard="CL2.0" if options.standard == "CL2.0" else "CL3.0"
    )


def _include_arguments(folder: str) -> list[str]:
    """clang runs in the source file's folder, not in the user's, so it needs the absolute path.

    `__FILE__` would carry that into binaries and listings. It gets the path under the folder.
    """
    absolute = os.path.abspath(folder)
    can_be_mapped = "=" not in absolute  # clang splits the map at the first one
    hiding = [f"-fmacro-prefix-map={os.path.join(absolute, '')}="] if can_be_mapped else []
    return [f"-I{absolute}", *hiding]


def portable_options(options: Sequence[str]) -> tuple[str, ...]:
    """Without those that only Intel's driver takes."""
    return tuple(
        option
        for before, option in zip(("", *options), options, strict=False)
        if option not in (*_INTEL_SWITCHES, *_INTEL_COUNTS) and before not in _INTEL_COUNTS
    )
