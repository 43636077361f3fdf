"""GBE IR as text, in the manner of Beignet's dumps."""

import json
import math
import re
import textwrap

from backend.abi.data_rows import data_rows
from backend.abi.signature import Parameter, usual_parameter
from backend.base.provenance import Line
from backend.ir.function import Function, Input
from backend.ir.instruction import ImageUse, Instruction
from backend.ir.opcodes import Opcode
from backend.ir.types import Family, Type, integer
from backend.ir.values import Constant, Register, Value, constant

FORMAT_VERSION = 1
PARAMETER_DETAILS = ("dtype", "components", "size", "alignment")
_DECLARATION_WIDTH = 60
_DATA_ROW = 16


def format_function(function: Function) -> list[Line]:
    """`parser.py` reads this back."""
    heading = [
        f".version {FORMAT_VERSION}",
        f".decl_function {_word(function.name)}",
        *map(_format_parameter, function.parameters),
        *_attributes(function),
        *(_format_input(*entry) for entry in function.inputs.items()),
        *_declarations(function),
    ]
    lines = [Line(text) for text in heading]
    for block in function.blocks:
        lines.append(Line(f"LABEL ${block.label}"))
        lines += [Line(f"  {format_instruction(i)}", i.origin) for i in block.instructions]
    return lines + [Line(text) for text in _data(function)]


def _word(text: str) -> str:
    return text if re.fullmatch(r"[\w*.]+", text, re.ASCII) else json.dumps(text)


def _format_parameter(parameter: Parameter) -> str:
    """What follows from the type's name goes without saying."""
    usual = usual_parameter(parameter.name, parameter.kind, parameter.type_name)
    words = [f".decl_arg.{parameter.kind}", _word(parameter.name), _word(parameter.type_name)]
    for key in PARAMETER_DETAILS:
        if getattr(parameter, key) != getattr(usual, key):
            words.append(f"{key}:{getattr(parameter, key) or ''}")
    if image := parameter.image:
        words[2] = image.name
        words += [f"access:{image.access}", *([f"values:{image.values}"] if image.values else [])]
    elif parameter.read_only:
        words.append("const")
    return " ".join(words)


def _attributes(function: Function) -> list[str]:
    is_a64 = not function.buffers and any(each.is_buffer for each in function.parameters)
    values = {
        "local_memory": function.local_memory,
        "private_memory": function.private_memory,
        "group_size": " ".join(map(str, function.required_group_size or ())),
        "groups": not function.has_uniform_groups and "non_uniform",
        "simd": function.required_simd,
        "denormals": not function.keeps_denormals and "flushed",
        "addressing": is_a64 and "a64",
        "form": not function.is_ssa and "final",
    }
    return [f".{name} {value}" for name, value in values.items() if value]


def _data(function: Function) -> list[str]:
    rows = [
        f".zeros {segment} {row}"
        if isinstance(row, int)
        else f".bytes {segment} {row.hex(' ', -4)}"
        for segment, data in function.segments.items()
        for _, row in data_rows(data, _DATA_ROW)
    ]
    return rows + [
        f".pointer {each.segment} {each.offset} {each.target.segment} {each.target.addend}"
        for each in function.pointers
    ]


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
    if instruction.image:
        return _format_image_use(instruction, instruction.image, dsts)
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
            dsts = [_braced(dsts)]
            sources = [_braced(sources)]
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
    if access.is_block:
        suffixes.append("block")
    if access.is_sub_group:
        suffixes.append("sub_group")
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


def _format_image_use(instruction: Instruction, use: ImageUse, dsts: list[str]) -> str:
    type = Type.FLOAT if instruction.opcode is Opcode.SAMPLE else Type.INT32
    coordinates = [_format_value(each, type) for each in instruction.sources[: use.coordinates]]
    data = [
        _format_value(each, instruction.type) for each in instruction.sources[use.coordinates :]
    ]
    words = [
        f"{instruction.opcode.name}.{instruction.type.text}{'.pairs' if use.has_pairs else ''}",
        _braced(dsts) if dsts else "",
        f"({' '.join(coordinates)})",
        _braced(data) if data else "",
        f"image:{use.parameter}",
        "" if use.sampler is None else f"sampler:{use.sampler}",
    ]
    return " ".join(filter(None, words))


def _braced(words: list[str]) -> str:
    return "{" + " ".join(words) + "}"


def _format_value(value: Value, type: Type) -> str:
    if isinstance(value, Register):
        return f"%{value.name}"
    if value.family is Family.BOOL:
        return "true" if value.bits else "false"
    if type.is_float and value.family is type.family:
        return _format_float(value, type)
    number = value.number(type)
    return str(number) if abs(number) < 1 << 16 else hex(value.bits)


def _format_float(value: Constant, type: Type) -> str:
    """The shortest decimal that reads back as the same bits, or else the bits."""
    if not math.isfinite(value.real):
        return hex(value.bits)
    decimals = (float(f"{value.real:.{digits}g}") for digits in range(1, 18))
    return repr(next(number for number in decimals if constant(number, type) == value))
