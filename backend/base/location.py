"""Places in a user's files."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Location:
    """Lines and columns count from 1; 0 means unknown."""

    file: str
    line: int = 0
    column: int = 0

    def __str__(self) -> str:
        numbers = [str(number) for number in (self.line, self.column) if number and self.line]
        return ":".join([self.file, *numbers])
