"""Events, markers and barriers, and what every enqueuing call does with its last arguments."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar

from gbetui.host.api.constants import CL, Status, require
from gbetui.host.api.contexts import Context
from gbetui.host.api.entries import (
    Int,
    Reply,
    Uint,
    as_uint,
    entry,
    handle,
    reference_counted,
    uints,
    ulongs,
)
from gbetui.host.api.host import Callback, Host, HostObject
from gbetui.host.api.queues import Queue
from gbetui.host.api.scheduler import Command, Progress, Stage, block_on

_TIMES = {
    "PROFILING_COMMAND_QUEUED": Stage.QUEUED,
    "PROFILING_COMMAND_SUBMIT": Stage.SUBMITTED,
    "PROFILING_COMMAND_START": Stage.RUNNING,
    "PROFILING_COMMAND_END": Stage.COMPLETE,
    "PROFILING_COMMAND_COMPLETE": Stage.COMPLETE,
}


class Event(HostObject):
    noun = "event"
    invalid = Status.INVALID_EVENT

    def __init__(
        self, host: Host, context: Context, queue: Queue | None, command: str, progress: Progress
    ) -> None:
        super().__init__(host)
        self.context = context
        self.queue = queue  # None for a user event
        self.command = command
        self.progress = progress


reference_counted(Event, "Event")


@dataclass(frozen=True, slots=True)
class Ordering:
    """The events that a command waits for, and where its own event goes."""

    WORDS: ClassVar = 3

    host: Host
    count: int
    address: int
    event_address: int

    @classmethod
    def from_words(cls, host: Host, count: int, address: int, event_address: int) -> "Ordering":
        return cls(host, as_uint(count), address, event_address)

    def enqueue(
        self,
        queue: Queue,
        command: str,
        action: Callable[[], object] | None = None,
        is_blocking: bool = False,
    ) -> None:
        """`command` is the name of its type, without `CL_COMMAND_`."""
        host = self.host
        status = Status.INVALID_EVENT_WAIT_LIST
        sentence = "the wait list and its length do not agree"
        require(bool(self.count) == bool(self.address), status, sentence)
        needs = _events(host, self.count, self.address, status, queue.context)
        scheduler = queue.context.scheduler
        earlier = scheduler.waiting_in(queue)
        if queue.is_in_order:
            earlier = earlier[-1:]
        elif needs or command not in ("MARKER", "BARRIER"):
            earlier = [each for each in earlier if each.is_barrier]
        progress = Progress()
        follows = [each.progress for each in earlier]
        scheduler.submit(Command(progress, action, needs, follows, queue, command == "BARRIER"))
        if self.event_address:
            event = Event(host, queue.context, queue, command, progress)
            host.link.write(self.event_address, ulongs(host.hand_over(event)))
        if is_blocking:
            block_on(host, [progress])


def _events(
    host: Host, count: int, address: int, status: Status, context: Context | None = None
) -> Sequence[Progress]:
    events = [host.find(Event, each, status) for each in host.link.read_words(address, count)]
    for event in events:
        (context or events[0].context).require_same(event.context, event)
    return [event.progress for event in events]


@entry("clWaitForEvents")
def wait(host: Host, count: Uint, address: int) -> None:
    require(count and address, Status.INVALID_VALUE, "the list of events is empty")
    block_on(host, _events(host, count, address, Status.INVALID_EVENT))


@entry("clCreateUserEvent", creates=True)
def create_user_event(host: Host, context: Context) -> Event:
    return Event(host, context, None, "USER", Progress(Stage.SUBMITTED))


@entry("clSetUserEventStatus")
def set_status(host: Host, event: Event, status: Int) -> None:
    require(event.queue is None, Status.INVALID_EVENT, "the event is a command's, not a user event")
    sentence = f"the status is CL_COMPLETE or negative, not {status}"
    require(status <= Stage.COMPLETE, Status.INVALID_VALUE, sentence)
    require(not event.progress.has_ended, Status.INVALID_OPERATION, "its status is already set")
    event.context.scheduler.reach(event.progress, status)
    event.context.scheduler.run_ready()


@entry("clSetEventCallback")
def set_callback(host: Host, event: Event, stage: Int, function: int, user_data: int) -> None:
    require(function, Status.INVALID_VALUE, "the callback is NULL")
    sentence = f"a callback waits for CL_SUBMITTED, CL_RUNNING or CL_COMPLETE, not for {stage}"
    require(Stage.COMPLETE <= stage <= Stage.SUBMITTED, Status.INVALID_VALUE, sentence)
    callback = Callback(function, (event.handle, user_data), event)
    event.progress.listeners.append((Stage(stage), callback))
    event.context.scheduler.call_listeners(event.progress)


@entry("clGetEventInfo")
def info(host: Host, event: Event, query: Uint, reply: Reply) -> None:
    answers = {
        "EVENT_COMMAND_QUEUE": handle(event.queue),
        "EVENT_CONTEXT": handle(event.context),
        "EVENT_COMMAND_TYPE": uints(CL[f"COMMAND_{event.command}"]),
        "EVENT_COMMAND_EXECUTION_STATUS": uints(event.progress.status),
        "EVENT_REFERENCE_COUNT": uints(event.references),
    }
    reply.look_up(query, answers)


@entry("clGetEventProfilingInfo")
def profiling_info(host: Host, event: Event, query: Uint, reply: Reply) -> None:
    """The times are the simulator's own, by the host's clock."""
    status = Status.PROFILING_INFO_NOT_AVAILABLE
    sentence = "the event is not from a queue with CL_QUEUE_PROFILING_ENABLE"
    require(event.queue and event.queue.is_profiled, status, sentence)
    require(event.progress.status == Stage.COMPLETE, status, "the command is not complete")
    times = event.progress.times
    reply.look_up(query, {name: ulongs(times[stage]) for name, stage in _TIMES.items()})


@entry("clEnqueueMarkerWithWaitList")
def marker(host: Host, queue: Queue, ordering: Ordering) -> None:
    ordering.enqueue(queue, "MARKER")


@entry("clEnqueueBarrierWithWaitList")
def barrier(host: Host, queue: Queue, ordering: Ordering) -> None:
    ordering.enqueue(queue, "BARRIER")


@entry("clEnqueueMarker")
def plain_marker(host: Host, queue: Queue, event_address: int) -> None:
    require(event_address, Status.INVALID_VALUE, "the place for the event is NULL")
    marker(host, queue, Ordering(host, 0, 0, event_address))


@entry("clEnqueueBarrier")
def plain_barrier(host: Host, queue: Queue) -> None:
    barrier(host, queue, Ordering(host, 0, 0, 0))


@entry("clEnqueueWaitForEvents")
def enqueue_wait(host: Host, queue: Queue, count: Uint, address: int) -> None:
    require(count and address, Status.INVALID_VALUE, "the list of events is empty")
    _events(host, count, address, Status.INVALID_EVENT, queue.context)
    barrier(host, queue, Ordering(host, count, address, 0))
