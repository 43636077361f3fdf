"""Compute offsets into private memory and constant tables in 32 bits.

Their A64 messages need 64-bit addresses, but neither comes near 2 GiB. So only the last addition
has to be wide, and `narrow_integers` can shrink all that leads to it.
"""

from backend.abi.interface import PayloadKind
from backend.base.optional import optional
from backend.base.provenance import Origin, derive
from backend.ir.function import Function
from backend.ir.instruction import Instruction
from backend.ir.opcodes import Opcode
from backend.ir.types import Family, Type
from backend.ir.values import Register, Value

_NOTE = "an offset into private memory or a constant table fits 32 bits"


@optional("computes offsets into private memory and constant tables in 32 bits")
def narrow_offsets(function: Function) -> Function:
    stacks = {r for r, input in function.inputs.items() if input.kind is PayloadKind.PRIVATE_BASE}
    if not (stacks or function.segments):
        return function
    pointers: set[Value] = set()
    notes: dict[Origin, str] = {}
    bodies: list[list[Instruction]] = []
    for block in function.blocks:
        bodies.append([])
        for i in block.instructions:
            moves = i.opcode is Opcode.ADD and i.type is Type.POINTER
            if i.opcode is Opcode.LOADI or (moves and i.address in stacks):
                pointers.add(i.dst)
            elif moves and i.address in pointers:
                pointers.add(i.dst)
                if isinstance(i.sources[1], Register):
                    bodies[-1] += _with_narrow_offset(function, i)
                    notes[i.origin] = _NOTE
                    continue
            bodies[-1].append(i)
    return function.with_bodies(bodies).noting("narrow_offsets", notes) if notes else function


def _with_narrow_offset(function: Function, i: Instruction) -> list[Instruction]:
    low, extended = map(function.new_register, (Family.DWORD, Family.QWORD))
    first, second = (derive("narrow_offsets", i.origin) for _ in range(2))
    return [
        Instruction(Opcode.CVT, Type.INT32, (low,), i.sources[1:], first, Type.INT64),
        Instruction(Opcode.CVT, Type.INT64, (extended,), (low,), second, Type.INT32),
        i.reading((i.address, extended)),
    ]
