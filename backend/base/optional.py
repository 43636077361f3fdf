"""The passes and patterns that only improve code, so that a user may turn them off by name."""

from collections.abc import Callable
from typing import TypeVar

Step = TypeVar("Step", bound=Callable[..., object])

SUMMARIES: dict[str, str] = {}  # complete once the pipeline is imported


def optional(summary: str) -> Callable[[Step], Step]:
    """The code must be right without this function. `summary` tells a user what it does."""

    def register(step: Step) -> Step:
        SUMMARIES[step.__name__] = summary
        return step

    return register
