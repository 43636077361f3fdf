"""`gbetui compare` without a terminal."""

import pytest

from tests.inputs import saved

SOURCE = """kernel void k(global int *out, global const int *in) {
    size_t i = get_global_id(0);
    out[i] = in[i * STRIDE];
}
"""
LAUNCH = ("--global", 16, "--local", 16, "--arg", "out=zeros:16")
STRIDES = ("compare", "k.cl", "-DSTRIDE=1", "--with-options", "-DSTRIDE=16", "--simd", 16)


@pytest.fixture(autouse=True)
def _source(tmp_path):
    saved(tmp_path, "k.cl", SOURCE)


def test_json_alone_runs_nothing(gbetui):
    ended = gbetui("compare", "k.cl", "-DSTRIDE=1", "--json")
    report = ended.json
    assert ended.status == 0 and report["run"] is None
    for side, simd in (("a", 8), ("b", 16)):
        used = report[side]["resources"]
        assert used["simd"] == simd
        assert sum(each[side]["instructions"] for each in report["lines"]) == used["instructions"]


def test_equal_results_at_different_costs(gbetui):
    ended = gbetui(*STRIDES, *LAUNCH, "--arg", "in=ones:256", "--run")
    rows = [" ".join(line.split()) for line in ended.out.splitlines()]
    assert ended.status == 0 and "A and B agree; floats may differ by 16 ULP" in rows
    assert "cache lines 2 17 +15" in rows
    assert rows[rows.index("estimated, not measured") + 1].startswith("cycles")


def test_different_results(gbetui):
    ended = gbetui(*STRIDES, *LAUNCH, "--arg", "in=range:256", "--json")
    run = ended.json["run"]
    assert ended.status == 1 and run["agrees"] is False
    assert run["buffers"]["out"]["differing"] == 15
    assert run["buffers"]["out"]["differences"][0] == {
        "element": "out[1]",
        "offset": 4,
        "a": 1,
        "b": 16,
    }


@pytest.mark.parametrize(
    ("other", "status", "words"),
    [
        ("kernel void k(global int *n) { n[0] = 1; }", 0, "A and B agree"),
        ('kernel void k(global int *p) { p[0] = 1; printf("!"); }', 1, "printf: differs"),
        ("kernel void k(volatile global int *p) { for (;;) *p = 1; }", 1, "B met the step limit"),
        ("kernel void k(global int *p, int n) { p[0] = 1; }", 2, "different parameters"),
    ],
)
def test_two_files(gbetui, tmp_path, other, status, words):
    saved(tmp_path, "a.cl", "kernel void k(global int *p) { p[0] = 1; }")
    saved(tmp_path, "b.cl", other)
    ended = gbetui("compare", "a.cl", "b.cl", "--run", "--global", 1, "--step-limit", 1000)
    assert ended.status == status and words in ended.out + ended.err


def test_bare_code_is_compared_by_register(gbetui, tmp_path):
    saved(tmp_path, "a.asm", "add (8) r2.0<1>:d r1.0<8;8,1>:d r1.0<8;8,1>:d\n")
    saved(tmp_path, "b.asm", "shl (8) r2.0<1>:d r1.0<8;8,1>:d 1:d\n")
    saved(tmp_path, "c.asm", "shl (8) r3.0<1>:d r1.0<8;8,1>:d 1:d\n")
    assert gbetui("compare", "a.asm", "b.asm", "--run", "--reg", "r1:d=1,2").status == 0
    ended = gbetui("compare", "a.asm", "c.asm", "--run", "--reg", "r1:d=1,2")
    assert ended.status == 1 and "r3[1]: A 0, B 4" in ended.out


def test_a_pipe_gets_the_instructions_of_the_lines_that_differ(gbetui, tmp_path):
    saved(tmp_path, "a.cl", "kernel void k(global int *p) {\n    p[get_local_id(0)] += 3;\n}")
    saved(tmp_path, "b.cl", "kernel void k(global int *p) {\n    p[get_local_id(0)] ^= 3;\n}")
    ended = gbetui("compare", "a.cl", "b.cl")
    assert ended.status == 0 and "line 2: p[get_local_id(0)] ^= 3;" in ended.out
    assert "  A - add (16)" in ended.out and "  B + xor (16)" in ended.out
    assert "line 3" not in ended.out and "counted in the run" not in ended.out
