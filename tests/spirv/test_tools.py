"""The commands, the debugger and the app name the listing's lines."""

import numpy as np

from gbetui.document.settings import Stage
from gbetui.document.watch import FileWatch
from gbetui.program import Program
from tests.app import driving
from tests.inputs import SCALE, saved
from tests.spirv.modules import kernel_text, line_of, loaded, opened
from tests.spirv.producers import assembled, by_clang, by_ocloc


def test_a_finding_names_its_instruction_and_its_variable():
    source = """kernel void k(global int *out, int n)
        { int own[4]; own[0] = 1; local int tile[4]; tile[n] = 0; out[0] = own[n - 3]; }"""
    document = opened(by_ocloc(source))
    findings = Program(document)["k"].run(1, 1, np.zeros(1, "i4"), 4, check=True).findings
    by_rule = {each.rule: each for each in findings}
    assert "tile" in by_rule["out-of-bounds"].message
    assert line_of(document, by_rule["out-of-bounds"]).startswith("OpStore")
    assert "uninitialized" in by_rule


def test_why_and_bisect_quote_the_listing(command, tmp_path):
    source = "kernel void k(global float *y) { size_t i = get_global_id(0); float p = y[i] * y[0];"
    saved(tmp_path, "k.spv", by_clang(source + " y[i] = p + 1; }"))
    assert "ContractionOff" in command("dump", "k.spv", "--why").out
    assert "OpFMul" in command("dump", "k.spv", "--stage", "source").out
    assert command("bisect", "k.spv").status == 0
    assert command("export", "k.spv", "-o", "k.html").status == 0
    assert "OpFMul" in (tmp_path / "k.html").read_text()
    assert command("build", "k.spv", "-o", "k.bin").status == 0
    assert "-D, -U and -I" in command("check", "k.spv", "-DN=1").err


def test_the_debugger_stops_on_a_line_and_shows_a_phi():
    source = """kernel void k(global int *out, int m)
        { for (int x = get_global_id(0) + 1; x < 99; x = x * m + 1) out[x] = 1; }"""
    document = opened(by_ocloc(source), "-cl-opt-disable", simd=8)
    lines = document.sources["k.spv"].split("\n")
    store = next(n for n, line in enumerate(lines, 1) if "OpStore" in line)
    session = Program(document)["k"].debug(8, 8, np.zeros(99, "i4"), 3)
    session.break_at(line=store)
    session.resume()
    session.resume()
    values = {each.name: each.values for each in session.variables()}
    assert session.line == store
    assert values["x_0"].tolist() == [3 * x + 1 for x in range(1, 9)]
    assert values["m"].tolist() == [3] * 8


def test_a_sycl_kernel_answers_to_its_classs_name():
    text = kernel_text("%r = OpCopyObject %uint %a").replace('"k"', '"_ZTSZ4mainE5saxpy"')
    assert loaded(assembled(text))["saxpy"].name == "_ZTSZ4mainE5saxpy"


def test_only_a_change_of_the_bytes_counts_as_a_save(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    saved(tmp_path, "k.spv", by_clang(SCALE))
    watch = FileWatch()
    watch.expect(opened(by_clang(SCALE)))
    assert not any(watch.poll() for _ in range(3))
    saved(tmp_path, "k.spv", by_clang(SCALE.replace("1.0f", "2.0f")))
    assert any(watch.poll() for _ in range(3))


@driving.drives_app
async def test_the_listing_is_the_first_stage(tmp_path):
    async with driving.opened(saved(tmp_path, "k.spv", by_clang(SCALE))) as user:
        await user.press("1")
        await user.find("OpStore")
        listing = user.explorer.listings[Stage.SOURCE]
        roles = {span.text.strip(): span.role for span in listing.spans(user.explorer.row)}
        assert roles["OpStore"] == "keyword"
        assert (
            user.explorer.focus(Stage.REGS).instruction.origin.location.line
            == user.explorer.row + 1
        )
        await user.press("e")
        assert "cannot be edited" in user.text
