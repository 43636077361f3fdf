"""`capture.toml`, which makes a folder a captured launch and says what happened in it."""

import os
from pathlib import Path
from typing import NamedTuple

from backend.base.errors import Error, Location
from backend.base.reading import decode_text, read_bytes

RECORD_NAME = "capture.toml"
VERSION = 1
UNFINISHED = "unfinished"  # the ending of a launch during which its program ended


class CaptureRecord(NamedTuple):
    number: int = 0
    kernel: str = ""
    program: str = ""  # the file to open, from the folder. Its launch file is beside it
    range: str = ""  # for people
    ending: str = UNFINISHED
    findings: tuple[str, ...] = ()


def read_record(folder: str) -> CaptureRecord:
    import tomllib  # the commands start without it

    path = os.path.join(folder, RECORD_NAME)

    def damaged(cause: str) -> Error:
        return Error(f"bad capture: {cause}", Location(path))

    try:
        table = tomllib.loads(decode_text(read_bytes(Path(path))) or "")
    except (ValueError, RecursionError) as problem:
        raise damaged(str(problem)) from None
    if table.get("version") != VERSION:
        raise damaged(f"its version is {table.get('version')!r}, and gbetui reads {VERSION}")
    if isinstance(findings := table.get("findings"), list):
        table["findings"] = tuple(map(str, findings))
    for key, default in CaptureRecord._field_defaults.items():
        if type(table.get(key)) is not type(default):
            raise damaged(f"{key} is missing, or has the wrong type")
    return CaptureRecord(**{key: table[key] for key in CaptureRecord._fields})
