"""A list to choose from, narrowed by typing."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import ClassVar, NamedTuple

from textual.actions import SkipAction
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container, HorizontalGroup
from textual.css.styles import RulesMap
from textual.screen import ModalScreen
from textual.strip import Strip
from textual.style import Style
from textual.visual import RenderOptions, Visual
from textual.widgets import Input, OptionList

from gbetui.model.spans import Span, Spans, fill, paragraph
from gbetui.views.bar import Bar
from gbetui.views.canvas import Canvas
from gbetui.views.prompt import LineInput

_FRAME_ROWS = 5  # the border, the title, the keys, and a second line of description
_FRAME_COLUMNS = 2
_MOST_COLUMNS = 126  # as in the style sheet
_MOST_WRAPPED_CHOICES = 20  # a longer list is skimmed, and so keeps one line to each
_KEYS = "↑↓ move  enter choose  esc close "


class Choice(NamedTuple):
    value: str
    label: str
    description: str
    completion: str = ""  # what tab puts in the filter
    is_final: bool = True  # if not, choosing it only completes, as for a folder


def checkbox(name: str, description: str, is_ticked: bool) -> Choice:
    return Choice(name, f"[{'x' if is_ticked else ' '}] {name}", description)


class _Entry(Visual):
    """A choice in the list, drawn with the palette of `canvas`. The current one is never cut."""

    def __init__(
        self, choice: Choice, label_width: int, is_current: bool, wraps: bool, canvas: Canvas
    ) -> None:
        self._wraps = wraps
        self._label = Span(choice.label.ljust(label_width), "accent bold")
        self._description = choice.description
        self._is_current = is_current
        self._canvas = canvas

    def _lines(self, width: int) -> list[Spans]:
        lead = [Span(" ▶ " if self._is_current else "   "), self._label]
        role = "" if self._is_current else "muted"
        if self._is_current or self._wraps:
            return paragraph(self._description, width, role, lead, hanging=True)
        return [[*lead, Span(self._description, role)]]

    def get_optimal_width(self, rules: RulesMap, container_width: int) -> int:
        return container_width

    def get_height(self, rules: RulesMap, width: int) -> int:
        return len(self._lines(width))

    def render_strips(
        self, width: int, height: int | None, style: Style, options: RenderOptions
    ) -> list[Strip]:
        base = f"{fill('accent', 25)} cursor" if self._is_current else ""
        strips = [self._canvas.palette.strip(line, base) for line in self._lines(width)]
        return [self._canvas.fitted(strip, width, base) for strip in strips]


class Picker(ModalScreen[str | None]):
    # The filter keeps the focus. The list's own keys would also wrap around at its ends.
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up", "move(-1)", priority=True),
        Binding("down", "move(1)", priority=True),
        Binding("pageup", "move(-10)", priority=True),
        Binding("pagedown", "move(10)", priority=True),
        Binding("home", "edge(-1)", priority=True),
        Binding("end", "edge(1)", priority=True),
        Binding("tab", "complete", priority=True),
        Binding("escape", "dismiss"),
    ]

    def __init__(
        self,
        title: str,
        choices: Sequence[Choice],
        current: str | None = None,
        narrow: Callable[[str], Sequence[Choice]] | None = None,
        least_rows: int = 0,
    ) -> None:
        """`narrow` gives the choices for a text, if not those that have its words."""
        super().__init__()
        self._title = title
        self._choices = choices
        self._shown = choices
        self._narrow = narrow or partial(_matching, choices)
        self._rows = max(len(choices), least_rows)
        self._wraps = narrow is None and len(choices) <= _MOST_WRAPPED_CHOICES
        self._label_width = 0
        self._index = next((n for n, each in enumerate(choices) if each.value == current), 0)
        self._heading = Bar("title", base="")
        self._list = OptionList()
        self._list.can_focus = False
        self._filter = LineInput(placeholder="type to filter")

    def compose(self) -> ComposeResult:
        keys = Bar("keys")
        keys.styles.width = len(_KEYS)
        keys.show([Span(_KEYS, "muted")])
        frame = Container(self._heading, self._list, HorizontalGroup(self._filter, keys))
        frame.styles.height = self._rows + _FRAME_ROWS
        yield frame

    def on_mount(self) -> None:
        self.set_focus(self._filter)
        self._fill_list()
        self.watch(self._list, "scroll_y", self._draw_heading)
        self.watch(self._list, "virtual_size", self._draw_heading)

    def on_resize(self) -> None:
        if self._wraps:
            width = min(self.size.width, _MOST_COLUMNS) - _FRAME_COLUMNS
            entries = (
                _Entry(each, self._label_width, False, True, self._heading)
                for each in self._choices
            )
            rows = sum(entry.get_height({}, width) for entry in entries)
            self.query_one(Container).styles.height = max(rows - 1, self._rows) + _FRAME_ROWS
        self.call_after_refresh(self._list.scroll_to_highlight)
        self.call_after_refresh(self._draw_heading)

    def _draw_heading(self) -> None:
        below = self._list.max_scroll_y - self._list.scroll_offset.y
        more = [Span(f" ↓ {below:,} more  ", "muted")] if below > 0 else []
        if not self._shown:
            more = [Span(" nothing matches  ", "warning")]
        elif self._shown[self._index].completion:
            more.append(Span(" tab completes  ", "muted"))
        self._heading.show([Span(" "), Span(f" {self._title} ", "selected")], more)

    def _entry(self, index: int) -> _Entry:
        is_current = index == self._index
        return _Entry(self._shown[index], self._label_width, is_current, self._wraps, self._heading)

    def _fill_list(self) -> None:
        labels = [each.label for each in (*self._choices, *self._shown)]
        self._label_width = max(map(len, labels), default=0) + 2
        self._list.clear_options().add_options(map(self._entry, range(len(self._shown))))
        self._list.highlighted = self._index
        self._draw_heading()

    def on_input_changed(self, changed: Input.Changed) -> None:
        shown = self._narrow(changed.value) if changed.value.strip() else self._choices
        if changed.value or shown is not self._shown:
            self._shown = shown
            self._index = 0
            self._fill_list()

    def action_move(self, rows: int) -> None:
        if self._shown:
            previous = self._index
            self._index = max(min(previous + rows, len(self._shown) - 1), 0)
            for index in (previous, self._index):
                self._list.replace_option_prompt_at_index(index, self._entry(index))
            self._list.highlighted = self._index

    def action_edge(self, direction: int) -> None:
        if self._filter.value:
            raise SkipAction  # the key moves the caret
        self.action_move(direction * len(self._shown))

    def action_complete(self) -> None:
        if self._shown and self._shown[self._index].completion:
            self._complete(self._shown[self._index])

    def _complete(self, choice: Choice) -> None:
        self._filter.value = choice.completion
        self._filter.action_end()

    def _choose(self, choice: Choice) -> None:
        if choice.is_final:
            self.dismiss(choice.value)
        else:
            self._complete(choice)

    def on_input_submitted(self) -> None:
        if self._shown:
            self._choose(self._shown[self._index])

    def on_option_list_option_selected(self, selected: OptionList.OptionSelected) -> None:
        # The second of two quick clicks finds it closed, or in another folder.
        if self.is_current and selected.option_index < len(self._shown):
            self._choose(self._shown[selected.option_index])


def _matching(choices: Sequence[Choice], typed: str) -> list[Choice]:
    """Those with every word in their label, or failing that in their label and description."""

    def has_words(text: str) -> bool:
        return all(word in text.lower() for word in typed.lower().split())

    by_label = [each for each in choices if has_words(each.label)]
    return by_label or [each for each in choices if has_words(f"{each.label} {each.description}")]
