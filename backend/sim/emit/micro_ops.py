"""The arithmetic micro-ops: each case of a switch loads its sources, operates and stores."""

from collections.abc import Callable
from functools import partial
from typing import Any

from llvmlite import ir

from backend.sim.emit.builder import (
    BIT,
    DWORD,
    DWORDS,
    I64,
    QWORDS,
    Emit,
    SharedEnding,
    as_bits,
    as_lanes,
    constant,
    either,
    load,
    merge_bits,
    repeat,
    splat,
    store,
    store_lanes,
    switch,
)
from backend.sim.emit.operations import emit_operation, lane_type
from backend.sim.layout import LANES, MICRO_OP, THREAD, SourceMode, offset_of
from backend.sim.routines import CASE_NUMBERS, ROUTINES, Case, Modes, Routine

CallRoutine = Callable[[list[Any]], Any]  # emits a call with these arguments


class OpEmitter:
    """Reads the fields and sources of a micro-op, and stores its enabled lanes.

    `modes` are those of the sources, if the code is only for micro-ops that have them.
    """

    def __init__(self, builder: Any, address: Any, state: Any, modes: Modes | None = None) -> None:
        self.builder = builder
        self.address = address
        self.state = state
        self._known = {f"src{n}_mode": int(mode) for n, mode in enumerate(modes or ())}

    def field(self, name: str) -> Any:
        if name in self._known:
            return I64(self._known[name])
        address = self.builder.add(self.address, I64(offset_of(MICRO_OP, name)))
        value = load(self.builder, address, ir.IntType(8 * MICRO_OP[name].itemsize))
        return self.builder.sext(value, I64)

    def field_is(self, name: str, value: int) -> Any:
        return self.builder.icmp_signed("==", self.field(name), I64(int(value)))

    def place(self, name: str) -> Any:
        """The address of the part of the thread's state that the field names."""
        return self.builder.add(self.state, self.field(name))

    def source_address(self, name: str) -> Any:
        in_op = self.builder.add(self.address, I64(offset_of(MICRO_OP, name)))
        is_constant = self.field_is(f"{name}_mode", SourceMode.CONSTANT)
        return self.builder.select(is_constant, in_op, self.place(name))

    def load_scalar(self, name: str, type: Any) -> Any:
        """In every lane of the vector type."""
        element = load(self.builder, self.source_address(name), type.element)
        return splat(self.builder, element, type.count)

    def load_vector(self, name: str, type: Any, if_packed: Emit | None = None) -> Any:
        packed = if_packed or (lambda: load(self.builder, self.place(name), type))
        scalar = partial(self.load_scalar, name, type)
        if type.count == 1:
            return scalar()
        if (mode := self._known.get(f"{name}_mode")) is not None:
            return packed() if mode == SourceMode.PACKED else scalar()
        is_packed = self.field_is(f"{name}_mode", SourceMode.PACKED)
        return either(self.builder, is_packed, packed, scalar)

    def flag_bits(self, name: str) -> Any:
        word = self.builder.zext(load(self.builder, self.place(name), DWORD), I64)
        return self.builder.lshr(word, self.field("flag_bit"))

    def _mask(self) -> Any:
        return load(self.builder, self.builder.add(self.state, I64(offset_of(THREAD, "mask"))), I64)

    def _enabled(self) -> Any:
        """As `raw.enabled_lanes`."""
        builder = self.builder
        running = builder.or_(self._mask(), self.field("unmasked"))
        running = builder.lshr(running, self.field("channel"))
        passing = builder.xor(self.flag_bits("predicate"), self.field("inverted"))
        return builder.and_(builder.and_(running, passing), self.field("lanes"))

    def is_partial(self) -> Any:
        """Whether some lane of the case may not be enabled."""
        absent = self.builder.and_(self.field("whole_if"), self.builder.not_(self._mask()))
        return self.builder.icmp_unsigned("!=", absent, I64(0))

    def store_some(self, vector: Any, address: Any) -> None:
        builder = self.builder
        enabled = self._enabled()
        if vector.type.count == LANES:
            store_lanes(builder, address, vector, enabled)
            return
        with builder.if_else(self.field_is("lanes", 1)) as (single, several):
            with single, builder.if_then(builder.trunc(enabled, BIT)):
                store(builder, address, builder.extract_element(vector, DWORD(0)))
            with several:
                store_lanes(builder, address, vector, enabled)

    def store_flag(self, lanes: Any, address: Any) -> None:
        builder = self.builder
        shift = self.field("flag_bit")
        enabled = I64(1) if lanes.type.count == 1 else self._enabled()
        changed = builder.trunc(builder.shl(enabled, shift), DWORD)
        new = builder.trunc(builder.shl(as_bits(builder, lanes), shift), DWORD)
        store(builder, address, merge_bits(builder, load(builder, address, DWORD), new, changed))


def _aligned(op: OpEmitter, name: str, type: Any) -> tuple[Any, Any]:
    """The address of the aligned lanes that hold a strided operand's, and the bits before those.

    The host is slow to load what straddles its recent stores.
    """
    builder = op.builder
    place = op.place(name)
    skipped = builder.and_(place, I64(type.element.width // 8 - 1))
    bits = builder.trunc(builder.shl(skipped, I64(3)), type.element)
    return builder.sub(place, skipped), splat(builder, bits, type.count)


def _low_parts(op: OpEmitter, type: Any) -> Any:
    """The source of a truncation."""

    def strided() -> Any:
        address, bits = _aligned(op, "src0", type)
        return op.builder.lshr(load(op.builder, address, type), bits)

    return op.load_vector("src0", type, strided)


def _merge(op: OpEmitter, type: Any) -> tuple[Any, Any]:
    builder = op.builder
    address, bits = _aligned(op, "dst", type)
    new = builder.shl(op.load_vector("src0", type), bits)
    mask = builder.shl(op.load_scalar("src1", type), bits)
    return merge_bits(builder, load(builder, address, type), new, mask), address


def _merge_dword(op: OpEmitter, source: Any, type: Any) -> tuple[Any, Any]:
    builder = op.builder
    address, bits = _aligned(op, "dst", type)
    new = builder.shl(builder.zext(op.load_vector("src0", source), type), bits)
    mask = builder.shl(constant(type, 0xFFFF_FFFF), bits)
    return merge_bits(builder, load(builder, address, type), new, mask), address


def _compute(builder: Any, address: Any, state: Any, case: Case) -> tuple[Any, Any]:
    """The result's lanes, and where they go."""
    op = OpEmitter(builder, address, state, case.modes)
    routine = ROUTINES[case.routine]
    if routine.operation == "move_flag":
        return as_lanes(builder, op.flag_bits("src2"), case.lanes), op.place("dst")
    source = ir.VectorType(lane_type(routine.source), case.lanes)
    type = ir.VectorType(lane_type(routine.result), case.lanes)
    if routine.operation == "merge":
        return _merge(op, type)
    if routine.operation == "merge_dword":
        return _merge_dword(op, source, type)
    if routine.operation == "truncate":
        sources = [_low_parts(op, source)]
    else:
        sources = [op.load_vector(f"src{n}", source) for n in range(routine.source_count)]
    if routine.operation == "select":
        result = builder.select(as_lanes(builder, op.flag_bits("src2"), case.lanes), *sources)
    else:
        result = emit_operation(builder, routine, type, sources, op.field("variant"))
    return result, op.place("dst")


def emit_vector_routines(builder: Any, address: Any, state: Any) -> Any:
    """A switch over their cases. Gives whether the micro-op at `address` was one of them."""
    op = OpEmitter(builder, address, state)

    # With a copy of these in each case, LLVM would take twice as long.
    store_some = SharedEnding(builder, op.store_some)
    store_flag = SharedEnding(builder, op.store_flag)

    def run(case: Case) -> Any:
        result, place = _compute(builder, address, state, case)
        if result.type.element == BIT:
            store_flag.leave_if(BIT(1), result, place)
        else:
            if case.lanes > 1:
                store_some.leave_if(op.is_partial(), result, place)
            store(builder, place, result)
        return BIT(1)

    cases = {number: partial(run, Case(*case)) for case, number in CASE_NUMBERS.items()}
    is_handled = switch(builder, op.field("case"), cases, BIT(0))
    for ending in (store_some, store_flag):
        ending.rejoin(is_handled, BIT(1))
    return is_handled


def emit_lane_routines(builder: Any, address: Any, state: Any, call_directed: CallRoutine) -> Any:
    """The same for the routines that loop over lanes. The caller supplies directed rounding."""
    op = OpEmitter(builder, address, state)

    def run_lane(routine: Routine, lane: Any) -> tuple[Any, Any]:
        sources = [_load_lane(op, f"src{n}", routine, lane) for n in range(routine.source_count)]
        variant = op.field("variant")
        if routine.operation == "directed_fma":
            result = call_directed([*sources, variant])
        else:
            result = emit_operation(builder, routine, lane_type(routine.result), sources, variant)
        offset = builder.mul(lane, I64(routine.result.size))
        store(builder, builder.add(op.place("dst"), offset), result)
        following = builder.add(lane, I64(1))
        return builder.icmp_signed("<", following, op.field("count")), following

    def run(routine: Routine) -> Any:
        with builder.if_then(builder.not_(op.field_is("count", 0))):
            repeat(builder, partial(run_lane, routine), I64(0))
        return BIT(1)

    cases = {n: partial(run, each) for n, each in enumerate(ROUTINES) if not each.is_vector}
    return switch(builder, op.field("routine"), cases, BIT(0))


def _load_lane(op: OpEmitter, name: str, routine: Routine, lane: Any) -> Any:
    builder = op.builder
    offset = builder.mul(lane, I64(routine.source.size))
    offset = builder.select(op.field_is(f"{name}_mode", SourceMode.PACKED), offset, I64(0))
    return load(builder, builder.add(op.source_address(name), offset), lane_type(routine.source))


def emit_range_test(builder: Any, address: Any, state: Any) -> Any:
    """Gives a bit for each lane of src0 that does not lie from src1 to src1 + src2."""
    op = OpEmitter(builder, address, state)

    def outside(type: Any) -> Any:
        low = splat(builder, builder.trunc(op.field("src1"), type.element))
        span = splat(builder, builder.trunc(op.field("src2"), type.element))
        distances = builder.sub(op.load_vector("src0", type), low)
        return as_bits(builder, builder.icmp_unsigned(">", distances, span))

    is_narrow = op.field_is("element_size", 4)
    return either(builder, is_narrow, lambda: outside(DWORDS), lambda: outside(QWORDS))
