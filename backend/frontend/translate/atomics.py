"""Atomic operations on 32 and 64 bits."""

from collections.abc import Sequence
from dataclasses import replace

from backend.abi.interface import ATOMIC_UNDER_LOCK
from backend.base.errors import UnsupportedError
from backend.frontend.llvm import types
from backend.frontend.llvm.syntax import Statement
from backend.frontend.translate import memory
from backend.frontend.translate.datum import FLOAT_TYPES, Datum
from backend.frontend.translate.emitter import Emitter
from backend.frontend.translate.storage import Storage
from backend.ir.instruction import Access, Instruction, Space, Sync
from backend.ir.opcodes import Opcode
from backend.ir.types import Family, Type, integer
from backend.ir.values import FALSE, TRUE, Constant, Value
from backend.isa.messages import AtomicOperation

# By the names in `atomicrmw` and in `atomic_add` and its kin.
OPERATIONS = {
    "add": AtomicOperation.ADD,
    "sub": AtomicOperation.SUBTRACT,
    "xchg": AtomicOperation.EXCHANGE,
    "inc": AtomicOperation.INCREMENT,
    "dec": AtomicOperation.DECREMENT,
    "cmpxchg": AtomicOperation.COMPARE_EXCHANGE,
    "and": AtomicOperation.AND,
    "or": AtomicOperation.OR,
    "xor": AtomicOperation.XOR,
    "min": AtomicOperation.SIGNED_MIN,
    "max": AtomicOperation.SIGNED_MAX,
    "umin": AtomicOperation.UNSIGNED_MIN,
    "umax": AtomicOperation.UNSIGNED_MAX,
}
_IN_LOOPS = {"fadd": Opcode.ADD, "fsub": Opcode.SUB, "fmin": Opcode.MIN, "fmax": Opcode.MAX}
_AS_ARITHMETIC = {
    AtomicOperation.ADD: (Opcode.ADD, Type.INT64),
    AtomicOperation.INCREMENT: (Opcode.ADD, Type.INT64),
    AtomicOperation.SUBTRACT: (Opcode.SUB, Type.INT64),
    AtomicOperation.DECREMENT: (Opcode.SUB, Type.INT64),
    AtomicOperation.AND: (Opcode.AND, Type.INT64),
    AtomicOperation.OR: (Opcode.OR, Type.INT64),
    AtomicOperation.XOR: (Opcode.XOR, Type.INT64),
    AtomicOperation.SIGNED_MIN: (Opcode.MIN, Type.INT64),
    AtomicOperation.SIGNED_MAX: (Opcode.MAX, Type.INT64),
    AtomicOperation.UNSIGNED_MIN: (Opcode.MIN, Type.UINT64),
    AtomicOperation.UNSIGNED_MAX: (Opcode.MAX, Type.UINT64),
}
_FREE = Constant(0, Family.DWORD)
_TAKEN = Constant(1, Family.DWORD)


def translate_atomic(
    b: Emitter, storage: Storage, s: Statement, place: memory.MemoryRef, data: Sequence[Datum]
) -> Datum:
    """LLVM's own `atomicrmw`, `cmpxchg`, `load atomic` and `store atomic`, without the fences."""
    name = s.keywords[-1] if s.opcode == "atomicrmw" else s.opcode
    type = data[0].type if data else s.type
    is_known = name in (*OPERATIONS, *_IN_LOOPS, "load", "store")
    if not (is_known and isinstance(type, types.Scalar) and type.bits in (32, 64)):
        raise UnsupportedError(f"an atomic {name} of {8 * type.size} bits is not supported")
    family = Family(type.bits)
    values = [datum.value for datum in data]
    if name == "load":
        return Datum(type, (load(b, storage, family, place),))
    if name != "cmpxchg":
        return Datum(type, (update(b, storage, name.replace("store", "xchg"), place, *values),))
    old = atomic(b, storage, OPERATIONS[name], family, place, values)
    succeeded = b.op(Opcode.EQ, integer(family), old, values[0])
    return Datum(types.Struct((type, types.BOOL)), (old, succeeded))


def load(b: Emitter, storage: Storage, family: Family, place: memory.MemoryRef) -> Value:
    """A plain read may come from a cache that has not seen another thread's write."""
    return atomic(b, storage, AtomicOperation.OR, family, place, [Constant(0, family)])


def update(b: Emitter, storage: Storage, name: str, place: memory.MemoryRef, value: Value) -> Value:
    """Returns the old value. Arithmetic on floats tries a compare-exchange until it succeeds."""
    family = value.family
    if name in OPERATIONS:
        return atomic(b, storage, OPERATIONS[name], family, place, [value])
    attempt = b.new_block([integer(family)])
    done = b.new_block()
    b.jump(attempt, [load(b, storage, family, place)])
    (expected,) = b.enter(attempt)
    wanted = b.op(_IN_LOOPS[name], FLOAT_TYPES[family], expected, value)
    old = atomic(b, storage, AtomicOperation.COMPARE_EXCHANGE, family, place, [expected, wanted])
    b.branch(b.op(Opcode.EQ, integer(family), old, expected), (done, ()), (attempt, [old]))
    b.enter(done)
    return old


def atomic(
    b: Emitter,
    storage: Storage,
    operation: AtomicOperation,
    family: Family,
    place: memory.MemoryRef,
    data: Sequence[Value],
) -> Value:
    """Returns the old value. A compare-exchange takes the expected value first."""
    if place.may_be_local:
        return memory.in_either_space(
            b, place, lambda at: (atomic(b, storage, operation, family, at, data),)
        )[0]
    if family is Family.QWORD and place.space is Space.LOCAL:
        outer = b.builtin
        b.builtin = b.builtin or ATOMIC_UNDER_LOCK
        old = _under_lock(b, storage, operation, replace(place, volatile=True), data)
        b.builtin = outer
        return old
    dsts = (b.new_register(family),)
    access = Access(place.space, operation=operation)
    sources = (place.pointer, *data)
    origin = b.new_origin()
    b.add(Instruction(Opcode.ATOMIC, integer(family), dsts, sources, origin, access=access))
    return dsts[0]


def _lock(b: Emitter, storage: Storage) -> memory.MemoryRef:
    is_first_use = storage.atomic_lock is None
    storage.atomic_lock = storage.atomic_lock or storage.local_pointer(4, 4)
    lock = memory.MemoryRef(storage.atomic_lock, Space.LOCAL, 4)
    if is_first_use:
        with b.appending_to(b.prologue):
            memory.store(b, lock, Datum(types.Integer(32), (_FREE,)))
            b.synchronise(Sync.BARRIER | Sync.LOCAL_FENCE)
    return lock


def _under_lock(
    b: Emitter,
    storage: Storage,
    operation: AtomicOperation,
    place: memory.MemoryRef,
    data: Sequence[Value],
) -> Value:
    """Local memory has no 64-bit atomics.

    The winner unlocks inside the loop. After it, that lane would wait for those that wait for it.
    """
    lock = _lock(b, storage)
    long = types.Integer(64)
    attempt = b.new_block()
    locked = b.new_block()
    rejoined = b.new_block([Type.BOOL, Type.INT64])
    done = b.new_block()
    b.jump(attempt)
    b.enter(attempt)
    seen = atomic(b, storage, AtomicOperation.EXCHANGE, Family.DWORD, lock, [_TAKEN])
    failure = (rejoined, (FALSE, Constant(0, Family.QWORD)))
    b.branch(b.op(Opcode.EQ, Type.INT32, seen, _FREE), (locked, ()), failure)
    b.enter(locked)
    old = memory.load(b, replace(place, alignment=8), long).value
    memory.store(b, replace(place, alignment=8), Datum(long, (_updated(b, operation, old, data),)))
    if not b.target.orders_local_memory:
        b.synchronise(Sync.LOCAL_FENCE)
    atomic(b, storage, AtomicOperation.EXCHANGE, Family.DWORD, lock, [_FREE])
    b.jump(rejoined, (TRUE, old))
    succeeded, result = b.enter(rejoined)
    b.branch(succeeded, (done, ()), (attempt, ()))
    b.enter(done)
    return result


def _updated(b: Emitter, operation: AtomicOperation, old: Value, data: Sequence[Value]) -> Value:
    if operation is AtomicOperation.EXCHANGE:
        return data[0]
    if operation is AtomicOperation.COMPARE_EXCHANGE:
        return b.op(Opcode.SEL, Type.INT64, b.op(Opcode.EQ, Type.INT64, old, data[0]), data[1], old)
    return b.op(*_AS_ARITHMETIC[operation], old, data[0] if data else 1)
