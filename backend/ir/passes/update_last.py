"""Compute a loop variable's next value after the last read of its present one.

Both can then share a register, and the round needs no copy at its end.
"""

from backend.base.optional import optional
from backend.base.provenance import Origin
from backend.ir.function import Function
from backend.ir.instruction import Instruction
from backend.ir.opcodes import Opcode
from backend.ir.values import Value

_NOTE = "it waits for the last read of the value that it replaces, so both share a register"


@optional("updates a loop's variable after its last read, which saves a copy")
def update_last(function: Function) -> Function:
    bodies = [list(block.instructions) for block in function.blocks]
    notes = dict[Origin, str]()
    for block in function.blocks:
        body = bodies[block.label]
        for update, phi in loop_updates(function, block.label).items():
            position = body.index(update)
            last = max(map(body.index, readers_of(phi.dst, body)), default=0)
            between = body[position + 1 : last + 1]
            is_free = not any(update.dst in i.sources for i in between) and last < len(body) - 1
            if between and is_free and not update.access:
                body.insert(last, body.pop(position))
                notes[update.origin] = _NOTE
    return function.with_bodies(bodies).noting("update_last", notes) if notes else function


def loop_updates(function: Function, label: int) -> dict[Instruction, Instruction]:
    """If the block is a latch: its instructions that make the next value of a phi, with that."""
    block = function.blocks[label]
    headers = [function.blocks[target] for target in block.successors if target <= label]
    phis = {phi.sources[phi.labels.index(label)]: phi for each in headers for phi in each.phis}
    updates = (i for i in block.instructions if len(i.dsts) == 1 and i.opcode is not Opcode.PHI)
    return {i: phis[i.dst] for i in updates if i.dst in phis} if phis else {}


def readers_of(value: Value, body: list[Instruction]) -> list[Instruction]:
    """A sum reads the factors of a product that it may be fused with."""
    values = {value}
    readers = []
    for i in body:
        if i.opcode is not Opcode.PHI and not values.isdisjoint(i.sources):
            readers.append(i)
            if i.opcode is Opcode.MUL and i.fusable:
                values.add(i.dst)
    return readers
