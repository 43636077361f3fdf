"""The `ar` archive that ocloc writes when it is given several devices."""

import re
from collections.abc import Iterator

from backend.base.errors import Location
from backend.encode.containers import devices
from backend.encode.containers.cursor import Cursor, corrupt
from backend.encode.containers.devices import Part

MAGIC = b"!<arch>\n"

_HEADER_BYTES = 60
_NAME = slice(0, 16)
_SIZE_DIGITS = slice(48, 58)
_VERSIONED_NAME = re.compile(rb"\d\d\.(\d+)\.(\d+)\.\d+/? *")  # the pointer's bits come first


def members(data: bytes, place: Location) -> Iterator[tuple[bytes, Part | None]]:
    """The content of each, and its device if its name is an IP version."""
    cursor = Cursor(data, place, len(MAGIC))
    while cursor.remaining:
        header = cursor.take(_HEADER_BYTES, "an archive member's header")
        size = header[_SIZE_DIGITS].strip()
        if not size.isdigit():
            raise corrupt("an archive member has no size", place)
        version = _VERSIONED_NAME.fullmatch(header[_NAME])
        part = devices.by_version(int(version[1]), int(version[2])) if version else None
        yield cursor.take(int(size), "an archive member"), part
        cursor.position += int(size) % 2
