"""Taking the host's calls one by one, and seeing each through its callbacks and waits."""

import itertools
import struct
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NoReturn

from gbetui.base.failures import as_error
from gbetui.host.api import (  # noqa: F401 (each declares its entries)
    absent,
    buffers,
    contexts,
    device,
    events,
    image_transfers,
    images,
    kernels,
    launches,
    program_builds,
    programs,
    queues,
    samplers,
    transfers,
)
from gbetui.host.api.constants import SLOTS, ApiError, Status
from gbetui.host.api.entries import ENTRIES, Entry, uints
from gbetui.host.api.host import Callback, Host, HostObject
from gbetui.host.link import RESUME, SLOT_COUNT
from gbetui.host.reports import Reporter, Topic

_MAX_SENTENCES = 5  # for one function and status
# The arguments, counted from 1, with the address and the size of a value to send with the call.
_ATTACHED = {"clSetKernelArg": (4, 3)}


@dataclass(slots=True)
class _Call:
    """One that has done its work, and has yet to return."""

    entry: Entry
    words: Sequence[int]
    value: int = 0
    status: Status = Status.SUCCESS
    outcome: Callable[[], Status | None] | None = None
    callback: Callback | None = None  # that the host is running


class Dispatcher:
    def __init__(self, host: Host, reporter: Reporter) -> None:
        self._host = host
        self._reporter = reporter
        self._suspended: dict[int, _Call] = {}  # by token
        self._tokens = itertools.count()
        self._sentences: dict[tuple[str, Status], set[str]] = {}

    def serve(self, slots: int) -> NoReturn:
        """`slots` is the address of the relay's table of that name."""
        link = self._host.link
        link.write(slots, b"".join(map(_slot_row, range(SLOT_COUNT))))
        link.finish(0)
        while True:
            slot, *words = link.next_call()
            if slot == RESUME:
                self._advance(self._suspended.pop(words[0]), is_new=False)
            else:
                self._advance(self._start(ENTRIES.get(slot, _UNKNOWN), words), is_new=True)

    def _start(self, entry: Entry, words: Sequence[int]) -> _Call:
        host = self._host
        call = _Call(entry, words)
        try:
            value = entry.call(host, words)
            if isinstance(value, tuple):  # an object, though the call has failed
                value, error = value
                self._fail(call, error)
            call.value = host.hand_over(value) if isinstance(value, HostObject) else value or 0
            call.outcome = host.outcome
        except ApiError as error:
            self._fail(call, error)
        except MemoryError:
            self._fail(call, ApiError(Status.OUT_OF_HOST_MEMORY, "there is not enough memory"))
        except Exception as failure:
            self._reporter.error(as_error(failure), function=entry.name)
            call.status = Status.OUT_OF_RESOURCES
        host.outcome = None
        return call

    def _advance(self, call: _Call, is_new: bool) -> None:
        host = self._host
        call.callback = None
        if host.callbacks:
            call.callback = host.callbacks.popleft()
            host.link.call_back(self._suspend(call), call.callback[0], *call.callback.arguments)
            return
        if call.outcome:
            status = call.outcome()
            if status is None:
                host.link.wait(self._suspend(call), wakes_others=is_new)
                return
            call.outcome = None  # it may hold the last reference to an object with a callback
            if status is not Status.SUCCESS:
                call.value = 0
                self._fail(call, ApiError(status, "an event that it waited for has failed"))
            self._advance(call, is_new)
            return
        entry = call.entry
        if entry.status_argument is not None:
            host.link.write(call.words[entry.status_argument], uints(call.status))
        host.link.finish(call.value if entry.returns_value else call.status)

    def _suspend(self, call: _Call) -> int:
        token = next(self._tokens)
        self._suspended[token] = call
        return token

    def _fail(self, call: _Call, error: ApiError) -> None:
        call.status = error.status
        error.__traceback__ = None  # its frames would keep objects alive
        said = self._sentences.setdefault((call.entry.name, error.status), set())
        if error.sentence and error.sentence not in said and len(said) < _MAX_SENTENCES:
            said.add(error.sentence)
            fields = {"function": call.entry.name, "status": f"CL_{error.status.name}"}
            self._reporter.send(Topic.FAILED_CALL, fields | {"message": error.sentence})


def _refuse(_: Host) -> None:
    raise ApiError(Status.INVALID_OPERATION, f"the platform has {len(SLOTS)} functions, not this")


_UNKNOWN = Entry("a newer function", _refuse, (), returns_value=False, status_argument=None)


def _slot_row(slot: int) -> bytes:
    entry = ENTRIES.get(slot, _UNKNOWN)
    position = 0 if entry.status_argument is None else entry.status_argument + 1
    failure = 0 if entry.returns_value else Status.OUT_OF_RESOURCES
    return struct.pack("<4i", failure, position, *_ATTACHED.get(entry.name, (0, 0)))
