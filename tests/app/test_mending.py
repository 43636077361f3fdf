"""From a bad stride or a missing mnemonic to legal code, by what the screen offers."""

from pathlib import Path

import pytest

from gbetui.document.settings import Settings
from gbetui.model.lessons import __file__ as lessons_file
from gbetui.model.playground.draft import draft_of_file
from gbetui.model.playground.reading import read
from tests.app.driving import SMALL, both_sizes, drives_app, opened
from tests.app.test_playground import playground
from tests.inputs import saved

LEGAL = "mov (8) r9.0<1>:d 1:d"
BAD_STRIDE = "add (8) r2.0<1>:w r4.0<8;8,1>:d r5.0<8;8,1>:d"


@both_sizes
@drives_app
async def test_the_screen_leads_from_a_finding_to_its_legal_form(tmp_path, size):
    async with opened(saved(tmp_path, "k.asm", f"{LEGAL}\n{BAD_STRIDE}\n"), size) as user:
        assert "space y mends it" in user.text and "legal r2" in user.text
        await user.press("space y")
        assert "ctrl+f fixes it" in user.text
        await user.press("ctrl+f")
        assert "no findings" in user.text and "ctrl+s saves" in user.text


@drives_app
async def test_illegal_values_are_marked_and_a_cell_of_the_grid_can_be_taken():
    async with playground(BAD_STRIDE, (120, 40)) as user:
        await user.type(["tab"] * 4)
        assert user.words("dst stride 0✗ [1✗] 2 4✗")
        await user.click(" ✓ ")
        assert user.screen.editor.text == BAD_STRIDE.replace("<1>:w", "<1>:ud")
        assert "no findings" in user.text


@both_sizes
@drives_app
async def test_sub_is_explained_and_replaced(size):
    operands = "(8) r2.0<1>:d r4.0<8;8,1>:d"
    async with playground(f"sub {operands} r5.0<8;8,1>:d // less", size) as user:
        assert user.words("Gen has no sub") and user.words(f"add {operands} -r5.0<8;8,1>:d")
        await user.type(["ctrl+f"])
        assert user.screen.editor.text == f"add {operands} -r5.0<8;8,1>:d // less"


READER = "mov (8) r3:d r2:w"
SUB = "sub (8) r6:d r4:d r5:d"
MENDED = BAD_STRIDE.replace("<1>:w", "<2>:w")


@drives_app
async def test_both_fixes_and_the_grid_are_in_view_on_a_small_screen(tmp_path):
    async with opened(saved(tmp_path, "k.asm", f"{BAD_STRIDE}\n{READER}\n"), SMALL) as user:
        for _ in ("Inspect", "Playground"):
            for words in ("legal r2", "needs stride 2", "stride 4 ✓", "keeps them in place"):
                assert user.words(words), user.text
            assert user.words("r2.0<2>:w moves the results; line 2 may then read")
            if "ctrl+f" not in user.text:
                await user.press("space y")
        await user.press("ctrl+f")
        assert MENDED in user.text and "moved: line 2 may then read other values" in user.text
        await user.press("ctrl+z", "ctrl+g k")
        assert "mov (8) r2.0<1>:w r127" in user.text and "no findings" in user.text


@pytest.mark.parametrize(
    ("lines", "reader"),
    [
        ((BAD_STRIDE, LEGAL, READER), 2),
        ((BAD_STRIDE, "mov (1) r3:d r2.0<0;1,0>:w"), None),  # lane 0 stays
        ((BAD_STRIDE, "mov (1) r3:d r2.14<0;1,0>:w"), 1),  # newly overwritten
        ((BAD_STRIDE, "mov (8) r2:d 0:d", READER), None),
        ((BAD_STRIDE, "(f0.0) mov (8) r2:d 0:d", READER), 2),
        ((READER, BAD_STRIDE), None),
        ((f"top: {READER}", BAD_STRIDE, "(f0.0) while (8) top"), 0),
    ],
)
def test_who_reads_the_moved_results(lines, reader):
    moved = read(lines, "k.asm", "gen9").moved_results(lines.index(BAD_STRIDE))
    assert moved.reader == reader


@drives_app
async def test_a_syntax_error_hides_no_finding_and_both_are_mended(tmp_path):
    path = saved(tmp_path, "k.asm", f"{BAD_STRIDE}\n{SUB}\nnonsense\n")
    async with opened(path, SMALL) as user:
        assert "space y mend" in user.lines[-1]
        await user.press("space y")
        assert "!1" in user.text and "✗2" in user.text
        await user.press("up")
        assert user.words("needs stride 2") and "ctrl+f fixes it" in user.text
        await user.press("ctrl+f", "ctrl+n", "ctrl+f", "ctrl+s")
    first, second, _ = path.read_text().splitlines()
    assert first == MENDED and second.startswith("add")


def test_a_hazard_is_not_claimed_across_a_broken_line():
    lines = ("mov (8) r2:d 1:d", "mov (8) r3:d r2:d")
    assert read(lines, "k.asm", "xe-lp").unit.findings
    assert not read((lines[0], "sync.", lines[1]), "k.asm", "xe-lp").rest.unit.findings


def test_the_files_of_the_course_are_not_saved_over_unasked():
    path = Path(lessons_file).with_name("course") / "strides.asm"
    assert not draft_of_file(str(path), None, Settings()).is_own_file


@drives_app
async def test_the_tables_of_a_run_line_up():
    async with playground(f"{MENDED}\n{READER}", (120, 40)) as user:
        await user.type(["ctrl+r"])
        columns = [line.index("[0]") for line in user.lines if "[0]" in line]
        assert len(columns) > 2 and len(set(columns)) == 1
