"""`gbetui check`, and `gbetui build`, which checks before it writes."""

from collections.abc import Iterable, Sequence
from itertools import groupby

from backend.base.findings import Finding
from backend.base.wording import counted
from gbetui.cli.errors import report_error
from gbetui.cli.files import open_and_warn
from gbetui.cli.output import Status, complain, say, say_json
from gbetui.cli.records import Record, error_record, finding_line, finding_record
from gbetui.cli.writing import check_output, writing_output
from gbetui.document.model import Unit, zebin_of
from gbetui.document.settings import Settings
from gbetui.run.outputs import inputs_of
from gbetui.run.request import Request


def check_file(path: str, kernel: str | None, settings: Settings, as_json: bool) -> Status:
    units = open_and_warn(path, settings).select(kernel)
    errors = [unit.build.error for unit in units if unit.build.error]
    count = sum(len(unit.findings) for unit in units)
    if as_json:
        say_json({**_verdict(units), "errors": [*map(error_record, errors)]})
    elif count:
        say("\n".join(line for unit in units for line in finding_lines(unit, unit.findings)))
    elif not errors:
        checked = counted(sum(len(unit.instructions) for unit in units), "instruction")
        complain(f"{path}: {checked} checked for {units[0].target.name}, no findings")
    return max([*map(report_error, errors), Status.FINDINGS if count else Status.CLEAN])


def build_file(
    path: str,
    kernel: str | None,
    settings: Settings,
    sim_file: str | None,
    out: str,
    force: bool,
    as_json: bool,
) -> Status:
    document = open_and_warn(path, settings)
    units = document.select(kernel)
    inputs = inputs_of(document, Request(file=sim_file))
    check_output(out, inputs, is_binary=True, as_json=as_json)
    for unit in units:
        if unit.build.error:
            raise unit.build.error
    lines = [line for unit in units for line in finding_lines(unit, unit.findings)]
    refused = bool(lines) and not force
    if not refused:
        with writing_output(out) as file:
            file.write(zebin_of(units))
    if as_json:
        say_json({**_verdict(units), "written": None if refused else out, "errors": []})
    elif lines:
        can_force = all(word.data for unit in units for word in unit.words)
        outcome = (
            "not written" + "; --force writes it" * can_force if refused else "written by force"
        )
        complain("\n".join([*lines, f"{out}: the code breaks a rule: {outcome}"]))
    if not refused and any(unit.interface is None for unit in units):
        complain(f"{out}: the code has no header, so it became a kernel without parameters")
    return Status.FINDINGS if refused else Status.CLEAN


def finding_lines(unit: Unit, findings: Iterable[Finding]) -> list[str]:
    """The findings of one instruction share their legal form, which follows the last of them."""
    lines = []
    for (_, legal), group in groupby(findings, lambda each: (each.instruction, each.suggestion)):
        lines += [finding_line(each, unit.path, unit.name, _offset(unit, each)) for each in group]
        if legal:
            lines.append("    legal: " + legal.replace("\n", "\n           "))
    return lines


def finding_records(unit: Unit, findings: Iterable[Finding]) -> list[Record]:
    return [finding_record(each, unit.name, _offset(unit, each)) for each in findings]


def _offset(unit: Unit, finding: Finding) -> int | None:
    return None if finding.instruction is None else unit.words[finding.instruction].offset


def _verdict(units: Sequence[Unit]) -> Record:
    return {
        "target": units[0].target.name,
        "kernels": [unit.name for unit in units if not unit.build.error],
        "findings": [record for unit in units for record in finding_records(unit, unit.findings)],
    }
