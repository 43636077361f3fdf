"""Where in the GBE IR, and at which LLVM statements, the lanes are at each Gen instruction."""

from collections.abc import Iterator
from itertools import pairwise

from backend.base.provenance import Origin
from backend.ir.function import Block, Function
from backend.ir.instruction import Instruction as GbeInstruction
from backend.isa.instruction import Instruction, instructions_of, label_positions
from backend.isa.opcodes import Opcode
from backend.select.dag import Point
from backend.select.selection import Selection

_REJOINS = (Opcode.NOP, Opcode.ENDIF, Opcode.JOIN)  # selection puts a nop only before an endif


def points_of(selection: Selection) -> list[Point | None]:
    """None for a branch that lanes from several blocks pass on their way."""
    code = selection.executable.code
    known = selection.points
    instructions = instructions_of(code)
    labelled = set(label_positions(code).values())
    chains = (ancestry(each.origin) for each in instructions)
    own = [next((known[o] for o in chain if o in known), (0, 0)) for chain in chains]
    points: list[Point | None] = [*own]
    for at, (previous, instruction) in enumerate(pairwise(instructions), start=1):
        lanes_came = at in labelled or _wakes_lanes(previous) or points[at - 1] is None
        if instruction.jip and own[at] == own[at - 1] and lanes_came:
            points[at] = None
    for at in reversed(range(len(instructions) - 1)):
        if instructions[at].opcode in _REJOINS:
            points[at] = points[at + 1]
    return points


def _wakes_lanes(instruction: Instruction) -> bool:
    return instruction.opcode in (*_REJOINS, Opcode.WHILE) or instruction.branch_control


def statements_at(function: Function, point: Point) -> list[Origin]:
    """How far the LLVM code has come: to the next statement that is still in its place."""
    block = function.blocks[point[0]]
    rest = block.instructions[point[1] :]
    return statements_of(next(i for i in rest if not is_displaced(function, i.origin)), block)


def is_displaced(function: Function, origin: Origin) -> bool:
    return not function.displaced.isdisjoint(ancestry(origin))


def statements_of(instruction: GbeInstruction, block: Block) -> list[Origin]:
    """One LLVM statement, but for a latch of ours, which ends several blocks at once."""
    origin = instruction.origin
    if any(each.rule in ("phi_copy", "single_latch") for each in ancestry(origin)):
        origin = block.terminator.origin
    found = []
    pending = [origin]
    while pending:
        origin = pending.pop()
        pending += origin.parents if origin.rule == "single_latch" else origin.parents[:1]
        if not origin.parents:
            found.append(origin)
    return found


def ancestry(origin: Origin) -> Iterator[Origin]:
    """The origin, its first parent, that one's first parent, and so on."""
    yield origin
    while origin.parents:
        origin = origin.parents[0]
        yield origin
