"""Patterns that do the work of two or three instructions with one."""

from backend.base.fast_dataclasses import replace
from backend.base.optional import optional
from backend.ir import opcodes as ir
from backend.ir import types as ir_types
from backend.ir.types import Family
from backend.ir.values import Constant, Register
from backend.isa.opcodes import Opcode
from backend.isa.types import Type
from backend.select.dag import Node
from backend.select.folding import field_of, unextended
from backend.select.selector import UNRELATED, Patterns, Selector

SHORTCUTS = Patterns()

_SATURABLE = (ir.Opcode.ADD, ir.Opcode.SUB, ir.Opcode.MUL, ir.Opcode.MAD)
_ONE, _ZERO, _ALL_ONES = (Constant(bits, Family.DWORD) for bits in (1, 0, Family.DWORD.mask))


@SHORTCUTS.on(ir.Opcode.SAT_CVT)
@optional("clamps a float to [0, 1] in the instruction that makes it")
def fold_saturation(s: Selector, node: Node) -> str | None:
    i = node.instruction
    if not i.type is i.source_type is ir_types.Type.FLOAT:
        return UNRELATED
    maker = s.coverable(node.sources[0], *_SATURABLE)
    if maker is None or maker.instruction.type is not i.type:
        return "no sum or product in this block makes the value"
    if not maker.serves_only(node):
        return "the value is also needed unclamped"
    if s.homes.lanes(maker.instruction.dst) != s.lanes:
        return "the value is uniform, and the result is not"
    s.cover(maker)
    s.apply_patterns(maker)
    s.amend("fold_saturation", reason="(sat) clamps the result to [0, 1]", saturate=True)
    return None


@SHORTCUTS.on(ir.Opcode.AND)
@optional("takes a byte from the middle of a dword with one mov")
def extract_byte(s: Selector, node: Node) -> str | None:
    field = field_of(s, node)
    if field is None or len(field.makers) < 2 or not field.makers[1].serves_only(node):
        return UNRELATED
    s.emit(Opcode.MOV, s.result(Type.UD), field.read(s))
    return None


@SHORTCUTS.on(ir.Opcode.ADD, ir.Opcode.SUB)
@optional("adds a condition's all-ones mask, where a sel would make 0 or 1 of it")
def count_condition(s: Selector, node: Node) -> str | None:
    """`cmp` writes -1 where it holds, so `n + (a < b)` is n minus that."""
    subtracts = node.instruction.opcode is ir.Opcode.SUB
    for other, edge in (node.sources, node.sources[::-1])[: 2 - subtracts]:
        choice = s.coverable(edge, ir.Opcode.SEL)
        if choice and node.instruction.type.is_integer and _is_number_of_mask(choice):
            condition, if_true, _ = s.cover(choice, "a bool in a register is 0 or -1")
            mask = replace(
                s.register(condition, Type.D), negate=subtracts != (if_true.value == _ONE)
            )
            addend = unextended(s, other, Type.D, s.operand)
            s.emit(Opcode.ADD, s.result(Type.D), mask, addend)
            return None
    return UNRELATED


def _is_number_of_mask(choice: Node) -> bool:
    """It turns a bool that costs nothing more in a register into 1 or -1, and 0."""
    condition, if_true, if_false = choice.sources
    if if_true.value not in (_ONE, _ALL_ONES) or if_false.value != _ZERO:
        return False
    maker = condition.writer.instruction if condition.writer else None
    is_other_width = maker and maker.opcode in ir.COMPARISONS and maker.type.family != Family.DWORD
    return isinstance(condition.value, Register) and not is_other_width
