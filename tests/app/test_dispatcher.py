"""The dispatcher and the job service, on a screen made for the purpose."""

import asyncio
import threading
from contextlib import asynccontextmanager

from textual.screen import ModalScreen
from textual.widgets import Input

from backend.base.errors import Error
from gbetui.app.application import SoloApplication
from gbetui.app.dispatcher import CommandScreen
from gbetui.model.keymap import Action, KeyMap
from gbetui.model.keys import APP_ACTIONS
from tests.app.driving import User, drives_app


class Question(ModalScreen):
    def compose(self):
        yield Input()

    def on_input_submitted(self, event):
        self.dismiss(event.value)


class Notebook(CommandScreen):
    TITLE_OF_HELP = "Help"
    KEYS = KeyMap(
        (
            Action("a", "ask", "Ask"),
            Action("x", "note('x')", "Note a cross"),
            Action("w", "wait", "Wait for the job"),
            Action("escape", "back", "Back"),
            *APP_ACTIONS,
        ),
        {},
    )
    SIGNS = ()

    def __init__(self):
        super().__init__()
        self.notes = []

    def draw_body(self):
        pass

    def action_ask(self):
        self.app.push_screen(Question(), self.notes.append)

    def action_note(self, text):
        self.notes.append(text)

    async def action_wait(self):
        await self.jobs.finished("slow")
        self.notes.append("waited")


@asynccontextmanager
async def notebook():
    app = SoloApplication(Notebook)
    async with app.run_test() as pilot:
        yield User(app, pilot), app.screen
    assert app.failure is None


@drives_app
async def test_keys_typed_ahead_keep_their_order_through_dialogs():
    async with notebook() as (user, screen):
        user.type_ahead(*"xaax", "left", "backspace", "b", "enter", *"xa2", "enter")
        user.type_ahead(*":cross", "enter", *"a3", "enter")
        await user.until(lambda: len(screen.notes) == 6)
        assert screen.notes == ["x", "bx", "x", "2", "x", "3"]


@drives_app
async def test_keys_wait_behind_a_command_that_waits_and_escape_drops_them():
    async with notebook() as (user, screen):
        release = threading.Event()
        screen.jobs.start("slow", lambda control: release.wait(), screen.notes.append, "working")
        user.type_ahead("w", "x")
        await asyncio.sleep(0.05)
        await user.press("escape", wait=False)
        user.type_ahead("w", "x")
        release.set()
        await user.until(lambda: "x" in screen.notes)
        assert screen.notes == [True, "waited", "x"]


@drives_app
async def test_a_job_gives_its_answer_or_its_error_unless_it_is_replaced():
    def fail(control):
        raise Error("no luck")

    async with notebook() as (user, screen):
        screen.jobs.start("one", lambda control: "old", screen.notes.append)
        screen.jobs.start("one", lambda control: "new", screen.notes.append)
        await user.until(lambda: not screen.is_busy)
        screen.jobs.start("one", fail, lambda error: screen.notes.append(error.message))
        await user.until(lambda: not screen.is_busy)
        assert screen.notes == ["new", "no luck"]


def test_quitting_stops_a_job_and_does_not_wait_for_it():
    release = threading.Event()
    controls = []

    def work(control):
        controls.append(control)
        release.wait()

    async def quit_during_job():
        async with notebook() as (user, screen):
            screen.jobs.start("slow", work, screen.notes.append, "working")
            await user.until(lambda: controls)

    asyncio.run(quit_during_job())
    release.set()
    assert controls[0].stop_requested
