"""Run a short arm of a branch in all lanes, and choose its results with SEL.

`if` and `endif` cost two instructions, and when lanes disagree the arm runs anyway.
"""

from dataclasses import replace

from backend.base.provenance import Origin, derive
from backend.ir.analysis.dependences import may_run_early
from backend.ir.analysis.flow import predecessors
from backend.ir.builder import Rewriter
from backend.ir.function import Block, Function
from backend.ir.instruction import Instruction
from backend.ir.opcodes import Opcode
from backend.ir.passes.identities import IDENTITIES
from backend.ir.passes.order_blocks import order_blocks
from backend.ir.passes.simplify import simplify
from backend.ir.types import Type
from backend.ir.values import Value

_MAX_COST = 4  # instructions of the arms, and SELs
_MAX_ROUNDS = 4  # each flattens one level of nesting
_MOVED = "it was in a short arm of the branch{}, and now runs in all lanes"


def flatten_branches(function: Function) -> Function:
    """Replaces a short branch by sel, and joins the branches of && and ||.

    Needs simplified, ordered SSA. Afterwards it is so again, with fewer blocks.
    """
    for _ in range(_MAX_ROUNDS):
        flattened = _Round(function).flattened()
        if flattened is None:
            break
        function = simplify(order_blocks(flattened))
    return function


def _is_cheap(i: Instruction) -> bool:
    is_macro = i.type is Type.DOUBLE and i.opcode in (Opcode.DIV, Opcode.SQR)
    return may_run_early(i) and not is_macro


class _Round:
    def __init__(self, function: Function) -> None:
        self._function = function
        self._predecessors = predecessors(function)
        self._blocks = list(function.blocks)
        self._b = Rewriter(function, IDENTITIES)
        self._notes: dict[Origin, str] = {}
        self._changed: set[int] = set()  # blocks that have new predecessors, or none

    def flattened(self) -> Function | None:
        for label in range(len(self._blocks)):
            block = self._blocks[label]
            is_fork = len(block.successors) == 2 and min(block.successors) > label
            if is_fork and self._changed.isdisjoint(block.successors):
                self._flatten(block)
        if not self._changed:
            return None
        function = replace(self._function, blocks=tuple(self._blocks))
        return function.noting("flatten_branches", self._notes, moves=True)

    def _flatten(self, block: Block) -> bool:
        return self._select(block) or any(self._join(block, s) for s in block.successors)

    def _arm(self, block: Block, label: int) -> Block | None:
        """The block of that label, if only `block` leads to it and it may be run early."""
        arm = self._blocks[label]
        is_short = self._predecessors[label] == [block.label] and len(arm.instructions) <= _MAX_COST
        return arm if is_short and all(map(_is_cheap, arm.instructions[:-1])) else None

    def _select(self, block: Block) -> bool:
        """if (c) {...} else {...}, where either arm may be missing."""
        arms = [arm for label in block.successors if (arm := self._arm(block, label))]
        onwards = {arm.label: arm.successors for arm in arms}
        for merge in {*block.successors, *(s for arm in arms for s in arm.successors)}:
            ways = [block.label if s == merge else s for s in block.successors]
            is_met = all(way == block.label or onwards.get(way) == (merge,) for way in ways)
            if is_met and merge > max(ways) and merge not in self._changed:
                body = self._merged(block, [a for a in arms if a.label in ways], merge, ways)
                if body is not None:
                    jump = replace(block.terminator, sources=(), labels=(merge,))
                    self._blocks[block.label] = Block(block.label, (*body, jump))
                    return True
        return False

    def _join(self, block: Block, label: int) -> bool:
        """a && b, a || b: both branches may go to `shared`, and only the second elsewhere."""
        arm = self._arm(block, label)
        (shared,) = set(block.successors) - {label}
        if arm is None or len(arm.successors) != 2 or shared not in arm.successors:
            return False
        (other,) = set(arm.successors) - {shared}
        ways = [block.label if s == shared else s for s in block.successors]
        body = None if other in self._changed else self._merged(block, [arm], shared, ways)
        if body is None:
            return False
        b = self._b
        first = block.terminator
        second = arm.terminator
        reason = "one branch on both conditions replaces two"
        with b.adding_to(body, "flatten_branches", first.origin, reason):
            # Where both branches go to `shared` on true, an OR needs no inversion.
            is_or = first.labels[0] == second.labels[0]
            conditions = [
                each.sources[0] if (each.labels[0] == shared) == is_or else b.invert(*each.sources)
                for each in (first, second)
            ]
            condition = b.op(Opcode.OR if is_or else Opcode.AND, Type.BOOL, *conditions)
        labels = (shared, other) if is_or else (other, shared)
        origin = derive("flatten_branches", first.origin, second.origin, reason=reason)
        branch = replace(first, sources=(condition,), labels=labels, origin=origin)
        self._blocks[block.label] = Block(block.label, (*body, branch))
        incoming = [phi.incoming[label] for phi in self._blocks[other].phis]
        self._reroute(other, [label], block.label, incoming)
        return True

    def _merged(
        self, block: Block, arms: list[Block], merge: int, ways: list[int]
    ) -> list[Instruction] | None:
        """The block's body with the arms', and a SEL for each phi that `ways` feed differently."""
        phis = self._blocks[merge].phis
        choices = [[phi.incoming[way] for way in ways] for phi in phis]
        moved = [i for arm in arms for i in arm.instructions[:-1]]
        if len(moved) + sum(first != second for first, second in choices) >= _MAX_COST + len(arms):
            return None
        branch = block.terminator
        body = [*block.instructions[:-1], *moved]
        self._notes |= {i.origin: _MOVED.format(branch.origin.at_line) for i in moved}
        chosen = []
        for phi, pair in zip(phis, choices, strict=True):
            reason = f"it replaces the short branch{branch.origin.at_line}"
            with self._b.adding_to(body, "flatten_branches", phi.origin, reason):
                chosen.append(self._b.op(Opcode.SEL, phi.type, *branch.sources, *pair))
        self._notes |= {i.origin: "" for i in body[len(block.instructions) - 1 + len(moved) :]}
        self._reroute(merge, ways, block.label, chosen)
        self._changed.update(arm.label for arm in arms)
        return body

    def _reroute(self, label: int, old: list[int], new: int, values: list[Value]) -> None:
        """The block's phis take these values from `new`, and nothing from the `old` blocks."""
        block = self._blocks[label]
        phis = []
        for phi, value in zip(block.phis, values, strict=True):
            kept = {way: source for way, source in phi.incoming.items() if way not in old}
            phis.append(phi.with_incoming(kept | {new: value}))
        self._blocks[label] = Block(label, (*phis, *block.instructions[len(phis) :]))
        self._changed.add(label)
