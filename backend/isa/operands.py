"""Registers, flags and operands. They can describe illegal code: showing it is the point."""

from dataclasses import dataclass
from enum import StrEnum

from backend.abi.interface import Relocation
from backend.isa.types import Type


class RegisterFile(StrEnum):
    """The values are the prefixes in assembly. All but GRF are architecture registers."""

    GRF = "r"
    NULL = "null"
    ADDRESS = "a"
    ACCUMULATOR = "acc"
    MATH_MACRO = "mme"
    FLAG = "f"
    CHANNEL_ENABLE = "ce"
    MESSAGE = "msg"
    STACK_POINTER = "sp"
    STATE = "sr"
    CONTROL = "cr"
    NOTIFICATION = "n"
    INSTRUCTION_POINTER = "ip"
    THREAD_DEPENDENCY = "tdr"
    TIMESTAMP = "tm"
    FLOW_CONTROL = "fc"
    DEBUG = "dbg"


@dataclass(frozen=True, slots=True)
class Register:
    file: RegisterFile
    number: int = 0


NULL = Register(RegisterFile.NULL)


@dataclass(frozen=True, slots=True, eq=False)
class VirtualRegister:
    """Bytes of the GRF file that have no address yet. It prints as `%name`."""

    name: str
    size: int
    alignment: int
    fixed_address: int | None = None  # of a part of the thread payload


@dataclass(frozen=True, slots=True)
class Indirect:
    """`r[a0.address, offset]`: the GRF bytes at the address in a word of a0."""

    address: int
    offset: int = 0
    base: VirtualRegister | None = None  # before allocation, where the address counts from


@dataclass(frozen=True, slots=True)
class Flag:
    """`f{number}.{half}`. Before allocation the number may exceed the hardware's."""

    number: int
    half: int = 0


@dataclass(frozen=True, slots=True, eq=False)
class VirtualFlag:
    """A flag bit for each lane, in no register yet. It prints as `%name`."""

    name: str


@dataclass(frozen=True, slots=True)
class Region:
    """`<vstride;width,hstride>`, in elements. With one address a row, there is no vstride."""

    vstride: int | None
    width: int
    hstride: int

    @property
    def is_scalar(self) -> bool:
        """Every lane reads the same element."""
        return self.vstride == 0 and (self.width == 1 or self.hstride == 0)

    @property
    def is_packed(self) -> bool:
        """Each lane reads the element after that of the lane before."""
        return self.vstride == self.width and (self.width == 1 or self.hstride == 1)

    @property
    def step(self) -> int | None:
        """The elements from each lane to the next, if that is the same for all."""
        if self.width == 1:
            return self.vstride
        return self.hstride if self.vstride == self.width * self.hstride else None


SCALAR = Region(0, 1, 0)
PACKED_ROWS = Region(1, 1, 0)
NO_MACRO_REGISTER = 8  # `.nomme`; 0 to 7 are `.mme0` to `.mme7`

Storage = Register | VirtualRegister | Indirect


@dataclass(frozen=True, slots=True)
class Destination:
    register: Storage
    type: Type
    subregister: int = 0  # in elements; in a virtual register it may lie past the first GRF
    stride: int = 1
    macro_register: int | None = None


@dataclass(frozen=True, slots=True)
class Source:
    """A 3-source operand holds the region that it means: `<2;1>` is Region(2, 2, 1)."""

    register: Storage
    type: Type
    subregister: int = 0
    region: Region = SCALAR
    negate: bool = False
    absolute: bool = False
    macro_register: int | None = None

    @property
    def is_modified(self) -> bool:
        return self.negate or self.absolute


@dataclass(frozen=True, slots=True)
class Immediate:
    bits: int  # unsigned, as wide as the type; 32 bits for the vector types
    type: Type
    relocation: Relocation | None = None


Operand = Destination | Source | Immediate

PACKED_TERNARY = Region(2, 2, 1)


def file_of(operand: Destination | Source | Immediate) -> RegisterFile | None:
    register = getattr(operand, "register", None)
    return register.file if isinstance(register, Register) else None


def ternary_region(vstride: int, hstride: int) -> Region:
    """What `<vstride;hstride>` means: a row ends where the next one starts."""
    return Region(vstride, max(vstride // hstride, 1) if hstride else 1, hstride)


def macro_region(type: Type) -> Region:
    """The region of a math macro's source: packed, in rows of 16 bytes."""
    width = 2 if type.size == 8 else 4
    return Region(width, width, 1)
