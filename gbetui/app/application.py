"""The Textual app itself: themes, and an orderly end whatever happens."""

import asyncio
import os
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from threading import Timer
from types import FrameType
from typing import ClassVar

from textual import events
from textual.actions import ActionParseResult
from textual.app import App
from textual.binding import Binding, BindingType
from textual.dom import DOMNode
from textual.filter import LineFilter, NoColor
from textual.screen import Screen
from textual.worker import WorkerFailed

from backend.base.cleanup import clean_up
from backend.base.errors import Error
from gbetui.app.dispatcher import QUIT_KEYS, CommandScreen, Dispatcher
from gbetui.app.main_screen import MainScreen
from gbetui.app.outside_editor import end_editor
from gbetui.app.top_line import Mode
from gbetui.base.failures import as_error
from gbetui.base.termination import end_now, handling_signals, ignore_signals, status_of
from gbetui.base.text import printable
from gbetui.document.settings import Settings
from gbetui.model.preferences import Preferences
from gbetui.model.workspace import OpenRequest
from gbetui.run.spec import LaunchSpec
from gbetui.views.canvas import Canvas, palette_of

_NO_COLOR = (NoColor(),)
_PATIENCE_SECONDS = 3.0  # Textual can wait for ever on a terminal that is gone


class Application(App[None]):
    TITLE = "gbetui"
    CSS_PATH = "application.tcss"
    ENABLE_COMMAND_PALETTE = False  # ours lists the keys, and takes no text for markup
    BINDINGS: ClassVar[list[BindingType]] = [Binding(",".join(QUIT_KEYS), "quit", priority=True)]

    def __init__(
        self,
        path: str | None = None,
        kernel: str | None = None,
        settings: Settings | None = None,
        spec: LaunchSpec | None = None,
        theme: str | None = None,
        preferences: Preferences | None = None,
        is_paused: bool = False,
        is_compiler_given: bool = False,
    ) -> None:
        """`theme` wins over the remembered one. With no `preferences`, nothing is stored."""
        super().__init__()
        self.preferences = preferences or Preferences()
        self.failure: Exception | None = None
        self._signal: int | None = None
        self._rescued: list[str] = []  # messages that say where unsaved work went
        self.dispatcher = Dispatcher(self, super().on_event)
        first = OpenRequest(path or "", settings or Settings(), kernel, is_kernel_required=True)
        first = replace(first, is_compiler_given=is_compiler_given)
        self.main = MainScreen(first, spec or LaunchSpec(), self.preferences, is_paused)
        for dark in (True, False):
            self.register_theme(palette_of(self, dark).theme())
        self.theme = f"gbetui-{theme or self.preferences.theme}"

    @property
    def shown_error(self) -> Error | None:
        explorer = self.main.workspace.explorer
        return explorer.error if explorer else None

    def run_to_end(self) -> None:
        """A failure is raised once the terminal is restored."""
        with handling_signals(self._end_on_signal):
            self.run()
        if self._signal:
            with suppress(OSError):  # the terminal may be gone
                for message in self._rescued:
                    print(printable(message), file=sys.stderr, flush=True)
            end_now(self._signal)
        if self.failure:
            raise self.failure

    def _end_on_signal(self, number: int, _: FrameType | None) -> None:
        """Unsaved work first, then children and files, then the terminal."""
        ignore_signals()
        self._signal = number
        self._rescue()
        end_editor()
        clean_up(is_ordinary_exit=False)
        with suppress(RuntimeError):
            asyncio.get_running_loop().call_soon_threadsafe(self.exit)
            deadline = Timer(_PATIENCE_SECONDS, os._exit, [status_of(number)])
            deadline.daemon = True
            deadline.start()
            return
        end_now(number)  # with no loop, the terminal is as we found it

    def get_default_screen(self) -> Screen[None]:
        return self.main

    def on_mount(self) -> None:
        self.run_worker(self.dispatcher.serve())

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.Key | events.Paste) and not event.is_forwarded:
            self.dispatcher.put(event)
        else:
            await super().on_event(event)

    async def run_action(
        self,
        action: "str | ActionParseResult",
        default_namespace: DOMNode | None = None,
        namespaces: Mapping[str, DOMNode] | None = None,
    ) -> bool:
        """A click on a span names a command, as a key does."""
        screen = default_namespace
        if isinstance(screen, Screen) and screen not in self.screen_stack:
            return False  # the first of two quick clicks has closed it
        if isinstance(action, str) and isinstance(screen, CommandScreen) and screen.knows(action):
            self.dispatcher.put(action)
            return True
        return await super().run_action(action, default_namespace, namespaces)

    def action_mode(self, name: str) -> None:
        """From any screen to any mode, by way of the main screen."""

        def go() -> None:
            self._uncover(self.main)
            self.dispatcher.put(f"enter_mode({name!r})")

        screen = self.screen
        first = self.screen_stack[0]
        if not isinstance(screen, CommandScreen) or screen.MODE is Mode[name]:
            return
        if isinstance(first, CommandScreen) and first.MODE is Mode[name]:
            leave: Callable[[], None] = partial(self._uncover, first)
        else:
            leave = go
        if screen is first or not screen.holds_up_leaving(leave):
            leave()

    def _uncover(self, screen: Screen[None]) -> None:
        """A side screen that the app started with stays, with its work, under the main one."""
        if screen not in self.screen_stack:
            if not self.is_screen_installed(screen):
                self.install_screen(screen, "main")
            self.push_screen(screen)
        while self.screen is not screen:
            self.pop_screen()

    async def action_quit(self) -> None:
        screens = [screen for screen in self.screen_stack if isinstance(screen, CommandScreen)]
        if not any(screen.holds_up_quitting() for screen in screens):
            self.exit()

    def action_switch_theme(self) -> None:
        """A canvas keeps its rows, so each must draw them again."""
        is_dark = not self.current_theme.dark
        self.theme = palette_of(self, is_dark).theme().name
        self.preferences.remember_theme("dark" if is_dark else "light")
        for screen in self.screen_stack:
            for canvas in screen.query(Canvas):
                canvas.redraw()

    def get_line_filters(self) -> Sequence[LineFilter]:
        """For NO_COLOR, Textual would turn colours into greys, which are colours too."""
        return _NO_COLOR if self.no_color else super().get_line_filters()

    def _handle_exception(self, error: Exception) -> None:
        """Textual would print a traceback with every local. The command line reports it instead."""
        self._rescue()
        if isinstance(error, WorkerFailed) and isinstance(error.error, Exception):
            error = error.error
        if self.failure is None:
            self.failure = _with_messages(error, self._rescued)
        self.exit()

    def _rescue(self) -> None:
        screens = [screen for screen in self.screen_stack if isinstance(screen, CommandScreen)]
        self._rescued += filter(None, (screen.rescue() for screen in screens))


def _with_messages(failure: Exception, messages: list[str]) -> Exception:
    if not messages:
        return failure
    error = as_error(failure)
    error.detail = "\n".join([error.detail, *messages]).lstrip()
    return error


class SoloApplication(Application):
    """The app with one of its side screens alone. Leaving that screen ends it."""

    def __init__(
        self,
        make_screen: Callable[[], Screen[None]],
        theme: str | None = None,
        path: str | None = None,
        kernel: str | None = None,
        settings: Settings | None = None,
        preferences: Preferences | None = None,
    ) -> None:
        """The other modes open `path`."""
        super().__init__(
            path, kernel, settings, theme=theme, preferences=preferences, is_compiler_given=True
        )
        self._make_screen = make_screen

    def get_default_screen(self) -> Screen[None]:
        return self._make_screen()
