"""Finding the `n` of `if (get_global_id(0) < n)` in a kernel's code, whatever it is called."""

from collections.abc import Sequence

from backend.abi.interface import GROUP_ID_DWORDS, KernelInterface, PayloadKind
from backend.isa.instruction import Condition, Instruction
from backend.isa.opcodes import Form, Opcode
from backend.isa.targets import GRF_BYTES
from gbetui.document.operands import accesses

_ORDERINGS = (Condition.LT, Condition.LE, Condition.GT, Condition.GE)
_GROUP_ID, _PARAMETER, _LOADED = "group id", "parameter", "loaded"

Sources = frozenset[tuple[str, int]]  # what a value is computed from


def guards_of(instructions: Sequence[Instruction], interface: KernelInterface) -> dict[int, int]:
    """For each parameter that alone bounds one global id, that id's dimension.

    One pass from top to bottom is enough, since guards come before loops.
    """
    held, guards = _payload_sources(interface), dict[int, int]()
    for instruction in instructions:
        touched = {name: addresses for name, _, addresses in accesses(instruction)}
        written = touched.pop("dst", ())
        operands = [
            Sources().union(*{held[address] for address in addresses if address in held})
            for addresses in touched.values()
        ]
        if instruction.opcode is Opcode.CMP and instruction.condition in _ORDERINGS:
            sides = sorted(source for side in operands if len(side) == 1 for source in side)
            if [kind for kind, _ in sides] == [_GROUP_ID, _PARAMETER]:
                guards.setdefault(sides[1][1], sides[0][1])
        is_load = instruction.opcode.form is Form.SEND
        result = frozenset([(_LOADED, 0)]) if is_load else Sources().union(*operands)
        held |= dict.fromkeys(written, result)
    return guards


def _payload_sources(interface: KernelInterface) -> dict[int, Sources]:
    held = {4 * dword: frozenset([(_GROUP_ID, axis)]) for axis, dword in enumerate(GROUP_ID_DWORDS)}
    start = interface.cross_thread_register * GRF_BYTES
    for field in interface.payload:
        if field.kind is PayloadKind.VALUE and field.parameter is not None:
            held[start + field.offset] = frozenset([(_PARAMETER, field.parameter)])
    return held
