"""One instruction, into its full 128-bit word and out of it: the header here, then its form."""

from backend.encode.bitfield import UnencodableError
from backend.encode.gen8 import basic, branch, layout, send, ternary
from backend.encode.gen8.operands import pack_destination, pack_source, unpack_source
from backend.encode.numbering import BRANCH_CONTROL_OPCODES
from backend.encode.reading import Header, Word
from backend.isa.instruction import Condition, Instruction, Option, Predicate
from backend.isa.opcodes import MACRO_FUNCTIONS, Form, Opcode
from backend.isa.operands import Destination, Source, VirtualFlag

# Bit 28 means something else in each form.
_OPTION_BITS = {
    Form.BASIC: layout.ARITHMETIC_OPTION_BITS,
    Form.TERNARY: layout.ARITHMETIC_OPTION_BITS,
    Form.SEND: layout.SEND_OPTION_BITS,
    Form.BRANCH: layout.OPTION_BITS,
    Form.BARE: layout.OPTION_BITS,
}
_UNPACK_OPERANDS = {
    Form.BASIC: basic.unpack,
    Form.TERNARY: ternary.unpack,
    Form.SEND: send.unpack,
    Form.BRANCH: branch.unpack,
}
_THREAD_CONTROLS = frozenset({Option.ATOMIC, Option.SWITCH})
_ARITHMETIC_FORMS = (Form.BASIC, Form.TERNARY)


def pack(instruction: Instruction) -> int:
    """The usual encoding, with neither `unusual_bits` nor compaction."""
    return _pack_header(instruction) | _pack_operands(instruction)


def _pack_header(instruction: Instruction) -> int:
    opcode = instruction.opcode
    is_ternary = opcode.form is Form.TERNARY
    if instruction.annotation:
        raise UnencodableError("scoreboard annotations came with xe-lp")
    if instruction.align16 and opcode.form not in _ARITHMETIC_FORMS:
        raise UnencodableError(f"{opcode.mnemonic} has no write mask or swizzle")
    align16 = is_ternary or bool(instruction.align16) or instruction.function in MACRO_FUNCTIONS
    exec_size = ternary.encoded_exec_size(instruction) if is_ternary else instruction.exec_size
    bits = (
        layout.OPCODE.place(opcode)
        | layout.IS_ALIGN16.place(align16)
        | layout.EXEC_SIZE.place(exec_size)
        | layout.CHANNEL_OFFSET.place(instruction.channel_offset)
        | layout.NO_MASK.place(instruction.no_mask)
        | layout.SATURATE.place(instruction.saturate)
        | _pack_condition(instruction)
    )
    if predicate := instruction.predicate:
        bits |= layout.PREDICATE[align16].place(predicate.reduction)
        bits |= layout.PREDICATE_INVERTED.place(predicate.inverted)
    if (flag := instruction.flag) and (predicate or instruction.condition):
        if isinstance(flag, VirtualFlag):
            raise UnencodableError(f"%{flag.name} has not been given a flag register")
        bits |= layout.FLAG.place(flag)
    if instruction.branch_control:
        if opcode not in BRANCH_CONTROL_OPCODES:
            raise UnencodableError("only if, else and goto have a .b form")
        bits |= layout.BRANCH_CONTROL.place(True)
    return bits | _pack_options(instruction) if instruction.options else bits


def _pack_condition(instruction: Instruction) -> int:
    """Math keeps its function in the condition's bits, and a send its shared function."""
    opcode = instruction.opcode
    condition = instruction.condition
    if opcode is Opcode.MATH:
        if instruction.function is None:
            raise UnencodableError("math needs a function")
        is_implied = condition is Condition.EARLY_OUT and instruction.function in MACRO_FUNCTIONS
        if condition and not is_implied:
            raise UnencodableError("math has no condition: those bits hold its function")
        return layout.MATH_FUNCTION.place(instruction.function)
    if condition and opcode.form is Form.SEND:
        raise UnencodableError("a send has no condition: those bits hold its shared function")
    return layout.CONDITION.place(condition)


def _pack_options(instruction: Instruction) -> int:
    if instruction.options >= _THREAD_CONTROLS:
        raise UnencodableError("Atomic and Switch are two values of one field")
    option_bits = _OPTION_BITS[instruction.opcode.form]
    bits = 0
    for option in sorted(instruction.options):
        if option in _THREAD_CONTROLS:
            bits |= layout.THREAD_CONTROL.place(option)
        elif option in option_bits:
            bits |= option_bits[option].place(True)
        elif option is not Option.COMPACTED:
            raise UnencodableError(f"{instruction.opcode.mnemonic} has no bit for {option}")
    return bits


def _pack_operands(instruction: Instruction) -> int:
    opcode = instruction.opcode
    dst = instruction.dst
    if opcode.form is Form.BRANCH:
        return branch.pack(instruction)
    source_count = (instruction.function or opcode).source_count
    if len(instruction.sources) != source_count:
        counts = f"{source_count}, not {len(instruction.sources)}"
        raise UnencodableError(f"the number of sources of {opcode.mnemonic} is {counts}")
    if opcode.form is Form.BARE:
        return _pack_bare(instruction)
    if dst is None:
        raise UnencodableError(f"{opcode.mnemonic} needs a destination")
    if opcode.form is Form.BASIC:
        return basic.pack(instruction, dst)
    if opcode.form is Form.TERNARY:
        return ternary.pack(instruction, dst)
    return send.pack(instruction, dst)


def _pack_bare(instruction: Instruction) -> int:
    """nop, illegal and wait show no destination."""
    if not instruction.sources:
        return 0
    source = instruction.sources[0]
    if not isinstance(source, Source):
        raise UnencodableError("wait takes a notification register, and no immediate")
    # It counts the notification down, so the same register is its destination.
    dst = Destination(source.register, source.type, source.subregister)
    return pack_destination(dst) | pack_source(layout.SOURCES[0], source)


def unpack(word: Word, is_compacted: bool) -> Instruction:
    """What the word means. Bits that mean nothing for its opcode are not read."""
    head = word.read_part(layout.HEADER_MASK, _unpack_header, is_compacted)
    if head.opcode.form is Form.BARE:
        sources = layout.SOURCES[: head.opcode.source_count]
        return head.with_operands(None, (unpack_source(word, fields) for fields in sources))
    return _UNPACK_OPERANDS[head.opcode.form](word, head)


def _unpack_header(word: Word, is_compacted: bool) -> Header:
    opcode = word.read(layout.OPCODE)
    form = opcode.form
    align16 = form in _ARITHMETIC_FORMS and word.read(layout.IS_ALIGN16)
    reduction = word.read(layout.PREDICATE[align16])
    predicate = None
    if reduction is not None:
        predicate = Predicate(word.read(layout.PREDICATE_INVERTED), reduction)
    function = word.read(layout.MATH_FUNCTION) if opcode is Opcode.MATH else None
    if function:
        condition = Condition.EARLY_OUT if function in MACRO_FUNCTIONS else None
    else:
        condition = None if form is Form.SEND else word.read(layout.CONDITION)
    options = {option for option, bit in _OPTION_BITS[form].items() if word.read(bit)}
    if thread_control := word.read(layout.THREAD_CONTROL):
        options.add(thread_control)
    if is_compacted:
        options.add(Option.COMPACTED)
    return Header(
        opcode,
        word.read(layout.EXEC_SIZE),
        channel_offset=word.read(layout.CHANNEL_OFFSET),
        no_mask=word.read(layout.NO_MASK),
        predicate=predicate,
        condition=condition,
        flag=word.read(layout.FLAG) if predicate or condition else None,
        saturate=form not in (Form.BRANCH, Form.BARE) and word.read(layout.SATURATE),
        function=function,
        branch_control=opcode in BRANCH_CONTROL_OPCODES and word.read(layout.BRANCH_CONTROL),
        options=frozenset(options),
    )
