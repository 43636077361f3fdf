"""GBE IR as text, in the manner of Beignet's dumps."""

import math
import textwrap

from backend.base.provenance import Line
from backend.ir.function import Function, Input
from backend.ir.instruction import Instruction
from backend.ir.opcodes import Opcode
from backend.ir.types import Family, Type, integer
from backend.ir.values import Constant, Register, Value, constant

_DECLARATION_WIDTH = 60


def format_function(function: Function) -> list[Line]:
    lines = [Line(f".decl_function {function.name}")]
    lines += [Line(_format_input(*entry)) for entry in function.inputs.items()]
    lines += [Line(text) for text in _declarations(function)]
    for block in function.blocks:
        lines.append(Line(f"LABEL ${block.label}"))
        lines += [Line(f"  {format_instruction(i)}", i.origin) for i in block.instructions]
    return lines


def _format_input(register: Register, input: Input) -> str:
    words = [f".decl_input.{register.family.name.lower()}", f"%{register.name}", input.kind.value]
    if input.parameter is not None:
        words.append(f"arg:{input.parameter}")
    if input.position:
        words.append(f"at:{input.position}")
    return " ".join(words)


def _declarations(function: Function) -> list[str]:
    groups: dict[str, list[str]] = {}
    for register in function.definitions():
        shape = ".uniform" if register in function.uniforms else ""
        heading = f".decl.{register.family.name.lower()}{shape} "
        groups.setdefault(heading, []).append(f"%{register.name}")
    return [
        heading + names
        for heading, registers in sorted(groups.items())
        for names in textwrap.wrap(" ".join(registers), _DECLARATION_WIDTH - len(heading))
    ]


def format_instruction(instruction: Instruction) -> str:
    type = instruction.source_type or instruction.type
    dsts = [f"%{dst.name}" for dst in instruction.dsts]
    sources = [_format_value(source, type) for source in instruction.sources]
    labels = [f"label${label}" for label in instruction.labels]
    match instruction.opcode:
        case Opcode.BRA if sources:
            return f"BRA<{sources[0]}> -> {labels[0]} else {labels[1]}"
        case Opcode.BRA:
            return f"BRA -> {labels[0]}"
        case Opcode.RET:
            return "RET"
        case Opcode.SYNC:
            return ".".join(["SYNC", *(str(part.name).lower() for part in instruction.sync or ())])
        case Opcode.PHI:
            sources = [f"[{value} {label}]" for value, label in zip(sources, labels, strict=True)]
        case Opcode.LOADI:
            sources = [f"@{instruction.segment}"]
        case Opcode.LOAD | Opcode.STORE | Opcode.ATOMIC:
            return _format_access(instruction, dsts)
        case Opcode.BITCAST:
            dsts, sources = [_braced(dsts)], [_braced(sources)]
    suffixes = [instruction.type.text]
    if instruction.source_type:
        suffixes.append(instruction.source_type.text)
    if instruction.fusable:
        suffixes.append("fusable")
    return " ".join([".".join([instruction.opcode.name, *suffixes]), *dsts, *sources])


def _format_access(instruction: Instruction, dsts: list[str]) -> str:
    access = instruction.access
    assert access is not None
    suffixes = [instruction.type.text, access.space.value]
    if access.operation:
        suffixes.append(access.operation.name.lower())
    else:
        suffixes.append("aligned" if access.aligned else "unaligned")
    if access.volatile:
        suffixes.append("volatile")
    words = [".".join([instruction.opcode.name, *suffixes])]
    if dsts:
        words.append(_braced(dsts))
    words.append(_format_value(instruction.address, integer(instruction.address.family)))
    if instruction.data:
        words.append(_braced([_format_value(part, instruction.type) for part in instruction.data]))
    surfaces = ",".join(map(str, access.surfaces))
    if instruction.surface_index is not None:
        words.append(f"bti:{_format_value(instruction.surface_index, Type.UINT16)}({surfaces})")
    else:
        words.append(f"bti:{surfaces}" if surfaces else "a64")
    return " ".join(words)


def _braced(words: list[str]) -> str:
    return "{" + " ".join(words) + "}"


def _format_value(value: Value, type: Type) -> str:
    if isinstance(value, Register):
        return f"%{value.name}"
    if value.family is Family.BOOL:
        return "true" if value.bits else "false"
    if type.is_float:
        return _format_float(value, type)
    number = value.number(type)
    return str(number) if abs(number) < 1 << 16 else hex(value.bits)


def _format_float(value: Constant, type: Type) -> str:
    """The shortest decimal that reads back as the same bits, or else the bits."""
    if not math.isfinite(value.real):
        return hex(value.bits)
    decimals = (float(f"{value.real:.{digits}g}") for digits in range(1, 18))
    return repr(next(number for number in decimals if constant(number, type) == value))
