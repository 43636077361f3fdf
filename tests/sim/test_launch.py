"""Sizes and arguments are checked before anything runs."""

import struct
from dataclasses import replace

import numpy as np
import pytest

from backend.abi.interface import KernelInterface
from backend.abi.launch import Local, make_launch
from backend.abi.signature import Parameter, ParameterKind
from backend.base.errors import Error
from backend.isa.targets import GEN9

NOTHING = KernelInterface("k", 16)
BUFFER = Parameter("x", ParameterKind.GLOBAL, "float*", "float32", size=4)
TILE = Parameter("x", ParameterKind.LOCAL, "float4*", "float32", 4, size=16, alignment=16)
INT = Parameter("x", ParameterKind.VALUE, "int", "int32", size=4)
FLOAT = Parameter("x", ParameterKind.VALUE, "float", "float32", size=4)
FLOAT3 = Parameter("x", ParameterKind.VALUE, "float3", "float32", 3, size=16)
UNKNOWN = Parameter("x", ParameterKind.VALUE, size=4)
STRUCT = Parameter("x", ParameterKind.VALUE, "Pair", size=12)


def passed(parameter, value):
    return make_launch(
        replace(NOTHING, parameters=(parameter,)), 1, 1, [value], target=GEN9
    ).arguments[0]


@pytest.mark.parametrize(
    ("parameter", "value", "expected"),
    [
        (INT, -2, struct.pack("<i", -2)),
        (INT, np.int64(7), struct.pack("<i", 7)),
        (INT, True, struct.pack("<i", 1)),
        (FLOAT, 2, struct.pack("<f", 2)),
        (FLOAT, np.float64(0.1), struct.pack("<f", 0.1)),
        (FLOAT, float("inf"), struct.pack("<f", float("inf"))),
        (FLOAT3, (1, 2, 3), struct.pack("<4f", 1, 2, 3, 0)),
        (FLOAT3, np.arange(4, dtype=np.float32), struct.pack("<4f", 0, 1, 2, 3)),
        (UNKNOWN, 1.5, struct.pack("<f", 1.5)),
        (UNKNOWN, np.uint32(2**32 - 1), b"\xff" * 4),
        (STRUCT, np.zeros((), "i4,f8")[()], bytes(12)),
        (BUFFER, None, None),
    ],
)
def test_a_value_is_packed_as_its_parameters_type(parameter, value, expected):
    assert passed(parameter, value) == expected


@pytest.mark.parametrize(
    ("parameter", "value", "reason"),
    [
        (BUFFER, [1.0], "a buffer takes a numpy array or None, not a value of type list"),
        (BUFFER, np.zeros(8)[::2], "not contiguous"),
        (BUFFER, np.zeros(2, object), "Python objects"),
        (BUFFER, np.zeros(2, ">f4"), "big-endian"),
        (TILE, 64, r"takes gbetui.Local\(nbytes\), not 64"),
        (INT, 1.5, "takes a whole number, not 1.5"),
        (INT, 2**31, "2147483648 does not fit in int32"),
        (INT, 10**5000, "does not fit in int32"),
        (INT, np.zeros(4, np.int32), "takes a number, not an array of 4 int32"),
        (INT, None, "takes a number, not None"),
        (FLOAT, "1", "takes a number, not a value of type str"),
        (FLOAT, 1e60, "does not fit in float32"),
        (FLOAT3, np.zeros(2), "holds float64, not float32"),
        (FLOAT3, 1.0, "takes bytes or a numpy value"),
        (STRUCT, b"abc", "takes 12 bytes, but got 3"),
        (STRUCT, 5, "takes 12 bytes"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_a_wrong_value_is_refused_with_the_reason(parameter, value, reason):
    with pytest.raises(Error, match=rf"^argument x \(.+\): .*{reason}"):
        passed(parameter, value)


@pytest.mark.parametrize("size", [0, -1, 1.5, "8", True])
def test_local_takes_a_size(size):
    with pytest.raises(Error, match="Local takes a whole number of bytes"):
        Local(size)


def test_the_number_of_arguments():
    with pytest.raises(Error, match=r"k\(x\) takes 1 argument, but got 0"):
        make_launch(replace(NOTHING, parameters=(INT,)), 1, 1, [], target=GEN9)


def test_local_arguments_are_aligned_and_limited():
    interface = replace(NOTHING, parameters=(TILE, TILE), local_memory=32)
    launch = make_launch(interface, 1, 1, [Local(10), Local(20)], target=GEN9)
    assert (launch.local_offsets, launch.local_memory) == ({0: 0, 1: 16}, 68)
    with pytest.raises(Error, match=r"65584 bytes of local memory .* the limit is 65536"):
        make_launch(interface, 1, 1, [Local(10), Local(65536)], target=GEN9)


@pytest.mark.parametrize(
    ("whole", "group"),
    [
        (1024, (256, 1, 1)),
        (1009, (1, 1, 1)),
        (np.array([30, 40]), (30, 8, 1)),
        ([2, 3, 4], (2, 3, 4)),
    ],
)
def test_a_local_size_is_chosen(whole, group):
    assert make_launch(NOTHING, whole, None, [], target=GEN9).local_size == group


@pytest.mark.parametrize(
    ("whole", "group", "offset", "reason"),
    [
        (0, None, None, "global size must be from 1"),
        (8.0, None, None, "one, two or three whole numbers, not 8.0"),
        ((1, 1, 1, 1), None, None, "one, two or three"),
        (2**32, None, None, "to 4294967295"),
        (10**5000, None, None, "to 4294967295"),
        ((2**31,) * 3, None, None, "work-items"),
        (10, 4, None, "global size 10 is not a multiple of the local size 4"),
        ((32, 32), (32, 32), None, "groups of 1024 work-items; the limit is 256"),
        ((8, 8), 8, None, "same number of dimensions"),
        (8, 8, -1, "global offset must be from 0"),
        (8, 8, 2**32 - 1, "offset plus the global size"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_wrong_sizes(whole, group, offset, reason):
    with pytest.raises(Error, match=reason):
        make_launch(NOTHING, whole, group, [], offset, target=GEN9)


def test_a_required_local_size():
    interface = replace(NOTHING, required_group_size=(4, 2, 1))
    assert make_launch(interface, (8, 8), None, [], target=GEN9).local_size == (4, 2, 1)
    for whole, group in (((8, 8), (8, 1)), (8, None)):
        with pytest.raises(Error, match="requires the local size 4,2,1"):
            make_launch(interface, whole, group, [], target=GEN9)
