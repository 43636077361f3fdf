"""What unoptimised LLVM IR still shows of the source's accesses, for a build for checks."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from backend.frontend.llvm import types
from backend.frontend.llvm.module import Module
from backend.frontend.llvm.syntax import Operand, Statement
from backend.frontend.mangling import demangle

Writers = Mapping[str, Statement]  # by result

# By the start of a callee's name: the position of each pointer, and whether the call writes there.
_POINTERS_OF_CALLS = {
    "llvm.memcpy": {0: True, 1: False},
    "llvm.memmove": {0: True, 1: False},
    "llvm.memset": {0: True},
    "atom": {0: True},
    "vload": {1: False},
    "vstore": {2: True},
}
_POINTERS = {"load": {0: False}, "store": {1: True}, "atomicrmw": {0: True}, "cmpxchg": {0: True}}
_ADDRESS_STEPS = ("getelementptr", "addrspacecast")


class Subscript(NamedTuple):
    value: Operand
    length: int


def accessed_pointers(s: Statement) -> dict[int, bool]:
    """By the position of an operand, whether the statement writes to what that points to."""
    if s.opcode != "call":
        return _POINTERS.get(s.opcode, {})
    name = demangle(s.callee).name
    known = next((each for start, each in _POINTERS_OF_CALLS.items() if name.startswith(start)), {})
    return {
        position: known[position]
        for position, operand in enumerate(s.operands)
        if position in known and isinstance(operand.type, types.Pointer)
    }


def inner_subscripts(pointer: Operand, writers: Writers, module: Module) -> Iterator[Subscript]:
    """The indexes into rows and members that lead to this address, and may be out of range.

    Arithmetic on a pointer ends the search: it may undo an index, or treat the rows as one.
    """
    while (step := _writer_of(pointer, writers)) and step.opcode in _ADDRESS_STEPS:
        pointer = step.operands[0]
        if step.opcode == "addrspacecast":
            continue
        is_arithmetic = step.operands[1].value != 0
        # The pointer's tag already keeps an access within a whole variable.
        whole = None if is_arithmetic else _variable_type(pointer, writers, module)
        type = step.type
        for index in step.operands[2:]:
            if isinstance(type, types.Array) and type != whole and _may_leave(index, type):
                yield Subscript(index, type.count)
            type = _part(type, index)
        if is_arithmetic:
            return


def vector_subscript(s: Statement) -> Subscript | None:
    """The index by which the statement reads or replaces a component, if it may be out of range."""
    if s.opcode not in ("extractelement", "insertelement"):
        return None
    vector = s.operands[0].type
    index = s.operands[-1]
    assert isinstance(vector, types.Vector)
    return Subscript(index, vector.count) if _may_leave(index, vector) else None


def _may_leave(index: Operand, array: types.Array | types.Vector) -> bool:
    """A member of no length stands for all that follows it."""
    is_inside = isinstance(index.value, int) and 0 <= index.value < array.count
    return array.count > 0 and not is_inside


def component_updates(writers: Writers, statements: list[Statement]) -> set[Statement]:
    """The loads and stores by which clang assigns to some components of a vector."""
    found: set[Statement] = set()
    for store in (s for s in statements if s.opcode == "store"):
        step = _writer_of(store.operands[0], writers)
        inserts = False
        while step and step.opcode in ("insertelement", "shufflevector"):
            inserts |= step.opcode == "insertelement" or step.operands[1].value != 0
            step = _writer_of(step.operands[0], writers)
        if inserts and step and step.opcode == "load" and step.operands[0] == store.operands[1]:
            found |= {step, store}
    return found


def copied_struct(copy: Statement, writers: Writers, module: Module) -> types.Struct | None:
    """The type that a call of memcpy assigns, if either end shows it."""
    size = copy.operands[2].value
    for pointer in reversed(copy.operands[:2]):
        type = _variable_type(pointer, writers, module)
        step = _writer_of(pointer, writers)
        if step and step.opcode == "getelementptr":
            type = step.type
            for index in step.operands[2:]:
                type = _part(type, index)
        # clang leaves out the step to a first element or member.
        while isinstance(type, types.Array | types.Struct) and type.size:
            if isinstance(type, types.Struct) and type.size == size:
                return type
            type = _part(type, Operand(types.Integer(32), 0))
    return None


def _writer_of(operand: Operand, writers: Writers) -> Statement | None:
    value = operand.value
    if isinstance(value, Statement):
        return value
    return writers.get(value) if isinstance(value, str) else None


def _variable_type(pointer: Operand, writers: Writers, module: Module) -> types.Type | None:
    """If the pointer is the address of a variable."""
    if isinstance(pointer.value, str) and pointer.value.startswith("@"):
        return module.variable(pointer.value).type
    writer = _writer_of(pointer, writers)
    return writer.type if writer and writer.opcode == "alloca" else None


def _part(type: types.Type, index: Operand) -> types.Type:
    if isinstance(type, types.Struct):
        assert isinstance(index.value, int)
        return type.fields[index.value]
    assert not isinstance(type, types.Scalar)
    return type.element
