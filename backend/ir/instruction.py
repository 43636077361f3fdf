"""GBE IR's instruction. It is immutable, so that passes share what they leave alone."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from enum import Flag, StrEnum, auto

from backend.abi.interface import Segment
from backend.abi.samplers import Sampler
from backend.base.provenance import Origin
from backend.ir.opcodes import EFFECTS, Opcode
from backend.ir.types import Type
from backend.ir.values import Register, Value
from backend.isa.messages import AtomicOperation

MAX_COMPONENTS = 4  # the dwords that one message moves for each lane
BLOCK_COMPONENTS = (4, 8, 16)  # the dwords that a block message reads for all lanes at once
SUB_GROUP_COMPONENTS = (1, 2, 4, 8, 16)  # the elements that each lane has in a sub-group's block


class Space(StrEnum):
    GLOBAL = "global"
    CONSTANT = "constant"
    LOCAL = "local"
    PRIVATE = "private"
    GENERIC = "generic"  # global or private, which one kind of message reaches; never local

    @property
    def parts(self) -> tuple["Space", ...]:
        return (Space.GLOBAL, Space.PRIVATE) if self is Space.GENERIC else (self,)


@dataclass(frozen=True, slots=True)
class Access:
    """How a LOAD, STORE or ATOMIC reaches memory.

    With no surfaces its address is a 64-bit pointer. With one, it is a 32-bit offset into that
    surface. With several, a further source holds each lane's binding table index.
    """

    space: Space
    aligned: bool = True  # to 4 bytes
    volatile: bool = False
    surfaces: tuple[int, ...] = ()
    operation: AtomicOperation | None = None
    why_a64: str = ""
    is_block: bool = False  # a LOAD at a uniform offset into one buffer
    # All lanes have the same address. From it on lie their first values, then their second ones.
    is_sub_group: bool = False

    @property
    def is_mixed(self) -> bool:
        return len(self.surfaces) > 1


@dataclass(frozen=True, slots=True)
class ImageUse:
    """How an instruction reaches an image."""

    parameter: int
    coordinates: int  # so many of its sources
    may_change: bool  # while the kernel runs
    # A parameter's number, or a constant. A TEXEL_LOAD has one if it does that one's work.
    sampler: int | Sampler | None = None
    has_pairs: bool = False  # two values of a media block are the halves of one element


class Sync(Flag):
    BARRIER = auto()
    IMAGE_FENCE = auto()
    GLOBAL_FENCE = auto()
    LOCAL_FENCE = auto()


@dataclass(frozen=True, slots=True, eq=False)
class Instruction:
    opcode: Opcode
    type: Type  # for a comparison, that of the sources
    dsts: tuple[Register, ...]
    sources: tuple[Value, ...]
    origin: Origin
    source_type: Type | None = None  # of CVT and BITCAST
    labels: tuple[int, ...] = ()  # BRA's targets, true first; where each source of a PHI comes from
    access: Access | None = None
    fusable: bool = False  # a float MUL, ADD or SUB that may lose its rounding to a mad
    sync: Sync | None = None
    segment: Segment | None = None
    image: ImageUse | None = None

    @property
    def dst(self) -> Register:
        return self.dsts[0]

    @property
    def has_effect(self) -> bool:
        return self.opcode in EFFECTS or (self.access is not None and self.access.volatile)

    @property
    def address(self) -> Value:
        return self.sources[0]

    @property
    def surface_index(self) -> Value | None:
        return self.sources[1] if self.access and self.access.is_mixed else None

    @property
    def data(self) -> tuple[Value, ...]:
        """What a STORE or ATOMIC sends."""
        return self.sources[1:] if self.surface_index is None else self.sources[2:]

    @property
    def incoming(self) -> dict[int, Value]:
        """A PHI's sources, by the block that each comes from."""
        return dict(zip(self.labels, self.sources, strict=True))

    def with_incoming(self, incoming: Mapping[int, Value]) -> "Instruction":
        return replace(self, labels=tuple(incoming), sources=tuple(incoming.values()))

    def registers_read(self) -> list[Register]:
        return [source for source in self.sources if isinstance(source, Register)]

    def reading(self, sources: tuple[Value, ...]) -> "Instruction":
        return self if sources == self.sources else self.with_operands(self.dsts, sources)

    def with_operands(
        self, dsts: tuple[Register, ...], sources: tuple[Value, ...]
    ) -> "Instruction":
        """Passes do this to most instructions, and `replace` would take twice as long."""
        rest = self.source_type, self.labels, self.access, self.fusable, self.sync, self.segment
        return Instruction(self.opcode, self.type, dsts, sources, self.origin, *rest, self.image)
