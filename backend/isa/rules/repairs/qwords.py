"""Integer work that is too wide for a target, done in halves."""

from dataclasses import replace

from backend.isa.instruction import Condition, Option
from backend.isa.opcodes import LOGIC_OPCODES, Opcode
from backend.isa.operands import Destination, Immediate, Register, RegisterFile, Source
from backend.isa.rules.analysis import QWORDS, InstructionInfo
from backend.isa.rules.repairs.building import (
    holds,
    integer_value,
    part_of,
    read_back,
    temporary,
    unmasked,
)
from backend.isa.rules.repairs.steps import Steps, Value, is_integer_work
from backend.isa.rules.rule import Fault, Rewrites
from backend.isa.types import Type, integer_type

_ACCUMULATOR = Register(RegisterFile.ACCUMULATOR)
_CLOBBER = "overwrites acc0"
_ZERO = Immediate(0, Type.UD)
_STRICTLY = {Condition.LE: Condition.LT, Condition.GE: Condition.GT}

Halves = tuple[Value, Value]  # low and high, both :ud


def _is_plain(info: InstructionInfo) -> bool:
    """Integers in GRFs, with no modifier that needs all 64 bits at once."""
    instruction = info.instruction
    if instruction.saturate or not is_integer_work(info):
        return False
    if instruction.condition and info.opcode is not Opcode.CMP:
        return False
    if any(immediate.relocation for immediate in info.immediates.values()):
        return False
    may_invert = info.opcode in LOGIC_OPCODES
    for source in info.sources:
        if source.operand.absolute or (source.operand.negate and not may_invert):
            return False
    return all(access.file in (RegisterFile.GRF, RegisterFile.NULL) for access in info.accesses)


def _halves(steps: Steps, name: str) -> Halves:
    """Of a source, extended to 64 bits. A store of one half leaves the other half's inputs."""
    info = steps.info
    value = steps.source(name)
    if isinstance(value, Immediate) and (number := integer_value(value)) is not None:
        high, low = divmod(number % 2**64, 2**32)
        return Immediate(low, Type.UD), Immediate(high, Type.UD)
    if isinstance(value, Source) and value.type in QWORDS:
        return part_of(info, value, Type.UD, 0), part_of(info, value, Type.UD, 1)
    inverts = isinstance(value, Source) and value.negate
    opcode = Opcode.NOT if inverts else Opcode.MOV
    plain = replace(value, negate=False) if isinstance(value, Source) else value
    dword = steps.compute(opcode, Type.D, plain)
    upper: Value = Immediate(0xFFFF_FFFF, Type.UD) if inverts else _ZERO
    if value.type.is_signed:
        upper = steps.compute(Opcode.ASR, Type.D, dword, Immediate(31, Type.UW))
    return replace(dword, type=Type.UD), replace(upper, type=Type.UD)


def _store(steps: Steps, opcode: Opcode, *operands: Halves) -> None:
    """The opcode on the low halves, and on the high ones if dst has room."""
    info = steps.info
    dst = info.instruction.dst
    assert dst
    if dst.type not in QWORDS:
        steps.store(opcode, *(low for low, _ in operands))
        return
    for index in (0, 1):
        half = part_of(info, dst, Type.UD, index)
        steps.store(opcode, *(halves[index] for halves in operands), dst=half)


def work_by_halves(info: InstructionInfo, fault: Fault) -> Rewrites:
    """Moves, logic and selection treat each half by itself."""
    if info.opcode in LOGIC_OPCODES | {Opcode.MOV, Opcode.SEL} and _is_plain(info):
        steps = Steps(info)
        _store(steps, info.opcode, *(_halves(steps, name) for name in info.source_types))
        yield steps.rewrite()


def _fits_accumulator(info: InstructionInfo) -> bool:
    return info.exec_size * Type.UD.size <= info.target.grf_bytes


def _write_accumulator(steps: Steps) -> None:
    if steps.info.target.has_accumulator_write:
        steps.code[-1] = replace(steps.code[-1], options=frozenset({Option.ACCUMULATOR_WRITE}))


def add_with_carry(info: InstructionInfo, fault: Fault) -> Rewrites:
    if info.opcode is not Opcode.ADD or not _is_plain(info) or not _fits_accumulator(info):
        return
    steps = Steps(info)
    (a_low, a_high), (b_low, b_high) = (_halves(steps, name) for name in info.source_types)
    low = steps.compute(Opcode.ADDC, Type.UD, a_low, b_low)
    _write_accumulator(steps)
    carry = read_back(info, Destination(_ACCUMULATOR, Type.UD))
    high = steps.compute(Opcode.ADD, Type.UD, carry, a_high)
    if b_high != _ZERO:
        high = steps.compute(Opcode.ADD, Type.UD, high, b_high)
    _store(steps, Opcode.MOV, (low, high))
    yield steps.rewrite(_CLOBBER)


def shift_by_halves(info: InstructionInfo, fault: Fault) -> Rewrites:
    """By a constant. The bits that leave one half enter the other."""
    count = integer_value(info.immediates["src1"]) if "src1" in info.immediates else None
    opcode = info.opcode
    if opcode not in (Opcode.SHL, Opcode.SHR, Opcode.ASR) or count is None or not _is_plain(info):
        return
    if opcode is not Opcode.SHL and info.types["src0"] not in QWORDS:
        return
    steps = Steps(info)

    def shifted(how: Opcode, value: Value, by: int) -> Value:
        value = replace(value, type=Type.D if how is Opcode.ASR else Type.UD)
        return steps.compute(how, Type.UD, value, Immediate(by, Type.UW))

    count %= 64
    low, high = _halves(steps, "src0")
    is_left = opcode is Opcode.SHL
    giver, taker = (low, high) if is_left else (high, low)
    if count >= 32:
        taken = shifted(opcode, giver, count - 32)
        left_over = shifted(opcode, giver, 31) if opcode is Opcode.ASR else _ZERO
    else:
        along, against = (Opcode.SHL, Opcode.SHR) if is_left else (Opcode.SHR, Opcode.SHL)
        taken = shifted(along, taker, count)
        if count:
            taken = steps.compute(Opcode.OR, Type.UD, taken, shifted(against, giver, 32 - count))
        left_over = shifted(opcode, giver, count)
    _store(steps, Opcode.MOV, (left_over, taken) if is_left else (taken, left_over))
    yield steps.rewrite()


def compare_by_halves(info: InstructionInfo, fault: Fault) -> Rewrites:
    """The high halves decide, unless they are equal."""
    instruction = info.instruction
    condition = instruction.condition
    signed = any(type.is_signed for type in info.source_types.values())
    common = integer_type(8, signed)
    if info.opcode is not Opcode.CMP or instruction.predicate or not _is_plain(info):
        return
    if condition in (None, Condition.OVERFLOW, Condition.UNORDERED) or info.dst is None:
        return
    if not all(holds(common, type) for type in info.source_types.values()):
        return
    steps = Steps(info)
    lows, highs = zip(*(_halves(steps, name) for name in info.source_types), strict=True)
    highs = tuple(replace(high, type=integer_type(4, signed)) for high in highs)

    def compared(how: Condition, values: tuple[Value, ...]) -> Source:
        result = temporary(info, Type.D, info.exec_size)
        steps.code.append(replace(instruction, dst=result, sources=values, condition=how))
        return read_back(info, result)

    assert condition
    holding = steps.compute(
        Opcode.AND, Type.D, compared(condition, lows), compared(Condition.EQ, highs)
    )
    if condition is not Condition.EQ:
        decided = compared(_STRICTLY.get(condition, condition), highs)
        holding = steps.compute(Opcode.OR, Type.D, holding, decided)
    dst = replace(info.dst.operand, type=Type.D) if info.dst.is_null else info.dst.operand
    test = replace(instruction, sources=(holding, Immediate(0, Type.W)), condition=Condition.NE)
    if dst.type in QWORDS:
        steps.code.append(replace(test, dst=temporary(info, Type.D, info.exec_size)))
        move = replace(instruction, opcode=Opcode.MOV, condition=None, flag=None)
        steps.code.append(replace(move, sources=(holding,)))
    else:
        steps.code.append(replace(test, dst=dst))
    yield steps.rewrite()


def multiply_with_high_half(info: InstructionInfo, fault: Fault) -> Rewrites:
    """The 64-bit product of two dwords: `mul` starts it in the accumulator, and `mach` ends it."""
    if info.opcode is not Opcode.MUL or info.types["dst"] not in QWORDS or not _is_plain(info):
        return
    types = info.source_types.values()
    common = integer_type(4, any(type.is_signed for type in types))
    if not all(holds(common, type) for type in types) or not _fits_accumulator(info):
        return
    steps = Steps(info)
    a, b = (steps.in_grf(name, common) for name in info.source_types)
    accumulator = Destination(_ACCUMULATOR, common)
    start = unmasked(Opcode.MUL, info.exec_size, accumulator, a, part_of(info, b, Type.UW, 0))
    steps.code.append(start)
    high = steps.compute(Opcode.MACH, common, a, b)
    _write_accumulator(steps)
    if info.target.has_accumulator_write:
        low = steps.compute(Opcode.MOV, common, read_back(info, accumulator))
    else:
        steps.code.append(start)
        low = steps.compute(Opcode.MACL, common, a, b)
    _store(steps, Opcode.MOV, (replace(low, type=Type.UD), replace(high, type=Type.UD)))
    yield steps.rewrite(_CLOBBER)


def multiply_by_words(info: InstructionInfo, fault: Fault) -> Rewrites:
    """The low 32 bits of a * b are a * b.low + (a * b.high << 16)."""
    dst = info.dst
    if info.opcode is not Opcode.MUL or not is_integer_work(info) or info.instruction.saturate:
        return
    if dst is None or dst.type in QWORDS or dst.file is RegisterFile.ACCUMULATOR:
        return
    steps = Steps(info)
    a = steps.source("src0")
    number = integer_value(info.immediates["src1"]) if "src1" in info.immediates else None
    words: list[Value]
    if number is None:
        b = steps.in_grf("src1", info.types["src1"])
        words = [part_of(info, b, Type.UW, index) for index in (0, 1)]
    else:
        words = [Immediate(number >> shift & 0xFFFF, Type.UW) for shift in (0, 16)]
    low, high = (steps.compute(Opcode.MUL, Type.D, a, word) for word in words)
    steps.store(Opcode.ADD, low, steps.compute(Opcode.SHL, Type.D, high, Immediate(16, Type.UW)))
    yield steps.rewrite()
