"""The hardware path, under the driver's capture mode. The simulator runs what it dispatched."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest

import gbetui
from backend.abi.arguments import bytes_of
from backend.abi.interface import PayloadKind, Segment
from backend.encode.binaries import read_binary
from backend.isa.targets import GEN8, GEN9, GEN11, XE2, XE_HPG, XE_LP, XE_LPG, Target
from gbetui.document.model import zebin_of
from gbetui.document.opening import open_file
from gbetui.document.settings import Settings
from tests.device.capture import read_capture
from tests.device.drivers import pose_as
from tests.device.replay import replay
from tests.device.suite import sample_cases
from tests.device.witness import problems_of
from tests.encode.ocloc import ZEBIN, compiled
from tests.inputs import COUNT, crowded, saved
from tests.tools import require_witness


class Gpu(NamedTuple):
    target: Target
    folder: Path  # of the capture


@pytest.fixture(params=[GEN8, GEN9, GEN11, XE_LP, XE_HPG], ids=lambda target: target.name)
def gpu(request, monkeypatch, tmp_path):
    pose_as(monkeypatch, tmp_path, request.param)
    return Gpu(request.param, tmp_path)


def replayed(gpu, source, sizes, *args, offset=None, **options):
    """The arrays get the results of the driver's dispatch."""
    program = gbetui.compile(source, target=gpu.target.name, **options)
    (kernel,) = program.kernels.values()
    arrays = {index: each for index, each in enumerate(args) if isinstance(each, np.ndarray)}
    before = [array.tobytes() for array in arrays.values()]
    result = kernel.run(*sizes, *args, global_offset=offset, on="gpu")
    assert (result.ending, result.hardware.executed) == ("submitted, not executed", False)
    assert [array.tobytes() for array in arrays.values()] == before
    (captured,) = read_capture(gpu.folder)
    executable = read_binary(program.binary, "")[0].executable
    outcome, buffers = replay(captured, executable, {n: a.nbytes for n, a in arrays.items()})
    assert (outcome.ending, outcome.findings) == ("finished", ())
    for index, data in buffers.items():
        bytes_of(arrays[index])[:] = data
    return captured, executable, outcome


def test_samples_give_the_simulators_results_from_the_drivers_dispatch(gpu):
    """`python -m tests.device.witness` takes every one on every target."""
    cases = [*sample_cases(gpu.target, 1 if gpu.target is GEN9 else 13)]
    assert problems_of(cases, gpu.target, gpu.folder) == dict.fromkeys(each.name for each in cases)


@pytest.mark.parametrize("target", [XE_LPG, XE2], ids=lambda target: target.name)
def test_the_newer_driver_loads_and_enqueues_samples(target, monkeypatch, tmp_path):
    pose_as(monkeypatch, tmp_path, target)
    cases = [*sample_cases(target, 13)]
    assert problems_of(cases, target, tmp_path) == dict.fromkeys(each.name for each in cases)


SCALED = """
typedef float real;
typedef struct { real x, unused[2]; } point;
kernel void scaled(global point *p, real a) { p[get_global_id(0)].x *= a; }"""


def test_the_code_of_ocloc_is_what_the_driver_dispatches(gpu):
    require_witness("ocloc", gpu.target)
    points = np.arange(192, dtype="f4")
    replayed(gpu, SCALED, (64, 32), points, 2.0, compiler="ocloc")
    assert points.tolist() == [n if n % 3 else 2 * n for n in range(192)]


def test_a_run_with_ocloc_on_a_gpu_names_whose_code_it_sent(monkeypatch, tmp_path, gbetui):
    require_witness("ocloc", GEN11)
    pose_as(monkeypatch, tmp_path, GEN11)
    path = saved(tmp_path, "k.cl", SCALED)
    ended = gbetui("run", path, "--compiler", "ocloc", "--on", "gpu")
    assert "ocloc's machine code" in ended.out and "submitted, not executed" in ended.out
    (captured,) = read_capture(tmp_path)
    unit = open_file(str(path), Settings(target="gen11", compiler="ocloc")).unit(None)
    assert captured.code(len(unit.stored_code), before=0) == unit.stored_code


def test_our_binary_holds_no_spirv():
    """Or a driver that refused our code could compile that instead."""
    binary = gbetui.compile(COUNT).binary
    assert b".spv" not in binary and b"\x03\x02\x23\x07" not in binary


LOCALS = """
kernel void locals(local char *small, global long *out, local int *idle, local long *wide) {
    local short own[21];
    size_t i = get_local_id(0), other = 19 - i;
    small[i] = i, own[i] = 100 * i, wide[i] = (long)get_global_id(0) << 32;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = small[other] + own[other] + wide[other];
}"""


@pytest.mark.parametrize("simd", [8, 16, 32])
def test_local_arguments_static_memory_a_barrier_and_a_partial_last_thread(gpu, simd):
    out, sizes = np.full(64, -1, np.int64), map(gbetui.Local, (21, 4, 160))
    captured, *_ = replayed(gpu, LOCALS, (60, 20), next(sizes), out, *sizes, simd=simd)
    assert captured.has_barrier and captured.mask(captured.threads - 1) == (1 << 20 % simd) - 1
    other = 19 - np.arange(60) % 20
    assert out.tolist() == [*(101 * other + (np.arange(60) // 20 * 20 + other << 32)), *[-1] * 4]


def test_spills(gpu):
    data = np.arange(16 * 80, dtype=np.int32)
    captured, executable, _ = replayed(gpu, crowded(80), (16, 16), data, simd=16)
    assert captured.scratch_memory >= executable.interface.scratch_memory > 0
    assert np.array_equal(data.reshape(80, 16), np.arange(16 * 80).reshape(80, 16)[::-1])


TABLES = """
constant int squares[] = {0, 1, 4, 9, 16}, cubes[] = {0, 1, 8, 27, 64};
constant int *constant tables[] = {squares + 1, cubes};
kernel void look_up(global int *data) {
    int i = get_global_id(0), own[50];
    for (int n = 0; n < 50; n++) own[(n + i) % 50] = n * i;
    data[i] = own[data[i]] + tables[i & 1][i % 4];
}"""


def test_a_private_array_and_relocated_constants(gpu):
    i = np.arange(80)
    data = (7 * i % 50).astype(np.int32)
    _, executable, _ = replayed(gpu, TABLES, (80, 40), data)
    assert executable.interface.private_memory and executable.pointers
    assert np.array_equal(data, 6 * i % 50 * i + np.where(i & 1, (i % 4) ** 3, (i % 4 + 1) ** 2))


def test_printf(gpu):
    source = r"""kernel void say(float x) {
        int i = get_global_id(0);
        printf("%d %s %.1f %v2hd\n", i, "is", x * i, (short2)(i, -i));
    }"""
    _, executable, outcome = replayed(gpu, source, (3, 3), 1.5)
    assert Segment.STRINGS in executable.segments
    assert outcome.output == "0 is 0.0 0,0\n1 is 1.5 1,-1\n2 is 3.0 2,-2\n"


ARGUMENTS = """
typedef struct { char tag; long big; short list[3]; } record;
kernel void arguments(global int *unused, uchar small, record r, global long *out, long idle,
                      global long *alias, global int *nothing, float3 v, global uchar *odd) {
    size_t i = get_global_id(0);
    out[i] = r.tag + r.big + r.list[i % 3] + small + (nothing ? nothing[0] : 1000) + (int)v.z;
    alias[i + 7] = alias[i] + odd[i]++;
}"""


@pytest.mark.parametrize("addressing", ["auto", "a64"])
def test_a_struct_and_unused_null_and_aliased_arguments(gpu, addressing):
    layout = np.dtype([("tag", "i1"), ("big", "i8"), ("list", "i2", 3)], align=True)
    record = np.array((-3, 1 << 40, (10, 20, 30)), layout)
    unused, out, odd = np.ones(3, np.int32), np.zeros(14, np.int64), np.arange(7, dtype=np.uint8)
    args = unused, 200, record.tobytes(), out, 5, out, None, (1, 2, 50), odd
    _, executable, _ = replayed(gpu, ARGUMENTS, (7, 7), *args, addressing=addressing)
    assert bool(executable.interface.bindings) == (addressing == "auto")
    first = (1 << 40) + 1247 + np.resize([10, 20, 30], 7)
    assert out.tolist() == [*first, *first + np.arange(7)]
    assert (odd.tolist(), unused.tolist()) == ([*range(1, 8)], [1, 1, 1])


IDS = """
kernel void ids(global uint4 *out) {
    uint at = 0;
    for (int d = 2; d >= 0; d--)
        at = at * get_global_size(d) + get_global_id(d) - get_global_offset(d);
    uint sizes = get_work_dim() * 100 + get_num_groups(1) * 10 + get_local_size(2);
    out[at] = (uint4)(get_global_id(0), get_global_id(1), get_global_id(2), sizes);
}"""


def test_offsets_in_three_dimensions(gpu):
    out, sizes = np.zeros((4, 9, 10, 4), np.uint32), ((10, 9, 4), (5, 3, 2))
    _, executable, _ = replayed(gpu, IDS, sizes, out, offset=(100, 200, 300))
    assert PayloadKind.GLOBAL_OFFSET in [field.kind for field in executable.interface.payload]
    z, y, x = np.indices((4, 9, 10))
    assert np.array_equal(out, np.stack([x + 100, y + 200, z + 300, 0 * x + 332], axis=-1))


@pytest.mark.parametrize("gpu", [XE_HPG], indirect=True, ids=["xe-hpg"])
@pytest.mark.parametrize(
    ("group", "simd", "order"),
    [((4, 2, 3), 8, (0, 1, 2)), ((5, 4, 1), 16, (1, 2, 0)), ((2, 3, 4), 32, (0, 2, 1))],
)
def test_ids_that_the_hardware_makes_in_each_walk_order(gpu, group, simd, order):
    out = np.zeros((12, 12, 20, 4), np.uint32)
    captured, *_ = replayed(gpu, IDS, ((20, 12, 12), group), out, simd=simd)
    assert captured.makes_ids and captured.walk_order == order
    z, y, x = np.indices((12, 12, 20))
    assert np.array_equal(out[..., :3], np.stack([x, y, z], axis=-1))


def test_intels_binary_goes_in_our_container_without_its_spirv(capturing, command):
    saved(capturing, "k.bin", compiled(COUNT, *ZEBIN))
    unit = open_file("k.bin", Settings()).unit(None)
    assert b".spv" in (capturing / "k.bin").read_bytes() and b".spv" not in zebin_of([unit])
    assert command("run", "k.bin", "--on", "gpu", "--json").json["code"] == "file"
    out = replay(*read_capture(capturing), unit.executable, {0: 256}).buffers[0].view(np.int32)
    assert out.tolist() == [3 * n + 1 for n in range(64)]


def test_the_command_sends_hand_edited_assembly_and_shows_no_result(capturing, command):
    listing = gbetui.compile(COUNT)["count"].listing("asm")
    assert listing.count(" 3:") == 1
    saved(capturing, "k.asm", listing.replace(" 3:", " 5:"))
    ended = command("run", "k.asm", "--on", "gpu", "--out", "out.npz")
    assert ended.status == 0 and "submitted, not executed" in ended.out
    assert "identical" not in ended.out and not (capturing / "out.npz").exists()
    (captured,) = read_capture(capturing)
    executable = open_file("k.asm", Settings()).unit(None).executable
    out = replay(captured, executable, {0: 256}).buffers[0].view(np.int32)
    assert out.tolist() == [5 * n + 1 for n in range(64)]
