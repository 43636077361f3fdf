"""Intel's code on screen: switching to it, debugging it by line, and running it beside ours."""

import pytest

from gbetui.document.settings import Settings, Stage
from gbetui.model.builds import BuildSpec
from gbetui.model.comparison import SOURCE
from gbetui.run.spec import LaunchSpec
from tests.app.driving import MEDIUM, drives_app, opened
from tests.app.side_screens import comparison
from tests.inputs import saved
from tests.tools import require_tool

LOOP = """kernel void k(global int *x, int n) {
    for (int i = 0; i < n; i++)
        x[i] = x[i] * 3;
    x[n] = 7;
}
"""
LAUNCH = LaunchSpec((1,), arguments={"x": "ones:3", "n": "2"})


@pytest.fixture
def path(tmp_path):
    require_tool("ocloc")
    return saved(tmp_path, "k.cl", LOOP)


@drives_app
async def test_a_breakpoint_on_a_line_survives_the_switch(path):
    async with opened(path, MEDIUM, spec=LAUNCH, settings=Settings(without=("all",))) as user:
        await user.press("d")
        await user.find("= 7")
        await user.do("breakpoint", "switch_compiler")
        assert "ocloc" in user.lines[0] and user.explorer.document.is_by_ocloc
        assert [*user.explorer.listings] == [Stage.SOURCE, Stage.REGS, Stage.BINARY]
        await user.press("c")
        assert "x[n] = 7" in user.counter(Stage.SOURCE)
        await user.press("d", "3")
        assert "ocloc's code, which has no GBE stage" in user.text
        await user.do("switch_compiler")
        assert user.explorer.is_compiled and "→ gbetui SIMD16" in user.text


@drives_app
async def test_compare_shows_ocloc_s_side_of_a_kernel_that_we_refuse(path):
    path.write_text(LOOP.replace("x[n] = 7;", '__asm__ volatile("");'))
    async with opened(path, MEDIUM, spec=LAUNCH) as user:
        await user.do("compare")
        assert "A has no code" in user.lines[0] and "k.cl:4:5: error" in user.text
        assert "ocloc, SIMD" in user.text and "mul" in user.text
        await user.press("tab")
        assert user.app.screen.cursor.pane == 1
        await user.press("r")
        assert "not compared: A has no code" in user.text and "cache lines" in user.text


@drives_app
async def test_running_both_sides(tmp_path):
    source = "kernel void k(global int *x) {\n x[get_global_id(0)] *= N;\n}\n"
    path = str(saved(tmp_path, "k.cl", source))
    specs = (BuildSpec(path, Settings((f"-DN={n}",))) for n in (3, 5))
    async with comparison(*specs) as user:
        await user.type("r")
        assert user.words("A and B differ") and user.words("Estimated, not measured")
        await user.type(["escape"])
        assert "differ" in user.lines[0] and "≈A" in user.lines_of(user.screen.panes[SOURCE])[1]
        assert user.words("line 2 ran:") and user.words("cycles, estimated")
        await user.type(" x")
        assert "≈A" not in user.text and "differ" not in user.lines[0]
