"""A register has a family, which is its size. An instruction has a type."""

from enum import IntEnum

from backend.base.enums import KeyEnum


class Family(IntEnum):
    """The value is the number of bits."""

    BOOL = 1
    BYTE = 8
    WORD = 16
    DWORD = 32
    QWORD = 64

    @property
    def mask(self) -> int:
        return (1 << self) - 1

    @property
    def size(self) -> int:
        return self // 8


class Type(KeyEnum):
    BOOL = "bool", Family.BOOL, "bool"
    INT8 = "int8", Family.BYTE, "signed"
    UINT8 = "uint8", Family.BYTE, "unsigned"
    INT16 = "int16", Family.WORD, "signed"
    UINT16 = "uint16", Family.WORD, "unsigned"
    INT32 = "int32", Family.DWORD, "signed"
    UINT32 = "uint32", Family.DWORD, "unsigned"
    INT64 = "int64", Family.QWORD, "signed"
    UINT64 = "uint64", Family.QWORD, "unsigned"
    HALF = "half", Family.WORD, "float"
    FLOAT = "float", Family.DWORD, "float"
    DOUBLE = "double", Family.QWORD, "float"
    # `ADD.ptr` moves its first source within one buffer, which lets origins be traced.
    POINTER = "ptr", Family.QWORD, "pointer"

    def __init__(self, text: str, family: Family, kind: str) -> None:
        self.text = text
        self.family = family
        self.is_float = kind == "float"
        self.is_signed = kind == "signed"
        self.is_integer = kind in ("signed", "unsigned")


_INTEGERS = {(type.family, type.is_signed): type for type in Type if type.is_integer}


def integer(family: Family, signed: bool = True) -> Type:
    """Where signedness makes no difference, instructions use the signed type."""
    return Type.BOOL if family is Family.BOOL else _INTEGERS[family, signed]
