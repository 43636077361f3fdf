"""An image as a kernel's argument: a numpy array, with its kind and its format."""

from copy import copy
from typing import Any

import numpy as np
from numpy.typing import NDArray

from backend.abi.image_formats import (
    CHANNEL_ORDERS,
    CHANNEL_TYPES,
    ChannelOrder,
    ChannelType,
    ImageFormat,
)
from backend.abi.samplers import member_named
from backend.abi.signature import ImageKind, ImageType, TexelValues
from backend.base.errors import Error
from backend.base.wording import counted, one_of

# The most texels along each axis, x first. They are the largest of any target.
MAX_EXTENTS = {
    ImageKind.ONE_D: (16384,),
    ImageKind.BUFFER: (1 << 27,),
    ImageKind.ONE_D_ARRAY: (16384, 2048),
    ImageKind.TWO_D: (16384, 16384),
    ImageKind.TWO_D_ARRAY: (16384, 16384, 2048),
    ImageKind.THREE_D: (16384, 16384, 2048),
}
MAX_IMAGE_BYTES = 1 << 30

_USUAL_KINDS = {1: ImageKind.ONE_D, 2: ImageKind.TWO_D, 3: ImageKind.THREE_D}
_USUAL_ORDERS = {1: ChannelOrder.R, 2: ChannelOrder.RG, 4: ChannelOrder.RGBA}


class Image:
    """The array's axes are the layer or z, then y, then x, then the channels if there are several.

    What is left out follows from the array and, in a launch, from the kernel's parameter.
    The array is not copied: a run updates it in place.
    """

    def __init__(
        self,
        array: NDArray[Any],
        kind: str | None = None,
        order: str | None = None,
        type: str | None = None,
    ) -> None:
        _require_usable(array)
        self._given_kind = _chosen(ImageKind, kind, "an image's kind")
        self._given_order = _chosen(ChannelOrder, order, "an image's order")
        self._given_type = _chosen(ChannelType, type, "an image's type")
        self.array = array
        self.kind: ImageKind = self._given_kind or _usual_kind(array.shape, self._given_order)
        channels = _channel_count(array.shape, self.kind)
        self.format = ImageFormat(
            self._given_order or _USUAL_ORDERS[channels],
            self._given_type or usual_type(array.dtype),
        )
        _require_format(self.format, channels, array.dtype)
        require_extents(self.kind, self.extents, MAX_EXTENTS[self.kind])

    @property
    def order(self) -> ChannelOrder:
        return self.format.order

    @property
    def type(self) -> ChannelType:
        return self.format.type

    @property
    def extents(self) -> tuple[int, ...]:
        """The texels along each of its coordinates, x first. An array's layers come last."""
        return self.array.shape[: self.kind.coordinates][::-1]

    @property
    def width(self) -> int:
        return self.extents[0]

    @property
    def height(self) -> int:
        return self.extents[1] if self.kind.dimensions > 1 else 1

    @property
    def depth(self) -> int:
        return self.extents[2] if self.kind.dimensions > 2 else 1

    @property
    def layers(self) -> int:
        return self.extents[-1] if self.kind.is_array else 1

    @property
    def texels(self) -> NDArray[Any]:
        """A view of the array that has an axis for the channels, even if there is only one."""
        return self.array.reshape(*self.extents[::-1], self.format.channels)

    def rgba(self) -> NDArray[Any]:
        """What a kernel reads from each texel: four floats, ints or uints."""
        return self.format.to_rgba(self.texels)

    def with_array(self, array: NDArray[Any]) -> "Image":
        """The same kind and format on other memory of the same shape and dtype."""
        image = copy(self)
        image.array = array
        return image

    def fitted_to(self, declared: ImageType) -> "Image":
        """With what was left out taken from a parameter's type, which the rest must suit."""
        if self._given_kind not in (None, declared.kind):
            raise Error(f"it takes an image of the kind {declared.kind}, not {self._given_kind}")
        order = self._given_order or (ChannelOrder.DEPTH if declared.is_depth else None)
        if declared.is_depth and order is not ChannelOrder.DEPTH:
            raise Error(f"it takes an image of the order {ChannelOrder.DEPTH}, not {order}")
        type = self._given_type or usual_type(self.array.dtype, declared.values)
        has_floats = CHANNEL_TYPES[type].values is TexelValues.FLOAT
        if declared.values and has_floats != (declared.values is TexelValues.FLOAT):
            given = f"{type} gives {CHANNEL_TYPES[type].values}4"
            raise Error(f"the kernel takes its texels as {declared.values}4, but {given}")
        return Image(self.array, declared.kind, order, type)

    def __str__(self) -> str:
        return f"{'x'.join(map(str, self.extents))} {self.format}"

    def __repr__(self) -> str:
        return f"<Image {self.kind} {self}>"


def usual_type(dtype: np.dtype[Any], values: TexelValues | None = None) -> ChannelType:
    """Unsigned bytes and words are normalized, unless a kernel is known to want other values."""
    fitting = [type for type, facts in CHANNEL_TYPES.items() if facts.dtype == dtype.name]
    suiting = [type for type in fitting if values in (None, CHANNEL_TYPES[type].values)]
    if not suiting and values is not TexelValues.FLOAT:  # SPIR-V often does not say which sign
        suiting = [type for type in fitting if CHANNEL_TYPES[type].values is not TexelValues.FLOAT]
    if not suiting:
        dtypes = {facts.dtype: 0 for facts in CHANNEL_TYPES.values() if facts.values is values}
        raise Error(
            f"the kernel takes its texels as {values}4, which needs an array of "
            f"{one_of(dtypes)}, not {dtype}"
        )
    return suiting[-1] if dtype.kind == "i" else suiting[0]


def _chosen(choices: Any, name: object, subject: str) -> Any:
    return None if name is None else member_named(choices, name, subject)


def _require_usable(array: object) -> None:
    if not isinstance(array, np.ndarray):
        raise Error(f"an image takes a numpy array, not a value of type {type(array).__name__}")
    dtypes = dict.fromkeys(facts.dtype for facts in CHANNEL_TYPES.values())
    if array.dtype.name not in dtypes or not array.dtype.isnative:
        raise Error(f"an image holds {one_of(dtypes)}, not {array.dtype}; convert it with .astype")
    if not array.flags.c_contiguous:
        raise Error("the image's array is not contiguous; pass np.ascontiguousarray(array)")
    if not 1 <= array.ndim <= 4:
        raise Error(f"an image's array has 1 to 4 axes, not {array.ndim}")
    if array.nbytes > MAX_IMAGE_BYTES:
        raise Error(f"an image holds at most {MAX_IMAGE_BYTES:,} bytes, not {array.nbytes:,}")


def _usual_kind(shape: tuple[int, ...], order: ChannelOrder | None) -> ImageKind:
    if order is not None and len(CHANNEL_ORDERS[order].stored) > 1:
        has_channel_axis = len(shape) > 1
    elif order is not None:
        has_channel_axis = len(shape) == 4 or (len(shape) == 3 and shape[-1] == 1)
    else:
        has_channel_axis = len(shape) == 4 or (len(shape) == 3 and shape[-1] in (1, 2, 4))
    return _USUAL_KINDS[len(shape) - has_channel_axis]


def _channel_count(shape: tuple[int, ...], kind: ImageKind) -> int:
    if len(shape) not in (kind.coordinates, kind.coordinates + 1):
        axes = ["width", "height", "depth"][: kind.dimensions] + ["layers"] * kind.is_array
        raise Error(
            f"an image of the kind {kind} has the shape ({', '.join(reversed(axes))}), "
            f"with the channels after that if there are several, not {shape}"
        )
    channels = shape[-1] if len(shape) > kind.coordinates else 1
    if channels not in _USUAL_ORDERS:
        advice = "; add a fourth with np.pad" if channels == 3 else ""
        raise Error(
            f"the shape {shape} gives an image of the kind {kind} {channels} channels, "
            f"and it can have {one_of(_USUAL_ORDERS)}{advice}"
        )
    return channels


def _require_format(format: ImageFormat, channels: int, dtype: np.dtype[Any]) -> None:
    if format.channels != channels:
        wanted = counted(format.channels, "channel")
        raise Error(f"the order {format.order} has {wanted}, and the array has {channels}")
    if format.dtype != dtype:
        raise Error(f"the type {format.type} needs an array of {format.dtype}, not {dtype}")
    types = CHANNEL_ORDERS[format.order].types
    if format.type not in types:
        raise Error(f"the order {format.order} has the type {one_of(types)}, not {format.type}")


def max_extents(kind: ImageKind, max_3d_side: int) -> tuple[int, ...]:
    """On one target."""
    limits = MAX_EXTENTS[kind]
    return (max_3d_side, max_3d_side, limits[2]) if kind is ImageKind.THREE_D else limits


def require_extents(kind: ImageKind, extents: tuple[int, ...], limits: tuple[int, ...]) -> None:
    if not all(1 <= extent <= limit for extent, limit in zip(extents, limits, strict=True)):
        raise Error(
            f"an image of the kind {kind} has from 1 up to {'x'.join(map(str, limits))} texels, "
            f"not {'x'.join(map(str, extents))}"
        )
