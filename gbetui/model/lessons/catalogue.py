"""Finding lessons. The start screen waits for this, so it reads only their headings."""

import os
import re
from pathlib import Path
from typing import NamedTuple

SUFFIX = ".lesson"
FOLDERS_VARIABLE = "GBETUI_LESSONS"
COURSE = Path(__file__).parent / "course"
_HEADING_BYTES = 2000


class LessonSummary(NamedTuple):
    path: Path
    title: str
    about: str


def is_lesson_name(path: str) -> bool:
    return path.lower().endswith(SUFFIX)


def lessons() -> list[LessonSummary]:
    """Ours, then a teacher's, each in the order of their file names."""
    own = filter(None, os.environ.get(FOLDERS_VARIABLE, "").split(os.pathsep))
    folders = dict.fromkeys([COURSE, *map(Path, own)])
    return [_summary(path) for folder in folders for path in sorted(folder.glob(f"*{SUFFIX}"))]


def _summary(path: Path) -> LessonSummary:
    """A lesson with a mistake is offered too. Choosing it tells what is wrong."""
    try:
        with path.open(encoding="utf-8", errors="replace") as file:
            start = file.read(_HEADING_BYTES)
    except OSError:
        start = ""
    heading = re.search(r"^# +(.+)\n+([^@#\n].*)?", start, re.MULTILINE)
    if heading is None:
        return LessonSummary(path, path.name, "")
    return LessonSummary(path, heading[1].strip(), heading[2] or "")
