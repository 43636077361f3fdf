"""Memory objects in general, buffers and sub-buffers."""

from enum import IntFlag
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gbetui.host.api.constants import CL, ApiError, Status, require
from gbetui.host.api.contexts import Context
from gbetui.host.api.device import MAX_ALLOCATION
from gbetui.host.api.entries import (
    Reply,
    Uint,
    entry,
    handle,
    property_list,
    reference_counted,
    uints,
    ulongs,
)
from gbetui.host.api.host import Host, HostObject
from gbetui.host.arena import ALIGNMENT
from gbetui.host.link import Extent, Pitched
from gbetui.host.storage import Mirror, Storage

_REGION = 0x1220  # the only type of sub-buffer


class MemFlag(IntFlag):
    READ_WRITE = 1 << 0
    WRITE_ONLY = 1 << 1
    READ_ONLY = 1 << 2
    USE_HOST_PTR = 1 << 3
    ALLOC_HOST_PTR = 1 << 4
    COPY_HOST_PTR = 1 << 5
    HOST_WRITE_ONLY = 1 << 7
    HOST_READ_ONLY = 1 << 8
    HOST_NO_ACCESS = 1 << 9


KERNEL_ACCESS = MemFlag.READ_WRITE | MemFlag.WRITE_ONLY | MemFlag.READ_ONLY
HOST_POINTER = MemFlag.USE_HOST_PTR | MemFlag.ALLOC_HOST_PTR | MemFlag.COPY_HOST_PTR
HOST_ACCESS = MemFlag.HOST_WRITE_ONLY | MemFlag.HOST_READ_ONLY | MemFlag.HOST_NO_ACCESS
# Of each set, at most one may be given.
_EXCLUSIVE = (
    KERNEL_ACCESS,
    HOST_ACCESS,
    MemFlag.USE_HOST_PTR | MemFlag.ALLOC_HOST_PTR,
    MemFlag.USE_HOST_PTR | MemFlag.COPY_HOST_PTR,
)
# By a flag of the parent, those that an object made from it cannot have.
_WIDER = {
    MemFlag.WRITE_ONLY: MemFlag.READ_WRITE | MemFlag.READ_ONLY,
    MemFlag.READ_ONLY: MemFlag.READ_WRITE | MemFlag.WRITE_ONLY,
    MemFlag.HOST_WRITE_ONLY: MemFlag.HOST_READ_ONLY,
    MemFlag.HOST_READ_ONLY: MemFlag.HOST_WRITE_ONLY,
    MemFlag.HOST_NO_ACCESS: MemFlag.HOST_READ_ONLY | MemFlag.HOST_WRITE_ONLY,
}


class Mapped(NamedTuple):
    pointer: int
    written: slice | None  # the bytes of the storage, if the host may write them


class Memory(HostObject):
    noun = "memory object"
    invalid = Status.INVALID_MEM_OBJECT

    def __init__(
        self,
        host: Host,
        context: Context,
        flags: MemFlag,
        size: int,
        source: "Storage | Memory",
        offset: int = 0,
    ) -> None:
        """`source` is its own storage, or the object that it is a part of."""
        super().__init__(host)
        self.context = context
        self.flags = flags
        self.size = size
        self.offset = offset  # in its parent
        self.parent = source if isinstance(source, Memory) else None
        self.storage: Storage = source.storage if isinstance(source, Memory) else source
        self.start: int = offset + (self.parent.start if self.parent else 0)  # in the storage
        self.type = "BUFFER"
        self.properties: dict[int, int] | None = None
        self.mappings: list[Mapped] = []

    @property
    def span(self) -> slice:
        return slice(self.start, self.start + self.size)

    @property
    def data(self) -> NDArray[np.uint8]:
        return self.storage.data[self.span]

    def require_host_access(self, reads: bool, writes: bool) -> None:
        if not self.flags & HOST_ACCESS:
            return
        forbidding = MemFlag.HOST_NO_ACCESS if reads or writes else 0
        forbidding |= MemFlag.HOST_WRITE_ONLY if reads else 0
        forbidding |= MemFlag.HOST_READ_ONLY if writes else 0
        if found := self.flags & forbidding:
            raise ApiError(Status.INVALID_OPERATION, f"the {self.noun} has {_spelled(found)}")


class Buffer(Memory):
    noun = "buffer"


reference_counted(Memory, "MemObject")


def _spelled(flags: int) -> str:
    return " and ".join(f"CL_MEM_{each.name}" for each in MemFlag(flags))


@cache
def checked_flags(flags: int) -> MemFlag:
    unknown = flags & ~int(KERNEL_ACCESS | HOST_POINTER | HOST_ACCESS)
    require(not unknown, Status.INVALID_VALUE, f"{unknown:#x} are no flags of a memory object")
    for choices in _EXCLUSIVE:
        if (flags & int(choices)).bit_count() > 1:
            sentence = f"{_spelled(flags & choices)} exclude each other"
            raise ApiError(Status.INVALID_VALUE, sentence)
    return MemFlag(flags)


def check_host_pointer(flags: MemFlag, pointer: int) -> None:
    if needing := flags & (MemFlag.USE_HOST_PTR | MemFlag.COPY_HOST_PTR):
        require(pointer, Status.INVALID_HOST_PTR, f"{_spelled(needing)} needs a host pointer")
    else:
        sentence = "a host pointer needs CL_MEM_USE_HOST_PTR or CL_MEM_COPY_HOST_PTR"
        require(not pointer, Status.INVALID_HOST_PTR, sentence)


def inherited_flags(flags: MemFlag, parent: Memory) -> MemFlag:
    if given := flags & HOST_POINTER:
        raise ApiError(Status.INVALID_VALUE, f"{_spelled(given)} can only come from the parent")
    for flag, forbidden in _WIDER.items():
        if parent.flags & flag and flags & forbidden:
            sentence = (
                f"the parent has {_spelled(flag)}, which forbids {_spelled(flags & forbidden)}"
            )
            raise ApiError(Status.INVALID_VALUE, sentence)
    for group in (KERNEL_ACCESS, HOST_ACCESS, HOST_POINTER):
        if not flags & group:
            flags |= parent.flags & group
    return flags


def new_storage(host: Host, size: int, mirror: Mirror | None) -> Storage:
    try:
        return Storage(host.link, host.arena.allocate(size), mirror)
    except MemoryError:
        sentence = f"the device has no room for {size:,} more bytes"
        raise ApiError(Status.MEM_OBJECT_ALLOCATION_FAILURE, sentence) from None


def memory_properties(host: Host, address: int) -> dict[int, int] | None:
    properties = host.read_properties(address, Status.INVALID_PROPERTY)
    require(not properties, Status.INVALID_PROPERTY, "a memory object has no properties")
    return properties


@entry("clCreateBuffer", creates=True)
def create(host: Host, context: Context, given_flags: int, size: int, pointer: int) -> Buffer:
    flags = checked_flags(given_flags)
    sentence = f"a buffer has from 1 to {MAX_ALLOCATION:,} bytes, not {size:,}"
    require(0 < size <= MAX_ALLOCATION, Status.INVALID_BUFFER_SIZE, sentence)
    check_host_pointer(flags, pointer)
    mirror = Mirror(Pitched(pointer)) if flags & MemFlag.USE_HOST_PTR else None
    storage = new_storage(host, size, mirror)
    if flags & MemFlag.COPY_HOST_PTR:
        host.link.copy(Extent(size), Pitched(storage.address), Pitched(pointer))
    if host.settings.check and not pointer:
        storage.track_unset()
    return Buffer(host, context, flags, size, storage)


@entry("clCreateBufferWithProperties", creates=True)
def create_with_properties(
    host: Host, context: Context, address: int, flags: int, size: int, pointer: int
) -> Buffer:
    properties = memory_properties(host, address)
    buffer = create(host, context, flags, size, pointer)
    buffer.properties = properties
    return buffer


@entry("clCreateSubBuffer", creates=True)
def create_part(host: Host, parent: Buffer, given_flags: int, type: Uint, region: int) -> Buffer:
    require(parent.parent is None, Status.INVALID_MEM_OBJECT, "the buffer is itself a sub-buffer")
    flags = inherited_flags(checked_flags(given_flags), parent)
    require(type == _REGION and region, Status.INVALID_VALUE, "a sub-buffer needs a region")
    offset, size = host.link.read_words(region, 2)
    sentence = f"the region ends at byte {offset + size:,}, and the buffer has {parent.size:,}"
    require(offset + size <= parent.size, Status.INVALID_VALUE, sentence)
    require(size, Status.INVALID_BUFFER_SIZE, "the region is empty")
    sentence = f"the region starts at byte {offset:,}, which is no multiple of {ALIGNMENT}"
    require(offset % ALIGNMENT == 0, Status.MISALIGNED_SUB_BUFFER_OFFSET, sentence)
    return Buffer(host, parent.context, flags, size, parent, offset)


@entry("clGetMemObjectInfo")
def info(host: Host, memory: Memory, query: Uint, reply: Reply) -> None:
    if query == CL["MEM_SIZE"]:  # libraries ask for it before each launch
        reply.give(ulongs(memory.size))
        return
    mirror = memory.storage.mirror
    answers = {
        "MEM_TYPE": uints(CL[f"MEM_OBJECT_{memory.type}"]),
        "MEM_FLAGS": ulongs(memory.flags),
        "MEM_HOST_PTR": ulongs(mirror.place.start + memory.start if mirror else 0),
        "MEM_MAP_COUNT": uints(len(memory.mappings)),
        "MEM_REFERENCE_COUNT": uints(memory.references),
        "MEM_CONTEXT": handle(memory.context),
        "MEM_ASSOCIATED_MEMOBJECT": handle(memory.parent),
        "MEM_OFFSET": ulongs(memory.offset),
        "MEM_USES_SVM_POINTER": uints(False),
        "MEM_PROPERTIES": property_list(memory.properties),
    }
    reply.look_up(query, answers)


@entry("clSetMemObjectDestructorCallback")
def set_destructor(host: Host, memory: Memory, function: int, user_data: int) -> None:
    host.call_when_gone(memory, function, user_data)
