"""GPU generations. Code asks a target what it can do, and never compares version numbers."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

from backend.abi.interface import KernelInterface
from backend.base.errors import Error
from backend.isa.data_port import DataPort
from backend.isa.messages import MessageFamily

_LOCAL_ID_BYTES = 2


@dataclass(frozen=True, kw_only=True, eq=False)
class Target:
    """Targets compare by identity, which makes them cheap keys for caches."""

    name: str
    products: str
    ocloc_device: str  # the name for `ocloc -device`
    can_compile: bool  # the others serve only to check assembly
    encoding: str  # the package of backend/encode that holds its bit fields
    message_family: Callable[[int], MessageFamily]  # takes `grf_bytes`

    # Registers
    grf_bytes: int
    grf_count: int
    flag_subregisters: int  # of 16 bits each, two to a flag register
    address_words: int  # the subregisters of a0
    first_end_of_thread_grf: int  # the last message's payload lies from here up

    # Channels
    channel_count: int
    channel_group: int  # a channel offset counts in groups of this many
    simd_widths: tuple[int, ...]  # at which threads can be dispatched
    compiled_widths: tuple[int, ...]  # those that the compiler tries, in order

    # Types
    has_qwords: bool  # the q and uq types
    has_half_math: bool  # `math` takes hf
    mixes_floats: bool  # arithmetic may mix f and hf operands
    multiplies_float_accumulator: bool  # `mul` may read a float from the accumulator

    # Limits
    max_work_group_size: int
    max_local_memory: int  # bytes a group
    max_scratch_memory: int  # bytes a thread
    max_spill_bytes: int  # the reach of the offset in a scratch message
    max_payload_length: int  # of a message, in registers
    max_response_length: int

    # The thread payload's header, r0
    group_id_dwords: tuple[int, int, int]  # x, y and z
    barrier_id_dword: int
    barrier_id_mask: int  # the bits of that dword that a barrier message repeats
    thread_slot_dword: int  # the thread's slot in the low bits, under its scratch address
    thread_slot_mask: int  # the bits of that dword that are the slot
    scratch_base_mask: int  # the bits of that dword that are the address

    # Instructions that could run while a reply is on its way: rough guesses for a cache hit.
    local_memory_latency: int
    memory_latency: int

    # Workarounds that are passes of their own
    needs_flag_reads: bool  # before the thread ends
    needs_math_pause: bool  # between math.fdiv or math.pow and a two-register write

    @cached_property
    def messages(self) -> MessageFamily:
        return self.message_family(self.grf_bytes)

    @property
    def grf_file_bytes(self) -> int:
        return self.grf_count * self.grf_bytes

    def local_id_register(self, simd: int, dimension: int) -> int:
        """The first register of that dimension's local ids, which follow r0."""
        return 1 + dimension * max(simd * _LOCAL_ID_BYTES // self.grf_bytes, 1)

    def local_id_bytes(self, simd: int) -> int:
        """Of all three dimensions."""
        return (self.local_id_register(simd, 3) - self.local_id_register(simd, 0)) * self.grf_bytes

    def cross_thread_register(self, interface: KernelInterface) -> int:
        """Where the cross-thread data starts. Without local ids, r1 is still sent."""
        return self.local_id_register(interface.simd, 3) if interface.has_local_ids else 2


GEN9 = Target(
    name="gen9",
    products="Skylake, Kaby Lake and Coffee Lake",
    ocloc_device="skl",
    can_compile=True,
    encoding="gen8",
    message_family=DataPort,
    grf_bytes=32,
    grf_count=128,
    flag_subregisters=4,
    address_words=16,
    first_end_of_thread_grf=112,
    channel_count=32,
    channel_group=4,
    simd_widths=(8, 16, 32),
    compiled_widths=(16, 8),
    has_qwords=True,
    has_half_math=True,
    mixes_floats=True,
    multiplies_float_accumulator=True,
    max_work_group_size=256,
    max_local_memory=64 << 10,
    max_scratch_memory=2 << 20,
    max_spill_bytes=128 << 10,
    max_payload_length=15,
    max_response_length=16,
    group_id_dwords=(1, 6, 7),
    barrier_id_dword=2,
    barrier_id_mask=0x8F00_0000,
    thread_slot_dword=5,
    thread_slot_mask=0x1FF,
    scratch_base_mask=0xFFFF_FC00,
    local_memory_latency=15,
    memory_latency=50,
    needs_flag_reads=True,
    needs_math_pause=True,
)
GEN9_LP = replace(
    GEN9, name="gen9lp", products="Broxton and Gemini Lake", ocloc_device="bxt", can_compile=False
)
GEN8 = replace(
    GEN9,
    name="gen8",
    products="Broadwell",
    ocloc_device="bdw",
    can_compile=False,
    has_half_math=False,
    mixes_floats=False,
)
GEN7_5 = replace(
    GEN8,
    name="gen7.5",
    products="Haswell",
    ocloc_device="hsw",
    address_words=8,
    has_qwords=False,
    multiplies_float_accumulator=False,
)

TARGETS = {target.name: target for target in (GEN7_5, GEN8, GEN9, GEN9_LP)}
DEFAULT_TARGET = GEN9  # of `--target`, and nothing else


def find_target(name: str) -> Target:
    if name not in TARGETS:
        raise Error(f"unknown target {name!r}; the targets are {', '.join(TARGETS)}")
    return TARGETS[name]
