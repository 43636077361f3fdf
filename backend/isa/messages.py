"""What a send asks for. A `MessageFamily` says which descriptor bits ask for it."""

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple, Protocol

from backend.base.enums import KeyEnum
from backend.isa.operands import Source

SCRATCH_INDEX = 251  # binding table indexes with a fixed meaning
BINDLESS_INDEX = 252  # with either of these, a0 holds the offset of the surface
LOCAL_MEMORY_INDEX = 254
STATELESS_INDEX = 255
STATELESS_INDEXES = (253, STATELESS_INDEX)
SAMPLER = "the sampler"  # as a `unit`
SCRATCH_SURFACE_SHIFT = 4  # from the dword of r0 that names it to an extended descriptor
OWORD_BYTES = 16
BLOCK_OFFSET_DWORD = 2  # of a block message's header


class Bits(NamedTuple):
    high: int
    low: int

    @property
    def mask(self) -> int:
        return (2 << self.high) - (1 << self.low)

    def read(self, word: int) -> int:
        return (word & self.mask) >> self.low

    def place(self, value: int) -> int:
        return value << self.low


SRC1_LENGTH = Bits(10, 6)  # of an extended descriptor, from Xe on


class Layout(KeyEnum):
    """Messages of one layout share their control bits and the shape of their payload."""

    UNTYPED = "untyped"
    BYTE_SCATTERED = "byte scattered"
    SCATTERED = "scattered"
    ATOMIC = "atomic"
    BLOCK = "block"
    SCRATCH = "scratch"
    VECTOR = "vector"
    TRANSPOSED = "transposed"
    CONTROL = "control"
    SAMPLER = "sampler"
    TYPED = "typed"
    MEDIA = "media"


class Kind(KeyEnum):
    """Each has a layout, and a direction for its data."""

    UNTYPED_READ = "untyped read", Layout.UNTYPED, "read"
    UNTYPED_WRITE = "untyped write", Layout.UNTYPED, "write"
    UNTYPED_ATOMIC = "untyped atomic", Layout.ATOMIC, "write"
    BYTE_READ = "byte read", Layout.BYTE_SCATTERED, "read"
    BYTE_WRITE = "byte write", Layout.BYTE_SCATTERED, "write"
    BLOCK_READ = "block read", Layout.BLOCK, "read"  # its offset counts owords
    BLOCK_WRITE = "block write", Layout.BLOCK, "write"  # likewise
    UNALIGNED_BLOCK_READ = "unaligned block read", Layout.BLOCK, "read"
    SCRATCH_READ = "scratch read", Layout.SCRATCH, "read"
    SCRATCH_WRITE = "scratch write", Layout.SCRATCH, "write"
    A64_SCATTERED_READ = "A64 scattered read", Layout.SCATTERED, "read"
    A64_SCATTERED_WRITE = "A64 scattered write", Layout.SCATTERED, "write"
    A64_UNTYPED_READ = "A64 untyped read", Layout.UNTYPED, "read"
    A64_UNTYPED_WRITE = "A64 untyped write", Layout.UNTYPED, "write"
    A64_ATOMIC = "A64 atomic", Layout.ATOMIC, "write"
    A64_BLOCK_READ = "A64 block read", Layout.BLOCK, "read"
    A64_BLOCK_WRITE = "A64 block write", Layout.BLOCK, "write"
    LSC_LOAD = "LSC load", Layout.VECTOR, "read"  # by the load/store cache
    LSC_STORE = "LSC store", Layout.VECTOR, "write"
    LSC_ATOMIC = "LSC atomic", Layout.ATOMIC, "write"
    LSC_BLOCK_LOAD = "LSC block load", Layout.TRANSPOSED, "read"
    LSC_BLOCK_STORE = "LSC block store", Layout.TRANSPOSED, "write"
    A64_LSC_LOAD = "A64 LSC load", Layout.VECTOR, "read"
    A64_LSC_STORE = "A64 LSC store", Layout.VECTOR, "write"
    A64_LSC_ATOMIC = "A64 LSC atomic", Layout.ATOMIC, "write"
    A64_LSC_BLOCK_LOAD = "A64 LSC block load", Layout.TRANSPOSED, "read"
    A64_LSC_BLOCK_STORE = "A64 LSC block store", Layout.TRANSPOSED, "write"
    SAMPLE = "sample", Layout.SAMPLER, "read"  # these two filter, at float coordinates
    SAMPLE_LEVEL = "sample level", Layout.SAMPLER, "read"  # with a mipmap level
    TEXEL_LOAD = "texel load", Layout.SAMPLER, "read"
    TEXEL_LOAD_LEVEL = "texel load level", Layout.SAMPLER, "read"
    IMAGE_SIZE = "image size", Layout.SAMPLER, "read"
    TYPED_READ = "typed read", Layout.TYPED, "read"
    TYPED_WRITE = "typed write", Layout.TYPED, "write"
    MEDIA_BLOCK_READ = "media block read", Layout.MEDIA, "read"
    MEDIA_BLOCK_WRITE = "media block write", Layout.MEDIA, "write"
    TYPED_LOAD = "typed load", Layout.TYPED, "read"  # these four go to the load/store cache
    TYPED_STORE = "typed store", Layout.TYPED, "write"
    TYPED_BLOCK_LOAD = "typed block load", Layout.MEDIA, "read"
    TYPED_BLOCK_STORE = "typed block store", Layout.MEDIA, "write"
    SAMPLER_FLUSH = "sampler flush", Layout.CONTROL, ""
    FENCE = "fence", Layout.CONTROL, ""
    BARRIER = "barrier", Layout.CONTROL, ""
    END_OF_THREAD = "end of thread", Layout.CONTROL, ""

    def __init__(self, title: str, layout: Layout, direction: str) -> None:
        self.title = title
        self.layout = layout
        self.reads = direction == "read"
        self.writes = direction == "write"
        self.is_a64 = title.startswith("A64")
        self.is_lsc = "LSC" in title
        self.is_for_image = layout in (Layout.SAMPLER, Layout.TYPED, Layout.MEDIA)


class AtomicOperation(IntEnum):
    AND = 1
    OR = 2
    XOR = 3
    EXCHANGE = 4
    INCREMENT = 5
    DECREMENT = 6
    ADD = 7
    SUBTRACT = 8
    REVERSE_SUBTRACT = 9
    SIGNED_MAX = 10
    SIGNED_MIN = 11
    UNSIGNED_MAX = 12
    UNSIGNED_MIN = 13
    COMPARE_EXCHANGE = 14
    PREDECREMENT = 15

    @property
    def operand_count(self) -> int:
        if self is AtomicOperation.COMPARE_EXCHANGE:
            return 2
        return 0 if self.name.endswith("CREMENT") else 1


@dataclass(frozen=True, slots=True)
class Message:
    kind: Kind
    surface: int = 0  # the binding table index
    lanes: int = 8  # that each block has room for, whatever the execution size
    element_size: int = 4  # bytes for each lane and component; for a block, all its bytes
    components: tuple[int, ...] = (0,)  # which elements after each address are moved
    operation: AtomicOperation | None = None
    replies: bool = False  # an atomic returns the old value, a fence one register
    scratch_offset: int = 0  # bytes
    displacement: int = 0  # is added to each address
    is_atomic_load: bool = False
    is_bytewise: bool = False  # an element of 8 bytes that needs no alignment
    flushes: bool = False  # a fence also empties the first-level cache
    # Of a message to an image:
    sampler: int = 0  # its index
    coordinates: int = 1  # that are sent, with the mipmap level
    has_header: bool = False  # where one is optional

    @property
    def is_for_scratch(self) -> bool:
        is_surface = self.kind.is_lsc and self.surface == SCRATCH_INDEX
        return is_surface or self.kind.layout is Layout.SCRATCH


class SharedFunction(KeyEnum):
    """The unit that a send names from Xe on, as in `send.dc1`. Some numbers changed hands."""

    NULL = 0x0, "the null function"
    UGML = 0x1, "low-bandwidth global memory"
    SMPL = 0x2, SAMPLER
    GTWY = 0x3, "the gateway"
    DC2 = 0x4, "data port 2"
    RC = 0x5, "the render cache"
    URB = 0x6, "the unified return buffer"
    TS = 0x7, "the thread spawner"
    BTD = 0x7, "the bindless thread dispatcher"
    VME = 0x8, "the motion estimator"
    RTA = 0x8, "the ray tracing accelerator"
    DCRO = 0x9, "the constant cache"
    DC0 = 0xA, "data port 0"
    PIXI = 0xB, "the pixel interpolator"
    DC1 = 0xC, "data port 1"
    CRE = 0xD, "the check and refinement engine"
    TGM = 0xD, "typed global memory"
    SLM = 0xE, "shared local memory"
    UGM = 0xF, "untyped global memory"

    def __init__(self, number: int, title: str) -> None:
        self.number = number
        self.title = title
        self.mnemonic = self.name.lower()


class SendFields(NamedTuple):
    """What a send holds beside its descriptors from Xe on. Before, the extended one held it."""

    shared_function: SharedFunction
    src1_length: int | None = None  # the `:2` of `r15:2`; None leaves it to the descriptor
    offset: int = 0  # the `0x1000` of `0x1000:a0.2`: bits of the extended descriptor, on Xe2


@dataclass(frozen=True, slots=True)
class Descriptors:
    """A send's two descriptors, with what they say. A `Source` is one that is held in a0.

    Only a `MessageFamily` makes these, so the meaning always fits the bits.
    """

    extended: int | Source
    main: int | Source
    family: "MessageFamily" = field(compare=False, repr=False)
    # None for a message that is not modelled, and where a descriptor is in a0.
    meaning: Message | None = field(compare=False, repr=False)
    # The registers that "dst", "src0" and "src1" cover, unless a descriptor in a0 says it.
    lengths: Mapping[str, int] = field(compare=False, repr=False)
    has_header: bool = field(compare=False, repr=False)
    ends_thread: bool = field(compare=False, repr=False)
    unit: str | None = field(compare=False, repr=False)  # such as "the sampler"
    fields: SendFields | None = None  # with these, only {EOT} says that the thread ends

    def with_main(self, main: int | Source) -> "Descriptors":
        return self.family.decode(self.extended, main, self.fields)


class MessageFamily(Hashable, Protocol):
    """One way to lay out descriptors. A target names the family that it speaks."""

    @property
    def kinds(self) -> tuple[Kind, ...]:
        """Those that it has."""

    def encode(self, message: Message) -> Descriptors:
        """For a send whose addresses or header are src0, and whose data is src1."""

    def decode(
        self, extended: int | Source, main: int | Source, fields: SendFields | None = None
    ) -> Descriptors:
        """Any bits will do, and they are kept as they are."""

    def with_length(self, descriptors: Descriptors, operand: str, length: int) -> Descriptors:
        """With "dst" or "src0" that many registers long. The main descriptor is not in a0."""

    def with_end_of_thread(self, descriptors: Descriptors) -> Descriptors:
        """As {EOT} makes them."""

    def has_stray_bits(self, descriptors: Descriptors, payloads: int) -> bool:
        """Whether they set bits that a send with that many payloads has no room for."""

    def unit_of(self, kind: Kind) -> str:
        """The shared function that serves it."""

    def describe_unknown(self, descriptors: Descriptors) -> str:
        """Such as "message of type 0x03 to data port 0"."""

    def explain_main(self, descriptors: Descriptors) -> Iterator[tuple[Bits, str]]:
        """Each field of the main descriptor, with its value in words."""

    def explain_extended(self, descriptors: Descriptors) -> Iterator[tuple[Bits, str]]:
        """The same for the extended descriptor."""
