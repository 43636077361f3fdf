"""The command `exec`: what it prints while a program runs, and at its end."""

import json
import shlex
import signal
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from backend.base.errors import Error, InternalError, Location
from backend.base.wording import counted, one_of
from backend.isa.targets import DEFAULT_TARGET, find_target
from gbetui.cli.captures import capture_summary
from gbetui.cli.output import JSON_VERSION, ExitStatus, complain, say_json
from gbetui.document.settings import OCLOC, OWN_COMPILER
from gbetui.host.reports import Report, Topic, error_fields
from gbetui.host.settings import ExecSettings
from gbetui.host.supervisor import Ended, run_program
from gbetui.run.options import RunOptions

Record = dict[str, Any]


def exec_program(
    command: Sequence[str],
    as_json: bool,
    report: str | None,
    sarif: str | None,
    target: str | None,
    compiler: str | None,
    **options: Any,
) -> int:
    name = find_target(target).name if target else DEFAULT_TARGET.name
    settings = ExecSettings(name, compiler or OWN_COMPILER, **options)
    _check(settings)
    for out in filter(None, (report, sarif)):
        from gbetui.cli.files import check_output  # slow to import

        check_output(out, command, is_binary=False, as_json=as_json)
    tally = _Tally()
    ended = run_program(command, settings, tally.take)
    tally.close(ended)
    captured = capture_summary(settings.capture, tally.kernels, ended.launches)
    seems_clean = ended.launches and not (settings.check or tally.findings or ended.signal)
    unchecked = [_unchecked_text(command[0])] if seems_clean else []
    for line in (*captured, *unchecked, _summary(tally, ended, command[0])):
        complain(f"gbetui: {line}")
    record = {
        "target": settings.target,
        "compiler": settings.compiler,
        "status": ended.status,
        "launches": ended.launches,
        "findings": [*tally.findings.values()],
        "failed_calls": tally.failed_calls,
        "errors": tally.errors,
        "notes": tally.notes,
    }
    if report:
        from gbetui.cli.files import writing_output

        text = json.dumps({"version": JSON_VERSION, **record}, indent=2)
        with writing_output(report) as file:
            file.write(f"{text}\n".encode())
    if sarif:
        from gbetui.cli.sarif import write_sarif  # it imports all the rules

        write_sarif(sarif, [*tally.findings.values()], tally.errors)
    if as_json:
        say_json(record)
    return ended.status or tally.status


def _check(settings: ExecSettings) -> None:
    """Refuses now what would fail only after the program has begun."""
    RunOptions(ignore=frozenset(settings.ignore))
    target = find_target(settings.target)
    if settings.simd not in (None, *target.simd_widths):
        choices = one_of(target.simd_widths)
        raise Error(f"on {target.name} the SIMD width is {choices}, not {settings.simd}")
    if settings.compiler == OCLOC:
        from gbetui.document.ocloc import is_installed

        if not is_installed():
            raise Error("ocloc is not on PATH", detail="Debian's intel-opencl-icd has it.")
    elif not target.can_compile:
        raise Error(f"cannot compile for {target.name}", detail="Try --compiler ocloc.")


class _Tally:
    """Prints each thing when it is first reported, and counts its repeats."""

    def __init__(self) -> None:
        self.findings: dict[str, Record] = {}  # by fault
        self.failed_calls: list[Record] = []
        self.errors: list[Record] = []
        self.notes: list[str] = []
        self.kernels: set[str] = set()
        self.has_started = False
        self._servers: set[int] = set()  # that have not said that they end
        self._latest_launches: dict[str, int] = {}  # by fault
        self._said: set[str] = set()

    @property
    def status(self) -> ExitStatus:
        if any(each["internal"] for each in self.errors):
            return ExitStatus.OUR_FAULT
        if self.findings:
            return ExitStatus.FINDINGS
        return ExitStatus.BAD_INPUT if self.errors else ExitStatus.CLEAN

    def take(self, report: Report) -> None:
        topic, fields = report
        match topic:
            case Topic.STARTED:
                self.has_started = True
                self._servers.add(fields["process"])
            case Topic.ENDED:
                self._servers.discard(fields["process"])
            case Topic.FINDING:
                self._take_finding(fields)
            case Topic.FIRST_LAUNCH:
                self.kernels.add(fields["kernel"])
            case Topic.FAILED_CALL if self._say_once(_failed_call_text(fields)):
                self.failed_calls.append(fields)
            case Topic.ERROR if self._say_once(_error_text(fields)):
                self.errors.append(fields)
            case Topic.NOTE if self._say_once(f"gbetui: {fields['message']}"):
                self.notes.append(fields["message"])

    def close(self, ended: Ended) -> None:
        if ended.has_stragglers:
            message = "a process that the program left running has lost the platform"
            self.take(Report(Topic.NOTE, {"message": message}))
        elif self._servers and not ended.signal:
            message = "the platform's process was killed or crashed, so the checks are incomplete"
            self.take(Report(Topic.ERROR, error_fields(InternalError(message))))

    def _say_once(self, text: str) -> bool:
        is_new = text not in self._said
        if is_new:
            self._said.add(text)
            complain(text)
        return is_new

    def _take_finding(self, fields: Record) -> None:
        fault = fields.pop("fault")
        if first := self.findings.get(fault):
            first["count"] += fields["count"]
            first["launches"] += self._latest_launches[fault] != fields["launch"]
        else:
            self.findings[fault] = fields | {"launches": 1}
            complain(_finding_text(fields))
        self._latest_launches[fault] = fields["launch"]


def _place(fields: Record) -> str:
    file = fields.get("file") or "gbetui"
    with suppress(ValueError, OSError):  # it lies elsewhere, or our folder is gone
        file = str(Path(file).relative_to(Path.cwd()))
    return str(Location(file, fields.get("line") or 0))


def _finding_text(fields: Record) -> str:
    offset = fields["offset"]
    place = _place(fields)
    kernel = fields["kernel"]
    if not fields["line"] and offset is not None:
        kernel += f"+0x{offset:04x}"
    text = f"{place}: {kernel}, launch {fields['launch']}: {fields['rule']}: {fields['message']}"
    if fields["count"] > 1:
        text += f" ({fields['count']:,} times)"
    if fields["source"]:
        text += f"\n{fields['line']:>6} | {fields['source'][:200]}"
    return text


def _failed_call_text(fields: Record) -> str:
    return f"gbetui: {fields['function']} gives {fields['status']}: {fields['message']}"


def _error_text(fields: Record) -> str:
    subject = fields.get("kernel") or fields.get("function")
    context = f"in {subject}: " if subject else ""
    return f"{_place(fields)}: error: {context}{fields['message']}\n{fields['detail']}".rstrip()


def _unchecked_text(program: str) -> str:
    advice = f"give --check before {shlex.quote(program)}"
    return f"data races and uninitialized values were not looked for; {advice}"


def _summary(tally: _Tally, ended: Ended, program: str) -> str:
    rules = Counter(each["rule"] for each in tally.findings.values())
    parts = [f"{ended.launches:,} launch{'' if ended.launches == 1 else 'es'}"]
    if rules:
        kinds = ", ".join(f"{count} {rule}" for rule, count in rules.most_common())
        parts.append(f"{counted(len(tally.findings), 'finding')} ({kinds})")
    else:
        parts.append("no findings")
    if tally.errors:
        parts.append(counted(len(tally.errors), "error"))
    text = ", ".join(parts) if tally.has_started else f"{program} did not use OpenCL"
    if functions := [*dict.fromkeys(each["function"] for each in tally.failed_calls)]:
        first, *others = functions
        more = f" and {counted(len(others), 'other function')}" if others else ""
        text += f"; {first}{more} gave an error code"
    if ended.signal:
        text += f"; signal {ended.signal} ended the program ({signal.strsignal(ended.signal)})"
    return text
