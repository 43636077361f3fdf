"""Compute each address the cheapest way: from a neighbour's, or with its factors gathered.

a[i + 1] lies 4 bytes after a[i], however long the way to i was. And (y << 2) + (x << 2) is
(y + x) << 2. Only the instructions that serve one address alone count as its cost.
"""

from collections import Counter

from backend.base.optional import optional
from backend.ir.analysis.sums import Sum, Sums, Terms
from backend.ir.function import Block, Function
from backend.ir.instruction import Instruction
from backend.ir.opcodes import Opcode
from backend.ir.passes.dead_code import remove_dead_code
from backend.ir.passes.identities import IDENTITIES
from backend.ir.rewriter import Rewriter, substituted, with_replacements
from backend.ir.types import Family, Type
from backend.ir.values import Register, Value

_RULE = "share_addresses"
_REACH = 64  # instructions; a neighbour's address must live that much longer
_GATHERED = "the address takes fewer instructions with its terms gathered by factor"


@optional("computes an address from its neighbour's, or with its factors gathered")
def share_addresses(function: Function) -> Function:
    return _Sharing(function).run()


class _Sharing:
    def __init__(self, function: Function) -> None:
        self._function = function
        self._definitions = function.definitions()
        self._reads = Counter(r for i in function.instructions() for r in i.registers_read())
        self._addresses = {i.address for i in function.instructions() if i.access}
        self._ranks = {r: rank for rank, r in enumerate([*function.inputs, *self._definitions])}
        self._sums = Sums(self._definitions)
        self._b = Rewriter(function, IDENTITIES)
        self._replacements: dict[Register, Value] = {}

    def run(self) -> Function:
        bodies = [self._rewritten(block) for block in self._function.blocks]
        if not self._replacements:
            return self._function
        return remove_dead_code(with_replacements(self._function, bodies, self._replacements))

    def _rewritten(self, block: Block) -> list[Instruction]:
        body: list[Instruction] = []
        own: set[Instruction] = set()
        neighbours: dict[Terms, tuple[Register, int]] = {}  # with their positions
        for position, i in enumerate(block.instructions):
            if i.dsts and i.dst in self._addresses and i.dst.family is Family.DWORD:
                whole = self._sums.of(i.dst)
                neighbour, since = neighbours.get(whole.terms, (None, 0))
                if position - since > _REACH:
                    neighbour = None
                if neighbour is None:
                    neighbours[whole.terms] = i.dst, position
                if self._replace(i, own, neighbour, body):
                    continue
            elif i.dsts and self._reads[i.dst] == 1:
                own.add(i)
            body.append(substituted(i, self._replacements))
        return body

    def _replace(
        self,
        i: Instruction,
        own: set[Instruction],
        neighbour: Register | None,
        body: list[Instruction],
    ) -> bool:
        private = Sums(self._definitions, lambda each: each is i or each in own)
        parts = private.of(i.dst)
        added = list[Instruction]()
        cost = sum(1 for _ in private.steps(i.dst))
        if neighbour and cost:
            distance = self._sums.of(i.dst).offset - self._sums.of(neighbour).offset
            reason = f"this address lies {distance} bytes from one that is known already"
            with self._b.adding_to(added, _RULE, i.origin, reason):
                result = self._b.op(Opcode.ADD, Type.INT32, neighbour, distance)
            # Even at the same cost: the old sources may lose their last readers.
            is_better = not added or i.sources[0] is not neighbour
        elif cost > 1:
            with self._b.adding_to(added, _RULE, i.origin, _GATHERED):
                result = self._gathered(parts)
            is_better = len(added) < cost
        else:
            return False
        if is_better:
            body += (substituted(each, self._replacements) for each in added)
            self._replacements[i.dst] = result
        return is_better

    def _gathered(self, parts: Sum) -> Value:
        """The constant comes last, so that neighbours can share the rest."""
        b = self._b
        groups = dict[int, list[tuple[Register, int]]]()
        for term in sorted(parts.terms, key=lambda term: (term[1] < 0, self._ranks[term[0]])):
            groups.setdefault(abs(term[1]), []).append(term)
        total: Value | int = 0
        for (first, factor), *others in groups.values():
            group: Value = first
            for register, other in others:
                group = b.op(
                    Opcode.ADD if other == factor else Opcode.SUB, Type.INT32, group, register
                )
            total = b.op(Opcode.ADD, Type.INT32, b.op(Opcode.MUL, Type.INT32, group, factor), total)
        return b.op(Opcode.ADD, Type.INT32, total, parts.offset)
