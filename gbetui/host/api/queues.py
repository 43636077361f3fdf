"""Command queues."""

from gbetui.host.api.constants import CL, ApiError, Status, require
from gbetui.host.api.contexts import Context
from gbetui.host.api.device import QUEUE_PROPERTIES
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
from gbetui.host.api.host import Device, Host, HostObject
from gbetui.host.api.scheduler import block_on

_OUT_OF_ORDER = 1 << 0
_PROFILING = 1 << 1
_KNOWN_FLAGS = (1 << 4) - 1


class Queue(HostObject):
    noun = "queue"
    invalid = Status.INVALID_COMMAND_QUEUE

    def __init__(
        self, host: Host, context: Context, flags: int, properties: dict[int, int] | None
    ) -> None:
        require(not flags & ~_KNOWN_FLAGS, Status.INVALID_VALUE, f"{flags:#x} are no queue's flags")
        sentence = "the device has no queues of its own"
        require(not flags & ~QUEUE_PROPERTIES, Status.INVALID_QUEUE_PROPERTIES, sentence)
        super().__init__(host)
        self.context = context
        self.flags = flags
        self.properties = properties
        self.is_in_order = not flags & _OUT_OF_ORDER
        self.is_profiled = bool(flags & _PROFILING)


reference_counted(Queue, "CommandQueue")


@entry("clCreateCommandQueue", creates=True)
def create(host: Host, context: Context, device: Device, flags: int) -> Queue:
    return Queue(host, context, flags, None)


@entry("clCreateCommandQueueWithProperties", creates=True)
def create_with_properties(host: Host, context: Context, device: Device, address: int) -> Queue:
    properties = host.read_properties(address, Status.INVALID_VALUE)
    others = dict(properties or {})
    queue = Queue(host, context, others.pop(CL["QUEUE_PROPERTIES"], 0), properties)
    for name in others:
        raise ApiError(Status.INVALID_VALUE, f"a queue on the host has no property {name:#x}")
    return queue


@entry("clGetCommandQueueInfo")
def info(host: Host, queue: Queue, query: Uint, reply: Reply) -> None:
    sentence = "only a queue on the device has a size"
    require(query != CL["QUEUE_SIZE"], Status.INVALID_COMMAND_QUEUE, sentence)
    answers = {
        "QUEUE_CONTEXT": handle(queue.context),
        "QUEUE_DEVICE": handle(host.device),
        "QUEUE_REFERENCE_COUNT": uints(queue.references),
        "QUEUE_PROPERTIES": ulongs(queue.flags),
        "QUEUE_PROPERTIES_ARRAY": property_list(queue.properties),
        "QUEUE_DEVICE_DEFAULT": handle(None),
    }
    reply.look_up(query, answers)


@entry("clFlush")
def flush(host: Host, queue: Queue) -> None:
    """Every command that can run has run."""


@entry("clFinish")
def finish(host: Host, queue: Queue) -> None:
    waiting = queue.context.scheduler.waiting_in(queue)
    block_on(host, [each.progress for each in waiting], passes_errors=False)
