"""What a run leaves behind, and how two runs differ."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from backend.diagnose.places import Numbers, Places
from backend.ir import instruction as ir
from backend.isa import instruction as gen
from backend.sim.printf import read_printout

_NAN = re.compile(r" *[-+]?nan *", re.IGNORECASE)  # its sign is not defined

Loose = Mapping[int, Numbers]  # by parameter, the bytes that are free to differ


class Stopped(Exception):
    """The user asked for it."""


class Failure(Exception):
    """A run cannot go on, or what it did is undefined."""

    def __init__(
        self,
        message: str,
        instruction: ir.Instruction | gen.Instruction | None = None,
        *,
        is_endless: bool = False,
    ) -> None:
        super().__init__(message)
        self.message = message
        self.instruction = instruction
        self.is_endless = is_endless


@dataclass(slots=True)
class Outcome:
    places: Places  # with the buffers as the run left them
    failure: Failure | None
    steps: int = 0
    sharer: ir.Instruction | None = None  # the first to share a written byte among work-items

    def prints(self) -> Counter[str]:
        """OpenCL leaves open in what order work-items print, and so what a full buffer loses."""
        buffer = self.places.dispatch.printf_buffer
        if buffer and buffer.data.view(np.uint32)[0] > buffer.data.size:
            return Counter(["more than the buffer holds"])
        records = read_printout(self.places.dispatch, self.places.segments).records
        return Counter(_NAN.sub("nan", record) for record in records)


def differing_bytes(one: Outcome, other: Outcome) -> Loose:
    return {
        index: buffer.view(np.uint8) != other.places.buffers[index].view(np.uint8)
        for index, buffer in one.places.buffers.items()
    }


def difference(wanted: Outcome, got: Outcome, loose: Loose | None = None) -> str | None:
    """The first one, in words."""
    if got.failure:
        return got.failure.message
    for index, differs in differing_bytes(wanted, got).items():
        differs = differs & ~loose[index] if loose else differs
        if differs.any():
            right = wanted.places.buffers[index]
            wrong = got.places.buffers[index]
            elements = np.flatnonzero(differs.reshape(right.size, -1).any(axis=1))
            first = int(elements[0])
            more = elements.size - 1
            place = got.places.describe(got.places.buffer_addresses[index] + first * right.itemsize)
            others = f", and {more:,} more {'differ' if more > 1 else 'differs'}" * bool(more)
            return f"{place} is {wrong[first]!s} instead of {right[first]!s}{others}"
    right_prints = wanted.prints()
    wrong_prints = got.prints()
    for extra in wrong_prints - right_prints:
        return (
            f"it prints {extra!r:.80} too often"
            if right_prints[extra]
            else f"it prints {extra!r:.80}"
        )
    for missing in right_prints - wrong_prints:
        return f"it does not print {missing!r:.80}"
    return None
