"""GPU generations. Code asks a target what it can do, and never compares version numbers."""

from dataclasses import dataclass

from backend.base.errors import Error

GRF_BYTES = 32
GRF_COUNT = 128
CHANNEL_COUNT = 32
CHANNEL_GROUP = 4  # a channel offset counts in groups of this many
FLAG_SUBREGISTERS = 4  # f0.0, f0.1, f1.0 and f1.1, of 16 bits each


@dataclass(frozen=True, slots=True)
class Target:
    name: str
    products: str
    can_compile: bool = False  # the others serve only to check assembly
    grf_bytes: int = 32
    grf_count: int = 128
    channel_count: int = 32
    channel_group: int = 4  # a channel offset counts in groups of this many
    flag_subregisters: int = 4  # f0.0, f0.1, f1.0 and f1.1, of 16 bits each
    address_words: int = 16  # the subregisters of a0
    has_qwords: bool = True  # the q and uq types
    has_half_math: bool = True  # `math` takes hf
    mixes_floats: bool = True  # arithmetic may mix f and hf operands
    multiplies_float_accumulator: bool = True  # `mul` may read a float from the accumulator
    compiled_widths: tuple[int, ...] = (16, 8)  # the SIMD widths, in the order they are tried
    max_spill_bytes: int = 128 << 10  # the reach of the offset in a scratch message
    # Instructions that could run while a reply is on its way: rough guesses for a cache hit.
    memory_latency: int = 50
    local_memory_latency: int = 15
    # Workarounds that are passes of their own.
    needs_flag_reads: bool = True  # before the thread ends
    needs_math_pause: bool = True  # between math.fdiv or math.pow and a two-register write


GEN7_5 = Target(
    "gen7.5",
    "Haswell",
    address_words=8,
    has_qwords=False,
    has_half_math=False,
    mixes_floats=False,
    multiplies_float_accumulator=False,
)
GEN8 = Target("gen8", "Broadwell", has_half_math=False, mixes_floats=False)
GEN9 = Target("gen9", "Skylake, Kaby Lake and Coffee Lake", can_compile=True)
GEN9_LP = Target("gen9lp", "Broxton and Gemini Lake")

TARGETS = {target.name: target for target in (GEN7_5, GEN8, GEN9, GEN9_LP)}


def find_target(name: str) -> Target:
    if name not in TARGETS:
        raise Error(f"unknown target {name!r}; the targets are {', '.join(TARGETS)}")
    return TARGETS[name]
