"""Errors that know which part of a launch is at fault."""

from backend.base.errors import Error
from gbetui.run.request import Key


class LaunchError(Error):
    """A form marks the field of `key`, and a launch file names its line."""

    def __init__(self, key: Key, message: str) -> None:
        super().__init__(message)
        self.key = key
