"""A box is the rows of bytes that a command touches. Buffers and images move data in these."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from gbetui.host.api.buffers import Mapped, Memory
from gbetui.host.api.constants import Status, require
from gbetui.host.api.events import Ordering
from gbetui.host.api.host import Host
from gbetui.host.api.queues import Queue
from gbetui.host.link import Extent, Pitched
from gbetui.host.storage import rows_of

_MAP_READ = 1 << 0
_MAP_WRITE = 1 << 1
_MAP_INVALIDATE = 1 << 2


@dataclass(frozen=True, slots=True)
class Box:
    memory: Memory
    extent: Extent
    place: Pitched  # in the storage

    @classmethod
    def within(cls, queue: Queue, memory: Memory, extent: Extent, place: Pitched) -> "Box":
        """`place` counts from the start of the memory object."""
        queue.context.require_same(memory.context, memory)
        end = extent.end(place)
        sentence = f"the region ends at byte {end:,}, and the {memory.noun} has {memory.size:,}"
        require(end <= memory.size, Status.INVALID_VALUE, sentence)
        # A pitch that is never used may be any number.
        row_pitch = place.row_pitch if extent.rows > 1 else 0
        slice_pitch = place.slice_pitch if extent.slices > 1 else 0
        return cls(memory, extent, Pitched(memory.start + place.start, row_pitch, slice_pitch))

    @property
    def span(self) -> slice:
        return slice(self.place.start, self.extent.end(self.place))

    @property
    def in_host(self) -> Pitched:
        return self.place._replace(start=self.memory.storage.address + self.place.start)

    def view(self, array: NDArray[np.generic]) -> NDArray[np.generic]:
        return rows_of(array, self.extent, self.place)

    def pull(self) -> None:
        self.memory.storage.pull(self.span.start, self.span.stop)

    def push(self) -> None:
        self.memory.storage.push(self.span.start, self.span.stop)

    def overlaps(self, other: "Box") -> bool:
        storage = self.memory.storage
        if storage is not other.memory.storage:
            return False
        return np.shares_memory(self.view(storage.data), other.view(storage.data))


def enqueue_read(
    ordering: Ordering, queue: Queue, command: str, is_blocking: bool, box: Box, target: Pitched
) -> None:
    require(target.start, Status.INVALID_VALUE, "the host pointer is NULL")
    box.memory.require_host_access(reads=True, writes=False)
    ordering.enqueue(queue, command, partial(_read, ordering.host, box, target), is_blocking)


def enqueue_write(
    ordering: Ordering, queue: Queue, command: str, is_blocking: bool, box: Box, source: Pitched
) -> None:
    require(source.start, Status.INVALID_VALUE, "the host pointer is NULL")
    box.memory.require_host_access(reads=False, writes=True)
    ordering.enqueue(queue, command, partial(_write, ordering.host, box, source), is_blocking)


def enqueue_copy(ordering: Ordering, queue: Queue, command: str, source: Box, target: Box) -> None:
    require(not source.overlaps(target), Status.MEM_COPY_OVERLAP, "the two regions overlap")
    ordering.enqueue(queue, command, partial(_copy, source, target))


def enqueue_fill(ordering: Ordering, queue: Queue, command: str, box: Box, pattern: bytes) -> None:
    ordering.enqueue(queue, command, partial(_fill, box, pattern))


def enqueue_map(
    ordering: Ordering,
    queue: Queue,
    command: str,
    is_blocking: bool,
    flags: int,
    box: Box,
    pointer: int,
) -> int:
    """The host gets the memory itself, so there is nothing to copy."""
    is_valid = flags == _MAP_INVALIDATE or not flags & ~(_MAP_READ | _MAP_WRITE)
    require(is_valid, Status.INVALID_VALUE, f"{flags:#x} are no flags of a mapping")
    memory = box.memory
    memory.require_host_access(reads=bool(flags & _MAP_READ), writes=flags > _MAP_READ)
    written = None if flags == _MAP_READ else box.span
    action = partial(memory.storage.begin_writes, written) if written else None
    ordering.enqueue(queue, command, action, is_blocking)
    memory.mappings.append(Mapped(pointer, written))
    return pointer


def _read(host: Host, box: Box, target: Pitched) -> None:
    box.pull()
    host.link.begin_copy(box.extent, target, box.in_host)


def _write(host: Host, box: Box, source: Pitched) -> None:
    box.pull()
    host.link.begin_copy(box.extent, box.in_host, source)
    box.memory.storage.mark_set(box.extent, box.place)
    box.push()


def _copy(source: Box, target: Box) -> None:
    source.pull()
    target.pull()
    origin = source.memory.storage
    storage = target.memory.storage
    rows = target.view(storage.data)
    rows[...] = source.view(origin.data).reshape(rows.shape)  # a 1D array's layers may become rows
    if origin.unset is None:
        storage.mark_set(target.extent, target.place)
    elif storage.unset is not None:
        target.view(storage.unset)[...] = source.view(origin.unset).reshape(rows.shape)
    target.push()


def _fill(box: Box, pattern: bytes) -> None:
    box.pull()
    storage = box.memory.storage
    box.view(storage.data).view(f"V{len(pattern)}")[...] = np.void(pattern)
    storage.mark_set(box.extent, box.place)
    box.push()
