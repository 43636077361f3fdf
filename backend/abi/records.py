"""Named values from a file that anyone may have edited, checked as they are read."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from enum import StrEnum
from typing import TypeVar

from backend.abi.interface import Environment, SamplerBinding
from backend.abi.samplers import AddressingMode, FilterMode, Sampler
from backend.abi.signature import (
    ImageAccess,
    ImageKind,
    ImageType,
    Parameter,
    ParameterKind,
    TexelValues,
)
from backend.base.errors import Error, Location, UnsupportedError

Value = str | list["Value"] | dict[str, "Value"]
E = TypeVar("E", bound=StrEnum)

_INTEGER = re.compile(r"-?(?:0[xX][0-9a-fA-F]{1,16}|[0-9]{1,19})")
_PLAIN_TEXT = re.compile(r"[\w.*,-]+", re.ASCII)
_PAIR = re.compile(r'\s+(\w+)=("(?:[^"\\]|\\.)*+"|[^\s"]+)')
_TITLE = re.compile(r"\w+")
_FLAGS = {"true": True, "false": False}


class Record:
    """A getter without a default demands its key."""

    def __init__(self, title: str, values: Mapping[str, Value], location: Location) -> None:
        self.title = title
        self.location = location
        self._values = values
        self._asked: set[str] = set()

    def __contains__(self, key: str) -> bool:
        return key in self._values

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def holds_list(self, key: str) -> bool:
        return isinstance(self._values.get(key), list)

    def error(self, problem: str) -> Error:
        return Error(f"{self.title}: {problem}", self.location)

    def text(self, key: str, default: str | None = None) -> str:
        self._asked.add(key)
        value = self._values.get(key, default)
        if not isinstance(value, str):
            raise self.error(f"{key} is {'missing' if value is None else 'not a single value'}")
        return value

    def integer(self, key: str, default: int | None = None) -> int:
        return self._integer(key, self.text(key, None if default is None else str(default)))

    def integers(self, key: str) -> tuple[int, ...]:
        """A list, or numbers with commas between them. Empty if the key is missing."""
        self._asked.add(key)
        value = self._values.get(key, [])
        items = value.split(",") if isinstance(value, str) else value
        return tuple(self._integer(key, item) for item in items)

    def _integer(self, key: str, value: Value) -> int:
        if not (isinstance(value, str) and _INTEGER.fullmatch(value)):
            raise self.error(f"{key} is not an integer")
        return int(value, 16 if "x" in value.lower() else 10)

    def flag(self, key: str, default: bool = False) -> bool:
        word = self.text(key, str(default).lower())
        if word not in _FLAGS:
            raise self.error(f"{key} is true or false, not {word[:40]!r}")
        return _FLAGS[word]

    def choice(self, key: str, choices: type[E]) -> E:
        word = self.text(key)
        if word not in list(choices):
            raise self.error(f"{key} is one of {', '.join(choices)}, not {word[:40]!r}")
        return choices(word)

    def record(self, key: str) -> "Record":
        return self._child(key, self._values.get(key, {}))

    def records(self, key: str) -> list["Record"]:
        items = self._values.get(key) or []
        if not isinstance(items, list):
            raise self.error(f"{key} is not a list")
        return [self._child(f"{key}[{number}]", item) for number, item in enumerate(items)]

    def _child(self, name: str, value: Value) -> "Record":
        if not isinstance(value, dict):
            raise self.error(f"{name} holds no keys and values")
        return Record(f"{self.title} {name}", value, self.location)

    def refuse_other_keys(self) -> None:
        """A misspelt key must not pass for a missing one."""
        for key in self._values:
            if key not in self._asked:
                raise self.error(f"unknown key {key[:40]!r}")


def format_record(title: str, **values: str | int | bool | None) -> str:
    """One line: `title key=value ...`, without the keys whose value is None."""
    pairs = (f"{key}={_format_value(value)}" for key, value in values.items() if value is not None)
    return " ".join([title, *pairs])


def _format_value(value: str | int | bool) -> str:
    is_plain = isinstance(value, str) and _PLAIN_TEXT.fullmatch(value)
    return str(value) if is_plain else json.dumps(value)


def parse_record(line: str, location: Location) -> Record:
    line = line.strip()
    title = _TITLE.match(line)
    values: dict[str, Value] = {}
    record = Record(title[0][:40] if title else "this line", values, location)
    position = title.end() if title else 0
    while position < len(line):
        pair = _PAIR.match(line, position)
        if pair is None:
            raise record.error(f"expected key=value, found {line[position:].strip()[:20]!r}")
        key, value = pair.groups()
        if key in values:
            raise record.error(f"{key[:40]} is given twice")
        try:
            values[key] = json.loads(value) if value.startswith('"') else value
        except ValueError:
            raise record.error(f"the text of {key[:40]} has a bad escape") from None
        position = pair.end()
    return record


# A parameter as a line of text. Listings and zebins both store their signatures so.


def format_parameter(parameter: Parameter) -> str:
    image = parameter.image
    return format_record(
        "parameter",
        name=parameter.name,
        kind=parameter.kind,
        type=parameter.type_name or None,
        dtype=parameter.dtype,
        components=parameter.components if parameter.components != 1 else None,
        size=parameter.size,
        alignment=parameter.alignment,
        read_only=parameter.read_only or None,
        image=image.kind if image else None,
        access=image.access if image else None,
        depth=True if image and image.is_depth else None,
        values=image.values if image else None,
    )


def read_parameter(record: Record) -> Parameter:
    name = record.text("name")
    kind = record.choice("kind", ParameterKind)
    return Parameter(
        name,
        kind,
        record.text("type", ""),
        record.text("dtype", "") or None,
        record.integer("components", 1),
        record.integer("size", 0),
        record.integer("alignment", 1),
        record.flag("read_only"),
        image=_read_image_type(record) if kind is ParameterKind.IMAGE else None,
    )


def _read_image_type(record: Record) -> ImageType:
    return ImageType(
        record.choice("image", ImageKind),
        record.choice("access", ImageAccess),
        record.flag("depth"),
        record.choice("values", TexelValues) if "values" in record else None,
    )


def format_sampler(binding: SamplerBinding) -> str:
    source = binding.source
    if isinstance(source, int):
        return format_record("sampler", index=binding.index, parameter=source)
    return format_record(
        "sampler",
        index=binding.index,
        addressing=source.addressing,
        filter=source.filter,
        normalized=source.normalized,
    )


def read_sampler(record: Record) -> SamplerBinding:
    if "parameter" in record:
        return SamplerBinding(record.integer("index"), record.integer("parameter"))
    addressing = record.choice("addressing", AddressingMode)
    constant = Sampler(addressing, record.choice("filter", FilterMode), record.flag("normalized"))
    return SamplerBinding(record.integer("index"), constant)


def require_version(what: str, found: str, known: int, location: Location) -> None:
    if found != str(known):
        message = f"{what} has version {found[:20]!r}, and this gbetui reads version {known}"
        raise UnsupportedError(message, location)


# The keys of `execution_env` that gbetui carries from a binary to the driver unchanged.

# A kernel's interface or its target has a field for each of these.
_INTERPRETED_KEYS = frozenset(
    {
        "simd_size",
        "grf_count",
        "slm_size",
        "barrier_count",
        "required_work_group_size",
        "inline_data_payload_size",
        "offset_to_skip_per_thread_data_load",
    }
)
_KEY = re.compile(r"\w+", re.ASCII)
_VALUE = re.compile(r"[\w-]+(,[\w-]+)*", re.ASCII)


def read_environment(record: Record) -> Environment:
    return tuple(_setting(record, key) for key in sorted(set(record) - _INTERPRETED_KEYS))


def carried_environment(record: Record) -> Environment:
    """Without the values of other shapes, which only a later compiler can have written."""
    settings = []
    for key in sorted(set(record) - _INTERPRETED_KEYS):
        with suppress(Error):
            settings.append(_setting(record, key))
    return tuple(settings)


def _setting(record: Record, key: str) -> tuple[str, str]:
    """A list becomes numbers with commas between them."""
    value = ",".join(map(str, record.integers(key))) if record.holds_list(key) else record.text(key)
    if not (_KEY.fullmatch(key) and _VALUE.fullmatch(value)):
        raise record.error(f"{key[:40]!r} needs a word, a number or a list of numbers")
    return key, value
