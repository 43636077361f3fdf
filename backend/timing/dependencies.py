"""What each instruction waits for, and what it makes ready, as numbered signals.

Before Xe the hardware tracks registers. From Xe on it tracks only flags, a0 and the accumulators,
and the instruction's annotation names the rest. Code that has no annotations yet counts as if
it had just the right ones.
"""

from functools import lru_cache
from typing import NamedTuple

from backend.isa.instruction import MAX_TOKEN, Instruction, Pipe
from backend.isa.messages import LOCAL_MEMORY_INDEX, Kind
from backend.isa.opcodes import Form, Opcode
from backend.isa.operands import Flag, Immediate, Indirect, Operand, Register, RegisterFile, Source
from backend.isa.regions import extent
from backend.isa.scoreboard.usage import accumulator_bytes, members, usage_of
from backend.isa.targets import Target
from backend.timing.costs import message_of
from backend.timing.layout import NONE, RING_COUNT, RING_LENGTH

_FLAG_CHANNELS = 16  # of a subregister
_FLAG_ROOM = 16
_RINGS = {pipe: number for number, pipe in enumerate(Pipe)}
_ALL_RINGS = (1 << RING_COUNT) - 1

_ADDRESS = RING_COUNT * RING_LENGTH
_GLOBAL_STORES = _ADDRESS + 1  # a fence waits for those of its thread
_LOCAL_STORES = _GLOBAL_STORES + 1
_FLAGS = _LOCAL_STORES + 1
_TOKEN_SOURCES = _FLAGS + _FLAG_ROOM
_TOKEN_RESULTS = _TOKEN_SOURCES + MAX_TOKEN + 1
# Then each part of a register has two: one for its value, and one for a send that reads it.
_REGISTERS = _TOKEN_RESULTS + MAX_TOKEN + 1


class Dependencies(NamedTuple):
    waits: list[int]
    results: list[int]  # these are ready with its result
    accumulators: list[int]  # these two have latencies of their own
    flags: list[int]  # and a0
    sources: list[int]  # these are ready once it has read its sources
    ring: int
    distance: int
    awaited_rings: int


def dependencies_of(instruction: Instruction, target: Target, is_annotated: bool) -> Dependencies:
    usage = usage_of(instruction, target, {})
    size = target.latencies.tracked_bytes
    in_accumulators = accumulator_bytes(target)
    waits = [*_flags_read(instruction, target), *_parts(usage.reads & in_accumulators, size)]
    accumulators = [*_parts(usage.writes & in_accumulators, size)]
    flags = _flags_written(instruction, target)
    results = []
    if instruction.descriptors and (message := message_of(instruction.descriptors)):
        stores = _LOCAL_STORES if message.surface == LOCAL_MEMORY_INDEX else _GLOBAL_STORES
        if message.kind is Kind.FENCE:
            waits.append(stores)
        elif message.kind.writes and not message.is_for_scratch:
            results.append(stores)

    if is_annotated:
        waits += [_TOKEN_SOURCES + token for token in members(usage.awaits_sources)]
        waits += [_TOKEN_RESULTS + token for token in members(usage.awaits_results)]
        results += [_TOKEN_RESULTS + token for token in members(usage.holds)]
        sources = [_TOKEN_SOURCES + token for token in members(usage.holds)]
        ring = NONE if usage.pipe is None else _RINGS[usage.pipe]
        rings = _ALL_RINGS if usage.distance_pipe is Pipe.ALL else 1 << _RINGS[usage.distance_pipe]
        awaited = rings if usage.distance else 0
        return Dependencies(
            waits, results, accumulators, flags, sources, ring, usage.distance, awaited
        )

    read = _parts(usage.reads & ~in_accumulators, size)
    written = _parts(usage.writes & ~in_accumulators, size)
    results += written
    waits += read
    waits += [signal + 1 for signal in written]
    if target.latencies.writes_wait:
        waits += written
    sources = [signal + 1 for signal in read] if instruction.opcode.form is Form.SEND else []
    return Dependencies(waits, results, accumulators, flags, sources, NONE, 0, 0)


@lru_cache(maxsize=4096)
def _parts(touched: int, size: int) -> tuple[int, ...]:
    """The signals for the values of a set of bytes."""
    signals = []
    while touched:
        part = (touched.bit_length() - 1) // size
        signals.append(_REGISTERS + 2 * part)
        touched &= (1 << part * size) - 1
    return tuple(signals)


def _flags_read(instruction: Instruction, target: Target) -> list[int]:
    signals = _named_flags(instruction) if instruction.predicate else []
    for name, operand in instruction.operands():
        if not isinstance(operand, Immediate) and isinstance(operand.register, Indirect):
            signals.append(_ADDRESS)
        elif name != "dst":
            signals += _operand_signals(instruction, name, operand, target)
    descriptors = instruction.descriptors
    if descriptors and Source in (type(descriptors.main), type(descriptors.extended)):
        signals.append(_ADDRESS)
    return signals


def _flags_written(instruction: Instruction, target: Target) -> list[int]:
    only_chooses = instruction.opcode in (Opcode.SEL, Opcode.CSEL)
    signals = _named_flags(instruction) if instruction.condition and not only_chooses else []
    if instruction.dst:
        signals += _operand_signals(instruction, "dst", instruction.dst, target)
    return signals


def _named_flags(instruction: Instruction) -> list[int]:
    """Those of its predicate and its condition."""
    flag = instruction.flag
    if not isinstance(flag, Flag):
        return []
    first = (2 * flag.number + flag.half) * _FLAG_CHANNELS + instruction.channel_offset
    return _flag_signals(first, first + instruction.exec_size)


def _operand_signals(
    instruction: Instruction, name: str, operand: Operand, target: Target
) -> list[int]:
    if isinstance(operand, Immediate) or not isinstance(operand.register, Register):
        return []
    if operand.register.file is RegisterFile.ADDRESS:
        return [_ADDRESS]
    if operand.register.file is not RegisterFile.FLAG:
        return []
    span = extent(instruction, name, operand, target)
    first = 2 * operand.register.number * _FLAG_CHANNELS
    return _flag_signals(first + 8 * span.start, first + 8 * span.stop)


def _flag_signals(first_bit: int, end_bit: int) -> list[int]:
    end = min(-(-end_bit // _FLAG_CHANNELS), _FLAG_ROOM)
    return [_FLAGS + each for each in range(first_bit // _FLAG_CHANNELS, end)]
