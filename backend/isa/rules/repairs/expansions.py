"""Sequences that do what one instruction cannot."""

from dataclasses import replace

from backend.isa.instruction import Instruction, Predicate
from backend.isa.opcodes import Opcode
from backend.isa.operands import (
    NULL,
    Destination,
    Immediate,
    Indirect,
    Register,
    RegisterFile,
    Source,
)
from backend.isa.printer import format_flag
from backend.isa.rules.analysis import QWORDS, InstructionInfo, RegisterOperand
from backend.isa.rules.repairs.building import (
    element_type,
    exactly,
    part_of,
    read_back,
    temporary,
    unmasked,
    with_operand,
)
from backend.isa.rules.repairs.copies import channels_read
from backend.isa.rules.repairs.steps import is_integer_work
from backend.isa.rules.rule import Fault, Rewrite, Rewrites
from backend.isa.types import Type, integer_type


def _finish(instruction: Instruction, result: Source) -> Instruction:
    """The mov that stores a result just as `instruction` would have."""
    return replace(instruction, opcode=Opcode.MOV, sources=(result,))


def _dword(info: InstructionInfo, operand: RegisterOperand, index: int) -> RegisterOperand:
    return part_of(info, operand, Type.UD, index)


def move_as_dwords(info: InstructionInfo, fault: Fault) -> Rewrites:
    """A plain 64-bit copy is two 32-bit copies."""
    instruction = info.instruction
    dst = info.dst
    source = info.source("src0")
    if info.opcode is not Opcode.MOV or not dst or not source or dst.type is not source.type:
        return
    changes_bits = instruction.saturate or source.operand.is_modified
    in_grfs = dst.file is source.file is RegisterFile.GRF
    if dst.type.size == 8 and in_grfs and not changes_bits and not instruction.condition:
        halves = [(_dword(info, dst.operand, n), _dword(info, source.operand, n)) for n in (0, 1)]
        yield exactly(*(replace(instruction, dst=to, sources=(half,)) for to, half in halves))


def build_from_dwords(info: InstructionInfo, fault: Fault) -> Rewrites:
    """Puts a 64-bit constant in a register, a half at a time."""
    name = fault.operand or ""
    constant = info.immediates[name]
    copy = temporary(info, constant.type, 1)
    halves = (Immediate(constant.bits >> shift & 0xFFFF_FFFF, Type.UD) for shift in (0, 32))
    moves = [unmasked(Opcode.MOV, 1, _dword(info, copy, n), half) for n, half in enumerate(halves)]
    if not constant.relocation:
        yield exactly(*moves, with_operand(info.instruction, name, read_back(info, copy, 1)))


def multiply_then_add(info: InstructionInfo, fault: Fault) -> Rewrites:
    """An integer mad is a mul and an add."""
    instruction = info.instruction
    channels = info.exec_size
    if info.opcode is not Opcode.MAD or not is_integer_work(info) or instruction.saturate:
        return
    addend, *factors = instruction.sources
    product = temporary(info, Type.Q if info.types["dst"] in QWORDS else Type.D, channels)
    add = replace(instruction, opcode=Opcode.ADD, sources=(addend, read_back(info, product)))
    yield exactly(unmasked(Opcode.MUL, channels, product, *factors), add)


def compare_then_select(info: InstructionInfo, fault: Fault) -> Rewrites:
    """cmp and sel take the types that csel does not, but they need a flag."""
    instruction = info.instruction
    if info.opcode is not Opcode.CSEL or instruction.predicate or not instruction.condition:
        return
    *choices, tested = instruction.sources
    compare = replace(
        instruction,
        opcode=Opcode.CMP,
        dst=Destination(NULL, element_type(tested.type)),
        sources=(tested, Immediate(0, element_type(tested.type))),
        saturate=False,
    )
    select = replace(
        instruction,
        opcode=Opcode.SEL,
        sources=tuple(choices),
        predicate=Predicate(),
        condition=None,
    )
    yield Rewrite((compare, select), (f"overwrites {format_flag(instruction.flag)}",))


def multiply_wide(info: InstructionInfo, fault: Fault) -> Rewrites:
    """The whole 64-bit product can be saturated on its way to dst."""
    instruction = info.instruction
    channels = info.exec_size
    if not (instruction.saturate and is_integer_work(info) and info.target.has_qwords):
        return
    signed = any(type.is_signed for type in info.source_types.values())
    signed |= any(source.operand.negate for source in info.sources)
    product = temporary(info, integer_type(8, signed), channels)
    yield exactly(
        unmasked(Opcode.MUL, channels, product, *instruction.sources),
        _finish(instruction, read_back(info, product)),
    )


def multiply_by_halves(info: InstructionInfo, fault: Fault) -> Rewrites:
    """The low 64 bits of a * b are a.low * b.low + (a.low * b.high + a.high * b.low << 32)."""
    instruction = info.instruction
    channels = info.exec_size
    if info.opcode is not Opcode.MUL or QWORDS.isdisjoint(info.source_types.values()):
        return
    if not is_integer_work(info) or instruction.saturate:
        return
    code = []
    factors = []
    for name, factor in zip(info.source_types, instruction.sources, strict=True):
        source = info.source(name)
        is_qword_in_grf = source and source.type in QWORDS and source.file is RegisterFile.GRF
        if source and is_qword_in_grf and not source.operand.is_modified:
            factors.append(source.operand)
            continue
        count = channels_read(info, name)
        wide = temporary(info, Type.Q, count)
        code.append(unmasked(Opcode.MOV, count, wide, factor))
        factors.append(read_back(info, wide, count))
    a, b = factors
    product = temporary(info, Type.UQ, channels)
    cross = temporary(info, Type.UD, channels)
    high = _dword(info, product, 1)
    code.append(unmasked(Opcode.MUL, channels, product, _dword(info, a, 0), _dword(info, b, 0)))
    for half in (0, 1):
        low_and_high = (_dword(info, a, half), _dword(info, b, 1 - half))
        code.append(unmasked(Opcode.MUL, channels, cross, *low_and_high))
        terms = (read_back(info, high), read_back(info, cross))
        code.append(unmasked(Opcode.ADD, channels, high, *terms))
    signed = any(type.is_signed for type in info.source_types.values())
    result = replace(read_back(info, product), type=integer_type(8, signed))
    yield exactly(*code, _finish(instruction, result))


def move_address(info: InstructionInfo, fault: Fault) -> Rewrites:
    """Adds an offset that is too large to a0 itself, and takes it off again afterwards."""
    access = info.access(fault.operand)
    if access is None or not isinstance(access.register, Indirect):
        return
    first = access.register.address
    count = access.address_count
    if count.bit_count() != 1 or any(o.file is RegisterFile.ADDRESS for o in info.accesses):
        return
    offsets = {}  # of the operands that share these addresses
    for other in info.accesses:
        register = other.register
        if not isinstance(register, Indirect):
            continue
        if (register.address, other.address_count) == (first, count):
            offsets[other.name] = register.offset
        elif first - other.address_count < register.address < first + count:
            return
    instruction = info.instruction
    offset = (min(offsets.values()) + max(offsets.values())) // 2
    for other in info.accesses:
        if other.name in offsets:
            moved = replace(other.operand, register=Indirect(first, offsets[other.name] - offset))
            instruction = with_operand(instruction, other.name, moved)
    words = Destination(Register(RegisterFile.ADDRESS), Type.UW, first)

    def add(amount: int) -> Instruction:
        constant = Immediate(amount & 0xFFFF, Type.W)
        return unmasked(Opcode.ADD, count, words, read_back(info, words, count), constant)

    yield exactly(add(offset), instruction, add(-offset))
