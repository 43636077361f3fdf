"""Which instructions are ordinary enough to be offered as a legal form.

Text can say things that no rule forbids and yet no bits can hold, such as {EOT} on an add. No
repair mends those, so a form that inherits one is withheld. When in doubt, the answer is no.
"""

from backend.isa.instruction import Condition, Instruction, Option
from backend.isa.messages import (
    OWORD_BYTES,
    Descriptors,
)
from backend.isa.opcodes import MACRO_FUNCTIONS, SPLIT_SEND_OPCODES, Form, Opcode
from backend.isa.operands import SCALAR, Flag, Register, RegisterFile, Source
from backend.isa.printer import CHANNEL_NAMES
from backend.isa.rules.rule import COMPUTING_FORMS
from backend.isa.rules.subject import AnyAccess, Subject
from backend.isa.targets import FLAG_SUBREGISTERS

_SEND_OPTIONS = frozenset({Option.END_OF_THREAD, Option.NO_SOURCE_DEPENDENCY})
_ALIGN16_REDUCTIONS = ("", "any4h", "all4h")


def is_ordinary(subject: Subject) -> bool:
    instruction = subject.instruction
    form = subject.opcode.form
    is_macro = subject.opcode is Opcode.MADM or instruction.function in MACRO_FUNCTIONS
    if not _has_ordinary_controls(instruction, is_align16=is_macro or form is Form.TERNARY):
        return False
    if not all(map(_names_a_register, subject.accesses)):
        return False
    if form in COMPUTING_FORMS and not is_macro:
        return True
    if subject.immediates or any(access.is_indirect for access in subject.accesses):
        return False
    if is_macro:
        return all(map(_suits_a_macro, subject.accesses))
    if instruction.descriptors:
        return _is_ordinary_send(subject, instruction.descriptors)
    holds_dwords = all(type.size == 4 for type in subject.types.values())
    return holds_dwords and all(source.operand.region == SCALAR for source in subject.sources)


def _has_ordinary_controls(instruction: Instruction, is_align16: bool) -> bool:
    form = instruction.opcode.form
    options = instruction.options
    flag = instruction.flag
    reduction = instruction.predicate.reduction if instruction.predicate else ""
    is_early_out = instruction.condition is Condition.EARLY_OUT
    oddities = (
        form is not Form.SEND and options & _SEND_OPTIONS,
        form not in COMPUTING_FORMS and Option.ACCUMULATOR_WRITE in options,
        form not in COMPUTING_FORMS and instruction.condition,
        options >= {Option.ATOMIC, Option.SWITCH},
        is_early_out != (instruction.function in MACRO_FUNCTIONS),
        isinstance(flag, Flag) and 2 * flag.number >= FLAG_SUBREGISTERS,
        reduction not in _ALIGN16_REDUCTIONS if is_align16 else reduction in tuple(CHANNEL_NAMES),
        instruction.branch_control,
    )
    return not any(oddities)


def _names_a_register(access: AnyAccess) -> bool:
    register = access.register
    if access.type.is_vector or access.file is RegisterFile.MATH_MACRO:
        return False
    if isinstance(register, Register) and access.file is not RegisterFile.GRF:
        return register.number <= 1  # no architecture register comes in more than two
    return True


def _suits_a_macro(access: AnyAccess) -> bool:
    operand = access.operand
    is_packed = operand.region.is_packed if isinstance(operand, Source) else operand.stride == 1
    return operand.macro_register is not None and is_packed and access.first_byte % OWORD_BYTES == 0


def _is_ordinary_send(subject: Subject, descriptors: Descriptors) -> bool:
    extended = descriptors.extended
    if any(access.first_byte for access in subject.accesses):
        return False
    if any(source.operand.negate or source.operand.absolute for source in subject.sources):
        return False
    if descriptors.family.has_stray_bits(descriptors, subject.opcode.source_count):
        return False
    is_split = subject.opcode in SPLIT_SEND_OPCODES
    if isinstance(extended, Source):
        words = 2 * (extended.subregister + 1)
        return is_split and extended.type.size == 4 and words <= subject.target.address_words
    return True
