"""Oclgrind's launch files."""

import re
import subprocess

import pytest

from tests.inputs import saved
from tests.tools import require_tool

MIX = """
typedef struct { int a, b; } pair;
kernel void mix_up(global float *out, global float2 *x, global uchar *bytes, pair p,
                   local int *tile, global int *nothing, float gain) {
    size_t i = get_global_id(0);
    out[i] += (x[i].x - x[i].y) * gain + bytes[i] * p.a + p.b + !nothing + get_work_dim();
}
kernel void second() {}
"""


SIM = """\
mix.cl  # the program
mix_up
4 1 1
2 1 1

<size=16 fill=0.5 dump>
<size=32 range=1:0.25:2.75>
<size=4 hex>
ff 10
0a 7
<size=8 int> 3 -4
<size=64>
<null>
<size=4> 8
"""


def test_a_sim_file_gives_oclgrinds_result(gbetui, tmp_path):
    saved(tmp_path, "mix.cl", MIX)
    saved(tmp_path, "mix.sim", SIM)
    ours = gbetui("run", "mix.sim", "--json").json["buffers"]["out"]["after"]
    assert ours == [763.5, 46.5, 28.5, 19.5]
    assert gbetui("run", "mix.cl", "--launch", "mix.sim").out == gbetui("run", "mix.sim").out
    require_tool("oclgrind")
    printed = subprocess.check_output(["oclgrind-kernel", "mix.sim"], text=True, timeout=60)
    assert [*map(float, re.findall(r"= (\S+)", printed))] == ours


@pytest.mark.parametrize(
    ("old", "new", "line", "message"),
    [
        ("mix.cl", "gone.cl", 1, "its program gone.cl"),
        ("2 1 1", "3 1 1", 4, "not a multiple"),
        ("2.75", "3", 7, "end at 2.75, not at 3"),
        ("0a 7", "0a", 8, "takes 4 values, and 3 follow"),
        ("0a 7", "0a 100", 8, "256 does not fit in uint8"),
        ("<size=8 int> 3 -4", "<size=4 int> 3", 11, "it takes 2 of int32"),
        ("<null>", "<nul>", 13, "'nul' is neither a type"),
        ("<size=4> 8", "", 13, "it has 6 arguments, and mix_up takes 7"),
    ],
)
def test_a_mistake_in_a_sim_file_is_reported_by_line(gbetui, tmp_path, old, new, line, message):
    saved(tmp_path, "mix.cl", MIX)
    saved(tmp_path, "mix.sim", SIM.replace(old, new))
    ended = gbetui("run", "mix.sim")
    assert ended.err.startswith(f"mix.sim:{line}:") and message in ended.err


@pytest.mark.parametrize("words", [[], ["--check"]])
def test_an_empty_buffer_runs_and_has_no_element(gbetui, tmp_path, words):
    source = "kernel void k(global int *o, global int *none) { o[0] = 1; }"
    saved(tmp_path, "k.cl", source)
    saved(tmp_path, "k.sim", "k.cl k 1 1 1 1 1 1 <size=4 fill=0 dump> <size=0 fill=0>")
    ended = gbetui("run", "k.sim", *words)
    assert ended.status == 0 and "none: int32[0], unchanged" in ended.out
    saved(tmp_path, "k.cl", source.replace("= 1", "= none[0]"))
    ended = gbetui("run", "k.sim", "--json", *words)
    assert [each["rule"] for each in ended.json["findings"]] == ["out-of-bounds"]


def test_numbers_of_no_known_type_must_state_theirs(gbetui, tmp_path):
    source = """typedef struct { int i; float f; } pair;
    kernel void k(global pair *p, global void *v) { p->f *= ((global uchar *)v)[1]; }"""
    saved(tmp_path, "k.cl", source)
    saved(tmp_path, "k.sim", "k.cl k 1 1 1 1 1 1 <size=8> 0 3 <size=4 fill=2>")
    assert "name it in the header, as in <size=8 float>" in gbetui("run", "k.sim").err
    saved(tmp_path, "k.sim", "k.cl k 1 1 1 1 1 1 <size=8 float> 0 3 <size=4 fill=2>")
    assert gbetui("run", "k.sim", "--json").buffers["p"].tolist() == [0, 6]
