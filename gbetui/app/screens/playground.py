"""The playground: its layout, its runs, and the ways out of it."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import PurePath

from textual.app import ComposeResult
from textual.containers import Container

from backend.base.errors import Error
from backend.base.wording import counted
from backend.isa.targets import TARGETS
from gbetui.app.screens.playground_desk import Desk, once_read, updating
from gbetui.app.screens.playground_files import OutputFile
from gbetui.app.simulation import Simulation
from gbetui.document.model import Unit, zebin_of
from gbetui.model.playground.draft import STARTER, Draft, rescue_text
from gbetui.model.sheet import Inspector, Sheet, Viewport
from gbetui.model.spans import Span, Spans, shortened
from gbetui.run.request import Request
from gbetui.views.bar import Bar
from gbetui.views.form import Form
from gbetui.views.inspector_panel import InspectorPanel
from gbetui.views.inspectors.playground import (
    PlaygroundState,
    error_line,
    knob_line,
    playground_run_sheet,
    sheet_of,
    verdict,
)
from gbetui.views.picker import Choice, Picker

_AT_THE_SIDE = (Inspector.REGIONS, Inspector.BITS)  # of a wide screen; Regions has the lanes too
_UNDER_THE_TEXT = (Inspector.FINDINGS, Inspector.RUN)
_INSPECTORS = (Inspector.REGIONS, Inspector.LANES, Inspector.BITS, *_UNDER_THE_TEXT)
_WIDE_COLUMNS = 156
_WIDE_ROWS = 32  # from here on, three inspectors fit
_INSPECTOR_ROWS = 15
_MOST_INSPECTOR_ROWS = 22
_LEAST_TEXT_ROWS = 4
_ENLARGED = (None, "inspector", "text")


class Playground(Desk):
    DEFAULT_CSS = """
    Playground #halves { layout: horizontal; }
    """

    def __init__(
        self, draft: Draft = STARTER, request: Request | None = None, target: str = "gen9"
    ) -> None:
        super().__init__(draft, target)
        self.simulation = Simulation(request or Request(), self.wake)
        self.inspector = Inspector.REGIONS
        self.knob_bar = Bar("knob")
        self.panel = InspectorPanel("chosen")
        self.side_panels = {each: InspectorPanel(each.name.lower()) for each in _AT_THE_SIDE}
        self._halves = Container(id="halves")
        self._side = Container(*self.side_panels.values())
        self._enlarged: str | None = None
        self._saved_lines = self.editor.lines
        self._text_file = OutputFile("Save as", draft, ".asm", lambda: self.simulation.request)
        self._binary_file = OutputFile("Build", draft, ".zebin", lambda: self.simulation.request)
        self._run_of: Unit | None = None
        self._question: Picker | None = None

    def compose(self) -> ComposeResult:
        yield self.top_bar
        with self._halves:
            yield Container(self.editor_pane, self.knob_bar, self.panel)
            yield self._side
        yield self.bottom_bar

    def on_mount(self) -> None:
        self.call_after_refresh(self.simulation.prepare)
        self.call_after_refresh(self.wake)

    def on_unmount(self) -> None:
        self.simulation.clear()
        self.readings.stop()

    def rescue(self) -> str | None:
        if not self.is_modified:
            return None
        self._saved_lines = self.editor.lines
        return rescue_text(self.text, self._text_file.path or self.draft.name)

    @property
    def is_modified(self) -> bool:
        return self.editor.lines != self._saved_lines

    @property
    def is_busy(self) -> bool:
        readings = self.readings
        is_waiting = readings.is_reading or readings.is_simulating or bool(self.held)
        return is_waiting or self.simulation.is_running

    def collect(self) -> None:
        super().collect()
        if self._run_of is not self.unit:
            self.simulation.clear()
        self.simulation.collect()
        self.readings.follow_caret(self.position, self.simulation.request)
        self.is_selecting &= self.knob is not None

    def activity(self) -> str:
        return self.readings.activity() or self.simulation.activity()

    # Drawing

    @property
    def _is_wide(self) -> bool:
        return self.size.width >= _WIDE_COLUMNS and self.size.height >= _WIDE_ROWS

    @property
    def _tabs(self) -> Sequence[Inspector]:
        return _UNDER_THE_TEXT if self._side.display else _INSPECTORS

    @property
    def _chosen(self) -> Inspector:
        return self.inspector if self.inspector in self._tabs else self._tabs[0]

    def draw_body(self) -> None:
        self._lay_out()
        self.top_bar.show(self._title(), [verdict(self.readings.latest)])
        self.editor_pane.heading = [Span(" Assembly ", "accent bold")]
        self.editor_pane.point(self.knob if self.is_selecting else None)
        self.knob_bar.show(self._status())
        self._present(self.panel, self._chosen, self._tabs)
        for inspector, panel in self.side_panels.items() if self._side.display else ():
            self._present(panel, inspector, [inspector])

    def _lay_out(self) -> None:
        self._side.display = self._is_wide and self._enlarged != "inspector"
        self.panel.display = self._enlarged != "text"
        rows = self.size.height - 3
        wanted = max(_INSPECTOR_ROWS, min(rows // 2, _MOST_INSPECTOR_ROWS))
        if self._side.display:
            wanted = rows * 2 // 5
        wanted = rows if self._enlarged == "inspector" else wanted
        self.panel.styles.height = max(min(wanted, rows - _LEAST_TEXT_ROWS), 1)

    def _present(self, panel: InspectorPanel, shown: Inspector, tabs: Sequence[Inspector]) -> None:
        heading = [
            Span(f" {each.value} ", "tab" if each is shown else "muted", f"inspect({each.name!r})")
            for each in tabs
        ]
        make = partial(self._sheet, shown)
        subject = id(self.simulation.outcome) if shown is Inspector.RUN else self.position
        panel.present(heading, make, (shown, subject))

    def _sheet(self, shown: Inspector, room: Viewport) -> Sheet:
        simulation = self.simulation
        if shown is Inspector.RUN:
            has_run = simulation.outcome is not None or simulation.is_running
            return playground_run_sheet(simulation.sheet(room, is_whole=True) if has_run else None)
        readings = self.readings
        state = PlaygroundState(
            readings.good,
            readings.latest.error,
            self.position,
            readings.lanes,
            simulation.activity(),
        )
        return sheet_of(shown, state, room)

    def _title(self) -> Spans:
        name = shortened(PurePath(self._text_file.path or self.draft.name).name, 24)
        unit = self.readings.good.unit
        size = f" {counted(len(unit.instructions), 'instruction')} " if unit else ""
        return [
            Span(" Playground ", "selected"),
            Span(f" {name} ", "bold"),
            Span("● unsaved " * self.is_modified, "warning", "save"),
            Span(f" {self.target} ", "label", "pick_target"),
            Span(size if self.size.width >= 90 else "", "muted"),
        ]

    def _status(self) -> Spans:
        if self.error and not self.is_selecting:
            return error_line(self.error)
        if knob := self.knob:
            return knob_line(knob, self.editor.line[knob.start : knob.end], self.knob_bar.width)
        advice = " selects a field to nudge: a stride, width, type, register or size"
        return [Span(" tab", "accent bold", "select(1)"), Span(advice, "muted", "select(1)")]

    def hints(self) -> Sequence[tuple[str, ...]]:
        has_findings = bool(self.error or (self.unit and self.unit.findings))
        is_faulty = not self.error and bool(self.readings.good.findings_at(self.position))
        hints: list[tuple[str, ...]] = [
            ("help", "help"),
            ("back", "type" if self.is_selecting else "leave"),
        ]
        hints += [("nudge(1)", "nudge", "↑ ↓"), ("select(1)", "next field")] * self.is_selecting
        hints += [("fix", "fix")] * is_faulty
        hints += [("next_finding", "finding")] * (has_findings and not is_faulty)
        return [
            *hints,
            ("run", "run"),
            ("save", "save"),
            ("next_inspector", "inspector"),
            ("build", "build"),
            ("undo", "undo"),
            ("arguments", "inputs"),
            ("enlarge", "enlarge"),
            ("palette", "commands"),
        ]

    # The inspectors

    @updating
    def action_inspect(self, name: str) -> None:
        self.inspector = Inspector[name]
        self._enlarged = None if self._enlarged == "text" else self._enlarged

    def action_next_inspector(self) -> None:
        tabs = self._tabs
        self.action_inspect(tabs[(tabs.index(self._chosen) + 1) % len(tabs)].name)

    @updating
    def action_enlarge(self) -> None:
        self._enlarged = _ENLARGED[(_ENLARGED.index(self._enlarged) + 1) % len(_ENLARGED)]

    def action_page(self, pages: int) -> None:
        panels = [self.panel] * self.panel.display
        panels += [*self.side_panels.values()] * self._side.display
        scrollable = [each for each in panels if (each.lines_below > 0 if pages > 0 else each.top)]
        for panel in scrollable:
            panel.scroll_to_line(panel.top + pages * max(panel.body_height - 1, 1))
        if not scrollable:
            self.action_vertically(pages * self.editor_pane.body_height)

    @updating
    def action_finding(self, number: int) -> None:
        if self.unit and number < len(self.unit.findings):
            self._go_to_instruction(self.unit.findings[number].instruction)

    @updating
    def action_run_finding(self, number: int) -> None:
        if run := self.simulation.run:
            self._go_to_instruction(run.findings[number].instruction)

    def _go_to_instruction(self, position: int | None) -> None:
        if position is not None:
            self.editor.go_to(*self.readings.latest.place_of(position))

    def action_pick_target(self) -> None:
        def choose(name: str | None) -> None:
            self.target = name or self.target
            self.update()

        choices = [Choice(each.name, each.name, each.products) for each in TARGETS.values()]
        self.app.push_screen(Picker("Targets", choices, self.target), choose)

    # Running

    def _obstacle(self) -> str:
        if self.error:
            return "Mend the syntax error first. ctrl+n goes to it."
        return "There is no instruction yet."

    @once_read
    def action_run(self) -> str | None:
        explorer = self.readings.latest.explorer
        if not (explorer and explorer.unit):
            return self._obstacle()
        self.simulation.start(explorer.document, explorer.unit, frozenset())
        self._run_of = explorer.unit
        self.action_inspect(Inspector.RUN.name)
        return None

    @once_read
    def action_arguments(self) -> str | None:
        def run(ending: str | None) -> None:
            if ending is not None:
                self.simulation.adopt(paper)
                self.action_run()

        if self.unit is None:
            return self._obstacle()
        paper = self.simulation.launch_paper(self.unit)
        self.app.push_screen(Form(f"Launch of {self.unit.name}", paper), run)
        return None

    # Files

    def action_save(self, asks: bool = False, then: Callable[[], object] = lambda: None) -> None:
        def saved(path: str) -> None:
            self._saved_lines = lines
            self.update(f"Saved {path}.")
            then()

        lines = self.editor.lines
        self._text_file.write(self.app, self.draft.encoded(self.text), saved, asks)

    def action_save_as(self) -> None:
        self.action_save(asks=True)

    @once_read
    def action_build(self) -> str | None:
        def write(answer: str | None = "build") -> None:
            if answer == "build":
                self._binary_file.write(
                    self.app, zebin, lambda path: self.update(f"Built {path}{note}."), asks=True
                )

        if (unit := self.unit) is None:
            return self._obstacle()
        try:
            zebin = zebin_of([unit])
        except Error as error:
            return f"{f'Line {error.line}: ' * bool(error.line)}{error.message}"
        note = "" if unit.interface else ", as a kernel without parameters: the text has no header"
        if unit.findings:
            choices = [
                Choice("back", "Go back", "ctrl+n goes to a finding, and ctrl+f fixes it."),
                Choice("build", "Build it anyway", "What a GPU does with it is undefined."),
            ]
            self.app.push_screen(Picker("The code breaks a rule", choices), write)
        else:
            write()
        return None

    # Leaving

    def action_back(self) -> None:
        self.notice = ""
        if self.is_selecting:
            self.is_selecting = False
        elif self.simulation.is_running:
            self.simulation.stop()
        elif not self._asks_about_saving(self.close):
            self.close()
            return
        self.update()

    def holds_up_quitting(self) -> bool:
        """Whoever quits again while the question is on screen has answered it."""
        return self.app.screen is not self._question and self._asks_about_saving(self.app.exit)

    def _asks_about_saving(self, leave: Callable[[], object]) -> bool:
        def decided(answer: str | None) -> None:
            if answer == "save":
                self.action_save(then=leave)
            elif answer == "discard":
                leave()

        if not self.is_modified:
            return False
        choices = [
            Choice("save", "Save it", "And then leave."),
            Choice("discard", "Discard it", "Your edits are lost."),
            Choice("stay", "Keep editing", ""),
        ]
        self._question = Picker("The playground's text is not saved", choices)
        self.app.push_screen(self._question, decided)
        return True
