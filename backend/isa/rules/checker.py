"""Checks code against a target's rules."""

from collections.abc import Hashable, Iterator
from dataclasses import replace

from backend.base.errors import Finding
from backend.isa.annotations import has_room_for
from backend.isa.instruction import Code, Instruction, instructions_of
from backend.isa.opcodes import Form
from backend.isa.operands import (
    Immediate,
    Operand,
    Register,
    RegisterFile,
    Source,
    VirtualFlag,
    VirtualRegister,
)
from backend.isa.rules.analysis import InstructionInfo, assumed_start
from backend.isa.rules.families.hazards import hazard_findings
from backend.isa.rules.registry import faults_of
from backend.isa.rules.rule import Fault, Rewrite, Rule
from backend.isa.rules.suggestions import Suggester
from backend.isa.targets import Target

_NEAR_THE_END = 8  # GRFs; no legal region that starts before these can reach past the last
_MOST_MENDED_HAZARDS = 2_000  # the others still say in their messages which wait they lack


def check_code(code: Code, target: Target) -> list[Finding]:
    """Every broken rule and hazard, in the order of the code.

    Operands may be virtual or physical. Hazards wait for allocation.
    """
    instructions = instructions_of(code)
    suggester = Suggester(target, code)
    findings = list(_broken_rules(instructions, target))
    illegal = dict.fromkeys(finding.instruction or 0 for finding in findings)
    forms = {position: suggester.rewrite(instructions[position]) for position in illegal}
    if walk := suggester.walk:
        hazards = list(hazard_findings(walk))
        for finding in hazards[:_MOST_MENDED_HAZARDS]:
            position = finding.instruction or 0
            forms.setdefault(position, Rewrite((instructions[position],)))
        findings = sorted(findings + hazards, key=lambda finding: finding.instruction or 0)
    texts = {position: form.text for position, form in suggester.annotated(forms).items()}
    return [replace(each, suggestion=texts.get(each.instruction or 0)) for each in findings]


def _broken_rules(instructions: list[Instruction], target: Target) -> Iterator[Finding]:
    legal_shapes: set[Hashable] = set()
    for position, instruction in enumerate(instructions):
        shape = shape_of(instruction, target)
        if shape in legal_shapes:
            continue
        info = InstructionInfo(instruction, target)
        faults = list(faults_of(info))
        if not faults:
            legal_shapes.add(shape)
        for rule, fault in faults:
            yield _finding(info, position, rule, fault)


def _finding(info: InstructionInfo, position: int, rule: Rule, fault: Fault) -> Finding:
    access = info.access(fault.operand)
    addresses: tuple[int, ...] = ()
    if access and not access.is_indirect:  # whose bytes are known only at run time
        addresses = access.addresses() if fault.addresses is None else fault.addresses
    return Finding(
        rule.id,
        fault.message if rule.confirmed else f"{fault.message} (unconfirmed rule)",
        info.instruction.origin.location,
        position,
        fault.operand,
        addresses,
        confirmed=rule.confirmed,
    )


def shape_of(instruction: Instruction, target: Target) -> Hashable:
    """All that legality depends on. Long code repeats a few shapes with other registers."""
    if instruction.opcode.form in (Form.SEND, Form.MATRIX):
        return instruction  # here it matters which registers overlap
    annotation = instruction.annotation
    return (
        instruction.opcode,
        instruction.function,
        instruction.exec_size,
        instruction.channel_offset,
        instruction.predicate and instruction.predicate.reduction,
        instruction.condition,
        None if isinstance(instruction.flag, VirtualFlag) else instruction.flag,
        instruction.saturate,
        instruction.options,
        instruction.align16,
        instruction.subfunction,
        annotation is None or has_room_for(annotation, instruction, target),
        instruction.dst and _operand_shape(instruction.dst, target),
        *[_operand_shape(source, target) for source in instruction.sources],
    )


def _operand_shape(operand: Operand, target: Target) -> Hashable:
    if isinstance(operand, Immediate):
        return operand.type.suffix
    register = operand.register
    storage: Hashable = register
    if isinstance(register, VirtualRegister):
        storage = assumed_start(register, target.grf_bytes)
    elif isinstance(register, Register) and register.file is RegisterFile.GRF:
        storage = register.file if register.number < target.grf_count - _NEAR_THE_END else register
    layout: Hashable
    if isinstance(operand, Source):
        layout = (operand.region, operand.negate, operand.absolute)
    else:
        layout = operand.stride
    return (storage, operand.type.suffix, operand.subregister, layout, operand.macro_register)
