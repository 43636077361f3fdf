"""`gbetui compare`: on screen, or as a report with --run, with --json or in a pipe."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from functools import partial
from typing import Any

import click

from backend.base.errors import Error, Finding
from backend.isa.targets import TARGETS
from backend.sim.control import RunControl
from gbetui.cli.checking import resource_record
from gbetui.cli.differences import comparison_record
from gbetui.cli.output import ExitStatus, has_terminal, say, say_json
from gbetui.cli.profile_records import estimate_record
from gbetui.cli.progress import compile_simulator, run_showing
from gbetui.cli.records import (
    Record,
    error_record,
    finding_lines,
    finding_records,
    report_error,
)
from gbetui.cli.reports import launch_lines, launch_record
from gbetui.document.model import Document
from gbetui.document.opening import open_file
from gbetui.document.settings import Settings
from gbetui.model import offers
from gbetui.model.builds import Build, BuildSpecs
from gbetui.model.comparison import SIDES, BuildComparison, Group, Match, compare
from gbetui.model.paired_runs import PairedRuns, costs_by_group, run_both
from gbetui.run.options import Tolerance
from gbetui.run.profile.data import Costs
from gbetui.run.spec import LaunchSpec

_NAME_COLUMNS = 20
_NUMBER_COLUMNS = 14
_KEYS = ("a", "b")  # of the sides, in JSON
_SIGNS = {Match.SAME: "  ", Match.ALTERED: "~~", Match.NONE: "-+"}  # for A and for B


def compare_builds(
    path: str,
    other: str | None,
    offer: str | None,
    with_options: str | None,
    with_target: str | None,
    kernel: str | None,
    settings: Settings,
    run: bool,
    tolerance: Mapping[str, Any],
    as_json: bool,
    theme: str | None,
    **launch_options: Any,
) -> ExitStatus:
    if sum(each is not None for each in (other, offer, with_options, with_target)) > 1:
        raise click.UsageError("give only one of OTHER, --with, --with-options and --with-target")
    if not os.path.isfile(path) and os.path.exists(path):
        raise click.UsageError(f"{path} is no ordinary file")
    document = open_file(path, settings)
    is_for_ocloc = offer in ("ocloc", "ocloc-same-width") and document.can_use_ocloc
    # ocloc may take what we refuse.
    unit = None if document.error and is_for_ocloc and document.data else document.select(kernel)[0]
    start = offers.Start(document, settings, unit.build.simd if unit else settings.simd)
    try:
        if unit is None:
            specs = offers.with_ocloc(start.spec, None if offer == "ocloc" else settings.simd)
        else:
            specs = _chosen(start, other, offer, with_options, with_target)
    except ValueError as problem:
        raise click.UsageError(str(problem)) from None
    name = unit.name if unit else kernel
    launch = LaunchSpec(**launch_options)
    if run or as_json or not has_terminal():
        is_run = run or bool(tolerance) or bool(str(launch))
        asked = (launch, Tolerance(**tolerance)) if is_run else None
        return _report(specs, name, document, asked, as_json)
    from gbetui.app.screens.compare import Compare
    from gbetui.cli.start_app import show_alone

    screen = partial(Compare, *specs, name, start.spec, launch, Tolerance(**tolerance))
    return show_alone(screen, theme, path, name, settings)


def _chosen(
    start: offers.Start,
    other: str | None,
    offer: str | None,
    options: str | None,
    target: str | None,
) -> BuildSpecs:
    """Raises ValueError with a message for the user."""
    own = start.spec
    kind = start.document.kind
    if other is not None:
        return offers.with_file(own, other)
    if options is not None:
        return offers.with_options(own, options)
    if target is not None:
        if not kind.is_compiled:
            raise ValueError(f"{kind.description} is not compiled for another target")
        return offers.for_target(own, target)
    offered = {each.name: each.specs for each in offers.offers(start) if each.specs}
    usual = own.settings.fault or ("without" if own.settings.without else None)
    name = offer or usual or next(iter(offered))
    if name in offered:
        return offered[name]
    if kind.is_compiled and any(each.is_called(name) for each in TARGETS.values()):
        return offers.for_target(own, name)
    more = ", or a target" if kind.is_compiled else ""
    raise ValueError(f"for this file, --with takes one of {', '.join(offered)}{more}")


def _report(
    specs: BuildSpecs,
    kernel: str | None,
    known: Document,
    asked: tuple[LaunchSpec, Tolerance] | None,
    as_json: bool,
) -> ExitStatus:
    if any(each.frozen for each in specs):
        raise click.UsageError("a report cannot wait for an edit; name a second file")
    control = RunControl()
    _, comparison, refusal, _ = compare(specs, kernel, control, known)
    if comparison is None:
        assert refusal
        raise refusal
    errors = [refusal] if refusal else []
    runs = None
    if asked:
        compile_simulator(observed=False, profiled=True)
        work = partial(run_both, comparison.builds, *asked, control)
        try:
            runs = run_showing(work, control, lambda: f"simulating, {control.progress:.0%} done")
        except Error as error:
            errors.append(error)
    if as_json:
        say_json(_record(comparison, runs) | {"errors": [*map(error_record, errors)]})
    else:
        say("\n".join(_lines(comparison, runs)))
    if control.stop_requested:
        return ExitStatus.INTERRUPTED
    has_findings = any(_findings(comparison, runs, side) for side in (0, 1))
    is_clean = not has_findings and (runs is None or runs.agrees)
    return max([ExitStatus.CLEAN if is_clean else ExitStatus.FINDINGS, *map(report_error, errors)])


def _findings(comparison: BuildComparison, runs: PairedRuns | None, side: int) -> list[Finding]:
    result = runs.results[side] if runs else None
    return [*comparison.builds[side].unit.findings, *(result.findings if result else ())]


def _lines(comparison: BuildComparison, runs: PairedRuns | None) -> Iterator[str]:
    builds = comparison.builds
    for letter, build in zip(SIDES, builds, strict=True):
        code = "no code" if build.error else f"SIMD{build.unit.build.simd}"
        facts = (build.unit.name, build.label, build.unit.target.name, code)
        yield f"{letter}: {', '.join(filter(None, facts))}"
    if runs:
        yield from launch_lines(runs.ran[0][1])
    if comparison.refused is None:
        yield from _differences(comparison)
    yield "\n" + _heading("the code")
    for name in comparison.measures[0]:
        pairs = zip(builds, comparison.measures, strict=True)
        yield _row(name, [None if build.error else each[name] for build, each in pairs])
    if runs:
        yield "\n" + _heading("counted in the run")
        yield from (_row(*row) for row in runs.cost_rows())
        yield "\nestimated, not measured"
        yield _row("cycles", runs.estimates())
        yield from (f"  {note}" for note in runs.estimate_notes())
        yield f"\n{runs.headline}"
        yield from (f"  {line}" for line in runs.lines())
    for side, build in enumerate(builds):
        if lines := finding_lines(build.unit, _findings(comparison, runs, side)):
            yield from [f"\nfindings of {SIDES[side]}:", *lines]


def _differences(comparison: BuildComparison) -> Iterator[str]:
    """Both sides' instructions, for each source line where they differ."""
    for group in comparison.groups:
        if not group.differs:
            continue
        where = f"line {group.place[1]}: " if group.place else ""
        yield f"\n{where}{group.text.strip()}"
        if group.old_text:
            yield f"  A reads: {group.old_text.strip()}"
        for side, listing in enumerate(comparison.listings):
            for row in group.rows[side]:
                sign = _SIGNS[comparison.matches[side][row]][side]
                yield f"  {SIDES[side]} {sign} {listing.code_text(row)}"


def _heading(title: str) -> str:
    columns = "".join(each.rjust(_NUMBER_COLUMNS) for each in (*SIDES, "B-A"))
    return title.ljust(_NAME_COLUMNS) + columns


def _row(name: str, values: Sequence[int | None]) -> str:
    a, b = values
    cells = ["-" if each is None else f"{each:,}" for each in values]
    cells.append("" if a is None or b is None or a == b else f"{b - a:+,}")
    numbers = "".join(f" {each}".rjust(_NUMBER_COLUMNS) for each in cells)
    return (f"  {name}".ljust(_NAME_COLUMNS) + numbers).rstrip()


def _record(comparison: BuildComparison, runs: PairedRuns | None) -> Record:
    costs = costs_by_group(runs, comparison) if runs else [{}, {}]

    def costs_record(side: int, each: Costs | None) -> Record | None:
        if each is None or runs is None:
            return None
        return asdict(each) | ({} if runs.has_estimate(side) else {"estimated_cycles": None})

    def side_record(side: int, build: Build) -> Record:
        result = runs.results[side] if runs else None
        estimate = result.profile.estimate if result and result.profile else None
        document = build.document
        return {
            "label": build.label,
            "compiler": document.settings.compiler if document.kind.is_compiled else None,
            "error": build.error and error_record(build.error),
            "resources": None if build.error else resource_record(build.unit),
            "opcodes": comparison.opcodes[side],
            "findings": finding_records(build.unit, _findings(comparison, runs, side)),
            "ending": result and result.ending,
            "costs": costs_record(side, runs.totals(side) if runs else None),
            "estimate": estimate and estimate_record(estimate),
        }

    def line_record(side: int, group: Group) -> Record:
        file, line = group.places[side] or (None, None)
        cost = costs_record(side, costs[side].get(group))
        return {"file": file, "line": line, "instructions": group.counts[side], "costs": cost}

    return {
        "kernel": next(each.unit.name for each in comparison.builds if not each.error),
        "identical": comparison.is_identical,
        **{_KEYS[n]: side_record(n, build) for n, build in enumerate(comparison.builds)},
        "lines": [
            {"differs": group.differs, **{_KEYS[n]: line_record(n, group) for n in (0, 1)}}
            for group in comparison.groups
            if any(group.counts)
        ],
        "run": runs and _run_record(runs),
    }


def _run_record(runs: PairedRuns) -> Record:
    return {
        "agrees": runs.agrees,
        "tolerance": runs.tolerance._asdict(),
        **launch_record(runs.ran[0][1]),
        "buffers": {each.name: comparison_record(each, _KEYS) for each in runs.comparisons},
        "output_verdict": runs.output,
    }
