"""Runs in the simulator, for any screen: the launch form, the job, and its result."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from backend.base.errors import Error, Location
from backend.sim.control import COSTLY_CHECKS, RunControl
from gbetui.app.jobs import Jobs
from gbetui.document.watch import FileWatch
from gbetui.model.keys import keys_for
from gbetui.model.sheet import Sheet, Viewport, remark
from gbetui.model.spans import Span
from gbetui.run.options import RunOptions, Tolerance
from gbetui.run.spec import NO_FILE, Key, LaunchSpec, launch_file_beside
from gbetui.views.form import Field

if TYPE_CHECKING:
    from backend.abi.signature import Parameter
    from gbetui.document.model import Document, Unit
    from gbetui.run.form import LaunchEdits, Parts
    from gbetui.run.result import Result


class Simulation:
    """`finished` is called when a run has ended, with `outcome` set."""

    def __init__(
        self, spec: LaunchSpec, jobs: Jobs, finished: Callable[[], object] = lambda: None
    ) -> None:
        self.outcome: Result | Error | None = None
        self._spec = spec
        self._jobs = jobs
        self._finished = finished
        self._edits: LaunchEdits | None = None
        self._launch_watch = FileWatch()
        self._parameters: Sequence[Parameter] = ()  # of the kernel that ran
        self._is_prepared = False
        self.is_compiling = False  # the simulator itself, once for each installation

    @property
    def spec(self) -> LaunchSpec:
        """For the next run: what was given at the start, or since then in the launch form."""
        return self._edits.spec() if self._edits else self._spec

    @spec.setter
    def spec(self, spec: LaunchSpec) -> None:
        self._spec = spec
        self._edits = None

    def follow(self, unit: Unit) -> None:
        """The form's edits carry over to a new build of the kernel."""
        if self._edits:
            self._edits.unit = unit

    def launch_form(self, unit: Unit) -> LaunchForm:
        self.follow(unit)
        return LaunchForm(unit, self.spec, self._spec.file)

    def adopt(self, form: LaunchForm) -> None:
        if form.saved_as:
            self.spec = LaunchSpec()
        else:
            self._edits = form.edits

    def poll_launch_file(self) -> bool:
        """Whether it has just been changed, so that the last run no longer follows from it."""
        return self._launch_watch.poll()

    @property
    def is_running(self) -> bool:
        return self._jobs.is_running("run")

    @property
    def run(self) -> Result | None:
        return None if isinstance(self.outcome, Error) else self.outcome

    def prepare(self) -> None:
        """Compile the simulator if need be. A failure is left for a run to meet and report."""

        def compile_simulator(_: RunControl) -> None:
            from backend.sim.cache import is_compiled, warm_up

            if not is_compiled(observed=True, profiled=True):
                self.is_compiling = True
                warm_up(observed=True, profiled=True)

        def end(_: object) -> None:
            self.is_compiling = False

        def status(_: RunControl) -> str:
            return "compiling the simulator" if self.is_compiling else ""

        if not self._is_prepared:
            self._is_prepared = True
            self._jobs.start("prepare", compile_simulator, end, status, is_awaited=False)

    def start(self, document: Document, unit: Unit, ignored: frozenset[str]) -> None:
        def work(control: RunControl) -> Result:
            for name in ("buffers", "pictures", "profile", "access", "timeline"):
                import_module(f"gbetui.views.inspectors.{name}")  # away from the screen's thread
            check = not ignored >= COSTLY_CHECKS
            options = RunOptions(check=check, ignore=ignored, profile=True, control=control)
            return run_kernel(document, unit, spec, options)

        def end(outcome: Result | Error) -> None:
            self.outcome = outcome
            self._finished()

        def status(control: RunControl) -> str:
            return "" if self.is_compiling else f"simulating, {control.progress:.0%} done"

        self.clear()
        self.follow(unit)
        self._parameters = unit.build.parameters
        spec = self.spec
        self._launch_watch = _launch_watch(unit, self._spec.file)
        self._jobs.start("run", work, end, status, escape=self.stop)

    def stop(self) -> None:
        """A run that has begun still reports how far it came."""
        self._jobs.stop("run")
        if self.is_compiling:
            self.clear()

    def clear(self) -> None:
        self._jobs.cancel("run")
        self._launch_watch.clear()
        self.outcome = None

    def sheet(self, viewport: Viewport, is_whole: bool, has_debugger: bool = False) -> Sheet:
        if self.is_running:
            once = "That happens once for each installation. " if self.is_compiling else ""
            status = Span(self._jobs.status(), "warning")
            return Sheet([[status], [Span(f"{once}esc stops.", "muted")]])
        if self.outcome is None:
            run, arguments, checks = map(keys_for, ("run", "arguments", "checks"))
            return remark(f"{run} runs the kernel; {arguments} sets arguments, {checks} checks.")
        if isinstance(self.outcome, Error):
            from gbetui.views.inspectors.findings import error_lines

            return Sheet(error_lines(self.outcome, viewport.width))
        from gbetui.views.inspectors.buffers import run_sheet

        return run_sheet(self.outcome, self._parameters, viewport, is_whole, has_debugger)


def run_kernel(document: Document, unit: Unit, spec: LaunchSpec, options: RunOptions) -> Result:
    from gbetui.run.code import KernelCode
    from gbetui.run.execute import execute
    from gbetui.run.expectation import RECORDED_SIDES, recorded_results
    from gbetui.run.resolve import resolve

    launch = resolve(unit, spec)
    result = execute(KernelCode(unit, document), launch, options)
    recorded = recorded_results(unit, spec, launch, Tolerance())
    if recorded is None or result.ending != "finished":
        return result
    differing = [each for each in recorded.compared_with(unit, result.buffers) if each.differing]
    notes = [f"the run {'differs from' if differing else 'agrees with'} the recorded buffers"]
    notes += (line.strip() for each in differing for line in [*each.lines(RECORDED_SIDES)][:2])
    return replace(result, notes=(*result.notes, *notes))


def _launch_watch(unit: Unit, file: str | None) -> FileWatch:
    watch = FileWatch()
    if file != NO_FILE:
        watch.expect_as_it_is(file or str(launch_file_beside(unit.path)))
    return watch


class LaunchForm:
    """A kernel's launch, as the form edits it. `file` is the launch file as `--launch` names it."""

    def __init__(self, unit: Unit, spec: LaunchSpec, file: str | None) -> None:
        self.edits: LaunchEdits | None = None  # as of the last review
        self.saved_as: Path | None = None
        self._unit = unit
        self._spec = spec
        self._file = file
        self._keys: list[Key] = []
        self._in_file: Parts = {}  # as the form has shown it
        self._file_texts: list[str] = []  # the fields, if the file alone filled them
        self._watch = _launch_watch(unit, file)
        self._is_stale = False
        self._warning = ""

    def is_stale(self) -> bool:
        self._is_stale |= self._watch.poll()
        return self._is_stale

    def review(self, texts: Sequence[str] | None) -> list[Field]:
        from gbetui.run.form import LaunchEdits, fields_of, file_parts, read_form

        if texts is None:
            self._in_file = file_parts(self._unit, self._file)
            fields = fields_of(self._unit, self._spec)
            self._keys = [each.key for each in fields]
            texts = [each.text for each in fields]
            self._file_texts = self._read_file_texts()
        elif self._is_stale:
            texts = self._follow_file(texts)
        self._spec, problems = read_form(self._unit, dict(zip(self._keys, texts, strict=True)))
        self.edits = LaunchEdits(self._unit, self._file, self._in_file, self._spec.parts())
        return [
            Field(each.label, each.hint, text, each.guess, problems.get(each.key, ""))
            for each, text in zip(fields_of(self._unit, self._spec), texts, strict=True)
        ]

    def _read_file_texts(self) -> list[str]:
        from gbetui.run.form import fields_of

        return [each.text for each in fields_of(self._unit, LaunchSpec(file=self._file))]

    def _follow_file(self, texts: Sequence[str]) -> list[str]:
        """Another program has saved the file. Fields that the user left alone take its values."""
        from gbetui.run.form import file_parts

        self._is_stale = False
        old = self._file_texts
        self._file_texts = self._read_file_texts()
        followed = {
            key for key, text, was in zip(self._keys, texts, old, strict=True) if text == was
        }
        now = file_parts(self._unit, self._file)
        kept = {key: text for key, text in self._in_file.items() if not {key, key[:1]} & followed}
        self._in_file = kept | {key: text for key, text in now.items() if {key, key[:1]} & followed}
        rows = zip(self._keys, texts, self._file_texts, strict=True)
        return [new if key in followed else text for key, text, new in rows]

    def save(self) -> None:
        """A value that the form never showed is replaced only at the second asking."""
        from gbetui.run.form import differing_keys, file_parts, whole_spec
        from gbetui.run.saving import save_launch, stored_bytes

        assert self.edits
        before = stored_bytes(self._unit)
        spec = whole_spec(self._unit, self.edits.spec())
        stored = file_parts(self._unit, None)
        unseen = [
            f"{key[-1]} = {stored[key]}"
            for key in differing_keys(stored, spec.parts())
            if key in stored and not self._has_shown(key, stored[key])
        ]
        warning = f"saving would replace its {', '.join(unseen)}; ctrl+s again does so"
        if unseen and warning != self._warning:
            self._warning = warning
            raise Error(warning, Location(launch_file_beside(self._unit.path).name))
        self.saved_as = save_launch(self._unit, spec, expected=before)

    def _has_shown(self, key: Key, text: str) -> bool:
        has_field = key in self._keys or key[:1] in self._keys
        return has_field and self._in_file.get(key) == text
