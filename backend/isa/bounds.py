"""Bounds checks: what the simulator computes beside a kernel's code, to test its indices.

The code has only the low 32 bits of an offset, and its addresses do not say which variable they
are meant for. The checks read the registers and never write them, so they change no result.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from backend.base.provenance import Origin

CONSTANT = "constant"  # its operand is the value, signed
REGISTER = "register"  # its operands are an address in the GRF file, and the step between lanes
SLOT = "slot"  # its operand is the number of the slot
LEAVES = (CONSTANT, REGISTER, SLOT)

INTEGER_COMPARISONS = ("eq", "ne", "slt", "sle", "ult", "ule")
FLOAT_COMPARISONS = ("feq", "fne", "flt", "fle")


class Expression(NamedTuple):
    """An integer for each lane. A comparison gives a dword, 1 or 0."""

    operation: str  # one of LEAVES, or a routine of the simulator
    size: int  # of the result, in bytes
    operands: tuple[int, ...]  # but for LEAVES, the numbers of earlier expressions


class Assignment(NamedTuple):
    """Keeps a value of the lanes that are running in a slot, which is a register of the checks."""

    slot: int
    expression: int


class Extent(NamedTuple):
    """The buffer or variable that an access must stay within."""

    name: str
    size: int
    element_size: int
    shape: tuple[int, ...] | None = None  # a buffer has none


class Filter(NamedTuple):
    """A lane passes if the expression lies from `low` to `high`."""

    expression: int
    low: int
    high: int


class Check(NamedTuple):
    """An access is inside if the expression lies from `low` to `high`."""

    position: int  # of the message
    expression: int
    low: int
    high: int
    # The expression plus `bias`, wrapped, is an index. The offset is `scale * index + shift`.
    bias: int
    is_signed: bool
    scale: int
    shift: int
    extent: Extent
    unit: int  # the bytes of one of the elements that the access moves
    writes: bool
    origin: Origin  # of the access; one message may carry out several
    filters: tuple[Filter, ...] = ()  # the check is skipped if every lane passes them all


class BoundsChecks(NamedTuple):
    """For one launch. Positions count the code's instructions.

    At an instruction, the assignments of each kind all read before any of them writes. Then come
    `before`, `if_taken`, the checks, the instruction itself, and `after`.
    """

    expressions: Sequence[Expression] = ()
    checks: Sequence[Check] = ()
    slot_count: int = 0
    before: Mapping[int, Sequence[Assignment]] = {}
    if_taken: Mapping[int, Sequence[Assignment]] = {}  # for the lanes that a branch takes
    after: Mapping[int, Sequence[Assignment]] = {}


NO_CHECKS = BoundsChecks()
