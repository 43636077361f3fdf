"""Builtins such as `sincos` give a second result through a pointer.

Each such call becomes one that returns both, and a store. To LLVM the variable escaped into the
call, so it stayed in memory. Where only one store can reach each load, it now needs none.
"""

from collections.abc import Iterator
from dataclasses import replace

from backend.frontend.llvm import types
from backend.frontend.llvm.syntax import Definition, Operand, Statement
from backend.frontend.mangling import demangle

_TWO_RESULTS = ("fract", "frexp", "lgamma_r", "modf", "remquo", "sincos")
_IGNORES_POINTER = "wait_group_events"
_INDEX = types.Integer(32)

Blocks = dict[str, list[Statement]]


def without_out_pointers(function: Definition, keeps_events: bool = False) -> Definition:
    """Only the checks look at the events that a wait is given."""
    names = _TWO_RESULTS if keeps_events else (*_TWO_RESULTS, _IGNORES_POINTER)
    calls = {s for s in function.statements() if _has_out_pointer(s, names)}
    pointers = [s.operands[-1].value for s in calls]
    if not pointers:
        return function
    blocks = {
        name: [part for s in block for part in (_split(s) if s in calls else [s])]
        for name, block in function.blocks.items()
    }
    for variable in function.statements():
        if variable.opcode == "alloca" and variable.result in pointers:
            blocks = _in_registers(blocks, variable) or blocks
    return replace(function, blocks=blocks)


def _has_out_pointer(s: Statement, names: tuple[str, ...]) -> bool:
    name, parameters = demangle(s.callee)
    has_pointer = bool(parameters) and parameters[-1].is_pointer
    return has_pointer and name in names


def _split(call: Statement) -> Iterator[Statement]:
    *operands, pointer = call.operands
    name, parameters = demangle(call.callee)
    if name == _IGNORES_POINTER:
        yield replace(call, operands=operands)
        return
    is_float = parameters[-1].scalar is parameters[0].scalar
    second_type = call.type if is_float else types.shaped_like(call.type, types.Integer(32))
    both = Operand(types.Struct((call.type, second_type)), f"{call.result} both")
    second = Operand(second_type, f"{call.result} second")
    yield replace(call, operands=operands, type=both.type, result=str(both.value))
    for index, result in enumerate((call.result, str(second.value))):
        yield Statement(
            "extractvalue", [], [both], indexes=[index], result=result, origin=call.origin
        )
    alignment = types.element_of(second_type).size
    yield Statement("store", [], [second, pointer], alignments=[alignment], origin=call.origin)


def _in_registers(blocks: Blocks, variable: Statement) -> Blocks | None:
    """The blocks without the variable, if it can do without memory."""
    statements = [s for block in blocks.values() for s in block]
    offsets = {variable.result: 0}
    changes: dict[Statement, Statement | None] = {variable: None}
    pending = [variable.result]
    while pending:
        name = pending.pop()
        for s in (s for s in statements if any(value == name for _, value in s.operands)):
            if (distance := _constant_distance(s)) is not None:
                offsets[s.result] = offsets[name] + distance
                pending.append(s.result)
                changes[s] = None
            elif s.callee.startswith("llvm.lifetime") or _stores_to(s, variable.result):
                changes[s] = None
            elif s.opcode == "load" and (stored := _only_value(blocks, s, variable.result)):
                changes[s] = _forwarded(s, stored, offsets[name])
                if changes[s] is None:
                    return None
            else:
                return None
    return {
        name: [kept for s in block if (kept := changes.get(s, s))] for name, block in blocks.items()
    }


def _constant_distance(s: Statement) -> int | None:
    if s.opcode != "getelementptr" or len(s.operands) != 2:
        return None
    count = s.operands[1].value
    return count * s.type.size if isinstance(count, int) else None


def _stores_to(s: Statement, pointer: str) -> bool:
    is_plain_store = s.opcode == "store" and "volatile" not in s.keywords
    return is_plain_store and s.operands[1].value == pointer != s.operands[0].value


def _only_value(blocks: Blocks, load: Statement, pointer: str) -> Operand | None:
    """What the load finds, if every path to it passes the same store last."""
    start = next(name for name, block in blocks.items() if load in block)
    pending = [(start, blocks[start][: blocks[start].index(load)])]
    stores: set[Statement] = set()
    seen: set[str] = set()
    while pending:
        name, statements = pending.pop()
        if store := next((s for s in reversed(statements) if _stores_to(s, pointer)), None):
            stores.add(store)
            continue
        sources = {source for source, block in blocks.items() if name in block[-1].labels}
        if not sources:
            return None
        pending += [(source, blocks[source]) for source in sources - seen]
        seen |= sources
    return stores.pop().operands[0] if len(stores) == 1 else None


def _forwarded(load: Statement, stored: Operand, offset: int) -> Statement | None:
    """A statement that takes the load's result from the stored value."""
    if not isinstance(stored.type, types.Scalar | types.Vector):
        return None
    element = types.element_of(stored.type)
    index, excess = divmod(offset, element.size)
    if load.type == stored.type and offset == 0:
        return replace(load, opcode="freeze", operands=[stored])
    if load.type == element and not excess and index < types.count_of(stored.type):
        return replace(load, opcode="extractelement", operands=[stored, Operand(_INDEX, index)])
    return None
