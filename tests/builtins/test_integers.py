"""The integer functions, against Python's unbounded integers."""

import itertools

import numpy as np
import pytest

from tests.builtins.running import INTEGERS, TYPES, assert_same, evaluate, random_bits


def formulas(info):
    bits, mask = info.bits, (1 << info.bits) - 1

    def saturated(number):
        return min(max(number, info.min), info.max)

    return {
        "abs(x)": lambda x, y, z: abs(x),
        "abs_diff(x, y)": lambda x, y, z: abs(x - y),
        "add_sat(x, y)": lambda x, y, z: saturated(x + y),
        "sub_sat(x, y)": lambda x, y, z: saturated(x - y),
        "hadd(x, y)": lambda x, y, z: x + y >> 1,
        "rhadd(x, y)": lambda x, y, z: x + y + 1 >> 1,
        "clamp(x, min(y, z), max(y, z))": lambda x, y, z: sorted((x, y, z))[1],
        "clz(x)": lambda x, y, z: bits - (x & mask).bit_length(),
        "popcount(x)": lambda x, y, z: (x & mask).bit_count(),
        "mul_hi(x, y)": lambda x, y, z: x * y >> bits,
        "mad_hi(x, y, z)": lambda x, y, z: (x * y >> bits) + z,
        "mad_sat(x, y, z)": lambda x, y, z: saturated(x * y + z),
        "rotate(x, y)": lambda x, y, z: x << y % bits | (x & mask) >> bits - y % bits,
        "bitselect(x, y, z)": lambda x, y, z: x & ~z | y & z,
        "select(x, y, z)": lambda x, y, z: y if z else x,
    }


@pytest.mark.parametrize("simd", [8, 16])
@pytest.mark.parametrize("type", INTEGERS)
def test_scalars_give_the_exact_result(type, simd):
    dtype, info, rng = TYPES[type], np.iinfo(TYPES[type]), np.random.default_rng(8)
    half = 1 << info.bits // 2
    edges = {0, 1, 2, half - 1, half, info.max - 1, info.max, info.min, info.min + 1}
    edges |= {-1, -half // 2} if info.min else set()
    shifts = rng.integers(0, info.bits, (600, 3)).astype(dtype)
    rows = np.array(list(itertools.product(sorted(edges), repeat=3)), dtype)
    rows = np.concatenate([rows, random_bits(rng, type, (600, 3)) >> shifts])
    x, y, z = rows.T
    wanted = formulas(info)
    for call, result in evaluate(dict.fromkeys(wanted, type), simd=simd, x=x, y=y, z=z).items():
        print(call)
        expected = np.array([wanted[call](*row) % 2**64 for row in rows.tolist()], np.uint64)
        assert_same(result, expected.astype(dtype), x, y, z)


def test_vectors_go_by_their_top_bits():
    x, y, z = random_bits(np.random.default_rng(9), "short", (3, 64, 3))
    calls = {"select(x, y, z)": "short3", "any(z)": "int", "all(z)": "int", "any(z.x)": "int"}
    calls |= {"upsample(x, as_ushort3(y))": "int3", "max(x, (short)5)": "short3"}
    expected = [np.where(z < 0, y, x), (z < 0).any(1), (z < 0).all(1), z[:, 0] < 0]
    expected += [x.astype(np.int32) << 16 | y.view(np.uint16), np.maximum(x, 5)]
    for result, wanted in zip(evaluate(calls, x=x, y=y, z=z).values(), expected, strict=True):
        assert_same(result, wanted)


def test_24_bit_products():
    x, y, z = random_bits(np.random.default_rng(10), "int", (3, 64)) >> 8
    product, total = evaluate(
        {"mul24(x, y)": "int", "mad24(x, y, z)": "int"}, x=x, y=y, z=z
    ).values()
    assert_same(product, x * y)
    assert_same(total, x * y + z)


@pytest.mark.parametrize(("type", "mask_type"), [("char", "uchar"), ("double", "ulong")])
def test_a_shuffle_mask_wraps(type, mask_type):
    rng = np.random.default_rng(11)
    (x, y), mask = random_bits(rng, type, (2, 32, 4)), random_bits(rng, mask_type, (32, 8))
    calls = {"shuffle(x, mask)": f"{type}8", "shuffle2(x, y, mask)": f"{type}8"}
    calls[f"shuffle2(x, y, ({mask_type}2)(13, 2))"] = f"{type}2"
    one, two, fixed = evaluate(calls, x=x, y=y, mask=mask).values()
    assert_same(one, np.take_along_axis(x, (mask % 4).astype(int), 1))
    assert_same(two, np.take_along_axis(np.hstack([x, y]), (mask % 8).astype(int), 1))
    assert_same(fixed, np.stack([y[:, 1], x[:, 2]], 1))
