"""A kernel's parameters, as its author declared them."""

from dataclasses import dataclass
from enum import StrEnum


class ParameterKind(StrEnum):
    GLOBAL = "global"
    CONSTANT = "constant"
    LOCAL = "local"
    VALUE = "value"


@dataclass(frozen=True, slots=True)
class Parameter:
    """For a pointer, `dtype`, `components`, `size` and `alignment` describe what it points to."""

    name: str
    kind: ParameterKind
    type_name: str = ""  # as written, such as "float4*"; empty if a binary does not say
    dtype: str | None = None  # numpy's name for the scalar type; None for a struct or if unknown
    components: int = 1  # of a vector
    size: int = 0  # bytes; 0 if unknown
    alignment: int = 1
    read_only: bool = False

    @property
    def is_buffer(self) -> bool:
        return self.kind in (ParameterKind.GLOBAL, ParameterKind.CONSTANT)


# OpenCL C's scalar types, with numpy's name and the size of each.
SCALAR_TYPES = {
    "char": ("int8", 1),
    "uchar": ("uint8", 1),
    "short": ("int16", 2),
    "ushort": ("uint16", 2),
    "int": ("int32", 4),
    "uint": ("uint32", 4),
    "long": ("int64", 8),
    "ulong": ("uint64", 8),
    "half": ("float16", 2),
    "float": ("float32", 4),
    "double": ("float64", 8),
}
