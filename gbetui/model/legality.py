"""Which variants of an instruction are legal. Only the rule checker and the encoder decide."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple

from backend.base.errors import Error
from backend.encode.encoder import encode_each
from backend.isa.instruction import Instruction, instructions_of
from backend.isa.opcodes import Form
from backend.isa.operands import (
    SCALAR,
    Destination,
    Immediate,
    Region,
    Register,
    RegisterFile,
    Source,
    VirtualFlag,
    VirtualRegister,
    file_of,
)
from backend.isa.parser import parse_assembly
from backend.isa.regions import HORIZONTAL_STRIDES
from backend.isa.rules.analysis import InstructionInfo
from backend.isa.rules.checker import shape_of
from backend.isa.rules.families.availability import OVERRIDING
from backend.isa.rules.registry import faults_of
from backend.isa.targets import Target
from backend.isa.types import COMMON_TYPES, Type
from gbetui.model.listings import uncompacted

_LEAST_SPLIT_LANES = 8
_DATA_FILES = (RegisterFile.GRF, RegisterFile.ACCUMULATOR, None)  # None: virtual or indirect


class Objection(NamedTuple):
    rule: str
    operand: str  # empty for the instruction as a whole


@lru_cache(maxsize=8192)
def objections(instruction: Instruction, target: Target) -> frozenset[Objection]:
    """Whether it can be compacted is left aside: that option can always be dropped."""
    instruction = uncompacted(instruction)
    faults = faults_of(InstructionInfo(instruction, target))
    found = frozenset(Objection(rule.id, fault.operand or "") for rule, fault in faults)
    if found or not _is_allocated(instruction) or instruction.opcode.form is Form.BRANCH:
        return found
    has_bits = isinstance(encode_each([instruction], target)[0], bytes)
    return found if has_bits else frozenset({Objection("no-encoding", "")})


def _is_allocated(instruction: Instruction) -> bool:
    operands = (each for _, each in instruction.operands() if not isinstance(each, Immediate))
    is_virtual = any(isinstance(each.register, VirtualRegister) for each in operands)
    return not is_virtual and not isinstance(instruction.flag, VirtualFlag)


class Verdicts(NamedTuple):
    are_legal: list[bool]
    aside: frozenset[Objection]  # which no variant mends


def judge(
    variants: Sequence[Instruction | None], target: Target, operand: str | None = None
) -> Verdicts:
    """None stands for a variant that cannot be written.

    A fault that all of them share would hide every difference, so it is left aside. One of
    `operand` always counts, and so does one that keeps the other rules from being asked.
    """
    found = [objections(each, target) if each else None for each in variants]
    known = [each for each in found if each is not None]
    shared = frozenset.intersection(*known) if known else frozenset()
    aside = frozenset(
        each for each in shared if each.operand != operand and each.rule not in OVERRIDING
    )
    return Verdicts([each is not None and each <= aside for each in found], aside)


class Fit(Enum):
    """How a type and a stride suit a destination."""

    LEGAL = auto()
    IF_MOVED = auto()  # to the start of a register, with room after it
    IF_SPLIT = auto()  # into two instructions of half the lanes
    ILLEGAL = auto()


class StrideGrid(NamedTuple):
    """Which types and strides the destination of one instruction may have."""

    types: Sequence[Type]
    strides: Sequence[int]
    fits: Mapping[tuple[Type, int], Fit]
    current: tuple[Type, int]
    has_other_faults: bool


def _strided_destination(instruction: Instruction) -> Destination | None:
    dst = instruction.dst
    has_lanes = instruction.opcode.form in (Form.BASIC, Form.TERNARY)
    if dst is None or not has_lanes or instruction.is_macro or instruction.align16:
        return None
    return dst if file_of(dst) in _DATA_FILES else None


def has_stride_grid(instruction: Instruction) -> bool:
    return _strided_destination(instruction) is not None


def with_destination(instruction: Instruction, type: Type, stride: int) -> Instruction:
    assert instruction.dst
    return replace(instruction, dst=replace(instruction.dst, type=type, stride=stride))


def grid_types(dst: Destination, target: Target) -> list[Type]:
    usual = (each for each in COMMON_TYPES if each in target.types and not each.is_vector)
    return [*dict.fromkeys([*usual, dst.type])]


@dataclass(frozen=True, slots=True)
class _Example:
    """Stands for all instructions of its shape, which the rules judge alike."""

    shape: Hashable
    instruction: Instruction = field(compare=False)


def stride_grid(instruction: Instruction, target: Target) -> StrideGrid:
    plain = uncompacted(instruction)
    # What is wrong with an instruction may lie outside its shape, as a number too large does.
    shape = plain if objections(plain, target) else shape_of(plain, target)
    return _grid_of(_Example(shape, plain), target)


@lru_cache(maxsize=1024)
def _grid_of(example: _Example, target: Target) -> StrideGrid:
    instruction = example.instruction
    dst = instruction.dst
    assert dst
    types = grid_types(dst, target)
    strides = sorted({*HORIZONTAL_STRIDES, dst.stride})
    cells = [(type, stride) for type in types for stride in strides]
    verdicts = judge([with_destination(instruction, *cell) for cell in cells], target, "dst")
    moved = _moved(instruction)
    is_placed_well = shape_of(moved, target) == shape_of(instruction, target)
    remedies = [] if is_placed_well else [(Fit.IF_MOVED, moved)]
    remedies += [(Fit.IF_SPLIT, _halved(moved))] if moved.exec_size > _LEAST_SPLIT_LANES else []

    def fit(cell: tuple[Type, int]) -> Fit:
        for kind, other in remedies:
            if objections(with_destination(other, *cell), target) <= verdicts.aside:
                return kind
        return Fit.ILLEGAL

    judged = zip(cells, verdicts.are_legal, strict=True)
    fits = {cell: Fit.LEGAL if is_legal else fit(cell) for cell, is_legal in judged}
    return StrideGrid(types, strides, fits, (dst.type, dst.stride), bool(verdicts.aside))


def _moved(instruction: Instruction) -> Instruction:
    """With dst where neither its alignment nor the end of the file can be at fault."""
    dst = instruction.dst
    assert dst
    is_in_file = file_of(dst) is RegisterFile.GRF or isinstance(dst.register, VirtualRegister)
    register = Register(RegisterFile.GRF, 0) if is_in_file else dst.register
    return replace(instruction, dst=replace(dst, register=register, subregister=0))


def _halved(instruction: Instruction) -> Instruction:
    """Its first half. No row of a source is longer than that."""
    lanes = instruction.exec_size // 2

    def narrowed(source: Source | Immediate) -> Source | Immediate:
        if isinstance(source, Immediate) or source.region.width < lanes:
            return source
        hstride = source.region.hstride
        vstride = None if source.region.vstride is None else lanes * hstride
        return replace(source, region=Region(vstride, lanes, hstride) if hstride else SCALAR)

    return replace(instruction, exec_size=lanes, sources=tuple(map(narrowed, instruction.sources)))


def legal_layout(
    instruction: Instruction, name: str, suggestion: str, target: Target
) -> list[Instruction]:
    """Instructions that share out the lanes in order, with that operand laid out legally.

    Empty if its layout is not at fault, or if no other layout would mend it.
    """
    if all(each.operand != name for each in objections(instruction, target)):
        return []
    if name == "dst" and (moved := _with_legal_destination(instruction, target)):
        return [moved]
    parts = _counterparts(instruction, suggestion, target)
    own = dict(instruction.operands())[name]
    operands = [dict(part.operands()).get(name) for part in parts]
    is_drawable = not any(each is None or isinstance(each, Immediate) for each in operands)
    return parts if is_drawable and operands != [own] else []


def _with_legal_destination(instruction: Instruction, target: Target) -> Instruction | None:
    dst = _strided_destination(instruction)
    if dst is None:
        return None
    variants = [replace(instruction, dst=each) for each in _nearby_destinations(dst, target)]
    verdicts = judge(variants, target, "dst").are_legal
    return next((each for each, is_legal in zip(variants, verdicts, strict=True) if is_legal), None)


def _nearby_destinations(dst: Destination, target: Target) -> Iterator[Destination]:
    """Other strides first, then starts that are better aligned."""
    alignments = (1 << n for n in range((target.grf_bytes // dst.type.size).bit_length()))
    for start in dict.fromkeys(dst.subregister // each * each for each in alignments):
        for stride in dict.fromkeys([dst.stride, *HORIZONTAL_STRIDES]):
            yield replace(dst, subregister=start, stride=stride)


def _counterparts(instruction: Instruction, suggestion: str, target: Target) -> list[Instruction]:
    """What does the instruction's own work in its legal form, if that can be told from copies."""
    try:
        code = instructions_of(parse_assembly(suggestion, "", target))
    except Error:  # virtual registers cannot be read back
        return []
    operation = instruction.opcode, instruction.function
    parts = [each for each in code if (each.opcode, each.function) == operation]
    offsets = [each.channel_offset for each in parts]
    is_whole = sum(each.exec_size for each in parts) == instruction.exec_size
    is_in_order = len(parts) == 1 or offsets == sorted(set(offsets))
    return parts if is_whole and is_in_order else []
