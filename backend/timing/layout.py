"""The records that Python shares with the compiled engine. Times are in cycles."""

import zlib
from enum import IntEnum, auto

from backend.sim.layout import record

NONE = -1
NEVER = 1e300
PIPE_COUNT = 5  # of an EU
# Each in-order pipe of the scoreboard has a ring of signals, one for each recent instruction.
RING_COUNT = 5
RING_LENGTH = 8


class Port(IntEnum):
    CACHE = 0
    LOCAL_MEMORY = auto()
    SAMPLER = auto()


class Phase(IntEnum):
    """In the order of `State`."""

    ISSUING = 0
    PIPE = auto()
    DEPENDENCY = auto()
    MEMORY = auto()
    BARRIER = auto()
    BRANCH = auto()


class Action(IntEnum):
    PLAIN = 0
    ARRIVE = auto()  # at the barrier
    AWAIT = auto()  # the barrier's end
    END = auto()  # of the thread, once the ports have taken all of its messages


# How one instruction behaves in time.
TIMING = record(
    issue="f8",  # for which it holds its thread
    result="f8",  # for a message, from the end of its turn at the port
    jump="f8",  # in place of `issue`, if it branches
    pipe="i8",
    other_pipe="i8",
    busy="f8",  # of the pipe
    port="i8",
    port_busy="f8",
    memory_busy="f8",  # of the subslice's share of main memory
    action="i8",
    stall="i8",  # the phase of a thread that waits for it
    ring="i8",  # that counts it
    distance="i8",
    awaited_rings="i8",  # a bit for each
    first_wait="i8",
    end_wait="i8",
    first_mark="i8",
    end_mark="i8",
)
# A signal is whatever a thread can wait for: some bytes of a register, a flag or a token.
SIGNAL = record(time="f8", cause="i8", weight="f8")
WAIT = record(signal="i8")
# The signal is ready that long after the result, or after the sources have been read.
MARK = record(signal="i8", is_for_sources="i8", delay="f8")

EVENT = record(position="i8", weight="f8")  # it stands for that many executions
TRACE = record(first_event="i8", end_event="i8")
# Threads that start together.
GROUP = record(
    first_trace="i8",
    size="i8",
    running="i8",
    arrived="i8",
    longest="f8",  # the weighted life of its slowest thread
)
THREAD = record(
    group="i8",  # NONE while the place is empty
    event="i8",  # the next one
    end_event="i8",
    previous="i8",  # the position of its last instruction
    previous_weight="f8",
    issued="f8",  # when that started
    free="f8",  # when that let go of the thread
    ready="f8",  # when the next one has all that it waits for
    cause="i8",  # of that wait
    cause_weight="f8",
    pipe="i8",  # these two are the next instruction's
    other_pipe="i8",
    sent="f8",  # when the ports have taken all of its messages
    last_message="i8",
    has_arrived="i8",
    is_blocked="i8",  # at a barrier that others have yet to reach
    released="f8",  # when its last barrier ends
    since="f8",  # up to when it has been charged
    clock="f8",  # the shared clock at that time
    life="f8",  # weighted
    ring_counts=("i8", RING_COUNT),
)
EU = record(start="f8", next="i8", running="i8", pipes_free=("f8", PIPE_COUNT))
COST = record(cycles="f8", executions="f8")  # by position, and weighted
# One instruction of the first EU, for the timeline.
ISSUE = record(
    place="i8", position="i8", cause="i8", stall="i8", free="f8", ready="f8", start="f8", end="f8"
)

SUBSLICE = record(
    version="i8",
    # The addresses of tables
    timings="i8",
    waits="i8",
    marks="i8",
    events="i8",
    traces="i8",
    groups="i8",
    threads="i8",
    signals="i8",
    eus="i8",
    costs="i8",
    issues="i8",
    # Sizes
    eu_count="i8",
    eu_threads="i8",
    signal_count="i8",  # of a thread; the rings come first
    group_count="i8",
    max_groups="i8",  # at once
    max_issues="i8",
    # State
    started_groups="i8",
    running_groups="i8",
    running_threads="i8",
    blocked_threads="i8",
    issue_count="i8",
    now="f8",
    clock="f8",  # runs at 1 / the threads that are not blocked, so that they share out the time
    end="f8",
    memory_free="f8",
    ports_free=("f8", len(Port)),
    phases=("f8", len(Phase)),  # threads' weighted time in each
)

# The files may be replaced while a process runs, so the engine checks that both agree.
_RECORDS = TIMING, SIGNAL, WAIT, MARK, EVENT, TRACE, GROUP, THREAD, EU, COST, ISSUE, SUBSLICE
VERSION = zlib.crc32(repr(_RECORDS).encode())
