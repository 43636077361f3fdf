"""The LLVM IR that reads a step's fields and sources, and stores its enabled lanes."""

from functools import partial
from typing import Any

from llvmlite import ir

from backend.sim.cases import Modes
from backend.sim.core.raw import I64, load, load_as_written, splat, store
from backend.sim.core.structure import Emit, either
from backend.sim.layout import LANES, STEP, THREAD, SourceMode, offset_of

BIT = ir.IntType(1)
_WORD = ir.IntType(32)


def as_lanes(builder: Any, bits: Any, count: int) -> Any:
    return builder.bitcast(builder.trunc(bits, ir.IntType(count)), ir.VectorType(BIT, count))


def as_bits(builder: Any, lanes: Any) -> Any:
    return builder.zext(builder.bitcast(lanes, ir.IntType(lanes.type.count)), I64)


def store_lanes(builder: Any, address: Any, vector: Any, lanes: Any) -> None:
    """Into a thread's state. The host's own masked store would stall the next load from there."""
    old = load_as_written(builder, address, vector.type)
    chosen = as_lanes(builder, lanes, vector.type.count)
    store(builder, address, builder.select(chosen, vector, old))


def merge_bits(builder: Any, old: Any, new: Any, mask: Any) -> Any:
    return builder.xor(old, builder.and_(builder.xor(old, new), mask))


class StepEmitter:
    """`modes` are those of the sources, if the code is only for steps that have them."""

    def __init__(self, builder: Any, step: Any, state: Any, modes: Modes | None = None) -> None:
        self.builder = builder
        self.step = step
        self.state = state
        self._known = {f"src{n}_mode": int(mode) for n, mode in enumerate(modes or ())}

    def field(self, name: str) -> Any:
        if name in self._known:
            return I64(self._known[name])
        address = self.builder.add(self.step, I64(offset_of(STEP, name)))
        value = load(self.builder, address, ir.IntType(8 * STEP[name].itemsize))
        return self.builder.sext(value, I64)

    def field_is(self, name: str, value: int) -> Any:
        return self.builder.icmp_signed("==", self.field(name), I64(int(value)))

    def place(self, name: str) -> Any:
        """The address of the part of the thread's state that the field names."""
        return self.builder.add(self.state, self.field(name))

    def source_address(self, name: str) -> Any:
        in_step = self.builder.add(self.step, I64(offset_of(STEP, name)))
        is_constant = self.field_is(f"{name}_mode", SourceMode.CONSTANT)
        return self.builder.select(is_constant, in_step, self.place(name))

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
        return either(
            self.builder, self.field_is(f"{name}_mode", SourceMode.PACKED), packed, scalar
        )

    def flag_bits(self, name: str) -> Any:
        word = self.builder.zext(load(self.builder, self.place(name), _WORD), I64)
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
                store(builder, address, builder.extract_element(vector, _WORD(0)))
            with several:
                store_lanes(builder, address, vector, enabled)

    def store_flag(self, lanes: Any, address: Any) -> None:
        builder = self.builder
        shift = self.field("flag_bit")
        enabled = I64(1) if lanes.type.count == 1 else self._enabled()
        changed = builder.trunc(builder.shl(enabled, shift), _WORD)
        new = builder.trunc(builder.shl(as_bits(builder, lanes), shift), _WORD)
        store(builder, address, merge_bits(builder, load(builder, address, _WORD), new, changed))
