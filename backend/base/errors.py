"""What can go wrong, by whose fault it is."""

from backend.base.location import Location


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
