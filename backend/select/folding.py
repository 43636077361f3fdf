"""What Gen does for free as it reads a source: negate it, drop its sign, or take a part of it."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from backend.ir import opcodes as ir
from backend.ir.passes.identities import resizes
from backend.ir.types import Family
from backend.ir.values import Constant, Register, negation_zero
from backend.isa.operands import Source
from backend.isa.types import Type, integer_type
from backend.select.dag import Edge, Node
from backend.select.selector import Operand, Selector, gen_type

Read = Callable[[Edge, Type], Operand]

_MASKS = {0xFF: Type.UB, 0xFFFF: Type.UW}


def modified(s: Selector, edge: Edge, type: Type, read: Read, negate: bool = False) -> Operand:
    """A source, with modifiers in the place of the negations and absolute values that make it."""
    absolute = False
    while child := fold_modifiers(s, edge, type):
        is_negation = child.instruction.opcode is ir.Opcode.SUB
        edge = s.cover(child, f"fold_modifiers: {'-' if is_negation else '(abs)'} is free")[-1]
        negate ^= is_negation and not absolute
        absolute |= not is_negation
    if isinstance(edge.value, Constant):
        return read(Edge(_with_sign(edge.value, type, negate, absolute)), type)
    source = read(edge, type)
    assert isinstance(source, Source)
    return replace(source, negate=negate, absolute=absolute) if negate or absolute else source


def fold_modifiers(s: Selector, edge: Edge, type: Type) -> Node | None:
    """Reads a float's negation or magnitude, or an integer's complement, for free.

    An integer's negation is not folded: Gen would not wrap the lowest one as the IR does.
    """
    child = s.coverable(edge, ir.Opcode.SUB, ir.Opcode.ABS) if type.is_float else None
    if child is None or not s.uses(fold_modifiers):
        return None
    i = child.instruction
    is_modifier = i.opcode is ir.Opcode.ABS or i.sources[0] == negation_zero(i.type)
    return child if is_modifier and gen_type(i.type) is type else None


def _with_sign(value: Constant, type: Type, negate: bool, absolute: bool) -> Constant:
    if not type.is_float:
        return Constant((-value.bits if negate else value.bits) & value.family.mask, value.family)
    sign = 1 << value.family - 1
    bits = value.bits & ~sign if absolute else value.bits
    return Constant(bits ^ sign if negate else bits, value.family)


def word_type(number: int) -> Type | None:
    """The 16-bit type that holds it, if one does."""
    if -(1 << 15) <= number < 1 << 15:
        return Type.W
    return Type.UW if 0 <= number < 1 << 16 else None


class Extraction(NamedTuple):
    """An integer that is some bytes of another value, extended."""

    makers: tuple[Node, ...]  # the last reads that value
    type: Type
    offset: int = 0

    def read(self, s: Selector) -> Source:
        remark = f"fold_regions: a :{self.type.suffix} source is extended as it is read"
        for maker in self.makers:
            whole = s.cover(maker, remark)[0]
        return s.slice_of(whole).moved(self.offset).source(self.type, s.lanes)


def fold_regions(s: Selector, edge: Edge) -> Extraction | None:
    """Reads an extended integer, or a byte or word of a dword, through a region."""
    maker = s.coverable(edge, ir.Opcode.CVT, ir.Opcode.AND, ir.Opcode.SHR, ir.Opcode.ASR)
    return extraction_of(s, maker) if maker and s.uses(fold_regions) else None


def extraction_of(s: Selector, node: Node) -> Extraction | None:
    i = node.instruction
    if isinstance(i.sources[0], Constant):
        return None
    if i.opcode is ir.Opcode.CVT:
        narrow = resizes(i)
        is_extension = narrow and 1 < i.dst.family // narrow.family <= 4
        return Extraction((node,), gen_type(narrow)) if narrow and is_extension else None
    if (number := _dword_constant(node)) is None:
        return None
    if i.opcode is not ir.Opcode.AND:
        if number not in (16, 24):
            return None
        offset = number // 8
        return Extraction((node,), integer_type(4 - offset, i.opcode is ir.Opcode.ASR), offset)
    if (type := _MASKS.get(number)) is None:
        return None
    shift = s.coverable(node.sources[0], ir.Opcode.SHR, ir.Opcode.ASR)
    count = (_dword_constant(shift) if shift else None) or 0
    is_aligned = count in range(8 * type.size, 32, 8 * type.size)
    if shift and is_aligned and isinstance(shift.instruction.sources[0], Register):
        return Extraction((node, shift), type, count // 8)
    return Extraction((node,), type)


def _dword_constant(node: Node) -> int | None:
    last = node.instruction.sources[1]
    return last.bits if isinstance(last, Constant) and last.family is Family.DWORD else None


def unextended(s: Selector, edge: Edge, type: Type, read: Read) -> Operand:
    part = fold_regions(s, edge)
    return part.read(s) if part else read(edge, type)


def logic_sources(s: Selector, left: Edge, right: Edge, type: Type) -> tuple[Operand, Operand]:
    """On `and`, `or` and `xor`, the negate modifier flips all bits."""
    for edge, other in ((left, right), (right, left)) if s.uses(fold_modifiers) else ():
        child = s.coverable(edge, ir.Opcode.XOR)
        if child and is_complement(child) and isinstance(child.sources[0].value, Register):
            source = s.register(s.cover(child, "fold_modifiers: ~ is free")[0], type)
            return replace(source, negate=True), s.operand(other, type)
    return two_sources(s, left, right, type)


def is_complement(xor: Node) -> bool:
    mask = xor.sources[1].value
    return isinstance(mask, Constant) and mask.signed == -1


def two_sources(s: Selector, left: Edge, right: Edge, type: Type) -> tuple[Operand, Operand]:
    """For an operation on the values as `type` has them. Gen extends each source by its own type.

    One at most is narrow, so that a dword operation still runs as one.
    """
    if type not in (Type.D, Type.UD):
        return modified(s, left, type, s.register), modified(s, right, type, s.operand)
    for side, edge in ((1, right), (0, left)):
        part = fold_regions(s, edge)
        if part and (type.is_signed or not part.type.is_signed):
            if side:
                return s.register(left, type), part.read(s)
            return part.read(s), s.operand(right, type)
    return s.register(left, type), s.operand(right, type)
