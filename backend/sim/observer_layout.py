"""The records by which Python tells the core what to watch. A plain run has none of them.

A *moment* numbers the states of a run: each instruction adds one, and so does each group's start.
"""

from enum import IntEnum, auto

from backend.base.marks import Scope
from backend.isa.messages import Bits
from backend.sim.layout import LANES, record

NEVER = 1 << 62  # a moment
ANY = -1  # group or thread
NO_SHADOW = -1
PAGE_BYTES = 512
MAX_ITEMS = 1024  # of a group
MAX_THREADS = 256
EVENT_SLOTS = 256  # the events of asynchronous copies share these in turn
LOGGED_CALLS = 4096  # so far may one thread's copies and waits run ahead, and still be compared


class Trait(IntEnum):
    """What the observer must know of an instruction, and cannot tell from its micro-ops."""

    WAITS = 1
    FENCES_GLOBAL = 2
    IS_ATOMIC = 4  # a plain access that is part of an atomic operation
    IGNORES_SOURCES = 8  # such as the xor of a register with itself
    FENCES_LOCAL = 16
    ORDERS_LANES = 32  # the thread's own lanes also wait for each other at its fence
    MAY_BE_COLLECTIVE = 64  # a block message that could be a sub-group's block read or write
    IS_COLLECTIVE = 128  # a read or atomic that cannot race within its thread
    FOLLOWS_LANES = 256  # a write that comes after all that its thread's lanes did before


INSTRUCTION = record(
    line="i4",  # any number that tells the source lines apart; 0 for none
    traits="i2",
    purpose="i2",  # this and the next are its Mark
    extent="i8",
)


class Propagation(IntEnum):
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
ROUTINE = record(propagation="i1", source_count="i1", source_size="i1", result_size="i1")

# By region. An address is 0 if the region is not watched in that way.
WATCHED_REGION = record(
    stamps="i8",  # by page, the epoch in which it was last saved
    shadow="i8",  # where its bytes are among the observer's undefined bits, or NO_SHADOW
    padding="i8",  # for each byte of an element, 1 if its value never matters
    element_size="i8",
    cells="i8",
    cell_shift="i8",  # log2 of the bytes that share a cell
    forbids_reads="i4",
    forbids_writes="i4",
)

# By pointer tag. Each work-item's copy lies `stride` bytes after the one before.
VARIABLE = record(region="i8", offset="i8", size="i8", stride="i8")


class AccessKind(IntEnum):
    ATOMIC_READ = 0  # an atomic load, or a compare-exchange that fails
    ATOMIC = auto()
    PLAIN = auto()
    COPY = auto()  # part of an asynchronous copy


# The fields of an access in a cell.
ACCESS_KIND = Bits(1, 0)
ACCESS_COLLECTIVE = Bits(2, 2)  # 1 if a sub-group makes it as a whole
ACCESS_ITEM = Bits(12, 3)  # within its group; for a copy, the slot of its event
ACCESS_POSITION = Bits(32, 13)
ACCESS_PHASE = Bits(62, 33)

# The accesses to some bytes that a later one could race with; see `core/observing/races.py`.
CELL = record(
    writer="i8",
    reader="i8",
    other_reader="i8",
    writer_group="i4",
    reader_group="i4",
    other_reader_group="i4",
    value="u4",
)

# A node of the graph of releases; see `core/observing/orders.py`. Node 0 stands for none.
RELEASE = record(
    phase="i4",
    group_phase="i4",  # or NEVER_COVERS, in a node that only joins its parents
    group_met="i4",  # the phase of the latest barrier for this memory
    lanes_met="i4",
    item="i4",
    first_parent="i4",
    second_parent="i4",
    last_found="i4",  # the ancestor at which a search from here last ended
    last_missed="i8",  # the access that such a search last found no cover for
    search="i4",  # the latest that came here
    next_pending="i4",
)
NEVER_COVERS = (1 << 31) - 1
RELEASES = 1 << 23
LOCAL_RELEASES = 1 << 20  # the first nodes, which each group uses again
MAX_SEARCH_STEPS = (1 << 31) - 2 * RELEASES

# An atomic that something was released to. By scope and then by memory, it has the latest release.
ATOMIC = record(address="i8", phase="i8", latest=("i4", 2 * len(Scope)))
ATOMIC_SLOTS = 1 << 22

# For each work-item's global and then its local memory.
KNOWLEDGE = record(
    known="i4",
    seen=("i4", len(Scope)),  # what a fence of each scope would acquire
    fence="i4",  # its latest release fence
    fence_scope="i4",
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
    simd_shift="i8",
    checks_memory="i8",
    # What to take back if the current instruction has to start again.
    has_begun="i8",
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
    wanted_shift="i8",  # see Status.NEEDS_CELLS
    # Phases, for each thread's global and then its local accesses.
    fenced=("i8", 2 * MAX_THREADS),  # of its latest fence
    published=("i8", 2 * MAX_THREADS),  # the same, as it was at the latest barrier
    lanes_met=("i8", 2 * MAX_THREADS),  # of the latest fence that ordered its own lanes
    infers_locks="i8",
    held_locks=("i8", MAX_ITEMS),  # 1 plus an offset into local memory, or 0
    # Memory orders. Where there are two, the second is for local memory.
    releases="i8",  # 0 if the code has no order to follow
    atomics="i8",
    knowledge="i8",
    infers_orders="i8",  # from the fences, as the code has no marks
    next_release=("i8", 2),
    barrier_phase="i8",  # of the latest barrier
    group_met=("i8", 2),  # of the latest one at which every thread fenced that memory
    searches="i8",
    search_steps="i8",
    lost_orders="i8",  # 1 once a limit has been passed
    # Asynchronous copies.
    checks_copies="i8",
    copies_are_void="i8",  # the group has misused one
    call_count="i8",
    call_positions=("i8", LOGGED_CALLS),
    call_threads=("i8", LOGGED_CALLS),
    call_data=("i8", LOGGED_CALLS),
    thread_calls=("i8", MAX_THREADS),
    thread_events=("i8", MAX_THREADS),  # the slot of its latest copy
    pending_since=("i8", EVENT_SLOTS),  # the phase of its first copy, or NEVER after the wait
    pending_ops=("i8", EVENT_SLOTS),
    pending_moments=("i8", EVENT_SLOTS),
)
