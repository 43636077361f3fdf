"""Addresses within private memory or the program's own data, with one carry however they are made.

Such an address lies less than 4 GiB after the start of its memory. So its high half is that of the
start, plus one if its low half has wrapped. The high halves on the way to it are not needed.
"""

from collections.abc import Mapping

from backend.abi.interface import PayloadKind
from backend.ir.analysis.origins import pointer_sources
from backend.ir.builder import Rewriter, Rules
from backend.ir.function import Function
from backend.ir.instruction import Instruction
from backend.ir.opcodes import Opcode
from backend.ir.passes.longs.arithmetic import SPLIT_LONGS
from backend.ir.types import Family, Type
from backend.ir.values import Register, Value

_REASON = (
    "{} has no 64-bit addition, so an address takes its high half from the start of its memory, "
    "plus one if its low half has wrapped"
)


def with_one_carry_each(function: Function) -> Function:
    """Accesses read new addresses. Whatever else reads a pointer keeps the exact one."""
    starts = _starts_of_addresses(function)
    if not starts:
        return function
    b = Rewriter(function, Rules())
    reason = _REASON.format(function.target.name)
    addresses: dict[Value, Value] = {}

    def add_address(body: list[Instruction], pointer: Instruction) -> None:
        if pointer.dsts and pointer.dst in starts:
            with b.adding_to(body, SPLIT_LONGS, pointer.origin, reason):
                addresses[pointer.dst] = _near(b, starts[pointer.dst], pointer.dst)

    bodies = []
    for block in function.blocks:
        body = block.phis
        for phi in block.phis:
            add_address(body, phi)
        for i in (*block.body, block.terminator):
            is_moved = i.access is not None and i.address in addresses
            body.append(i.reading((addresses[i.address], *i.sources[1:])) if is_moved else i)
            add_address(body, i)
        bodies.append(body)
    return function.with_bodies(bodies)


def _near(b: Rewriter, start: Value, pointer: Value) -> Value:
    low, _ = b.split(pointer, Family.DWORD)
    first, high = b.split(start, Family.DWORD)
    carry = b.resize(b.op(Opcode.LT, Type.UINT32, low, first), Family.DWORD)
    return b.join((low, b.op(Opcode.ADD, Type.INT32, high, carry)))


def _starts_of_addresses(function: Function) -> dict[Value, Value]:
    starts: set[Value] = {
        *(r for r, input in function.inputs.items() if input.kind is PayloadKind.PRIVATE_BASE),
        *(i.dst for i in function.instructions() if i.opcode is Opcode.LOADI),
    }
    if not starts or function.tags_pointers:  # a tag lies in the high half
        return {}
    definitions = function.definitions()
    found = {}
    for address in {i.address for i in function.instructions() if i.access} - starts:
        roots = _roots(address, definitions)
        if len(roots) == 1 and roots <= starts:
            found[address] = roots.pop()
    return found


def _roots(pointer: Value, definitions: Mapping[Register, Instruction]) -> set[Value]:
    roots = set()
    seen = {pointer}
    pending = [pointer]
    while pending:
        value = pending.pop()
        writer = definitions.get(value) if isinstance(value, Register) else None
        sources = pointer_sources(writer) if writer else None
        if sources is None:
            roots.add(value)
        pending += set(sources or ()) - seen
        seen.update(sources or ())
    return roots
