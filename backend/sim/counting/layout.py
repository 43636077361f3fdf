"""The records that Python and the compiled counter share."""

from enum import IntEnum, auto

from backend.isa.memory import Space
from backend.sim.layout import CHANNELS, LANES, record

MAX_LINES = 512  # of one message. A filtered sample has the most: 8 texels for each of 32 lanes
SLOT_BITS = 10
SLOTS = 1 << SLOT_BITS
REGION_MAP = record(touched="i8", line_count="i8")  # `touched` has a byte for each cache line


class Tally(IntEnum):
    """The variant of an OBSERVE micro-op. Its `jump` is the number of the block or the send."""

    BLOCK = 0
    ACCESS = auto()  # the next micro-op is one, and `park` is its Space
    LAST_ACCESS = auto()  # likewise, and it completes its message


# All instructions of a block run equally often, and under the same mask.
BLOCK = record(executions="i8", idle=("i8", CHANNELS))

# One execution of a send.
EXAMPLE = record(
    score="i8",  # the highest is kept; 0 for none
    group="i8",
    thread="i8",
    space="i8",
    region="i8",
    lanes="i8",
    lines="i8",
    fewest_lines="i8",
    conflicts="i8",
    fewest_conflicts="i8",
    is_block="i8",
    element_size="i8",
    element_count="i8",
    elements=("i8", LANES),
    offsets=("i8", CHANNELS),
)

# Sums over the executions of a send.
SEND = record(
    messages=("i8", len(Space)),
    lines=("i8", len(Space)),
    bytes="i8",
    distinct_bytes="i8",  # within each message
    fewest_lines="i8",  # of buffers and images
    conflicts="i8",
    fewest_conflicts="i8",
)

# The path of one work-group.
TRACE = record(
    group="i8",
    executions="i8",  # by thread and block
    steps="i8",  # STEP records, in the order of execution
    length="i8",
)
STEP = record(thread="i4", block="i4")

COUNTER = record(
    blocks="i8",
    block_count="i8",
    sends="i8",
    examples="i8",
    region_maps="i8",
    private_region="i8",
    whole_mask="i8",  # the channels of a full thread
    traces="i8",
    trace_count="i8",
    trace="i8",  # the address of the current group's, or 0
    max_repeats="i8",  # of one block in a thread's trace
    max_steps="i8",
    # The message in hand.
    space="i8",
    region="i8",
    start="i8",  # the address of the region's first byte
    lanes="i8",
    line_count="i8",
    addresses=("i8", CHANNELS),
    slots=("i8", MAX_LINES),  # those of its lines, in the hash table below
    lines=("i8", SLOTS),
    line_bytes=("i8", SLOTS),  # a bit for each byte that it touches there; 0 in a free slot
)
