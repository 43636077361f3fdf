"""Sub-groups, against numpy and against what Intel's compiler makes of the same source."""

import numpy as np
import pytest

from backend.encode.decoder import through_bytes
from backend.ir.parser import parse_functions
from backend.isa.instruction import instructions_of
from backend.isa.printer import format_instruction
from backend.isa.targets import GEN9
from backend.ra.operands import spread
from tests.builtins.running import TYPES, build
from tests.encode.ocloc import intel_executable
from tests.sim.harness import run_cleanly

pytestmark = pytest.mark.parametrize("simd", [8, 16])

GROUP = (7, 3, 2)  # 42 work-items, so the last thread is not full
ITEMS = 42


def source_of(simd, type, body):
    return f"""
        #pragma OPENCL EXTENSION cl_khr_fp16 : enable
        __attribute__((intel_reqd_sub_group_size({simd})))
        kernel void test(global {type} *in, global {type} *out) {{
            uint i = get_local_id(0) + 7 * (get_local_id(1) + 3 * get_local_id(2));
            uint lane = get_sub_group_local_id();
            {type} x = in[i];
            out += i;
            {body}
        }}"""


def storing(expressions):
    return "\n".join(f"out[{n * ITEMS}] = {each};" for n, each in enumerate(expressions))


def ours(source):
    kernel = build(source)
    return {"allocated": through_bytes(kernel.allocated), "selected": spread(kernel.selected)}


def intels(source):
    return {"ocloc": intel_executable(source, "test", "-options", "-cl-std=CL2.0")}


@pytest.fixture(params=[ours, intels])
def compiler(request):
    return request.param


def check(compiler, source, values, expected):
    """`expected` has a row for each stored expression. A masked entry is undefined."""
    expected = np.ma.stack(list(expected))
    for name, executable in compiler(source).items():
        out = np.zeros(expected.shape, values.dtype)
        run_cleanly(executable, GROUP, GROUP, values, out)
        wrong = np.argwhere((out != expected).filled(False))
        assert not len(wrong), f"{name}: expression and work-item {wrong[0]}"


def by_thread(simd, values, function):
    threads = [values[first : first + simd] for first in range(0, ITEMS, simd)]
    return np.concatenate([np.broadcast_to(function(each), each.shape) for each in threads])


def some_values(type):
    """Small whole numbers, so that sums are exact in any order."""
    values = np.random.default_rng(1).integers(-60, 60, ITEMS)
    return (values * (1 << 33) + values if "long" in type else values).astype(TYPES[type])


def from_lanes(simd, values, lanes):
    """Undefined where the lane is past the end of the group."""
    sources = np.arange(ITEMS) // simd * simd + lanes
    return np.ma.array(values[np.minimum(sources, ITEMS - 1)], mask=sources >= ITEMS)


def test_ids_and_sizes(simd, compiler):
    items = np.arange(ITEMS, dtype=np.uint32)
    expected = {
        "lane": items % simd,
        "get_sub_group_id()": items // simd,
        "get_sub_group_size()": by_thread(simd, items, len),
        "get_max_sub_group_size()": np.full(ITEMS, simd),
        "get_num_sub_groups()": np.full(ITEMS, -(-ITEMS // simd)),
        "!!sub_group_any(x == 9)": items // simd == 9 // simd,
        "!!sub_group_all(x ^ 41)": items // simd != 41 // simd,
    }
    check(compiler, source_of(simd, "uint", storing(expected)), items, expected.values())


@pytest.mark.parametrize("type", ["int", "uint", "long", "ulong", "half", "float", "double"])
def test_reductions_scans_and_shuffles(simd, type, compiler):
    values, lanes, expected = some_values(type), np.arange(ITEMS) % simd, {}
    dtype = values.dtype
    ends = (np.inf, -np.inf) if dtype.kind == "f" else (np.iinfo(dtype).max, np.iinfo(dtype).min)
    operations = {"add": (np.add, 0), "min": (np.minimum, ends[0]), "max": (np.maximum, ends[1])}
    for name, (ufunc, identity) in operations.items():
        scan = by_thread(simd, values, ufunc.accumulate).astype(dtype)
        expected[f"sub_group_reduce_{name}(x)"] = by_thread(simd, scan, lambda each: each[-1])
        expected[f"sub_group_scan_inclusive_{name}(x)"] = scan
        before = np.where(lanes == 0, dtype.type(identity), np.roll(scan, 1))
        expected[f"sub_group_scan_exclusive_{name}(x)"] = before
    for call, sources in {
        "sub_group_broadcast(x, 1)": 1,
        "sub_group_broadcast(x, get_num_groups(0))": 1,
        f"intel_sub_group_shuffle(x, (lane * 5 + 3) % {simd})": (lanes * 5 + 3) % simd,
        "intel_sub_group_shuffle_xor(x, 5)": lanes ^ 5,
    }.items():
        expected[call] = from_lanes(simd, values, sources)
    check(compiler, source_of(simd, type, storing(expected)), values, expected.values())


def test_sliding_reaches_into_the_neighbours(simd, compiler):
    values, lanes = some_values("int"), np.arange(ITEMS) % simd
    down, up = (from_lanes(simd, values, (lanes + by) % simd) for by in (3, -3))
    expected = {
        "intel_sub_group_shuffle_down(x, x + 1000, 3)": down + 1000 * (lanes + 3 >= simd),
        "intel_sub_group_shuffle_up(x + 1000, x, 3)": up + 1000 * (lanes < 3),
        "intel_sub_group_shuffle((int4)(1, 2, x, 4), lane ^ 1).z": from_lanes(
            simd, values, lanes ^ 1
        ),
    }
    check(compiler, source_of(simd, "int", storing(expected)), values, expected.values())


def test_shuffles_among_the_lanes_that_took_a_branch(simd, compiler):
    body = """
        if (lane & 1)
            for (uint n = 0; n <= i / 16; n++)
                x = intel_sub_group_shuffle(x, lane ^ 2) + 1;
        *out = x;"""
    values, items = some_values("int"), np.arange(ITEMS)
    rounds = (items // 16 + 1) * (items % 2)
    expected = np.ma.masked_where(
        items >= 40, values[np.minimum(items ^ rounds % 2 * 2, 41)] + rounds
    )
    check(compiler, source_of(simd, "int", body), values, [expected])


def test_a_reduction_in_a_branch_that_whole_threads_take(simd, compiler):
    body = "*out = get_sub_group_id() & 1 ? sub_group_reduce_add(x) : sub_group_reduce_add(1);"
    values = some_values("int")
    is_odd = np.arange(ITEMS) // simd % 2
    expected = np.where(is_odd, by_thread(simd, values, np.sum), by_thread(simd, values, len))
    check(compiler, source_of(simd, "int", body), values, [expected])


def test_block_reads_and_writes(simd, compiler):
    body = """
        if (get_sub_group_id() == 0)
            intel_sub_group_block_write2(out - i, intel_sub_group_block_read2(in + 4).yx);"""
    values, expected = some_values("uint"), np.zeros(ITEMS, np.uint32)
    expected[: 2 * simd] = np.roll(values[4 : 4 + 2 * simd], simd)
    check(compiler, source_of(simd, "uint", body), values, [expected])


def test_a_shuffled_register_can_be_spilled(simd):
    count = 1200 // simd
    loads = "".join(f"int v{n} = ((volatile global int *)in)[i] + {n};" for n in range(count))
    sums = "".join(
        f"*(volatile global int *)out += intel_sub_group_shuffle(v{n}, lane ^ 1);"
        for n in range(count)
    )
    source, values = source_of(simd, "int", loads + sums), some_values("int")
    assert build(source).allocated.interface.scratch_memory
    partners = from_lanes(simd, values, np.arange(ITEMS) % simd ^ 1)
    check(ours, source, values, [partners * count + sum(range(count))])


def test_the_ir_and_the_selection_print_the_lane_operations(simd):
    body = "*out = sub_group_reduce_add(x) + intel_sub_group_shuffle(x, x) + convert_char_sat(x);"
    kernel = build(source_of(simd, "int", body))
    selected = [format_instruction(i) for i in instructions_of(kernel.selected.code)]
    assert any("[a0.0]<1,0>" in line and "r[a0" not in line for line in selected)
    (parsed,) = parse_functions("\n".join(line.text for line in kernel.gbe), "test.gbe", GEN9)
    opcodes = {i.opcode.name: i for i in parsed.instructions()}
    assert {"SIMD_SHUFFLE", "SAT_CVT"} < opcodes.keys()
    assert opcodes["REDUCE_ADD"].dst in parsed.uniforms
