"""Errors and findings, and the places that they name."""

from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True)
class Location:
    """A place in a user's file. Lines and columns count from 1; 0 means unknown."""

    file: str
    line: int = 0
    column: int = 0

    def __str__(self) -> str:
        numbers = [str(number) for number in (self.line, self.column) if number and self.line]
        return ":".join([self.file, *numbers])


class Error(Exception):
    """Input that cannot be used. The message names the cause, the location the place."""

    def __init__(self, message: str, location: Location | None = None, detail: str = "") -> None:
        super().__init__(message, location, detail)
        self.message = message
        self.location = location
        self.detail = detail  # further lines, such as clang's excerpt of the source

    @property
    def line(self) -> int | None:
        return self.location.line or None if self.location else None

    def __str__(self) -> str:
        headline = f"{self.location}: {self.message}" if self.location else self.message
        return f"{headline}\n{self.detail}" if self.detail else headline


class UnsupportedError(Error):
    """Valid input that gbetui cannot handle."""


class InternalError(Error):
    """A fault in gbetui itself."""


@dataclass(frozen=True, slots=True)
class Finding:
    """A fault found in a kernel, by the rule checker or during a run."""

    rule: str
    message: str
    location: Location | None = None
    instruction: int | None = None  # its position among the instructions; labels do not count
    operand: str | None = None  # "dst", "src0", "src1" or "src2"
    bytes_at_fault: tuple[int, ...] = ()  # addresses in the operand's register file
    suggestion: str | None = None  # legal assembly to use instead
    confirmed: bool = True  # false for a rule that no public source states
    count: int = 1  # how often a run met this fault
    # Of a fault that lies between two instructions: the position of the second one involved
    other_instruction: int | None = field(default=None, kw_only=True)

    @property
    def line(self) -> int | None:
        return self.location.line or None if self.location else None
