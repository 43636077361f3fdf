"""The commands that read, write, copy, fill and map buffers."""

from functools import partial

from gbetui.host.api import boxes
from gbetui.host.api.boxes import Box
from gbetui.host.api.buffers import Buffer, Memory
from gbetui.host.api.constants import ApiError, Status, require
from gbetui.host.api.entries import Uint, entry
from gbetui.host.api.events import Ordering
from gbetui.host.api.host import Host
from gbetui.host.api.queues import Queue
from gbetui.host.link import Extent, Pitched

_PATTERN_SIZES = (1, 2, 4, 8, 16, 32, 64, 128)
_MIGRATION_FLAGS = 0b11


def _run_of(queue: Queue, buffer: Buffer, offset: int, size: int) -> Box:
    return Box.within(queue, buffer, Extent(size), Pitched(offset))


@entry("clEnqueueReadBuffer")
def read(
    host: Host,
    queue: Queue,
    buffer: Buffer,
    is_blocking: bool,
    offset: int,
    size: int,
    pointer: int,
    ordering: Ordering,
) -> None:
    box = _run_of(queue, buffer, offset, size)
    boxes.enqueue_read(ordering, queue, "READ_BUFFER", is_blocking, box, Pitched(pointer))


@entry("clEnqueueWriteBuffer")
def write(
    host: Host,
    queue: Queue,
    buffer: Buffer,
    is_blocking: bool,
    offset: int,
    size: int,
    pointer: int,
    ordering: Ordering,
) -> None:
    box = _run_of(queue, buffer, offset, size)
    boxes.enqueue_write(ordering, queue, "WRITE_BUFFER", is_blocking, box, Pitched(pointer))


@entry("clEnqueueCopyBuffer")
def copy(
    host: Host,
    queue: Queue,
    source: Buffer,
    target: Buffer,
    source_offset: int,
    target_offset: int,
    size: int,
    ordering: Ordering,
) -> None:
    source_box = _run_of(queue, source, source_offset, size)
    target_box = _run_of(queue, target, target_offset, size)
    require(size, Status.INVALID_VALUE, "the size is 0")
    boxes.enqueue_copy(ordering, queue, "COPY_BUFFER", source_box, target_box)


@entry("clEnqueueFillBuffer")
def fill(
    host: Host,
    queue: Queue,
    buffer: Buffer,
    pattern: int,
    pattern_size: int,
    offset: int,
    size: int,
    ordering: Ordering,
) -> None:
    box = _run_of(queue, buffer, offset, size)
    require(pattern, Status.INVALID_VALUE, "the pattern is NULL")
    sentence = f"a pattern's size is a power of 2 up to {_PATTERN_SIZES[-1]}, not {pattern_size}"
    require(pattern_size in _PATTERN_SIZES, Status.INVALID_VALUE, sentence)
    sentence = f"the offset and the size must be multiples of the pattern's {pattern_size} bytes"
    require(offset % pattern_size == size % pattern_size == 0, Status.INVALID_VALUE, sentence)
    boxes.enqueue_fill(ordering, queue, "FILL_BUFFER", box, host.link.read(pattern, pattern_size))


def read_triple(host: Host, address: int, what: str) -> tuple[int, ...]:
    require(address, Status.INVALID_VALUE, f"the {what} is NULL")
    return host.link.read_words(address, 3)


def read_region(host: Host, address: int) -> Extent:
    region = read_triple(host, address, "region")
    require(all(region), Status.INVALID_VALUE, f"the region {region} has a side of 0")
    return Extent(*region)


def with_pitches(extent: Extent, row_pitch: int, slice_pitch: int, start: int = 0) -> Pitched:
    """A pitch of 0 stands for the least."""
    row_pitch = row_pitch or extent.width
    sentence = f"the row pitch {row_pitch} is less than a row's {extent.width} bytes"
    require(row_pitch >= extent.width, Status.INVALID_VALUE, sentence)
    least = extent.rows * row_pitch
    sentence = f"the slice pitch {slice_pitch} is less than a slice's {least} bytes"
    require(not 0 < slice_pitch < least, Status.INVALID_VALUE, sentence)
    return Pitched(start, row_pitch, slice_pitch or least)


def _corner(host: Host, extent: Extent, origin: int, row_pitch: int, slice_pitch: int) -> Pitched:
    x, y, z = read_triple(host, origin, "origin")
    place = with_pitches(extent, row_pitch, slice_pitch)
    sentence = f"the slice pitch {slice_pitch} is no multiple of the row pitch {place.row_pitch}"
    require(place.slice_pitch % place.row_pitch == 0, Status.INVALID_VALUE, sentence)
    return place._replace(start=x + y * place.row_pitch + z * place.slice_pitch)


def _transfer_rect(
    is_write: bool,
    host: Host,
    queue: Queue,
    buffer: Buffer,
    is_blocking: bool,
    origin: int,
    host_origin: int,
    region: int,
    row_pitch: int,
    slice_pitch: int,
    host_row_pitch: int,
    host_slice_pitch: int,
    pointer: int,
    ordering: Ordering,
) -> None:
    extent = read_region(host, region)
    box = Box.within(queue, buffer, extent, _corner(host, extent, origin, row_pitch, slice_pitch))
    theirs = _corner(host, extent, host_origin, host_row_pitch, host_slice_pitch)
    theirs = theirs._replace(start=pointer and pointer + theirs.start)
    if is_write:
        boxes.enqueue_write(ordering, queue, "WRITE_BUFFER_RECT", is_blocking, box, theirs)
    else:
        boxes.enqueue_read(ordering, queue, "READ_BUFFER_RECT", is_blocking, box, theirs)


entry("clEnqueueReadBufferRect")(partial(_transfer_rect, False))
entry("clEnqueueWriteBufferRect")(partial(_transfer_rect, True))


@entry("clEnqueueCopyBufferRect")
def copy_rect(
    host: Host,
    queue: Queue,
    source: Buffer,
    target: Buffer,
    source_origin: int,
    target_origin: int,
    region: int,
    source_row_pitch: int,
    source_slice_pitch: int,
    target_row_pitch: int,
    target_slice_pitch: int,
    ordering: Ordering,
) -> None:
    extent = read_region(host, region)
    start = _corner(host, extent, source_origin, source_row_pitch, source_slice_pitch)
    end = _corner(host, extent, target_origin, target_row_pitch, target_slice_pitch)
    shares_pitch = start.row_pitch == end.row_pitch or start.slice_pitch == end.slice_pitch
    sentence = "within one buffer, the two regions need the same pitches"
    require(source is not target or shares_pitch, Status.INVALID_VALUE, sentence)
    source_box = Box.within(queue, source, extent, start)
    target_box = Box.within(queue, target, extent, end)
    boxes.enqueue_copy(ordering, queue, "COPY_BUFFER_RECT", source_box, target_box)


@entry("clEnqueueMapBuffer", creates=True)
def map_buffer(
    host: Host,
    queue: Queue,
    buffer: Buffer,
    is_blocking: bool,
    flags: int,
    offset: int,
    size: int,
    ordering: Ordering,
) -> int:
    box = _run_of(queue, buffer, offset, size)
    require(size, Status.INVALID_VALUE, "the size is 0")
    mirror = buffer.storage.mirror
    pointer = mirror.place.start + box.place.start if mirror else box.in_host.start
    return boxes.enqueue_map(ordering, queue, "MAP_BUFFER", is_blocking, flags, box, pointer)


@entry("clEnqueueUnmapMemObject")
def unmap(host: Host, queue: Queue, memory: Memory, pointer: int, ordering: Ordering) -> None:
    queue.context.require_same(memory.context, memory)
    mapping = next((each for each in memory.mappings if each.pointer == pointer), None)
    if mapping is None:
        raise ApiError(Status.INVALID_VALUE, f"the pointer is not a mapping of this {memory.noun}")
    action = partial(memory.storage.end_writes, mapping.written) if mapping.written else None
    ordering.enqueue(queue, "UNMAP_MEM_OBJECT", action)
    memory.mappings.remove(mapping)


@entry("clEnqueueMigrateMemObjects")
def migrate(
    host: Host, queue: Queue, count: Uint, handles: int, flags: int, ordering: Ordering
) -> None:
    """The host and the device share their memory."""
    require(count and handles, Status.INVALID_VALUE, "the list of memory objects is empty")
    sentence = f"{flags:#x} are no flags of a migration"
    require(not flags & ~_MIGRATION_FLAGS, Status.INVALID_VALUE, sentence)
    for each in host.link.read_words(handles, count):
        memory = host.find(Memory, each)
        queue.context.require_same(memory.context, memory)
    ordering.enqueue(queue, "MIGRATE_MEM_OBJECTS")
