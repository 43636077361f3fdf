"""`gbetui run`."""

import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import click

from backend.base.errors import Error
from gbetui.cli.buffer_files import buffer_file, split_output
from gbetui.cli.differences import expectation_lines, expectation_record
from gbetui.cli.files import check_output, is_standard_output, open_and_warn
from gbetui.cli.output import ExitStatus, complain, say, say_json
from gbetui.cli.progress import execute_showing
from gbetui.cli.records import UNEXPECTED_RESULT, failure_record, finding_records
from gbetui.cli.reports import Report, simulator_report
from gbetui.document.model import Unit
from gbetui.document.settings import Settings
from gbetui.run.code import KernelCode
from gbetui.run.expectation import Expectation, read_expectation, recorded_results
from gbetui.run.launch_files.dumps import replay_folder_of
from gbetui.run.options import HardwareSettings, RunOptions, Tolerance
from gbetui.run.outputs import inputs_of, is_same_file
from gbetui.run.resolve import resolve
from gbetui.run.spec import LaunchSpec

Reporter = Callable[[KernelCode, Report], Report]


class _Wishes(NamedTuple):
    """What to do with the result."""

    out: str | None
    expect: str | None
    tolerance: Tolerance
    sarif: str | None
    as_json: bool
    with_profile: Reporter | None
    other_input: str | None  # that no output may replace


def run_file(
    path: str,
    kernel: str | None,
    settings: Settings,
    check: bool,
    ignore: Iterable[str],
    hardware: HardwareSettings | None,
    out: str | None,
    expect: str | None,
    tolerance: Mapping[str, Any],
    sarif: str | None,
    as_json: bool,
    with_profile: Reporter | None = None,
    other_input: str | None = None,
    **launch_options: Any,
) -> ExitStatus:
    has_results = expect or replay_folder_of(path) or os.path.isdir(launch_options["file"] or "")
    for name in tolerance:
        if not has_results and not (hardware and name == "ulp"):
            more = " or --on gpu" if name == "ulp" else ""
            raise click.UsageError(f"--{name} needs --expect{more}")
    wishes = _Wishes(out, expect, Tolerance(**tolerance), sarif, as_json, with_profile, other_input)
    hardware = hardware and hardware._replace(ulp=wishes.tolerance.ulp)
    spec = LaunchSpec(**launch_options)
    options = RunOptions(
        check=check, ignore=frozenset(ignore), profile=bool(with_profile), hardware=hardware
    )
    document = open_and_warn(path, settings)
    if hardware is None:
        return _run(KernelCode(document.unit(kernel), document), spec, options, wishes)
    from backend.device.process import Driver
    from gbetui.run.device.programs import compiled_for, device_to_compile_for

    with Driver(lambda: options.control.stop_requested) as driver:
        if device := device_to_compile_for(document, driver, hardware):
            code = compiled_for(device, document, kernel)
        else:
            code = KernelCode(document.unit(kernel), document)
        return _run(code, spec, replace(options, driver=driver), wishes)


def _run(code: KernelCode, spec: LaunchSpec, options: RunOptions, wishes: _Wishes) -> ExitStatus:
    assert code.document
    unit = code.unit
    out, expect, tolerance, sarif, as_json, with_profile, other_input = wishes
    named = filter(None, [expect, other_input])
    inputs = [*inputs_of(code.document, spec), *named] if out or sarif else []
    file = None
    if out is not None:
        name, out = split_output(out, unit)
        check_output(out, inputs, is_binary=True, as_json=as_json)
        file = buffer_file(name, out, unit)
    if sarif is not None:
        check_output(sarif, inputs, is_binary=False, as_json=as_json)
        if out is not None and _is_one_place(out, sarif):
            raise Error("--out and --sarif name the same place")
    expectation = None if expect is None else read_expectation(expect, unit, tolerance)
    launch = resolve(unit, spec)
    expectation = expectation or recorded_results(unit, spec, launch, tolerance)
    if options.hardware:
        from gbetui.cli.devices import device_report

        report = device_report(code, launch, options)
    else:
        report = simulator_report(unit, execute_showing(code, launch, options))
    if with_profile:
        report = with_profile(code, report)
    if file and report.buffers is not None:
        file.save(report.buffers)
    elif file and report.status is not ExitStatus.INTERRUPTED:
        complain(f"{file.path}: not written, since nothing ran on the device")
    if expectation:
        report = _with_expectation(report, unit, expectation)
    if sarif is not None and report.status is not ExitStatus.INTERRUPTED:
        from gbetui.cli.sarif import write_sarif

        write_sarif(sarif, [*finding_records(unit, report.findings), *report.failures])
    if as_json and report.record:
        say_json(report.record())
    elif report.lines:
        is_taken = is_standard_output(out) or is_standard_output(sarif)
        (complain if is_taken else say)("\n".join(report.lines))
    if report.complaint:
        complain(report.complaint)
    return report.status


def _is_one_place(first: str, second: str) -> bool:
    if is_standard_output(first) or is_standard_output(second):
        return is_standard_output(first) and is_standard_output(second)
    return os.path.realpath(first) == os.path.realpath(second) or is_same_file(first, second)


def _with_expectation(report: Report, unit: Unit, expectation: Expectation) -> Report:
    """A run that left no buffers has not met it."""
    status = max(report.status, ExitStatus.FINDINGS)
    record = report.record
    if report.buffers is None or record is None:
        complaint = f"{expectation.path}: not compared, since the run gave no result"
        return report._replace(status=status, complaint=f"{report.complaint}\n{complaint}".strip())
    found = expectation.compared_with(unit, report.buffers)
    failures = (
        failure_record(unit, UNEXPECTED_RESULT, f"{each.name} differs from {expectation.path}")
        for each in found
        if each.differing
    )
    return report._replace(
        lines=[*report.lines, *expectation_lines(expectation, found)],
        failures=[*report.failures, *failures],
        record=lambda: record() | {"expected": expectation_record(expectation, found)},
        status=status if any(each.differing for each in found) else report.status,
    )
