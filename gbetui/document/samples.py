"""The sample kernels that come with gbetui."""

from pathlib import Path
from typing import NamedTuple

FIRST_SAMPLE = "saxpy.cl"

_PACKAGE = Path(__file__).parents[1]
_FOLDERS = (_PACKAGE / "sample_kernels", _PACKAGE.parent / "sample_kernels")  # wheel, checkout


class Sample(NamedTuple):
    path: Path
    description: str


def samples() -> list[Sample]:
    folder = next((folder for folder in _FOLDERS if folder.is_dir()), _FOLDERS[0])
    paths = sorted(folder.glob("*.cl"))
    return [Sample(path, _first_comment(path)) for path in paths]


def _first_comment(path: Path) -> str:
    lines = path.read_text(encoding="utf-8", errors="replace").splitlines()
    comments = (line.strip("/* ") for line in lines if line.startswith(("//", "/*", " *")))
    return next(filter(None, comments), "")
