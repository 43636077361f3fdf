"""Beignet's faults, replayed. What bisect says of them is tested with bisect."""

import numpy as np
import pytest

import gbetui
from tests.compiler.helpers import build_of, instructions, mnemonics

CORRECT = "kernel void k(global float *x) { x[get_global_id(0)] = x[0] * x[1] + 3; }"


def kernel_of(source, fault, **settings):
    return gbetui.compile(source, fault=fault, **settings)["k"]


def results(source, fault, dtype):
    buffers = [np.arange(start, start + 64, dtype=dtype) for start in (100, 200, 300)]
    kernel_of(source, fault).run(16, 16, *buffers, step_limit=10_000)
    return np.stack(buffers)


@pytest.mark.parametrize("type", ["char", "ushort"])
@pytest.mark.parametrize("simd", [8, 16])
def test_scalar_dst_piles_all_lanes_on_one_element(type, simd):
    source = (
        f"kernel void k(global int *o, global {type} *t, int n) {{ o[get_global_id(0)] = t[n]; }}"
    )
    assert not kernel_of(source, None, simd=simd).findings
    faulty = kernel_of(source, "scalar-dst", simd=simd)
    assert {each.rule for each in faulty.findings} == {"dst-hstride-zero"}
    culprit = instructions(faulty)[faulty.findings[0].instruction]
    assert (culprit.exec_size, culprit.dst.stride) == (simd, 0)


@pytest.mark.parametrize(
    "body",
    [
        "*(i & 1 ? b + i : a + 2 * i) = 7;",
        "*(i & 1 ? a + 2 * i : b + i) = 7;",
        "global int *p = a + i; for (int k = 0; k < *c - 297; k++) { *p += 1; p = b + 3 * i + k; }",
    ],
)
def test_pointer_origin_sends_all_lanes_to_one_buffer(body):
    source = f"""kernel void k(global int *a, global int *b, global int *c) {{
        int i = get_global_id(0); {body}
    }}"""
    assert "a or b" in build_of(kernel_of(source, None)).access_notes.values()
    assert "a or b" not in build_of(kernel_of(source, "pointer-origin")).access_notes.values()
    assert (results(source, "pointer-origin", np.int32) != results(source, None, np.int32)).any()


@pytest.mark.parametrize(("type", "is_hit"), [("long", True), ("double", True), ("int", False)])
def test_pointer_temp_spoils_only_64_bit_loads(type, is_hit):
    source = f"""kernel void k(global {type} *a, global {type} *b, global {type} *c) {{
        int i = get_global_id(0); c[i] = (i & 1 ? a : b)[i];
    }}"""
    dtype = {"long": np.int64, "double": np.float64, "int": np.int32}[type]
    right, replayed = (results(source, fault, dtype) for fault in (None, "pointer-temp"))
    assert (right != replayed).any() == is_hit


@pytest.mark.parametrize(("value", "extra"), [("a * b - c", 1), ("c - a * b", 1), ("a * b + c", 0)])
def test_no_mad_sub_costs_an_instruction(value, extra):
    source = f"kernel void k(global float *o, float a, float b, float c) {{ *o = {value}; }}"
    right, replayed = (mnemonics(kernel_of(source, fault)) for fault in (None, "no-mad-sub"))
    assert (right.count("mad"), replayed.count("mad")) == (1, 1 - extra)
    assert len(replayed) - len(right) == extra


@pytest.mark.parametrize("fault", ["scalar-dst", "pointer-origin", "pointer-temp", "no-mad-sub"])
def test_a_fault_is_announced_and_leaves_other_code_alone(fault):
    program = gbetui.compile(CORRECT, fault=fault)
    assert f"replaying the fault {fault}" in program.warnings
    assert program["k"].code == kernel_of(CORRECT, None).code
