"""The range of the integers in a buffer that the kernel only reads.

Looking takes a pass over the buffer. That pays where the buffer is small, or where one of its
values decides the indices of a whole loop, as the row starts of a sparse matrix do.
"""

import math
from collections.abc import Collection, Iterator, Mapping

import numpy as np

from backend.abi.arguments import bytes_of
from backend.abi.launch import Launch
from backend.base.provenance import Origin
from backend.bounds.facts import Facts
from backend.bounds.intervals import Interval
from backend.bounds.pointers import TracedAccess
from backend.bounds.ranges import slice_of
from backend.ir.instruction import Space
from backend.ir.opcodes import Opcode
from backend.ir.types import Family
from backend.ir.values import Register

_SMALL_BYTES = 256 << 10
_BYTES_AN_ITEM = 32


def loaded_ranges(
    facts: Facts,
    accesses: Mapping[Origin, TracedAccess],
    doubtful: Collection[TracedAccess],
    launch: Launch,
) -> dict[Register, Interval]:
    """For the loads that the doubtful accesses depend on."""
    constant = dict(_constant_buffers(facts, accesses, launch))
    deepest = max(facts.depth(each.block) for each in doubtful)
    by_buffer: dict[int, Interval] = {}
    ranges: dict[Register, Interval] = {}
    for i in slice_of(facts, (each.offset for each in doubtful)):
        load = accesses.get(i.origin) if i.access and i.access.aligned else None
        if load is None or i.opcode is not Opcode.LOAD or i.type.family is not Family.DWORD:
            continue
        base, *others = load.bases.values()
        if others or not isinstance(base, int) or base not in constant:
            continue
        data = constant[base]
        affordable = _SMALL_BYTES
        if facts.depth(load.block) < deepest:
            affordable += _BYTES_AN_ITEM * math.prod(launch.global_size)
        if base not in by_buffer and data.size <= affordable and data.size % 4 == 0:
            by_buffer[base] = _range_of(data)
        if base in by_buffer:
            ranges |= dict.fromkeys(i.dsts, by_buffer[base])
    return ranges


def _constant_buffers(
    facts: Facts, accesses: Mapping[Origin, TracedAccess], launch: Launch
) -> Iterator[tuple[int, np.ndarray]]:
    buffers = {
        index: bytes_of(argument)
        for index, argument in enumerate(launch.arguments)
        if isinstance(argument, np.ndarray)
    }
    written: set[object] = set()
    for i in facts.function.instructions():
        if i.access and i.opcode is not Opcode.LOAD and i.access.space is Space.GLOBAL:
            written.update(accesses[i.origin].bases.values() if i.origin in accesses else buffers)
    changing = [data for index, data in buffers.items() if index in written]
    for index, data in buffers.items():
        if not any(np.may_share_memory(data, other) for other in changing):
            yield index, data


def _range_of(data: np.ndarray) -> Interval:
    """With 0, which a read out of bounds gives."""
    highest = int(data.view(np.uint32).max(initial=0))
    if highest < 1 << 31:
        return Interval(0, highest)
    signed = data.view(np.int32)
    return Interval(int(signed.min()), int(signed.max(initial=0)))
