"""Images and samplers from text. Mistakes raise ValueError.

An image is `[ORDER:][TYPE:]` and then a file, or a generator with the extents, as in `zeros:64x48`.
The extents of a file of raw texels go before its name.
"""

import math
import re
from typing import NamedTuple

import numpy as np

from backend.abi.image_formats import (
    CHANNEL_ORDERS,
    CHANNEL_TYPES,
    VALUE_DTYPES,
    ChannelOrder,
    ChannelType,
    ImageFormat,
)
from backend.abi.images import Image
from backend.abi.samplers import AddressingMode, FilterMode, Sampler
from backend.abi.signature import ImageKind, ImageType, Parameter, TexelValues
from backend.abi.triples import Array
from backend.base.wording import one_of
from gbetui.run.data.files import PNG_SUFFIX, DataFile, data_file, load_array
from gbetui.run.data.generators import GENERATORS, MAX_GENERATED_BYTES, generated
from gbetui.run.data.png import read_png

PATTERN = "pattern"  # a generator for images alone

_ORDERS = {order.lower(): order for order in ChannelOrder}
_TYPES = {type.lower(): type for type in ChannelType}
_WIDEST_TYPES = {
    TexelValues.FLOAT: ChannelType.FLOAT,
    TexelValues.INT: ChannelType.SIGNED_INT32,
    TexelValues.UINT: ChannelType.UNSIGNED_INT32,
}
_PATTERN_TOPS = {TexelValues.FLOAT: 1, TexelValues.INT: 127, TexelValues.UINT: 255}
_PATTERN_SQUARES = 4  # along each side
_MAX_GENERATED_TEXELS = MAX_GENERATED_BYTES // 16  # each starts out as four dwords
_WITH_EXTENTS = re.compile(r"([0-9]{1,10}(?:x[0-9]{1,10}){0,2}):(.+\.(?:raw|bin))", re.IGNORECASE)
_SAMPLER_PREFIXES = re.compile(r"^clk_(address_|filter_)?")
_SAMPLER_WORDS: dict[str, tuple[str, str | bool]] = {
    **{mode: ("addressing", mode) for mode in AddressingMode},
    **{mode: ("filter", mode) for mode in FilterMode},
    "normalized": ("normalized", True),
    "normalized_coords_true": ("normalized", True),
    "normalized_coords_false": ("normalized", False),
}


class ImageText(NamedTuple):
    order: ChannelOrder | None
    type: ChannelType | None
    source: str
    extents: str = ""  # of a raw file


def split_format(text: str) -> ImageText:
    word, colon, rest = text.partition(":")
    is_drive = rest.startswith("\\")  # as in R:\photo.png
    order = _ORDERS.get(word.lower()) if colon and not is_drive else None
    text = rest if order else text
    word, colon, rest = text.partition(":")
    type = _TYPES.get(word.lower()) if colon else None
    text = rest if type else text
    sized = _WITH_EXTENTS.fullmatch(text)
    return ImageText(order, type, sized[2], sized[1]) if sized else ImageText(order, type, text)


def image_from(parameter: Parameter, text: str) -> Image:
    declared = parameter.image
    assert declared
    stated = split_format(text)
    if declared.is_depth and not stated.order:
        stated = stated._replace(order=ChannelOrder.DEPTH)
    file = data_file(stated.source)
    if file is None:
        return _generated_image(declared, stated, parameter.name)
    if stated.extents:
        return _raw_image(parameter, declared, stated, file)
    if file.path.lower().endswith(PNG_SUFFIX) and not file.is_raw:
        return _png_image(declared, stated, file)
    if not file.path.lower().endswith((".npy", ".npz")) or file.is_raw:
        raise ValueError(f"an image takes a .png, .npy or .npz file, and not {file}")
    return Image(load_array(file, parameter, None), declared.kind, stated.order, stated.type)


def extents_text(extents: tuple[int, ...]) -> str:
    return "x".join(map(str, extents))


def example_extents(kind: ImageKind) -> str:
    return extents_text((64, 48, 8)[: kind.dimensions] + (4,) * kind.is_array)


def _generated_image(declared: ImageType, stated: ImageText, name: str) -> Image:
    """A generator gives the values that the kernel reads, which the format then stores."""
    kind = declared.kind
    generator, _, rest = stated.source.partition(":")
    size, _, numbers = rest.partition(":")
    example = example_extents(kind)
    if generator not in (PATTERN, *GENERATORS):
        choices = one_of(f"{each}:{example}" for each in (PATTERN, "zeros", "random"))
        raise ValueError(f"it takes a .png or .npy file, {choices}, and not {stated.source!r}")
    if not re.fullmatch("x".join(["[0-9]{1,10}"] * kind.coordinates), size):
        raise ValueError(f"write its extents as in {generator}:{example}, not {stated.source!r}")
    shape = tuple(map(int, size.split("x")))[::-1]
    if not 0 < math.prod(shape) <= _MAX_GENERATED_TEXELS:
        raise ValueError(f"a generator makes 1 to {_MAX_GENERATED_TEXELS:,} texels, not {size}")
    type = stated.type or _WIDEST_TYPES[declared.values or TexelValues.FLOAT]
    format = ImageFormat(stated.order or ChannelOrder.RGBA, type)
    if generator == PATTERN:
        if numbers:
            raise ValueError(f"write {PATTERN}:{size}, not {stated.source!r}")
        rgba = _pattern(shape, format.values)
    else:
        rgba = np.zeros((*shape, 4), VALUE_DTYPES[format.values])
        words = [str(math.prod(shape) * format.channels), *filter(None, numbers.split(":"))]
        channels = generated(generator, words, rgba.dtype, 0, name)
        stored = list(CHANNEL_ORDERS[format.order].stored)
        rgba[..., stored] = channels.reshape(*shape, format.channels)
    return Image(format.from_rgba(rgba), kind, format.order, format.type)


def _pattern(shape: tuple[int, ...], values: TexelValues) -> Array:
    """Red grows along x and green along y. Blue is a chessboard, which fades with the layer."""
    layers, height, width = (1, 1, *shape)[-3:]
    z, y, x = np.ogrid[:layers, :height, :width]
    squares = x * _PATTERN_SQUARES // max(width, 1) + y * _PATTERN_SQUARES // max(height, 1)
    rgba = np.ones((layers, height, width, 4), np.float32)
    rgba[..., 0] = x / width
    rgba[..., 1] = y / height
    rgba[..., 2] = squares % 2 * (1 - z / layers)
    return rgba.reshape(*shape, 4) * _PATTERN_TOPS[values]


def _raw_image(
    parameter: Parameter, declared: ImageType, stated: ImageText, file: DataFile
) -> Image:
    kind = declared.kind
    shape = tuple(map(int, stated.extents.split("x")))[::-1]
    if not (stated.order and stated.type and len(shape) == kind.coordinates):
        example = f"RGBA:unorm_int8:{example_extents(kind)}:{file.path}"
        raise ValueError(f"raw texels need their order, type and extents, as in {example}")
    format = ImageFormat(stated.order, stated.type)
    data = load_array(file._replace(is_raw=True), parameter, None)
    size = math.prod(shape) * format.texel_bytes
    if data.size != size:
        raise ValueError(f"the image takes {size:,} bytes, and {file.path} has {data.size:,}")
    texels = data.view(format.dtype).reshape(*shape, format.channels)
    return Image(texels, kind, format.order, format.type)


def _png_image(declared: ImageType, stated: ImageText, file: DataFile) -> Image:
    try:
        pixels = read_png(file.path)
    except OSError as problem:
        raise ValueError(f"cannot read {file.path}: {problem.strerror or problem}") from None
    kind = declared.kind
    if kind.coordinates == 1 and len(pixels) > 1:
        raise ValueError(f"it takes one row of pixels, and {file.path} has {len(pixels)}")
    order = stated.order or ChannelOrder.RGBA
    format = ImageFormat(order, stated.type or _type_for_pixels(pixels, declared.values, order))
    if format.dtype == pixels.dtype:
        texels = np.ascontiguousarray(pixels[..., list(CHANNEL_ORDERS[order].stored)])
    elif format.values is TexelValues.FLOAT:
        texels = format.from_rgba(pixels / np.float32(np.iinfo(pixels.dtype).max))
    elif pixels.max() > np.iinfo(format.dtype).max:
        raise ValueError(
            f"{file.path} has values up to {pixels.max()}, too large for {format.type}"
        )
    else:
        texels = format.from_rgba(pixels)
    shape = (1, *texels.shape)[-kind.coordinates - 1 :]
    return Image(texels.reshape(shape), kind, format.order, format.type)


def _type_for_pixels(pixels: Array, values: TexelValues | None, order: ChannelOrder) -> ChannelType:
    """That of the file's own numbers, if the kernel's reads and the order allow it."""
    values = values or TexelValues.FLOAT
    for type in CHANNEL_ORDERS[order].types:
        if CHANNEL_TYPES[type].values is values and CHANNEL_TYPES[type].dtype == pixels.dtype.name:
            return type
    return _WIDEST_TYPES[values]


def sampler_from(text: str) -> Sampler:
    """From words such as `linear,repeat`, or from OpenCL C's constants with bars between them."""
    settings: dict[str, str | bool] = {}
    for written in re.findall(r"[^\s,|()]+", text) or [text]:
        word = _SAMPLER_PREFIXES.sub("", written.lower())
        if word not in _SAMPLER_WORDS:
            choices = one_of([*AddressingMode, *FilterMode, "normalized"])
            raise ValueError(f"each word of a sampler is {choices}, and not {written!r}")
        field, value = _SAMPLER_WORDS[word]
        if settings.setdefault(field, value) != value:
            raise ValueError(f"{text!r} sets the sampler's {field} twice")
    return Sampler(**settings)  # type: ignore[arg-type]
