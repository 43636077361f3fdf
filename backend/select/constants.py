"""Constants that an instruction cannot hold as immediates, and where their `mov` goes."""

from collections import defaultdict
from typing import NamedTuple

from backend.base.provenance import Origin, derive
from backend.ir.analysis.flow import Dominance, innermost_loops
from backend.ir.function import Function
from backend.isa.instruction import Instruction
from backend.isa.opcodes import Opcode
from backend.isa.operands import Immediate
from backend.select.dag import Point
from backend.select.homes import Home, Temporaries

_MAX_HOISTED = 48  # before one loop; each holds a dword or two while that runs
_NO_ROOM = "the pattern that reads this constant has no place for it as an immediate"
_HOISTED = f"{_NO_ROOM}; hoist_constants put it before the loop"


class _Load(NamedTuple):
    home: Home
    point: Point  # it goes before the code of this instruction
    user: Origin
    reason: str


def hoist_constants(function: Function) -> list[int]:
    """Loads a constant into its register before the loop that reads it.

    Returns, for each block, its nearest dominator outside all loops.
    """
    loops = innermost_loops(function)
    hosts = list(range(len(loops)))
    for label, parent in enumerate(Dominance(function).parents if any(loops) else ()):
        if loops[label]:
            hosts[label] = hosts[parent]
    return hosts


class Constants:
    def __init__(self, function: Function, new: Temporaries, hoists: bool) -> None:
        self._blocks = function.blocks
        self._new = new
        self._hosts = hoist_constants(function) if hoists else range(len(function.blocks))
        self._loads: dict[int, dict[Immediate, _Load]] = defaultdict(dict)

    def home(self, value: Immediate, point: Point, user: Origin) -> Home:
        """The users of one block must ask from the last to the first."""
        host = self._hosts[point[0]]
        hoisted = self._loads[host]
        if host != point[0] and (value in hoisted or len(hoisted) < _MAX_HOISTED):
            if value not in hoisted:
                end = host, len(self._blocks[host].instructions) - 1
                hoisted[value] = _Load(self._new.shaped(value.type.size, 1), end, user, _HOISTED)
            return hoisted[value].home
        own = self._loads[point[0]]
        home = own[value].home if value in own else self._new.shaped(value.type.size, 1)
        own[value] = _Load(home, point, user, _NO_ROOM)
        return home

    def moves(self) -> dict[Point, list[Instruction]]:
        moves = defaultdict(list)
        for loads in self._loads.values():
            for value, (home, point, user, reason) in loads.items():
                origin = derive("constant_in_register", user, reason=reason)
                dst = home.destination(value.type)
                moves[point].append(
                    Instruction(Opcode.MOV, 1, dst, (value,), no_mask=True, origin=origin)
                )
        return moves
