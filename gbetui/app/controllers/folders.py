"""Opening a file with its stored settings, a launch's folder, or a list of launches."""

from __future__ import annotations

import os
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from backend.base.errors import Error
from gbetui.app.controllers.base import Context, Controller
from gbetui.app.controllers.debug import DebugController
from gbetui.app.controllers.files import FilesController
from gbetui.app.controllers.run import RunController
from gbetui.document.settings import Settings
from gbetui.document.watch import FileWatch
from gbetui.model.keymap import Need
from gbetui.model.keys import keys_for
from gbetui.model.spans import Span, Spans
from gbetui.model.workspace import OpenRequest
from gbetui.run.capture.pausing import LAST_PAUSE
from gbetui.run.folders import (
    Entry,
    Opening,
    entries_of,
    is_launch_folder,
    opening_of,
    program_keys_for,
)
from gbetui.run.launch_files.build import ProgramKeys
from gbetui.run.spec import launch_file_beside
from gbetui.views.picker import Choice, Picker


class FoldersController(Controller):
    def __init__(
        self,
        context: Context,
        files: FilesController,
        debug: DebugController,
        run: RunController,
        is_paused: bool,
    ) -> None:
        """If `is_paused`, a program waits at the launch that is opened first."""
        super().__init__(context)
        self._files = files
        self._debug = debug
        self._run = run
        self._paused_folder = files.requested.path if is_paused else None
        self._paused_number: int | None = None
        self._list: OpenRequest | None = None  # the folder whose list was shown last
        self._chosen: str | None = None  # from that list
        self._given = files.requested  # the open file, without what is stored for it
        self._launch_file = self.simulation.spec.file  # of --launch, for the first file alone
        self._keys = ProgramKeys()
        self._watch = FileWatch()

    @property
    def needs(self) -> Need:
        return Need.among({Need.LAUNCHES: self._list, Need.PAUSED: self._paused_folder})

    def open(self, request: OpenRequest) -> None:
        if os.path.isdir(request.path) and not is_launch_folder(request.path):
            self._list = request
            self.action_pick_launch()
            return
        if request is not self._given:
            self._launch_file = None
        self._watch.clear()
        try:
            opening = opening_of(request.path, request.kernel)
            request = replace(request, path=opening.path, kernel=opening.kernel)
            self._given = request
            self._watch.expect_as_it_is(self._launch_file or str(launch_file_beside(opening.path)))
            self._adopt(program_keys_for(opening.path, self._launch_file))
        except Error as error:
            self._adopt(ProgramKeys())
            self._show_error(request, error)
            return
        if opening.is_launch:  # whatever the user has ticked since
            self._run.set_checks(self._keys.check, self._keys.ignore)
        request = replace(request, settings=self._settings())
        if opening.is_launch:
            request = replace(request, is_kernel_required=True)
        self._files.open(request, then=partial(self._enter, opening))

    def _adopt(self, keys: ProgramKeys) -> None:
        if (keys.check, keys.ignore) != (self._keys.check, self._keys.ignore):
            self._run.set_checks(keys.check, keys.ignore)
        self._keys = keys

    def _settings(self) -> Settings:
        keys = self._keys._replace(compiler=None) if self._given.is_compiler_given else self._keys
        return keys.under(self._given.settings, self._given.path)

    def _show_error(self, request: OpenRequest, error: Error) -> None:
        from gbetui.document.model import Document

        document = Document(request.path, request.settings, error=error)
        self._files.open(replace(request, document=document))

    def _enter(self, opening: Opening) -> None:
        """A launch opens in the debugger: at its first finding, or else at its start."""
        record = opening.record
        if record and self._paused_number is None:
            self._paused_number = record.number
        if not opening.is_launch or self.obstacle():
            return
        if record and not self._paused_folder:
            ending = "" if record.ending == "finished" else f" Its ending: {record.ending}."
            self.tell(f"This is launch {record.number} of the program.{ending}")
        if record and record.findings:
            self._run.run_to_first_finding()
        else:
            self._debug.action_debug()

    def poll(self) -> None:
        """A launch file that now asks for another build gets it."""
        explorer = self.workspace.usual_explorer
        if not explorer or explorer.document.path != self._given.path:
            return
        if self.jobs.is_running("open") or not self._watch.poll():
            return
        old = self._settings()
        try:
            self._adopt(program_keys_for(self._given.path, self._launch_file))
        except Error:  # a run reports it, with its line
            return
        changes = zip(Settings._fields, old, self._settings(), strict=True)
        changed: dict[str, Any] = {field: now for field, was, now in changes if was != now}
        if changed or explorer.error:
            told = partial(self.tell, "The launch file was saved, and this is its new build.")
            self._files.compile_again(explorer.document.settings._replace(**changed), told)

    # The list

    def action_pick_launch(self) -> None:
        def show(entries: list[Entry] | Error) -> None:
            if isinstance(entries, Error):
                self._list = None
                self.tell(str(entries).partition("\n")[0])
                return
            choices = [Choice(each.path, each.name, each.description) for each in entries]
            what = "Launches" if os.path.isdir(entries[0].path) else "Dumps"
            title = f"{what} in {os.path.basename(os.path.abspath(request.path))}"
            self.ask(Picker(title, choices, self._chosen), choose)

        def choose(path: str) -> None:
            self._chosen = path
            self.open(replace(request, path=path, is_kernel_required=False))

        if self._list:
            request = self._list
            self.jobs.start(
                "list", lambda _: entries_of(request.path, request.kernel), show, "listing"
            )

    # A paused program

    def status_line(self) -> tuple[Spans, Spans] | None:
        if self._paused_folder is None:
            return None
        place = f" at launch {self._paused_number}" if self._paused_number else ""
        badge = Span(f" ‖ program paused{place} ", "warning bold reverse")
        ways = [
            Span(f" {keys_for('app.quit')} continues it ", "muted", "app.quit"),
            Span(f" {keys_for('finish_program')} stops pausing ", "muted", "finish_program"),
        ]
        return [badge], ways

    async def action_finish_program(self) -> None:
        if self._paused_folder:
            Path(self._paused_folder, LAST_PAUSE).touch()
            await self.screen.app.run_action("quit")
