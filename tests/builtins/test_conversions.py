"""Every conversion, against exact rational arithmetic."""

import math
from fractions import Fraction

import numpy as np
import pytest

from tests.builtins.running import FLOATS, INTEGERS, TYPES, assert_same, evaluate, random_bits, run

TO_WHOLE = {
    "": math.trunc,
    "_rtz": math.trunc,
    "_rte": round,
    "_rtp": math.ceil,
    "_rtn": math.floor,
}

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def samples(type):
    """Around the powers of two at which some type ends, and at random."""
    rng, dtype = np.random.default_rng(7), TYPES[type]
    powers = [
        sign * 2**n for n in (0, 7, 8, 11, 15, 16, 24, 31, 32, 53, 63, 64) for sign in (1, -1)
    ]
    if type in INTEGERS:
        near = [(power + step) % 2**64 for power in powers for step in (-17, -2, -1, 0, 1, 3)]
        shifted = random_bits(rng, type, 60) >> rng.integers(0, 8 * dtype().itemsize, 60).astype(
            dtype
        )
        return np.concatenate([np.array(near, np.uint64).astype(dtype), shifted])
    near = np.array([float(power + step) for power in powers for step in (-1, -0.5, 0, 0.5)], dtype)
    spread = rng.uniform(-1, 1, 60) * 2.0 ** rng.integers(-30, 40, 60)
    edges = np.array(
        [-0.0, 65519.99, 65520, 2.0**-25, 1e-46, np.nan, np.inf, -np.inf, *spread], dtype
    )
    return np.concatenate([near, np.nextafter(near, dtype(0)), edges, random_bits(rng, type, 40)])


def saturated(x, dtype, to_whole):
    info = np.iinfo(dtype)
    return 0 if x != x else to_whole(min(max(x, int(info.min)), int(info.max)))


def rounded(x, dtype, rounding):
    if x == 0 or not math.isfinite(x):
        return x
    info, exact = np.finfo(dtype), Fraction(x)
    exponent = abs(exact.numerator).bit_length() - exact.denominator.bit_length()
    ulp = Fraction(2) ** (max(exponent, info.minexp) - info.nmant)
    result = abs(TO_WHOLE[rounding or "_rte"](exact / ulp) * ulp)
    if result > float(info.max):
        stays = rounding in ("_rtz", "_rtn" if x > 0 else "_rtp")
        result = info.max if stays else math.inf
    return math.copysign(result, x)


@pytest.mark.parametrize("simd", [8, 16])
@pytest.mark.parametrize("old", TYPES)
def test_to_integers(old, simd):
    x = samples(old)
    forms = [(new, sat, r) for new in INTEGERS for sat in ("", "_sat") for r in TO_WHOLE]
    forms = [form for form in forms if old in FLOATS or form[2] in ("", "_rtp")]
    results = evaluate({f"convert_{''.join(form)}(x)": form[0] for form in forms}, simd=simd, x=x)
    for (new, sat, rounding), result in zip(forms, results.values(), strict=True):
        print(new, sat, rounding)
        expected = np.array(
            [saturated(v, TYPES[new], TO_WHOLE[rounding]) for v in x.tolist()], TYPES[new]
        )
        if sat:
            assert_same(result, expected, x)
        elif old in INTEGERS:
            assert_same(result, x.astype(TYPES[new]), x)
        else:  # out of range, the result is not specified
            info = np.iinfo(TYPES[new])
            fits = [info.min <= v <= info.max for v in x.tolist()]
            assert_same(result[fits], expected[fits], x[fits])


@pytest.mark.parametrize("simd", [8, 16])
@pytest.mark.parametrize("old", TYPES)
def test_to_floats(old, simd):
    x, forms = samples(old), [(new, rounding) for new in FLOATS for rounding in TO_WHOLE]
    results = evaluate({f"convert_{new}{r}(x)": new for new, r in forms}, simd=simd, x=x)
    for (new, rounding), result in zip(forms, results.values(), strict=True):
        print(new, rounding)
        assert_same(result, [rounded(v, TYPES[new], rounding) for v in x.tolist()], x)


@pytest.mark.parametrize("old", ["float", "double"])
def test_storing_halves(old):
    x = samples(old)
    stores = (f"vstore_half{r}(x[i], {n * len(x)} + i, out);" for n, r in enumerate(TO_WHOLE))
    source = f"""kernel void test(global {old} *x, global half *out) {{
        size_t i = get_global_id(0); {"".join(stores)} }}"""
    out = np.zeros((len(TO_WHOLE), len(x)), np.float16)
    run(source, len(x), None, x, out)
    for rounding, result in zip(TO_WHOLE, out, strict=True):
        assert_same(result, [rounded(v, np.float16, rounding) for v in x.tolist()], x)


def test_three_aligned_halves_take_the_room_of_four():
    source = """kernel void test(global half *in, global half *out) {
        vstorea_half3_rtz(vloada_half3(1, in), 1, out);
        vstore_half3(vload_half3(1, in), 3, out);
    }"""
    out = np.zeros(12, np.float16)
    run(source, 1, 1, np.arange(8, dtype=np.float16), out)
    assert out.tolist() == [0, 0, 0, 0, 4, 5, 6, 0, 0, 3, 4, 5]
