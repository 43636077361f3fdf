"""Each kernel of the samples, with sizes and arguments that suit it."""

import re

import numpy as np
import pytest

import gbetui
from tests.compiler.helpers import noise
from tests.inputs import SAMPLES

each_sample_kernel = pytest.mark.parametrize(
    ("path", "name"),
    [
        pytest.param(path, name, id=name)
        for path in SAMPLES
        for name in re.findall(r"kernel void (\w+)", path.read_text())
    ],
)


def sizes_and_arguments(path, name):
    is_square = re.search("reqd_work_group_size|image2d_t", path.read_text())
    sizes = ((12, 12), (4, 4)) if is_square else (260, 20)
    return sizes, [_argument(p, seed) for seed, p in enumerate(gbetui.load(path)[name].parameters)]


def _argument(parameter, seed):
    if parameter.kind == "local":
        return gbetui.Local(20 * parameter.size)
    if parameter.kind == "image":
        return gbetui.Image(np.random.default_rng(seed).integers(0, 256, (12, 12, 4), np.uint8))
    if parameter.kind == "value":
        return np.dtype(parameter.dtype).type(3)
    return noise(400 * parameter.components, parameter.dtype, seed)
