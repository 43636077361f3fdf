"""A register's value is an array of unsigned bits, with an element for each lane."""

from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from backend.ir.instruction import Instruction
from backend.ir.types import Family, Type
from backend.isa.targets import Target

Lanes = NDArray[Any]
Mask = NDArray[np.bool_]


@cache
def bits_dtype(family: Family) -> np.dtype[Any]:
    return np.dtype(f"u{max(family.size, 1)}")


@cache
def dtype_of(type: Type) -> np.dtype[Any]:
    kind = "f" if type.is_float else "i" if type.is_signed or type is Type.POINTER else "u"
    return np.dtype(f"{kind}{max(type.family.size, 1)}")


@dataclass(slots=True)
class Choices:
    """Where a compiler is free to choose. Running with several choices shows what depends on them.

    By default, each value is the one that the simulator would give.
    """

    # The sign and payload of a computed NaN, and the sign of min(0, -0): all clear, or all set.
    sets_free_bits: bool | None = None
    # Whether to invert each result that is not specified; for all instructions, or only this one.
    inverts_unspecified: bool | Instruction = False
    found: dict[Instruction, str] = field(default_factory=dict)  # each such case, and what it was


@dataclass(slots=True)
class OperationContext:
    """What an operation needs besides its sources."""

    target: Target
    simd: int
    mask: Mask
    flushes_denormals: bool
    choices: Choices

    def unspecified(self, i: Instruction, result: Lanes, where: Mask, what: str) -> Lanes:
        inverts = self.choices.inverts_unspecified
        if (inverts is not True and inverts is not i) or not (where & self.mask).any():
            return result
        self.choices.found.setdefault(i, what)
        return np.where(where, ~result, result)
