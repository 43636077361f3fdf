"""Other spellings of the same instruction."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from backend.isa.instruction import Condition
from backend.isa.opcodes import Opcode
from backend.isa.operands import Immediate, Region, RegisterFile
from backend.isa.regions import DST_STRIDES, HORIZONTAL_STRIDES, VERTICAL_STRIDES, WIDTHS
from backend.isa.rules.repairs.building import advanced, exactly, with_operand
from backend.isa.rules.repairs.values import integer_immediate, integer_value
from backend.isa.rules.rule import Fault, Rewrites
from backend.isa.rules.subject import Subject
from backend.isa.types import integer_type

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
    steps = [element - elements[0] for element in elements]
    for width in reversed(WIDTHS):
        if width > len(steps):
            continue
        hstride = steps[1] if width > 1 else 0
        vstride = steps[width] if width < len(steps) else width * hstride
        is_encodable = vstride in VERTICAL_STRIDES and hstride in HORIZONTAL_STRIDES
        if not is_encodable or (width > 1 and vstride == hstride == 0):
            continue
        lanes = (divmod(lane, width) for lane in range(len(steps)))
        if [row * vstride + column * hstride for row, column in lanes] == steps:
            yield Region(vstride, width, hstride)


def reword_region(subject: Subject, fault: Fault) -> Rewrites:
    source = subject.source(fault.operand)
    if source is None:
        return
    if source.is_indirect and source.rows_have_addresses:
        old = source.operand.region
        width = min(old.width, subject.exec_size)
        regions = [Region(None, width, old.hstride if width > 1 else 0)]
    else:
        regions = list(regions_reading(source.elements))
    for region in regions:
        reworded = replace(source.operand, region=region)
        yield exactly(with_operand(subject.instruction, source.name, reworded))


def restride_one_channel(subject: Subject, fault: Fault) -> Rewrites:
    """With one channel, every stride means the same."""
    if subject.dst and fault.operand == "dst" and subject.exec_size == 1:
        for stride in DST_STRIDES:
            dst = replace(subject.dst.operand, stride=stride)
            yield exactly(replace(subject.instruction, dst=dst))


def carry_subregister(subject: Subject, fault: Fault) -> Rewrites:
    """r2.9:d is r3.1:d."""
    access = subject.access(fault.operand)
    if access and access.file is RegisterFile.GRF:
        yield exactly(with_operand(subject.instruction, access.name, advanced(access.operand, 0)))


def swap_sources(subject: Subject, fault: Fault) -> Rewrites:
    if len(subject.instruction.sources) != 2:
        return
    swapped = replace(subject.instruction, sources=subject.instruction.sources[::-1])
    predicate = swapped.predicate
    condition = swapped.condition
    has_floats = any(type.is_float for type in subject.source_types.values())
    if subject.opcode in _COMMUTATIVE:
        yield exactly(swapped)
    elif subject.opcode is Opcode.CMP and condition:
        yield exactly(replace(swapped, condition=_MIRRORED.get(condition, condition)))
    elif subject.opcode is Opcode.SEL and predicate and not condition:
        inverted = replace(predicate, inverted=not predicate.inverted)
        yield exactly(replace(swapped, predicate=inverted))
    elif subject.opcode is Opcode.SEL and condition in _MIRRORED and not (predicate or has_floats):
        yield exactly(swapped)  # min or max; between floats, the order decides which zero wins


def narrow_immediate(subject: Subject, fault: Fault) -> Rewrites:
    """The same number in a narrower type."""
    if subject.opcode not in _BY_VALUE:
        return
    for name, immediate in subject.immediates.items():
        for narrower in _narrower_forms(immediate):
            yield exactly(with_operand(subject.instruction, name, narrower))


def _narrower_forms(immediate: Immediate) -> Iterator[Immediate]:
    value = integer_value(immediate)
    signed = immediate.type.is_signed
    for size in (4, 2):
        if value is not None and size < immediate.type.size:
            types = (integer_type(size, signed), integer_type(size, not signed))
            fitting = [form for type in types if (form := integer_immediate(value, type))]
            yield from fitting[:1]


def drop_unused_channel_offset(subject: Subject, fault: Fault) -> Rewrites:
    """The offset picks bits of the mask and of the flag, so without both it does nothing."""
    if subject.instruction.no_mask and not subject.uses_flag:
        yield exactly(replace(subject.instruction, channel_offset=0))
