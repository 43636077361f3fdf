"""The patterns for what came after Gen9: each acts, declines with a reason and keeps the result."""

import functools

import numpy as np
import pytest

from backend.isa.operands import Immediate
from backend.isa.types import Type
from tests.compiler.helpers import checked_kernel, copied, instructions, mnemonics, noise
from tests.compiler.pocl import run_on_pocl

LATER_PATTERNS = {"fuse_integer_product", "add_three", "rotate", "combine_bits"}
ITEMS = 40

# Expressions with the opcode that they get on Xe2. x, y and z vary; n and m are uniform.
ACCEPTED = {
    "fuse_integer_product": (
        "mad",
        ["x * 100 + y", "y - x * -7", "x * 40000 - n", "(x << 3) + y", "x * (short)y + 9"],
    ),
    "add_three": ("add3", ["x + y + z", "x - (y - n)", "x + y - 7", "x + y + (z < n)"]),
    "rotate": ("rol", ["rotate(x, 7u)", "rotate(x, y)", "rotate(n, m)", "x >> 16 | x << 16"]),
    "combine_bits": (
        "bfn",
        ["(x & y) | (~x & z)", "x ^ y ^ z", "(x & y) ^ (x & z) ^ (y & z)", "(x | n) & 0x7F3"],
    ),
}
DECLINED = [
    ("fuse_integer_product", "x * y + z", "neither factor is known to fit 16 bits"),
    ("fuse_integer_product", "x * 9 + 70000", "one constant, of 16 bits"),
    ("fuse_integer_product", "(x << y) + z", "not by a constant"),
    ("fuse_integer_product", "z - x * (short)y", "cannot negate a factor"),
    ("fuse_integer_product", "n * 9 + x", "the product is uniform"),
    ("add_three", "(x + y + z) ^ (x + y)", "another use"),
    ("add_three", "x + y + 70000", "one constant, of 16 bits"),
    ("rotate", "x << 7 | y >> 25", "not of one value"),
    ("combine_bits", "((x & y) ^ z) + (x & y)", "keeps it to three sources"),
]
PRODUCTS = [
    *(
        "x * y",
        "x * n",
        "n * m",
        "x * 0x12345679",
        "z - x * y",
        "z - (x << 15)",
        "z - x * 40000",
        "(ushort)x * 70001 + y",
        "x * y + 5",
        "n * m + x",
    ),
    *("mul_hi(x, y)", "mul_hi((int)x, (int)y)", "mul_hi(n, m)", "mul_hi((int)x, -77777)"),
    *("(uchar)x * y", "(char)x * (short)y + z", "(x >> 16) * (y >> 16) + z", "~(x & y)"),
]


def source_of(expressions):
    stores = "".join(f"out[i + {at * ITEMS}] = {each};" for at, each in enumerate(expressions))
    return f"""kernel void k(global uint *out, global uint *a, uint n, uint m) {{
        int i = get_global_id(0);
        uint x = a[i], y = a[i + {ITEMS}], z = a[i + {2 * ITEMS}];
        {stores}
    }}"""


def arguments(count):
    numbers = noise(3 * ITEMS, np.uint32)
    numbers[:4] = numbers[ITEMS + 2 : ITEMS + 6] = 0, 1 << 31, 0xFFFF_FFFF, 0xFFFF
    return (
        np.zeros(count * ITEMS, np.uint32),
        numbers,
        np.uint32(0xDEAD_BEEF),
        np.uint32(0x8765_4321),
    )


@functools.cache
def wanted(*expressions):
    values = arguments(len(expressions))
    run_on_pocl(source_of(expressions), "k", ITEMS, ITEMS, *values)
    return values[0]


def run(expressions, **settings):
    kernel = checked_kernel(source_of(expressions), **settings)
    values = copied(arguments(len(expressions)))
    assert not kernel.run(ITEMS, ITEMS, *values).findings
    np.testing.assert_array_equal(values[0], wanted(*expressions))
    return kernel


@pytest.mark.parametrize("name", sorted(LATER_PATTERNS))
def test_a_pattern_acts_unless_it_is_turned_off(name):
    mnemonic, expressions = ACCEPTED[name]
    for expression in expressions:
        made = instructions(run([expression], target="xe2"))
        assert any((i.origin.rule, i.opcode.mnemonic) == (name, mnemonic) for i in made), expression
    made = instructions(run(expressions, target="xe2", without=[name]))
    assert all(i.origin.rule != name for i in made)
    assert mnemonic not in mnemonics(run(expressions, target="gen9"))


@pytest.mark.parametrize(("name", "expression", "reason"), DECLINED)
def test_a_pattern_says_why_it_declines(name, expression, reason):
    made = instructions(run([expression], target="xe2"))
    refusals = [each.reason for i in made for each in i.origin.declined if each.pattern == name]
    assert any(reason in each for each in refusals), refusals


@pytest.mark.parametrize(
    ("target", "simd"), [("gen11", 8), ("xe-lp", 16), ("xe-hpg", 32), ("xe2", 16), ("xe2", 32)]
)
def test_products_and_three_sources_at_each_width(target, simd):
    run(PRODUCTS, target=target, simd=simd)
    run(PRODUCTS, target=target, simd=simd, without=["all"])
    run([each for _, group in ACCEPTED.values() for each in group], target=target, simd=simd)


@pytest.mark.parametrize(
    ("target", "simd", "product"),
    [
        ("xe-lp", 8, ["mul", "mach"]),
        ("xe-lp", 16, ["mul", "mul", "add"]),
        ("xe2", 16, ["mul", "macl"]),
    ],
)
def test_a_dword_product_uses_the_accumulator_where_one_round_does(target, simd, product):
    made = instructions(checked_kernel(source_of(["x * y"]), target=target, simd=simd))
    own = [i for i in made if i.origin.rule.startswith("multiply_") and i.exec_size == simd]
    assert [i.opcode.mnemonic for i in own] == product


def test_mad_in_align1_reads_a_scalar_double_and_a_half_immediate():
    source = """#pragma OPENCL EXTENSION cl_khr_fp16 : enable
    kernel void k(global half *h, global double *d, double s) {
        int i = get_global_id(0);
        h[i] = h[i] * 3.0h + h[i + 16];
        d[i] = d[i] * s + d[i + 16];
    }"""
    kernel = checked_kernel(source, target="xe2")
    half, double = sorted(
        (i for i in instructions(kernel) if i.opcode.mnemonic == "mad" and i.dst.type.is_float),
        key=lambda i: i.dst.type.size,
    )
    assert isinstance(half.sources[2], Immediate)
    assert any(each.region.is_scalar for each in double.sources)
    h, d = np.arange(32, dtype=np.float16), np.arange(32.0)
    kernel.run(16, 16, h, d, 3.0)
    assert h[:16].tolist() == d[:16].tolist() == [4 * i + 16 for i in range(16)]


def test_on_gen8_no_mad_writes_halves_under_the_mask():
    source = """#pragma OPENCL EXTENSION cl_khr_fp16 : enable
    kernel void k(global half *h) {
        int i = get_global_id(0);
        half x = h[i], y = h[i + 16];
        h[i] = x * y + x;
        h[i + 16] = fma(x, x, y);
    }"""
    kernel = checked_kernel(source, target="gen8")
    assert [i.no_mask for i in instructions(kernel) if i.opcode.mnemonic == "mad"] == [True]
    h = np.arange(32, dtype=np.float16)
    kernel.run(16, 16, h)
    assert h.tolist() == [i * (i + 17) for i in range(16)] + [i * i + i + 16 for i in range(16)]


@pytest.mark.parametrize("target", ["xe-hpg", "xe2"])
def test_a_comparison_of_loaded_halves_has_a_destination_that_lies_as_they_do(target):
    source = """#pragma OPENCL EXTENSION cl_khr_fp16 : enable
    kernel void k(global half *h, global int *out) {
        int i = get_global_id(0);
        if (h[i] < h[i + 16]) out[i] = 1;
    }"""
    kernel = checked_kernel(source, target=target)
    (comparison,) = (i for i in instructions(kernel) if i.opcode.mnemonic == "cmp")
    assert comparison.dst.stride == 2
    h = np.arange(32, dtype=np.float16) % 11
    out = np.zeros(16, np.int32)
    kernel.run(16, 16, h, out)
    assert out.tolist() == (h[:16] < h[16:]).tolist()


@pytest.mark.parametrize(("target", "lanes"), [("xe-lp", 8), ("xe-lpg", 8), ("xe2", 16)])
def test_packed_halves_are_converted_a_register_of_floats_at_a_time(target, lanes):
    source = """#pragma OPENCL EXTENSION cl_khr_fp16 : enable
    kernel void k(global float *f) {
        half x = f[get_global_id(0)];
        f[get_global_id(0)] = x * x;
    }"""
    kernel = checked_kernel(source, target=target, simd=32)
    mixed = (i for i in instructions(kernel) if i.dst and i.dst.type is Type.F and i.sources)
    assert {i.exec_size for i in mixed if i.sources[0].type is Type.HF} == {lanes}
    f = np.arange(32, dtype=np.float32)
    kernel.run(32, 32, f)
    assert f.tolist() == [i * i for i in range(32)]
