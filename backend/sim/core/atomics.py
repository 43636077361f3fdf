"""The atomic operations. Threads take turns, so each is a plain read and a write."""

import numba

from backend.isa.messages import AtomicOperation
from backend.sim.core.raw import compiled_for

_SIGN = -(1 << 63)


@compiled_for(*[numba.int64] * 5)
def atomic_result(operation: int, size: int, old: int, operand: int, replacement: int) -> int:
    unused = 64 - 8 * size
    signed_less = old << unused < operand << unused
    unsigned_less = old ^ _SIGN < operand ^ _SIGN
    if operation == AtomicOperation.AND:
        return old & operand
    if operation == AtomicOperation.OR:
        return old | operand
    if operation == AtomicOperation.XOR:
        return old ^ operand
    if operation == AtomicOperation.EXCHANGE:
        return operand
    if operation == AtomicOperation.INCREMENT:
        return old + 1
    if operation == AtomicOperation.ADD:
        return old + operand
    if operation == AtomicOperation.SUBTRACT:
        return old - operand
    if operation == AtomicOperation.REVERSE_SUBTRACT:
        return operand - old
    if operation == AtomicOperation.SIGNED_MAX:
        return operand if signed_less else old
    if operation == AtomicOperation.SIGNED_MIN:
        return old if signed_less else operand
    if operation == AtomicOperation.UNSIGNED_MAX:
        return operand if unsigned_less else old
    if operation == AtomicOperation.UNSIGNED_MIN:
        return old if unsigned_less else operand
    if operation == AtomicOperation.COMPARE_EXCHANGE:
        return replacement if old == operand else old
    return old - 1
