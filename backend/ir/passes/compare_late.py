"""Move comparisons down to the SELs that read them, where more are waiting than Gen has flags.

`a > b ? x : y` of vectors arrives as all the comparisons, then all the choices. Each condition
past the fourth would be saved in a register and fetched again.
"""

from backend.base.optional import optional
from backend.ir.analysis.pressure import Pressure
from backend.ir.function import Block, Function
from backend.ir.instruction import Instruction
from backend.ir.opcodes import COMPARISONS, Opcode
from backend.ir.values import Value
from backend.isa.targets import FLAG_SUBREGISTERS

_NOTE = "it moved down to the sel that reads it, since there are only four flags"


@optional("compares just before the sel that reads the result, where flags would run out")
def compare_late(function: Function) -> Function:
    crowded = {i: choice for block in function.blocks for i, choice in _crowded(block).items()}
    if not crowded:
        return function
    pressure = Pressure(function, function.uniforms)
    users = function.users()

    def has_room(i: Instruction, choice: Instruction) -> bool:
        first = pressure.positions[i]
        end = pressure.positions[choice]
        longer = ((pressure.last_reads[r], end, pressure.size(r)) for r in i.registers_read())
        return pressure.reserve((first, end, -pressure.size(i.dst)), *longer)

    before = {
        choice: i for i, choice in crowded.items() if len(users[i.dst]) == 1 and has_room(i, choice)
    }
    moved = set(before.values())
    function = function.with_bodies(
        [each for i in block.instructions if i not in moved for each in (before.get(i), i) if each]
        for block in function.blocks
    )
    return function.noting("compare_late", {i.origin: _NOTE for i in moved}, moves=True)


def _crowded(block: Block) -> dict[Instruction, Instruction]:
    """Each comparison that waits along with too many others, and the SEL that it waits for."""
    choices = {i.sources[0]: i for i in block.instructions if i.opcode is Opcode.SEL}
    waiting: dict[Value, Instruction] = {}
    crowded: dict[Instruction, Instruction] = {}
    for i in block.instructions if len(choices) > FLAG_SUBREGISTERS else ():
        if i.opcode is Opcode.SEL:
            waiting.pop(i.sources[0], None)
        elif i.opcode in COMPARISONS and i.dst in choices:
            waiting[i.dst] = i
            if len(waiting) > FLAG_SUBREGISTERS:
                newly = waiting.values() if len(waiting) == FLAG_SUBREGISTERS + 1 else (i,)
                crowded |= {each: choices[each.dst] for each in newly}
    return crowded
