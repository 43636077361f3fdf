"""Which instructions must keep their place, or their order among themselves, in SSA form."""

from collections import Counter
from collections.abc import Iterable

from backend.ir.instruction import Instruction, Space
from backend.ir.opcodes import ACROSS_LANES, Opcode
from backend.ir.values import Register

# Two buffer arguments may be the same buffer, so all of global memory counts as one.
_WRITABLE = (Space.GLOBAL, Space.LOCAL, Space.PRIVATE)


def spaces_touched(i: Instruction) -> tuple[Space, ...]:
    """Two instructions that touch the same space keep their order, unless neither has an effect."""
    if i.opcode is Opcode.SYNC:
        return _WRITABLE
    if i.image and i.image.may_change:  # it may be a view of a buffer
        return (Space.GLOBAL,)
    return i.access.space.parts if i.access else ()


def may_run_early(i: Instruction) -> bool:
    """It does no harm in a lane that would never have reached it."""
    if i.access or i.image or i.has_effect or i.opcode is Opcode.PHI or i.opcode in ACROSS_LANES:
        return False
    return i.type.is_float or i.opcode not in (Opcode.DIV, Opcode.REM)  # by zero, perhaps


class Dependences:
    """Instructions go by their number in `body`, which has no phi and no branch."""

    def __init__(self, body: list[Instruction]) -> None:
        self.body = body
        self.reader_counts = Counter(r for i in body for r in set(i.registers_read()))
        self.writers: list[set[int]] = []  # of each one's sources
        self.earlier: list[set[int]] = []  # those, and all else that must come before it
        self.later: list[list[int]] = [[] for _ in body]
        self._numbers = {i: number for number, i in enumerate(body)}
        self._written = {dst: number for number, i in enumerate(body) for dst in i.dsts}
        last_effect: dict[Space, list[int]] = {}
        reads_since: dict[Space, list[int]] = {}
        for number, i in enumerate(body):
            self.writers.append(
                {self._written[r] for r in i.registers_read() if r in self._written}
            )
            self.earlier.append(set())
            self._add(number, self.writers[number])
            if i.has_effect:  # another work-item may see in which order they happen
                self._add(number, (each for last in last_effect.values() for each in last))
            for space in spaces_touched(i):
                self._add(number, last_effect.get(space, ()))
                if i.has_effect:
                    self._add(number, reads_since.pop(space, ()))
                    last_effect[space] = [number]
                else:
                    reads_since.setdefault(space, []).append(number)

    def keep_after(self, i: Instruction, others: Iterable[Instruction]) -> None:
        """Keeps `i` behind those of the others that stand before it now."""
        self._add(self._numbers[i], map(self._numbers.__getitem__, others))

    def is_whole(self, register: Register) -> bool:
        """It is the only result of an instruction of this block."""
        return register in self._written and len(self.body[self._written[register]].dsts) == 1

    def _add(self, number: int, others: Iterable[int]) -> None:
        for other in others:
            if other < number and other not in self.earlier[number]:
                self.earlier[number].add(other)
                self.later[other].append(number)
