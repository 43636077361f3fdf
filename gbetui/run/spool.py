"""Large buffers as they were before a run, kept on disk so that memory holds each only once.

Such a buffer is a read-only array that maps a temporary file. It reads like any other, but a page
that was read stays in the process, so whatever goes through all of it should use `pieces`.
"""

import mmap
from collections.abc import Iterator
from tempfile import TemporaryFile, gettempdir
from typing import Any

import numpy as np
from numpy.typing import NDArray

from backend.abi.arguments import bytes_of
from backend.base.errors import Error

_PIECE_BYTES = 4 << 20


def spooled(array: NDArray[Any]) -> NDArray[Any]:
    """The file has no name, and goes when the array does."""
    if _mapping_of(array) is not None or not array.size:
        return array
    folder = "a temporary folder"
    try:
        folder = gettempdir()
        with TemporaryFile(dir=folder) as file:
            file.write(bytes_of(array).data)
            file.flush()
            mapping = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    except OSError as problem:
        raise Error(
            f"cannot keep a copy of the buffers in {folder}: {problem.strerror or problem}",
            detail="Large buffers are kept there to show what changed. TMPDIR sets the folder.",
        ) from None
    return np.ndarray(array.shape, array.dtype, mapping)


def working_copy(array: NDArray[Any]) -> NDArray[Any]:
    """In memory and writable, with the same bytes: numpy's own copy skips a record's padding."""
    copy = np.empty(array.shape, array.dtype)
    for places, piece in pieces(bytes_of(array)):
        bytes_of(copy)[places] = piece
    return copy


def pieces(array: NDArray[Any]) -> Iterator[tuple[slice, NDArray[Any]]]:
    """The flattened array, a few megabytes at a time. A mapped file's pages are given back."""
    flat = array.reshape(-1)
    mapping = _mapping_of(array)
    length = max(_PIECE_BYTES // flat.itemsize, 1)
    for start in range(0, flat.size, length):
        places = slice(start, start + length)
        yield places, flat[places]
        if mapping is not None and hasattr(mapping, "madvise"):  # Windows has none
            mapping.madvise(mmap.MADV_DONTNEED)


def _mapping_of(array: NDArray[Any]) -> mmap.mmap | None:
    """Only a read-only one, since giving back a private page would lose what was written to it."""
    owner: object = array
    while isinstance(owner, np.ndarray):
        owner = owner.base
    return owner if isinstance(owner, mmap.mmap) and memoryview(owner).readonly else None
