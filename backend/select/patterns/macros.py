"""Division and square roots of doubles, by the hardware's math macros.

`math.invm` or `math.rsqtm` gives a first guess, and ten `madm`s refine it. Each one keeps
extra bits in one of the `mme` registers. For a lane whose guess is the result already, such as
that of a division by zero, the first instruction sets the flag and the rest is skipped.
"""

from dataclasses import replace
from typing import Any, NamedTuple

from backend.ir import opcodes as ir
from backend.ir import types as ir_types
from backend.ir.values import Constant, Value, constant
from backend.isa.instruction import Condition, Label
from backend.isa.opcodes import MathFunction, Opcode
from backend.isa.operands import NO_MACRO_REGISTER, Destination, Source, macro_region
from backend.isa.types import Type
from backend.select.dag import Edge, Node
from backend.select.selector import Guard, Patterns, Selector, immediate, of_type
from backend.select.slices import RegisterSlice

MACROS = Patterns()


class _Madm(NamedTuple):
    """result = addend + first * second. A term is a number, a source or an earlier result."""

    result: str
    mme: int
    addend: str | float
    first: str | float
    second: str


# The sources are a and b, and the guess is y0, with mme0. A leading "-" negates.
_DIVISION = (
    _Madm("q0", 1, 0.0, "a", "y0"),
    _Madm("e0", 2, 1.0, "-b", "y0"),
    _Madm("r0", 3, "a", "-b", "q0"),
    _Madm("y1", 4, "y0", "e0", "y0"),
    _Madm("e1", 5, 1.0, "-b", "y1"),
    _Madm("y2", 6, "y0", "e0", "y1"),
    _Madm("q1", 7, "q0", "r0", "y1"),
    _Madm("y3", 0, "y1", "y2", "e1"),
    _Madm("r1", 1, "a", "-b", "q1"),
    _Madm("y0", NO_MACRO_REGISTER, "q1", "r1", "y3"),
)
_ROOT = (
    _Madm("h0", 1, 0.0, 0.5, "y0"),
    _Madm("s0", 2, 0.0, "a", "y0"),
    _Madm("d", 3, 0.5, "-s0", "h0"),
    _Madm("t", 5, 1.0, 1.5, "d"),
    _Madm("ds", 6, 0.0, "d", "s0"),
    _Madm("dh", 7, 0.0, "d", "h0"),
    _Madm("s1", 6, "s0", "t", "ds"),
    _Madm("h1", 5, "h0", "t", "dh"),
    _Madm("r", 1, "a", "-s1", "s1"),
    _Madm("y0", NO_MACRO_REGISTER, "s1", "r", "h1"),
)
_MACROS = {
    ir.Opcode.DIV: (MathFunction.INVM, _DIVISION),
    ir.Opcode.SQR: (MathFunction.RSQTM, _ROOT),
}

Terms = dict[str | float, tuple[RegisterSlice, int]]  # each with its macro register


@MACROS.on(*_MACROS, when=of_type(ir_types.Type.DOUBLE), optional=True)
def math_macro(s: Selector, node: Node) -> None:
    """Divides doubles and takes their roots by invm, rsqtm and madm, not by the library."""
    function, madms = _MACROS[node.instruction.opcode]
    lanes = max(s.lanes, s.target.macro_lanes)  # a uniform value fills them too
    values: dict[str | float, Value] = dict(zip("ab", node.instruction.sources, strict=False))
    numbers = (term for madm in madms for term in madm[2:] if isinstance(term, float))
    values |= {number: constant(number, ir_types.Type.DOUBLE) for number in numbers}
    constants = {name: _filled(s, x) for name, x in values.items() if isinstance(x, Constant)}
    edges = zip("ab", node.sources, strict=False)
    sources = {name: _packed(s, edge, lanes) for name, edge in edges if name not in constants}
    slice = s.slices[node.instruction.dst]
    result = slice
    if not _is_packed(slice) or any(slice.register is each.register for each in sources.values()):
        result = s.new.shaped(Type.DF.size, lanes)
    for first in range(0, lanes, s.target.macro_lanes):
        parts = {name: each.moved(first * Type.DF.size) for name, each in sources.items()}
        terms: Terms = {name: (at, NO_MACRO_REGISTER) for name, at in (constants | parts).items()}
        terms["y0"] = result.moved(first * Type.DF.size), 0
        _emit_macro(s, function, madms, terms, first)
    if result is not slice:
        reason = "a macro needs packed registers, apart from its sources"
        s.emit(Opcode.MOV, s.result(Type.DF), result.source(Type.DF, s.lanes), reason=reason)


def _is_packed(slice: RegisterSlice) -> bool:
    return slice.pitch == Type.DF.size and slice.offset % slice.target.grf_bytes == 0


def _packed(s: Selector, edge: Edge, lanes: int) -> RegisterSlice:
    source = s.register(edge, Type.DF)
    if _is_packed(slice := s.slice_of(edge)):
        return slice
    copy = s.new.shaped(Type.DF.size, lanes)
    fields = {"exec_size": lanes, "no_mask": s.lanes == 1}
    reason = "a macro reads an element for each lane"
    s.emit(Opcode.MOV, copy.destination(Type.DF), source, **fields, reason=reason)
    return copy


def _filled(s: Selector, number: Constant) -> RegisterSlice:
    """A macro takes no immediate, and no scalar."""
    return s.constant_slice(immediate(number.bits, Type.DF), s.target.macro_lanes)


def _emit_macro(
    s: Selector, function: MathFunction, madms: tuple[_Madm, ...], terms: Terms, first: int
) -> None:
    def read(term: str | float) -> Source:
        is_negated = isinstance(term, str) and term.startswith("-")
        slice, mme = terms[term.removeprefix("-") if isinstance(term, str) else term]
        source = slice.source(Type.DF, s.target.macro_lanes)
        return replace(source, region=macro_region(Type.DF), negate=is_negated, macro_register=mme)

    def written(name: str, mme: int) -> Destination:
        slice = (
            terms[name][0] if name in terms else s.new.shaped(Type.DF.size, s.target.macro_lanes)
        )
        terms[name] = slice, mme
        return replace(slice.destination(Type.DF), macro_register=mme)

    is_done = Guard(s.new_flag())
    number = next(s.new.numbers)
    done = Label(f"DONE{number}")
    after = Label(f"NEXT{number}")
    channels: dict[str, Any] = {"exec_size": s.target.macro_lanes, "channel_offset": first}
    channels["no_mask"] = s.lanes == 1
    sources = [read(name) for name in "ab" if name in terms]
    early_out = {"function": function, "condition": Condition.EARLY_OUT, "flag": is_done.flag}
    s.emit(Opcode.MATH, written("y0", 0), *sources, **channels, **early_out)
    if s.lanes == 1:
        s.emit(Opcode.JMPI, None, jip=done, **is_done.fields())
    else:
        s.emit(Opcode.IF, None, jip=done, uip=done, **channels, **is_done.opposite().fields())
    for result, mme, *factors in madms:
        sources = [*map(read, factors)]
        reason = "{} = {} + {} * {}".format("result" if result == "y0" else result, *factors)
        s.emit(Opcode.MADM, written(result, mme), *sources, **channels, reason=reason)
    s.code.append(done)
    if s.lanes > 1:
        s.emit(Opcode.ENDIF, None, jip=after, **channels)
        s.code.append(after)
