"""iga64 agrees with our compiler's output in both directions. roundtrip_suite.py does more."""

from collections import Counter

import pytest

from backend.encode.binaries import read_binary
from benchmarks.forms import our_zebin
from tests.encode.roundtrip_suite import check_kernel
from tests.inputs import SAMPLES
from tests.target_options import ALL_TARGETS
from tests.tools import iga_command


@pytest.mark.parametrize("target", ALL_TARGETS, ids=lambda each: each.name)
def test_iga_agrees_on_the_samples(target):
    iga_command(target)  # which skips if there is none
    counts = Counter()
    for number, path in enumerate(SAMPLES):
        simd = target.simd_widths[number % len(target.simd_widths)]
        for kernel in read_binary(our_zebin(path.read_text(), path, target, simd=simd), path.name):
            assert not [*check_kernel(kernel, counts)], kernel.name
    assert counts["instructions"] > 100
    assert counts.keys() == {"kernels", "instructions"}  # no bit was excused
