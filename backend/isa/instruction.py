"""The one machine instruction: selected, allocated, assembled and decoded code all use it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, fields, replace
from enum import StrEnum
from operator import attrgetter

from backend.base.provenance import Origin
from backend.isa.messages import Descriptors, Message
from backend.isa.opcodes import MACRO_FUNCTIONS, MathFunction, Opcode, SyncFunction
from backend.isa.operands import Destination, Flag, Immediate, Operand, Source, VirtualFlag


class Condition(StrEnum):
    EQ = "eq"
    NE = "ne"
    GT = "gt"
    GE = "ge"
    LT = "lt"
    LE = "le"
    OVERFLOW = "ov"
    UNORDERED = "un"
    EARLY_OUT = "eo"


class Option(StrEnum):
    ACCUMULATOR_WRITE = "AccWrEn"
    ATOMIC = "Atomic"
    BREAKPOINT = "Breakpoint"
    COMPACTED = "Compacted"
    END_OF_THREAD = "EOT"
    BINDLESS_OFFSET = "ExBSO"  # all of the extended descriptor, in a0, is a surface's offset
    COARSE_PIXELS = "CPS"
    NO_ACCUMULATOR_DEPENDENCY = "NoAccSBSet"
    NO_DEPENDENCY_CHECK = "NoDDChk"
    NO_DEPENDENCY_CLEAR = "NoDDClr"
    NO_SOURCE_DEPENDENCY = "NoSrcDepSet"
    NO_PREEMPTION = "NoPreempt"
    SERIALIZE = "Serialize"
    SWITCH = "Switch"


EXEC_SIZES = (1, 2, 4, 8, 16, 32)
# The reductions of a predicate in Align1, in the order of their encoding.
REDUCTIONS = ("anyv", "allv", *(f"{kind}{n}h" for n in EXEC_SIZES[1:] for kind in ("any", "all")))
WHOLE_REDUCTIONS = ("any", "all")  # Xe2's, over all of the instruction's channels


@dataclass(frozen=True, slots=True)
class Predicate:
    inverted: bool = False
    reduction: str = ""  # as in assembly: "anyv", "allv", "any2h" to "all32h", "any", "all"


class Pipe(StrEnum):
    """The in-order pipes that a distance can name. The values are the letters before `@`."""

    ALL = "A"
    FLOAT = "F"
    INTEGER = "I"
    LONG = "L"
    MATH = "M"


class TokenUse(StrEnum):
    """The values are the suffixes in assembly."""

    TAKE = ""  # waits for the token's last holder, and then holds it
    SOURCES = ".src"  # waits until the holder has read its sources
    RESULT = ".dst"  # waits until the holder has finished


@dataclass(frozen=True, slots=True)
class Annotation:
    """What an instruction tells the software scoreboard, such as `{F@2,$3.dst}`."""

    distance: int = 0  # 0 for none
    pipe: Pipe | None = None  # None for a plain `@n`
    token: int | None = None
    token_use: TokenUse = TokenUse.TAKE


MAX_DISTANCE = 7
MAX_TOKEN = 31  # on any target


@dataclass(frozen=True, slots=True)
class TruthTable:
    """Of `bfn`: each bit of the result is bit `s0 + 2 * s1 + 4 * s2` of `bits`."""

    bits: int


@dataclass(frozen=True, slots=True)
class MatrixShape:
    """Of `dpas.8x4`: 8 is the systolic depth, and 4 the repeat count."""

    depth: int  # the dwords of src1 and of src2 that go into each result
    rows: int  # of src2, src0 and dst


@dataclass(frozen=True, slots=True)
class Align16:
    """Channel selects of the Align16 access mode, which IGA's syntax cannot express.

    With one or two sources, each register source has Region(vstride, 4, 1). A 3-source
    instruction has these only if regions cannot say what it selects.
    A swizzle takes two bits a channel, x lowest.
    """

    write_mask: int
    swizzles: tuple[int, ...]  # one for each source; an immediate's is the identity


FULL_WRITE_MASK = 0b1111
IDENTITY_SWIZZLE = 0b11_10_01_00


@dataclass(frozen=True, slots=True)
class Label:
    name: str


# A number is bytes from the branch itself. It stands where no label can.
# For `calla` it counts from the start of the code.
BranchTarget = Label | int


@dataclass(frozen=True, slots=True)
class Instruction:
    opcode: Opcode
    exec_size: int = 1
    dst: Destination | None = None
    sources: tuple[Source | Immediate, ...] = ()
    channel_offset: int = 0
    no_mask: bool = False  # `(W)`
    predicate: Predicate | None = None
    condition: Condition | None = None
    flag: Flag | VirtualFlag | None = None  # one field serves the predicate and the condition
    saturate: bool = False
    function: MathFunction | None = None
    descriptors: Descriptors | None = None
    jip: BranchTarget | None = None
    uip: BranchTarget | None = None
    branch_control: bool = False  # the `.b` of `goto.b` and `else.b`
    options: frozenset[Option] = frozenset()
    align16: Align16 | None = None
    align1_ternary: bool = False  # three sources with strides of their own, as from Gen11 on
    annotation: Annotation | None = None
    subfunction: SyncFunction | TruthTable | MatrixShape | None = None  # what follows the dot
    # Where decoded bytes differ from the usual encoding of the fields above: a mask to XOR with.
    unusual_bits: int = 0
    origin: Origin = field(default_factory=lambda: Origin("given"), compare=False, repr=False)

    @property
    def message(self) -> Message | None:
        """What a send asks for, if that is modelled and no descriptor is in a0."""
        return self.descriptors.meaning if self.descriptors else None

    @property
    def ends_thread(self) -> bool:
        in_descriptor = self.descriptors is not None and self.descriptors.ends_thread
        return in_descriptor or Option.END_OF_THREAD in self.options

    @property
    def is_macro(self) -> bool:
        """Whether its operands name macro registers in place of regions."""
        return self.opcode is Opcode.MADM or self.function in MACRO_FUNCTIONS

    @property
    def token_set(self) -> int | None:
        """A bit for each token that `sync.allrd` or `sync.allwr` lists. None stands for all."""
        mask = self.sources[0]
        return mask.bits if isinstance(mask, Immediate) else None

    def with_origin(self, origin: Origin) -> "Instruction":
        """Quicker than `replace`, for loops over all of a kernel."""
        return Instruction(*_ALL_BUT_ORIGIN(self), origin=origin)  # type: ignore[misc]

    def with_descriptor(self, value: int) -> "Instruction":
        """The send as it runs while a0.0 holds `value`, if its main descriptor is there."""
        if self.descriptors is None or isinstance(self.descriptors.main, int):
            return self
        return replace(self, descriptors=self.descriptors.with_main(value))

    def operands(self) -> Iterator[tuple[str, Operand]]:
        """Each operand with its name: "dst", "src0" and so on."""
        if self.dst is not None:
            yield "dst", self.dst
        for position, source in enumerate(self.sources):
            yield f"src{position}", source


_ALL_BUT_ORIGIN = attrgetter(*(each.name for each in fields(Instruction)[:-1]))

Code = Sequence[Instruction | Label]

MAX_INSTRUCTIONS = 500_000  # in a kernel that is read from text or from bytes


def instructions_of(code: Code) -> list[Instruction]:
    return [item for item in code if isinstance(item, Instruction)]


def label_positions(code: Code) -> dict[Label, int]:
    """For each label, the position among the instructions of the one that follows it."""
    positions: dict[Label, int] = {}
    count = 0
    for item in code:
        if isinstance(item, Label):
            positions[item] = count
        else:
            count += 1
    return positions
