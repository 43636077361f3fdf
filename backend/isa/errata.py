"""Faults of Gen8 and Gen9 that depend on several instructions, so that no rule can see them."""

from collections.abc import Iterator

from backend.isa.instruction import Code, Instruction, Label, instructions_of, label_positions
from backend.isa.opcodes import Form, Opcode
from backend.isa.operands import Flag, Immediate, Operand, Register, RegisterFile
from backend.isa.targets import Target

_LEAVE_AN_ARM = (Opcode.BREAK, Opcode.CONT, Opcode.HALT)


def _flag_numbers(*operands: Operand | None) -> set[int]:
    registers = (each.register for each in operands if each and not isinstance(each, Immediate))
    return {r.number for r in registers if isinstance(r, Register) and r.file is RegisterFile.FLAG}


def _flags_read(instruction: Instruction) -> set[int]:
    numbers = _flag_numbers(*instruction.sources)
    if instruction.predicate and isinstance(instruction.flag, Flag):
        numbers.add(instruction.flag.number)
    return numbers


def _flags_written(instruction: Instruction) -> set[int]:
    numbers = _flag_numbers(instruction.dst)
    only_selects = instruction.opcode in (Opcode.SEL, Opcode.CSEL)
    if instruction.condition and not only_selects and isinstance(instruction.flag, Flag):
        numbers.add(instruction.flag.number)
    return numbers


def _blocks(code: Code) -> Iterator[list[Instruction]]:
    """Stretches that a thread runs to their end once it is in them. A label does not end one."""
    block: list[Instruction] = []
    for instruction in instructions_of(code):
        block.append(instruction)
        if instruction.opcode.form is Form.BRANCH or instruction.ends_thread:
            yield block
            block = []
    yield block


def unread_flags(code: Code) -> list[int]:
    """The flag registers whose last write may still be unread when the thread ends.

    As in Intel's compiler, a write counts as read only within its block, or in the last block.
    """
    from_earlier_blocks: set[int] = set()
    last_blocks = []
    for block in _blocks(code):
        if block and block[-1].ends_thread:
            last_blocks.append(block)
        else:
            from_earlier_blocks |= _left_unread(block, set())
    at_ends = (_left_unread(block, from_earlier_blocks) for block in last_blocks)
    return sorted(set[int]().union(*at_ends))


def _left_unread(block: list[Instruction], on_entry: set[int]) -> set[int]:
    unread = on_entry
    for instruction in block:
        unread = unread - _flags_read(instruction) | _flags_written(instruction)
    return unread


def exposed_elses(code: Code) -> list[int]:
    """The positions of each plain `else` whose first arm can lose all its lanes to a `break`."""
    instructions = instructions_of(code)
    labels = label_positions(code)
    exposed = []
    arms: list[int] = []  # where each open `if` stands
    leaving: list[tuple[int, int]] = []  # each break, with where its lanes go
    for position, instruction in enumerate(instructions):
        if instruction.opcode is Opcode.IF:
            arms.append(position)
        elif instruction.opcode is Opcode.ENDIF:
            del arms[-1:]
        elif instruction.opcode in _LEAVE_AN_ARM and isinstance(instruction.uip, Label):
            leaving.append((position, labels.get(instruction.uip, position)))
        elif instruction.opcode is Opcode.ELSE and arms and not instruction.branch_control:
            leaving = [(at, target) for at, target in leaving if target > position]
            if leaving and leaving[-1][0] > arms[-1]:
                exposed.append(position)
    return exposed


def missing_workarounds(code: Code, target: Target) -> Iterator[str]:
    """Each with what to do about it."""
    for number in unread_flags(code) if target.needs_flag_reads else ():
        yield (
            f"the thread may end with a write to f{number} unread: compile it again, or put "
            f"`(W) mov (1) null<1>:ud f{number}.0<0;1,0>:ud` before the last send"
        )
    for position in exposed_elses(code) if target.can_skip_endif else ():
        yield (
            f"the else at instruction {position} can skip its endif after a break: "
            "compile it again, or use else.b with its JIP at a nop just before the endif"
        )
