"""Finds where a pass's code first goes wrong, by watching it beside the code before that pass.

Halving the launch gives one work-group that goes wrong alone. The good code runs it first, and
each work-item's values are recorded, instruction by instruction. The bad code then runs until one
of its work-items sees another value at the instruction that does the same work.
"""

from array import array
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial

import numpy as np

from backend.base.provenance import Origin
from backend.diagnose.fusion import stand_in
from backend.diagnose.gen_watch import GenWatch, SelectionWatch
from backend.diagnose.interpreter.lanes import Liberties, bits_dtype, dtype_of
from backend.diagnose.interpreter.run import Order
from backend.diagnose.outcome import Loose, Outcome, difference
from backend.diagnose.places import Places
from backend.diagnose.regrouping import merged_stores, moved_between_blocks, writes_of
from backend.diagnose.sights import ADDRESS, Observer, Sight, result_part
from backend.diagnose.stages import GenStage, IrStage, Stage
from backend.diagnose.verdict import Evidence, Instruction
from backend.ir import instruction as ir
from backend.ir.function import Function
from backend.ir.opcodes import Opcode
from backend.ir.types import Type
from backend.ir.values import Register
from backend.isa import instruction as gen
from backend.select.selection import Selection

MAX_RECORDED = 20_000_000  # values; the search ends where the record does
_SAME_WORK = ("split_in_halves", "decode")  # rules that keep each channel's operands

Key = tuple[Origin, str]  # an instruction, and a part of it


class _Done(Exception):
    """Ends a watched run early."""


@dataclass
class _Record:
    values: dict[tuple[Key, int], "array[int]"] = field(
        default_factory=lambda: defaultdict(partial(array, "Q"))
    )
    types: dict[Key, Type] = field(default_factory=dict)
    size: int = 0

    def add(self, sight: Sight) -> None:
        key = sight.origin, sight.part
        self.types[key] = sight.type
        for item, value in zip(sight.items, sight.values, strict=True):
            self.values[key, item].append(value)
        self.size += len(sight.items)
        if self.is_full:
            raise _Done

    def of(self, item: int, origin: Origin, part: str) -> Sequence[int]:
        return self.values.get(((origin, part), item), ())

    @property
    def is_full(self) -> bool:
        return self.size > MAX_RECORDED


def locate(good: Stage, bad: Stage, selection: Selection, loose: Loose | None) -> Evidence | None:
    groups = good.trial.groups
    while len(groups) > 1:
        half = groups[: len(groups) // 2]
        groups = half if difference(good.run(half), bad.run(half), loose) else groups[len(half) :]
    return _Search(good, bad, selection, groups).evidence()


class _Search:
    def __init__(self, good: Stage, bad: Stage, selection: Selection, group: range) -> None:
        self._good = good
        self._bad = bad
        self._selection = selection
        self._group = group
        self._earlier = {each.origin: each for each in _instructions(good)}
        self._aliases: dict[Key, Key] = {}
        self._moved: set[Origin] = set()
        self._merged: dict[Origin, list[ir.Instruction]] = {}
        if isinstance(good, IrStage) and isinstance(bad, IrStage):
            self._aliases = _replaced_results(good.function, bad.function)
            self._moved = moved_between_blocks(good.function, bad.function)
            self._merged = merged_stores(good.function, bad.function)
        self._right_writes = cache(self._find_right_writes)
        self._seen: Counter[tuple[Key, int]] = Counter()
        self._found: Evidence | None = None

    def evidence(self) -> Evidence | None:
        self._places: Places = self._good.run(self._group).places
        # A value that changes with the compiler's liberties proves nothing.
        self._record = self._other = self._recorded(Liberties(sets_free_bits=False))
        if isinstance(self._good, IrStage):
            self._other = self._recorded(Liberties(sets_free_bits=True, inverts_unspecified=True))
        outcome = self._watch(self._bad, self._compare, Liberties())
        if outcome is None:
            return self._found
        if outcome.failure and outcome.failure.instruction:
            return Evidence(self._bad.cite(outcome.failure.instruction), outcome.failure.message)
        return self._missed_write()

    def _recorded(self, liberties: Liberties) -> _Record:
        record = _Record()
        self._watch(self._good, record.add, liberties)
        return record

    def _watch(self, stage: Stage, observer: Observer, liberties: Liberties) -> Outcome | None:
        try:
            if isinstance(stage, IrStage):
                return stage.run(self._group, Order.FORWARD, liberties, observer)
            if isinstance(self._good, GenStage):
                return stage.run(self._group, partial(GenWatch, observer))
            selected = gen.instructions_of(stage.code.code)
            return stage.run(
                self._group, partial(SelectionWatch, self._selection, selected, observer)
            )
        except _Done:
            return None

    def _key(self, sight: Sight) -> Key:
        origin = sight.origin
        while origin not in self._earlier and origin.rule in _SAME_WORK:
            origin = origin.parents[0]
        return self._aliases.get((origin, sight.part), (origin, sight.part))

    def _compare(self, sight: Sight) -> None:
        if sight.origin in self._merged:
            self._compare_writes(sight)
        elif sight.origin not in self._moved:
            self._compare_visits(sight)

    def _compare_writes(self, sight: Sight) -> None:
        """A store shows its address, and then each of its values in turn."""
        if sight.part == ADDRESS:
            self._next_addresses = sight.values
            return
        addresses = self._next_addresses
        self._next_addresses = [address + sight.type.family.size for address in addresses]
        for item, address, value in zip(sight.items, addresses, sight.values, strict=True):
            wanted, other = (each.get(address) for each in self._right_writes(sight.origin, item))
            if wanted != other or value in (wanted or ()):
                continue
            if not self._record.is_full:
                what = f"it writes {self._shown(sight, value)} to {self._places.describe(address)}"
                what += (
                    f" instead of {self._shown(sight, wanted[0])}" if wanted else ", and should not"
                )
                self._found = Evidence(self._bad.cite(sight.instruction), what, *self._who(item))
            raise _Done

    def _find_right_writes(self, merged: Origin, item: int) -> list[dict[int, list[int]]]:
        return [
            writes_of(self._merged[merged], partial(record.of, item))
            for record in (self._record, self._other)
        ]

    def _who(self, item: int) -> tuple[tuple[int, ...], int]:
        """Its global id and its lane."""
        return self._places.global_id(self._group.start, item), item % self._places.simd

    def _compare_visits(self, sight: Sight) -> None:
        key = self._key(sight)
        was_reached = key in self._record.types
        if key[0] not in self._earlier or (not was_reached and key[1] != ADDRESS):
            return
        low_bits = sight.type.family.mask & self._record.types.get(key, sight.type).family.mask
        for index, (item, value) in enumerate(zip(sight.items, sight.values, strict=True)):
            count = self._seen[key, item]
            self._seen[key, item] += 1
            wanted, other = (each.values[key, item] for each in (self._record, self._other))
            if count >= max(len(wanted), len(other)):
                if not self._record.is_full:
                    times = (
                        f"more than the {_times(count)} that it should"
                        if count
                        else "and should not"
                    )
                    self._found = self._evidence(
                        sight, key, index, f"it gets here{',' * (not count)} {times}"
                    )
                raise _Done
            is_fixed = count < min(len(wanted), len(other)) and wanted[count] == other[count]
            if is_fixed and (value ^ wanted[count]) & low_bits:
                wrong, right = (
                    self._shown(sight, bits & low_bits) for bits in (value, wanted[count])
                )
                what = f"its {sight.part} is {wrong} instead of {right}"
                found = self._evidence(
                    sight, key, index, what + f", on visit {count + 1}" * bool(count)
                )
                writer = sight.writers[index] if sight.writers else None
                self._found = replace(found, writer=self._bad.cite(writer) if writer else None)
                raise _Done

    def _evidence(self, sight: Sight, key: Key, index: int, what: str) -> Evidence:
        item = sight.items[index]
        now = self._bad.cite(sight.instruction)
        before = self._good.cite(self._earlier[key[0]])
        return Evidence(now, what, *self._who(item), None if before.text == now.text else before)

    def _missed_write(self) -> Evidence | None:
        """All that the bad code did was right, so it left something out."""
        replaced = {store.origin for members in self._merged.values() for store in members}
        for (key, item), wanted in self._record.values.items():
            if key[0] in replaced:
                continue
            instruction = self._earlier[key[0]]
            count = self._seen[key, item]
            if key[1] == ADDRESS and count < len(wanted) and _writes(instruction):
                what = f"its write to {self._places.describe(wanted[count])} no longer happens"
                return Evidence(self._good.cite(instruction), what, *self._who(item))
        return None

    def _shown(self, sight: Sight, bits: int) -> str:
        if sight.type is Type.POINTER:
            return self._places.describe(bits)
        if sight.type is Type.BOOL:
            return "true" if bits else "false"
        number = np.array([bits], bits_dtype(sight.type.family)).view(dtype_of(sight.type))[0]
        is_plain = sight.type.is_float or abs(int(number)) < 1 << 24
        return str(number) if is_plain else f"0x{bits:X}"


def _times(count: int) -> str:
    return "1 time" if count == 1 else f"{count:,} times"


def _instructions(stage: Stage) -> list[Instruction]:
    if isinstance(stage, IrStage):
        return [*stage.function.instructions()]
    return [*gen.instructions_of(stage.code.code)]


def _writes(instruction: Instruction) -> bool:
    if isinstance(instruction, ir.Instruction):
        return instruction.opcode is not Opcode.LOAD
    return len(instruction.sources) > 1  # only a send with data has two payloads


def _replaced_results(good: Function, bad: Function) -> dict[Key, Key]:
    """For each result that a rule made anew, the one that it stands for."""
    definitions = bad.definitions()
    replacements = bad.stand_ins[len(good.stand_ins) :]
    aliases = {}
    for old in good.instructions():
        for index, dst in enumerate(old.dsts):
            value = stand_in(dst, replacements, keeps_width=True)
            new = definitions.get(value) if isinstance(value, Register) else None
            if new and isinstance(value, Register) and _is_made_from(new.origin, old.origin):
                aliases[new.origin, result_part(new.dsts.index(value))] = (
                    old.origin,
                    result_part(index),
                )
    return aliases


def _is_made_from(origin: Origin, ancestor: Origin) -> bool:
    """Rules work on what other rules add, so one pass may take several steps."""
    while origin.parents and origin.parents[0] is not ancestor:
        origin = origin.parents[0]
    return bool(origin.parents)
