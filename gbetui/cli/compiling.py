"""Commands that run nothing: `dump`, `build` and `export`."""

from collections.abc import Sequence
from pathlib import Path

from backend.base.errors import Error
from backend.base.wording import counted
from gbetui.cli.checking import resource_record
from gbetui.cli.files import check_output, is_standard_output, open_and_warn, writing_output
from gbetui.cli.options import given_sim_file
from gbetui.cli.output import ExitStatus, complain, say, say_json
from gbetui.cli.records import (
    Record,
    error_record,
    finding_lines,
    finding_records,
    line_record,
    report_error,
)
from gbetui.document.dumps import stage_lines
from gbetui.document.model import Unit, zebin_of
from gbetui.document.resources import busiest_spill_line, resources_of
from gbetui.document.settings import Settings
from gbetui.run.outputs import inputs_of
from gbetui.run.spec import LaunchSpec


def dump_stage(
    path: str, kernel: str | None, settings: Settings, stage: str, as_json: bool
) -> ExitStatus:
    document = open_and_warn(path, settings)
    # An assembly file holds one kernel, and all kernels share the source.
    units = [document.unit(kernel)] if stage == "asm" else document.select(kernel)
    units = units[:1] if stage == "source" else units
    records: list[Record] = []
    errors = []
    for unit in units:
        try:
            lines = stage_lines(document, unit, stage)
        except Error as error:
            if error is not unit.build.error:
                raise
            errors.append(error)
            continue
        if as_json:
            rows = [line_record(*line) for line in lines]
            records.append({"name": unit.name, "simd": unit.build.simd, "lines": rows})
        else:
            comment = ";" if stage == "llvm" else "//"
            heading = [f"{comment} kernel {unit.name}"] if len(units) > 1 else []
            say("\n".join([*heading, *(line.text for line in lines), ""]))
    if as_json:
        say_json({"stage": stage, "kernels": records, "errors": [*map(error_record, errors)]})
    return max(map(report_error, errors), default=ExitStatus.CLEAN)


def build_file(
    path: str,
    kernel: str | None,
    settings: Settings,
    out: str,
    force: bool,
    as_json: bool,
) -> ExitStatus:
    document = open_and_warn(path, settings)
    units = document.select(kernel)
    inputs = inputs_of(document, LaunchSpec(file=given_sim_file()))
    check_output(out, inputs, is_binary=True, as_json=as_json)
    for unit in units:
        if unit.build.error:
            raise unit.build.error
    lines = [line for unit in units for line in finding_lines(unit, unit.findings)]
    refused = bool(lines) and not force
    if not refused:
        with writing_output(out) as file:
            is_whole = document.binary and len(units) == len(document.units)
            file.write(document.binary if is_whole else zebin_of(units))
    for unit in units:
        _warn_of_spills(unit)
    if as_json:
        say_json({**_verdict(units), "written": None if refused else out, "errors": []})
    elif lines:
        can_force = all(word.data for unit in units for word in unit.words)
        refusal = "not written; --force writes it" if can_force else "not written"
        outcome = refusal if refused else "written by force"
        complain("\n".join([*lines, f"{out}: the code breaks a rule: {outcome}"]))
    if not refused and any(unit.interface is None for unit in units):
        complain(f"{out}: the code has no header, so it became a kernel without parameters")
    return ExitStatus.FINDINGS if refused else ExitStatus.CLEAN


def _warn_of_spills(unit: Unit) -> None:
    used = resources_of(unit)
    if used.spills:
        place = busiest_spill_line(unit) or unit.path
        amount = f"{used.spilled_bytes:,} bytes a thread to scratch memory at SIMD{used.simd}"
        messages = f"{counted(used.spills, 'spill')} and {counted(used.fills, 'fill')}"
        complain(f"{place}: warning: {unit.name} spills {amount}, with {messages}")


def _verdict(units: Sequence[Unit]) -> Record:
    return {
        "target": units[0].target.name,
        "kernels": [unit.name for unit in units if not unit.build.error],
        "findings": [record for unit in units for record in finding_records(unit, unit.findings)],
        "resources": [*map(resource_record, units)],
    }


def export_file(
    path: str, kernel: str | None, settings: Settings, out: str, as_json: bool
) -> ExitStatus:
    """A kernel that failed is written as far as it came, since that is worth showing to others."""
    from gbetui.views.export.page import html_page

    document = open_and_warn(path, settings)
    units = document.select(kernel)
    inputs = inputs_of(document, LaunchSpec(file=given_sim_file()))
    check_output(out, inputs, is_binary=False, as_json=as_json)
    data = html_page(document, units).encode()
    with writing_output(out) as file:
        file.write(data)
    errors = [unit.build.error for unit in units if unit.build.error]
    if as_json:
        written = {"path": out, "size": len(data), "kernels": [unit.name for unit in units]}
        say_json({**written, "errors": [*map(error_record, errors)]})
    elif Path(out).is_file() and not is_standard_output(out):  # never into the page itself
        say(f"{out}: {counted(len(units), 'kernel')}, {counted(len(data), 'byte')}")
    return max(map(report_error, errors), default=ExitStatus.CLEAN)
