"""How to open a file."""

from typing import NamedTuple


class Settings(NamedTuple):
    options: tuple[str, ...] = ()  # OpenCL build options, one word each
    target: str = "gen9"
    simd: int | None = None
    addressing: str = "auto"
    fault: str | None = None  # one of Beignet's, to replay
