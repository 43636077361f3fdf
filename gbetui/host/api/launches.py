"""Enqueuing kernels."""

import math
import weakref
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from backend.abi.arguments import Argument
from backend.abi.interface import KernelInterface, Segment
from backend.abi.launch import MAX_RANGE, BufferFlag, KernelLaunch, make_launch
from backend.base.errors import Error
from backend.base.reading import encode_text
from backend.base.wording import listed
from gbetui.host.api.buffers import KERNEL_ACCESS, MemFlag, Memory
from gbetui.host.api.constants import ApiError, Status, require
from gbetui.host.api.entries import Uint, entry
from gbetui.host.api.events import Ordering
from gbetui.host.api.host import Host
from gbetui.host.api.images import Image
from gbetui.host.api.kernels import Kernel, local_memory
from gbetui.host.api.programs import Program
from gbetui.host.api.queues import Queue

if TYPE_CHECKING:
    from gbetui.run.code import KernelCode
    from gbetui.run.result import Result

Sizes = tuple[int, ...]

_ACCESS_FLAGS = {MemFlag.READ_ONLY: BufferFlag.READ_ONLY, MemFlag.WRITE_ONLY: BufferFlag.WRITE_ONLY}
_MAX_TRACKED_BYTES = 192 << 20  # of a launch's buffers with unset bytes; the check has a limit


@entry("clEnqueueNDRangeKernel")
def enqueue_range(
    host: Host,
    queue: Queue,
    kernel: Kernel,
    dimensions: Uint,
    offset: int,
    global_size: int,
    local_size: int,
    ordering: Ordering,
) -> None:
    sentence = f"a launch has 1, 2 or 3 dimensions, not {dimensions}"
    require(1 <= dimensions <= 3, Status.INVALID_WORK_DIMENSION, sentence)
    start, whole, group = (
        host.link.read_words(address, dimensions) if address else None
        for address in (offset, global_size, local_size)
    )
    _enqueue(ordering, queue, kernel, "NDRANGE_KERNEL", whole or (0,), group, start)


@entry("clEnqueueTask")
def enqueue_task(host: Host, queue: Queue, kernel: Kernel, ordering: Ordering) -> None:
    _enqueue(ordering, queue, kernel, "TASK", (1,), (1,), None)


def _enqueue(
    ordering: Ordering,
    queue: Queue,
    kernel: Kernel,
    command: str,
    whole: Sizes,
    group: Sizes | None,
    offset: Sizes | None,
) -> None:
    host = ordering.host
    program = kernel.program
    queue.context.require_same(program.context, kernel)
    memories = _memories(kernel)
    if not all(whole):  # since OpenCL 2.1 this is no error
        ordering.enqueue(queue, command)
        return
    code = program.code(host, kernel.name)
    interface = kernel.interface(host)
    _check_range(whole, offset)
    _check_group(host, interface, whole, group)
    used = local_memory(kernel, interface)
    limit = host.target.max_local_memory
    sentence = f"{kernel.name} would use {used:,} bytes of local memory; the limit is {limit:,}"
    require(used <= limit, Status.OUT_OF_RESOURCES, sentence)
    arguments = [_argument(kernel, index, memories) for index in range(len(kernel.values))]
    try:
        launch = make_launch(interface, whole, group, arguments, offset, target=host.target)
    except Error as error:
        raise ApiError(Status.INVALID_KERNEL_ARGS, error.message) from None
    ordering.enqueue(queue, command, partial(_run, host, program, code, launch, memories))


def _memories(kernel: Kernel) -> dict[int, Memory]:
    """By parameter. All arguments must be set, and still exist."""
    parameters = kernel.outline.parameters
    if missing := [each.name for n, each in enumerate(parameters) if n not in kernel.values]:
        sentence = f"{kernel.name} has no value for {listed(missing, 'and')}"
        raise ApiError(Status.INVALID_KERNEL_ARGS, sentence)
    memories = {}
    for index, value in kernel.values.items():
        if isinstance(value, weakref.ref):
            if (memory := value()) is None:
                sentence = f"the argument {parameters[index].name} of {kernel.name} was released"
                raise ApiError(Status.INVALID_KERNEL_ARGS, sentence)
            kernel.program.context.require_same(memory.context, memory)
            memories[index] = memory
    return memories


def _argument(kernel: Kernel, index: int, memories: Mapping[int, Memory]) -> Argument:
    value = kernel.values[index]
    if not isinstance(value, weakref.ref):
        return value
    memory = memories[index]
    return memory.argument() if isinstance(memory, Image) else memory.data


def _sizes(sizes: Sizes | None) -> str:
    return "x".join(map(str, sizes or ()))


def _check_range(whole: Sizes, offset: Sizes | None) -> None:
    sentence = f"the global size {_sizes(whole)} passes the limit of {MAX_RANGE:,}"
    require(max(whole) <= MAX_RANGE, Status.INVALID_GLOBAL_WORK_SIZE, sentence)
    if offset:
        end = max(map(sum, zip(whole, offset, strict=True)))
        sentence = f"with the offset {_sizes(offset)}, the ids pass the limit of {MAX_RANGE:,}"
        require(end <= MAX_RANGE + 1, Status.INVALID_GLOBAL_OFFSET, sentence)


def _check_group(host: Host, interface: KernelInterface, whole: Sizes, given: Sizes | None) -> None:
    required = interface.required_group_size
    group = given or (required and required[: len(whole)])
    if not group:
        return
    status = Status.INVALID_WORK_GROUP_SIZE
    limit = host.target.max_work_group_size
    sentence = f"{interface.name} requires the local size {_sizes(required)}, not {_sizes(group)}"
    require(required in (None, (*group, 1, 1)[:3]), status, sentence)
    sentence = f"the local size {_sizes(group)} has a side over {limit}"
    require(max(group) <= limit, Status.INVALID_WORK_ITEM_SIZE, sentence)
    items = math.prod(group)
    sentence = f"a work-group has from 1 to {limit} work-items, and {_sizes(group)} makes {items}"
    require(1 <= items <= limit, status, sentence)
    is_uniform = not any(size % part for size, part in zip(whole, group, strict=True))
    local = f"the local size {_sizes(group)}"
    sentence = f"the global size {_sizes(whole)} is not a multiple of {local}"
    require(is_uniform or not interface.has_uniform_groups, status, sentence)


def _run(
    host: Host,
    program: Program,
    code: "KernelCode",
    launch: KernelLaunch,
    memories: Mapping[int, Memory],
) -> None:
    from backend.sim.driver import initial_program_data

    for memory in memories.values():
        memory.storage.pull(memory.span.start, memory.span.stop)
    mirrored = [(each, each.data.copy()) for each in memories.values() if each.storage.mirror]
    if Segment.GLOBALS in code.executable.segments:
        if program.variables is None:
            program.variables = initial_program_data(code.executable)
        launch = replace(launch, program_data=program.variables)
    if host.settings.check:
        launch = _with_flags(host, launch, memories)
    result = host.launcher.run(code, launch)
    _push_changes(mirrored)
    if host.settings.check:
        _note_writes(result, memories)
    if result and result.output:
        _print(host, result.output)
    if result is None or result.ending != "finished":  # the launcher has said why
        raise ApiError(Status.OUT_OF_RESOURCES)


def _with_flags(host: Host, launch: KernelLaunch, memories: Mapping[int, Memory]) -> KernelLaunch:
    flags = {}
    unset = {}
    room = _MAX_TRACKED_BYTES
    for index, memory in memories.items():
        flags[index] = _ACCESS_FLAGS.get(memory.flags & KERNEL_ACCESS, BufferFlag.NONE)
        mask = memory.storage.unset
        if mask is None or isinstance(memory, Image) or not mask[memory.span].any():
            continue
        if any(_overlaps_in_part(memory, other) for other in memories.values()):
            continue  # the check would not see a write through the other
        if memory.size > room:
            host.launcher.note("a buffer is too large to be checked for uninitialized values")
            continue
        room -= memory.size
        flags[index] |= BufferFlag.UNINITIALIZED
        unset[index] = mask[memory.span]
    return replace(launch, buffer_flags=flags, unset=unset)


def _overlaps_in_part(one: Memory, other: Memory) -> bool:
    is_same = one.span == other.span and isinstance(other, Image) == isinstance(one, Image)
    return not is_same and np.may_share_memory(one.data, other.data)


def _note_writes(result: "Result | None", memories: Mapping[int, Memory]) -> None:
    """Where the run does not say what is still unset, anything may have been written."""
    still_unset = result.unset if result else {}
    for index, memory in memories.items():
        mask = memory.storage.unset
        if mask is not None and (index in still_unset or not memory.flags & MemFlag.READ_ONLY):
            mask[memory.span] &= still_unset.get(index, False)


def _push_changes(mirrored: Sequence[tuple[Memory, NDArray[np.uint8]]]) -> None:
    """No more than what changed, since two buffers may lie over the same host memory."""
    for memory, before in mirrored:
        changed = memory.data != before
        if changed.any():
            first = int(changed.argmax())
            end = memory.size - int(changed[::-1].argmax())
            memory.storage.push(memory.start + first, memory.start + end)


def _print(host: Host, text: str) -> None:
    data = encode_text(text)
    block = host.arena.allocate(len(data))
    block.data.data[:] = data
    host.link.print(block.address, len(data))
