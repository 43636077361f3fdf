"""Strength reduction: an address that moves by the same distance in each round gets a phi.

`b[k * n + column]` costs a multiplication, an addition and a shift in each round of a loop over k.
Kept in a register of its own, it costs one addition.
"""

from collections import Counter
from functools import cache, cached_property

from backend.base.optional import optional
from backend.base.provenance import Origin, derive
from backend.ir.analysis.flow import Dominance, Loop, entered_loops, innermost_loops
from backend.ir.analysis.pressure import Pressure
from backend.ir.analysis.sums import summands
from backend.ir.function import Function
from backend.ir.instruction import Instruction
from backend.ir.opcodes import Opcode
from backend.ir.passes.dead_code import remove_dead_code
from backend.ir.passes.identities import IDENTITIES
from backend.ir.passes.uniforms import uniform_registers
from backend.ir.rewriter import Rewriter, substituted
from backend.ir.types import Family, Type
from backend.ir.values import Constant, Register, Value

_RULE = "step_addresses"
_MAX_DEPTH = 8
_ZERO = Constant(0, Family.DWORD)


@optional("keeps an address in a register, and adds its stride in each round of a loop")
def step_addresses(function: Function) -> Function:
    loops = entered_loops(function)
    return _Stepping(function).run(loops) if loops else function


class _Stepping:
    def __init__(self, function: Function) -> None:
        self._function = function
        self._dominance = Dominance(function)
        self._bodies = [list(block.instructions) for block in function.blocks]
        self._definitions = function.definitions()
        self._homes = function.homes()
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
        function = self._function.with_bodies(bodies).noting(_RULE, self._made, moves=True)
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
        if isinstance(value, Register) and self._homes.get(value, -1) in loop:
            return self._definitions[value]
        return None

    def _counter(self, phi: Instruction, loop: Loop, before: int) -> tuple[Value, Value] | None:
        """The start and the step, if the phi counts the loop's rounds."""
        incoming = dict(zip(phi.labels, phi.sources, strict=True))
        if self._homes[phi.dst] != loop.header or incoming.keys() != {before, loop.latch}:
            return None
        update = self._writer(incoming[loop.latch], loop)
        if update and update.opcode is Opcode.ADD and update.type.is_integer:
            for counter, step in (update.sources, update.sources[::-1]):
                if counter is phi.dst and not self._writer(step, loop):
                    return incoming[before], step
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
        def start_and_step(value: Value) -> tuple[Value, Value]:
            if (i := self._writer(value, loop)) is None:
                return value, _ZERO
            if i.opcode is Opcode.PHI:
                return self._counter(i, loop, before) or (value, _ZERO)
            starts, steps = zip(*map(start_and_step, i.sources), strict=True)
            is_scaled = i.opcode in (Opcode.MUL, Opcode.SHL)
            if is_scaled and any(self._writer(source, loop) for source in i.sources):
                pairs = zip(i.sources, steps, strict=True)
                # The factor that stays the same scales the step of the other.
                steps = tuple(step if self._writer(s, loop) else s for s, step in pairs)
            return b.op(i.opcode, Type.INT32, *starts), b.op(i.opcode, Type.INT32, *steps)

        opening: list[Instruction] = []
        closing: list[Instruction] = []
        address = b.new_register(Family.DWORD)
        with b.adding_to(opening, _RULE, old.origin, "it prepares an address for the loop"):
            start, step = start_and_step(old.dst)
        with b.adding_to(closing, _RULE, old.origin, "the address moves this far in each round"):
            following = b.op(Opcode.ADD, Type.INT32, address, step)
        origin = derive(_RULE, old.origin)
        labels = (before, loop.latch)
        phi = Instruction(
            Opcode.PHI, Type.INT32, (address,), (start, following), origin, labels=labels
        )
        self._bodies[before][-1:-1] = opening
        self._bodies[loop.header].insert(0, phi)
        self._bodies[loop.latch][-1:-1] = closing
        self._made |= {each.origin: "" for each in (*opening, phi, *closing)}
        return address
