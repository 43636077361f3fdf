"""The host's half of printf: it formats the records that the kernel left in a buffer."""

import math
import re
import struct
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from backend.abi.interface import Segment
from backend.abi.printf import BUFFER_BYTES, CONVERSION, NUMBER_TAGS, POINTER_TAG, STRING_TAG
from backend.sim.dispatch import Dispatch

MAX_OUTPUT = 64 << 20  # characters
_MAX_FIELD = 4096  # of a width or a precision
_MAX_VECTOR = 16
_FIRST_RECORD = 4
_CUT_SHORT = "[printf: the rest of the output is lost: {}]\n"

# By tag, the struct code of a value, and of a vector's element.
_SCALARS = {scalar: code for code, (scalar, _) in NUMBER_TAGS.items()}
_SCALARS |= {STRING_TAG: "Q", POINTER_TAG: "Q"}
_VECTORS = {vector: code for code, (_, vector) in NUMBER_TAGS.items()}
_TYPE_NAMES = {"b": "char", "h": "short", "i": "int", "q": "long", "f": "float", "d": "double"}

_PIECE = re.compile(rf"\\(?P<escaped>(?s:.))|{CONVERSION.pattern}", CONVERSION.flags)
_LENGTH_BITS = {"hh": 8, "h": 16, **dict.fromkeys(("l", "ll", "z", "j", "t"), 64)}
_FLOAT_LETTERS = "fFeEgGaA"


@dataclass(slots=True)
class Mismatch:
    """The first way in which a format did not fit its arguments."""

    message: str
    count: int = 0  # of the calls with a mismatch


@dataclass(slots=True)
class Printout:
    records: list[str] = field(default_factory=list)  # each call's, with a character for a byte
    mismatches: dict[int, Mismatch] = field(default_factory=dict)  # by the format's address
    last_format: int = 0  # the address of the last that was read
    loss: str = ""  # why the rest of the output is missing
    is_past_limit: bool = False  # if not, a loss may be a record that is still being written

    @property
    def text(self) -> str:
        data = "".join(self.records).encode("latin-1")
        note = _CUT_SHORT.format(self.loss) if self.loss else ""
        return data.decode(errors="surrogateescape") + note


def new_printf_buffer() -> NDArray[np.uint8]:
    buffer = np.zeros(BUFFER_BYTES, np.uint8)
    buffer.view(np.uint32)[0] = _FIRST_RECORD
    return buffer


def read_printout(dispatch: Dispatch, segments: Mapping[Segment, bytes]) -> Printout:
    if dispatch.printf_buffer is None:
        return Printout()
    strings = {dispatch.segment_addresses.get(name, 0): data for name, data in segments.items()}
    return _PrintfReader(dispatch.printf_buffer.data, strings).read()


class _PrintfArgument(NamedTuple):
    tag: int
    values: tuple[Any, ...]

    @property
    def code(self) -> str:
        return _SCALARS.get(self.tag) or _VECTORS[self.tag]

    @property
    def description(self) -> str:
        if self.tag in (STRING_TAG, POINTER_TAG):
            return "a string" if self.tag == STRING_TAG else "a pointer"
        if self.tag in _VECTORS:
            return f"a vector of {len(self.values)} {_TYPE_NAMES[self.code]}s"
        kind = "floating-point number" if self.code in "fd" else _TYPE_NAMES[self.code]
        return f"the {kind} {self.values[0]}"


class _LostError(Exception):
    """No more records can be read."""


class _PrintfReader:
    def __init__(self, buffer: NDArray[np.uint8], strings: Mapping[int, bytes]) -> None:
        self._end = int(buffer[:_FIRST_RECORD].view(np.uint32)[0])
        self._data = buffer[: self._end].tobytes()
        self._offset = _FIRST_RECORD
        self._strings = strings
        self._length = 0
        self._printout = Printout()

    def read(self) -> Printout:
        printout = self._printout
        try:
            while self._offset < self._end:
                printout.records.append(self._record())
        except _LostError as problem:
            printout.loss = str(problem)
            printout.is_past_limit = self._length > MAX_OUTPUT
            if self._end > len(self._data) and not printout.is_past_limit:
                printout.loss = f"its buffer of {BUFFER_BYTES >> 20} MiB is full"
                printout.is_past_limit = True
        return printout

    def _record(self) -> str:
        """A conversion that does not fit its argument is printed as it stands."""
        (address,) = self._take("Q")
        format = self._string(address)
        if format is None:
            raise _LostError(f"there is no format at 0x{address:X}")
        self._printout.last_format = address
        arguments = iter([*self._arguments()])
        faults: list[str] = []

        def convert(piece: re.Match[str]) -> str:
            if escaped := piece["escaped"]:  # the driver reads a format's escapes once more
                return "\n" if escaped == "n" else escaped
            if piece["letter"] == "%":
                return "%"
            argument = next(arguments, None) if piece["letter"] else None
            if argument is None or not self._fits(piece, argument):
                faults.append(self._mismatch(piece, argument))
                return piece[0]
            text = ",".join(self._formatted(piece, value) for value in argument.values)
            self._grow(len(text))
            return text

        text = _PIECE.sub(convert, format)
        self._grow(len(format))
        if faults:
            self._printout.mismatches.setdefault(address, Mismatch(faults[0])).count += 1
        return text

    def _grow(self, characters: int) -> None:
        self._length += characters
        if self._length > MAX_OUTPUT:
            raise _LostError(f"it passes {MAX_OUTPUT >> 20} MiB")

    def _take(self, codes: str) -> tuple[Any, ...]:
        start = self._offset
        self._offset += struct.calcsize(f"<{codes}")
        if self._offset > len(self._data):
            raise _LostError("a record is incomplete")
        return struct.unpack_from(f"<{codes}", self._data, start)

    def _next_dword(self) -> int:
        return int.from_bytes(self._data[self._offset : self._offset + 4], "little")

    def _string(self, address: int) -> str | None:
        """One character for each byte, since C's widths count bytes."""
        for start, data in self._strings.items():
            if 0 <= address - start < len(data):
                end = data.find(b"\0", address - start)
                return data[address - start : end if end >= 0 else None].decode("latin-1")
        return None

    def _arguments(self) -> Iterator[_PrintfArgument]:
        """All that the call passed, whatever its format says. No address starts like a tag."""
        while (tag := self._next_dword()) in _SCALARS or tag in _VECTORS:
            self._take("I")
            (count,) = self._take("I") if tag in _VECTORS else (1,)
            if not 0 < count <= _MAX_VECTOR:
                raise _LostError("a record is damaged")
            code = _SCALARS.get(tag) or _VECTORS[tag]
            padding = max(4 - struct.calcsize(code), 0) * count
            yield _PrintfArgument(tag, self._take(f"{count}{code}{padding}x"))

    def _fits(self, conversion: re.Match[str], argument: _PrintfArgument) -> bool:
        letter = conversion["letter"]
        if int(conversion["count"] or 1) != len(argument.values):
            return False
        if (letter in _FLOAT_LETTERS) != (argument.code in "fd"):
            return False
        if letter == "s":
            return argument.code == "Q" and self._string(argument.values[0]) is not None
        if letter in _FLOAT_LETTERS or letter == "p":
            return True
        return argument.tag != STRING_TAG and _survives(conversion, argument)

    def _mismatch(self, conversion: re.Match[str], argument: _PrintfArgument | None) -> str:
        if not conversion["letter"]:
            written = conversion.string[conversion.start() : conversion.end() + 1]
            return f"printf has no conversion {written!r}"
        if argument is None and self._offset < self._end and not self._next_dword():
            raise _LostError("a record is incomplete")
        given = argument.description if argument else "no argument"
        if argument and conversion["letter"] == "s":
            given += ", and takes only a string in constant memory"
        return f"printf's {conversion[0]} gets {given}"

    def _formatted(self, conversion: re.Match[str], value: Any) -> str:
        flags = conversion["flags"]
        letter = conversion["letter"]
        width = min(int(conversion["width"] or 0), _MAX_FIELD)
        digits = conversion["precision"]
        precision = None if digits is None else min(int(digits or 0), _MAX_FIELD)
        prefix = ""
        pads_with_zeros = "0" in flags
        if letter in _FLOAT_LETTERS:
            prefix, body = _float_parts(value, letter, flags, precision)
            pads_with_zeros &= math.isfinite(value)
        elif letter in "cs":
            body = chr(value & 0xFF) if letter == "c" else (self._string(value) or "")[:precision]
            pads_with_zeros = False
        elif letter == "p":
            prefix = "0x"
            body = f"{value % (1 << 64):x}"
        else:
            bits = _LENGTH_BITS.get(conversion["length"], 32)
            prefix, body = _integer_parts(value % (1 << bits), bits, letter, flags, precision)
            pads_with_zeros &= precision is None
        if "-" in flags:
            return (prefix + body).ljust(width)
        if pads_with_zeros:
            return prefix + body.rjust(width - len(prefix), "0")
        return (prefix + body).rjust(width)


def _survives(conversion: re.Match[str], argument: _PrintfArgument) -> bool:
    """Whether integers of another width than the conversion's still print as themselves.

    So `%d` may take a small size_t. A record does not say whether an integer is signed.
    """
    wanted = _LENGTH_BITS.get(conversion["length"], 32)
    given = 8 * struct.calcsize(argument.code)
    if argument.tag in _SCALARS:  # C promotes the narrow ones, and `%hd` narrows them again
        wanted = max(wanted, 32)
        given = max(given, 32)
    if wanted == given:
        return True
    if wanted > given:
        return all(value >= 0 for value in argument.values)
    return all(-(1 << wanted - 1) <= value < 1 << wanted for value in argument.values)


def _sign(is_negative: bool, flags: str) -> str:
    return "-" if is_negative else "+" if "+" in flags else " " if " " in flags else ""


def _integer_parts(
    value: int, bits: int, letter: str, flags: str, precision: int | None
) -> tuple[str, str]:
    """What comes before any padding with zeros, and the digits."""
    prefix = ""
    if letter in "di":
        is_negative = bool(value >> bits - 1)
        prefix = _sign(is_negative, flags)
        value = (1 << bits) - value if is_negative else value
    digits = format(value, letter if letter in "oxX" else "d") if value or precision != 0 else ""
    digits = digits.rjust(precision or 0, "0")
    if "#" in flags and letter in "xX" and value:
        prefix = f"0{letter}"
    if "#" in flags and letter == "o" and not digits.startswith("0"):
        digits = f"0{digits}"
    return prefix, digits


def _float_parts(value: float, letter: str, flags: str, precision: int | None) -> tuple[str, str]:
    prefix = _sign(math.copysign(1, value) < 0, flags)
    keeps_point = "#" in flags
    if letter in "aA" and math.isfinite(value):
        prefix = f"{prefix}0x"
        digits = _hexadecimal(abs(value), precision, keeps_point)
    else:
        style = letter.lower().replace("a", "f")
        form = "#" if keeps_point else ""
        digits = format(abs(value), f"{form}.{6 if precision is None else precision}{style}")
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
        whole = digits[0]
        fraction = digits[1:]
    point = "." if fraction or keeps_point else ""
    return f"{whole}{point}{fraction}p{exponent}"
