"""A run's result, as lines for people and as records for JSON."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from backend.abi.triples import Array
from backend.base.errors import Finding
from gbetui.cli.output import ExitStatus
from gbetui.cli.records import Record, finding_lines, finding_records
from gbetui.document.model import Unit
from gbetui.run.buffers import UNDEFINED, Buffer, format_number
from gbetui.run.result import Result

_SHOWN_ELEMENTS = 8
_MAX_JSON_ELEMENTS = 1 << 16


class Report(NamedTuple):
    lines: Sequence[str]
    record: Callable[[], Record] | None  # made on demand, since it lists the buffers
    status: ExitStatus
    buffers: list[Buffer] | None = None  # None if the run gave no result
    findings: Sequence[Finding] = ()
    complaint: str = ""  # for standard error
    result: Result | None = None
    failures: Sequence[Record] = ()  # of --expect and --baseline, in the form of findings


def simulator_report(unit: Unit, result: Result) -> Report:
    findings = [*unit.findings, *result.findings]
    is_stopped = result.ending == "stopped"
    is_clean = not findings and result.ending == "finished"
    status = ExitStatus.CLEAN if is_clean else ExitStatus.FINDINGS
    return Report(
        [*report_lines(unit, result)],
        lambda: {**run_record(unit, result), "errors": []},
        ExitStatus.INTERRUPTED if is_stopped else status,
        None if is_stopped else result.buffers,
        findings,
        result=result,
    )


def report_lines(unit: Unit, result: Result) -> Iterator[str]:
    yield f"{unit.name}, SIMD{unit.build.simd}: {result.headline}"
    if result.undefined:
        yield UNDEFINED
    yield from launch_lines(result)
    for buffer in result.buffers:
        yield f"\n{buffer.name}: {buffer.summary}"
        yield from buffer_lines(buffer)
    if result.output:
        yield "\nprintf:\n" + result.output.removesuffix("\n")
    if lines := finding_lines(unit, [*unit.findings, *result.findings]):
        yield from ["", *lines]


def launch_lines(result: Result) -> Iterator[str]:
    if result.launch.file:
        yield f"launch: {result.launch.file}"
    if str(result.launch.inferred):
        yield f"inferred: {result.launch.inferred}"
    yield from (f"note: {note}" for note in result.notes)


def run_record(unit: Unit, result: Result) -> Record:
    return {
        "kernel": unit.name,
        "simd": unit.build.simd,
        "simulated": result.simulated,
        "undefined": result.undefined,
        "ending": result.ending,
        "instructions": result.instructions,
        **launch_record(result),
        "notes": result.notes,
        "buffers": {buffer.name: buffer_record(buffer) for buffer in result.buffers},
        "output": result.output,
        "findings": finding_records(unit, [*unit.findings, *result.findings]),
    }


def launch_record(result: Result) -> Record:
    spec = result.launch.spec
    return {
        "launch": {
            "file": result.launch.file,
            "global": spec.global_size,
            "local": spec.local_size,
            "offset": spec.offset,
            "arguments": spec.arguments,
            "registers": spec.registers,
        },
        "inferred": [*result.launch.inferred.options()],
    }


def buffer_lines(buffer: Buffer) -> Iterator[str]:
    """A few elements, from near the first that changed."""
    size = buffer.after.size
    if not size:
        return
    length = size if buffer.after.nbytes <= 32 else _SHOWN_ELEMENTS
    start = buffer.first_change // length * length
    places = range(start, min(start + length, size))
    rows = {"before": [format_number(buffer.before.flat[n]) for n in places]}
    if buffer.change_count:
        rows["after"] = [format_number(buffer.after.flat[n]) for n in places]
    width = max((len(text) for row in rows.values() for text in row), default=0)
    for label, row in rows.items():
        more = "  ..." if places.stop < size else ""
        numbers = "  ".join(text.rjust(width) for text in row)
        yield f"  {label if buffer.change_count else '':<6} [{start}]  {numbers}{more}"


def buffer_record(buffer: Buffer) -> Record:
    record: Record = {
        "dtype": buffer.after.dtype.name,
        "size": buffer.after.size,
        "changed": buffer.change_count,
        "before": _json_numbers(buffer.before),
        "after": _json_numbers(buffer.after),
    }
    if image := buffer.image:
        format = {"order": image.order, "type": image.type}
        record["image"] = {"kind": image.kind, "extents": image.extents, **format}
    return record


def _json_numbers(array: Array) -> list[object] | None:
    if array.size > _MAX_JSON_ELEMENTS or array.dtype.kind not in "iufb":
        return None
    return [*map(json_number, array.reshape(-1).tolist())]


def json_number(number: float) -> object:
    """JSON has no NaN and no infinity, so these become strings."""
    return number if math.isfinite(number) else str(number)
