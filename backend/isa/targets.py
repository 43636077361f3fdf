"""GPU generations. Code asks a target what it can do, and never compares version numbers."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial

from backend.abi.interface import KernelInterface
from backend.base.errors import Error
from backend.base.wording import one_of
from backend.isa import latencies, lsc
from backend.isa.data_port import DataPort
from backend.isa.instruction import REDUCTIONS, WHOLE_REDUCTIONS, Pipe
from backend.isa.latencies import Latencies
from backend.isa.messages import BLOCK_OFFSET_DWORD, Kind, MessageFamily, SharedFunction
from backend.isa.opcodes import MACRO_FUNCTIONS, Form, MathFunction, Opcode, SyncFunction
from backend.isa.types import COMMON_TYPES, SUB_BYTE_TYPES, Type

_LOCAL_ID_BYTES = 2


@dataclass(frozen=True, kw_only=True, eq=False)
class Target:
    """Targets compare by identity, which makes them cheap keys for caches."""

    name: str
    products: str
    ocloc_device: str  # the name for `ocloc -device`
    aliases: tuple[str, ...]  # ocloc's names for its devices, which `--target` also takes
    can_compile: bool  # the others open, check and run code that is already compiled
    suits_patterns: bool  # it has just the rules that selection keeps to, so needs no repairs
    sibling_group: str  # code for one target can be checked for the others of its group
    encoding: str  # the name of its instruction format, in backend/encode
    message_family: Callable[[int], MessageFamily]  # takes `grf_bytes`

    # Instructions
    opcodes: frozenset[Opcode]
    math_functions: frozenset[MathFunction]
    sync_functions: frozenset[SyncFunction]
    reductions: tuple[str, ...]  # of a predicate
    has_align16: bool
    has_align1_ternary: bool  # three sources have strides, and may be immediates
    aligns_ternary_dst: bool  # to 8 bytes, in Align1
    has_accumulator_write: bool  # {AccWrEn}
    has_low_mach: bool  # without {AccWrEn}, `mach` gives the low half
    jumps_from_itself: bool  # a `jmpi` by a register counts from it, not from the next instruction
    goto_takes_passing: bool  # a forward `goto` sends the lanes that pass, not those that fail
    movi_source_count: int
    else_has_uip: bool
    # Those that a send names, as in `send.dc1`. With any, every send has two payloads.
    shared_functions: tuple[SharedFunction, ...]
    has_src1_length: bool  # a send holds it apart from the extended descriptor, as in `r15:2`
    has_send_offset: bool  # beside an extended descriptor in a0, as in `0x1000:a0.2`

    # The software scoreboard
    token_count: int  # 0 where the hardware waits for registers by itself
    large_token_count: int  # with `large_grf_count` registers
    pipes: tuple[Pipe, ...]  # those that a distance can name
    annotation_pairings: int  # the ways to hold a distance and a token at once
    sends_wait_only_with_token: bool  # an annotation on a send includes `$t`
    doubles_take_tokens: bool  # whatever has a df operand runs in the math unit
    fence_awaits_local_replies: bool  # a fence of local memory could overtake its loads
    has_fused_eus: bool  # two threads run in step, so one may run a block with no lane

    # Registers
    grf_bytes: int
    grf_count: int
    large_grf_count: int | None  # that a kernel can ask for, at the cost of half the threads
    accumulator_count: int
    has_plain_accumulators: bool  # they hold values like any register, and not by channel
    first_macro_accumulator: int  # mme0 is the accumulator of this number
    flag_subregisters: int  # of 16 bits each, two to a flag register
    address_words: int  # the subregisters of a0
    first_end_of_thread_grf: int  # the last message's payload lies from here up

    # Channels
    channel_count: int
    channel_group: int  # a channel offset counts in groups of this many
    simd_widths: tuple[int, ...]  # at which threads can be dispatched
    compiled_widths: tuple[int, ...]  # those that the compiler tries unasked, in order

    # Types
    types: frozenset[Type]
    has_all_qword_operations: bool  # otherwise q, if there is one, only converts, adds and shifts
    has_double_macros: bool  # invm, rsqtm and madm take df
    macro_lanes: int  # how many doubles those take at once
    masks_halves_in_pairs: bool  # in a `mad`, one lane's enable writes its neighbour too
    has_half_math: bool  # `math` takes hf
    mixes_floats: bool  # arithmetic may mix f and hf operands
    multiplies_dwords: bool  # `mul` reads all 32 bits of both factors
    multiplies_float_accumulator: bool  # `mul` may read a float from the accumulator

    # Operands
    ternary_accumulators: tuple[
        str, ...
    ]  # with three sources in Align1, the operands that may be one
    ternary_vstrides: tuple[int, ...]
    has_null_ternary_dst: bool
    packs_by_rows: bool  # the packed region that compacts is <1;1,0>, and not <8;8,1>
    indirect_offsets: range
    reads_idle_addresses: bool  # those in a0 must be valid for the lanes that are off, too
    converts_halves_at_any_width: bool  # the limits on mixed float spare `mov`
    carries_from_words: bool  # src1 of `addc` and `subb` may be a word
    byte_dst_slack: int  # how far past its slot's start a narrowed byte may lie

    # Limits
    max_work_group_size: int
    max_local_memory: int  # bytes a group
    max_scratch_memory: int  # bytes a thread
    max_spill_bytes: int  # the reach of the offset in a scratch message
    max_payload_length: int  # of a message, in registers
    max_response_length: int
    max_a64_lanes: int  # of a data port's message with 64-bit addresses

    # The thread payload
    has_64_bit_pointers: bool
    loads_own_payload: bool  # a kernel starts with sends that fetch its ids and arguments

    # The thread payload's header, r0
    group_id_dwords: tuple[int, int, int]  # x, y and z
    barrier_id_dword: int
    barrier_id_mask: int  # the bits of that dword that a barrier message repeats
    thread_slot_dword: int  # the thread's slot in the low bits, under its scratch address
    thread_slot_mask: int  # the bits of that dword that are the slot
    scratch_base_mask: int  # the bits of that dword that are the address
    thread_place_bits: tuple[int, ...]  # those of sr0.0 that make the slot, where r0 lacks it
    has_subslice_register: bool  # msg0.0 has the rest of the slot
    thread_index_dword: int  # with `loads_own_payload`: the thread's number within its group
    thread_index_mask: int

    # Barriers
    barrier_flags: int | None  # of a message that counts threads; None where it has an id instead
    resets_notification: bool  # n0 is cleared before each barrier

    # Memory
    has_scratch_surface: bool  # that dword of r0 names it, and each thread sees its own part
    orders_local_memory: bool  # a thread's accesses to it need no fence
    has_local_blocks: bool  # block messages reach local memory
    fence_flushes: bool  # other threads see global memory only if a fence also flushes L1
    needs_fence_before_end: bool  # if the thread has written anything

    # Images
    has_level_zero_messages: bool  # the sampler's messages that take no mipmap level
    samples_at_level_zero: bool  # Intel's compiler filters with one of those
    shortens_samples: bool  # with no header, a short response leaves out the last components
    needs_typed_header: bool
    max_3d_image_side: int  # its width and height, as Intel's driver limits them
    image_fence: int  # the descriptor of the fence by which Intel's compiler orders images

    latencies: Latencies

    # Workarounds that are passes of their own
    needs_flag_reads: bool  # before the thread ends
    can_skip_endif: bool  # a plain `else` that no lane reaches may jump past it
    needs_math_pause: bool  # between math.fdiv or math.pow and a two-register write
    needs_accumulator_clear: bool  # before the thread ends
    needs_operand_flush: bool  # before the running lanes change
    needs_wait_after_indirect: bool  # by the instruction after an indirect read
    needs_multiply_gap: bool  # after some instructions that share its src1
    needs_nop_after_end: bool

    @cached_property
    def messages(self) -> MessageFamily:
        return self.message_family(self.grf_bytes)

    @cached_property
    def has_load_store_cache(self) -> bool:
        return Kind.LSC_LOAD in self.messages.kinds

    @cached_property
    def has_data_ports(self) -> bool:
        return Kind.UNTYPED_READ in self.messages.kinds

    @property
    def has_split_send(self) -> bool:
        """Whether a message's addresses and data may lie apart."""
        return Opcode.SENDS in self.opcodes or bool(self.shared_functions)

    @property
    def block_offset_dword(self) -> int:
        """Where in its register the prologue's block message has its offset."""
        return BLOCK_OFFSET_DWORD if self.has_data_ports else 0

    def max_message_lanes(self, kind: Kind) -> int:
        if kind is Kind.A64_ATOMIC:
            return 8
        if kind.is_a64 and not kind.is_lsc:
            return self.max_a64_lanes
        return self.grf_bytes // 2  # two registers of dwords

    def displacements(self, *, is_flat: bool) -> range:
        """What a message can add to its addresses. Flat ones are not offsets into a buffer."""
        return lsc.displacements(is_flat) if self.has_send_offset else range(1)

    @property
    def has_qwords(self) -> bool:
        return Type.Q in self.types

    @property
    def has_doubles(self) -> bool:
        return Type.DF in self.types

    @property
    def refusal_of_doubles(self) -> str:
        others = [each.name for each in TARGETS.values() if each.has_doubles and each.can_compile]
        advice = f"use float, or one of the targets {', '.join(others)}"
        return f"double requires cl_khr_fp64, which {self.name} lacks; {advice}"

    @property
    def takes_scalar_jumps(self) -> bool:
        """Fused threads may disagree at a `jmpi`, so Mesa and Intel's compiler give them none."""
        return not self.has_fused_eus

    @property
    def has_scoreboard(self) -> bool:
        return self.token_count > 0

    @property
    def grf_file_bytes(self) -> int:
        return self.grf_count * self.grf_bytes

    @property
    def usual(self) -> "Target":
        """Itself, unless it came from `with_grf_count`."""
        row = TARGETS.get(self.name)
        return row if row and row.large_grf_count == self.grf_count else self

    def with_grf_count(self, count: int) -> "Target":
        """The target as a kernel with that many registers sees it."""
        if count == self.grf_count:
            return self
        if count != self.large_grf_count:
            counts = one_of(filter(None, (self.grf_count, self.large_grf_count)))
            raise Error(f"a thread of {self.name} has {counts} registers, not {count}")
        return _with_large_file(self, count)

    def is_called(self, name: str) -> bool:
        return name.lower() in (self.name, *self.aliases)

    def source_count(self, opcode: Opcode) -> int:
        """For math, the function decides."""
        if opcode is Opcode.MOVI:
            return self.movi_source_count
        return 2 if opcode.form is Form.SEND and self.shared_functions else opcode.source_count

    def is_align1_ternary(self, opcode: Opcode) -> bool:
        return self.has_align1_ternary and opcode.form is Form.TERNARY

    def local_id_count(self, interface: KernelInterface) -> int:
        """The dimensions whose local ids a thread gets."""
        if not interface.has_local_ids:
            return 0
        return interface.local_id_count if self.loads_own_payload else 3

    def implies_bindless_offset(self, unit: SharedFunction) -> bool:
        """Whether such a send always acts as with {ExBSO}, whose bit then goes to the offset."""
        return self.has_send_offset and unit is SharedFunction.UGM

    def local_id_register(self, simd: int, dimension: int) -> int:
        """The first register of that dimension's local ids, which follow r0."""
        return 1 + dimension * max(simd * _LOCAL_ID_BYTES // self.grf_bytes, 1)

    def local_id_bytes(self, simd: int) -> int:
        """Of all three dimensions."""
        return (self.local_id_register(simd, 3) - self.local_id_register(simd, 0)) * self.grf_bytes

    def cross_thread_register(self, interface: KernelInterface) -> int:
        """Where the cross-thread data starts. Without local ids, r1 may still be sent."""
        first = self.local_id_register(interface.simd, self.local_id_count(interface))
        return first if self.loads_own_payload else max(first, 2)

    def cross_thread_address(self, interface: KernelInterface, offset: int) -> int:
        """Where that byte of the data lands. What follows the inline data starts a register."""
        inline = interface.inline_data
        gap = -inline % self.grf_bytes if offset >= inline else 0
        return self.cross_thread_register(interface) * self.grf_bytes + offset + gap


@cache
def _with_large_file(target: Target, count: int) -> Target:
    """A thread takes the place of two, and gets the accumulators of both."""
    return replace(
        target,
        grf_count=count,
        accumulator_count=2 * target.accumulator_count,
        token_count=target.large_token_count,
        first_end_of_thread_grf=target.first_end_of_thread_grf + count - target.grf_count,
    )


def are_siblings(one: Target, other: Target) -> bool:
    return one.sibling_group == other.sibling_group


def _names(text: str) -> tuple[str, ...]:
    return tuple(text.split())


def _opcodes(mnemonics: str) -> frozenset[Opcode]:
    return frozenset(Opcode[each.upper()] for each in mnemonics.split())


def _units(mnemonics: str) -> tuple[SharedFunction, ...]:
    return tuple(SharedFunction[each.upper()] for each in mnemonics.split())


_AFTER_GEN9 = _opcodes("rol ror sync dp4a add3 bfn dpas dpasw macl srnd")
_HALF_CONVERSIONS = _opcodes("f16to32 f32to16")  # from before there was a type hf
_QWORDS = frozenset({Type.Q, Type.UQ})
_INTEGER_DIVISIONS = frozenset({MathFunction.IDIV, MathFunction.IQOT, MathFunction.IREM})

GEN9 = Target(
    name="gen9",
    products="Skylake, Kaby Lake, Coffee Lake and Comet Lake",
    ocloc_device="skl",
    aliases=_names("skl kbl cfl whl aml cml"),
    can_compile=True,
    suits_patterns=True,
    sibling_group="gen9",
    encoding="gen9",
    message_family=DataPort,
    opcodes=frozenset(Opcode) - _AFTER_GEN9 - _HALF_CONVERSIONS,
    math_functions=frozenset(MathFunction),
    sync_functions=frozenset(),
    reductions=REDUCTIONS,
    has_align16=True,
    has_align1_ternary=False,
    aligns_ternary_dst=False,
    has_accumulator_write=True,
    has_low_mach=False,
    jumps_from_itself=False,
    goto_takes_passing=False,
    movi_source_count=1,
    else_has_uip=True,
    shared_functions=(),
    has_src1_length=False,
    has_send_offset=False,
    token_count=0,
    large_token_count=0,
    pipes=(),
    annotation_pairings=0,
    sends_wait_only_with_token=False,
    doubles_take_tokens=False,
    fence_awaits_local_replies=False,
    has_fused_eus=False,
    grf_bytes=32,
    grf_count=128,
    large_grf_count=None,
    accumulator_count=2,
    has_plain_accumulators=False,
    first_macro_accumulator=2,
    flag_subregisters=4,
    address_words=16,
    first_end_of_thread_grf=112,
    channel_count=32,
    channel_group=4,
    simd_widths=(8, 16, 32),
    compiled_widths=(16, 8),
    types=frozenset(COMMON_TYPES),
    has_all_qword_operations=True,
    has_double_macros=True,
    macro_lanes=4,
    masks_halves_in_pairs=False,
    has_half_math=True,
    mixes_floats=True,
    multiplies_dwords=True,
    multiplies_float_accumulator=True,
    ternary_accumulators=(),
    ternary_vstrides=(),
    has_null_ternary_dst=False,
    packs_by_rows=False,
    indirect_offsets=range(-512, 512),
    reads_idle_addresses=False,
    converts_halves_at_any_width=False,
    carries_from_words=False,
    byte_dst_slack=1,
    max_work_group_size=256,
    max_local_memory=64 << 10,
    max_scratch_memory=2 << 20,
    max_spill_bytes=128 << 10,
    max_payload_length=15,
    max_response_length=16,
    max_a64_lanes=16,
    has_64_bit_pointers=True,
    loads_own_payload=False,
    group_id_dwords=(1, 6, 7),
    barrier_id_dword=2,
    barrier_id_mask=0x8F00_0000,
    thread_slot_dword=5,
    thread_slot_mask=0x1FF,
    scratch_base_mask=0xFFFF_FC00,
    thread_place_bits=(),
    has_subslice_register=False,
    thread_index_dword=2,
    thread_index_mask=0xFF,
    barrier_flags=None,
    resets_notification=True,
    has_scratch_surface=False,
    orders_local_memory=True,
    has_local_blocks=False,
    fence_flushes=False,
    needs_fence_before_end=False,
    has_level_zero_messages=True,
    samples_at_level_zero=True,
    shortens_samples=True,
    needs_typed_header=False,
    max_3d_image_side=16384,
    image_fence=0x0219F000,
    latencies=latencies.GEN9,
    needs_flag_reads=True,
    can_skip_endif=True,
    needs_math_pause=True,
    needs_accumulator_clear=False,
    needs_operand_flush=False,
    needs_wait_after_indirect=False,
    needs_multiply_gap=False,
    needs_nop_after_end=False,
)
GEN9_LP = replace(
    GEN9,
    name="gen9lp",
    products="Broxton and Gemini Lake",
    ocloc_device="bxt",
    aliases=_names("bxt apl glk"),
    has_64_bit_pointers=False,
    suits_patterns=False,
    can_compile=False,
)
GEN8 = replace(
    GEN9,
    name="gen8",
    products="Broadwell",
    ocloc_device="bdw",
    encoding="gen8",
    suits_patterns=False,
    barrier_id_mask=0x0F00_0000,
    resets_notification=False,
    max_a64_lanes=8,
    aliases=("bdw",),
    opcodes=GEN9.opcodes - _opcodes("sends sendsc"),
    masks_halves_in_pairs=True,
    has_half_math=False,
    mixes_floats=False,
    has_level_zero_messages=False,
    samples_at_level_zero=False,
    shortens_samples=False,
    needs_typed_header=True,
    max_3d_image_side=2048,
)
GEN7_5 = replace(
    GEN8,
    name="gen7.5",
    products="Haswell",
    ocloc_device="hsw",
    encoding="gen7.5",
    else_has_uip=False,
    aliases=("hsw",),
    can_compile=False,
    opcodes=GEN8.opcodes - _opcodes("csel goto join madm smov") | _HALF_CONVERSIONS,
    math_functions=GEN8.math_functions - MACRO_FUNCTIONS,
    address_words=8,
    types=GEN8.types - _QWORDS - {Type.HF},
    has_all_qword_operations=False,
    has_double_macros=False,
    multiplies_dwords=False,
    multiplies_float_accumulator=False,
    can_skip_endif=False,
)
GEN11 = replace(
    GEN9,
    name="gen11",
    products="Ice Lake, Elkhart Lake and Jasper Lake",
    ocloc_device="icllp",
    aliases=_names("icllp icl ehl jsl lkf"),
    sibling_group="gen11",
    encoding="gen11",
    suits_patterns=False,
    opcodes=GEN9.opcodes - _opcodes("dp2 dp3 dp4 dph line lrp pln sad2 sada2")
    | _opcodes("rol ror"),
    has_align16=False,
    has_align1_ternary=True,
    aligns_ternary_dst=True,
    ternary_accumulators=("dst", "src1"),
    ternary_vstrides=(0, 2, 4, 8),
    converts_halves_at_any_width=True,
    carries_from_words=True,
    movi_source_count=2,
    types=GEN9.types - _QWORDS - {Type.DF},
    has_all_qword_operations=False,
    has_double_macros=False,
    has_low_mach=True,
    reads_idle_addresses=True,
    multiplies_dwords=False,
    goto_takes_passing=True,
    barrier_id_mask=0x7F00_0000,
    resets_notification=False,
    thread_slot_mask=0x3FF,
    orders_local_memory=False,
    has_local_blocks=True,
    fence_flushes=True,
    needs_fence_before_end=True,
    needs_flag_reads=False,
    can_skip_endif=False,
    needs_math_pause=False,
    image_fence=0x0219F100,
    latencies=latencies.GEN11,
)
XE_LP = replace(
    GEN11,
    name="xe-lp",
    products="Tiger Lake to Raptor Lake (Iris Xe), and DG1",
    ocloc_device="tgllp",
    aliases=_names(
        "tgllp tgl rkl dg1 gen12lp adl adl-s adl-p adl-n adls adlp adln rpl rpl-s rpl-p"
    ),
    sibling_group="xe-lp",
    encoding="gen12",
    message_family=partial(DataPort, names_unit=True),
    jumps_from_itself=True,
    has_plain_accumulators=True,
    opcodes=GEN11.opcodes - _opcodes("smov madm sends sendsc wait") | _opcodes("sync dp4a"),
    math_functions=GEN11.math_functions - MACRO_FUNCTIONS - {MathFunction.FDIV, MathFunction.POW},
    sync_functions=frozenset(SyncFunction) - {SyncFunction.FENCE, SyncFunction.FLUSH},
    ternary_accumulators=("dst", "src0", "src1"),
    ternary_vstrides=(0, 1, 4, 8),
    has_null_ternary_dst=True,
    shared_functions=_units("null smpl gtwy dc2 rc urb ts vme dcro dc0 pixi dc1 cre"),
    token_count=16,
    annotation_pairings=1,
    has_fused_eus=True,
    needs_accumulator_clear=True,
    needs_operand_flush=True,
    needs_wait_after_indirect=True,
    needs_nop_after_end=True,
    first_macro_accumulator=8,
    max_work_group_size=512,
    max_3d_image_side=2048,
    image_fence=0x0219E100,
    latencies=latencies.XE_LP,
)
XE_HPG = replace(
    XE_LP,
    name="xe-hpg",
    products="Arc A-series (Alchemist)",
    ocloc_device="dg2",
    aliases=_names("dg2 dg2-g10 dg2-g11 dg2-g12 acm-g10 acm-g11 acm-g12 ats-m75 ats-m150"),
    sibling_group="xe-hpg",
    large_grf_count=256,
    large_token_count=16,
    fence_awaits_local_replies=True,
    needs_accumulator_clear=False,
    needs_operand_flush=False,
    loads_own_payload=True,
    encoding="gen12.5",
    opcodes=XE_LP.opcodes | _opcodes("madm add3 bfn dpas dpasw"),
    math_functions=XE_LP.math_functions - _INTEGER_DIVISIONS | MACRO_FUNCTIONS,
    shared_functions=_units("null ugml smpl gtwy dc2 rc urb btd rta dcro dc0 pixi dc1 tgm slm ugm"),
    has_src1_length=True,
    packs_by_rows=True,
    aligns_ternary_dst=False,
    message_family=lsc.with_data_ports,
    barrier_id_mask=0xFF00_0000,  # no id any more, but the count of the group's threads
    barrier_flags=0,
    thread_place_bits=(0, 1, 2, 4, 5, *range(7, 14)),
    has_scratch_surface=True,
    pipes=(Pipe.ALL, Pipe.FLOAT, Pipe.INTEGER, Pipe.LONG),
    accumulator_count=4,
    types=XE_LP.types | SUB_BYTE_TYPES | {Type.BF},
    max_work_group_size=1024,
    samples_at_level_zero=False,
    max_3d_image_side=16384,
    image_fence=0x0210171F,
    latencies=latencies.XE_HPG,
)
XE_LPG = replace(
    XE_HPG,
    name="xe-lpg",
    products="Meteor Lake and Arrow Lake (Core Ultra)",
    ocloc_device="mtl",
    aliases=_names("mtl mtl-u mtl-m mtl-s mtl-h mtl-p arl arl-u arl-s arl-h"),
    opcodes=XE_HPG.opcodes - _opcodes("dpas dpasw"),
    doubles_take_tokens=True,
    needs_fence_before_end=False,
    needs_wait_after_indirect=False,
    needs_nop_after_end=False,
    ternary_accumulators=(*XE_HPG.ternary_accumulators, "src2"),
    types=XE_LP.types | {Type.DF},
    samples_at_level_zero=True,
    image_fence=0x0210141F,
    latencies=latencies.XE_LPG,
)
XE2 = replace(
    XE_HPG,
    name="xe2",
    products="Lunar Lake and Arc B-series (Battlemage)",
    ocloc_device="lnl",
    aliases=_names("lnl lnl-m bmg bmg-g21 bmg-g31"),
    sibling_group="xe2",
    large_token_count=32,
    encoding="xe2",
    opcodes=XE_HPG.opcodes - _opcodes("dpasw") | _opcodes("macl srnd"),
    sync_functions=frozenset(SyncFunction),
    reductions=WHOLE_REDUCTIONS,
    has_accumulator_write=False,
    ternary_accumulators=XE_LPG.ternary_accumulators,
    indirect_offsets=range(-1024, 1024),
    byte_dst_slack=3,
    has_low_mach=False,
    message_family=lsc.without_data_ports,
    thread_place_bits=(0, 1, 2, 4, 5, 6),
    has_subslice_register=True,
    barrier_flags=0x100,
    needs_fence_before_end=False,
    has_send_offset=True,
    shared_functions=_units("null ugml smpl gtwy dc2 rc urb btd rta dc0 pixi dc1 tgm slm ugm"),
    sends_wait_only_with_token=True,
    pipes=tuple(Pipe),
    annotation_pairings=3,
    needs_wait_after_indirect=False,
    needs_multiply_gap=True,
    needs_nop_after_end=False,
    fence_awaits_local_replies=False,
    has_fused_eus=False,
    grf_bytes=64,
    flag_subregisters=8,
    channel_group=8,
    simd_widths=(16, 32),
    compiled_widths=(16,),
    types=frozenset(Type),
    has_double_macros=True,
    macro_lanes=16,
    max_local_memory=128 << 10,
    max_response_length=31,
    samples_at_level_zero=True,
    image_fence=0x0210161F,
    latencies=latencies.XE2,
)

TARGETS = {
    target.name: target
    for target in (GEN7_5, GEN8, GEN9, GEN9_LP, GEN11, XE_LP, XE_HPG, XE_LPG, XE2)
}
DEFAULT_TARGET = GEN9  # of `--target`, and nothing else


def find_target(name: str) -> Target:
    """By its name, or by ocloc's name for one of its devices."""
    for target in TARGETS.values():
        if target.is_called(name):
            return target
    products = "\n".join(f"  {each.name:8}{each.products}" for each in TARGETS.values())
    raise Error(f"unknown target {name!r}; the targets are {', '.join(TARGETS)}", detail=products)
