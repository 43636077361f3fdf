"""Which of a program's launches to save, and at which to pause."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

DEFAULT_LIMIT = 1 << 30

_FOLDER_NAME = re.compile(r"(?:run(\d{1,9})-)?\d{4,}-.*")


class CaptureOptions(NamedTuple):
    """It holds only what JSON can, since the platform runs in another process."""

    folder: str | None = None  # absolute
    only: Sequence[str] = ()  # selectors; with none, every launch is saved
    needs_findings: bool = False
    limit: int = DEFAULT_LIMIT  # bytes that the folder may hold
    breaks: Sequence[str] = ()  # selectors
    breaks_on_finding: bool = False
    run: int = 1  # counts the captures in that folder


def run_of(name: str) -> int | None:
    """That of a launch's folder."""
    found = _FOLDER_NAME.fullmatch(name)
    return int(found[1] or 1) if found else None


def folder_name(run: int, number: int, kernel: str) -> str:
    return f"{'' if run == 1 else f'run{run}-'}{number:04}-{kernel}"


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
