"""Patterns for bools. One lives in a flag while its users are in its block; else in a register."""

from typing import Any

from backend.ir import opcodes as ir
from backend.ir import types as ir_types
from backend.ir.types import Family
from backend.ir.values import Constant
from backend.isa.instruction import Condition
from backend.isa.opcodes import Opcode
from backend.isa.operands import Destination
from backend.isa.types import Type, integer_type
from backend.select.dag import Node, Test
from backend.select.folding import two_sources
from backend.select.selector import (
    Guard,
    Operand,
    Patterns,
    Selector,
    gen_type,
    immediate,
    null,
    of_type,
)

CONDITIONS = Patterns()

_TESTABLE = ir.LOGIC | {ir.Opcode.ADD, ir.Opcode.SUB}


def _no_result(type: Type) -> Destination:
    return null(type if type.size > 1 else integer_type(2, type.is_signed))


def _emit_bool(
    s: Selector, opcode: Opcode, type: Type, condition: Condition, *sources: Operand
) -> None:
    """Computes a bool into the flag, the register or both, as the node's users asked."""
    node = s.node
    flag = node.flag or s.new_flag()
    needs_flag = node.flag is not None
    # A uniform bool that guards a vector instruction is computed for every lane's flag bit.
    is_spread = needs_flag and node.flag_lanes > s.lanes
    writes_directly = node.in_register and type.size == 4
    if is_spread or not writes_directly:
        lanes = max(s.lanes, node.flag_lanes)
        fields = {"condition": condition, "flag": flag, "no_mask": s.lanes == 1}
        s.emit(opcode, _no_result(type), *sources, exec_size=lanes, **fields)
    if writes_directly and opcode is not Opcode.CMP and (is_spread or not needs_flag):
        s.emit(opcode, s.result(type), *sources)
    elif writes_directly:
        own_flag = s.new_flag() if is_spread else flag
        s.emit(opcode, s.result(type), *sources, condition=condition, flag=own_flag)
    elif node.in_register:
        s.emit(Opcode.MOV, s.result(Type.D), immediate(0, Type.D))
        s.emit(Opcode.MOV, s.result(Type.D), immediate(-1, Type.D), **Guard(flag).fields())


def _tests_for_zero(_: Selector, node: Node) -> bool:
    i = node.instruction
    return i.sources[1] == Constant(0, Family.DWORD) and not i.type.is_float


@CONDITIONS.on(ir.Opcode.EQ, ir.Opcode.NE, when=_tests_for_zero, optional=True)
def condition_modifier(s: Selector, node: Node) -> str | None:
    """Lets the instruction that makes an integer compare it with zero.

    It emits nothing itself, and leaves a `Test` for that instruction.
    """
    maker = node.sources[0].writer
    flag = node.flag
    if not (maker and maker.instruction.opcode in _TESTABLE and maker.instruction.type.is_integer):
        return "no addition or bitwise operation in this block makes the value"
    if flag is None or node.in_register:
        return "the result is needed in a register"
    if maker.test:
        return "the instruction that makes the value serves another comparison"
    if s.slices.lanes(maker.instruction.dst) < max(node.flag_lanes, s.lanes):
        return "the value is uniform, and each lane needs its flag bit"
    maker.test = Test(Condition[node.instruction.opcode.name], flag, node.instruction.origin)
    return None


def add_test(s: Selector, node: Node, test: Test) -> None:
    """Adds the comparison with zero to the code of the node that was just selected."""
    fields: dict[str, Any] = {"condition": test.condition, "flag": test.flag}
    if not node.in_register:
        fields["dst"] = null(Type.D)
    reason = f"({test.condition}) compares the result with zero, so no cmp is needed"
    s.amend("condition_modifier", test.origin, reason=reason, **fields)


@CONDITIONS.on(*ir.COMPARISONS)
def compare(s: Selector, node: Node) -> None:
    type = gen_type(node.instruction.type)
    left, right = node.sources
    sources = two_sources(s, left, right, type)
    _emit_bool(s, Opcode.CMP, type, Condition[node.instruction.opcode.name], *sources)


@CONDITIONS.on(ir.Opcode.AND, ir.Opcode.OR, when=of_type(ir_types.Type.BOOL), optional=True)
def chain_comparisons(s: Selector, node: Node) -> str | None:
    """Joins two conditions in one flag, with a predicated cmp.

    `(f0) cmp f0` tests only the lanes that are still true, which makes an AND.
    """
    if node.flag is None or node.in_register:
        return "the result is needed in a register"
    for edge, other in (node.sources[::-1], node.sources):
        second = s.coverable(edge, *ir.COMPARISONS)
        first = other.writer
        is_first = first and first.instruction.opcode in ir.COMPARISONS | ir.LOGIC
        if second and first and is_first and first.serves_only(node) and second.serves_only(node):
            break
    else:
        return "its sources are not a condition and a comparison that serve it alone"
    first.flag = node.flag
    first.flag_lanes = max(s.lanes, node.flag_lanes)
    i = second.instruction
    left, right = s.cover(second)
    type = gen_type(i.type)
    is_or = node.instruction.opcode is ir.Opcode.OR
    fields = Guard(node.flag, is_or).fields() | {"condition": Condition[i.opcode.name]}
    fields |= {"exec_size": first.flag_lanes, "no_mask": s.lanes == 1}
    reason = f"it tests only the lanes where the first condition {'fails' if is_or else 'holds'}"
    sources = two_sources(s, left, right, type)
    s.emit(Opcode.CMP, _no_result(type), *sources, **fields, reason=reason)
    return None


@CONDITIONS.on(*ir.LOGIC, when=of_type(ir_types.Type.BOOL))
def combine_bools(s: Selector, node: Node) -> None:
    left, right = node.sources
    opcode = Opcode[node.instruction.opcode.name]
    _emit_bool(s, opcode, Type.D, Condition.NE, s.register(left, Type.D), s.operand(right, Type.D))


def _makes_mask(_: Selector, node: Node) -> bool:
    family = node.instruction.type.family
    return node.instruction.sources[1:] == (Constant(family.mask, family), Constant(0, family))


@CONDITIONS.on(ir.Opcode.SEL, when=_makes_mask, optional=True)
def compare_into_mask(s: Selector, node: Node) -> str | None:
    """Lets cmp write the -1 or 0 that a comparison of vectors gives."""
    comparison = s.coverable(node.sources[0], *ir.COMPARISONS)
    if comparison is None:
        return "no comparison in this block makes the condition"
    i = comparison.instruction
    if i.type.family is not node.instruction.type.family or i.type.family is Family.QWORD:
        return "cmp writes a mask as wide as its sources, of up to a dword"
    type = gen_type(i.type)
    left, right = s.cover(comparison)
    fields = {"condition": Condition[i.opcode.name], "flag": s.new_flag()}
    s.emit(Opcode.CMP, s.result(type), *two_sources(s, left, right, type), **fields)
    return None


@CONDITIONS.on(ir.Opcode.SEL)
def select(s: Selector, node: Node) -> None:
    type = gen_type(node.instruction.type)
    condition, if_true, if_false = node.sources
    guard = s.guard(condition)
    if isinstance(if_true.value, Constant):
        guard = guard.opposite()
        if_true, if_false = if_false, if_true
    sources = two_sources(s, if_true, if_false, type)
    s.emit(Opcode.SEL, s.result(type), *sources, **guard.fields())
