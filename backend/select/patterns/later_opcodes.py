"""Patterns for what came after Gen9: integer `mad`, `rol`, `add3` and `bfn`."""

import itertools
import operator
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

from backend.base.provenance import Refusal
from backend.ir import opcodes as ir
from backend.ir.types import Family
from backend.ir.values import Constant, Register
from backend.isa.instruction import TruthTable
from backend.isa.opcodes import Opcode
from backend.isa.operands import Immediate, Source
from backend.isa.truth_tables import ALL_ONES, SOURCE_TABLES
from backend.isa.types import Type
from backend.select.dag import Edge, Node
from backend.select.folding import extraction_of, fold_regions, is_complement, word_type
from backend.select.patterns.products import accumulator_lanes, emit_product_by_words, on_dwords
from backend.select.patterns.shortcuts import counted_mask, is_number_of_mask
from backend.select.selector import Operand, Patterns, Precondition, Selector, immediate

LATER_OPCODES = Patterns()

_SUMS = (ir.Opcode.ADD, ir.Opcode.SUB)
_BITWISE = {ir.Opcode.AND: operator.and_, ir.Opcode.OR: operator.or_, ir.Opcode.XOR: operator.xor}
_DWORD_BITS = 32
_MAX_WORD_SHIFT = 15
_MAX_LOGIC_DEPTH = 3

_TESTED = "the result is also compared with zero, which a plain add does for free"
_NO_ROOM = "three sources have room for one constant, of 16 bits"


def _reads(opcode: Opcode, *made_by: ir.Opcode) -> Precondition:
    """The target has the opcode, and this block makes a source of the dword in such a way."""

    def applies(s: Selector, node: Node) -> bool:
        if not (s.target.has_align1_ternary and opcode in s.target.opcodes and on_dwords(s, node)):
            return False
        is_bool = node.instruction.dst.family is Family.BOOL
        return not is_bool and any(s.coverable(edge, *made_by) for edge in node.sources)

    return applies


def _word_immediate(s: Selector, number: int) -> Immediate | None:
    type = word_type(number)
    return immediate(number, type) if type and s.uses(Selector.fold_immediates) else None


class _Term(NamedTuple):
    edge: Edge
    is_negated: bool

    @property
    def constant(self) -> int | None:
        value = self.edge.value
        if not isinstance(value, Constant):
            return None
        return -value.signed if self.is_negated else value.signed


def _terms_of(total: Node, is_negated: bool = False) -> list[_Term]:
    subtracts = total.instruction.opcode is ir.Opcode.SUB
    return [_Term(total.sources[0], is_negated), _Term(total.sources[1], is_negated != subtracts)]


def _summand(s: Selector, term: _Term) -> Operand:
    """Any constant must fit an immediate."""
    if term.constant is not None:
        word = _word_immediate(s, term.constant)
        assert word is not None
        return word
    choice = s.coverable(term.edge, ir.Opcode.SEL)
    if choice and is_number_of_mask(choice):
        return counted_mask(s, choice, term.is_negated)
    if term.is_negated:
        return replace(s.register(term.edge, Type.D), negate=True)
    return _word_or_dword(s, term.edge)


def _have_room(s: Selector, *constants: int | None) -> bool:
    present = [each for each in constants if each is not None]
    return len(present) <= 1 and all(_word_immediate(s, each) for each in present)


def _constant_factor(product: Node, is_negated: bool) -> int | None:
    """A shift by n is a product with 2 to the n."""
    value = product.sources[1].value
    if not isinstance(value, Constant):
        return None
    is_shift = product.instruction.opcode is ir.Opcode.SHL
    factor = 1 << min(value.bits, _DWORD_BITS) if is_shift else value.signed
    return -factor if is_negated else factor


def _why_no_mad(s: Selector, node: Node, product: Node, term: _Term, addend: _Term) -> str | None:
    factor = _constant_factor(product, term.is_negated)
    is_word = factor is not None and word_type(factor) is not None
    if product.instruction.opcode is ir.Opcode.SHL and not is_word:
        return f"the shift is not by a constant of up to {_MAX_WORD_SHIFT}"
    if not product.serves_only(node):
        return "the product has another use, which needs its own instruction anyway"
    if node.test:
        return _TESTED
    if s.slices.lanes(product.instruction.dst) < s.lanes:
        return "the product is uniform, so one lane computes it"
    if term.is_negated and not is_word:
        return "the product is subtracted, and an integer mad cannot negate a factor"
    if not _have_room(s, addend.constant, factor if is_word else None):
        return _NO_ROOM
    has_word = is_word or any(fold_regions(s, edge) for edge in product.sources)
    if not has_word and s.lanes <= accumulator_lanes(s):
        return "neither factor is known to fit 16 bits, and the accumulator does as well"
    return None


@LATER_OPCODES.on(*_SUMS, when=_reads(Opcode.MAD, ir.Opcode.MUL, ir.Opcode.SHL), optional=True)
def fuse_integer_product(s: Selector, node: Node) -> str | None:
    """Makes one mad of an integer sum and a product or shift, from Gen11 on."""
    reason = None
    for term, addend in itertools.permutations(_terms_of(node)):
        product = s.coverable(term.edge, ir.Opcode.MUL, ir.Opcode.SHL)
        if product is None:
            continue
        reason = _why_no_mad(s, node, product, term, addend)
        if reason is None:
            _emit_integer_mad(s, product, _constant_factor(product, term.is_negated), addend)
            return None
        product.refusals.append(Refusal(fuse_integer_product.__name__, reason))
    return reason


def _emit_integer_mad(s: Selector, product: Node, factor: int | None, addend: _Term) -> None:
    """mad multiplies a dword in src1 by a word in src2."""
    is_shift = product.instruction.opcode is ir.Opcode.SHL
    wide, narrow = s.cover(product, f"the shift is a product with {factor}" if is_shift else "")
    first = _summand(s, addend)
    word: Operand | None = None if factor is None else _word_immediate(s, factor)
    if word is None and fold_regions(s, wide):
        wide, narrow = narrow, wide
    if word is None and (part := fold_regions(s, narrow)):
        word = part.read(s)
    if word:
        s.emit(Opcode.MAD, s.result(Type.D), first, _word_or_dword(s, wide), word)
    else:
        emit_product_by_words(s, wide, narrow, first)


def _word_or_dword(s: Selector, edge: Edge) -> Source:
    """Three sources take no bytes."""
    part = fold_regions(s, edge)
    return part.read(s) if part and part.type.size == 2 else s.register(edge, Type.D)


def _suits_last_source(operand: Operand) -> tuple[bool, bool]:
    """src2 may be an immediate or a scalar, and must otherwise lie as the destination does."""
    if isinstance(operand, Immediate):
        return True, True
    return False, operand.region.is_scalar or (operand.region.is_packed and operand.type.size == 4)


@LATER_OPCODES.on(*_SUMS, when=_reads(Opcode.ADD3, *_SUMS), optional=True)
def add_three(s: Selector, node: Node) -> str | None:
    """Makes one add3 of two integer sums, from Xe-HPG on."""
    if node.test:
        return _TESTED
    reason = None
    for term, other in itertools.permutations(_terms_of(node)):
        inner = s.coverable(term.edge, *_SUMS)
        if inner is None:
            continue
        terms = [*_terms_of(inner, term.is_negated), other]
        if not inner.serves_only(node):
            reason = "the first sum has another use, which needs its own add anyway"
        elif not _have_room(s, *(each.constant for each in terms)):
            reason = _NO_ROOM
        else:
            s.cover(inner)
            sources = sorted((_summand(s, each) for each in terms), key=_suits_last_source)
            s.emit(Opcode.ADD3, s.result(Type.D), *sources)
            return None
    return reason


def _number(edge: Edge) -> int | None:
    return edge.value.bits if isinstance(edge.value, Constant) else None


def _completes_count(s: Selector, rest: Edge, count: Edge) -> bool:
    """Whether `rest` is 31 - count."""
    maker = s.coverable(rest, ir.Opcode.SUB)
    if maker is None:
        return False
    return _number(maker.sources[0]) == _DWORD_BITS - 1 and maker.sources[1] is count


def _rotation(s: Selector, ahead: Node, back: Node) -> list[Node] | None:
    """The nodes that rotate by the count of `ahead`, with `back` bringing in the lost bits."""
    value, count = ahead.sources
    shifted, rest = back.sources
    first, second = _number(count), _number(rest)
    if shifted is value and first and second and first + second == _DWORD_BITS:
        return [ahead, back]
    # A shift by 32 is undefined, so a count that is not known goes back by 1 and then 31 - count.
    step = s.coverable(shifted, back.instruction.opcode)
    if step is None or step.sources[0] is not value or _number(step.sources[1]) != 1:
        return None
    is_known = first is not None and second is not None and first + second == _DWORD_BITS - 1
    return [ahead, back, step] if is_known or _completes_count(s, rest, count) else None


def _joins_opposite_shifts(s: Selector, node: Node) -> bool:
    if Opcode.ROL not in s.target.opcodes or node.instruction.dst.family is not Family.DWORD:
        return False
    shifts = (s.coverable(edge, ir.Opcode.SHL, ir.Opcode.SHR) for edge in node.sources)
    return {each.instruction.opcode for each in shifts if each} == {ir.Opcode.SHL, ir.Opcode.SHR}


@LATER_OPCODES.on(ir.Opcode.OR, when=_joins_opposite_shifts, optional=True)
def rotate(s: Selector, node: Node) -> str | None:
    """Makes one rol or ror of two opposite shifts of a dword, from Gen11 on."""
    shifts = [edge.writer for edge in node.sources if edge.writer]
    shifts.sort(key=lambda shift: shift.instruction.opcode is ir.Opcode.SHR)
    for ahead, back in itertools.permutations(shifts):
        makers = _rotation(s, ahead, back)
        if makers is None:
            continue
        if node.test:
            return "the result is also compared with zero, which `or` does for free"
        value, count = ahead.sources
        mask = s.coverable(count, ir.Opcode.AND)
        if mask and _number(mask.sources[1]) == _DWORD_BITS - 1:
            count = s.cover(mask, "a rotation looks only at five bits of its count")[0]
        for maker in makers:
            s.cover(maker)
        opcode = Opcode.ROL if ahead.instruction.opcode is ir.Opcode.SHL else Opcode.ROR
        s.emit(opcode, s.result(Type.UD), s.register(value, Type.UD), s.operand(count, Type.UD))
        return None
    return "the shifts are not of one value, by counts that add up to 32"


class _BitFunction(NamedTuple):
    """A tree of bitwise operations on at most three values."""

    leaves: tuple[Edge, ...]
    makers: tuple[Node, ...]
    table: Callable[[Mapping[Edge, int]], int]  # from those of the leaves

    @property
    def instructions(self) -> int:
        """That it would take without `bfn`. A complement is then a free modifier."""
        return sum(not _is_not(maker) for maker in self.makers)


def _is_not(node: Node) -> bool:
    return node.instruction.opcode is ir.Opcode.XOR and is_complement(node)


def _trees_at(s: Selector, node: Node, depth: int) -> Iterator[_BitFunction]:
    if _is_not(node):
        for tree in _trees_for(s, node.sources[0], node, depth):
            yield _complemented(node, tree)
        return
    left, right = (_trees_for(s, edge, node, depth + 1) for edge in node.sources)
    for first, second in itertools.product(left, right):
        tree = _joined(node, first, second)
        if len(tree.leaves) <= len(SOURCE_TABLES):
            yield tree


def _trees_for(s: Selector, edge: Edge, user: Node, depth: int) -> Iterator[_BitFunction]:
    if isinstance(edge.value, Register) or _word_immediate(s, edge.value.bits):
        yield _BitFunction((edge,), (), lambda tables: tables[edge])
    child = s.coverable(edge, *_BITWISE)
    if child is None or depth >= _MAX_LOGIC_DEPTH or extraction_of(s, child):
        return
    if child.serves_only(user) or (_is_not(child) and not _is_not(user)):
        yield from _trees_at(s, child, depth)


def _complemented(node: Node, tree: _BitFunction) -> _BitFunction:
    return _BitFunction(tree.leaves, (node, *tree.makers), lambda at: ALL_ONES ^ tree.table(at))


def _joined(node: Node, first: _BitFunction, second: _BitFunction) -> _BitFunction:
    combine = _BITWISE[node.instruction.opcode]
    return _BitFunction(
        tuple(dict.fromkeys(first.leaves + second.leaves)),
        (node, *first.makers, *second.makers),
        lambda at: combine(first.table(at), second.table(at)),
    )


@LATER_OPCODES.on(*_BITWISE, when=_reads(Opcode.BFN, *_BITWISE), optional=True)
def combine_bits(s: Selector, node: Node) -> str | None:
    """Makes one bfn of several bitwise operations on three values, from Xe-HPG on."""
    if node.test:
        return "the result is also compared with zero, which a plain operation does for free"
    trees = [tree for tree in _trees_at(s, node, 0) if _have_room(s, *map(_number, tree.leaves))]
    best = max(trees, key=lambda tree: (tree.instructions, len(tree.makers)), default=None)
    if best is None or best.instructions + _is_not(node) < 2:
        return "no other operation serves this one alone and keeps it to three sources"
    for maker in best.makers[1:]:
        s.cover(maker)
    operands = {edge: _bits_of(s, edge) for edge in best.leaves}
    leaves = sorted(operands, key=lambda edge: _suits_last_source(operands[edge]))
    leaves = [leaves[0]] * (len(SOURCE_TABLES) - len(leaves)) + leaves
    table = TruthTable(best.table(dict(zip(leaves, SOURCE_TABLES.values(), strict=True))))
    s.emit(Opcode.BFN, s.result(Type.UD), *(operands[edge] for edge in leaves), subfunction=table)
    return None


def _bits_of(s: Selector, edge: Edge) -> Operand:
    number = _number(edge)
    return s.register(edge, Type.UD) if number is None else immediate(number, Type.UW)
