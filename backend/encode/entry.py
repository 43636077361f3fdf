"""The second entry of a kernel that loads its own payload, which the driver knows by its offset."""

from dataclasses import replace

from backend.base.provenance import Origin
from backend.encode.encoder import instruction_offsets
from backend.encode.words import NATIVE_BYTES
from backend.isa.consistency import SKIP_ALIGNMENT
from backend.isa.executable import SECOND_ENTRY, Executable
from backend.isa.instruction import Instruction
from backend.isa.opcodes import Opcode

_WHY = f"the second entry must lie at a multiple of {SKIP_ALIGNMENT} bytes"


def with_skip_offset(executable: Executable) -> Executable:
    """Its interface says where the second entry lies now."""
    if not executable.target.loads_own_payload:
        return executable
    assert executable.interface is not None
    loading = executable.code[: executable.code.index(SECOND_ENTRY)]
    interface = replace(executable.interface, skip_offset=instruction_offsets(loading)[-1])
    return replace(executable, interface=interface)


def align_entry(executable: Executable) -> Executable:
    """Pads the code that loads the local ids, which may not change in size afterwards."""
    if not executable.target.loads_own_payload:
        return executable
    code = executable.code
    entry = code.index(SECOND_ENTRY)
    missing = -instruction_offsets(code[:entry])[-1] % SKIP_ALIGNMENT
    first = code[0]
    assert isinstance(first, Instruction)
    origin = Origin("align_entry", location=first.origin.location, reason=_WHY)
    nops = (Instruction(Opcode.NOP, origin=replace(origin)) for _ in range(missing // NATIVE_BYTES))
    return with_skip_offset(replace(executable, code=(*code[:entry], *nops, *code[entry:])))
