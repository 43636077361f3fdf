"""Image reads in numpy, one lane at a time, as OpenCL's specification words them."""

import math
from itertools import product

import numpy as np


def loaded(image, indexes):
    """Outside the image, the border colour."""
    if all(0 <= index < extent for index, extent in zip(indexes, image.extents, strict=True)):
        texel = image.texels[tuple(reversed(indexes))]
    else:
        texel = np.zeros(image.format.channels, image.array.dtype)
    return image.format.to_rgba(texel)


def sampled(image, sampler, coordinates):
    dimensions = image.kind.dimensions
    axes = [_taps(sampler, float(coordinates[n]), image.extents[n]) for n in range(dimensions)]
    if image.kind.is_array:
        axes.append([(min(max(round(float(coordinates[dimensions])), 0), image.layers - 1), 1)])
    terms = [
        (math.prod(weight for _, weight in taps), loaded(image, [index for index, _ in taps]))
        for taps in product(*axes)
    ]
    if sampler.filter == "nearest":
        return terms[0][1]
    return sum(weight * texel.astype(np.float64) for weight, texel in terms).astype(np.float32)


def _taps(sampler, s, extent):
    """The indexes along one axis, each with its weight."""
    mode = sampler.addressing
    if mode == "repeat":
        s -= math.floor(s)
    elif mode == "mirrored_repeat":
        s = abs(s - 2 * round(s / 2))
    u = s * extent if sampler.normalized else s
    if sampler.filter == "nearest":
        taps = [(math.floor(u), 1)]
    else:
        first = math.floor(u - 0.5)
        share = u - 0.5 - first
        taps = [(first, 1 - share), (first + 1, share)]
    if mode == "repeat":
        return [(index % extent, weight) for index, weight in taps]
    if mode in ("clamp_to_edge", "mirrored_repeat"):
        return [(min(max(index, 0), extent - 1), weight) for index, weight in taps]
    return taps
