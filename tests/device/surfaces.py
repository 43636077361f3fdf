"""An image's surface state in a capture, which needs the driver's `ForceLinearImages=1`."""

import numpy as np

from backend.abi.image_formats import ChannelOrder, ChannelType, ImageFormat
from backend.abi.signature import ImageKind
from backend.isa.targets import GEN8
from backend.sim.dispatch import ImageLayout
from tests.device.walkers import address_in, bits

_KINDS = {  # by the surface's type, and whether it is an array
    (0, 0): ImageKind.ONE_D,
    (0, 1): ImageKind.ONE_D_ARRAY,
    (1, 0): ImageKind.TWO_D,
    (1, 1): ImageKind.TWO_D_ARRAY,
    (2, 0): ImageKind.THREE_D,
}
_FORMATS = {  # those that the samples and the tests use
    0x000: "RGBA float",
    0x001: "RGBA signed_int32",
    0x002: "RGBA unsigned_int32",
    0x0C0: "BGRA unorm_int8",
    0x0C7: "RGBA unorm_int8",
    0x0CA: "RGBA signed_int8",
    0x0CB: "RGBA unsigned_int8",
    0x0CE: "RG signed_int16",
    0x0D8: "R float",
    0x10E: "R half_float",
    0x140: "R unorm_int8",
    0x143: "R unsigned_int8",
}


def is_image(state):
    return (bits(state[0], 31, 29), bits(state[0], 28, 28)) in _KINDS


def read_image(state, memory, target):
    """Its layout, and its texels with the gaps between rows left out."""
    assert bits(state[0], 13, 12) == 0, "the image is tiled"
    kind = _KINDS[bits(state[0], 31, 29), bits(state[0], 28, 28)]
    order, type = _FORMATS[bits(state[0], 26, 18)].split()
    format = ImageFormat(ChannelOrder(order), ChannelType(type))
    width = bits(state[2], 13, 0) + 1
    height = bits(state[2], 29, 16) + 1
    depth = bits(state[3], 31, 21) + 1
    pitch = bits(state[3], 17, 0) + 1
    counts_texels = kind is ImageKind.ONE_D_ARRAY and target is not GEN8
    slice_pitch = 4 * bits(state[1], 14, 0) * (format.texel_bytes if counts_texels else pitch)
    start = address_in(state, 8)
    rows = (start + z * slice_pitch + y * pitch for z in range(depth) for y in range(height))
    texels = b"".join(memory.read(row, width * format.texel_bytes) for row in rows)
    extents = (width, height, depth)[: kind.dimensions] + (depth,) * kind.is_array
    return ImageLayout(kind, format, extents), np.frombuffer(texels, np.uint8).copy()
