"""A profile as plain data. Everything is counted exactly, unless its name says "estimate"."""

from dataclasses import dataclass, field, fields
from operator import add, attrgetter

import numpy as np
from numpy.typing import NDArray

from backend.base.errors import Location
from backend.isa.instruction import Instruction
from backend.isa.memory import Space
from backend.timing.results import Estimate, Occupancy


@dataclass(frozen=True, slots=True)
class Costs:
    """Sums over a run, for an instruction, a line or the kernel. They add up with `+`."""

    instructions: int = 0  # executions, over all threads
    lanes: int = 0  # the execution sizes of those
    idle_lanes: int = 0  # the lanes that the execution mask turned off
    messages: int = 0  # executions of any send
    bytes: int = 0  # that active lanes moved to or from memory
    global_messages: int = 0  # to buffers and images
    cache_lines: int = 0  # for each of those, the distinct lines that its active lanes touch
    fewest_cache_lines: int = 0  # that could hold the same distinct bytes
    local_messages: int = 0
    bank_conflicts: int = 0  # for each of those, the most distinct dwords in one bank, less one
    fewest_bank_conflicts: int = 0  # if the same number of dwords were spread evenly
    atomics: int = 0  # one for each active lane of an atomic message
    atomic_conflicts: int = 0  # those at the address of an earlier lane of their message
    private_messages: int = 0  # to private arrays that are not in registers
    scratch_messages: int = 0  # spills and fills
    spills: int = 0
    fills: int = 0
    barriers: int = 0  # one for each thread that reaches one
    estimated_cycles: int = 0  # its share of the launch's

    def __add__(self, other: "Costs") -> "Costs":
        return Costs(*map(add, _values(self), _values(other)))

    @property
    def idle_share(self) -> float:
        return self.idle_lanes / self.lanes if self.lanes else 0.0


COST_NAMES = tuple(each.name for each in fields(Costs))
_values = attrgetter(*COST_NAMES)


@dataclass(frozen=True, slots=True)
class Access:
    """One execution of a send: the first of those that were furthest from the fewest possible."""

    space: Space
    memory: str  # the buffer's name, or such as "local memory"
    # By lane, where it starts in that memory; None for an inactive lane. A block has one lane.
    offsets: tuple[int | None, ...]
    spans: tuple[range, ...]  # the bytes that a lane moves, from its offset; mostly just one
    is_block: bool
    cache_lines: int  # in local memory, the rows of banks
    fewest_cache_lines: int
    bank_conflicts: int
    fewest_bank_conflicts: int
    group: tuple[int, int, int]
    thread: int  # within the group


@dataclass(frozen=True, slots=True)
class Advice:
    rule: str  # such as "scattered-access"
    message: str  # a short sentence that names the line
    location: Location | None
    instruction: int  # the position of the one that shows it best


@dataclass(frozen=True, kw_only=True, eq=False)
class Profile:
    """An instruction's position is its index in the code, where labels do not count."""

    totals: Costs
    instructions: tuple[Costs, ...] = field(repr=False)  # by position
    # In the order of the source, with no columns. None stands for the code that has no line.
    lines: dict[Location | None, Costs] = field(repr=False)
    accesses: dict[int, Access] = field(repr=False)  # by position; an image's layout is unknown
    advice: tuple[Advice, ...]  # the costliest first
    occupancy: Occupancy = field(repr=False)
    estimate: Estimate | None = field(repr=False)  # None if the run did not finish
    groups: int  # of the launch. The counts cover them all
    sampled_groups: int  # those whose paths the estimate replays
    notes: tuple[str, ...]  # on the sampling, and on a run that ended early

    # By position
    counts: NDArray[np.int64] = field(repr=False)  # executions
    shares: NDArray[np.float64] = field(repr=False)  # of its channels that ran; NaN if it never did


def line_of(instruction: Instruction) -> Location | None:
    """Its key in a profile's `lines`."""
    location = instruction.origin.location
    return Location(location.file, location.line) if location and location.line else None
