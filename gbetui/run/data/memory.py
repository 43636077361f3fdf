"""What a value says about the memory of a buffer or an image, beside its contents.

That is `ro:`, `wo:` and `noinit:` for the checks, and `same:NAME` or `at:NAME:OFFSET:` for memory
that it shares with another argument. `from:BYTES:` leaves out the start of the contents.
"""

import re
import zipfile
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from backend.abi.arguments import MAX_BUFFER_BYTES, bytes_of
from backend.abi.launch import BufferFlag
from backend.abi.triples import Array

FLAG_WORDS = {
    "ro": BufferFlag.READ_ONLY,
    "wo": BufferFlag.WRITE_ONLY,
    "noinit": BufferFlag.UNINITIALIZED,
}
UNSET = "unset"  # the array of a .npz file that limits `noinit:` to some bytes

_FROM = re.compile(r"from:([0-9]{1,12}):(.+)")
_SAME = re.compile(r"same:([^:]+)")
_AT = re.compile(r"at:([^:]+):([0-9]{1,12}):(.+)")


class MemoryText(NamedTuple):
    contents: str  # empty if it is the same memory as the anchor
    flags: BufferFlag = BufferFlag.NONE
    anchor: str = ""  # the parameter whose memory it shares
    offset: int = 0  # bytes from the anchor's start
    skipped: int = 0  # bytes at the start of the contents

    def __str__(self) -> str:
        words = [word for word, flag in FLAG_WORDS.items() if flag in self.flags]
        if not self.contents and self.anchor:
            return ":".join([*words, "same", self.anchor])
        place = ["at", self.anchor, str(self.offset)] if self.anchor else []
        start = ["from", str(self.skipped)] if self.skipped else []
        return ":".join([*words, *place, *start, self.contents])


def split_memory(text: str) -> MemoryText:
    flags = BufferFlag.NONE
    while ":" in text and (word := text.partition(":")[0]) in FLAG_WORDS:
        flags |= FLAG_WORDS[word]
        text = text.partition(":")[2]
    if same := _SAME.fullmatch(text):
        return MemoryText("", flags, same[1])
    stated = MemoryText(text, flags)
    if at := _AT.fullmatch(text):
        stated = MemoryText(at[3], flags, at[1], int(at[2]))
    if start := _FROM.fullmatch(stated.contents):
        stated = stated._replace(contents=start[2], skipped=int(start[1]))
    return stated


def without_start(array: Array, skipped: int) -> Array:
    if skipped > array.nbytes:
        raise ValueError(f"from:{skipped}: starts past the end of its {array.nbytes:,} bytes")
    rest = bytes_of(array)[skipped:]
    return rest if skipped % array.itemsize else rest.view(array.dtype)


def unset_bytes(path: str, size: int) -> Array | None:
    """The marks in a file that has been read as a value. Mistakes raise ValueError."""
    if not path.lower().endswith(".npz"):
        return None
    try:
        with np.load(path, allow_pickle=False) as archive:
            marks: Array | None = archive.get(UNSET)
    except (OSError, ValueError, EOFError, TypeError, zipfile.BadZipFile):
        raise ValueError(f"{path} is not a whole .npz file") from None
    if marks is not None and (marks.dtype != np.bool_ or marks.size != size):
        raise ValueError(f"{UNSET} in {path} must hold a bool for each of the {size:,} bytes")
    return None if marks is None else marks.reshape(-1)


def overlaid(arrays: Mapping[str, Array], offsets: Mapping[str, int]) -> dict[str, Array]:
    """Copies in one stretch of memory. Where they overlap, the later one gives the bytes."""
    size = max(offsets[name] + array.nbytes for name, array in arrays.items())
    if size > MAX_BUFFER_BYTES:
        raise ValueError(f"shared memory holds under 4 GiB, not {size:,} bytes")
    memory = np.zeros(size, np.uint8)
    placed = {}
    for name, array in arrays.items():
        part = memory[offsets[name] :][: array.nbytes]
        part[:] = bytes_of(array)
        placed[name] = part.view(array.dtype).reshape(array.shape)
    return placed
