"""Every sample agrees with PoCL at both widths, before allocation and from its bytes."""

import re

import gbetui
from tests.compiler.helpers import assert_agrees_with_pocl
from tests.compiler.pocl import run_on_pocl
from tests.compiler.samples import each_sample_kernel, sizes_and_arguments
from tests.inputs import SAMPLES, sample


def test_there_are_enough_samples_and_each_opens_with_a_description():
    assert len(SAMPLES) >= 10
    assert all(path.read_text().startswith("// ") for path in SAMPLES)


@each_sample_kernel
def test_sample_agrees_with_pocl(path, name):
    sizes, args = sizes_and_arguments(path, name)
    if not isinstance(args[-1], gbetui.Image):
        assert_agrees_with_pocl(path.read_text(), sizes, *args, kernel=name)
        return
    _, wanted = sizes_and_arguments(path, name)
    run_on_pocl(path.read_text(), name, *sizes, *wanted)
    assert not gbetui.load(path)[name].run(*sizes, *args).findings
    assert abs(args[-1].array.astype(int) - wanted[-1].array).max() <= 1  # each rounds its blend


def test_saxpy_has_no_64_bit_arithmetic():
    listing = gbetui.load(sample("saxpy.cl"))["saxpy"].listing("asm")
    assert "mad" in listing
    assert not re.search(r":u?q\b", listing)
