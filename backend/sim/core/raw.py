"""Plain addresses for numba code: arrays would cost a reference count at every call."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from backend.sim import layout, observer_layout

Record = Any  # a pointer to one of the records in `layout`, with its fields as attributes
_Function = TypeVar("_Function", bound=Callable[..., Any])

_OPTIONS = {
    "error_model": "numpy",
    "_nrt": False,
    "no_cpython_wrapper": True,
    "no_cfunc_wrapper": True,
}
I64 = ir.IntType(64)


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


def load(builder: Any, address: Any, type: Any) -> Any:
    return builder.load(builder.inttoptr(address, type.as_pointer()), align=1)


class _VolatileLoad(ir.LoadInstr):  # type: ignore[misc]
    def descr(self, text: list[str]) -> None:
        super().descr(text)
        text[-1] = text[-1].replace("load", "load volatile", 1)


def load_as_written(builder: Any, address: Any, type: Any) -> Any:
    """A load that LLVM may not fold into something that only looks cheaper."""
    instruction = load(builder, address, type)
    instruction.__class__ = _VolatileLoad
    return instruction


def store(builder: Any, address: Any, value: Any) -> None:
    builder.store(value, builder.inttoptr(address, value.type.as_pointer()), align=1)


def constant(type: Any, value: float) -> Any:
    return type([value] * type.count if isinstance(type, ir.VectorType) else value)


def call_intrinsic(builder: Any, name: str, result: Any, arguments: list[Any]) -> Any:
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}")
    return builder.call(function, arguments)


def splat(builder: Any, value: Any, count: int = layout.LANES) -> Any:
    """The value in every lane."""
    index = ir.IntType(32)
    empty = ir.VectorType(value.type, count)(ir.Undefined)
    first = builder.insert_element(empty, value, index(0))
    return builder.shuffle_vector(first, empty, ir.VectorType(index, count)(None))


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
step_at = _record_at(layout.STEP)
thread_at = _record_at(layout.THREAD)
_region_at = _record_at(layout.REGION)
fault_at = _record_at(layout.FAULT)
observer_at = _record_at(observer_layout.OBSERVER)


def _row_of(dtype: np.dtype[np.void]) -> Any:
    record = numba.from_dtype(dtype)
    size = dtype.itemsize

    @primitive(record, types.int64, types.int64)
    def row(context: Any, builder: Any, table: Any, index: Any) -> Any:
        address = builder.add(table, builder.mul(index, I64(size)))
        return builder.inttoptr(address, context.get_value_type(record))

    return row


instruction_row = _row_of(observer_layout.INSTRUCTION)
routine_row = _row_of(observer_layout.ROUTINE)
watched_row = _row_of(observer_layout.WATCHED_REGION)
variable_row = _row_of(observer_layout.VARIABLE)
cell_row = _row_of(observer_layout.CELL)
page_row = _row_of(observer_layout.PAGE)
access_row = _row_of(observer_layout.ACCESS)
trap_row = _row_of(observer_layout.TRAP)

_MACHINE = numba.from_dtype(layout.MACHINE)
_OBSERVE = layout.offset_of(layout.MACHINE, "observe")


@primitive(types.IntEnumMember(layout.Status, types.int64), _MACHINE, types.int64, types.int64)
def tell_observer(context: Any, builder: Any, machine: Any, event: Any, step: Any) -> Any:
    """Calls `observing.events.observe`. By numba's convention, places for results come first."""
    address = builder.ptrtoint(machine, I64)
    results = [cgutils.alloca_once(builder, I64) for _ in range(2)]
    type = ir.FunctionType(ir.IntType(32), [*(place.type for place in results), I64, I64, I64])
    code = builder.inttoptr(
        load(builder, builder.add(address, I64(_OBSERVE)), I64), type.as_pointer()
    )
    builder.call(code, [*results, address, event, step])
    return builder.load(results[0])


@primitive(types.int64, _MACHINE)
def address_of(context: Any, builder: Any, machine: Any) -> Any:
    return builder.ptrtoint(machine, I64)


_REGION_SIZE = layout.REGION.itemsize


@inlined
def region_of(machine: Record, index: int) -> Record:
    return _region_at(machine.regions + index * _REGION_SIZE)


@primitive(types.void, types.int64, types.int64, types.int64)
def copy_bytes(context: Any, builder: Any, destination: Any, source: Any, size: Any) -> None:
    pointer = ir.IntType(8).as_pointer()
    copy = builder.module.declare_intrinsic("llvm.memcpy", [pointer, pointer, I64])
    ends = [builder.inttoptr(address, pointer) for address in (destination, source)]
    builder.call(copy, [*ends, size, ir.IntType(1)(0)])


@primitive(types.void, types.int64, types.int64, types.int64)
def fill_bytes(context: Any, builder: Any, destination: Any, byte: Any, size: Any) -> None:
    pointer = ir.IntType(8).as_pointer()
    fill = builder.module.declare_intrinsic("llvm.memset", [pointer, I64])
    start = builder.inttoptr(destination, pointer)
    value = builder.trunc(byte, ir.IntType(8))
    builder.call(fill, [start, value, size, ir.IntType(1)(0)])


def _nonzero_lanes(bits: int) -> Any:
    type = ir.VectorType(ir.IntType(bits), layout.LANES)

    @primitive(types.int64, types.int64)
    def nonzero(context: Any, builder: Any, address: Any) -> Any:
        lanes = builder.icmp_unsigned("!=", load(builder, address, type), type(None))
        return builder.zext(builder.bitcast(lanes, ir.IntType(layout.LANES)), I64)

    return nonzero


_nonzero8, _nonzero16, _nonzero32, _nonzero64, _nonzero128 = map(
    _nonzero_lanes, (8, 16, 32, 64, 128)
)


@compiled_for(numba.int64, numba.int64)
def nonzero_lanes(address: int, size: int) -> Any:
    """A bit for each of the elements there that is not zero."""
    if size == 4:
        return _nonzero32(address)
    if size == 8:
        return _nonzero64(address)
    if size == 16:
        return _nonzero128(address)
    return _nonzero16(address) if size == 2 else _nonzero8(address)


@primitive(types.void, types.int64)
def write_garbage_line(context: Any, builder: Any, address: Any) -> None:
    dwords = ir.VectorType(ir.IntType(32), layout.LINE // 4)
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
    return builder.cttz(bits, ir.IntType(1)(0))


@primitive(types.int64, types.int64)
def bit_count(context: Any, builder: Any, bits: Any) -> Any:
    return builder.ctpop(bits)


@inlined
def channel_of(step: Record, state: int, lane: int) -> Any:
    """A lane that ignores the mask and is not running itself works for the first that is."""
    mask = thread_at(state).mask
    channel = step.channel + lane
    return channel if mask >> channel & 1 or not mask else lowest_bit(mask)


@inlined
def enabled_lanes(step: Record, state: int) -> Any:
    """The step's lanes that the execution mask and the predicate both let through."""
    running = (thread_at(state).mask | step.unmasked) >> step.channel
    passing = (read32(state + step.predicate) ^ step.inverted) >> step.flag_bit
    return running & passing & step.lanes
