"""Pairs of kernels of which one is known to be the slower."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

import gbetui
from gbetui.run.profile.data import Profile

# The slower one, and the faster one.
PAIRS = {
    "multiply": ("multiply_naive", "multiply_tiled"),
    "copy": ("copy_strided", "copy_coalesced"),
    "transpose": ("transpose_unpadded", "transpose_padded"),
    "spills": ("mix_spilling", "mix_in_registers"),
    "divergence": ("branch_divergent", "branch_uniform"),
}
SOURCE = Path(__file__).with_suffix(".cl")


def profiles(target: str, compiler: str, side: int) -> Iterator[tuple[str, Profile, Profile]]:
    """Of each pair, on matrices with that side."""
    program = gbetui.load(SOURCE, target=target, compiler=compiler)
    a, b = np.random.default_rng(5).uniform(-1, 1, (2, side * side)).astype(np.float32)

    def profile(name: str) -> Profile:
        arguments = a, b, np.zeros_like(a), side
        return program[name].run((side, side), (16, 16), *arguments, profile=True).profile

    for pair, (slower, faster) in PAIRS.items():
        yield pair, profile(slower), profile(faster)
