"""Copies of a launch's buffers: in memory for a run to write, or on disk to keep what was before.

A copy on disk is a read-only array that maps a temporary file. It reads like any other, but a page
that was read stays in the process, so whatever goes through all of it should use `pieces`.
"""

import mmap
from collections.abc import Iterator
from dataclasses import replace
from tempfile import TemporaryFile, gettempdir

import numpy as np

from backend.abi.arguments import Argument, array_of, bytes_of
from backend.abi.images import Image
from backend.abi.launch import KernelLaunch
from backend.abi.overlaps import end_of, overlapping, start_of
from backend.abi.triples import Array
from backend.base.errors import Error

PIECE_BYTES = 4 << 20


def with_copied_buffers(launch: KernelLaunch, writable: bool = False) -> KernelLaunch:
    """A kernel cannot tell the copies from the originals: arrays that share bytes still do, and
    each keeps its type and shape. Read-only arrays stay so, unless `writable` is set."""
    arrays = (each for each in map(array_of, launch.arguments) if each is not None)
    copies: dict[int, Array] = {}
    for group in overlapping(arrays):
        start = start_of(group[0])
        memory = np.empty(max(map(end_of, group)) - start, np.uint8)
        for array in group:
            part = memory[start_of(array) - start : end_of(array) - start]
            for places, piece in pieces(bytes_of(array)):
                part[places] = piece
            copy = part.view(array.dtype).reshape(array.shape)
            copy.flags.writeable = writable or array.flags.writeable
            copies[id(array)] = copy

    def copied(argument: Argument) -> Argument:
        if isinstance(argument, Image):
            return argument.with_array(copies[id(argument.array)])
        return copies.get(id(argument), argument)

    data = None if launch.program_data is None else launch.program_data.copy()
    unset = {index: marks.copy() for index, marks in launch.unset.items()}
    arguments = tuple(map(copied, launch.arguments))
    return replace(launch, arguments=arguments, program_data=data, unset=unset)


def on_disk(array: Array) -> Array:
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


def pieces(array: Array) -> Iterator[tuple[slice, Array]]:
    """The flattened array, a few megabytes at a time. A mapped file's pages are given back."""
    flat = array.reshape(-1)
    mapping = _mapping_of(array)
    length = max(PIECE_BYTES // flat.itemsize, 1)
    for start in range(0, flat.size, length):
        places = slice(start, start + length)
        yield places, flat[places]
        if mapping is not None and hasattr(mapping, "madvise"):  # Windows has none
            mapping.madvise(mmap.MADV_DONTNEED)


def _mapping_of(array: Array) -> mmap.mmap | None:
    """Only a read-only one, since giving back a private page would lose what was written to it."""
    owner: object = array
    while isinstance(owner, np.ndarray):
        owner = owner.base
    return owner if isinstance(owner, mmap.mmap) and memoryview(owner).readonly else None
