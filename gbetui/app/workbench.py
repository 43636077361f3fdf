"""The main screen: it opens files and switches kernels."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from pathlib import PurePath
from typing import TYPE_CHECKING, ClassVar

from textual.binding import Binding, BindingType

from backend.base.errors import Error
from backend.base.wording import counted
from gbetui.app.actions import ACTIONS, SECTIONS
from gbetui.app.bisector import Bisector
from gbetui.app.finder import Finder
from gbetui.app.help import SIGNS, help_sheet
from gbetui.app.jobs import Job, Subject, explore
from gbetui.app.reviser import PLAYGROUND, Reviser
from gbetui.app.sender import Sender
from gbetui.app.viewer import on_explorer
from gbetui.app.watcher import Watcher
from gbetui.document.samples import FIRST_SAMPLE, samples
from gbetui.document.settings import Settings
from gbetui.document.stages import Stage
from gbetui.model.sheet import Inspector
from gbetui.model.spans import Span
from gbetui.run.request import Request
from gbetui.views.canvas import switch_theme
from gbetui.views.picker import Choice, Picker
from gbetui.views.reader import Reader

if TYPE_CHECKING:
    from gbetui.model.explorer import Explorer

_OTHER_WIDTH = {8: 16, 16: 8}
_DRAWING_SECONDS = 0.2  # the stages are drawn before the simulator's imports take the interpreter


class Workbench(Bisector, Reviser, Sender, Watcher, Finder):
    """Each base adds one feature. Where two answer the same key, the earlier one is asked first."""

    # With priority, a key has its effect before the next one is routed.
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(",".join(action.keys.split()), action.call, priority=True) for action in ACTIONS
    ]

    def __init__(
        self, path: str | None, kernel: str | None, settings: Settings, request: Request
    ) -> None:
        super().__init__(request)
        self.subject = Subject(path or "", settings, kernel, is_kernel_required=True)
        self._sample_settings = settings if path is None else Settings()
        self._opening: Job[Explorer] | None = None
        self._has_file = path is not None

    @property
    def is_busy(self) -> bool:
        """A file is being opened, or a kernel run."""
        is_starting = self._has_file and self.explorer is None
        return is_starting or self._opening is not None or super().is_busy

    def on_mount(self) -> None:
        self.top_bar.show([Span(f" {PurePath(self.subject.path).name or 'gbetui'} ", "bold")])
        if self._has_file:
            # Work on another thread would take the interpreter from the first frame.
            self.call_after_refresh(self.open_subject, self.subject)
        else:
            self.bottom_bar.display = False
            self.action_pick_sample()

    # Opening a file

    def open_subject(self, subject: Subject) -> None:
        self.subject = subject
        self._has_file = True
        self.bottom_bar.display = True
        self._opening = Job(partial(explore, subject), self.wake)
        self.tick()

    def _subject_of(self, explorer: Explorer) -> Subject:
        kernel = explorer.unit.name if explorer.unit else self.subject.kernel
        return Subject(explorer.document.path, explorer.document.settings, kernel)

    def _poll(self) -> None:
        if not self._opening:  # which reads the file itself
            super()._poll()

    def _compile_again(self, explorer: Explorer, settings: Settings) -> None:
        subject = self._subject_of(explorer)
        self.open_subject(replace(subject, settings=settings, data=explorer.document.data))

    def collect(self) -> bool:
        if not (self._opening and self._opening.is_done):
            return super().collect()
        opened = self._opening.outcome()
        self._opening = None
        if isinstance(opened, Error):
            raise opened
        self.show_explorer(opened)
        return True

    def show_explorer(self, explorer: Explorer) -> None:
        from gbetui.model.margins import Margins

        self.forget()
        old = self.explorer
        self.explorer = explorer
        self.margins = Margins(explorer)
        if old and explorer.continues(old):
            explorer.take_place_from(old)
        elif old:
            self.simulation.request = Request(step_limit=self.simulation.request.step_limit)
        if explorer.error or self.window.inspector in (Inspector.RUN, Inspector.GPU):
            self.window.inspector = None
            self.window.zooms_stage = False
        self.board.load(explorer)
        notes = explorer.unit.build.notes if explorer.unit else ()
        self.notice = "; ".join(filter(None, [_effect_of_steps(old, explorer), *notes]))
        if explorer.unit and not explorer.error:
            self.simulation.follow(explorer.unit)
            self.set_timer(_DRAWING_SECONDS, self.simulation.prepare)

    def activity(self) -> str:
        return self._opening.describe("compiling") if self._opening else super().activity()

    def obstacle(self) -> str | None:
        return "The kernel is still being compiled." if self._opening else super().obstacle()

    # The kernel

    @on_explorer
    def action_back(self, explorer: Explorer) -> str | None:
        window = self.window
        if self._opening:
            self._opening = None
            return "Compiling was cancelled."
        if self.interrupt():
            return None
        if window.zooms_stage or window.zooms_inspector:
            window.zooms_stage = window.zooms_inspector = False
        else:
            window.inspector = self.pattern = None
        return None

    @on_explorer
    def action_switch_width(self, explorer: Explorer) -> str | None:
        if not explorer.is_compiled or explorer.unit is None:
            return "Only a kernel that is compiled here can change its width."
        simd = _OTHER_WIDTH[explorer.unit.build.simd]
        self._compile_again(explorer, explorer.document.settings._replace(simd=simd))
        return None

    def action_reload(self) -> None:
        """Not `on_explorer`: drawing the old stages once more would hold up the new build."""
        if self.explorer:
            self.notice = ""
            self.open_subject(self._subject_of(self.explorer))

    @on_explorer
    def action_pick_kernel(self, explorer: Explorer) -> str | None:
        def show(name: str | None) -> None:
            if name is not None:
                same = self._subject_of(explorer)
                self.open_subject(replace(same, kernel=name, document=explorer.document))

        self.close_debugger()
        explorer = self.explorer or explorer  # the debugger may have shown another build
        units = explorer.document.units
        if not units:
            return "The file has no kernel to choose."
        choices = [Choice(name, name, unit.summary) for name, unit in units.items()]
        current = explorer.unit.name if explorer.unit else None
        self.app.push_screen(Picker("Kernels", choices, current), show)
        return None

    @on_explorer
    def action_pick_fault(self, explorer: Explorer) -> str | None:
        if not explorer.is_compiled:
            return "A fault is replayed in the compiler, and this code was not compiled here."
        from backend.diagnose.faults import FAULTS

        document = explorer.document

        def replay(name: str | None) -> None:
            if name is not None:
                self._compile_again(explorer, document.settings._replace(fault=name or None))

        choices = [Choice(name, name, fault.description) for name, fault in FAULTS.items()]
        choices.insert(0, Choice("", "none", "the compiler as it is"))
        self.app.push_screen(Picker("Faults", choices, document.settings.fault), replay)
        return None

    @on_explorer
    def action_pick_steps(self, explorer: Explorer) -> str | None:
        """Each choice is compiled at once, and the list stays open for the next."""
        if not explorer.is_compiled:
            return "Only a kernel that is compiled here has passes to turn off."
        from gbetui.app.optional_steps import after_choosing, step_choices

        def offer(without: tuple[str, ...], current: str | None) -> None:
            picker = Picker("Optional passes and patterns", step_choices(without), current)
            self.app.push_screen(picker, partial(choose, without))

        def choose(without: tuple[str, ...], value: str | None) -> None:
            if value is not None:
                without = after_choosing(value, without)
                shown = self.explorer or explorer
                self._compile_again(shown, shown.document.settings._replace(without=without))
                offer(without, value)

        offer(explorer.document.settings.without, None)
        return None

    @on_explorer
    def action_passes(self, explorer: Explorer) -> str | None:
        if not (explorer.is_compiled and explorer.unit):
            return "Only a kernel that is compiled here has passes."
        from gbetui.app.screens.passes import PassesScreen

        stage = Stage.LLVM if explorer.stage is Stage.SOURCE else explorer.stage
        listing = explorer.listings.get(stage)
        chosen = [listing.origins[row] for row in explorer.rows_at_cursor(stage)] if listing else []
        self.app.push_screen(PassesScreen(explorer.document, explorer.unit, filter(None, chosen)))
        return None

    def offers(self) -> list[Choice]:
        return [Choice(str(path), path.name, about) for path, about in samples()]

    def action_pick_sample(self) -> None:
        def show(path: str | None) -> None:
            if path == PLAYGROUND.value:
                self.open_empty_playground(None if self._has_file else self.action_pick_sample)
            elif path is not None:
                self.open_subject(Subject(path, self._sample_settings))
            elif not self._has_file:
                self.app.exit()

        choices = self.offers()
        choices.insert(0, PLAYGROUND)
        first = next((each.value for each in choices if each.label == FIRST_SAMPLE), None)
        picker = Picker("Samples and lessons", choices, self.subject.path or first)
        self.app.push_screen(picker, show)

    # The app

    def action_switch_theme(self) -> None:
        switch_theme(self.app)

    def action_palette(self) -> None:
        async def perform(call: str | None) -> None:
            if call is not None:
                await self.app.run_action(call, self)

        choices = [Choice(each.call, each.description, each.shown_keys) for each in ACTIONS]
        self.app.push_screen(Picker("Commands", choices), perform)

    def action_help(self) -> None:
        self.app.push_screen(Reader("Help", partial(help_sheet, SECTIONS, SIGNS)))


def _effect_of_steps(old: Explorer | None, new: Explorer) -> str:
    """What turning passes or patterns off or on has done to the kernel."""
    if not (old and old.unit and new.unit and new.continues(old)) or old.error or new.error:
        return ""
    if old.document.settings.without == new.document.settings.without:
        return ""
    if old.unit.words == new.unit.words:
        return "The code is the same as before"
    return f"{len(old.unit.instructions):,} → {counted(len(new.unit.instructions), 'instruction')}"
