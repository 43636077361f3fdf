"""Texels as micro-ops: where they lie, and their conversion to and from a kernel's values.

An image's format and size are known when a message is predecoded, so all this is plain arithmetic
around ordinary reads and writes. The checks and the debugger see those like any others.
"""

from collections.abc import Sequence

from backend.abi.image_formats import CHANNEL_ORDERS, CHANNEL_TYPES, ONE, ZERO, ChannelType
from backend.abi.signature import TexelValues
from backend.isa.literals import float_bits
from backend.isa.types import Type
from backend.sim.dispatch import ImageLayout
from backend.sim.layout import CHECK_SURFACE, LANES, FaultKind
from backend.sim.predecode.micro_ops import LaneBuilder, MicroOp, Value, constant, padded
from backend.sim.predecode.send_operands import add_access, narrowed
from backend.sim.routines import F32, F64, FLAG, I32, LaneType, OpAction

_BLOCK_BYTES = LANES * I32.size
_AXES = 3
_ALPHA = 3


def number(value: float, kind: LaneType = F32) -> Value:
    return constant(kind, float_bits(value, Type.F if kind is F32 else Type.DF) or 0)


def checked_axis(check: int) -> tuple[int, int]:
    """The surface and the axis of a coordinate's check. Bounds checks have the other numbers."""
    return divmod(-1 - check, _AXES)


class Texels:
    """One image, for up to 16 lanes. Components are dwords, also if they hold floats."""

    def __init__(self, lanes: LaneBuilder, surface: int, image: ImageLayout) -> None:
        self.lanes = lanes
        self.surface = surface
        self.image = image
        self._order = CHANNEL_ORDERS[image.format.order]
        self._scale = CHANNEL_TYPES[image.format.type].scale
        self._channel_bits = 8 * image.format.dtype.itemsize
        self._is_signed = image.format.dtype.kind == "i"

    def inside(self, enabled: MicroOp, axis: int, index: Value) -> MicroOp:
        """Those fields, for only the lanes whose coordinate lies in the image."""
        return self.below(enabled, index, self.image.extents[axis])

    def below(self, enabled: MicroOp, value: Value, limit: int) -> MicroOp:
        flag = self.lanes.apply("ult", value, constant(I32, limit), to=FLAG)
        return narrowed(self.lanes, enabled, flag)

    def clamped(self, axis: int, index: Value) -> Value:
        last = self.image.extents[axis] - 1
        return self.lanes.with_constant("smin", self.lanes.with_constant("smax", index, 0), last)

    def note_outside(self, enabled: MicroOp, axis: int, index: Value, fault: FaultKind) -> None:
        self.lanes.ops.add(
            OpAction.CHECK,
            src0=index.place,
            src0_mode=index.mode,
            src2=self.image.extents[axis] - 1,
            element_size=I32.size,
            variant=fault,
            surface=CHECK_SURFACE,
            jump=-1 - (self.surface * _AXES + axis),
            checks_bounds=1,
            **enabled,
        )

    def offset(self, indexes: Sequence[Value]) -> Value:
        lanes = self.lanes
        pairs = zip(indexes, self.image.strides, strict=True)
        total, *others = (lanes.with_constant("mul", index, stride) for index, stride in pairs)
        for term in others:
            total = lanes.apply("add", total, term)
        return total

    def access(
        self, action: OpAction, enabled: MicroOp, offset: Value, size: int, data: int
    ) -> None:
        """Moves `size` bytes for each lane. Each dword of them has a block at `data`."""
        element = min(size, I32.size)
        count = size // element
        fields = enabled | {
            "surface": self.surface,
            "address_size": I32.size,
            "src0": offset.place,
            "dst" if action is OpAction.READ else "src1": data,
            "alignment": 1,
            "table": padded([*range(0, size, element)]),
            "count": count,
            "pitch": _BLOCK_BYTES,
        }
        add_access(self.lanes.ops, action, fields, element)

    def _blocks(self) -> list[Value]:
        """Room for the dwords of each lane's texel."""
        count = -(-self.image.format.texel_bytes // I32.size)
        start = self.lanes.ops.temporary(count * _BLOCK_BYTES)
        return [Value(I32, start + n * _BLOCK_BYTES) for n in range(count)]

    def _zeroed_blocks(self) -> list[Value]:
        blocks = self._blocks()
        for block in blocks:
            self.lanes.apply_into(block, "move", constant(I32, 0))
        return blocks

    def read(
        self, enabled: MicroOp, indexes: Sequence[Value], components: Sequence[int]
    ) -> list[Value]:
        """A lane that is not enabled gets the border colour, which is a texel of zeros."""
        dwords = self._zeroed_blocks()
        size = self.image.format.texel_bytes
        self.access(OpAction.READ, enabled, self.offset(indexes), size, dwords[0].place)
        sources = self._order.sources
        needed = {sources[each] for each in components} - {ZERO, ONE}
        channels = {channel: self._decoded(dwords, channel) for channel in sorted(needed)}
        return [self._constant_for(each) or channels[sources[each]] for each in components]

    def _constant_for(self, component: int) -> Value | None:
        """Its value, if the format has no channel for it."""
        one = number(1).place if self.image.format.values is TexelValues.FLOAT else 1
        values = {ZERO: constant(I32, 0), ONE: constant(I32, one)}
        return values.get(self._order.sources[component])

    def _decoded(self, dwords: Sequence[Value], channel: int) -> Value:
        lanes = self.lanes
        bits = self._channel_bits
        dword, low = divmod(channel * bits, 32)
        value = dwords[dword]
        if bits < 32:
            value = lanes.with_constant("shl", value, 32 - bits - low)
            value = lanes.with_constant("asr" if self._is_signed else "shr", value, 32 - bits)
        if self.image.format.type is ChannelType.HALF_FLOAT:
            value = lanes.apply("from_half", value, to=F32)
        elif self._scale:
            value = lanes.apply("from_signed", value, to=F32)
            value = lanes.apply("fdiv", value, number(self._scale))
            if self._is_signed:
                value = lanes.apply("fmax", value, number(-1))
            if self._is_srgb(channel):
                value = self._linear_from_srgb(value)
        return value.viewed_as(I32)

    def write(self, enabled: MicroOp, indexes: Sequence[Value], rgba: Sequence[Value]) -> None:
        lanes = self.lanes
        dwords = self._zeroed_blocks()
        for channel, component in enumerate(self._order.stored):
            dword, low = divmod(channel * self._channel_bits, 32)
            bits = lanes.with_constant("shl", self._encoded(rgba[component], channel), low)
            lanes.apply_into(dwords[dword], "or", dwords[dword], bits)
        size = self.image.format.texel_bytes
        self.access(OpAction.WRITE, enabled, self.offset(indexes), size, dwords[0].place)

    def _encoded(self, value: Value, channel: int) -> Value:
        """Rounded to nearest and saturated, with zeros above the channel's bits."""
        lanes = self.lanes
        bits = self._channel_bits
        if bits == 32:
            return value
        if self.image.format.type is ChannelType.HALF_FLOAT:
            return to_half(lanes, value)
        most = (1 << bits - self._is_signed) - 1
        least = -most - (not self._scale) if self._is_signed else 0
        if self._scale:
            value = value.viewed_as(F32)
            if self._is_srgb(channel):
                value = self._srgb_from_linear(value)
            value = lanes.apply("rint", lanes.apply("fmul", value, number(self._scale)))
            value = lanes.apply("to_signed", value, to=I32)  # a NaN gives 0
        elif not self._is_signed:
            return lanes.with_constant("umin", value, most)
        value = lanes.with_constant("smin", lanes.with_constant("smax", value, least), most)
        return lanes.with_constant("and", value, (1 << bits) - 1)

    def _is_srgb(self, channel: int) -> bool:
        return self._order.is_srgb and channel != _ALPHA

    def _linear_from_srgb(self, value: Value) -> Value:
        lanes = self.lanes
        base = lanes.apply("fma", value, number(1 / 1.055), number(0.055 / 1.055))
        curve = self._power(base, 2.4)
        line = lanes.apply("fdiv", value, number(12.92))
        return self._by_threshold(value, 0.04045, line, curve)

    def _srgb_from_linear(self, value: Value) -> Value:
        lanes = self.lanes
        curve = lanes.apply("fma", self._power(value, 1 / 2.4), number(1.055), number(-0.055))
        line = lanes.apply("fmul", value, number(12.92))
        return self._by_threshold(value, 0.0031308, line, curve)

    def _power(self, base: Value, exponent: float) -> Value:
        lanes = self.lanes
        wide = lanes.apply("pow", lanes.apply("resize_float", base, to=F64), number(exponent, F64))
        return lanes.apply("resize_float", wide, to=F32)

    def _by_threshold(self, value: Value, threshold: float, low: Value, high: Value) -> Value:
        is_low = self.lanes.apply("fle", value, number(threshold), to=FLAG)
        return self.lanes.select(is_low, low.viewed_as(I32), high.viewed_as(I32)).viewed_as(F32)


def to_half(lanes: LaneBuilder, value: Value) -> Value:
    """The bits of a half, in a dword."""
    return lanes.apply("to_half", lanes.apply("resize_float", value.viewed_as(F32), to=F64), to=I32)
