"""What all of the numba code stands on: its decorators, and memory and records by address.

Arrays would cost a reference count at every call.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from backend.sim import layout, observer_layout
from backend.sim.emit.builder import BIT, DWORD, I64, constant, load, store

Record = Any  # a pointer to one of the records in `layout`, with its fields as attributes
# Where the code says `field + 0`, it widens a narrow field, so that numba compiles a callee once.
_Function = TypeVar("_Function", bound=Callable[..., Any])

_OPTIONS = {
    "error_model": "numpy",
    "_nrt": False,
    "no_cpython_wrapper": True,
    "no_cfunc_wrapper": True,
}


def compiled(function: _Function) -> _Function:
    return cast(_Function, numba.njit(**_OPTIONS)(function))


def compiled_for(*parameters: Any) -> Callable[[_Function], _Function]:
    """Without the types, numba compiles a function anew for each constant that it is given."""
    return cast(Callable[[_Function], _Function], numba.njit(parameters, **_OPTIONS))


def inlined(function: _Function) -> _Function:
    return cast(_Function, numba.njit(forceinline=True, **_OPTIONS)(function))


def primitive(result: Any, *parameters: Any) -> Callable[[Callable[..., Any]], Any]:
    """Makes a function for numba code out of `emit(context, builder, *arguments)`."""

    def define(emit: Callable[..., Any]) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            value = emit(context, builder, *arguments)
            return context.get_dummy_value() if result is types.void else value

        # numba reads the number of arguments from the typing function's own parameters.
        typed = result(*parameters), generate
        by_count = (
            lambda _: typed,
            lambda _, a: typed,
            lambda _, a, b: typed,
            lambda _, a, b, c: typed,
            lambda _, a, b, c, d: typed,
            lambda _, a, b, c, d, e: typed,
        )
        return intrinsic(by_count[len(parameters)])

    return define


def _accessors(bits: int) -> tuple[Any, Any]:
    type = ir.IntType(bits)

    @primitive(types.int64, types.int64)
    def read(context: Any, builder: Any, address: Any) -> Any:
        return builder.zext(load(builder, address, type), I64)

    @primitive(types.void, types.int64, types.int64)
    def write(context: Any, builder: Any, address: Any, value: Any) -> None:
        store(builder, address, builder.trunc(value, type))

    return read, write


read8, write8 = _accessors(8)
read16, write16 = _accessors(16)
read32, write32 = _accessors(32)
read64, write64 = _accessors(64)


@inlined
def read_sized(address: int, size: int) -> Any:
    if size == 4:
        return read32(address)
    if size == 8:
        return read64(address)
    return read16(address) if size == 2 else read8(address)


@inlined
def write_sized(address: int, size: int, value: int) -> None:
    if size == 4:
        write32(address, value)
    elif size == 8:
        write64(address, value)
    elif size == 2:
        write16(address, value)
    else:
        write8(address, value)


def _record_at(dtype: np.dtype[np.void]) -> Any:
    record = numba.from_dtype(dtype)

    @primitive(record, types.int64)
    def at(context: Any, builder: Any, address: Any) -> Any:
        return builder.inttoptr(address, context.get_value_type(record))

    return at


machine_at = _record_at(layout.MACHINE)
op_at = _record_at(layout.MICRO_OP)
thread_at = _record_at(layout.THREAD)
fault_at = _record_at(layout.FAULT)
observer_at = _record_at(observer_layout.OBSERVER)


def row_of(dtype: np.dtype[np.void]) -> Any:
    record = numba.from_dtype(dtype)
    size = dtype.itemsize

    @primitive(record, types.int64, types.int64)
    def row(context: Any, builder: Any, table: Any, index: Any) -> Any:
        address = builder.add(table, builder.mul(index, I64(size)))
        return builder.inttoptr(address, context.get_value_type(record))

    return row


instruction_row = row_of(observer_layout.INSTRUCTION)
routine_row = row_of(observer_layout.ROUTINE)
watched_row = row_of(observer_layout.WATCHED_REGION)
variable_row = row_of(observer_layout.VARIABLE)
cell_row = row_of(observer_layout.CELL)
release_row = row_of(observer_layout.RELEASE)
atomic_row = row_of(observer_layout.ATOMIC)
knowledge_row = row_of(observer_layout.KNOWLEDGE)
page_row = row_of(observer_layout.PAGE)
access_row = row_of(observer_layout.ACCESS)
trap_row = row_of(observer_layout.TRAP)

_MACHINE = numba.from_dtype(layout.MACHINE)
_OBSERVE = layout.offset_of(layout.MACHINE, "observe")


@primitive(types.IntEnumMember(layout.Status, types.int64), _MACHINE, types.int64, types.int64)
def tell_observer(context: Any, builder: Any, machine: Any, event: Any, op: Any) -> Any:
    """Calls `observing.events.observe`. By numba's convention, places for results come first."""
    address = builder.ptrtoint(machine, I64)
    results = [cgutils.alloca_once(builder, I64) for _ in range(2)]
    type = ir.FunctionType(DWORD, [*(place.type for place in results), I64, I64, I64])
    code = load(builder, builder.add(address, I64(_OBSERVE)), I64)
    builder.call(builder.inttoptr(code, type.as_pointer()), [*results, address, event, op])
    return builder.load(results[0])


def _address_of(dtype: np.dtype[np.void]) -> Any:
    @primitive(types.int64, numba.from_dtype(dtype))
    def address(context: Any, builder: Any, record: Any) -> Any:
        return builder.ptrtoint(record, I64)

    return address


address_of_machine = _address_of(layout.MACHINE)
address_of_op = _address_of(layout.MICRO_OP)
_region_row = row_of(layout.REGION)
OP_SIZE = layout.MICRO_OP.itemsize


@inlined
def state_of(machine: Record, index: int) -> Any:
    return machine.threads + index * machine.thread_stride


@inlined
def region_of(machine: Record, index: int) -> Record:
    return _region_row(machine.regions, index + 0)


@primitive(types.void, types.int64, types.int64, types.int64)
def copy_bytes(context: Any, builder: Any, destination: Any, source: Any, size: Any) -> None:
    pointer = ir.IntType(8).as_pointer()
    copy = builder.module.declare_intrinsic("llvm.memcpy", [pointer, pointer, I64])
    ends = [builder.inttoptr(address, pointer) for address in (destination, source)]
    builder.call(copy, [*ends, size, BIT(0)])


@primitive(types.void, types.int64, types.int64, types.int64)
def fill_bytes(context: Any, builder: Any, destination: Any, byte: Any, size: Any) -> None:
    pointer = ir.IntType(8).as_pointer()
    fill = builder.module.declare_intrinsic("llvm.memset", [pointer, I64])
    start = builder.inttoptr(destination, pointer)
    value = builder.trunc(byte, ir.IntType(8))
    builder.call(fill, [start, value, size, BIT(0)])


@primitive(types.void, types.int64)
def write_garbage_line(context: Any, builder: Any, address: Any) -> None:
    dwords = ir.VectorType(DWORD, layout.LINE // 4)
    store(builder, address, constant(dwords, layout.GARBAGE))


@compiled
def fill_with_garbage(start: int, size: int) -> None:
    """Writes whole lines, so the memory must have room for `size` rounded up."""
    end = start + size
    while start < end:
        write_garbage_line(start)
        start += layout.LINE


@primitive(types.int64, types.int64)
def lowest_bit(context: Any, builder: Any, bits: Any) -> Any:
    return builder.cttz(bits, BIT(0))


@primitive(types.int64, types.int64)
def bit_count(context: Any, builder: Any, bits: Any) -> Any:
    return builder.ctpop(bits)


@inlined
def channel_of(op: Record, state: int, lane: int) -> Any:
    """A lane that ignores the mask and is not running itself works for the first that is."""
    mask = thread_at(state).mask
    channel = op.channel + lane
    return channel if mask >> channel & 1 or not mask else lowest_bit(mask)


@inlined
def enabled_lanes(op: Record, state: int) -> Any:
    """The micro-op's lanes that the execution mask and the predicate both let through."""
    running = (thread_at(state).mask | op.unmasked) >> op.channel
    passing = (read32(state + op.predicate) ^ op.inverted) >> op.flag_bit
    return running & passing & op.lanes


_FAULT_SIZE = layout.FAULT.itemsize


@compiled_for(_MACHINE, numba.from_dtype(layout.MICRO_OP), *[numba.int64] * 4)
def note_fault(
    machine: Record, op: Record, kind: int, region: int, offset: int, channel: int
) -> int:
    """Keeps the first occurrence at each instruction and region, and counts the others.

    Gives the address of a new record, or else 0.
    """
    if machine.ignored_faults >> kind & 1:
        return 0
    for index in range(machine.fault_count):
        fault = fault_at(machine.faults + index * _FAULT_SIZE)
        is_same_access = fault.region == region and fault.surface == op.surface
        if fault.instruction == op.instruction and fault.kind == kind and is_same_access:
            fault.count += 1
            return 0
    if machine.fault_count == layout.MAX_FAULTS:
        machine.unlisted_faults += 1
        return 0
    address: int = machine.faults + machine.fault_count * _FAULT_SIZE
    fault = fault_at(address)
    machine.fault_count += 1
    fault.kind = kind
    fault.instruction = op.instruction
    fault.region = region
    fault.surface = op.surface
    fault.offset = offset
    fault.group = machine.group
    fault.thread = machine.thread
    fault.channel = channel
    fault.count = 1
    fault.moment = machine.moment
    return address
