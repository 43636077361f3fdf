"""The dispatch record: all that a driver hands to the hardware, besides the code."""

import math
import struct
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from backend.abi.image_formats import ImageFormat
from backend.abi.interface import (
    RESIDENCES,
    AddressPart,
    PayloadKind,
    Relocation,
    Residence,
    Segment,
)
from backend.abi.launch import BufferFlag, KernelLaunch, Triple
from backend.abi.samplers import Sampler
from backend.abi.signature import ImageKind
from backend.isa.bounds import NO_CHECKS, BoundsChecks
from backend.isa.messages import SCRATCH_INDEX
from backend.isa.targets import Target
from backend.sim.layout import SURFACE_COUNT

_HANDLE_SHIFT = 12  # the bits below may hold the rest of an extended descriptor


class ImageLayout(NamedTuple):
    """How the bytes of a surface are texels. They lie row after row, with no gaps."""

    kind: ImageKind
    format: ImageFormat
    extents: tuple[int, ...]  # x first, and an array's layers last

    @property
    def strides(self) -> list[int]:
        """The bytes from one texel to the next, along each axis."""
        size = self.format.texel_bytes
        return [size * math.prod(self.extents[:axis]) for axis in range(len(self.extents))]

    def texel_at(self, offset: int) -> tuple[int, ...]:
        """The coordinates of the texel that holds that byte."""
        pairs = zip(self.strides, self.extents, strict=True)
        return tuple(offset // stride % extent for stride, extent in pairs)


class ImageState(NamedTuple):
    """All of a dispatch that the micro-ops of a message to an image depend on."""

    images: Mapping[int, ImageLayout]  # by surface
    samplers: Mapping[int, Sampler]
    may_load_borders: bool


@dataclass(frozen=True, slots=True)
class ArrayInfo:
    """How findings speak of some bytes of memory."""

    name: str
    size: int
    element_size: int = 0  # 0 if unknown
    offset: int = 0  # of a variable, within its memory
    shape: tuple[int, ...] | None = None  # of a variable; a buffer has none
    dtype: str | None = None  # numpy's name for its scalars
    padding: frozenset[int] | None = frozenset()  # the unused bytes of an element; None if unknown
    is_read_only: bool = False  # by its declaration
    flags: BufferFlag = BufferFlag.NONE
    image: ImageLayout | None = None


@dataclass(frozen=True, slots=True, eq=False)
class Memory:
    """Host memory that messages may reach."""

    array: ArrayInfo
    data: NDArray[np.uint8]  # contiguous; a kernel cannot write it if numpy cannot
    address: int  # for A64 messages
    unset: NDArray[np.bool_] | None = None  # which bytes are UNINITIALIZED, if not all


@dataclass(frozen=True, slots=True)
class Surface:
    array: ArrayInfo
    memory: Memory | None  # None for a null pointer


@dataclass(frozen=True, slots=True)
class Tagged:
    """All that the pointers with one tag may reach."""

    array: ArrayInfo
    storage: Memory | Residence


@dataclass(frozen=True, slots=True)
class Thread:
    """How a thread starts in all groups of a size. Its other registers hold garbage."""

    payload: bytes  # from r0 on
    mask: int
    place: int = 0  # sr0.0, which tells where on the GPU it runs
    entry: int = 0  # the byte of the code at which it starts
    loaded: bytes = b""  # where it loads its own payload, the registers once it has


@dataclass(frozen=True, slots=True)
class Range:
    """Which work-item each channel is: they count in `walk_order`, `simd` to a thread."""

    dimensions: int
    groups: Triple
    local_size: Triple
    offset: Triple
    simd: int
    walk_order: Triple = (0, 1, 2)  # the dimensions, from the one that counts first
    # By shape, as the launch has them. Each has the local size and the order of such a group.
    short: Mapping[int, "Range"] = field(default_factory=dict)

    @property
    def global_size(self) -> list[int]:
        last = self.short[max(self.short)] if self.short else self
        sides = zip(self.groups, self.local_size, last.local_size, strict=True)
        return [(count - 1) * full + rest for count, full, rest in sides]

    def shape_of(self, group: int) -> int:
        ends = 0
        for axis, count in enumerate(self.groups):
            group, group_id = divmod(group, count)
            ends |= (group_id == count - 1) << axis
        return ends & max(self.short, default=0)

    def within(self, group: int) -> "Range":
        """The range whose `local_id` and `channel_of` hold for that group."""
        return self.short.get(self.shape_of(group), self)

    def local_id(self, item: Any) -> list[Any]:
        """Of one item or an array. As on hardware, the ids past a group's end just count on."""
        ids: list[Any] = [0, 0, 0]
        for axis in self.walk_order[:-1]:
            item, ids[axis] = divmod(item, self.local_size[axis])
        ids[self.walk_order[-1]] = item
        return ids

    def channel_of(self, local_id: Sequence[int]) -> tuple[int, int]:
        """The thread, and its channel."""
        item = 0
        for axis in reversed(self.walk_order):
            item = item * self.local_size[axis] + local_id[axis]
        return divmod(item, self.simd)

    def work_item(self, group: int, thread: int, channel: int) -> tuple[int, ...]:
        """The global id."""
        ids = []
        own = self.within(group)
        for axis, local_id in enumerate(own.local_id(thread * self.simd + channel)):
            group, group_id = divmod(group, self.groups[axis])
            ids.append(
                self.offset[axis]
                + group_id * self.local_size[axis]
                + local_id % own.local_size[axis]
            )
        return tuple(ids[: self.dimensions])


@dataclass(frozen=True, slots=True)
class Dispatch:
    target: Target
    threads: Sequence[Thread]
    range: Range | None = None  # None for bare code, which is one thread with no ids
    memories: Sequence[Memory] = ()
    surfaces: Mapping[int, Surface] = field(default_factory=dict)  # by binding table index
    buffers: Mapping[str, Surface] = field(default_factory=dict)  # by parameter
    local_memory: int = 0  # bytes a group
    local_arrays: Sequence[ArrayInfo] = ()  # in order of offset; the static data counts as one
    variables: Mapping[Residence, Sequence[ArrayInfo]] = field(default_factory=dict)
    tagged: Mapping[int, Tagged] = field(default_factory=dict)
    scratch_memory: int = 0  # bytes a thread, at the address in its slot
    private_memory: ArrayInfo | None = None  # of a whole group
    private_stride: int = 0  # bytes a work-item
    private_address: int = 0
    exact_blocks: bool = False
    orders_lanes: bool = False  # a sub-group barrier may lie unseen between any two instructions
    bounds_checks: BoundsChecks = NO_CHECKS
    printf_buffer: Memory | None = None  # one of `memories`
    segment_addresses: Mapping[Segment, int] = field(default_factory=dict)
    short_groups: Mapping[int, Sequence[Thread]] = field(default_factory=dict)  # by shape
    # By position, what a bindless message will probably find in a0. It only saves time.
    likely_handles: Mapping[int, int] = field(default_factory=dict)
    samplers: Mapping[int, Sampler] = field(default_factory=dict)  # by their states' order
    may_load_borders: bool = False  # of integer images, with no sampler that shows it

    @property
    def image_state(self) -> ImageState:
        arrays = {index: surface.array for index, surface in self.surfaces.items()}
        images = {index: array.image for index, array in arrays.items() if array.image}
        return ImageState(images, self.samplers, self.may_load_borders)

    def residence_at(self, address: int) -> Residence | None:
        """That of the variables in the segment that starts there."""
        segments = (each for each, start in self.segment_addresses.items() if start == address)
        return next(map(RESIDENCES.get, segments), None)

    def threads_of(self, group: int) -> Sequence[Thread]:
        """A short group may have fewer than `threads`."""
        shape = self.range.shape_of(group) if self.range else 0
        return self.short_groups.get(shape, self.threads)

    def header_dwords(self, dword: int) -> list[int]:
        """That dword of r0, for each thread."""
        return [struct.unpack_from("<I", thread.payload, 4 * dword)[0] for thread in self.threads]

    def thread_slots(self) -> list[int]:
        """For each thread, the dword of r0 that holds its slot and its scratch address."""
        return self.header_dwords(self.target.thread_slot_dword)

    def scratch_addresses(self) -> list[int]:
        """For each thread. Offsets into a scratch surface count from the thread's own part."""
        mask = 0 if self.target.has_scratch_surface else self.target.scratch_base_mask
        return [slot & mask for slot in self.thread_slots()]


def surface_handle(index: int) -> int:
    """The offset by which a bindless message names the surface that has this index here."""
    return SURFACE_COUNT + index << _HANDLE_SHIFT


def surface_index(handle: int) -> int | None:
    index = (handle >> _HANDLE_SHIFT) - SURFACE_COUNT
    return index if 0 <= index <= SCRATCH_INDEX else None


def relocated(relocation: Relocation, segment_addresses: Mapping[Segment, int]) -> int:
    """The number that the loader writes, before it is cut to the width of its field."""
    address = segment_addresses[relocation.segment] + relocation.addend
    return address >> 32 if relocation.part is AddressPart.HIGH else address


def name_work_item(ids: tuple[int, ...]) -> str:
    return f"work-item {ids if len(ids) > 1 else ids[0]}"


def range_fields(launch: KernelLaunch, own_size: Triple) -> dict[object, tuple[int, ...]]:
    """By kind of payload field, the dwords of those that describe the range to a group."""
    return {
        PayloadKind.GLOBAL_OFFSET: launch.offset,
        PayloadKind.GLOBAL_SIZE: launch.global_size,
        PayloadKind.GROUP_COUNT: launch.group_count,
        PayloadKind.LOCAL_SIZE: own_size,
        PayloadKind.ENQUEUED_LOCAL_SIZE: launch.local_size,
        PayloadKind.WORK_DIMENSIONS: (launch.dimensions,),
    }
