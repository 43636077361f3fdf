"""Patterns for bools. One lives in a flag while its users are in its block; else in a register."""

from backend.ir import opcodes as ir
from backend.ir import types as ir_types
from backend.ir.values import Constant
from backend.isa.instruction import Condition
from backend.isa.opcodes import Opcode
from backend.isa.types import Type, integer_type
from backend.select.dag import Node
from backend.select.selector import Guard, Operand, Patterns, Selector, gen_type, immediate, null

CONDITIONS = Patterns()


def _emit_bool(
    s: Selector, opcode: Opcode, type: Type, condition: Condition, *sources: Operand
) -> None:
    """Into the flag, the register or both, as the node's users asked."""
    node = s.node
    flag, needs_flag = node.flag or s.new_flag(), node.flag is not None
    # A uniform bool that guards a vector instruction is computed for every lane's flag bit.
    is_spread = needs_flag and node.flag_lanes > s.lanes
    writes_directly = node.in_register and type.size == 4
    if is_spread or not writes_directly:
        lanes = max(s.lanes, node.flag_lanes)
        dst = null(type if type.size > 1 else integer_type(2, type.is_signed))
        fields = {"condition": condition, "flag": flag, "no_mask": s.lanes == 1}
        s.emit(opcode, dst, *sources, exec_size=lanes, **fields)
    if writes_directly and opcode is not Opcode.CMP and (is_spread or not needs_flag):
        s.emit(opcode, s.result(type), *sources)
    elif writes_directly:
        own_flag = s.new_flag() if is_spread else flag
        s.emit(opcode, s.result(type), *sources, condition=condition, flag=own_flag)
    elif node.in_register:
        s.emit(Opcode.MOV, s.result(Type.D), immediate(0, Type.D))
        s.emit(Opcode.MOV, s.result(Type.D), immediate(-1, Type.D), **Guard(flag).fields())


@CONDITIONS.on(*ir.COMPARISONS)
def compare(s: Selector, node: Node) -> None:
    type, (left, right) = gen_type(node.instruction.type), node.sources
    sources = s.modified(left, type, s.register), s.modified(right, type, s.operand)
    _emit_bool(s, Opcode.CMP, type, Condition[node.instruction.opcode.name], *sources)


@CONDITIONS.on(*ir.LOGIC)
def combine_bools(s: Selector, node: Node) -> str | None:
    if node.instruction.type is not ir_types.Type.BOOL:
        return "the sources are no bools"
    left, right = node.sources
    opcode = Opcode[node.instruction.opcode.name]
    _emit_bool(s, opcode, Type.D, Condition.NE, s.register(left, Type.D), s.operand(right, Type.D))
    return None


@CONDITIONS.on(ir.Opcode.SEL)
def select(s: Selector, node: Node) -> None:
    type, (condition, if_true, if_false) = gen_type(node.instruction.type), node.sources
    guard = s.guard(condition)
    if isinstance(if_true.value, Constant):
        guard, if_true, if_false = guard.opposite(), if_false, if_true
    sources = s.modified(if_true, type, s.register), s.modified(if_false, type, s.operand)
    s.emit(Opcode.SEL, s.result(type), *sources, **guard.fields())
