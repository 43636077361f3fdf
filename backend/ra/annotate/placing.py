"""The scoreboard pass: finds what each instruction must wait for, and where each wait fits.

As in Mesa, unfinished instructions are carried along every edge of the flow graph, to a fixed
point. A wait that its instruction has no room for goes on a free one just before, or on a `sync`.
"""

import heapq
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from backend.base.provenance import Origin, derive
from backend.isa.annotations import has_room_for
from backend.isa.executable import Executable
from backend.isa.instruction import (
    MAX_DISTANCE,
    Annotation,
    Instruction,
    Label,
    Pipe,
    TokenUse,
    instructions_of,
)
from backend.isa.opcodes import Form, Opcode, SyncFunction
from backend.isa.operands import NULL, Immediate, Source
from backend.isa.targets import Target
from backend.isa.types import Type
from backend.ra.annotate.causes import Cause, Dependence
from backend.ra.annotate.pending import EVERY_LANE, Board, Need
from backend.ra.annotate.resources import ADDRESSES, CONTROL, Effects, effects_of
from backend.ra.paths import ThreadBlock, append_before, thread_blocks

_FARTHEST_CARRIER = 4  # a wait that comes much earlier would hide less of a message's latency
_SET_FUNCTIONS = {TokenUse.RESULT: SyncFunction.ALLWR, TokenUse.SOURCES: SyncFunction.ALLRD}
_NO_SOURCE = (Source(NULL, Type.UD),)


class Annotated(NamedTuple):
    executable: Executable
    causes: Mapping[Origin, Sequence[Cause]]  # by the instruction that carries the waits


class _Sync(NamedTuple):
    annotation: Annotation | None
    causes: list[Cause]
    function: SyncFunction = SyncFunction.NOP
    tokens: int = 0  # a bit for each that it lists


@dataclass(slots=True)
class _Plan:
    """The waits of one instruction."""

    lanes: int
    annotation: Annotation | None = None
    causes: list[Cause] = field(default_factory=list)
    syncs: Sequence[_Sync] = ()


def add_waits(executable: Executable) -> Annotated:
    """Tells each instruction which earlier ones to wait for, on the software scoreboard.

    Needs allocated code in its final order. Afterwards no instruction may come between others.
    """
    instructions = instructions_of(executable.code)
    plans = iter(_Waits(instructions, executable.target).plan(thread_blocks(executable.code)))
    code: list[Instruction | Label] = []
    causes: dict[Origin, Sequence[Cause]] = {}
    for item in executable.code:
        if isinstance(item, Instruction):
            plan = next(plans)
            for sync in plan.syncs:
                instruction = _sync_before(item, sync)
                append_before(code, [instruction], item)
                causes[instruction.origin] = sync.causes
            if plan.causes:
                causes[item.origin] = plan.causes
            if plan.annotation != item.annotation:
                item = replace(item, annotation=plan.annotation)
        code.append(item)
    return Annotated(replace(executable, code=tuple(code)), causes)


def _sync_before(user: Instruction, sync: _Sync) -> Instruction:
    reason = f"the annotation of the {user.opcode.mnemonic} that follows has no room for this wait"
    return Instruction(
        Opcode.SYNC,
        sources=(Immediate(sync.tokens, Type.UD),) if sync.tokens else _NO_SOURCE,
        no_mask=True,
        annotation=sync.annotation,
        subfunction=sync.function,
        origin=derive(add_waits.__name__, user.origin, reason=reason),
    )


class _Waits:
    def __init__(self, instructions: Sequence[Instruction], target: Target) -> None:
        self._target = target
        self._effects = [effects_of(each, target) for each in instructions]
        self._plans: dict[int, _Plan] = {}
        self._tokens: dict[int, int] = {}  # by position; chosen on the first visit
        self._next_token = 0

    def plan(self, blocks: Sequence[ThreadBlock]) -> list[_Plan]:
        """A block is planned again whenever more may be unfinished on entry to it."""
        on_entry = [Board() for _ in blocks]
        work = list(range(len(blocks)))
        queued = set(work)
        while work:
            number = heapq.heappop(work)
            queued.remove(number)
            block = blocks[number]
            board = on_entry[number].copy()
            for position in block.positions:
                self._plans[position] = self._step(board, block, position)
            for successor in block.successors:
                if on_entry[successor].merge(board) and successor not in queued:
                    queued.add(successor)
                    heapq.heappush(work, successor)
        return [self._plans[position] for position in range(len(self._effects))]

    def _step(self, board: Board, block: ThreadBlock, position: int) -> _Plan:
        effects = self._effects[position]
        plan = _Plan(self._lanes(effects.instruction, block))
        if not (effects.pipe or effects.takes_token):
            return plan
        needs = [*board.needs(effects, plan.lanes)]
        if dependence := self._awaits_every_pipe(effects):
            needs.append(Need(Cause(dependence, effects.instruction.origin), Pipe.ALL, 1))
        by_token: dict[int, list[Cause]] = {}
        for need in needs:
            if need.cause.token is not None:
                by_token.setdefault(need.cause.token, []).append(need.cause)
        token = self._token_for(position, board, by_token)
        if token is not None:
            plan.annotation = Annotation(token=token)
            plan.causes += by_token.pop(token, ())
            board.wait_for_token(token, True, plan.lanes)
        if needs:
            by_distance = [need for need in needs if need.pipe]
            self._place(board, block, position, plan, by_distance, by_token)
        if effects.pipe:
            board.start_in_pipe(effects, effects.pipe, plan.lanes)
        elif token is not None:
            board.start_with_token(effects, token, plan.lanes)
        return plan

    def _lanes(self, instruction: Instruction, block: ThreadBlock) -> int:
        """It may be skipped if none of these runs. A thread starts with lane 0 running."""
        may_be_idle = block.is_divergent or instruction.channel_offset
        if instruction.no_mask or not (may_be_idle and self._target.has_fused_eus):
            return EVERY_LANE
        return (1 << instruction.exec_size) - 1 << instruction.channel_offset

    def _awaits_every_pipe(self, effects: Effects) -> Dependence | None:
        if effects.writes & CONTROL:
            return Dependence.NAMES_CONTROL
        if effects.writes & ADDRESSES and self._target.pipes:
            return Dependence.WRITES_ADDRESS
        if effects.takes_token and effects.instruction.ends_thread:
            return Dependence.ENDS_THREAD
        return None

    def _token_for(
        self, position: int, board: Board, awaited: Mapping[int, list[Cause]]
    ) -> int | None:
        """Taking a token waits for its last holder, so one that is awaited anyway saves a wait."""
        effects = self._effects[position]
        if not effects.takes_token:
            return None
        if effects.instruction.ends_thread and not self._target.sends_wait_only_with_token:
            return None
        if position not in self._tokens:
            results = (t for t, causes in awaited.items() if _use(causes) is TokenUse.RESULT)
            token = next(results, None)
            self._tokens[position] = self._free_token(board) if token is None else token
        return self._tokens[position]

    def _free_token(self, board: Board) -> int:
        """In rotation, so that its last holder has had the longest time to finish."""
        count = self._target.token_count
        busy = board.busy_tokens
        in_turn = [(self._next_token + step) % count for step in range(count)]
        token = next((each for each in in_turn if each not in busy), in_turn[0])
        self._next_token = token + 1
        return token

    def _place(
        self,
        board: Board,
        block: ThreadBlock,
        position: int,
        plan: _Plan,
        by_distance: Sequence[Need],
        by_token: Mapping[int, list[Cause]],
    ) -> None:
        instruction = self._effects[position].instruction
        syncs = []
        if by_distance:
            distance = self._distance(by_distance)
            board.wait_for_distance(distance.pipe or Pipe.ALL, distance.distance, plan.lanes)
            causes = [need.cause for need in by_distance]
            if both := self._paired(instruction, distance, plan.annotation):
                plan.annotation = both
                plan.causes += causes
            else:
                syncs.append(_Sync(distance, causes))
        left_over: dict[int, list[Cause]] = {}
        # The latest holder comes first: its wait is the one that could not move up.
        for token, causes in reversed([*by_token.items()]):
            wait = Annotation(token=token, token_use=_use(causes))
            is_placed = self._carry(instruction, plan, wait, causes)
            if not (is_placed or self._carry_earlier(block, position, plan.lanes, wait, causes)):
                left_over[token] = causes
            lanes = plan.lanes
            if token in left_over:  # a jump to a `while` passes over its syncs
                lanes = 0 if instruction.opcode is Opcode.WHILE else EVERY_LANE
            board.wait_for_token(token, wait.token_use is TokenUse.RESULT, lanes)
        plan.syncs = [*syncs, *_syncs_for(left_over)] if left_over else syncs

    def _distance(self, needs: Sequence[Need]) -> Annotation:
        """One distance that covers them all. A smaller one is always safe."""
        distance = min(MAX_DISTANCE, *(need.distance for need in needs))
        if not self._target.pipes:
            return Annotation(distance)
        is_one_pipe = len(needs) == 1 and needs[0].cause.dependence is not Dependence.AFTER_CONTROL
        return Annotation(distance, needs[0].pipe if is_one_pipe else Pipe.ALL)

    def _paired(
        self, instruction: Instruction, distance: Annotation, token: Annotation | None
    ) -> Annotation | None:
        """Both as one annotation, if the instruction has room. It may wait for more pipes."""
        if token is None:
            return distance
        is_arithmetic = instruction.opcode.form is not Form.SEND and not instruction.function
        if is_arithmetic and token.token_use is TokenUse.TAKE:
            return None  # work on doubles, on Xe-LPG; iga64 can neither read nor write that pair
        pipes = [distance.pipe, Pipe.ALL]
        if distance.pipe is _pipe_of_sources(instruction):
            pipes.insert(1, None)
        for pipe in pipes:
            both = Annotation(distance.distance, pipe, token.token, token.token_use)
            if has_room_for(both, instruction, self._target):
                return both
        return None

    def _carry(
        self, instruction: Instruction, plan: _Plan, wait: Annotation, causes: list[Cause]
    ) -> bool:
        """Adds a wait for a token to that instruction's plan, if there is room."""
        held = plan.annotation
        if held and held.token is not None:
            return False
        both = self._paired(instruction, held, wait) if held else wait
        if both is None or not has_room_for(both, instruction, self._target):
            return False
        plan.annotation = both
        plan.causes += causes
        return True

    def _carry_earlier(
        self, block: ThreadBlock, position: int, lanes: int, wait: Annotation, causes: list[Cause]
    ) -> bool:
        first = max(block.positions.start, position - _FARTHEST_CARRIER)
        for earlier in reversed(range(first, position)):
            effects = self._effects[earlier]
            plan = self._plans[earlier]
            if effects.takes_token:
                # Messages should all be on their way before the thread waits for any reply.
                if self._tokens[earlier] == wait.token or wait.token_use is TokenUse.RESULT:
                    return False
                continue
            runs_whenever_needed = effects.pipe and not lanes & ~plan.lanes
            if runs_whenever_needed and self._carry(effects.instruction, plan, wait, causes):
                return True
        return False


def _use(causes: Sequence[Cause]) -> TokenUse:
    only_reads = all(each.dependence is Dependence.WRITE_AFTER_READ for each in causes)
    return TokenUse.SOURCES if only_reads else TokenUse.RESULT


def _pipe_of_sources(instruction: Instruction) -> Pipe | None:
    """What a plain `@n` waits for. None where Mesa and Intel's compiler disagree or are silent."""
    types = [source.type for source in instruction.sources]
    if instruction.opcode.form not in (Form.BASIC, Form.TERNARY):
        return None
    if Type.DF in types:
        return Pipe.LONG
    if Type.Q in types or Type.UQ in types:
        return None
    return Pipe.FLOAT if all(each.is_float for each in types) else Pipe.INTEGER


def _syncs_for(by_token: Mapping[int, list[Cause]]) -> Iterator[_Sync]:
    """One for the results, and one for the sources."""
    for use, function in _SET_FUNCTIONS.items():
        tokens = [token for token, causes in by_token.items() if _use(causes) is use]
        causes = [cause for token in tokens for cause in by_token[token]]
        if len(tokens) == 1:
            yield _Sync(Annotation(token=tokens[0], token_use=use), causes)
        elif tokens:
            yield _Sync(None, causes, function, sum(1 << token for token in tokens))
