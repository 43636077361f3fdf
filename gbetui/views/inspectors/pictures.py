"""Two-dimensional buffers as pictures: the larger a value, the stronger its colour."""

from collections.abc import Sequence
from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from backend.abi.triples import Array
from gbetui.model.keys import keys_for
from gbetui.model.sheet import Sheet, Viewport, remark
from gbetui.model.spans import Span, Spans, fill, ink, padded, shortened, sliced

_SHADES = " ░▒▓█"
_LEVELS = 16
_GAP = 2
_SCALE_COLUMNS = 8
_LEAST_COLUMNS = 24
_NOTHING = "No buffer has two dimensions. A 2-D global size or a 2-D .npy file gives it two."


class Picture(NamedTuple):
    name: str
    data: Array
    row_length: int


def pictures_sheet(images: Sequence[Picture], has_colour: bool, area: Viewport) -> Sheet:
    images = [each for each in images if 0 < each.row_length <= each.data.size // 2]
    images = [each for each in images if each.data.dtype.kind in "iuf"]
    if not images:
        return remark(_NOTHING)
    abreast = max(min(len(images), area.width // _LEAST_COLUMNS), 1)
    frame = Viewport(max(area.width // abreast - _GAP, 1), max(area.height - 2, 1))
    lines: list[Spans] = []
    for start in range(0, len(images), abreast):
        frames = [_picture(each, has_colour, frame) for each in images[start : start + abreast]]
        for parts in zip_longest(*frames, fillvalue=[Span("")]):
            lines.append([span for part in parts for span in padded(part, frame.width + _GAP)])
    return Sheet(lines, [Span(f"{keys_for('zoom_inspector')}: zoom", "muted", "zoom_inspector")])


def _picture(image: Picture, has_colour: bool, area: Viewport) -> list[Spans]:
    """A line of text is two rows of pixels. A large buffer is sampled, a small one enlarged."""
    width = image.row_length
    flat = image.data.reshape(-1)
    height = flat.size // width
    scale = min(area.width / width, 2 * area.height / height)
    scale = int(scale) or scale
    columns = max(int(width * scale), 1)
    lines = max(int(height * scale) // 2, 1)
    ys = np.arange(2 * lines) * height // (2 * lines)
    xs = np.arange(columns) * width // columns
    indexes = ys[:, None] * width + xs
    with np.errstate(all="ignore"):
        pixels = flat[indexes].astype(np.float64)
        finite = pixels[np.isfinite(pixels)]
        low = finite.min() if finite.size else 0.0
        high = finite.max() if finite.size else 0.0
        strengths = np.clip(np.nan_to_num((pixels - low) / (high - low or 1)), 0, 1)
    size = f" {width}x{height}, scaled down" if scale < 1 else f" {width}x{height}"
    name = shortened(image.name, area.width - len(size))
    title = [Span(name, "accent bold"), Span(size, "muted")]
    draw = _coloured if has_colour else _shaded
    ends = f"lowest {low:g} ", f" {high:g} highest"
    if len("".join(ends)) + _SCALE_COLUMNS > area.width:
        ends = f"{low:.4g} ", f" {high:.4g}"
    ramp = np.linspace(0, 1, _SCALE_COLUMNS)
    legend = [Span(ends[0], "muted"), *draw(ramp, ramp), Span(ends[1], "muted")]
    if low == high:
        legend = [Span(f"every value shown is {low:g}", "muted")]
    legend = sliced(legend, 0, area.width) if finite.size else [Span("no finite value", "muted")]
    return [title, *map(draw, strengths[::2], strengths[1::2]), legend]


def _coloured(upper: Array, lower: Array) -> Spans:
    percents = (10 + np.rint(np.stack([upper, lower], 1) * _LEVELS) * 90 // _LEVELS).astype(int)
    return [Span("▀", f"{ink('accent', a)} {fill('accent', b)}") for a, b in percents.tolist()]


def _shaded(upper: Array, lower: Array) -> Spans:
    levels = np.rint((upper + lower) / 2 * (len(_SHADES) - 1)).astype(int)
    return [Span("".join(_SHADES[level] for level in levels))]
