"""Checks code against a target's rules."""

from collections.abc import Hashable

from backend.base.errors import Finding
from backend.isa.instruction import Code, Instruction, instructions_of
from backend.isa.opcodes import Form
from backend.isa.operands import Immediate, Operand, Register, Source, VirtualFlag, VirtualRegister
from backend.isa.rules.analysis import InstructionInfo, assumed_start
from backend.isa.rules.registry import faults_of
from backend.isa.rules.rule import Fault, Rule
from backend.isa.rules.suggestions import Suggester
from backend.isa.targets import Target

_NEAR_THE_END = 8  # GRFs; no legal region that starts before these can reach past the last


def check_code(code: Code, target: Target) -> list[Finding]:
    """Every broken rule, in the order of the code. Operands may be virtual or physical."""
    findings: list[Finding] = []
    legal_shapes: set[Hashable] = set()
    suggester = Suggester(target, code)
    for position, instruction in enumerate(instructions_of(code)):
        shape = _shape(instruction, target)
        if shape in legal_shapes:
            continue
        info = InstructionInfo(instruction, target)
        faults = list(faults_of(info))
        if not faults:
            legal_shapes.add(shape)
            continue
        rewrite = suggester.rewrite(instruction)
        suggestion = rewrite.text if rewrite else None
        findings += [_finding(info, position, *broken, suggestion) for broken in faults]
    return findings


def _finding(
    info: InstructionInfo, position: int, rule: Rule, fault: Fault, suggestion: str | None
) -> Finding:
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
        suggestion,
        rule.confirmed,
    )


def _shape(instruction: Instruction, target: Target) -> Hashable:
    """All that legality depends on. Long code repeats a few shapes with other registers."""
    if instruction.opcode.form is Form.SEND:
        return instruction  # here it matters which registers overlap
    return (
        instruction.opcode,
        instruction.function,
        instruction.exec_size,
        instruction.channel_offset,
        instruction.predicate is None,
        instruction.condition,
        None if isinstance(instruction.flag, VirtualFlag) else instruction.flag,
        instruction.saturate,
        instruction.options,
        instruction.align16,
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
    elif isinstance(register, Register) and register.number < target.grf_count - _NEAR_THE_END:
        storage = register.file
    layout: Hashable
    if isinstance(operand, Source):
        layout = (operand.region, operand.negate, operand.absolute)
    else:
        layout = operand.stride
    return (storage, operand.type.suffix, operand.subregister, layout, operand.macro_register)
