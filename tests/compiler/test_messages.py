"""What a compiled kernel sends and receives, on each target: memory, spills and its payload."""

from dataclasses import replace

import numpy as np
import pytest

from backend.base.errors import Error, InternalError
from backend.encode.binaries import read_binary
from backend.encode.zebin_writer import write_zebin
from backend.isa.instruction import Instruction
from backend.isa.messages import LOCAL_MEMORY_INDEX, Kind
from backend.isa.printer import format_instruction
from backend.isa.targets import GEN8, GEN9, GEN11, XE2, XE_HPG, XE_LP, XE_LPG
from backend.ra.checker import check_allocation
from tests.compiler.helpers import STAGES, build_of, checked_kernel, copied, instructions, noise
from tests.compiler.pocl import run_on_pocl
from tests.sim.harness import launch
from tests.target_options import ALL_TARGETS

BUILDS = [(GEN8, 16), (GEN8, 32), (GEN11, 8), (XE_LP, 32), (XE_HPG, 8), (XE_HPG, 32), (XE2, 32)]
LOADING = [(XE_HPG, 8), (XE_HPG, 16), (XE_HPG, 32), (XE2, 16), (XE2, 32)]


def each_build(builds):
    cases = [pytest.param(target.name, simd, id=f"{target.name}-{simd}") for target, simd in builds]
    return pytest.mark.parametrize(("target", "simd"), cases)


def assert_like_pocl(source, sizes, args, **settings):
    wanted = copied(args)
    run_on_pocl(source, "k", *sizes, *wanted)
    kernel = checked_kernel(source, **settings)
    for stage in STAGES:
        values = copied(args)
        assert not kernel.run(*sizes, *values, stage=stage).findings
        for got, want in zip(values, wanted, strict=True):
            np.testing.assert_array_equal(got, want, err_msg=stage)
    return kernel


def messages(kernel):
    return [each.message for each in instructions(kernel) if each.message]


ACCESSES = """#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
kernel void k(global int4 *v, global uchar *bytes, global ulong *longs, global int *a, int n) {
    local int shared[40];
    int own[9], i = get_global_id(0), l = get_local_id(0);
    for (int j = 0; j < 9; j++) own[j] = a[j] * i;
    shared[l] = own[(i + n) % 9];
    barrier(CLK_LOCAL_MEM_FENCE);
    v[i] = v[i].wzyx + shared[39 - l] + (int4)(0, n, bytes[n], 7);
    bytes[i + 8] += ((global short *)a)[i % 16];
    global int *either = i & 1 ? a + 16 : (global int *)(v + 80);
    either[i] += 3;
    atomic_add(a + 10, i);
    longs[i] = atom_cmpxchg(longs + 80 + i, longs[i], (ulong)i << 33) + 1;
    if (i == 0) vstore2((int2)(n, 5), 6, a);
}"""


@pytest.mark.parametrize("addressing", ["auto", "a64"])
@each_build(BUILDS)
def test_every_kind_of_access(target, simd, addressing):
    longs = np.tile(noise(80, np.uint64), 2)
    longs[80::3] += np.uint64(1)
    args = noise(400, np.int32), noise(88, np.uint8), longs, noise(96, np.int32), np.int32(3)
    assert_like_pocl(ACCESSES, (80, 40), args, target=target, simd=simd, addressing=addressing)


def crowded(count, extra=""):
    """So many values live through a loop that lanes leave at different times."""
    names = [f"v{n}" for n in range(count)]
    loads = "".join(f"uint {name} = data[i + {n}];" for n, name in enumerate(names))
    mixes = "".join(f"{name} += {names[n - 1]} >> 1;" for n, name in enumerate(names))
    return f"""kernel void k(global const uint *data, global uint *out) {{
        int i = get_global_id(0); {loads}
        for (int k = 0; k < i % 3; k++) {{ {mixes} }}
        {extra}
        out[i] = {" ^ ".join(names)};
    }}"""


@each_build([(GEN8, 16), (GEN8, 32), (XE_LP, 16), (XE_HPG, 32), (XE2, 32)])
def test_spills(target, simd):
    args = noise(120, np.uint32), np.zeros(40, np.uint32)
    kernel = assert_like_pocl(crowded(70), (40, 40), args, target=target, simd=simd)
    assert any(each.is_for_scratch for each in messages(kernel))


def test_on_xe2_spills_and_shuffles_share_a0():
    shuffles = "".join(
        f"v{n} = intel_sub_group_shuffle_xor(v{n}, v{n + 1} & 7);" for n in range(69)
    )
    results = []
    for target, simd in (("gen9", 8), ("xe2", 32)):
        kernel = checked_kernel(crowded(70, shuffles), target=target, simd=simd)
        results.append(np.zeros(32, np.uint32))
        assert not kernel.run(32, 32, noise(120, np.uint32), results[-1]).findings
    assert any(each.is_for_scratch for each in messages(kernel))
    np.testing.assert_array_equal(*results)


def test_the_checker_catches_a_spill_whose_address_is_overwritten():
    build = build_of(checked_kernel(crowded(70), target="xe2", simd=32))
    code = list(build.allocated.code)
    rules = [each.origin.rule if isinstance(each, Instruction) else "" for each in code]
    start = rules.index("set_up_scratch")
    copy = replace(code[start], sources=(code[start + 1].sources[0],))
    code.insert(start + 1, copy)
    with pytest.raises(InternalError, match="a source was lost"):
        check_allocation(build.selected, replace(build.allocated, code=tuple(code)))


PAYLOAD = """typedef struct { int words[75]; } Big;
kernel void k(global int *out, char c, long2 pair, Big big, short s) {
    int x = get_local_id(0), y = get_local_id(1), z = get_local_id(2);
    int at = (get_global_id(2) * get_global_size(1) + get_global_id(1)) * get_global_size(0);
    out[at + get_global_id(0)] = x + 10 * y + 100 * z + c + s + (pair.y >> 32) * big.words[x + 69];
}"""


@each_build(LOADING)
def test_the_payload_arrives_by_both_entries(target, simd):
    kernel = checked_kernel(PAYLOAD, target=target, simd=simd)
    assert build_of(kernel).allocated.interface.skip_offset % 64 == 0
    big = np.arange(75, dtype=np.int32)
    pair = np.array([1, 1000 << 32], np.int64)
    for local in (4, 4, 3), (5, 3, 3):
        z, y, x = np.indices(local[::-1])
        for stage in STAGES:
            out = np.zeros(x.shape, np.int32)
            args = out, np.int8(2), pair.tobytes(), big.tobytes(), np.int16(5)
            assert not kernel.run(local, local, *args, stage=stage).findings
            np.testing.assert_array_equal(out, x + 10 * y + 100 * z + 7 + 1000 * (x + 69))


def test_arguments_that_would_fill_the_registers_are_refused():
    chars = ", ".join(f"char c{n}" for n in range(1000))
    source = f"kernel void k(global int *out, {chars}) {{ out[0] = c999; }}"
    with pytest.raises(Error, match="do not fit in the registers"):
        checked_kernel(source, target="xe-hpg")


@each_build([(XE_HPG, 8), (XE2, 16)])
def test_sub_groups_are_right_when_the_hardware_walks_y_first(target, simd):
    """Driver 22.43 does so for a group of 5 by 4, whatever the binary asks for."""
    source = """kernel void k(global int4 *out) {
        int members = sub_group_reduce_add(1);
        out[get_local_id(1) * 5 + get_local_id(0)] =
            (int4)(get_sub_group_id(), get_sub_group_local_id(), get_sub_group_size(), members);
    }"""
    executable = build_of(checked_kernel(source, target=target, simd=simd)).allocated
    executable = replace(executable, interface=replace(executable.interface, walk_order=None))
    out = np.zeros((4, 5, 4), np.int32)
    assert not launch(executable, (5, 4), (5, 4), out).findings
    group, lane, size, members = out.transpose(2, 1, 0).reshape(4, 20)
    np.testing.assert_array_equal(group * simd + lane, np.arange(20))
    np.testing.assert_array_equal(size, members)


@pytest.mark.parametrize(
    ("target", "local", "last"),
    [(GEN9, 0, 0), (GEN11, 2, 1), (XE_LP, 2, 1), (XE_HPG, 1, 1), (XE_LPG, 1, 0), (XE2, 1, 0)],
    ids=lambda each: getattr(each, "name", None),
)
def test_fences_of_local_memory_and_before_the_end(target, local, last):
    source = """kernel void k(global int *x, local int *t) {
        t[get_local_id(0)] = x[0]; barrier(CLK_LOCAL_MEM_FENCE); x[get_local_id(0)] = t[3];
    }"""
    sent = messages(checked_kernel(source, target=target.name))
    surfaces = [each.surface for each in sent if each.kind is Kind.FENCE]
    assert (surfaces.count(LOCAL_MEMORY_INDEX), surfaces.count(0)) == (local, last)


@pytest.mark.parametrize(("addressing", "offsets"), [("auto", {0, 64}), ("a64", {0, 64, 4000})])
def test_on_xe2_a_message_adds_a_constant_offset(addressing, offsets):
    source = """kernel void k(global int *x, global int *out) {
        global int *p = x + get_global_id(0);
        out[get_global_id(0)] = p[0] * p[16] + p[1000];
    }"""
    args = noise(1032, np.int32), np.zeros(32, np.int32)
    kernel = assert_like_pocl(source, (32, 32), args, target="xe2", addressing=addressing)
    loads = (each for each in messages(kernel) if each.kind in (Kind.LSC_LOAD, Kind.A64_LSC_LOAD))
    assert {each.displacement for each in loads} == offsets


def test_an_offset_stays_in_the_address_if_the_rest_may_be_negative():
    source = "kernel void k(global int *x) { int i = get_global_id(0); x[i + 16] = x[x[i] + 4]; }"
    x = np.arange(-4, 28, dtype=np.int32)
    kernel = assert_like_pocl(source, (16, 16), [x], target="xe2")
    assert {each.displacement for each in messages(kernel) if each.kind is Kind.LSC_LOAD} == {0}


def built(target, body="x[get_global_id(0)] *= n;"):
    source = f"kernel void k(global float *x, int16 pad, float n) {{ {body} }}"
    return build_of(checked_kernel(source, target=target.name)).allocated


@pytest.mark.parametrize("target", ALL_TARGETS, ids=lambda each: each.name)
def test_a_zebin_reopens_as_its_target(target):
    executable = built(target)
    (kernel,) = read_binary(write_zebin([executable]), "k.bin")
    assert kernel.target is target
    assert kernel.executable.interface == executable.interface


def test_a_zebin_from_before_the_target_was_named_still_opens():
    data = write_zebin([built(GEN9)])
    named = b"signatures 2\ntarget name=gen9\nkernel name=k"
    older = b"signatures 1\nkernel name=k".ljust(len(named))
    assert named in data
    (kernel,) = read_binary(data.replace(named, older), "k.bin")
    assert kernel.target is GEN9
    assert [each.name for each in kernel.executable.interface.parameters] == ["x", "pad", "n"]


def test_a_register_that_a_send_reads_is_not_written_again_at_once():
    source = """kernel void k(global int *x, int n) {
        int i = get_global_id(0); x[i * 3] = i + n; x[i * 5 + n] = i ^ n; x[i * 7 - n] = i * n;
    }"""
    code = instructions(checked_kernel(source, target="xe-lp"))
    assert not [each for each in code if "src" in format_instruction(each).partition("{")[2]]
