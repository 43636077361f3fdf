"""Compute in 32 bits each 64-bit value whose high half nobody reads.

OpenCL indexes with `size_t`, but a surface takes 32-bit offsets. So most 64-bit arithmetic only
feeds a truncation, and each such instruction would cost two or more on Gen.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from backend.base.optional import optional
from backend.base.provenance import Origin, derive
from backend.ir.function import Function
from backend.ir.instruction import Instruction
from backend.ir.opcodes import LOGIC, Opcode
from backend.ir.passes.identities import resizes
from backend.ir.types import Family, Type
from backend.ir.values import Constant, Register, Value

# The low bits of their result depend only on the low bits of their sources.
_NARROWABLE = LOGIC | {Opcode.ADD, Opcode.SUB, Opcode.MUL, Opcode.MOV, Opcode.SEL, Opcode.PHI}
_NOTE = "nothing reads the high half of its 64 bits, so it is computed in 32"


@optional("computes in 32 bits each 64-bit value whose high half nobody reads")
def narrow_integers(function: Function) -> Function:
    narrowed = _only_read_low(function)
    if not narrowed:
        return function
    lows = {r: function.new_register(Family.DWORD) for r in narrowed}
    # What a narrowed instruction reads of a full value is truncated right after that is written.
    for instruction in narrowed.values():
        for source in instruction.registers_read():
            if source.family is Family.QWORD and source not in lows:
                lows[source] = function.new_register(Family.DWORD)

    def low(value: Value) -> Value:
        if isinstance(value, Register):
            return lows.get(value, value)
        is_wide = value.family is Family.QWORD
        return Constant(value.bits & Family.DWORD.mask, Family.DWORD) if is_wide else value

    def truncations(registers: Iterable[Register], *parents: Origin) -> Iterator[Instruction]:
        for register in registers:
            if register in lows and register not in narrowed:
                origin = derive("narrow_integers", *parents)
                dsts = (lows[register],)
                yield Instruction(Opcode.CVT, Type.INT32, dsts, (register,), origin, Type.INT64)

    def rewritten(i: Instruction) -> Instruction:
        if i.dsts and i.dst in narrowed:
            return replace(i, type=Type.INT32, dsts=(lows[i.dst],), sources=(*map(low, i.sources),))
        if _truncates(i) and i.sources[0] in narrowed:
            if i.type.family is Family.DWORD:
                return replace(i, opcode=Opcode.MOV, sources=(low(i.sources[0]),), source_type=None)
            return replace(i, sources=(low(i.sources[0]),), source_type=Type.INT32)
        return i

    bodies = []
    for block in function.blocks:
        body = [rewritten(phi) for phi in block.phis]
        if block.label == 0:
            body += truncations(function.inputs)
        for instruction in block.instructions:
            if instruction.opcode is not Opcode.PHI:
                body.append(rewritten(instruction))
            body += truncations(instruction.dsts, instruction.origin)
        bodies.append(body)
    notes = {i.origin: _NOTE for i in narrowed.values()}
    return function.with_bodies(bodies).standing_in(lows).noting("narrow_integers", notes)


def _truncates(instruction: Instruction) -> bool:
    source_type = resizes(instruction)
    return source_type is not None and source_type.family is Family.QWORD


def _is_narrowable(instruction: Instruction) -> bool:
    if instruction.type.family is not Family.QWORD or instruction.type.is_float:
        return False
    if instruction.opcode is Opcode.SHL:
        count = instruction.sources[1]
        return isinstance(count, Constant) and count.bits < 32
    return instruction.opcode in _NARROWABLE


def _only_read_low(function: Function) -> dict[Register, Instruction]:
    candidates = {i.dst: i for i in function.instructions() if _is_narrowable(i)}
    readers_of_all = [
        i for i in function.instructions() if not (_is_narrowable(i) or _truncates(i))
    ]
    while readers_of_all:
        for register in readers_of_all.pop().registers_read():
            if register in candidates:
                readers_of_all.append(candidates.pop(register))
    return candidates
