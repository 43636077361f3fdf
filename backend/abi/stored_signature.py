"""A parameter as a line of text. Listings and zebins both store their signatures so."""

from backend.abi.records import Record, format_record
from backend.abi.signature import Parameter, ParameterKind
from backend.base.errors import UnsupportedError
from backend.base.location import Location


def format_parameter(parameter: Parameter) -> str:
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
    )


def read_parameter(record: Record) -> Parameter:
    return Parameter(
        record.text("name"),
        record.choice("kind", ParameterKind),
        record.text("type", ""),
        record.text("dtype", "") or None,
        record.integer("components", 1),
        record.integer("size", 0),
        record.integer("alignment", 1),
        record.flag("read_only"),
    )


def require_version(what: str, found: str, known: int, location: Location) -> None:
    if found != str(known):
        message = f"{what} has version {found[:20]!r}, and this gbetui reads version {known}"
        raise UnsupportedError(message, location)
