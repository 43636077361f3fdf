"""The server's end of the socket: the host's calls, and the orders that relay.c carries out."""

import os
import socket
import struct
from enum import IntEnum
from typing import NamedTuple

SLOT_COUNT = 160
RESUME = SLOT_COUNT  # in the place of a slot: a call that had waited or called back goes on
SOCKET_DESCRIPTOR = 3
ARENA_DESCRIPTOR = 4
WORD_BYTES = 8

_CALL = struct.Struct("<16Q32s")
_OPERANDS = 9
_ORDER = struct.Struct(f"<{1 + _OPERANDS}Q")
_ZEROS = (0,) * _OPERANDS
_WORD_MASK = (1 << 64) - 1


class _Order(IntEnum):
    RETURN = 0
    WAIT = 1
    CALL_BACK = 2
    READ = 3
    WRITE = 4
    COPY = 5
    SETTLE = 6
    MEASURE = 7
    PRINT = 8
    FOLDER = 9
    MAP = 10


class HostEnded(BaseException):
    """No handler of errors should stop it."""


class Pitched(NamedTuple):
    """Where rows of bytes lie."""

    start: int
    row_pitch: int = 0
    slice_pitch: int = 0


class Extent(NamedTuple):
    width: int  # in bytes
    rows: int = 1
    slices: int = 1

    def end(self, place: Pitched) -> int:
        """Past the last byte."""
        last_row = (self.slices - 1) * place.slice_pitch + (self.rows - 1) * place.row_pitch
        return place.start + last_row + self.width


class Link:
    """Orders that need no answer travel with the next one that does."""

    def __init__(self, connection: socket.socket) -> None:
        self._connection = connection
        self._unsent = bytearray()
        self._attached_from = 0  # the address of the bytes that came with the latest call
        self._attached = b""

    def next_call(self) -> list[int]:
        """The slot, and then its arguments."""
        *words, self._attached_from, self._attached = _CALL.unpack(self._receive(_CALL.size))
        return words

    def finish(self, result: int) -> None:
        self._order(_Order.RETURN, result & _WORD_MASK)

    def wait(self, token: int, wakes_others: bool) -> None:
        """The host's thread resumes the call after another thread has made one."""
        self._order(_Order.WAIT, token, wakes_others)

    def call_back(self, token: int, function: int, *arguments: int) -> None:
        self._order(_Order.CALL_BACK, token, function, *(each & _WORD_MASK for each in arguments))

    def read(self, address: int, size: int) -> bytes:
        if not size:
            return b""
        if address and address == self._attached_from and size <= len(self._attached):
            return self._attached[:size]
        self._order(_Order.READ, address, size)
        return self._receive(size)

    def read_words(self, address: int, count: int) -> tuple[int, ...]:
        return struct.unpack(f"<{count}Q", self.read(address, WORD_BYTES * count))

    def read_string(self, address: int) -> bytes:
        return self.read(address, self._ask(_Order.MEASURE, address))

    def write(self, address: int, data: bytes) -> None:
        """To a null pointer it writes nothing, as most of OpenCL's results are optional."""
        if address:
            self._order(_Order.WRITE, address, len(data))
            self._unsent += data

    def copy(self, extent: Extent, target: Pitched, source: Pitched) -> None:
        """Within the host's address space, of which the arena is a part."""
        self.begin_copy(extent, target, source)
        self.settle()

    def begin_copy(self, extent: Extent, target: Pitched, source: Pitched) -> None:
        """It is done before any later order, and so before the call returns."""
        self._order(_Order.COPY, *extent, *target, *source)

    def settle(self) -> None:
        """Waits for all orders so far, so that the server may touch what they copy."""
        self._ask(_Order.SETTLE)

    def print(self, address: int, size: int) -> None:
        self._ask(_Order.PRINT, address, size)

    def working_folder(self) -> str:
        """Empty if it has been removed."""
        return os.fsdecode(self._receive(self._ask(_Order.FOLDER)))

    def map_arena(self, size: int) -> int:
        """Its address in the host, or 0."""
        return self._ask(_Order.MAP, size)

    def _order(self, kind: _Order, *operands: int) -> None:
        self._unsent += _ORDER.pack(kind, *operands, *_ZEROS[len(operands) :])

    def _ask(self, kind: _Order, *operands: int) -> int:
        self._order(kind, *operands)
        return int.from_bytes(self._receive(WORD_BYTES), "little")

    def _receive(self, size: int) -> bytes:
        data = b""
        try:
            if self._unsent:
                self._connection.sendall(self._unsent)
                self._unsent.clear()
            while len(data) < size:
                piece = self._connection.recv(size - len(data), socket.MSG_WAITALL)
                if not piece:
                    raise HostEnded
                data += piece
        except OSError:
            raise HostEnded from None
        return data
