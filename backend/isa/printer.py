"""Instructions as text, in the syntax of Intel's assembler, IGA."""

from collections.abc import Iterator

from backend.abi.interface import AddressPart, Relocation
from backend.base.provenance import Line
from backend.isa.instruction import (
    Annotation,
    BranchTarget,
    Code,
    Instruction,
    Label,
    MatrixShape,
    TruthTable,
)
from backend.isa.literals import format_literal
from backend.isa.opcodes import LOGIC_OPCODES, TOKEN_SET_FUNCTIONS, Form, Opcode, SyncFunction
from backend.isa.operands import (
    NO_MACRO_REGISTER,
    NULL,
    SCALAR,
    Destination,
    Flag,
    Immediate,
    Indirect,
    Operand,
    Region,
    RegisterFile,
    Source,
    Storage,
    VirtualFlag,
    VirtualRegister,
    macro_region,
    ternary_region,
)
from backend.isa.truth_tables import format_truth_table
from backend.isa.types import Type

CHANNEL_NAMES = "xyzw"
ALIGN16_OPTION = "Align16"

_UNNUMBERED_FILES = frozenset(
    {
        RegisterFile.NULL,
        RegisterFile.CHANNEL_ENABLE,
        RegisterFile.STACK_POINTER,
        RegisterFile.INSTRUCTION_POINTER,
    }
)


def format_code(code: Code) -> list[Line]:
    return [
        Line(f"{item.name}:")
        if isinstance(item, Label)
        else Line(format_instruction(item), item.origin)
        for item in code
    ]


def format_instruction(instruction: Instruction) -> str:
    return " ".join(text for _, text in _words(instruction))


def operand_spans(instruction: Instruction) -> dict[str, tuple[int, int]]:
    """Where each operand starts and ends in the text of `format_instruction`."""
    spans = {}
    start = 0
    for name, text in _words(instruction):
        if name:
            spans[name] = (start, start + len(text))
        start += len(text) + 1
    return spans


def format_operand(instruction: Instruction, name: str) -> str:
    return _operand(instruction, name, dict(instruction.operands())[name])


def format_flag(flag: Flag | VirtualFlag | None) -> str:
    if isinstance(flag, VirtualFlag):
        return f"%{flag.name}"
    return f"f{flag.number}.{flag.half}" if flag else "f0.0"


def format_register(register: Storage) -> str:
    if isinstance(register, VirtualRegister):
        return f"%{register.name}"
    if isinstance(register, Indirect):
        offset = f",{register.offset}" if register.offset else ""
        file = f"%{register.base.name}" if register.base else "r"
        return f"{file}[a0.{register.address}{offset}]"
    if register.file in _UNNUMBERED_FILES and not register.number:
        return register.file.value
    return f"{register.file.value}{register.number}"


def format_macro_register(number: int) -> str:
    return "nomme" if number == NO_MACRO_REGISTER else f"mme{number}"


def format_write_mask(mask: int) -> str:
    return "".join(name for bit, name in enumerate(CHANNEL_NAMES) if mask >> bit & 1) or "none"


def format_swizzle(swizzle: int) -> str:
    return "".join(CHANNEL_NAMES[swizzle >> shift & 3] for shift in (0, 2, 4, 6))


def format_annotation(annotation: Annotation) -> str:
    """Such as "F@2,$3.dst"."""
    parts = []
    if annotation.distance:
        parts.append(f"{annotation.pipe or ''}@{annotation.distance}")
    if annotation.token is not None:
        parts.append(f"${annotation.token}{annotation.token_use}")
    return ",".join(parts)


def format_subfunction(subfunction: SyncFunction | TruthTable | MatrixShape) -> str:
    if isinstance(subfunction, TruthTable):
        return f"({format_truth_table(subfunction.bits)})"
    if isinstance(subfunction, MatrixShape):
        return f"{subfunction.depth}x{subfunction.rows}"
    return subfunction.mnemonic


def _words(instruction: Instruction) -> Iterator[tuple[str, str]]:
    """The text between spaces. An operand comes with its name."""
    for text in (_prefix(instruction), _mnemonic(instruction), _channels(instruction)):
        if text:
            yield "", text
    if instruction.condition:
        yield "", f"({instruction.condition}){format_flag(instruction.flag)}"
    for name, operand in instruction.operands():
        yield name, _operand(instruction, name, operand)
    if descriptors := instruction.descriptors:
        offset = descriptors.fields.offset if descriptors.fields else 0
        yield "", (f"0x{offset:X}:" if offset else "") + _descriptor(descriptors.extended, digits=1)
        yield "", _descriptor(descriptors.main, digits=8)
    for target in (instruction.jip, instruction.uip):
        if target is not None:
            yield "", _target(target)
    options: list[str] = sorted(instruction.options)
    if instruction.align16:
        options.append(ALIGN16_OPTION)
    if instruction.annotation and (annotation := format_annotation(instruction.annotation)):
        options.append(annotation)
    if options:
        yield "", "{" + ",".join(options) + "}"


def _prefix(instruction: Instruction) -> str:
    parts = ["W"] if instruction.no_mask else []
    if predicate := instruction.predicate:
        reduction = f".{predicate.reduction}" if predicate.reduction else ""
        inversion = "~" if predicate.inverted else ""
        parts.append(inversion + format_flag(instruction.flag) + reduction)
    return f"({'&'.join(parts)})" if parts else ""


def _mnemonic(instruction: Instruction) -> str:
    if instruction.function:
        return f"{instruction.opcode.mnemonic}.{instruction.function.mnemonic}"
    if instruction.subfunction:
        return f"{instruction.opcode.mnemonic}.{format_subfunction(instruction.subfunction)}"
    if instruction.descriptors and (fields := instruction.descriptors.fields):
        return f"{instruction.opcode.mnemonic}.{fields.shared_function.mnemonic}"
    return instruction.opcode.mnemonic + (".b" if instruction.branch_control else "")


def has_implicit_exec_size(opcode: Opcode) -> bool:
    return opcode.form is Form.BARE or opcode is Opcode.JMPI


def _channels(instruction: Instruction) -> str:
    if instruction.channel_offset:
        return f"({instruction.exec_size}|M{instruction.channel_offset})"
    if instruction.exec_size == 1 and has_implicit_exec_size(instruction.opcode):
        return ""
    return f"({instruction.exec_size})"


def _descriptor(descriptor: int | Source, digits: int) -> str:
    return f"0x{descriptor:0{digits}X}" if isinstance(descriptor, int) else _place(descriptor)


def _target(target: BranchTarget) -> str:
    return target.name if isinstance(target, Label) else str(target)


def _operand(instruction: Instruction, name: str, operand: Operand) -> str:
    if instruction.opcode is Opcode.SYNC:
        return _sync_operand(instruction, operand)
    if isinstance(operand, Immediate):
        literal = f"{format_literal(operand.bits, operand.type)}:{operand.type.suffix}"
        return literal + _relocation(operand.relocation)
    modifiers = _modifiers(instruction, operand)
    suffix = f":{operand.type.suffix}"
    form = instruction.opcode.form
    if form is Form.SEND:
        suffix = "" if operand.type is Type.UD else suffix
        fields = instruction.descriptors.fields if instruction.descriptors else None
        if fields and fields.src1_length is not None and name == "src1":
            suffix = f":{fields.src1_length}"
        return modifiers + _whole_register(operand) + suffix
    if form is Form.MATRIX:
        return modifiers + (_place if name == "src2" else _whole_register)(operand) + suffix
    if form is Form.BRANCH:
        region = operand.region if isinstance(operand, Source) else SCALAR
        place = _place(operand) + ("" if region == SCALAR else _region(region))
        return modifiers + place + ("" if operand.type.size == 4 else suffix)
    if operand.macro_register is not None:
        macro = format_macro_register(operand.macro_register)
        strides = "" if _has_macro_strides(operand) else _strides(instruction, name, operand)
        return f"{modifiers}{_whole_register(operand)}.{macro}{strides}{suffix}"
    strides = _strides(instruction, name, operand)
    return modifiers + _place(operand) + strides + _channel_selects(instruction, name) + suffix


def _has_macro_strides(operand: Destination | Source) -> bool:
    if isinstance(operand, Destination):
        return operand.stride == 1
    return operand.region == macro_region(operand.type)


def _strides(instruction: Instruction, name: str, operand: Destination | Source) -> str:
    if isinstance(operand, Destination):
        return f"<{operand.stride}>"
    if instruction.align1_ternary:
        return _align1_ternary_region(operand.region, is_last=name == "src2")
    if instruction.opcode.form is Form.TERNARY:
        return _ternary_region(operand.region, is_last=name == "src2")
    return _region(operand.region)


def _sync_operand(instruction: Instruction, operand: Operand) -> str:
    if not isinstance(operand, Immediate):
        return "null" if operand.register == NULL else f"{_place(operand)}:{operand.type.suffix}"
    if instruction.subfunction not in TOKEN_SET_FUNCTIONS:
        return f"0x{operand.bits:X}"
    tokens = (f"${n}" for n in range(operand.bits.bit_length()) if operand.bits >> n & 1)
    return f"({','.join(tokens)})"


def _modifiers(instruction: Instruction, operand: Destination | Source) -> str:
    if isinstance(operand, Destination):
        return "(sat)" if instruction.saturate else ""
    negation = "~" if instruction.opcode in LOGIC_OPCODES else "-"
    return (negation if operand.negate else "") + ("(abs)" if operand.absolute else "")


def _whole_register(operand: Destination | Source) -> str:
    subregister = f".{operand.subregister}" if operand.subregister else ""
    return format_register(operand.register) + subregister


def _place(operand: Destination | Source) -> str:
    register = operand.register
    if isinstance(register, VirtualRegister | Indirect) or register.file in _UNNUMBERED_FILES:
        return _whole_register(operand)
    return f"{format_register(register)}.{operand.subregister}"


def _region(region: Region) -> str:
    vstride = "" if region.vstride is None else f"{region.vstride};"
    return f"<{vstride}{region.width},{region.hstride}>"


def _ternary_region(region: Region, *, is_last: bool) -> str:
    """IGA leaves out the width, and for src2 the vstride too. What needs them prints in full."""
    hstride = region.hstride
    if region.vstride != region.width * hstride:
        return _region(region)
    return f"<{hstride}>" if is_last else f"<{2 * hstride};{hstride}>"


def _align1_ternary_region(region: Region, *, is_last: bool) -> str:
    """The width follows from the strides, and src2 has one stride. Any other prints in full."""
    if is_last:
        return _region(region) if region.step is None else f"<{region.step}>"
    if region.vstride is not None and region == ternary_region(region.vstride, region.hstride):
        return f"<{region.vstride};{region.hstride}>"
    return _region(region)


def _channel_selects(instruction: Instruction, name: str) -> str:
    if instruction.align16 is None:
        return ""
    if name == "dst":
        return "." + format_write_mask(instruction.align16.write_mask)
    return "." + format_swizzle(instruction.align16.swizzles[int(name[-1])])


def _relocation(relocation: Relocation | None) -> str:
    """IGA has no syntax for one, so it goes in a comment that our parser reads."""
    if relocation is None:
        return ""
    part = "" if relocation.part is AddressPart.WHOLE else f"{relocation.part.name.lower()} "
    return f"/*@{part}{relocation.segment}{relocation.addend:+}*/"
