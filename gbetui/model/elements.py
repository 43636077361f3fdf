"""A memory's elements as the kernel sees them: scalars, vectors, or structs with their members."""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from backend.abi.elements import Dtype
from backend.abi.signature import Parameter, subscript
from backend.abi.triples import Array
from gbetui.debug.records import MemoryView
from gbetui.run.buffers import Buffer, differing

MAX_FIELDS = 64  # of one struct


class ElementField(NamedTuple):
    """One scalar of each element."""

    path: str  # such as `.mass`
    dtype: Dtype
    offset: int


def buffer_memory(buffer: Buffer, parameters: Sequence[Parameter]) -> MemoryView:
    """As a run left it."""
    own = next((each for each in parameters if each.name == buffer.name), None)
    if own is None:
        return MemoryView(buffer.name, "global", buffer.after)
    return MemoryView(buffer.name, "global", buffer.after, own.size, own.members)


def is_of_structs(memory: MemoryView) -> bool:
    return bool(memory.members) and 0 < memory.element_size <= memory.data.nbytes


def element_size(memory: MemoryView) -> int:
    size = memory.element_size
    is_usable = is_of_structs(memory) or (size and not size % memory.data.itemsize)
    return size if is_usable else memory.data.itemsize


def fields_of(memory: MemoryView) -> list[ElementField]:
    if is_of_structs(memory):
        fields = (
            ElementField(member.path_of(number), np.dtype(member.dtype), start)
            for member in memory.members
            for number, start in enumerate(member.starts)
        )
        return [*itertools.islice(fields, MAX_FIELDS)]
    dtype = memory.data.dtype
    count = element_size(memory) // dtype.itemsize
    if count == 1:
        return [ElementField("", dtype, 0)]
    is_vector = count <= 4 and dtype.itemsize > 1
    paths = (subscript(n, count, ()) if is_vector else f".{n}" for n in range(count))
    fields = (ElementField(path, dtype, n * dtype.itemsize) for n, path in enumerate(paths))
    return [*itertools.islice(fields, MAX_FIELDS)]


def column(data: Array, size: int, field: ElementField) -> Array:
    """That field of every element of `size` bytes, as a view."""
    raw = data.reshape(-1).view(np.uint8)
    if raw.size < size:
        return np.zeros(0, field.dtype)
    return np.ndarray(raw.size // size, field.dtype, raw, field.offset, size)


def element_name(memory: MemoryView, index: int) -> str:
    """A buffer is one row to the kernel, while an array has the shape that it was declared with."""
    shape = memory.data.shape
    if memory.kind in ("local", "private") and element_size(memory) == memory.data.itemsize:
        return memory.name + subscript(index, memory.data.size, shape)
    return f"{memory.name}[{index}]"


def changes(memory: MemoryView, before: Array, most: int) -> Iterator[tuple[int, ElementField]]:
    """The first so many scalars that differ from `before`, each as an element and its field."""
    size = element_size(memory)
    fields = fields_of(memory)
    found = []
    for number, field in enumerate(fields):
        differs = differing(column(before, size, field), column(memory.data, size, field))
        found += [(index, number) for index in np.flatnonzero(differs)[:most].tolist()]
    return ((index, fields[number]) for index, number in sorted(found)[:most])
