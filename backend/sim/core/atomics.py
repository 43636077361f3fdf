"""The atomic operations.

The threads of a group take turns, so a plain read and a write serve, unless other threads of the
host run other groups meanwhile. Then the host's own compare-exchange makes them one.
"""

from typing import Any

import numba
from llvmlite import ir
from numba import types

from backend.isa.messages import AtomicOperation
from backend.sim.core.raw import Record, compiled_for, inlined, primitive, read_sized, write_sized

_SIGN = -(1 << 63)


def _exchanger(bits: int) -> Any:
    type = ir.IntType(bits)

    @primitive(types.int64, types.int64, types.int64, types.int64)
    def exchange(context: Any, builder: Any, address: Any, expected: Any, new: Any) -> Any:
        """Writes `new` if memory holds `expected`, and gives what it held."""
        operands = (builder.trunc(each, type) for each in (expected, new))
        outcome = builder.cmpxchg(
            builder.inttoptr(address, type.as_pointer()), *operands, "seq_cst"
        )
        return builder.zext(builder.extract_value(outcome, 0), expected.type)

    return exchange


_exchange32, _exchange64 = _exchanger(32), _exchanger(64)


@primitive(types.void)
def fence(context: Any, builder: Any) -> None:
    builder.fence("seq_cst")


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


@inlined
def run_atomic(lane: int, step: Record, host: int, is_shared: bool) -> None:
    """`lane` is the thread's state, plus the offset of the lane's element within an operand."""
    size = step.element_size + 0
    operand, replacement = read_sized(lane + step.src1, size), read_sized(lane + step.src2, size)
    old = read_sized(host, size)
    while True:
        new = atomic_result(step.variant, size, old, operand, replacement)
        if not is_shared:
            write_sized(host, size, new)
            break
        found = _exchange32(host, old, new) if size == 4 else _exchange64(host, old, new)
        if found == old:
            break
        old = found
    write_sized(lane + step.dst, size, new if step.variant == AtomicOperation.PREDECREMENT else old)
