"""Exporting and copying what is on screen."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from backend.base.errors import Error
from backend.base.files import write_atomically
from backend.sim.control import RunControl
from gbetui.app.controllers.base import Context, Controller
from gbetui.app.controllers.lesson import LessonController
from gbetui.model.spans import text_of

if TYPE_CHECKING:
    from gbetui.app.export_dialogs import Export

_MAX_INSPECTOR_LINES = 2000  # a buffer can have millions


class ExportController(Controller):
    def __init__(self, context: Context, lesson: LessonController) -> None:
        super().__init__(context)
        self._lesson = lesson

    def action_export(self) -> str | None:
        document = self.explorer.document
        unit = self.explorer.unit
        if self.jobs.is_running("export"):
            return "An export is still being made; esc cancels it."
        from gbetui.app.export_dialogs import Export, offer_export, screen_exports
        from gbetui.run.outputs import inputs_of
        from gbetui.views.export.page import html_page

        run = self.simulation.run
        page = Export(
            ".html",
            "Web page",
            "this kernel in all stages, linked, as one HTML file",
            partial(html_page, document, [unit] if unit else [], run),
        )
        inputs = [*inputs_of(document, self.simulation.spec)]  # no export may replace these
        if progress := self._lesson.progress:
            inputs.append(progress.lesson.path)
        exports = [*screen_exports(self.screen), page]
        offer_export(self.screen, exports, document.path, inputs, self._write)
        return None

    def _write(self, path: str, export: Export) -> None:
        def write(control: RunControl) -> None:
            data = export.make().encode()
            if not control.stop_requested:
                write_atomically(Path(path), data)

        def done(error: Error | None) -> None:
            self.tell(f"Not written: {error.message}" if error else f"Wrote {path}")

        self.jobs.start("export", write, done, "exporting")

    def action_copy(self) -> None:
        explorer = self.explorer
        from gbetui.app.export_dialogs import offer_copy
        from gbetui.model.explorer import excerpts
        from gbetui.views.export.screens import as_text, capture

        texts = excerpts(explorer)
        page = self.board.panels[0].page
        if 0 < len(page) <= _MAX_INSPECTOR_LINES:
            lines = (f"{text_of(page[n]).rstrip()}\n" for n in range(len(page)))
            texts[f"The {self.board.inspectors[0].value} inspector"] = "".join(lines)
        texts["The screen"] = as_text(capture(self.screen))
        offer_copy(self.screen, texts)
