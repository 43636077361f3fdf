"""Patterns that do the work of two or three instructions with one."""

from dataclasses import replace

from backend.ir import opcodes as ir
from backend.ir import types as ir_types
from backend.ir.types import Family
from backend.ir.values import Constant, Register
from backend.isa.opcodes import Opcode
from backend.isa.operands import Source
from backend.isa.types import Type
from backend.select.dag import Edge, Node
from backend.select.folding import extraction_of, unextended
from backend.select.selector import Patterns, Selector

SHORTCUTS = Patterns()

_SATURABLE = (ir.Opcode.ADD, ir.Opcode.SUB, ir.Opcode.MUL, ir.Opcode.MAD)
_ONE, _ZERO, _ALL_ONES = (Constant(bits, Family.DWORD) for bits in (1, 0, Family.DWORD.mask))


def _clamps_a_float(_: Selector, node: Node) -> bool:
    return node.instruction.type is node.instruction.source_type is ir_types.Type.FLOAT


@SHORTCUTS.on(ir.Opcode.SAT_CVT, when=_clamps_a_float, optional=True)
def fold_saturation(s: Selector, node: Node) -> str | None:
    """Clamps a float to [0, 1] in the instruction that makes it."""
    maker = s.coverable(node.sources[0], *_SATURABLE)
    if maker is None or maker.instruction.type is not ir_types.Type.FLOAT:
        return "no sum or product in this block makes the value"
    if not maker.serves_only(node):
        return "the value is also needed unclamped"
    if s.slices.lanes(maker.instruction.dst) != s.lanes:
        return "the value is uniform, and the result is not"
    s.cover(maker)
    s.apply_patterns(maker)
    s.amend("fold_saturation", reason="(sat) clamps the result to [0, 1]", saturate=True)
    return None


def _masks_a_shift(s: Selector, node: Node) -> bool:
    part = extraction_of(s, node)
    return part is not None and len(part.makers) > 1 and part.makers[1].serves_only(node)


@SHORTCUTS.on(ir.Opcode.AND, when=_masks_a_shift, optional=True)
def extract_byte(s: Selector, node: Node) -> None:
    """Takes a byte from the middle of a dword with one mov."""
    part = extraction_of(s, node)
    assert part is not None
    s.emit(Opcode.MOV, s.result(Type.UD), part.read(s))


def _counted(s: Selector, node: Node) -> list[tuple[Edge, Node]]:
    """Each term that counts a condition, after the other term."""
    commutes = node.instruction.opcode is ir.Opcode.ADD
    orders = [node.sources, node.sources[::-1]] if commutes else [node.sources]
    pairs = ((other, s.coverable(edge, ir.Opcode.SEL)) for other, edge in orders)
    return [(other, choice) for other, choice in pairs if choice and is_number_of_mask(choice)]


def _counts(s: Selector, node: Node) -> bool:
    return node.instruction.type.is_integer and bool(_counted(s, node))


@SHORTCUTS.on(ir.Opcode.ADD, ir.Opcode.SUB, when=_counts, optional=True)
def count_condition(s: Selector, node: Node) -> None:
    """Adds a condition's all-ones mask, where a sel would make 0 or 1 of it.

    `cmp` writes -1 where it holds, so `n + (a < b)` is n minus that.
    """
    other, choice = _counted(s, node)[0]
    subtracts = node.instruction.opcode is ir.Opcode.SUB
    mask = counted_mask(s, choice, subtracts)
    s.emit(Opcode.ADD, s.result(Type.D), mask, unextended(s, other, Type.D, s.operand))


def counted_mask(s: Selector, choice: Node, subtracts: bool) -> Source:
    condition, if_true, _ = s.cover(choice, "a bool in a register is 0 or -1")
    return replace(s.register(condition, Type.D), negate=subtracts != (if_true.value == _ONE))


def is_number_of_mask(choice: Node) -> bool:
    """It turns a bool that costs nothing more in a register into 1 or -1, and 0."""
    condition, if_true, if_false = choice.sources
    if if_true.value not in (_ONE, _ALL_ONES) or if_false.value != _ZERO:
        return False
    maker = condition.writer.instruction if condition.writer else None
    is_other_width = maker and maker.opcode in ir.COMPARISONS and maker.type.family != Family.DWORD
    return isinstance(condition.value, Register) and not is_other_width
