"""Assembly text, in the syntax of Intel's assembler, IGA, to instructions.

Only syntax is judged here. Code that breaks a rule or has no encoding still parses.
"""

import re
from dataclasses import replace
from typing import NamedTuple

from backend.base.errors import Error
from backend.base.provenance import Origin
from backend.base.wording import one_of
from backend.isa.instruction import (
    EXEC_SIZES,
    MAX_INSTRUCTIONS,
    REDUCTIONS,
    WHOLE_REDUCTIONS,
    Align16,
    BranchTarget,
    Code,
    Condition,
    Instruction,
    Label,
    MatrixShape,
    Option,
    Predicate,
    TruthTable,
)
from backend.isa.messages import SRC1_LENGTH, SendFields, SharedFunction
from backend.isa.opcodes import (
    CALL_OPCODES,
    MACRO_FUNCTIONS,
    REGISTER_TARGET_OPCODES,
    SPLIT_SEND_OPCODES,
    TWO_TARGET_OPCODES,
    Form,
    MathFunction,
    Opcode,
    SyncFunction,
)
from backend.isa.operand_parser import KnownOperands, OperandParser
from backend.isa.operands import Flag
from backend.isa.option_parser import parse_options
from backend.isa.printer import (
    ALIGN16_OPTION,
    CHANNEL_NAMES,
    format_flag,
    format_instruction,
    has_implicit_exec_size,
)
from backend.isa.scanner import NAME, Scanner
from backend.isa.substitutes import INSTEAD, SUBSTITUTES
from backend.isa.targets import Target
from backend.isa.truth_tables import parse_truth_table

_LABEL_DEFINITION = re.compile(rf"({NAME.pattern}) *:")
_MNEMONIC = re.compile(rf" *(?:\([^()]*\) *)?({NAME.pattern})")
_SEPARATOR = re.compile(r"[\n;]")
_FLAG = re.compile(r"f([0-9]{1,3})(?:\.([01]))?\b(?!\.[0-9])")
_CHANNEL_OFFSET = re.compile(r"M([0-9]{1,2})\b")
_STARTS_EXEC_SIZE = re.compile(r"\( *[0-9]+ *[|)]")
_CONDITION = re.compile(r"(\[ *)?\( *(?!sat\b|abs\b)([a-z]+) *\)")
_STARTS_TARGET = re.compile(r"[\w(+-]")
_TARGET_TYPE = re.compile(r":u?[dw]\b")
_MATRIX_SHAPE = re.compile(r"\.([1248])x([1-8])\b")
_BEFORE_ADDRESS = re.compile(r":(?= *a0)")
_MESSAGE_SPELLING = re.compile(r"(load|store|atomic|fence)\w*\.(ugml?|slm|tgm|urb)\b")
_UNIT = re.compile(r"\.(?=[a-z])")

_SYNC_FUNCTIONS = {function.mnemonic: function for function in SyncFunction}
_OPCODES = {opcode.mnemonic: opcode for opcode in Opcode}
_FUNCTIONS = {function.mnemonic: function for function in MathFunction}
_OLDER_CONDITIONS = {"e": "eq", "z": "eq", "nz": "ne", "g": "gt", "l": "lt", "o": "ov", "u": "un"}
_CONDITIONS = {condition.value: condition for condition in Condition}
_REDUCTIONS = {name: name for name in (*REDUCTIONS, *WHOLE_REDUCTIONS, *CHANNEL_NAMES)}


class _Prefix(NamedTuple):
    no_mask: bool = False
    predicate: Predicate | None = None
    flag: Flag | None = None


def parse_assembly(text: str, file: str, target: Target) -> Code:
    return _Parser(Scanner(text, file), target).code()


def substituted(line: str, target: Target) -> str | None:
    """For an instruction with a mnemonic that Gen lacks, the one that does the same."""
    name = _MNEMONIC.match(line)
    substitute = SUBSTITUTES.get(name[1]) if name else None
    if not (name and substitute and substitute.mnemonic):
        return None
    text = line[: name.start(1)] + substitute.mnemonic + line[name.end(1) :]
    try:
        read = _Parser(Scanner(text, ""), target).statement()
    except Error:
        return None
    instruction = substitute.rewrite(read)
    if instruction is None or instruction.function not in (None, *target.math_functions):
        return None
    return format_instruction(instruction)


class _Parser:
    def __init__(self, scanner: Scanner, target: Target) -> None:
        self._target = target
        flags = (format_flag(Flag(*divmod(n, 2))) for n in range(target.flag_subregisters))
        self._a_flag = f"a flag: {one_of(flags)}"
        self._scanner = scanner
        self._definitions: dict[str, int] = {}  # each label's position in the text
        self._uses: dict[str, int] = {}
        self._known: KnownOperands = {}

    def code(self) -> Code:
        scanner = self._scanner
        code: list[Instruction | Label] = []
        while not scanner.at_end:
            if scanner.take(_SEPARATOR):
                continue
            if len(code) - len(self._definitions) == MAX_INSTRUCTIONS:
                raise scanner.error(f"the code passes the limit of {MAX_INSTRUCTIONS} instructions")
            if definition := scanner.take(_LABEL_DEFINITION):
                code.append(self._define(definition))
                continue
            code.append(self.statement())
        for name, position in self._uses.items():
            if name not in self._definitions:
                raise scanner.error(f"the label {name} is not defined", position)
        return tuple(code)

    def statement(self) -> Instruction:
        instruction = self._instruction()
        if not self._scanner.at_end:
            self._scanner.need(_SEPARATOR, "the end of the instruction")
        return instruction

    def _define(self, definition: re.Match[str]) -> Label:
        name = definition[1]
        if name in self._definitions:
            line = self._scanner.location(self._definitions[name]).line
            message = f"the label {name} is already defined on line {line}"
            raise self._scanner.error(message, definition.start())
        self._definitions[name] = definition.start()
        return Label(name)

    def _instruction(self) -> Instruction:
        head, unit = self._head()
        operands = OperandParser(self._scanner, head, self._target, self._known)
        if unit:
            instruction = self._with_payloads(head, unit, operands)
        elif head.opcode.form is Form.BRANCH:
            instruction = self._with_targets(head, operands)
        else:
            instruction = self._with_operands(head, operands)
        return self._with_options(instruction, operands)

    def _head(self) -> tuple[Instruction, SharedFunction | None]:
        """All that comes before the operands."""
        scanner = self._scanner
        origin = Origin("assembly", location=scanner.location())
        start = scanner.position
        prefix = self._prefix()
        self._refuse_lacking_opcode(start)
        opcode = self._scanner.one_of(_OPCODES, "opcode")
        function, branch_control = self._suffix(opcode)
        subfunction = self._subfunction(opcode)
        unit = self._shared_function(opcode) if opcode.form is Form.SEND else None
        exec_size, channel_offset = self._channels(opcode)
        condition, flag = self._condition(prefix.flag)
        if function in MACRO_FUNCTIONS and condition is None:
            condition = Condition.EARLY_OUT
            flag = flag or Flag(0)
        head = Instruction(
            opcode,
            exec_size,
            channel_offset=channel_offset,
            no_mask=prefix.no_mask or opcode is Opcode.JMPI,  # as in IGA
            predicate=prefix.predicate,
            condition=condition,
            flag=flag,
            function=function,
            branch_control=branch_control,
            align1_ternary=self._target.is_align1_ternary(opcode),
            subfunction=subfunction,
            origin=origin,
        )
        return head, unit

    def _refuse_lacking_opcode(self, start: int) -> None:
        """Says what to write in place of the likes of sub. The instruction begins at `start`."""
        scanner = self._scanner
        if spelling := scanner.peek(_MESSAGE_SPELLING):
            raise scanner.error(
                f"{spelling[0]} is IGA's other spelling of send.{spelling[2]}, which gbetui "
                "does not read. Open the binary, or the listing that `ocloc disasm` makes of it"
            )
        name = scanner.peek(NAME)
        if name is None or name[0] not in SUBSTITUTES:
            return
        message = f"Gen has no {name[0]}: {SUBSTITUTES[name[0]].advice_for(self._target)}"
        line = scanner.text[start:].partition("\n")[0]
        if instead := substituted(line, self._target):
            message += INSTEAD + instead
        raise scanner.error(message)

    def _prefix(self) -> _Prefix:
        scanner = self._scanner
        if not scanner.accept("("):
            return _Prefix()
        no_mask = scanner.accept("W")
        if no_mask and not scanner.accept("&"):
            scanner.expect(")")
            return _Prefix(no_mask)
        inverted = scanner.accept("~")
        flag = self._flag()
        reduction = (
            self._scanner.one_of(_REDUCTIONS, "predicate control") if scanner.accept(".") else ""
        )
        scanner.expect(")")
        return _Prefix(no_mask, Predicate(inverted, reduction), flag)

    def _flag(self) -> Flag:
        match = self._scanner.need(_FLAG, self._a_flag)
        return Flag(int(match[1]), int(match[2] or 0))

    def _suffix(self, opcode: Opcode) -> tuple[MathFunction | None, bool]:
        scanner = self._scanner
        if opcode is Opcode.MATH:
            if not scanner.accept("."):
                raise scanner.expected("a function, as in math.inv")
            return self._scanner.one_of(_FUNCTIONS, "math function"), False
        return None, opcode.form is Form.BRANCH and scanner.accept(".b")

    def _subfunction(self, opcode: Opcode) -> SyncFunction | TruthTable | MatrixShape | None:
        scanner = self._scanner
        if opcode.form is Form.MATRIX:
            shape = scanner.need(_MATRIX_SHAPE, "a depth and a row count, as in dpas.8x4")
            return MatrixShape(int(shape[1]), int(shape[2]))
        if opcode is Opcode.SYNC:
            if not scanner.accept("."):
                raise scanner.expected("a function, as in sync.nop")
            return self._scanner.one_of(_SYNC_FUNCTIONS, "sync function")
        if opcode is Opcode.BFN:
            if not scanner.accept("."):
                raise scanner.expected("a truth table, as in bfn.0xCA or bfn.(s0&s1|s2)")
            return TruthTable(parse_truth_table(scanner))
        return None

    def _shared_function(self, opcode: Opcode) -> SharedFunction | None:
        """`sends` keeps its older form on every target."""
        scanner = self._scanner
        target = self._target
        if not target.shared_functions or opcode in SPLIT_SEND_OPCODES:
            if scanner.peek(_UNIT):
                message = f"{opcode.mnemonic} on {target.name} names its unit in the descriptor"
                raise scanner.error(f"{message}; send.dc1 and its like are for xe-lp and later")
            return None
        if not scanner.accept("."):
            raise scanner.expected(f"a shared function, as in send.dc1 on {target.name}")
        units = {each.mnemonic: each for each in target.shared_functions}
        return self._scanner.one_of(units, f"shared function of {target.name}")

    def _channels(self, opcode: Opcode) -> tuple[int, int]:
        scanner = self._scanner
        if has_implicit_exec_size(opcode) and not scanner.peek(_STARTS_EXEC_SIZE):
            return 1, 0
        if not scanner.accept("("):
            raise scanner.expected("an execution size, such as (8)")
        start = scanner.position
        exec_size = scanner.integer("an execution size")
        if exec_size not in EXEC_SIZES:
            raise scanner.error("the execution size is 1, 2, 4, 8, 16 or 32", start)
        channel_offset = 0
        if scanner.accept("|"):
            match = scanner.need(_CHANNEL_OFFSET, "a lane offset, such as M8")
            channel_offset = int(match[1])
            count = self._target.channel_count
            if channel_offset >= count:
                raise scanner.error(f"there are only {count} lanes", match.start())
        scanner.expect(")")
        return exec_size, channel_offset

    def _condition(self, predicate_flag: Flag | None) -> tuple[Condition | None, Flag | None]:
        scanner = self._scanner
        match = scanner.take(_CONDITION)
        if match is None:
            return None, predicate_flag
        condition = _CONDITIONS.get(_OLDER_CONDITIONS.get(match[2], match[2]))
        if condition is None:
            message = f"unknown condition {match[2][:30]!r}; they are {', '.join(_CONDITIONS)}"
            raise scanner.error(message, match.start(2))
        start = scanner.position
        flag = self._flag()
        if predicate_flag not in (None, flag):
            raise scanner.error("the predicate and the condition must use the same flag", start)
        if match[1]:
            scanner.expect("]")
        return condition, flag

    def _with_operands(self, head: Instruction, operands: OperandParser) -> Instruction:
        if head.opcode is Opcode.SYNC:
            return replace(head, sources=(operands.sync_source(),))
        saturate = False
        dst = None
        descriptors = None
        if head.opcode.form is not Form.BARE:
            saturate = self._scanner.accept("(sat)")
            dst = operands.destination()
        function = head.function
        count = function.source_count if function else self._target.source_count(head.opcode)
        sources = tuple(operands.source() for _ in range(count))
        if head.opcode.form is Form.SEND:
            extended = operands.descriptor("the extended descriptor")
            main = operands.descriptor("the message descriptor")
            descriptors = self._target.messages.decode(extended, main)
        return replace(head, dst=dst, sources=sources, saturate=saturate, descriptors=descriptors)

    def _with_payloads(
        self, head: Instruction, unit: SharedFunction, operands: OperandParser
    ) -> Instruction:
        """A send from Xe on."""
        dst = operands.destination()
        src0, _ = operands.payload()
        start = self._scanner.position
        src1, length = operands.payload()
        offset = 0
        extended = operands.descriptor("the extended descriptor")
        if isinstance(extended, int) and self._scanner.take(_BEFORE_ADDRESS):
            offset = extended
            extended = operands.descriptor("the extended descriptor")
        main = operands.descriptor("the message descriptor")
        if length is not None and not self._target.has_src1_length:
            message = f"{self._target.name} has src1's length in bits 10:6 of the descriptor"
            raise self._scanner.error(message, start)
        if length is None and self._target.has_src1_length and isinstance(extended, int):
            length = SRC1_LENGTH.read(extended)
            extended &= ~SRC1_LENGTH.mask
        descriptors = self._target.messages.decode(extended, main, SendFields(unit, length, offset))
        send = replace(head, dst=dst, sources=(src0, src1), descriptors=descriptors)
        needs_option = length is not None and not self._target.implies_bindless_offset(unit)
        if needs_option and not isinstance(extended, int):  # as in IGA
            return replace(send, options=frozenset({Option.BINDLESS_OFFSET}))
        return send

    def _with_targets(self, head: Instruction, operands: OperandParser) -> Instruction:
        opcode = head.opcode
        dst = operands.destination() if opcode in CALL_OPCODES else None
        if opcode is Opcode.RET or (operands.at_register() and opcode in REGISTER_TARGET_OPCODES):
            source = operands.source()
            if opcode is Opcode.BRC:
                self._scanner.accept("null")  # one register pair holds both of its targets
            return replace(head, dst=dst, sources=(source,))
        jip = self._branch_target("a label")
        has_uip = opcode in TWO_TARGET_OPCODES
        if opcode is Opcode.ELSE and not self._target.else_has_uip:
            has_uip = bool(self._scanner.peek(_STARTS_TARGET))
        uip = self._branch_target("a second label, the UIP") if has_uip else None
        return replace(head, dst=dst, jip=jip, uip=uip)

    def _branch_target(self, what: str) -> BranchTarget:
        scanner = self._scanner
        target: BranchTarget
        if name := scanner.take(NAME):
            self._uses.setdefault(name[0], name.start())
            target = Label(name[0])
        else:
            target = scanner.term(what)
        scanner.take(_TARGET_TYPE)
        return target

    def _with_options(self, instruction: Instruction, operands: OperandParser) -> Instruction:
        start = self._scanner.position
        names, annotation = parse_options(self._scanner)
        if annotation:
            instruction = replace(instruction, annotation=annotation)
        if ALIGN16_OPTION in names:
            align16 = Align16(operands.write_mask, tuple(operands.swizzles))
            instruction = replace(instruction, align16=align16)
        elif operands.selects_channels:
            raise self._scanner.error("a write mask or a swizzle needs {Align16}", start)
        if names:
            options = frozenset(option for option in Option if option in names)
            instruction = replace(instruction, options=instruction.options | options)
        return _with_both_end_marks(instruction)


def _with_both_end_marks(instruction: Instruction) -> Instruction:
    """{EOT} and a bit of the extended descriptor are one field: either implies the other."""
    descriptors = instruction.descriptors
    if descriptors is None or not instruction.ends_thread:
        return instruction
    return replace(
        instruction,
        descriptors=descriptors.family.with_end_of_thread(descriptors),
        options=instruction.options | {Option.END_OF_THREAD},
    )
