"""The sampler's addressing and filtering as micro-ops, by the formulas of OpenCL's specification.

Hardware keeps fewer bits of a linear filter's weights, so its results differ slightly.
"""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

from backend.abi.samplers import AddressingMode, FilterMode, Sampler
from backend.abi.signature import TexelValues
from backend.sim.layout import FaultKind
from backend.sim.predecode.micro_ops import MicroOp, Value, constant
from backend.sim.predecode.texels import Texels, number
from backend.sim.routines import F32, F64, FLAG, I32, I64

_WITH_BORDER = (AddressingMode.CLAMP, AddressingMode.NONE)  # the driver gives both one mode


class _Tap(NamedTuple):
    """A texel's index along one axis, with its share of the result."""

    texel: Value
    weight: Value | None = None


class Sampling:
    def __init__(self, texels: Texels, sampler: Sampler, enabled: MicroOp) -> None:
        self._texels = texels
        self._lanes = texels.lanes
        self._image = texels.image
        self._sampler = sampler
        self._enabled = enabled
        has_floats = self._image.format.values is TexelValues.FLOAT
        self._is_linear = sampler.filter is FilterMode.LINEAR and has_floats

    def sample(self, coordinates: Sequence[Value], components: Sequence[int]) -> list[Value]:
        lanes = self._lanes
        dimensions = self._image.kind.dimensions
        places = [self._in_texels(axis, coordinates[axis]) for axis in range(dimensions)]
        if self._sampler.addressing is AddressingMode.NONE:
            self._note_outside(places)
        axes = [self._taps(axis, place) for axis, place in enumerate(places)]
        if self._image.kind.is_array:
            layer = lanes.apply("to_signed", lanes.apply("rint", coordinates[dimensions]), to=I32)
            axes.append([_Tap(self._texels.clamped(dimensions, layer))])
        if not self._is_linear:
            return self._read([tap for (tap,) in axes], components)
        # In doubles, so that a blend of equal texels gives exactly their value.
        sums = [lanes.apply("move", constant(I64, 0)).viewed_as(F64) for _ in components]
        for taps in product(*axes):
            with lanes.ops.passing_temporaries():
                weight, *others = (tap.weight for tap in taps if tap.weight)
                for other in others:
                    weight = lanes.apply("fmul", weight, other)
                for total, value in zip(sums, self._read(taps, components), strict=True):
                    term = lanes.apply("fmul", self._widened(value), weight)
                    lanes.apply_into(total, "fadd", total, term)
        return [lanes.apply("resize_float", total, to=F32).viewed_as(I32) for total in sums]

    def _widened(self, value: Value) -> Value:
        return self._lanes.apply("resize_float", value.viewed_as(F32), to=F64)

    def _note_outside(self, places: Sequence[Value]) -> None:
        enabled = self._enabled
        for axis, place in enumerate(places):
            index = self._floor(place)
            self._texels.note_outside(enabled, axis, index, FaultKind.READ_OUTSIDE)
            enabled = self._texels.inside(enabled, axis, index)

    def _read(self, taps: Sequence[_Tap], components: Sequence[int]) -> list[Value]:
        enabled = self._enabled
        if self._sampler.addressing in _WITH_BORDER:
            for axis in range(self._image.kind.dimensions):
                enabled = self._texels.inside(enabled, axis, taps[axis].texel)
        return self._texels.read(enabled, [tap.texel for tap in taps], components)

    def _in_texels(self, axis: int, coordinate: Value) -> Value:
        """For the repeating modes, within the image."""
        lanes = self._lanes
        sampler = self._sampler
        extent = self._image.extents[axis]
        side = 1 if sampler.normalized else extent
        if sampler.addressing is AddressingMode.REPEAT:
            coordinate = self._remainder(coordinate, side, "floor")
        elif sampler.addressing is AddressingMode.MIRRORED_REPEAT:
            signed = self._remainder(coordinate, 2 * side, "rint").viewed_as(I32)
            coordinate = lanes.with_constant("and", signed, 0x7FFF_FFFF).viewed_as(F32)
        return lanes.apply("fmul", coordinate, number(extent)) if sampler.normalized else coordinate

    def _remainder(self, value: Value, period: int, rounding: str) -> Value:
        """A value within the first period stays exactly as it is."""
        lanes = self._lanes
        periods = value if period == 1 else lanes.apply("fdiv", value, number(period))
        return lanes.apply("fma", lanes.apply(rounding, periods), number(-period), value)

    def _taps(self, axis: int, place: Value) -> list[_Tap]:
        lanes = self._lanes
        if not self._is_linear:
            return [_Tap(self._addressed(axis, self._floor(place)))]
        # Further out, nothing changes, and an infinity would have no weights.
        place = lanes.apply("fmax", place, number(-1))
        place = lanes.apply("fmin", place, number(self._image.extents[axis] + 1))
        place = lanes.apply("fadd", place, number(-0.5))
        start = lanes.apply("floor", place)
        share = self._widened(lanes.apply("fma", start, number(-1), place))
        rest = lanes.apply("fma", share, number(-1, F64), number(1, F64))
        first = lanes.apply("to_signed", start, to=I32)
        return [
            _Tap(self._addressed(axis, first), rest),
            _Tap(self._addressed(axis, lanes.with_constant("add", first, 1)), share),
        ]

    def _floor(self, place: Value) -> Value:
        return self._lanes.apply("to_signed", self._lanes.apply("floor", place), to=I32)

    def _addressed(self, axis: int, index: Value) -> Value:
        """With a border, an index stays outside."""
        lanes = self._lanes
        if self._sampler.addressing in _WITH_BORDER:
            return index
        if self._sampler.addressing is AddressingMode.REPEAT:
            extent = constant(I32, self._image.extents[axis])
            is_before = lanes.apply("slt", index, constant(I32, 0), to=FLAG)
            index = lanes.select(is_before, lanes.apply("add", index, extent), index)
            is_within = lanes.apply("slt", index, extent, to=FLAG)
            index = lanes.select(is_within, index, lanes.apply("sub", index, extent))
        return self._texels.clamped(axis, index)
