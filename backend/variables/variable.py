"""A source variable at one instruction, and how to read its lanes."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from backend.abi.signature import Member, subscript
from backend.variables import formulas
from backend.variables.formulas import Area, Formula, RegisterBytes
from backend.variables.notes import IN_MEMORY, LOW_HALF, OPTIMISED_AWAY, SPILLED

MAX_ELEMENTS = 256  # of an array that lives in registers


@dataclass(frozen=True, slots=True)
class SourceVariable:
    """A variable, or a member of one. It has formulas, a private offset, or only a note."""

    name: str
    function: str
    type_name: str
    dtype: str = ""  # of one element, such as "f4"
    length: int | None = None  # None for a scalar
    elements: tuple[Formula, ...] = ()
    private_offset: int | None = None  # into the work-item's private memory
    note: str = ""
    shape: tuple[int, ...] = ()  # of an array

    def values(
        self,
        lanes: int,
        storage_bytes: Callable[[RegisterBytes], bytes],
        private_memory: Callable[[int], bytes],
    ) -> NDArray[Any] | None:
        """A row for each lane. Only the rows of active lanes mean anything.

        `storage_bytes` gives the virtual register, or the whole area.
        """
        if not self.dtype:
            return None
        size = np.dtype(self.dtype).itemsize

        def fetch(lane: int, storage: RegisterBytes) -> int:
            start = storage.offset + lane * storage.pitch
            data = storage_bytes(storage)[start : start + storage.size]
            return int.from_bytes(data, "little")

        def row(lane: int) -> bytes:
            if self.private_offset is not None:
                length = size * (self.length or 1)
                return private_memory(lane)[self.private_offset :][:length].ljust(length, b"\0")
            numbers = (each.number(partial(fetch, lane)) for each in self.elements)
            return b"".join(number.to_bytes(size, "little") for number in numbers)

        values = np.frombuffer(b"".join(map(row, range(lanes))), self.dtype)
        return values if self.length is None else values.reshape(lanes, -1)


def variables_of(
    name: str,
    function: str,
    member: Member,
    pieces: Sequence[tuple[int, Formula]],
    in_memory: Sequence[tuple[range, int]],
) -> Iterator[SourceVariable]:
    """`pieces` are by their first bit in the variable, and `in_memory` has offsets by bits."""
    length = member.length or 1
    bits = 8 * member.size
    start = 8 * member.offset
    name = name + member.path
    dtype = member.dtype
    described = partial(SourceVariable, name, function, member.type_name, shape=member.shape)
    for span, offset in in_memory:
        if start in span and start + length * bits - 1 in span:
            offset += (start - span.start) // 8
            yield described(dtype, member.length, private_offset=offset, note=IN_MEMORY)
            return

    def element(first: int) -> Formula | None:
        holders = ((at, each) for at, each in pieces if at <= first < at + each.width)
        return next((formulas.part_of(each, first - at, bits) for at, each in holders), None)

    found = [element(start + n * bits) for n in range(min(length, MAX_ELEMENTS))]
    whole = {n: each for n, each in enumerate(found) if each and each.is_whole}
    if len(whole) == length:
        yield described(dtype, member.length, tuple(whole.values()), note=_note(whole.values()))
    elif member.length is None and member.kind != "f" and found[0] and found[0].known >= 32:
        low_half = formulas.resized(found[0], 32)
        yield described(f"{member.kind}4", None, (low_half,), note=LOW_HALF)
    else:
        yield described(note=f"partly {OPTIMISED_AWAY}" if whole else OPTIMISED_AWAY)
        for n, formula in whole.items():
            part = name + subscript(n, member.length, member.shape)
            yield SourceVariable(part, function, "", dtype, None, (formula,), note=_note([formula]))


def storages_of(elements: Iterable[Formula]) -> list[RegisterBytes]:
    """What the formulas read. Of a choice, it is the condition and one side."""
    found = []

    def fetch(storage: RegisterBytes) -> int:
        found.append(storage)
        return 0

    for formula in elements:
        formula.evaluate(fetch)
    return found


def _note(elements: Iterable[Formula]) -> str:
    return SPILLED if any(each.area is Area.SCRATCH for each in storages_of(elements)) else ""
