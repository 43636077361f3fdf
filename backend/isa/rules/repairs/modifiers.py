"""Handing a modifier that an opcode refuses to a mov, which takes them all."""

from dataclasses import replace

from backend.isa.instruction import Condition
from backend.isa.opcodes import LOGIC_OPCODES, Opcode
from backend.isa.operands import NULL, Destination
from backend.isa.rules.repairs.building import (
    changes_own_predicate,
    element_type,
    exactly,
    masked_move,
    read_back,
    temporary,
    with_operand,
)
from backend.isa.rules.repairs.conversions import COMPARISONS
from backend.isa.rules.repairs.copies import can_move_operands, channels_read, copy_into
from backend.isa.rules.repairs.values import holds
from backend.isa.rules.rule import Fault, Rewrites
from backend.isa.rules.subject import Subject
from backend.isa.types import integer_type


def modify_beforehand(subject: Subject, fault: Fault) -> Rewrites:
    source = subject.source(fault.operand)
    if source is None or not can_move_operands(subject):
        return
    is_logic, type = subject.opcode in LOGIC_OPCODES, source.type
    if is_logic and not type.is_float:
        type = integer_type(type.size, signed=False)  # which holds the most negative's (abs) too
    copy = temporary(type, channels_read(subject, source.name))
    move, stand_in = copy_into(subject, source.name, copy)
    negate = source.operand.negate
    # On logic the negation is a bitwise NOT, which a mov cannot do.
    move = with_operand(move, "src0", replace(source.operand, negate=negate and not is_logic))
    stand_in = replace(stand_in, negate=negate and is_logic, absolute=False)
    yield exactly(move, with_operand(subject.instruction, source.name, stand_in))


def saturate_afterwards(subject: Subject, fault: Fault) -> Rewrites:
    instruction, dst = replace(subject.instruction, saturate=False), subject.instruction.dst
    if dst is None or subject.opcode in COMPARISONS | {Opcode.ADDC}:
        return  # what (sat) should do to a mask or beside a carry is anyone's guess
    type = dst.type
    if subject.opcode in LOGIC_OPCODES:
        types = [element_type(source) for source in subject.source_types.values()]
        widest = [wide for wide in types if all(holds(wide, other) for other in types)]
        inverts = subject.opcode is Opcode.NOT or any(s.operand.negate for s in subject.sources)
        if not widest or (inverts and not widest[0].is_signed):
            return
        type = widest[0]
    if not type.is_float and holds(dst.type, type):
        yield exactly(instruction)  # the result is always in range
    elif not changes_own_predicate(instruction):
        result = temporary(type, subject.exec_size)
        move = masked_move(instruction, dst, read_back(result, subject.exec_size))
        yield exactly(replace(instruction, dst=result), replace(move, saturate=True))


def compare_afterwards(subject: Subject, fault: Fault) -> Rewrites:
    instruction, dst = subject.instruction, subject.dst
    # Overflow and early-out are facts about the operation, which its result does not show.
    if dst is None or instruction.condition in (None, Condition.OVERFLOW, Condition.EARLY_OUT):
        return
    if dst.operand.macro_register is not None:
        return
    result = temporary(dst.type, subject.exec_size) if dst.is_null else dst.operand
    flag = instruction.flag if instruction.predicate else None
    test = masked_move(
        instruction, Destination(NULL, dst.type), read_back(result, subject.exec_size)
    )
    yield exactly(
        replace(instruction, dst=result, condition=None, flag=flag),
        replace(test, condition=instruction.condition, flag=instruction.flag),
    )


def predicate_afterwards(subject: Subject, fault: Fault) -> Rewrites:
    instruction = subject.instruction
    if instruction.dst:
        result = temporary(instruction.dst.type, subject.exec_size)
        move = masked_move(instruction, instruction.dst, read_back(result, subject.exec_size))
        yield exactly(replace(instruction, dst=result, predicate=None), move)
