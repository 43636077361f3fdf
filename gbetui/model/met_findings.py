"""The findings that the debugger has come to. Going back in time does not take them away."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from backend.base.errors import Finding

if TYPE_CHECKING:
    from gbetui.model.debug_state import DebugState


class MetFindings:
    def __init__(self) -> None:
        self._findings: dict[Hashable, Finding] = {}

    def __bool__(self) -> bool:
        return bool(self._findings)

    def clear(self) -> None:
        self._findings.clear()

    def add(self, state: DebugState) -> bool:
        """Whether anything is new. A stop lies before its findings, so the run lacks them still."""
        before = {**self._findings}
        for finding in (*state.stop.findings, *state.findings):
            key = _key(finding)
            if key not in self._findings or finding.count > self._findings[key].count:
                # A position before allocation is none in the final code.
                placed = finding if state.code.words else replace(finding, instruction=None)
                self._findings[key] = placed
        return before != self._findings

    def after(self, known: Sequence[Finding]) -> list[Finding]:
        """Those, and then the ones that are not among them."""
        keys = {*map(_key, known), *((each.rule, each.location, None) for each in known)}
        return [*known, *(each for each in self._findings.values() if _key(each) not in keys)]


def _key(finding: Finding) -> Hashable:
    return finding.rule, finding.location, finding.instruction
