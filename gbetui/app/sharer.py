"""A runner that exports and copies what it shows."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING

from backend.base.errors import Error
from backend.base.files import write_atomically
from gbetui.app.jobs import Job
from gbetui.app.runner import Runner
from gbetui.app.viewer import on_explorer
from gbetui.model.spans import text_of

if TYPE_CHECKING:
    from gbetui.app.export_dialogs import Export
    from gbetui.model.explorer import Explorer


_MAX_INSPECTOR_LINES = 2000  # a buffer can have millions


class Sharer(Runner):
    _export: Job[str] | None = None

    @property
    def is_busy(self) -> bool:
        return self._export is not None or super().is_busy

    def activity(self) -> str:
        return self._export.describe("exporting") if self._export else super().activity()

    def collect(self) -> bool:
        has_ended = super().collect()
        if self._export and self._export.is_done:
            told = self._export.outcome()
            self._export = None
            self.notice = f"Not written: {told.message}" if isinstance(told, Error) else told
        return has_ended

    def interrupt(self) -> bool:
        if self._export is None:
            return super().interrupt()
        self._cancelled.set()
        self._export = None
        return True

    def inputs(self, explorer: Explorer) -> list[str]:
        """The files that an export must leave alone."""
        from gbetui.run.outputs import inputs_of

        return [*inputs_of(explorer.document, self.simulation.request)]

    @on_explorer
    def action_export(self, explorer: Explorer) -> str | None:
        from gbetui.app.export_dialogs import Export, offer_export, screen_exports
        from gbetui.views.export.page import html_page

        if self._export:
            return "An export is still being made; esc cancels it."
        document = explorer.document
        unit = explorer.unit
        run = self.simulation.run
        findings = run.findings if run else ()
        page = Export(
            ".html",
            "Web page",
            "this kernel in all stages, linked, as one HTML file",
            partial(html_page, document, [unit] if unit else [], findings),
        )
        exports = [*screen_exports(self), page]
        offer_export(self, exports, document, self.inputs(explorer), self._write)
        return None

    def _write(self, path: str, export: Export) -> None:
        def write() -> str:
            data = export.make().encode()
            if not cancelled.is_set():
                write_atomically(Path(path), data)
            return f"Wrote {path}"

        self._cancelled = cancelled = Event()
        self._export = Job(write, self.wake)
        self.tick()

    @on_explorer
    def action_copy(self, explorer: Explorer) -> None:
        from gbetui.app.export_dialogs import offer_copy
        from gbetui.model.excerpts import excerpts
        from gbetui.views.export.screens import as_text, capture

        texts = excerpts(explorer)
        page = self.board.panels[0].page
        if 0 < len(page) <= _MAX_INSPECTOR_LINES:
            lines = (f"{text_of(page[n]).rstrip()}\n" for n in range(len(page)))
            texts[f"The {self.board.inspectors[0].value} inspector"] = "".join(lines)
        offer_copy(self, texts | {"The screen": as_text(capture(self))}, self._tell)

    def _tell(self, notice: str) -> None:
        self.notice = notice
        self.draw_bottom_bar()
