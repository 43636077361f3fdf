"""Lessons of version 1 name the keys of gbetui 0.1.0."""

import shutil

import pytest

from gbetui.model.lessons.catalogue import COURSE
from gbetui.model.lessons.old_keys import migrated_solution, migrated_text
from tests.app.driving import SMALL, drives_app, opened
from tests.inputs import saved

# From the first lesson of that release.
RELEASED = """\
@lesson 1
# Lanes and registers
@kernel lanes.cl
@simd 8
## Wider
@do Press `W` to compile it for SIMD16, and then enter.
@check simd == 16
@solution W
@then So only half as many values fit. `Q` explains any token of a row: try it here.
"""


@drives_app
async def test_a_released_lesson_is_solved_by_the_keys_that_it_now_shows(tmp_path):
    shutil.copy(COURSE / "lanes.cl", tmp_path)
    path = saved(tmp_path, "old.lesson", RELEASED)
    async with opened(path, SMALL) as user:
        assert "Press space b w to compile" in user.text
        await user.press("space l")
        await user.enter("Solution")
        await user.press(user.lines[-1].removeprefix(" Solution:"), "enter")
        assert "✓ Right." in user.text and "space e explains" in user.text
    assert path.read_text() == RELEASED


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("r", "r"),
        ("W r", "space b w r"),
        ("`W`, then `|`.", "`space b w`, then `space b b`."),
        ("5 b c &", "5 d b c o"),
        ("d t", "d space d t"),
        ("' x enter esc W", "space b p x enter esc space b w"),
        ("a 8 enter", "space a 8 enter"),
        (". ,", "space j n space j N"),
    ],
)
def test_a_solution_gets_the_new_keys(old, new):
    assert migrated_solution(old) == new


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("and `^` goes to the peak, `▲`.", "and `space j p` goes to the peak, `▲`."),
        (
            "`r` runs it, and `O` shows the `steps`",
            "`r` runs it, and `space v o` shows the `steps`",
        ),
        ("Press\n`Q`, and then `g`.", "Press\n`space e`, and then `space g`."),
        ("and `}}` scrolls it", "and `shift+↓` scrolls it"),
        ("`!` lists their accesses", "`space v f` lists their accesses"),
        ("gbetui marks such code with `!`.", None),
        ("The stride stands between `<` and `>`, and counts words.", None),
        ("It is the number with `%`. Look for a `-` before a register.", None),
        ("`x` goes into `y`, and `A` holds a matrix.", None),
    ],
)
def test_a_text_gets_the_new_keys_and_keeps_its_signs_and_names(old, new):
    assert migrated_text(old, "") == (new or old)
