"""What a launcher must know about a compiled kernel: its payload, surfaces and memory."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import IntEnum, StrEnum

from backend.abi.printf import PrintfCall
from backend.abi.samplers import Sampler
from backend.abi.signature import Parameter

# Keys of `execution_env` in `.ze_info`, which tell the driver how to run a kernel's threads.
Environment = tuple[tuple[str, str], ...]
# Preemption within a thread corrupts the math macros, and takes r1. Threads that run oldest first
# can starve the holder of a lock.
SAFE_ENVIRONMENT: Environment = (
    ("disable_mid_thread_preemption", "true"),
    ("subgroup_independent_forward_progress", "true"),
)
# A kernel that asks for nothing says so, since one that is silent gets the safe environment.
PLAIN_ENVIRONMENT: Environment = (("disable_mid_thread_preemption", "false"),)

CROSS_THREAD_UNIT = 32  # the driver rounds that data up to a multiple of this

ATOMIC_UNDER_LOCK = "atomic"  # the builtin that plain accesses belong to when they act as one
PLAIN_IMAGE_READ = "read_image"  # that of a read without a sampler, which must stay inside

# In a build for checks, the top bits of a pointer say which variable it was derived from.
LOCAL_TAG_SHIFT = 24  # of a 32-bit offset into local memory
WIDE_TAG_SHIFT = 48  # of an A64 address
LOCAL_TAGS = range(1, 128)
LOCAL_ARGUMENT_TAGS = range(128, 255)
WIDE_TAGS = range(256, 1 << 14)
BUFFER_TAGS = range(1 << 14, 1 << 15)


def has_uniform_groups(build_options: Sequence[str]) -> bool:
    """Whether a driver demands of such a build that the local size divides the global size."""
    versions = [each.upper() for each in build_options if each.startswith("-cl-std=")]
    is_old = not versions or versions[-1].startswith("-CL-STD=CL1.")
    return is_old or "-cl-uniform-work-group-size" in build_options


class PayloadKind(StrEnum):
    """What the driver writes into a field of the cross-thread data."""

    GLOBAL_OFFSET = "global_id_offset"
    GLOBAL_SIZE = "global_size"
    GROUP_COUNT = "group_count"
    LOCAL_SIZE = "local_size"
    ENQUEUED_LOCAL_SIZE = "enqueued_local_size"
    WORK_DIMENSIONS = "work_dimensions"
    VALUE = "arg_byvalue"
    BUFFER_ADDRESS = "buffer_address"
    BUFFER_OFFSET = "buffer_offset"
    LOCAL_OFFSET = "local_offset"  # of a local argument, counted from the end of static data
    PRIVATE_BASE = "private_base_stateless"
    PRINTF_BUFFER = "printf_buffer"
    CONSTANTS_BASE = "const_base"  # some of Intel's binaries have these in place of relocations
    GLOBALS_BASE = "global_base"
    # The offsets of surface states, which a bindless message takes as its extended descriptor.
    BINDLESS_SURFACE = "bindless_surface"  # of a buffer or an image
    CONSTANTS_SURFACE = "const_surface"
    GLOBALS_SURFACE = "global_surface"
    BINDLESS_SAMPLER = "bindless_sampler"  # the offset of a state, for a sampler message's header
    IMAGE_WIDTH = "image_width"
    IMAGE_HEIGHT = "image_height"
    IMAGE_DEPTH = "image_depth"
    IMAGE_LAYERS = "image_array_size"
    IMAGE_ORDER = "image_channel_order"
    IMAGE_TYPE = "image_channel_data_type"
    SAMPLER_ADDRESS = "sampler_address"
    SAMPLER_NORMALIZED = "sampler_normalized"
    SAMPLER_SNAP = "sampler_snap_wa"


IMAGE_FIELDS = tuple(kind for kind in PayloadKind if kind.name.startswith("IMAGE_"))
SAMPLER_FIELDS = tuple(kind for kind in PayloadKind if kind.name.startswith("SAMPLER_"))


@dataclass(frozen=True, slots=True)
class PayloadField:
    kind: PayloadKind
    offset: int  # bytes into the cross-thread data
    size: int
    parameter: int | None = None  # the index of the parameter that it belongs to
    source_offset: int = 0  # of a piece of a struct passed by value
    # An index at which messages also reach the segment of a base, or that of a bindless sampler.
    binding: int | None = None


@dataclass(frozen=True, slots=True)
class Binding:
    """A buffer or an image that messages reach through the binding table."""

    index: int
    parameter: int


@dataclass(frozen=True, slots=True)
class SamplerBinding:
    """The sampler that messages name by an index."""

    index: int
    source: int | Sampler  # the number of a parameter, or a constant of the kernel


class Segment(StrEnum):
    """Program-scope data, by its section name."""

    CONSTANTS = ".data.const"
    GLOBALS = ".data.global"
    STRINGS = ".data.const.string"


SEGMENT_BASES = {
    PayloadKind.CONSTANTS_BASE: Segment.CONSTANTS,
    PayloadKind.GLOBALS_BASE: Segment.GLOBALS,
}
SEGMENT_SURFACES = {
    PayloadKind.CONSTANTS_SURFACE: Segment.CONSTANTS,
    PayloadKind.GLOBALS_SURFACE: Segment.GLOBALS,
}


class AddressPart(IntEnum):
    """The values are the zebin's relocation types."""

    WHOLE = 1
    LOW = 2
    HIGH = 3


@dataclass(frozen=True, slots=True)
class Relocation:
    """The loader replaces an immediate by (a part of) an address in a segment."""

    segment: Segment
    addend: int = 0
    part: AddressPart = AddressPart.WHOLE

    @property
    def size(self) -> int:
        return 8 if self.part is AddressPart.WHOLE else 4


@dataclass(frozen=True, slots=True)
class DataPointer:
    """The loader stores an address inside program-scope data."""

    segment: Segment
    offset: int
    target: Relocation


class Residence(StrEnum):
    PRIVATE = "private"
    LOCAL = "local"
    CONSTANT = "constant"
    GLOBAL = "global"


RESIDENCES = {Segment.CONSTANTS: Residence.CONSTANT, Segment.GLOBALS: Residence.GLOBAL}


@dataclass(frozen=True, slots=True)
class StoredVariable:
    """A variable of the source that lives in memory."""

    name: str
    residence: Residence
    offset: int  # into a work-item's private memory, the local memory, or a segment
    size: int
    shape: tuple[int, ...] = ()  # of an array
    dtype: str | None = None  # numpy's name for its scalars, unless it is a struct
    tag: int = 0  # what its pointers carry, if anything


@dataclass(frozen=True, slots=True)
class KernelInterface:
    name: str
    simd: int
    parameters: tuple[Parameter, ...] = ()
    payload: tuple[PayloadField, ...] = ()
    bindings: tuple[Binding, ...] = ()
    has_local_ids: bool = True
    has_barrier: bool = False
    local_memory: int = 0  # static bytes a group
    scratch_memory: int = 0  # bytes a thread
    private_memory: int = 0  # bytes a lane, behind PRIVATE_BASE
    required_group_size: tuple[int, int, int] | None = None
    has_uniform_groups: bool = True  # the local size must divide the global size
    environment: Environment = SAFE_ENVIRONMENT  # the keys that no field above stands for
    local_id_count: int = 3  # with `has_local_ids`: 1 is x alone, and 2 is x and y
    walk_order: tuple[int, int, int] | None = None  # the dimensions, fastest first, if demanded
    # From Xe-HPG on, a kernel loads its own payload.
    inline_data: int = 0  # the first cross-thread bytes, which arrive without a load
    skip_offset: int = 0  # where in the code a thread starts whose local ids the hardware made
    is_foreign: bool = field(default=False, compare=False)  # read from a binary that is not ours
    # True if the SPIR-V in a binary shows it. Intel's code has no trace of such a barrier.
    lacks_sub_group_barrier: bool = field(default=False, compare=False)
    samplers: tuple[SamplerBinding, ...] = ()
    # No binary holds these.
    variables: tuple[StoredVariable, ...] = field(default=(), compare=False)
    printf_calls: tuple[PrintfCall, ...] = field(default=(), compare=False)
    tags_pointers: bool = field(default=False, compare=False)

    @property
    def cross_thread_bytes(self) -> int:
        end = max((each.offset + each.size for each in self.payload), default=0)
        return end + -end % CROSS_THREAD_UNIT
