"""Micro-ops that fetch a source's lanes and store a destination's, whatever their regions."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

from backend.isa.literals import float_bits
from backend.isa.operands import (
    Destination,
    Immediate,
    Indirect,
    Register,
    RegisterFile,
    Source,
    file_of,
)
from backend.isa.printer import format_register
from backend.isa.regions import lane_offsets
from backend.isa.types import Type
from backend.sim.dispatch import relocated
from backend.sim.layout import CHANNELS, LANES, SourceMode
from backend.sim.predecode.micro_ops import (
    DecodeContext,
    LaneBuilder,
    MicroOp,
    NotSimulated,
    Value,
    constant,
    padded,
)
from backend.sim.predecode.state import ADDRESS, WIDE_ACCUMULATOR
from backend.sim.routines import I32, I64, INTEGER_KINDS, LaneType, OpAction

LaneMap = Callable[[int], int]  # for each channel, the one whose element it takes
Offsets = tuple[int, ...]  # one for each lane

_ACCUMULATOR = RegisterFile.ACCUMULATOR
_IMPLICIT_ACCUMULATORS = 2  # those that `mac` and `mach` can reach


class _Places(NamedTuple):
    """Where an operand's elements lie in the thread's state."""

    start: int
    offsets: Offsets

    @property
    def first(self) -> int:
        return self.start + self.offsets[0]

    @property
    def each(self) -> list[int]:
        return [self.start + offset for offset in self.offsets]


def place_of(context: DecodeContext, operand: Destination | Source, end: int) -> int:
    """Where the operand's register starts. The operand must end `end` bytes after that."""
    register = operand.register
    span = context.layout.span(register) if isinstance(register, Register) else None
    is_written = isinstance(operand, Destination)
    if not (span and (span.writable if is_written else span.readable)):
        verb = "writing" if is_written else "reading"
        raise NotSimulated(f"{verb} {format_register(register)} is not simulated")
    if end > span.size:
        name = format_register(register)
        raise NotSimulated(f"the operand in {name} runs past the end of its register file")
    return span.place


def immediate_bits(context: DecodeContext, immediate: Immediate) -> int:
    relocation = immediate.relocation
    if relocation is None:
        return immediate.bits
    if relocation.segment not in context.segment_addresses:
        raise NotSimulated(f"it refers to {relocation.segment}, which the program does not have")
    return relocated(relocation, context.segment_addresses)


def read(lanes: LaneBuilder, source: Source | Immediate, lane_map: LaneMap | None = None) -> Value:
    """The source's bits, before any modifier. Vector immediates come as dwords."""
    kind = INTEGER_KINDS[source.type.size]
    channels = _channels(lanes, source, lane_map)
    if isinstance(source, Immediate):
        if source.type.is_vector:
            return lanes.table(_vector_elements(lanes, source, channels))
        return constant(kind, immediate_bits(lanes.context, source))
    if file_of(source) is RegisterFile.INSTRUCTION_POINTER:
        return constant(kind, lanes.context.address)
    offsets = _offsets(source, channels)
    if isinstance(source.register, Indirect):
        if lane_map and source.region.vstride is None:
            raise NotSimulated("it cannot take one address a row")
        # Only the addresses of running channels mean anything.
        return _gather(lanes, kind.size, _indirect(lanes, source, offsets) | lanes.masked)
    return _read_at(lanes, _places(lanes.context, source, offsets), kind.size)


def enclosing(
    lanes: LaneBuilder, source: Source | Immediate, kind: LaneType
) -> tuple[Value, int] | None:
    """If each element lies in a wider lane of this kind: those lanes, and its first bit in them."""
    if isinstance(source, Immediate) or source.type.size >= kind.size or kind.size > I64.size:
        return None
    if (
        source.region.is_packed
        or source.region.is_scalar
        or file_of(source) is not RegisterFile.GRF
    ):
        return None
    places = _places(lanes.context, source, _offsets(source, _channels(lanes, source, None)))
    if _pitch(places.offsets) != kind.size:
        return None
    skipped = places.first % kind.size
    return Value(kind, places.first - skipped), 8 * skipped


def read_extended(lanes: LaneBuilder, source: Source | Immediate, kind: LaneType) -> Value | None:
    """The source extended to this kind, if one micro-op can do that in place."""
    found = enclosing(lanes, source, kind)
    if found is None:
        return None
    wide, low = found
    type = source.type
    if low + type.bits == 8 * kind.size:
        return lanes.with_constant("asr" if type.is_signed else "shr", wide, low)
    if low == 0 and not type.is_signed:
        return lanes.with_constant("and", wide, (1 << type.bits) - 1)
    if low == 0 and type is Type.D and lanes.may_fuse:
        return lanes.apply("extend_low_half", wide)
    return None


def _read_at(lanes: LaneBuilder, places: _Places, size: int) -> Value:
    kind = INTEGER_KINDS[size]
    pitch = _pitch(places.offsets)
    if pitch == 0:
        return Value(kind, places.first, SourceMode.SCALAR)
    if pitch in (1, 2, 4, 8) and pitch >= size:
        return lanes.resize(Value(INTEGER_KINDS[pitch], places.first), kind)
    return _gather(lanes, size, {"table": padded(places.each), "lanes": lanes.all})


def write(lanes: LaneBuilder, dst: Destination, bits: Value, enable: MicroOp) -> None:
    """The value may be wider than the type; only the accumulator keeps the excess."""
    size = dst.type.size
    file = file_of(dst)
    if file is RegisterFile.NULL:
        return
    offsets = _offsets(dst, lanes.channels)
    if align16 := lanes.instruction.align16:
        enable = enable | {"lanes": lanes.all & align16.write_mask * 0x1111}
    if isinstance(dst.register, Indirect):
        _scatter(lanes, bits, size, _indirect(lanes, dst, offsets) | enable)
        return
    places = _places(lanes.context, dst, offsets)
    if file is _ACCUMULATOR and not lanes.target.has_plain_accumulators:
        bits = lanes.resize(bits, I64, dst.type.is_signed)
        size = I64.size
    elif file is _ACCUMULATOR and has_excess(lanes, dst):
        lanes.ops.newest = None  # the value is stored twice
        wide = lanes.resize(bits, I64, dst.type.is_signed)
        _write_at(lanes, _wide_places(lanes.context, dst, offsets), wide, I64.size, enable)
    _write_at(lanes, places, bits, size, enable)


def _write_at(lanes: LaneBuilder, places: _Places, bits: Value, size: int, enable: MicroOp) -> None:
    pitch = _pitch(places.offsets)
    if pitch == size or lanes.count == 1:
        lanes.store(lanes.resize(bits, INTEGER_KINDS[size]), places.first, enable)
    elif (pitch, size) == (I64.size, I32.size) and bits.kind is I32 and lanes.may_fuse:
        lanes.merge_dword(bits, places.first, enable)
    elif pitch in (2, 4, 8) and pitch > size:
        lanes.merge(lanes.resize(bits, INTEGER_KINDS[pitch]), size, places.first, enable)
    else:
        _scatter(lanes, bits, size, {"table": padded(places.each)} | enable)


def places_now(lanes: LaneBuilder, operand: Destination | Source, a0: Sequence[int]) -> list[int]:
    """Where each lane's element lies while a0 holds these words, for showing it."""
    channels = _channels(lanes, operand, None) if isinstance(operand, Source) else lanes.channels
    offsets = _offsets(operand, channels)
    if not isinstance(operand.register, Indirect):
        return _places(lanes.context, operand, offsets).each
    op = _indirect(lanes, operand, offsets)
    start = lanes.context.layout.registers
    first = (op["src1"] - ADDRESS) // 2
    return [start + a0[first + (n >> op["variant"])] + op["table"][n] for n in range(lanes.count)]


def immediate_lanes(lanes: LaneBuilder, immediate: Immediate) -> list[int]:
    if immediate.type.is_vector:
        return _vector_elements(lanes, immediate, lanes.channels)
    return [immediate_bits(lanes.context, immediate)] * lanes.count


def implicit_accumulator(lanes: LaneBuilder, dst: Destination) -> Destination:
    """It starts at the same element of its register as dst does."""
    first = dst.subregister % (lanes.target.grf_bytes // dst.type.size)
    return Destination(Register(RegisterFile.ACCUMULATOR), dst.type, first)


def has_excess(lanes: LaneBuilder, dst: Destination) -> bool:
    """Whether the bits of a result beyond dst's type are kept; see `excess`."""
    register = dst.register
    if not isinstance(register, Register) or register.file is not _ACCUMULATOR:
        return False
    is_implicit = register.number < _IMPLICIT_ACCUMULATORS
    return is_implicit and lanes.context.keeps_excess and not dst.type.is_float


def read_accumulator(lanes: LaneBuilder, dst: Destination) -> Value:
    """The implicit accumulator, as wide as dst's type."""
    operand = implicit_accumulator(lanes, dst)
    offsets = _offsets(operand, lanes.channels)
    return _read_at(lanes, _places(lanes.context, operand, offsets), dst.type.size)


def read_wide_accumulator(lanes: LaneBuilder, dst: Destination) -> Value:
    """All 64 bits of each channel of the implicit accumulator."""
    operand = implicit_accumulator(lanes, dst)
    places = _wide_places(lanes.context, operand, _offsets(operand, lanes.channels))
    if lanes.context.is_observed and lanes.target.has_plain_accumulators:
        low = lanes.resize(read_accumulator(lanes, dst), I64)
        lanes.merge(low, dst.type.size, places.first, {"lanes": lanes.all})
    return _read_at(lanes, places, I64.size)


def _channels(
    lanes: LaneBuilder, source: Source | Immediate, lane_map: LaneMap | None
) -> Sequence[int]:
    channels: Sequence[int] = lanes.channels
    if lane_map:
        channels = [*map(lane_map, channels)]
    instruction = lanes.instruction
    if instruction.align16 and isinstance(source, Source):
        if source.type.size == 8:
            raise NotSimulated("Align16 swizzles of 64-bit types are not simulated")
        names = [each is source for each in instruction.sources]
        if any(names):
            swizzle = instruction.align16.swizzles[names.index(True)]
            channels = [n & ~3 | swizzle >> 2 * (n & 3) & 3 for n in channels]
    return channels


def _offsets(operand: Destination | Source, channels: Sequence[int]) -> Offsets:
    is_in_order = isinstance(channels, range)
    offsets = lane_offsets(operand, (channels[-1] if is_in_order else max(channels)) + 1)
    if min(offsets) < 0:
        raise NotSimulated("an operand starts before its register")
    return offsets[channels[0] :] if is_in_order else tuple(offsets[each] for each in channels)


def _places(context: DecodeContext, operand: Destination | Source, offsets: Offsets) -> _Places:
    register = operand.register
    is_accumulator = isinstance(register, Register) and register.file is _ACCUMULATOR
    if is_accumulator and not context.layout.target.has_plain_accumulators:
        return _wide_places(context, operand, offsets)
    return _Places(place_of(context, operand, max(offsets) + operand.type.size), offsets)


def _wide_places(
    context: DecodeContext, operand: Destination | Source, offsets: Offsets
) -> _Places:
    """In the accumulator that has 64 bits for each channel."""
    register = operand.register
    assert isinstance(register, Register)
    start = register.number * context.layout.target.grf_bytes
    channels = [(start + offset) // operand.type.size for offset in offsets]
    if register.number >= _IMPLICIT_ACCUMULATORS or max(channels) >= CHANNELS:
        raise NotSimulated("the operand runs past the end of the accumulator")
    return _Places(WIDE_ACCUMULATOR, tuple(I64.size * channel for channel in channels))


@lru_cache(maxsize=1 << 10)
def _pitch(offsets: Offsets) -> int | None:
    """The distance from each lane to the next, if it is always the same."""
    pitch = offsets[1] - offsets[0] if len(offsets) > 1 else 0
    is_even = all(offset == offsets[0] + lane * pitch for lane, offset in enumerate(offsets))
    return pitch if is_even else None


def _indirect(lanes: LaneBuilder, operand: Destination | Source, offsets: Offsets) -> MicroOp:
    register = operand.register
    assert isinstance(register, Indirect)
    by_row = isinstance(operand, Source) and operand.region.vstride is None
    row = operand.region.width if isinstance(operand, Source) and by_row else 2 * LANES
    if row < 1 or row & row - 1:
        raise NotSimulated("its region's width is not a power of two")
    if register.address + (lanes.first + lanes.count - 1) // row >= lanes.target.address_words:
        raise NotSimulated("its addresses run past the end of a0")
    if abs(register.offset) + max(offsets) >= 1 << 30:
        raise NotSimulated("its offset lies outside the register file")
    return {
        "src1": ADDRESS + 2 * (register.address + lanes.first // row),
        "variant": row.bit_length() - 1,
        "table": padded([register.offset + offset for offset in offsets]),
    }


def _gather(lanes: LaneBuilder, size: int, fields: MicroOp) -> Value:
    result = Value(INTEGER_KINDS[size], lanes.ops.temporary(LANES * size))
    lanes.ops.add(OpAction.GATHER, dst=result.place, element_size=size, **fields)
    return result


def _scatter(lanes: LaneBuilder, bits: Value, size: int, fields: MicroOp) -> None:
    # A copy, so that no lane overwrites the source of a later one.
    copy = lanes.apply("move", lanes.resize(bits, INTEGER_KINDS[size]))
    lanes.ops.add(OpAction.SCATTER, src0=copy.place, element_size=size, **fields)


def _vector_elements(
    lanes: LaneBuilder, immediate: Immediate, channels: Sequence[int]
) -> list[int]:
    """The elements line up with the bytes of dst, so a dword dst takes every other integer."""
    dst = lanes.instruction.dst
    skips = dst is not None and dst.stride * dst.type.size == 2 * immediate.type.size == 4
    return [_vector_element(immediate, 2 * channel if skips else channel) for channel in channels]


def _vector_element(immediate: Immediate, channel: int) -> int:
    if immediate.type is not Type.VF:
        nibble = immediate.bits >> 4 * (channel % 8) & 0xF
        return nibble - 16 if immediate.type is Type.V and nibble > 7 else nibble
    byte = immediate.bits >> 8 * (channel % 4) & 0xFF
    magnitude = (1 + (byte & 0xF) / 16) * 2.0 ** ((byte >> 4 & 7) - 3) if byte & 0x7F else 0.0
    return byte >> 7 << 31 | (float_bits(magnitude, Type.F) or 0)
