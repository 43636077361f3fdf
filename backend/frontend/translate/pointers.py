"""What can be told of a pointer from the LLVM instructions that made it."""

from collections.abc import Mapping

from backend.base.errors import UnsupportedError
from backend.frontend.llvm import types
from backend.frontend.llvm.syntax import Definition, Operand, Statement
from backend.frontend.translate.datum import Datum, from_bits
from backend.frontend.translate.operations import split_offset
from backend.ir.instruction import Space

SPACES = {0: Space.PRIVATE, 1: Space.GLOBAL, 2: Space.CONSTANT, 3: Space.LOCAL}
_POINTER_OPERANDS = {
    "getelementptr": slice(1),
    "addrspacecast": slice(1),
    "bitcast": slice(1),
    "freeze": slice(1),
    "select": slice(1, None),
    "phi": slice(None),
}


def space_of(
    pointer: Operand, statements: Mapping[str, Statement], arguments: Mapping[str, Space]
) -> Space:
    """A generic pointer is traced back to the pointers that it was made from."""
    spaces: set[Space | None] = set()
    pending = [pointer]
    seen = set()
    while pending:
        type, value = pending.pop()
        if isinstance(type, types.Pointer) and type.space in SPACES:
            spaces.add(SPACES[type.space])
        elif isinstance(value, str) and value in arguments:
            spaces.add(arguments[value])
        elif value != 0 and value not in seen:
            seen.add(value)
            writer = statements.get(value) if isinstance(value, str) else value
            if isinstance(writer, Statement) and writer.opcode in _POINTER_OPERANDS:
                pending += writer.operands[_POINTER_OPERANDS[writer.opcode]]
            else:
                spaces.add(None)
    if None in spaces or (Space.LOCAL in spaces and len(spaces) > 1):
        raise UnsupportedError("a generic pointer is supported only if its address space is known")
    # One kind of message reaches all spaces but the local one.
    return (spaces.pop() if len(spaces) == 1 else None) or Space.GLOBAL


def fixed_reads(function: Definition, argument: str) -> dict[str, int] | None:
    """The offset of each pointer into a by-value argument, if all are constant and only read."""
    users: dict[str, list[Statement]] = {}
    for statement in function.statements():
        for _, value in statement.operands:
            if isinstance(value, str):
                users.setdefault(value, []).append(statement)
    offsets = {argument: 0}
    pending = [argument]
    while pending:
        name = pending.pop()
        for user in users.get(name, ()):
            if user.opcode == "getelementptr" and (indexes := _constant_indexes(user)) is not None:
                offsets[user.result] = offsets[name] + split_offset(user.type, indexes)[0]
                pending.append(user.result)
            elif user.opcode != "load":
                return None
    return offsets


def constant_address(pointer: Operand) -> tuple[str, int]:
    """The variable that a constant expression points into, and how many bytes."""
    offset = 0
    while isinstance(step := pointer.value, Statement) and step.opcode not in ("sub", "xor"):
        numbers = _constant_indexes(step)
        if numbers is None or step.opcode == "trunc":
            break
        stride = types.Integer(8) if step.opcode == "add" else step.type
        offset = offset + split_offset(stride, numbers)[0]
        pointer = step.operands[0]
    if not isinstance(pointer.value, str):
        raise UnsupportedError("constant data may hold an address only as a pointer plus an offset")
    return pointer.value, offset


def _constant_indexes(statement: Statement) -> list[Datum] | None:
    indexes = [from_bits(t, v) for t, v in statement.operands[1:] if isinstance(v, int)]
    return indexes if len(indexes) == len(statement.operands) - 1 else None
