"""The `ar` archive in which ocloc stores one binary for each of several devices."""

from collections.abc import Iterator

from backend.base.location import Location
from backend.encode.containers.cursor import Cursor, corrupt

MAGIC = b"!<arch>\n"

_HEADER_BYTES = 60
_SIZE_DIGITS = slice(48, 58)


def members(data: bytes, place: Location) -> Iterator[bytes]:
    cursor = Cursor(data, place, len(MAGIC))
    while cursor.remaining:
        size = cursor.take(_HEADER_BYTES, "an archive member's header")[_SIZE_DIGITS].strip()
        if not size.isdigit():
            raise corrupt("an archive member has no size", place)
        yield cursor.take(int(size), "an archive member")
        cursor.position += int(size) % 2
