"""What a pass on GBE IR has moved or merged, and so cannot be compared visit by visit."""

from collections import defaultdict
from collections.abc import Callable, Sequence

from backend.base.provenance import Origin
from backend.diagnose.sights import ADDRESS, data_part
from backend.ir.function import Function
from backend.ir.instruction import Instruction
from backend.ir.opcodes import Opcode


def moved_between_blocks(before: Function, after: Function) -> set[Origin]:
    """Out of a loop or a branch, an instruction rightly runs less often, or in more lanes."""

    def block_ends(function: Function) -> dict[Origin, Origin]:
        return {i.origin: b.terminator.origin for b in function.blocks for i in b.instructions}

    noted = {origin for _, notes in after.notes[len(before.notes) :] for origin in notes}
    old = block_ends(before)
    new = block_ends(after)
    return {
        i.origin
        for i in after.instructions()
        if i.origin in noted and i.origin in after.displaced and not i.has_effect
        if old.get(i.origin) is not new[i.origin]
    }


def merged_stores(before: Function, after: Function) -> dict[Origin, list[Instruction]]:
    """For each new store, the old ones whose work it does."""
    old = {i.origin: i for i in before.instructions() if i.opcode is Opcode.STORE}
    new = (i.origin for i in after.instructions() if i.opcode is Opcode.STORE)
    return {
        origin: members
        for origin in new
        if origin not in old and (members := [old[each] for each in origin.parents if each in old])
    }


def writes_of(
    stores: Sequence[Instruction], recorded: Callable[[Origin, str], Sequence[int]]
) -> dict[int, list[int]]:
    """By address, the values that these stores wrote for one work-item."""
    writes = defaultdict(list)
    for store in stores:
        for component in range(len(store.data)):
            addresses, values = (recorded(store.origin, p) for p in (ADDRESS, data_part(component)))
            for address, value in zip(addresses, values, strict=False):
                writes[address + component * store.type.family.size].append(value)
    return writes
