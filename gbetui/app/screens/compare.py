"""The screen of a comparison. It follows its files, and keeps the last good pair of builds."""

from collections.abc import Mapping, Sequence
from functools import partial

from textual.app import ComposeResult
from textual.containers import Container

from backend.base.errors import Error
from backend.sim.control import RunControl
from gbetui.app.dispatcher import CommandScreen, Hint
from gbetui.app.outside_editor import edit
from gbetui.app.screens.compare_offers import choose_specs
from gbetui.app.top_line import SEPARATOR, Mode, button, file_title, top_line
from gbetui.document.settings import Stage
from gbetui.document.watch import POLL_SECONDS, FileWatch
from gbetui.model.builds import BuildSpec, BuildSpecs
from gbetui.model.comparison import (
    PANES,
    SIDES,
    SOURCE,
    BuildComparison,
    CompareCursor,
    CompareResult,
    compare,
)
from gbetui.model.keymap import Need
from gbetui.model.keys import COMPARE_KEYS
from gbetui.model.offers import Start
from gbetui.model.paired_runs import PairedRuns, costs_by_group, run_both
from gbetui.model.sheet import Sheet, Viewport
from gbetui.model.spans import Span, Spans, shortened
from gbetui.run.options import Tolerance
from gbetui.run.spec import LaunchSpec
from gbetui.views.bar import Bar
from gbetui.views.inspectors import compare as sheets
from gbetui.views.inspectors.findings import error_lines
from gbetui.views.panel import InspectorPanel
from gbetui.views.picker import Choice, Picker
from gbetui.views.reader import Reader
from gbetui.views.stage_pane import StagePane

_TWO_ABREAST = 116
_THREE_ABREAST = 180  # columns
_SHORT_NAME = 12
_ROWS_FOR_TOTALS = 32
_BUILD = "build"  # the jobs
_RUN = "run"
_RUN_BUTTON = button("Run both", "run")
_SIGNS = (
    ("3 4 +1", "The instructions of this source line in A and in B, and their difference"),
    ("- +", "Only A, or only B, has this instruction for its source line"),
    ("~", "Both have the opcode, but with another size, type, region, constant or message"),
    ("≈A ≈B", "After a run: the cycles that this line takes in A and in B, as estimated"),
    ("✎", "The two sources differ here. A line that only A has is struck out"),
    ("•", "It comes from the cursor's source line"),
)


def _error_sheet(error: Error, viewport: Viewport) -> Sheet:
    return Sheet(error_lines(error, viewport.width))


class _CursorCommands:
    def __init__(self, cursor: CompareCursor, panes: Mapping[int, StagePane]) -> None:
        self._cursor = cursor
        self._panes = panes

    def action_move(self, rows: int) -> None:
        self._cursor.move_to(self._cursor.pane, self._cursor.row + rows)

    def action_page(self, pages: int) -> None:
        pane = self._panes[self._cursor.pane]
        pane.scroll_lines(pages * pane.body_height)
        self.action_move(pages * pane.body_height)

    def action_edge(self, direction: int) -> None:
        self.action_move(direction << 40)

    def action_place(self, pane: int, row: int) -> None:
        self._cursor.move_to(pane, row)

    def action_pane(self, pane: int) -> None:
        self._cursor.go_to_pane(pane)

    def action_neighbour(self, direction: int) -> None:
        panes = [*filter(self._cursor.has_rows, PANES)]
        self._cursor.go_to_pane(panes[(panes.index(self._cursor.pane) + direction) % len(panes)])

    def action_next_difference(self, direction: int) -> str | None:
        if self._cursor.next_difference(direction):
            return None
        if any(group.differs for group in self._cursor.comparison.groups):
            return "The other build has every instruction of this one."
        if self._cursor.comparison.is_identical:
            return "The code is identical."
        return "The builds differ only in their registers, order or options."

    def action_same_line(self, direction: int) -> str | None:
        is_found = self._cursor.next_of_line(direction)
        return None if is_found else "No other row comes from this line."

    def action_sidestep(self, times: int) -> None:
        self._panes[self._cursor.pane].sidestep(times)


class Compare(CommandScreen):
    TITLE_OF_HELP = "Compare"
    KEYS = COMPARE_KEYS
    MODE = Mode.COMPARE
    SIGNS = _SIGNS

    def __init__(
        self,
        first: BuildSpec,
        second: BuildSpec,
        kernel: str | None = None,
        own: BuildSpec | None = None,
        launch: LaunchSpec | None = None,
        tolerance: Tolerance | None = None,
    ) -> None:
        """Other comparisons are offered as variants of `own`."""
        super().__init__()
        self._own = own or first
        self.specs = (first, second)
        self.kernel = kernel
        self.runs: PairedRuns | None = None  # of the builds on screen
        self._launch = launch or LaunchSpec()
        self._tolerance = tolerance or Tolerance()
        self._costs: sheets.LineCosts = ()
        self.cursor: CompareCursor | None = None
        self.panes = {
            pane: StagePane(Stage.SOURCE if pane == SOURCE else Stage.REGS) for pane in PANES
        }
        self.totals_panel = InspectorPanel("totals")
        self.error_panel = InspectorPanel("error")
        self.line_bar = Bar("line")
        self.error_bar = Bar("failure")
        self._outcome = CompareResult((), None)
        self._is_outdated = False  # the job at work started before the last change
        self._watch = FileWatch()
        self._is_zoomed = False
        self._left = Container(self.panes[SOURCE], self.totals_panel)
        self._refusals = [InspectorPanel(f"refusal-{side}") for side in (0, 1)]
        self._frames = [Container(self.panes[side], self._refusals[side]) for side in (0, 1)]
        self._code = Container(*self._frames)
        self._body = Container(self._left, self._code)
        for widget in (self._body, self.error_panel, self.error_bar):
            widget.display = False

    @property
    def comparison(self) -> BuildComparison | None:
        return self.cursor.comparison if self.cursor else None

    @property
    def error(self) -> Error | None:
        return self._outcome.error

    def compose(self) -> ComposeResult:
        yield self.top_bar
        yield self.error_bar
        yield Container(self._body, self.error_panel)
        yield self.line_bar
        yield self.bottom_bar

    async def on_stage_pane_row_clicked(self, click: StagePane.RowClicked) -> None:
        number = next(number for number, pane in self.panes.items() if pane is click.pane)
        await self.app.run_action(f"place({number}, {click.row})", self)

    def on_mount(self) -> None:
        self.set_interval(POLL_SECONDS, self._poll)
        self.action_reload()

    # Building

    def _poll(self) -> None:
        if self._watch.poll():
            self.action_reload()

    def action_reload(self) -> None:
        """One build runs at a time, however fast the saves come."""
        self.jobs.stop(_BUILD)
        self._is_outdated = self.jobs.is_running(_BUILD)
        if not self._is_outdated:
            work = partial(compare, self.specs, self.kernel)
            self.jobs.start(_BUILD, work, self._take, "compiling")

    def _take(self, outcome: CompareResult | Error) -> None:
        if self._is_outdated:
            self.action_reload()
            return
        self._outcome = CompareResult((), None, outcome) if isinstance(outcome, Error) else outcome
        specs = [*self.specs]
        for side, document in enumerate(self._outcome.documents):
            if specs[side].frozen:  # its includes must not be read again
                specs[side] = specs[side]._replace(frozen=document)
            else:
                self._watch.expect(document)
        self.specs = specs[0], specs[1]
        if self._outcome.comparison:
            self._show(self._outcome.comparison)

    def _show(self, comparison: BuildComparison) -> None:
        old = self.cursor
        self.cursor = CompareCursor(comparison)
        self.targets = [self, _CursorCommands(self.cursor, self.panes)]
        if old and old.comparison.builds[1].unit.name == comparison.builds[1].unit.name:
            self.cursor.take_place_from(old)
        self.jobs.cancel(_RUN)
        self._show_runs(comparison, None)
        for side, listing in enumerate(comparison.listings):
            self.panes[side].load(listing)
            self.panes[side].set_margin(partial(sheets.match_mark, comparison, side), " ")

    def _show_runs(self, comparison: BuildComparison, runs: PairedRuns | None) -> None:
        self.runs = runs
        self._costs = costs_by_group(runs, comparison) if runs else ()
        has_estimate = runs and any(runs.estimates())
        rows = sheets.SourceRows(comparison, self._costs if has_estimate else ())
        self.panes[SOURCE].load(rows)
        self.panes[SOURCE].set_margin(rows.margin, rows.margin_header)

    # Running

    def action_run(self) -> str | None:
        def show(runs: PairedRuns | Error) -> None:
            assert comparison
            if isinstance(runs, Error):
                self.app.push_screen(Reader("The run failed", partial(_error_sheet, runs)))
            else:
                self._show_runs(comparison, runs)
                self.action_totals()

        def status(control: RunControl) -> str:
            return f"simulating, {control.progress:.0%} done"

        comparison = self.comparison
        if comparison is None or self.jobs.is_running(_BUILD):
            return "The builds are not there yet."
        work = partial(run_both, comparison.builds, self._launch, self._tolerance)
        self.jobs.start(_RUN, work, show, status)
        return None

    # Drawing

    def draw_body(self) -> None:
        cursor = self.cursor
        error = self.error
        self._draw_top_line()
        self.error_bar.display = bool(cursor and error and not self._outcome.comparison)
        self.error_panel.display = bool(error and not cursor)
        self._body.display = cursor is not None
        if error:
            side = SIDES[self._outcome.side]
            self.error_bar.show(sheets.error_line(error))
            self.error_panel.present([Span(f" {side} ", "selected")], self._error_sheet, error)
        if cursor:
            self._lay_out(cursor)
            self._point(cursor)
            self.line_bar.show(self._line_of(cursor))
            totals = partial(sheets.totals_sheet, cursor.comparison, self.runs)
            heading = [Span(" Totals ", "accent bold", "totals")]
            self.totals_panel.present(heading, totals, (cursor.comparison, id(self.runs)))

    def _line_of(self, cursor: CompareCursor) -> Spans:
        if cursor.group is None:
            return []
        if self._costs and any(cursor.group.counts):
            return sheets.cost_line(cursor.group, self._costs)
        return [] if cursor.comparison.refused is not None else sheets.group_line(cursor.group)

    def _draw_top_line(self) -> None:
        name = file_title(self.specs[0].path)
        titles = [name, file_title(self.specs[0].path, _SHORT_NAME)]
        verdicts: list[Spans] = [[]]
        if self.comparison:
            _, document, unit, _ = self.comparison.builds[self.comparison.refused == 0]
            arrow = " ▾" if len(document.units) > 1 else ""
            kernel = Span(f" {unit.name}{arrow} ", "accent bold", "pick_kernel")
            short = kernel._replace(text=f" {shortened(unit.name, _SHORT_NAME)}{arrow} ")
            titles = [[*name, SEPARATOR, kernel], [short]]
            verdicts = [sheets.verdict(self.comparison, self.runs, each) for each in (False, True)]
        has_room = self.comparison and not self.runs and self.size.width >= _TWO_ABREAST
        buttons = _RUN_BUTTON if has_room else []
        line = top_line(self.size.width, self.MODE, titles, buttons, verdicts)
        self.top_bar.show(line.left, line.right)

    def _error_sheet(self, viewport: Viewport) -> Sheet:
        return _error_sheet(self.error, viewport) if self.error else Sheet([])

    def _lay_out(self, cursor: CompareCursor) -> None:
        width = self.size.width
        is_zoomed = self._is_zoomed
        is_wide = width >= _THREE_ABREAST
        is_narrow = width < _TWO_ABREAST
        self._body.styles.layout = "horizontal" if is_wide else "vertical"
        self._code.styles.layout = "vertical" if is_narrow else "horizontal"
        self._code.styles.width = "9fr" if is_wide else "1fr"
        source_share = "5fr" if self._costs else "4fr"  # a run adds columns
        self._left.styles.width = source_share if is_wide else "1fr"
        self._code.styles.height = "1fr" if is_wide else "2fr"
        self.panes[SOURCE].styles.height = "3fr"
        self.totals_panel.styles.height = "2fr"
        fits_totals = is_wide and self.size.height >= _ROWS_FOR_TOTALS
        self.totals_panel.display = fits_totals and not is_zoomed
        self._left.display = not is_zoomed or cursor.pane == SOURCE
        self._code.display = not is_zoomed or cursor.pane != SOURCE
        for side, frame in enumerate(self._frames):
            frame.display = not is_zoomed or side == cursor.pane
            self.panes[side].subject = "" if is_narrow else "Gen code"
            self.panes[side].display = cursor.has_rows(side)
            self._refusals[side].display = not cursor.has_rows(side)
            if refusal := cursor.comparison.builds[side].error:
                heading = self._heading(cursor.comparison, side, is_current=False)
                self._refusals[side].present(heading, partial(_error_sheet, refusal), refusal)
        self.panes[SOURCE].subject = "source, with its count of instructions"
        if self._costs:
            self.panes[SOURCE].subject = "≈ is estimated cycles"

    def _point(self, cursor: CompareCursor) -> None:
        for number, pane in self.panes.items():
            is_current = number == cursor.pane
            pane.heading = self._heading(cursor.comparison, number, is_current)
            row = cursor.row if is_current else None
            pane.point(row, cursor.rows_in(number), pane.body_height // 3, align=False)

    def _heading(self, comparison: BuildComparison, pane: int, is_current: bool) -> Spans:
        role = "selected" if is_current else "accent bold"
        action = f"pane({pane})"
        if pane == SOURCE:
            return [Span(" Source ", role, action)]
        label, _, unit, error = comparison.builds[pane]
        code = "no code" if error else f"SIMD{unit.build.simd}"
        has_two_targets = len({each.unit.target.name for each in comparison.builds}) > 1
        target = unit.target.name if has_two_targets else ""
        title = ", ".join(filter(None, [shortened(label, 32), target, code]))
        return [sheets.side_badge(pane), Span(f" {title} ", role, action)]

    def situation(self) -> Need:
        has_kernels = any(len(each.units) > 1 for each in self._outcome.documents)
        facts = {Need.CODE: self.comparison, Need.ERROR: self.error, Need.KERNELS: has_kernels}
        return Need.among(facts)

    def hints(self) -> Sequence[Hint]:
        hints = []
        if self.error:
            hints += [Hint("open_editor", "edit at the error"), Hint("show_error", "error")]
            hints += [Hint("run", "run")] if self._outcome.comparison else []
        elif self.comparison:
            hints += [Hint("next_difference(1)", "difference"), Hint("neighbour(1)", "pane", "←→")]
            hints += [
                Hint("run", "run both"),
                Hint("open_editor", "edit"),
                Hint("totals", "totals"),
            ]
        return [*hints, Hint("choose", "compare")]

    # Commands

    def action_zoom(self) -> None:
        self._is_zoomed = self.cursor is not None and not self._is_zoomed

    def action_totals(self) -> None:
        if self.comparison:
            totals = partial(sheets.totals_sheet, self.comparison, self.runs)
            self.app.push_screen(Reader("Totals", totals))

    def action_show_error(self) -> str | None:
        if not self.error:
            return "Both builds are without error."
        self.app.push_screen(Reader(f"Error of {SIDES[self._outcome.side]}", self._error_sheet))
        return None

    def _compare_anew(self, specs: BuildSpecs) -> None:
        self.specs = specs
        self._watch.clear()
        self.action_reload()

    def action_swap(self) -> None:
        self._compare_anew((self.specs[1], self.specs[0]))

    def action_choose(self) -> str | None:
        """From the file as it is now, with the settings that the user came with."""
        pairs = zip(self.specs, self._outcome.documents, strict=False)
        now = [doc for spec, doc in pairs if spec.path == self._own.path and not spec.frozen]
        if self.is_busy or not now:
            return "The builds are not there yet."
        builds = self.comparison.builds if self.comparison else ()
        target = self._own.settings.target
        now.sort(key=lambda each: each.settings.compiler != self._own.settings.compiler)
        document = next((each for each in now if each.settings.target == target), now[0])
        built = {each.unit.build.simd for each in builds}
        widths = (each for each in document.target.compiled_widths if each in built)
        simd = self._own.settings.simd or next(widths, None)
        choose_specs(self, Start(document, self._own.settings, simd), self._compare_anew)
        return None

    def action_pick_kernel(self) -> None:
        def show(name: str) -> None:
            self.kernel = name
            self.action_reload()

        units = {n: unit for each in self._outcome.documents for n, unit in each.units.items()}
        choices = [Choice(name, name, unit.summary) for name, unit in units.items()]
        current = self.comparison.builds[0].unit.name if self.comparison else None
        self.ask(Picker("Kernels", choices, current), show)

    def action_open_editor(self) -> str | None:
        """At the error if there is one, and never in the numbering of a frozen text."""
        cursor = self.cursor
        live = [n for n in (1, 0) if not self.specs[n].frozen]
        live.sort(key=lambda side: cursor is not None and side != cursor.pane)
        groups = cursor.comparison.groups[: (cursor.number or 0) + 1] if cursor else []
        places = (group.places[side] for group in reversed(groups) for side in live)
        place = next(filter(None, places), None)
        if self.error and (at := self.error.location) and at.line:
            place = at.file, at.line
        sources = [name for document in self._outcome.documents for name in document.sources]
        if not (place or sources):
            return "There is no source to edit."
        return edit(self.app, *(place or (sources[0], 1)))

    def action_back(self) -> str | None:
        if self.jobs.is_running(_RUN):
            self.jobs.cancel(_RUN)
            return "The run was cancelled."
        if self.cursor and self.jobs.interrupt():
            return f"Compiling was cancelled; {self.KEYS.keys_for('reload')} starts it again."
        if self._is_zoomed:
            self.action_zoom()
        else:
            self.close()
        return None
