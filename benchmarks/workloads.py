"""A benchmark kernel with its launch, and the check of what it computes."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.launches import SETS
from benchmarks.launches.common import PADDING, Inputs, Launch

KERNEL_FOLDER = Path(__file__).with_name("kernels")
_SET_OF = {kernel: name for name, kernels in SETS.items() for kernel in kernels}
KERNEL_NAMES = tuple(_SET_OF)
FEWEST_ITEMS = 256


class WrongResult(Exception):
    pass


def source_path(name: str) -> Path:
    return KERNEL_FOLDER / _SET_OF[name] / f"{name}.cl"


@dataclass(frozen=True)
class Workload:
    name: str
    items: int

    @property
    def source(self) -> str:
        return source_path(self.name).read_text()

    @property
    def needs_doubles(self) -> bool:
        return bool(re.search(r"\bdouble\d*\b", self.source))

    @cached_property
    def launch(self) -> Launch:
        return SETS[_SET_OF[self.name]][self.name](self.items, Inputs())

    def fresh_arguments(self) -> list[Any]:
        """With copies of the buffers, for one run to update."""
        arguments = self.launch.arguments
        return [each.copy() if isinstance(each, np.ndarray) else each for each in arguments]

    def check(self, who: str, arguments: Sequence[Any], expected: Sequence[Any]) -> None:
        """Compares the arguments after a run with those after PoCL's."""
        for position, (got, wanted) in enumerate(zip(arguments, expected, strict=True)):
            limits = self.launch.tolerance_of(position), self.launch.outliers
            if isinstance(got, np.ndarray) and not _agree(got, wanted, *limits):
                raise WrongResult(f"{self.name}: {who} differs from PoCL in argument {position}")


def _agree(got: np.ndarray, wanted: np.ndarray, tolerance: float, outliers: float) -> bool:
    if got.dtype.names:
        fields = (name for name in got.dtype.names if name != PADDING)
        return all(_agree(got[name], wanted[name], tolerance, outliers) for name in fields)
    if not tolerance:
        return got.tobytes() == wanted.tobytes()
    relative = tolerance if got.dtype.kind == "f" else 0
    is_close = np.isclose(got, wanted, rtol=relative, atol=tolerance)
    return np.count_nonzero(~is_close) <= outliers * got.size
