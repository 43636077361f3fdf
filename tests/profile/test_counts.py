"""The counts equal what numpy computes from the kernels' own indexes."""

import numpy as np
import pytest

import gbetui
from backend.isa.memory import Space
from backend.sim import parallel
from gbetui.run.profile.data import Costs
from tests.profile.building import line_costs, program

ITEMS = 256
GROUP = 64
ELEMENTS = 1024

ACCESSES = """
kernel void k(global const int *index, global int *out, global const uchar *bytes,
              global const ushort *words, global const int *dwords, global const long *qwords,
              global const int4 *vectors, global const int *unaligned, global int *written,
              global int *counters, local int *tile, local int4 *wide, local uchar *narrow) {
    int j = index[get_global_id(0)];
    if (j < 0) return;
    int4 v = vectors[j] * vload4(0, unaligned + j) * wide[j];
    long q = qwords[j];
    written[j] = j;
    atomic_inc(counters + j);
    int sum = bytes[j] + words[j] + dwords[j] + tile[j] + narrow[j];
    out[get_global_id(0)] = sum + v.x * v.y + v.z * v.w + (int)(q >> 32) * (int)q;
}
"""
# By buffer: the bytes from one index to the next, and those that a work-item moves.
SHAPES = {
    "bytes": (1, 1),
    "words": (2, 2),
    "dwords": (4, 4),
    "qwords": (8, 8),
    "vectors": (16, 16),
    "unaligned": (4, 16),
    "written": (4, 4),
    "counters": (4, 4),
}
LOCAL_SHAPES = ((4, 4), (16, 16), (1, 1))
BUILDS = [
    *(("gbetui", target, None) for target in ("gen8", "gen11", "xe-lp", "xe-hpg", "xe2")),
    ("gbetui", "gen9", 8),
    ("gbetui", "gen9", 16),
    ("gbetui", "xe2", 32),
    *(("ocloc", target, None) for target in ("gen9", "xe-lp", "xe-hpg", "xe2")),
]


def patterns():
    """Indexes, where -1 turns a work-item off."""
    random = np.random.default_rng(21)
    items = np.arange(ITEMS)
    whole = [items, items + 3, items[::-1], 0 * items + 5, items // 3]
    whole += [items * stride % ELEMENTS for stride in (2, 16, 17, 32)]
    whole += [random.integers(0, end, ITEMS) for end in (8, 100, ELEMENTS)]
    for index in whole:
        yield index
        yield np.where(random.random(ITEMS) < 0.4, -1, index)


def run_accesses(kernel, index, **options):
    buffers = [np.zeros(stride * ELEMENTS + 16, np.uint8) for stride, _ in SHAPES.values()]
    kinds = "u1", "u2", "i4", "i8", "i4", "i4", "i4", "i4"
    buffers = [buffer.view(kind) for buffer, kind in zip(buffers, kinds, strict=True)]
    locals = [gbetui.Local(stride * ELEMENTS) for stride, _ in LOCAL_SHAPES]
    out = np.zeros(len(index), "i4")
    arguments = index.astype("i4"), out, *buffers, *locals
    return kernel.run(len(index), GROUP, *arguments, profile=True, **options)


def touched_bytes(index, width, stride, size):
    """For each message of so many lanes."""
    for lanes in index.reshape(-1, width):
        if (lanes >= 0).any():
            yield np.unique(lanes[lanes >= 0, None] * stride + np.arange(size))


def sends_to(kernel, profile, memory):
    """Their costs together, and their execution size."""
    positions = [n for n, access in profile.accesses.items() if access.memory == memory]
    (width,) = {kernel._unit.instructions[n].exec_size for n in positions}
    return sum((profile.instructions[n] for n in positions), Costs()), width


@pytest.mark.parametrize(("compiler", "target", "simd"), BUILDS)
def test_lines_bytes_and_conflicts_equal_numpys(compiler, target, simd):
    kernel = program(ACCESSES, target, compiler, simd)["k"]
    for index in patterns():
        result = run_accesses(kernel, index)
        profile = result.profile
        assert not result.findings
        assert profile.totals.instructions == result.instructions
        assert sum(profile.lines.values(), Costs()) == profile.totals
        assert sum(profile.instructions, Costs()) == profile.totals

        all_lines = 0
        for name, (stride, size) in SHAPES.items():
            costs, width = sends_to(kernel, profile, name)
            messages = [*touched_bytes(index, width, stride, size)]
            assert costs.cache_lines == sum(len(np.unique(each // 64)) for each in messages), name
            assert costs.fewest_cache_lines == sum(-(-len(each) // 64) for each in messages), name
            assert costs.bytes == size * np.count_nonzero(index >= 0), name
            all_lines += costs.cache_lines
        all_lines += sum(sends_to(kernel, profile, n)[0].cache_lines for n in ("index", "out"))
        assert profile.totals.cache_lines == all_lines

        _, width = sends_to(kernel, profile, "counters")
        addresses = sum(len(each) // 4 for each in touched_bytes(index, width, 4, 4))
        assert profile.totals.atomics == np.count_nonzero(index >= 0)
        assert profile.totals.atomic_conflicts == profile.totals.atomics - addresses

        costs, width = sends_to(kernel, profile, "local memory")
        dwords = [
            np.unique(each // 4)
            for shape in LOCAL_SHAPES
            for each in touched_bytes(index, width, *shape)
        ]
        assert costs.bank_conflicts == sum(np.bincount(each % 16).max() - 1 for each in dwords)
        assert costs.fewest_bank_conflicts == sum((len(each) - 1) // 16 for each in dwords)
        assert costs.bank_conflicts == profile.totals.bank_conflicts


@pytest.mark.parametrize(("target", "simd"), [("gen9", 16), ("xe2", 32)])
def test_unaligned_gathers_that_overlap_share_lines_or_lie_apart(target, simd):
    source = """kernel void k(global const int *index, global const int *a, global int4 *out) {
        int i = get_global_id(0);
        if (index[i] >= 0) out[i] = vload4(0, a + index[i]);
    }"""
    kernel = program(source, target, simd=simd)["k"]
    random = np.random.default_rng(5)
    for least in (0, 2, 14, 17, 20, 31):
        rows = random.integers(least, least + 4, (64, simd)).cumsum(axis=1)
        index = random.permuted(rows, axis=1).ravel().astype("i4")
        index[random.random(len(index)) < 0.2] = -1
        arrays = np.zeros(index.max() + 4, "i4"), np.zeros(4 * len(index), "i4")
        profile = kernel.run(len(index), 64, index, *arrays, profile=True).profile
        costs, width = sends_to(kernel, profile, "a")
        messages = [*touched_bytes(index, width, 4, 16)]
        assert costs.cache_lines == sum(len(np.unique(each // 64)) for each in messages)
        assert costs.fewest_cache_lines == sum(-(-len(each) // 64) for each in messages)


def test_the_example_is_the_worst_execution():
    index = np.arange(ITEMS)
    index[GROUP + 16 : GROUP + 32] = 40 * np.arange(16)
    index[GROUP + 18] = -1
    profile = run_accesses(program(ACCESSES, simd=16)["k"], index).profile
    access = next(each for each in profile.accesses.values() if each.memory == "vectors")
    assert (access.space, access.group, access.thread) == (Space.GLOBAL, (1, 0, 0), 1)
    assert access.offsets == tuple(None if n == 2 else 640 * n for n in range(16))
    assert (access.spans, access.cache_lines, access.fewest_cache_lines) == ((range(16),), 15, 4)


def test_workers_give_the_profile_of_one_thread(monkeypatch):
    kernel = program(ACCESSES, simd=16)["k"]
    index = np.random.default_rng(4).integers(-200, ELEMENTS, 1 << 16).clip(-1)
    monkeypatch.setattr(parallel, "SHARE_INSTRUCTIONS", 100)
    monkeypatch.setattr(parallel, "BATCH_INSTRUCTIONS", 1000)
    pools = []
    finish = parallel.finish_together
    monkeypatch.setattr(
        "backend.sim.run.finish_together", lambda *given: pools.append(given) or finish(*given)
    )
    profiles = []
    for threads in ("1", "3"):
        monkeypatch.setenv(parallel.THREADS_VARIABLE, threads)
        profiles.append(run_accesses(kernel, index).profile)
    alone, together = profiles
    assert len(pools) == 1
    assert (together.instructions, together.accesses) == (alone.instructions, alone.accesses)
    assert (alone.groups, alone.sampled_groups) == (1024, 4)
    assert "sampled 4 of 1,024 work-groups" in alone.notes[0]


LOOP = """
kernel void k(global const int *rounds, global int *out) {
    int i = get_global_id(0), n = rounds[i];
    barrier(CLK_GLOBAL_MEM_FENCE);
    #pragma unroll 1
    for (int k = 0; k < n; k++)
        atomic_xor(out + i, k);
    barrier(CLK_GLOBAL_MEM_FENCE);
}
"""


@pytest.mark.parametrize(("compiler", "target", "simd"), BUILDS[2:])
def test_idle_lanes_and_barriers_equal_numpys(compiler, target, simd):
    kernel = program(LOOP, target, compiler, simd)["k"]
    rounds = np.random.default_rng(7).integers(0, 9, ITEMS, "i4")
    profile = kernel.run(ITEMS, GROUP, rounds, np.zeros(ITEMS, "i4"), profile=True).profile
    costs, width = sends_to(kernel, profile, "out")
    thread_rounds = rounds.reshape(-1, kernel.simd).max(axis=1).sum()
    assert costs.messages == costs.instructions == thread_rounds * kernel.simd // width
    assert costs.lanes == thread_rounds * kernel.simd
    assert costs.idle_lanes == costs.lanes - rounds.sum()
    assert profile.totals.barriers == 2 * ITEMS // kernel.simd


@pytest.mark.parametrize("target", ["gen9", "xe2"])
def test_a_run_that_stops_early_counts_only_what_ran(target):
    kernel = program(LOOP, target)["k"]
    arrays = np.arange(GROUP, dtype="i4") % 3, np.zeros(GROUP, "i4")
    for limit in range(1, kernel.run(GROUP, GROUP, *arrays).instructions):
        result = kernel.run(GROUP, GROUP, *arrays, profile=True, step_limit=limit)
        profile = result.profile
        assert profile.totals.instructions == result.instructions == limit
        assert all(0 <= each.idle_lanes <= each.lanes for each in profile.instructions)
        assert profile.estimate is None and "did not finish" in profile.notes[0]


def test_checks_change_no_count_and_a_profile_no_result():
    for compiler in ("gbetui", "ocloc"):
        kernel = program(LOOP, "gen9", compiler)["k"]
        rounds = np.arange(GROUP, dtype="i4") % 5
        outs = np.zeros((3, GROUP), "i4")
        kernel.run(GROUP, GROUP, rounds, outs[0])
        plain = kernel.run(GROUP, GROUP, rounds, outs[1], profile=True)
        checked = kernel.run(GROUP, GROUP, rounds, outs[2], profile=True, check=True)
        assert plain.profile.instructions == checked.profile.instructions
        assert outs.any() and (outs == outs[0]).all()


def test_a_profile_keeps_the_findings():
    index = np.arange(ITEMS) * 5
    result = run_accesses(program(ACCESSES, simd=16)["k"], index)
    assert {each.rule for each in result.findings} == {"out-of-bounds"}
    costs, _ = sends_to(program(ACCESSES, simd=16)["k"], result.profile, "dwords")
    assert costs.cache_lines == 5 * ITEMS // 16


MEMORIES = """
__attribute__((intel_reqd_sub_group_size(16)))
kernel void spilling(global volatile float *a) {
    float v[150], sum = 0;
    int i = get_global_id(0);
    #pragma unroll
    for (int k = 0; k < 150; k++) v[k] = a[i + 64 * k];
    #pragma unroll
    for (int k = 149; k >= 0; k--) a[i + 64 * k] = sum = sum * v[k] + 1;
}
kernel void indexed(global int *a) {
    int table[500], i = get_global_id(0);
    #pragma unroll 1
    for (int k = 0; k < 500; k++) table[k] = k * i;
    a[i] = table[a[i]];
}
__attribute__((intel_reqd_sub_group_size(16)))
kernel void block(global const uint *a, global uint *o) {
    uint2 v = intel_sub_group_block_read2(a + 4);
    o[get_global_id(0)] = v.x + v.y;
}
kernel void image(read_only image2d_t a, global float4 *o) {
    int i = get_global_id(0);
    float4 texel = read_imagef(a, (int2)(0, i));
    o[i] = texel;
}
"""
FEW_BUILDS = [(c, t) for c in ("gbetui", "ocloc") for t in ("gen9", "xe-hpg")]


@pytest.mark.parametrize(("compiler", "target"), [*FEW_BUILDS, ("gbetui", "xe2")])
def test_spills_are_told_from_buffers(compiler, target):
    kernel = program(MEMORIES, target, compiler)["spilling"]
    profile = kernel.run(64, 64, np.zeros(64 * 150, "f4"), profile=True).profile
    messages = [each.message for each in kernel._unit.instructions if each.message]
    scratch = [each.kind.reads for each in messages if each.is_for_scratch]
    totals = profile.totals
    assert (totals.fills, totals.spills) == (4 * sum(scratch), 4 * (len(scratch) - sum(scratch)))
    assert totals.scratch_messages == totals.spills + totals.fills > 0
    assert (totals.cache_lines, totals.private_messages) == (4 * 300, 0)
    assert [each.rule for each in profile.advice] == ["spills"]


@pytest.mark.parametrize(("compiler", "target"), FEW_BUILDS)
def test_private_arrays_are_no_spills(compiler, target):
    kernel = program(MEMORIES, target, compiler)["indexed"]
    profile = kernel.run(64, 64, np.arange(64, dtype="i4"), profile=True).profile
    totals = profile.totals
    assert totals.private_messages >= 501 * 64 // kernel.simd
    assert totals.scratch_messages == 0
    assert totals.cache_lines == 2 * 64 // min(kernel.simd, 16)
    assert [each.rule for each in profile.advice] == ["private-memory"]


@pytest.mark.parametrize(("compiler", "target"), FEW_BUILDS)
def test_blocks_and_images_are_counted(compiler, target):
    kernels = program(MEMORIES, target, compiler)
    arrays = np.zeros(64, "u4"), np.zeros(16, "u4")
    profile = kernels["block"].run(16, 16, *arrays, profile=True).profile
    (access,) = (each for each in profile.accesses.values() if each.memory == "a")
    assert (access.is_block, access.offsets, access.spans) == (True, (16,), (range(128),))
    assert (access.cache_lines, access.fewest_cache_lines, profile.totals.bytes) == (3, 2, 192)

    image = gbetui.Image(np.zeros((32, 8, 4), "f4"))
    profile = kernels["image"].run(32, 32, image, np.zeros((32, 4), "f4"), profile=True).profile
    assert (profile.totals.cache_lines, profile.totals.bytes) == (32 + 8, 2 * 32 * 16)
    assert line_costs(profile, MEMORIES, "read_imagef").cache_lines == 32
    assert not profile.advice
