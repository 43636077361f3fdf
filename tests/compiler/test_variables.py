"""Source variables in the debugger. A value that is shown must be true."""

import itertools
import re

import numpy as np
import pytest

import gbetui
from tests.compiler.helpers import STAGES
from tests.compiler.random_kernels import generator


def sightings(kernel, sizes, *args, stage="binary", steps=600):
    """The line, each variable and the work-items, at every step of the first thread."""
    session = kernel.debug(*sizes, *args, stage=stage)
    for _ in range(steps):
        if session.position is None:
            return
        items = [item and item[0] for item in session.thread.work_items]
        for variable in session.variables():
            yield session.line, variable, items
        session.step()


def lanes_of(variable, items):
    if variable.values is None:
        return {}
    pairs = zip(items, variable.values.tolist(), strict=False)
    return {item: value for item, value in pairs if value is not None and value != [None] * 4}


EVERY_KIND = """typedef struct { int a; float b; } Pair;
int twice(int v) { int doubled = v * 2; return doubled + 1; }
kernel void k(global int *o, int n, global float4 *f) {
    int i = get_global_id(0), table[4] = {5, 6, 7, i};
    size_t index = get_global_id(0) * 3;
    float4 v = f[i];
    bool odd = i & 1;
    char wrapped = i + 125;
    int unused = n * 7 + i;
    o[index] = twice(i + n) + table[n] + v.x + odd;
}"""
TRUTH = {
    "i": lambda i: i,
    "n": lambda i: 2,
    "index": lambda i: 3 * i,
    "odd": lambda i: i & 1,
    "wrapped": lambda i: (i + 125 + 128) % 256 - 128,
    "unused": lambda i: 14 + i,
    "doubled": lambda i: 2 * (i + 2),
    "table": lambda i: [5, 6, 7, i],
}


@pytest.mark.parametrize("stage", STAGES)
@pytest.mark.parametrize("without", [[], ["schedule"]])
def test_each_kind_of_variable_is_shown_with_its_value(stage, without):
    """Scheduling starts some of line 10 before the stores that fill the table."""
    kernel, seen, notes = gbetui.compile(EVERY_KIND, without=without)["k"], set(), {}
    args = np.zeros(48, np.int32), 2, np.arange(64, dtype=np.float32)
    for line, variable, items in sightings(kernel, (16, 16), *args, stage=stage):
        notes.setdefault(variable.name, set()).add(variable.note)
        for item, value in lanes_of(variable, items).items():
            name = variable.name
            if name == "v" and variable.function == "k":
                assert value == [4 * item + n for n in range(4)]
            elif name in TRUTH and (name != "table" or (line == 10 and without)):
                assert value == TRUTH[name](item), (name, line)
                seen.add(name)
    assert seen == set(TRUTH) - (set() if without else {"table"})
    assert notes["o"] == {"points to the start of o"}
    assert "not set yet" in notes["v"]


def test_an_index_whose_high_half_is_never_computed_says_so():
    source = """kernel void k(global int *o, int n) {
        size_t at = get_global_id(0);
        for (int k = 0; k < n; k++) { o[at] = k; at = at * 2 + 1; }
    }"""
    found = sightings(gbetui.compile(source)["k"], (1, 1), np.zeros(8, np.int32), 3)
    partial = [v for _, v, _ in found if v.note == "only its low 32 bits are computed"]
    assert {int(variable.values[0]) for variable in partial} == {0, 1, 3, 7}


def test_a_variable_that_is_optimised_away_says_so():
    source = "kernel void k(global float *x) {\nfloat lost = sin(x[1]);\nx[0] = 1; }"
    found = sightings(gbetui.compile(source)["k"], (1, 1), np.zeros(2, np.float32))
    lost = [variable for line, variable, _ in found if variable.name == "lost" and line == 3]
    assert lost and all(v.values is None and "optimised away" in v.note for v in lost)


@pytest.mark.parametrize("options", ["", "-cl-opt-disable"])
def test_a_uniform_counter_is_not_shown_to_lanes_that_left_the_loop_early(options):
    source = """kernel void k(global int *rounds, global int *o) {
        int i = get_global_id(0), count = 0;
        do o[16 + count++] = 1; while (count < rounds[i]);
        o[i] = 5;
    }"""
    args, inside = (np.arange(1, 17, dtype=np.int32), np.zeros(40, np.int32)), set()
    for line, variable, items in sightings(gbetui.compile(source, options)["k"], (16, 16), *args):
        for item, count in lanes_of(variable, items).items() if variable.name == "count" else ():
            assert count == item + 1 if line == 4 else count <= item + 1
            inside.add(count)
    assert inside == set(range(17))


_LOG_SIZE = 400
_ASSIGNMENT = re.compile(r"\b(v\d+) [+^]?= ")


def end_of_statement(source, start):
    depth = 0
    for at in range(start, len(source)):
        depth += (source[at] == "(") - (source[at] == ")")
        if source[at] == ";" and not depth:
            return at + 1
    raise AssertionError("no end")


def values_taken(source, seed):
    """For each work-item, every integer scalar with each value that it is ever given."""
    names = re.findall(r"^u?(?:char|short|int|long) (v\d+) =", source, re.MULTILINE)
    for found in reversed([each for each in _ASSIGNMENT.finditer(source) if each[1] in names]):
        end = end_of_statement(source, found.end())
        source = f"{source[:end]} *log++ = {found[1][1:]} + 1; *log++ = {found[1]};{source[end:]}"
    source = source.replace("padded) {", "padded, global long *log) {")
    source = source.replace("uint array[4]", f"log += gid * {2 * _LOG_SIZE}; uint array[4]")
    log = np.zeros((generator.GLOBAL_SIZE, _LOG_SIZE, 2), np.int64)
    kernel = gbetui.compile(source)["random_kernel"]
    kernel.run(generator.GLOBAL_SIZE, generator.LOCAL_SIZE, *generator.arguments(seed), log)
    assert not log[:, -1].any()
    return names, [{(f"v{n - 1}", value % 2**64) for n, value in row} for row in log.tolist()]


def shown_in_random_kernel(seed, stage):
    """How many values were shown. Each must be one that the variable has in that work-item."""
    source = generator.generate(seed)
    names, taken = values_taken(source, seed)
    kernel = gbetui.compile(source, "-cl-opt-disable" * (seed % 2), simd=8)["random_kernel"]
    sizes, count = (generator.GLOBAL_SIZE, generator.LOCAL_SIZE), 0
    for line, variable, items in sightings(kernel, sizes, *generator.arguments(seed), stage=stage):
        for item, value in lanes_of(variable, items).items() if variable.name in names else ():
            mask = 2 ** (32 if variable.note else 64)
            own = {each % mask for name, each in taken[item] if name == variable.name}
            assert value % mask in own, f"{variable.name}, work-item {item}, line {line}"
            count += 1
    return count


@pytest.mark.parametrize(("seed", "stage"), [(2, "binary"), (3, "binary"), (6, "select")])
def test_random_kernels_show_only_values_that_their_variables_take(seed, stage):
    assert shown_in_random_kernel(seed, stage) > 100


@pytest.mark.parametrize(
    ("code", "model"),
    [
        ("for (int j = 0; j < n; j++) t = 5;", lambda n: 5 if n else 1),
        ("for (int j = 0; j < n; j++) { t = 5; u = 7; }", lambda n: 5 if n else 1),
        ("for (int j = 0; j < n; j++) t += n * 3; u = t;", lambda n: 1 + 3 * n * n),
        ("if (n > 3) t = n + 5;", lambda n: n + 5 if n > 3 else 1),
        ("if (n > 3) t = 8; else t = 9;", lambda n: 8 if n > 3 else 9),
    ],
)
def test_a_record_that_a_removed_branch_left_wrong_is_not_shown(code, model):
    source = f"""kernel void k(global int *o) {{
        int i = get_global_id(0), n = o[i], t = 1, u = 0;
        o[i + 8] = n;
        {code}
        o[i] = u;
    }}"""
    found = sightings(gbetui.compile(source)["k"], (8, 8), np.arange(16, dtype=np.int32))
    at_end = [(each, items) for line, each, items in found if each.name == "t" and line == 5]
    shown = [pair for each, items in at_end[-1:] for pair in lanes_of(each, items).items()]
    assert at_end and all(value == model(item) for item, value in shown)


def test_values_that_took_every_assignment_into_account_are_shown():
    source = """kernel void k(global int *o) {
        int i = get_global_id(0), sum = 0, most = 3;
        for (int j = 0; j < 3; j++)
            sum += o[i + j];
        if (sum > most)
            most = sum;
        o[i + 16] = sum * most;
    }"""
    found = sightings(gbetui.compile(source)["k"], (1, 1), np.arange(1, 33, dtype=np.int32))
    shown = {(line, v.name, x) for line, v, items in found for x in lanes_of(v, items).values()}
    assert {(4, "j", 2), (7, "sum", 6), (7, "most", 6)} <= shown


def test_a_counter_whose_first_record_llvm_dropped_is_shown():
    source = """kernel void k(global int *o, int n) {
        for (int k = 2; k <= n; k *= 2)
            for (int j = k / 2; j > 0; j /= 2) {
                o[get_global_id(0)] += o[get_global_id(0) ^ j];
                barrier(CLK_GLOBAL_MEM_FENCE);
            }
    }"""
    found = sightings(gbetui.compile(source)["k"], (1, 1), np.zeros(8, np.int32), 8)
    values = [v.values[0] for line, v, _ in found if (line, v.name, v.note) == (4, "j", "")]
    assert [value for value, _ in itertools.groupby(values)] == [1, 2, 1, 4, 2, 1]
