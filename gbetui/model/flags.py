"""Which flags the followed thread has never written."""

from backend.isa.instruction import Instruction, Label
from backend.isa.opcodes import Form, Opcode
from backend.isa.operands import Register, RegisterFile, VirtualFlag
from backend.sim.layout import GARBAGE
from gbetui.model.debug_state import DebugState
from gbetui.model.listings import GenListing
from gbetui.model.values import FLAG_BITS


def is_flag_unset(state: DebugState, name: str) -> bool:
    """The filler alone is no proof, since a write of one bit leaves it as it was half the time."""
    if state.thread.flags[name] not in divmod(GARBAGE, 1 << FLAG_BITS):
        return False
    code = state.code
    position = state.thread.position
    count = len(code.instructions) if position is None else _most_run(code, position)
    return not (
        state.executed and any(_may_write(each, name) for each in code.instructions[:count])
    )


def _most_run(code: GenListing, position: int) -> int:
    """A thread at that position has run none but the first so many instructions."""
    rows = {item: row for row, item in enumerate(code.items) if isinstance(item, Label)}
    count = position
    for later, instruction in enumerate(code.instructions[position:], position):
        if instruction.opcode.form is Form.BRANCH:
            targets = [each for each in (instruction.jip, instruction.uip) if each is not None]
            # Where no label says otherwise, a branch may go anywhere.
            known = (rows.get(each, 0) if isinstance(each, Label) else 0 for each in targets)
            if min(known, default=0) < code.row_of[count] + 1:
                count = later + 1
    return count


def _may_write(instruction: Instruction, name: str) -> bool:
    register = instruction.dst.register if instruction.dst else None
    if isinstance(register, Register) and register.file is RegisterFile.FLAG:
        return name.startswith(("%", f"f{register.number}."))
    flag = instruction.flag
    if not (flag and instruction.condition) or instruction.opcode in (Opcode.SEL, Opcode.CSEL):
        return False
    if isinstance(flag, VirtualFlag):
        return name == f"%{flag.name}"
    lanes = instruction.channel_offset, instruction.channel_offset + instruction.exec_size - 1
    return name in (f"f{flag.number}.{min(flag.half + lane // FLAG_BITS, 1)}" for lane in lanes)
