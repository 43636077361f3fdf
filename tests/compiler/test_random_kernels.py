"""A quick sample of `python -m tests.compiler.random_kernels`."""

import pytest

from tests.compiler.random_kernels import trial
from tests.compiler.random_kernels.generator import generate
from tests.compiler.random_kernels.idioms import generate_idioms


@pytest.mark.parametrize("seed", range(12))
def test_a_random_kernel_agrees_with_pocl(seed):
    assert trial.problem(generate(seed), seed) is None


@pytest.mark.parametrize("seed", range(12))
def test_random_idioms_agree_with_pocl(seed):
    assert trial.problem(generate_idioms(seed), seed) is None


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
