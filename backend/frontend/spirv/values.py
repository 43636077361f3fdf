"""Operands of the LLVM IR that we write, and the names of OpenCL C's builtins for them."""

import re
import struct
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from backend.base.errors import UnsupportedError
from backend.frontend.spirv.data_types import INT, DataType, TypeKind

_SIGNED_CODES = {8: "c", 16: "s", 32: "i", 64: "l"}
_UNSIGNED_CODES = {8: "h", 16: "t", 32: "j", 64: "m"}
_FLOAT_CODES = {16: "Dh", 32: "f", 64: "d"}
_PLAIN_NAME = re.compile(r"[A-Za-z_][\w.]*", re.ASCII)
_BASE_36 = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"


@dataclass(frozen=True, slots=True)
class LlvmValue:
    type: DataType
    text: str  # empty for what has no value in LLVM IR: a sampled image, a built-in's address
    number: int | None = None  # the bits of a scalar constant
    parts: tuple["LlvmValue", ...] = field(default=(), compare=False)  # where they are known
    built_in: str = ""  # the variable that it points into, or was loaded from

    def __str__(self) -> str:
        return f"{self.type} {self.operand}"

    @property
    def operand(self) -> str:
        """Its text, for a place that needs one."""
        if not self.text:
            what = f"the address of {self.built_in}" if self.built_in else self.type.kind.value
            raise UnsupportedError(f"this use of {what} is not supported")
        return self.text

    @property
    def signed_number(self) -> int:
        number = self.number or 0
        return number - (number >> self.type.bits - 1 << self.type.bits)


def literal(number: int, type: DataType = INT) -> LlvmValue:
    """The constant with these bits, in each component of a vector."""
    scalar = type.scalar
    number %= 1 << scalar.bits
    text = _float_text(number, scalar.bits) if scalar.kind is TypeKind.FLOAT else str(number)
    if type.kind is TypeKind.VECTOR:
        return LlvmValue(type, f"splat ({scalar} {text})")
    return LlvmValue(type, text, number)


def _float_text(pattern: int, bits: int) -> str:
    """LLVM takes a half's own bits, and every other float as a double."""
    if bits == 16:
        return f"0xH{pattern:04X}"
    if bits == 32 and pattern >> 23 & 0xFF == 0xFF:  # converting a NaN may change its payload
        pattern = pattern >> 31 << 63 | 0x7FF << 52 | pattern % (1 << 23) << 29
    elif bits == 32:
        pattern = int.from_bytes(struct.pack(">d", *struct.unpack(">f", pattern.to_bytes(4))))
    return f"0x{pattern:016X}"


def quoted(text: str) -> str:
    """As a string or a name of LLVM's."""
    plain = (chr(b) if 32 <= b < 127 and b not in b'"\\' else f"\\{b:02X}" for b in text.encode())
    return f'"{"".join(plain)}"'


def global_name(name: str) -> str:
    """Each has one spelling, so that it can be a key."""
    return f"@{name if _PLAIN_NAME.fullmatch(name) else quoted(name)}"


class BuiltinArgument(NamedTuple):
    value: LlvmValue
    code: tuple[str, ...]  # its type in a mangled name, from the outermost part on


def _code(type: DataType, is_signed: bool) -> tuple[str, ...]:
    if type.kind is TypeKind.VECTOR:
        return f"Dv{type.width}_", *_code(type.scalar, is_signed)
    if type.name:
        return (f"{len(type.name)}{type.name}",)
    integers = _SIGNED_CODES if is_signed else _UNSIGNED_CODES
    codes = {TypeKind.INTEGER: integers, TypeKind.FLOAT: _FLOAT_CODES}.get(type.kind, {})
    if type.bits not in codes:
        raise UnsupportedError(f"this instruction is not supported for the type {type}")
    return (codes[type.bits],)


def by_value(value: LlvmValue, is_signed: bool = False) -> BuiltinArgument:
    return BuiltinArgument(value, _code(value.type, is_signed))


def by_address(
    pointer: LlvmValue, pointee: DataType, qualifiers: str = "", is_signed: bool = False
) -> BuiltinArgument:
    """`qualifiers` are mangled: K for const, V for volatile."""
    space = f"U3AS{pointer.type.space}" if pointer.type.space else ""
    parts = ("P", space + qualifiers, *_code(pointee, is_signed))
    return BuiltinArgument(pointer, tuple(filter(None, parts)))


def enumerator(value: LlvmValue, enumeration: str) -> BuiltinArgument:
    return BuiltinArgument(value, (f"{len(enumeration)}{enumeration}",))


def mangle(name: str, arguments: Sequence[BuiltinArgument]) -> str:
    """A type that is more than a scalar is spelled once, and after that referred to by number."""
    seen: list[tuple[str, ...]] = []

    def spelled(code: tuple[str, ...]) -> str:
        if code in seen:
            index = seen.index(code)
            return f"S{_BASE_36[index - 1] if index else ''}_"
        text = code[0] + (spelled(code[1:]) if code[1:] else "")
        if code[1:] or code[0][0].isdigit():
            seen.append(code)
        return text

    return f"_Z{len(name)}{name}{''.join(spelled(each.code) for each in arguments) or 'v'}"
