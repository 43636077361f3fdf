"""Helpers for LLVM's builder: memory, vectors, choices and loops.

An address is a 64-bit integer. The parts of a choice or a loop are functions that emit code.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from llvmlite import ir

from backend.sim.layout import LANES

BIT = ir.IntType(1)
DWORD = ir.IntType(32)
I64 = ir.IntType(64)
DWORDS = ir.VectorType(DWORD, LANES)
QWORDS = ir.VectorType(I64, LANES)

Emit = Callable[[], Any]


def load(builder: Any, address: Any, type: Any) -> Any:
    return builder.load(builder.inttoptr(address, type.as_pointer()), align=1)


class _VolatileLoad(ir.LoadInstr):  # type: ignore[misc]
    def descr(self, text: list[str]) -> None:
        super().descr(text)
        text[-1] = text[-1].replace("load", "load volatile", 1)


def load_volatile(builder: Any, address: Any, type: Any) -> Any:
    """A load that LLVM may not fold into something that only looks cheaper."""
    instruction = load(builder, address, type)
    instruction.__class__ = _VolatileLoad
    return instruction


def store(builder: Any, address: Any, value: Any) -> None:
    builder.store(value, builder.inttoptr(address, value.type.as_pointer()), align=1)


def constant(type: Any, value: float) -> Any:
    return type([value] * type.count if isinstance(type, ir.VectorType) else value)


def call_intrinsic(builder: Any, name: str, result: Any, arguments: list[Any]) -> Any:
    function = builder.module.globals.get(f"llvm.{name}")
    if function is None:
        signature = ir.FunctionType(result, [argument.type for argument in arguments])
        function = ir.Function(builder.module, signature, f"llvm.{name}")
    return builder.call(function, arguments)


def splat(builder: Any, value: Any, count: int = LANES) -> Any:
    """The value in every lane."""
    empty = ir.VectorType(value.type, count)(ir.Undefined)
    first = builder.insert_element(empty, value, DWORD(0))
    return builder.shuffle_vector(first, empty, ir.VectorType(DWORD, count)(None))


def as_lanes(builder: Any, bits: Any, count: int) -> Any:
    return builder.bitcast(builder.trunc(bits, ir.IntType(count)), ir.VectorType(BIT, count))


def as_bits(builder: Any, lanes: Any) -> Any:
    return builder.zext(builder.bitcast(lanes, ir.IntType(lanes.type.count)), I64)


def store_lanes(builder: Any, address: Any, vector: Any, lanes: Any) -> None:
    """Into a thread's state. The host's own masked store would stall the next load from there."""
    old = load_volatile(builder, address, vector.type)
    chosen = as_lanes(builder, lanes, vector.type.count)
    store(builder, address, builder.select(chosen, vector, old))


def merge_bits(builder: Any, old: Any, new: Any, mask: Any) -> Any:
    return builder.xor(old, builder.and_(builder.xor(old, new), mask))


def either(builder: Any, condition: Any, then: Emit, otherwise: Emit) -> Any:
    """The value of one of the two, if they give one. Only that one is computed."""
    incoming = []
    with builder.if_else(condition) as arms:
        for arm, emit in zip(arms, (then, otherwise), strict=True):
            with arm:
                incoming.append((emit(), builder.block))
    return None if incoming[0][0] is None else _merged(builder, incoming)


def switch(builder: Any, number: Any, cases: Mapping[Any, Emit], otherwise: Any) -> Any:
    """The value of the case with that number."""
    incoming = [(otherwise, builder.block)]
    done = builder.append_basic_block("done")
    jump = builder.switch(number, done)
    for case, emit in cases.items():
        builder.position_at_end(builder.append_basic_block("case"))
        jump.add_case(number.type(int(case)), builder.block)
        incoming.append((emit(), builder.block))
        builder.branch(done)
    builder.position_at_end(done)
    return _merged(builder, incoming)


def repeat(builder: Any, body: Callable[..., Sequence[Any]], *values: Any) -> list[Any]:
    """A loop that runs at least once, and gives its last values.

    `body` takes the values, and gives whether to go on, followed by the next values.
    """
    entry = builder.block
    start = builder.append_basic_block("loop")
    done = builder.append_basic_block("done")
    builder.branch(start)
    builder.position_at_end(start)
    current = [_merged(builder, [(value, entry)]) for value in values]
    goes_on, *following = body(*current)
    for phi, value in zip(current, following, strict=True):
        phi.add_incoming(value, builder.block)
    builder.cbranch(goes_on, start, done)
    builder.position_at_end(done)
    return following


class SharedEnding:
    """Code that many cases of a switch end with. It is emitted once for each type of value."""

    def __init__(self, builder: Any, emit: Callable[..., None]) -> None:
        self._builder = builder
        self._emit = emit
        self._starts: dict[str, tuple[Any, list[Any]]] = {}  # each block, and its phis

    def leave_if(self, condition: Any, *values: Any) -> None:
        """`emit` will get the values."""
        builder = self._builder
        key = str(values[0].type)
        if key not in self._starts:
            start = builder.append_basic_block("ending")
            with builder.goto_block(start):
                self._starts[key] = start, [builder.phi(value.type) for value in values]
        start, phis = self._starts[key]
        rest = builder.append_basic_block("rest")
        for phi, value in zip(phis, values, strict=True):
            phi.add_incoming(value, builder.block)
        builder.cbranch(condition, start, rest).set_weights([1, 99])
        builder.position_at_end(rest)

    def rejoin(self, switch_value: Any, value: Any) -> None:
        """After the switch, whose value is then `value` for the cases that left."""
        for start, phis in self._starts.values():
            with self._builder.goto_block(start):
                self._emit(*phis)
                switch_value.add_incoming(value, self._builder.block)
                self._builder.branch(switch_value.parent)


def _merged(builder: Any, incoming: list[tuple[Any, Any]]) -> Any:
    phi = builder.phi(incoming[0][0].type)
    for value, block in incoming:
        phi.add_incoming(value, block)
    return phi
