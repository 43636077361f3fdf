"""Passes that do no work twice: value numbering, and hoisting out of loops."""

from collections.abc import Hashable
from functools import cached_property

from backend.base.provenance import Origin
from backend.ir.analysis.dependences import may_run_early
from backend.ir.analysis.flow import Dominance, Loop, entered_loops
from backend.ir.analysis.pressure import Pressure
from backend.ir.builder import substituted, with_replacements
from backend.ir.function import Function
from backend.ir.instruction import Instruction
from backend.ir.opcodes import ACROSS_LANES, COMMUTATIVE, Opcode
from backend.ir.passes.uniforms import uniform_registers
from backend.ir.types import Family
from backend.ir.values import Register, Value, negation_zero


def number_values(function: Function) -> Function:
    """Reuses a value that was computed before, instead of computing it again.

    Needs ordered SSA. Afterwards no pure instruction repeats one that dominates it, except that
    bools, fusable floats and cross-lane operations are shared only within a block.
    """
    dominance = Dominance(function)
    computed: dict[Hashable, tuple[int, Instruction]] = {}
    replacements: dict[Register, Value] = {}
    notes: dict[Origin, str] = {}
    bodies: list[list[Instruction]] = []
    for block in function.blocks:
        bodies.append([])
        for original in block.instructions:
            i = substituted(original, replacements)
            if not (i.access or i.has_effect or _may_differ(i)):
                key = _computation(i, block.label)
                label, earlier = computed.get(key, (0, None))
                if earlier and dominance.dominates(label, block.label):
                    replacements.update(zip(i.dsts, earlier.dsts, strict=True))
                    notes[earlier.origin] = f"its result also serves a repeat{i.origin.at_line}"
                    continue
                computed[key] = block.label, i
            bodies[-1].append(i)
    if not replacements:
        return function
    return with_replacements(function, bodies, replacements).noting("number_values", notes)


def _may_differ(i: Instruction) -> bool:
    """It reads an image, and may give something else the next time."""
    return i.image is not None and (i.image.may_change or i.opcode is Opcode.MEDIA_LOAD)


def _computation(i: Instruction, label: int) -> Hashable:
    # Only within a block can a bool stay in a flag, a product be fused, or the same lanes run.
    # A phi chooses by the way into its own block.
    is_local = i.dst.family is Family.BOOL or i.fusable or i.opcode in ACROSS_LANES
    is_local |= i.opcode is Opcode.PHI
    commutes = i.type.is_integer and i.opcode in COMMUTATIVE
    sources = frozenset(i.sources) if commutes else i.sources
    operation = i.opcode, i.type, i.source_type, i.fusable, i.segment, i.image, len(i.dsts)
    return operation, sources, i.labels, is_local and label


def hoist_invariants(function: Function) -> Function:
    """Moves what is the same in every round out of its loop.

    Needs ordered SSA. Afterwards a loop with one entry keeps only the invariants that are free in
    place, unsafe to run early, or that the registers have no room for. LLVM has done this for the
    kernel's own code, but not for builtins or for what our passes add.
    """
    loops = entered_loops(function)
    return _Hoisting(function).run(loops) if loops else function


def _is_free_in_place(i: Instruction) -> bool:
    """Selection may fold it into a reader in its block, or keep it in a flag there."""
    is_negation = i.opcode is Opcode.SUB and i.sources[0] == negation_zero(i.type)
    is_product = i.opcode is Opcode.MUL and i.fusable
    return is_negation or is_product or i.opcode is Opcode.ABS or i.dst.family is Family.BOOL


class _Hoisting:
    def __init__(self, function: Function) -> None:
        self._function = function
        self._dominance = Dominance(function)
        self._bodies = [list(block.instructions) for block in function.blocks]
        self._defined_in = function.defining_blocks()
        self._notes: dict[Origin, str] = {}

    @cached_property
    def _pressure(self) -> Pressure:
        return Pressure(self._function, uniform_registers(self._function))

    def run(self, loops: dict[Loop, int]) -> Function:
        for loop, before in loops.items():
            if wanted := self._invariants(loop):
                self._move(self._affordable(wanted, loop, before), loop, before)
        if not self._notes:
            return self._function
        moved = self._function.with_bodies(self._bodies)
        return moved.noting("hoist_invariants", self._notes, moves=True)

    def _invariants(self, loop: Loop) -> list[Instruction]:
        """Only of the blocks that every round runs: the others may be rare."""
        found: list[Instruction] = []
        results: set[Register] = set()
        for label in range(loop.header, loop.latch + 1):
            for i in self._bodies[label] if self._dominance.dominates(label, loop.latch) else ():
                inside = (r for r in i.registers_read() if self._defined_in.get(r, -1) in loop)
                if may_run_early(i) and results.issuperset(inside):
                    found.append(i)
                    results.update(i.dsts)
        return _without_free_ends(found)

    def _affordable(self, wanted: list[Instruction], loop: Loop, before: int) -> list[Instruction]:
        """Fewer and fewer of them, until the results that the loop reads have room."""
        pressure = self._pressure
        first = pressure.ends[before]
        end = pressure.ends[loop.latch] + 1
        inside = [i for body in self._bodies[loop.header : loop.latch + 1] for i in body]
        while wanted:
            leaving = set(wanted)
            read = {r for i in inside if i not in leaving for r in i.registers_read()}
            size = sum(pressure.size(dst) for i in wanted for dst in i.dsts if dst in read)
            if pressure.reserve((first, end, size)):
                break
            wanted = _without_free_ends(wanted[: len(wanted) // 2])
        return wanted

    def _move(self, chosen: list[Instruction], loop: Loop, before: int) -> None:
        leaving = set(chosen)
        for label in range(loop.header, loop.latch + 1):
            self._bodies[label] = [i for i in self._bodies[label] if i not in leaving]
        self._bodies[before][-1:-1] = chosen
        place = self._bodies[loop.latch][-1].origin.at_line
        for i in chosen:
            self._defined_in.update(dict.fromkeys(i.dsts, before))
            self._notes[i.origin] = f"it is the same in every round of the loop{place}, and left it"


def _without_free_ends(instructions: list[Instruction]) -> list[Instruction]:
    kept: list[Instruction] = []
    read: set[Register] = set()
    for i in reversed(instructions):
        if i.dst in read or not _is_free_in_place(i):
            kept.append(i)
            read.update(i.registers_read())
    return kept[::-1]
