"""From a key, a click or the palette to a command, in the order in which they came."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from functools import partial
from inspect import isawaitable
from typing import Any, ClassVar, NamedTuple

from textual import events
from textual.actions import SkipAction, parse
from textual.app import App
from textual.message_pump import MessagePump
from textual.screen import Screen

from gbetui.app.help import help_sheet
from gbetui.app.jobs import Jobs
from gbetui.app.menu import MenuCommands, key_name
from gbetui.app.palette import command_palette
from gbetui.app.top_line import Mode
from gbetui.model.keymap import KeyMap, Need
from gbetui.model.spans import Span, Spans, width_of
from gbetui.views.bar import Bar, key_hint
from gbetui.views.form import Form
from gbetui.views.reader import Reader

QUIT_KEYS = ("ctrl+c", "ctrl+q")
# A key climbs from the focused widget to the app, whose binding makes the widget post a message.
# That climbs to the screen, which may close and call back the screen below.
_CLIMBS_OF_A_KEY = 3

Input = events.Key | events.Paste | str  # a string is a call, such as "move(1)"


class Hint(NamedTuple):
    call: str
    word: str
    key: str = ""  # if it is not the action's first


class CommandScreen(Screen[None]):
    """A screen with a key map, jobs and two bars. Its menu, help and palette show the key map.

    The call "move(1)" runs `action_move(1)` of the first of `targets` that has it and does not
    raise SkipAction. A string that it returns is the notice. Then the screen is drawn.
    """

    DEFAULT_CSS = "CommandScreen { layers: default menu; }"
    TITLE_OF_HELP: ClassVar[str]
    KEYS: ClassVar[KeyMap]
    SIGNS: ClassVar[Sequence[tuple[str, str]]]
    MODE: ClassVar[Mode | None] = None  # of a side screen
    notice = ""  # shown until the next command

    def __init__(self) -> None:
        super().__init__()
        self.targets: Sequence[object] = [self]
        self.jobs = Jobs(self, self.draw, self.tick)
        self.top_bar = Bar("top")
        self.bottom_bar = Bar("bottom")
        self.menu = MenuCommands(self, self.KEYS, self.situation)

    # For each screen to define

    def draw_body(self) -> None:
        raise NotImplementedError

    def situation(self) -> Need:
        """Which needs are met now."""
        return Need.NOTHING

    def signs(self) -> Sequence[tuple[str, str]]:
        """For the help."""
        return self.SIGNS

    def hints(self) -> Sequence[Hint]:
        """For the footer. A narrow one loses the later ones."""
        return ()

    def way_out(self) -> Hint:
        """The footer's last hint."""
        return Hint("back", "back")

    def tick(self) -> None:
        """Called several times a second while a job shows a status."""
        self.draw_bottom_bar()

    def holds_up_quitting(self) -> bool:
        """A screen with unsaved work asks about it here."""
        return False

    def holds_up_leaving(self, leave: Callable[[], object]) -> bool:
        """Likewise before another mode. It calls `leave` once the work is safe."""
        return False

    def rescue(self) -> str | None:
        """With no chance to ask, a screen puts its unsaved work in a file, and says where."""
        return None

    # Commands

    @property
    def is_busy(self) -> bool:
        return self.jobs.is_busy

    def call_for(self, event: events.Key) -> str | None:
        """None leaves the key to the focused widget."""
        if self.focused and self.focused.check_consume_key(event.key, event.character):
            return None
        return self.KEYS.call_of(key_name(event), self.situation())

    def action_point_to_debugger(self) -> str:
        return f"That key is the debugger's, which {self.KEYS.keys_for('debug')} starts."

    def knows(self, call: str) -> bool:
        return bool(self._handlers(call))

    def _handlers(self, call: str) -> list[Callable[[], Any]]:
        namespace, name, arguments = parse(call)
        targets = [self.app] if namespace == "app" else [*self.targets, self.menu]
        methods = [getattr(target, f"action_{name}", None) for target in targets]
        return [partial(method, *arguments) for method in methods if method]

    async def perform(self, call: str) -> None:
        await self.perform_unseen(call)
        self.draw()

    async def perform_unseen(self, call: str) -> None:
        self.notice = ""
        for handler in self._handlers(call):
            with suppress(SkipAction):
                answer = handler()
                answer = await answer if isawaitable(answer) else answer
                self.notice = answer or self.notice
                break

    def respond(self, command: Callable[[], str | None]) -> None:
        """Run what no key asked for, such as the effect of a dialog's answer, like a command."""
        self.notice = ""
        with suppress(SkipAction):
            self.notice = command() or self.notice
        self.draw()

    def ask(self, dialog: Screen[str | None], then: Callable[[str], str | None]) -> None:
        """Unless the dialog is cancelled, `then` takes its answer and runs like a command."""

        def answered(answer: str | None) -> None:
            if answer is not None:
                self.respond(partial(then, answer))

        self.app.push_screen(dialog, answered)

    def tell(self, notice: str) -> None:
        self.notice = notice

    def close(self) -> None:
        """Started from the command line, a screen has none under it."""
        if self.app.screen_stack[0] is self:
            self.app.exit()
        else:
            self.dismiss()

    def action_palette(self) -> None:
        async def choose(call: str | None) -> None:
            if call:
                await self.app.run_action(call, self)

        self.app.push_screen(command_palette(self.KEYS, self.situation()), choose)

    def action_help(self) -> None:
        sheet = partial(help_sheet, self.KEYS, self.situation(), self.signs())
        self.app.push_screen(Reader(self.TITLE_OF_HELP, sheet))

    # Drawing

    def on_resize(self) -> None:
        self.draw()

    def on_mouse_down(self, event: events.MouseDown) -> None:
        if self.menu.is_open and not self.menu.covers(event.screen_offset):
            self.respond(self.menu.action_close_menu)

    def draw(self) -> None:
        if self.is_attached and self.size.width:
            self.draw_body()
            self.draw_bottom_bar()
            self.menu.draw()

    def draw_bottom_bar(self) -> None:
        status = self.jobs.status()
        right = [Span(f" {status} ", "warning")] if status else []
        if self.notice:
            self.bottom_bar.show([Span(f" {self.notice}", "warning bold")], right)
        else:
            self.bottom_bar.show(self.hint_spans(self.size.width - width_of(right)), right)

    def hint_spans(self, width: int) -> Spans:
        def spans(*hints: Hint) -> Spans:
            named = [(key or self.KEYS.keys_for(call), word, call) for call, word, key in hints]
            return [span for hint in named for span in key_hint(*hint)]

        own = [*self.hints()]
        last = spans(Hint("menu", "more"), Hint("help", "help"), self.way_out())
        while own and width_of(spans(*own) + last) > width + 1:  # the last column is a blank
            own.pop()
        *line, end = spans(*own) + last
        return [*line, end._replace(text=end.text.rstrip())]


class Dispatcher:
    """Takes one input at a time, and lets it have its whole effect before the next.

    Textual alone routes a key when it arrives. Keys typed ahead would then reach a dialog that is
    closing, or miss one that is opening. `forward` is that routing, for keys that are no command.
    """

    def __init__(self, app: App[None], forward: Callable[[events.Event], Awaitable[None]]) -> None:
        self._app = app
        self._forward = forward
        self._waiting: deque[Input] = deque()
        self._has_input = asyncio.Event()
        self._command: asyncio.Timeout | None = None  # of a command that waits for something

    @property
    def is_idle(self) -> bool:
        return not self._has_input.is_set()

    def put(self, item: Input) -> None:
        """Escape or quitting gives up a command that waits for slow work, and the keys behind."""
        key = item.key if isinstance(item, events.Key) else ""
        screen = self._app.screen if self._command else None
        is_form = isinstance(screen, Form)
        is_slow = is_form or (isinstance(screen, CommandScreen) and screen.jobs.status())
        if self._command and (key in QUIT_KEYS or (key == "escape" and is_slow)):
            self._waiting.clear()
            self._command.reschedule(0)
            self._command = None
            if key == "escape" and not is_form:  # a form closes, too
                return
        if isinstance(item, str):  # the palette's choice comes before the keys typed after it
            self._waiting.appendleft(item)
        else:
            self._waiting.append(item)
        self._has_input.set()

    async def serve(self) -> None:
        while await self._has_input.wait():
            while self._waiting:
                screen = self._app.screen
                item = self._waiting[0]
                is_leaving = isinstance(item, events.Key) and item.key in ("escape", *QUIT_KEYS)
                if isinstance(screen, Form) and screen.is_busy and not is_leaving:
                    await self._unless_given_up(screen.ready())
                    await self._settle(screen)
                else:
                    await self._take(self._waiting.popleft())
            self._has_input.clear()

    async def _unless_given_up(self, command: Awaitable[None]) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(None) as self._command:
                await command
        self._command = None

    async def _take(self, item: Input) -> None:
        screen = self._app.screen
        call = item if isinstance(item, str) else None
        is_quitting = isinstance(item, events.Key) and item.key in QUIT_KEYS
        if isinstance(screen, CommandScreen) and isinstance(item, events.Key) and not is_quitting:
            call = screen.menu.call_for(item) if screen.menu.is_open else screen.call_for(item)
        if isinstance(screen, CommandScreen):
            screen.menu.close_before(call)
        if call and isinstance(screen, CommandScreen) and parse(call)[1] == "menu":
            await self._open_menu(screen, call)
            return
        if call and isinstance(screen, CommandScreen):
            await self._unless_given_up(screen.perform(call))
            if self._app.screen is screen and screen.focused is None:
                return
        elif not isinstance(item, str):
            self._app.app_focus = True  # a file dropped on the terminal comes without the focus
            await self._forward(item)
        await self._settle(screen)

    async def _open_menu(self, screen: CommandScreen, call: str) -> None:
        """Drawing a menu is slow, and nobody would see one whose key was typed ahead."""
        await screen.perform_unseen(call)
        await _drained(self._app)
        if not self._waiting:
            screen.draw()

    async def _settle(self, screen: Screen[Any]) -> None:
        """Wait for the messages that an input to `screen` caused, and for a new screen."""
        app = self._app
        climbs = 0
        while climbs < _CLIMBS_OF_A_KEY and app.screen_stack:
            focused = app.focused or app.screen
            # Waking a screen that shows through a dialog has both painted again, which is slow.
            below = [] if app.screen is screen else app.screen_stack[:-1]
            for pump in [*focused.ancestors_with_self, *below]:
                await _drained(pump)
            is_steady = app.screen_stack and focused is (app.focused or app.screen)
            climbs = climbs + 1 if is_steady else 0


async def _drained(pump: MessagePump) -> None:
    """Wait until it has handled the messages that it has now, or has closed."""
    reached: asyncio.Future[None] = asyncio.get_running_loop().create_future()
    if pump.call_later(reached.set_result, None):
        ends = [reached] if isinstance(pump, App) else [reached, pump.task]
        await asyncio.wait(ends, return_when=asyncio.FIRST_COMPLETED)
