"""Handing a modifier that an opcode refuses to a mov, which takes them all."""

from dataclasses import replace

from backend.isa.opcodes import LOGIC_OPCODES, Opcode
from backend.isa.operands import NULL, Destination
from backend.isa.rules.repairs.building import (
    COMPARISONS,
    by_way_of,
    changes_own_predicate,
    element_type,
    exactly,
    masked_move,
    read_back,
    temporary,
    tests_its_result,
    with_operand,
)
from backend.isa.rules.repairs.copies import (
    accumulator_caveats,
    can_move_operands,
    channels_read,
    copy_into,
)
from backend.isa.rules.repairs.values import holds
from backend.isa.rules.rule import Fault, Rewrite, Rewrites
from backend.isa.rules.subject import BIT_OPCODES, Subject
from backend.isa.types import integer_type


def modify_beforehand(subject: Subject, fault: Fault) -> Rewrites:
    source = subject.source(fault.operand)
    if source is None or not can_move_operands(subject):
        return
    is_logic = subject.opcode in LOGIC_OPCODES
    type = source.type
    if is_logic and not type.is_float:
        type = integer_type(type.size, signed=False)  # which holds the most negative's (abs) too
    copy = temporary(type, channels_read(subject, source.name))
    move, stand_in = copy_into(subject, source.name, copy)
    negate = source.operand.negate
    # On logic the negation is a bitwise NOT, which a mov cannot do.
    move = with_operand(move, "src0", replace(source.operand, negate=negate and not is_logic))
    stand_in = replace(stand_in, negate=negate and is_logic, absolute=False)
    # Only the low dword counts in the others, but a division would have seen -(-2**31) whole.
    may_wrap = subject.is_integer_division or (type.size < 4 and not is_logic)
    caveats = (f"wraps the modified {source.name} to :{type.suffix}",) if may_wrap else ()
    yield Rewrite((move, with_operand(subject.instruction, source.name, stand_in)), caveats)


def saturate_afterwards(subject: Subject, fault: Fault) -> Rewrites:
    instruction = replace(subject.instruction, saturate=False)
    dst = subject.instruction.dst
    if dst is None or subject.opcode in COMPARISONS | BIT_OPCODES | {Opcode.ADDC}:
        return  # what (sat) should do to a mask, to bits or beside a carry is anyone's guess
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
    elif tests_its_result(instruction) or not changes_own_predicate(instruction):
        result = temporary(type, subject.exec_size)
        compute, move = by_way_of(instruction, result)
        yield Rewrite((compute, replace(move, saturate=True)), accumulator_caveats(subject, result))


def compare_afterwards(subject: Subject, fault: Fault) -> Rewrites:
    instruction = subject.instruction
    dst = subject.dst
    if dst is None or not tests_its_result(instruction) or dst.operand.macro_register is not None:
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
    if instruction.dst and not subject.implies_accumulator:  # which the predicate guards too
        result = temporary(instruction.dst.type, subject.exec_size)
        compute, move = by_way_of(instruction, result)
        caveats = accumulator_caveats(subject, result)
        yield Rewrite((replace(compute, predicate=None), move), caveats)
