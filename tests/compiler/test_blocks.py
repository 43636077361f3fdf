"""Intel's sub-group block reads and writes of buffers and local memory."""

import numpy as np
import pytest

import gbetui
from backend.diagnose.verdict import State
from backend.isa.messages import Layout
from backend.isa.targets import GEN8, GEN9, GEN11, XE2, XE_HPG, XE_LP
from tests.compiler.helpers import STAGES, checked, checked_kernel, instructions, noise
from tests.diagnose.helpers import bisected

TYPES = {"_uc": "uchar", "_us": "ushort", "": "uint", "_ul": "ulong"}
DTYPES = {"uchar": np.uint8, "ushort": np.uint16, "uint": np.uint32, "ulong": np.uint64}
SHAPES = [(suffix, count) for suffix in TYPES for count in (1, 2, 4, 8)] + [("_uc", 16)]
BUILDS = [
    (GEN8, 8, "auto"),
    (GEN8, 16, "a64"),
    (GEN9, 16, "auto"),
    (GEN11, 16, "a64"),
    (XE_LP, 32, "auto"),
    (XE_HPG, 8, "a64"),
    (XE2, 16, "auto"),
]
each_family = pytest.mark.parametrize("target", ["gen8", "gen9", "xe-lp", "xe-hpg", "xe2"])


def copying(suffix, count):
    """Each sub-group adds its lanes' numbers to a block, which it reads from an odd dword."""
    type = TYPES[suffix]
    width = count if count > 1 else ""
    return f"""kernel void k{suffix}{count}(global {type} *in, global {type} *out) {{
        uint start = get_sub_group_id() * get_max_sub_group_size() * {count};
        {type}{width} v = intel_sub_group_block_read{suffix}{width}(in + start + 4);
        v += ({type})get_sub_group_local_id();
        intel_sub_group_block_write{suffix}{width}(out + start, v);
    }}"""


def layouts(kernel):
    """Of the messages that reach the kernel's own memory."""
    own = (each for each in instructions(kernel) if not each.origin.rule.startswith("load_"))
    found = [each.message.kind.layout for each in own if each.message]
    return [each for each in found if each not in (Layout.CONTROL, Layout.SCRATCH)]


def are_blocks(kernel):
    return set(layouts(kernel)) <= {Layout.BLOCK, Layout.TRANSPOSED}


@pytest.mark.parametrize(
    ("target", "simd", "addressing"), BUILDS, ids=lambda each: getattr(each, "name", None)
)
def test_every_type_and_size(target, simd, addressing):
    source = "\n".join(copying(*shape) for shape in SHAPES)
    program = gbetui.compile(source, target=target.name, simd=simd, addressing=addressing)
    for suffix, count in SHAPES:
        kernel = checked(program[f"k{suffix}{count}"])
        dtype = DTYPES[TYPES[suffix]]
        size = 2 * simd * count
        values = noise(size + 4, dtype)
        out = np.zeros(size, dtype)
        assert not kernel.run(2 * simd, 2 * simd, values, out).findings
        np.testing.assert_array_equal(out, values[4:] + (np.arange(size) % simd).astype(dtype))
        is_too_short = (suffix, count) == ("_uc", 1) and not target.has_load_store_cache
        assert are_blocks(kernel) != is_too_short


@pytest.mark.parametrize(("target", "messages"), [("gen9", 4), ("xe-hpg", 2), ("xe2", 2)])
def test_four_dwords_a_lane_take_as_few_messages_as_the_target_allows(target, messages):
    assert len(layouts(checked_kernel(copying("", 4), target=target))) == messages


@each_family
def test_local_memory(target):
    source = """kernel void k(global uint *x) {
        local uint t[64] __attribute__((aligned(16)));
        uint own = 32 * get_sub_group_id();
        intel_sub_group_block_write2(t + own, intel_sub_group_block_read2(x + own));
        barrier(CLK_LOCAL_MEM_FENCE);
        intel_sub_group_block_write2(x + own, intel_sub_group_block_read2(t + (own ^ 32)));
    }"""
    kernel = checked_kernel(source, target=target, simd=16)
    x = np.arange(64, dtype=np.uint32)
    assert not kernel.run(32, 32, x, check=True).findings
    np.testing.assert_array_equal(x, np.arange(64) ^ 32)
    assert are_blocks(kernel) == (target not in ("gen8", "gen9"))


@each_family
def test_lanes_that_leave_a_loop_keep_what_they_read_and_lane_0_may_be_off(target):
    source = """kernel void k(global uint *a, global uint *b, global uint *out) {
        uint l = get_sub_group_local_id(), j = 0, v;
        global uint *p = out[l] ? a : b;
        do v = intel_sub_group_block_read(p + 16 * j); while (++j <= l % 3);
        out[l] = v;
    }"""
    kernel = checked_kernel(source, target=target, simd=16)
    lanes = np.arange(16)
    for stage in STAGES:
        out = np.ones(16, np.uint32)
        a = np.arange(48, dtype=np.uint32)
        assert not kernel.run(16, 16, a, a * 0, out, stage=stage).findings
        np.testing.assert_array_equal(out, 16 * (lanes % 3) + lanes)


MOVED = """kernel void k(global uint *x, global uint *y, long from, int to) {
    intel_sub_group_block_write2(y + to, intel_sub_group_block_read2(x + from));
}"""


def rules_of_move(target, source, destination, **options):
    x, y = np.ones(40, np.uint32), np.zeros(40, np.uint32)
    kernel = checked_kernel(MOVED, target=target, simd=16)
    result = kernel.run(16, 16, x, y, np.int64(source), np.int32(destination), **options)
    return {each.rule for each in result.findings}


@each_family
def test_a_block_that_leaves_its_buffer_is_found(target):
    assert rules_of_move(target, 8, 8) == set()
    for source, destination in [(9, 0), (0, 12), (1 << 32, 0)]:
        assert rules_of_move(target, source, destination) == {"out-of-bounds"}


def test_a_write_that_starts_at_no_oword_is_found():
    assert rules_of_move("gen9", 1, 4, check=True) == set()
    assert rules_of_move("gen9", 1, 5, check=True) == {"misaligned-access"}


def test_a_block_orders_the_lanes_of_its_sub_group():
    source = """kernel void k(global uint *x) {
        x[get_sub_group_local_id() ^ 1] = intel_sub_group_block_read(x) + 1;
    }"""
    kernel = checked_kernel(source, simd=16)
    assert not kernel.run(16, 16, np.zeros(16, np.uint32), check=True).findings
    races = kernel.run(32, 32, np.zeros(16, np.uint32), check=True).findings
    assert {each.rule for each in races} == {"data-race"}


@pytest.mark.parametrize("target", [GEN9, XE_HPG], ids=lambda each: each.name)
def test_bisect_follows_blocks(target):
    args = noise(132, np.uint64), np.zeros(128, np.uint64)
    verdict = bisected(copying("_ul", 4), (32, 32), *args, target=target)
    assert {state for _, state in verdict.passes[1:]} <= {State.SAME, State.UNCHANGED}


def test_the_ir_of_a_block_reads_back(tmp_path):
    kernel = checked_kernel(copying("_us", 2))
    path = tmp_path / "k.gbe"
    path.write_text(kernel.listing("gbe"))
    assert gbetui.load(path)[kernel.name].code == kernel.code
