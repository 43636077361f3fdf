"""What a newcomer meets first: the debugger's findings and saves, and a small screen."""

import pytest

from gbetui.document.settings import Settings, Stage
from gbetui.model.lessons.catalogue import lessons
from tests.app.driving import MEDIUM, SMALL, drives_app, opened

KERNEL = """\
kernel void k(global float *o, global const float *x, int n) {
    int i = get_global_id(0);
    float s = 0;
    for (int t = 0; t < n; t++) {
        s += x[t] * i;
    }
    o[i + 3] = s;
}
"""


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "k.cl"
    path.write_text(KERNEL)
    return path


def status(user):
    return " ".join(" ".join(user.lines_of(user.main.status_bar)).split())


@pytest.mark.parametrize("start", ["d", "4 d"], ids=["final code", "virtual registers"])
@drives_app
async def test_a_finding_is_known_as_soon_as_the_debugger_stops_at_it(path, start):
    async with opened(path, MEDIUM) as user:
        await user.press(*start.split())
        assert "✓" in user.lines[0]
        await user.press("c")
        assert "! 1 finding" in user.lines[0]
        assert user.main.debug.state.stop.message in status(user).replace(
            " on virtual registers", ""
        )
        await user.press("S", "S", "1", "home", "f")
        assert "! 1 finding" in user.lines[0]
        assert user.explorer.cursor_in_words().endswith("line 7")
        await user.press("c", "c", "c")
        assert [each.rule for each in user.explorer.findings] == ["out-of-bounds"]


@drives_app
async def test_a_save_restarts_the_debugger_with_its_breakpoints(path):
    async with opened(path, MEDIUM) as user:
        await user.press("d", "down down down down", "b", "c")
        line = user.explorer.row + 1
        old = user.explorer
        path.write_text("// a new first line\n" + KERNEL)
        await user.until(lambda: user.explorer is not old and not user.is_busy)
        assert "[Debug]" in user.lines[0]
        assert "The debugger has started again, with its breakpoints" in user.lines[-1]
        await user.press("c")
        assert f"before line {line + 1}," in status(user)
        assert "at a breakpoint" in status(user)

        path.write_text("oops")
        await user.until(user.main.files.status_line)
        assert "last good build" in status(user)
        assert "at a breakpoint" in status(user)


@drives_app
async def test_a_flag_is_unset_only_until_it_is_written(path):
    async with opened(path) as user:
        await user.press("5", "d")
        assert "f0.0: unset" in user.text
        while not user.main.debug.state.instruction.condition:
            await user.press("s")
        assert "f0.0: unset" in user.text
        for _ in range(12):
            await user.press("s")
            assert "f0.0: unset" not in user.text
            assert user.row("flag")[:2] == ["f0.0", "1"]


@drives_app
async def test_who_wrote_says_when_no_register_held_the_variable(tmp_path):
    path = tmp_path / "k.cl"
    path.write_text(
        "kernel void k(global int *o) {\n"
        "    int g = get_group_id(0) * 3;\n"
        "    int i = g + 5;\n"
        "    o[get_global_id(0)] = g;\n"
        "}\n"
    )
    async with opened(path, MEDIUM) as user:
        await user.press("d", "home down down down", "b", "c", "o")
        await user.enter("i")
        assert "no register held i itself: it was computed from other values" in status(user)
        assert "once for all lanes" in status(user)


@pytest.mark.parametrize("size", [SMALL, MEDIUM])
@drives_app
async def test_build_options_show_and_can_be_clicked(path, size):
    async with opened(path, size, settings=Settings(options=("-DN=4",))) as user:
        assert "-DN=4" in "".join(user.lines[:2])
        await user.click("-DN=4")
        assert "Build options" in user.text


@drives_app
async def test_every_target_is_listed_for_a_source_file(path):
    async with opened(path, MEDIUM) as user:
        await user.press("space b t", "7 . 5")
        assert "gbetui does not compile for it, but opens its binaries" in user.text


@drives_app
async def test_a_small_screen_shows_a_lesson_s_kernel_and_whole_descriptions():
    async with opened(lessons()[0].path, SMALL) as user:
        assert "kernel void" in "".join(user.pane(Stage.SOURCE))
        await user.press("5")
        source = "".join(user.pane(Stage.SOURCE))
        assert "get_global_id" in source
        assert "a[i] + b[i]" in source
        await user.press("space c")
        assert "64-bit" in user.text
        assert not [line for line in user.lines if line.endswith("…│") and line.startswith("│")]


@drives_app
async def test_passes_open_at_the_kernel_s_own_work(path):
    async with opened(path, SMALL) as user:
        await user.press("5", "home", "space p")
        assert "gbetui's pass 1 of" in user.lines[1]
        assert "after LLVM's" in user.lines[1]
        header = next(y for y, line in enumerate(user.lines) if "line  GBE IR" in line)
        assert user.lines[header + 1].split()[:2] == ["▶", "2"]
