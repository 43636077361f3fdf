"""Why, the graph, the passes and the faults, by key presses."""

import re

from tests.app.driving import SMALL, both_sizes, drives_app, opened
from tests.inputs import LEGAL_ASSEMBLY, saved

SOURCE = """kernel void k(global float *f, global const char *bytes, int n) {
    int i = get_global_id(0);
    float product = f[i] * f[n];
    f[i] = product - f[i + 9];
    if (i < n) f[i + 99] = f[i + 1] * f[i + 2] - bytes[n];
}"""


@both_sizes
@drives_app
async def test_one_key_says_why_a_multiply_was_not_fused(tmp_path, size):
    async with opened(saved(tmp_path, "k.cl", SOURCE), size) as user:
        await user.press("4")
        await user.find("mul (16)")
        await user.press("w")
        assert user.words("separate statements")
        await user.press("space v g")
        assert user.words("divergent branch") and user.words("▶ $0")
        await user.click("$2 ●")
        assert "RET" in user.cursor_line


@both_sizes
@drives_app
async def test_stepping_through_the_passes_and_following_an_instruction(tmp_path, size):
    async with opened(saved(tmp_path, "k.cl", SOURCE), size) as user:
        await user.press("4")
        await user.find("mad (16)")
        await user.press("space p")
        assert "translate turns LLVM IR into GBE IR" in user.text
        assert size == SMALL or "passes changed nothing" in user.lines[0]
        while ": clang" not in user.text:
            await user.press("left")
        assert any("•" in line and "fmuladd" in line for line in user.lines)
        await user.press("right")
        assert "SROA moves variables" in user.text and re.search(r"-  %\d+ = load ", user.text)
        await user.press("left", "enter")
        assert "history of one instruction" in user.text and "fmuladd" in user.text
        await user.press("end", "enter")
        assert ": compact" in user.text or ": allocate_registers" in user.text
        await user.press("space u", "escape")
        assert "mad (16)" in user.cursor_line


@drives_app
async def test_a_fault_from_the_palette_piles_the_lanes_on_one_element(tmp_path):
    async with opened(saved(tmp_path, "k.cl", SOURCE)) as user:
        await user.press(":")
        await user.enter("replay a fault")
        await user.enter("scalar")
        await user.press("f")
        assert "fault: scalar-dst" in user.lines[0]
        assert user.words("dst-hstride-zero") and "0-15" in user.row("!dst")[1]
        await user.press("space b f")
        await user.enter("none")
        assert "fault" not in user.lines[0] and not user.explorer.findings


@drives_app
async def test_code_from_elsewhere_has_nothing_to_explain(tmp_path):
    async with opened(saved(tmp_path, "k.asm", LEGAL_ASSEMBLY)) as user:
        await user.press("w")
        assert user.words("no decision was recorded")
        for key in ("space v g", "space p", "space b f"):
            await user.press(key)
            assert "compiled here" in user.text
