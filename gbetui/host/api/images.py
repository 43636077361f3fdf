"""Making images. Their texels lie row after row with no gaps, as the simulator takes them."""

import struct
from typing import NamedTuple

from backend.abi import images as abi
from backend.abi.image_formats import (
    CHANNEL_ORDERS,
    CHANNEL_TYPES,
    FORMATS,
    ChannelOrder,
    ImageFormat,
)
from backend.abi.signature import ImageKind
from gbetui.host.api.buffers import (
    Buffer,
    MemFlag,
    Memory,
    check_host_pointer,
    checked_flags,
    inherited_flags,
    memory_properties,
    new_storage,
)
from gbetui.host.api.constants import CL, ApiError, Status, require
from gbetui.host.api.contexts import Context
from gbetui.host.api.device import MAX_ALLOCATION
from gbetui.host.api.entries import Reply, Uint, entry, handle, uints, ulongs
from gbetui.host.api.host import Host
from gbetui.host.link import Extent, Pitched
from gbetui.host.storage import Mirror, Storage, packed

_KINDS = {CL[f"MEM_OBJECT_IMAGE{kind.upper()}"]: kind for kind in ImageKind}
_FORMATS = {format.codes: format for format in FORMATS}
_KNOWN_ORDERS = range(0x10B0, 0x10C4)
_KNOWN_TYPES = range(0x10D0, 0x10E1)
_KERNEL_READ_AND_WRITE = 1 << 12
_DESCRIPTION = struct.Struct("<I4x6Q2IQ")


class Description(NamedTuple):
    """A `cl_image_desc`."""

    type: int
    width: int
    height: int = 0
    depth: int = 0
    layers: int = 0
    row_pitch: int = 0
    slice_pitch: int = 0
    mip_levels: int = 0
    samples: int = 0
    parent: int = 0

    def extents(self, kind: ImageKind) -> tuple[int, ...]:
        sides = (self.width, self.height, self.depth)[: kind.dimensions]
        return (*sides, self.layers) if kind.is_array else sides


class Layout(NamedTuple):
    kind: ImageKind
    format: ImageFormat
    extents: tuple[int, ...]  # x first, and an array's layers last

    @property
    def has_slices(self) -> bool:
        return self.kind.is_array or self.kind.dimensions == 3

    @property
    def whole(self) -> Extent:
        return self.extent_of(*(*self.extents, 1, 1)[:3])

    def extent_of(self, x: int, y: int, z: int) -> Extent:
        """Of so many texels along each coordinate. The layers of a 1D array are slices."""
        width = x * self.format.texel_bytes
        return Extent(width, z, y) if self.kind is ImageKind.ONE_D_ARRAY else Extent(width, y, z)


class Image(Memory):
    noun = "image"

    def __init__(
        self, host: Host, context: Context, flags: MemFlag, layout: Layout, source: Storage | Memory
    ) -> None:
        whole = layout.whole
        super().__init__(host, context, flags, whole.end(packed(whole)), source)
        self.layout = layout
        self.type = f"IMAGE{layout.kind.upper()}"

    @property
    def mapped_place(self) -> Pitched:
        """Where the host finds it when it is mapped."""
        mirror = self.storage.mirror
        if mirror and mirror.extent:
            return mirror.place
        start = mirror.place.start if mirror else self.storage.address
        return packed(self.layout.whole, start + self.start)

    def argument(self) -> abi.Image:
        kind, format, extents = self.layout
        array = self.data.view(format.dtype).reshape(*extents[::-1], format.channels)
        return abi.Image(array, kind, format.order, format.type)


def _format(host: Host, address: int) -> ImageFormat:
    require(address, Status.INVALID_IMAGE_FORMAT_DESCRIPTOR, "the format is NULL")
    order, type = struct.unpack("<2I", host.link.read(address, 8))
    if (order, type) in _FORMATS:
        return _FORMATS[order, type]
    is_known = order in _KNOWN_ORDERS and type in _KNOWN_TYPES
    sentence = f"the order {order:#x} and the type {type:#x} are no format"
    require(is_known, Status.INVALID_IMAGE_FORMAT_DESCRIPTOR, sentence)
    orders = {facts.code: name for name, facts in CHANNEL_ORDERS.items()}
    types = {facts.code: name for name, facts in CHANNEL_TYPES.items()}
    name = f"{orders.get(order, hex(order))} {types.get(type, hex(type))}"
    raise ApiError(Status.IMAGE_FORMAT_NOT_SUPPORTED, f"the device lacks the format {name}")


def _suits(format: ImageFormat, kind: ImageKind) -> bool:
    return format.order is not ChannelOrder.DEPTH or kind.dimensions == 2


def _layout(host: Host, format: ImageFormat, description: Description, if_empty: Status) -> Layout:
    status = Status.INVALID_IMAGE_DESCRIPTOR
    require(description.type in _KINDS, status, f"{description.type:#x} is no type of image")
    is_plain = not description.mip_levels and not description.samples
    require(is_plain, status, "the device has no mipmaps and no multi-sample images")
    kind = _KINDS[description.type]
    sentence = f"an image of the kind {kind} cannot have the format {format}"
    require(_suits(format, kind), Status.IMAGE_FORMAT_NOT_SUPPORTED, sentence)
    extents = description.extents(kind)
    size = "x".join(map(str, extents))
    require(all(extents), if_empty, f"the size {size} has a side of 0")
    limits = abi.max_extents(kind, host.target.max_3d_image_side)
    fits = all(side <= limit for side, limit in zip(extents, limits, strict=True))
    sentence = f"the size {size} passes the limit of {'x'.join(map(str, limits))}"
    require(fits, Status.INVALID_IMAGE_SIZE, sentence)
    return Layout(kind, format, extents)


def _host_place(layout: Layout, description: Description, pointer: int, status: Status) -> Pitched:
    whole = layout.whole
    row_pitch = description.row_pitch
    slice_pitch = description.slice_pitch if layout.has_slices else 0
    require(pointer or not (row_pitch or slice_pitch), status, "a pitch needs a host pointer")
    row_pitch = row_pitch or whole.width
    is_valid = row_pitch >= whole.width and row_pitch % layout.format.texel_bytes == 0
    require(
        is_valid, status, f"the row pitch {row_pitch} does not suit rows of {whole.width} bytes"
    )
    slice_pitch = slice_pitch or row_pitch * whole.rows
    is_valid = slice_pitch >= row_pitch * whole.rows and slice_pitch % row_pitch == 0
    sentence = f"the slice pitch {slice_pitch} does not suit {whole.rows} rows of {row_pitch} bytes"
    require(is_valid, status, sentence)
    return Pitched(pointer, row_pitch, slice_pitch)


def _create(
    host: Host,
    context: Context,
    flags: MemFlag,
    format: ImageFormat,
    description: Description,
    pointer: int,
    if_misshapen: Status,
) -> Image:
    layout = _layout(host, format, description, if_misshapen)
    check_host_pointer(flags, pointer)
    if layout.kind is ImageKind.BUFFER:
        return _over_buffer(host, context, flags, layout, description.parent)
    sentence = "only an image of the type CL_MEM_OBJECT_IMAGE1D_BUFFER is made from another object"
    require(not description.parent, Status.INVALID_OPERATION, sentence)
    theirs = _host_place(layout, description, pointer, if_misshapen)
    whole = layout.whole
    size = whole.end(packed(whole))
    limit = min(abi.MAX_IMAGE_BYTES, MAX_ALLOCATION)
    sentence = f"an image has at most {limit:,} bytes, not {size:,}"
    require(size <= limit, Status.MEM_OBJECT_ALLOCATION_FAILURE, sentence)
    mirror = Mirror(theirs, None if theirs == packed(whole, pointer) else whole)
    storage = new_storage(host, size, mirror if flags & MemFlag.USE_HOST_PTR else None)
    if flags & MemFlag.COPY_HOST_PTR:
        host.link.copy(whole, packed(whole, storage.address), theirs)
    return Image(host, context, flags, layout, storage)


def _over_buffer(
    host: Host, context: Context, flags: MemFlag, layout: Layout, parent: int
) -> Image:
    buffer = host.find(Buffer, parent, Status.INVALID_IMAGE_DESCRIPTOR)
    context.require_same(buffer.context, buffer)
    size = layout.whole.width
    sentence = f"the image takes {size:,} bytes, and its buffer has {buffer.size:,}"
    require(size <= buffer.size, Status.INVALID_IMAGE_SIZE, sentence)
    return Image(host, context, inherited_flags(flags, buffer), layout, buffer)


@entry("clCreateImage", creates=True)
def create(
    host: Host, context: Context, given_flags: int, format: int, address: int, pointer: int
) -> Image:
    flags = checked_flags(given_flags)
    known = _format(host, format)
    status = Status.INVALID_IMAGE_DESCRIPTOR
    require(address, status, "the description is NULL")
    description = Description(*_DESCRIPTION.unpack(host.link.read(address, _DESCRIPTION.size)))
    return _create(host, context, flags, known, description, pointer, status)


@entry("clCreateImageWithProperties", creates=True)
def create_with_properties(
    host: Host, context: Context, given: int, flags: int, format: int, address: int, pointer: int
) -> Image:
    properties = memory_properties(host, given)
    image = create(host, context, flags, format, address, pointer)
    image.properties = properties
    return image


@entry("clCreateImage2D", creates=True)
def create_2d(
    host: Host,
    context: Context,
    flags: int,
    format: int,
    width: int,
    height: int,
    row_pitch: int,
    pointer: int,
) -> Image:
    description = Description(CL["MEM_OBJECT_IMAGE2D"], width, height, row_pitch=row_pitch)
    given = checked_flags(flags), _format(host, format)
    return _create(host, context, *given, description, pointer, Status.INVALID_IMAGE_SIZE)


@entry("clCreateImage3D", creates=True)
def create_3d(
    host: Host,
    context: Context,
    flags: int,
    format: int,
    width: int,
    height: int,
    depth: int,
    row_pitch: int,
    slice_pitch: int,
    pointer: int,
) -> Image:
    type = CL["MEM_OBJECT_IMAGE3D"]
    description = Description(type, width, height, depth, 0, row_pitch, slice_pitch)
    given = checked_flags(flags), _format(host, format)
    return _create(host, context, *given, description, pointer, Status.INVALID_IMAGE_SIZE)


@entry("clGetSupportedImageFormats")
def supported_formats(
    host: Host, context: Context, flags: int, type: Uint, room: Uint, address: int, count: int
) -> None:
    checked_flags(flags & ~_KERNEL_READ_AND_WRITE)
    require(type in _KINDS, Status.INVALID_VALUE, f"{type:#x} is no type of image")
    require(room or not address, Status.INVALID_VALUE, "the list has room for no entry")
    formats = [codes for codes, each in _FORMATS.items() if _suits(each, _KINDS[type])]
    host.link.write(address, b"".join(uints(*codes) for codes in formats[:room]))
    host.link.write(count, uints(len(formats)))


@entry("clGetImageInfo")
def info(host: Host, image: Image, query: Uint, reply: Reply) -> None:
    kind, format, extents = image.layout
    width, height, depth = (*extents[: kind.dimensions], 0, 0)[:3]
    place = image.mapped_place
    answers = {
        "IMAGE_FORMAT": uints(*format.codes),
        "IMAGE_ELEMENT_SIZE": ulongs(format.texel_bytes),
        "IMAGE_ROW_PITCH": ulongs(place.row_pitch),
        "IMAGE_SLICE_PITCH": ulongs(place.slice_pitch if image.layout.has_slices else 0),
        "IMAGE_WIDTH": ulongs(width),
        "IMAGE_HEIGHT": ulongs(height),
        "IMAGE_DEPTH": ulongs(depth),
        "IMAGE_ARRAY_SIZE": ulongs(extents[-1] if kind.is_array else 0),
        "IMAGE_BUFFER": handle(image.parent),
        "IMAGE_NUM_MIP_LEVELS": uints(0),
        "IMAGE_NUM_SAMPLES": uints(0),
    }
    reply.look_up(query, answers)
