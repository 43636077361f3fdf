"""One buffer, as the simulator left it and as a device, another build or a file has it."""

from collections.abc import Iterator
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
from gbetui.run.options import Tolerance

MAX_LISTED = 8
DEVICE_SIDES = ("simulator", "device")
_FAR = np.iinfo(np.uint64).max


class Difference(NamedTuple):
    element: str  # such as "y[3]" or "v[3].s1"
    offset: int  # in bytes
    simulated: np.generic
    device: np.generic

    def __str__(self) -> str:
        return self.between(DEVICE_SIDES)

    def between(self, sides: tuple[str, str]) -> str:
        first = format_number(self.simulated)
        second = format_number(self.device)
        return f"{self.element}: {sides[0]} {first}, {sides[1]} {second}"


@dataclass(frozen=True)
class Comparison:
    name: str
    size: int  # in numbers, of which a vector has several
    ulp: int | None  # the largest distance that was tolerated; None if there was none
    differing: int
    differences: tuple[Difference, ...]  # the first few
    largest: float | None = None  # the largest difference between floats, if all are finite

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

    def lines(self, sides: tuple[str, str]) -> Iterator[str]:
        """The verdict, and then the first differences."""
        amount = f", by at most {self.largest:.3g}" if self.largest and self.differing else ""
        yield f"{self.name}: {self}{amount}"
        yield from (f"  {each.between(sides)}" for each in self.differences)
        if self.differing > len(self.differences):
            yield "  ..."


def compare(
    parameter: Parameter,
    simulated: Array,
    device: Array,
    tolerance: Tolerance,
    image: Image | None = None,
) -> Comparison:
    dtype = image.format.dtype if image else number_type(parameter, simulated)
    ours = bytes_of(simulated).view(dtype)
    theirs = bytes_of(device).view(dtype)
    bits = f"u{dtype.itemsize}"
    places = np.flatnonzero(ours.view(bits) != theirs.view(bits))
    components = parameter.components if dtype == parameter.dtype else 1
    if components == 3:  # the fourth is padding, which a store may fill with anything
        components = 4
        places = places[places % 4 != 3]
    ulp = None
    largest = None
    if dtype.kind == "f":
        distances = _distances(ours[places], theirs[places])
        is_close = distances <= min(tolerance.ulp, _FAR - 1)
        is_finite = distances < _FAR
        second = theirs[places].astype(np.float64)
        with np.errstate(invalid="ignore", over="ignore"):
            gaps = np.abs(ours[places] - second)
            if tolerance.rtol or tolerance.atol:
                is_close |= is_finite & (gaps <= tolerance.atol + tolerance.rtol * np.abs(second))
        largest = float(np.nanmax(gaps, initial=0)) if is_finite.all() else None
        # A struct may hold integers, which look like denormals or NaNs.
        if parameter.dtype is None and not image:
            is_close &= np.abs(ours[places]) >= np.finfo(dtype).smallest_normal
        ulp = int(distances[is_close].max()) if is_close.any() else None
        places = places[~is_close]
    elif image and CHANNEL_TYPES[image.type].scale and tolerance.ulp:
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
    return Comparison(parameter.name, ours.size, ulp, places.size, differences, largest or None)


def output_verdict(first: str, second: str) -> str | None:
    """Work-items print in no particular order."""
    if first == second:
        return "identical" if second else None
    is_reordered = sorted(first.splitlines()) == sorted(second.splitlines())
    return "reordered" if is_reordered else "different"


def number_type(parameter: Parameter, array: Array) -> Dtype:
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
