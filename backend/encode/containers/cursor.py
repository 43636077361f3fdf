"""Reading through bytes whose lengths and offsets cannot be trusted."""

import struct
from typing import Any

from backend.base.errors import Error, Location


def corrupt(problem: str, place: Location) -> Error:
    return Error(f"the file is truncated or corrupt: {problem}", place)


def text_of(data: bytes) -> str:
    """Up to the first zero byte."""
    return data.partition(b"\0")[0].decode(errors="replace")


class Cursor:
    def __init__(self, data: bytes, place: Location, position: int = 0) -> None:
        self._data = data
        self.place = place
        self.position = position

    @property
    def remaining(self) -> int:
        return max(len(self._data) - self.position, 0)

    def take(self, size: int, what: str) -> bytes:
        if size > self.remaining:
            problem = f"{what} needs {size} bytes, and {self.remaining} are left"
            raise corrupt(problem, self.place)
        self.position += size
        return self._data[self.position - size : self.position]

    def unpack(self, layout: struct.Struct, what: str) -> tuple[Any, ...]:
        return layout.unpack(self.take(layout.size, what))

    def dwords(self, count: int, what: str) -> tuple[int, ...]:
        return struct.unpack(f"<{count}I", self.take(4 * count, what))
