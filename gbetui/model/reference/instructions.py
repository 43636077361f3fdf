"""The tokens of a Gen instruction's text, each with what it means in that instruction."""

import re
from collections.abc import Iterator, Mapping

from backend.base.wording import counted
from backend.isa.instruction import Instruction
from backend.isa.opcodes import Form
from backend.isa.operands import (
    Destination,
    Immediate,
    Indirect,
    Operand,
    RegisterFile,
    Source,
    VirtualRegister,
)
from backend.isa.printer import format_flag, format_instruction, format_register, operand_spans
from backend.isa.regions import extent, lane_offsets
from backend.isa.targets import GRF_BYTES, GRF_COUNT
from gbetui.base.text import describe_span
from gbetui.model.footprints import footprint
from gbetui.model.reference import messages, syntax
from gbetui.model.reference.opcodes import function_entry, opcode_entry
from gbetui.model.reference.topics import Fact, Token, Topic

_HEAD = re.compile(
    r"(\((?P<no_mask>W)?&?(?P<predicate>[^)]+)?\) )?(?P<opcode>\w+(\.b\b)?)(\.(?P<function>\w+))?"
    r"( \((?P<size>\d+)(\|(?P<offset>M\d+))?\))?( (?P<condition>\(\w\w\))(?P<flag>\S+))?"
)
_OPERAND = re.compile(
    r"(?P<sign>[-~])?(?P<modifier>\(\w+\))?(?P<register>[^<:]+?)(?P<macro>\.(no)?mme\d?)?"
    r"(?P<region><.*>)?(?P<select>(?<=>)\.\w+)?(?P<type>:\w+)?"
)
_IMMEDIATE = re.compile(r"(?P<value>[^:]+)(?P<type>:\w+).*")


def instruction_tokens(
    instruction: Instruction, values: Mapping[str, str], message: str
) -> list[Token]:
    """`values` names what each operand holds, and `message` says what a send does."""
    text = format_instruction(instruction)
    places = operand_spans(instruction)
    head = _HEAD.match(text)
    assert head
    tokens = [*_tokens(head, _head_entries(instruction, message))]
    for name, operand in instruction.operands():
        form = _IMMEDIATE if isinstance(operand, Immediate) else _OPERAND
        if match := form.fullmatch(text, *places[name]):
            tokens += _tokens(match, _operand_entries(instruction, name, operand, values, match))
    end = max([head.end(), *(end for _, end in places.values())])
    words = re.compile(r"[^\s{},]+").finditer(text, end)
    tail = zip(words, _tail_entries(instruction, message), strict=True)
    return sorted([*tokens, *(Token(*w.span(), entry) for w, entry in tail)], key=lambda t: t.start)


def _tokens(match: re.Match[str], entries: Mapping[str, Topic]) -> Iterator[Token]:
    groups = match.groupdict()
    return (Token(*match.span(name), entry) for name, entry in entries.items() if groups.get(name))


def _head_entries(instruction: Instruction, message: str) -> dict[str, Topic]:
    flag = format_flag(instruction.flag)
    first = instruction.channel_offset
    channels = describe_span(range(first, first + instruction.exec_size))
    entries = {
        "no_mask": syntax.NO_MASK,
        "opcode": opcode_entry(instruction.opcode).at(("Here", message)),
        "size": syntax.EXECUTION_SIZE.at(("Here", counted(instruction.exec_size, "lane"))),
        "offset": syntax.CHANNEL_OFFSET.at(("Here", f"bits {channels} of the mask and the flag")),
        "flag": syntax.REGISTERS[RegisterFile.FLAG],
    }
    if predicate := instruction.predicate:
        here = f"reads {flag}{', inverted' * predicate.inverted}"
        entries["predicate"] = syntax.PREDICATE.at(("Here", here))
    if instruction.function:
        entries["function"] = function_entry(instruction.function)
    if instruction.condition:
        entries["condition"] = syntax.CONDITIONS[instruction.condition]
    return entries


def _tail_entries(instruction: Instruction, message: str) -> Iterator[Topic]:
    if descriptors := instruction.descriptors:
        yield messages.extended_entry(descriptors)
        yield messages.descriptor_entry(descriptors).at(("Here", message))
    for target, entry in ((instruction.jip, syntax.JIP), (instruction.uip, syntax.UIP)):
        if target is not None:
            yield entry
    yield from (syntax.OPTIONS[option] for option in sorted(instruction.options))
    if instruction.align16:
        yield syntax.OPTIONS["Align16"]


def _operand_entries(
    instruction: Instruction,
    name: str,
    operand: Operand,
    values: Mapping[str, str],
    match: re.Match[str],
) -> dict[str, Topic]:
    entries = {"type": syntax.type_entry(operand.type)}
    if isinstance(operand, Immediate):
        return entries | {"value": syntax.IMMEDIATE.at(("Bits", f"0x{operand.bits:X}"))}
    entries |= {part: syntax.MODIFIERS[match[part]] for part in ("sign", "modifier") if match[part]}
    holds = ("Holds", values.get(name, ""))
    return entries | {
        "register": _register(instruction, name, operand).at(holds),
        "region": _region(instruction, operand),
        "macro": syntax.MACRO_REGISTER,
        "select": syntax.CHANNEL_SELECT,
    }


def _register(instruction: Instruction, name: str, operand: Destination | Source) -> Topic:
    register = operand.register
    if isinstance(register, Indirect):
        return syntax.INDIRECT
    if isinstance(register, VirtualRegister):
        return syntax.VIRTUAL_REGISTER.at(("Here", f"{name}, of {counted(register.size, 'byte')}"))
    entry = syntax.REGISTERS[register.file]._replace(name=format_register(register))
    form = instruction.opcode.form
    if register.file is not RegisterFile.GRF or form is Form.BRANCH:
        return entry
    span = extent(instruction, name, operand)
    start, last = (
        divmod(register.number * GRF_BYTES + n, GRF_BYTES) for n in (span.start, span.stop - 1)
    )
    if form is not Form.SEND:
        here = f"{name}, from byte {start[1]} of r{start[0]} to byte {last[1]} of r{last[0]}"
        return entry.at(("Here", here + ", past the file's end" * (last[0] >= GRF_COUNT)))
    entry = messages.MESSAGE_OPERAND._replace(name=entry.name)
    if not span:
        return entry
    contents = dict.fromkeys(each.content for each in footprint(instruction, name, operand))
    registers = describe_span(range(start[0], last[0] + 1), "r")
    return entry.at(("Here", f"{name} is {registers}: {', then '.join(contents)}"))


def _region(instruction: Instruction, operand: Destination | Source) -> Topic:
    if isinstance(operand, Destination):
        entry = syntax.DESTINATION_STRIDE
    elif operand.region.vstride is None:
        return syntax.ROW_REGION
    else:
        is_ternary = instruction.opcode.form is Form.TERNARY
        entry = syntax.TERNARY_REGION if is_ternary else syntax.SOURCE_REGION
    has_lanes = instruction.opcode.form in (Form.BASIC, Form.TERNARY) and not instruction.align16
    return entry.at(*_lane_table(operand, instruction.exec_size)) if has_lanes else entry


def _lane_table(operand: Destination | Source, lanes: int) -> Iterator[Fact]:
    elements = [offset // operand.type.size for offset in lane_offsets(operand, lanes)]
    digits = len(str(max(lanes - 1, *elements)))
    for label, numbers in (("Lane", range(lanes)), ("Element", elements)):
        yield label, " ".join(str(number).ljust(digits) for number in numbers)
