"""What a kernel and its host agree on for printf.

Dword 0 of the buffer is the offset of its free space. A record is the address of the format,
then a dword tag and a value for each argument. A vector has its length between the two.
"""

import re
from typing import NamedTuple

from backend.base.errors import Location

BUFFER_BYTES = 4 << 20

STRING_TAG = 5
POINTER_TAG = 7
# By the struct code of an element, the tags of a scalar and of a vector.
NUMBER_TAGS = {"b": (1, 9), "h": (2, 10), "i": (3, 11), "q": (6, 12), "f": (4, 13), "d": (8, 14)}

# Without a letter, it is a mistake in the format, and takes no argument.
CONVERSION = re.compile(
    r"%(?P<flags>[-+ #0]*)(?P<width>\d{0,9})(?:\.(?P<precision>\d{0,9}))?(?:v(?P<count>\d{1,9}))?"
    r"(?P<length>hh|hl|h|ll|[lzjt])?(?P<letter>[%diouxXfFeEgGaAcsp])?",
    re.ASCII,
)


class PrintfCall(NamedTuple):
    """Each call has its own copy of its format, so that a record tells which call wrote it."""

    format_offset: int  # into the segment of strings
    location: Location | None


def argument_letters(format: str) -> list[str]:
    """The letter of each conversion that takes an argument."""
    letters = (conversion["letter"] for conversion in CONVERSION.finditer(format))
    return [letter for letter in letters if letter not in (None, "%")]
