"""A short run of the sweep, and the arguments at which the specification fixes the result."""

import itertools
import math

import numpy as np
import pytest

from tests.builtins.references import FUNCTIONS
from tests.builtins.running import FLOATS, TYPES, assert_same, evaluate, evaluate_one
from tests.builtins.sweep import limit_of, worst_error
from tools import coefficients

INF, NAN, PI = math.inf, math.nan, math.pi


@pytest.mark.parametrize("type", ["float", "double"])
@pytest.mark.parametrize("expression", FUNCTIONS)
def test_error_is_within_the_limit_on_a_rough_math_unit(expression, type):
    ((error, arguments),) = worst_error(expression, type, 400, roughness=(1,))
    assert error <= (limit_of(expression, type) or 16), arguments


@pytest.mark.parametrize("expression", ["x / y", "sqrt(x)", "exp(x)", "pown(x, n)", "sin(x)"])
def test_half_goes_through_float(expression):
    ((error, arguments),) = worst_error(expression, "half", 1000)
    assert error <= limit_of(expression, "half"), arguments


def test_the_coefficients_are_those_that_the_script_derives():
    assert coefficients.HEADER.read_text() == coefficients.header_text()


def odd(cases):
    return [*cases, *((-x, -y) for x, y in cases)]


def even(cases):
    return [*cases, *((-x, y) for x, y in cases)]


_LOGARITHM = [*even([(0.0, -INF)]), (1, 0), (-1, NAN), (-INF, NAN), (INF, INF)]
_EXPONENTIAL = [*even([(0.0, 1)]), (-INF, 0), (INF, INF), (6e4, INF), (-6e4, 0)]
FIXED_RESULTS = {
    "acos": [(1, 0), (-1, PI), *even([(1.5, NAN), (INF, NAN)])],
    "acosh": [(1, 0), (0.5, NAN), (-6e4, NAN), (-INF, NAN), (INF, INF)],
    "acospi": [(1, 0), (0, 0.5), (-1, 1), (2, NAN)],
    "asin": odd([(0.0, 0.0), (1, PI / 2), (1.5, NAN), (INF, NAN)]),
    "asinh": odd([(0.0, 0.0), (INF, INF)]),
    "asinpi": odd([(0.0, 0.0), (1, 0.5), (2, NAN)]),
    "atan": odd([(0.0, 0.0), (INF, PI / 2)]),
    "atanh": odd([(0.0, 0.0), (1, INF), (1.5, NAN), (INF, NAN)]),
    "atanpi": odd([(0.0, 0.0), (INF, 0.5)]),
    "cbrt": odd([(0.0, 0.0), (27, 3), (INF, INF)]),
    "cos": even([(0.0, 1), (INF, NAN)]),
    "cosh": even([(0.0, 1), (6e4, INF), (INF, INF)]),
    "cospi": even([(0.0, 1), (0.5, 0.0), (1.5, 0.0), (1, -1), (6e4, 1), (INF, NAN)]),
    "erf": odd([(0.0, 0.0), (INF, 1)]),
    "erfc": [(0, 1), (INF, 0), (-INF, 2)],
    "exp": _EXPONENTIAL,
    "exp10": _EXPONENTIAL,
    "exp2": [*_EXPONENTIAL, (10, 1024)],
    "expm1": [*odd([(0.0, 0.0)]), (-INF, -1), (6e4, INF), (INF, INF)],
    "lgamma": [(1, 0), (2, 0), (-3, INF), (-50, INF), *even([(0.0, INF), (INF, INF)])],
    "log": _LOGARITHM,
    "log10": [*_LOGARITHM, (1000, 3)],
    "log1p": [*odd([(0.0, 0.0)]), (-1, -INF), (-2, NAN), (-INF, NAN), (INF, INF)],
    "log2": [*_LOGARITHM, (1024, 10)],
    "rsqrt": [*odd([(0.0, INF)]), (4, 0.5), (-1, NAN), (-INF, NAN), (INF, 0)],
    "sin": odd([(0.0, 0.0), (INF, NAN)]),
    "sinh": odd([(0.0, 0.0), (6e4, INF), (INF, INF)]),
    "sinpi": odd([(0.0, 0.0), (1, 0.0), (2, 0.0), (6e4, 0.0), (1.5, -1), (INF, NAN)]),
    "sqrt": [*odd([(0.0, 0.0)]), (9, 3), (-1, NAN), (-INF, NAN), (INF, INF)],
    "tan": odd([(0.0, 0.0), (INF, NAN)]),
    "tanh": odd([(0.0, 0.0), (6e4, 1), (INF, 1)]),
    "tanpi": odd([(0.0, 0.0), (1, -0.0), (2, 0.0), (0.5, INF), (1.5, -INF), (INF, NAN)]),
    "tgamma": [
        *odd([(0.0, INF)]),
        (1, 1),
        (6, 120),
        (-2, NAN),
        (-50, NAN),
        (-INF, NAN),
        (INF, INF),
    ],
}


@pytest.mark.parametrize("type", ["float", "double"])
@pytest.mark.parametrize("name", FIXED_RESULTS)
def test_fixed_results(name, type):
    x, expected = np.array([*FIXED_RESULTS[name], (NAN, NAN)], TYPES[type]).T
    assert_same(evaluate_one(f"{name}(x)", type, x=x), expected.copy(), x)


def _powr(x, y):
    is_undefined = (x < 0) | ((x == 1) & np.isinf(y)) | ((y == 0) & ((x == 0) | np.isinf(x)))
    return np.where(is_undefined | np.isnan(x + 0 * np.sign(y)), NAN, np.power(abs(x), y))


def _rootn(x, n):
    magnitude = np.power(abs(x), 1 / n)
    is_undefined = (n == 0) | ((x < 0) & (n % 2 == 0))
    return np.where(is_undefined, NAN, np.where(n % 2, np.copysign(magnitude, x), magnitude))


@pytest.mark.parametrize("type", FLOATS)
def test_special_pairs_give_what_c99_says(type):
    edges = [sign * x for x in (0.0, 0.5, 1, 2, 3, INF) for sign in (1, -1)] + [NAN]
    x, y = np.array(list(itertools.product(edges, edges))).T
    n = np.nan_to_num(y, posinf=2**31 - 1, neginf=-(2**31)).astype(np.int32)
    with np.errstate(all="ignore"):
        expected = {
            "x / y": x / y,
            "atan2(x, y)": np.arctan2(x, y),
            "atan2pi(x, y)": np.arctan2(x, y) / PI,
            "hypot(x, y)": np.hypot(x, y),
            "pow(x, y)": np.array(
                [np.float64(a) ** np.float64(b) for a, b in zip(x, y, strict=True)]
            ),
            "pown(x, n)": np.power(x, n),
            "powr(x, y)": _powr(x, y),
            "rootn(x, n)": _rootn(x, n),
        }
    dtype = TYPES[type]
    results = evaluate(dict.fromkeys(expected, type), x=x.astype(dtype), y=y.astype(dtype), n=n)
    for expression, result in results.items():
        wanted = expected[expression].astype(dtype)
        is_fixed = ~np.isfinite(wanted) | (wanted == 0) | (abs(wanted) == 1)
        if expression.startswith("atan2"):
            is_fixed |= np.isinf(x) | np.isinf(y) | (x == 0) | (y == 0)
        assert_same(result[is_fixed], wanted[is_fixed], x[is_fixed], y[is_fixed])
        np.testing.assert_allclose(result, wanted, rtol=8 * np.finfo(dtype).eps)


@pytest.mark.parametrize("prefix", ["native", "half"])
def test_the_quick_forms(prefix):
    x, y = np.random.default_rng(2).uniform(0.1, 1.4, (2, 64)).astype(np.float32)
    expected = {
        f"{prefix}_{name}(x)": getattr(np, name)(x)
        for name in ("sin", "cos", "tan", "exp", "exp2", "log", "log2", "log10", "sqrt")
    }
    expected |= {f"{prefix}_exp10(x)": 10**x, f"{prefix}_rsqrt(x)": x**-0.5}
    expected |= {f"{prefix}_recip(x)": 1 / x, f"{prefix}_divide(x, y)": x / y}
    expected[f"{prefix}_powr(x, y)"] = x**y
    for expression, result in evaluate(dict.fromkeys(expected, "float"), x=x, y=y).items():
        np.testing.assert_allclose(result, expected[expression], rtol=1e-5, err_msg=expression)
