"""What the screens beside the main one share: their keys, their two bars, help and the palette."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import ClassVar, NamedTuple

from textual import actions, events
from textual.message import Message
from textual.screen import Screen

from gbetui.app.actions import Action, first_keys
from gbetui.app.help import help_sheet
from gbetui.model.spans import Span, Spans, text_of
from gbetui.views.bar import Bar, fitted_hints, key_hint
from gbetui.views.canvas import switch_theme
from gbetui.views.picker import Choice, Picker
from gbetui.views.reader import Reader

_TICK_SECONDS = 1 / 8


class Hint(NamedTuple):
    call: str
    word: str
    key: str = ""  # if it is not the action's first


class SideScreen(Screen[None]):
    """The app hands it each key directly, so that keys typed ahead keep their order."""

    TITLE_OF_HELP: ClassVar[str]
    SECTIONS: ClassVar[Mapping[str, Sequence[Action]]]
    SIGNS: ClassVar[Sequence[tuple[str, str]]]

    class JobMoved(Message):
        """A job in the background has ended."""

    def __init__(self) -> None:
        super().__init__()
        self.notice = ""  # shown until the next key
        self.top_bar = Bar("top")
        self.bottom_bar = Bar("bottom")
        self._actions = [action for section in self.SECTIONS.values() for action in section]
        self._calls = {key: each.call for each in self._actions for key in each.keys.split()}

    # For a subclass to extend

    @property
    def is_busy(self) -> bool:
        raise NotImplementedError

    def collect(self) -> None:
        """Take the results of the jobs that have ended, and start those that are due."""

    def activity(self) -> str:
        return ""

    def hints(self) -> Sequence[tuple[str, ...]]:
        """The fields of each Hint. Help and the way out come first, and a narrow screen
        loses the later ones.
        """
        return ()

    def draw_body(self) -> None:
        raise NotImplementedError

    def holds_up_quitting(self) -> bool:
        """A screen with unsaved work asks about it here."""
        return False

    def rescue(self) -> str | None:
        """With no chance to ask, a screen puts its unsaved work in a file, and says where."""
        return None

    # Keys

    def take(self, event: events.Key | events.Paste) -> None:
        self.notice = ""
        if isinstance(event, events.Key) and (call := self.call_for(event)):
            self.perform(call)

    def call_for(self, event: events.Key) -> str | None:
        return self._calls.get(event.key) or self._calls.get(event.character or "")

    def perform(self, call: str | None) -> None:
        if call:
            _, name, arguments = actions.parse(call)
            getattr(self, f"action_{name}")(*arguments)

    # Drawing

    def on_mount(self) -> None:
        self.set_interval(_TICK_SECONDS, self.tick)

    def on_resize(self) -> None:
        self.draw()

    def wake(self) -> None:
        """From any thread."""
        self.post_message(self.JobMoved())

    def on_side_screen_job_moved(self) -> None:
        self.update()

    def update(self, notice: str | None = None) -> None:
        self.notice = notice or self.notice
        self.collect()
        self.draw()

    def tick(self) -> None:
        if self.is_busy:
            self.update()

    def draw(self) -> None:
        if not (self.is_attached and self.size.width):
            return
        self.draw_body()
        right = [Span(f" {activity} ", "warning")] if (activity := self.activity()) else []
        hints = self._hint_spans(self.size.width - len(text_of(right)))
        notice = [Span(f" {self.notice}", "warning bold")]
        self.bottom_bar.show(notice if self.notice else hints, right)

    def _hint_spans(self, width: int) -> Spans:
        keys = first_keys(self._actions)
        hints = [
            key_hint(key or keys[call], word, call)
            for call, word, key in (Hint(*hint) for hint in self.hints())
        ]
        return fitted_hints(hints, width)

    # Actions

    def close(self) -> None:
        """Started from the command line, it has no screen under it."""
        if self.app.screen_stack[0] is self:
            self.app.exit()
        else:
            self.dismiss()

    def action_switch_theme(self) -> None:
        switch_theme(self.app)

    def action_palette(self) -> None:
        choices = [Choice(each.call, each.description, each.shown_keys) for each in self._actions]
        self.app.push_screen(Picker("Commands", choices), self.perform)

    def action_help(self) -> None:
        self.app.push_screen(
            Reader(self.TITLE_OF_HELP, partial(help_sheet, self.SECTIONS, self.SIGNS))
        )
