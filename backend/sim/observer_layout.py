"""The records by which Python tells the core what to watch. A plain run has none of them.

A *moment* numbers the states of a run: each instruction adds one, and so does each group's start.
"""

from enum import IntEnum, auto

from backend.isa.messages import Bits
from backend.sim.layout import LANES, record

NEVER = 1 << 62  # a moment
ANY = -1  # group or thread
NO_SHADOW = -1
PAGE_BYTES = 512


class Trait(IntEnum):
    """Bits that say what an instruction's steps do not."""

    WAITS = 1
    FENCES = 2
    IS_ATOMIC = 4  # a plain access that is part of an atomic operation
    IGNORES_SOURCES = 8  # such as the xor of a register with itself


INSTRUCTION = record(
    line="i4",  # any number that tells the source lines apart; 0 for none
    traits="i4",
    channels="i8",  # those that it works for
    count="i8",  # executions
    active="i8",  # the sum of its running channels over them
)


class Spread(IntEnum):
    """Which bits of a routine's result depend on a bit of its sources."""

    ALL = 0
    SAME = auto()
    SIGN = auto()
    UPWARD = auto()
    PRODUCT = auto()
    AND = auto()
    OR = auto()
    LEFT = auto()
    RIGHT = auto()
    SIGNED_RIGHT = auto()
    EQUALITY = auto()
    MERGE = auto()
    SELECT = auto()  # this and the next read the flag word in src2
    FLAG = auto()


# By routine number. A result of size 0 is a flag bit.
ROUTINE = record(spread="i1", source_count="i1", source_size="i1", result_size="i1")

# By region. An address is 0 if the region is not watched in that way.
WATCHED_REGION = record(
    stamps="i8",  # by page, the epoch in which it was last saved
    shadow="i8",  # where its bytes are among the observer's undefined bits, or NO_SHADOW
    padding="i8",  # for each byte of an element, 1 if its value never matters
    element_size="i8",
    cells="i8",
    cell_shift="i8",  # log2 of the bytes that share a cell
)

# By pointer tag. Each work-item's copy lies `stride` bytes after the one before.
VARIABLE = record(region="i8", offset="i8", size="i8", stride="i8")

# The fields of an access in a cell.
ACCESS_IS_ATOMIC = Bits(0, 0)
ACCESS_ITEM = Bits(8, 1)  # within its group
ACCESS_POSITION = Bits(29, 9)
ACCESS_PHASE = Bits(62, 30)

# The accesses to some bytes that a later one could race with; see `core/observing/races.py`.
CELL = record(
    writer="i8", reader="i8", other_reader="i8", writer_group="i4", reader_group="i4", value="i8"
)

# Memory as it was before an epoch's first write to it.
PAGE = record(host="i8", size="i8", stamp="i8", old_epoch="i8", data=("u1", PAGE_BYTES))

# Where one lane of a message went.
ACCESS = record(
    channel="i8", address="i8", region="i8", offset="i8", size="i8", surface="i8", action="i8"
)


class TrapKind(IntEnum):
    POSITIONS = 0  # a thread enters a set of instructions
    LINE = auto()  # it enters a source line
    COUNT = auto()  # it has executed `count` instructions
    OUTSIDE = auto()  # it is not at a position from `low` up to `high`
    END = auto()  # it ends
    WRITE = auto()  # to a host address from `low` up to `high`


TRAP = record(
    kind="i8",
    group="i8",
    thread="i8",
    channels="i8",
    low="i8",
    high="i8",
    count="i8",  # it lets a thread's first so many instructions pass
    members="i8",  # by position, a byte that is 1 in the set
)

OBSERVER = record(
    instructions="i8",
    routines="i8",
    regions="i8",
    variables="i8",
    variable_count="i8",
    simd="i8",
    checks_memory="i8",
    # What to take back if the current instruction has to start again.
    counted="i8",  # its running channels, or -1
    previous="i8",
    previous_mask="i8",
    # Where to stop.
    until="i8",
    traps="i8",
    trap_count="i8",
    first_moment="i8",
    first_trap="i8",  # the traps before it have had their turn at that moment
    write_trap_count="i8",
    scans="i8",  # 1 to go on after a trap, so that the last one is kept
    hit_moment="i8",
    hit_trap="i8",
    hit_thread="i8",
    hit_channels="i8",
    accesses="i8",
    access_count="i8",
    # Going back.
    epoch="i8",
    pages="i8",
    page_count="i8",
    page_limit="i8",  # past this many, the core pauses
    undo="i8",  # pages to put back, last first
    undo_count="i8",
    # Undefined values: a byte and a dword for each byte of the threads' states and fresh regions.
    undefined="i8",
    origins="i8",
    results=("i8", LANES),
    result_origins=("i8", LANES),
    # Races.
    phase="i8",
    group_phase="i8",
    local_phase="i8",
    global_phase="i8",
    has_fenced="i8",
    wanted_shift="i8",  # see Status.NEEDS_CELLS
)
