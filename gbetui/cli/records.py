"""Findings and errors, as lines for people and as records for JSON."""

from collections.abc import Iterable
from contextlib import suppress
from itertools import groupby
from typing import TYPE_CHECKING

import click

from backend.base.errors import Error, Finding, InternalError, Location
from backend.base.provenance import Origin
from gbetui.base.failures import as_error, headline
from gbetui.cli.output import ExitStatus, complain, say_json

if TYPE_CHECKING:
    from gbetui.document.model import Unit

Record = dict[str, object]

UNEXPECTED_RESULT = "unexpected-result"
REGRESSION = "regression"


def location_record(location: Location | None) -> Record:
    place = location or Location("")
    return {"file": place.file or None, "line": place.line or None, "column": place.column or None}


def line_record(text: str, origin: Origin | None) -> Record:
    return {"text": text, **location_record(origin.location if origin else None)}


def error_record(error: Error) -> Record:
    return {"message": error.message, **location_record(error.location), "detail": error.detail}


def finding_records(unit: "Unit", findings: Iterable[Finding]) -> list[Record]:
    return [
        {
            "input": unit.path,
            "kernel": unit.name,
            "rule": finding.rule,
            "message": finding.message,
            **location_record(finding.location),
            "offset": _offset(unit, finding),
            "other": _other_record(unit, finding.other_instruction),
            "operand": finding.operand,
            "bytes": finding.bytes_at_fault,
            "suggestion": finding.suggestion,
            "confirmed": finding.confirmed,
            "count": finding.count,
            "work_item": getattr(finding, "work_item", None),  # only a run's findings have one
        }
        for finding in findings
    ]


def failure_record(unit: "Unit", rule: str, message: str, place: Location | None = None) -> Record:
    """Like a finding's, for a comparison that failed. The default place is the kernel's."""
    names = {"input": unit.path, "kernel": unit.name, "rule": rule, "message": message}
    return names | location_record(place or unit.build.location)


def _other_record(unit: "Unit", position: int | None) -> Record | None:
    from backend.isa.printer import format_instruction  # not needed for the app's first frame

    if position is None:
        return None
    instruction = unit.instructions[position]
    record = line_record(format_instruction(instruction), instruction.origin)
    return {**record, "offset": unit.words[position].offset}


def finding_lines(unit: "Unit", findings: Iterable[Finding]) -> list[str]:
    """The findings of one instruction share their legal form, which follows the last of them."""
    lines = []
    for (_, legal), group in groupby(findings, lambda each: (each.instruction, each.suggestion)):
        lines += [_finding_line(unit, finding) for finding in group]
        if legal:
            lines.append("    legal: " + legal.replace("\n", "\n           "))
    return lines


def _finding_line(unit: "Unit", finding: Finding) -> str:
    """Code with no source lines is placed by its kernel and offset."""
    if finding.location and finding.line:
        place = f"{finding.location.file}:{finding.line}"
    else:
        offset = _offset(unit, finding)
        place = f"{unit.path}: {unit.name}" + ("" if offset is None else f"+0x{offset:04x}")
    line = f"{place}: {finding.rule}: {finding.message}"
    if finding.count > 1:
        line += f" ({finding.count:,} times)"
    if not finding.confirmed and "unconfirmed" not in finding.message:
        line += " (unconfirmed rule)"
    return line


def _offset(unit: "Unit", finding: Finding) -> int | None:
    return None if finding.instruction is None else unit.words[finding.instruction].offset


def report_error(error: Error) -> ExitStatus:
    complain(f"{headline(error)}\n{error.detail}")
    return ExitStatus.OUR_FAULT if isinstance(error, InternalError) else ExitStatus.BAD_INPUT


def _usage_hint(failure: click.UsageError) -> str:
    return f"See {failure.ctx.command_path if failure.ctx else 'gbetui'} --help."


def report_failure(failure: Exception, as_json: bool) -> ExitStatus:
    if isinstance(failure, click.ClickException):
        hint = _usage_hint(failure) if isinstance(failure, click.UsageError) else ""
        error = Error(failure.format_message(), detail=hint)
    else:
        error = as_error(failure)
    if as_json:
        with suppress(OSError, click.ClickException):
            say_json({"errors": [error_record(error)]})
    return report_error(error)
