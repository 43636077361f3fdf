"""A kernel's parameters, as its author declared them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from backend.base.errors import Error
from backend.base.limits import MAX_ARGUMENT_BYTES


class ParameterKind(StrEnum):
    GLOBAL = "global"
    CONSTANT = "constant"
    LOCAL = "local"
    VALUE = "value"
    IMAGE = "image"
    SAMPLER = "sampler"


class ImageKind(StrEnum):
    ONE_D = "1d"
    BUFFER = "1d_buffer"
    ONE_D_ARRAY = "1d_array"
    TWO_D = "2d"
    TWO_D_ARRAY = "2d_array"
    THREE_D = "3d"

    @property
    def dimensions(self) -> int:
        return int(self[0])

    @property
    def is_array(self) -> bool:
        return self.endswith("array")

    @property
    def coordinates(self) -> int:
        """An array's layer is one more."""
        return self.dimensions + self.is_array


class ImageAccess(StrEnum):
    READ_ONLY = "read_only"
    WRITE_ONLY = "write_only"
    READ_WRITE = "read_write"


class TexelValues(StrEnum):
    """What a kernel gets from a texel or gives to it: `read_imagef`, `read_imagei` or `ui`."""

    FLOAT = "float"
    INT = "int"
    UINT = "uint"


@dataclass(frozen=True, slots=True)
class ImageType:
    kind: ImageKind
    access: ImageAccess = ImageAccess.READ_ONLY
    is_depth: bool = False
    values: TexelValues | None = None  # if all the kernel's reads and writes are known to agree

    @classmethod
    def named(cls, name: str, access: ImageAccess) -> "ImageType | None":
        """From a name such as `image2d_array_depth_t`."""
        match = re.fullmatch(r"image(\w+?)(_depth)?_t", name)
        if match is None or match[1] not in list(ImageKind):
            return None
        return cls(ImageKind(match[1]), access, bool(match[2]))

    @property
    def name(self) -> str:
        return f"image{self.kind}{'_depth' if self.is_depth else ''}_t"


class Member(NamedTuple):
    """A part of a C value: a scalar, or a row of adjacent ones, which is a vector or an array."""

    path: str  # what follows the value's name, such as `.corners[1]`
    type_name: str
    offset: int  # in bytes
    kind: str  # as numpy has it: "i", "u" or "f"
    size: int  # of one scalar, in bytes
    length: int | None = None  # None for a scalar
    shape: tuple[int, ...] = ()  # of an array

    @property
    def dtype(self) -> str:
        return f"{self.kind}{self.size}"

    @property
    def starts(self) -> range:
        """The offset of each scalar."""
        return range(self.offset, self.offset + self.size * (self.length or 1), self.size)

    def path_of(self, number: int) -> str:
        """The path of one of its scalars."""
        return self.path + subscript(number, self.length, self.shape)


def subscript(number: int, length: int | None, shape: tuple[int, ...]) -> str:
    """How the source names that scalar of an array or a vector: `[3][1]`, `.y` or `.s7`."""
    if length is None:
        return ""
    if not shape:
        return f".{'xyzw'[number]}" if length <= 4 else f".s{number:x}"
    text = ""
    for side in reversed(shape):
        number, index = divmod(number, side)
        text = f"[{index}]{text}"
    return text


def component_number(selector: str) -> int | str:
    """The number of a vector's `.y` or `.s7`. Any other selector comes back as it is."""
    if re.fullmatch(r"\.[sS][0-9a-fA-F]", selector):
        return int(selector[2], 16)
    return "xyzw".index(selector[1]) if re.fullmatch(r"\.[xyzw]", selector) else selector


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
    # The bytes of a struct that no member is sure to fill; None if its members are unknown.
    padding: frozenset[int] | None = field(default=None, compare=False)
    members: tuple[Member, ...] = field(default=(), compare=False)  # of a struct
    image: ImageType | None = None  # exactly if it is an image

    @property
    def member_types(self) -> frozenset[str]:
        return frozenset(member.dtype for member in self.members)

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


def vector_size(scalar_size: int, components: int) -> int:
    """A vector of three takes the room of four."""
    return scalar_size * (4 if components == 3 else components)


def usual_parameter(name: str, kind: ParameterKind, type_name: str) -> Parameter:
    """With the details that follow from the name of a built-in type, such as `float4*`."""
    match = re.fullmatch(r"(?:atomic_)?([a-z]+)(2|3|4|8|16)?\*?", type_name)
    if match is None or match[1] not in SCALAR_TYPES:
        return Parameter(name, kind, type_name)
    dtype, scalar_size = SCALAR_TYPES[match[1]]
    components = int(match[2] or 1)
    size = vector_size(scalar_size, components)
    return Parameter(name, kind, type_name, dtype, components, size, size)


def image_parameter(name: str, type: ImageType) -> Parameter:
    read_only = type.access is ImageAccess.READ_ONLY
    return Parameter(name, ParameterKind.IMAGE, type.name, read_only=read_only, image=type)


def sampler_parameter(name: str) -> Parameter:
    return Parameter(name, ParameterKind.SAMPLER, "sampler_t")


def require_room_for(parameters: Iterable[Parameter]) -> None:
    size = sum(each.size if each.kind is ParameterKind.VALUE else 8 for each in parameters)
    if size > MAX_ARGUMENT_BYTES:
        raise Error(f"the arguments take {size:,} bytes, and the limit is {MAX_ARGUMENT_BYTES:,}")
