"""The conditions of breakpoints: a value, a relation and a number."""

import operator
import re
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from backend.base.errors import Error

_RELATIONS: dict[str, Callable[[Any, Any], Any]] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<=": operator.le,
    ">=": operator.ge,
    "<": operator.lt,
    ">": operator.gt,
}
_CONDITION = re.compile(rf"([^=!<>]+)({'|'.join(_RELATIONS)})([^=!<>]{{1,60}})")


class Condition(NamedTuple):
    subject: str
    relation: Callable[[Any, Any], Any]
    number: int | float

    def passing(self, values: NDArray[Any], first_channel: int = 0) -> int:
        """The channels whose value passes. A vector passes if any of its components does."""
        number = self.number
        with np.errstate(over="ignore", invalid="ignore"):
            if values.dtype.kind == "f":  # so that `x == 0.1` means what it does in the kernel
                number = values.dtype.type(number)
            passes = self.relation(values, number).reshape(len(values), -1).any(axis=1)
        return (
            int.from_bytes(np.packbits(passes, bitorder="little").tobytes(), "little")
            << first_channel
        )


def parse_condition(text: str) -> Condition:
    match = _CONDITION.fullmatch(text)
    if match is None:
        raise Error(
            f"write a condition as `src0 > 3`, `r12:f <= 0.5` or `n == 5`, not {text[:60]!r}"
        )
    return Condition(match[1].strip(), _RELATIONS[match[2]], _number(match[3].strip()))


def _number(word: str) -> int | float:
    try:
        return int(word, 0)
    except ValueError:
        pass
    try:
        number = float(word if word.endswith("inf") else word.removesuffix("f"))
    except ValueError:
        raise Error(f"a condition compares with a number, not {word!r}") from None
    return number
