"""Which bits of each LLVM value count for the kernel's results. In doubt, a bit does not."""

from collections import defaultdict
from collections.abc import Sequence

from backend.frontend.llvm.syntax import Statement
from backend.frontend.llvm.types import Integer

_ALL = (1 << 64) - 1
_KEEPING_PLACES = ("xor", "phi", "select", "freeze", "trunc", "zext", "sext")
_PACKING = ("insertelement", "shufflevector", "bitcast")


def wholly_used(statements: Sequence[Statement], unmasked: set[object]) -> set[object]:
    """The values of which every bit counts.

    The `unmasked` only seem so: LLVM may have dropped a mask after it changed the bits outside.
    """
    makers: dict[object, Statement] = {each.result: each for each in statements}
    used: dict[object, int] = defaultdict(int)
    whole: set[object] = set()
    pending = [*statements]
    while pending:
        statement = pending.pop()
        needed = _needed(statement, used[statement.result], statement.result in whole)
        for type, value in statement.operands:
            every = (1 << type.bits) - 1 if isinstance(type, Integer) else _ALL
            if isinstance(value, str) and value not in unmasked and needed & every & ~used[value]:
                used[value] |= needed & every
                if used[value] == every:
                    whole.add(value)
                if value in makers:
                    pending.append(makers[value])
    return whole


def _needed(statement: Statement, used: int, is_whole: bool) -> int:
    """The bits of its operands, given the `used` ones of its result."""
    last = statement.operands[-1].value if statement.operands else None
    constant = last if isinstance(last, int) else None
    with_lower = (1 << used.bit_length()) - 1  # carries come from below
    loses_nothing = not {"nuw", "nsw", "exact", "disjoint"}.isdisjoint(statement.keywords)
    match statement.opcode:
        case "add" | "sub":
            return with_lower
        case "mul" | "shl" | "lshr" | "ashr" | "or" if is_whole and loses_nothing:
            return _ALL
        case "mul":
            return with_lower >> _trailing_zeros(constant or 1)
        case "and":
            return used & (constant or 0)
        case "or":
            return used & ~(constant or 0)
        case "shl":
            return 0 if constant is None else used >> constant % 64
        case "lshr" | "ashr":
            return 0 if constant is None else used << constant % 64
        case "icmp" if constant is not None:
            return _compared_bits(statement, constant)
        case "extractelement":
            return 0
        case "srem" if constant is not None and constant.bit_count() == 1:
            return constant - 1
    if statement.opcode in _KEEPING_PLACES:
        return used
    if statement.opcode in _PACKING or statement.callee.startswith("llvm."):
        return _ALL if is_whole else 0
    return _ALL


def _compared_bits(comparison: Statement, constant: int) -> int:
    """`x < 0` needs only the sign, and `x > 7u` none of the low three bits."""
    type = comparison.operands[0].type
    if not isinstance(type, Integer) or not {"eq", "ne"}.isdisjoint(comparison.keywords):
        return _ALL
    is_greater = not {"sgt", "ugt"}.isdisjoint(comparison.keywords)
    limit = (constant + is_greater) % (1 << type.bits)
    return _ALL << (_trailing_zeros(limit) if limit else type.bits - 1)


def _trailing_zeros(number: int) -> int:
    return (number & -number).bit_length() - 1
