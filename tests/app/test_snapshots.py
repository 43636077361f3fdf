"""Each screen as plain text, beside a file in snapshots/. `--update-expected` rewrites those."""

from pathlib import Path

import pytest

from gbetui.document.settings import Settings
from gbetui.model.lessons.catalogue import lessons
from tests.app.driving import LARGE, SMALL, drives_app, opened
from tests.app.kernels import SUMS
from tests.diagnose.kernels import BUMP
from tests.inputs import SCALE, saved

FOLDER = Path(__file__).with_name("snapshots")
MEDIUM = (120, 40)
SPINNER = {*"⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"}  # the simulator may still be compiling
FILES = {"scale.cl": SCALE, "bump.cl": BUMP, "sums.asm": SUMS}

# The file to open, the size of the terminal, and the keys to press.
SCREENS = {
    "start": (None, SMALL, ""),
    "main": ("scale.cl", LARGE, "down down 5"),
    "main-small": ("scale.cl", SMALL, "down down 5"),
    "help": ("sums.asm", MEDIUM, "?"),
    "palette": ("sums.asm", SMALL, ": r u n down"),
    "menu": ("scale.cl", SMALL, "space"),
    "prompt": ("sums.asm", SMALL, "/ m u l"),
    "launch-form": ("scale.cl", SMALL, "space a 3 2 down"),
    "debugger": ("sums.asm", MEDIUM, "d s s"),
    "reference": ("sums.asm", SMALL, "space e right"),
    "playground": ("sums.asm", LARGE, "space y tab tab"),
    "playground-small": ("sums.asm", SMALL, "space y tab tab tab tab tab down down"),
    "compare": ("scale.cl", MEDIUM, "space c enter n"),
    "passes": ("scale.cl", MEDIUM, "space p right"),
    "bisect": ("bump.cl", SMALL, "space b b"),
    "lesson": (lessons()[0].path, MEDIUM, ""),
}
SETTINGS = {"bisect": Settings(fault="pointer-origin")}


@pytest.mark.parametrize("name", SCREENS)
@drives_app
async def test_the_screen_is_as_in_its_snapshot(name, tmp_path, monkeypatch, pytestconfig):
    path, size, keys = SCREENS[name]
    monkeypatch.chdir(tmp_path)
    if path in FILES:
        saved(tmp_path, path, FILES[path])
    async with opened(path, size, settings=SETTINGS.get(name)) as user:
        await user.press(*keys.split())
        await user.until(lambda: not user.is_busy and not SPINNER & {*user.text})
        # What shows through around a dialog depends on when it was painted.
        lines = [
            line for child in user.app.screen.displayed_children for line in user.lines_of(child)
        ]
        text = "".join(f"{line.rstrip()}\n" for line in lines)
    snapshot = FOLDER / f"{name}.txt"
    if pytestconfig.getoption("--update-expected"):
        snapshot.write_text(text, encoding="utf-8")
    assert text == snapshot.read_text(encoding="utf-8")
