"""Each target at each of its widths: the samples, random kernels, control flow and sub-groups."""

import functools

import numpy as np
import pytest

import gbetui
from backend.isa.targets import GEN9, XE2, XE_HPG, XE_LP, XE_LPG
from tests.compiler.helpers import build_of, checked_kernel, copied, instructions, mnemonics, noise
from tests.compiler.pocl import run_on_pocl
from tests.compiler.random_kernels import trial
from tests.compiler.random_kernels.generator import generate
from tests.compiler.samples import each_sample_kernel, sizes_and_arguments
from tests.target_options import ALL_TARGETS

WIDE_TARGETS = (GEN9, XE_LP, XE_HPG, XE2)
LATER = [(target, None) for target in ALL_TARGETS if target is not GEN9]
WIDE = [(target, 32) for target in WIDE_TARGETS]


def each_build(builds):
    cases = [pytest.param(*each, id=f"{each[0].name}-{each[1] or 'auto'}") for each in builds]
    return pytest.mark.parametrize(("target", "simd"), cases)


def assert_same(values, wanted, where=""):
    for got, want in zip(values, wanted, strict=True):
        if isinstance(want, np.ndarray):
            np.testing.assert_array_equal(got, want, err_msg=where)


@each_sample_kernel
def test_a_sample_agrees_with_pocl(path, name):
    source = path.read_text()
    sizes, args = sizes_and_arguments(path, name)
    wanted = copied(args)
    run_on_pocl(source, name, *sizes, *wanted)
    for target, simd in LATER + WIDE:
        if target.has_doubles or "double" not in source:
            values = copied(args)
            kernel = checked_kernel(source, kernel=name, target=target.name, simd=simd)
            assert not kernel.run(*sizes, *values).findings
            assert_same(values, wanted, f"{target.name}, SIMD{kernel.simd}")


@each_build(LATER + WIDE)
def test_random_kernels_agree_with_pocl(target, simd):
    for seed in (1, 4):
        source = generate(seed, target.has_doubles)
        assert trial.problem(source, seed, target, [simd or 16]) is None


BRANCHES = """kernel void k(global int *out, global int *a, int n) {
    int i = get_global_id(0), x = a[i], total = 0;
    bool p = x & 1, q = x & 2, r = x & 4, s = x & 8, t = x > n;
    total += (p ? i : n) ^ (q ? x : 3) ^ (r ? n : x) ^ (s ? 5 : i) ^ (t ? 9 : x);
    total += (p ? x : 7) * (q ? i : n) + (r ? 11 : i) * (s ? x : n) + (t ? i : 2);
    if (x & 16) goto inside;
    for (int j = 0; j < n; j++) {
        if (a[j] & 1) out[i + 96] += j; else total -= a[j + 1];
        if ((x >> j & 7) == 0) break;
    }
    while (total & 3) {
        total += 5;
    inside:
        total = total / 2 + (a[total & 63] & 1);
        if (++x % 7 == 0) break;
    }
    out[i] = total;
}"""


@functools.cache
def branches_on_pocl():
    args = np.zeros(192, np.int32), noise(96, np.int32) >> 20, np.int32(9)
    wanted = copied(args)
    run_on_pocl(BRANCHES, "k", 96, 48, *wanted)
    return args, wanted


@each_build(LATER + WIDE)
def test_branches_and_more_conditions_than_flags(target, simd):
    args, wanted = branches_on_pocl()
    for without in ([], ["all"]):
        kernel = checked_kernel(BRANCHES, target=target.name, simd=simd, without=without)
        for stage in ("select", "binary"):
            values = copied(args)
            assert not kernel.run(96, 48, *values, stage=stage).findings
            assert_same(values, wanted, stage)
    assert ("jmpi" in mnemonics(kernel)) == target.takes_scalar_jumps


@each_build([*WIDE, (XE_LPG, 16), (XE2, 16)])
@pytest.mark.parametrize("type", ["int", "float", "half", "long", "double"])
def test_operations_across_lanes(target, simd, type):
    if type == "double" and not target.has_doubles:
        type = "ulong"
    source = f"""#pragma OPENCL EXTENSION cl_khr_fp16 : enable
    __attribute__((intel_reqd_sub_group_size({simd})))
    kernel void k(global {type} *out, global {type} *in) {{
        int i = get_global_id(0);
        {type} x = in[i];
        out[i] = sub_group_reduce_max(x);
        out[i + 64] = sub_group_scan_exclusive_add(x);
        out[i + 128] = sub_group_scan_inclusive_min(x);
        out[i + 192] = intel_sub_group_shuffle(x, (i * 5 + 3) % {simd});
        out[i + 256] = sub_group_broadcast(x, {simd - 2}) + get_sub_group_local_id();
    }}"""
    kernel = checked_kernel(source, target=target.name)
    assert kernel.simd == simd
    values = np.random.default_rng(1).integers(0, 60, 64).astype(kernel.parameters[0].dtype)
    out = np.zeros(5 * 64, values.dtype)
    assert not kernel.run(64, 64, out, values).findings
    rows = values.reshape(-1, simd)
    lanes = np.arange(simd)
    wanted = [
        np.broadcast_to(rows.max(axis=1, keepdims=True), rows.shape),
        rows.cumsum(axis=1) - rows,
        np.minimum.accumulate(rows, axis=1),
        rows[:, (lanes * 5 + 3) % simd],
        rows[:, [simd - 2]] + lanes,
    ]
    np.testing.assert_array_equal(out, np.ravel(wanted))


@each_build(WIDE)
def test_an_index_that_wraps_is_found_in_the_upper_lanes(target, simd):
    source = """kernel void k(global int *out, global long *at) {
        int i = get_global_id(0);
        out[at[i]] = i;
    }"""
    kernel = checked_kernel(source, target=target.name, simd=simd)
    at = np.arange(32)
    assert not kernel.run(32, 32, np.zeros(32, np.int32), at).findings
    at[27] += 1 << 30
    (finding,) = kernel.run(32, 32, np.zeros(32, np.int32), at).findings
    assert f"out[{at[27]}]" in finding.message
    assert "27" in finding.message.replace(str(at[27]), "")


def test_a_repair_names_its_rule():
    source = """kernel void k(global double *out, global float *in) {
        out[get_global_id(0)] = in[get_global_id(0)];
    }"""
    made = instructions(checked_kernel(source, target="xe2"))
    (copy,) = (each for each in made if each.origin.rule == "obey_rule")
    assert "(rule float-aligned)" in copy.origin.reason
    assert not copy.no_mask


def test_the_automatic_width_is_never_32():
    for target in ALL_TARGETS:
        assert build_of(checked_kernel("kernel void k() {}", target=target.name)).simd == 16


@pytest.mark.parametrize(
    ("attribute", "simd"), [("", 8), ("__attribute__((intel_reqd_sub_group_size(8)))", None)]
)
def test_xe2_has_no_simd8(attribute, simd):
    with pytest.raises(gbetui.Error, match=r"on xe2.* 16 or 32"):
        gbetui.compile(f"{attribute} kernel void k() {{}}", target="xe2", simd=simd)["k"]
