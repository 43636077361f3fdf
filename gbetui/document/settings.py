"""How to open a file, and what of it can be printed.

The command line declares its options from these, before it may import `backend`.
"""

from collections.abc import Iterable
from typing import NamedTuple

# `asm` is the Regs stage in the form that assemblers take.
DUMP_STAGES = ("source", "llvm", "gbe", "select", "regs", "asm", "binary")


class Settings(NamedTuple):
    options: tuple[str, ...] = ()  # OpenCL build options, one word each
    target: str = "gen9"
    simd: int | None = None
    addressing: str = "auto"
    fault: str | None = None  # one of Beignet's, to replay
    without: tuple[str, ...] = ()  # optional passes and patterns, as `step_names` gives them


def step_names(texts: Iterable[str]) -> tuple[str, ...]:
    """A text may hold several, between commas or spaces. Sorted, so that equal sets are equal."""
    return tuple(sorted({name for text in texts for name in text.replace(",", " ").split()}))
