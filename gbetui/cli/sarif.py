"""Findings as SARIF 2.1.0, which code hosts and editors show beside the source."""

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any
from urllib.parse import quote

from backend.isa.rules import RULES
from backend.sim import control
from gbetui.cli.files import writing_output
from gbetui.cli.records import REGRESSION, UNEXPECTED_RESULT

_SCHEMA = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)
_PROPERTIES = ("offset", "operand", "suggestion", "work_item")
_CHECKS = {
    control.OUT_OF_BOUNDS: "An access lies outside its buffer or variable.",
    control.MISALIGNED: "A message drops the low bits of an address.",
    control.BARRIER_DIVERGENCE: "Only some work-items of a group reach a barrier.",
    control.LOST_CHANNELS: "A thread ends while some of its lanes wait at another place.",
    control.PRINTF_FORMAT: "A conversion of printf does not fit its argument.",
    control.PRINTF_LOST: "The output is more than printf can hold.",
    control.DATA_RACE: "Two work-items reach one place, with a write and nothing to order them.",
    control.UNINITIALIZED: "A value is used that was never set.",
    control.ASYNC_COPY: "A copy is never waited for, or an event belongs to no copy.",
    control.ACCESS_MODE: "A read-only buffer is written, or a write-only one is read.",
    UNEXPECTED_RESULT: "A buffer differs from the values that were expected.",
    REGRESSION: "A cost has risen past the baseline's by more than the threshold.",
}

Json = Mapping[str, Any]


def write_sarif(out: str, findings: Sequence[Json], errors: Sequence[Json] = ()) -> None:
    """Takes the records of `--json`. `out` is a path, or - for standard output."""
    rules = [*dict.fromkeys(each["rule"] for each in findings)]
    driver = {"name": "gbetui", "version": version("gbetui"), "rules": [*map(_rule, rules)]}
    invocation = {
        "executionSuccessful": not errors,
        "toolExecutionNotifications": [*_notifications(errors)],
    }
    run = {
        "tool": {"driver": driver},
        "invocations": [invocation],
        "results": [_result(each, rules.index(each["rule"])) for each in findings],
    }
    log = {"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}
    with writing_output(out) as file:
        file.write(json.dumps(log, indent=2).encode() + b"\n")


def _rule(name: str) -> Json:
    summary = RULES[name].statement if name in RULES else _CHECKS.get(name)
    return {"id": name, "shortDescription": _message(summary)} if summary else {"id": name}


def _result(finding: Json, rule_index: int) -> Json:
    """Code without source lines is placed by its own file and its kernel."""
    location = _location(finding.get("file") or finding.get("input"), finding.get("line"))
    if kernel := finding.get("kernel"):
        location["logicalLocations"] = [{"name": kernel, "kind": "function"}]
    result = {
        "ruleId": finding["rule"],
        "ruleIndex": rule_index,
        "level": "error" if finding.get("confirmed", True) else "warning",
        "message": _message(finding["message"]),
        "locations": [location],
        "occurrenceCount": finding.get("count", 1),
        "properties": {key: finding[key] for key in _PROPERTIES if finding.get(key) is not None},
    }
    if (other := finding.get("other")) and other["file"]:
        related = _location(other["file"], other["line"])
        result["relatedLocations"] = [related | {"message": _message(other["text"])}]
    return result


def _notifications(errors: Iterable[Json]) -> Iterable[Json]:
    for error in errors:
        locations = [_location(error["file"], error["line"])] if error["file"] else []
        yield {"level": "error", "message": _message(error["message"]), "locations": locations}


def _location(file: str | None, line: int | None) -> dict[str, Any]:
    """Without a column: ours count bytes, and SARIF's count characters."""
    if not file:
        return {}
    region = {"region": {"startLine": line}} if line else {}
    return {"physicalLocation": {"artifactLocation": {"uri": _uri(file)}, **region}}


def _uri(file: str) -> str:
    """Relative inside the working folder, since a code host knows files by that name."""
    path = Path(os.path.abspath(file))
    if not path.is_relative_to(Path.cwd()):
        return path.as_uri()
    return quote(os.fsencode(path.relative_to(Path.cwd())))


def _message(text: str) -> Json:
    """In SARIF, single braces hold a placeholder."""
    return {"text": text.replace("{", "{{").replace("}", "}}")}
