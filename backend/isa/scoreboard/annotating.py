"""Gives instructions the annotations that they need, to stand at one place of a kernel."""

from collections import ChainMap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from backend.isa.annotations import has_room_for, takes_token
from backend.isa.instruction import MAX_DISTANCE, Annotation, Instruction, Option, Pipe, TokenUse
from backend.isa.opcodes import Form, Opcode, SyncFunction
from backend.isa.operands import NULL, Source
from backend.isa.scoreboard.analysis import Scoreboard, Walk
from backend.isa.scoreboard.pipes import implied_pipe
from backend.isa.scoreboard.unfinished import Conflict, Hazard
from backend.isa.scoreboard.usage import RegisterUsage, members, usage_of
from backend.isa.targets import Target
from backend.isa.types import Type

_SYNC_NOP = Instruction(Opcode.SYNC, sources=(Source(NULL, Type.UD),), subfunction=SyncFunction.NOP)


def mending_annotation(hazard: Hazard, target: Target) -> Annotation:
    if hazard.pipe:
        return Annotation(min(hazard.distance, MAX_DISTANCE), hazard.pipe if target.pipes else None)
    only_reads = hazard.conflict is Conflict.WRITE_AFTER_READ
    use = TokenUse.SOURCES if only_reads else TokenUse.RESULT
    return Annotation(token=hazard.token, token_use=use)


@dataclass
class _Needs:
    """All that one instruction must wait for."""

    distance: int = 0
    pipe: Pipe = Pipe.ALL
    tokens: dict[int, TokenUse] = field(default_factory=dict)

    def add_distance(self, pipe: Pipe, distance: int) -> None:
        is_first = not self.distance
        self.pipe = pipe if is_first or pipe is self.pipe else Pipe.ALL
        self.distance = min(distance, self.distance or MAX_DISTANCE)

    def add_token(self, token: int, use: TokenUse) -> None:
        if self.tokens.get(token) is not TokenUse.RESULT:
            self.tokens[token] = use


class Annotator:
    def __init__(self, walk: Walk) -> None:
        self._walk = walk
        self._target = walk.target
        taken = {usage.holds for usage in walk.usages.values()}
        tokens = range(self._target.token_count)
        self._spare_token = next((token for token in tokens if 1 << token not in taken), 0)

    def annotate(
        self, forms: Mapping[int, Sequence[Instruction]]
    ) -> Iterator[tuple[int, tuple[Instruction, ...]]]:
        """Each form is to replace the instruction at its position. The rest stays as it is."""
        for position, board in self._walk.steps(forms):
            yield position, tuple(self._annotated(position, forms[position], board))

    def _annotated(
        self, position: int, form: Sequence[Instruction], board: Scoreboard
    ) -> Iterator[Instruction]:
        original = self._walk.usages[position]
        annotation = self._walk.instructions[position].annotation
        keeps_plain = annotation is not None and annotation.distance > 0 and not annotation.pipe
        parts: dict[int, RegisterUsage] = {}  # at positions past the end of the code
        board.out_of_order.usages = ChainMap(parts, self._walk.usages)
        for number, instruction in enumerate(form):
            token = self._token_for(instruction, original)
            bare = replace(instruction, annotation=Annotation(token=token))
            usage = usage_of(bare, self._target, original.addresses)
            place = len(self._walk.instructions) + number
            parts[place] = usage
            needs = _run(board, place, usage, None if number else original)
            yield from self._spell(bare, needs, keeps_plain and not number)
        if position + 1 < len(self._walk.instructions) and not form[-1].ends_thread:
            closing = _closing_needs(board, original, parts)
            if closing.distance or closing.tokens:
                yield from self._spell(_SYNC_NOP, closing, prefers_plain=False)

    def _token_for(self, instruction: Instruction, original: RegisterUsage) -> int | None:
        if not takes_token(instruction, self._target):
            return None
        if original.holds:
            return next(members(original.holds))
        # Nothing follows the last message, and the last dpas of a run holds the token for all.
        in_a_run = instruction.opcode.form is Form.MATRIX and Option.ATOMIC in instruction.options
        return None if instruction.ends_thread or in_a_run else self._spare_token

    def _spell(
        self, instruction: Instruction, needs: _Needs, prefers_plain: bool
    ) -> Iterator[Instruction]:
        """The instruction with as much as it has room for, after a `sync.nop` for each other."""
        target = self._target
        own_token = instruction.annotation.token if instruction.annotation else None
        waits = [Annotation(token=token, token_use=use) for token, use in needs.tokens.items()]
        kept = Annotation(token=own_token)
        if needs.distance:
            if with_distance := self._with_distance(instruction, kept, needs, prefers_plain):
                kept = with_distance
            else:
                waits.append(Annotation(needs.distance, needs.pipe if target.pipes else None))
        for wait in waits:
            if kept.token is None and wait.token is not None:
                both = self._with_distance(instruction, wait, needs, prefers_plain)
                if both:
                    kept = both
                    continue
            yield replace(_SYNC_NOP, annotation=wait, origin=instruction.origin)
        yield replace(instruction, annotation=None if kept == Annotation() else kept)

    def _with_distance(
        self, instruction: Instruction, token: Annotation, needs: _Needs, prefers_plain: bool
    ) -> Annotation | None:
        """The first way to write the distance that fits beside the token."""
        if not needs.distance:
            return token
        target = self._target
        pipes: list[Pipe | None] = [needs.pipe]
        if implied_pipe(instruction, target) is needs.pipe:
            pipes.insert(0 if prefers_plain else 1, None)
        if instruction.opcode.form is Form.SEND:
            pipes.append(Pipe.ALL)  # which waits for more than it must, but needs no sync.nop
        choices = (replace(token, distance=needs.distance, pipe=pipe) for pipe in pipes)
        return next((each for each in choices if has_room_for(each, instruction, target)), None)


def _run(
    board: Scoreboard, position: int, usage: RegisterUsage, original: RegisterUsage | None
) -> _Needs:
    """Moves the board past one instruction of a form. The first inherits the original's waits."""
    if original is None:
        return _needs_of(board.run(position, usage))
    pipes = board.in_order.named_by(original.distance_pipe)
    distance_matters = any(board.in_order.counts[pipe] >= original.distance for pipe in pipes)
    pending = (*board.out_of_order.reading.values(), *board.out_of_order.writing.values())
    token_matters = any(tokens & original.awaits_sources for tokens in pending)
    inheriting = replace(
        usage,
        distance=original.distance,
        distance_pipe=original.distance_pipe,
        awaits_sources=usage.awaits_sources | original.awaits_sources & ~original.holds,
        awaits_results=usage.awaits_results | original.awaits_results & ~original.holds,
    )
    needs = _needs_of(board.run(position, inheriting))
    # A wait for nothing, beside one that is missing, was a slip for that one.
    if original.distance and (distance_matters or not needs.distance):
        needs.add_distance(original.distance_pipe, original.distance)
    if token_matters or not needs.tokens:
        for token in members(original.awaits_sources & ~original.holds & ~usage.holds):
            needs.add_token(token, TokenUse.RESULT if original.awaits_results else TokenUse.SOURCES)
    return needs


def _needs_of(hazards: Iterable[Hazard]) -> _Needs:
    needs = _Needs()
    for hazard in hazards:
        if hazard.pipe:
            needs.add_distance(hazard.pipe, hazard.distance)
        elif hazard.token is not None:
            only_reads = hazard.conflict is Conflict.WRITE_AFTER_READ
            needs.add_token(hazard.token, TokenUse.SOURCES if only_reads else TokenUse.RESULT)
    return needs


def _closing_needs(
    board: Scoreboard, original: RegisterUsage, form: dict[int, RegisterUsage]
) -> _Needs:
    """Later annotations count on the original. What they would no longer cover must finish."""
    needs = _Needs()
    has_pipe = any(usage.pipe is original.pipe for usage in form.values())
    for pipe in board.in_order.latest:
        unfinished = [position for _, (position, _) in board.in_order.unfinished(pipe)]
        if pipe is original.pipe:
            is_uncovered = bool(unfinished) and not has_pipe  # distances would reach too far back
        else:
            is_uncovered = any(position in form for position in unfinished)
        if is_uncovered:
            needs.add_distance(pipe, 1)
    state = board.out_of_order
    has_unit = any(usage.unit == original.unit for usage in form.values())
    for position in state.writing:
        usage = state.usages[position]
        if position in form:
            is_uncovered = usage.unit != original.unit
        else:  # the original's token would have stood for these
            is_related = usage.unit == original.unit or bool(usage.holds & original.holds)
            is_uncovered = is_related and not has_unit
        if is_uncovered and usage.holds:
            needs.add_token(next(members(usage.holds)), TokenUse.RESULT)
    return needs
