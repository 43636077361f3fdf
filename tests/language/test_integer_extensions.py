"""cl_khr_extended_bit_ops and cl_khr_integer_dot_product, against Python's integers."""

import numpy as np
import pytest

from tests.builtins.running import evaluate, evaluate_one, random_bits


@pytest.mark.parametrize("type", ["char", "ushort", "int", "ulong"])
def test_bit_fields(type):
    random = np.random.default_rng(0)
    x, y = random_bits(random, type, (2, 64))
    bits = 8 * x.itemsize
    at = np.uint32([0, 0, bits, *random.integers(0, bits + 1, 61)])
    n = np.uint32([bits, 0, 0, *random.integers(0, bits + 1 - at[3:].astype(int))])
    calls = ["insert(x, y, at, n)", "extract_unsigned(x, at, n)", "extract_signed(x, at, n)"]
    expressions = [*(f"bitfield_{call}" for call in calls), "bit_reverse(x)"]
    results = evaluate(dict.fromkeys(expressions, type), x=x, y=y, at=at, n=n)
    whole = (1 << bits) - 1
    for row in zip(*(each.tolist() for each in (x, y, at, n, *results.values())), strict=True):
        base, insert, offset, count, *got = row
        low = (1 << count) - 1
        field = base >> offset & low
        inserted = base & ~(low << offset) | (insert & low) << offset
        signed = field - (2 * field >> count << count)
        wanted = [inserted, field, signed, int(f"{base & whole:0{bits}b}"[::-1], 2)]
        assert [each & whole for each in got] == [each & whole for each in wanted]


@pytest.mark.parametrize("signs", ["uu", "ss", "us", "su"])
def test_dot_products(signs):
    random = np.random.default_rng(1)
    x, y = (random_bits(random, {"u": "uchar", "s": "char"}[each], (64, 4)) for each in signs)
    type = "uint" if signs == "uu" else "int"
    limits = np.iinfo(f"{type}32")
    total = np.array([limits.max - 9000, limits.min + 9000] * 32, f"{type}32")
    products = (x.astype(int) * y).sum(axis=1)
    clamped = np.clip(products + total, limits.min, limits.max)
    packed = f"4x8packed_{signs}_{type}(as_uint(x), as_uint(y)"
    for expression, wanted in {
        "dot(x, y)": products,
        "dot_acc_sat(x, y, total)": clamped,
        f"dot_{packed})": products,
        f"dot_acc_sat_{packed}, total)": clamped,
    }.items():
        assert evaluate_one(expression, type, x=x, y=y, total=total).tolist() == wanted.tolist()
