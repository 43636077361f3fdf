"""How the register and subregister fields name what lies outside the GRF file."""

from backend.isa.operands import Register, RegisterFile
from backend.isa.types import Type

# The high four bits of an architecture register's number, and how many the low four can name.
_ARCHITECTURE_FILES = {
    RegisterFile.NULL: (0x00, 16),
    RegisterFile.ADDRESS: (0x10, 16),
    RegisterFile.ACCUMULATOR: (0x20, 2),
    RegisterFile.MATH_MACRO: (0x22, 1),  # only the macros' own operand form reaches the others
    RegisterFile.FLAG: (0x30, 16),
    RegisterFile.CHANNEL_ENABLE: (0x40, 16),
    RegisterFile.MESSAGE: (0x50, 16),
    RegisterFile.STACK_POINTER: (0x60, 16),
    RegisterFile.STATE: (0x70, 16),
    RegisterFile.CONTROL: (0x80, 16),
    RegisterFile.NOTIFICATION: (0x90, 16),
    RegisterFile.INSTRUCTION_POINTER: (0xA0, 16),
    RegisterFile.THREAD_DEPENDENCY: (0xB0, 16),
    RegisterFile.TIMESTAMP: (0xC0, 16),
    RegisterFile.FLOW_CONTROL: (0xD0, 16),
    RegisterFile.DEBUG: (0xF0, 16),
}
ARCHITECTURE_REGISTERS = {
    first + number: Register(file, number)
    for file, (first, count) in _ARCHITECTURE_FILES.items()
    for number in range(count)
}
_FILES_COUNTED_IN_BYTES = frozenset(
    {
        RegisterFile.CHANNEL_ENABLE,
        RegisterFile.MESSAGE,
        RegisterFile.INSTRUCTION_POINTER,
        RegisterFile.FLOW_CONTROL,
    }
)


def subregister_unit(register: Register, type: Type) -> int:
    """What a step of the subregister in assembly adds to its field: as a rule, an element."""
    return 1 if register.file in _FILES_COUNTED_IN_BYTES else type.size
