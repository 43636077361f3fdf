"""What a server tells `exec`: a line of JSON for each finding, error or note."""

import json
import os
import threading
from collections.abc import Mapping
from contextlib import suppress
from enum import StrEnum
from pathlib import Path
from typing import Any, NamedTuple

from backend.base.errors import Error, InternalError, Location
from gbetui.host.settings import locked


class Topic(StrEnum):
    STARTED = "started"
    ENDED = "ended"
    FIRST_LAUNCH = "first launch"  # of a kernel
    FINDING = "finding"
    FAILED_CALL = "failed call"  # the program got an error code
    ERROR = "error"  # something that gbetui could not do
    NOTE = "note"


class Report(NamedTuple):
    topic: Topic
    fields: dict[str, Any]

    @classmethod
    def from_line(cls, line: bytes) -> "Report":
        topic, fields = json.loads(line)
        return cls(Topic(topic), fields)


def place_fields(location: Location | None) -> dict[str, object]:
    place = location or Location("")
    return {"file": place.file or None, "line": place.line or None, "column": place.column or None}


def error_fields(error: Error) -> dict[str, object]:
    fields = {"message": error.message, **place_fields(error.location), "detail": error.detail}
    return fields | {"internal": isinstance(error, InternalError)}


class Reporter:
    def __init__(self, pipe: Path) -> None:
        """Raises OSError if `exec` has ended."""
        self.descriptor = os.open(pipe, os.O_WRONLY | os.O_NONBLOCK)
        os.set_blocking(self.descriptor, True)
        self._lock = threading.RLock()

    def send(self, topic: Topic, fields: Mapping[str, object] | None = None) -> None:
        # A line that a killed server left unfinished must not spoil the next one.
        unsent = b"\n" + json.dumps([topic, fields or {}]).encode() + b"\n"
        with self._lock, locked(self.descriptor), suppress(BrokenPipeError):
            while unsent:
                unsent = unsent[os.write(self.descriptor, unsent) :]

    def note(self, text: str) -> None:
        self.send(Topic.NOTE, {"message": text})

    def error(self, error: Error, **context: object) -> None:
        self.send(Topic.ERROR, error_fields(error) | context)
