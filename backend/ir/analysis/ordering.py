"""Which instructions must keep their place, or their order among themselves."""

from backend.ir.instruction import Instruction, Space
from backend.ir.opcodes import ACROSS_LANES, Opcode

# Two buffer arguments may be the same buffer, so all of global memory counts as one.
_WRITABLE = (Space.GLOBAL, Space.LOCAL, Space.PRIVATE)


def spaces_touched(i: Instruction) -> tuple[Space, ...]:
    """Two instructions that touch the same space keep their order, unless neither has an effect."""
    if i.opcode is Opcode.SYNC:
        return _WRITABLE
    return (i.access.space,) if i.access else ()


def may_run_early(i: Instruction) -> bool:
    """It does no harm in a lane that would never have reached it."""
    if i.access or i.has_effect or i.opcode is Opcode.PHI or i.opcode in ACROSS_LANES:
        return False
    return i.type.is_float or i.opcode not in (Opcode.DIV, Opcode.REM)  # by zero, perhaps
