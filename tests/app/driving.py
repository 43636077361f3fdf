"""Drives the app as a user does: keys and clicks in, the screen's text out."""

import asyncio
import re
import time
from contextlib import asynccontextmanager
from functools import wraps

import pytest
from textual.events import Key
from textual.keys import _character_to_key

from gbetui.app.application import Application
from gbetui.document.settings import Stage

SMALL, MEDIUM, LARGE = (80, 24), (120, 40), (200, 50)
both_sizes = pytest.mark.parametrize("size", [SMALL, LARGE], ids=["80x24", "200x50"])
_PATIENCE_SECONDS = 300


def drives_app(test):
    @wraps(test)
    def run(*args, **fixtures):
        asyncio.run(test(*args, **fixtures))

    return run


class User:
    def __init__(self, app, pilot):
        self.app = app
        self.pilot = pilot
        self.main = app.main

    @property
    def explorer(self):
        return self.main.workspace.explorer

    @property
    def strips(self):
        return self.app.screen._compositor.render_strips()

    @property
    def lines(self):
        return [strip.text for strip in self.strips]

    @property
    def text(self):
        return "\n".join(self.lines)

    @property
    def shown(self):
        """The stages whose titles are on screen, below the top line."""
        body = "\n".join(self.lines[1:-1])
        return [stage for stage in Stage if f"[{stage.value} {stage.title}" in body]

    def lines_of(self, widget):
        region = widget.region
        return [line[region.x : region.right] for line in self.lines[region.y : region.bottom]]

    def pane(self, stage):
        assert stage in self.shown
        return self.lines_of(self.main.board.panes[stage])

    def marked(self, stage, sign):
        return [line for line in self.pane(stage) if line.startswith(sign)]

    @property
    def cursor_line(self):
        (line,) = self.marked(self.explorer.stage, "▶")
        return line

    @property
    def inspector(self):
        return "\n".join(self.lines_of(self.main.board.panels[0]))

    def words(self, text):
        """Whether the inspector says so, wherever its lines wrap."""
        body = " ".join(line[:-1] for line in self.inspector.split("\n"))
        return text in " ".join(body.split())

    def row(self, label):
        """The words after that one, in the first line of an inspector that starts with it."""
        panels = [panel for panel in self.main.board.panels if panel.display]
        lines = [line[:-1].lstrip(" →").split() for p in panels for line in self.lines_of(p)]
        found = [words[1:] for words in lines if words[:1] == [label]]
        assert found, self.text
        return found[0]

    def counter(self, stage):
        """The first row that has the program counter."""
        found = [line for line in self.pane(stage) if re.match(r"[^a-zA-Z]*→", line)]
        assert found, self.text
        return found[0][:-1]

    def styled(self, attribute):
        return [s.text for strip in self.strips for s in strip if getattr(s.style, attribute)]

    @property
    def is_busy(self):
        is_naming = self.main.jobs.is_running("names")
        return is_naming or self.main.is_busy or getattr(self.app.screen, "is_busy", False)

    @property
    def _has_taken_keys(self):
        return self.app.dispatcher.is_idle or not self.app.is_running

    async def until(self, condition):
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while not (self.app.failure or (self._has_taken_keys and condition())):
            assert time.monotonic() < deadline, self.text
            await asyncio.sleep(0.01)
        if self.app.failure:
            raise self.app.failure
        await self.pilot.pause(0.001)
        await self.pilot.pause(0.001)

    def type_ahead(self, *keys):
        """Pilot.press would wait for an idle CPU, which a run in the background never gives."""
        for key in (each for sequence in keys for each in sequence.split() or " "):
            key = " " if key == "space" else key
            is_named = len(key) > 1
            self.app.post_message(Key(key, None) if is_named else Key(_character_to_key(key), key))

    async def do(self, *calls, wait=True):
        """Press the keys that this screen has for each call."""
        for call in calls:
            await self.press(" ".join(self.app.screen.KEYS.sequence(call)), wait=wait)

    async def press(self, *keys, wait=True):
        """Each is a key, or several such as "space g"."""
        for key in keys:
            self.type_ahead(key)
            await self.pilot.pause(0.001)
            await self.until(lambda: not (wait and self.is_busy))

    async def resize(self, size):
        await self.pilot.resize_terminal(*size)
        await self.until(lambda: self.app.screen.size == size)
        await self.pilot.pause()

    async def enter(self, text):
        self.type_ahead(*text)
        await self.press("enter")

    async def find(self, text):
        await self.press("/")
        await self.enter(text)

    async def click_at(self, text, offset=0):
        """Pilot.click first lets the screen settle, which can move a text that was found before.

        After a change of layout, that takes several rounds: the panes resize, then lay out again.
        """
        earlier = None
        while earlier != self.lines[:-1] and not self.main.jobs.status():
            earlier = self.lines[:-1]
            await self.pilot.pause()
        await self.pilot.pause()
        y = next(y for y, line in enumerate(self.lines) if text in line)
        await self.pilot.click(offset=(self.lines[y].index(text) + offset, y))

    async def click(self, text):
        await self.click_at(text)
        await self.until(lambda: not self.is_busy)


@asynccontextmanager
async def opened(path, size=LARGE, **options):
    app = Application(path and str(path), **options)
    async with app.run_test(size=size) as pilot:
        user = User(app, pilot)
        await user.until(lambda: not user.is_busy)
        yield user
    if app.failure:
        raise app.failure
