"""The host's half of printf: it formats the records that the kernel left in a buffer.

Dword 0 of the buffer is the offset of its free space. A record is the address of the format,
then a tag and a value for each conversion.
"""

import math
import re
import struct
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from backend.abi.interface import Segment
from backend.sim.dispatch import Dispatch

PRINTF_BUFFER_BYTES = 4 << 20
MAX_OUTPUT = 64 << 20  # characters
_MAX_FIELD = 4096  # of a width or a precision
_FIRST_RECORD = 4
_CUT_SHORT = "[printf: the rest of the output is lost: {}]\n"

# By tag, the struct code of a value, and of a vector's element.
_SCALARS = {1: "b3x", 2: "h2x", 3: "i", 4: "f", 5: "Q", 6: "q", 7: "Q", 8: "d"}
_VECTORS = {9: "b", 10: "h", 11: "i", 12: "q", 13: "f", 14: "d"}

_CONVERSION = re.compile(
    r"\\(?P<escaped>(?s:.))|"
    r"%(?P<flags>[-+ #0]*)(?P<width>\d{0,9})(?:\.(?P<precision>\d{0,9}))?(?:v\d+)?"
    r"(?P<length>hh|hl|h|ll|l)?(?P<letter>[%diouxXfFeEgGaAcsp])"
)
_LENGTH_BITS = {"hh": 8, "h": 16, "l": 64, "ll": 64}


def new_printf_buffer() -> NDArray[np.uint8]:
    buffer = np.zeros(PRINTF_BUFFER_BYTES, np.uint8)
    buffer.view(np.uint32)[0] = _FIRST_RECORD
    return buffer


def printed_text(dispatch: Dispatch, segments: Mapping[Segment, bytes]) -> str:
    return (
        "".join(printed_records(dispatch, segments))
        .encode("latin-1")
        .decode(errors="surrogateescape")
    )


def printed_records(dispatch: Dispatch, segments: Mapping[Segment, bytes]) -> list[str]:
    """The text of each call, with one character for each byte."""
    if dispatch.printf_buffer is None:
        return []
    strings = {dispatch.segment_addresses.get(name, 0): data for name, data in segments.items()}
    return _Reader(dispatch.printf_buffer.data, strings).records()


class _DamagedError(Exception):
    pass


class _Reader:
    def __init__(self, buffer: NDArray[np.uint8], strings: Mapping[int, bytes]) -> None:
        self._end = int(buffer[:_FIRST_RECORD].view(np.uint32)[0])
        self._data = buffer[: self._end].tobytes()
        self._offset, self._strings, self._length = _FIRST_RECORD, strings, 0

    def records(self) -> list[str]:
        records = []
        try:
            while self._offset < self._end:
                format = self._string(*self._take("Q"))
                records.append(_CONVERSION.sub(self._convert, format))
                self._grow(len(format))
        except _DamagedError as problem:
            is_full = self._end > len(self._data)
            reason = (
                f"its buffer of {PRINTF_BUFFER_BYTES >> 20} MiB is full" if is_full else problem
            )
            records.append(_CUT_SHORT.format(reason))
        return records

    def _grow(self, characters: int) -> None:
        self._length += characters
        if self._length > MAX_OUTPUT:
            raise _DamagedError(f"it passes {MAX_OUTPUT >> 20} MiB")

    def _take(self, codes: str) -> tuple[Any, ...]:
        start, self._offset = self._offset, self._offset + struct.calcsize(f"<{codes}")
        if self._offset > len(self._data):
            raise _DamagedError("a record is incomplete")
        return struct.unpack_from(f"<{codes}", self._data, start)

    def _string(self, address: int) -> str:
        """One character for each byte, since C's widths count bytes."""
        for start, data in self._strings.items():
            if 0 <= address - start < len(data):
                end = data.find(b"\0", address - start)
                return data[address - start : end if end >= 0 else None].decode("latin-1")
        raise _DamagedError(f"there is no string at 0x{address:X}")

    def _values(self) -> tuple[Any, ...]:
        (tag,) = self._take("I")
        if tag in _SCALARS:
            return self._take(_SCALARS[tag])
        (count,) = self._take("I")
        if tag not in _VECTORS or count > 16:
            raise _DamagedError("a record does not match its format")
        padding = max(4 - struct.calcsize(_VECTORS[tag]), 0) * count
        return self._take(f"{count}{_VECTORS[tag]}{padding}x")

    def _convert(self, conversion: re.Match[str]) -> str:
        if escaped := conversion["escaped"]:  # the driver reads a format's escapes once more
            return "\n" if escaped == "n" else escaped
        if conversion["letter"] == "%":
            return "%"
        text = ",".join(self._formatted(conversion, value) for value in self._values())
        self._grow(len(text))
        return text

    def _formatted(self, conversion: re.Match[str], value: Any) -> str:
        flags, letter = conversion["flags"], conversion["letter"]
        width = min(int(conversion["width"] or 0), _MAX_FIELD)
        digits = conversion["precision"]
        precision = None if digits is None else min(int(digits or 0), _MAX_FIELD)
        prefix, pads_with_zeros = "", "0" in flags
        if letter in "fFeEgGaA":
            prefix, body = _float_parts(float(value), letter, flags, precision)
            pads_with_zeros &= math.isfinite(value)
        elif isinstance(value, float):
            raise _DamagedError(f"%{letter} got a float")
        elif letter in "cs":
            body = chr(value & 0xFF) if letter == "c" else self._string(value)[:precision]
            pads_with_zeros = False
        elif letter == "p":
            prefix, body = "0x", f"{value % (1 << 64):x}"
        else:
            bits = _LENGTH_BITS.get(conversion["length"], 32)
            prefix, body = _integer_parts(value % (1 << bits), bits, letter, flags, precision)
            pads_with_zeros &= precision is None
        if "-" in flags:
            return (prefix + body).ljust(width)
        if pads_with_zeros:
            return prefix + body.rjust(width - len(prefix), "0")
        return (prefix + body).rjust(width)


def _sign(is_negative: bool, flags: str) -> str:
    return "-" if is_negative else "+" if "+" in flags else " " if " " in flags else ""


def _integer_parts(
    value: int, bits: int, letter: str, flags: str, precision: int | None
) -> tuple[str, str]:
    """What comes before any padding with zeros, and the digits."""
    prefix = ""
    if letter in "di":
        is_negative = bool(value >> bits - 1)
        prefix, value = _sign(is_negative, flags), (1 << bits) - value if is_negative else value
    digits = format(value, letter if letter in "oxX" else "d") if value or precision != 0 else ""
    digits = digits.rjust(precision or 0, "0")
    if "#" in flags and letter in "xX" and value:
        prefix = f"0{letter}"
    if "#" in flags and letter == "o" and not digits.startswith("0"):
        digits = f"0{digits}"
    return prefix, digits


def _float_parts(value: float, letter: str, flags: str, precision: int | None) -> tuple[str, str]:
    prefix, keeps_point = _sign(math.copysign(1, value) < 0, flags), "#" in flags
    if letter in "aA" and math.isfinite(value):
        prefix, digits = f"{prefix}0x", _hexadecimal(abs(value), precision, keeps_point)
    else:
        style = letter.lower().replace("a", "f")
        digits = format(
            abs(value), f"{'#' * keeps_point}.{6 if precision is None else precision}{style}"
        )
    return (prefix.upper(), digits.upper()) if letter.isupper() else (prefix, digits)


def _hexadecimal(value: float, precision: int | None, keeps_point: bool) -> str:
    significand, exponent = value.hex().removeprefix("0x").split("p")
    whole, fraction = significand.split(".")
    if precision is None:
        fraction = fraction.rstrip("0")
    elif precision >= len(fraction):
        fraction = fraction.ljust(precision, "0")
    else:
        rounded = round(int(whole + fraction, 16) / 16 ** (len(fraction) - precision))
        digits = f"{rounded:0{precision + 1}x}"
        whole, fraction = digits[0], digits[1:]
    return f"{whole}{'.' * bool(fraction or keeps_point)}{fraction}p{exponent}"
