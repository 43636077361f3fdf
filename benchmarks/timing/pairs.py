"""Pairs of kernels of which one is known to be the slower."""

from pathlib import Path

import numpy as np

import gbetui

# The slower one, and the faster one.
PAIRS = {
    "multiply": ("multiply_naive", "multiply_tiled"),
    "copy": ("copy_strided", "copy_coalesced"),
    "transpose": ("transpose_unpadded", "transpose_padded"),
    "spills": ("mix_spilling", "mix_in_registers"),
    "divergence": ("branch_divergent", "branch_uniform"),
}
SOURCE = Path(__file__).with_suffix(".cl")


def slower_over_faster(program: gbetui.Program, pair: str, side: int) -> float:
    """Their estimated cycles, on matrices with that side."""
    a, b = np.random.default_rng(5).uniform(-1, 1, (2, side * side)).astype(np.float32)
    slower, faster = (
        program[name].run((side, side), (16, 16), a, b, np.zeros_like(a), side, profile=True)
        for name in PAIRS[pair]
    )
    return slower.profile.estimate.cycles / faster.profile.estimate.cycles
