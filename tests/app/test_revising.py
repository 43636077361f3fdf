"""The main screen and the commands: following saves, and the ways to the other screens."""

import pytest

from gbetui.stages import Stage
from tests.app.driving import SMALL, both_sizes, drives_app, opened
from tests.app.side_screens import save_by_rename, use_editor
from tests.app.test_compare import KERNEL


@pytest.fixture
def path(tmp_path):
    (tmp_path / "k.cl").write_text(KERNEL)
    return tmp_path / "k.cl"


@both_sizes
@drives_app
async def test_a_save_keeps_the_cursor_and_an_error_the_last_good_build(size, path, monkeypatch):
    log = use_editor(monkeypatch, path.parent, "sqrtt", "floor")
    async with opened(path, size) as user:
        await user.find("1.5f")
        await user.press("5")
        edited = "// one\n// two\n" + KERNEL.replace("a[i] * b[i]", "sqrt(b[i])")
        save_by_rename(path, edited)
        await user.until(lambda: "new build" in user.text)
        assert user.explorer.stage is Stage.REGS and user.cursor_line.startswith("▶ 7 ")
        assert "-1.5:f" in user.cursor_line
        path.write_text(edited.replace("sqrt", "sqrtt"))
        await user.until(lambda: "last good build  k.cl:6: use of undeclared" in user.text)
        assert "-1.5:f" in user.cursor_line
        await user.press("e")
        assert log.read_text().splitlines()[1:] == ["+6", str(path)]
        await user.until(lambda: "last good" not in user.text)
        await user.press("e")
        assert log.read_text().splitlines()[1] == "+7"
        await user.press("8")
        await user.enter("last save")
        await user.until(lambda: "only A: math.sqt  only B: rndd" in user.text)
        await user.press("escape")
        assert "-1.5:f" in user.cursor_line


@drives_app
async def test_a_file_that_opened_with_an_error_is_followed_too(path):
    path.write_text(KERNEL.replace("size_t", "sizet"))
    async with opened(path, SMALL) as user:
        await user.press("9")
        assert "There is no code to edit" in user.text
        path.write_text(KERNEL)
        await user.until(lambda: not user.explorer.error)
        assert Stage.BINARY in user.explorer.listings


@both_sizes
@drives_app
async def test_the_playground_opens_at_the_cursors_instruction(size, path):
    async with opened(path, size) as user:
        await user.find("1.5f")
        await user.press("9")
        (line,) = [line for line in user.lines if line.startswith("▶")]
        assert "Playground  k.asm" in user.text and "add (16)" in line and "-1.5:f" in line
        await user.press("q", "backspace", "escape")
        assert user.app.screen is user.workbench and "1.5f" in user.cursor_line


@drives_app
async def test_the_start_screen_offers_the_playground():
    async with opened(None, SMALL) as user:
        await user.enter("playground")
        await user.until(lambda: "Lane values" in user.text)
        await user.press("escape")
        await user.until(lambda: "saxpy.cl" in user.text or "brighten.cl" in user.text)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("playground missing.cl", "cannot read the file"),
        ("playground --target gen1", "unknown target"),
        ("playground", "needs a terminal"),
        ("compare k.cl --with nothing", "--with takes one of simd, edit, ocloc"),
        ("compare k.cl --with-options=-cl-x", "unknown build option"),
        ("compare k.cl other.cl", "other.cl is no file"),
        ("compare k.cl k.cl --with simd", "only one of"),
        ("compare k.cl --kernel z", "no kernel is named"),
    ],
)
def test_the_commands_name_what_is_wrong(words, message, path, gbetui):
    ended = gbetui(*words.split())
    assert ended.status == 2 and message in ended.err
