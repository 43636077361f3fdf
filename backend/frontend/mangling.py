"""The names of overloaded builtins. They alone tell `int` from `uint`, which LLVM does not."""

import re
from functools import cache
from typing import NamedTuple

from backend.ir.types import Type

_SCALARS = {
    "b": Type.BOOL,
    "c": Type.INT8,
    "a": Type.INT8,
    "h": Type.UINT8,
    "s": Type.INT16,
    "t": Type.UINT16,
    "i": Type.INT32,
    "j": Type.UINT32,
    "l": Type.INT64,
    "m": Type.UINT64,
    "Dh": Type.HALF,
    "f": Type.FLOAT,
    "d": Type.DOUBLE,
}
C_NAMES = {
    Type.INT8: "char",
    Type.UINT8: "uchar",
    Type.INT16: "short",
    Type.UINT16: "ushort",
    Type.INT32: "int",
    Type.UINT32: "uint",
    Type.INT64: "long",
    Type.UINT64: "ulong",
    Type.HALF: "half",
    Type.FLOAT: "float",
    Type.DOUBLE: "double",
}
VECTOR_WIDTHS = (2, 3, 4, 8, 16)

_NAME = re.compile(r"_ZL?(\d+)")
_NESTED = re.compile(r"_ZN(U\dAS\d|[VK])*")
_LENGTH = re.compile(r"\d+")
_PART = re.compile(
    r"(?P<pointer>P)|(?P<qualifiers>(?:U\dAS\d|U7_Atomic|[rVK])+)|Dv(?P<width>\d+)_"
    r"|S(?P<earlier>[0-9A-Z]*)_|(?P<length>\d+)|(?P<scalar>Dh|[a-z])"
)


class CType(NamedTuple):
    """For a pointer, `scalar` and `width` describe what it points to."""

    scalar: Type | None  # None for void and for named types, such as event_t
    width: int = 1
    is_pointer: bool = False


class Overload(NamedTuple):
    name: str
    parameters: tuple[CType, ...]


def source_name(symbol: str) -> str:
    """A function's name with its namespaces and classes, without template arguments."""
    position = nested.end() if (nested := _NESTED.match(symbol)) else len(symbol)
    parts = []
    while length := _LENGTH.match(symbol, position):
        position = length.end() + int(length[0])
        parts.append(symbol[length.end() : position])
    return "::".join(parts) or demangle(symbol).name


@cache
def demangle(symbol: str) -> Overload:
    """A name that is not mangled, or not in a way that we know, has no parameters."""
    start = _NAME.match(symbol)
    if start is None:
        return Overload(symbol, ())
    position = start.end() + int(start[1])
    name = symbol[start.end() : position]
    parameters: list[CType] = []
    seen: list[CType] = []  # what a substitution can refer to
    prefixes: list[re.Match[str]] = []
    while position < len(symbol) and symbol[position:] != "v":
        part = _PART.match(symbol, position)
        if part is None:
            return Overload(name, ())
        position = part.end()
        if part["scalar"]:
            type = CType(_SCALARS.get(part["scalar"]))
        elif part["length"]:
            position += int(part["length"])
            seen.append(type := CType(None))
        elif part["earlier"] is not None:
            index = int(part["earlier"], 36) + 1 if part["earlier"] else 0
            type = seen[index] if index < len(seen) else CType(None)
        else:
            prefixes.append(part)
            continue
        while prefixes:
            prefix = prefixes.pop()
            width = int(prefix["width"] or type.width)
            seen.append(type := CType(type.scalar, width, type.is_pointer or prefix[0] == "P"))
        parameters.append(type)
    return Overload(name, tuple(parameters))
