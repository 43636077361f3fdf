"""One host process as the API sees it: its memory, its objects, and its commands that wait."""

import struct
import weakref
from collections import deque
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import ClassVar, NamedTuple, TypeVar

from backend.isa.targets import find_target
from gbetui.host.api.constants import ApiError, Status, require
from gbetui.host.arena import Arena, Block
from gbetui.host.launcher import Launcher
from gbetui.host.link import WORD_BYTES, Link
from gbetui.host.settings import ExecSettings

_HANDLE_BLOCK_BYTES = 64 << 10
_HANDLE_BYTES = 16
_MAX_PROPERTIES = 64


class Callback(NamedTuple):
    function: int
    arguments: tuple[int, ...]
    subject: object = None  # stays alive until the callback has returned


class HostObject:
    """What a handle stands for. It lives while the host retains it or another object uses it."""

    noun: ClassVar[str]
    invalid: ClassVar[Status]  # for a handle that is no such object

    def __init__(self, host: "Host") -> None:
        self.handle = host.register(self)
        self.references = 1  # the host's own


T = TypeVar("T", bound=HostObject)


class Platform(HostObject):
    noun = "platform"
    invalid = Status.INVALID_PLATFORM


class Device(HostObject):
    noun = "device"
    invalid = Status.INVALID_DEVICE


class Host:
    def __init__(
        self, link: Link, arena: Arena, table: int, settings: ExecSettings, launcher: Launcher
    ) -> None:
        self.link = link
        self.arena = arena
        self.table = table  # the address of the relay's functions
        self.settings = settings
        self.launcher = launcher
        self.target = find_target(settings.target)
        self.callbacks: deque[Callback] = deque()  # that are due
        # Set by a call that blocks: None while it must wait, and then its status.
        self.outcome: Callable[[], Status | None] | None = None
        self._objects: weakref.WeakValueDictionary[int, HostObject] = weakref.WeakValueDictionary()
        self._retained: set[HostObject] = set()
        self._handle_blocks: list[Block] = []
        self._handles = self._fresh_handles()

    @cached_property
    def platform(self) -> Platform:
        return Platform(self)

    @cached_property
    def device(self) -> Device:
        return Device(self)

    def register(self, new: HostObject) -> int:
        handle = next(self._handles)
        self._objects[handle] = new
        return handle

    def hand_over(self, new: HostObject) -> int:
        """Gives the host its first reference."""
        self._retained.add(new)
        return new.handle

    def find(self, kind: type[T], handle: int, status: Status | None = None) -> T:
        found = self._objects.get(handle)
        if isinstance(found, kind):
            return found
        if found is not None:
            cause = f"is another kind of object ({found.noun})"
        else:
            is_ours = any(0 <= handle - b.address < b.data.size for b in self._handle_blocks)
            foreign = "was not made by OpenCL" if handle else "is NULL"
            cause = "has been released" if is_ours else foreign
        raise ApiError(status or kind.invalid, f"the {kind.noun} {cause}")

    def retain(self, subject: HostObject) -> None:
        subject.references += 1
        self._retained.add(subject)

    def release(self, subject: HostObject) -> None:
        sentence = f"the {subject.noun} has been released more often than it was retained"
        require(subject.references, subject.invalid, sentence)
        subject.references -= 1
        if not subject.references:
            self._retained.discard(subject)

    def call_when_gone(self, subject: HostObject, function: int, user_data: int) -> None:
        """Python calls the latest finaliser first, which is the order that OpenCL asks for."""
        require(function, Status.INVALID_VALUE, "the callback is NULL")
        callback = Callback(function, (subject.handle, user_data))
        weakref.finalize(subject, self.callbacks.append, callback)

    def read_properties(self, address: int, status: Status) -> dict[int, int] | None:
        """Pairs of a name and a value, up to a zero. None for a null pointer."""
        if not address:
            return None
        found: dict[int, int] = {}
        while name := self.link.read_words(address, 1)[0]:
            require(name not in found, status, f"the property {name:#x} is given twice")
            require(len(found) < _MAX_PROPERTIES, status, "the properties do not end in a zero")
            found[name] = self.link.read_words(address + WORD_BYTES, 1)[0]
            address += 2 * WORD_BYTES
        return found

    def check_devices(self, count: int, address: int) -> None:
        """A list that may be left out."""
        sentence = "the list of devices and its length do not agree"
        require(bool(count) == bool(address), Status.INVALID_VALUE, sentence)
        for handle in self.link.read_words(address, count):
            self.find(Device, handle)

    def _fresh_handles(self) -> Iterator[int]:
        """Each points to the table's address. None is used twice, so a stale one is noticed."""
        words = _HANDLE_BLOCK_BYTES // WORD_BYTES
        while True:
            block = self.arena.allocate(_HANDLE_BLOCK_BYTES)
            block.data.data[:] = struct.pack("<Q", self.table) * words
            self._handle_blocks.append(block)
            yield from range(block.address, block.address + _HANDLE_BLOCK_BYTES, _HANDLE_BYTES)
