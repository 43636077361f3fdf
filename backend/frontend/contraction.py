"""Why OpenCL C leaves a product and a sum without permission to fuse.

LLVM IR only lacks a flag. The cause lies in the build options and in the source's pragmas.
"""

import os
import re
from collections.abc import Mapping

from backend.base.provenance import Origin
from backend.frontend.llvm.syntax import Definition
from backend.frontend.options import BuildOptions
from backend.ir.function import FusingObstacle

_COMMENT = re.compile(r"//[^\n]*|/\*.*?\*/", re.DOTALL)
_PRAGMA = re.compile(r"FP_CONTRACT\s+(\w+)|\bcontract\s*\(\s*(on|off)\s*\)")
_ONE_EXPRESSION = "write a*b + c as one expression"
_APART = "the source multiplies and adds in separate statements or expressions"


def float_arithmetic(kernel: Definition) -> list[Origin]:
    """The statements that the options and pragmas govern. A division's steps are not among them."""
    return [each.origin for each in kernel.statements() if each.opcode in ("fmul", "fadd", "fsub")]


def why_unfusable(sources: Mapping[str, str], options: BuildOptions) -> FusingObstacle:
    """Where a pragma holds is not known here, so with one the words leave that open."""
    pragmas = _pragmas(sources, options)
    if place := pragmas.get("OFF"):
        cause = f"FP_CONTRACT OFF ({place}) keeps the product's rounding"
        if options.fuses_statements:
            return FusingObstacle(cause, "remove that pragma")
        return FusingObstacle(
            f"{cause} where it holds, as separate statements do anywhere",
            f"remove that pragma, and {_ONE_EXPRESSION} or build with -cl-mad-enable",
        )
    if pragmas:
        state, place = next(iter(pragmas.items()))
        cause = f"{_APART}, and FP_CONTRACT {state} ({place}) fuses only within one"
        return FusingObstacle(cause, _ONE_EXPRESSION)
    if options.fuses_statements:
        return FusingObstacle()
    return FusingObstacle(
        f"{_APART}, which keeps the product's rounding",
        f"{_ONE_EXPRESSION}, or build with -cl-mad-enable",
    )


def _pragmas(sources: Mapping[str, str], options: BuildOptions) -> dict[str, str]:
    """The first place of each state that a pragma sets."""
    places: dict[str, str] = {}
    for number, (path, text) in enumerate(sources.items()):
        if "contract" not in text.lower():
            continue
        code = _COMMENT.sub(lambda comment: "\n" * comment[0].count("\n"), text)
        for pragma in _PRAGMA.finditer(code):
            state = (pragma[1] or pragma[2]).upper()
            if state not in places:
                line = code.count("\n", 0, pragma.start()) + 1
                places[state] = f"{os.path.basename(path)}:{line}" if number else f"line {line}"
    for pragma in _PRAGMA.finditer(" ".join(options.clang_arguments)):
        places.setdefault((pragma[1] or pragma[2]).upper(), "in a build option")
    return places
