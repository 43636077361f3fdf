"""What does the work of an opcode, an option or a predicate on a target that lacks it."""

from dataclasses import replace

from backend.isa.instruction import Instruction, TruthTable
from backend.isa.opcodes import MathFunction, Opcode, SyncFunction
from backend.isa.operands import NULL, Immediate, Register, RegisterFile, Source
from backend.isa.rules.analysis import DWORDS, InstructionInfo
from backend.isa.rules.repairs.building import (
    advanced,
    exactly,
    integer_immediate,
    integer_value,
    part_of,
    with_operand,
)
from backend.isa.rules.repairs.steps import Steps, Value, has_one_result, is_integer_work
from backend.isa.rules.rule import Fault, Rewrite, Rewrites
from backend.isa.types import Type, integer_type

_ROUNDING = "may round differently"
_ONE = integer_immediate(1, Type.F)
_ALL_ONES = Immediate(0xFFFF, Type.W)


def _is_plain(info: InstructionInfo) -> bool:
    """With (sat), a step on the way could wrap."""
    return is_integer_work(info) and not info.instruction.saturate


def add_twice(info: InstructionInfo, fault: Fault) -> Rewrites:
    if info.opcode is Opcode.ADD3 and _is_plain(info):
        steps = Steps(info)
        first, second, third = steps.sources()
        widest = max(4, *(type.size for type in info.types.values()))
        total = steps.compute(Opcode.ADD, integer_type(widest, signed=True), first, second)
        steps.store(Opcode.ADD, total, third)
        yield steps.rewrite()


def combine_bits(info: InstructionInfo, fault: Fault) -> Rewrites:
    table = info.instruction.subfunction
    is_modified = any(source.operand.is_modified for source in info.sources)
    if not isinstance(table, TruthTable) or not _is_plain(info) or is_modified:
        return
    steps = Steps(info)
    result = _bitwise(steps, table.bits, steps.sources())
    if steps.code and isinstance(result, Source) and steps.code[-1].opcode is not Opcode.MOV:
        last = steps.code.pop()
        steps.store(last.opcode, *last.sources)
    else:
        steps.store(Opcode.MOV, Immediate(0, Type.W) if result is None else result)
    yield steps.rewrite()


def _bitwise(steps: Steps, table: int, inputs: list[Value]) -> Value | None:
    """None for zero. A function of x is what it gives for 0, xor x where x makes a difference."""
    if not inputs:
        return _ALL_ONES if table else None
    *others, last = inputs
    type = steps.info.types["dst"]
    if_set, if_clear = divmod(table, 1 << 2 ** len(others))
    base = _bitwise(steps, if_clear, others)
    difference = _bitwise(steps, if_clear ^ if_set, others)
    if difference is None:
        return base
    if difference is not _ALL_ONES:
        last = steps.compute(Opcode.AND, type, difference, last)
    return last if base is None else steps.compute(Opcode.XOR, type, last, base)


def shift_both_ways(info: InstructionInfo, fault: Fault) -> Rewrites:
    """A rotation is two shifts."""
    size = info.types.get("src0", Type.UB).size
    if info.opcode not in (Opcode.ROL, Opcode.ROR) or not _is_plain(info) or size == 1:
        return
    steps = Steps(info)
    type = integer_type(size, signed=False)
    bits = replace(steps.in_grf("src0", info.types["src0"]), type=type)
    count = steps.source("src1")
    width = 8 * size
    rest: Value
    if isinstance(count, Immediate) and (number := integer_value(count)) is not None:
        count = Immediate(number % width, Type.UW)
        rest = Immediate(-number % width, Type.UW)
    else:
        count = steps.in_grf("src1", info.types["src1"])
        count = steps.compute(Opcode.AND, Type.UD, count, Immediate(width - 1, Type.UW))
        negated = replace(count, negate=True)
        rest = steps.compute(Opcode.ADD, Type.UD, negated, Immediate(width, Type.UW))
    left, right = (count, rest) if info.opcode is Opcode.ROL else (rest, count)
    high = steps.compute(Opcode.SHL, type, bits, left)
    steps.store(Opcode.OR, high, steps.compute(Opcode.SHR, type, bits, right))
    yield steps.rewrite()


def multiply_bytes(info: InstructionInfo, fault: Fault) -> Rewrites:
    """dp4a is four products of bytes."""
    if (
        info.opcode is not Opcode.DP4A
        or not _is_plain(info)
        or not set(info.types.values()) <= DWORDS
    ):
        return
    steps = Steps(info)
    total = steps.source("src0")
    factors = [steps.in_grf(name, info.types[name]) for name in ("src1", "src2")]
    for index in range(4):
        pair = [part_of(info, f, integer_type(1, f.type.is_signed), index) for f in factors]
        product = steps.compute(Opcode.MUL, Type.D, *pair)
        if index < 3:
            total = steps.compute(Opcode.ADD, Type.D, product, total)
    steps.store(Opcode.ADD, product, total)
    yield steps.rewrite()


def multiply_directly(info: InstructionInfo, fault: Fault) -> Rewrites:
    if info.opcode is Opcode.MACL and has_one_result(info):
        product = replace(info.instruction, opcode=Opcode.MUL)
        yield Rewrite((product,), ("needs no mul into acc0 before it, and ignores one",))


def interpolate(info: InstructionInfo, fault: Fault) -> Rewrites:
    """lrp and line, by way of mad."""
    if not has_one_result(info) or set(info.types.values()) != {Type.F}:
        return
    steps = Steps(info)
    coefficients = info.source("src0")
    if info.opcode is Opcode.LRP:
        assert _ONE
        weight = steps.in_grf("src0", Type.F)
        rest = steps.compute(Opcode.ADD, Type.F, replace(weight, negate=True), _ONE)
        other = steps.compute(Opcode.MUL, Type.F, rest, steps.source("src2"))
        steps.store(Opcode.MAD, other, weight, steps.source("src1"))
        yield steps.rewrite(_ROUNDING)
    elif info.opcode is Opcode.LINE and coefficients and coefficients.is_scalar:
        slope = coefficients.operand
        steps.store(Opcode.MAD, advanced(info.target, slope, 3), slope, steps.source("src1"))
        yield steps.rewrite(_ROUNDING)


def compose_math(info: InstructionInfo, fault: Fault) -> Rewrites:
    """a / b is a * (1 / b), and a ** b is 2 ** (b * log2(a))."""
    function = info.instruction.function
    if function not in (MathFunction.FDIV, MathFunction.POW) or not has_one_result(info):
        return
    steps = Steps(info)
    if function is MathFunction.FDIV:
        inverse = steps.compute(MathFunction.INV, Type.F, steps.source("src1"))
        steps.store(Opcode.MUL, inverse, steps.source("src0"))
        yield steps.rewrite(_ROUNDING)
    else:
        base = replace(steps.in_grf("src0", Type.F), absolute=True)
        logarithm = steps.compute(MathFunction.LOG, Type.F, base)
        exponent = steps.compute(Opcode.MUL, Type.F, logarithm, steps.source("src1"))
        steps.store(MathFunction.EXP, exponent)
        yield steps.rewrite(_ROUNDING, "gives NaN for 0 ** 0 and its like")


def convert_halves(info: InstructionInfo, fault: Fault) -> Rewrites:
    """Before the type hf, two opcodes converted the half float in a word."""
    instruction = info.instruction
    if info.opcode in (Opcode.F16TO32, Opcode.F32TO16):
        name = "src0" if info.opcode is Opcode.F16TO32 else "dst"
        if info.types[name] in (Type.W, Type.UW):
            retyped = with_operand(instruction, name, replace(info.operands[name], type=Type.HF))
            yield exactly(replace(retyped, opcode=Opcode.MOV))
    elif info.opcode is Opcode.MOV and info.is_mixed_float and not instruction.condition:
        name = "dst" if info.types["dst"] is Type.HF else "src0"
        opcode = Opcode.F32TO16 if name == "dst" else Opcode.F16TO32
        retyped = with_operand(instruction, name, replace(info.operands[name], type=Type.W))
        yield exactly(replace(retyped, opcode=opcode))


def wait_otherwise(info: InstructionInfo, fault: Fault) -> Rewrites:
    """A barrier ends with `wait n0.0` before Xe, and with `sync.bar` from then on."""
    function = info.instruction.subfunction
    notification = Source(Register(RegisterFile.NOTIFICATION), Type.UD)
    if info.opcode is Opcode.WAIT and info.instruction.sources == (notification,):
        nothing = Source(NULL, Type.UD)
        yield exactly(Instruction(Opcode.SYNC, sources=(nothing,), subfunction=SyncFunction.BAR))
    elif function is SyncFunction.BAR:
        yield exactly(Instruction(Opcode.WAIT, sources=(notification,)))
    elif function in (SyncFunction.NOP, SyncFunction.ALLRD, SyncFunction.ALLWR):
        yield exactly(Instruction(Opcode.NOP))  # the hardware waits for registers by itself


def drop_option(info: InstructionInfo, fault: Fault) -> Rewrites:
    """Without AccWrEn, addc and subb still write their carry, and mach gives the high half."""
    instruction = info.instruction
    plain = replace(instruction, options=instruction.options - info.lacking_options)
    dst = instruction.dst
    if (
        has_one_result(info)
        or info.target.has_accumulator_write
        or dst is None
        or info.opcode in (Opcode.ADDC, Opcode.SUBB)
    ):
        yield exactly(plain)
    elif info.opcode is Opcode.MACH:
        yield Rewrite((plain,), ("leaves the low half out of acc0, where macl would give it",))
    else:
        yield Rewrite((plain,), ("does not write the accumulator",))


def rename_reduction(info: InstructionInfo, fault: Fault) -> Rewrites:
    """Over 16 lanes, `.any` is `.any16h`."""
    predicate = info.instruction.predicate
    if predicate is None:
        return
    kind = predicate.reduction[:3]
    spellings = (kind, f"{kind}{info.exec_size}h")
    for reduction in spellings if predicate.reduction in spellings else ():
        if reduction in info.target.reductions:
            renamed = replace(predicate, reduction=reduction)
            yield exactly(replace(info.instruction, predicate=renamed))
