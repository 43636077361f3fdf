"""The builtins that take pointers."""

import numpy as np
import pytest

from tests.builtins.running import TYPES, build, run


@pytest.mark.parametrize(
    ("type", "width", "room"), [("char", "", 1), ("float", 3, 4), ("long", 2, 2)]
)
def test_a_group_copies_in_and_out(type, width, room):
    source = f"""kernel void test(global {type}{width} *in, global {type}{width} *out) {{
        local {type}{width} tile[90];
        prefetch(in, 4);
        event_t event = async_work_group_copy(tile, in, 50, 0);
        event = async_work_group_strided_copy(tile + 50, in + 1, 40, 3, event);
        wait_group_events(1, &event);
        event_t events[2] = {{
            async_work_group_strided_copy(out, tile + 45, 45, 2, 0),
            async_work_group_copy(out + 90, tile, 10, 0),
        }};
        wait_group_events(2, events);
    }}"""
    values = np.random.default_rng(14).integers(1, 99, (128, room)).astype(TYPES[type])
    out, expected = np.zeros((2, 100, room), values.dtype)
    run(source, (5, 4, 2), (5, 4, 2), values, out)
    tile = np.concatenate([values[:50], values[1:121:3]])
    expected[:90:2], expected[90:] = tile[45:], tile[:10]
    assert (out == expected)[:, : width or 1].all()


@pytest.mark.parametrize("options", [(), ("-cl-opt-disable",), ("-cl-std=CL2.0",)])
def test_second_results_reach_every_address_space(options):
    source = """kernel void test(global float3 *x, global float3 *out, global int3 *exponents) {
        local float3 shared[1];
        float3 own, many[2] = {0, 0};
        int which = x[0].x > 0;
        out[0] = sincos(x[0], &own) + frexp(x[0], exponents);
        out[1] = own;
        modf(x[0], shared);
        fract(-x[0], &many[which]);
        out[2] = shared[0] + 10 * many[1];
    }"""
    x, out = np.array([1.5, 2.25, -7.5, 0], np.float32), np.zeros((3, 4), np.float32)
    exponents = np.zeros(4, np.int32)
    run(source, 1, 1, x, out, exponents, options=options)
    expected = [np.sin(x) + np.frexp(x)[0], np.cos(x), np.trunc(x) + 10 * np.floor(-x)]
    np.testing.assert_allclose(out[:, :3], np.array(expected)[:, :3], 1e-6)
    assert exponents.tolist() == [1, 2, 3, 0]


@pytest.mark.parametrize(
    ("body", "expected", "needs_memory"),
    [
        ("float w; a[0] = modf(a[0], &w); a[1] = w;", [0.5, 2], False),
        ("float2 w; modf(vload2(0, a), &w); a[0] = w.y;", [7, 7.25], False),
        (
            "float w; for (int n = 0; n < a[0]; n++) { modf(a[1], &w); a[1] += w; }",
            [2.5, 56.25],
            False,
        ),
        ("float w = 9; if (a[0] > 3) modf(a[1], &w); a[0] = w;", [9, 7.25], False),
        (
            "float w = 9; for (int n = 0; n < a[0]; n++) { a[1] += w; modf(a[0], &w); }",
            [2.5, 20.25],
            True,
        ),
        (
            "local float t[2]; event_t e = async_work_group_copy(t, a, 2, 0);"
            "wait_group_events(1, &e); a[0] = t[1];",
            [7.25, 7.25],
            False,
        ),
    ],
)
def test_a_variable_that_only_a_builtin_writes_needs_no_memory(body, expected, needs_memory):
    source, a = f"kernel void test(global float *a) {{ {body} }}", np.array([2.5, 7.25], np.float32)
    run(source, 1, 1, a)
    assert a.tolist() == expected
    assert bool(build(source).allocated.interface.private_memory) == needs_memory


def test_linear_ids():
    source = """kernel void test(global uint *out) {
        out[get_global_linear_id()] = get_local_linear_id();
    }"""
    out = np.zeros((2, 6, 4), np.uint32)
    run(source, (4, 6, 2), (2, 3, 2), out, options=["-cl-std=CL2.0"])
    assert (out == np.tile(np.arange(12).reshape(2, 3, 2), (1, 2, 2))).all()
