"""Operand types."""

from backend.base.enums import KeyEnum


class Type(KeyEnum):
    """`size` is one channel's bytes; for the vector immediates, what a channel expands to."""

    UB = "ub", 1, "unsigned"
    B = "b", 1, "signed"
    UW = "uw", 2, "unsigned"
    W = "w", 2, "signed"
    UD = "ud", 4, "unsigned"
    D = "d", 4, "signed"
    UQ = "uq", 8, "unsigned"
    Q = "q", 8, "signed"
    HF = "hf", 2, "float"
    F = "f", 4, "float"
    DF = "df", 8, "float"
    UV = "uv", 2, "unsigned"
    V = "v", 2, "signed"
    VF = "vf", 4, "float"

    def __init__(self, suffix: str, size: int, kind: str) -> None:
        self.suffix = suffix
        self.size = size
        self.is_float = kind == "float"
        self.is_signed = kind == "signed"
        self.is_vector = "v" in suffix


_INTEGERS = {(t.size, t.is_signed): t for t in Type if not t.is_float and not t.is_vector}


def integer_type(size: int, signed: bool) -> Type:
    return _INTEGERS[size, signed]
