"""Every lesson by key presses, and the format that teachers write."""

import random
import re

import pytest

from gbetui.document.settings import Stage
from gbetui.model.keys import MAIN_KEYS
from gbetui.model.lessons import facts
from gbetui.model.lessons.catalogue import FOLDERS_VARIABLE, lessons
from gbetui.model.lessons.format import DIRECTIVES, Task
from tests.app.driving import LARGE, SMALL, drives_app, opened
from tests.inputs import ROOT, SCALE, saved

# For each step, what a learner does: nothing here comes from the lessons' own checks.
# For a task to find, it is a pattern for the row; an answer `/.../` is read off the screen.
PATHS = {
    "01-lanes": [r"add \(8\) \S+:f", "20", "space b w", "2"],
    "02-regions": [
        r"<0;1,0>",
        "9",
        "mov (8) r12.0<1>:w r4.0<2;1,0>:w",
        "mov (8) r14.0<1>:w r4.0<0;4,1>:w",
    ],
    "03-strides": [
        r"add .*:w .*:d",
        "3",
        "add (8) r8.0<2>:w r4.0<8;8,1>:d r5.0<8;8,1>:d",
        r"<2>:u?w",
    ],
    "04-uniforms": [r"mul \(1\) \S+:f", "4", r"mul \(8\) \S+:f"],
    "05-divergence": [r"f\d.\d\) (goto|if)", "r 25%", "r 0x10"],  # 7 takes 16 steps to reach 1
    "06-sends": [r"read weights", "4", "2", r"\{EOT\}"],
    "07-allocation": [r"^ /(\d+)▲/", "space b w", r"write scratch"],
    "08-encoding": ["16", r" 100:d", "add (8) r3.0<1>:d r2.0<8;8,1>:d 0xFFF:d {Compacted}"],
    "09-scalar-dst": [r"read table", r"<0>:", "8", r"/legal: (.*:ud)/"],
    "10-pointer-origin": [r"sends.*a0.0", "r 8", "r EVEN", "| assign_surfaces"],
    "11-pointer-temp": [r"/▶.*send \(8\) r\d+ (r\d+)/", r"0xFF:uw", r"r /out.*?(\d+) changed/"],
    "12-mad-sub": [r"mul \(8\) \S+:f", "2", r"mad \(8\) \S+ r\S+ .*-r"],
}


def card(user):
    return " ".join(" ".join(line[:-1] for line in user.lines_of(user.main.lesson.card)).split())


async def answer(user, text):
    await user.press("enter", "ctrl+u")
    await user.enter(text)


async def move_to(user, pattern):
    await user.press(*["5"] * (user.explorer.stage is Stage.SOURCE), "home")
    listing = user.explorer.listings[user.explorer.stage]
    rows = (f"{listing.text(row)} {listing.note(row)}" for row in range(len(listing)))
    user.type_ahead(*["down"] * next(n for n, row in enumerate(rows) if re.search(pattern, row)))


async def fail(user, task):
    if task in (Task.FIND, Task.DO):
        await move_to(user, "" if task is Task.DO else r"r127.0<1>")
        await user.press("enter")
    else:
        await answer(user, "77" if task is Task.ASK else "mov (8) r2.0<1>:d 77:d")


async def take_step(user, task, deed):
    if task in (Task.ASK, Task.WRITE):
        key, deed = re.fullmatch(r"(?:([r|^]) )?(.*)", deed).groups()
        key = {"|": "space b b", "^": "space j p"}.get(key, key)
        if key == "space b b" or (key == "r" and user.main.simulation.run is None):
            await user.press("enter")
            assert f"press {key}" in card(user)
        await user.press(*[key] if key else [])
        if user.app.screen is not user.main:
            assert deed in user.text
            await user.press("escape")
        if deed.startswith("/"):
            await user.press(*["space z"] * (key == "r"))
            deed = re.search(deed[1:-1], user.text)[1]
    number = user.main.lesson.progress.number
    await fail(user, task)
    assert "✗" in card(user) and "Right" not in card(user) and ".lesson" not in card(user)
    assert number not in user.main.lesson.progress.solved and "enter next" not in user.lines[-1]
    if task is Task.FIND:
        await move_to(user, deed)
        await user.press("enter")
    elif task is Task.DO:
        await user.press(deed, "enter")
    else:
        await answer(user, deed)
    assert "✓ Right." in card(user), user.text


@drives_app
async def test_the_lesson_on_strides_wants_exactly_two():
    (lesson,) = (each for each in lessons() if each.path.stem == "03-strides")
    async with opened(lesson.path, LARGE) as user:
        steps = user.main.lesson.progress.lesson.steps
        for step, deed in zip(steps[:2], PATHS["03-strides"], strict=False):
            await take_step(user, step.task, deed)
            await user.press("enter")
        await answer(user, "add (8) r8.0<4>:w r4.0<8;8,1>:d r5.0<8;8,1>:d")
        assert "✗" in card(user) and "exactly stride 2" in card(user)


def test_every_lesson_is_taken():
    assert [each.path.stem for each in lessons()] == [*PATHS]


@pytest.mark.parametrize("lesson", lessons(), ids=lambda each: each.path.stem)
@drives_app
async def test_a_lesson_is_completed_by_keys_and_a_wrong_answer_fails(lesson):
    async with opened(lesson.path, SMALL) as user:
        steps = user.main.lesson.progress.lesson.steps
        for step, deed in zip(steps, PATHS[lesson.path.stem], strict=True):
            assert step.title in card(user) and "✗" not in card(user)
            assert user.main.lesson.card.lines_below <= 0, "the step does not fit 80x24"
            await take_step(user, step.task, deed)
            assert user.main.lesson.card.lines_below <= 0
            await user.press("enter")
        assert f"Finished: {lesson.title}" in user.text


@drives_app
async def test_no_order_of_keys_breaks_a_lesson():
    leaving = ("app.quit", "app.mode('INSPECT')")
    keys = [action.sequences[0] for action in MAIN_KEYS.actions if action.call not in leaving]
    random.Random(0).shuffle(keys)
    async with opened(lessons()[0].path, SMALL) as user:
        for key in keys:
            await user.press(key)
            while user.app.screen is not user.main:
                await user.press("escape")
        await user.press("space l")
        await user.enter("Again")
        assert "Put the cursor" in card(user) and "✗" not in card(user)


OWN = """\
@lesson 1
# Mine [red]
About it.
@kernel k.cl

## Read
This kernel is SIMD{simd}, and `[b]` or {{this}} stays text. \x1b[2J

## Count
@ask How many sends
  read memory?
@answer count("read " in access)
"""


@drives_app
async def test_a_teachers_lesson_is_offered_and_has_a_menu(tmp_path, monkeypatch):
    async def choose(entry):
        await user.press("space l")
        await user.enter(entry)

    saved(tmp_path, "k.cl", SCALE)
    saved(tmp_path, "mine.lesson", OWN)
    monkeypatch.setenv(FOLDERS_VARIABLE, str(tmp_path))
    async with opened(None, LARGE) as user:
        await user.press("enter")
        assert "Lanes and registers" in user.text
        await user.enter("mine [red]")
        assert "SIMD16, and [b] or {this} stays text. ␛[2J" in card(user)
        await user.press("enter")
        assert "How many sends read memory?" in card(user)
        await choose("Solution")
        assert "Solution: 2" in user.lines[-1]
        await choose("Back")
        assert "stays text" in card(user)
        await choose("Skip")
        await choose("Skip")
        assert "Finished, with 1 task skipped" in user.text
        await user.press("enter")
        assert "Follow a line" in card(user)
        await user.press("space f s")
        await user.enter("saxpy")
        assert "Follow a line" not in user.text


@drives_app
async def test_the_app_names_a_mistake_and_goes_on(tmp_path):
    saved(tmp_path, "k.cl", SCALE)
    async with opened(saved(tmp_path, "a.lesson", OWN + "@oops 1\n")) as user:
        assert "a.lesson:13" in user.text
        await user.press("escape")
        assert "Open file" in user.text
    async with opened(saved(tmp_path, "b.lesson", OWN + "@at lanes == 3\n")) as user:
        await user.press("enter", "enter")
        assert "b.lesson:13: error: no instruction fits" in card(user)


@pytest.mark.parametrize(
    ("old", "new", "line", "cause"),
    [
        ("@lesson 1", "@lesson 3", 1, "reads up to version 2"),
        ("# Mine", "Mine", 2, "expected `# TITLE`"),
        ("k.cl", "no.cl", 4, "there is no file"),
        ("@kernel k.cl", "// none", 6, "no code to show"),
        ("About it.", "@simd 4", 3, "one of 8, 16, 32"),
        ("About it.", "@fault typo", 3, "scalar-dst"),
        ("About it.", "@ask Why?", 3, "belongs in a step"),
        ("{simd}", "{smid}", 7, "did you mean simd?"),
        ("{simd}", "{simd", 7, "no partner"),
        ("{simd}", "{src2.type}", 7, "has no value"),
        ("{simd}", "{changed('y')}", 6, "before any run"),
        ("  read memory?", "  read {1 // 0}?", 11, "division"),
        ("  read memory?", "@find It", 11, "one task"),
        ("  read memory?", "@ask Again", 11, "already given on line 10"),
        ("@answer", "@check", 10, "@ask needs @answer"),
        ("in access)", "in", 12, "cannot read"),
        ('"read " in access', "dst.__class__", 12, "no fact `__class__`"),
        ('count("read " in access)', "open('k.cl')", 12, "no fact `open`"),
        ('count("read " in access)', "9 ** 9", 12, "cannot use"),
        ('count("read " in access)', "'a' * 9", 12, "arithmetic takes numbers"),
    ],
)
def test_a_mistake_is_reported_by_line(gbetui, tmp_path, old, new, line, cause):
    saved(tmp_path, "k.cl", SCALE)
    saved(tmp_path, "my.lesson", OWN.replace(old, new))
    ended = gbetui("check", "my.lesson")
    assert ended.status == 2 and f"my.lesson:{line}: " in ended.err and cause in ended.err


def test_the_manual_has_a_sound_example_and_names_everything(gbetui, tmp_path):
    manual = (ROOT / "docs" / "lessons.md").read_text()
    saved(tmp_path, "saxpy.cl", SCALE)
    saved(tmp_path, "my.lesson", re.search(r"```\n(@lesson.*?)```", manual, re.DOTALL)[1])
    assert [step["solution"] for step in gbetui("check", "my.lesson", "--json").json["steps"]][
        1:
    ] == ["2"]
    holders = (facts.KernelFacts, facts.InstructionFacts, facts.OperandFacts)
    names = [f"`{name}`" for holder in holders for name in facts.facts_of(holder)]
    assert [name for name in (*names, *(f"`@{n}" for n in DIRECTIVES)) if name not in manual] == []
