"""What each instruction waits for: the earlier instructions that its annotation names."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from backend.isa.instruction import Annotation, Code, Instruction, TokenUse
from backend.isa.opcodes import Opcode
from backend.isa.printer import format_annotation
from backend.isa.scoreboard.analysis import Scoreboard, Walk
from backend.isa.scoreboard.unfinished import Conflict, conflict_between
from backend.isa.scoreboard.usage import RegisterUsage, describe_bytes, grf_addresses, members
from backend.isa.targets import Target

_LONGEST_RUN_OF_SYNCS = 64  # two for each token


@dataclass(frozen=True, slots=True)
class Wait:
    """One earlier instruction that one part of an annotation waits for."""

    annotation: str  # such as "I@2", "$3.dst" or "$3"
    earlier: int  # its position
    # False if a wait for a later instruction of the same pipe or unit covers it.
    is_named: bool
    # The instruction that the wait protects: the one that waits, or the next after a `sync`.
    user: int
    conflict: Conflict | None  # None if `user` could start without this wait
    touched: int  # the bytes that the two share, for `addresses` and `registers`
    target: Target

    @property
    def addresses(self) -> tuple[int, ...]:
        """The shared bytes that lie in the GRF file."""
        return grf_addresses(self.touched, self.target)

    @property
    def registers(self) -> str:
        """The shared bytes in words, such as "r4 to r7". Empty if there are none."""
        return describe_bytes(self.touched, self.target) if self.touched else ""


def waits_of(code: Code, target: Target) -> dict[int, tuple[Wait, ...]]:
    """By position, for each instruction that waits for any. It walks all the code: keep the result.

    A token names several instructions where paths join, and none once its holder has finished.
    """
    if not target.has_scoreboard:
        return {}
    walk = Walk(code, target)
    waiting = {at for at, usage in walk.usages.items() if usage.distance or usage.awaits_sources}
    found = ((at, tuple(_waits(walk, at, board))) for at, board in walk.steps(waiting))
    return {position: waits for position, waits in found if waits}


def _user(instructions: list[Instruction], position: int) -> int:
    ahead = range(position, min(position + _LONGEST_RUN_OF_SYNCS, len(instructions)))
    return next((at for at in ahead if instructions[at].opcode is not Opcode.SYNC), position)


def _waits(walk: Walk, position: int, board: Scoreboard) -> Iterator[Wait]:
    usage = walk.usages[position]
    annotation = walk.instructions[position].annotation or Annotation()
    user = _user(walk.instructions, position)

    def wait(
        part: Annotation, earlier: int, of_earlier: RegisterUsage, is_named: bool
    ) -> Iterator[Wait]:
        found = conflict_between(of_earlier, walk.usages[user], walk.target)
        if found or is_named:
            conflict, touched = found or (None, 0)
            text = format_annotation(part)
            yield Wait(text, earlier, is_named, user, conflict, touched, walk.target)

    for pipe in board.in_order.named_by(usage.distance_pipe) if usage.distance else ():
        farthest = max(board.in_order.counts[pipe], usage.distance)
        covered = list(board.in_order.latest[pipe])[usage.distance - 1 : farthest]
        for number, (earlier, of_earlier) in enumerate(covered):
            yield from wait(replace(annotation, token=None), earlier, of_earlier, number == 0)

    state = board.out_of_order
    for token in members(usage.awaits_sources):
        bit = 1 << token
        use = TokenUse.RESULT if usage.awaits_results & bit else TokenUse.SOURCES
        part = Annotation(token=token, token_use=TokenUse.TAKE if usage.holds & bit else use)
        for earlier in sorted(state.writing.keys() | state.reading.keys()):
            of_earlier = walk.usages[earlier]
            is_named = of_earlier.holds == bit
            frees_result = bool(state.writing.get(earlier, 0) & bit & usage.awaits_results)
            if is_named or frees_result or state.reading.get(earlier, 0) & bit:
                freed = of_earlier if frees_result else replace(of_earlier, writes=0)
                yield from wait(part, earlier, freed, is_named)
