"""Patterns for integer and float arithmetic."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from backend.base.provenance import Refusal, nearest_among
from backend.ir import opcodes as ir
from backend.ir.function import FusingObstacle
from backend.ir.instruction import Instruction as IrInstruction
from backend.ir.types import Family
from backend.ir.values import Constant, Register, negation_zero
from backend.isa.instruction import Condition, Instruction
from backend.isa.opcodes import MathFunction, Opcode
from backend.isa.operands import Region, Source
from backend.isa.types import Type, integer_type
from backend.select.dag import Edge, Node
from backend.select.folding import (
    Read,
    fold_regions,
    is_complement,
    logic_sources,
    modified,
    two_sources,
    unextended,
)
from backend.select.legalize import max_qword_lanes
from backend.select.selector import Operand, Patterns, Selector, gen_type

ARITHMETIC = Patterns()

_BINARY = {
    ir.Opcode.MUL: Opcode.MUL,
    ir.Opcode.AND: Opcode.AND,
    ir.Opcode.OR: Opcode.OR,
    ir.Opcode.XOR: Opcode.XOR,
}
_SHIFTS = {ir.Opcode.SHL: Opcode.SHL, ir.Opcode.SHR: Opcode.SHR, ir.Opcode.ASR: Opcode.ASR}
_UNARY = {
    ir.Opcode.RNDD: Opcode.RNDD,
    ir.Opcode.RNDE: Opcode.RNDE,
    ir.Opcode.RNDU: Opcode.RNDU,
    ir.Opcode.RNDZ: Opcode.RNDZ,
    ir.Opcode.BFREV: Opcode.BFREV,
    ir.Opcode.CBIT: Opcode.CBIT,
    ir.Opcode.FBL: Opcode.FBL,
    ir.Opcode.LZD: Opcode.LZD,
}
_FLOAT_MATH = {
    ir.Opcode.DIV: MathFunction.FDIV,
    ir.Opcode.SQR: MathFunction.SQT,
    ir.Opcode.RSQ: MathFunction.RSQT,
    ir.Opcode.RCP: MathFunction.INV,
    ir.Opcode.SIN: MathFunction.SIN,
    ir.Opcode.COS: MathFunction.COS,
    ir.Opcode.LOG: MathFunction.LOG,
    ir.Opcode.EXP: MathFunction.EXP,
    ir.Opcode.POW: MathFunction.POW,
}
_INTEGER_MATH = {ir.Opcode.DIV: MathFunction.IQOT, ir.Opcode.REM: MathFunction.IREM}

_IN_ANOTHER_BLOCK = "no mad, since the product is made in another block, across a branch or a loop"
_IN_PAIRS = "on this target a mad on halves obeys the mask only in pairs of lanes"
_OTHER_PRODUCT = "no mad, since its sum took in the other product, and a mad holds only one"


def _is_sum(node: Node) -> bool:
    return node.instruction.opcode in (ir.Opcode.ADD, ir.Opcode.SUB)


def _may_fuse(node: Node) -> bool:
    return node.instruction.fusable and _is_sum(node)


def broadcast_double(s: Selector, copies: dict[Operand, Source], edge: Edge, type: Type) -> Source:
    """A source for a `mad` on several doubles. One copy of a scalar serves both halves of it."""
    operand = s.only_operand(edge, type)
    if isinstance(operand, Source) and not operand.region.is_scalar:
        return s.packed(operand)
    if operand not in copies:
        lanes = max_qword_lanes(s.target)
        copy = s.new.shaped(type.size, lanes)
        reason = (
            "mad cannot give one double to all its lanes, since replication works only up to "
            "32 bits, so this makes a copy for each"
        )
        s.emit_workaround(
            broadcast_double.__name__,
            reason,
            Instruction(Opcode.MOV, lanes, copy.destination(type), (operand,), no_mask=True),
        )
        copies[operand] = copy.source(type, lanes)
        if s.lanes > lanes:
            copies[operand] = replace(copies[operand], region=Region(0, lanes, 1))
    return copies[operand]


def _align1_sources(s: Selector, type: Type, terms: list[tuple[Edge, bool]]) -> list[Operand]:
    """Either the addend or the second factor may be an immediate of 16 bits."""
    addend, *factors = terms
    factors.sort(key=lambda term: isinstance(term[0].value, Constant))
    reads: list[Read] = [s.register] * 3
    if type is Type.HF:
        reads[0 if isinstance(addend[0].value, Constant) else 2] = s.operand
    pairs = zip((addend, *factors), reads, strict=True)
    return [modified(s, edge, type, read, negate) for (edge, negate), read in pairs]


def _emit_mad(s: Selector, type: Type, terms: list[tuple[Edge, bool]]) -> None:
    """The addend and the two factors, each with whether to negate it."""
    if s.target.has_align1_ternary:
        s.emit(Opcode.MAD, s.result(type), *_align1_sources(s, type, terms))
        return
    if type is Type.DF and s.lanes > 1:
        read = partial(broadcast_double, s, {})
        sources = [modified(s, edge, type, read, negate) for edge, negate in terms]
    else:
        sources = [s.packed(modified(s, edge, type, s.register, negate)) for edge, negate in terms]
    dst = s.result(type)
    is_paired = _is_masked_in_pairs(s, type)
    if dst.stride == 1 and not is_paired:
        s.emit(Opcode.MAD, dst, *sources)
        return
    packed = s.temporary(type)
    s.emit(Opcode.MAD, packed.destination(type), *sources, no_mask=is_paired or s.lanes == 1)
    reason = _IN_PAIRS if is_paired else "mad writes with no stride"
    s.emit(Opcode.MOV, dst, packed.source(type, s.lanes), reason=reason)


def _is_masked_in_pairs(s: Selector, type: Type) -> bool:
    return type is Type.HF and s.lanes > 1 and s.target.masks_halves_in_pairs


def _might_be_mad(s: Selector, node: Node) -> bool:
    if s.target.has_align1_ternary and not node.instruction.type.is_float:
        return False  # `fuse_integer_product` has had its turn
    from_elsewhere = (edge.value for edge in node.sources if edge.writer is None)
    reads_far_product = node.instruction.type.is_float and not s.products.isdisjoint(from_elsewhere)
    return reads_far_product or bool(products_read(node))


@ARITHMETIC.on(ir.Opcode.ADD, ir.Opcode.SUB, when=_might_be_mad, optional=True)
def fuse_multiply_add(s: Selector, node: Node) -> str | None:
    """Makes one mad of a product and a sum.

    a*b + c, and with a free negation a*b - c and c - a*b. On Gen the addend comes first.
    """
    type = gen_type(node.instruction.type)
    subtracts = node.instruction.opcode is ir.Opcode.SUB
    if not type.is_float:
        return f"{s.target.name.capitalize()} has no integer mad"
    products = products_read(node)
    obstacles = {side: _obstacles(s, node, side) for side in products}
    side = next((side for side, obstacle in obstacles.items() if not obstacle), None)
    for other, product in products.items():
        if other != side:
            reason = _refusal(obstacles[other]) if side is None else _OTHER_PRODUCT
            product.refusals.append(Refusal("fuse_multiply_add", reason))
    if side is None:
        return next(map(_refusal, obstacles.values()), _IN_ANOTHER_BLOCK)
    first, second = s.cover(products[side])
    addend = (node.sources[1 - side], subtracts and side == 0)
    _emit_mad(s, type, [addend, (first, subtracts and side == 1), (second, False)])
    return None


def products_read(node: Node) -> dict[int, Node]:
    """By the number of the source."""
    writers = ((side, edge.writer) for side, edge in enumerate(node.sources))
    return {side: w for side, w in writers if w and w.instruction.opcode is ir.Opcode.MUL}


def _obstacles(s: Selector, node: Node, side: int) -> list[FusingObstacle]:
    """All that keeps this product out of the sum."""
    product = node.sources[side].writer
    assert product is not None
    obstacles = []
    is_allowed = node.instruction.fusable and product.instruction.fusable
    if not is_allowed:
        obstacles.append(_missing_permission(s, node.instruction, product.instruction))
    if gen_type(node.instruction.type) is Type.HF and s.lanes == 1 and s.target.has_align16:
        obstacles.append(FusingObstacle("mad cannot write one half alone"))
    if _is_masked_in_pairs(s, gen_type(node.instruction.type)):
        obstacles.append(FusingObstacle(_IN_PAIRS))
    # A sum that only lacks the same permission is no obstacle of its own.
    others = (each for each in product.users if not (_may_fuse if is_allowed else _is_sum)(each))
    if other := next(others, None):
        obstacles.append(_other_use(other.instruction.origin.at_line))
    elif product.escapes:
        obstacles.append(_other_use(" in another block or round of the loop"))
    if not s.coverable(node.sources[side], ir.Opcode.MUL):
        obstacles.append(FusingObstacle("a factor is overwritten between the product and the sum"))
    return obstacles


def _other_use(place: str) -> FusingObstacle:
    return FusingObstacle(f"the product has another use{place}, which needs the mul anyway")


def _missing_permission(s: Selector, *pair: IrInstruction) -> FusingObstacle:
    """What the source could change helps only with the source's own arithmetic."""
    causes = s.function.why_unfusable
    obstacle = FusingObstacle()
    for origin in (each.origin for each in pair if not each.fusable):
        if origin.builtin:
            return FusingObstacle(f"the builtin {origin.builtin} keeps the rounding of its step")
        statement = next(nearest_among(origin, causes), None)
        if statement is None:
            return FusingObstacle()
        obstacle = causes[statement]
    return obstacle


def _refusal(obstacles: Sequence[FusingObstacle]) -> str:
    """A remedy is given only if it removes the one obstacle."""
    text = "no mad, since " + "; and since ".join(each.cause for each in obstacles)
    remedies = [each.remedy for each in obstacles if each.remedy]
    if not remedies:
        return text
    if len(obstacles) > 1:
        return f"{text}. A build option alone would not make one"
    return f"{text}. To get one, {remedies[0]}"


@ARITHMETIC.on(ir.Opcode.MAD)
def multiply_add(s: Selector, node: Node) -> None:
    first, second, addend = node.sources
    _emit_mad(s, gen_type(node.instruction.type), [(e, False) for e in (addend, first, second)])


def _subtracts_from_zero(_: Selector, node: Node) -> bool:
    return node.sources[0].value == negation_zero(node.instruction.type)


@ARITHMETIC.on(ir.Opcode.SUB, when=_subtracts_from_zero)
def negate(s: Selector, node: Node) -> None:
    type = _wrapping_type(node)
    s.emit(Opcode.MOV, s.result(type), modified(s, node.sources[1], type, s.only_operand, True))


def _wrapping_type(node: Node) -> Type:
    """Signedness cannot change the result, and only a signed source can be negated."""
    type = gen_type(node.instruction.type)
    return type if type.is_float else integer_type(type.size, signed=True)


@ARITHMETIC.on(ir.Opcode.ADD, ir.Opcode.SUB)
def add(s: Selector, node: Node) -> None:
    """Gen has no subtraction: it negates a source."""
    type = _wrapping_type(node)
    terms = [(node.sources[0], False), (node.sources[1], node.instruction.opcode is ir.Opcode.SUB)]
    terms.sort(key=lambda term: isinstance(term[0].value, Constant))
    sources = [
        modified(s, edge, type, read, negated)
        if negated or type.is_float
        else unextended(s, edge, type, read)
        for (edge, negated), read in zip(terms, (s.register, s.operand), strict=True)
    ]
    s.emit(Opcode.ADD, s.result(type), *sources)


@ARITHMETIC.on(ir.Opcode.ADDSAT)
def saturating_add(s: Selector, node: Node) -> None:
    type = gen_type(node.instruction.type)
    left, right = node.sources
    dst = s.result(type)
    s.emit(Opcode.ADD, dst, s.register(left, type), s.operand(right, type), saturate=True)


@ARITHMETIC.on(ir.Opcode.XOR, when=lambda _, node: is_complement(node))
def complement(s: Selector, node: Node) -> None:
    type = gen_type(node.instruction.type)
    value = node.sources[0]
    s.emit(Opcode.NOT, s.result(type), s.register(value, type))


@ARITHMETIC.on(*_BINARY)
def binary(s: Selector, node: Node) -> None:
    type = _wrapping_type(node)
    left, right = node.sources
    if node.instruction.opcode is ir.Opcode.MUL and type is Type.W:
        sources = unextended(s, left, type, s.register), unextended(s, right, type, s.operand)
    elif node.instruction.opcode is ir.Opcode.MUL:  # whose narrow factor may not come first
        sources = modified(s, left, type, s.register), modified(s, right, type, s.operand)
    else:
        sources = logic_sources(s, left, right, type)
    s.emit(_BINARY[node.instruction.opcode], s.result(type), *sources)


@ARITHMETIC.on(*_SHIFTS)
def shift(s: Selector, node: Node) -> None:
    opcode = _SHIFTS[node.instruction.opcode]
    value, count = node.sources
    type = integer_type(node.instruction.type.family.size, signed=opcode is not Opcode.SHR)
    # A byte or word cannot stand for a qword: the count would be cut to five bits.
    part = fold_regions(s, value) if opcode is Opcode.SHL else None
    if part and (type.size == 4 or part.type.size == 4) and type.size >= 4:
        shifted = part.read(s)
    else:
        shifted = s.register(value, type)
    if node.instruction.type.family is Family.QWORD and isinstance(count.value, Register):
        amount: Operand = s.register(count, Type.UD)
    else:
        amount = s.operand(count, type)
    s.emit(opcode, s.result(type), shifted, amount)


@ARITHMETIC.on(ir.Opcode.MIN, ir.Opcode.MAX)
def minimum_or_maximum(s: Selector, node: Node) -> None:
    type = gen_type(node.instruction.type)
    left, right = node.sources
    condition = Condition.LT if node.instruction.opcode is ir.Opcode.MIN else Condition.GE
    sources = two_sources(s, left, right, type)
    s.emit(Opcode.SEL, s.result(type), *sources, condition=condition, flag=s.new_flag())


@ARITHMETIC.on(ir.Opcode.ABS)
def absolute_value(s: Selector, node: Node) -> None:
    type = _wrapping_type(node)
    source = s.register(node.sources[0], type)
    s.emit(Opcode.MOV, s.result(type), replace(source, absolute=True))


@ARITHMETIC.on(*_UNARY)
def unary(s: Selector, node: Node) -> None:
    type = Type.F if node.instruction.type.is_float else Type.UD
    source = modified(s, node.sources[0], type, s.register)
    s.emit(_UNARY[node.instruction.opcode], s.result(type), source)


@ARITHMETIC.on(*_FLOAT_MATH | _INTEGER_MATH)
def extended_math(s: Selector, node: Node) -> str | None:
    type = gen_type(node.instruction.type)
    function = (_FLOAT_MATH if type.is_float else _INTEGER_MATH).get(node.instruction.opcode)
    if function is None or type.size != 4:
        return "the math unit lacks this function for this type"
    sources = [s.packed(modified(s, edge, type, s.register)) for edge in node.sources]
    s.emit(Opcode.MATH, s.result(type), *sources, function=function)
    return None
