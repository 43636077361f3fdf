"""`gbetui profile`: a run, with another report."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import click

from backend.base.errors import Error, Location
from backend.base.wording import listed
from gbetui.cli.output import ExitStatus
from gbetui.cli.profile_records import profile_record
from gbetui.cli.profile_table import profile_lines
from gbetui.cli.records import REGRESSION, Record, failure_record, finding_lines
from gbetui.cli.reports import Report, launch_lines
from gbetui.cli.running import run_file
from gbetui.document.model import Unit
from gbetui.run.buffers import UNDEFINED
from gbetui.run.code import KernelCode
from gbetui.run.profile.baseline import Baseline, Change, read_baseline
from gbetui.run.profile.data import Profile
from gbetui.run.result import Result

DEFAULT_THRESHOLD = Fraction(5, 100)


def profile_file(
    by_instruction: bool, baseline: str | None, threshold: Fraction | None, **options: Any
) -> ExitStatus:
    if baseline is None and threshold is not None:
        raise click.UsageError("--threshold needs --baseline")
    reporter = _Reporter(
        by_instruction,
        None if baseline is None else read_baseline(baseline),
        DEFAULT_THRESHOLD if threshold is None else threshold,
    )
    return run_file(**options, with_profile=reporter.with_profile, other_input=baseline)


@dataclass(frozen=True)
class _Reporter:
    by_instruction: bool
    baseline: Baseline | None
    threshold: Fraction

    def with_profile(self, code: KernelCode, report: Report) -> Report:
        """The profile takes the place of the buffers."""
        result = report.result
        run_record = report.record
        if result is None or run_record is None:  # it was interrupted
            return report
        unit = code.unit
        profile = result.profile
        if profile is None:
            raise _missing_profile(unit, result)
        assert code.document
        lines = [f"{unit.name}, {unit.target.name}, SIMD{unit.build.simd}: {_headline(result)}"]
        lines += [UNDEFINED] if result.undefined else []
        lines += [*launch_lines(result), ""]
        lines += profile_lines(code.document, unit, profile, self.by_instruction)
        ending = report.lines if result.hardware else finding_lines(unit, report.findings)
        lines += ["", *ending] if ending else []

        def record() -> Record:
            of_run = run_record()
            del of_run["buffers"]
            return of_run | profile_record(unit, profile) | {"compiler": compiler, "notes": notes}

        compiler = code.document.settings.compiler if code.document.kind.is_compiled else None
        notes = [*result.notes, *profile.notes]
        report = report._replace(lines=lines, record=record)
        return self._with_baseline(unit, result, report) if self.baseline else report

    def _with_baseline(self, unit: Unit, result: Result, report: Report) -> Report:
        baseline = self.baseline
        record = report.record
        assert baseline and record and result.profile
        status = max(report.status, ExitStatus.FINDINGS)
        if result.profile.estimate is None:
            complaint = f"{baseline.path}: not compared, since the run did not finish"
            return report._replace(status=status, complaint=complaint)
        changes = baseline.changes(result.profile.totals, self.threshold)
        has_regressed = any(each.is_regression for each in changes)
        own_record = record()
        others = _other_circumstances(baseline.record, own_record)
        failures = [
            failure_record(unit, REGRESSION, _change_text(each), _costliest(result.profile, each))
            for each in changes
            if each.is_regression
        ]
        lines = self._change_lines(baseline, changes, others, result.profile)
        comparison = {
            "file": baseline.path,
            "threshold": float(self.threshold),
            "regressed": has_regressed,
            "differs_in": others,
            "totals": {each.name: _change_record(each) for each in changes},
        }
        return report._replace(
            lines=[*report.lines, "", *lines],
            record=lambda: own_record | {"baseline": comparison},
            failures=failures,
            status=status if has_regressed else report.status,
        )

    def _change_lines(
        self, baseline: Baseline, changes: Sequence[Change], others: Sequence[str], profile: Profile
    ) -> Iterator[str]:
        has_regressed = any(each.is_regression for each in changes)
        verdict = "a regression" if has_regressed else "no regression"
        yield f"{baseline.path}: {verdict} past {float(100 * self.threshold):g}%"
        for change in (each for each in changes if each.before != each.after):
            line = _costliest(profile, change) if change.is_regression else None
            yield f"  {_change_text(change)}" + (f"; {line} has the most" if line else "")
        if others:
            yield f"note: the baseline has another {listed(others, 'and')}"


def _headline(result: Result) -> str:
    return (result.simulation or result).headline


def _missing_profile(unit: Unit, result: Result) -> Error:
    if result.hardware and result.hardware.simulator_error:
        return result.hardware.simulator_error
    return Error("a build for checks cannot be profiled; profile its source", Location(unit.path))


def _change_text(change: Change) -> str:
    share = "" if change.share is None else f" ({change.share:+.1%})"
    mark = ", a regression" if change.is_regression else ""
    name = change.name.replace("_", " ")
    return f"{name}: from {change.before:,} to {change.after:,}{share}{mark}"


def _costliest(profile: Profile, change: Change) -> Location | None:
    """The line that now has the most of that total."""
    return max(profile.lines, key=lambda line: getattr(profile.lines[line], change.name))


def _other_circumstances(baseline: Mapping[str, Any], record: Mapping[str, Any]) -> list[str]:
    """What makes the totals differ, although the source may not."""
    before = _circumstances(baseline)
    now = json.loads(json.dumps(_circumstances(record)))  # with lists in the place of tuples
    return [name for name, value in now.items() if value and before.get(name) not in (None, value)]


def _circumstances(record: Mapping[str, Any]) -> dict[str, object]:
    launch = _table(record, "launch")
    return {
        **{key: record.get(key) for key in ("kernel", "target", "compiler")},
        "global size": launch.get("global"),
        "work-group size": launch.get("local"),
        **{f"value of {name}": value for name, value in _table(launch, "arguments").items()},
    }


def _table(record: Mapping[str, Any], key: str) -> Mapping[str, Any]:
    value = record.get(key)
    return value if isinstance(value, dict) else {}


def _change_record(change: Change) -> Record:
    return {
        "before": change.before,
        "after": change.after,
        "change": change.share,
        "regressed": change.is_regression,
    }
