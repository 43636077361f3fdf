"""Uses the app at random: keys, menu choices, clicks, resizes and changes to the open file.

    python -m tests.app.random_use --seeds 0:20 --steps 500

No device is reached, $EDITOR does nothing, and only a temporary folder can be written.
"""

import argparse
import asyncio
import random
import shlex
import sys
import tempfile
import time
import traceback
from collections import Counter
from contextlib import contextmanager, nullcontext
from pathlib import Path

import platformdirs
import pytest
from textual import events
from textual.app import App

from backend.base import files
from gbetui.app.application import Application
from gbetui.app.controllers.device import DeviceController
from gbetui.app.dispatcher import CommandScreen
from gbetui.document.settings import Settings
from gbetui.model.keymap import Need
from gbetui.model.preferences import Preferences
from tests.app.driving import User
from tests.app.kernels import SUMS
from tests.inputs import ILLEGAL_ASSEMBLY, SCALE, SYNTAX_ERROR, TWO_KERNELS

LOOP = """\
kernel void loop(global int *out, int n) {
    int sum = 0;
    for (int i = 0; i < get_global_id(0) % 5; i++)
        sum += i * n;
    out[get_global_id(0) + 1000] = sum;
}
"""
TEXTS = {
    "k.cl": (SCALE, LOOP, TWO_KERNELS, SYNTAX_ERROR, ""),
    "k.asm": (SUMS, ILLEGAL_ASSEMBLY, "mov (8) r2", "\0\1\2"),
}
TARGETS = (None, "xe2", "gen8", "xe-hpg", "xe-lp", "gen11", "xe-lpg")  # by seed
SIZES = ((80, 24), (80, 24), (120, 40), (200, 50), (60, 15), (20, 6), (250, 12), (41, 70))
# Each way into a screen, from the main one.
ENTRANCES = (
    "d",
    "space p",
    "space c enter",
    "space y",
    "space e",
    "space b b",
    "space l enter",
    "space a",
    "?",
    ":",
)
LEAVING = ("back", "debug", "passes", "compare", "playground", "lessons", "open_path", "help")
NAMED = ("up", "down", "left", "right", "home", "end", "pageup", "pagedown", "tab")
NAMED += ("enter", "enter", "backspace", "escape")
CHARACTERS = "abcdefghijklmnopqrstuvwxyzCNS0123456789 []<>=,:;-+*&@%é漢"  # none leaves a folder
WORDS = ("out[3]", "r2", "sum", "7", "run", "add (8) r2:w r4:d r5:d", "-DN=4", "k", "[b]x")
_PATIENCE_SECONDS = 5  # then it goes on, as a user would


class _Unending(Application):
    CSS_PATH = Path(sys.modules[Application.__module__].__file__).with_name(Application.CSS_PATH)

    def exit(self, *args, **options):
        if self.failure:
            super().exit(*args, **options)


@contextmanager
def _fenced(folder):
    writable = [folder.resolve(), platformdirs.user_cache_path("gbetui").resolve()]
    is_read_only = files.is_read_only

    def is_refused(path):
        return is_read_only(path) or not any(map(path.resolve().is_relative_to, writable))

    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setattr(files, "is_read_only", is_refused)
        for name in ("action_run_on_gpu", "action_pick_device", "action_run_on"):
            patch.setattr(DeviceController, name, lambda *_: "No device is used here.")
        for name in ("EDITOR", "VISUAL"):
            patch.setenv(name, shlex.join([sys.executable, "-c", "pass"]))
        patch.setattr(App, "suspend", lambda app: nullcontext())
        yield


def _weight(action):
    """It should stay on a screen for a while."""
    if action.call.startswith("app.mode") or action.call in LEAVING:
        return 0.2
    return 3 if Need.DEBUGGER in action.needs else 1


class RandomUser(User):
    def __init__(self, app, pilot, seed, path):
        super().__init__(app, pilot)
        self.random = random.Random(seed)
        self.path = path
        self.deeds = []
        self.visits = Counter()

    async def step(self):
        kinds = {self.command: 8, self.named_key: 5, self.character: 2, self.word: 1}
        kinds |= {self.click_anywhere: 3, self.wheel: 0.5, self.resize: 0.7, self.change_file: 0.4}
        (kind,) = self.random.choices([*kinds], [*kinds.values()])
        await kind()
        await self.rest(_PATIENCE_SECONDS if self.random.random() < 0.8 else 0)

    async def rest(self, seconds=_PATIENCE_SECONDS):
        end = time.monotonic() + seconds
        await self.pilot.pause(0.001)
        await self.until(lambda: not self.is_busy or time.monotonic() > end)
        self.visits[type(self.app.screen).__name__] += 1
        if self.app.screen is self.main:
            self.visits["debugger"] += self.main.debug.is_open
            self.visits["lesson"] += self.main.lesson.progress is not None

    def keys(self, *keys):
        self.deeds.append(f"{type(self.app.screen).__name__}: {' '.join(keys)}")
        self.type_ahead(*keys)

    async def command(self):
        screen = self.app.screen
        if not isinstance(screen, CommandScreen):
            await self.named_key()
            return
        is_offered = self.random.random() < 0.9
        actions = screen.KEYS.offered(screen.situation()) if is_offered else screen.KEYS.actions
        (action,) = self.random.choices(actions, [*map(_weight, actions)])
        self.keys(*screen.KEYS.sequence(action.call))

    async def named_key(self):
        self.keys(self.random.choice(NAMED))

    async def character(self):
        self.keys(self.random.choice(CHARACTERS))

    async def word(self):
        self.keys(*self.random.choice(WORDS), "enter")

    def _point(self):
        width, height = self.app.size
        return self.random.randrange(width), self.random.randrange(height)

    def _post_mouse(self, kind, x, y, button):
        style = self.app.screen.get_style_at(x, y)
        self.app.post_message(kind(None, x, y, 0, 0, button, False, False, False, style=style))

    async def click_anywhere(self):
        """Half of the clicks are on something that has an action."""
        x, y = self._point()
        for _ in range(self.random.choice([0, 60])):
            if self.app.screen.get_style_at(x, y).meta.get("action"):
                break
            x, y = self._point()
        button = self.random.choice([1, 1, 1, 1, 3])
        self.deeds.append(f"click {x},{y} {button} {self.app.screen.get_style_at(x, y).meta}")
        for kind in (events.MouseDown, events.MouseUp) * self.random.choice([1, 1, 1, 2]):
            self._post_mouse(kind, x, y, button)

    async def wheel(self):
        x, y = self._point()
        self.deeds.append(f"wheel {x},{y}")
        kind = self.random.choice([events.MouseScrollDown, events.MouseScrollUp])
        self._post_mouse(kind, x, y, 0)

    async def resize(self):
        size = self.random.choice(SIZES)
        self.deeds.append(f"resize {size}")
        await self.pilot.resize_terminal(*size)

    async def change_file(self):
        text = self.random.choice([*TEXTS[self.path.name], None])
        self.deeds.append(f"file {text!r:.40}")
        if text is None:
            self.path.unlink(missing_ok=True)
        else:
            self.path.write_text(text)

    async def maybe_return(self, keys):
        is_inspecting = self.app.screen is self.main and not self.main.debug.is_open
        if is_inspecting and not self.main.menu.is_open and self.random.random() < 0.3:
            for key in keys.split():
                self.keys(key)
                await self.rest()

    async def enter_screen(self, keys):
        """From wherever it is, by way of a good file."""
        for _ in range(20):
            if self.app.screen is self.main and not self.main.menu.is_open:
                break
            is_about_saving = "unsaved" in self.text.lower() and "Discard" in self.text
            self.keys(*([*"Discard", "enter"] if is_about_saving else ["escape"]))
            await self.rest()
        self.path.write_text(TEXTS[self.path.name][self.random.randrange(2)])
        for each in (["space o", *self.path.name, "enter"], *([key] for key in keys.split())):
            self.keys(*each)
            await self.rest(seconds=120)


async def use_at_random(folder, seed, steps):
    """How often each screen was in front. A failure carries the last deeds as a note."""
    path = folder / ("k.asm" if seed % 3 == 2 else "k.cl")
    path.write_text(TEXTS[path.name][0])
    with _fenced(folder):
        first = None if seed % 2 else str(path)
        settings = Settings(target=TARGETS[seed % len(TARGETS)] if path.suffix == ".cl" else None)
        app = _Unending(
            first, settings=settings, preferences=Preferences(folder / "preferences.json")
        )
        async with app.run_test(size=SIZES[0]) as pilot:
            user = RandomUser(app, pilot, seed, path)
            try:
                await user.rest()
                for entrance in ("", *user.random.sample(ENTRANCES, len(ENTRANCES))):
                    if entrance:
                        await user.enter_screen(entrance)
                    for _ in range(steps // (len(ENTRANCES) + 1)):
                        await user.step()
                        await user.maybe_return(entrance)
            except Exception as failure:
                failure = app.failure or failure
                failure.add_note("\n".join([f"seed {seed}, after:", *user.deeds[-25:]]))
                raise failure from None
    if app.failure:
        raise app.failure
    return +user.visits


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seeds", default="0:10", metavar="FIRST:END")
    parser.add_argument("--steps", type=int, default=500, help="for each seed")
    options = parser.parse_args()
    failures = 0
    for seed in range(*map(int, options.seeds.split(":"))):
        with tempfile.TemporaryDirectory() as folder:
            try:
                visits = asyncio.run(use_at_random(Path(folder), seed, options.steps))
                print(f"seed {seed}: no error in {dict(visits)}", flush=True)
            except Exception:
                failures += 1
                print(f"seed {seed} fails:\n{traceback.format_exc()}", flush=True)
    return bool(failures)


if __name__ == "__main__":
    sys.exit(main())
