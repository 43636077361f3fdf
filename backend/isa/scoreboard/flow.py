"""The flow graph of machine code.

Lanes and their thread take different paths. A lane goes from the end of one arm of an `if` to the
`endif`, but the thread goes on into the other arm, with other lanes.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from backend.isa.instruction import (
    BranchTarget,
    Code,
    Instruction,
    Label,
    Option,
    instructions_of,
    label_positions,
)
from backend.isa.opcodes import CALL_OPCODES, Form, Opcode

_WAKING = frozenset({Opcode.JOIN, Opcode.ENDIF, Opcode.ELSE})


@dataclass(slots=True)
class Stretch:
    """A basic block. Its successors are the positions at which they start."""

    positions: range
    lane_successors: list[int] = field(default_factory=list)
    thread_successors: list[int] = field(default_factory=list)  # reached with other lanes


def instruction_starts(instructions: Sequence[Instruction]) -> list[int]:
    """The offset of each instruction, and then of the end."""
    starts = [0]
    for instruction in instructions:
        starts.append(starts[-1] + (8 if Option.COMPACTED in instruction.options else 16))
    return starts


def always_jumps(instruction: Instruction) -> bool:
    """Whether the next instruction can be reached only by a jump."""
    if instruction.opcode in (Opcode.JMPI, Opcode.RET, *CALL_OPCODES):
        return instruction.predicate is None
    return instruction.ends_thread


def flow_graph(code: Code) -> dict[int, Stretch]:
    """The blocks in the order of the code, by their first positions. Some others follow.

    A join that the thread reaches with no lane running jumps on, unless it wakes some. No other
    path through it can, so it has a second block for that, at `~position`.
    """
    branches = _Branches(code)
    count = len(branches.instructions)
    edges = {position: branches.successors(position) for position in branches.positions}
    idle = {~position: branches.idle_successors(position) for position in branches.joins}
    starts = {0, count, *(position + 1 for position in edges), *branches.joins}
    for of_lanes, of_thread in edges.values():
        starts.update(of_lanes, of_thread)
    starts.update(*idle.values())
    graph = {}
    for start, stop in pairwise(sorted(starts - idle.keys())):
        of_lanes, of_thread = edges.get(stop - 1, ([stop], []))
        graph[start] = Stretch(
            range(start, stop),
            [each for each in of_lanes if each < count],
            [each for each in of_thread if each < count and each not in of_lanes],
        )
    for start, following in idle.items():
        graph[start] = Stretch(
            range(~start, ~start + 1), [], [at for at in following if at < count]
        )
    _link_returns(graph, branches)
    return graph


def rank(start: int) -> int:
    """Orders the blocks as a thread that never jumps back would meet them."""
    return 2 * ~start if start < 0 else 2 * start + 1


class _Branches:
    def __init__(self, code: Code) -> None:
        self.instructions = instructions_of(code)
        self.positions = [
            position
            for position, instruction in enumerate(self.instructions)
            if instruction.opcode.form is Form.BRANCH or instruction.ends_thread
        ]
        self.joins = [position for position in self.positions if self._is(position, *_WAKING)]
        self._labels = label_positions(code)
        self._starts = instruction_starts(self.instructions)
        self._by_start = {start: position for position, start in enumerate(self._starts)}
        continuing = (position for position in self.positions if self._is(position, Opcode.CONT))
        self._continued = {uip for position in continuing for uip in self.uip(position)}

    def jip(self, position: int) -> list[int]:
        return self._resolve(position, self.instructions[position].jip)

    def uip(self, position: int) -> list[int]:
        return self._resolve(position, self.instructions[position].uip)

    def _resolve(self, position: int, target: BranchTarget | None) -> list[int]:
        """Empty if the target is in a register, or is no instruction."""
        if target is None:
            return []
        if isinstance(target, Label):
            found = self._labels.get(target)
        else:
            is_absolute = self.instructions[position].opcode is Opcode.CALLA
            found = self._by_start.get(target + (0 if is_absolute else self._starts[position]))
        return [] if found is None else [found]

    def _is(self, position: int, *opcodes: Opcode) -> bool:
        return position < len(self.instructions) and self.instructions[position].opcode in opcodes

    def _with_no_lane(self, position: int) -> list[int]:
        """Where the thread goes if no lane is left. A loop then ends, unless `cont` parked some."""
        places = []
        for jip in self.jip(position):
            ends_loop = self._is(jip, Opcode.WHILE) and jip not in self._continued
            places.append(~jip if self._is(jip, *_WAKING) else jip + ends_loop)
        return places

    def idle_successors(self, join: int) -> list[int]:
        return [join + 1, *self._with_no_lane(join)]

    def successors(self, position: int) -> tuple[list[int], list[int]]:
        """Where the instruction's lanes can go next, and where only the thread can."""
        instruction = self.instructions[position]
        following = [position + 1]
        staying = following if instruction.predicate else []
        jip = self.jip(position)
        uip = self.uip(position)
        match instruction.opcode:
            case _ if instruction.ends_thread:
                return staying, []
            case Opcode.JOIN | Opcode.ENDIF:
                return following, []
            case Opcode.ELSE:
                return jip, following
            case Opcode.WHILE:
                return jip + staying, following
            case Opcode.BREAK:  # its UIP is the `while`
                beyond = [each + self._is(each, Opcode.WHILE) for each in uip]
                return beyond + staying, self._with_no_lane(position) + following
            case Opcode.GOTO | Opcode.CONT | Opcode.HALT:
                on_the_way = self._with_no_lane(position) if jip != uip else []
                return uip + staying, on_the_way + following
            case Opcode.CALL | Opcode.CALLA:
                return (jip + staying if jip else following), []
            case Opcode.JMPI | Opcode.RET:
                return jip + staying, []
            case Opcode.IF:
                return jip + following, []
            case _:
                return jip + uip + following, []


def _link_returns(graph: dict[int, Stretch], branches: _Branches) -> None:
    """A `ret` goes on after every call of its subroutine, as Intel's compiler assumes.

    All of a subroutine's returns meet in one empty block, which lies past the end of the code.
    """
    instructions = branches.instructions
    sites: dict[int, list[int]] = {}
    for position in branches.positions:
        if instructions[position].opcode in CALL_OPCODES and position + 1 in graph:
            for entry in branches.jip(position):
                sites.setdefault(entry, []).append(position + 1)
    exits: dict[int, int] = {}  # for each block of a subroutine, that empty block
    added = {}
    for way_out, (entry, after_calls) in enumerate(sites.items(), len(instructions) + 1):
        added[way_out] = Stretch(range(0), after_calls)
        work = [entry]
        while work:
            start = work.pop()
            if start not in graph or exits.get(start) == way_out:
                continue
            if start in exits:  # another subroutine's code, whose returns serve this one too
                added[exits[start]].lane_successors.append(way_out)
                continue
            exits[start] = way_out
            block = graph[start]
            last = instructions[block.positions[-1]].opcode
            work += [block.positions.stop] if last in CALL_OPCODES else block.lane_successors
            if last is Opcode.RET:
                block.lane_successors.append(way_out)
    graph |= added
