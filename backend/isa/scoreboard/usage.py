"""What the scoreboard needs to know of each instruction, worked out once.

A set of bytes is an integer with a bit for each: first the accumulators', then the GRFs'.
"""

from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

from backend.base.wording import listed
from backend.isa.accumulators import writes_accumulator
from backend.isa.instruction import Instruction, Pipe, TokenUse
from backend.isa.opcodes import READING_ACCUMULATOR, Form, Opcode, SyncFunction
from backend.isa.operands import (
    Destination,
    Immediate,
    Indirect,
    Register,
    RegisterFile,
    Source,
    file_of,
)
from backend.isa.regions import extent, lane_offsets
from backend.isa.scoreboard.pipes import implied_pipe, pipe_of, unit_of
from backend.isa.targets import Target
from backend.isa.types import Type

_ACCUMULATOR_ROOM = 16  # registers
_RETURN_POINT_BYTES = 8  # what `call` writes and `ret` reads
_CONTROL_FILES = frozenset({RegisterFile.CONTROL, RegisterFile.STATE})
ALL_TOKENS = (1 << 32) - 1

Addresses = Mapping[int, int]  # by word of a0


@dataclass(slots=True)
class RegisterUsage:
    """Sets of tokens also have a bit for each."""

    pipe: Pipe | None
    unit: str | None
    addresses: Addresses  # what is known of a0 when it starts
    reads: int = 0
    writes: int = 0
    control_register: Register | None = None  # cr0 or sr0, if it names one
    is_masked: bool = False  # it touches only the lanes that run
    # What it waits for before it starts
    distance: int = 0
    distance_pipe: Pipe = Pipe.ALL
    awaits_sources: int = 0
    awaits_results: int = 0
    holds: int = 0  # the token that it takes


def usages_of(
    instructions: Sequence[Instruction], block_starts: Container[int], target: Target
) -> dict[int, RegisterUsage]:
    """By position."""
    shared: dict[int, int] = {}  # long code repeats its sets of bytes, which are large
    usages = {}
    addresses: Addresses = {}
    for position, instruction in enumerate(instructions):
        if position in block_starts:
            addresses = {}
        usage = usages[position] = usage_of(instruction, target, addresses)
        usage.reads = shared.setdefault(usage.reads, usage.reads)
        usage.writes = shared.setdefault(usage.writes, usage.writes)
        if instruction.dst and file_of(instruction.dst) is RegisterFile.ADDRESS:
            addresses = _after_write(addresses, instruction, instruction.dst)
    return usages


def _after_write(addresses: Addresses, instruction: Instruction, dst: Destination) -> Addresses:
    """Only a plain `mov` of a constant leaves a word of a0 known."""
    offsets = lane_offsets(dst, instruction.exec_size)
    written = {(offset + byte) // 2 for offset in offsets for byte in range(dst.type.size)}
    known = {word: address for word, address in addresses.items() if word not in written}
    constant = instruction.sources[0] if instruction.opcode is Opcode.MOV else None
    is_certain = instruction.no_mask and not instruction.predicate and dst.type.size == 2
    if is_certain and isinstance(constant, Immediate) and constant.type in (Type.W, Type.UW):
        known |= dict.fromkeys(written, constant.bits)
    return known


def usage_of(instruction: Instruction, target: Target, addresses: Addresses) -> RegisterUsage:
    usage = RegisterUsage(pipe_of(instruction, target), unit_of(instruction, target), addresses)
    usage.is_masked = not instruction.no_mask
    for name, operand in instruction.operands():
        if isinstance(operand, Immediate):
            continue
        if isinstance(operand.register, Register) and operand.register.file in _CONTROL_FILES:
            usage.control_register = operand.register
        elif name == "dst":
            usage.writes = bytes_of(instruction, name, operand, target, addresses)
        else:
            usage.reads |= bytes_of(instruction, name, operand, target, addresses)
    if instruction.opcode in READING_ACCUMULATOR:
        usage.reads |= _implied_accumulator(instruction, target)
    if writes_accumulator(instruction, target):
        usage.writes |= _implied_accumulator(instruction, target)
    _add_waits(usage, instruction, target)
    return usage


def _add_waits(usage: RegisterUsage, instruction: Instruction, target: Target) -> None:
    if instruction.subfunction in (SyncFunction.ALLRD, SyncFunction.ALLWR):
        tokens = ALL_TOKENS if instruction.token_set is None else instruction.token_set
        usage.awaits_sources = tokens
        usage.awaits_results = tokens if instruction.subfunction is SyncFunction.ALLWR else 0
    annotation = instruction.annotation
    if annotation is None:
        return
    if annotation.distance:
        usage.distance = annotation.distance
        pipe = annotation.pipe or implied_pipe(instruction, target)
        usage.distance_pipe = pipe if pipe in target.pipes else Pipe.ALL
    if annotation.token is not None:
        token = 1 << annotation.token
        usage.awaits_sources |= token
        if annotation.token_use is not TokenUse.SOURCES:
            usage.awaits_results |= token
        if annotation.token_use is TokenUse.TAKE and usage.unit:
            usage.holds = token


def bytes_of(
    instruction: Instruction,
    name: str,
    operand: Destination | Source,
    target: Target,
    addresses: Addresses,
) -> int:
    """Empty behind an unknown address, and for the registers that the hardware tracks itself."""
    register = operand.register
    if isinstance(register, Indirect):
        return _indirect_bytes(instruction, operand, register, target, addresses)
    if not isinstance(register, Register):
        return 0
    if register.file is RegisterFile.GRF:
        first = _ACCUMULATOR_ROOM + register.number
    elif register.file is RegisterFile.ACCUMULATOR and register.number < target.accumulator_count:
        first = register.number
    else:
        return 0
    form = instruction.opcode.form
    size = operand.type.size
    if form is Form.BASIC or form is Form.TERNARY:
        touched = _elements(lane_offsets(operand, instruction.exec_size), size)
    elif form is Form.BRANCH:
        is_return_point = name == "dst" or instruction.opcode is Opcode.RET
        touched = _run(operand.subregister * size, _RETURN_POINT_BYTES if is_return_point else size)
    elif instruction.descriptors and name not in instruction.descriptors.lengths:
        touched = _run(0, target.grf_bytes)  # at least; the length is in a0
    else:
        span = extent(instruction, name, operand, target)
        touched = _run(span.start, len(span))
    return touched << first * target.grf_bytes


def _indirect_bytes(
    instruction: Instruction,
    operand: Destination | Source,
    register: Indirect,
    target: Target,
    addresses: Addresses,
) -> int:
    row = instruction.exec_size
    if isinstance(operand, Source) and operand.region.vstride is None:
        row = max(operand.region.width, 1)
    touched = 0
    for lane, offset in enumerate(lane_offsets(operand, instruction.exec_size)):
        address = addresses.get(register.address + lane // row)
        if address is not None and address + register.offset >= 0:
            touched |= _run(address + register.offset + offset, operand.type.size)
    return touched << _ACCUMULATOR_ROOM * target.grf_bytes


def _run(start: int, count: int) -> int:
    return ((1 << count) - 1) << start


@lru_cache(maxsize=4096)
def _elements(offsets: tuple[int, ...], size: int) -> int:
    return sum(_run(offset, size) for offset in set(offsets))


def _implied_accumulator(instruction: Instruction, target: Target) -> int:
    """An element for each lane, from where dst starts in its register."""
    dst = instruction.dst
    if dst is None:
        return 0
    start = dst.subregister * dst.type.size % target.grf_bytes
    return _run(start, instruction.exec_size * dst.type.size)


def members(bits: int) -> Iterator[int]:
    """The numbers in a set of bytes or of tokens."""
    while bits:
        lowest = bits & -bits
        yield lowest.bit_length() - 1
        bits ^= lowest


def accumulator_bytes(target: Target) -> int:
    return _run(0, _ACCUMULATOR_ROOM * target.grf_bytes)


def grf_addresses(touched: int, target: Target) -> tuple[int, ...]:
    return tuple(members(touched >> _ACCUMULATOR_ROOM * target.grf_bytes))


def describe_bytes(touched: int, target: Target) -> str:
    """Such as "r4 to r7", or "bytes 0 to 15 of r10"."""
    by_register: dict[int, list[int]] = {}
    for address in members(touched):
        number, offset = divmod(address, target.grf_bytes)
        by_register.setdefault(number, []).append(offset)
    names = [
        f"acc{number}" if number < _ACCUMULATOR_ROOM else f"r{number - _ACCUMULATOR_ROOM}"
        for number in by_register
    ]
    is_one_run = touched.bit_count() == touched.bit_length() - next(members(touched))
    if touched.bit_count() == len(names) * target.grf_bytes:
        return f"{names[0]} to {names[-1]}" if is_one_run and names[2:] else listed(names, "and")
    if is_one_run and len(names) == 1:
        (offsets,) = by_register.values()
        span = f"bytes {offsets[0]} to {offsets[-1]}" if offsets[1:] else f"byte {offsets[0]}"
        return f"{span} of {names[0]}"
    return f"{touched.bit_count()} bytes of {listed(names, 'and')}"
