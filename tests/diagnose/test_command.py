"""`gbetui bisect`."""

import pytest

from gbetui.document.samples import samples
from tests.diagnose.kernels import BUMP, PICK
from tests.inputs import ENDLESS, saved


def test_a_fault_is_named_with_its_line_and_lane(gbetui, tmp_path):
    ended = gbetui("bisect", saved(tmp_path, "k.cl", BUMP), "--fault", "pointer-origin")
    text = " ".join(ended.out.split())
    assert ended.status == 1 and "the first pass that goes wrong is assign_surfaces" in text
    assert "line 3 *(i & 1 ? b + i : a + 2 * i) = 77; // [red]" in text and "\x1b" not in text
    assert "work-item 0, in lane 0" in text and "its address is b[0] instead of a[0]" in text


def test_json_holds_the_evidence_and_the_launch_that_was_given(gbetui, tmp_path):
    words = "--fault pointer-temp --simd 8 --global 16 --local 8 --arg a=range:16 --json"
    ended = gbetui("bisect", saved(tmp_path, "k.cl", PICK), *words.split())
    record = ended.json
    assert (ended.status, record["verdict"], record["pass"]) == (
        1,
        "differs",
        "select_instructions",
    )
    assert (record["launch"]["global"], record["launch"]["arguments"]["a"]) == ([16], "range:16")
    assert record["instruction"]["line"] == 3 and record["work_item"] == [record["lane"]]
    assert "send (8) %" in record["instruction"]["text"] and "%" in record["writer"]["text"]
    assert record["before"]["pass"] == "leave_ssa"


def test_no_pass_is_named_on_any_sample_as_it_is_inferred(gbetui):
    for sample in samples():
        for kernel in gbetui("check", sample.path, "--json").json["kernels"]:
            ended = gbetui("bisect", sample.path, "--kernel", kernel, "--json")
            assert (ended.status, ended.json["verdict"], ended.json["pass"]) == (0, "same", None)


def test_a_broken_rule_is_mentioned_though_the_simulator_computes_the_same(gbetui, tmp_path):
    source = "kernel void k(global int *p, global char *q, int n) { p[get_global_id(0)] = q[n]; }"
    ended = gbetui("bisect", saved(tmp_path, "k.cl", source), "--fault", "scalar-dst")
    assert ended.status == 0 and "the code breaks dst-hstride-zero" in ended.out


@pytest.mark.parametrize(
    ("source", "verdict"),
    [
        ("kernel void k(global int *p) { *p = get_global_id(0); }", "order-dependent"),
        (ENDLESS, "unfinished"),
    ],
)
def test_a_kernel_that_is_at_fault_itself_blames_no_pass(gbetui, tmp_path, source, verdict):
    ended = gbetui("bisect", saved(tmp_path, "k.cl", source), "--step-limit", 1000, "--json")
    assert (ended.status, ended.json["verdict"], ended.json["pass"]) == (0, verdict, None)


@pytest.mark.parametrize(("stage", "suffix"), [("llvm", "ll"), ("gbe", "gbe"), ("asm", "asm")])
def test_only_code_that_is_compiled_here_has_passes(gbetui, tmp_path, stage, suffix):
    path = tmp_path / f"k.{suffix}"
    source = "define spir_kernel void @k(ptr addrspace(1) %p) { store i32 7, ptr addrspace(1) %p\n"
    source = f'target triple = "spir64-unknown-unknown"\n{source} ret void }}'
    dumped = gbetui("dump", saved(tmp_path, "k.cl", PICK), "--stage", stage).out
    path.write_text(source if stage == "llvm" else dumped)
    ended = gbetui("bisect", path)
    assert ended.status == (2 if stage == "asm" else 0), ended.err
    assert "no passes to bisect" in ended.err if stage == "asm" else "the same" in ended.out


@pytest.mark.parametrize(
    ("source", "words", "cause"),
    [("kernel void k( {", [], "k.cl:1"), (PICK, ["--arg", "c=1"], "no parameter 'c'")],
)
def test_bad_input_is_refused(gbetui, tmp_path, source, words, cause):
    ended = gbetui("bisect", saved(tmp_path, "k.cl", source), *words)
    assert ended.status == 2 and cause in ended.err
