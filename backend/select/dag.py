"""A block as a graph: each source leads to the instruction of this block that last wrote it."""

import sys
from dataclasses import dataclass, field
from typing import NamedTuple

from backend.base.provenance import Origin, Refusal
from backend.ir.function import Block, Function
from backend.ir.instruction import Instruction
from backend.ir.values import Register, Value
from backend.isa.instruction import Condition
from backend.isa.operands import VirtualFlag

Point = tuple[int, int]  # a block of GBE IR, and a position in it


class Test(NamedTuple):
    """A comparison with zero, left to the instruction that makes the value."""

    condition: Condition
    flag: VirtualFlag
    origin: Origin


@dataclass(slots=True, eq=False)
class Edge:
    value: Value
    writer: "Node | None" = None  # None for a constant, or a register written elsewhere
    overwritten_at: int = sys.maxsize  # the position of the next write to the register


@dataclass(slots=True, eq=False)
class Node:
    instruction: Instruction
    position: int
    sources: list[Edge]
    users: "list[Node]" = field(default_factory=list)
    escapes: bool = False  # another block, or the next round of this one, reads its result
    # What the patterns chosen so far need of it. A node that nobody needs emits nothing.
    in_register: bool = False
    flag: VirtualFlag | None = None
    flag_lanes: int = 1
    test: Test | None = None
    refusals: list[Refusal] = field(default_factory=list)  # to cover it, and to select it

    @property
    def is_needed(self) -> bool:
        return bool(self.in_register or self.flag or self.test or self.instruction.has_effect)

    def serves_only(self, user: "Node") -> bool:
        return self.users == [user] and not self.escapes


def shared_registers(function: Function) -> set[Register]:
    """Those that some block reads before it writes them."""
    shared: set[Register] = set()
    for block in function.blocks:
        written: set[Register] = set()
        for instruction in block.instructions:
            shared.update(r for r in instruction.registers_read() if r not in written)
            written.update(instruction.dsts)
    return shared


def build_dag(block: Block, shared: set[Register]) -> list[Node]:
    nodes: list[Node] = []
    current: dict[Value, Edge] = {}
    for position, instruction in enumerate(block.instructions):
        sources = [current.setdefault(value, Edge(value)) for value in instruction.sources]
        nodes.append(Node(instruction, position, sources))
        for edge in sources:
            if edge.writer:
                edge.writer.users.append(nodes[-1])
        for dst in instruction.dsts:
            if dst in current:
                current[dst].overwritten_at = position
            current[dst] = Edge(dst, nodes[-1])
    for value, edge in current.items():
        if edge.writer and value in shared:
            edge.writer.escapes = True
            edge.writer.in_register = True
    return nodes
