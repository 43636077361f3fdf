"""Every sample agrees with PoCL at both widths, before allocation and from its bytes."""

import re
from pathlib import Path

import numpy as np
import pytest

import gbetui
from tests.compiler.helpers import assert_agrees_with_pocl, noise

SAMPLES = sorted((Path(__file__).parents[2] / "sample_kernels").glob("*.cl"))
KERNELS = [
    pytest.param(path, name, id=name)
    for path in SAMPLES
    for name in re.findall(r"kernel void (\w+)", path.read_text())
]


def argument(parameter, seed):
    if parameter.kind == "local":
        return gbetui.Local(20 * parameter.size)
    if parameter.kind == "value":
        return np.dtype(parameter.dtype).type(3)
    return noise(400 * parameter.components, parameter.dtype, seed)


def test_there_are_enough_samples_and_each_opens_with_a_description():
    assert len(SAMPLES) >= 10
    assert all(path.read_text().startswith("// ") for path in SAMPLES)


@pytest.mark.parametrize(("path", "name"), KERNELS)
def test_sample_agrees_with_pocl(path, name):
    source = path.read_text()
    args = [argument(p, seed) for seed, p in enumerate(gbetui.load(path)[name].parameters)]
    sizes = ((12, 12), (4, 4)) if "reqd_work_group_size" in source else (260, 20)
    assert_agrees_with_pocl(source, sizes, *args, kernel=name)


def test_saxpy_has_no_64_bit_arithmetic():
    listing = gbetui.load(SAMPLES[0].with_name("saxpy.cl"))["saxpy"].listing("asm")
    assert "mad" in listing
    assert not re.search(r":u?q\b", listing)
