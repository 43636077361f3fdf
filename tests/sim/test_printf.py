"""Formatting, against the C library."""

import ctypes
import math
import random
import struct
import sys

import numpy as np
import pytest

from backend.abi.interface import Segment
from backend.sim.dispatch import Array, Dispatch, Memory
from backend.sim.printf import new_printf_buffer, printed_text

ADDRESS = 1 << 40


def printed(format, values):
    record, buffer = struct.pack("<Q", ADDRESS) + values, new_printf_buffer()
    data = struct.pack("<I", 4 + len(record)) + record
    buffer[: len(data)] = np.frombuffer(data, np.uint8)
    memory = Memory(Array("", 0), buffer, 0)
    dispatch = Dispatch([], printf_buffer=memory, segment_addresses={Segment.STRINGS: ADDRESS})
    return printed_text(dispatch, {Segment.STRINGS: format.encode() + b"\0"})


@pytest.mark.skipif(sys.platform != "linux", reason="calls glibc's snprintf")
def test_conversions_agree_with_c():
    generator, text = random.Random(1), ctypes.create_string_buffer(1000)
    for _ in range(1500):
        flags = "".join(generator.sample("-+ #0", generator.randrange(3)))
        start = f"%{flags}{generator.choice(['', 1, 12])}{generator.choice(['', '.', '.1', '.9'])}"
        if generator.random() < 0.5:
            format = start + generator.choice("fFeEgGaA")
            value = generator.choice([0.0, -1.5, 0.1, 1e-7, 123456.789, 1e30, -math.inf, math.nan])
            packed, argument = struct.pack("<Id", 8, value), ctypes.c_double(value)
        else:
            format = start + generator.choice(["", "hh", "h", "l"]) + generator.choice("diouxX")
            value = generator.choice([0, 1, -1, 200, -70000, 2**40 + 5])
            packed, argument = struct.pack("<Iq", 6, value), ctypes.c_int64(value)
        ctypes.CDLL(None).snprintf(text, ctypes.c_size_t(len(text)), format.encode(), argument)
        assert printed(format, packed) == text.value.decode(), (format, value)


@pytest.mark.parametrize(
    ("format", "values", "reason"),
    [
        ("%d", b"", "a record is incomplete"),
        ("%d", struct.pack("<II", 99, 1), "a record does not match its format"),
        ("%s", struct.pack("<IQ", 5, 64), "there is no string at 0x40"),
        ("%d", struct.pack("<If", 4, 1), "%d got a float"),
        ("%v4d", struct.pack("<II", 11, 2**31), "a record does not match its format"),
    ],
)
def test_a_damaged_record_is_reported(format, values, reason):
    assert printed(format, values) == f"[printf: the rest of the output is lost: {reason}]\n"


def test_a_backslash_in_the_format_is_an_escape_once_more():
    assert printed(r"a\nb\\n\%d\t", b"") == "a\nb\\n%dt"
