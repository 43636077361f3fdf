"""Mnemonics that people try and Gen lacks, with what to write instead."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from backend.isa.instruction import Condition, Instruction
from backend.isa.literals import immediate_width, is_scalar_float
from backend.isa.opcodes import MathFunction
from backend.isa.operands import Flag, Immediate, Source
from backend.isa.targets import Target
from backend.isa.types import integer_type

INSTEAD = ". Write: "  # in an error, what stands before the line to write

_Rewrite = Callable[[Instruction], Instruction | None]

_INSTEAD_OF = {
    MathFunction.FDIV: "multiply by math.inv of the divisor",
    MathFunction.POW: "take math.log, multiply, and take math.exp",
    MathFunction.IQOT: "divide as floats with math.inv, and correct the result",
    MathFunction.IREM: "divide as floats with math.inv, multiply back and subtract",
}


class Substitute(NamedTuple):
    """The user's line is read as `mnemonic`, and `rewrite` then gives it the meaning wanted.

    Without a mnemonic, or if the rewrite gives None, no one line does the same.
    """

    advice: str
    mnemonic: str = ""
    rewrite: _Rewrite = lambda instruction: instruction

    def advice_for(self, target: Target) -> str:
        """With a word on each function that the advice names and the target lacks."""
        clauses = [self.advice]
        for function, instead in _INSTEAD_OF.items():
            name = f"math.{function.mnemonic}"
            if name in self.advice and function not in target.math_functions:
                clauses.append(f"{target.name} has no {name}, so {instead}")
        return "; ".join(clauses)


def _negated(source: Source | Immediate) -> Source | Immediate | None:
    if isinstance(source, Source):
        return replace(source, negate=not source.negate)
    if source.type.is_vector or source.relocation:
        return None
    sign = 1 << immediate_width(source.type) - 1
    if is_scalar_float(source.type):
        return replace(source, bits=source.bits ^ sign)
    does_fit = source.bits != sign if source.type.is_signed else source.bits <= sign
    if not does_fit:
        return None
    return Immediate(-source.bits % (2 * sign), integer_type(source.type.size, signed=True))


def _negate_last(instruction: Instruction) -> Instruction | None:
    *others, last = instruction.sources
    negated = _negated(last)
    return replace(instruction, sources=(*others, negated)) if negated else None


def _take_absolute(instruction: Instruction) -> Instruction | None:
    source = instruction.sources[0]
    if isinstance(source, Immediate):
        return None
    return replace(instruction, sources=(replace(source, absolute=True, negate=False),))


def _select(condition: Condition) -> _Rewrite:
    def rewrite(instruction: Instruction) -> Instruction | None:
        if instruction.predicate or instruction.condition:
            return None
        return replace(instruction, condition=condition, flag=Flag(0))

    return rewrite


def _addend_first(instruction: Instruction) -> Instruction:
    left, right, addend = instruction.sources
    return replace(instruction, sources=(addend, left, right))


def _divide(instruction: Instruction) -> Instruction:
    is_float = any(source.type.is_float for source in instruction.sources)
    return replace(instruction, function=MathFunction.FDIV) if is_float else instruction


def _of_integers(instruction: Instruction) -> Instruction | None:
    return None if any(source.type.is_float for source in instruction.sources) else instruction


def _math(name: str) -> Substitute:
    return Substitute(f"it is a function of the math unit, math.{name}", f"math.{name}")


def _spelled(name: str) -> Substitute:
    return Substitute(f"it is spelled {name}", name)


_MEMORY = "memory is reached only by a message: put the addresses in a register, and send it"
_SUBSTITUTES = {
    "sub subtract": Substitute("any source can be negated, so add does it", "add", _negate_last),
    "neg": Substitute("any source can be negated, so mov does it", "mov", _negate_last),
    "abs fabs": Substitute("(abs) is a modifier of a source", "mov", _take_absolute),
    "min fmin": Substitute("sel with (lt) picks the smaller source", "sel", _select(Condition.LT)),
    "max fmax": Substitute("sel with (ge) picks the larger source", "sel", _select(Condition.GE)),
    "fma ffma madd": Substitute("mad does it, with the addend first", "mad", _addend_first),
    "div": Substitute("the math unit divides, with math.iqot or math.fdiv", "math.iqot", _divide),
    "rem mod": Substitute("math.irem gives the remainder of integers", "math.irem", _of_integers),
    "idiv udiv sdiv": _math("iqot"),
    "fdiv": _math("fdiv"),
    "sqrt sqt": _math("sqt"),
    "rsqrt rsq rsqt": _math("rsqt"),
    "rcp inv": _math("inv"),
    "sin": _math("sin"),
    "cos": _math("cos"),
    "pow": Substitute("math.pow raises abs(src0) to the power src1", "math.pow"),
    "exp2": _math("exp"),
    "log2": _math("log"),
    "exp": Substitute("math.exp gives 2 ** src0; for base e, multiply src0 by log2(e) first"),
    "log ln": Substitute("math.log gives log2(src0); for base e, multiply the result by ln(2)"),
    "floor": _spelled("rndd"),
    "ceil": _spelled("rndu"),
    "trunc": _spelled("rndz"),
    "round rint": Substitute("rnde rounds to the nearest integer, ties to even", "rnde"),
    "clz": _spelled("lzd"),
    "popcnt popcount": _spelled("cbit"),
    "sar sra ashr": _spelled("asr"),
    "srl lsr lshr": _spelled("shr"),
    "sll lsl": _spelled("shl"),
    "fadd iadd": Substitute("add serves every type; the operands say which", "add"),
    "fsub isub": Substitute("any source can be negated, so add does it", "add", _negate_last),
    "fmul imul": Substitute("mul serves every type; the operands say which", "mul"),
    "cvt convert": Substitute("mov converts to the type of dst", "mov"),
    "inc dec": Substitute("add does it, with 1 or -1 as src1"),
    "select cmov": Substitute("sel picks src0 where its predicate holds, and src1 elsewhere"),
    "jmp jump br": Substitute("jmpi jumps with the whole thread, and goto lane by lane"),
    "load ld store st": Substitute(_MEMORY),
}
SUBSTITUTES = {name: each for names, each in _SUBSTITUTES.items() for name in names.split()}
