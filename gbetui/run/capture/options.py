"""Which of a program's launches to save, and at which to pause."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

DEFAULT_LIMIT = 1 << 30


class CaptureOptions(NamedTuple):
    """It holds only what JSON can, since the platform runs in another process."""

    folder: str | None = None  # absolute
    only: Sequence[str] = ()  # selectors; with none, every launch is saved
    needs_findings: bool = False
    limit: int = DEFAULT_LIMIT  # bytes that the folder may hold
    breaks: Sequence[str] = ()  # selectors
    breaks_on_finding: bool = False


def number_range(selector: str) -> range | None:
    """The launches that `7`, `7-9` or `7-` stand for. None if the selector is not of that form."""
    first, dash, last = selector.partition("-")
    if not all(word.isdecimal() and len(word) < 19 for word in (first, last or "0")):
        return None
    if not dash:
        return range(int(first), int(first) + 1)
    return range(int(first), int(last) + 1 if last else 1 << 62)


def selects(selector: str, kernel: str, number: int) -> bool:
    """A selector is a range of launches, or a kernel's name with wildcards."""
    numbers = number_range(selector)
    return fnmatchcase(kernel, selector) if numbers is None else number in numbers
