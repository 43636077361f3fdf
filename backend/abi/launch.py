"""One launch of a kernel: its range and its arguments, checked against its signature."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import Flag, auto
from numbers import Integral
from typing import Any, Protocol

import numpy as np

from backend.abi.arguments import Argument, Local, checked_argument
from backend.abi.images import Image, max_extents, require_extents
from backend.abi.interface import KernelInterface
from backend.abi.triples import Array
from backend.base.errors import Error
from backend.base.wording import counted

__all__ = ["BufferFlag", "KernelLaunch", "Local", "Triple", "make_launch"]

MAX_RANGE = 2**32 - 1  # the payload holds sizes and offsets in dwords
MAX_WORK_ITEMS = 2**48

Triple = tuple[int, int, int]


class BufferFlag(Flag):
    """How the host made a buffer. Only the checks look at this."""

    NONE = 0
    READ_ONLY = auto()
    WRITE_ONLY = auto()
    UNINITIALIZED = auto()


@dataclass(frozen=True, slots=True)
class KernelLaunch:
    dimensions: int
    global_size: Triple
    local_size: Triple
    offset: Triple
    arguments: tuple[Argument, ...]
    local_offsets: dict[int, int]  # by parameter, counted from the end of the static data
    local_memory: int  # bytes a group: the static data, then the arguments
    buffer_flags: Mapping[int, BufferFlag] = field(default_factory=dict)  # by parameter
    # The program-scope variables, which a run then updates in place. With None they start afresh.
    program_data: Array | None = None
    # By parameter, where only part of an UNINITIALIZED buffer is so: a bool for each byte.
    unset: Mapping[int, Array] = field(default_factory=dict)

    @property
    def group_count(self) -> Triple:
        whole = self.global_size
        part = self.local_size
        return -(-whole[0] // part[0]), -(-whole[1] // part[1]), -(-whole[2] // part[2])

    @property
    def last_size(self) -> Triple:
        """Of the last group. It is short in each dimension where the local size does not divide."""
        pairs = zip(self.global_size, self.local_size, strict=True)
        return _triple([whole % part or part for whole, part in pairs], 1)

    @property
    def short_sizes(self) -> dict[int, Triple]:
        """By *shape*, which has a bit for each dimension in which a group is short."""
        last_size = self.last_size
        if last_size == self.local_size:
            return {}
        options = [*zip(self.local_size, last_size, strict=True)]
        short = sum((last != full) << axis for axis, (full, last) in enumerate(options))
        return {
            shape: _triple([options[axis][shape >> axis & 1] for axis in range(3)], 1)
            for shape in range(1, short + 1)
            if shape & short == shape
        }


class GroupLimits(Protocol):
    """The part of a `Target` that a launch must respect."""

    @property
    def max_work_group_size(self) -> int: ...

    @property
    def max_local_memory(self) -> int: ...

    @property
    def max_3d_image_side(self) -> int: ...


def make_launch(
    interface: KernelInterface,
    global_size: object,
    local_size: object,
    args: Sequence[object],
    offset: object = None,
    *,
    target: GroupLimits,
) -> KernelLaunch:
    """A size is a number or up to three. Buffers are not copied: a run updates them in place."""
    whole = _sizes("global size", global_size, least=1)
    start = (0,) if offset is None else _sizes("global offset", offset, least=0, like=whole)
    if any(first + size > MAX_RANGE + 1 for first, size in zip(start, whole, strict=False)):
        raise Error(f"the global offset plus the global size passes the limit of {MAX_RANGE + 1}")
    if math.prod(whole) > MAX_WORK_ITEMS:
        raise Error(f"the global size {_spelled(whole)} has more than 2**48 work-items")
    group = _group_size(interface, whole, local_size, target.max_work_group_size)
    arguments = _arguments(interface, args)
    for each in arguments:
        if isinstance(each, Image):
            limits = max_extents(each.kind, target.max_3d_image_side)
            require_extents(each.kind, each.extents, limits)
    local_offsets, local_memory = _lay_out_local_memory(
        interface, arguments, target.max_local_memory
    )
    sizes = _triple(whole, 1), _triple(group, 1), _triple(start, 0)
    return KernelLaunch(len(whole), *sizes, arguments, local_offsets, local_memory)


def _triple(sizes: Sequence[int], filler: int) -> Triple:
    x, y, z = (*sizes, filler, filler)[:3]
    return x, y, z


def _spelled(sizes: Sequence[int]) -> str:
    return ",".join(str(size) if abs(size) < 1 << 128 else "a huge number" for size in sizes)


def _sizes(what: str, given: Any, least: int, like: Sequence[int] = ()) -> tuple[int, ...]:
    sizes = given.tolist() if isinstance(given, np.ndarray) and given.size <= 3 else given
    sizes = sizes if isinstance(sizes, tuple | list) else [sizes]
    are_whole = all(isinstance(size, Integral) and not isinstance(size, bool) for size in sizes)
    if not (1 <= len(sizes) <= 3 and are_whole):
        raise Error(f"the {what} must be one, two or three whole numbers, not {given!r:.60}")
    if not all(least <= size <= MAX_RANGE for size in sizes):
        raise Error(f"the {what} must be from {least} to {MAX_RANGE}, not {_spelled(sizes)}")
    if like and len(sizes) != len(like):
        raise Error(
            f"the {what} {_spelled(sizes)} and the global size {_spelled(like)} "
            "must have the same number of dimensions"
        )
    return tuple(map(int, sizes))


def _group_size(
    interface: KernelInterface, whole: Sequence[int], given: object, limit: int
) -> Sequence[int]:
    required = interface.required_group_size
    if given is not None:
        group: Sequence[int] = _sizes("local size", given, least=1, like=whole)
    else:
        group = required[: len(whole)] if required else _largest_group(whole, limit)
    if required and _triple(group, 1) != required:
        raise Error(
            f"{interface.name} requires the local size {_spelled(required)}, not {_spelled(group)}"
        )
    if not 1 <= math.prod(group) <= limit:
        raise Error(
            f"the local size {_spelled(group)} makes groups of {math.prod(group)} work-items; "
            f"the limit is {limit}"
        )
    is_uniform = not any(size % part for size, part in zip(whole, group, strict=True))
    if interface.has_uniform_groups and not is_uniform:
        raise Error(
            f"the global size {_spelled(whole)} is not a multiple of "
            f"the local size {_spelled(group)}; non-uniform work-groups need "
            "-cl-std=CL2.0 or -cl-std=CL3.0, without -cl-uniform-work-group-size"
        )
    return group


def _largest_group(whole: Sequence[int], limit: int) -> list[int]:
    group: list[int] = []
    for size in whole:
        room = limit // math.prod(group)
        group.append(next(part for part in range(room, 0, -1) if size % part == 0))
    return group


def _arguments(interface: KernelInterface, args: Sequence[object]) -> tuple[Argument, ...]:
    parameters = interface.parameters
    if len(args) != len(parameters):
        names = ", ".join(parameter.name for parameter in parameters)
        takes = counted(len(parameters), "argument")
        raise Error(f"{interface.name}({names}) takes {takes}, but got {len(args)}")
    return tuple(map(checked_argument, parameters, args))


def _lay_out_local_memory(
    interface: KernelInterface, arguments: Sequence[Argument], limit: int
) -> tuple[dict[int, int], int]:
    offsets = {}
    end = 0
    for index, argument in enumerate(arguments):
        if isinstance(argument, Local):
            offsets[index] = end + -end % max(interface.parameters[index].alignment, 1)
            end = offsets[index] + argument.nbytes
    total = interface.local_memory + end
    if total > limit:
        raise Error(
            f"{interface.name} would use {total} bytes of local memory "
            f"({interface.local_memory} of its own); the limit is {limit}"
        )
    return offsets, total
