"""Block reads and writes, and sub-group barriers, order a sub-group's own lanes and no others."""

import numpy as np
import pytest

import gbetui
from backend.encode.binaries import read_binary
from backend.isa.targets import GEN9, XE2, XE_HPG, XE_LP
from backend.sim.control import CHECK_KINDS
from tests.encode.ocloc import ZEBIN, compiled, intel_executable
from tests.sim.harness import launch

HEAD = """
#define READ intel_sub_group_block_read
#define WRITE intel_sub_group_block_write
void meet(void) { sub_group_barrier(CLK_GLOBAL_MEM_FENCE | CLK_LOCAL_MEM_FENCE); }
#define KERNEL(NAME, BODY) \\
    __attribute__((intel_reqd_sub_group_size(16))) kernel void NAME(global uint *x, int n) { \\
        int l = get_sub_group_local_id(); \\
        global uint *p = x + 8 * (get_global_id(0) - l); \\
        BODY; }
"""
# `n` is 0, which the compiler cannot know.
CLEAN = {
    "in_place": "WRITE(p, READ(p) + 1)",
    "eight_each": "intel_sub_group_block_write8(p, intel_sub_group_block_read8(p) + 1)",
    "block_then_lanes": "p[l ^ n] = READ(p) + 1",
    "lanes_then_block": "WRITE(p, p[l ^ n] + 1)",
    "read_back": "WRITE(p, l + 1); p[16 + l] = READ(p + n) + p[l ^ n]",
    "overwritten": "p[l ^ n] = 7; WRITE(p + n, l + 1)",
    "barrier_between": "uint v = READ(x); barrier(CLK_GLOBAL_MEM_FENCE); WRITE(p, v + 1)",
    "exchange": "local uint t[48]; int i = get_local_id(0); t[i] = p[l]; meet(); p[l] = t[i ^ 1]",
    "rounds": "for (int j = 0; j < n + 3; j++) { p[l ^ j] += l; meet(); }",
}
NARROW = {
    name: f"intel_sub_group_block_write_{suffix}((global {name} *)p, "
    f"intel_sub_group_block_read_{suffix}((global {name} *)p) + ({name})1)"
    for name, suffix in [("uchar", "uc"), ("ushort", "us")]
}
BETWEEN_SUB_GROUPS = {
    "read_and_write": "WRITE(p, READ(x) + 1)",
    "two_writes": "WRITE(x, get_global_id(0))",
    "block_and_lanes": "p[l] = READ(x) + 1",
    "lanes_and_block": "WRITE(p, x[l] + 1)",
    "past_the_barrier": "p[l] = l; meet(); p[16 + l] = x[l ^ 1]",
}
BETWEEN_LANES = {
    "uniform_read": "p[l] = x[3] + 1",
    "around_a_block": "uint v = p[l ^ 1]; v += READ(p + n); p[l] = v + 1",
    "one_lane_stores": "if (l == 0) *(global uint8 *)x = n + 1; x[16 + l] = x[l]",
    "no_barrier": "p[l] = l; p[16 + l] = p[l ^ 1]",
    "one_instruction": "meet(); p[l / 2] = l",
}
FOR_BOTH = CLEAN | BETWEEN_SUB_GROUPS | BETWEEN_LANES
FOR_INTEL = FOR_BOTH | {f"each_{name}": body for name, body in NARROW.items()}


def source_of(bodies):
    return HEAD + "".join(f"KERNEL({name}, {body})\n" for name, body in bodies.items())


def rules_in_intels(name, target, size, group):
    x = np.arange(8 * size, dtype=np.uint32)
    executable = intel_executable(source_of(FOR_INTEL), name, target=target)
    outcome = launch(executable, size, group, x, 0, checks=CHECK_KINDS)
    return {each.rule for each in outcome.findings}


@pytest.fixture(params=[GEN9, XE_LP, XE_HPG, XE2], ids=lambda target: target.name)
def target(request):
    return request.param


@pytest.mark.parametrize("name", [*CLEAN, "each_uchar", "each_ushort"])
def test_a_sub_group_does_not_race_with_itself(name, target):
    assert rules_in_intels(name, target, 48, 48) == set()


@pytest.mark.parametrize("group", [16, 32])
@pytest.mark.parametrize("name", BETWEEN_SUB_GROUPS)
def test_sub_groups_race_with_each_other(name, group, target):
    assert rules_in_intels(name, target, 16, 16) == set()
    assert rules_in_intels(name, target, 32, group) == {"data-race"}


@pytest.mark.parametrize("name", BETWEEN_LANES)
def test_lanes_still_race_with_each_other(name, target):
    assert rules_in_intels(name, target, 16, 16) == {"data-race"}


@pytest.mark.parametrize("name", FOR_BOTH)
def test_our_compiler_agrees(name, tmp_path):
    path = tmp_path / "k.cl"
    path.write_text(source_of({name: FOR_BOTH[name]}))
    kernel = gbetui.load(path).kernels[name]
    outcome = kernel.run(32, 32, np.arange(256, dtype=np.uint32), 0, check=True)
    assert {each.rule for each in outcome.findings} == (set() if name in CLEAN else {"data-race"})


@pytest.mark.parametrize("options", [ZEBIN, ()], ids=["zebin", "patch tokens"])
def test_only_whole_spirv_shows_that_there_is_no_barrier(options):
    def barrier_free(data):
        kernels = read_binary(data, "k.bin")
        return {each.name for each in kernels if each.executable.interface.lacks_sub_group_barrier}

    data = compiled(source_of(FOR_INTEL), *options, target=GEN9)
    assert barrier_free(data) == {name for name, body in FOR_INTEL.items() if "meet" not in body}
    first = data.index(b"\x03\x02\x23\x07") + 20
    assert barrier_free(data[:first] + bytes(4) + data[first + 4 :]) == set()


def test_local_memory_ends_where_the_binary_says(target):
    source = """kernel void k(global int *x) {
        local int t[64];
        int l = get_local_id(0);
        t[l] = x[l];
        barrier(CLK_LOCAL_MEM_FENCE);
        x[l] = t[l + 1];
    }"""
    outcome = launch(intel_executable(source, "k", target=target), 64, 64, np.zeros(64, np.int32))
    assert [(each.rule, each.count) for each in outcome.findings] == [("out-of-bounds", 1)]


@pytest.mark.parametrize("options", [ZEBIN, ()], ids=["zebin", "default format"])
def test_a_kernel_that_asks_for_no_more_than_ours_do(options, target):
    source = """kernel void k(global int *x) {
        local int t[64];
        int l = get_local_id(0);
        t[l] = x[l];
        sub_group_barrier(CLK_LOCAL_MEM_FENCE);
        x[l] = t[l ^ 1];
    }"""
    (kernel,) = read_binary(compiled(source, *options, target=target), "k.bin")
    x = np.arange(64, dtype=np.int32)
    assert launch(kernel.executable, 64, 64, x, checks=CHECK_KINDS).findings == ()
    assert x.tolist() == [n ^ 1 for n in range(64)]
