"""Indices that a message's own address cannot show to be out of bounds, in a default run."""

import numpy as np
import pytest

import gbetui
from backend.abi.launch import make_launch
from backend.bounds.ranges import Ranges
from backend.isa.targets import GEN9
from backend.sim.driver import kernel_dispatch
from gbetui.run.code import KernelCode
from tests.sim import random_indices

ITEMS = 32
WRAPS = (1 << 30) + 1  # as an index of ints, 4 bytes past 4 GiB
SOURCE = """\
constant int first[4] = {1, 2, 3, 4}, second[4] = {5, 6, 7, 8};
kernel void k(global int *o, global int *other, constant int *table, global const int *data,
              local int *given, int i, long j) {
  int id = get_global_id(0);
  BODY
}
"""
PRIVATE = "int a[8], b[8]; for (int e = 0; e < 8; e++) { a[e] = id + e; b[e] = id * e; } "
LOCAL = "local int s[16], t[16]; s[id & 15] = 1; t[id & 15] = 2; barrier(CLK_LOCAL_MEM_FENCE); "

# Each is clean with i = j = 1, and data of ones. Then i, j and the last of the data get the value.
FAULTS = [
    ("o[i] = 7;", WRAPS, f"write to o[{WRAPS}], 32 elements, work-item 0"),
    ("o[i] = 7;", 2 - WRAPS, f"write to o[{2 - WRAPS}], 32 elements, work-item 0"),
    ("o[(uint)i] = 7;", -(1 << 30), f"write to o[{3 << 30}], 32 elements, work-item 0"),
    ("o[j] = 7;", 1 << 32, f"write to o[{1 << 32}], 32 elements, work-item 0"),
    ("((global char *)o)[j] = 7;", 1 << 32, f"write to o[{1 << 30}], 32 elements, work-item 0"),
    ("o[id] = table[i];", WRAPS, f"read of table[{WRAPS}], 32 elements, work-item 0"),
    ("given[i] = 1; barrier(1); o[id] = given[1];", WRAPS, f"write to given[{WRAPS}], 16 el"),
    ("o[(size_t)id * i] = 7;", 1 << 30, f"write to o[{1 << 30}], 32 elements, work-item 1"),
    ("o[data[id]] = 7;", WRAPS, f"write to o[{WRAPS}], 32 elements, work-item 31"),
    ("atomic_inc(o + data[id]);", WRAPS, f"write to o[{WRAPS}], 32 elements, work-item 31"),
    ("atom_inc((global long *)o + data[id]);", 1 << 29, f"write to o[{1 << 30}], 32 elements"),
    ("o[id] = vload4(data[id], other).w;", 1 << 28, f"read of other[{1 << 30}], 32 elements"),
    ("o[(int)(data[id] * 0.5f)] = 7;", -(1 << 31), f"write to o[{-1 << 30}], 32 elements"),
    ("(id & 1 ? other : o)[data[id]] = 7;", WRAPS, f"write to other[{WRAPS}], 32 elements"),
    (
        "global int *p = o; for (int e = 0; e < other[id]; e++) { *p = e; p += data[id]; }",
        1 << 30,
        f"write to o[{1 << 30}], 32 elements, work-item 31",
    ),
    (
        "for (int e = 0; e < other[id]; e++) o[e * i] += e;",
        1 << 30,
        f"read of o[{1 << 30}], 32 elements, work-item 0",
    ),
    (PRIVATE + "a[i] = 9; o[id] = a[id & 7] + b[id & 7];", 8, "write to a[8], 8 elements"),
    (PRIVATE + "o[id] = a[id & 7] + b[data[id]];", -1, "read of b[-1], 8 elements, work-item 31"),
    (PRIVATE + "o[id] = a[j] + b[id & 7];", 1 << 32, f"read of a[{1 << 32}], 8 elements"),
    (PRIVATE + "o[id] = (id & 1 ? b : a)[data[id]];", -1, "read of b[-1], 8 elements"),
    (PRIVATE + "o[id] = vload4(0, a + i).x + b[id & 7];", 6, "read of a[8], 8 elements"),
    (LOCAL + "o[id] = s[i] + t[id & 15];", 16, "read of s[16], 16 elements, work-item 0"),
    (LOCAL + "o[id] = s[id & 15] + t[data[id]];", -1, "read of t[-1], 16 elements, work-item 31"),
    (LOCAL + "o[id] = s[id & 15] + t[id & 15] + given[i];", -1, "read of given[-1], 16 elements"),
    ("o[id] = first[i] + second[id & 3];", 4, "read of first[4], 4 elements, work-item 0"),
    ("o[id] = first[id & 3] + second[data[id]];", -1, "read of second[-1], 4 elements"),
    ("int w[4] = {1, 5, 2, 7}; o[id] = w[i] + first[id & 3];", 4, "read of w[4], 4 elements"),
]


def arguments(value=1):
    data = np.ones(ITEMS, np.int64)
    data[-1] = value
    buffers = [np.full(ITEMS, 2, np.int32) for _ in range(3)]
    narrowed = data.astype(np.int32)
    return [*buffers, narrowed, gbetui.Local(64), narrowed[-1], value]


def kernel_of(body, **settings):
    return gbetui.compile(SOURCE.replace("BODY", body), **settings)["k"]


@pytest.mark.parametrize(("body", "value", "message"), FAULTS)
def test_an_index_is_checked_whole_and_against_its_own_array(body, value, message):
    kernel = kernel_of(body)
    assert kernel.run(ITEMS, 16, *arguments()).findings == []
    for stage in ("binary", "select"):
        finding = kernel.run(ITEMS, 16, *arguments(value), stage=stage).findings[0]
        assert (finding.rule, finding.line) == ("out-of-bounds", 5)
        assert finding.message.startswith(message)


@pytest.mark.parametrize(
    "body",
    [
        "o[(uint)i + (uint)data[31] + id] = 1;",
        "o[(long)i - data[31] + id] = 1;",
        "global int *p = o + i; p[id - (long)data[31]] = 1;",
        "if (data[id] == 1) o[data[id]] = 1;",
        PRIVATE + "o[id] = (data[id] == 1 ? a[data[id]] : 0) + b[id & 7];",
    ],
)
def test_large_numbers_are_no_fault_unless_they_are_the_index(body):
    assert kernel_of(body).run(ITEMS, 16, *arguments(-(1 << 31))).findings == []


def test_a_proof_for_earlier_launches_serves_only_those_within_it(monkeypatch):
    analyses = []
    narrow = Ranges.narrow
    monkeypatch.setattr(Ranges, "narrow", lambda ranges: analyses.append(narrow(ranges)))
    source = "kernel void k(global int *o, int i) { local int s[64], t[4]; BODY }"
    body = "s[i] = 1; t[i & 3] = 2; barrier(1); *o = s[*o & 63] + t[*o & 3];"
    kernel = gbetui.compile(source.replace("BODY", body))["k"]
    indexes = [*range(66), -1, 63, 1 << 30, 5]
    faulty = [i for i in indexes if kernel.run(1, 1, np.zeros(1, np.int32), i).findings]
    assert faulty == [64, 65, -1, 1 << 30]
    assert len(analyses) < len(indexes) / 2


def test_one_work_item_of_a_shared_run_is_found(monkeypatch):
    monkeypatch.setenv("GBETUI_THREADS", "2")
    source = """kernel void k(global int *o, global const int *at) {
        size_t id = get_global_id(0);
        for (int e = 0; e < 64; e++) o[id] += e * at[e];
        o[(long)at[id] + id] = 1;
    }"""
    at = np.zeros(1 << 18, np.int32)
    at[200_001] = 1 << 30
    (finding,) = gbetui.compile(source)["k"].run(at.size, 64, np.zeros_like(at), at).findings
    assert (finding.work_item, finding.count) == ((200_001,), 1)


def test_the_contents_of_a_buffer_prove_nothing_if_another_argument_changes_them():
    kernel = kernel_of("other[id] = i; barrier(CLK_GLOBAL_MEM_FENCE); o[data[id]] = 7;")
    given = arguments(WRAPS)
    given[1] = given[3] = np.ones(ITEMS, np.int32)
    (finding,) = kernel.run(ITEMS, 16, *given).findings
    assert f"o[{WRAPS}]" in finding.message


def test_values_that_are_spilled_are_checked_too():
    body = """int v[160];
        _Pragma("unroll") for (int e = 0; e < 160; e++) v[e] = ((volatile global int *)data)[id];
        _Pragma("unroll") for (int e = 0; e < 160; e++) atomic_add(o + v[e], v[159 - e]);"""
    kernel = kernel_of(body)
    assert kernel._unit.interface.scratch_memory
    assert kernel.run(ITEMS, 16, *arguments()).findings == []
    (finding,) = kernel.run(ITEMS, 16, *arguments(WRAPS)).findings
    assert (finding.work_item, finding.count) == ((31,), 160)


def test_the_checks_change_no_result_and_no_count(tmp_path):
    body = PRIVATE + "a[i] = 9; o[id] = a[id & 7] + b[id & 7];"
    program = gbetui.compile(SOURCE.replace("BODY", body))
    (tmp_path / "k.bin").write_bytes(program.binary)
    checked = arguments(8)
    unchecked = arguments(8)
    result = program["k"].run(ITEMS, 16, *checked)
    binary = gbetui.load(tmp_path / "k.bin")["k"].run(ITEMS, 16, *unchecked)
    assert (len(result.findings), binary.findings) == (1, [])
    assert result.instructions == binary.instructions
    assert checked[0].tolist() == unchecked[0].tolist()


def test_a_block_read_that_ends_outside_is_found_in_our_binary_and_listing(tmp_path):
    body = "o[id] = other[i] * other[i + 1] + other[i + 2] * other[i + 3];"
    program = gbetui.compile(SOURCE.replace("BODY", body))
    (tmp_path / "k.bin").write_bytes(program.binary)
    (tmp_path / "k.asm").write_text(program["k"].listing("asm"))
    for each in (program, gbetui.load(tmp_path / "k.bin"), gbetui.load(tmp_path / "k.asm")):
        assert each["k"].run(ITEMS, 16, *arguments(28)).findings == []
        (finding,) = each["k"].run(ITEMS, 16, *arguments(30)).findings
        assert finding.message.startswith("read of other[32], 32 elements")


def test_a_session_stops_at_the_message():
    kernel = kernel_of(PRIVATE + "\n a[data[id]] = 9;\n o[id] = a[id & 7] + b[id & 7];")
    (finding,) = kernel.run(ITEMS, 16, *arguments(8)).findings
    session = kernel.debug(ITEMS, 16, *arguments(8))
    session.go_to_finding(finding)
    assert (session.work_item, session.line) == ((31,), 6)
    assert session.effect().accesses


@pytest.mark.parametrize(
    "body",
    [
        "for (size_t e = id; e < j; e += get_global_size(0)) o[e] = 1;",
        "for (int e = 0; e < i; e++) for (int f = 0; f < i; f++) { *o = e; o += j; }",
        "for (global int *p = other + id; *p; p++) o[id]++;",
        "for (int e = data[id]; e < data[id + 1]; e++) o[id] += other[e];",
        LOCAL + "for (int e = 8; e; e >>= 1) if ((id & 7) < e) s[id & 7] += t[(id & 7) + e];",
        PRIVATE + "for (int e = i; e >= 0; e--) o[id] += a[e] + b[e + 1];",
    ],
)
def test_usual_loops_need_no_check(body):
    code = KernelCode(kernel_of(body)._unit).executable
    launch = make_launch(code.interface, ITEMS, 16, arguments(5), target=GEN9)
    assert not kernel_dispatch(code, launch).bounds_checks.checks


@pytest.mark.parametrize("seed", range(8))
def test_random_indices_are_judged_as_a_test_in_the_source_judges_them(seed):
    for found, true in random_indices.verdicts(seed):
        assert found == true


@pytest.mark.parametrize(
    "body",
    [
        "if (i ? data[id + 1] > data[0]\n : data[id + 1] < data[0]) o[id] = 1;",
        "if (data[id] > i) o[id + 1] = other[0] / i;\n else o[id + 1] = other[1] * i;",
    ],
)
def test_code_that_llvm_merged_from_two_lines_has_a_line_near_them(body):
    (finding,) = kernel_of(body).run(ITEMS, 16, *arguments()).findings
    assert finding.line == 5
    assert finding.message.endswith(", near line 5")
