"""What a call turns into: an instruction, labelled library code, or a refusal."""

import numpy as np
import pytest

from backend.base.errors import Error
from backend.isa.instruction import instructions_of
from backend.isa.printer import format_instruction
from tests.builtins.running import assert_same, build, evaluate

RELAXED = ["-cl-fast-relaxed-math"]


def code_of(expression, type="float", options=()):
    source = f"""kernel void test(global {type} *a, global {type} *b) {{
        size_t i = get_local_id(0);
        {type} x = a[i], y = b[i];
        a[i] = {expression};
    }}"""
    return instructions_of(build(source, options, simd=8).allocated.code)


@pytest.mark.parametrize(
    ("expression", "type", "options", "text"),
    [
        ("sqrt(x)", "float", (), "math.sqt"),
        ("rsqrt(x)", "float", (), "math.rsqt"),
        ("exp2(x)", "float", (), "math.exp"),
        ("floor(x)", "float", (), "rndd"),
        ("clamp(x, 0.0f, 1.0f)", "float", (), "(sat)"),
        ("clz(x)", "uint", (), "lzd"),
        ("popcount(x)", "uint", (), "cbit"),
        ("convert_int_sat(as_uint(x))", "int", (), "(sat)"),
        ("x / 3", "float", (), "math.fdiv"),
        ("pow(x, 2)", "float", (), "mul"),
        ("pown(x, 2)", "float", (), "mul"),
        ("1 / x", "float", (), "math.inv"),
        ("sin(x)", "float", RELAXED, "math.sin"),
    ],
)
def test_gens_own_instruction_is_used_and_the_library_left_alone(expression, type, options, text):
    code = code_of(expression, type, options)
    assert not any(i.origin.builtin for i in code)  # which names the library's routine
    assert sum(text in format_instruction(i) for i in code) == 1
    assert len(code) <= len(code_of("x + x", type)) + 2  # a constant, and a pause after `math`


@pytest.mark.parametrize(
    ("expression", "options"), [("x / y", RELAXED), ("native_divide(x, y)", ())]
)
def test_a_division_that_may_be_rough_is_not_scaled(expression, options):
    assert not any(i.origin.builtin for i in code_of(expression, options=options))


def test_extreme_constant_divisors_are_scaled():
    x = np.array([2.0**-140, 3 * 2.0**126], np.float32)
    calls = {"x / 0x1.8p-145f": "float", "x / 0x1.8p127f": "float"}
    by_tiny, by_huge = evaluate(calls, x=x).values()
    np.testing.assert_allclose([by_tiny[0], by_huge[1]], [64 / 3, 1], 2e-7)


@pytest.mark.parametrize(("expression", "name"), [("tanh(x)", "tanh"), ("x / y", "divide")])
def test_library_code_belongs_to_the_call(expression, name):
    """Also that of the builtins which it calls in turn."""
    inlined = [i.origin for i in code_of(expression) if i.origin.builtin]
    assert len(inlined) > 4
    assert {(origin.builtin, origin.location.line) for origin in inlined} == {(name, 4)}


def test_a_users_own_definition_wins():
    source = """
        __attribute__((overloadable, noinline)) float cbrt(float x) { return x + 1; }
        kernel void test(global float *a) { a[0] = cbrt(a[0]); }"""
    assert not any(i.origin.builtin for i in instructions_of(build(source).allocated.code))


@pytest.mark.parametrize(
    ("declaration", "message"),
    [
        ("float mine(float);", "mine is declared but never defined"),
        ("float shuffle(float);", "shuffle is declared but never defined"),
        ("float select(float);", "select is declared but never defined"),
        ("float fma(float);", "fma is declared but never defined"),
        ("float vload4(float);", "vload4 is declared but never defined"),
        ("__attribute__((overloadable)) float hypot(float);", "hypot is not supported"),
    ],
)
def test_a_function_with_no_body_is_refused_at_its_call(declaration, message):
    name = message.split()[0]
    with pytest.raises(Error, match=message) as raised:
        build(f"{declaration}\nkernel void test(global float *a) {{ a[0] = {name}(a[0]); }}")
    assert raised.value.location.line == 2
    assert "internal" not in raised.value.message


@pytest.mark.parametrize("other", [r"b\\t", "%p"])
def test_a_format_chosen_at_run_time_is_refused_if_it_could_print_wrongly(other):
    source = """kernel void test(constant char *a) {{
        for (constant char *f = "a"; *a; a++, f = *a & 1 ? f : "{}") printf(f, a);
    }}""".format
    assert build(source("b")).allocated
    with pytest.raises(Error, match="format must be a literal") as raised:
        build(source(other))
    assert raised.value.location.line == 2


@pytest.mark.parametrize("type", ["float", "double"])
def test_clangs_own_builtins(type):
    dtype, f = np.dtype(type.replace("float", "float32")), "f" * (type == "float")
    x, y = np.array([[0.5, 2.5, -3.5, -0.0, 7], [2, np.nan, 1.25, 0, -3]], dtype)
    with np.errstate(all="ignore"):
        expected = {
            f"__builtin_copysign{f}(x, y)": np.copysign(x, y),
            f"__builtin_ldexp{f}(x, 3)": 8 * x,
            f"__builtin_round{f}(x)": [1, 3, -4, 0, 7],
            f"__builtin_lround{f}(x)": [1, 3, -4, 0, 7],
            f"__builtin_lrint{f}(x)": np.rint(x),
            f"__builtin_nearbyint{f}(x)": np.rint(x),
            f"__builtin_fmod{f}(x, y)": np.fmod(x, y),
            f"__builtin_sin{f}(x)": np.sin(x),
            f"__builtin_atan2{f}(x, y)": np.arctan2(x, y),
            f"__builtin_cbrt{f}(x)": np.cbrt(x),
            f"__builtin_pow{f}(x, y)": x**y,
            f"__builtin_powi{f}(x, (int)x)": x ** np.trunc(x),
            f"({{ int e; __builtin_frexp{f}(x, &e) + e; }})": sum(np.frexp(x)),
            f"({{ {type} w; __builtin_modf{f}(x, &w) - w; }})": np.subtract(*np.modf(x)),
            "__builtin_elementwise_maximum(x, y)": np.maximum(x, y),
            f"__builtin_reduce_min(({type}2)(x, y))": np.fmin(x, y),
        }
    for call, result in evaluate(dict.fromkeys(expected, type), x=x, y=y).items():
        np.testing.assert_allclose(result, expected[call], 4 * np.finfo(dtype).eps, err_msg=call)
    (least,) = evaluate({"__builtin_elementwise_minimum(x, y)": type}, x=x, y=y).values()
    assert_same(least, [0.5, np.nan, -3.5, -0.0, -3])
