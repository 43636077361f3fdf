"""One number from its text. Each function raises ValueError rather than change a value."""

import math
from decimal import Decimal
from functools import cache

import numpy as np

from backend.abi.elements import Dtype

Number = int | float


class NotANumberError(ValueError):
    pass


def parse_number(word: str, dtype: Dtype) -> Number:
    """As C or Python writes it. The type decides only whether a fraction is allowed."""
    is_infinity = "inf" in word.lower()
    digits = word if is_infinity else word.removesuffix("f")
    try:
        number = float(digits)
    except ValueError:
        try:
            return int(word, 0)
        except ValueError:
            raise NotANumberError(f"{word[:40]!r} is not a number") from None
    if math.isinf(number) and not is_infinity:
        raise ValueError(f"{word[:40]} does not fit in {dtype}")
    if dtype.kind == "f":
        return number
    if not number.is_integer() or (exact := Decimal(digits)) != int(exact):
        raise ValueError(f"{word[:40]} is not a whole number")
    return int(exact)  # a float has too few digits for a long


def fitting(number: Number, dtype: Dtype) -> Number:
    """The number, if the type can hold it. Floats may be rounded."""
    low, high = _limits(dtype)
    if not (low <= number <= high or (dtype.kind == "f" and _rounds_into(number, dtype))):
        raise ValueError(f"{number} does not fit in {dtype}")
    return number


@cache
def _limits(dtype: Dtype) -> tuple[Number, Number]:
    if dtype.kind == "f":
        return float(np.finfo(dtype).min), float(np.finfo(dtype).max)
    return np.iinfo(dtype).min, np.iinfo(dtype).max


def _rounds_into(number: Number, dtype: Dtype) -> bool:
    try:
        with np.errstate(over="ignore"):
            return not math.isfinite(number) or bool(np.isfinite(dtype.type(number)))
    except OverflowError:
        return False
