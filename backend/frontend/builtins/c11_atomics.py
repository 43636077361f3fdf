"""The atomic functions of OpenCL C 2.0, with the arithmetic of `cl_ext_float_atomics`."""

from collections.abc import Callable
from dataclasses import replace

from backend.frontend.builtins.call import Call, Handlers
from backend.frontend.llvm import types
from backend.frontend.translate import atomics, memory
from backend.frontend.translate.datum import Datum
from backend.frontend.translate.orders import Ordering, fence, in_order, ordering_of_call
from backend.ir.opcodes import Opcode
from backend.ir.types import Family, Type, integer
from backend.ir.values import Constant, Value
from backend.isa.messages import AtomicOperation

C11_ATOMICS = Handlers()

_FETCHES = ("add", "sub", "or", "xor", "and", "min", "max")


def _forms(*names: str) -> list[str]:
    return [f"atomic_{name}{suffix}" for name in names for suffix in ("", "_explicit")]


def _ordering(call: Call, first: int, order_count: int = 1) -> Ordering:
    return ordering_of_call(map(call.value, range(first, len(call.arguments))), order_count)


def _ordered(call: Call, ordering: Ordering, access: Callable[[memory.MemoryRef], Value]) -> Value:
    place = call.arguments[0].place()
    return in_order(call.b, call.probes, place.spaces, ordering, lambda: access(place))


def _exchange(call: Call, ordering: Ordering, value: Value) -> Value:
    return _ordered(
        call, ordering, lambda at: atomics.update(call.b, call.storage, "xchg", at, value)
    )


@C11_ATOMICS.of("atomic_init")
def _initialise(call: Call) -> Datum:
    """It is not atomic."""
    datum = call.arguments[1].datum()
    memory.store(call.b, replace(call.arguments[0].place(), alignment=datum.type.size), datum)
    return call.result()


@C11_ATOMICS.of(*_forms("load"))
def _load(call: Call) -> Datum:
    family = Family(8 * call.type.size)
    ordering = _ordering(call, 1).as_load
    return call.result(
        _ordered(call, ordering, lambda at: atomics.load(call.b, call.storage, family, at))
    )


@C11_ATOMICS.of(*_forms("store"))
def _store(call: Call) -> Datum:
    _exchange(call, _ordering(call, 2).as_store, call.value(1))
    return call.result()


@C11_ATOMICS.of(*_forms("exchange"))
def _swap(call: Call) -> Datum:
    return call.result(_exchange(call, _ordering(call, 2), call.value(1)))


@C11_ATOMICS.of(*_forms(*(f"fetch_{name}" for name in _FETCHES)))
def _fetch(call: Call) -> Datum:
    name = call.name.split("_")[2]
    type = call.scalar()
    if type.is_float:
        name = f"f{name}"
    elif name in ("min", "max") and not type.is_signed:
        name = f"u{name}"
    value = call.value(1)
    ordering = _ordering(call, 2)
    return call.result(
        _ordered(call, ordering, lambda at: atomics.update(call.b, call.storage, name, at, value))
    )


def _old_value(call: Call, expected: Value) -> Value:
    """Of a compare-exchange. Floats are compared by their bits."""
    data = expected, call.value(2)
    operation = AtomicOperation.COMPARE_EXCHANGE
    return _ordered(
        call,
        _ordering(call, 3, order_count=2),
        lambda at: atomics.atomic(call.b, call.storage, operation, expected.family, at, data),
    )


@C11_ATOMICS.of(*_forms("compare_exchange_strong", "compare_exchange_weak"))
def _compare_exchange(call: Call) -> Datum:
    """The weak form never fails without cause either."""
    b = call.b
    type = types.Integer(8 * call.arguments[2].type.size)
    place = replace(call.arguments[1].place(), alignment=type.size)
    expected = memory.load(b, place, type).value
    old = _old_value(call, expected)
    succeeded = b.op(Opcode.EQ, integer(old.family), old, expected)
    with b.when(b.invert(succeeded)):
        memory.store(b, place, Datum(type, (old,)))
    return call.result(succeeded)


@C11_ATOMICS.of("__compare_exchange")
def _compare_exchange_values(call: Call) -> Datum:
    """What `define_compare_exchanges` calls. It takes the expected value, and gives the old one."""
    return call.result(_old_value(call, call.value(1)))


@C11_ATOMICS.of(*_forms("flag_test_and_set"))
def _set_flag(call: Call) -> Datum:
    old = _exchange(call, _ordering(call, 1), Constant(1, Family.DWORD))
    return call.result(call.b.op(Opcode.NE, Type.INT32, old, 0))


@C11_ATOMICS.of(*_forms("flag_clear"))
def _clear_flag(call: Call) -> Datum:
    _exchange(call, _ordering(call, 1).as_store, Constant(0, Family.DWORD))
    return call.result()


@C11_ATOMICS.of("atomic_work_item_fence")
def _fence(call: Call) -> Datum:
    fence(call.b, call.probes, call.value(0), _ordering(call, 1))
    return call.result()
