"""Declaring the API's functions. A handler's annotations say how to read the raw arguments.

| Annotation | Takes |
|---|---|
| `int` | a pointer, a size or a bit field, of 64 bits |
| `Uint`, `Int`, `bool` | a value of 32 bits |
| a `HostObject` | its handle, which must be valid |
| a class with `from_words` | as many arguments as its `WORDS` |
"""

import inspect
import struct
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NewType, TypeAlias, TypeVar

from gbetui.host.api.constants import NAMES, SLOTS, ApiError, Status, require
from gbetui.host.api.host import Host, HostObject

Uint = NewType("Uint", int)
Int = NewType("Int", int)
Info: TypeAlias = Mapping[str, bytes | Callable[[], bytes]]  # by the name of the query
Reader: TypeAlias = Callable[[Host, Sequence[int], int], object]
F = TypeVar("F", bound=Callable[..., Any])

_DWORD = 0xFFFF_FFFF
_NAME_BYTES = 64  # of a `cl_name_version`
_READERS: dict[object, Reader] = {
    int: lambda _, words, at: words[at],
    Uint: lambda _, words, at: words[at] & _DWORD,
    Int: lambda _, words, at: (words[at] + (1 << 31) & _DWORD) - (1 << 31),
    bool: lambda _, words, at: bool(words[at] & _DWORD),
}


@dataclass(frozen=True, slots=True)
class Entry:
    name: str
    handler: Callable[..., Any]
    readers: tuple[tuple[Reader, int], ...]  # each with the position of its first argument
    returns_value: bool  # an object or a pointer, and not its status
    status_argument: int | None  # the position of `errcode_ret`

    def call(self, host: Host, words: Sequence[int]) -> Any:
        return self.handler(host, *[read(host, words, at) for read, at in self.readers])


ENTRIES: dict[int, Entry] = {}  # by slot


def entry(*names: str, creates: bool = False, returns_value: bool = False) -> Callable[[F], F]:
    """A function that `creates` returns a value, and has `errcode_ret` as one more argument."""

    def declare(handler: F) -> F:
        parameters = [*inspect.signature(handler).parameters.values()][1:]
        for name in names:
            declare_entry(name, handler, [p.annotation for p in parameters], creates, returns_value)
        return handler

    return declare


def declare_entry(
    name: str,
    handler: Callable[..., Any],
    kinds: Sequence[Any],
    creates: bool = False,
    returns_value: bool = False,
) -> None:
    readers = []
    position = 0
    for kind in kinds:
        readers.append((_reader(kind), position))
        position += getattr(kind, "WORDS", 1)
    status_argument = position if creates else None
    has_value = creates or returns_value
    ENTRIES[SLOTS[name]] = Entry(name, handler, tuple(readers), has_value, status_argument)


def _reader(kind: Any) -> Reader:
    if kind in _READERS:
        return _READERS[kind]
    if issubclass(kind, HostObject):
        return lambda host, words, at: host.find(kind, words[at])
    return lambda host, words, at: kind.from_words(host, *words[at : at + kind.WORDS])


def reference_counted(kind: type[HostObject], name: str) -> None:
    declare_entry(f"clRetain{name}", Host.retain, [kind])
    declare_entry(f"clRelease{name}", Host.release, [kind])


def as_uint(word: int) -> int:
    return word & _DWORD


@dataclass(frozen=True, slots=True)
class Reply:
    """Where the answer to a query goes."""

    WORDS: ClassVar = 3

    host: Host
    room: int
    address: int
    size_address: int

    @classmethod
    def from_words(cls, host: Host, *words: int) -> "Reply":
        return cls(host, *words)

    def give(self, data: bytes) -> None:
        self.require_room(len(data))
        self.host.link.write(self.address, data)
        self.host.link.write(self.size_address, ulongs(len(data)))

    def require_room(self, size: int) -> None:
        sentence = f"the answer takes {size} bytes, and there is room for {self.room}"
        require(not self.address or size <= self.room, Status.INVALID_VALUE, sentence)

    def look_up(self, query: int, info: Info, is_probe: bool = False) -> None:
        """Programs probe a device with other vendors' queries, and that is no misuse."""
        found = info.get(NAMES.get(query, ""))
        if found is None:
            sentence = "" if is_probe else f"it has no query numbered {query:#x}"
            raise ApiError(Status.INVALID_VALUE, sentence)
        self.give(found if isinstance(found, bytes) else found())


def uints(*values: int) -> bytes:
    return struct.pack(f"<{len(values)}I", *(each & _DWORD for each in values))


def ulongs(*values: int) -> bytes:
    """Also sizes, pointers and bit fields."""
    return struct.pack(f"<{len(values)}Q", *values)


def handle(subject: HostObject | None) -> bytes:
    return ulongs(subject.handle if subject else 0)


def string(text: str) -> bytes:
    return text.encode(errors="surrogateescape") + b"\0"


def property_list(properties: Mapping[int, int] | None) -> bytes:
    if properties is None:
        return b""
    return ulongs(*(word for pair in properties.items() for word in pair), 0)


def version(major: int, minor: int) -> bytes:
    return uints(major << 22 | minor << 12)


def named_version(name: str, major: int, minor: int) -> bytes:
    return version(major, minor) + string(name).ljust(_NAME_BYTES, b"\0")
