"""Giving an operand another type, with a mov to convert it."""

from dataclasses import replace

from backend.isa.instruction import Instruction
from backend.isa.opcodes import LOGIC_OPCODES, Opcode
from backend.isa.operands import Destination
from backend.isa.regions import DST_STRIDES
from backend.isa.rules.repairs.building import (
    COMPARISONS,
    by_way_of,
    changes_own_predicate,
    exactly,
    temporary,
    tests_its_result,
    with_operand,
)
from backend.isa.rules.repairs.copies import (
    accumulator_caveats,
    can_move_operands,
    channels_read,
    copy_into,
)
from backend.isa.rules.repairs.values import holds, integer_immediate, integer_value
from backend.isa.rules.rule import Fault, Rewrite, Rewrites
from backend.isa.rules.subject import BIT_OPCODES, DWORDS, QWORDS, Subject
from backend.isa.types import Type, integer_type

# Their results depend on the bits of the sources, and not only on their values.
_BY_BITS = frozenset(
    {Opcode.ADDC, Opcode.SUBB, Opcode.MACH, Opcode.BFE, Opcode.BFREV, Opcode.SHR, Opcode.CSEL}
)


def convert(subject: Subject, fault: Fault) -> Rewrites:
    name = fault.operand
    type = fault.better_type
    if name is None or type is None or not can_move_operands(subject):
        return
    if name == "dst":
        yield from _convert_result(subject, type)
    else:
        yield from _convert_source(subject, name, type)


def widen_halves(subject: Subject, fault: Fault) -> Rewrites:
    """Mixed float is computed in f, so its hf sources can be converted beforehand."""
    halves = [name for name, type in subject.source_types.items() if type is Type.HF]
    if halves and subject.opcode is not Opcode.MOV and can_move_operands(subject):
        instruction = subject.instruction
        moves = []
        for name in halves:
            copy = temporary(Type.F, channels_read(subject, name))
            move, stand_in = copy_into(subject, name, copy)
            moves.append(move)
            instruction = with_operand(instruction, name, stand_in)
        yield exactly(*moves, instruction)


def _convert_source(subject: Subject, name: str, type: Type) -> Rewrites:
    note = (f"converts {name} to :{type.suffix} first",)
    # Arithmetic on integers that becomes arithmetic on floats can give -0.
    has_floats = any(source.is_float for source in subject.source_types.values())
    turns_float = type.is_float and not has_floats and subject.opcode is not Opcode.MOV
    immediate = subject.immediates.get(name)
    value = integer_value(immediate) if immediate else None
    if value is not None and (constant := integer_immediate(value, type)):
        folded = with_operand(subject.instruction, name, constant)
        yield Rewrite((folded,), note if turns_float else ())
        return
    operand = subject.operands[name]
    if {operand.type, type} in (DWORDS, QWORDS):
        retyped = with_operand(subject.instruction, name, replace(operand, type=type))
        yield Rewrite((retyped,), (f"reads {name} as :{type.suffix}",))
        return
    is_exact = holds(type, subject.types[name]) and subject.opcode not in _BY_BITS
    caveats = () if is_exact and not turns_float else note
    channels = channels_read(subject, name)
    is_narrowed = channels > 1 and operand.type.size == 2 * type.size
    for stride in (1, 2) if is_narrowed else (1,):
        move, stand_in = copy_into(subject, name, temporary(type, channels, stride))
        yield Rewrite((move, with_operand(subject.instruction, name, stand_in)), caveats)


def _convert_result(subject: Subject, type: Type) -> Rewrites:
    instruction = subject.instruction
    dst = subject.dst
    if dst is None or dst.operand.macro_register is not None:
        return
    is_exact = _loses_nothing(subject, type, dst.type)
    caveats: tuple[str, ...] = () if is_exact else (f"the result passes through :{type.suffix}",)
    if dst.is_null and (not tests_its_result(instruction) or holds(dst.type, type)):
        retyped = replace(dst.operand, type=type)
        caveats = caveats if tests_its_result(instruction) else ()
        caveats += accumulator_caveats(subject, retyped)
        yield Rewrite((replace(instruction, dst=retyped),), caveats)
    elif tests_its_result(instruction) or not changes_own_predicate(instruction):
        for stride in DST_STRIDES:
            middle = temporary(type, subject.exec_size, stride)
            steps = _converted(subject, middle, dst.operand)
            yield Rewrite(steps, caveats + accumulator_caveats(subject, middle))


def _converted(subject: Subject, middle: Destination, dst: Destination) -> tuple[Instruction, ...]:
    instruction = subject.instruction
    type = middle.type
    compute, move = by_way_of(instruction, middle)
    if subject.opcode in COMPARISONS:  # all ones or zero: bits to keep, not a number to convert
        for name, operand in move.operands():
            bits = replace(operand, type=integer_type(operand.type.size, signed=True))
            move = with_operand(move, name, bits)
        return compute, move
    from_float = any(source.is_float for source in subject.source_types.values())
    clamps = from_float and not type.is_float and not dst.type.is_float  # even without (sat)
    same_kind = type.is_float == dst.type.is_float
    return (
        replace(compute, saturate=instruction.saturate and same_kind),
        replace(move, saturate=instruction.saturate or clamps),
    )


def _loses_nothing(subject: Subject, middle: Type, final: Type) -> bool:
    """Whether a result that stops in `middle` on its way to `final` arrives the same."""
    sources = subject.source_types.values()
    if subject.opcode in COMPARISONS:
        return True
    if subject.opcode is Opcode.CSEL:  # it copies bits, and a conversion may not
        return False
    if not middle.is_float and holds(middle, final):
        return not (subject.instruction.saturate and subject.opcode in BIT_OPCODES)
    if subject.opcode is Opcode.MOV:
        # An integer that f cannot hold exactly is far past the range of hf.
        overflows_anyway = final is Type.HF and middle is Type.F
        return all(holds(middle, s) or (overflows_anyway and not s.is_float) for s in sources)
    is_widest = middle.size >= final.size or not final.is_float
    return is_widest and all(source.is_float and holds(middle, source) for source in sources)


def reinterpret_as_integers(subject: Subject, fault: Fault) -> Rewrites:
    """Logic on floats of one type can only mean logic on their bits."""
    types = set(subject.types.values())
    if subject.opcode not in LOGIC_OPCODES or len(types) != 1:
        return
    instruction = subject.instruction
    type = integer_type(types.pop().size, signed=False)
    for name, operand in subject.operands.items():
        instruction = with_operand(instruction, name, replace(operand, type=type))
    yield exactly(instruction)
