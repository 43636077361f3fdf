"""Finds where a pass's code first goes wrong, by watching it beside the code before that pass.

Halving the launch gives one work-group that goes wrong alone. The good code runs it first, and
each work-item's values are recorded, instruction by instruction. The bad code then runs until one
of its work-items sees another value at the instruction that does the same work.
"""

from array import array
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial

import numpy as np

from backend.base.provenance import Origin
from backend.base.wording import counted
from backend.diagnose.gen_watch import GenWatch, SelectionWatch
from backend.diagnose.interpreter.lanes import Choices, bits_dtype, dtype_of
from backend.diagnose.interpreter.threads import Order
from backend.diagnose.outcome import (
    ADDRESS,
    FreeBytes,
    Listener,
    Observation,
    StageResult,
    data_part,
    difference,
    result_part,
)
from backend.diagnose.places import RunPlaces
from backend.diagnose.stages import GenStage, IrStage, Stage
from backend.diagnose.verdict import Evidence, Instruction
from backend.ir import instruction as ir
from backend.ir.function import Function, replacements_of
from backend.ir.opcodes import Opcode
from backend.ir.passes.longs.arithmetic import is_long
from backend.ir.types import Family, Type
from backend.ir.values import Register
from backend.isa import instruction as gen
from backend.isa.operands import RegisterFile, file_of
from backend.select.selection import Selection
from backend.variables.points import ancestry

MAX_RECORDED = 20_000_000  # values; the search ends where the record does
_SAME_WORK = ("split_in_halves", "decode")  # rules that keep each channel's operands
_HALVES = ("result's low half", "result's high half")

Key = tuple[Origin, str]  # an instruction, and a part of it


class _Done(Exception):
    """Ends a watched run early."""


class _Recording:
    def __init__(self) -> None:
        self.values: dict[tuple[Key, int], array[int]] = defaultdict(partial(array, "Q"))
        self.types: dict[Key, Type] = {}
        self.size = 0

    def add(self, seen: Observation) -> None:
        key = seen.origin, seen.part
        self.types[key] = seen.type
        for item, value in zip(seen.items, seen.values, strict=True):
            self.values[key, item].append(value)
        self.size += len(seen.items)
        if self.is_full:
            raise _Done

    def of(self, item: int, origin: Origin, part: str) -> Sequence[int]:
        return self.values.get(((origin, part), item), ())

    @property
    def is_full(self) -> bool:
        return self.size > MAX_RECORDED


def locate(
    good: Stage, bad: Stage, selection: Selection, free: FreeBytes | None
) -> Evidence | None:
    groups = good.inputs.groups
    while len(groups) > 1:
        half = groups[: len(groups) // 2]
        groups = half if difference(good.run(half), bad.run(half), free) else groups[len(half) :]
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
        self._splits_longs = False
        if isinstance(good, IrStage) and isinstance(bad, IrStage):
            self._splits_longs = bool(bad.function.halves) and not good.function.halves
            self._aliases = _replaced_results(good.function, bad.function)
            self._moved = _moved_between_blocks(good.function, bad.function)
            self._merged = _merged_stores(good.function, bad.function)
        self._right_writes = cache(self._find_right_writes)
        self._visits: Counter[tuple[Key, int]] = Counter()
        self._found: Evidence | None = None

    def evidence(self) -> Evidence | None:
        self._places: RunPlaces = self._good.run(self._group).places
        # A value that changes with the compiler's free choices proves nothing.
        self._record = self._recorded(Choices(sets_free_bits=False))
        self._other = self._record
        if isinstance(self._good, IrStage):
            self._other = self._recorded(Choices(sets_free_bits=True, inverts_unspecified=True))
        result = self._watch(self._bad, self._compare, Choices())
        if result is None:
            return self._found
        if result.failure and result.failure.instruction:
            return Evidence(self._bad.cite(result.failure.instruction), result.failure.message)
        return self._missed_write()

    def _recorded(self, choices: Choices) -> _Recording:
        record = _Recording()

        def add(seen: Observation) -> None:
            record.add(seen)
            for number, half in enumerate(_HALVES if self._splits_longs else ()):
                if is_long(seen.type) and seen.part == result_part(0):
                    values = [value >> 32 * number & Family.DWORD.mask for value in seen.values]
                    record.add(seen._replace(part=half, type=Type.UINT32, values=values))

        self._watch(self._good, add, choices)
        return record

    def _watch(self, stage: Stage, listener: Listener, choices: Choices) -> StageResult | None:
        try:
            if isinstance(stage, IrStage):
                return stage.run(self._group, Order.FORWARD, choices, listener)
            if isinstance(self._good, GenStage):
                return stage.run(self._group, partial(GenWatch, listener))
            selected = gen.instructions_of(stage.code.code)
            watch = partial(SelectionWatch, self._selection, selected, listener)
            return stage.run(self._group, watch)
        except _Done:
            return None

    def _key(self, seen: Observation) -> Key:
        origin = seen.origin
        while origin not in self._earlier and origin.rule in _SAME_WORK:
            origin = origin.parents[0]
        return self._aliases.get((origin, seen.part), (origin, seen.part))

    def _compare(self, seen: Observation) -> None:
        if seen.origin in self._merged:
            self._compare_writes(seen)
        elif seen.origin not in self._moved:
            self._compare_visits(seen)

    def _compare_writes(self, seen: Observation) -> None:
        """A store shows its address, and then each of its values in turn."""
        if seen.part == ADDRESS:
            self._next_addresses = seen.values
            return
        addresses = self._next_addresses
        self._next_addresses = [address + seen.type.family.size for address in addresses]
        for item, address, value in zip(seen.items, addresses, seen.values, strict=True):
            wanted, other = (each.get(address) for each in self._right_writes(seen.origin, item))
            if wanted != other or value in (wanted or ()):
                continue
            if not self._record.is_full:
                what = f"it writes {self._shown(seen, value)} to {self._places.describe(address)}"
                right = wanted and self._shown(seen, wanted[0])
                what += f" instead of {right}" if right else ", and should not"
                self._found = Evidence(self._bad.cite(seen.instruction), what, *self._who(item))
            raise _Done

    def _find_right_writes(self, merged: Origin, item: int) -> list[dict[int, list[int]]]:
        return [
            _writes_of(self._merged[merged], partial(record.of, item))
            for record in (self._record, self._other)
        ]

    def _who(self, item: int) -> tuple[tuple[int, ...], int]:
        """Its global id and its lane."""
        return self._places.global_id(self._group.start, item), item % self._places.simd

    def _compare_visits(self, seen: Observation) -> None:
        key = self._key(seen)
        was_reached = key in self._record.types
        if key[0] not in self._earlier or (not was_reached and key[1] != ADDRESS):
            return
        low_bits = seen.type.family.mask & self._record.types.get(key, seen.type).family.mask
        for index, (item, value) in enumerate(zip(seen.items, seen.values, strict=True)):
            count = self._visits[key, item]
            self._visits[key, item] += 1
            wanted = self._record.values[key, item]
            other = self._other.values[key, item]
            if count >= max(len(wanted), len(other)):
                if not self._record.is_full:
                    what = "it gets here, and should not"
                    if count:
                        what = f"it gets here more than the {counted(count, 'time')} that it should"
                    self._found = self._evidence(seen, key, index, what)
                raise _Done
            is_fixed = count < min(len(wanted), len(other)) and wanted[count] == other[count]
            if is_fixed and (value ^ wanted[count]) & low_bits:
                wrong = self._shown(seen, value & low_bits)
                right = self._shown(seen, wanted[count] & low_bits)
                visit = f", on visit {count + 1}" if count else ""
                what = f"its {seen.part} is {wrong} instead of {right}{visit}"
                found = self._evidence(seen, key, index, what)
                writer = seen.writers[index] if seen.writers else None
                self._found = replace(found, writer=self._bad.cite(writer) if writer else None)
                raise _Done

    def _evidence(self, seen: Observation, key: Key, index: int, what: str) -> Evidence:
        item = seen.items[index]
        now = self._bad.cite(seen.instruction)
        before = self._good.cite(self._earlier[key[0]])
        return Evidence(now, what, *self._who(item), None if before.text == now.text else before)

    def _missed_write(self) -> Evidence | None:
        """All that the bad code did was right, so it left something out."""
        replaced = {store.origin for members in self._merged.values() for store in members}
        for (key, item), wanted in self._record.values.items():
            if key[0] in replaced:
                continue
            instruction = self._earlier[key[0]]
            count = self._visits[key, item]
            if key[1] == ADDRESS and count < len(wanted) and _writes(instruction):
                what = f"its write to {self._places.describe(wanted[count])} no longer happens"
                return Evidence(self._good.cite(instruction), what, *self._who(item))
        return None

    def _shown(self, seen: Observation, bits: int) -> str:
        if seen.type is Type.POINTER:
            return self._places.describe(bits)
        if seen.type is Type.BOOL:
            return "true" if bits else "false"
        number = np.array([bits], bits_dtype(seen.type.family)).view(dtype_of(seen.type))[0]
        is_plain = seen.type.is_float or abs(int(number)) < 1 << 24
        return str(number) if is_plain else f"0x{bits:X}"


def _instructions(stage: Stage) -> list[Instruction]:
    if isinstance(stage, IrStage):
        return [*stage.function.instructions()]
    return [*gen.instructions_of(stage.code.code)]


def _writes(instruction: Instruction) -> bool:
    if isinstance(instruction, ir.Instruction):
        return instruction.opcode is not Opcode.LOAD
    if message := instruction.message:
        return message.kind.writes
    return instruction.dst is None or file_of(instruction.dst) is RegisterFile.NULL


def _replaced_results(good: Function, bad: Function) -> dict[Key, Key]:
    """For each result that a rule made anew, the one that it stands for."""
    definitions = bad.definitions()
    replacements = bad.stand_ins[len(good.stand_ins) :]
    aliases = {}
    for old in good.instructions():
        for index, dst in enumerate(old.dsts):
            whole = replacements_of(dst, replacements)[-1]
            parts = {result_part(index): whole}
            if isinstance(whole, Register) and is_long(old.type) and not good.halves:
                parts |= zip(_HALVES, bad.halves.get(whole, ()), strict=False)
            for old_part, part in parts.items():
                value = replacements_of(part, replacements)[-1]
                if not isinstance(value, Register) or (new := definitions.get(value)) is None:
                    continue
                # Rules work on what other rules add, so one pass may rewrite a value several times.
                if new.origin is not old.origin and old.origin in ancestry(new.origin):
                    aliases[new.origin, result_part(new.dsts.index(value))] = old.origin, old_part
    return aliases


def _moved_between_blocks(before: Function, after: Function) -> set[Origin]:
    """Out of a loop or a branch, an instruction rightly runs less often, or in more lanes."""

    def block_ends(function: Function) -> dict[Origin, Origin]:
        return {i.origin: b.terminator.origin for b in function.blocks for i in b.instructions}

    noted = {origin for _, notes in after.notes[len(before.notes) :] for origin in notes}
    old = block_ends(before)
    new = block_ends(after)
    return {
        i.origin
        for i in after.instructions()
        if i.origin in noted and i.origin in after.displaced and not i.has_effect
        if old.get(i.origin) is not new[i.origin]
    }


def _merged_stores(before: Function, after: Function) -> dict[Origin, list[ir.Instruction]]:
    """For each new store, the old ones whose work it does."""
    old = {i.origin: i for i in before.instructions() if i.opcode is Opcode.STORE}
    new = (i.origin for i in after.instructions() if i.opcode is Opcode.STORE)
    return {
        origin: members
        for origin in new
        if origin not in old and (members := [old[each] for each in origin.parents if each in old])
    }


def _writes_of(
    stores: Sequence[ir.Instruction], recorded: Callable[[Origin, str], Sequence[int]]
) -> dict[int, list[int]]:
    """By address, the values that these stores wrote for one work-item."""
    writes = defaultdict(list)
    for store in stores:
        for component in range(len(store.data)):
            addresses = recorded(store.origin, ADDRESS)
            values = recorded(store.origin, data_part(component))
            for address, value in zip(addresses, values, strict=False):
                writes[address + component * store.type.family.size].append(value)
    return writes
