"""Running a host's launches, and reporting what they find."""

import re
import threading
from collections.abc import Iterator
from pathlib import PurePath
from typing import TYPE_CHECKING

from backend.base.errors import Error, Finding
from backend.sim.control import DEFAULT_STEP_LIMIT, RunControl
from gbetui.base.failures import as_error
from gbetui.host.reports import Reporter, Topic, place_fields
from gbetui.host.settings import Counters, ExecSettings

if TYPE_CHECKING:  # a program that only asks about the device needs no simulator
    from backend.abi.launch import KernelLaunch
    from gbetui.run.capture.recorder import Recorder
    from gbetui.run.code import KernelCode
    from gbetui.run.result import Result

STEP_LIMIT_RULE = "step-limit"
_NUMBER = re.compile(r"(?<!line )-?\b\d[\w,]*")  # lines tell one race from another
_PARENTHESES = re.compile(r"\([^()]*\)")


class _Control(RunControl):
    """Stops the run when `exec` gets a signal, or the host has ended."""

    def __init__(self, counters: Counters, host_ended: threading.Event) -> None:
        super().__init__()
        self._host_ended = host_ended
        self._counters = counters
        self._interrupts = counters.interrupts

    @property
    def stop_requested(self) -> bool:
        is_interrupted = self._counters.interrupts != self._interrupts
        return is_interrupted or self._host_ended.is_set() or super().stop_requested


class Launcher:
    def __init__(self, settings: ExecSettings, reporter: Reporter, counters: Counters) -> None:
        self._settings = settings
        self._reporter = reporter
        self._counters = counters
        self._recorder: Recorder | None = None
        self._launched: set[str] = set()
        self._running = threading.Lock()
        self._host_ended = threading.Event()

    def stop(self, seconds: float) -> None:
        """From another thread. The running launch gets so long to report what it has found."""
        self._host_ended.set()
        if not (self._recorder and self._recorder.is_paused):
            self._running.acquire(timeout=seconds)

    def run(self, code: "KernelCode", kernel: "KernelLaunch") -> "Result | None":
        """None if the simulator could not run it. That is reported."""
        with self._running:
            return self._run(code, kernel)

    def _run(self, code: "KernelCode", kernel: "KernelLaunch") -> "Result | None":
        from gbetui.run.capture.recorder import Recorder
        from gbetui.run.launch import Launch
        from gbetui.run.options import RunOptions

        settings = self._settings
        self._recorder = self._recorder or Recorder(settings.capture, self._reporter.note)
        number = self._counters.count_launch()
        name = code.unit.name
        if name not in self._launched:
            self._launched.add(name)
            self._reporter.send(Topic.FIRST_LAUNCH, {"kernel": name})
        launch = Launch(kernel, step_limit=settings.step_limit, in_place=True)
        control = _Control(self._counters, self._host_ended)
        options = RunOptions(
            check=settings.check, ignore=frozenset(settings.ignore), control=control
        )
        try:
            result = self._recorder.execute(number, code, launch, options)
        except Exception as failure:
            self._reporter.error(as_error(failure), kernel=name, launch=number)
            return None
        for finding in self._findings(code, result):
            self._reporter.send(Topic.FINDING, _finding_fields(code, finding, number))
        for note in result.notes:
            self._reporter.note(f"{name}: {note}")
        if result.ending == "stopped":
            self._reporter.note(
                f"launch {number}, of {name}, was interrupted{_whereabouts(result)}"
            )
        return result

    def fail(self, error: Error, kernel: str | None = None) -> None:
        self._reporter.error(error, kernel=kernel)

    def note(self, text: str) -> None:
        self._reporter.note(text)

    def _findings(self, code: "KernelCode", result: "Result") -> Iterator[Finding]:
        yield from code.unit.findings
        yield from result.findings
        if result.ending == "step limit":
            limit = self._settings.step_limit or DEFAULT_STEP_LIMIT
            steps = f"{limit:,} instructions{_whereabouts(result)}"
            message = f"a work-group has not ended after {steps}; see --step-limit"
            yield Finding(STEP_LIMIT_RULE, message, code.unit.build.location)


def _whereabouts(result: "Result") -> str:
    """In parentheses, so that it does not make a repeated fault a new one."""
    place = result.stopped_at
    return f" (it was at {PurePath(place.file).name}:{place.line})" if place else ""


def _finding_fields(code: "KernelCode", finding: Finding, number: int) -> dict[str, object]:
    unit = code.unit
    offset = None if finding.instruction is None else unit.words[finding.instruction].offset
    place = place_fields(finding.location)
    text = _source_line(code, finding)
    # Indexes and work-items differ from launch to launch, and build options change a file's name.
    gist = _NUMBER.sub("", _PARENTHESES.sub("", finding.message))
    where = (place["line"], place["column"], text) if text else (place["file"], offset)
    return {
        "kernel": unit.name,
        "launch": number,
        "rule": finding.rule,
        "message": finding.message,
        **place,
        "source": text,
        "offset": offset,
        "confirmed": finding.confirmed,
        "count": finding.count,
        "work_item": getattr(finding, "work_item", None),
        "fault": repr((unit.name, finding.rule, gist, where)),
    }


def _source_line(code: "KernelCode", finding: Finding) -> str | None:
    if not (code.document and finding.location and finding.line):
        return None
    lines = code.document.sources.get(finding.location.file, "").split("\n")
    return "".join(lines[finding.line - 1 : finding.line]).strip() or None
