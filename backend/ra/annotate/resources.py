"""What an instruction reads and writes, and where it runs.

A set of resources is an integer with a bit for each. As in Mesa, registers count whole.
"""

from dataclasses import dataclass

from backend.base.wording import listed
from backend.isa.accumulators import writes_accumulator
from backend.isa.annotations import takes_token
from backend.isa.instruction import Instruction, Pipe
from backend.isa.messages import Kind, SharedFunction
from backend.isa.opcodes import READING_ACCUMULATOR, Form, Opcode
from backend.isa.operands import (
    NO_MACRO_REGISTER,
    Destination,
    Flag,
    Immediate,
    Register,
    RegisterFile,
    Source,
)
from backend.isa.regions import extent
from backend.isa.targets import Target
from backend.isa.types import Type

ACCUMULATORS = 1 << 0  # with the macro registers, which are more of them
ADDRESSES = 1 << 1
CONTROL = 1 << 2  # cr0, sr0 and the like. Every instruction counts as reading them
LOCAL_REPLIES = 1 << 3  # what local memory has yet to answer
INDIRECT_READ = 1 << 4  # where whatever follows must wait for one
_FIRST_FLAG = 5  # then a bit for each half of a flag register
_FIRST_GRF = 13
FLAGS = (1 << _FIRST_GRF) - (1 << _FIRST_FLAG)
_FLAG_HALF_LANES = 16

_CONTROL_FILES = frozenset(
    RegisterFile[name]
    for name in (
        "CONTROL",
        "STATE",
        "CHANNEL_ENABLE",
        "STACK_POINTER",
        "INSTRUCTION_POINTER",
        "TIMESTAMP",
        "DEBUG",
    )
)
_LONGEST_MESSAGE = 32  # registers, for a length that is in a0


@dataclass(slots=True)
class Effects:
    """One instruction, as the scoreboard sees it."""

    instruction: Instruction
    pipe: Pipe | None  # None if it takes a token, and for `sync` and `nop`
    takes_token: bool
    reads: int = 0
    writes: int = 0
    # It waits for an unfinished write to these even if that is in its own pipe.
    awaits: int = 0


def effects_of(instruction: Instruction, target: Target) -> Effects:
    if instruction.opcode.form is Form.BARE:
        return Effects(instruction, None, takes_token=False)
    is_out_of_order = takes_token(instruction, target)
    pipe = None if is_out_of_order else _pipe(instruction, target)
    reads = 0
    writes = 0
    for position, source in enumerate(instruction.sources):
        if not isinstance(source, Immediate):
            reads |= _resources(instruction, f"src{position}", source, target)
    if instruction.dst:
        writes = _resources(instruction, "dst", instruction.dst, target)
        if not isinstance(instruction.dst.register, Register):
            reads |= ADDRESSES
    descriptors = instruction.descriptors
    if descriptors and Source in (type(descriptors.main), type(descriptors.extended)):
        reads |= ADDRESSES
    writes |= reads & CONTROL
    awaits = (reads | writes & ~ACCUMULATORS) & ~FLAGS | CONTROL | INDIRECT_READ
    if reads & ADDRESSES and target.needs_wait_after_indirect and not descriptors:
        writes |= INDIRECT_READ

    # The hardware orders what follows within a pipe.
    if instruction.opcode in READING_ACCUMULATOR:
        reads |= ACCUMULATORS
    if writes_accumulator(instruction, target):
        writes |= ACCUMULATORS
    if isinstance(flag := instruction.flag, Flag) and target.pipes:
        halves = _flag_halves(flag, instruction)
        if instruction.predicate:
            reads |= halves
        if instruction.condition and instruction.opcode not in (Opcode.SEL, Opcode.CSEL):
            writes |= halves

    if target.fence_awaits_local_replies and _goes_to_local_memory(instruction):
        if instruction.message and instruction.message.kind is Kind.FENCE:
            awaits |= LOCAL_REPLIES
        elif writes:
            writes |= LOCAL_REPLIES
    return Effects(instruction, pipe, is_out_of_order, reads, writes, awaits)


def _pipe(instruction: Instruction, target: Target) -> Pipe:
    if not target.pipes:
        return Pipe.ALL
    if instruction.opcode is Opcode.MATH:
        return Pipe.MATH
    if instruction.opcode.form is Form.BRANCH or not instruction.dst:
        return Pipe.INTEGER
    if instruction.dst.type is Type.DF:
        return Pipe.LONG
    return Pipe.FLOAT if instruction.dst.type.is_float else Pipe.INTEGER


def _goes_to_local_memory(instruction: Instruction) -> bool:
    descriptors = instruction.descriptors
    if descriptors is None or descriptors.fields is None:
        return False
    return descriptors.fields.shared_function is SharedFunction.SLM


def _resources(
    instruction: Instruction, name: str, operand: Destination | Source, target: Target
) -> int:
    register = operand.register
    if not isinstance(register, Register):  # indirect: it may be any register
        return _grfs(0, target.grf_count) | (ADDRESSES if name != "dst" else 0)
    if register.file is not RegisterFile.GRF:
        return _architecture_resources(register, target)
    if instruction.descriptors and name not in instruction.descriptors.lengths:
        return _grfs(register.number, min(_LONGEST_MESSAGE, target.grf_count - register.number))
    span = extent(instruction, name, operand, target)
    if not span:
        return 0
    first = span.start // target.grf_bytes
    grfs = _grfs(register.number + first, (span.stop - 1) // target.grf_bytes - first + 1)
    return grfs if operand.macro_register in (None, NO_MACRO_REGISTER) else grfs | ACCUMULATORS


def _architecture_resources(register: Register, target: Target) -> int:
    match register.file:
        case RegisterFile.ACCUMULATOR | RegisterFile.MATH_MACRO:
            return ACCUMULATORS
        case RegisterFile.ADDRESS:
            return ADDRESSES
        case RegisterFile.FLAG if target.pipes:
            return 0b11 << _FIRST_FLAG + 2 * register.number
    return CONTROL if register.file in _CONTROL_FILES else 0


def _grfs(first: int, count: int) -> int:
    return (1 << count) - 1 << _FIRST_GRF + first


def _flag_halves(flag: Flag, instruction: Instruction) -> int:
    end = instruction.channel_offset + instruction.exec_size
    is_reduced = bool(instruction.predicate and instruction.predicate.reduction)
    if end > _FLAG_HALF_LANES or is_reduced:
        return 0b11 << _FIRST_FLAG + 2 * flag.number
    return 1 << _FIRST_FLAG + 2 * flag.number + flag.half


def describe_resources(resources: int) -> str:
    """Such as "r4 to r7" or "f0 and the accumulator"."""
    grfs = resources >> _FIRST_GRF
    numbers = [number for number in range(grfs.bit_length()) if grfs >> number & 1]
    names = [f"r{number}" for number in numbers]
    if len(numbers) > 2 and numbers[-1] - numbers[0] == len(numbers) - 1:
        names = [f"{names[0]} to {names[-1]}"]
    halves = range(_FIRST_GRF - _FIRST_FLAG)
    names += dict.fromkeys(f"f{n // 2}" for n in halves if resources >> _FIRST_FLAG + n & 1)
    if resources & ACCUMULATORS:
        names.append("the accumulator")
    if resources & ADDRESSES:
        names.append("a0")
    return listed(names, "and")
