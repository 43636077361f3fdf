"""Opening a file, choosing its kernel, following its saves, and handing it to the editor."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING

from backend.base.errors import Error
from backend.base.wording import counted
from backend.sim.control import RunControl
from gbetui.app.controllers.base import Context, Controller
from gbetui.app.controllers.debug import DebugController
from gbetui.app.outside_editor import edit
from gbetui.base.failures import brief
from gbetui.document.settings import Settings
from gbetui.document.watch import FileWatch
from gbetui.model.keys import keys_for
from gbetui.model.spans import Span, Spans
from gbetui.model.workspace import OpenRequest
from gbetui.run.spec import LaunchSpec
from gbetui.views.picker import Choice, Picker

if TYPE_CHECKING:
    from gbetui.document.model import Document
    from gbetui.model.explorer import Explorer


class FilesController(Controller):
    def __init__(self, context: Context, debug: DebugController, requested: OpenRequest) -> None:
        super().__init__(context)
        self.requested = requested  # last
        self.before_save: Document | None = None
        self._debug = debug
        self._watch = FileWatch()
        self._is_saved_again = False  # while the last save was being compiled
        self._failed_save: Error | None = None

    def reset(self) -> None:
        self.jobs.cancel("recompile")
        self._failed_save = None
        self.before_save = None

    # Opening

    def open(
        self,
        spec: OpenRequest,
        keeps_debugger: bool = False,
        then: Callable[[], object] = lambda: None,
    ) -> None:
        def show(new: Explorer | Error) -> None:
            (self._show_new_build if keeps_debugger else self._show)(new)
            then()

        def cancel() -> None:
            self.jobs.cancel("open")
            self.tell("Compiling was cancelled.")

        self.requested = spec
        self.jobs.start("open", partial(_explore, spec), show, "compiling", escape=cancel)

    def _show_new_build(self, new: Explorer | Error) -> None:
        if self._debug.outlast(partial(self._show, new)):
            self._tell_of_restart("The debugger has started again on the new build")

    def _tell_of_restart(self, words: str) -> None:
        points = ", with its breakpoints" if self.workspace.points else ""
        self.tell(f"{words}{points}. {self.screen.notice}".strip())

    def _show(self, new: Explorer | Error) -> None:
        if isinstance(new, Error):
            raise new
        old = self.workspace.usual_explorer
        if old and not new.continues(old):
            self.simulation.spec = LaunchSpec(step_limit=self.simulation.spec.step_limit)
        notes = new.unit.build.notes if new.unit else ()
        self.tell("; ".join(filter(None, [_effect_of_settings(old, new), *notes])))
        if not new.error:  # an error can hide an include
            self._watch.clear()
        self._watch.expect(new.document)
        self.workspace.open(new)

    def _request_for(self, explorer: Explorer) -> OpenRequest:
        kernel = explorer.unit.name if explorer.unit else self.requested.kernel
        return OpenRequest(explorer.document.path, explorer.document.settings, kernel)

    def compile_again(self, settings: Settings, then: Callable[[], object] = lambda: None) -> None:
        spec = self._request_for(self.explorer)
        spec = replace(spec, settings=settings, data=self.explorer.document.data)
        self.open(spec, keeps_debugger=True, then=then)

    def action_reload(self) -> None:
        self.open(self._request_for(self.explorer), keeps_debugger=True)

    def action_pick_kernel(self) -> str | None:
        def show(name: str) -> None:
            self.open(replace(self._request_for(explorer), kernel=name, document=explorer.document))

        self._debug.close()  # it may show another build
        explorer = self.explorer
        units = explorer.document.units
        if not units:
            return "The file has no kernel to choose."
        choices = [Choice(name, name, unit.summary) for name, unit in units.items()]
        self.ask(Picker("Kernels", choices, explorer.unit.name if explorer.unit else None), show)
        return None

    # Following saves

    def poll(self) -> None:
        explorer = self.workspace.usual_explorer
        if explorer is None or self.jobs.is_running("open"):  # which reads the file itself
            return
        self._is_saved_again |= self._watch.poll()
        if self._is_saved_again and not self.jobs.is_running("recompile"):
            self._is_saved_again = False
            work = partial(_explore, self._request_for(explorer))
            self.jobs.start("recompile", work, partial(self._show_save, explorer), "compiling")

    def _show_save(self, old: Explorer, new: Explorer | Error) -> None:
        if isinstance(new, Error):
            raise new
        if new.error and not old.error:
            self._failed_save = new.error
            self._watch.expect(new.document)
            return
        is_debugging = self._debug.outlast(partial(self._show, new))
        if new.error:
            return
        self.before_save = None if old.error else old.document
        if is_debugging:
            self._tell_of_restart("The file was saved. The debugger has started again")
        else:
            _follow_line(old, new)
            self.tell(self.screen.notice or "The file was saved, and this is its new build.")

    def status_line(self) -> tuple[Spans, Spans] | None:
        if self._failed_save is None:
            return None
        warning = [Span(" ✗ last good build ", "error bold reverse", "reload")]
        warning.append(Span(f" {brief(self._failed_save)}", "error", "reload"))
        return warning, [Span(f" {keys_for('reload')} shows the error ", "muted")]

    def action_open_editor(self) -> str | None:
        explorer = self.explorer
        app = self.screen.app
        if explorer.error and not explorer.listings:
            return edit(app, explorer.document.path, 1)
        if not explorer.document.sources:
            return f"A binary has no source. {keys_for('playground')} opens it in the playground."
        place = self._failed_save.location if self._failed_save else None
        lines = explorer.listings[explorer.stage].lines
        nearest = filter(None, [*lines[explorer.row :: -1], *lines[explorer.row :]])
        file, line = next(nearest, (explorer.document.path, 1))
        if place and place.line:
            file = place.file
            line = place.line
        if explorer.document.is_disassembled(file):
            return "This text is made from a binary file, so it cannot be edited."
        return edit(app, file, line)


def _explore(spec: OpenRequest, control: RunControl) -> Explorer:
    """What draws the result is imported here too, away from the screen's thread."""
    import_module("gbetui.views.inspectors.cursor")
    import_module("gbetui.model.margins")
    return spec.explore(control)


def _effect_of_settings(old: Explorer | None, new: Explorer) -> str:
    """What another compiler or target, or turning passes or patterns off or on, has done."""
    if not (old and old.unit and new.unit and new.continues(old)) or old.error or new.error:
        return ""
    sizes = f"{len(old.unit.instructions):,} → {counted(len(new.unit.instructions), 'instruction')}"
    compilers = old.document.settings.compiler, new.document.settings.compiler
    if compilers[0] != compilers[1]:
        widths = old.unit.build.simd, new.unit.build.simd
        return f"{compilers[0]} SIMD{widths[0]} → {compilers[1]} SIMD{widths[1]}: {sizes}"
    if new.document.kind.is_compiled and old.target is not new.target:
        simd = old.unit.build.simd
        lack = "" if simd in new.target.simd_widths else f", which has no SIMD{simd}"
        return f"{old.target.name} → {new.target.name}{lack}: {sizes}"
    if old.document.settings.without == new.document.settings.without:
        return ""
    return "The code is the same as before" if old.unit.words == new.unit.words else sizes


def _follow_line(old: Explorer, new: Explorer) -> None:
    """The cursor stays on its source line, even if lines came or went above it."""
    from gbetui.document.revisions import line_after

    before = old.listings.get(old.stage)
    now = new.listings.get(old.stage)
    place = before.lines[old.row] if before else None
    if not (before and now and place and new.continues(old)):
        return
    file, line = place
    texts = old.document.sources.get(file), new.document.sources.get(file)
    wanted = file, line_after(line, texts[0] or "", texts[1] or "")
    if rows := [row for row, each in enumerate(now.lines) if each == wanted]:
        new.move_to(old.stage, rows[min(before.lines[: old.row].count(place), len(rows) - 1)])
