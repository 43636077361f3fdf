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
    BF = "bf", 2, "float"  # the top half of an f
    TF32 = "tf32", 4, "float"  # an f of which 10 bits of the fraction count
    BF8 = "bf8", 1, "float"  # the top half of an hf
    # Only `dpas` takes these. Several share a byte.
    U4 = "u4", 1, "unsigned"
    S4 = "s4", 1, "signed"
    U2 = "u2", 1, "unsigned"
    S2 = "s2", 1, "signed"

    def __init__(self, suffix: str, size: int, kind: str) -> None:
        self.suffix = suffix
        self.size = size
        self.is_float = kind == "float"
        self.is_signed = kind == "signed"
        self.is_vector = "v" in suffix
        self.bits = int(suffix[1]) if suffix[1:].isdigit() else 8 * size


SUB_BYTE_TYPES = frozenset({Type.U4, Type.S4, Type.U2, Type.S2})
# What every target's syntax knows, even if its hardware lacks some. Matrix engines add the rest.
COMMON_TYPES = tuple(t for t in Type if t not in {Type.BF, Type.TF32, Type.BF8, *SUB_BYTE_TYPES})

_INTEGERS = {(t.size, t.is_signed): t for t in COMMON_TYPES if not t.is_float and not t.is_vector}


def integer_type(size: int, signed: bool) -> Type:
    return _INTEGERS[size, signed]
