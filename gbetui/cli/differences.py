"""Buffers that were compared, as lines for people and as records for JSON."""

from collections.abc import Iterator, Sequence

from gbetui.cli.records import Record
from gbetui.cli.reports import json_number
from gbetui.run.comparison import Comparison
from gbetui.run.expectation import RECORDED_SIDES, Expectation

_EXPECTED_SIDES = ("got", "expected")


def comparison_record(comparison: Comparison, sides: tuple[str, str]) -> Record:
    differences = [
        {
            "element": each.element,
            "offset": each.offset,
            sides[0]: json_number(each.simulated.item()),
            sides[1]: json_number(each.device.item()),
        }
        for each in comparison.differences
    ]
    return {
        "verdict": comparison.verdict,
        "ulp": comparison.ulp,
        "differing": comparison.differing,
        "largest_difference": comparison.largest and json_number(comparison.largest),
        "differences": differences,
    }


def expectation_lines(expectation: Expectation, found: Sequence[Comparison]) -> Iterator[str]:
    verdict = "differs from" if any(each.differing for each in found) else "agrees with"
    what = "the buffers recorded in " if expectation.is_recorded else ""
    yield f"\nthe run {verdict} {what}{expectation.path}; {expectation.tolerance}"
    sides = RECORDED_SIDES if expectation.is_recorded else _EXPECTED_SIDES
    for comparison in found:
        yield from (f"  {line}" for line in comparison.lines(sides))


def expectation_record(expectation: Expectation, found: Sequence[Comparison]) -> Record:
    return {
        "file": expectation.path,
        "agrees": not any(each.differing for each in found),
        "tolerance": expectation.tolerance._asdict(),
        "buffers": {each.name: comparison_record(each, _EXPECTED_SIDES) for each in found},
    }
