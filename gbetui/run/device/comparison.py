"""One buffer, as the simulator and as a device left it."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from backend.abi.arguments import bytes_of
from backend.abi.elements import Dtype
from backend.abi.image_formats import CHANNEL_TYPES
from backend.abi.images import Image
from backend.abi.signature import Parameter
from backend.abi.triples import Array
from backend.base.wording import counted
from gbetui.run.buffers import format_number

MAX_LISTED = 8
_FAR = np.iinfo(np.uint64).max


class Difference(NamedTuple):
    element: str  # such as "y[3]" or "v[3].s1"
    offset: int  # in bytes
    simulated: np.generic
    device: np.generic

    def __str__(self) -> str:
        simulated = format_number(self.simulated)
        device = format_number(self.device)
        return f"{self.element}: simulator {simulated}, device {device}"


@dataclass(frozen=True)
class Comparison:
    name: str
    size: int  # in numbers, of which a vector has several
    ulp: int | None  # the largest distance that was tolerated; None if there was none
    differing: int
    differences: tuple[Difference, ...]  # the first few

    @property
    def verdict(self) -> str:
        return "different" if self.differing else "identical" if self.ulp is None else "close"

    def __str__(self) -> str:
        if self.differing:
            verb = "differs" if self.differing == 1 else "differ"
            return f"{self.differing:,} of {counted(self.size, 'value')} {verb}"
        if self.ulp is None:
            return "identical"
        return f"within {self.ulp:,} ULP" if self.ulp else "identical but for the bits of NaNs"


def compare(
    parameter: Parameter,
    simulated: Array,
    device: Array,
    tolerance: int,
    image: Image | None = None,
) -> Comparison:
    dtype = image.format.dtype if image else _number_type(parameter, simulated)
    ours = bytes_of(simulated).view(dtype)
    theirs = bytes_of(device).view(dtype)
    bits = f"u{dtype.itemsize}"
    places = np.flatnonzero(ours.view(bits) != theirs.view(bits))
    components = parameter.components if dtype == parameter.dtype else 1
    if components == 3:  # the fourth is padding, which a store may fill with anything
        components = 4
        places = places[places % 4 != 3]
    ulp = None
    if dtype.kind == "f":
        distances = _distances(ours[places], theirs[places])
        is_close = distances <= min(tolerance, _FAR - 1)
        # A struct may hold integers, which look like denormals or NaNs.
        if parameter.dtype is None and not image:
            is_close &= np.abs(ours[places]) >= np.finfo(dtype).smallest_normal
        ulp = int(distances[is_close].max()) if is_close.any() else None
        places = places[~is_close]
    elif image and CHANNEL_TYPES[image.type].scale and tolerance:
        # OpenCL lets a write round to either neighbour where it is nearly halfway.
        is_close = np.abs(ours[places].astype(np.int32) - theirs[places]) == 1
        ulp = 1 if is_close.any() else None
        places = places[~is_close]

    def element(place: int) -> str:
        if image:
            indexes = np.unravel_index(place, image.array.shape)
            return f"{parameter.name}[{', '.join(map(str, indexes))}]"
        if dtype != parameter.dtype and dtype.itemsize != parameter.size:
            return f"byte {place * dtype.itemsize} of {parameter.name}"
        index, component = divmod(place, components)
        suffix = f".s{component:x}" if components > 1 else ""
        return f"{parameter.name}[{index}]{suffix}"

    differences = tuple(
        Difference(element(place), place * dtype.itemsize, ours[place], theirs[place])
        for place in places[:MAX_LISTED].tolist()
    )
    return Comparison(parameter.name, ours.size, ulp, places.size, differences)


def _number_type(parameter: Parameter, array: Array) -> Dtype:
    """A struct is taken as the numbers that its array holds, or else as words."""
    is_plain = array.dtype.kind in "iuf" and array.itemsize <= 8
    candidates = [parameter.dtype, array.dtype if is_plain else None, "uint32"]
    fitting = (np.dtype(each) for each in candidates if each is not None)
    return next((each for each in fitting if not array.nbytes % each.itemsize), np.dtype(np.uint8))


def _distances(first: Array, second: Array) -> Array:
    """In representable values. The two zeros are neighbours, and any two NaNs are equal."""
    one = _ranks(first)
    other = _ranks(second)
    distances = (np.maximum(one, other) - np.minimum(one, other)).astype(np.uint64)
    distances[~(np.isfinite(first) & np.isfinite(second))] = _FAR
    distances[np.isnan(first) & np.isnan(second)] = 0
    return np.asarray(distances)


def _ranks(floats: Array) -> Array:
    bits = floats.view(f"u{floats.itemsize}")
    sign = bits.dtype.type(1 << 8 * floats.itemsize - 1)
    return np.where(bits & sign, ~bits, bits | sign)
