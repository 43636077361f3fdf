"""What debug information says of a variable: its name, its C type, and its scalars."""

import itertools
import math
import re
from collections.abc import Iterator
from typing import NamedTuple

from backend.abi.signature import Member
from backend.frontend.llvm.metadata import Metadata
from backend.frontend.llvm.module import Module
from backend.frontend.llvm.syntax import Statement
from backend.frontend.llvm.tokens import plain_name

_POINTER = "DW_TAG_pointer_type"
_ADDRESSES = (_POINTER, "DW_TAG_reference_type", "DW_TAG_rvalue_reference_type")
_ARRAY = "DW_TAG_array_type"
_KINDS = {"DW_ATE_float": "f", "DW_ATE_signed": "i", "DW_ATE_signed_char": "i"}
_NUMPY_BITS = (8, 16, 32, 64)

_DECLARE = re.compile(r"\s*#dbg_declare\(ptr (%[\w.]+), (!\d+),")
_ATTACHED = re.compile(r"!dbg (!\d+)")
_MAX_MEMBERS = 1024
_HANDLE = re.compile(r"opencl_(image\w+(?=_(?:ro|wo|rw)_t)|sampler)(?:_..)?_t")
_MAX_STRUCT_BYTES = 64 << 10


def name_of(metadata: Metadata, node: str) -> str:
    fields = metadata.fields(node)
    if "name" in fields:
        return plain_name(fields["name"])
    if "baseType" not in fields:
        return fields.get("tag", "void").removeprefix("DW_TAG_").removesuffix("_type")
    base = name_of(metadata, fields["baseType"])
    if fields["tag"] == _ARRAY:
        return base + "".join(f"[{count}]" for count in _counts(metadata, fields))
    if handle := _HANDLE.fullmatch(base):
        return f"{handle[1]}_t"
    if fields["tag"] in _ADDRESSES:
        return f"{base} {'*' if fields['tag'] == _POINTER else '&'}"
    return base


def is_pointer(metadata: Metadata, node: str) -> bool:
    return _underlying(metadata, node).get("tag") in _ADDRESSES


def is_image_or_sampler(metadata: Metadata, node: str) -> bool:
    """Debug information has them as pointers."""
    pointee = _underlying(metadata, node).get("baseType", "")
    return is_pointer(metadata, node) and bool(_HANDLE.fullmatch(name_of(metadata, pointee)))


def size_of(metadata: Metadata, node: str) -> int:
    return int(_underlying(metadata, node).get("size", 0)) // 8


def dimensions_of(metadata: Metadata, node: str) -> tuple[int, ...]:
    """An array's dimensions. A vector counts as one element."""
    fields = _underlying(metadata, node)
    if fields.get("tag") != _ARRAY or "DIFlagVector" in fields.get("flags", ""):
        return ()
    return *_counts(metadata, fields), *dimensions_of(metadata, fields["baseType"])


def members_of(metadata: Metadata, node: str, path: str = "", offset: int = 0) -> Iterator[Member]:
    """Yields them lazily, since an array can be long. Handles and odd-width integers have none."""
    fields = _underlying(metadata, node)
    name = name_of(metadata, node)
    bits = int(fields.get("size", 0))
    if "encoding" in fields or fields.get("tag") in _ADDRESSES:
        if bits in _NUMPY_BITS and "dataSize" not in fields:
            yield Member(path, name, offset, _KINDS.get(fields.get("encoding", ""), "u"), bits // 8)
    elif fields.get("tag") == _ARRAY:
        element = fields["baseType"]
        counts = _counts(metadata, fields)
        first = next(members_of(metadata, element), None)
        if first and not first.path and first.length is None:
            shape = dimensions_of(metadata, node)
            yield Member(path, name, offset, first.kind, first.size, math.prod(counts), shape)
        elif first:
            stride = int(_underlying(metadata, element)["size"]) // 8
            for n, indexes in enumerate(itertools.product(*map(range, counts))):
                subscripts = "".join(f"[{index}]" for index in indexes)
                yield from members_of(metadata, element, path + subscripts, offset + n * stride)
    else:
        for part in _parts(metadata, fields):
            label = f".{plain_name(part['name'])}" if "name" in part else ""
            start = offset + int(part.get("offset", 0)) // 8
            yield from members_of(metadata, part["baseType"], path + label, start)


def required_bytes(metadata: Metadata, node: str) -> set[int]:
    """The bytes that are set in every value of the type, whichever member each union holds."""
    fields = _underlying(metadata, node)
    if "encoding" in fields or fields.get("tag") in _ADDRESSES:
        return set(range(size_of(metadata, node)))
    if fields.get("tag") == _ARRAY:
        stride = size_of(metadata, fields["baseType"])
        inner = required_bytes(metadata, fields["baseType"])
        count = math.prod(_counts(metadata, fields)) if inner else 0
        return {index * stride + byte for index in range(count) for byte in inner}
    members = []
    for part in _parts(metadata, fields):
        start = int(part.get("offset", 0)) // 8
        inner = required_bytes(metadata, part["baseType"])
        members.append({start + byte for byte in inner})
    combine = set.intersection if fields.get("tag") == "DW_TAG_union_type" else set.union
    return combine(*members) if members else set()


def _parts(metadata: Metadata, struct: dict[str, str]) -> Iterator[dict[str, str]]:
    """Those that take room in it. In C++ it also lists its functions and its static members."""
    for part in map(metadata.fields, metadata.items(struct.get("elements", ""))):
        if "baseType" in part and "DIFlagStaticMember" not in part.get("flags", ""):
            yield part


def _underlying(metadata: Metadata, node: str) -> dict[str, str]:
    """The fields of the type behind any typedefs, qualifiers and enums."""
    fields = metadata.fields(node)
    while "baseType" in fields and fields.get("tag") not in (*_ADDRESSES, _ARRAY):
        fields = metadata.fields(fields["baseType"])
    return fields


def _counts(metadata: Metadata, array: dict[str, str]) -> list[int]:
    ranges = map(metadata.fields, metadata.items(array["elements"]))
    return [max(int(each.get("count", 0)), 0) for each in ranges]


class Declaration(NamedTuple):
    name: str
    shape: tuple[int, ...] = ()
    dtype: str | None = None


def layout_of(metadata: Metadata, type: str) -> tuple[Member, ...]:
    """Empty if the members are unknown, or too many."""
    members = tuple(itertools.islice(members_of(metadata, type), _MAX_MEMBERS))
    return members if len(members) < _MAX_MEMBERS else ()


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
