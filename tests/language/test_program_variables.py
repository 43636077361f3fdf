"""Variables at program scope, and static ones."""

from dataclasses import replace

import numpy as np
import pytest

import gbetui
from backend.abi.launch import make_launch
from backend.encode.binaries import read_binary
from backend.sim.driver import initial_program_data
from backend.sim.run import simulate
from tests.compiler.helpers import build_of
from tests.language.agreeing import CL2, CL3, assert_agree, assert_gives, on_each_target

SOURCE = """
constant short squares[4] = {0, 1, 4, 9};
typedef struct { global int *value; constant short *square; } Node;
int values[2] = {10, 20};
Node nodes[2] = {{&values[1], squares + 3}, {values, &squares[2]}};
global int zeros[40];
global atomic_int count = ATOMIC_VAR_INIT(5);
global int *global cursor = &zeros[8];

kernel void k(global int *out) {
    static global char marks[32] = {1, 2};
    int i = get_global_id(0);
    cursor[i] += i;
    marks[i] += 3;
    atomic_fetch_add(&count, 1);
    barrier(CLK_GLOBAL_MEM_FENCE);
    Node *node = &nodes[i & 1];
    out[i] = *node->value + *node->square + 100 * zeros[39 - i] + 10000 * marks[31 - i]
           + 100000 * atomic_load(&count);
}"""
IDS = np.arange(32)
MARKS = np.array([4, 5, *[3] * 30])
WANTED = np.where(IDS & 1, 14, 29) + 100 * (31 - IDS) + 10000 * MARKS[::-1] + 3_700_000

TWO_KERNELS = """
constant int table[2] = {7, 8};
global int total = 1;
constant int *global chosen;
kernel void add(global int *p) { total += *p; chosen = table + (*p & 1); printf("%d", *p); }
kernel void get(global int *p) { *p = 10 * total + *chosen + (chosen == &table[1]); }
"""


@on_each_target
def test_variables_start_with_their_initialisers(target, tmp_path):
    args = [np.zeros(32, np.int32)]
    kernel = assert_agree(SOURCE, (32, 32), args, [WANTED], target, tmp_path)
    assert_gives(kernel, (32, 32), args, [WANTED])  # a second run starts afresh


def test_initialisers_may_point_to_each_other():
    """ocloc crashes on this."""
    source = """struct Node { int value; struct Node *next; } ring[2] = {{1, &ring[1]}, {2, ring}};
    kernel void k(global int *out) { *out = ring->next->value + 10 * ring->next->next->value; }"""
    assert_gives(gbetui.compile(source, CL3)["k"], (1, 1), [np.int32([0])], [np.int32([12])])


def test_a_pointer_may_start_as_null_or_as_a_number():
    source = """global int *global unset;
    global char *global numbered = (global char *)16;
    struct { local int *pointer; int value; } record = {NULL, 3};
    kernel void k(global long *out) {
        out[0] = (unset == NULL) + 10 * !record.pointer + 100 * record.value;
        out[1] = (long)numbered;
    }"""
    assert_gives(
        gbetui.compile(source, CL2)["k"], (1, 1), [np.int64([0, 0])], [np.int64([311, 16])]
    )


@pytest.mark.parametrize("stage", ["llvm", "gbe", "asm"])
def test_a_listing_holds_them(stage):
    text = gbetui.compile(SOURCE, CL3)["k"].listing(stage)
    kernel = gbetui.compile(text, name="k.ll" if stage == "llvm" else f"k.{stage}")["k"]
    assert_gives(kernel, (32, 32), [np.zeros(32, np.int32)], [WANTED])


@pytest.mark.parametrize("is_stored", [False, True])
def test_launches_can_share_them(is_stored):
    program = gbetui.compile(TWO_KERNELS, CL2)
    codes = [build_of(program[name]).allocated for name in ("add", "get")]
    if is_stored:
        codes = [each.executable for each in read_binary(program.binary, "k")]
    data = initial_program_data(codes[0])
    value = np.int32([3])
    for code in (codes[0], *codes):
        launch = make_launch(code.interface, 1, 1, [value], target=code.target)
        assert not simulate(code, replace(launch, program_data=data)).findings
    assert value[0] == 79


@pytest.mark.parametrize(
    ("body", "check", "message"),
    [
        ("seen[i + 1] = 1;", False, "write to seen[8], 8 elements, work-item 7"),
        ("seen[i + 1] = 1;", True, "write to seen[8], 8 elements, work-item 7"),
        ("last = i;", True, "write to last, work-item 1"),
    ],
)
def test_a_finding_names_the_variable(body, check, message):
    source = f"int seen[8], last; kernel void k() {{ int i = get_global_id(0); {body} }}"
    (finding,) = gbetui.compile(source, CL2)["k"].run(8, 8, check=check).findings
    assert finding.message.startswith(message)


def test_the_debugger_shows_them_and_a_reset_restores_them():
    session = gbetui.compile(SOURCE, CL2)["k"].debug(32, 32, np.zeros(32, np.int32))
    session.resume()
    assert session.read("count") == 37 and session.read("zeros[10]") == 2
    session.restart()
    assert session.read("count") == 5 and session.read("zeros[10]") == 0
