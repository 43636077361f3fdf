"""Following saves, the outside editor, and the ways to the playground and the comparison."""

import os
import shutil
from pathlib import Path

import pytest

from gbetui.app.outside_editor import editor_command
from gbetui.document.opening import open_file
from gbetui.document.revisions import paired_lines
from gbetui.document.settings import Settings, Stage
from gbetui.document.watch import FileWatch
from gbetui.model.keys import MAIN_KEYS
from tests.app.driving import SMALL, both_sizes, drives_app, opened
from tests.app.kernels import PRODUCT
from tests.app.side_screens import save_by_rename, use_editor
from tests.inputs import saved


@pytest.fixture
def path(tmp_path):
    return saved(tmp_path, "k.cl", PRODUCT)


@both_sizes
@drives_app
async def test_a_save_keeps_the_cursor_and_an_error_the_last_good_build(size, path, monkeypatch):
    log = use_editor(monkeypatch, path.parent, "sqrtt", "floor")
    async with opened(path, size) as user:
        await user.find("1.5f")
        await user.press("5")
        edited = "// one\n// two\n" + PRODUCT.replace("a[i] * b[i]", "sqrt(b[i])")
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
        await user.press("space c")
        await user.enter("last save")
        await user.until(lambda: "only A: math.sqt  only B: rndd" in user.text)
        await user.press("escape")
        assert "-1.5:f" in user.cursor_line


@drives_app
async def test_a_file_that_opened_with_an_error_is_followed_too(path):
    path.write_text(PRODUCT.replace("size_t", "sizet"))
    async with opened(path, SMALL) as user:
        await user.press("space y")
        assert "There is no code to edit" in user.text
        path.write_text(PRODUCT)
        await user.until(lambda: not user.explorer.error)
        assert Stage.BINARY in user.explorer.listings


@both_sizes
@drives_app
async def test_the_playground_opens_at_the_cursors_instruction(size, path):
    async with opened(path, size) as user:
        await user.find("1.5f")
        await user.press("space y")
        (line,) = [line for line in user.lines if line.startswith("▶")]
        assert (
            "[Playground]" in user.text
            and " k.asm " in user.text
            and "add (16)" in line
            and "-1.5:f" in line
        )
        await user.press("q", "backspace", "escape")
        assert user.app.screen is user.main and "1.5f" in user.cursor_line


@drives_app
async def test_the_start_screen_offers_the_playground():
    async with opened(None, SMALL) as user:
        await user.click("Type Gen assembly")
        await user.until(lambda: "Lane values" in user.text)
        await user.press("escape")
        await user.until(lambda: "Open file" in user.text)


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


def test_a_watch_sees_new_content_of_an_include_once(path):
    header = path.with_name("h.h")
    header.write_text("#define N 1\n")
    path.write_text(f'#include "h.h"\n{PRODUCT}')
    document, watch = open_file(str(path), Settings()), FileWatch()
    header.write_text("#define N 2\n")  # while it was being compiled
    watch.expect(document)
    assert [watch.poll() for _ in range(4)] == [False, True, False, False]
    os.utime(path, (1, 1))
    assert not any(watch.poll() for _ in range(3))


def test_lines_pair_up_across_an_edit():
    old, new = ["a", "gone", "b", "x = y + 1;", "c"], ["a", "b", "// note", "x = y + 2;", "  c"]
    assert paired_lines(old, new) == [(1, 1), (2, None), (3, 2), (None, 3), (4, 4), (5, 5)]


def test_the_editors_command_is_never_a_shells(path, monkeypatch):
    awkward = path.rename(path.with_name("-x {line}; $(y).cl"))
    monkeypatch.chdir(path.parent)
    monkeypatch.setattr(shutil, "which", lambda name: name in ("code", "vi"))
    monkeypatch.setenv("EDITOR", "code --wait")
    assert editor_command(awkward.name, 3) == ["code", "--wait", "--goto", f"{awkward}:3"]
    monkeypatch.delenv("VISUAL", raising=False)
    for setting, message in (("", r"Set \$EDITOR"), ("vi 'x", "cannot be read"), ("ed", "names")):
        monkeypatch.setenv("EDITOR", setting)
        with pytest.raises(ValueError, match=message):
            editor_command(awkward.name, 3)


@pytest.mark.parametrize(
    "lose", [Path.unlink, lambda path: path.write_text("")], ids=["gone", "empty"]
)
@drives_app
async def test_every_key_works_after_the_file_is_lost_and_it_can_come_back(path, lose):
    async with opened(path, SMALL) as user:
        await user.press("5", "w")
        lose(path)
        await user.press("space f r")
        assert "✗" in user.lines[0]
        for action in MAIN_KEYS.actions:
            if action.call != "app.quit":
                await user.press(action.sequences[0])
            while user.app.screen is not user.main:
                await user.press("escape")
        path.write_text(PRODUCT)
        await user.until(lambda: not user.explorer.error)
        assert "✓" in user.lines[0]
