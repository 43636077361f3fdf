"""What the commands tell someone who brings Intel's code for a later GPU."""

import json
import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest

from backend.base.errors import Error
from backend.isa.parser import parse_assembly
from backend.isa.targets import GEN9_LP, XE2, XE_HPG
from gbetui.document.opening import open_data, open_file
from gbetui.document.settings import Settings
from tests.app.kernels import WAITS
from tests.encode.ocloc import rebuilt_by_ocloc
from tests.inputs import SCALE, saved
from tests.tools import require_newer_tool, require_witness

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize(
    ("line", "unit"),
    [
        ("(W) load.ugm.d32x16t.a32.ca.cc (1|M0) r1:1 bti[255][r127:1] {A@1,$0}", "ugm"),
        ("store.slm.d32.a32 (32|M0) [r4:2] r10:2 {$1}", "slm"),
        ("load_quad.tgm.d32.xy.a32 (16|M0) r1:2 bti[0][r4:2]", "tgm"),
        ("atomic_iadd.ugm.d32.a64 (32|M0) null:0 [r6:4] r10:2", "ugm"),
        ("fence.slm.none.group (1|M0) r17:1 r3:1", "slm"),
    ],
)
def test_igas_other_spelling_of_a_send_is_named(line, unit):
    with pytest.raises(Error, match=f"other spelling of send.{unit}, .* `ocloc disasm`"):
        parse_assembly(line, "k.asm", XE2)


def recipe_in(place):
    if place == "hint":
        text = open_data("k.cl", SCALE.encode(), Settings(target="bxt")).error.detail
    else:
        text = (ROOT / place).read_text()
    return shlex.split(re.search(r"(?m)^ *ocloc (compile .*)", text)[1])


@pytest.mark.parametrize(
    ("place", "newer"),
    [("docs/binaries.md", False), ("docs/binaries.md", True), ("hint", False)],
)
def test_each_recipe_writes_the_file_that_it_names(place, newer, tmp_path):
    words = recipe_in(place)
    saved(tmp_path, words[words.index("-file") + 1], SCALE)
    command = [require_witness("ocloc", XE_HPG, newer), *words]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True, timeout=120)
    document = open_file(str(tmp_path / words[words.index("-output") + 1]), Settings())
    assert document.error is None and document.target is (GEN9_LP if place == "hint" else XE_HPG)


def test_a_comparison_says_that_a_newer_ocloc_lacks_its_target(monkeypatch):
    folder = Path(require_newer_tool("ocloc")).parent
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")
    with pytest.raises(Error, match="this ocloc cannot compile for gen9"):
        rebuilt_by_ocloc(open_data("k.cl", SCALE.encode(), Settings()))


def test_non_uniform_groups_say_what_they_need(tmp_path, command):
    result = command("run", saved(tmp_path, "k.cl", SCALE), "--global", "20", "--local", "16")
    assert "non-uniform work-groups need -cl-std=CL2.0" in result.err


@pytest.mark.parametrize(
    ("line", "target", "ending"),
    [
        ("math.sqt (8) r12.0<1>:f r10.0<1;1,0>:f {F@1,$1}", "dg2", "can hold only {@1,$1}"),
        ("mov (8) r12.0<1>:f 1.0:f {F@1,$1.dst}", "dg2", "can hold only {@1,$1.dst}"),
        ("mov (8) r12.0<1>:f 1.0:f {@1,$1.src}", "dg2", "both are needed, one goes on a sync.nop"),
        ("send.ugm (16) r20 r4 null:0 0x0 0x04100580 {A@1}", "bmg", "takes no token of its own"),
    ],
)
def test_an_annotation_without_room_is_told_what_fits(line, target, ending):
    findings = open_data("k.asm", line.encode(), Settings(target=target)).unit(None).findings
    [message] = (each.message for each in findings if each.rule == "annotation-unsupported")
    assert message.endswith(ending)


def test_json_has_the_other_instruction_of_a_hazard(tmp_path, command):
    text = WAITS.replace(" {$3.dst}", "") + "add (8) r40.0<1>:d r2.0<16;16,1>:d 1:w\n"
    path = saved(tmp_path, "k.asm", text)
    hazard, *others = json.loads(command("check", path, "--json").out)["findings"]
    assert hazard["other"] == {
        "text": "send.ugm (8) r20 r4 null:0 0x0 0x04100580 {$3}",
        "file": str(path),
        "line": 4,
        "column": 1,
        "offset": 0,
    }
    assert {each["other"] for each in others} == {None}
