"""The playground's screen: its keys, its layout, its inspectors and its runs."""

from collections.abc import Callable, Sequence
from functools import partial

from textual import events
from textual.app import ComposeResult
from textual.containers import Container, Horizontal

from backend.base.wording import counted
from backend.isa.substitutes import INSTEAD
from backend.isa.targets import TARGETS, find_target
from gbetui.app.dispatcher import CommandScreen, Hint
from gbetui.app.runs import Simulation
from gbetui.app.screens.playground_editing import Analysis, EditCommands
from gbetui.app.screens.playground_files import FileCommands
from gbetui.app.signs import WAIT_SIGNS
from gbetui.app.top_line import RUN_BUTTON, Mode, file_title, top_line
from gbetui.document.model import Unit
from gbetui.model.keymap import Need
from gbetui.model.keys import PLAYGROUND_KEYS
from gbetui.model.playground.draft import Draft
from gbetui.model.sheet import Inspector, Sheet, Viewport
from gbetui.model.spans import Span, Spans
from gbetui.run.spec import LaunchSpec
from gbetui.views.bar import Bar
from gbetui.views.editor_pane import EditorPane
from gbetui.views.form import Form
from gbetui.views.inspectors.playground import (
    PlaygroundState,
    error_line,
    field_line,
    playground_run_sheet,
    sheet_of,
    unsimulated_sheet,
    verdict,
)
from gbetui.views.panel import InspectorPanel, inspector_tabs
from gbetui.views.picker import Choice, Picker

_AT_THE_SIDE = (Inspector.REGIONS, Inspector.BITS)  # of a wide screen; Regions has the lanes too
_UNDER_THE_TEXT = (Inspector.FINDINGS, Inspector.RUN)
_INSPECTORS = (Inspector.REGIONS, Inspector.LANES, Inspector.BITS, *_UNDER_THE_TEXT)
_WIDE_COLUMNS = 156
_WIDE_ROWS = 32  # from here on, three inspectors fit
_INSPECTOR_ROWS = 15
_MOST_INSPECTOR_ROWS = 22
_LEAST_TEXT_ROWS = 4
_ROOM_TO_TYPE = 12  # a short text gives its other rows to the inspector
_ENLARGED = (None, "inspector", "text")
_TICK_SECONDS = 1 / 8
_TYPING_KEYS = {  # those of any editor, which the help leaves out
    "up": "edit('move_down', -1)",
    "down": "edit('move_down', 1)",
    "left": "edit('move_sideways', -1)",
    "right": "edit('move_sideways', 1)",
    "home": "edit('move_to_line_edge', -1)",
    "end": "edit('move_to_line_edge', 1)",
    "enter": "edit('break_line')",
    "backspace": "edit('erase', -1)",
    "delete": "edit('erase', 1)",
}
_KEYS_OF_A_SELECTION = {
    "up": "nudge(1)",
    "plus": "nudge(1)",
    "equals_sign": "nudge(1)",
    "down": "nudge(-1)",
    "minus": "nudge(-1)",
    "left": "select(-1)",
    "right": "select(1)",
    "enter": "back",
}
_SIGNS = (
    ("!", "The instruction breaks a rule"),
    ("✗", "A syntax error. The inspectors keep the last text that could be read"),
    ("[3 ]", "In Regions: the element of lane 3"),
    ("off", "In the lane values: the mask or the predicate keeps this lane from running"),
)


class Playground(CommandScreen):
    TITLE_OF_HELP = "Playground"
    KEYS = PLAYGROUND_KEYS
    MODE = Mode.PLAYGROUND
    SIGNS = _SIGNS

    def __init__(self, draft: Draft, spec: LaunchSpec, target: str) -> None:
        super().__init__()
        self.simulation = Simulation(spec, self.jobs)
        self.analysis = Analysis(draft.name, self.jobs)
        self.editing = EditCommands(draft, find_target(target), self.analysis)
        self.editor = self.editing.editor
        self.files = FileCommands(self, draft, self.editing, self.analysis, self.simulation)
        self.targets = [self, self.editing, self.files]
        self.inspector = Inspector.REGIONS
        self.editor_pane = EditorPane(self.editor)
        self.field_bar = Bar("field")
        self.panel = InspectorPanel("chosen")
        self.side_panels = {each: InspectorPanel(each.name.lower()) for each in _AT_THE_SIDE}
        self._side = Container(*self.side_panels.values())
        self._enlarged: str | None = None
        self._run_of: Unit | None = None
        self._overflow: Spans = []  # what found no room in the top line

    def compose(self) -> ComposeResult:
        yield self.top_bar
        yield Horizontal(Container(self.editor_pane, self.field_bar, self.panel), self._side)
        yield self.bottom_bar

    def on_mount(self) -> None:
        self.draw()
        self.call_after_refresh(self.simulation.prepare)
        self.set_interval(_TICK_SECONDS, self._draw_if_busy)

    def _draw_if_busy(self) -> None:
        """Old lane values give way after a while, and a run shows how far it is."""
        if self.is_busy:
            self.draw()

    def draw(self) -> None:
        """Each command and each result comes here, so the jobs that are due start here."""
        self.analysis.follow_text(self.editor.lines, self.editing.target.name)
        if self._run_of is not self.analysis.latest.unit:
            self.simulation.clear()
        self.analysis.follow_caret(self.editing.position, self.simulation.spec)
        self.editing.is_selecting = self.editing.selected is not None
        super().draw()

    # Input

    def call_for(self, event: events.Key) -> str | None:
        if self.editing.is_selecting and event.key in _KEYS_OF_A_SELECTION:
            return _KEYS_OF_A_SELECTION[event.key]
        if event.is_printable:
            return f"type({event.character!r})"
        return _TYPING_KEYS.get(event.key) or super().call_for(event)

    def on_paste(self, event: events.Paste) -> None:
        self.respond(partial(self.editing.action_type, event.text))

    async def on_editor_pane_clicked(self, click: EditorPane.Clicked) -> None:
        await self.app.run_action(f"edit('go_to', {click.row}, {click.column})", self)

    # Drawing

    @property
    def _is_wide(self) -> bool:
        return self.size.width >= _WIDE_COLUMNS and self.size.height >= _WIDE_ROWS

    @property
    def _tabs(self) -> Sequence[Inspector]:
        usual = _UNDER_THE_TEXT if self._side.display else _INSPECTORS
        if not self.editing.target.has_scoreboard:
            return usual
        return (Inspector.WAITS, *usual) if self._side.display else (*usual, Inspector.WAITS)

    @property
    def _chosen(self) -> Inspector:
        return self.inspector if self.inspector in self._tabs else self._tabs[0]

    def draw_body(self) -> None:
        self._lay_out()
        self._draw_top_line()
        self.editor_pane.heading = [Span(" Assembly ", "accent bold"), *self._overflow]
        self.editor_pane.wait_arrows = self.analysis.good.wait_arrows(self.editing.position)
        self.editor_pane.point(self.editing.selected, self.analysis.latest, self.analysis.good)
        self.field_bar.show(self._status())
        self._present(self.panel, self._chosen, self._tabs)
        for inspector, panel in self.side_panels.items() if self._side.display else ():
            self._present(panel, inspector, [inspector])

    def _lay_out(self) -> None:
        self._side.display = self._is_wide and self._enlarged != "inspector"
        self.panel.display = self._enlarged != "text"
        rows = self.size.height - 3
        wanted = max(_INSPECTOR_ROWS, min(rows // 2, _MOST_INSPECTOR_ROWS))
        wanted = max(wanted, rows - max(len(self.editor.lines) + 2, _ROOM_TO_TYPE))
        wanted = max(wanted, min(rows - len(self.editor.lines) - 1, _MOST_INSPECTOR_ROWS))
        if self._side.display:
            wanted = rows * 2 // 5
        wanted = rows if self._enlarged == "inspector" else wanted
        self.panel.styles.height = max(min(wanted, rows - _LEAST_TEXT_ROWS), 1)

    def _present(self, panel: InspectorPanel, shown: Inspector, tabs: Sequence[Inspector]) -> None:
        make = partial(self._sheet, shown)
        key = id(self.simulation.outcome) if shown is Inspector.RUN else self.editing.position
        panel.present(inspector_tabs(tabs, shown), make, (shown, key))

    def _sheet(self, shown: Inspector, area: Viewport) -> Sheet:
        simulation = self.simulation
        analysis = self.analysis
        if shown is Inspector.RUN:
            has_run = simulation.outcome is not None or simulation.is_running
            return playground_run_sheet(simulation.sheet(area, is_whole=True) if has_run else None)
        rest = analysis.latest.rest
        faulty = self.editing.faulty_in_rest
        if shown is Inspector.REGIONS and rest and faulty is not None:
            return unsimulated_sheet(rest, faulty, area)
        state = PlaygroundState(
            analysis.good,
            analysis.latest.error,
            self.editing.position,
            analysis.lanes,
            self.jobs.status(),
            rest.unit.findings if rest and rest.unit else (),
        )
        return sheet_of(shown, state, area)

    def _draw_top_line(self) -> None:
        name = file_title(self.files.name)
        unit = self.analysis.good.unit
        state = [
            Span("● unsaved " if self.files.is_modified else "", "warning", "save"),
            Span(f" {self.editing.target.name} ", "label", "pick_target"),
        ]
        size = Span(f" {counted(len(unit.instructions), 'instruction')} " if unit else "", "muted")
        titles = [[*name, *state, size], [*name, *state], [Span(" ")]]
        verdicts = [[verdict(self.analysis.latest)]]
        line = top_line(self.size.width, self.MODE, titles, RUN_BUTTON, verdicts)
        self.top_bar.show(line.left, line.right)
        self._overflow = titles[1] if line.title is titles[-1] else []

    def _status(self) -> Spans:
        error = self.analysis.latest.error
        if error and not self.editing.is_selecting:
            return error_line(error)
        if field := self.editing.field:
            return field_line(self.editor.line, field, self.editing.target, self.field_bar.width)
        advice = " selects a field to nudge: a stride, width, type, register or size"
        return [Span(" tab", "accent bold", "select(1)"), Span(advice, "muted", "select(1)")]

    def situation(self) -> Need:
        return Need.among({Need.WAITS: self.editing.target.has_scoreboard})

    def signs(self) -> Sequence[tuple[str, str]]:
        return (*_SIGNS, *WAIT_SIGNS) if self.editing.target.has_scoreboard else _SIGNS

    def hints(self) -> Sequence[Hint]:
        latest = self.analysis.latest
        hints = []
        has_substitute = latest.error and INSTEAD in latest.error.message
        if latest.rest and (faulty := self.editing.faulty_in_rest) is not None:
            is_fixable = bool(latest.rest.moved_results(faulty))
        else:
            is_fixable = bool(has_substitute or latest.findings_at(self.editing.position))
        if is_fixable:
            hints.append(Hint("fix", "fix"))
        elif latest.error or (latest.unit and latest.unit.findings):
            hints.append(Hint("next_finding", "finding"))
        if self.editing.is_selecting:
            hints += [Hint("nudge(1)", "nudge", "↑ ↓"), Hint("select(1)", "next field")]
        hints += [Hint("save", "save"), Hint("run", "run")]
        return [*hints, Hint("next_inspector", "inspector"), Hint("undo", "undo")]

    def way_out(self) -> Hint:
        return Hint("back", "type" if self.editing.is_selecting else "leave")

    # The inspectors

    def action_inspect(self, name: str) -> None:
        self.inspector = Inspector[name]
        self._enlarged = None if self._enlarged == "text" else self._enlarged

    def action_next_inspector(self) -> None:
        tabs = self._tabs
        self.action_inspect(tabs[(tabs.index(self._chosen) + 1) % len(tabs)].name)

    def action_enlarge(self) -> None:
        self._enlarged = _ENLARGED[(_ENLARGED.index(self._enlarged) + 1) % len(_ENLARGED)]

    def action_page(self, pages: int) -> None:
        panels = [self.panel] if self.panel.display else []
        panels += self.side_panels.values() if self._side.display else ()
        scrollable = [each for each in panels if (each.lines_below > 0 if pages > 0 else each.top)]
        for panel in scrollable:
            panel.scroll_lines(pages * max(panel.body_height - 1, 1))
        if not scrollable:
            self.editing.action_edit("move_down", pages * self.editor_pane.body_height)

    def action_run_finding(self, number: int) -> None:
        if run := self.simulation.run:
            self.editing.go_to_instruction(run.findings[number].instruction)

    def action_pick_target(self) -> None:
        def choose(name: str) -> None:
            self.editing.targeting.choose(find_target(name))

        choices = [Choice(each.name, each.name, each.products) for each in TARGETS.values()]
        self.ask(Picker("Targets", choices, self.editing.target.name), choose)

    # Running

    async def action_run(self) -> str | None:
        explorer = (await self.analysis.current()).explorer
        if not (explorer and explorer.unit):
            return self.analysis.obstacle
        self.simulation.start(explorer.document, explorer.unit, frozenset())
        self._run_of = explorer.unit
        self.action_inspect(Inspector.RUN.name)
        return None

    async def action_arguments(self) -> str | None:
        async def run(ending: str | None) -> None:
            if ending is not None:
                self.simulation.adopt(form)
                await self.app.run_action("run", self)

        unit = (await self.analysis.current()).unit
        if unit is None:
            return self.analysis.obstacle
        form = self.simulation.launch_form(unit)
        self.app.push_screen(Form(f"Launch of {unit.name}", form), run)
        return None

    # Leaving

    def action_back(self) -> None:
        if self.editing.is_selecting:
            self.editing.is_selecting = False
        elif self.simulation.is_running:
            self.simulation.stop()
        elif not self.files.asks_about_saving(self.close):
            self.close()

    def holds_up_quitting(self) -> bool:
        """Whoever quits again while the question is on screen has answered it."""
        return not self.files.is_asking and self.files.asks_about_saving(self.app.exit)

    def holds_up_leaving(self, leave: Callable[[], object]) -> bool:
        return self.files.asks_about_saving(leave)

    def rescue(self) -> str | None:
        return self.files.rescue()
