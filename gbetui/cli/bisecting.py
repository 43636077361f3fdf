"""`gbetui bisect`."""

from collections.abc import Iterator
from typing import Any

from backend.diagnose.bisect import BisectProgress
from backend.diagnose.verdict import Cited, VerdictKind
from gbetui.cli.files import open_and_warn
from gbetui.cli.output import ExitStatus, say, say_json
from gbetui.cli.progress import compile_simulator, run_showing
from gbetui.cli.records import Record, finding_records, location_record
from gbetui.cli.reports import launch_lines, run_record
from gbetui.document.settings import Settings
from gbetui.model.bisection import Bisection, prepare_bisection
from gbetui.run.spec import LaunchSpec

_STATUSES = {VerdictKind.DIFFERS: ExitStatus.FINDINGS, VerdictKind.STOPPED: ExitStatus.INTERRUPTED}


def bisect_file(
    path: str, kernel: str | None, settings: Settings, as_json: bool, **launch: Any
) -> ExitStatus:
    document = open_and_warn(path, settings)
    progress = BisectProgress()
    search = prepare_bisection(document, document.unit(kernel), LaunchSpec(**launch), progress)
    compile_simulator(observed=False)
    bisection = run_showing(search, progress, lambda: progress.activity)
    if as_json:
        say_json(_record(bisection))
    else:
        say("\n".join(_report(bisection)))
    return _STATUSES.get(bisection.verdict.kind, ExitStatus.CLEAN)


def _report(bisection: Bisection) -> Iterator[str]:
    unit = bisection.unit
    verdict = bisection.verdict
    yield f"{unit.name}, SIMD{unit.build.simd}: {verdict.headline}"
    yield from launch_lines(bisection.trial)
    for pairs in (verdict.passes, [*bisection.facts()]):
        width = max((len(label) for label, _ in pairs), default=0)
        if pairs:
            yield ""
        yield from (f"  {label:{width}}  {text}" for label, text in pairs)


def _record(bisection: Bisection) -> Record:
    verdict = bisection.verdict
    evidence = bisection.verdict.evidence
    run = run_record(bisection.unit, bisection.trial)

    def cited(each: Cited | None) -> Record | None:
        if each is None:
            return None
        place = location_record(each.origin.location)
        return {"text": each.text, "pass": bisection.pass_of(each), **place}

    return {
        **{key: run[key] for key in ("kernel", "simd", "launch", "inferred", "notes")},
        "findings": finding_records(bisection.unit, bisection.unit.findings),
        "verdict": verdict.kind,
        "pass": verdict.blamed,
        "passes": [{"name": name, "result": state} for name, state in verdict.passes],
        "effects": verdict.details,
        "instruction": cited(evidence.instruction if evidence else None),
        "before": cited(evidence.before if evidence else None),
        "writer": cited(evidence.writer if evidence else None),
        "work_item": evidence.work_item if evidence else None,
        "lane": evidence.lane if evidence else None,
        "what": evidence.what or None if evidence else None,
        "errors": [],
    }
