"""Repairs that hand a conversion or a modifier to a mov."""

from dataclasses import replace

from backend.isa.instruction import Instruction
from backend.isa.opcodes import LOGIC_OPCODES, Opcode
from backend.isa.operands import NULL, Destination, RegisterFile
from backend.isa.regions import DST_STRIDES
from backend.isa.rules.analysis import (
    BIT_OPCODES,
    DWORDS,
    LATER_BIT_OPCODES,
    QWORDS,
    InstructionInfo,
)
from backend.isa.rules.repairs.building import (
    COMPARISONS,
    by_way_of,
    changes_own_predicate,
    element_type,
    exactly,
    holds,
    integer_immediate,
    integer_value,
    masked_move,
    read_back,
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
from backend.isa.rules.rule import Fault, Rewrite, Rewrites
from backend.isa.types import Type, integer_type

# Their results depend on the bits of the sources, and not only on their values.
_BY_BITS = frozenset(
    {Opcode.ADDC, Opcode.SUBB, Opcode.MACH, Opcode.BFE, Opcode.BFREV, Opcode.SHR, Opcode.CSEL}
) | {Opcode.ROL, Opcode.ROR, Opcode.DP4A, Opcode.MACL}
_BESIDE_ACCUMULATOR = frozenset({Opcode.ADDC, Opcode.MACL})


def convert(info: InstructionInfo, fault: Fault) -> Rewrites:
    name = fault.operand
    type = fault.better_type
    if name is None or type is None or not can_move_operands(info):
        return
    if name == "dst":
        yield from _convert_result(info, type)
    else:
        yield from _convert_source(info, name, type)


def widen_halves(info: InstructionInfo, fault: Fault) -> Rewrites:
    """Mixed float is computed in f, so its hf sources can be converted beforehand."""
    halves = [name for name, type in info.source_types.items() if type is Type.HF]
    if halves and info.opcode is not Opcode.MOV and can_move_operands(info):
        instruction = info.instruction
        moves = []
        for name in halves:
            copy = temporary(info, Type.F, channels_read(info, name))
            move, stand_in = copy_into(info, name, copy)
            moves.append(move)
            instruction = with_operand(instruction, name, stand_in)
        yield exactly(*moves, instruction)


def _convert_source(info: InstructionInfo, name: str, type: Type) -> Rewrites:
    note = (f"converts {name} to :{type.suffix} first",)
    # Arithmetic on integers that becomes arithmetic on floats can give -0.
    has_floats = any(source.is_float for source in info.source_types.values())
    turns_float = type.is_float and not has_floats and info.opcode is not Opcode.MOV
    immediate = info.immediates.get(name)
    value = integer_value(immediate) if immediate else None
    if value is not None and (constant := integer_immediate(value, type)):
        folded = with_operand(info.instruction, name, constant)
        widens_rotation = info.opcode in (Opcode.ROL, Opcode.ROR) and name == "src0"
        yield Rewrite((folded,), note if turns_float or widens_rotation else ())
        return
    operand = info.operands[name]
    if {operand.type, type} in (DWORDS, QWORDS):
        retyped = with_operand(info.instruction, name, replace(operand, type=type))
        yield Rewrite((retyped,), (f"reads {name} as :{type.suffix}",))
        return
    # A count is only a number, and zeros above an unsigned value are what `shr` brings in anyway.
    by_value = info.opcode is Opcode.SHR and (name == "src1" or operand.type is Type.UB)
    is_exact = holds(type, info.types[name]) and (by_value or info.opcode not in _BY_BITS)
    caveats = () if is_exact and not turns_float else note
    channels = channels_read(info, name)
    is_narrowed = channels > 1 and operand.type.size == 2 * type.size
    for stride in (1, 2) if is_narrowed else (1,):
        move, stand_in = copy_into(info, name, temporary(info, type, channels, stride))
        yield Rewrite((move, with_operand(info.instruction, name, stand_in)), caveats)


def _convert_result(info: InstructionInfo, type: Type) -> Rewrites:
    instruction = info.instruction
    dst = info.dst
    if dst is None or dst.operand.macro_register is not None:
        return
    is_exact = _loses_nothing(info, type, dst.type)
    caveats: tuple[str, ...] = () if is_exact else (f"the result passes through :{type.suffix}",)
    if dst.is_null and (not tests_its_result(instruction) or holds(dst.type, type)):
        retyped = replace(dst.operand, type=type)
        caveats = caveats if tests_its_result(instruction) else ()
        caveats += accumulator_caveats(info, retyped)
        yield Rewrite((replace(instruction, dst=retyped),), caveats)
    elif tests_its_result(instruction) or not changes_own_predicate(instruction):
        for stride in DST_STRIDES:
            middle = temporary(info, type, info.exec_size, stride)
            code = _converted(info, middle, dst.operand)
            yield Rewrite(code, caveats + accumulator_caveats(info, middle))


def _converted(
    info: InstructionInfo, middle: Destination, dst: Destination
) -> tuple[Instruction, ...]:
    instruction = info.instruction
    type = middle.type
    compute, move = by_way_of(info, instruction, middle)
    if info.opcode in COMPARISONS:  # all ones or zero: bits to keep, not a number to convert
        for name, operand in move.operands():
            bits = replace(operand, type=integer_type(operand.type.size, signed=True))
            move = with_operand(move, name, bits)
        return compute, move
    from_float = any(source.is_float for source in info.source_types.values())
    clamps = from_float and not type.is_float and not dst.type.is_float  # even without (sat)
    same_kind = type.is_float == dst.type.is_float
    return (
        replace(compute, saturate=instruction.saturate and same_kind),
        replace(move, saturate=instruction.saturate or clamps),
    )


def _loses_nothing(info: InstructionInfo, middle: Type, final: Type) -> bool:
    """Whether a result that stops in `middle` on its way to `final` arrives the same."""
    sources = info.source_types.values()
    if info.opcode in COMPARISONS:
        return True
    if info.opcode is Opcode.CSEL:  # it copies bits, and a conversion may not
        return False
    if not middle.is_float and holds(middle, final):
        return not (info.instruction.saturate and info.opcode in BIT_OPCODES)
    if info.opcode is Opcode.MOV:
        # An integer that f cannot hold exactly is far past the range of hf.
        overflows_anyway = final is Type.HF and middle is Type.F
        return all(holds(middle, s) or (overflows_anyway and not s.is_float) for s in sources)
    is_widest = middle.size >= final.size or not final.is_float
    return is_widest and all(source.is_float and holds(middle, source) for source in sources)


def reinterpret_as_integers(info: InstructionInfo, fault: Fault) -> Rewrites:
    """Logic on floats of one type can only mean logic on their bits."""
    types = set(info.types.values())
    if info.opcode in LOGIC_OPCODES | {Opcode.BFN} and len(types) == 1:
        yield exactly(_on_bits(info, types.pop()))


def move_as_integers(info: InstructionInfo, fault: Fault) -> Rewrites:
    """A plain copy of floats is a copy of their bits, and integers may move between lanes."""
    instruction = info.instruction
    types = set(info.types.values())
    is_modified = any(source.operand.is_modified for source in info.sources)
    changes_bits = is_modified or instruction.saturate or instruction.condition
    # An accumulator holds floats and integers in different ways.
    in_accumulator = any(access.file is RegisterFile.ACCUMULATOR for access in info.accesses)
    if changes_bits or in_accumulator or info.implies_accumulator or len(types) != 1:
        return
    if info.opcode in (Opcode.MOV, Opcode.SEL) and types <= {Type.F, Type.HF}:
        yield exactly(_on_bits(info, types.pop()))


def _on_bits(info: InstructionInfo, type: Type) -> Instruction:
    instruction = info.instruction
    bits = integer_type(type.size, signed=False)
    for name, operand in info.operands.items():
        instruction = with_operand(instruction, name, replace(operand, type=bits))
    return instruction


def widen_modified(info: InstructionInfo, fault: Fault) -> Rewrites:
    """A dword holds whatever a modifier makes of a word."""
    source = info.source(fault.operand)
    if source:
        copy = temporary(info, Type.D, channels_read(info, source.name))
        move, stand_in = copy_into(info, source.name, copy)
        plain = replace(stand_in, negate=False, absolute=False)
        modifying = with_operand(move, "src0", source.operand)
        yield exactly(modifying, with_operand(info.instruction, source.name, plain))


# Handing a modifier that an opcode refuses to a mov, which takes them all.


def modify_beforehand(info: InstructionInfo, fault: Fault) -> Rewrites:
    source = info.source(fault.operand)
    if source is None or not can_move_operands(info):
        return
    is_logic = info.opcode in LOGIC_OPCODES
    type = source.type
    if is_logic and not type.is_float:
        type = integer_type(type.size, signed=False)  # which holds the most negative's (abs) too
    copy = temporary(info, type, channels_read(info, source.name))
    move, stand_in = copy_into(info, source.name, copy)
    negate = source.operand.negate
    # On logic the negation is a bitwise NOT, which a mov cannot do.
    move = with_operand(move, "src0", replace(source.operand, negate=negate and not is_logic))
    stand_in = replace(stand_in, negate=negate and is_logic, absolute=False)
    # Only the low dword counts in the others, but a division would have seen -(-2**31) whole.
    may_wrap = info.is_integer_division or (type.size < 4 and not is_logic)
    caveats = (f"wraps the modified {source.name} to :{type.suffix}",) if may_wrap else ()
    yield Rewrite((move, with_operand(info.instruction, source.name, stand_in)), caveats)


def saturate_afterwards(info: InstructionInfo, fault: Fault) -> Rewrites:
    instruction = replace(info.instruction, saturate=False)
    dst = info.instruction.dst
    if (
        dst is None
        or info.opcode in COMPARISONS | BIT_OPCODES | LATER_BIT_OPCODES | _BESIDE_ACCUMULATOR
    ):
        return  # what (sat) should do to a mask, to bits or beside a carry is anyone's guess
    type = dst.type
    if info.opcode in LOGIC_OPCODES:
        types = [element_type(source) for source in info.source_types.values()]
        widest = [wide for wide in types if all(holds(wide, other) for other in types)]
        inverts = info.opcode is Opcode.NOT or any(s.operand.negate for s in info.sources)
        if not widest or (inverts and not widest[0].is_signed):
            return
        type = widest[0]
    if not type.is_float and holds(dst.type, type):
        yield exactly(instruction)  # the result is always in range
    elif tests_its_result(instruction) or not changes_own_predicate(instruction):
        result = temporary(info, type, info.exec_size)
        compute, move = by_way_of(info, instruction, result)
        yield Rewrite((compute, replace(move, saturate=True)), accumulator_caveats(info, result))


def compare_afterwards(info: InstructionInfo, fault: Fault) -> Rewrites:
    instruction = info.instruction
    dst = info.dst
    if dst is None or not tests_its_result(instruction) or dst.operand.macro_register is not None:
        return
    result = temporary(info, dst.type, info.exec_size) if dst.is_null else dst.operand
    flag = instruction.flag if instruction.predicate else None
    test = masked_move(instruction, Destination(NULL, dst.type), read_back(info, result))
    yield exactly(
        replace(instruction, dst=result, condition=None, flag=flag),
        replace(test, condition=instruction.condition, flag=instruction.flag),
    )


def predicate_afterwards(info: InstructionInfo, fault: Fault) -> Rewrites:
    instruction = info.instruction
    if instruction.dst and not info.implies_accumulator:  # which the predicate guards too
        result = temporary(info, instruction.dst.type, info.exec_size)
        compute, move = by_way_of(info, instruction, result)
        caveats = accumulator_caveats(info, result)
        yield Rewrite((replace(compute, predicate=None), move), caveats)
