"""A quick sample of `python -m tests.compiler.random_kernels`."""

import numpy as np
import pytest

from tests.compiler.helpers import assert_computes, checked_kernel
from tests.compiler.random_kernels import trial
from tests.compiler.random_kernels.generator import generate
from tests.compiler.random_kernels.idioms import generate_idioms


@pytest.mark.parametrize("seed", range(12))
def test_a_random_kernel_agrees_with_pocl(seed):
    assert trial.problem(generate(seed), seed) is None


@pytest.mark.parametrize("seed", range(12))
def test_random_idioms_agree_with_pocl(seed):
    assert trial.problem(generate_idioms(seed), seed) is None


def test_abs_of_the_lowest_long():
    source = "kernel void k(global ulong *x) { x[0] += abs(LONG_MIN); x[1] = abs((long)x[1]); }"
    assert_computes(source, (1, 1), [np.uint64([5, 2**63])], [np.uint64([2**63 + 5, 2**63])])


def test_the_padding_beside_a_stored_short_is_no_lost_value():
    """A later load into the same register writes whole dwords, which misled the checker."""
    checked_kernel("""kernel void k(global int *in, global short *out, global short *other) {
        int i = get_global_id(0);
        short value = in[i];
        out[i] = value;
        if (in[i + 1]) value = other[i];
        in[i] = value * 0.5f;
    }""")


def test_the_other_lanes_of_a_uniform_store_are_no_lost_value():
    """One way here fills the whole register with a reply, and the other only its first dword."""
    checked_kernel("""kernel void k(global volatile int *in, global int *out, int n) {
        out[0] = n ? in[0] : 7;
    }""")


def test_a_planted_fault_is_found_and_shrunk(monkeypatch):
    real = trial.checked_kernel
    monkeypatch.setattr(
        trial,
        "checked_kernel",
        lambda text, **rest: real(text.replace("n, 7, 0", "n, 7, 1"), **rest),
    )
    source = generate(10)
    assert "wrong value" in trial.problem(source, 10)
    small = trial.shrink(source, 10)
    assert "array[gid & 3]" in small and small.count("\n") <= 16 < source.count("\n")
