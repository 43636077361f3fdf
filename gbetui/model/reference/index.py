"""Every entry, for looking one up by name."""

from backend.isa.messages import Kind
from backend.isa.opcodes import MathFunction, Opcode
from backend.isa.operands import RegisterFile
from backend.isa.rules.registry import RULES
from backend.isa.targets import DEFAULT_TARGET, Target
from backend.isa.types import Type
from gbetui.model.reference import gbe, languages, messages, syntax
from gbetui.model.reference.bit_fields import FIELDS
from gbetui.model.reference.opcodes import function_entry, opcode_entry
from gbetui.model.reference.rules import rule_entry
from gbetui.model.reference.topics import Topic


def all_entries(target: Target = DEFAULT_TARGET) -> list[Topic]:
    return [
        *map(opcode_entry, Opcode),
        *map(function_entry, MathFunction),
        *syntax.PARTS,
        *(syntax.type_entry(each, target) for each in Type),
        *(syntax.register_entry(file, target) for file in RegisterFile),
        *syntax.CONDITIONS.values(),
        *syntax.OPTIONS.values(),
        *(messages.DESCRIPTOR, messages.EXTENDED_DESCRIPTOR, messages.MESSAGE_OPERAND),
        *(messages.message_entry(kind, target.messages) for kind in Kind),
        *map(rule_entry, RULES.values()),
        *FIELDS.values(),
        gbe.REGISTER,
        *gbe.WORDS.values(),
        *languages.LLVM.values(),
        *languages.OPENCL.values(),
    ]
