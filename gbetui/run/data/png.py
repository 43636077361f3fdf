"""PNG files as arrays of red, green, blue and alpha. Mistakes raise ValueError."""

import logging
import struct
from pathlib import Path

import numpy as np

from backend.abi.image_formats import CHANNEL_ORDERS, ChannelOrder, ChannelType, ImageFormat
from backend.abi.images import MAX_EXTENTS, Image
from backend.abi.signature import ImageKind, TexelValues
from backend.abi.triples import Array

MAX_PIXELS = 1 << 26

_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_HEAD = struct.Struct(">8s8xII")  # the signature, the width and the height

logging.getLogger("imagecodecs").disabled = True  # it warns of harmless things, over the screen


def read_png(path: str) -> Array:
    """Rows of pixels with four channels, in 8 or 16 bits, however the file stores them."""
    from imagecodecs import png_decode

    data = Path(path).read_bytes()
    signature, width, height = _HEAD.unpack(data[: _HEAD.size].ljust(_HEAD.size))
    if signature != _SIGNATURE:
        raise ValueError(f"{path} is not a PNG file")
    side = min(MAX_EXTENTS[ImageKind.TWO_D])
    if max(width, height) > side or width * height > MAX_PIXELS:
        limit = f"{side:,} a side and {MAX_PIXELS:,} in all"
        raise ValueError(f"{path} has {width}x{height} pixels, and the limit is {limit}")
    try:
        pixels = np.atleast_3d(png_decode(data))
    except (RuntimeError, ValueError):
        raise ValueError(f"{path} is a damaged PNG file") from None
    channels = pixels.shape[-1]
    rgba = np.full((height, width, 4), np.iinfo(pixels.dtype).max, pixels.dtype)
    rgba[..., :3] = pixels[..., :3] if channels > 2 else pixels[..., :1]
    if channels in (2, 4):
        rgba[..., 3] = pixels[..., -1]
    return rgba


def png_bytes(image: Image) -> bytes:
    """The layers or slices stand one below the other. An image of one channel is grey."""
    from imagecodecs import png_encode

    pixels = _whole_numbers(image).reshape(-1, image.width, 4)
    if image.format.channels == 1:
        pixels = pixels[..., CHANNEL_ORDERS[image.order].stored[0]]
    return bytes(png_encode(np.ascontiguousarray(pixels)))


def _whole_numbers(image: Image) -> Array:
    """Floats from 0 to 1 span the range. Integers stay as they are, or else are refused."""
    if image.format.values is TexelValues.FLOAT:
        order = ChannelOrder.SRGBA if CHANNEL_ORDERS[image.order].is_srgb else ChannelOrder.RGBA
        is_fine = image.type is ChannelType.UNORM_INT16
        type = ChannelType.UNORM_INT16 if is_fine else ChannelType.UNORM_INT8
        return ImageFormat(order, type).from_rgba(image.rgba())
    low = int(image.array.min())
    high = int(image.array.max())
    if low < 0 or high > np.iinfo(np.uint16).max:
        problem = f"its texels go from {low} to {high}, and a PNG file holds 0 to 65535"
        raise ValueError(f"{problem}; write it as .npy")
    dtype = np.min_scalar_type(high)
    pixels = image.rgba().astype(dtype)
    if image.format.channels < 4:
        pixels[..., 3] = np.iinfo(dtype).max
    return pixels
