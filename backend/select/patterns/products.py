"""Patterns for products of dwords and qwords."""

from typing import Any

from backend.ir import opcodes as ir
from backend.ir.values import Constant, Register
from backend.isa import operands
from backend.isa.instruction import Option
from backend.isa.opcodes import Opcode
from backend.isa.operands import Destination, Immediate, RegisterFile, Source
from backend.isa.types import Type, integer_type
from backend.select.dag import Edge, Node
from backend.select.folding import fold_regions, unextended, word_type
from backend.select.selector import Operand, Patterns, Selector, gen_type, immediate
from backend.select.slices import RegisterSlice

PRODUCTS = Patterns()

_ACCUMULATOR = operands.Register(RegisterFile.ACCUMULATOR)
_WORD_BITS = 16


def _fits(edge: Edge, type: Type) -> bool:
    """It is a constant that the type holds."""
    bits = 8 * type.size
    lowest = -(1 << bits - 1) if type.is_signed else 0
    return isinstance(edge.value, Constant) and 0 <= edge.value.signed - lowest < 1 << bits


def on_dwords(_: Selector, node: Node) -> bool:
    return gen_type(node.instruction.type) in (Type.D, Type.UD)


def _on_qwords(_: Selector, node: Node) -> bool:
    return gen_type(node.instruction.type) in (Type.Q, Type.UQ)


@PRODUCTS.on(ir.Opcode.MUL, when=on_dwords, optional=True)
def multiply_by_word(s: Selector, node: Node) -> str | None:
    """Multiplies by a word, which takes half as long as by a dword.

    The multiplier is 32 by 16 bits, so this takes it one pass instead of two.
    """
    for wide, narrow in (node.sources, node.sources[::-1]):
        word = word_type(narrow.value.signed) if isinstance(narrow.value, Constant) else None
        if word or fold_regions(s, narrow):
            factor = unextended(s, narrow, word or Type.D, s.operand)
            s.emit(Opcode.MUL, s.result(Type.D), unextended(s, wide, Type.D, s.register), factor)
            return None
    return "neither factor is known to fit 16 bits"


@PRODUCTS.on(ir.Opcode.MUL, when=_on_qwords, optional=True)
def widening_multiply(s: Selector, node: Node) -> str | None:
    """Multiplies two dwords into a qword with one instruction."""
    left, right = node.sources
    first = fold_regions(s, left)
    second = fold_regions(s, right)
    if not (first and first.type.size == 4):
        return "the first factor is no extended dword"
    type = first.type
    if not (_fits(right, type) or (second and second.type is type)):
        return "the second factor is not extended alike"
    factors = unextended(s, left, type, s.register), unextended(s, right, type, s.operand)
    s.emit(Opcode.MUL, s.result(integer_type(8, type.is_signed)), *factors)
    return None


def _dwords(s: Selector, edge: Edge) -> tuple[Operand, Operand | None]:
    """A qword's low and high half; None for a high half of zeros."""
    if isinstance(edge.value, Constant):
        high, low = divmod(edge.value.bits, 1 << 32)
        return immediate(low, Type.UD), immediate(high, Type.UD) if high else None
    extension = fold_regions(s, edge)
    if extension and extension.type is Type.UD:
        return unextended(s, edge, Type.UD, s.register), None
    slice = s.slice_of(edge)
    return slice.source(Type.UD, s.lanes), slice.moved(4).source(Type.UD, s.lanes)


@PRODUCTS.on(ir.Opcode.MUL, when=_on_qwords)
def multiply_qwords(s: Selector, node: Node) -> str | None:
    """`mul` reads no qwords. The low halves give 64 bits, and the cross terms add to the top."""
    if not isinstance(node.sources[0].value, Register):
        return "both factors are constants"
    (a_low, a_high), (b_low, b_high) = (_dwords(s, edge) for edge in node.sources)
    terms: list[Source] = []
    for left, right in ((a_high, b_low), (a_low, b_high)):
        if left and right:
            term = s.temporary(Type.UD)
            s.emit(Opcode.MUL, term.destination(Type.UD), left, right)
            terms.append(term.source(Type.UD, s.lanes))
    if len(terms) == 2:
        s.emit(Opcode.ADD, term.destination(Type.UD), *terms)
    s.emit(Opcode.MUL, s.result(Type.UQ), a_low, b_low)
    if terms:
        top = s.slices[node.instruction.dst].moved(4)
        s.emit(Opcode.ADD, top.destination(Type.UD), top.source(Type.UD, s.lanes), terms[-1])
    return None


def _lacks_dword_product(s: Selector, node: Node) -> bool:
    return not s.target.multiplies_dwords and on_dwords(s, node)


def accumulator_lanes(s: Selector) -> int:
    """It holds the products of one register's dwords."""
    return s.new.register_dwords


@PRODUCTS.on(ir.Opcode.MUL, when=_lacks_dword_product)
def multiply_in_accumulator(s: Selector, node: Node) -> str | None:
    """`mul` takes the low word of the second factor, and `mach` or `macl` adds the high word's."""
    if s.lanes > accumulator_lanes(s):
        return f"the accumulator holds {accumulator_lanes(s)} products, so it would take two rounds"
    finish = Opcode.MACH if s.target.has_low_mach else Opcode.MACL
    _emit_rounds(s, node, finish, Type.D, frozenset())
    return None


@PRODUCTS.on(ir.Opcode.MUL_HI, when=on_dwords)
def high_product(s: Selector, node: Node) -> None:
    writes = frozenset({Option.ACCUMULATOR_WRITE} if s.target.has_accumulator_write else ())
    _emit_rounds(s, node, Opcode.MACH, gen_type(node.instruction.type), writes)


def _emit_rounds(
    s: Selector, node: Node, finish: Opcode, type: Type, options: frozenset[Option]
) -> None:
    left, right = (s.place_of(edge, type) for edge in node.sources)
    if isinstance(left, Immediate):
        left = s.constant_slice(left)
    slice = s.slices[s.node.instruction.dst]
    result = slice if _lies_like_accumulator(s, slice) else s.new.blocks(1, type.size, s.lanes)[0]
    lanes = min(s.lanes, accumulator_lanes(s))
    for first in range(0, s.lanes, lanes):
        factor = left.from_lane(first).source(type, lanes)
        other = right if isinstance(right, Immediate) else right.from_lane(first)
        channels: dict[str, Any] = {"exec_size": lanes, "channel_offset": first}
        reason = "mul reads only 16 bits of src1, so this starts the product in the accumulator"
        start = Destination(_ACCUMULATOR, type)
        low = _word(other, 0, lanes)
        s.emit(Opcode.MUL, start, factor, low, **channels, no_mask=True, reason=reason)
        whole = other if isinstance(other, Immediate) else other.source(type, lanes)
        dst = result.from_lane(first).destination(type)
        s.emit(finish, dst, factor, whole, **channels, options=options)
    if result is not slice:
        reason = f"{finish.mnemonic} writes packed dwords from the start of a register"
        s.emit(Opcode.MOV, s.result(type), result.source(type, s.lanes), reason=reason)


def _lies_like_accumulator(s: Selector, slice: RegisterSlice) -> bool:
    """An instruction uses the accumulator's elements at the places of its destination's."""
    starts_register = slice.register.alignment == s.target.grf_bytes
    return starts_register and slice.offset % s.target.grf_bytes == 0 and slice.pitch in (0, 4)


def _word(dword: RegisterSlice | Immediate, index: int, lanes: int) -> Operand:
    if isinstance(dword, Immediate):
        return immediate(dword.bits >> index * _WORD_BITS, Type.UW)
    return dword.moved(index * Type.UW.size).source(Type.UW, lanes)


@PRODUCTS.on(ir.Opcode.MUL, when=_lacks_dword_product)
def multiply_word_by_word(s: Selector, node: Node) -> None:
    left, right = node.sources
    emit_product_by_words(s, left, right)


def emit_product_by_words(
    s: Selector, left: Edge, right: Edge, addend: Operand | None = None
) -> None:
    """a * b is a * b.low + (a * b.high << 16), and a sum of words needs no shift."""
    factor = s.register(left, Type.D)
    other = s.place_of(right, Type.D)
    upper = s.temporary(Type.D)
    reason = "mul reads only 16 bits of src1, so this multiplies by the high word"
    s.emit(Opcode.MUL, upper.destination(Type.D), factor, _word(other, 1, s.lanes), reason=reason)
    low = _word(other, 0, s.lanes)
    if addend is None:
        s.emit(Opcode.MUL, s.result(Type.D), factor, low, reason="this multiplies by the low word")
    else:
        s.emit(Opcode.MAD, s.result(Type.D), addend, factor, low)
    top = s.slices[s.node.instruction.dst].moved(Type.UW.size)
    terms = (each.source(Type.UW, s.lanes) for each in (top, upper))
    reason = "the high word's product counts only in the result's high word"
    s.emit(Opcode.ADD, top.destination(Type.UW), *terms, reason=reason)
