"""Cheaper addresses: from a neighbour's, with factors gathered, or by strength reduction.

a[i + 1] lies 4 bytes after a[i], however long the way to i was. And (y << 2) + (x << 2) is (y + x)
<< 2. Only the instructions that serve one address alone count as its cost.
"""

from collections import Counter
from functools import cache, cached_property

from backend.base.provenance import Origin, derive
from backend.ir.analysis.flow import Dominance, Loop, entered_loops, innermost_loops
from backend.ir.analysis.pressure import Pressure
from backend.ir.analysis.sums import Sum, Sums, Terms, summands
from backend.ir.builder import Rewriter, substituted, with_replacements
from backend.ir.function import Block, Function
from backend.ir.instruction import Instruction
from backend.ir.opcodes import Opcode
from backend.ir.passes.identities import IDENTITIES
from backend.ir.passes.simplify import remove_dead_code
from backend.ir.passes.uniforms import uniform_registers
from backend.ir.types import Family, Type
from backend.ir.values import Constant, Register, Value

_SHARE = "share_addresses"
_REACH = 64  # instructions; a neighbour's address must live that much longer
_GATHERED = "the address takes fewer instructions with its terms gathered by factor"
_MAX_DEPTH = 8
_ZERO = Constant(0, Family.DWORD)


def share_addresses(function: Function) -> Function:
    """Computes an address from its neighbour's, or with its factors gathered.

    Needs SSA with surfaces. Afterwards each address has the same value, at no higher cost.
    """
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
        cost = sum(1 for _ in private.instructions(i.dst))
        if neighbour and cost:
            distance = self._sums.of(i.dst).offset - self._sums.of(neighbour).offset
            reason = f"this address lies {distance} bytes from one that is known already"
            with self._b.adding_to(added, _SHARE, i.origin, reason):
                result = self._b.op(Opcode.ADD, Type.INT32, neighbour, distance)
            # Even at the same cost: the old sources may lose their last readers.
            is_better = not added or i.sources[0] is not neighbour
        elif cost > 1:
            with self._b.adding_to(added, _SHARE, i.origin, _GATHERED):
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
                opcode = Opcode.ADD if other == factor else Opcode.SUB
                group = b.op(opcode, Type.INT32, group, register)
            total = b.op(Opcode.ADD, Type.INT32, b.op(Opcode.MUL, Type.INT32, group, factor), total)
        return b.op(Opcode.ADD, Type.INT32, total, parts.offset)


_STEP = "step_addresses"


def step_addresses(function: Function) -> Function:
    """Keeps an address in a register, and adds its stride in each round of a loop.

    Needs ordered SSA with surfaces. Afterwards each such address is a phi of its loop. `b[k * n +
    column]` then costs one addition in a round, where it cost three operations.
    """
    loops = entered_loops(function)
    return _Stepping(function).run(loops) if loops else function


class _Stepping:
    def __init__(self, function: Function) -> None:
        self._function = function
        self._dominance = Dominance(function)
        self._bodies = [list(block.instructions) for block in function.blocks]
        self._definitions = function.definitions()
        self._defined_in = function.defining_blocks()
        self._reads = Counter(r for i in function.instructions() for r in i.registers_read())
        self._b = Rewriter(function, IDENTITIES)
        self._stepped: dict[Register, Value] = {}
        self._made: dict[Origin, str] = {}

    @cached_property
    def _pressure(self) -> Pressure:
        return Pressure(self._function, uniform_registers(self._function))

    def run(self, loops: dict[Loop, int]) -> Function:
        for block, loop in zip(self._function.blocks, innermost_loops(self._function), strict=True):
            if loop in loops and self._dominance.dominates(block.label, loop.latch):
                for address in (i.address for i in block.instructions if i.access):
                    if isinstance(address, Register) and address.family is Family.DWORD:
                        self._consider(address, loop, loops[loop])
        if not self._stepped:
            return self._function
        bodies = ([substituted(i, self._stepped) for i in body] for body in self._bodies)
        function = self._function.with_bodies(bodies).noting(_STEP, self._made, moves=True)
        return remove_dead_code(function.standing_in(self._stepped))

    def _consider(self, address: Register, loop: Loop, before: int) -> None:
        if address in self._stepped or not self._moves_evenly(address, loop, before, _MAX_DEPTH):
            return
        if self._own_cost(address, loop) > 1:
            pressure = self._pressure
            stretch = pressure.ends[before], pressure.ends[loop.latch] + 1
            if pressure.reserve((*stretch, pressure.size(address))):
                self._stepped[address] = self._new_phi(self._definitions[address], loop, before)

    def _writer(self, value: Value, loop: Loop) -> Instruction | None:
        """None for what does not change in the loop."""
        if isinstance(value, Register) and self._defined_in.get(value, -1) in loop:
            return self._definitions[value]
        return None

    def _counter(self, phi: Instruction, loop: Loop, before: int) -> tuple[Value, Value] | None:
        """The start and the stride, if the phi counts the loop's rounds."""
        incoming = phi.incoming
        if self._defined_in[phi.dst] != loop.header or incoming.keys() != {before, loop.latch}:
            return None
        update = self._writer(incoming[loop.latch], loop)
        if update and update.opcode is Opcode.ADD and update.type.is_integer:
            for counter, stride in (update.sources, update.sources[::-1]):
                if counter is phi.dst and not self._writer(stride, loop):
                    return incoming[before], stride
        return None

    def _moves_evenly(self, value: Value, loop: Loop, before: int, depth: int) -> bool:
        if (i := self._writer(value, loop)) is None:
            return True
        if i.opcode is Opcode.PHI:
            return self._counter(i, loop, before) is not None
        is_product = i.opcode is Opcode.MUL and i.type.is_integer
        is_scaled = is_product and not all(self._writer(source, loop) for source in i.sources)
        if depth == 0 or not (is_scaled or summands(i)):
            return False
        return all(self._moves_evenly(source, loop, before, depth - 1) for source in i.sources)

    def _own_cost(self, value: Value, loop: Loop) -> int:
        """The instructions of the loop that serve this value alone."""
        if (i := self._writer(value, loop)) is None or i.opcode is Opcode.PHI:
            return 0
        return 1 + sum(self._own_cost(r, loop) for r in i.registers_read() if self._reads[r] == 1)

    def _new_phi(self, old: Instruction, loop: Loop, before: int) -> Register:
        b = self._b

        @cache
        def start_and_stride(value: Value) -> tuple[Value, Value]:
            if (i := self._writer(value, loop)) is None:
                return value, _ZERO
            if i.opcode is Opcode.PHI:
                return self._counter(i, loop, before) or (value, _ZERO)
            starts, strides = zip(*map(start_and_stride, i.sources), strict=True)
            is_scaled = i.opcode in (Opcode.MUL, Opcode.SHL)
            if is_scaled and any(self._writer(source, loop) for source in i.sources):
                pairs = zip(i.sources, strides, strict=True)
                # The factor that stays the same scales the stride of the other.
                strides = tuple(stride if self._writer(s, loop) else s for s, stride in pairs)
            return b.op(i.opcode, Type.INT32, *starts), b.op(i.opcode, Type.INT32, *strides)

        opening: list[Instruction] = []
        closing: list[Instruction] = []
        address = b.new_register(Family.DWORD)
        with b.adding_to(opening, _STEP, old.origin, "it prepares an address for the loop"):
            start, stride = start_and_stride(old.dst)
        with b.adding_to(closing, _STEP, old.origin, "the address moves this far in each round"):
            following = b.op(Opcode.ADD, Type.INT32, address, stride)
        phi = Instruction(Opcode.PHI, Type.INT32, (address,), (), derive(_STEP, old.origin))
        phi = phi.with_incoming({before: start, loop.latch: following})
        self._bodies[before][-1:-1] = opening
        self._bodies[loop.header].insert(0, phi)
        self._bodies[loop.latch][-1:-1] = closing
        self._made |= {each.origin: "" for each in (*opening, phi, *closing)}
        return address
