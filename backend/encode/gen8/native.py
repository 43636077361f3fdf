"""One instruction, into its full 128-bit word and out of it: the header here, then its form."""

from backend.encode.bitfield import UnencodableError
from backend.encode.gen8 import basic, branch, send, ternary, ternary_align1
from backend.encode.gen8.layout import (
    BRANCH_CONTROL,
    CONDITION,
    EXEC_SIZE,
    IS_ALIGN16,
    PREDICATE,
    PREDICATE_INVERTED,
    SATURATE,
    FormFields,
    Gen8Layout,
    HeaderFields,
)
from backend.encode.gen8.operands import pack_destination, pack_source, unpack_source
from backend.encode.reading import Header, Word
from backend.isa.instruction import Condition, Instruction, Option, Predicate
from backend.isa.opcodes import MACRO_FUNCTIONS, Form, Opcode
from backend.isa.operands import Destination, Source, VirtualFlag

_UNPACK_OPERANDS = {Form.BASIC: basic.unpack, Form.SEND: send.unpack, Form.BRANCH: branch.unpack}
_THREAD_CONTROLS = frozenset({Option.ATOMIC, Option.SWITCH, Option.NO_PREEMPTION})
_ARITHMETIC_FORMS = (Form.BASIC, Form.TERNARY)


def pack(layout: Gen8Layout, instruction: Instruction) -> int:
    """The usual encoding, with neither `unusual_bits` nor compaction."""
    return _pack_header(layout.header, instruction) | _pack_operands(layout, instruction)


def _pack_header(fields: HeaderFields, instruction: Instruction) -> int:
    opcode = instruction.opcode
    is_ternary = opcode.form is Form.TERNARY and fields.has_align16
    if instruction.annotation:
        raise UnencodableError("scoreboard annotations came with xe-lp")
    if instruction.align16 and opcode.form not in _ARITHMETIC_FORMS:
        raise UnencodableError(f"{opcode.mnemonic} has no write mask or swizzle")
    if instruction.align16 and not fields.has_align16:
        raise UnencodableError("write masks and swizzles ended with gen9")
    is_macro = instruction.function in MACRO_FUNCTIONS and fields.has_align16
    align16 = is_ternary or is_macro or bool(instruction.align16)
    exec_size = ternary.encoded_exec_size(instruction) if is_ternary else instruction.exec_size
    bits = (
        fields.opcode.place(opcode)
        | IS_ALIGN16.place(align16)
        | EXEC_SIZE.place(exec_size)
        | fields.channel_offset.place(instruction.channel_offset)
        | fields.no_mask.place(instruction.no_mask)
        | SATURATE.place(instruction.saturate)
        | _pack_condition(fields, instruction)
    )
    form = fields.forms[opcode.form]
    if predicate := instruction.predicate:
        bits |= PREDICATE[align16].place(predicate.reduction)
        bits |= PREDICATE_INVERTED.place(predicate.inverted)
    if (flag := instruction.flag) and (predicate or instruction.condition):
        if isinstance(flag, VirtualFlag):
            raise UnencodableError(f"%{flag.name} has not been given a flag register")
        bits |= form.flag.place(flag)
    if instruction.branch_control:
        if opcode not in fields.branch_control_opcodes:
            raise UnencodableError("only if, else and goto have a .b form, from gen8 on")
        bits |= BRANCH_CONTROL.place(True)
    return bits | _pack_options(form, instruction) if instruction.options else bits


def _pack_condition(fields: HeaderFields, instruction: Instruction) -> int:
    """Math keeps its function in the condition's bits, and a send its shared function."""
    opcode = instruction.opcode
    condition = instruction.condition
    if opcode is Opcode.MATH:
        if instruction.function is None:
            raise UnencodableError("math needs a function")
        is_implied = condition is Condition.EARLY_OUT and instruction.function in MACRO_FUNCTIONS
        if condition and not is_implied:
            raise UnencodableError("math has no condition: those bits hold its function")
        return fields.math_function.place(instruction.function)
    if condition and opcode.form is Form.SEND:
        raise UnencodableError("a send has no condition: those bits hold its shared function")
    return CONDITION.place(condition)


def _pack_options(fields: FormFields, instruction: Instruction) -> int:
    if len(controls := sorted(instruction.options & _THREAD_CONTROLS)) > 1:
        raise UnencodableError(f"{controls[0]} and {controls[1]} are two values of one field")
    bits = 0
    for option in sorted(instruction.options):
        if option in _THREAD_CONTROLS and fields.thread_control:
            bits |= fields.thread_control.place(option)
        elif option in fields.options:
            bits |= fields.options[option].place(True)
        elif option is not Option.COMPACTED:
            raise UnencodableError(f"{instruction.opcode.mnemonic} has no bit for {option}")
    return bits


def _pack_operands(layout: Gen8Layout, instruction: Instruction) -> int:
    opcode = instruction.opcode
    dst = instruction.dst
    if opcode.form is Form.BRANCH:
        return branch.pack(layout, instruction)
    source_count = layout.source_count(opcode, instruction.function)
    if len(instruction.sources) != source_count:
        counts = f"{source_count}, not {len(instruction.sources)}"
        raise UnencodableError(f"the number of sources of {opcode.mnemonic} is {counts}")
    if opcode.form is Form.BARE:
        return _pack_bare(layout, instruction)
    if dst is None:
        raise UnencodableError(f"{opcode.mnemonic} needs a destination")
    if opcode.form is Form.BASIC:
        return basic.pack(layout, instruction, dst)
    if opcode.form is Form.TERNARY and layout.ternary:
        return ternary.pack(layout.ternary, instruction, dst)
    if opcode.form is Form.TERNARY:
        return ternary_align1.pack(instruction, dst)
    return send.pack(layout, instruction, dst)


def _pack_bare(layout: Gen8Layout, instruction: Instruction) -> int:
    """nop, illegal and wait show no destination."""
    if not instruction.sources:
        return 0
    source = instruction.sources[0]
    if not isinstance(source, Source):
        raise UnencodableError("wait takes a notification register, and no immediate")
    # It counts the notification down, so the same register is its destination.
    dst = Destination(source.register, source.type, source.subregister)
    return pack_destination(layout.dst, dst) | pack_source(layout.sources[0], source)


def unpack(layout: Gen8Layout, word: Word, is_compacted: bool) -> Instruction:
    """What the word means. Bits that mean nothing for its opcode are not read."""
    head = word.read_part(layout.header.mask, _unpack_header, layout.header, is_compacted)
    if head.opcode.form is Form.BARE:
        sources = layout.sources[: head.opcode.source_count]
        return head.with_operands(None, (unpack_source(word, fields) for fields in sources))
    if head.opcode.form is not Form.TERNARY:
        return _UNPACK_OPERANDS[head.opcode.form](layout, word, head)
    if layout.ternary:
        return ternary.unpack(layout.ternary, word, head)
    return ternary_align1.unpack(word, head)


def _unpack_header(word: Word, fields: HeaderFields, is_compacted: bool) -> Header:
    opcode = word.read(fields.opcode)
    form = opcode.form
    align16 = fields.has_align16 and form in _ARITHMETIC_FORMS and word.read(IS_ALIGN16)
    reduction = word.read(PREDICATE[align16])
    predicate = None
    if reduction is not None:
        predicate = Predicate(word.read(PREDICATE_INVERTED), reduction)
    function = word.read(fields.math_function) if opcode is Opcode.MATH else None
    if function:
        condition = Condition.EARLY_OUT if function in MACRO_FUNCTIONS else None
    else:
        condition = None if form is Form.SEND else word.read(CONDITION)
    flag, option_bits, thread_control = fields.forms[form]
    options = {option for option, bit in option_bits.items() if word.read(bit)}
    if thread_control and (control := word.read(thread_control)):
        options.add(control)
    if is_compacted:
        options.add(Option.COMPACTED)
    return Header(
        opcode,
        word.read(EXEC_SIZE),
        channel_offset=word.read(fields.channel_offset),
        no_mask=word.read(fields.no_mask),
        predicate=predicate,
        condition=condition,
        flag=word.read(flag) if predicate or condition else None,
        saturate=form not in (Form.BRANCH, Form.BARE) and word.read(SATURATE),
        function=function,
        branch_control=opcode in fields.branch_control_opcodes and word.read(BRANCH_CONTROL),
        options=frozenset(options),
    )
