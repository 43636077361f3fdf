"""LLVM's types, laid out as on spir64."""

from dataclasses import dataclass
from functools import cached_property


def round_up(size: int, alignment: int) -> int:
    return -(-size // alignment) * alignment


def _power_of_two_above(size: int) -> int:
    return 1 << max(size - 1, 0).bit_length()


@dataclass(frozen=True)
class Scalar:
    bits: int

    @property
    def alignment(self) -> int:
        return min(_power_of_two_above(round_up(self.bits, 8) // 8), 8)

    @property
    def size(self) -> int:
        return round_up(round_up(self.bits, 8) // 8, self.alignment)


@dataclass(frozen=True)
class Integer(Scalar):
    pass


@dataclass(frozen=True)
class Float(Scalar):
    pass


@dataclass(frozen=True)
class Pointer(Scalar):
    bits: int = 64
    space: int = 0


@dataclass(frozen=True)
class Opaque(Scalar):
    """A handle, such as an image or an event, or what is no value: `void` and `label`."""

    bits: int = 64
    name: str = ""
    details: tuple[str, ...] = ()  # the other parameters of a target's type


@dataclass(frozen=True)
class Vector:
    count: int
    element: Scalar

    @property
    def size(self) -> int:
        return _power_of_two_above(round_up(self.count * self.element.bits, 8) // 8)

    @property
    def alignment(self) -> int:
        return self.size


@dataclass(frozen=True)
class Array:
    count: int
    element: "Type"

    @property
    def size(self) -> int:
        return self.count * self.element.size

    @property
    def alignment(self) -> int:
        return self.element.alignment


@dataclass(frozen=True)
class Struct:
    fields: tuple["Type", ...]
    packed: bool = False

    @cached_property
    def alignment(self) -> int:
        return 1 if self.packed else max((field.alignment for field in self.fields), default=1)

    @cached_property
    def offsets(self) -> tuple[int, ...]:
        offsets = []
        end = 0
        for field in self.fields:
            offsets.append(end if self.packed else round_up(end, field.alignment))
            end = offsets[-1] + field.size
        return tuple(offsets)

    @cached_property
    def size(self) -> int:
        end = self.offsets[-1] + self.fields[-1].size if self.fields else 0
        return round_up(end, self.alignment)


Type = Scalar | Vector | Array | Struct

VOID = Opaque(0, "void")
BOOL = Integer(1)


def members(type: Vector | Array | Struct) -> list[tuple[int, Type]]:
    """Each part's offset in bits, and its type. Only a vector packs parts closer than bytes."""
    if isinstance(type, Struct):
        return [(8 * at, field) for at, field in zip(type.offsets, type.fields, strict=True)]
    step = type.element.bits if isinstance(type, Vector) else 8 * type.element.size
    return [(index * step, type.element) for index in range(type.count)]


def element_of(type: Type) -> Scalar:
    """A vector's element, or a scalar itself."""
    element = type.element if isinstance(type, Vector) else type
    assert isinstance(element, Scalar)
    return element


def count_of(type: Type) -> int:
    return type.count if isinstance(type, Vector) else 1


def shaped_like(type: Type, element: Scalar) -> Type:
    return Vector(type.count, element) if isinstance(type, Vector) else element
