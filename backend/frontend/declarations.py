"""What debug information says about the things that live in memory."""

import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

from backend.frontend.llvm.metadata import Metadata
from backend.frontend.llvm.module import Module
from backend.frontend.llvm.source_types import (
    Member,
    dimensions_of,
    members_of,
    required_bytes,
    size_of,
)
from backend.frontend.llvm.syntax import Statement
from backend.frontend.llvm.tokens import plain_name

_DECLARE = re.compile(r"\s*#dbg_declare\(ptr (%[\w.]+), (!\d+),")
_ATTACHED = re.compile(r"!dbg (!\d+)")
_MAX_MEMBERS = 1024
_MAX_STRUCT_BYTES = 64 << 10


class Declaration(NamedTuple):
    name: str
    shape: tuple[int, ...] = ()
    dtype: str | None = None


def layout_of(metadata: Metadata, type: str) -> tuple[tuple[str, range], ...]:
    """numpy's name for the scalars of each member, and where each starts. Empty if unknown."""
    members = [*itertools.islice(members_of(metadata, type), _MAX_MEMBERS)]
    if len(members) == _MAX_MEMBERS:
        return ()
    return tuple((f"{each.kind}{each.size}", _starts(each)) for each in members)


def _starts(member: Member) -> range:
    return range(member.offset, member.offset + member.size * (member.length or 1), member.size)


def private_variables(module: Module, function: str) -> dict[str, str]:
    """By alloca, the metadata node of its variable."""
    matches = map(_DECLARE.match, module.debug_records(function))
    return {found[1]: found[2] for found in matches if found}


def declared_before(metadata: Metadata, statement: Statement) -> Iterator[str]:
    """The allocas of the variables that are declared just before it. A parameter is set by then."""
    for found in map(_DECLARE.match, statement.debug_records):
        if found and "arg" not in metadata.fields(found[2]):
            yield found[1]


def global_variable(module: Module, name: str) -> str:
    found = _ATTACHED.search(module.lines[name].rpartition('"')[2])
    return module.metadata.fields(found[1]).get("var", "") if found else ""


def declaration_of(metadata: Metadata, variable: str, size: int) -> Declaration | None:
    """None if the variable has no name, or if these bytes are only a piece of it."""
    fields = metadata.fields(variable)
    type = fields.get("type", "")
    if "name" not in fields or size_of(metadata, type) != size:
        return None
    first = next(members_of(metadata, type), None)
    dtype = f"{first.kind}{first.size}" if first and not first.path.count(".") else None
    return Declaration(plain_name(fields["name"]), dimensions_of(metadata, type), dtype)


def padding_of(metadata: Metadata, type: str) -> frozenset[int] | None:
    """The bytes that a struct can leave unset with all its members set. None if unknown."""
    size = size_of(metadata, type)
    required = required_bytes(metadata, type) if size <= _MAX_STRUCT_BYTES else None
    return frozenset(range(size)) - required if required else None
