"""Gen9's numbers for opcodes, functions, conditions and registers. Most hold on every target."""

from enum import StrEnum

from backend.isa.instruction import Condition
from backend.isa.opcodes import MathFunction, Opcode
from backend.isa.operands import Register, RegisterFile
from backend.isa.types import Type

# fmt: off
OPCODES = {
    0x00: Opcode.ILLEGAL, 0x01: Opcode.MOV, 0x02: Opcode.SEL, 0x03: Opcode.MOVI,
    0x04: Opcode.NOT, 0x05: Opcode.AND, 0x06: Opcode.OR, 0x07: Opcode.XOR,
    0x08: Opcode.SHR, 0x09: Opcode.SHL, 0x0A: Opcode.SMOV, 0x0C: Opcode.ASR,
    0x10: Opcode.CMP, 0x11: Opcode.CMPN, 0x12: Opcode.CSEL, 0x17: Opcode.BFREV,
    0x18: Opcode.BFE, 0x19: Opcode.BFI1, 0x1A: Opcode.BFI2, 0x20: Opcode.JMPI,
    0x21: Opcode.BRD, 0x22: Opcode.IF, 0x23: Opcode.BRC, 0x24: Opcode.ELSE,
    0x25: Opcode.ENDIF, 0x27: Opcode.WHILE, 0x28: Opcode.BREAK, 0x29: Opcode.CONT,
    0x2A: Opcode.HALT, 0x2B: Opcode.CALLA, 0x2C: Opcode.CALL, 0x2D: Opcode.RET,
    0x2E: Opcode.GOTO, 0x2F: Opcode.JOIN, 0x30: Opcode.WAIT, 0x31: Opcode.SEND,
    0x32: Opcode.SENDC, 0x33: Opcode.SENDS, 0x34: Opcode.SENDSC, 0x38: Opcode.MATH,
    0x40: Opcode.ADD, 0x41: Opcode.MUL, 0x42: Opcode.AVG, 0x43: Opcode.FRC,
    0x44: Opcode.RNDU, 0x45: Opcode.RNDD, 0x46: Opcode.RNDE, 0x47: Opcode.RNDZ,
    0x48: Opcode.MAC, 0x49: Opcode.MACH, 0x4A: Opcode.LZD, 0x4B: Opcode.FBH,
    0x4C: Opcode.FBL, 0x4D: Opcode.CBIT, 0x4E: Opcode.ADDC, 0x4F: Opcode.SUBB,
    0x50: Opcode.SAD2, 0x51: Opcode.SADA2, 0x54: Opcode.DP4, 0x55: Opcode.DPH,
    0x56: Opcode.DP3, 0x57: Opcode.DP2, 0x59: Opcode.LINE, 0x5A: Opcode.PLN,
    0x5B: Opcode.MAD, 0x5C: Opcode.LRP, 0x5D: Opcode.MADM, 0x7E: Opcode.NOP,
}
MATH_FUNCTIONS = {
    1: MathFunction.INV, 2: MathFunction.LOG, 3: MathFunction.EXP, 4: MathFunction.SQT,
    5: MathFunction.RSQT, 6: MathFunction.SIN, 7: MathFunction.COS, 9: MathFunction.FDIV,
    10: MathFunction.POW, 11: MathFunction.IDIV, 12: MathFunction.IQOT, 13: MathFunction.IREM,
    14: MathFunction.INVM, 15: MathFunction.RSQTM,
}
CONDITIONS = {
    0: None, 1: Condition.EQ, 2: Condition.NE, 3: Condition.GT, 4: Condition.GE,
    5: Condition.LT, 6: Condition.LE, 8: Condition.OVERFLOW, 9: Condition.UNORDERED,
}
# fmt: on
BRANCH_CONTROL_OPCODES = frozenset({Opcode.IF, Opcode.ELSE, Opcode.GOTO})

# The high four bits of an architecture register's number, and how many the low four can name.
_ARCHITECTURE_FILES = {
    RegisterFile.NULL: (0x00, 16),
    RegisterFile.ADDRESS: (0x10, 16),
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
_ACCUMULATORS = 0x20
_FILES_COUNTED_IN_BYTES = frozenset(
    {
        RegisterFile.CHANNEL_ENABLE,
        RegisterFile.MESSAGE,
        RegisterFile.INSTRUCTION_POINTER,
        RegisterFile.FLOW_CONTROL,
    }
)
ADDRESS_REGISTER = Register(RegisterFile.ADDRESS)


class File(StrEnum):
    ARF = "architecture register"
    GRF = "general register"
    IMMEDIATE = "immediate"


def architecture_registers(accumulators: int, macro_registers: int) -> dict[int, Register]:
    """By their numbers. The macro registers come right after the accumulators."""
    files = _ARCHITECTURE_FILES | {
        RegisterFile.ACCUMULATOR: (_ACCUMULATORS, accumulators),
        RegisterFile.MATH_MACRO: (_ACCUMULATORS + accumulators, macro_registers),
    }
    return {
        first + number: Register(file, number)
        for file, (first, count) in files.items()
        for number in range(count)
    }


def subregister_unit(register: Register, type: Type) -> int:
    """The bytes that a subregister number counts in assembly: as a rule, an element's."""
    return 1 if register.file in _FILES_COUNTED_IN_BYTES else type.size
