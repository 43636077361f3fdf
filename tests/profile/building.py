"""Kernels from either compiler, for tests of the profile."""

import os
from functools import cache
from pathlib import Path
from unittest.mock import patch

import gbetui
from backend.isa.targets import find_target
from tests.tools import require_witness


@cache
def program(source, target="gen9", compiler="gbetui", simd=None):
    path = os.environ["PATH"]
    if compiler == "ocloc":
        path = f"{Path(require_witness('ocloc', find_target(target))).parent}{os.pathsep}{path}"
    with patch.dict(os.environ, PATH=path):
        return gbetui.compile(source, target=target, compiler=compiler, simd=simd)


def line_costs(profile, source, text):
    """Those of the one line that holds the text."""
    (number,) = (n for n, line in enumerate(source.split("\n"), 1) if text in line)
    return next(costs for line, costs in profile.lines.items() if line and line.line == number)
