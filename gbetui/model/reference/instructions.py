"""Gen's opcodes, and the tokens of an instruction, each with what it means there."""

import re
from collections.abc import Iterator, Mapping

from backend.base.wording import counted
from backend.encode.encoder import encoding_of
from backend.isa.describe import summary_of
from backend.isa.instruction import Instruction
from backend.isa.opcodes import Form, MathFunction, Opcode
from backend.isa.operands import (
    Destination,
    Immediate,
    Indirect,
    RegisterFile,
    Source,
    VirtualRegister,
)
from backend.isa.printer import format_flag, format_instruction, format_register, operand_spans
from backend.isa.regions import base_address, extent, lane_offsets
from backend.isa.rules.registry import RULES
from backend.isa.targets import Target
from gbetui.base.text import describe_span
from gbetui.model.footprints import footprint
from gbetui.model.reference import messages, syntax, xe_syntax
from gbetui.model.reference.by_target import fitted
from gbetui.model.reference.topics import Fact, Token, Topic, sentence

_HEAD = re.compile(
    r"(\((?P<no_mask>W)?&?(?P<predicate>[^)]+)?\) )?(?P<opcode>\w+(\.b\b)?)"
    r"(\.(?P<function>\S+))?"
    r"( \((?P<size>\d+)(\|(?P<offset>M\d+))?\))?( (?P<condition>\(\w\w\))(?P<flag>\S+))?"
)
_OPERAND = re.compile(
    r"(?P<sign>[-~])?(?P<modifier>\(\w+\))?(?P<register>[^<:]+?)(?P<macro>\.(no)?mme\d?)?"
    r"(?P<region><.*>)?(?P<select>(?<=>)\.\w+)?(?P<type>:\w+)?"
)
_IMMEDIATE = re.compile(r"(?P<value>[^:]+)((?P<type>:\w+).*)?")

_AFTER_MUL = (
    "That is half of src0 * src1 only if a mul has put src0 times the low word of src1 in acc0."
)
# What a reader should know besides the summary in the table of opcodes.
_NOTES = {
    "mov": "A float becomes an integer by truncation, and is clamped to the type's range. "
    "An integer that is too wide loses its high bits, unless (sat) clamps it.",
    "sel": "With a predicate it writes every enabled lane: src0 where the flag bit is set, else "
    "src1. With the condition (lt) it is a minimum, and with (ge) a maximum.",
    "not and or xor": "It takes integers only. On its sources the negate modifier inverts the "
    "bits, and is written ~.",
    "shl shr asr": "Only the low 5 bits of the count are used, or 6 in a 64-bit shift.",
    "cmp": "Each enabled lane gets a flag bit, and all ones or zero in dst, which is often null. "
    "Other lanes keep their flag bits. With a NaN, only (ne) is true.",
    "csel": "The condition says how src2 is compared. No flag is written.",
    "bfi1 bfi2": "Together, bfi1 and bfi2 insert a bit field.",
    "jmpi": "Lane 0's predicate decides for all, so it suits a condition that is uniform.",
    "if": "The others run on. If none is left, the thread jumps to the first target, the JIP. "
    "The second, the UIP, is the endif.",
    "else": "So a thread whose lanes disagree runs both arms, one after the other.",
    "endif": "From here on, the lanes that entered the if run together again.",
    "while": "It stands at the end of the loop, and jumps back while any lane passes. So a thread "
    "takes as many rounds as its slowest lane.",
    "break": "Its second target, the UIP, is the loop's while.",
    "goto join": "goto and join express control flow that does not nest like if and while.",
    "call ret": "Two dwords hold the return address and the mask of the lanes that called.",
    "wait": "After a barrier message, it holds the thread until its whole work-group has arrived.",
    "send": "It is a thread's only way to memory. src0 is the first register of the message and "
    "dst the first of the reply. The two descriptors say what is asked, and how long both are.",
    "sends": "The message is src0's registers followed by src1's, usually addresses and then "
    "data. So the two need not be neighbours in the register file.",
    "math": "The function follows the dot. Its float results are approximations.",
    "add": "There is no subtraction: a source is negated instead, which costs no instruction.",
    "mul": "Two dwords give the low 32 bits of their product in a dword dst, and all 64 in a "
    "qword dst.",
    "mach": _AFTER_MUL + " With {AccWrEn}, acc0 gets the low 32 bits.",
    "lzd": "Zero gives 32.",
    "fbh fbl": "Zero gives 0xFFFFFFFF.",
    "mad": "The addend comes first. A negated source makes it a subtraction. Its result can "
    "differ from that of a mul and an add, which round twice.",
    "madm": "It is a step of a division or a square root. Each operand's .mme suffix names the "
    "hidden register that holds its extra bits.",
    "rol ror": "The bits that leave at one end come back in at the other.",
    "sync": "An instruction holds one annotation, so a second wait goes on a sync.nop before it.",
    "dp4a": "The types of src1 and src2 say whether their bytes are signed.",
    "add3": "It takes words and dwords.",
    "macl": _AFTER_MUL,
    "fdiv": "It multiplies src0 by the reciprocal of src1.",
    "invm rsqtm": "madm instructions refine the result, unless the (eo) flag says it is final.",
}
_XE_SEND = (
    "It is a thread's only way to memory. The message is src0's registers followed by src1's, "
    "usually addresses and then data, and dst is the first register of the reply. The unit follows "
    "the dot. The two descriptors say what is asked, and how long the parts are."
)
_NARROW_MUL = "It reads at most 16 bits of src1. Two dwords take a mul into acc0, and then a {}."
_SKIPPED_ENDIF = (
    "With .b the lanes wait at the UIP, and a thread with no lane left jumps to the JIP. That is "
    "a nop just before the endif, because on this target a jump straight to the endif can skip it."
)
_LOW_MACH = _AFTER_MUL + " Without {AccWrEn}, dst gets the low 32 bits instead."
_NOTE_OF = {name: note for names, note in _NOTES.items() for name in names.split()}


def instruction_tokens(
    instruction: Instruction, values: Mapping[str, str], message: str, target: Target
) -> list[Token]:
    """`values` names what each operand holds, and `message` says what a send does."""
    text = format_instruction(instruction)
    places = operand_spans(instruction)
    head = _HEAD.match(text)
    assert head
    tokens = [*_tokens(head, _head_topics(instruction, message, target))]
    for name, operand in instruction.operands():
        form = _IMMEDIATE if isinstance(operand, Immediate) else _OPERAND
        if match := form.fullmatch(text, *places[name]):
            topics = _operand_topics(instruction, name, values.get(name, ""), match, target)
            tokens += _tokens(match, topics)
    end = max([head.end(), *(end for _, end in places.values())])
    words = re.compile(r"[^\s{},]+").finditer(text, end)
    tail = zip(words, _tail_topics(instruction, message, target), strict=True)
    tokens += (Token(*word.span(), topic) for word, topic in tail)
    tokens.sort(key=lambda token: token.start)
    return [token._replace(topic=fitted(token.topic, target)) for token in tokens]


def _tokens(match: re.Match[str], topics: Mapping[str, Topic]) -> Iterator[Token]:
    groups = match.groupdict()
    return (Token(*match.span(name), topic) for name, topic in topics.items() if groups.get(name))


def _head_topics(instruction: Instruction, message: str, target: Target) -> dict[str, Topic]:
    flag = format_flag(instruction.flag)
    first = instruction.channel_offset
    channels = describe_span(range(first, first + instruction.exec_size))
    topics = {
        "no_mask": syntax.NO_MASK,
        "opcode": opcode_topic(instruction.opcode, target).at(("Here", message)),
        "size": syntax.EXECUTION_SIZE.at(("Here", counted(instruction.exec_size, "lane"))),
        "offset": syntax.CHANNEL_OFFSET.at(("Here", f"bits {channels} of the mask and the flag")),
        "flag": syntax.register_topic(RegisterFile.FLAG, target),
    }
    if predicate := instruction.predicate:
        here = f"reads {flag}, inverted" if predicate.inverted else f"reads {flag}"
        topics["predicate"] = syntax.PREDICATE.at(("Here", here))
    if instruction.function:
        topics["function"] = function_topic(instruction.function, target)
    elif suffix := xe_syntax.suffix_topic(instruction):
        topics["function"] = suffix
    if instruction.condition:
        topics["condition"] = syntax.CONDITIONS[instruction.condition]
    return topics


def _tail_topics(instruction: Instruction, message: str, target: Target) -> Iterator[Topic]:
    if descriptors := instruction.descriptors:
        yield messages.extended_topic(descriptors)
        yield messages.descriptor_topic(descriptors).at(("Here", message))
    for label, topic in ((instruction.jip, syntax.JIP), (instruction.uip, syntax.UIP)):
        if label is not None:
            yield topic
    yield from (syntax.OPTIONS[option] for option in sorted(instruction.options))
    if instruction.align16:
        yield syntax.OPTIONS["Align16"]
    if instruction.annotation:
        yield from xe_syntax.annotation_topics(instruction.annotation, target)


def _operand_topics(
    instruction: Instruction, name: str, value: str, match: re.Match[str], target: Target
) -> dict[str, Topic]:
    operand = dict(instruction.operands())[name]
    if token_set := xe_syntax.token_set_topic(instruction):
        return dict.fromkeys(match.groupdict(), token_set)
    is_length = (match["type"] or "")[1:].isdigit()
    topics = {
        "type": xe_syntax.SRC1_LENGTH if is_length else syntax.type_topic(operand.type, target)
    }
    if isinstance(operand, Immediate):
        return topics | {"value": syntax.IMMEDIATE.at(("Bits", f"0x{operand.bits:X}"))}
    topics |= {part: syntax.MODIFIERS[match[part]] for part in ("sign", "modifier") if match[part]}
    return topics | {
        "register": _register(instruction, name, operand, target).at(("Holds", value)),
        "region": _region(instruction, operand),
        "macro": syntax.MACRO_REGISTER,
        "select": syntax.CHANNEL_SELECT,
    }


def _register(
    instruction: Instruction, name: str, operand: Destination | Source, target: Target
) -> Topic:
    register = operand.register
    if isinstance(register, Indirect):
        return syntax.INDIRECT
    if isinstance(register, VirtualRegister):
        return syntax.VIRTUAL_REGISTER.at(("Here", f"{name}, of {counted(register.size, 'byte')}"))
    topic = fitted(syntax.register_topic(register.file, target), target)
    topic = topic._replace(name=format_register(register))
    form = instruction.opcode.form
    if register.file is not RegisterFile.GRF or form is Form.BRANCH:
        return topic
    span = extent(instruction, name, operand, target)
    first, first_byte = divmod(base_address(operand, target) + span.start, target.grf_bytes)
    last, last_byte = divmod(base_address(operand, target) + span.stop - 1, target.grf_bytes)
    if form is not Form.SEND:
        here = f"{name}, from byte {first_byte} of r{first} to byte {last_byte} of r{last}"
        beyond = ", past the file's end" if last >= target.grf_count else ""
        return topic.at(("Here", here + beyond))
    topic = messages.MESSAGE_OPERAND._replace(name=topic.name)
    if not span:
        return topic
    contents = dict.fromkeys(each.content for each in footprint(instruction, name, operand, target))
    registers = describe_span(range(first, last + 1), "r")
    return topic.at(("Here", f"{name} is {registers}: {', then '.join(contents)}"))


def _region(instruction: Instruction, operand: Destination | Source) -> Topic:
    if isinstance(operand, Destination):
        topic = syntax.DESTINATION_STRIDE
    elif operand.region.vstride is None:
        return syntax.ROW_REGION
    elif instruction.align1_ternary:
        topic = syntax.ALIGN1_TERNARY_REGION
    else:
        is_ternary = instruction.opcode.form is Form.TERNARY
        topic = syntax.TERNARY_REGION if is_ternary else syntax.SOURCE_REGION
    has_lanes = instruction.opcode.form in (Form.BASIC, Form.TERNARY) and not instruction.align16
    return topic.at(*_lane_table(operand, instruction.exec_size)) if has_lanes else topic


def _lane_table(operand: Destination | Source, lanes: int) -> Iterator[Fact]:
    elements = [offset // operand.type.size for offset in lane_offsets(operand, lanes)]
    digits = len(str(max(lanes - 1, *elements)))
    for label, numbers in (("Lane", range(lanes)), ("Element", elements)):
        yield label, " ".join(str(number).ljust(digits) for number in numbers)


def _description(operation: Opcode | MathFunction, target: Target) -> str:
    return f"{sentence(summary_of(operation, target))} {_note(operation, target)}".rstrip()


def _note(operation: Opcode | MathFunction, target: Target) -> str:
    if operation is Opcode.SEND and target.shared_functions:
        return _XE_SEND
    if operation is Opcode.MUL and target.usual in RULES["mul-dword-dword"].targets:
        return _NARROW_MUL.format("mach or macl" if Opcode.MACL in target.opcodes else "mach")
    if operation is Opcode.ELSE and target.can_skip_endif:
        return f"{_NOTE_OF['else']} {_SKIPPED_ENDIF}"
    if operation is Opcode.MACH and target.has_low_mach:
        return _LOW_MACH
    if operation is Opcode.MACH and not target.has_accumulator_write:
        return f"{_AFTER_MUL} macl gives the low 32 bits."
    return _NOTE_OF.get(operation.mnemonic, "")


def opcode_topic(opcode: Opcode, target: Target) -> Topic:
    facts = []
    if opcode in target.opcodes:
        facts.append(("Opcode", f"0x{encoding_of(target).opcode_numbers[opcode]:02X}"))
    if opcode.source_count and opcode is not Opcode.MATH:
        facts.append(("Reads", counted(target.source_count(opcode), "source")))
    return Topic(opcode.mnemonic, "Gen opcode", _description(opcode, target), facts)


def function_topic(function: MathFunction, target: Target) -> Topic:
    facts = []
    if function in target.math_functions:
        facts.append(("Function", str(encoding_of(target).function_numbers[function])))
    facts.append(("Reads", counted(function.source_count, "source")))
    return Topic(
        f"math.{function.mnemonic}", "math function", _description(function, target), facts
    )
