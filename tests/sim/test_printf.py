"""Formatting, against the C library, and the findings about printf."""

import ctypes
import math
import random
import struct
import sys

import numpy as np
import pytest

import gbetui
from backend.abi.interface import Segment
from backend.isa.targets import GEN9
from backend.sim.dispatch import ArrayInfo, Dispatch, Memory
from backend.sim.printf import new_printf_buffer, read_printout
from tests.encode.ocloc import intel_executable
from tests.sim.harness import launch

ADDRESS = 1 << 40 | 0x1000


def printed(format, values):
    record, buffer = struct.pack("<Q", ADDRESS) + values, new_printf_buffer()
    data = struct.pack("<I", 4 + len(record)) + record
    buffer[: len(data)] = np.frombuffer(data, np.uint8)
    memory = Memory(ArrayInfo("", 0), buffer, 0)
    dispatch = Dispatch(
        GEN9, [], printf_buffer=memory, segment_addresses={Segment.STRINGS: ADDRESS}
    )
    return read_printout(dispatch, {Segment.STRINGS: format.encode() + b"\0"}).text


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
            length = generator.choice(["", "hh", "h", "l"])
            format = start + length + generator.choice("diouxX")
            value = generator.choice(
                [0, 1, -1, 200, -70000, 2 ** (40 if length == "l" else 31) + 5]
            )
            packed, argument = struct.pack("<Iq", 6, value), ctypes.c_int64(value)
        ctypes.CDLL(None).snprintf(text, ctypes.c_size_t(len(text)), format.encode(), argument)
        assert printed(format, packed) == text.value.decode(), (format, value)


@pytest.mark.parametrize(
    ("values", "reason"),
    [
        (struct.pack("<I", 3), "a record is incomplete"),
        (bytes(8), "a record is incomplete"),
        (struct.pack("<II", 11, 2**31), "a record is damaged"),
    ],
)
def test_a_damaged_record_is_reported(values, reason):
    assert printed("%d", values) == f"[printf: the rest of the output is lost: {reason}]\n"


def test_a_backslash_in_the_format_is_an_escape_once_more():
    assert printed(r"a\nb\\n\%d\t", b"") == "a\nb\\n%dt"


FITTING = [
    (r'"%d\n", 1, o[0], (int2)(2), "more"', "1\n"),
    ('""', ""),
    (r'"a\\b[%s]\n", ""', "a\\b[]\n"),
    (r'"%d %zu %ld\n", get_global_id(0), sizeof(int), 7', "0 4 7\n"),
    (r'"%hhx %u %v2hhu\n", 0x1FF, -1, (uchar2)(200)', "ff 4294967295 200,200\n"),
]
MISMATCHED = [
    (r'"%d %d\n", o[0], 2', "%d 2\n", "%d gets the floating-point number 1.5"),
    (r'"%.1f\n", 3', "%.1f\n", "%.1f gets the int 3"),
    (r'"%d,%d\n", 1', "1,%d\n", "%d gets no argument"),
    (r'"%d\n", 1L << 40', "%d\n", "%d gets the long 1099511627776"),
    (r'"%lu\n", -1', "%lu\n", "%lu gets the int -1"),
    (r'"%v4hld\n", (int2)(1)', "%v4hld\n", "%v4hld gets a vector of 2 ints"),
    (r'"%i\n", "text"', "%i\n", "%i gets a string"),
    (r'"%s\n", o', "%s\n", "%s gets a pointer, and takes only a string in constant memory"),
    (r'"%y %d\n", 1', "%y 1\n", "has no conversion '%y'"),
]


def run_calls(compiler, calls):
    """The first is on line 2."""
    body = "".join(f"printf({arguments});\n" for arguments, *_ in calls)
    source = f'kernel void k(global float *o) {{\n{body}printf("done"); }}'
    if compiler == "ocloc":
        return launch(intel_executable(source, "k"), 1, 1, np.float32([1.5]))
    return gbetui.compile(source)["k"].run(1, 1, np.float32([1.5]), check=compiler == "checked")


@pytest.mark.parametrize("compiler", ["gbetui", "checked", "ocloc"])
def test_calls_that_fit_their_formats(compiler):
    """Intel's driver drops a backslash from the formats of its own compiler."""
    wanted = "".join(text for _, text in FITTING) + "done"
    result = run_calls(compiler, FITTING)
    assert result.output == (wanted.replace("\\", "") if compiler == "ocloc" else wanted)
    assert not result.findings


@pytest.mark.parametrize("compiler", ["gbetui", "checked", "ocloc"])
def test_a_mismatch_is_a_finding_and_loses_no_later_output(compiler):
    result = run_calls(compiler, MISMATCHED)
    assert result.output == "".join(text for _, text, _ in MISMATCHED) + "done"
    for line, (finding, case) in enumerate(zip(result.findings, MISMATCHED, strict=True), 2):
        assert finding.rule == "printf-format" and case[2] in finding.message
        assert finding.line == (None if compiler == "ocloc" else line)


def test_a_mismatch_has_the_line_of_its_own_call_and_can_be_ignored():
    source = 'kernel void k() {\nprintf("%d", 1);\nprintf("%d", 1.0f);\nprintf("%d", 2); }'
    kernel = gbetui.compile(source)["k"]
    assert [(each.line, each.count) for each in kernel.run(4, 4).findings] == [(3, 4)]
    assert not kernel.run(4, 4, ignore="printf-format").findings


def test_a_format_that_is_chosen_at_run_time_ignores_surplus_arguments():
    source = 'kernel void k(int n) { printf(n ? "%d;" : "none;", 7, 256); printf("next"); }'
    kernel = gbetui.compile(source)["k"]
    assert [kernel.run(1, 1, n).output for n in (0, 1)] == ["none;next", "7;next"]


@pytest.mark.parametrize(
    ("call", "reason"), [('"%v16hld", (int16)(i)', "4 MiB is full"), ('"%4000d", i', "64 MiB")]
)
def test_lost_output_is_a_finding(call, reason):
    source = f"kernel void k() {{ int i = get_global_id(0);\nprintf({call}); }}"
    (finding,) = gbetui.compile(source)["k"].run(1 << 16, 64).findings
    assert (finding.rule, finding.line) == ("printf-lost", 2) and reason in finding.message
