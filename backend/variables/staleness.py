"""Drops the records that do not describe a variable as it is on the line in hand.

LLVM deletes the records of a branch that it removes, and does not end the earlier ones. It also
moves statements past assignments. So a record is trusted only if the version that the optimised
code has reached is one that the source has on that line; see `frontend/versions.py`.
"""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import pairwise

from backend.base.errors import Location
from backend.frontend.llvm.syntax import Statement
from backend.frontend.versions import SHADOW, UNDECLARED, WITNESS, Versions, key_of
from backend.variables.bindings import Binding, Bindings, DebugRecord, Instance, Position, Visible
from backend.variables.debug_info import DebugInfo
from backend.variables.rewrites import Rewrites

_LOST = -1  # the version after a shadow's record that LLVM has emptied
_CHOOSING_INTRINSICS = ("llvm.smax", "llvm.smin", "llvm.umax", "llvm.umin", "llvm.abs")


class RecordFilter:
    def __init__(self, info: DebugInfo, bindings: Bindings) -> None:
        self._info = info
        self._metadata = info.module.metadata
        self._bindings = bindings
        self._statements: dict[object, Statement] = {s.result: s for s in info.kernel.statements()}
        # Shadows and witnesses, by their scopes and names.
        self._companions = {self._identity(each): each for each in bindings.records}
        self._on_entry = cache(self._solve)
        self._rewrites = info.flow and Rewrites(info, bindings, info.flow)

    def versions_of(self, visible: Visible) -> Versions | None:
        key = key_of(self._metadata, visible.instance.variable)
        return (self._info.versions or {}).get(key)

    def trusted(
        self, visible: Visible, shown: Location | None, places: Sequence[Position]
    ) -> Binding:
        """What holds at all of those places. `shown` is where the user is told the code is."""
        binding = self._bindings.binding_at(visible.instance, places)
        if self._info.versions is None:
            return binding
        versions = self.versions_of(visible)
        if versions is None:
            return _emptied(binding, keeps_memory=True)
        possible = versions.at(shown)
        if possible and possible <= versions.unset:
            return None
        shadow = self._companion(visible.instance, SHADOW)
        own = self._metadata.location(visible.location)
        is_elsewhere = own is None or shown is None or own.line != shown.line
        if shadow is None or is_elsewhere:
            is_set = versions.is_parameter or possible <= versions.assignments.keys()
            is_constant = is_set and not versions.is_reassigned
            if is_constant:
                return self._intact(binding or (), frozenset(versions.assignments))
            return _emptied(binding, keeps_memory=not shadow)
        reached = [self._reached(shadow, place) for place in places]
        current = []
        for record in binding or ():
            is_current = all(self._is_among(record, versions, possible, n) for n in reached)
            if record.is_address:  # memory keeps up without records, if the stores are still there
                is_current |= _LOST in reached[0]
                is_current &= not self._misses_store(visible, versions, places[0], own)
            else:
                is_current = is_current and not (
                    self._misses_assignment(record, visible, versions, reached[0])
                    or self._is_rewritten(record, visible, versions, reached[0])
                    or self._is_replaced_choice(record, visible, versions, reached[0])
                    or self._is_of_earlier_round(record, visible, versions, places[0])
                )
            current.append(record if is_current else record._replace(operands=()))
        is_unset = all(each <= versions.unset for each in reached)
        if is_unset and possible & versions.unset:
            return None
        return self._intact(current, frozenset[int]().union(*reached))

    def _intact(self, records: Sequence[DebugRecord], versions: frozenset[int]) -> Binding:
        """Empties those whose value LLVM has changed."""
        rewrites = self._rewrites
        return tuple(
            each._replace(operands=())
            if rewrites and not rewrites.is_intact(each, versions)
            else each
            for each in records
        )

    def _identity(self, instance: Instance) -> tuple[str, str, str]:
        name = key_of(self._metadata, instance.variable).name
        return instance.call, self._metadata.fields(instance.variable).get("scope", ""), name

    def _companion(self, instance: Instance, suffix: str) -> Instance | None:
        call, scope, name = self._identity(instance)
        return self._companions.get((call, scope, name + suffix))

    def _is_among(
        self, record: DebugRecord, versions: Versions, possible: set[int], reached: frozenset[int]
    ) -> bool:
        if reached <= possible or any(_is_merge_of(each, reached, versions) for each in possible):
            return True
        # A rotated loop may have lost records at its start, but its phi has the round's value.
        merges = {versions.rounds.get(each, each) for each in possible} & versions.merges.keys()
        is_at_merge = not merges.isdisjoint(reached)
        return is_at_merge and self._is_made_by(record, "phi")

    def _misses_assignment(
        self, record: DebugRecord, visible: Visible, versions: Versions, reached: frozenset[int]
    ) -> bool:
        """Whether LLVM has dropped the records of one that the value should take account of."""
        if self._is_made_by(record, "phi", "select"):
            return False
        sources = set(versions.assignments)
        if not versions.has_parts:
            sources = set().union(*map(versions.sources, reached))
        return not all(self._companion(visible.instance, f"{WITNESS}{n}") for n in sources)

    def _is_rewritten(
        self, record: DebugRecord, visible: Visible, versions: Versions, reached: frozenset[int]
    ) -> bool:
        """LLVM may fold an operation into a phi, and leave the record on the new one.

        Then none of its choices is the value that the variable has on that way in.
        """
        phi = self._statements.get(record.operands[0].value) if record.operands else None
        is_merged = versions.has_parts or not versions.merges.keys().isdisjoint(reached)
        if not (phi and phi.opcode == "phi" and is_merged) or record.expression:
            return False
        verdicts = []
        for label, choice in zip(phi.labels, phi.operands, strict=True):
            end = Position(label, len(self._info.kernel.blocks[label]))
            for old in self._bindings.binding_at(visible.instance, [end]) or ():
                if old.bits == record.bits and len(old.operands) == 1 and not old.expression:
                    verdicts.append(old.operands[0].value == choice.value)
        return bool(verdicts) and not any(verdicts)

    def _is_replaced_choice(
        self, record: DebugRecord, visible: Visible, versions: Versions, reached: frozenset[int]
    ) -> bool:
        """LLVM may put a constant for a phi's choice, if that has the same bits where they count.

        The phi's record for that way in then follows the record of the real value.
        """
        if not _is_constant(record) or versions.merges.keys().isdisjoint(reached):
            return False
        for own in self._bindings.records[visible.instance].values():
            same_part = [each for _, each in own if each.bits == record.bits]
            for old, new in pairwise(same_part):
                if new == record and old.operands and not _is_constant(old):
                    return True
        return False

    def _is_of_earlier_round(
        self, record: DebugRecord, visible: Visible, versions: Versions, place: Position
    ) -> bool:
        """In an unrolled loop, a round's records may have gone with its empty first block.

        An earlier copy of the same statement then has the same record.
        """
        own = self._bindings.records[visible.instance].get(place.block, ())
        if not versions.rounds or any(index <= place.statement for index, _ in own):
            return False
        shadow = self._companion(visible.instance, SHADOW)
        assert shadow
        if versions.rounds.keys().isdisjoint(self._reached(shadow, place)):
            return False
        earlier = (
            self._bindings.binding_at(visible.instance, [each]) for each in self._copies(place)
        )
        return not self._is_made_by(record, "phi") and any(
            record in (each or ()) for each in earlier
        )

    def _copies(self, place: Position) -> Iterator[Position]:
        """Of the statement there, in other blocks that lead to its own."""
        blocks = self._info.kernel.blocks
        own = blocks[place.block][min(place.statement, len(blocks[place.block]) - 1)]
        for name in self._bindings.blocks_before(place.block) - {place.block}:
            for index, other in enumerate(blocks[name] if own.origin.location else ()):
                if (other.opcode, other.debug_location) == (own.opcode, own.debug_location):
                    yield Position(name, index)

    def _misses_store(
        self, visible: Visible, versions: Versions, place: Position, here: Location | None
    ) -> bool:
        """Whether an assignment may have come before, whose store LLVM has dropped or put off."""
        earlier = self._bindings.blocks_before(place.block)
        claimed = set()  # the statements that an assignment has been found to have become
        for version, line in versions.assignments.items():
            witness = self._companion(visible.instance, f"{WITNESS}{version}")
            if witness is None and here and line <= here.line:
                return True
            for block, index in self._places_of(witness) if witness else ():
                statements = self._info.kernel.blocks[block]
                is_past = block in earlier or (block == place.block and index <= place.statement)
                # A call of memset or memcpy may stand for several stores.
                if not is_past or any(each.callee.startswith("llvm.mem") for each in statements):
                    continue
                last = statements[index - 1]
                is_on_line = self._line_in(visible.instance.call, last) in (line, 0)
                if not (index and _writes_memory(last) and is_on_line) or last in claimed:
                    return True
                claimed.add(last)
        return False

    def _places_of(self, witness: Instance) -> set[Position]:
        by_block = self._bindings.records[witness].items()
        return {Position(name, n) for name, own in by_block for n, each in own if each.operands}

    def _line_in(self, call: str, statement: Statement) -> int:
        """Its line in the function that was inlined at `call`, or 0."""
        location = statement.debug_location
        while location and (outer := self._metadata.fields(location).get("inlinedAt", "")) != call:
            location = outer
        return int(self._metadata.fields(location).get("line", 0))

    def _is_made_by(self, record: DebugRecord, *opcodes: str) -> bool:
        makers = filter(None, (self._statements.get(each.value) for each in record.operands))
        return any(_kind(maker) in opcodes for maker in makers)

    def _reached(self, shadow: Instance, place: Position) -> frozenset[int]:
        """The versions that may have been the last, on the ways to that place."""
        return self._after(shadow, place, self._on_entry(shadow)[place.block])

    def _after(self, shadow: Instance, place: Position, found: frozenset[int]) -> frozenset[int]:
        for index, record in self._bindings.records[shadow].get(place.block, ()):
            if index <= place.statement:
                found = frozenset({_version_of(record)})
        return found

    def _solve(self, shadow: Instance) -> dict[str, frozenset[int]]:
        blocks = self._info.kernel.blocks
        on_entry = dict.fromkeys(blocks, frozenset[int]())
        pending = [next(iter(blocks))]
        on_entry[pending[0]] = frozenset({UNDECLARED})
        while pending:
            name = pending.pop()
            found = self._after(shadow, Position(name, len(blocks[name])), on_entry[name])
            for successor in blocks[name][-1].labels:
                if not found <= on_entry[successor]:
                    on_entry[successor] |= found
                    pending.append(successor)
        return on_entry


def _is_merge_of(version: int, reached: frozenset[int], versions: Versions) -> bool:
    """Whether just those versions meet in it, so that the optimised code has kept every way in."""
    seen = {version}
    pending = [version]
    while pending:
        merge = pending.pop()
        if merge not in versions.merges:
            return False
        arriving = versions.merges[merge] - seen
        seen |= arriving
        pending += arriving - reached
    return reached <= seen


def _emptied(binding: Binding, keeps_memory: bool) -> Binding:
    return tuple(
        each if each.is_address and keeps_memory else each._replace(operands=())
        for each in binding or ()
    )


def _is_constant(record: DebugRecord) -> bool:
    return bool(record.operands) and all(isinstance(each.value, int) for each in record.operands)


def _version_of(record: DebugRecord) -> int:
    value = record.operands[0].value if record.operands else None
    return value if isinstance(value, int) else _LOST


def _kind(statement: Statement) -> str:
    return "select" if statement.callee.startswith(_CHOOSING_INTRINSICS) else statement.opcode


def _writes_memory(statement: Statement) -> bool:
    is_call = statement.opcode == "call" and not statement.callee.startswith("llvm.lifetime")
    return is_call or statement.opcode == "store"
