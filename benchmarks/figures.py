"""What a measure is given, and what it gives back."""

from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple

from backend.isa.targets import Target


class Options(NamedTuple):
    kernels: tuple[str, ...]
    rounds: int  # how often to repeat whatever is timed
    listings: Path | None
    targets: tuple[Target, ...]  # for `code` and `profile`


class Figure(NamedTuple):
    """With neither bound it is only reported."""

    label: str
    value: float
    at_most: float | None = None
    at_least: float | None = None

    @property
    def is_met(self) -> bool:
        too_high = self.at_most is not None and self.value > self.at_most
        too_low = self.at_least is not None and self.value < self.at_least
        return not (too_high or too_low)

    def __str__(self) -> str:
        bounds = {"at most": self.at_most, "at least": self.at_least}
        target = " ".join(
            f"{word} {bound:g}" for word, bound in bounds.items() if bound is not None
        )
        verdict = ("met" if self.is_met else "MISSED") if target else ""
        return f"{self.label:64}{self.value:8.2f}  {target:13} {verdict}".rstrip()


def mean_and_worst(
    label: str,
    ratios: dict[str, float],
    mean_at_most: float | None,
    worst_at_most: float | None = None,
) -> list[Figure]:
    """Of ratios by kernel, where lower is better."""
    worst = max(ratios, key=ratios.__getitem__)
    return [
        Figure(f"{label}, geometric mean", geometric_mean(ratios.values()), at_most=mean_at_most),
        Figure(f"{label}, worst ({worst})", ratios[worst], at_most=worst_at_most),
    ]
