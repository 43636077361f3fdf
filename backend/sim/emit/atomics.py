"""The atomic operations.

The threads of a group take turns, so a plain read and a write serve, unless other threads of the
host run other groups meanwhile. Then the host's own compare-exchange makes them one.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

from backend.isa.messages import AtomicOperation
from backend.sim.emit.builder import DWORD, I64, call_intrinsic, either, load, repeat, store, switch

# What an operation leaves in memory, given LLVM's builder, the old value and the two operands.
_Result = Callable[[Any, Any, Any, Any], Any]


def _extreme(name: str) -> _Result:
    return lambda b, old, x, _: call_intrinsic(b, f"{name}.i{old.type.width}", old.type, [old, x])


_RESULTS: dict[AtomicOperation, _Result] = {
    AtomicOperation.AND: lambda b, old, x, _: b.and_(old, x),
    AtomicOperation.OR: lambda b, old, x, _: b.or_(old, x),
    AtomicOperation.XOR: lambda b, old, x, _: b.xor(old, x),
    AtomicOperation.EXCHANGE: lambda b, old, x, _: x,
    AtomicOperation.INCREMENT: lambda b, old, *_: b.add(old, old.type(1)),
    AtomicOperation.DECREMENT: lambda b, old, *_: b.sub(old, old.type(1)),
    AtomicOperation.PREDECREMENT: lambda b, old, *_: b.sub(old, old.type(1)),
    AtomicOperation.ADD: lambda b, old, x, _: b.add(old, x),
    AtomicOperation.SUBTRACT: lambda b, old, x, _: b.sub(old, x),
    AtomicOperation.REVERSE_SUBTRACT: lambda b, old, x, _: b.sub(x, old),
    AtomicOperation.SIGNED_MAX: _extreme("smax"),
    AtomicOperation.SIGNED_MIN: _extreme("smin"),
    AtomicOperation.UNSIGNED_MAX: _extreme("umax"),
    AtomicOperation.UNSIGNED_MIN: _extreme("umin"),
    AtomicOperation.COMPARE_EXCHANGE: lambda b, old, x, y: b.select(
        b.icmp_unsigned("==", old, x), y, old
    ),
}


def emit_atomic(
    builder: Any, operation: Any, place: Any, is_shared: Any, operand: Any, replacement: Any
) -> Any:
    """On the integer at `place`, which has the operands' type. Gives the reply."""
    type = operand.type

    def result(old: Any) -> Any:
        cases = {
            number: partial(emit, builder, old, operand, replacement)
            for number, emit in _RESULTS.items()
        }
        return switch(builder, operation, cases, old)

    def alone() -> Any:
        old = load(builder, place, type)
        store(builder, place, result(old))
        return old

    def attempt(expected: Any) -> tuple[Any, Any]:
        pointer = builder.inttoptr(place, type.as_pointer())
        outcome = builder.cmpxchg(pointer, expected, result(expected), "seq_cst")
        return builder.not_(builder.extract_value(outcome, 1)), builder.extract_value(outcome, 0)

    def locked() -> Any:
        return repeat(builder, attempt, load(builder, place, type))[0]

    old = either(builder, is_shared, locked, alone)
    replies_new = builder.icmp_signed("==", operation, I64(int(AtomicOperation.PREDECREMENT)))
    return builder.sub(old, builder.zext(replies_new, type))


def emit_sized_atomic(
    builder: Any, operation: Any, size: Any, place: Any, operands: Any, is_shared: Any
) -> Any:
    """For one lane of 4 or 8 bytes. `operands` is a pair, and they and the reply have 64 bits."""

    def on(type: Any) -> Any:
        narrow = (builder.trunc(builder.extract_value(operands, n), type) for n in (0, 1))
        return builder.zext(emit_atomic(builder, operation, place, is_shared, *narrow), I64)

    is_narrow = builder.icmp_signed("==", size, I64(4))
    return either(builder, is_narrow, partial(on, DWORD), partial(on, I64))
