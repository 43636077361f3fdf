"""The operations that the core computes by formulas of its own, on many inputs, against numpy."""

import numpy as np
import pytest

from tests.sim.harness import KEEP_DENORMALS, kernel, launch

COUNT = 1 << 16
A, B = "r20.0<8;8,1>", "r22.0<8;8,1>"


def computed(instruction, a, b=None):
    """The dwords that it leaves in r24, given dwords in A and B."""
    text = f"""{KEEP_DENORMALS}shl (16) r12.0<1>:ud r10.0<8;8,1>:ud 2:w
        send (16) r20 r12 0xC 0x04205E01
        send (16) r22 r12 0xC 0x04205E02
        {instruction}
        sends (16) null r12 r24 0x8C 0x04025E00"""
    out = np.zeros(a.size, np.uint32)
    launch(kernel(text, "oab", simd=16), a.size, 16, out, a, a if b is None else b)
    return out


def assert_same_floats(actual, expected):
    same_bits = actual.view(f"u{actual.itemsize}") == expected.view(f"u{actual.itemsize}")
    assert (same_bits | np.isnan(actual) & np.isnan(expected)).all()


def test_every_half_becomes_its_float():
    bits = np.arange(COUNT, dtype=np.uint32)
    floats = computed("mov (16) r24.0<1>:f r20.0<16;8,2>:hf", bits).view(np.float32)
    assert_same_floats(floats, bits.astype(np.uint16).view(np.float16).astype(np.float32))


@pytest.mark.parametrize("excess", [0, 1, 0xFFF, 0x1000, 0x1001])
def test_floats_at_and_between_halves_round_to_even(excess):
    bits = (np.arange(1 << 19, dtype=np.uint32) << 13) + np.uint32(excess)
    halves = computed(f"mov (16) r24.0<2>:hf {A}:f", bits).astype(np.uint16).view(np.float16)
    with np.errstate(all="ignore"):
        assert_same_floats(halves, bits.view(np.float32).astype(np.float16))


def test_exp_gives_the_nearest_float():
    random = np.random.default_rng(1)
    anything = random.integers(0, 1 << 32, COUNT, np.uint32).view(np.float32)
    in_range = random.uniform(-155, 130, COUNT).astype(np.float32)
    x = np.concatenate([anything, in_range, np.arange(-160, 160, dtype=np.float32)])
    with np.errstate(all="ignore"):
        expected = np.exp2(x.astype(np.float64)).astype(np.float32)
    assert_same_floats(computed(f"math.exp (16) r24.0<1>:f {A}:f", x).view(np.float32), expected)


@pytest.mark.parametrize(("suffix", "dtype"), [("d", np.int32), ("ud", np.uint32)])
def test_division_is_exact_beside_every_multiple(suffix, dtype):
    random = np.random.default_rng(2)
    a, b = random.integers(0, 1 << 32, (2, COUNT), np.uint32).view(dtype).astype(np.int64)
    b = b >> random.integers(0, 32, COUNT) | 1
    a = (a // b * b + random.integers(-1, 2, COUNT)).astype(dtype).astype(np.int64)
    remainder = np.fmod(a, b)
    for function, expected in (("iqot", (a - remainder) // b), ("irem", remainder)):
        instruction = f"math.{function} (16) r24.0<1>:{suffix} {A}:{suffix} {B}:{suffix}"
        actual = computed(instruction, a.astype(dtype), b.astype(dtype))
        assert (actual == expected.astype(np.uint32)).all()
