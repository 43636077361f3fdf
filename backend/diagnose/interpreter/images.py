"""GBE IR's instructions on images, in numpy. The simulator has an implementation of its own."""

from collections.abc import Callable, Sequence
from itertools import product

import numpy as np

from backend.abi.image_formats import VALUE_DTYPES
from backend.abi.images import Image
from backend.abi.samplers import AddressingMode, FilterMode, Sampler
from backend.abi.signature import TexelValues
from backend.diagnose.interpreter.lanes import Lanes, Mask, bits_dtype
from backend.diagnose.interpreter.memory import BadAccess
from backend.ir.instruction import Instruction
from backend.ir.opcodes import Opcode

# Is told the byte offsets that some lanes reach, and the bytes at each.
Visitor = Callable[[Mask, Lanes, int], None]


class ImageMemory:
    """Arrays have an element for each lane that takes part, and those act in that order."""

    def __init__(self, name: str, image: Image, visit: Visitor) -> None:
        self._name = name
        self._image = image
        self._visit = visit
        self._texels = image.texels.reshape(-1, image.format.channels)
        self._dtype = np.dtype(VALUE_DTYPES[image.format.values])

    def run(
        self, i: Instruction, sources: Sequence[Lanes], sampler: Sampler | None, lanes: Lanes
    ) -> list[Lanes]:
        """`lanes` has each one's number within its thread."""
        assert i.image
        count = i.image.coordinates
        indexes = [each.view(np.int32).astype(np.int64) for each in sources[:count]]
        if i.opcode in (Opcode.MEDIA_LOAD, Opcode.MEDIA_STORE):
            return self._move_block(i, indexes, sources[count:], lanes)
        if sampler is None:
            self._require_inside(indexes, "writes" if i.has_effect else "reads")
        if i.opcode is Opcode.TEXEL_STORE:
            rgba = np.stack(sources[count:], axis=1).view(self._dtype)
            self._texels[self._found(indexes)[1]] = self._image.format.from_rgba(rgba)
            return []
        if i.opcode is Opcode.SAMPLE and sampler:
            rgba = self._sampled(sampler, [each.view(np.float32) for each in sources])
        else:
            rgba = self._loaded(indexes)
        return [rgba[:, component].copy().view(np.uint32) for component in range(len(i.dsts))]

    def _require_inside(self, indexes: Sequence[Lanes], verb: str) -> None:
        """Those along the first axes. Outside, OpenCL leaves the behaviour undefined."""
        pairs = zip(indexes, self._image.extents, strict=False)
        outside = np.any([(index < 0) | (index >= extent) for index, extent in pairs], axis=0)
        if outside.any():
            position = int(outside.argmax())
            texel = ", ".join(str(index[position]) for index in indexes)
            raise BadAccess(position, f"{verb} {self._name}({texel}), which is out of bounds")

    def _found(self, indexes: Sequence[Lanes]) -> tuple[Mask, Lanes]:
        """The lanes whose texel exists, and the numbers of those texels."""
        extents = self._image.extents
        pairs = zip(indexes, extents, strict=True)
        inside = np.all([(index >= 0) & (index < extent) for index, extent in pairs], axis=0)
        numbers = np.asarray(np.ravel_multi_index([n[inside] for n in indexes], extents, order="F"))
        size = self._image.format.texel_bytes
        self._visit(inside, numbers * size, size)
        return inside, numbers

    def _loaded(self, indexes: Sequence[Lanes]) -> Lanes:
        inside, numbers = self._found(indexes)
        texels = np.zeros((inside.size, self._texels.shape[1]), self._texels.dtype)
        texels[inside] = self._texels[numbers]
        return self._image.format.to_rgba(texels)

    def _sampled(self, sampler: Sampler, coordinates: Sequence[Lanes]) -> Lanes:
        image = self._image
        dimensions = image.kind.dimensions
        is_linear = sampler.filter is FilterMode.LINEAR and image.format.values is TexelValues.FLOAT
        pairs = [*zip(coordinates[:dimensions], image.extents, strict=False)]
        if sampler.addressing is AddressingMode.NONE:
            nearest = (_taps(sampler, False, coordinate, extent) for coordinate, extent in pairs)
            self._require_inside([index for ((index, _),) in nearest], "reads")
        axes = [_taps(sampler, is_linear, coordinate, extent) for coordinate, extent in pairs]
        if image.kind.is_array:
            layer = np.clip(_whole(np.rint(coordinates[dimensions])), 0, image.layers - 1)
            axes.append([(layer, np.ones(layer.size, np.float32))])
        if not is_linear:
            return self._loaded([index for ((index, _),) in axes])
        total = np.zeros((coordinates[0].size, 4))
        for taps in product(*axes):  # in the simulator's order, so that the two agree in every bit
            weight = np.prod([weight for _, weight in taps], axis=0)
            total += self._loaded([index for index, _ in taps]) * weight[:, None]
        return total.astype(np.float32)

    def _move_block(
        self, i: Instruction, corner: Sequence[Lanes], data: Sequence[Lanes], lanes: Lanes
    ) -> list[Lanes]:
        """Each value is a row. A read repeats the texels at the edges, and a write stops there."""
        assert i.image
        image = self._image
        dtype = bits_dtype(i.type.family)
        parts = 1 + i.image.has_pairs
        memory = self._texels.reshape(-1).view(np.uint8)
        results = []
        for number in range(len(i.dsts) or len(data)):
            row, part = divmod(number, parts)
            start = corner[0] + (lanes * parts + part) * dtype.itemsize
            x, within = np.divmod(
                start[:, None] + np.arange(dtype.itemsize), image.format.texel_bytes
            )
            y = (corner[1] + row)[:, None]
            texel = np.clip(y, 0, image.height - 1) * image.width + np.clip(x, 0, image.width - 1)
            offsets = texel * image.format.texel_bytes + within
            inside = (x >= 0) & (x < image.width) & (y >= 0) & (y < image.height)
            for column in range(dtype.itemsize):
                self._visit(inside[:, column], offsets[inside[:, column], column], 1)
            if data and image.format.texel_bytes < 4:  # hardware checks x only in dwords
                row_exists = (y[:, 0] >= 0) & (y[:, 0] < image.height)
                for column in x.T:
                    self._require_inside([np.where(row_exists, column, 0)], "writes")
            if data:
                memory[offsets[inside]] = data[number][:, None].view(np.uint8)[inside]
            else:
                results.append(memory[offsets].view(dtype)[:, 0])
        return results


def _whole(values: Lanes) -> Lanes:
    return np.asarray(np.clip(np.nan_to_num(values), -(2.0**31), 2.0**31).astype(np.int64))


def _taps(sampler: Sampler, is_linear: bool, s: Lanes, extent: int) -> list[tuple[Lanes, Lanes]]:
    """The indexes along one axis, each with its weight."""
    mode = sampler.addressing
    size = np.float32(extent)
    side = np.float32(1) if sampler.normalized else size
    if mode is AddressingMode.REPEAT:
        s = s - side * np.floor(s / side)
    elif mode is AddressingMode.MIRRORED_REPEAT:
        s = np.abs(s - 2 * side * np.rint(s / (2 * side)))
    u = s * size if sampler.normalized else s
    taps = [(_whole(np.floor(u)), np.ones_like(u))]
    if is_linear:
        u = np.fmin(np.fmax(u, -1), size + 1) - np.float32(0.5)
        first = _whole(np.floor(u))
        share = (u - np.floor(u)).astype(np.float64)
        taps = [(first, 1 - share), (first + 1, share)]
    if mode is AddressingMode.REPEAT:
        return [(index % extent, weight) for index, weight in taps]
    if mode in (AddressingMode.CLAMP, AddressingMode.NONE):
        return taps
    return [(np.clip(index, 0, extent - 1), weight) for index, weight in taps]
