"""The values that C11's atomic functions give."""

import numpy as np
import pytest

import gbetui
from tests.builtins.running import TYPES
from tests.language.agreeing import CL2, CL3, assert_agree, on_each_target, skip_without

N = 24
PRAGMAS = """
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable
"""
ORDERS = {
    "": "",
    "relaxed": ", memory_order_relaxed, memory_scope_work_group",
    "run time": ", in[0] ? memory_order_seq_cst : memory_order_relaxed",
}


def _values(type):
    dtype = np.dtype(TYPES[type])
    numbers = np.random.default_rng(3).integers(-50, 50, N)
    return (numbers * (1 + (1 << 35)) if type.endswith("long") else numbers).astype(dtype)


def _source(type, space, steps):
    """Each work-item takes the steps on an atomic of its own, and stores what each gives."""
    place = "cells + i" if space == "global" else "shared + i"
    stores = "\n".join(f"out[{n} * {N} + i] = {step};" for n, step in enumerate(steps))
    return f"""{PRAGMAS}
    kernel void k(global const {type} *in, global atomic_{type} *cells, global {type} *out) {{
        local atomic_{type} shared[{N}];
        int i = get_global_id(0);
        {type} x = in[i], y = in[{N - 1} - i], seen = y + 1;
        volatile {space} atomic_{type} *a = {place};
        atomic_init(a, x);
        {stores}
    }}"""


@on_each_target
@pytest.mark.parametrize(
    ("type", "space", "order"),
    [
        ("int", "global", ""),
        ("uint", "local", "run time"),
        ("long", "local", "relaxed"),
        ("ulong", "global", "relaxed"),
    ],
)
def test_integers(type, space, order, target, tmp_path):
    tail = ORDERS[order]
    suffix = "_explicit" if tail else ""
    x = _values(type)
    y = x[::-1]
    functions = {
        "add": np.add,
        "max": np.maximum,
        "xor": np.bitwise_xor,
        "min": np.minimum,
        "sub": np.subtract,
        "or": np.bitwise_or,
        "and": np.bitwise_and,
    }
    steps, wanted, held = [], [], x
    for n, (name, function) in enumerate(functions.items()):
        steps.append(f"atomic_fetch_{name}{suffix}(a, in[(i + {n + 1}) % {N}]{tail})")
        wanted.append(held)
        held = function(held, np.roll(x, -n - 1))
    steps.append(f"atomic_exchange{suffix}(a, y{tail})")
    steps.append("atomic_compare_exchange_strong(a, &seen, x)")
    steps.append("seen")
    steps.append("atomic_compare_exchange_strong(a, &seen, x)")
    steps.append(f"atomic_load{suffix}(a{tail})")
    steps.append(f"(atomic_store{suffix}(a, x + y{tail}), atomic_load(a))")
    wanted += [held, 0 * x, y, 0 * x + 1, x, x + y]
    args = [x, 0 * x, np.zeros((len(steps), N), x.dtype)]
    # ocloc crashes on an order that is not a constant.
    witnesses = {"": ("ocloc", "pocl"), "relaxed": ("ocloc",), "run time": ()}[order]
    source = _source(type, space, steps)
    assert_agree(source, (N, N), args, [np.stack(wanted)], target, tmp_path, CL2, witnesses)


@on_each_target
@pytest.mark.parametrize(("type", "space"), [("float", "local"), ("double", "global")])
def test_floats(type, space, target, tmp_path):
    """ocloc aborts on a compare-exchange of floats."""
    skip_without(target, type)
    x = _values(type)
    y = x[::-1]
    steps = [
        "atomic_exchange(a, y)",
        "atomic_compare_exchange_weak(a, &seen, x)",
        "seen",
        "atomic_compare_exchange_strong(a, &seen, x)",
        "atomic_fetch_add(a, y)",
        "atomic_fetch_max(a, x)",
        "atomic_fetch_sub(a, y)",
        "atomic_fetch_min(a, y)",
        "atomic_load(a)",
    ]
    most = np.maximum(x + y, x)
    wanted = np.stack([x, 0 * x, y, 0 * x + 1, x, x + y, most, most - y, np.minimum(most - y, y)])
    args = [x, 0 * x, np.zeros_like(wanted)]
    assert_agree(_source(type, space, steps), (N, N), args, [wanted], target, tmp_path, CL3, ())


@on_each_target
def test_contended_updates_lose_nothing(target, tmp_path):
    source = f"""{PRAGMAS}
    kernel void k(global atomic_flag *flag, global atomic_int *product, global atomic_long *sum,
                  global atomic_int *winners) {{
        local atomic_long part;
        int i = get_global_id(0);
        if (get_local_id(0) == 0) atomic_init(&part, 0);
        work_group_barrier(CLK_LOCAL_MEM_FENCE);
        atomic_fetch_add(&part, (long)i << 32);
        int seen = atomic_load_explicit(product, memory_order_relaxed);
        while (!atomic_compare_exchange_weak(product, &seen, seen * 3)) {{}}
        if (!atomic_flag_test_and_set(flag)) atomic_fetch_add(winners, 1);
        work_group_barrier(CLK_LOCAL_MEM_FENCE, memory_scope_work_group);
        if (get_local_id(0) == 0) atomic_fetch_add(sum, atomic_load(&part));
    }}"""
    args = [np.int32([0]), np.uint32([1]), np.int64([0]), np.int32([0])]
    wanted = [np.uint32([3**80 % 2**32]), np.int64([sum(range(80)) << 32]), np.int32([1])]
    assert_agree(source, (80, 40), args, wanted, target, tmp_path)


def test_a_buffer_of_atomics_has_the_type_of_its_values():
    source = (
        "kernel void k(global atomic_uint *a, global atomic_flag *b, local atomic_size_t *c) {}"
    )
    parameters = gbetui.compile(source, CL2)["k"].parameters
    assert [each.dtype for each in parameters] == ["uint32", "int32", "uint64"]


def test_llvms_own_atomics():
    source = """kernel void k(global int *p, global float *f) {
        __atomic_store_n(p, __atomic_load_n(p + 1, __ATOMIC_ACQUIRE) + 1, __ATOMIC_RELEASE);
        __atomic_fetch_add(f, 1.5f, __ATOMIC_SEQ_CST);
    }"""
    p, f = np.int32([0, 4]), np.float32([1])
    assert not gbetui.compile(source, CL2)["k"].run(20, 20, p, f, check=True).findings
    assert (p[0], f[0]) == (5, 31)


@pytest.mark.parametrize(
    ("call", "wanted"),
    [
        ("atomic_fetch_add_explicit(a, 1, memory_order_relaxed)", "A"),
        ("atomic_fetch_add(a, 1)", "FAF"),
        ("atomic_load_explicit(a, memory_order_acquire)", "AF"),
        ("atomic_store_explicit(a, 1, memory_order_release)", "FA"),
        ("atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, memory_order_release, 2)", "F"),
        ("atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, memory_order_relaxed, 2)", ""),
    ],
)
def test_an_order_has_its_fences(call, wanted):
    text = gbetui.compile(f"kernel void k(global atomic_int *a) {{ {call}; }}", CL2)["k"].listing(
        "gbe"
    )
    letters = ("A" * ("ATOMIC" in line) + "F" * ("SYNC" in line) for line in text.splitlines())
    assert "".join(letters) == wanted
