"""Atomics, fences and barriers, with their scopes and orders."""

from backend.base.errors import UnsupportedError
from backend.frontend.spirv.binary import SpirvInstruction
from backend.frontend.spirv.data_types import BOOL, INT, VOID, DataType, TypeKind, pointer
from backend.frontend.spirv.module import invalid
from backend.frontend.spirv.values import (
    BuiltinArgument,
    LlvmValue,
    by_address,
    enumerator,
    literal,
)
from backend.frontend.spirv.writer import Effect, FunctionWriter, Translators

ATOMICS = Translators()

_WORK_GROUP = 2
_SUB_GROUP = 3
# OpenCL C's number for each of SPIR-V's scopes: CrossDevice, Device, Workgroup, Subgroup and
# Invocation.
_SCOPES = {0: 3, 1: 2, _WORK_GROUP: 1, _SUB_GROUP: 4, 4: 0}
_DEVICE_SCOPE = _SCOPES[1]
# Its memory_order for the bits Acquire, Release, AcquireRelease and SequentiallyConsistent.
_ORDERS = {0: 0, 2: 2, 4: 3, 6: 4, 8: 4}
_SEQUENTIAL = 5
_ORDER_BITS = 0x1E
# Its fence flags for the bits WorkgroupMemory, CrossWorkgroupMemory and ImageMemory.
_FENCE_FLAGS = {0x100: 1, 0x200: 2, 0x800: 4}

_UPDATES = {
    "OpAtomicIAdd": "add",
    "OpAtomicISub": "sub",
    "OpAtomicIIncrement": "add",
    "OpAtomicIDecrement": "sub",
    "OpAtomicSMin": "min",
    "OpAtomicUMin": "min",
    "OpAtomicSMax": "max",
    "OpAtomicUMax": "max",
    "OpAtomicAnd": "and",
    "OpAtomicOr": "or",
    "OpAtomicXor": "xor",
    "OpAtomicFAddEXT": "add",
    "OpAtomicFMinEXT": "min",
    "OpAtomicFMaxEXT": "max",
    "OpAtomicExchange": "xchg",
}
_WITHOUT_OPERAND = {"OpAtomicIIncrement": "inc", "OpAtomicIDecrement": "dec"}


def group_of(w: FunctionWriter, scope: int) -> str:
    """How OpenCL C's functions for that execution scope begin."""
    number = w.integer(scope, 32).number
    if number not in (_WORK_GROUP, _SUB_GROUP):
        raise UnsupportedError("the execution scope must be the constant Workgroup or Subgroup")
    return "work_group" if number == _WORK_GROUP else "sub_group"


def _looked_up(w: FunctionWriter, key: LlvmValue, table: dict[int, int], default: int) -> LlvmValue:
    """In C++ the key is often a function's parameter, which inlining makes a constant."""
    if key.number is not None:
        return literal(table.get(key.number, default))
    result = literal(default)
    for known, value in table.items():
        result = w.select(w.binary("icmp eq", key, known), literal(value), result)
    return result


def _masked(w: FunctionWriter, id: int, mask: int) -> LlvmValue:
    value = w.integer(id, 32)
    return w.binary("and", value, mask) if value.number is None else literal(value.number & mask)


def _scope(w: FunctionWriter, id: int) -> BuiltinArgument:
    return enumerator(_looked_up(w, w.integer(id, 32), _SCOPES, _DEVICE_SCOPE), "memory_scope")


def _order(w: FunctionWriter, semantics: int) -> BuiltinArgument:
    bits = _masked(w, semantics, _ORDER_BITS)
    return enumerator(_looked_up(w, bits, _ORDERS, _SEQUENTIAL), "memory_order")


def _fence_flags(w: FunctionWriter, semantics: int) -> LlvmValue:
    value = w.integer(semantics, 32)
    if value.number is not None:
        return literal(sum(flag for bit, flag in _FENCE_FLAGS.items() if value.number & bit))
    flags = literal(0)
    for bit, flag in _FENCE_FLAGS.items():
        is_set = w.binary("icmp ne", w.binary("and", value, bit), 0)
        flags = w.select(is_set, w.binary("or", flags, flag), flags)
    return flags


@ATOMICS.of("OpControlBarrier", "OpControlBarrierWaitINTEL")
def _barrier(w: FunctionWriter, i: SpirvInstruction) -> LlvmValue:
    group = group_of(w, i.ids[0])
    flags = _fence_flags(w, i.ids[2])
    if w.integer(i.ids[1], 32).number == w.integer(i.ids[0], 32).number:
        name = "barrier" if group == "work_group" else "sub_group_barrier"
        return w.builtin(name, VOID, flags, effect=Effect.ANY)
    return w.builtin(f"{group}_barrier", VOID, flags, _scope(w, i.ids[1]), effect=Effect.ANY)


@ATOMICS.of("OpControlBarrierArriveINTEL")
def _arrive(w: FunctionWriter, i: SpirvInstruction) -> None:
    """The wait that follows is a whole barrier."""
    group_of(w, i.ids[0])


@ATOMICS.of("OpMemoryBarrier")
def _fence(w: FunctionWriter, i: SpirvInstruction) -> LlvmValue:
    scope, semantics = i.ids
    flags = _fence_flags(w, semantics)
    order = _order(w, semantics)
    if order.value.number == 0:  # how some compilers write OpenCL C 1.2's fences
        return w.builtin("mem_fence", VOID, flags, effect=Effect.ANY)
    name = "atomic_work_item_fence"
    return w.builtin(name, VOID, flags, order, _scope(w, scope), effect=Effect.ANY)


def _require_atomic(type: DataType) -> DataType:
    if type.kind not in (TypeKind.INTEGER, TypeKind.FLOAT):
        raise invalid(f"{type} cannot be atomic")
    if type.bits not in (32, 64):
        raise UnsupportedError(f"atomics of {type.bits} bits are not supported")
    return type


def _is_plain(w: FunctionWriter, i: SpirvInstruction) -> bool:
    """Whether it is relaxed, like the atomics of OpenCL C 1.2. Compilers give those the scope
    Workgroup, though they reach the whole device."""
    semantics = w.integer(i.ids[2], 32).number
    return semantics is not None and not semantics & _ORDER_BITS


def _plain(w: FunctionWriter, i: SpirvInstruction, name: str, *data: LlvmValue) -> LlvmValue:
    type = w.result_type()
    is_signed = i.opcode.startswith("OpAtomicS")
    place = by_address(w.of_kind(i.ids[0], TypeKind.POINTER), type, "V", is_signed)
    prefix = "atomic" if type.bits == 32 else "atom"
    return w.builtin(f"{prefix}_{name}", type, place, *data, effect=Effect.ANY, is_signed=is_signed)


def _explicit(
    w: FunctionWriter,
    i: SpirvInstruction,
    name: str,
    type: DataType,
    result: DataType,
    *data: LlvmValue | BuiltinArgument,
) -> LlvmValue:
    """Calls one of C11's functions, on an atomic of that type."""
    is_signed = i.opcode in ("OpAtomicSMin", "OpAtomicSMax")
    target, code = by_address(w.of_kind(i.ids[0], TypeKind.POINTER), type, "V", is_signed)
    place = BuiltinArgument(target, (*code[:-1], "U7_Atomic", code[-1]))
    orders = [_order(w, id) for id in i.ids[2 : 4 if "Compare" in i.opcode else 3]]
    arguments = (place, *data, *orders, _scope(w, i.ids[1]))
    name = f"atomic_{name}_explicit"
    return w.builtin(name, result, *arguments, effect=Effect.ANY, is_signed=is_signed)


@ATOMICS.of(*_UPDATES)
def _update(w: FunctionWriter, i: SpirvInstruction) -> LlvmValue:
    name = _UPDATES[i.opcode]
    kind = TypeKind.FLOAT if i.opcode.endswith("EXT") else TypeKind.INTEGER
    type = _require_atomic(w.result_type() if name == "xchg" else w.result_type(kind))
    data = [w.typed(id, type) for id in i.ids[3:]]
    if (type.kind is TypeKind.INTEGER or name == "xchg") and _is_plain(w, i):
        return _plain(w, i, _WITHOUT_OPERAND.get(i.opcode, name), *data)
    operand = data[0] if data else literal(1, type)
    return _explicit(w, i, "exchange" if name == "xchg" else f"fetch_{name}", type, type, operand)


@ATOMICS.of("OpAtomicCompareExchange", "OpAtomicCompareExchangeWeak")
def _compare_exchange(w: FunctionWriter, i: SpirvInstruction) -> LlvmValue:
    type = _require_atomic(w.result_type())
    new, expected = (w.typed(id, type) for id in i.ids[4:])
    if type.kind is TypeKind.INTEGER and _is_plain(w, i):
        return _plain(w, i, "cmpxchg", expected, new)
    # C11 leaves the old value where the expected one was.
    variable = LlvmValue(pointer(0), w.allocate(type, type.layout.size))
    w.do(f"store {expected}, {variable}, align {type.layout.size}")
    _explicit(w, i, "compare_exchange_strong", type, BOOL, by_address(variable, type), new)
    return w.emit(type, f"load {type}, {variable}, align {type.layout.size}")


@ATOMICS.of("OpAtomicLoad")
def _load(w: FunctionWriter, i: SpirvInstruction) -> LlvmValue:
    type = _require_atomic(w.result_type())
    return _explicit(w, i, "load", type, type)


@ATOMICS.of("OpAtomicStore")
def _store(w: FunctionWriter, i: SpirvInstruction) -> LlvmValue:
    value = w.value(i.ids[3])
    return _explicit(w, i, "store", _require_atomic(value.type), VOID, value)


@ATOMICS.of("OpAtomicFlagTestAndSet")
def _set_flag(w: FunctionWriter, i: SpirvInstruction) -> LlvmValue:
    return _explicit(w, i, "flag_test_and_set", INT, BOOL)


@ATOMICS.of("OpAtomicFlagClear")
def _clear_flag(w: FunctionWriter, i: SpirvInstruction) -> LlvmValue:
    return _explicit(w, i, "flag_clear", INT, VOID)
