"""Drives the playground and the comparison when they are started alone."""

import asyncio
import shlex
import sys
from contextlib import asynccontextmanager, nullcontext

from textual.app import App
from textual.events import Paste

from backend.isa.targets import GEN9
from gbetui.app.application import SoloApplication
from gbetui.app.screens.compare import Compare
from gbetui.app.screens.playground import Playground
from gbetui.document.settings import Settings
from gbetui.model.builds import BuildSpec
from gbetui.model.playground.draft import Draft, starter_for
from gbetui.run.spec import LaunchSpec
from tests.app.driving import LARGE, User


class SideUser(User):
    @property
    def screen(self):
        return self.app.screen_stack[0]

    @property
    def is_busy(self):
        return any(getattr(screen, "is_busy", False) for screen in self.app.screen_stack)

    @property
    def has_left(self):
        return self.app._exit

    async def wait_for_exit(self):
        async with asyncio.timeout(60):
            while not self.has_left:
                await asyncio.sleep(0.01)

    async def type(self, *pieces):
        """Without waiting between keys. A list holds named keys; a string is text."""
        for piece in pieces:
            self.type_ahead(*piece)
        await self.settle()

    async def paste(self, text):
        self.app.post_message(Paste(text))
        await self.settle()

    async def settle(self):
        for _ in range(2):
            await self.pilot.pause(0.001)
            await self.until(lambda: not self.is_busy)

    async def click(self, text, offset=0):
        await self.click_at(text, offset)
        await self.settle()

    def words(self, text):
        return text in " ".join(self.text.replace("│", " ").split())

    def row(self, label):
        """The words after that one, in each line of the lane values that starts with it."""
        panels = [self.screen.panel, *self.screen.side_panels.values()]
        lines = next(x for x in map(self.lines_of, panels) if "Lane values" in "".join(x))
        start = next(y for y, line in enumerate(lines) if "Lane values" in line)
        rows = [line[:-1].split() for line in lines[start:]]
        return [word for row in rows if row[:1] == [label] for word in row[1:]]


@asynccontextmanager
async def alone(make_screen, size=LARGE, theme="dark"):
    app = SoloApplication(make_screen, theme)
    try:
        async with app.run_test(size=size) as pilot:
            user = SideUser(app, pilot)
            await user.settle()
            yield user
    finally:
        if app.failure:
            raise app.failure


STARTER = starter_for(GEN9)


def playground(draft=STARTER, size=LARGE, spec=None, **options):
    draft = Draft(draft) if isinstance(draft, str) else draft
    return alone(lambda: Playground(draft, spec or LaunchSpec(), "gen9"), size, **options)


def comparison(first, second, size=LARGE, kernel=None, **options):
    own = BuildSpec(first.path, Settings())
    return alone(lambda: Compare(first, second, kernel, own), size, **options)


def save_by_rename(path, text):
    path.with_name("swap").write_text(text)
    path.with_name("swap").replace(path)


def use_editor(monkeypatch, folder, old, new):
    """One that replaces some text. It lists its arguments in the file that is returned."""
    script, log = folder / "editor.py", folder / "arguments"
    script.write_text(
        "import pathlib, sys\n"
        f"pathlib.Path({str(log)!r}).write_text('\\n'.join(sys.argv[1:]))\n"
        "file = pathlib.Path(sys.argv[-1])\n"
        f"file.write_text(file.read_text().replace({old!r}, {new!r}))\n"
    )
    monkeypatch.setenv("EDITOR", shlex.join([sys.executable, str(script), "two words"]))
    monkeypatch.setattr(App, "suspend", lambda app: nullcontext())  # tests have no terminal
    return log
