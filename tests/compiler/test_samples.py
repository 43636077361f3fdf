"""Every sample agrees with PoCL at both widths, before allocation and from its bytes."""

import re

import gbetui
from tests.compiler.helpers import assert_agrees_with_pocl
from tests.compiler.samples import each_sample_kernel, sizes_and_arguments
from tests.inputs import SAMPLES, sample


def test_there_are_enough_samples_and_each_opens_with_a_description():
    assert len(SAMPLES) >= 10
    assert all(path.read_text().startswith("// ") for path in SAMPLES)


@each_sample_kernel
def test_sample_agrees_with_pocl(path, name):
    sizes, args = sizes_and_arguments(path, name)
    assert_agrees_with_pocl(path.read_text(), sizes, *args, kernel=name)


def test_saxpy_has_no_64_bit_arithmetic():
    listing = gbetui.load(sample("saxpy.cl"))["saxpy"].listing("asm")
    assert "mad" in listing
    assert not re.search(r":u?q\b", listing)
