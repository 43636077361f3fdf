"""Which registers a lane may still read. For functions without phis."""

from collections.abc import Container

from backend.ir.analysis.flow import predecessors
from backend.ir.function import Function
from backend.ir.values import Register


def live_on_entry(function: Function, of_interest: Container[Register]) -> list[set[Register]]:
    """For each block. It walks back from each read until it meets a write."""
    written: list[set[Register]] = []
    pending: list[tuple[Register, int]] = []
    for block in function.blocks:
        written.append(set())
        for instruction in block.instructions:
            for register in instruction.registers_read():
                if register in of_interest and register not in written[-1]:
                    pending.append((register, block.label))
            written[-1].update(instruction.dsts)

    sources = predecessors(function)
    live: list[set[Register]] = [set() for _ in function.blocks]
    while pending:
        register, label = pending.pop()
        if register not in live[label]:
            live[label].add(register)
            pending += [(register, s) for s in sources[label] if register not in written[s]]
    return live
