"""One instruction, into its full 128-bit word and out of it: the header here, then its form."""

from collections.abc import Mapping

from backend.encode.bitfield import Enumerated, UnencodableError
from backend.encode.gen12 import basic, branch, scoreboard, send, ternary
from backend.encode.gen12 import layout as fixed
from backend.encode.gen12.layout import Gen12Layout
from backend.encode.gen12.operands import Body
from backend.encode.numbering import BRANCH_CONTROL_OPCODES
from backend.encode.reading import UNPLACED, Header, Word
from backend.isa.annotations import pairings
from backend.isa.instruction import Condition, Instruction, Option, Predicate
from backend.isa.opcodes import MACRO_FUNCTIONS, Form, Opcode
from backend.isa.operands import VirtualFlag

_COMPUTING_FORMS = (Form.BASIC, Form.TERNARY, Form.MATRIX)
_PACK_OPERANDS = {
    Form.BASIC: basic.pack,
    Form.TERNARY: ternary.pack,
    Form.MATRIX: ternary.pack_matrix,
    Form.SEND: send.pack,
}
_UNPACK_OPERANDS = {
    Form.BASIC: basic.unpack,
    Form.TERNARY: ternary.unpack,
    Form.MATRIX: ternary.unpack_matrix,
    Form.SEND: send.unpack,
    Form.BRANCH: branch.unpack,
}
_HELD_ELSEWHERE = frozenset({Option.COMPACTED, Option.NO_ACCUMULATOR_DEPENDENCY})


def _option_bits(layout: Gen12Layout, form: Form) -> Mapping[Option, Enumerated[bool]]:
    if form in _COMPUTING_FORMS:
        return layout.arithmetic_option_bits
    return layout.send_option_bits if form is Form.SEND else layout.option_bits


def _condition_field(opcode: Opcode) -> Enumerated[Condition | None] | None:
    """The others keep a function, a shared function or a UIP in those bits."""
    if opcode is Opcode.BFN:
        return fixed.BFN_CONDITION
    has_condition = opcode.form in _COMPUTING_FORMS and opcode is not Opcode.MATH
    return fixed.CONDITION if has_condition else None


def pack(layout: Gen12Layout, instruction: Instruction) -> int:
    """The usual encoding, with neither `unusual_bits` nor compaction."""
    bits = _pack_header(layout, instruction) | _pack_operands(layout, instruction)
    return bits | scoreboard.pack(layout, instruction)


def _pack_header(layout: Gen12Layout, instruction: Instruction) -> int:
    opcode = instruction.opcode
    if instruction.align16:
        raise UnencodableError(f"{layout.target.name} has no Align16")
    bits = (
        layout.opcode.place(opcode)
        | layout.exec_size.place(instruction.exec_size)
        | layout.channel_offset.place(instruction.channel_offset)
        | fixed.NO_MASK.place(instruction.no_mask)
        | _pack_condition(layout, instruction)
    )
    if instruction.saturate:
        if opcode.form not in _COMPUTING_FORMS:
            raise UnencodableError(f"{opcode.mnemonic} has no bit for (sat)")
        bits |= fixed.SATURATE.place(True)
    if predicate := instruction.predicate:
        bits |= layout.predicate.place(predicate.reduction)
        bits |= fixed.PREDICATE_INVERTED.place(predicate.inverted)
    if (flag := instruction.flag) and (predicate or instruction.condition):
        if isinstance(flag, VirtualFlag):
            raise UnencodableError(f"%{flag.name} has not been given a flag register")
        bits |= layout.flag.place(flag)
    if instruction.branch_control:
        if opcode not in BRANCH_CONTROL_OPCODES:
            raise UnencodableError("only if, else and goto have a .b form")
        bits |= fixed.BRANCH_CONTROL.place(True)
    return bits | _pack_options(layout, instruction) if instruction.options else bits


def _pack_condition(layout: Gen12Layout, instruction: Instruction) -> int:
    opcode = instruction.opcode
    condition = instruction.condition
    if field := _condition_field(opcode):
        return field.place(condition)
    is_implied = condition is Condition.EARLY_OUT and instruction.function in MACRO_FUNCTIONS
    if condition and not is_implied:
        raise UnencodableError(f"{opcode.mnemonic} has no bits for a condition")
    if opcode is not Opcode.MATH:
        return 0
    if instruction.function is None:
        raise UnencodableError("math needs a function")
    return layout.math_function.place(instruction.function)


def _pack_options(layout: Gen12Layout, instruction: Instruction) -> int:
    opcode = instruction.opcode
    option_bits = _option_bits(layout, opcode.form)
    bits = 0
    for option in sorted(instruction.options - _HELD_ELSEWHERE):
        if option in option_bits:
            bits |= option_bits[option].place(True)
        elif not (opcode.form is Form.SEND and option in send.DESCRIPTOR_OPTIONS):
            name = layout.target.name
            raise UnencodableError(f"{opcode.mnemonic} on {name} has no bit for {option}")
    return bits


def _pack_operands(layout: Gen12Layout, instruction: Instruction) -> int:
    opcode = instruction.opcode
    form = opcode.form
    if form is Form.BRANCH:
        return branch.pack(layout, instruction)
    source_count = basic.source_count(layout, opcode, instruction.function)
    if len(instruction.sources) != source_count:
        counts = f"{source_count}, not {len(instruction.sources)}"
        raise UnencodableError(f"the number of sources of {opcode.mnemonic} is {counts}")
    if form is Form.BARE:
        return basic.pack_sync(layout, instruction) if opcode is Opcode.SYNC else 0
    if instruction.dst is None:
        raise UnencodableError(f"{opcode.mnemonic} needs a destination")
    return _PACK_OPERANDS[form](layout, instruction, instruction.dst)


def unpack(word: Word, layout: Gen12Layout, is_compacted: bool) -> Instruction:
    """What the word means. Bits that mean nothing for its opcode are not read."""
    opcode = word.read(layout.opcode)
    form = opcode.form
    is_overlaid = form is Form.BASIC and basic.has_wide_immediate(word, layout)
    condition_field = None if is_overlaid else _condition_field(opcode)
    mask = layout.header_mask
    head = word.read_part(mask, _unpack_header, layout, condition_field, is_compacted)
    if form is not Form.BARE:
        body = _UNPACK_OPERANDS[form](word, layout, head)
    else:
        body = basic.unpack_sync(word, layout) if opcode is Opcode.SYNC else Body()
    options = head.options | body.options if body.options else head.options
    ways = pairings(opcode, (body.dst, *body.sources), layout.target)
    annotation = word.read(scoreboard.scoreboard_field(layout, ways))
    if isinstance(annotation, Option):
        options |= {annotation}
        annotation = None
    return Instruction(
        opcode,
        head.exec_size,
        body.dst,
        body.sources,
        head.channel_offset,
        head.no_mask,
        head.predicate,
        head.condition,
        head.flag,
        head.saturate,
        head.function,
        body.descriptors,
        body.jip,
        body.uip,
        head.branch_control,
        options,
        align1_ternary=form is Form.TERNARY,
        annotation=annotation,
        subfunction=body.subfunction,
        origin=UNPLACED,
    )


def _unpack_header(
    word: Word,
    layout: Gen12Layout,
    condition_field: Enumerated[Condition | None] | None,
    is_compacted: bool,
) -> Header:
    opcode = word.read(layout.opcode)
    reduction = word.read(layout.predicate)
    predicate = None
    if reduction is not None:
        predicate = Predicate(word.read(fixed.PREDICATE_INVERTED), reduction)
    function = word.read(layout.math_function) if opcode is Opcode.MATH else None
    condition = word.read(condition_field) if condition_field else None
    if function in MACRO_FUNCTIONS:
        condition = Condition.EARLY_OUT
    options = {
        option for option, bit in _option_bits(layout, opcode.form).items() if word.read(bit)
    }
    if is_compacted:
        options.add(Option.COMPACTED)
    return Header(
        opcode,
        word.read(layout.exec_size),
        channel_offset=word.read(layout.channel_offset),
        no_mask=word.read(fixed.NO_MASK),
        predicate=predicate,
        condition=condition,
        flag=word.read(layout.flag) if predicate or condition else None,
        saturate=opcode.form in _COMPUTING_FORMS and word.read(fixed.SATURATE),
        function=function,
        branch_control=opcode in BRANCH_CONTROL_OPCODES and word.read(fixed.BRANCH_CONTROL),
        options=frozenset(options),
    )
