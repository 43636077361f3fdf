"""What an instruction asks of a pipe, and a message of a port."""

from typing import NamedTuple

from backend.isa.instruction import Instruction, MatrixShape
from backend.isa.latencies import Cost, Latencies, Work
from backend.isa.messages import LOCAL_MEMORY_INDEX, Descriptors, Kind, Layout, Message
from backend.isa.opcodes import Form, MathFunction, Opcode
from backend.isa.operands import Indirect, Register, RegisterFile, Source, file_of
from backend.isa.types import Type
from backend.timing.layout import Port

_SLOW_FUNCTIONS = MathFunction.FDIV, MathFunction.POW
_INTEGER_DIVISIONS = MathFunction.IDIV, MathFunction.IQOT, MathFunction.IREM
_DWORDS = frozenset({Type.D, Type.UD})
_BANK_BITS = 0b100_0001  # of a register's number


class Arithmetic(NamedTuple):
    pipes: tuple[int, ...]  # it takes one of them
    is_math: bool
    busy: int  # of the pipe
    issue: int  # of the thread
    result: int
    accumulator: int  # when one that it writes can be read
    flag: int  # likewise


class Request(NamedTuple):
    port: Port | None  # None for what moves no data and passes no queue
    latency: int
    registers: int = 0  # that go there and back
    is_atomic: bool = False  # it serves one lane at a time
    is_barrier: bool = False


def passes_of(instruction: Instruction, table: Latencies) -> int:
    return max(instruction.exec_size // table.pass_lanes, 1)


def arithmetic_of(instruction: Instruction, table: Latencies) -> Arithmetic:
    work, cost = _classified(instruction, table)
    passes = passes_of(instruction, table)
    busy = cost.busy * passes
    if isinstance(instruction.subfunction, MatrixShape):
        passes = instruction.subfunction.rows
        busy = cost.busy * passes
    elif _is_gather(instruction):
        busy = max(busy, table.gather_lane * instruction.exec_size)
    elif work is not Work.MATH and _is_packed(instruction, table):
        busy = cost.busy * max(passes // 2, 1)
    elif instruction.exec_size < table.pass_lanes and _is_wide(instruction):
        busy = max(busy // 2, table.plain.busy)
    if instruction.opcode in table.half_rate_opcodes:
        busy *= 2

    issue = busy + (table.bank_conflict * passes if _has_bank_conflict(instruction) else 0)
    result = cost.result + cost.growth * (passes - 1)
    accumulator = result + table.accumulator - table.plain.result
    flag = cost.result + table.flag - table.plain.result
    if instruction.dst and file_of(instruction.dst) is RegisterFile.ACCUMULATOR:
        result = accumulator
    pipes = table.pipes.get(work) or table.pipes[Work.FLOAT]  # a listing may hold what none runs
    return Arithmetic(pipes, work is Work.MATH, busy, issue, max(result, busy), accumulator, flag)


def _classified(instruction: Instruction, table: Latencies) -> tuple[Work, Cost]:
    if instruction.opcode.form is Form.MATRIX:
        return Work.MATRIX, table.matrix
    if instruction.function in _INTEGER_DIVISIONS:
        return Work.MATH, table.integer_division
    if instruction.opcode is Opcode.MATH:
        return Work.MATH, table.slow_math if instruction.function in _SLOW_FUNCTIONS else table.math
    types = [operand.type for _, operand in instruction.operands()]
    if Type.DF in types:
        return Work.DOUBLE, table.double
    if Type.Q in types or Type.UQ in types:
        return Work.INTEGER, table.qword
    if types and types[0].is_float:
        return Work.FLOAT, table.plain
    multiplies = instruction.opcode in (Opcode.MUL, Opcode.MAD) and _DWORDS.issuperset(types[-2:])
    return Work.INTEGER, table.dword_multiply if multiplies else table.plain


def _is_packed(instruction: Instruction, table: Latencies) -> bool:
    return all(operand.type in table.packed_types for _, operand in instruction.operands())


def _is_wide(instruction: Instruction) -> bool:
    return any(operand.type.size == 8 for _, operand in instruction.operands())


def _is_gather(instruction: Instruction) -> bool:
    return any(
        isinstance(each, Source)
        and isinstance(each.register, Indirect)
        and each.region.vstride is None
        for each in instruction.sources
    )


def _has_bank_conflict(instruction: Instruction) -> bool:
    """A register that two sources name is read once, which avoids it."""
    if instruction.opcode.form is not Form.TERNARY:
        return False
    first, second, third = map(_grf_number, instruction.sources)
    if second is None or third is None or len({first, second, third}) < 3:
        return False
    return second & _BANK_BITS == third & _BANK_BITS


def _grf_number(source: object) -> int | None:
    register = getattr(source, "register", None)
    is_grf = isinstance(register, Register) and register.file is RegisterFile.GRF
    return register.number if register and is_grf else None


def request_of(instruction: Instruction, descriptors: Descriptors, table: Latencies) -> Request:
    registers = sum(descriptors.lengths.values())
    message = message_of(descriptors)
    if message is None:
        port = None if instruction.ends_thread else Port.CACHE
        return Request(port, table.cache, registers)
    if message.kind is Kind.END_OF_THREAD:
        return Request(None, 0)
    if message.kind is Kind.BARRIER:
        return Request(None, table.barrier, is_barrier=True)
    is_local = message.surface == LOCAL_MEMORY_INDEX
    layout = message.kind.layout
    if layout is Layout.CONTROL:
        return Request(Port.LOCAL_MEMORY if is_local else Port.CACHE, table.fence, registers)
    if layout is Layout.SAMPLER:
        return Request(Port.SAMPLER, table.sampler, registers)
    is_atomic = layout is Layout.ATOMIC
    if is_local:
        return Request(Port.LOCAL_MEMORY, table.local_memory, registers, is_atomic)
    return Request(Port.CACHE, table.cache, registers, is_atomic)


def message_of(descriptors: Descriptors) -> Message | None:
    """An extended descriptor in a0 only names the surface, where the send names its unit."""
    if descriptors.meaning or not descriptors.fields or isinstance(descriptors.extended, int):
        return descriptors.meaning
    return descriptors.family.decode(0, descriptors.main, descriptors.fields).meaning
