"""Running a host program's launches, while saving some of them and pausing at others."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from backend.base.cleanup import temporary_folder
from backend.base.errors import Error, Finding
from gbetui.run.capture.options import CaptureOptions, selects
from gbetui.run.capture.record import CaptureRecord
from gbetui.run.code import KernelCode
from gbetui.run.execute import execute
from gbetui.run.launch import Launch
from gbetui.run.options import RunOptions
from gbetui.run.result import Result

if TYPE_CHECKING:
    from gbetui.run.capture.writer import CaptureWriter

_MAX_RECORDED_FINDINGS = 10


class Recorder:
    """A capture that fails says so and stops. The program goes on."""

    def __init__(self, options: CaptureOptions, tell: Callable[[str], object]) -> None:
        self._options = options
        self._tell = tell
        self._writer: CaptureWriter | None = None
        self._is_capturing = options.folder is not None
        self._may_pause = True
        self.is_paused = False
        self._paused_at: set[object] = set()  # faults

    def execute(self, number: int, code: KernelCode, launch: Launch, options: RunOptions) -> Result:
        """`number` counts the program's launches from 1."""
        asked = self._options
        name = code.unit.name
        is_chosen = not asked.only or _any_selects(asked.only, name, number)
        is_wanted = self._is_capturing and is_chosen
        record = CaptureRecord(number, name)
        has_paused = _any_selects(asked.breaks, name, number)
        if has_paused:
            self._pause(record, code, launch, options)
        # Saved before the run, a launch that never ends is there too.
        saved = None
        if is_wanted and not asked.needs_findings:
            saved = self._save(number, code, launch, options)
        may_save = is_wanted and asked.needs_findings
        may_pause = asked.breaks_on_finding and self._may_pause
        before = launch.copy() if launch.in_place and (may_save or may_pause) else launch

        def end(ending: str, findings: Sequence[Finding] = ()) -> None:
            lines = tuple(_finding_text(code, each) for each in findings[:_MAX_RECORDED_FINDINGS])
            ended = record._replace(ending=ending, findings=lines)
            is_faulty = bool(findings) or ending not in ("finished", "stopped")
            place = self._save(number, code, before, options) if may_save and is_faulty else saved
            if place:
                self._note_ending(*place, ended)
            faults: set[object] = {(name, each.rule, each.location) for each in findings}
            if ending == "step limit":
                faults.add((name, ending))
            if may_pause and not has_paused and faults - self._paused_at:
                self._pause(ended, code, before, options)
            self._paused_at |= faults

        try:
            result = execute(code, launch, options)
        except Error as error:
            end(f"error: {error.message}")
            raise
        end(result.ending, [*code.unit.findings, *result.findings])
        return result

    def _save(
        self, number: int, code: KernelCode, launch: Launch, options: RunOptions
    ) -> tuple[Path, CaptureRecord] | None:
        from gbetui.run.capture.writer import CaptureWriter, LimitError  # most runs save nothing

        folder = self._options.folder
        limit = self._options.limit
        assert folder
        try:
            self._writer = self._writer or CaptureWriter(folder, limit, self._options.run)
            saved = self._writer.save(number, code, launch, options)
        except LimitError:
            self._stop(number, f"{folder} would pass the --capture-limit of {limit:,} bytes")
        except (OSError, Error) as problem:
            self._stop(number, f"cannot write in {folder}: {_cause(problem)}")
        else:
            return saved
        return None

    def _note_ending(self, folder: Path, record: CaptureRecord, ended: CaptureRecord) -> None:
        from gbetui.run.capture.writer import write_record

        try:
            write_record(folder, record._replace(ending=ended.ending, findings=ended.findings))
        except Error as error:
            self._stop(record.number, str(error))

    def _stop(self, number: int, cause: str) -> None:
        self._is_capturing = False
        self._tell(f"the capture stops at launch {number}: {cause}")

    def _pause(
        self, record: CaptureRecord, code: KernelCode, launch: Launch, options: RunOptions
    ) -> None:
        from gbetui.run.capture.pausing import show_paused
        from gbetui.run.capture.writer import CaptureWriter

        if not self._may_pause:
            return
        self.is_paused = True
        try:
            with temporary_folder() as temporary:
                saved = CaptureWriter(temporary).save(record.number, code, launch, options)
                self._note_ending(*saved, record)
                self._may_pause = show_paused(saved[0])
        except (OSError, Error) as problem:
            self._may_pause = False
            self._tell(f"cannot pause at launch {record.number}: {_cause(problem)}")
        self.is_paused = False


def _any_selects(selectors: Sequence[str], kernel: str, number: int) -> bool:
    return any(selects(each, kernel, number) for each in selectors)


def _cause(problem: OSError | Error) -> str:
    return problem.message if isinstance(problem, Error) else problem.strerror or str(problem)


def _finding_text(code: KernelCode, finding: Finding) -> str:
    """A message has only the number of its line, so a header is named."""
    text = f"{finding.rule}: {finding.message}"
    place = finding.location
    if place and place.line and code.document and place.file != code.document.path:
        return f"{Path(place.file).name}: {text}"
    return text
