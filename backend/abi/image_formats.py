"""The formats of texels, and how they convert to and from the four values that a kernel sees."""

from enum import StrEnum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from backend.abi.signature import TexelValues


class ChannelOrder(StrEnum):
    R = "R"
    A = "A"
    RG = "RG"
    RGBA = "RGBA"
    BGRA = "BGRA"
    INTENSITY = "INTENSITY"
    LUMINANCE = "LUMINANCE"
    DEPTH = "DEPTH"
    SRGBA = "sRGBA"
    SBGRA = "sBGRA"


class ChannelType(StrEnum):
    UNORM_INT8 = "unorm_int8"
    UNORM_INT16 = "unorm_int16"
    SNORM_INT8 = "snorm_int8"
    SNORM_INT16 = "snorm_int16"
    SIGNED_INT8 = "signed_int8"
    SIGNED_INT16 = "signed_int16"
    SIGNED_INT32 = "signed_int32"
    UNSIGNED_INT8 = "unsigned_int8"
    UNSIGNED_INT16 = "unsigned_int16"
    UNSIGNED_INT32 = "unsigned_int32"
    HALF_FLOAT = "half_float"
    FLOAT = "float"


class TypeFacts(NamedTuple):
    code: int  # OpenCL's constant, for the host and for a kernel's query
    dtype: str
    values: TexelValues
    scale: int = 0  # of a normalized type: the stored number that stands for 1.0


class OrderFacts(NamedTuple):
    code: int
    stored: tuple[int, ...]  # for each channel in memory, which of R, G, B and A is written there
    sources: tuple[int, int, int, int]  # for each of those, the channel that it is read from
    types: tuple[ChannelType, ...] = tuple(ChannelType)
    is_srgb: bool = False


ZERO = -1  # as a source
ONE = -2

CHANNEL_TYPES = {
    ChannelType.UNORM_INT8: TypeFacts(0x10D2, "uint8", TexelValues.FLOAT, 255),
    ChannelType.UNORM_INT16: TypeFacts(0x10D3, "uint16", TexelValues.FLOAT, 65535),
    ChannelType.SNORM_INT8: TypeFacts(0x10D0, "int8", TexelValues.FLOAT, 127),
    ChannelType.SNORM_INT16: TypeFacts(0x10D1, "int16", TexelValues.FLOAT, 32767),
    ChannelType.SIGNED_INT8: TypeFacts(0x10D7, "int8", TexelValues.INT),
    ChannelType.SIGNED_INT16: TypeFacts(0x10D8, "int16", TexelValues.INT),
    ChannelType.SIGNED_INT32: TypeFacts(0x10D9, "int32", TexelValues.INT),
    ChannelType.UNSIGNED_INT8: TypeFacts(0x10DA, "uint8", TexelValues.UINT),
    ChannelType.UNSIGNED_INT16: TypeFacts(0x10DB, "uint16", TexelValues.UINT),
    ChannelType.UNSIGNED_INT32: TypeFacts(0x10DC, "uint32", TexelValues.UINT),
    ChannelType.HALF_FLOAT: TypeFacts(0x10DD, "float16", TexelValues.FLOAT),
    ChannelType.FLOAT: TypeFacts(0x10DE, "float32", TexelValues.FLOAT),
}

_BYTES = (ChannelType.UNORM_INT8,)
_DEPTHS = (ChannelType.UNORM_INT16, ChannelType.FLOAT)
_GREYS = (*_BYTES, *_DEPTHS, ChannelType.HALF_FLOAT)

# With their types, these are the formats that Intel's driver lists, less those for video and GL.
CHANNEL_ORDERS = {
    ChannelOrder.R: OrderFacts(0x10B0, (0,), (0, ZERO, ZERO, ONE)),
    ChannelOrder.A: OrderFacts(0x10B1, (3,), (ZERO, ZERO, ZERO, 0), _GREYS),
    ChannelOrder.RG: OrderFacts(0x10B2, (0, 1), (0, 1, ZERO, ONE)),
    ChannelOrder.RGBA: OrderFacts(0x10B5, (0, 1, 2, 3), (0, 1, 2, 3)),
    ChannelOrder.BGRA: OrderFacts(0x10B6, (2, 1, 0, 3), (2, 1, 0, 3), _BYTES),
    ChannelOrder.INTENSITY: OrderFacts(0x10B8, (0,), (0, 0, 0, 0), _GREYS),
    ChannelOrder.LUMINANCE: OrderFacts(0x10B9, (0,), (0, 0, 0, ONE), _GREYS),
    ChannelOrder.DEPTH: OrderFacts(0x10BD, (0,), (0, ZERO, ZERO, ONE), _DEPTHS),
    ChannelOrder.SRGBA: OrderFacts(0x10C1, (0, 1, 2, 3), (0, 1, 2, 3), _BYTES, is_srgb=True),
    ChannelOrder.SBGRA: OrderFacts(0x10C2, (2, 1, 0, 3), (2, 1, 0, 3), _BYTES, is_srgb=True),
}

VALUE_DTYPES = {TexelValues.FLOAT: "float32", TexelValues.INT: "int32", TexelValues.UINT: "uint32"}


class ImageFormat(NamedTuple):
    order: ChannelOrder
    type: ChannelType

    @property
    def channels(self) -> int:
        return len(CHANNEL_ORDERS[self.order].stored)

    @property
    def dtype(self) -> np.dtype[Any]:
        """Of one channel in memory."""
        return np.dtype(CHANNEL_TYPES[self.type].dtype)

    @property
    def values(self) -> TexelValues:
        return CHANNEL_TYPES[self.type].values

    @property
    def texel_bytes(self) -> int:
        return self.channels * self.dtype.itemsize

    @property
    def codes(self) -> tuple[int, int]:
        """As in a `cl_image_format`."""
        return CHANNEL_ORDERS[self.order].code, CHANNEL_TYPES[self.type].code

    def __str__(self) -> str:
        return f"{self.order} {self.type}"

    def to_rgba(self, texels: NDArray[Any]) -> NDArray[Any]:
        """What a kernel reads. The last axis has the channels, and then R, G, B and A."""
        order = CHANNEL_ORDERS[self.order]
        scale = CHANNEL_TYPES[self.type].scale
        values = texels.astype(VALUE_DTYPES[self.values])
        if scale:
            values = np.maximum(values / np.float32(scale), np.float32(-1))
        rgba = np.empty((*texels.shape[:-1], 4), values.dtype)
        for component, source in enumerate(order.sources):
            rgba[..., component] = values[..., source] if source >= 0 else source == ONE
        if order.is_srgb:
            rgba[..., :3] = linear_from_srgb(rgba[..., :3])
        return rgba

    def from_rgba(self, rgba: NDArray[Any]) -> NDArray[Any]:
        """What a kernel's write stores: rounded to nearest, and saturated."""
        order = CHANNEL_ORDERS[self.order]
        scale = CHANNEL_TYPES[self.type].scale
        values = rgba.astype(VALUE_DTYPES[self.values])
        if scale:
            values = np.clip(np.nan_to_num(values), -1 if self.dtype.kind == "i" else 0, 1)
            if order.is_srgb:
                values[..., :3] = srgb_from_linear(values[..., :3])
            values = np.rint(values * np.float32(scale))
        elif self.values is not TexelValues.FLOAT:
            values = np.clip(values, np.iinfo(self.dtype).min, np.iinfo(self.dtype).max)
        with np.errstate(over="ignore"):  # to a half's infinity
            return values[..., list(order.stored)].astype(self.dtype, order="C")


FORMATS = tuple(
    ImageFormat(order, type) for order, facts in CHANNEL_ORDERS.items() for type in facts.types
)


def linear_from_srgb(values: NDArray[Any]) -> NDArray[Any]:
    wide = values.astype(np.float64)
    return np.where(wide <= 0.04045, wide / 12.92, ((wide + 0.055) / 1.055) ** 2.4)


def srgb_from_linear(values: NDArray[Any]) -> NDArray[Any]:
    wide = values.astype(np.float64)
    return np.where(wide < 0.0031308, wide * 12.92, 1.055 * wide ** (1 / 2.4) - 0.055)
