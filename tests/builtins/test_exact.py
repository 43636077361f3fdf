"""The float functions that have one right answer, bit for bit against numpy and Python."""

import itertools
import math
from fractions import Fraction

import numpy as np
import pytest

from tests.builtins.running import FLOATS, TYPES, assert_same, evaluate, evaluate_one, random_bits

ROUNDED = ["-cl-fp32-correctly-rounded-divide-sqrt"]

pytestmark = [
    pytest.mark.parametrize("type", FLOATS),
    pytest.mark.filterwarnings("ignore::RuntimeWarning"),
]


def pairs(type, count=4000):
    """All pairs of edges, then random bits, denormals and small numbers in every combination."""
    dtype, info, rng = TYPES[type], np.finfo(TYPES[type]), np.random.default_rng(3)
    edges = [0, 0.5, np.nextafter(dtype(0.5), dtype(0)), 1, 1.5, 2.5, 3, 2.0**info.nmant + 1]
    edges += [2 - info.eps, info.smallest_subnormal, info.tiny, info.max, np.inf, np.nan]
    edges = [sign * dtype(x) for x in edges for sign in (1, -1)]

    def mixture():
        tiny = rng.uniform(-4, 4, count).astype(dtype) * info.tiny
        small = rng.integers(-64, 64, count) / 4, rng.uniform(-9, 9, count)
        parts = [random_bits(rng, type, count), tiny, *(each.astype(dtype) for each in small)]
        values = rng.permutation(np.concatenate(parts))
        # Every NaN is made quiet, since numpy's fmax minds signalling ones.
        return np.where(np.isnan(values), dtype(np.nan), values)

    x, y = np.array(list(itertools.product(edges, edges)), dtype).T
    return np.concatenate([x, mixture()]), np.concatenate([y, mixture()])


def check(expected, type, options=(), simd=None, **inputs):
    for expression, result in evaluate(
        dict.fromkeys(expected, type), options, simd, **inputs
    ).items():
        print(expression)
        assert_same(result, expected[expression], *inputs.values())


@pytest.mark.parametrize("simd", [8, 16])
def test_division_and_root_are_correctly_rounded(type, simd):
    x, y = pairs(type, 20_000)
    check({"x / y": x / y, "sqrt(x)": np.sqrt(x)}, type, ROUNDED, simd, x=x, y=y)


def test_quotients_next_to_a_tie(type):
    """Both among normal numbers and where a denormal result is rounded at a higher bit."""
    dtype, info, rng = TYPES[type], np.finfo(TYPES[type]), np.random.default_rng(4)
    y = rng.uniform(1, 2, 40_000).astype(dtype) * dtype(2 ** (info.nmant + 1))
    ties = rng.integers(0, 2 ** rng.integers(1, info.nmant + 2, len(y))).astype(np.longdouble) + 0.5
    x = (ties * y * info.smallest_subnormal).astype(dtype)
    check({"x / y": x / y}, type, ROUNDED if type == "float" else (), x=x, y=y)


def test_rounding_to_whole_numbers(type):
    x, _ = pairs(type)
    away = np.trunc(x) + np.copysign(abs(x - np.trunc(x)) >= 0.5, x).astype(x.dtype)
    expected = {f"{name}(x)": getattr(np, name)(x) for name in ("floor", "ceil", "rint", "trunc")}
    check(expected | {"round(x)": away}, type, x=x)


def test_functions_of_two_numbers(type):
    x, y = pairs(type)
    both_zero = (x == 0) & (y == 0)  # either may come out as the larger
    x, y = x[~both_zero], y[~both_zero]
    expected = {
        "fmod(x, y)": np.fmod(x, y),
        "nextafter(x, y)": np.nextafter(x, y),
        "copysign(x, y)": np.copysign(x, y),
        "fdim(x, y)": np.where(x <= y, 0, x - y),
        "fmax(x, y)": np.fmax(x, y),
        "maxmag(x, y)": np.select([abs(x) > abs(y), abs(y) > abs(x)], [x, y], np.fmax(x, y)),
        "minmag(x, y)": np.select([abs(x) < abs(y), abs(y) < abs(x)], [x, y], np.fmin(x, y)),
        "step(x, y)": ~(y < x),
        "sign(x)": np.where(x == 0, x, np.nan_to_num(np.sign(x))),
        f"clamp(x, ({type})0, ({type})1) + 0": np.fmin(np.fmax(x, 0), 1) + 0,
    }
    check(expected, type, x=x, y=y)


def with_second(call, first_type, second_type):
    """Expressions for both results of a call that writes to `second`."""
    return {
        f"({{ {second_type} second; {call}; }})": first_type,
        f"({{ {second_type} second; {call}; second; }})": second_type,
    }


def test_remainder_and_quotient(type):
    def remquo(x, y):
        if not math.isfinite(x) or math.isnan(y) or y == 0:
            return math.nan, 0
        quotient = round(Fraction(x) / Fraction(y)) if math.isfinite(y) else 0
        return math.remainder(x, y), abs(quotient) % 128 * (-1 if quotient < 0 else 1)

    x, y = pairs(type, 1000)
    remainders, quotients = zip(*map(remquo, x.tolist(), y.tolist()), strict=True)
    calls = with_second("remquo(x, y, &second)", type, "int") | {"remainder(x, y)": type}
    results = evaluate(calls, x=x, y=y).values()
    for result, expected in zip(results, (remainders, quotients, remainders), strict=True):
        assert_same(result, expected, x, y)


def test_taking_numbers_apart(type):
    x, _ = pairs(type)
    is_usual, (mantissa, exponent) = np.isfinite(x) & (x != 0), np.frexp(x)
    below_one = np.nextafter(x.dtype.type(1), x.dtype.type(0))
    fraction = np.where(
        np.isinf(x) | (x == 0), np.copysign(0, x), np.minimum(x - np.floor(x), below_one)
    )
    calls = with_second("frexp(x, &second)", type, "int") | {"ilogb(x)": "int", "logb(x)": type}
    calls |= with_second("modf(x, &second)", type, type) | with_second(
        "fract(x, &second)", type, type
    )
    expected = [
        mantissa,
        exponent * is_usual,
        np.select([is_usual, x == 0], [exponent - 1, -(2**31)], 2**31 - 1),
        np.select([is_usual, x == 0], [exponent - 1, -np.inf], abs(x)),
        *np.modf(x),
        fraction,
        np.floor(x),
    ]
    for result, wanted in zip(evaluate(calls, x=x).values(), expected, strict=True):
        assert_same(result, wanted, x)


def test_ldexp_rounds_once(type):
    (x, _), rng, span = pairs(type), np.random.default_rng(6), np.finfo(TYPES[type]).maxexp
    n = rng.integers(-3 * span, 3 * span, len(x), np.int32) >> rng.integers(0, 8, len(x), np.int32)
    n[::50], n[1::50] = 2**31 - 1, -(2**31)
    assert_same(evaluate_one("ldexp(x, n)", type, x=x, n=n), np.ldexp(x, n), x, n)


def test_relations_give_one_in_a_scalar_and_all_ones_in_a_vector(type):
    x, y = pairs(type, 100)
    unordered = np.isnan(x) | np.isnan(y)
    expected = {
        "isequal(x, y)": x == y,
        "isnotequal(x, y)": x != y,
        "isgreater(x, y)": x > y,
        "isgreaterequal(x, y)": x >= y,
        "isless(x, y)": x < y,
        "islessequal(x, y)": x <= y,
        "islessgreater(x, y)": (x < y) | (x > y),
        "isordered(x, y)": ~unordered,
        "isunordered(x, y)": unordered,
        "isfinite(x)": np.isfinite(x),
        "isinf(x)": np.isinf(x),
        "isnan(x)": np.isnan(x),
        "isnormal(x)": np.isfinite(x) & (abs(x) >= np.finfo(x.dtype).tiny),
        "signbit(x)": np.signbit(x),
    }
    check(expected, "int", x=x, y=y)
    masks = {
        expression: -holds.astype(int).reshape(-1, 2) for expression, holds in expected.items()
    }
    mask_type = {"half": "short2", "float": "int2", "double": "long2"}[type]
    check(masks, mask_type, x=x.reshape(-1, 2), y=y.reshape(-1, 2))


def test_nan_keeps_its_code(type):
    codes = np.arange(8, dtype=f"u{np.dtype(TYPES[type]).itemsize}")
    result = evaluate_one("nan(code)", type, code=codes)
    assert np.isnan(result).all()
    assert_same(result.view(codes.dtype) & 7, codes)
