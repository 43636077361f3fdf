"""The geometric and common functions."""

import numpy as np
import pytest

from tests.builtins.running import FLOATS, TYPES, assert_same, evaluate


def assert_close(results, expected, dtype):
    tolerance = 8 * np.finfo(dtype).eps
    for (call, result), wanted in zip(results.items(), expected, strict=True):
        np.testing.assert_allclose(result, wanted, tolerance, tolerance, err_msg=call)


@pytest.mark.parametrize("width", ["", 2, 3, 4])
@pytest.mark.parametrize("type", FLOATS)
def test_geometry(type, width):
    x, y = np.random.default_rng(12).uniform(-1, 1, (2, 32, width or 1)).astype(TYPES[type])
    a, b, vector = x.astype(float), y.astype(float), f"{type}{width}"
    length = np.linalg.norm(a, axis=1)
    calls = {"length(x)": type, "distance(x, y)": type, "normalize(x)": vector}
    expected = [length, np.linalg.norm(a - b, axis=1), np.squeeze(a / length[:, None])]
    if type == "float":
        calls |= {f"fast_{call}": result for call, result in calls.items()}
        expected *= 2
    calls["dot(x, y)"] = type
    expected.append((a * b).sum(1))
    if width in (3, 4):
        calls["cross(x, y)"] = vector
        expected.append(np.pad(np.cross(a[:, :3], b[:, :3]), ((0, 0), (0, width - 3))))
    assert_close(evaluate(calls, x=np.squeeze(x), y=np.squeeze(y)), expected, x.dtype)


@pytest.mark.parametrize("type", FLOATS)
def test_lengths_neither_overflow_nor_underflow(type):
    info, inf, nan = np.finfo(TYPES[type]), np.inf, np.nan
    scales = np.array([2.0 ** (info.maxexp - 3), info.smallest_subnormal])
    edges = [[0, -0.0], [-inf, 5], [nan, 1], [inf, nan]]
    x = np.array([*np.outer(scales, [3, 4]), *edges], TYPES[type])
    length, unit = evaluate({"length(x)": type, "normalize(x)": f"{type}2"}, x=x).values()
    assert_same(length[:5], [*(5 * scales), 0, inf, nan])
    np.testing.assert_allclose(unit[:2], [[0.6, 0.8]] * 2, 2 * info.eps)
    assert_same(unit[2:], [[0, -0.0], [-1, 0], [nan, nan], [nan, nan]])


@pytest.mark.parametrize("type", FLOATS)
def test_common_functions_take_scalars_beside_vectors(type):
    x, y = np.random.default_rng(13).uniform(-1, 1, (2, 32, 2)).astype(TYPES[type])
    a, b = x.astype(float), y.astype(float)
    t = np.clip((a + 0.5) / 1.25, 0, 1)
    expected = {
        "degrees(x)": np.degrees(a),
        "radians(x)": np.radians(a),
        f"mix(x, y, ({type})0.25)": a + (b - a) / 4,
        f"smoothstep(({type})-0.5, ({type})0.75, x)": t * t * (3 - 2 * t),
        f"step(({type})0, x)": a >= 0,
        "ldexp(x, 3)": 8 * a,
    }
    results = evaluate(dict.fromkeys(expected, f"{type}2"), x=x, y=y)
    assert_close(results, expected.values(), x.dtype)
