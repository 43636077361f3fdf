"""How to work out a value from what the registers hold, for one lane."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from enum import Enum, auto
from typing import NamedTuple

from backend.ir.function import Function
from backend.ir.instruction import Instruction
from backend.ir.opcodes import COMPARISONS, LOGIC, Opcode
from backend.ir.passes.identities import ON_INTEGERS, resizes
from backend.ir.values import Constant, Register, Value
from backend.isa.operands import VirtualRegister

_MAX_DEPTH = 12


class Area(Enum):
    REGISTERS = auto()
    SCRATCH = auto()
    PAYLOAD = auto()  # the registers as they were when the thread had its ids and arguments


class RegisterBytes(NamedTuple):
    """Bytes of a virtual register, or of the whole area if there is none."""

    register: VirtualRegister | None
    offset: int
    size: int
    pitch: int  # from lane to lane
    area: Area = Area.REGISTERS
    holder: Register | None = None  # the same in GBE IR


Fetch = Callable[[RegisterBytes], int]  # the lane's element


class Formula(NamedTuple):
    width: int  # in bits
    known: int  # how many of the low bits are right. The compiler may never compute the others
    evaluate: Callable[[Fetch], int]
    is_stored: bool = False  # it only reads the value, and repeats no arithmetic

    @property
    def is_whole(self) -> bool:
        return self.known == self.width

    def number(self, fetch: Fetch, signed: bool = False) -> int:
        bits = self.evaluate(fetch) % (1 << self.width)
        return bits - (bits >> self.width - 1 << self.width) if signed else bits


# The low bits of their result depend only on the low bits of their sources.
_FROM_LOW_BITS = LOGIC | {Opcode.ADD, Opcode.SUB, Opcode.MUL, Opcode.SHL}

_DWARF_OPERATIONS = {
    "DW_OP_plus": Opcode.ADD,
    "DW_OP_minus": Opcode.SUB,
    "DW_OP_mul": Opcode.MUL,
    "DW_OP_and": Opcode.AND,
    "DW_OP_or": Opcode.OR,
    "DW_OP_xor": Opcode.XOR,
    "DW_OP_shl": Opcode.SHL,
    "DW_OP_shr": Opcode.SHR,
    "DW_OP_shra": Opcode.ASR,
    "DW_OP_eq": Opcode.EQ,
    "DW_OP_ne": Opcode.NE,  # the other comparisons do not say whether they are signed
}


def fixed(number: int, width: int) -> Formula:
    return Formula(width, width, lambda _: number)


def constant_of(value: Formula) -> int:
    """For one that reads no register."""
    return value.number(lambda _: 0)


def settled(value: Formula) -> Formula:
    """The same, worked out once. It must read no register."""
    return fixed(constant_of(value), value.width)


def resized(value: Formula, width: int, signed: bool = False) -> Formula:
    if width <= value.width:
        return _as_low_bits(value, width)
    known = width if value.is_whole else value.known
    return Formula(width, known, lambda fetch: value.number(fetch, signed), value.is_stored)


def _as_low_bits(value: Formula, width: int) -> Formula:
    """A value of `width` bits, of which `value` holds the lowest."""
    return value._replace(width=width, known=min(value.known, width))


def part_of(value: Formula, start: int, width: int) -> Formula | None:
    if not start:
        return _as_low_bits(value, width)
    known = min(value.known - start, width)
    if known <= 0:
        return None
    return Formula(width, known, lambda fetch: value.number(fetch) >> start, value.is_stored)


def _joined(low: Formula, high: Formula | None) -> Formula:
    width = 2 * low.width
    if high is None or not low.is_whole:
        return _as_low_bits(low, width)
    return Formula(
        width,
        low.width + high.known,
        lambda fetch: low.number(fetch) | high.number(fetch) << low.width,
        low.is_stored and high.is_stored,
    )


def combined(opcode: Opcode, left: Formula, right: Formula, signed: bool) -> Formula | None:
    is_whole = left.is_whole and right.is_whole
    has_low_bits = opcode in _FROM_LOW_BITS and (opcode is not Opcode.SHL or right.is_whole)
    if not (is_whole or has_low_bits):
        return None
    operation = ON_INTEGERS[opcode]
    width = 1 if opcode in COMPARISONS else left.width
    return Formula(
        width,
        width if is_whole else min(left.known, right.known),
        lambda fetch: operation(left.number(fetch, signed), right.number(fetch, signed)),
    )


def _chosen(condition: Formula, if_true: Formula, if_false: Formula) -> Formula:
    return Formula(
        if_true.width,
        min(if_true.known, if_false.known),
        lambda fetch: (if_true if condition.number(fetch) else if_false).number(fetch),
    )


def of_expression(expression: Sequence[str], operands: Sequence[Formula]) -> Formula | None:
    """LLVM describes a value that it deleted by a DWARF expression over those that it kept."""
    stack = stack_after(expression, operands)
    return stack[-1] if stack else None


def stack_after(expression: Sequence[str], operands: Sequence[Formula]) -> list[Formula]:
    """Empty if the expression cannot be worked out."""
    stack: list[Formula | int] = [] if "DW_OP_LLVM_arg" in expression else [operands[0]]
    operations = iter(expression)
    is_signed = False
    for operation in operations:
        result: Formula | int | None = None
        if operation == "DW_OP_LLVM_arg":
            result = operands[int(next(operations))]
        elif operation in ("DW_OP_constu", "DW_OP_consts"):
            result = int(next(operations))
        elif operation.startswith("DW_OP_lit"):
            result = int(operation.removeprefix("DW_OP_lit"))
        elif operation == "DW_OP_plus_uconst":
            result = _binary(Opcode.ADD, stack.pop(), int(next(operations)))
        elif operation in _DWARF_OPERATIONS:
            right = stack.pop()
            result = _binary(_DWARF_OPERATIONS[operation], stack.pop(), right)
        elif operation == "DW_OP_LLVM_convert" and isinstance(value := stack.pop(), Formula):
            result = resized(value, int(next(operations)), is_signed)
            is_signed = next(operations) == "DW_ATE_signed"
        if result is None:
            return []
        stack.append(result)
    values = [each for each in stack if isinstance(each, Formula)]
    return values if len(values) == len(stack) else []


def _binary(opcode: Opcode, left: Formula | int, right: Formula | int) -> Formula | None:
    """A number takes the width of the other operand, as it had in the deleted instruction."""
    widths = {each.width for each in (left, right) if isinstance(each, Formula)}
    if len(widths) != 1:
        return None
    first, second = (
        fixed(each, *widths) if isinstance(each, int) else each for each in (left, right)
    )
    return combined(opcode, first, second, signed=opcode is Opcode.ASR)


class Recovery:
    """The best formula for a value at one instruction.

    That comes from its register, a stand-in, its two halves or its definition.
    Only integer operations are repeated: a float's rounding could differ from the kernel's.
    """

    def __init__(
        self,
        definitions: Mapping[Register, Instruction],
        final: Function,
        find: Callable[[Register], RegisterBytes | None],
    ) -> None:
        self._definitions = definitions
        self._stand_ins = final.stand_ins
        self._halves = final.halves
        self._find = find
        self._found: dict[tuple[Register, int], Formula | None] = {}

    def formula(self, value: Value, depth: int = 0) -> Formula | None:
        if isinstance(value, Constant):
            return fixed(value.bits, value.family)
        if (value, depth) not in self._found:
            best = None
            for each in filter(None, self._candidates(value, depth)):
                best = each if best is None or each.known > best.known else best
                if best.is_whole:
                    break
            self._found[value, depth] = best
        return self._found[value, depth]

    def _candidates(self, value: Register, depth: int) -> Iterator[Formula | None]:
        if storage := self._find(value):
            yield Formula(value.family, value.family, lambda fetch: fetch(storage), is_stored=True)
        if depth < _MAX_DEPTH:
            for table in self._stand_ins:
                if value in table and (found := self.formula(table[value], depth + 1)):
                    yield _as_low_bits(found, value.family)
            if value in self._halves:
                low, high = (self.formula(half, depth + 1) for half in self._halves[value])
                yield low and _joined(low, high)
            if definition := self._definitions.get(value):
                yield self._repeated(definition, value, depth + 1)

    def _repeated(self, i: Instruction, value: Register, depth: int) -> Formula | None:
        is_split = i.opcode is Opcode.BITCAST and len(i.sources) == 1
        is_exact = i.opcode in ON_INTEGERS and not i.type.is_float
        if not (is_split or is_exact or resizes(i) or i.opcode in (Opcode.MOV, Opcode.SEL)):
            return None
        sources = [found for source in i.sources if (found := self.formula(source, depth))]
        if len(sources) < len(i.sources):
            return None
        if is_split:
            return part_of(sources[0], i.dsts.index(value) * value.family, value.family)
        if is_exact:
            return combined(i.opcode, sources[0], sources[1], i.type.is_signed)
        if source_type := resizes(i):
            return resized(sources[0], value.family, source_type.is_signed)
        return _chosen(*sources) if i.opcode is Opcode.SEL else sources[0]
