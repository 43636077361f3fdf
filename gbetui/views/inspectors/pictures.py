"""Images and two-dimensional buffers as pictures, with the places that a message's lanes touch.

An image of several channels has its own colours. Otherwise a larger value has a stronger colour.
"""

from collections.abc import Sequence
from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from backend.abi.image_formats import CHANNEL_ORDERS, ChannelOrder, ImageFormat
from backend.abi.images import Image
from backend.abi.triples import Array
from gbetui.debug.records import LaneAccess
from gbetui.model.keys import keys_for
from gbetui.model.sheet import Sheet, Viewport, remark
from gbetui.model.spans import Span, Spans, fill, ink, padded, shortened, sliced
from gbetui.run.buffers import format_number

_SHADES = " ░▒▓█"
_LEVELS = 16
_COLOUR_LEVELS = 31  # of each channel; every colour costs a style
_GAP = 2
_SCALE_COLUMNS = 8
_LEAST_COLUMNS = 24
_LANE_COLUMNS = 46
_OWN_MARK = Span("◆", "warning bold")
_OTHER_MARK = Span("•", "bold")
_NOTHING = "No buffer has two dimensions. A 2-D global size or a 2-D .npy file gives it two."


class Picture(NamedTuple):
    name: str
    data: Array
    row_length: int
    image: Image | None = None  # gives `data` its extents and format

    @property
    def texels(self) -> Array:
        """By layer, y, x and channel. A buffer has one layer and one channel."""
        if image := self.image:
            _, height, width = (1, 1, *image.extents[::-1])[-3:]
            return self.data.reshape(-1, height, width, image.format.channels)
        whole_rows = self.data.size - self.data.size % self.row_length
        return self.data.reshape(-1)[:whole_rows].reshape(1, -1, self.row_length, 1)

    def place_of(self, access: LaneAccess) -> tuple[int, ...] | None:
        """The layer, y and x at which it starts."""
        texels = self.texels
        if access.memory != self.name or not access.is_inside or access.offset >= texels.nbytes:
            return None
        place = np.unravel_index(access.offset // texels.itemsize, texels.shape)
        return tuple(map(int, place[:3]))


class Touches(NamedTuple):
    """What the debugger's next instruction does to memory."""

    accesses: Sequence[LaneAccess] = ()
    direction: str = ""
    channel: int = 0  # of the work-item that is followed


def pictures_sheet(
    pictures: Sequence[Picture],
    has_colour: bool,
    area: Viewport,
    touches: Touches = Touches(),  # noqa: B008 (it is immutable)
) -> Sheet:
    pictures = [*filter(_can_be_drawn, pictures)]
    if not pictures:
        return remark(_NOTHING)
    names = {access.memory for access in touches.accesses}
    touched = next((each for each in pictures if each.image and each.name in names), None)
    lanes = _lane_lines(touched, touches) if touched else []
    lane_columns = min(_LANE_COLUMNS, area.width // 2) if lanes else 0
    width = area.width - lane_columns
    abreast = max(min(len(pictures), width // _LEAST_COLUMNS), 1)
    frame = Viewport(max(width // abreast - _GAP, 1), max(area.height - 2, 1))
    pictures.sort(key=lambda each: each is not touched)
    lines: list[Spans] = []
    for start in range(0, len(pictures), abreast):
        row = pictures[start : start + abreast]
        frames = [_drawn(each, has_colour, frame, touches) for each in row]
        for parts in zip_longest(*frames, fillvalue=[Span("")]):
            lines.append([span for part in parts for span in padded(part, frame.width + _GAP)])
    if lanes:
        pairs = zip_longest(lines, lanes, fillvalue=[Span("")])
        lines = [[*padded(left, width), *sliced(right, 0, lane_columns)] for left, right in pairs]
    return Sheet(lines, [Span(f"{keys_for('zoom_inspector')}: zoom", "muted", "zoom_inspector")])


def _can_be_drawn(picture: Picture) -> bool:
    is_matrix = 0 < picture.row_length <= picture.data.size // 2
    return bool(picture.image) or (is_matrix and picture.data.dtype.kind in "iuf")


def _lane_lines(picture: Picture, touches: Touches) -> list[Spans]:
    """Each lane's texels, as they are stored now. The followed lane comes first."""
    title = f"{touches.direction} of"
    width = max(len(text) for text in (title, *(each.text for each in touches.accesses)))
    lines = [[Span(f"lane  {title:{width}}  stored now", "bold")]]
    for access in sorted(touches.accesses, key=lambda each: each.channel != touches.channel):
        stored = "outside"
        if place := picture.place_of(access):
            stored = " ".join(map(_briefly, picture.texels[place]))
        mark = _OWN_MARK if access.channel == touches.channel else _OTHER_MARK
        where = Span(f"{access.channel:3}  {access.text:{width}}  ")
        lines.append([mark, where, Span(stored, "number")])
    return lines


def _briefly(number: np.generic) -> str:
    exact = format_number(number)
    return exact if len(exact) <= 6 or number.dtype.kind != "f" else f"~{number:.3g}"


def _drawn(picture: Picture, has_colour: bool, area: Viewport, touches: Touches) -> list[Spans]:
    """A line of text is two rows of pixels. A large picture is sampled, a small one enlarged."""
    layers, height, width, channels = picture.texels.shape
    scale = min(area.width / width, 2 * area.height / height)
    scale = int(scale) or scale
    columns = max(int(width * scale), 1)
    line_count = max(int(height * scale) // 2, 1)
    ys = np.arange(2 * line_count) * height // (2 * line_count)
    xs = np.arange(columns) * width // columns
    marks = _marks(picture, touches)
    layer = next(reversed(marks))[0] if marks else 0
    pixels = picture.texels[layer, ys[:, None], xs]
    with np.errstate(all="ignore"):
        if picture.image and channels > 1:
            *lines, legend = _in_own_colours(pixels, picture.image.format, has_colour)
        else:
            *lines, legend = _by_strength(pixels[..., 0], has_colour, area.width)
    for (z, y, x), mark in marks.items():
        if z == layer:
            lines[int((y + 0.5) * line_count / height)][int((x + 0.5) * columns / width)] = mark
    about = f" {picture.image or f'{width}x{height}'}"
    if layers > 1:
        about += f", z={layer}"
    if scale < 1:
        about += ", scaled down"
    name = shortened(picture.name, max(area.width - len(about), _SCALE_COLUMNS))
    title = [Span(name, "accent bold"), Span(shortened(about, area.width - len(name)), "muted")]
    return [title, *lines, sliced(legend, 0, area.width)]


def _marks(picture: Picture, touches: Touches) -> dict[tuple[int, ...], Span]:
    """By place. Those of the followed lane come last, so that they lie on top."""
    marks: dict[tuple[int, ...], Span] = {}
    for access in sorted(touches.accesses, key=lambda each: each.channel == touches.channel):
        if place := picture.place_of(access):
            marks.pop(place, None)
            marks[place] = _OWN_MARK if access.channel == touches.channel else _OTHER_MARK
    return marks


def _in_own_colours(texels: Array, format: ImageFormat, has_colour: bool) -> list[Spans]:
    """The lines, with a span for each column, and then the legend."""
    if CHANNEL_ORDERS[format.order].is_srgb:  # a screen wants them as they are stored
        format = format._replace(order=ChannelOrder(format.order.removeprefix("s")))
    values = format.to_rgba(texels)[..., :3].astype(np.float64)
    finite = values[np.isfinite(values)]
    low = finite.min(initial=0)
    high = finite.max(initial=1)
    shares = np.clip(np.nan_to_num((values - low) / (high - low)), 0, 1)
    legend = [Span(f"R, G and B from {low:g} to {high:g}", "muted")]
    if not has_colour:
        brightness = shares.mean(axis=-1)
        return [*map(_shaded, brightness[::2], brightness[1::2]), legend]
    levels = (np.rint(shares * _COLOUR_LEVELS) * 255 // _COLOUR_LEVELS).astype(np.uint8)
    names = [[f"#{pixel.tobytes().hex()}" for pixel in row] for row in levels]
    lines = [
        [Span("▀", f"{ink(a, 100)} {fill(b, 100)}") for a, b in zip(upper, lower, strict=True)]
        for upper, lower in zip(names[::2], names[1::2], strict=True)
    ]
    return [*lines, legend]


def _by_strength(numbers: Array, has_colour: bool, width: int) -> list[Spans]:
    """Likewise."""
    pixels = numbers.astype(np.float64)
    finite = pixels[np.isfinite(pixels)]
    low = finite.min() if finite.size else 0.0
    high = finite.max() if finite.size else 0.0
    strengths = np.clip(np.nan_to_num((pixels - low) / (high - low or 1)), 0, 1)
    draw = _coloured if has_colour else _shaded
    ends = f"lowest {low:g} ", f" {high:g} highest"
    if len("".join(ends)) + _SCALE_COLUMNS > width:
        ends = f"{low:.4g} ", f" {high:.4g}"
    ramp = np.linspace(0, 1, _SCALE_COLUMNS)
    legend = [Span(ends[0], "muted"), *draw(ramp, ramp), Span(ends[1], "muted")]
    if low == high:
        legend = [Span(f"every value shown is {low:g}", "muted")]
    if not finite.size:
        legend = [Span("no finite value", "muted")]
    return [*map(draw, strengths[::2], strengths[1::2]), legend]


def _coloured(upper: Array, lower: Array) -> Spans:
    percents = (10 + np.rint(np.stack([upper, lower], 1) * _LEVELS) * 90 // _LEVELS).astype(int)
    return [Span("▀", f"{ink('accent', a)} {fill('accent', b)}") for a, b in percents.tolist()]


def _shaded(upper: Array, lower: Array) -> Spans:
    levels = np.rint((upper + lower) / 2 * (len(_SHADES) - 1)).astype(int)
    return [Span(_SHADES[level]) for level in levels]
