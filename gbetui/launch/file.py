"""Launch files: a request in TOML."""

import os
import tomllib
from pathlib import Path
from typing import Any

from backend.base.errors import Error
from backend.base.files import decode_text, read_bytes
from backend.base.location import Location
from gbetui.launch.request import Request, Sizes
from gbetui.launch.values import array_file

VERSION = 1
_KEYS = ("version", "global", "local", "offset", "step_limit", "arguments", "registers")


def with_file(request: Request) -> Request:
    """The request, with what its launch file adds."""
    if request.file is None:
        return request
    path = Path(request.file)
    try:
        table = tomllib.loads(decode_text(read_bytes(path)) or "")
        return request.over(_request_of(table, path.parent))
    except ValueError as problem:
        raise Error(f"bad launch file: {problem}", Location(request.file)) from None


def _request_of(table: dict[str, Any], folder: Path) -> Request:
    if "version" not in table:
        raise ValueError(f"it must begin with version = {VERSION}")
    if table["version"] != VERSION:
        raise ValueError(f"its version is {table['version']!r}, and gbetui reads {VERSION}")
    for key in table:
        if key not in _KEYS:
            raise ValueError(f"unknown key {key!r}; the keys are {', '.join(_KEYS)}")
    step_limit = table.get("step_limit")
    if step_limit is not None and (type(step_limit) is not int or step_limit < 1):
        raise ValueError("step_limit must be a whole number from 1 up")
    return Request(
        _sizes(table, "global", least=1),
        _sizes(table, "local", least=1),
        _sizes(table, "offset", least=0),
        _values(table, "arguments", folder),
        _values(table, "registers", folder),
        step_limit,
    )


def _sizes(table: dict[str, Any], key: str, least: int) -> Sizes | None:
    if key not in table:
        return None
    sizes = table[key] if isinstance(table[key], list) else [table[key]]
    if not 1 <= len(sizes) <= 3 or any(type(size) is not int or size < least for size in sizes):
        raise ValueError(f"{key} must be one to three whole numbers from {least} up")
    return tuple(sizes)


def _values(table: dict[str, Any], key: str, folder: Path) -> dict[str, str]:
    values = table.get(key, {})
    if not isinstance(values, dict):
        raise ValueError(f"{key} must be a table: [{key}]")
    return {name: _value_text(name, value, folder) for name, value in values.items()}


def _value_text(name: str, value: object, folder: Path) -> str:
    if isinstance(value, str):
        if file := array_file(value):  # it is named relative to the launch file
            return value.removesuffix(file) + os.path.join(folder, file)
        return value
    numbers = value if isinstance(value, list) else [value]
    if not numbers or any(type(number) not in (int, float) for number in numbers):
        raise ValueError(f"{name} must be a number, a list of numbers or a string")
    return ",".join(map(repr, numbers))
