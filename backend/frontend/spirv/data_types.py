"""SPIR-V's types, with their spelling and layout in LLVM IR."""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum
from functools import cached_property

from backend.base.errors import Error, UnsupportedError
from backend.base.limits import MAX_SPIRV_MEMBERS, MAX_SPIRV_NESTING, MAX_SPIRV_TYPE_BYTES
from backend.frontend.llvm import types
from backend.frontend.mangling import VECTOR_WIDTHS
from backend.frontend.spirv.binary import SpirvInstruction
from backend.frontend.spirv.module import SpirvModule, invalid, refusal

GLOBAL = 1
LOCAL = 3
GENERIC = 4
ADDRESS_SPACES = {
    "Function": 0,
    "Private": 0,
    "Input": 0,  # built-in variables, which become calls
    "CrossWorkgroup": GLOBAL,
    "DeviceOnlyINTEL": GLOBAL,
    "HostOnlyINTEL": GLOBAL,
    "UniformConstant": 2,
    "Workgroup": LOCAL,
    "Generic": GENERIC,
}
_FLOAT_NAMES = {16: "half", 32: "float", 64: "double"}
_DIMENSIONS = {"1D": (0, "1d"), "2D": (1, "2d"), "3D": (2, "3d"), "Buffer": (5, "1d_buffer")}
_ACCESSES = {"ReadOnly": "ro", "WriteOnly": "wo", "ReadWrite": "rw"}


class TypeKind(Enum):
    """The value is for messages."""

    VOID = "void"
    BOOL = "a boolean"
    INTEGER = "an integer"
    FLOAT = "a float"
    VECTOR = "a vector"
    ARRAY = "an array"
    STRUCT = "a struct"
    OPAQUE = "an opaque type"
    POINTER = "a pointer"
    IMAGE = "an image"
    SAMPLER = "a sampler"
    SAMPLED_IMAGE = "a sampled image"
    EVENT = "an event"


@dataclass(frozen=True)
class DataType:
    """Two are equal if LLVM spells them alike. So are all pointers to one address space."""

    llvm: str
    kind: TypeKind = field(compare=False)
    layout: types.Type = field(compare=False, default=types.VOID)
    # Of a struct, its members. Of a vector, an array or a sampled image, the one that it holds.
    parts: tuple["DataType", ...] = field(compare=False, default=())
    count: int = field(compare=False, default=1)  # of a vector or an array
    id: int = field(compare=False, default=0)  # of a struct; of a pointer, its pointee's, if any
    name: str = field(compare=False, default="")  # of a handle, as clang mangles it

    @cached_property
    def depth(self) -> int:
        return max((part.depth + 1 for part in self.parts), default=0)

    @cached_property
    def member_count(self) -> int:
        """Of itself and of all the structs within it."""
        return sum(part.member_count + 1 for part in self.parts)

    @cached_property
    def scalar_count(self) -> int:
        """An empty struct counts as one."""
        return max(self.count * sum(part.scalar_count for part in self.parts), 1)

    def __str__(self) -> str:
        return self.llvm

    @property
    def scalar(self) -> "DataType":
        """A vector's component, or else the type itself."""
        return self.parts[0] if self.kind is TypeKind.VECTOR else self

    @property
    def width(self) -> int:
        return self.count if self.kind is TypeKind.VECTOR else 1

    @property
    def bits(self) -> int:
        """Of a scalar, or of a vector's component."""
        layout = self.scalar.layout
        return layout.bits if isinstance(layout, types.Scalar) else 0

    @property
    def space(self) -> int:
        return self.layout.space if isinstance(self.layout, types.Pointer) else 0

    @property
    def is_sized(self) -> bool:
        return self.kind not in (TypeKind.VOID, TypeKind.OPAQUE, TypeKind.SAMPLED_IMAGE)

    @property
    def part_count(self) -> int:
        if self.kind is TypeKind.STRUCT:
            return len(self.parts)
        return self.count if self.kind in (TypeKind.VECTOR, TypeKind.ARRAY) else 0

    def part(self, index: int) -> "DataType":
        if index >= self.part_count:
            raise invalid(f"{self} has no part {index}")
        return self.parts[index if self.kind is TypeKind.STRUCT else 0]

    def times(self, width: int) -> "DataType":
        """A vector of this scalar; for a width of 1, the scalar."""
        if width == 1:
            return self
        layout = types.Vector(width, types.element_of(self.layout))
        return DataType(f"<{width} x {self}>", TypeKind.VECTOR, layout, (self,), width)


def integer(bits: int) -> DataType:
    return DataType(f"i{bits}", TypeKind.INTEGER, types.Integer(bits))


def floating(bits: int) -> DataType:
    return DataType(_FLOAT_NAMES[bits], TypeKind.FLOAT, types.Float(bits))


def pointer(space: int, pointee: int = 0) -> DataType:
    llvm = f"ptr addrspace({space})" if space else "ptr"
    return DataType(llvm, TypeKind.POINTER, types.Pointer(space=space), id=pointee)


def _handle(kind: TypeKind, llvm: str, name: str) -> DataType:
    return DataType(f"target({llvm})", kind, types.Opaque(), name=name)


VOID = DataType("void", TypeKind.VOID)
BOOL = DataType("i1", TypeKind.BOOL, types.BOOL)
INT = integer(32)
SIZE = integer(64)
FLOAT = floating(32)
SAMPLER = _handle(TypeKind.SAMPLER, '"spirv.Sampler"', "ocl_sampler")
EVENT = _handle(TypeKind.EVENT, '"spirv.Event"', "ocl_event")
_PLAIN = {"OpTypeVoid": VOID, "OpTypeBool": BOOL, "OpTypeSampler": SAMPLER, "OpTypeEvent": EVENT}


class TypeTable:
    """Reads each type when it is first needed, so one that we lack only stops its users."""

    def __init__(self, module: SpirvModule, number_of: Callable[[int], int]) -> None:
        self._module = module
        self._number_of = number_of  # the value of an integer constant
        self._types: dict[int, DataType] = {}
        self._open: list[int] = []
        self.definitions: list[str] = []  # of the structs, in LLVM IR

    def __getitem__(self, id: int) -> DataType:
        if id not in self._types:
            i = self._module[id]
            if not i.opcode.startswith("OpType") or i.opcode == "OpTypeFunction":
                raise invalid(f"{self._module.name(id)} is not a type of data")
            with self._module.at(i):
                self._types[id] = self._read_within_limits(i)
        return self._types[id]

    def sized(self, id: int) -> DataType:
        if not self[id].is_sized:
            raise invalid(f"{self._module.name(id)} has no size")
        return self[id]

    def pointee(self, type: DataType) -> DataType:
        if not type.id:
            raise invalid("this needs a pointer that has a type")
        return self.sized(type.id)

    def _read_within_limits(self, i: SpirvInstruction) -> DataType:
        if i.result in self._open:
            raise invalid(f"{self._module.name(i.result)} contains itself")
        too_deep = Error(f"types nest deeper than the limit of {MAX_SPIRV_NESTING}")
        if len(self._open) > MAX_SPIRV_NESTING:
            raise too_deep
        self._open.append(i.result)
        try:
            type = self._read(i)
        finally:
            self._open.pop()
        if type.depth > MAX_SPIRV_NESTING:
            raise too_deep
        if type.member_count > MAX_SPIRV_MEMBERS:
            raise Error(f"the type has more members than the limit of {MAX_SPIRV_MEMBERS:,}")
        if max(type.layout.size, type.scalar_count) > MAX_SPIRV_TYPE_BYTES:
            raise Error(f"the type is larger than the limit of {MAX_SPIRV_TYPE_BYTES >> 20} MiB")
        return type

    def _read(self, i: SpirvInstruction) -> DataType:
        match i.opcode:
            case opcode if opcode in _PLAIN:
                return _PLAIN[opcode]
            case "OpTypeInt":
                if not 1 < i.numbers[0] <= 64:
                    raise UnsupportedError(f"integers of {i.numbers[0]} bits are not supported")
                return integer(i.numbers[0])
            case "OpTypeFloat":
                if i.numbers[0] not in _FLOAT_NAMES or len(i.numbers) > 1:
                    raise UnsupportedError("the only floats supported are half, float and double")
                return floating(i.numbers[0])
            case "OpTypeVector":
                return _vector(self[i.ids[0]], i.numbers[0])
            case "OpTypeArray":
                element = self.sized(i.ids[0])
                count = self._number_of(i.ids[1])
                layout = types.Array(count, element.layout)
                llvm = f"[{count} x {element}]"
                return DataType(llvm, TypeKind.ARRAY, layout, (element,), count)
            case "OpTypeStruct":
                return self._struct(i)
            case "OpTypeOpaque":
                return DataType(i.text, TypeKind.OPAQUE)
            case "OpTypePointer" | "OpTypeUntypedPointerKHR":
                if i.keywords[0] not in ADDRESS_SPACES:
                    raise UnsupportedError(f"the storage class {i.keywords[0]} is not supported")
                return pointer(ADDRESS_SPACES[i.keywords[0]], *i.ids)
            case "OpTypeImage":
                return _image(i)
            case "OpTypeSampledImage":
                return DataType("a sampled image", TypeKind.SAMPLED_IMAGE, parts=(self[i.ids[0]],))
        raise refusal(i)

    def _struct(self, i: SpirvInstruction) -> DataType:
        members = tuple(map(self.sized, i.ids))
        is_packed = self._module.decoration(i.result, "CPacked") is not None
        layout = types.Struct(tuple(member.layout for member in members), is_packed)
        name = f"%struct.{self._module.names[i.result].removeprefix('struct_')}.{i.result}"
        body = f"{{ {', '.join(map(str, members))} }}"
        self.definitions.append(f"{name} = type {f'<{body}>' if is_packed else body}")
        return DataType(name, TypeKind.STRUCT, layout, members, id=i.result)


def _vector(component: DataType, width: int) -> DataType:
    if component.kind not in (TypeKind.BOOL, TypeKind.INTEGER, TypeKind.FLOAT):
        raise UnsupportedError("a vector's components must be numbers or booleans")
    if width not in VECTOR_WIDTHS:
        raise UnsupportedError(f"vectors of {width} components are not supported")
    return component.times(width)


def _image(i: SpirvInstruction) -> DataType:
    dimension, _, access = [*i.keywords, "ReadOnly", ""][:3]
    if dimension not in _DIMENSIONS or access not in _ACCESSES:
        raise UnsupportedError(f"the image type {dimension} {access} is not supported")
    depth, arrayed, multisampled = i.numbers[:3]
    is_depth = depth == 1  # 2 is "not known"
    if multisampled:
        raise UnsupportedError("multisampled images are not supported")
    if (arrayed and dimension not in ("1D", "2D")) or (is_depth and dimension != "2D"):
        raise invalid("OpenCL has no such image type")
    number, shape = _DIMENSIONS[dimension]
    fields = (number, int(is_depth), int(arrayed > 0), 0, 0, 0, [*_ACCESSES].index(access))
    llvm = ", ".join(['"spirv.Image"', "void", *map(str, fields)])
    name = f"ocl_image{shape}{'_array' * (arrayed > 0)}{'_depth' * is_depth}_{_ACCESSES[access]}"
    return _handle(TypeKind.IMAGE, llvm, name)
