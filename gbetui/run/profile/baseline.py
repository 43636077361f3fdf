"""Comparing a profile's totals with those that `gbetui profile --json` printed earlier."""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple

from backend.base.errors import Error, Location
from backend.base.reading import decode_text, read_bytes
from backend.base.wording import listed, one_of
from gbetui.run.profile.data import COST_NAMES, Costs

VERSION = 1  # of the JSON that can be read
COMPARED = (
    "instructions",
    "messages",
    "scratch_messages",
    "cache_lines",
    "bank_conflicts",
    "atomic_conflicts",
    "estimated_cycles",
)


class Change(NamedTuple):
    name: str  # a field of Costs
    before: float
    after: int
    is_regression: bool

    @property
    def share(self) -> float | None:
        """None if it rose from nothing."""
        if not self.before:
            return None if self.after else 0.0
        return self.after / self.before - 1


@dataclass(frozen=True)
class Baseline:
    path: str
    totals: Mapping[str, float]
    record: Mapping[str, Any]  # the whole file

    def changes(self, totals: Costs, threshold: Fraction) -> list[Change]:
        changes = []
        for name, before in self.totals.items():
            after = getattr(totals, name)
            changes.append(Change(name, before, after, after > Fraction(before) * (1 + threshold)))
        return changes


def read_baseline(path: str) -> Baseline:
    """A total that the file leaves out is not compared."""
    place = Location(path)
    record = _read_json(path)
    totals = record.get("totals") if isinstance(record, dict) else None
    if not isinstance(totals, dict):
        raise Error("the baseline has no totals; make one with `gbetui profile --json`", place)
    if (version := record.get("version", VERSION)) != VERSION:
        raise Error(f"the baseline is of version {version!r}; this gbetui reads {VERSION}", place)
    if record.get("complete") is False:
        raise Error("the baseline is of a run that did not finish", place)
    is_handwritten = "complete" not in record  # then each total is there to be compared
    names = totals if is_handwritten else COMPARED
    for name in names:
        if name not in COST_NAMES:
            choices = f"The totals are {listed(COST_NAMES, 'and')}."
            raise Error(f"the baseline has the unknown total {name!r}", place, choices)
    known = {name: totals[name] for name in names if totals.get(name) is not None}
    if not known:
        raise Error(f"the baseline's totals have none of {one_of(COMPARED)}", place)
    for name, value in known.items():
        if type(value) not in (int, float) or not 0 <= value < math.inf:
            raise Error(f"the baseline's total of {name} is not a number from 0 up", place)
    return Baseline(path, known, record)


def _read_json(path: str) -> Any:
    text = decode_text(read_bytes(Path(path)))
    if text is None or not text.strip():
        problem = "not text" if text is None else "empty"
        raise Error(f"the baseline is {problem}", Location(path))
    try:
        return json.loads(text)
    except json.JSONDecodeError as problem:
        place = Location(path, problem.lineno, problem.colno)
        raise Error(f"the baseline is not JSON: {problem.msg}", place) from None
    except (ValueError, RecursionError):
        raise Error("the baseline's JSON is too long or too deep", Location(path)) from None
