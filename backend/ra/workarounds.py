"""The workarounds for hardware faults that are passes of their own. Patterns emit the others."""

from collections.abc import Callable
from dataclasses import replace

from backend.base.provenance import Origin, derive
from backend.isa.accumulators import writes_accumulator
from backend.isa.errata import unread_flags
from backend.isa.executable import Executable
from backend.isa.instruction import Condition, Instruction, Label, Option, instructions_of
from backend.isa.opcodes import Form, MathFunction, Opcode
from backend.isa.operands import (
    NULL,
    Destination,
    Flag,
    Immediate,
    Register,
    RegisterFile,
    Source,
    file_of,
    ternary_region,
)
from backend.isa.regions import base_address, extent, lane_offsets
from backend.isa.targets import Target
from backend.isa.types import Type
from backend.ra.paths import append_before

_PARTING = frozenset({Opcode.IF, Opcode.GOTO, Opcode.BREAK, Opcode.WHILE})
_MULTIPLY_GROUPS = {
    Opcode.MUL: Opcode.MUL,
    Opcode.MAC: Opcode.MUL,
    Opcode.MACH: Opcode.MACH,
    Opcode.MACL: Opcode.MACH,
}

_WHY_CLEAR = (
    "on this target Mesa and Intel's compiler clear the accumulator before the thread ends "
    "(Wa_14010017096)"
)
_WHY_FLUSH = (
    "this changes nothing, but replaces the operands that the EU remembers; on this target "
    "Intel's compiler does so wherever the running lanes may change (Wa_16012061344)"
)
_WHY_SEPARATE = (
    "the multiplication that follows could reuse src1 as the instruction before it read that "
    "register; Intel's compiler parts the two with such an add (Wa_18035690555)"
)
_WHY_PAD = (
    "it never runs; on this target Intel's compiler leaves a legal instruction after the end of "
    "the thread (Wa_16013338947)"
)
_WHY_PAUSE = "Intel's compiler never lets a two-register write follow math.fdiv or math.pow"


def read_flags_before_end(executable: Executable) -> Executable:
    """Reads each flag whose last write may be pending when the thread ends.

    Needs real flags. Afterwards `unread_flags` finds none. This is Intel's
    WaClearArfDependenciesBeforeEot.
    """
    unread = unread_flags(executable.code)
    code: list[Instruction | Label] = []
    for item in executable.code:
        if isinstance(item, Instruction) and Option.END_OF_THREAD in item.options:
            code += (_flag_read(number, item.origin) for number in unread)
        code.append(item)
    return replace(executable, code=tuple(code))


def _flag_read(number: int, end: Origin) -> Instruction:
    reason = (
        f"f{number} is written and may never be read; on Gen9 Intel's compiler reads such a flag "
        "before the thread ends, so that no write to it is still pending"
    )
    flag = Source(Register(RegisterFile.FLAG, number), Type.UD)
    origin = derive(read_flags_before_end.__name__, end, reason=reason)
    return Instruction(
        Opcode.MOV, 1, Destination(NULL, Type.UD), (flag,), no_mask=True, origin=origin
    )


def pause_after_math(executable: Executable) -> Executable:
    """Puts a nop between math.fdiv or math.pow and a write of two registers.

    Needs Gen code. Afterwards no such write follows directly, until a fill is added.
    """
    code: list[Instruction | Label] = []
    target = executable.target
    slow: Instruction | None = None
    for item in executable.code:
        if isinstance(item, Instruction):
            if slow and item.dst and len(extent(item, "dst", item.dst, target)) > target.grf_bytes:
                origin = derive(pause_after_math.__name__, slow.origin, reason=_WHY_PAUSE)
                code.append(Instruction(Opcode.NOP, origin=origin))
            slow = item if item.function in (MathFunction.FDIV, MathFunction.POW) else None
        code.append(item)
    return replace(executable, code=tuple(code))


def clear_accumulator_before_end(executable: Executable) -> Executable:
    """Zeroes acc0 before the thread ends, if the kernel writes an accumulator.

    Needs allocated code. Afterwards acc0 is zero at each end. This is Wa_14010017096.
    """
    target = executable.target
    instructions = instructions_of(executable.code)
    if not any(_changes_accumulator(each, target) for each in instructions):
        return executable

    def clearing(instruction: Instruction) -> Instruction | None:
        if not instruction.ends_thread:
            return None
        origin = derive(
            clear_accumulator_before_end.__name__, instruction.origin, reason=_WHY_CLEAR
        )
        accumulator = Destination(Register(RegisterFile.ACCUMULATOR), Type.F)
        zero = Immediate(0, Type.F)
        return Instruction(Opcode.MOV, 16, accumulator, (zero,), no_mask=True, origin=origin)

    return _inserting(executable, clearing)


def _changes_accumulator(instruction: Instruction, target: Target) -> bool:
    is_named = instruction.dst and file_of(instruction.dst) is RegisterFile.ACCUMULATOR
    return is_named or writes_accumulator(instruction, target)


def flush_operand_cache(executable: Executable) -> Executable:
    """Puts a csel that changes nothing before each branch, and predicated load, that drops lanes.

    Needs allocated code. Afterwards no operand that the EU remembers outlasts a change of lanes.
    This is Wa_16012061344 and Wa_16012292205, in Intel's form.
    """
    register = Register(RegisterFile.GRF, executable.target.grf_count - 1)  # no load writes it
    source = Source(register, Type.W, region=ternary_region(4, 1))
    flush = Instruction(
        Opcode.CSEL,
        4,
        Destination(register, Type.W),
        (source, source, replace(source, region=ternary_region(1, 0))),
        no_mask=True,
        condition=Condition.EQ,
        flag=Flag(0),
        align1_ternary=True,
    )
    is_uniform: dict[object, bool] = {}  # by flag: whether a (W) instruction set it last

    def flushing(instruction: Instruction) -> Instruction | None:
        if instruction.condition and instruction.opcode not in (Opcode.SEL, Opcode.CSEL):
            is_uniform[instruction.flag] = _sets_all_lanes_alike(instruction)
        elif instruction.dst and file_of(instruction.dst) is RegisterFile.FLAG:
            is_uniform.clear()
        if instruction.descriptors:
            is_due = bool(instruction.predicate and instruction.descriptors.lengths.get("dst"))
        else:
            moves_all = instruction.predicate and is_uniform.get(instruction.flag)
            is_due = instruction.opcode in _PARTING and not moves_all
        if not is_due:
            return None
        origin = derive(flush_operand_cache.__name__, instruction.origin, reason=_WHY_FLUSH)
        return flush.with_origin(origin)

    return _inserting(executable, flushing)


def _sets_all_lanes_alike(instruction: Instruction) -> bool:
    registers = (each for each in instruction.sources if isinstance(each, Source))
    is_scalar = all(each.region.is_scalar for each in registers)
    return is_scalar and instruction.exec_size > 1 and not instruction.predicate


def separate_multiplies(executable: Executable) -> Executable:
    """Puts an add before a multiplication that could get a stale copy of its src1.

    Needs allocated code. Afterwards `_may_reuse_src1` holds for no pair. This is Wa_18035690555.
    """
    target = executable.target
    previous: Instruction | None = None  # in the integer pipe

    def separating(instruction: Instruction) -> Instruction | None:
        nonlocal previous
        if not _is_in_integer_pipe(instruction):
            return None
        is_due = previous and _may_reuse_src1(previous, instruction, target)
        previous = instruction
        if not is_due:
            return None
        origin = derive(separate_multiplies.__name__, instruction.origin, reason=_WHY_SEPARATE)
        sources = (Source(NULL, Type.UW), Immediate(0, Type.UW))
        return Instruction(
            Opcode.ADD, 1, Destination(NULL, Type.UW), sources, no_mask=True, origin=origin
        )

    return _inserting(executable, separating)


def _is_in_integer_pipe(instruction: Instruction) -> bool:
    form = instruction.opcode.form
    if form not in (Form.BASIC, Form.TERNARY) or not instruction.dst:
        return form is Form.BRANCH
    return not instruction.dst.type.is_float and instruction.opcode is not Opcode.MATH


def _may_reuse_src1(previous: Instruction, current: Instruction, target: Target) -> bool:
    group = _MULTIPLY_GROUPS.get(current.opcode)
    if not (group and _src1_registers(previous, target) & _src1_registers(current, target)):
        return False
    if not _has_flat_src1(current):
        return False
    if previous.opcode not in _MULTIPLY_GROUPS:
        return group is Opcode.MACH
    return _MULTIPLY_GROUPS[previous.opcode] is group and not _has_flat_src1(previous)


def _src1_registers(instruction: Instruction, target: Target) -> set[int]:
    source = instruction.sources[1] if instruction.sources[1:] else None
    if not isinstance(source, Source) or file_of(source) is not RegisterFile.GRF:
        return set()
    start = base_address(source, target)
    span = extent(instruction, "src1", source, target)
    return {(start + offset) // target.grf_bytes for offset in (span[0], span[-1])}


def _has_flat_src1(instruction: Instruction) -> bool:
    """Whether each lane of src1 lies at the same byte as that lane of dst."""
    dst = instruction.dst
    source = instruction.sources[1]
    assert dst and isinstance(source, Source)
    is_lined_up = lane_offsets(source, instruction.exec_size) == lane_offsets(
        dst, instruction.exec_size
    )
    return is_lined_up and not source.region.is_scalar


def pad_after_end(executable: Executable) -> Executable:
    """Puts a nop after the last instruction, which ends the thread.

    Needs Gen code. Afterwards a legal instruction follows every end. This is Wa_16013338947.
    """
    last = instructions_of(executable.code)[-1]
    origin = derive(pad_after_end.__name__, last.origin, reason=_WHY_PAD)
    return replace(executable, code=(*executable.code, Instruction(Opcode.NOP, origin=origin)))


def _inserting(
    executable: Executable, before: Callable[[Instruction], Instruction | None]
) -> Executable:
    code: list[Instruction | Label] = []
    for item in executable.code:
        if isinstance(item, Instruction) and (added := before(item)):
            append_before(code, [added], item)
        code.append(item)
    return replace(executable, code=tuple(code))
