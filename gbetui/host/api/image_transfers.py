"""The commands that read, write, copy, fill and map images."""

from functools import partial

import numpy as np

from backend.abi.image_formats import VALUE_DTYPES, ChannelOrder
from gbetui.host.api import boxes
from gbetui.host.api.boxes import Box
from gbetui.host.api.buffers import Buffer
from gbetui.host.api.constants import Status, require
from gbetui.host.api.entries import entry, ulongs
from gbetui.host.api.events import Ordering
from gbetui.host.api.host import Host
from gbetui.host.api.images import Image
from gbetui.host.api.queues import Queue
from gbetui.host.api.transfers import read_region, read_triple, with_pitches
from gbetui.host.link import Pitched
from gbetui.host.storage import packed


def _texels(host: Host, queue: Queue, image: Image, origin: int, region: int) -> Box:
    queue.context.require_same(image.context, image)
    first = read_triple(host, origin, "origin")
    sides = tuple(read_region(host, region))
    layout = image.layout
    limits = (*layout.extents, 1, 1)[:3]
    is_inside = all(a + n <= limit for a, n, limit in zip(first, sides, limits, strict=True))
    sentence = f"the region {sides} at {first} leaves the image, whose size is {limits}"
    require(is_inside, Status.INVALID_VALUE, sentence)
    place = _moved(packed(layout.whole), image, first)
    return Box.within(queue, image, layout.extent_of(*sides), place)


def _moved(place: Pitched, image: Image, texel: tuple[int, ...]) -> Pitched:
    offset, row, layer = image.layout.extent_of(*texel)
    offset += row * place.row_pitch + layer * place.slice_pitch
    return place._replace(start=place.start + offset)


def _transfer(
    is_write: bool,
    host: Host,
    queue: Queue,
    image: Image,
    is_blocking: bool,
    origin: int,
    region: int,
    row_pitch: int,
    slice_pitch: int,
    pointer: int,
    ordering: Ordering,
) -> None:
    box = _texels(host, queue, image, origin, region)
    slice_pitch = slice_pitch if image.layout.has_slices else 0
    theirs = with_pitches(box.extent, row_pitch, slice_pitch, pointer)
    if is_write:
        boxes.enqueue_write(ordering, queue, "WRITE_IMAGE", is_blocking, box, theirs)
    else:
        boxes.enqueue_read(ordering, queue, "READ_IMAGE", is_blocking, box, theirs)


entry("clEnqueueReadImage")(partial(_transfer, False))
entry("clEnqueueWriteImage")(partial(_transfer, True))


@entry("clEnqueueCopyImage")
def copy(
    host: Host,
    queue: Queue,
    source: Image,
    target: Image,
    source_origin: int,
    target_origin: int,
    region: int,
    ordering: Ordering,
) -> None:
    formats = source.layout.format, target.layout.format
    sentence = f"the formats {formats[0]} and {formats[1]} differ"
    require(formats[0] == formats[1], Status.IMAGE_FORMAT_MISMATCH, sentence)
    source_box = _texels(host, queue, source, source_origin, region)
    target_box = _texels(host, queue, target, target_origin, region)
    boxes.enqueue_copy(ordering, queue, "COPY_IMAGE", source_box, target_box)


@entry("clEnqueueCopyImageToBuffer")
def copy_to_buffer(
    host: Host,
    queue: Queue,
    image: Image,
    buffer: Buffer,
    origin: int,
    region: int,
    offset: int,
    ordering: Ordering,
) -> None:
    texels = _texels(host, queue, image, origin, region)
    rows = Box.within(queue, buffer, texels.extent, packed(texels.extent, offset))
    boxes.enqueue_copy(ordering, queue, "COPY_IMAGE_TO_BUFFER", texels, rows)


@entry("clEnqueueCopyBufferToImage")
def copy_from_buffer(
    host: Host,
    queue: Queue,
    buffer: Buffer,
    image: Image,
    offset: int,
    origin: int,
    region: int,
    ordering: Ordering,
) -> None:
    texels = _texels(host, queue, image, origin, region)
    rows = Box.within(queue, buffer, texels.extent, packed(texels.extent, offset))
    boxes.enqueue_copy(ordering, queue, "COPY_BUFFER_TO_IMAGE", rows, texels)


@entry("clEnqueueFillImage")
def fill(
    host: Host, queue: Queue, image: Image, color: int, origin: int, region: int, ordering: Ordering
) -> None:
    box = _texels(host, queue, image, origin, region)
    require(color, Status.INVALID_VALUE, "the colour is NULL")
    format = image.layout.format
    data = host.link.read(color, 4 if format.order is ChannelOrder.DEPTH else 16).ljust(16, b"\0")
    texel = format.from_rgba(np.frombuffer(data, VALUE_DTYPES[format.values]))
    boxes.enqueue_fill(ordering, queue, "FILL_IMAGE", box, texel.tobytes())


@entry("clEnqueueMapImage", creates=True)
def map_image(
    host: Host,
    queue: Queue,
    image: Image,
    is_blocking: bool,
    flags: int,
    origin: int,
    region: int,
    row_pitch: int,
    slice_pitch: int,
    ordering: Ordering,
) -> int:
    box = _texels(host, queue, image, origin, region)
    has_slices = image.layout.has_slices
    has_places = row_pitch and (slice_pitch or not has_slices)
    require(has_places, Status.INVALID_VALUE, "the place for a pitch is NULL")
    place = _moved(image.mapped_place, image, read_triple(host, origin, "origin"))
    host.link.write(row_pitch, ulongs(place.row_pitch))
    host.link.write(slice_pitch, ulongs(place.slice_pitch if has_slices else 0))
    return boxes.enqueue_map(ordering, queue, "MAP_IMAGE", is_blocking, flags, box, place.start)
