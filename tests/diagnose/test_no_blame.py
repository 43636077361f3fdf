"""With no fault no pass is named: not for rounding, nor for what the kernel leaves open."""

import numpy as np
import pytest

import gbetui
from backend.diagnose.bisect import BisectProgress
from backend.diagnose.fusion import Fusions
from backend.diagnose.verdict import State, VerdictKind
from tests.compiler.helpers import build_of, noise
from tests.compiler.samples import each_sample_kernel, sizes_and_arguments
from tests.diagnose.helpers import bisect_build, bisected, built
from tests.diagnose.random_kernels import verdict_on


def judged(body, type="int", dtype=np.int32, data=None, size=64, **settings):
    """The body starts at line 2."""
    source = f"kernel void k(global {type} *a, global {type} *out) {{ int i = get_global_id(0);\n"
    a = np.arange(256, dtype=dtype) if data is None else data
    return bisected(source + body + "}", (size, 32), a, np.zeros_like(a), **settings)


def line(verdict):
    return verdict.evidence.instruction.origin.location.line


@each_sample_kernel
def test_a_sample_is_the_same_after_every_pass(path, name):
    sizes, args = sizes_and_arguments(path, name)
    verdict = bisect_build(build_of(gbetui.load(path)[name]), sizes, *args)
    assert verdict.kind is VerdictKind.SAME and State.NOT_RUN not in dict(verdict.passes).values()


@pytest.mark.parametrize("seed", [0, 3, 5, 10])
def test_a_random_kernel_is_the_same_after_every_pass(seed):
    assert verdict_on(seed).kind is VerdictKind.SAME


FUSING = """float x = a[i], y = a[i + 64], z = a[i + 128];
float p = x * y + z, q = x * y - z * y, r = z - x * x, s = -(y * y) + x * z, t = x * y + z;
for (int k = 0; k < 3; k++) s = s * x - y;
out[4 * i] = p; out[4 * i + 1] = q; out[4 * i + 2] = r - t; out[4 * i + 3] = s;"""


@pytest.mark.parametrize(
    "options", ["", "-cl-opt-disable", "-cl-mad-enable", "-cl-fast-relaxed-math"]
)
def test_fusion_is_followed(options, monkeypatch):
    data = np.random.default_rng(0).standard_normal(256).astype(np.float32)
    assert judged(FUSING, "float", data=data, options=options).kind is VerdictKind.SAME
    monkeypatch.setattr(Fusions, "of", lambda *_: {})
    assert judged(FUSING, "float", data=data, options=options).blamed == "select_instructions"


def test_the_bits_of_a_nan_and_the_sign_of_a_least_zero_are_free():
    data = np.tile(np.float32([np.nan, 0, -0.0, np.inf]), 64)
    body = "out[i] = a[i + 3] - a[i] * a[i + 1]; out[i + 64] = fmin(0.0f, a[i]) + -a[i + 2];"
    assert judged(body, "float", data=data, options="-cl-opt-disable").kind is VerdictKind.SAME


@pytest.mark.parametrize(
    "body",
    [
        "atomic_add(out + i % 3, i); atomic_max(out + 3, a[i]);",
        "out[0] = 1;",
        "int seen; do seen = out[0]; while (atomic_cmpxchg(out, seen, seen + i) != seen);",
        'printf("%d %f,", i, i / 3.0f); if (i & 1) printf("odd"); else printf("%s\\n", "even");',
        "a[i] = -i; barrier(CLK_GLOBAL_MEM_FENCE); out[i] = a[i ^ 31];",
        "local long n; if (!(i & 31)) n = 0; barrier(1); atom_add(&n, i); barrier(1); out[i] = n;",
        "int t = i; while (t % 5) t++; out[i] = sub_group_reduce_add(t);",
    ],
)
def test_sharing_that_leaves_no_trace_is_bisected(body):
    assert judged(body).kind is VerdictKind.SAME


@pytest.mark.parametrize(
    "body",
    [
        "out[atomic_inc(a)] = i;",
        "out[0] = i;",
        "a[i] = a[i + 1];",
        "out[0] += 1 + i;",
        "atomic_xchg(out, i);",
        "atomic_add(out, 1); atomic_or(out, i);",
        "local int t[32]; t[i & 31] = i; out[i] = t[31 - (i & 31)];",
    ],
)
def test_a_result_that_depends_on_order_is_reported_as_such(body):
    verdict = judged(body)
    assert (verdict.kind, verdict.blamed, line(verdict)) == (VerdictKind.ORDER_DEPENDENT, None, 2)


def test_a_race_between_the_lanes_of_one_thread_counts():
    assert judged("if (i < 2) out[0] = i + 1;", size=32).kind is VerdictKind.ORDER_DEPENDENT


@pytest.mark.parametrize(
    ("body", "detail"),
    [
        ("out[i] = a[i - 1];", "work-item 0 reads a[-1], which is out of bounds"),
        ("out[i * 5] = 1;", "work-item 52 writes out[260], which is out of bounds"),
        ("out[i] = *(global int *)((global char *)a + i);", "byte 1 of a, which is not aligned"),
        ("if (i != 40) barrier(1); out[i] = 1;", "work-item 40 does not reach this barrier"),
        ("out[i] = ((long)a[i] << 33) / a[i % 7] >> 3;", "an integer division by zero"),
    ],
)
def test_undefined_behaviour_is_reported_as_such(body, detail):
    verdict = judged(body)
    assert (verdict.kind, line(verdict)) == (VerdictKind.UNDEFINED, 2)
    assert detail in verdict.details[0]


def test_an_endless_loop_ends_at_the_step_limit():
    verdict = judged("while (((volatile global int *)a)[i] == 5);", step_limit=5000)
    assert verdict.kind is VerdictKind.UNFINISHED
    assert verdict.details == ("work-item 5 is still running after 5,000 instructions",)


def test_a_stop_is_obeyed_in_the_middle_of_a_run():
    class Impatient(BisectProgress):
        looks = 0
        stop_requested = property(lambda self: self.look() > 300, lambda *_: None)

        def look(self):
            self.looks += 1
            return self.looks

    build = built("kernel void k(volatile global int *p) { while (!*p); }")
    verdict = bisect_build(build, (1, 1), np.zeros(1, np.int32), progress=(progress := Impatient()))
    assert verdict.kind is VerdictKind.STOPPED and progress.looks == 301


def test_one_array_may_be_passed_twice_and_a_pointer_may_be_null():
    source = "kernel void k(global int *a, global int *b, global int *c) {"
    source += "int i = get_global_id(0); a[i] = 5; if (!c) b[i] += a[i]; }"
    twice = noise(32, np.int32)
    assert bisected(source, (32, 16), twice, twice, None).kind is VerdictKind.SAME
