"""Generic pointers of any origin."""

import numpy as np
import pytest

import gbetui
from tests.compiler.helpers import checked_kernel
from tests.compiler.random_kernels import trial
from tests.compiler.random_kernels.generic import generate_generic
from tests.language.agreeing import CL2, CL3, assert_agree, assert_gives, on_each_target

N = 40
SIZES = (N, 20)
IDS = np.arange(N, dtype=np.int32)
KINDS = (IDS * 7 // 3 % 3).astype(np.int32)  # 0 is global, 1 local and 2 private

# Each work-item has four ints in each space, and `p` comes out of a table in memory.
OPENING = """
kernel void k(global const int *kinds, global int *heap, global int *out) {
    int i = get_global_id(0), kind = kinds[i];
    local int shared[20][4];
    int own[4];
    int *table[3] = {heap + 4 * i, shared[get_local_id(0)], own};
    for (int s = 0; s < 3; s++)
        for (int n = 0; n < 4; n++)
            table[s][n] = 100 * s + 10 * n + i;
    int *p = table[kind];
"""
FIRST = 100 * KINDS + IDS
CASES = {
    "loads": ("out[i] = p[1] + p[kind];", 2 * FIRST + 10 + 10 * KINDS),
    "stores": (
        "p[2] = -1; out[i] = (own[2] < 0) * 4 + (table[1][2] < 0) * 2 + (heap[4 * i + 2] < 0);",
        1 << KINDS,
    ),
    "order with direct accesses": (
        "own[kind] = 1; int a = p[2]; p[2] = 5; out[i] = own[2 * (kind > 0)] * 1000 + a;",
        np.choose(KINDS, [1020 + IDS, 220_120 + 1001 * IDS, 5001]),
    ),
    "bytes": ("((char *)p)[5] = 1; out[i] = p[1] & 0xFF00;", np.full(N, 256)),
    "casts": (
        "out[i] = (to_global(p) == heap + 4 * i)"
        "+ 2 * (to_local(p) != 0) + 4 * (to_private(p) != 0);",
        1 << KINDS,
    ),
    "reading through casts": (
        "out[i] = to_local(p) ? to_local(p)[1]: to_global(p) ? to_global(p)[2] : to_private(p)[3];",
        FIRST + np.choose(KINDS, [20, 10, 30]),
    ),
    "null": (
        "int *q = kind ? p : NULL;"
        "out[i] = !q + 2 * (!to_local(q) && !to_global(q) && !to_private(q));",
        3 * (KINDS == 0),
    ),
    "fences": ("out[i] = get_fence(p) == CLK_LOCAL_MEM_FENCE || kind == 2;", KINDS > 0),
    "comparisons": (
        "out[i] = (p == own) + 2 * (p == table[1]) + 4 * (p + 3 > p) + 8 * (int)(&p[3] - p);",
        28 + np.choose(KINDS, [0, 2, 1]),
    ),
    "integers": ("out[i] = *(int *)((uintptr_t)p + 4 * kind);", FIRST + 10 * KINDS),
    "vectors": (
        "vstore2(vload2(1, p).yx, 0, p); out[i] = p[0] - p[1] + p[2];",
        FIRST + 30,
    ),
    "second results": ("frexp(40.0f, p + 1); out[i] = p[1];", np.full(N, 6)),
    "structs": (
        "typedef struct { int a[3]; } S; *(S *)table[(kind + 1) % 3] = *(S *)p;"
        "out[i] = table[(kind + 1) % 3][2];",
        FIRST + 20,
    ),
    "atomics": (
        "if (kind < 2) atomic_fetch_add((atomic_int *)p, 3); out[i] = *p;",
        FIRST + 3 * (KINDS < 2),
    ),
}


def arguments():
    return [KINDS, np.zeros(4 * N, np.int32), np.zeros(N, np.int32)]


@on_each_target
@pytest.mark.parametrize("case", CASES)
def test_a_pointer_into_any_space(case, target, tmp_path):
    body, wanted = CASES[case]
    witnesses = () if "casts" in case else ("ocloc",)  # which takes a private pointer for global
    source = f"{OPENING}{body}\n}}"
    assert_agree(source, SIZES, arguments(), [wanted], target, tmp_path, witnesses=witnesses)


@pytest.mark.parametrize("options", [CL3, f"{CL2} -cl-opt-disable"])
def test_a_choice_between_global_and_private(options):
    source = """kernel void k(global const int *kinds, global int *heap, global int *out) {
        int i = get_global_id(0), own[2] = {i, i}, *p = kinds[i] ? (int *)own : heap + 2 * i;
        p[1] = 3; int before = own[kinds[i] & 1]; own[1] = 9;
        out[i] = 1000 * p[1] + before;
    }"""
    wanted = np.choose(KINDS, [3000 + IDS, 9003, 9000 + IDS])
    assert_gives(checked_kernel(source, options), SIZES, arguments(), [wanted], check=True)


@pytest.mark.parametrize("seed", [0, 1, 2, 11])
def test_a_random_kernel_agrees_with_pocl(seed):
    """The last is built without optimisation. So is seed 3, on which PoCL 3.1 crashes."""
    assert trial.problem(generate_generic(seed), seed, widths=(16,)) is None


def test_a_traced_pointer_costs_nothing():
    source = """
    float pick(const SPACE float *p) { return vload2(1, p).y + p[9]; }
    kernel void k(global float *x) { x[0] = pick(x + get_global_id(0)); }"""
    named, generic = (
        gbetui.compile(source, f"{CL2} -DSPACE={space}")["k"].listing("asm")
        for space in ("global", "generic")
    )
    assert named == generic


def test_a_kernel_without_local_pointers_does_not_test_for_them():
    source = "kernel void k(global int *o, global int *a) { int *r[2] = {a, o}; *o = *r[*a & 1]; }"
    text = gbetui.compile(source, CL2)["k"].listing("gbe")
    assert "LOAD.int32.global" in text and ".local" not in text


@pytest.mark.parametrize(("kind", "name"), [(0, "heap"), (1, "shared"), (2, "own")])
def test_a_stray_access_names_its_array(kind, name):
    kernel = checked_kernel(f"{OPENING}out[i] = p[-400];\n}}", CL2)
    kinds = np.full(N, kind, np.int32)
    (finding,) = kernel.run(*SIZES, kinds, *arguments()[1:], check=True).findings
    assert finding.rule == "out-of-bounds" and f"read of {name}[" in finding.message
