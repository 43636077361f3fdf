"""Each screen beside a file in snapshots/. `--update-expected` rewrites those."""

from itertools import groupby
from pathlib import Path

import pytest

from gbetui.document.settings import Settings
from gbetui.model.lessons.catalogue import lessons
from gbetui.views.export.screens import capture, colours_of, font_of
from tests.app.driving import LARGE, MEDIUM, SMALL, drives_app, opened
from tests.app.kernels import COLLATZ, SUMS, TRANSPOSE, WAITS
from tests.diagnose.kernels import BUMP
from tests.inputs import SCALE, saved

FOLDER = Path(__file__).with_name("snapshots")
SPINNER = {*"⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"}  # the simulator may still be compiling
FILES = {
    "scale.cl": SCALE,
    "bump.cl": BUMP,
    "collatz.cl": COLLATZ,
    "sums.asm": SUMS,
    "transpose.cl": TRANSPOSE,
    "waits.asm": WAITS,
}

SIZES = (SMALL, MEDIUM, LARGE)

# The file to open, and the keys to press.
MODES = {
    "start": (None, ""),
    "inspect": ("scale.cl", "down 5"),
    "waits": ("waits.asm", "down down space v w"),
    "debug": ("collatz.cl", "d s s 5 s"),
    "profile": ("transpose.cl", "space h"),
    "timeline": ("transpose.cl", "space h i i"),
    "passes": ("scale.cl", "space p right"),
    "compare": ("scale.cl", "space c enter n"),
    "playground": ("sums.asm", "space y tab tab"),
    "learn": (lessons()[0].path, ""),
}
# The file to open, the size of the terminal, and the keys to press.
DIALOGS = {
    "help": ("sums.asm", MEDIUM, "?"),
    "palette": ("sums.asm", SMALL, ": r u n down"),
    "menu": ("scale.cl", SMALL, "space"),
    "prompt": ("sums.asm", SMALL, "/ m u l"),
    "launch-form": ("scale.cl", SMALL, "space a 3 2 down"),
    "reference": ("sums.asm", SMALL, "space e right"),
    "bisect": ("bump.cl", SMALL, "space b b"),
}
SETTINGS = {"bisect": Settings(fault="pointer-origin")}


@pytest.fixture
def check(tmp_path, monkeypatch, pytestconfig):
    def compare(name, lines):
        text = "".join(f"{line.rstrip()}\n" for line in lines)
        snapshot = FOLDER / f"{name}.txt"
        if pytestconfig.getoption("--update-expected"):
            snapshot.write_text(text, encoding="utf-8")
        assert text == snapshot.read_text(encoding="utf-8")

    monkeypatch.chdir(tmp_path)
    for name, text in FILES.items():
        saved(tmp_path, name, text)
    return compare


async def settle(user):
    await user.until(lambda: not user.is_busy and not SPINNER & {*user.text})


def cell_looks(user):
    """For each line, a text for each cell, such as "d7dce8/14171f bold"."""

    def look(style):
        ink, paper = colours_of(style, screen.plain)
        return " ".join([f"{ink[1:]}/{paper[1:]}", *font_of(style).values()])

    screen = capture(user.app.screen)
    return [
        [each for segment in strip for each in [look(segment.style)] * segment.cell_length]
        for strip in screen.strips
    ]


@pytest.mark.parametrize("name", MODES)
@drives_app
async def test_a_mode_is_as_in_its_snapshot_at_each_size_in_both_themes(name, check):
    """After the text, each line is given as runs of columns:look. The looks are listed last."""
    path, keys = MODES[name]
    lines = []
    looks = {}
    async with opened(path, SMALL) as user:
        await user.press(*keys.split())
        for size in SIZES:
            await user.resize(size)
            await settle(user)
            text = user.lines
            cells = {}
            for _ in range(2):
                cells[user.app.current_theme.dark] = cell_looks(user)
                user.app.action_switch_theme()
                await settle(user)
                assert user.lines == text
            lines += [f"== {size[0]}x{size[1]}", *text, "== its looks"]
            for dark, light in zip(cells[True], cells[False], strict=True):
                numbers = [
                    looks.setdefault(pair, len(looks)) for pair in zip(dark, light, strict=True)
                ]
                lines.append(
                    " ".join(f"{len([*run])}:{number}" for number, run in groupby(numbers))
                )
    lines.append("== the looks, dark and light: ink/paper")
    lines += [f"{number} {dark}, {light.split()[0]}" for (dark, light), number in looks.items()]
    check(name, lines)


@pytest.mark.parametrize("name", DIALOGS)
@drives_app
async def test_a_dialog_is_as_in_its_snapshot(name, check):
    path, size, keys = DIALOGS[name]
    async with opened(path, size, settings=SETTINGS.get(name)) as user:
        await user.press(*keys.split())
        await settle(user)
        # What shows through around a dialog depends on when it was painted.
        children = user.app.screen.displayed_children
        lines = [line for child in children for line in user.lines_of(child)]
    check(name, lines)
