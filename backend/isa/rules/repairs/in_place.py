"""Repairs that change the instruction and add none. First, other spellings of the same."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import permutations, product

from backend.isa.instruction import Condition, Instruction, MatrixShape
from backend.isa.opcodes import MACRO_FUNCTIONS, Form, Opcode
from backend.isa.operands import (
    Flag,
    Immediate,
    Indirect,
    Region,
    Register,
    RegisterFile,
    Source,
    ternary_region,
)
from backend.isa.regions import (
    DST_STRIDES,
    HORIZONTAL_STRIDES,
    VERTICAL_STRIDES,
    WIDTHS,
    lane_offsets,
)
from backend.isa.rules.analysis import SYSTOLIC_DEPTH, InstructionInfo, OperandAccess
from backend.isa.rules.repairs.building import (
    advanced,
    exactly,
    integer_immediate,
    integer_value,
    with_operand,
)
from backend.isa.rules.rule import Fault, Rewrite, Rewrites
from backend.isa.types import Type, integer_type

_COMMUTATIVE = frozenset(
    {Opcode.ADD, Opcode.ADDC, Opcode.AVG, Opcode.MUL, Opcode.MAC, Opcode.AND, Opcode.OR, Opcode.XOR}
)
_MIRRORED = {
    Condition.LT: Condition.GT,
    Condition.GT: Condition.LT,
    Condition.LE: Condition.GE,
    Condition.GE: Condition.LE,
}
# These see only a source's value, whatever its width.
_BY_VALUE = (_COMMUTATIVE - {Opcode.ADDC}) | {Opcode.MOV, Opcode.SEL, Opcode.CMP}


def regions_reading(elements: Sequence[int]) -> Iterator[Region]:
    """The encodable regions whose lanes read these elements, widest first."""
    offsets = [element - elements[0] for element in elements]
    for width in reversed(WIDTHS):
        if width > len(offsets):
            continue
        hstride = offsets[1] if width > 1 else 0
        vstride = offsets[width] if width < len(offsets) else width * hstride
        is_encodable = vstride in VERTICAL_STRIDES and hstride in HORIZONTAL_STRIDES
        if not is_encodable or (width > 1 and vstride == hstride == 0):
            continue
        lanes = (divmod(lane, width) for lane in range(len(offsets)))
        if [row * vstride + column * hstride for row, column in lanes] == offsets:
            yield Region(vstride, width, hstride)


def _ternary_regions_reading(info: InstructionInfo, source: OperandAccess[Source]) -> list[Region]:
    if source.name == "src2":
        regions = [Region(stride, 1, 0) for stride in HORIZONTAL_STRIDES]
    else:
        strides = product(info.target.ternary_vstrides, HORIZONTAL_STRIDES)
        regions = [ternary_region(v, h) for v, h in strides if v >= h]
    spellings = ((each, replace(source.operand, region=each)) for each in regions)
    return [each for each, op in spellings if lane_offsets(op, info.exec_size) == source.offsets]


def reword_region(info: InstructionInfo, fault: Fault) -> Rewrites:
    source = info.source(fault.operand)
    if source is None:
        return
    if info.is_align1_ternary:
        regions = _ternary_regions_reading(info, source)
    elif source.is_indirect and source.rows_have_addresses:
        old = source.operand.region
        width = min(old.width, info.exec_size)
        regions = [Region(None, width, old.hstride if width > 1 else 0)]
    else:
        regions = list(regions_reading(source.elements))
    for region in regions:
        reworded = replace(source.operand, region=region)
        yield exactly(with_operand(info.instruction, source.name, reworded))


def restride_one_channel(info: InstructionInfo, fault: Fault) -> Rewrites:
    """With one lane, every stride means the same."""
    if info.dst and fault.operand == "dst" and info.exec_size == 1:
        for stride in DST_STRIDES:
            dst = replace(info.dst.operand, stride=stride)
            yield exactly(replace(info.instruction, dst=dst))


def carry_subregister(info: InstructionInfo, fault: Fault) -> Rewrites:
    """r2.9:d is r3.1:d."""
    access = info.access(fault.operand)
    if access and access.file is RegisterFile.GRF:
        carried = advanced(info.target, access.operand, 0)
        yield exactly(with_operand(info.instruction, access.name, carried))


def swap_sources(info: InstructionInfo, fault: Fault) -> Rewrites:
    if len(info.instruction.sources) != 2:
        return
    swapped = replace(info.instruction, sources=info.instruction.sources[::-1])
    predicate = swapped.predicate
    condition = swapped.condition
    has_floats = any(type.is_float for type in info.source_types.values())
    if info.opcode in _COMMUTATIVE:
        yield exactly(swapped)
    elif info.opcode is Opcode.CMP and condition:
        yield exactly(replace(swapped, condition=_MIRRORED.get(condition, condition)))
    elif info.opcode is Opcode.SEL and predicate and not condition:
        inverted = replace(predicate, inverted=not predicate.inverted)
        yield exactly(replace(swapped, predicate=inverted))
    elif info.opcode is Opcode.SEL and condition in _MIRRORED and not (predicate or has_floats):
        yield exactly(swapped)  # min or max; between floats, the order decides which zero wins


def move_negation(info: InstructionInfo, fault: Fault) -> Rewrites:
    """a * -b is -a * b."""
    if len(info.sources) == 2 and not any(source.operand.absolute for source in info.sources):
        flipped = (replace(each.operand, negate=not each.operand.negate) for each in info.sources)
        yield exactly(replace(info.instruction, sources=tuple(flipped)))


def swap_factors(info: InstructionInfo, fault: Fault) -> Rewrites:
    """Other orders of three sources that mean the same."""
    first, *factors = sources = info.instruction.sources
    if info.opcode is Opcode.ADD3:
        for order in list(permutations(sources))[1:]:
            yield exactly(replace(info.instruction, sources=order))
    elif info.opcode in (Opcode.MAD, Opcode.DP4A):
        yield exactly(replace(info.instruction, sources=(first, *reversed(factors))))


def narrow_immediate(info: InstructionInfo, fault: Fault) -> Rewrites:
    """The same number in a narrower type."""
    by_value_too = info.is_align1_ternary and info.opcode in (Opcode.MAD, Opcode.ADD3)
    if info.opcode not in _BY_VALUE and not by_value_too:
        return
    for name, immediate in info.immediates.items():
        for narrower in _narrower_forms(immediate):
            yield exactly(with_operand(info.instruction, name, narrower))


def _narrower_forms(immediate: Immediate) -> Iterator[Immediate]:
    value = integer_value(immediate)
    signed = immediate.type.is_signed
    for size in (4, 2):
        if value is not None and size < immediate.type.size:
            types = (integer_type(size, signed), integer_type(size, not signed))
            fitting = [form for type in types if (form := integer_immediate(value, type))]
            yield from fitting[:1]


def drop_unused_channel_offset(info: InstructionInfo, fault: Fault) -> Rewrites:
    """The offset picks bits of the mask and of the flag, so without both it does nothing."""
    if info.instruction.no_mask and not info.uses_flag:
        yield exactly(replace(info.instruction, channel_offset=0))


# Legal forms for instructions whose meaning is unclear. Each says what it chose.


def _guess(instruction: Instruction, caveat: str) -> Rewrite:
    if instruction.predicate is None and instruction.condition is None:
        instruction = replace(instruction, flag=None)
    return Rewrite((instruction,), (caveat,))


def choose_stride(info: InstructionInfo, fault: Fault) -> Rewrites:
    if info.dst and fault.operand == "dst":
        for stride in DST_STRIDES:
            spread = replace(info.instruction, dst=replace(info.dst.operand, stride=stride))
            yield _guess(spread, f"changes the stride of dst to {stride}")


def move_into_bounds(info: InstructionInfo, fault: Fault) -> Rewrites:
    access = info.access(fault.operand)
    if access is None or not isinstance(access.register, Register):
        return
    number = access.register.number - (access.last_grf - (info.target.grf_count - 1))
    if number >= 0:
        moved = replace(access.operand, register=replace(access.register, number=number))
        instruction = with_operand(info.instruction, access.name, moved)
        yield _guess(instruction, f"moves {access.name} to r{number}")


def read_zero(info: InstructionInfo, fault: Fault) -> Rewrites:
    source = info.source(fault.operand)
    if source and info.opcode.form is not Form.SEND and source.operand.macro_register is None:
        instruction = with_operand(info.instruction, source.name, Immediate(0, source.type))
        yield _guess(instruction, f"reads 0 as {source.name}")


def choose_condition(info: InstructionInfo, fault: Fault) -> Rewrites:
    instruction = info.instruction
    if instruction.condition is None:
        condition = Condition.LT if info.opcode is Opcode.SEL else Condition.EQ
        flag = instruction.flag or Flag(0)
        yield _guess(replace(instruction, condition=condition, flag=flag), f"guesses ({condition})")


def drop_condition(info: InstructionInfo, fault: Fault) -> Rewrites:
    instruction = info.instruction
    condition = Condition.EARLY_OUT if instruction.function in MACRO_FUNCTIONS else None
    yield _guess(replace(instruction, condition=condition), f"drops ({instruction.condition})")


def drop_predicate(info: InstructionInfo, fault: Fault) -> Rewrites:
    if info.instruction.predicate:
        yield _guess(replace(info.instruction, predicate=None), "drops the predicate")


def drop_saturation(info: InstructionInfo, fault: Fault) -> Rewrites:
    if info.instruction.saturate:
        yield _guess(replace(info.instruction, saturate=False), "drops (sat)")


def choose_channel_offset(info: InstructionInfo, fault: Fault) -> Rewrites:
    target = info.target
    unit = max(info.exec_size, target.channel_group)
    last = max(target.channel_count - unit, 0)
    offset = min(info.instruction.channel_offset // unit * unit, last)
    yield _guess(replace(info.instruction, channel_offset=offset), f"starts at lane {offset}")


def choose_matrix_shape(info: InstructionInfo, fault: Fault) -> Rewrites:
    shape = info.instruction.subfunction
    if isinstance(shape, MatrixShape):
        lanes = info.target.grf_bytes // Type.D.size
        deep = replace(shape, depth=SYSTOLIC_DEPTH)
        instruction = replace(info.instruction, exec_size=lanes, subfunction=deep)
        yield _guess(instruction, f"runs {lanes} lanes at a depth of {SYSTOLIC_DEPTH}")


def choose_whole_flag(info: InstructionInfo, fault: Fault) -> Rewrites:
    flag = info.instruction.flag
    if isinstance(flag, Flag):
        instruction = replace(info.instruction, flag=Flag(flag.number))
        yield _guess(instruction, f"uses f{flag.number}.0 in place of f{flag.number}.1")


def choose_first_address(info: InstructionInfo, fault: Fault) -> Rewrites:
    access = info.access(fault.operand)
    if access and isinstance(access.register, Indirect):
        moved = replace(access.operand, register=replace(access.register, address=0))
        instruction = with_operand(info.instruction, access.name, moved)
        yield _guess(instruction, f"takes the addresses of {access.name} from a0.0 on")
