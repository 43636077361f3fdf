"""For how long each virtual register needs its bytes.

Lanes that are parked keep their values while other code runs, so a register is held from its
first mention to its last, whatever the branches between them. If that stretch enters or leaves a
loop, it covers the whole loop: another round would otherwise overwrite it.
"""

from dataclasses import dataclass

from backend.isa.instruction import Code, Label, instructions_of, label_positions
from backend.isa.operands import VirtualRegister
from backend.ra.operands import mentions

_LOOP_WEIGHT = 8  # how many times a loop is taken to run


@dataclass(slots=True, eq=False)
class LiveInterval:
    """Both ends are inclusive, so a destination never shares bytes with another's source."""

    register: VirtualRegister
    first: int
    last: int
    weight: int = 0  # its mentions, those in loops counted many times
    crosses_loop: bool = False
    ends_in_send: bool = False  # which may still use it for some time


@dataclass(slots=True)
class LoopSpan:
    first: int
    last: int
    parent: "LoopSpan | None" = None
    depth: int = 1


def innermost_loops(code: Code) -> list[LoopSpan | None]:
    """For each instruction, the smallest loop that holds it."""
    labels = label_positions(code)
    instructions = instructions_of(code)
    starting: dict[int, list[LoopSpan]] = {}
    for position, instruction in enumerate(instructions):
        for target in {instruction.jip, instruction.uip}:
            if isinstance(target, Label) and labels[target] <= position:
                starting.setdefault(labels[target], []).append(LoopSpan(labels[target], position))
    loops: list[LoopSpan | None] = []
    current: LoopSpan | None = None
    for position in range(len(instructions)):
        while current and current.last < position:
            current = current.parent
        for loop in reversed(starting.get(position, ())):
            loop.parent = current
            loop.depth = current.depth + 1 if current else 1
            current = loop
        loops.append(current)
    return loops


def find_intervals(code: Code) -> list[LiveInterval]:
    """One for each virtual register, in the order in which they start."""
    loops = innermost_loops(code)
    intervals: dict[VirtualRegister, LiveInterval] = {}
    for position, instruction in enumerate(instructions_of(code)):
        loop = loops[position]
        weight = _LOOP_WEIGHT ** min(loop.depth, 6) if loop else 1
        for _, _, register in mentions(instruction):
            if register not in intervals:
                start = position if register.fixed_address is None else -1
                intervals[register] = LiveInterval(register, start, position)
            intervals[register].last = position
            intervals[register].ends_in_send = instruction.descriptors is not None
            intervals[register].weight += weight
    for interval in intervals.values():
        cover_loops(interval, loops)
    return sorted(intervals.values(), key=lambda interval: interval.first)


def cover_loops(interval: LiveInterval, loops: list[LoopSpan | None]) -> None:
    """Stretch it over the loops that it enters or leaves."""
    first = interval.first
    last = interval.last
    loop = loops[first] if first >= 0 else None
    while loop and loop.last < last:
        interval.first = loop.first
        interval.crosses_loop = True
        loop = loop.parent
    loop = loops[last]
    while loop and loop.first > first:
        interval.last = loop.last
        loop = loop.parent
