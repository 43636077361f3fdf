"""The screen that goes through the passes."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import NamedTuple

from textual.app import ComposeResult
from textual.containers import Horizontal

from backend.base.errors import Error
from backend.base.provenance import Origin
from backend.sim.control import RunControl
from gbetui.app.dispatcher import CommandScreen, Hint
from gbetui.app.top_line import SEPARATOR, Mode, file_title, top_line
from gbetui.document.model import Document, Unit
from gbetui.document.settings import join_options
from gbetui.model import lexers
from gbetui.model.keys import PASSES_KEYS
from gbetui.model.pass_summaries import summary_of
from gbetui.model.passes import (
    ADDED,
    KEPT,
    REMOVED,
    Change,
    Lineage,
    Passes,
    PassResult,
    passes_of,
)
from gbetui.model.sheet import joined
from gbetui.model.spans import Span, Spans, clickable, fill, marked, paragraphs, shortened, width_of
from gbetui.views.panel import Panel

_LIST_WIDTH = 38
_SHORT_NAME = 10
_MIN_WIDTH_FOR_LIST = 110
_LEXERS = {"llvm": lexers.LLVM, "gbe": lexers.GBE, "gen": lexers.GEN}
_LANGUAGES = {"llvm": "LLVM IR", "gbe": "GBE IR", "gen": "Gen code"}
_COLOURS = {ADDED: "good", REMOVED: "error"}
_HINTS = (
    Hint("turn(1)", "pass", "←→"),
    Hint("next_change(1)", "next change"),
    Hint("follow", "history"),
    Hint("show_all", "all passes"),
)


class _Row(NamedTuple):
    result: PassResult
    change: Change | None = None  # without one, the row is the heading of its pass


def _prepared(document: Document, unit: Unit, _: RunControl) -> Passes:
    passes = passes_of(document, unit)
    for result in passes.results:
        result.counts  # noqa: B018 (cached here, off the screen's thread)
    return passes


def _summary(result: PassResult) -> Spans:
    if result.starts_language:
        return [Span(f" → {_LANGUAGES[result.language]}", "accent")]
    added, removed = result.counts
    if not result.has_effect:
        return [Span(" no change", "muted")]
    return [Span(f" +{added}", "good"), Span(f" -{removed}", "error")]


class _Rows:
    """Only the rows in view are highlighted."""

    def __init__(self, rows: Sequence[_Row], lineage: Lineage | None, cursor: int) -> None:
        self.rows = rows
        self._lineage = lineage
        self.cursor = cursor

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: int) -> Spans:
        result, change = self.rows[index]
        is_followed = change and self._lineage and change.line in self._lineage
        spans = [Span("▶" if index == self.cursor else "•" if is_followed else " ", "accent bold")]
        if change is None:
            spans.append(Span(f" {result.name}", "bold"))
            spans += _summary(result) if result.starts_language else []
            spans.append(Span(f" {summary_of(result.name).removeprefix(result.name)}", "comment"))
        else:
            sign, (text, origin) = change
            number = origin.location.line if origin and origin.location else ""
            code = lexers.highlight(_LEXERS[result.language], text)
            if sign != KEPT:
                code = marked(code, 0, len(text), fill(_COLOURS[sign], 18))
            spans += [Span(f"{number:>4} ", "muted"), Span(sign, _COLOURS.get(sign, "")), *code]
        if index == self.cursor:
            spans = marked(spans, 0, width_of(spans), "cursor")
        return clickable(spans, f"place({index})")


class PassesScreen(CommandScreen):
    TITLE_OF_HELP = "Help on passes"
    KEYS = PASSES_KEYS
    MODE = Mode.PASSES
    SIGNS = (
        ("+ -", "a line that this pass added or removed"),
        ("•", "a line of the instruction that is followed"),
    )

    def __init__(self, document: Document, unit: Unit, chosen: Iterable[Origin]) -> None:
        super().__init__()
        self._document = document
        self._unit = unit
        self._lineage = Lineage(chosen, unit.build.llvm)
        self._results: list[PassResult] = []
        self._current = 0
        self._shows_all = False
        self._shows_history = False
        self._page = _Rows([], None, 0)
        self._list = Panel()
        self._code = Panel()

    def compose(self) -> ComposeResult:
        self._list.styles.width = _LIST_WIDTH
        yield self.top_bar
        yield Horizontal(self._list, self._code)
        yield self.bottom_bar

    def on_mount(self) -> None:
        work = partial(_prepared, self._document, self._unit)
        self.jobs.start("passes", work, self._take, "running LLVM's passes again")

    def _take(self, outcome: Passes | Error) -> None:
        if isinstance(outcome, Error):
            self._code.show([], paragraphs(str(outcome), self.size.width - 2, "error"))
        else:
            self._results = outcome.results
            self.notice = outcome.note
            ours = (n for n, each in enumerate(self._results) if each.language != "llvm")
            self.action_open(next(ours, 0))

    def hints(self) -> Sequence[Hint]:
        return _HINTS

    def on_resize(self) -> None:
        self._list.display = self.size.width >= _MIN_WIDTH_FOR_LIST
        self.call_after_refresh(self.draw)

    def _listed(self) -> list[int]:
        results = enumerate(self._results)
        return [
            n for n, result in results if self._shows_all or result.has_effect or n == self._current
        ]

    def draw_body(self) -> None:
        listed = self._listed()
        self._draw_top_line(hidden=len(self._results) - len(listed))
        if not self._results:
            return
        position = listed.index(self._current)
        result = self._results[self._current]
        entries = [self._entry(number) for number in listed]
        top = position - self._list.body_height // 2
        has_llvm = self._results[0].language == "llvm"
        title = " LLVM's passes, then gbetui's " if has_llvm else " In order "
        self._list.show([Span(title, "bold")], entries, top)
        heading = [Span(f" {self._place_in(listed)}: ", "muted"), Span(result.name, "bold")]
        heading = [*heading, *_summary(result), Span(" ")]
        if self._shows_history:
            heading = [Span(" The history of one instruction ", "bold")]
        about = paragraphs(summary_of(result.name), self._code.body_width, "comment")
        about = [] if self._shows_history else about
        subject = "" if self._shows_history else _LANGUAGES[result.language]
        about.append([Span(" line  ", "muted"), Span(subject, "comment")])
        cursor = self._page.cursor
        height = self._code.body_height - len(about)
        top = min(max(self._code.top, cursor + 1 - height), cursor)
        self._code.fixed = len(about)
        self._code.show(heading, joined([about, self._page]), top)

    def _place_in(self, listed: Sequence[int]) -> str:
        """LLVM's passes and ours are counted apart."""
        llvm = sum(self._results[number].language == "llvm" for number in listed)
        number = listed.index(self._current) + 1
        if number <= llvm:
            return f"LLVM's pass {number} of {llvm}"
        after = f", after LLVM's {llvm}" if llvm else ""
        return f"gbetui's pass {number - llvm} of {len(listed) - llvm}{after}"

    def _draw_top_line(self, hidden: int) -> None:
        kernel = Span(f" {self._unit.name} ", "accent bold")
        short = kernel._replace(text=f" {shortened(self._unit.name, _SHORT_NAME)} ")
        without = ", ".join(self._document.settings.without)
        off = Span(f" without {without} " if without else "", "warning")
        target = Span(f" {self._unit.target.name} ", "muted")
        build = [target, Span(f"SIMD{self._unit.build.simd} ", "label")]
        if options := join_options(self._document.settings.options):
            build.append(Span(f" {options} ", "warning"))
        whole = [*file_title(self._document.path), SEPARATOR, kernel, *build, off]
        titles = [whole, [short, *build, off], [short, off]]
        texts = [f"{hidden} passes changed nothing ", ""] if hidden else [""]
        counts = [[Span(text, "muted")] for text in texts]
        line = top_line(self.size.width, self.MODE, titles, [], counts)
        self.top_bar.show(line.left, line.right)

    def _entry(self, number: int) -> Spans:
        result = self._results[number]
        is_current = number == self._current
        name = Span(result.name, "bold" if is_current else "" if result.has_effect else "muted")
        spans = [Span("▶ " if is_current else "  ", "accent bold"), name, *_summary(result)]
        return clickable(spans, f"open({number})")

    def action_open(self, number: int) -> None:
        """At the followed instruction if this pass touched it, or else at its first change.

        A new language changes everything, and so opens at the kernel's own work.
        """
        self._current = number
        self._shows_history = False
        result = self._results[number]
        changed = [n for n, each in enumerate(result.changes) if each.sign != KEPT]
        start = result.first_work(self._unit.build.location) if result.starts_language else 0
        candidates = changed or range(start, len(result.changes))
        followed = (n for n in candidates if result.changes[n].line in self._lineage)
        rows = [_Row(result, change) for change in result.changes]
        self._page = _Rows(rows, self._lineage, next(followed, changed[0] if changed else start))
        top = self._page.cursor - self._code.body_height // 3
        self._code.top = max(top, start)

    def action_turn(self, direction: int) -> str | None:
        ahead = [n for n in self._listed()[::direction] if (n - self._current) * direction > 0]
        if not ahead:
            return f"This is the {'last' if direction > 0 else 'first'} pass."
        self.action_open(ahead[0])
        return None

    def action_place(self, row: int) -> None:
        self._page.cursor = max(min(row, len(self._page) - 1), 0)

    def action_move(self, rows: int) -> None:
        self.action_place(self._page.cursor + rows)

    def action_edge(self, direction: int) -> None:
        self.action_place(direction * len(self._page))

    def action_page(self, pages: int) -> None:
        self.action_move(pages * self._code.body_height)

    def action_sidestep(self, times: int) -> None:
        self._code.sidestep(times)

    def action_next_change(self, direction: int) -> str | None:
        changed = [bool(row.change and row.change.sign != KEPT) for row in self._page.rows]
        starts = [n for n, is_so in enumerate(changed) if is_so and not (n and changed[n - 1])]
        ahead = [n for n in starts[::direction] if (n - self._page.cursor) * direction > 0]
        if not ahead:
            return "No more changes that way."
        self._page.cursor = ahead[0]
        return None

    def action_follow(self) -> str | None:
        """From a pass to the history of the row, and from the history to the row's pass."""
        if not self._page.rows:
            return None
        result, change = self._page.rows[self._page.cursor]
        if self._shows_history:
            self.action_open(next(n for n, each in enumerate(self._results) if each is result))
        elif change and change.line.origin:
            self._lineage = Lineage([change.line.origin], self._unit.build.llvm)
            rows: list[_Row] = []
            for each in self._results:
                own = [_Row(each, change) for change in self._lineage.changes_in(each)]
                rows += [_Row(each), *own] if own else []
            cursor = next((n for n, row in enumerate(rows) if row.result is result), 0)
            self._page = _Rows(rows, None, cursor)
            self._shows_history = True
            self._code.top = 0
        else:
            return "This row is no instruction."
        return None

    def action_show_all(self) -> None:
        self._shows_all = not self._shows_all

    def action_back(self) -> None:
        if self._shows_history:
            self.action_open(self._current)
        else:
            self.close()
