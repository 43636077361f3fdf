"""The workarounds for hardware faults that are passes of their own. Patterns emit the others."""

from dataclasses import replace

from backend.base.provenance import Origin, derive
from backend.isa.errata import unread_flags
from backend.isa.executable import Executable
from backend.isa.instruction import Instruction, Label, Option
from backend.isa.opcodes import MathFunction, Opcode
from backend.isa.operands import NULL, Destination, Register, RegisterFile, Source
from backend.isa.regions import extent
from backend.isa.types import Type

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
