"""How to work out a value from what the registers hold, for one lane."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from backend.ir.opcodes import COMPARISONS, LOGIC, Opcode
from backend.ir.passes.identities import ON_INTEGERS
from backend.isa.operands import VirtualRegister


class Spot(NamedTuple):
    """Bytes of a virtual register, or of the register file if there is none."""

    register: VirtualRegister | None
    offset: int
    size: int
    step: int  # from lane to lane


Fetch = Callable[[Spot], int]  # the lane's element


class Formula(NamedTuple):
    width: int  # in bits
    known: int  # how many of the low bits are right. The compiler may never compute the others
    evaluate: Callable[[Fetch], int]
    spot: Spot | None = None  # if the value simply lies there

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


def stored(spot: Spot, width: int) -> Formula:
    return Formula(width, width, lambda fetch: fetch(spot), spot)


def resized(value: Formula, width: int, signed: bool = False) -> Formula:
    if width <= value.width:
        return value._replace(width=width, known=min(value.known, width))
    known = width if value.is_whole else value.known
    return Formula(width, known, lambda fetch: value.number(fetch, signed))


def as_low_bits(value: Formula, width: int) -> Formula:
    """A value of `width` bits, of which `value` holds the lowest."""
    return value._replace(width=width, known=min(value.known, width))


def part_of(value: Formula, start: int, width: int) -> Formula | None:
    if not start:
        return as_low_bits(value, width)
    known = min(value.known - start, width)
    return Formula(width, known, lambda fetch: value.number(fetch) >> start) if known > 0 else None


def combined(opcode: Opcode, left: Formula, right: Formula, signed: bool) -> Formula | None:
    is_whole = left.is_whole and right.is_whole
    if not is_whole and (
        opcode not in _FROM_LOW_BITS or (opcode is Opcode.SHL and not right.is_whole)
    ):
        return None
    operation = ON_INTEGERS[opcode]
    width = 1 if opcode in COMPARISONS else left.width
    return Formula(
        width,
        width if is_whole else min(left.known, right.known),
        lambda fetch: operation(left.number(fetch, signed), right.number(fetch, signed)),
    )


def chosen(condition: Formula, if_true: Formula, if_false: Formula) -> Formula:
    return Formula(
        if_true.width,
        min(if_true.known, if_false.known),
        lambda fetch: (if_true if condition.number(fetch) else if_false).number(fetch),
    )


def of_expression(expression: Sequence[str], operands: Sequence[Formula]) -> Formula | None:
    """LLVM describes a value that it deleted by a DWARF expression over those that it kept."""
    stack: list[Formula | int] = [] if "DW_OP_LLVM_arg" in expression else [operands[0]]
    steps = iter(expression)
    is_signed = False
    for step in steps:
        result: Formula | int | None = None
        if step == "DW_OP_LLVM_arg":
            result = operands[int(next(steps))]
        elif step in ("DW_OP_constu", "DW_OP_consts") or step.startswith("DW_OP_lit"):
            result = int(step.removeprefix("DW_OP_lit") if "lit" in step else next(steps))
        elif step == "DW_OP_plus_uconst":
            result = _binary(Opcode.ADD, stack.pop(), int(next(steps)))
        elif step in _DWARF_OPERATIONS:
            right = stack.pop()
            result = _binary(_DWARF_OPERATIONS[step], stack.pop(), right)
        elif step == "DW_OP_LLVM_convert" and isinstance(value := stack.pop(), Formula):
            result = resized(value, int(next(steps)), is_signed)
            is_signed = next(steps) == "DW_ATE_signed"
        if result is None:
            return None
        stack.append(result)
    return stack[-1] if isinstance(stack[-1], Formula) else None


def _binary(opcode: Opcode, left: Formula | int, right: Formula | int) -> Formula | None:
    """A number takes the width of the other operand, as it had in the deleted instruction."""
    widths = {each.width for each in (left, right) if isinstance(each, Formula)}
    if len(widths) != 1:
        return None
    first, second = (
        fixed(each, *widths) if isinstance(each, int) else each for each in (left, right)
    )
    return combined(opcode, first, second, signed=opcode is Opcode.ASR)
