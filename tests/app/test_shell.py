"""Around the stages: help, the palette, samples, themes, and input that is bad or odd."""

import random

import pytest

from gbetui.document.samples import samples
from gbetui.document.settings import Stage
from gbetui.model.keys import MAIN_KEYS
from gbetui.model.spans import fill
from gbetui.views.palette import palette_for
from tests.app.driving import LARGE, SMALL, both_sizes, drives_app, opened
from tests.inputs import (
    ILLEGAL_ASSEMBLY,
    LEGAL_ASSEMBLY,
    SCALE,
    SYNTAX_ERROR,
    TOO_WIDE,
    TWO_KERNELS,
    saved,
)


@both_sizes
@drives_app
async def test_the_palette_runs_an_action(tmp_path, size):
    async with opened(saved(tmp_path, "k.asm", LEGAL_ASSEMBLY), size) as user:
        await user.press("ctrl+p")
        await user.enter("go to binary")
        assert user.explorer.stage is Stage.BINARY


@both_sizes
@drives_app
async def test_with_no_file_a_sample_is_picked(size):
    saxpy = next(sample for sample in samples() if sample.path.name == "saxpy.cl")
    async with opened(None, size) as user:
        await user.do("pick_sample")
        await user.press(*"saxpy")
        assert saxpy.description[:30] in user.text
        await user.press("enter")
        assert user.explorer.unit.name == "saxpy"
        assert Stage.SOURCE in user.shown


@drives_app
async def test_home_and_end_move_through_a_picker():
    async with opened(None, (80, 24)) as user:
        await user.press("enter", "end")
        assert "▶ Lesson 12" in user.text
        await user.press("home")
        assert "▶ Lesson 1 " in user.text


@drives_app
async def test_keys_typed_ahead_all_arrive_in_order(tmp_path):
    async with opened(saved(tmp_path, "k.asm", ILLEGAL_ASSEMBLY)) as user:
        user.type_ahead(*"/mv", "left", "o", "enter", "n", *":binary", "enter", "?", "escape")
        await user.press("down")
        assert (user.explorer.stage, user.explorer.row) == (Stage.BINARY, 5)


@drives_app
async def test_clicks_move_the_cursor(tmp_path):
    async with opened(saved(tmp_path, "k.asm", LEGAL_ASSEMBLY), SMALL) as user:
        await user.click("6 Binary")
        assert user.explorer.stage is Stage.BINARY
        await user.click("(W) mov")
        assert (user.explorer.stage, user.explorer.row) == (Stage.SOURCE, 1)


@drives_app
async def test_the_light_theme_is_light_everywhere(tmp_path):
    def papers():
        plain = [s.style for strip in user.strips for s in strip]
        return [sum(style.bgcolor.triplet) // 3 for style in plain]

    async with opened(saved(tmp_path, "k.asm", ILLEGAL_ASSEMBLY)) as user:
        assert max(papers()) < 140
        await user.press("space s t")
        assert min(papers()) > 140


def test_with_256_colours_a_faint_tint_stays_faint():
    paper = palette_for(True, "256").style(fill("tint0", 7)).bgcolor
    assert paper.number is not None
    assert max(paper.get_truecolor()) < 50


@drives_app
async def test_no_color_keeps_every_signal(tmp_path, monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    async with opened(saved(tmp_path, "k.asm", ILLEGAL_ASSEMBLY), SMALL) as user:
        styles = [segment.style for strip in user.strips for segment in strip]
        assert all(style.color.is_default and style.bgcolor.is_default for style in styles)
        assert "r2.0<1>:w" in "".join(user.styled("underline"))
        assert "[0 ]" in user.styled("reverse")
        assert user.marked(Stage.SOURCE, "•!3")


@both_sizes
@drives_app
async def test_a_syntax_error_stands_at_its_line_until_it_is_fixed(tmp_path, size):
    path = saved(tmp_path, "k.cl", SYNTAX_ERROR)
    async with opened(path, size) as user:
        assert user.cursor_line.startswith("▶!3")
        assert "└ use of undeclared identifier 'missing'" in user.text
        assert "missing" in user.styled("underline")
        assert user.app.shown_error.line == 3
        await user.press("r")
        assert "no code to run" in user.lines[-1]
        path.write_text(SYNTAX_ERROR.replace("missing", "2"))
        await user.press("space f r", "6")
        assert user.explorer.stage is Stage.BINARY
        assert user.app.shown_error is None


@drives_app
async def test_the_stages_before_a_failure_stay(tmp_path):
    async with opened(saved(tmp_path, "k.cl", TOO_WIDE)) as user:
        assert user.shown == [Stage.SOURCE, Stage.LLVM, Stage.GBE]
        assert "intel_reqd_sub_group_size(64) is not supported" in user.inspector
        await user.press("5")
        assert "The Regs stage was not reached" in user.lines[-1]


@drives_app
async def test_an_unknown_kernel_can_be_replaced_by_a_known_one(tmp_path):
    async with opened(saved(tmp_path, "k.cl", TWO_KERNELS), kernel="nope") as user:
        assert user.words("no kernel is named 'nope'; the file has scale, count")
        await user.press("space b k", "enter")
        assert user.explorer.unit.name == "scale"


@drives_app
async def test_a_fault_of_ours_in_the_compiler_leaves_the_app_open(tmp_path, monkeypatch):
    monkeypatch.setattr("gbetui.document.gen_units.parse_listing", lambda *_: 1 / 0)
    async with opened(saved(tmp_path, "k.asm", LEGAL_ASSEMBLY)) as user:
        assert "internal error: ZeroDivisionError" in user.inspector


@drives_app
async def test_a_users_text_stays_text(tmp_path):
    source = "// [red]x[/red] [@click=app.quit]y[/] \x1b[2J\n" + SCALE
    async with opened(saved(tmp_path, "[b]\x1b.cl", source)) as user:
        assert "// [red]x[/red] [@click=app.quit]y[/] ␛[2J" in user.text
        assert "[b]␛.cl" in user.lines[0]
        assert "\x1b" not in user.text


@pytest.mark.parametrize(
    ("name", "content", "size"),
    [
        ("empty.cl", "", SMALL),
        ("noise.cl", bytes(range(256)), LARGE),
        ("error.cl", SYNTAX_ERROR, SMALL),
        ("k.asm", ILLEGAL_ASSEMBLY, (20, 6)),
        ("k.cl", TWO_KERNELS, SMALL),
    ],
    ids=["empty", "noise", "error", "tiny-terminal", "kernels"],
)
@drives_app
async def test_no_order_of_keys_breaks_the_app(tmp_path, name, content, size):
    keys = [action.sequences[0] for action in MAIN_KEYS.actions if action.call != "app.quit"]
    random.Random(name).shuffle(keys)
    async with opened(saved(tmp_path, name, content), size) as user:
        for key in keys:
            await user.press(key)
            if user.app.screen is not user.main:
                await user.press("escape")
            assert [len(line) for line in user.lines] == [size[0]] * size[1]
        assert user.app.is_running
