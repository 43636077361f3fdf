"""Findings and errors, as lines for people and as records for JSON."""

from backend.base.errors import Error
from backend.base.findings import Finding
from backend.base.location import Location

Record = dict[str, object]


def location_record(location: Location | None) -> Record:
    place = location or Location("")
    return {"file": place.file or None, "line": place.line or None, "column": place.column or None}


def error_record(error: Error) -> Record:
    return {"message": error.message, **location_record(error.location), "detail": error.detail}


def finding_record(finding: Finding, kernel: str, offset: int | None) -> Record:
    return {
        "kernel": kernel,
        "rule": finding.rule,
        "message": finding.message,
        **location_record(finding.location),
        "offset": offset,
        "operand": finding.operand,
        "bytes": finding.bytes_at_fault,
        "suggestion": finding.suggestion,
        "confirmed": finding.confirmed,
        "count": finding.count,
        "work_item": getattr(finding, "work_item", None),  # only a run's findings have one
    }


def finding_line(finding: Finding, path: str, kernel: str, offset: int | None) -> str:
    """Code with no source lines is placed by its kernel and offset."""
    if finding.location and finding.line:
        place = f"{finding.location.file}:{finding.line}"
    else:
        place = f"{path}: {kernel}" + ("" if offset is None else f"+0x{offset:04x}")
    line = f"{place}: {finding.rule}: {finding.message}"
    if finding.count > 1:
        line += f" ({finding.count:,} times)"
    if not finding.confirmed and "unconfirmed" not in finding.message:
        line += " (unconfirmed rule)"
    return line
