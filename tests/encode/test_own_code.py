"""iga64 agrees with our compiler's output in both directions, and each form in it is listed.

roundtrip_suite.py and benchmarks/forms.py do more.
"""

from collections import Counter

import pytest

from backend.encode.binaries import read_binary
from backend.isa.targets import XE_LPG
from benchmarks.forms import BLOCK_PROBES, CL2_PROBES, OPTIONS, our_zebin, unlisted, zebin_forms
from tests.encode.roundtrip_suite import check_kernel
from tests.inputs import SAMPLES
from tests.target_options import ALL_TARGETS
from tests.tools import iga_command


@pytest.mark.parametrize("target", ALL_TARGETS, ids=lambda each: each.name)
def test_the_samples_make_the_trips_and_have_listed_forms(target):
    iga_command(target)  # which skips if there is none
    counts = Counter()
    for number, path in enumerate([*SAMPLES, BLOCK_PROBES, CL2_PROBES]):
        simd = target.simd_widths[number % len(target.simd_widths)]
        zebin = our_zebin(path.read_text(), path, target, OPTIONS.get(path, ()), simd)
        assert not unlisted(zebin_forms(zebin), target), path.name
        for kernel in read_binary(zebin, path.name):
            assert not [*check_kernel(kernel, counts)], kernel.name
    assert counts["instructions"] > 100
    assert counts.keys() == {"kernels", "instructions"}  # no bit was excused


def test_iga_takes_the_waits_of_doubles_on_xe_lpg():
    iga_command(XE_LPG)
    source = "kernel void k(global double *x, global int *n) { x[*n] = n[get_global_id(0)] * 3; }"
    (kernel,) = read_binary(our_zebin(source, "k.cl", XE_LPG), "k.cl")
    assert not [*check_kernel(kernel, Counter())]
