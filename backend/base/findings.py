"""Faults found in a kernel, by the rule checker or during a run."""

from dataclasses import dataclass

from backend.base.location import Location


@dataclass(frozen=True, slots=True)
class Finding:
    rule: str
    message: str
    location: Location | None = None
    instruction: int | None = None  # its position among the instructions; labels do not count
    operand: str | None = None  # "dst", "src0", "src1" or "src2"
    bytes_at_fault: tuple[int, ...] = ()  # addresses in the operand's register file
    suggestion: str | None = None  # legal assembly to use instead
    confirmed: bool = True  # false for a rule that no public source states
    count: int = 1  # how often a run met this fault

    @property
    def line(self) -> int | None:
        return self.location.line or None if self.location else None
