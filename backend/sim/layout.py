"""The records that Python and the compiled core share.

Every field is signed, since numba turns a mix of signed and unsigned integers into floats.
"""

from enum import IntEnum, auto
from typing import Any, NamedTuple

import numpy as np

LANES = 16  # of one micro-op; a SIMD32 instruction takes two sets of micro-ops
NARROW_LANES = 8  # a micro-op that needs no more leaves the next register alone, which is faster
ALL_LANES = (1 << LANES) - 1
CHANNELS = 32  # of a thread; its masks and flag registers are dwords
ALL_CHANNELS = (1 << CHANNELS) - 1
ADDRESS_WORDS = 16  # of a0
LINE = 64  # bytes, of the host's cache
GARBAGE = 0xDEAD_BEEF  # what a kernel finds wherever nothing was written

# A thread gives way after this many instructions, so that it can spin on another's result.
TURN = 1 << 16

FLOAT_MODES = 64  # see `float_mode`

NO_TARGET = -1  # a branch target that is not the start of an instruction
A64_SURFACE = -1  # in place of a binding table index
SCRATCH_SURFACE = -2
CHECK_SURFACE = -3  # of the faults that a bounds check notes
NO_REGION = -1
A64_MASK = (1 << 48) - 1  # the bits of an address that count
OFFSET_MASK = (1 << 32) - 1
SURFACE_COUNT = 256


class Rounding(IntEnum):
    """The values are those of cr0."""

    NEAREST_EVEN = 0
    UP = 1
    DOWN = 2
    TOWARD_ZERO = 3


class SourceMode(IntEnum):
    PACKED = 0  # the source is the offset of LANES adjacent elements in the thread's state
    SCALAR = 1  # the offset of one element for all lanes
    CONSTANT = 2  # the value itself


class Piece(NamedTuple):
    """What a lane of a message moves with one load or store of the host."""

    size: int  # of an element
    adjacent: int = 1  # elements
    is_atomic: bool = False
    may_run: bool = False  # all lanes may move at once, if their elements lie side by side


PIECES = (
    *(Piece(size, may_run=True) for size in (1, 2, 4, 8)),
    *(Piece(size) for size in (4, 8)),
    *(Piece(4, adjacent) for adjacent in (2, 4)),
    *(Piece(size, is_atomic=True) for size in (4, 8)),
)


class ThreadState(IntEnum):
    READY = 0
    WAITING = 1
    ENDED = 2


class Status(IntEnum):
    """Why the core returned. The machine's `op` and current thread say where."""

    RUNNING = 0  # it used up its budget
    FINISHED = auto()
    STEP_LIMIT = auto()
    NEEDS_MICRO_OPS = auto()
    NEEDS_MESSAGE = auto()  # a descriptor in a0 has a value that was not seen before
    REFUSED = auto()
    WILD_BRANCH = auto()
    WRONG_BARRIER = auto()
    READ_ONLY = auto()
    # Only under an observer:
    ARRIVED = auto()  # at the moment that it asked for
    TRAPPED = auto()
    NEEDS_PAGES = auto()
    NEEDS_CELLS = auto()  # an access is narrower than its region's cells


class FaultKind(IntEnum):
    """What the core notes before it goes on."""

    READ_OUTSIDE = 0
    WRITE_OUTSIDE = auto()
    MISALIGNED = auto()
    WILD_REGISTER = auto()  # an indirect operand outside the register file
    PARTIAL_BARRIER = auto()  # some channels of a thread are elsewhere
    OTHER_BARRIER = auto()  # two threads meet at different instructions
    DESERTED_BARRIER = auto()  # a thread ended while others wait
    LONE_WAIT = auto()  # a thread waits, but has not signalled
    PARKED_AT_END = auto()
    # Only under an observer:
    READ_RACE = auto()
    WRITE_RACE = auto()
    ATOMIC_RACE = auto()
    UNDEFINED_BRANCH = auto()
    UNDEFINED_ADDRESS = auto()
    UNDEFINED_STORE = auto()
    STRAY_INDEX = auto()  # it leaves a row or a member, but not the variable
    STRAY_COMPONENT = auto()  # an index that leaves a vector
    FORBIDDEN_READ = auto()
    FORBIDDEN_WRITE = auto()
    PARTIAL_COPY = auto()  # some channels of a thread miss an asynchronous copy or its wait
    OTHER_COPY = auto()  # two work-items differ in such a call, or in its arguments
    UNFINISHED_COPY = auto()
    INVALID_EVENT = auto()


class Event(IntEnum):
    """What an observer is told of."""

    MICRO_OP = 0  # is about to run
    GROUP = auto()  # is about to start
    BARRIER = auto()  # lets its threads go
    RETREAT = auto()  # the instruction did not complete
    UNDO = auto()  # comes from Python, to put pages of memory back


def record(**fields: Any) -> np.dtype[np.void]:
    return np.dtype(list(fields.items()), align=True)


# A micro-op: one operation of an instruction. Places are offsets into a thread's state.
MICRO_OP = record(
    routine="i2",
    case="i2",  # of the core's switch; see `routines.Case`
    starts="i1",  # in an instruction's first micro-op: 1, plus the idle instructions just before
    src0_mode="i1",
    src1_mode="i1",
    src2_mode="i1",
    checks_bounds="i1",  # it is no part of its instruction, and no observer is told of it
    variant="i1",  # a rounding mode, an atomic operation, or what the routine says
    # Short cuts, for a message.
    piece="i1",  # an index into PIECES
    is_bound="i1",  # its addresses are offsets into the buffer that `surface` names
    reach="i2",  # from an address to the end of its lane's last element
    src0="i8",
    src1="i8",
    src2="i8",
    dst="i4",
    # Lane i is enabled by bit i of `lanes`, bit `channel + i` of the execution mask and bit
    # `flag_bit + i` of the predicate word.
    predicate="i4",
    lanes="i8",
    whole_if="i8",  # a short cut: every lane of its case is enabled if the mask has all these bits
    unmasked="i1",  # -1 to ignore the execution mask
    inverted="i1",  # -1 to invert the predicate
    channel="i1",
    flag_bit="i1",
    instruction="i4",
    jump="i4",  # the instruction to jump to; in a guard, the micro-op to try next
    park="i4",  # the instruction where channels are parked
    surface="i2",
    element_size="i1",
    address_size="i1",
    alignment="i1",  # address bits below this are ignored
    leaves_garbage="i1",  # -1 if a loaded byte or word has no zeros above it in its dword
    displacement="i4",  # is added to each address
    count="i2",  # the lanes of a routine that loops, or the elements that a lane sends
    pitch="i2",  # from one such element to the next in the registers; in memory, see the table
    table=("i4", LANES),  # a constant or an offset for each lane
)


# The start of a thread's state. See `ThreadLayout` for what follows.
class Fusion(IntEnum):
    """Where a thread with no running lane goes on with its fused partner, and runs `(W)` code.

    The partner is imagined. It needs both ways at each branch, and one more round of each loop.
    """

    NONE = 0
    NESTED = 1  # as Intel's compiler assumes: once a branch inside another leaves it no lane
    EVERYWHERE = 2  # as Mesa assumes


THREAD = record(
    state="i8",
    instruction="i8",  # the next to run
    mask="i8",  # the execution mask; also read as ce0
    dispatch_mask="i8",
    call_mask="i8",  # the channels that have yet to return from the current subroutine
    is_dragged="i8",  # no lane runs, but it goes where the thread that it is fused with goes
    extra_round="i8",  # past the end of the loop that it is dragged around once more, or 0
    barrier_id="i8",
    scratch_region="i8",
    always="i4",  # all ones: the predicate of a micro-op that has none
    notifications="i4",
    control=("i4", 3),  # cr0
    status=("i4", 4),  # sr0
    timestamp=("i4", 5),
    subslice="i4",  # msg0.0. Every group runs on the first
    address=("i2", ADDRESS_WORDS),
    accumulator=("i8", CHANNELS),  # wider than its type: integers keep their overflow
    # Only an observer keeps these.
    executed="i8",
    last_moment="i8",  # of its latest instruction
    previous="i8",  # the position of its latest instruction that has a source line, plus 1
    previous_mask="i8",
)

# Host memory that messages may reach.
REGION = record(host="i8", size="i8", address="i8", writable="i8")

# The first occurrence of a fault, and how many there were.
FAULT = record(
    kind="i8",
    instruction="i8",
    region="i8",  # or FIRST_VARIABLE less a pointer's tag
    surface="i8",
    offset="i8",  # into the region; for parked channels, the instruction where they wait
    group="i8",
    thread="i8",
    channel="i8",
    count="i8",
    moment="i8",
    other="i8",  # the other access of a race, or the origin of an undefined value
    other_group="i8",
    other_writes="i8",
)
MAX_FAULTS = 1024
FIRST_VARIABLE = -2

MACHINE = record(
    # Room for the message in hand, on whole lines.
    offsets=("i4", LANES),  # within its region
    pieces=("i4", LANES * max(piece.adjacent for piece in PIECES)),
    # The predecoded program.
    ops="i8",
    entries="i8",  # by float mode and instruction, the index of the first micro-op, or 0
    mode_entries="i8",  # its row for the current thread's float mode
    instruction_count="i8",
    instruction_at="i8",  # by byte address / 8
    code_size="i8",
    # Where things lie in a thread's state.
    registers="i8",
    register_bytes="i8",
    parked="i8",  # for each instruction, the channels that wait there
    # Where things lie in r0; see `Target`.
    group_id_dwords=("i8", 3),
    barrier_id_dword="i8",
    barrier_id_mask="i8",
    # The dispatch.
    threads="i8",
    thread_stride="i8",
    thread_count="i8",
    templates="i8",  # by shape, the start of each thread's state, up to the end of its payload
    template_size="i8",
    stale_lines="i8",  # the places of the lines of registers that a group may write
    stale_line_count="i8",
    sets_group_id="i8",
    groups_x="i8",
    groups_y="i8",
    groups_z="i8",
    short_shape="i8",  # a bit for each dimension whose last group is short
    end_group="i8",
    regions="i8",
    mapped_regions="i8",  # so many of the first regions have A64 addresses
    region_count="i8",
    first_fresh_region="i8",  # from this one on, each group finds them full of garbage
    surfaces="i8",  # by binding table index, the region
    step_limit="i8",
    faults="i8",
    ignored_faults="i8",  # a bit for each kind
    has_local_tags="i8",
    fusion="i8",
    shares_memory="i8",  # other threads of the host run other groups meanwhile
    observer="i8",  # 0 if there is none
    observe="i8",  # the address of its code
    # What changes during a run.
    group="i8",
    group_threads="i8",  # those that it started with
    live_threads="i8",  # 0 between groups
    thread="i8",  # the index of the current one
    turn="i8",  # the instructions left in its turn
    arrivals="i8",  # at the barrier
    barrier_op="i8",  # the index of the micro-op by which the first of them arrived
    wait_op="i8",  # the index of the micro-op at which a thread last began to wait
    executed="i8",
    moment="i8",  # of the micro-op in hand, if that can fault or is observed
    last_moment="i8",  # that the current thread may reach before the core looks up again
    exact_blocks="i8",  # no block read is rounded up, so all of one must be inside
    withheld="i8",  # the lanes of the message in hand that the observer has refused
    group_executed="i8",
    fault_count="i8",
    unlisted_faults="i8",
    op="i8",  # the index of the last micro-op that could not complete
    detail="i8",  # the region at fault there
)


def offset_of(type: np.dtype[np.void], field: str) -> int:
    assert type.fields is not None
    return type.fields[field][1]


def float_mode(control: int) -> int:
    """The bits of cr0.0 that arithmetic obeys (7:4, 10 and 0), side by side."""
    return (control >> 4 & 0xF) | (control >> 6 & 0x10) | (control & 1) << 5
