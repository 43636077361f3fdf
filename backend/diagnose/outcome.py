"""What a run shows of each instruction, what it leaves behind, and how two runs differ."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from backend.base.provenance import Origin
from backend.diagnose.places import Numbers, RunPlaces
from backend.diagnose.verdict import Instruction
from backend.ir import instruction as ir
from backend.ir.types import Type, integer
from backend.ir.values import Value
from backend.isa import instruction as gen
from backend.sim.printf import read_printout

_NAN = re.compile(r" *[-+]?nan *", re.IGNORECASE)  # its sign is not defined

FreeBytes = Mapping[int, Numbers]  # by parameter, the bytes that are free to differ
# The parts of an instruction, as a verdict names them.
ADDRESS = "address"
PREDICATE = "predicate"
FLAG = "flag"


class Stopped(Exception):
    """The user has stopped the search."""


class Failure(Exception):
    """A run cannot go on, or what it did is undefined."""

    def __init__(
        self, message: str, instruction: Instruction | None = None, *, is_endless: bool = False
    ) -> None:
        super().__init__(message)
        self.message = message
        self.instruction = instruction
        self.is_endless = is_endless


@dataclass(slots=True)
class StageResult:
    places: RunPlaces  # with the buffers as the run left them
    failure: Failure | None
    executed: int = 0
    sharer: ir.Instruction | None = None  # the first to share a written byte among work-items

    def prints(self) -> Counter[str]:
        """OpenCL leaves open in what order work-items print, and so what a full buffer loses."""
        buffer = self.places.dispatch.printf_buffer
        if buffer and buffer.data.view(np.uint32)[0] > buffer.data.size:
            return Counter(["more than the buffer holds"])
        records = read_printout(self.places.dispatch, self.places.segments).records
        return Counter(_NAN.sub("nan", record) for record in records)


def differing_bytes(one: StageResult, other: StageResult) -> FreeBytes:
    return {
        index: buffer.view(np.uint8) != other.places.buffers[index].view(np.uint8)
        for index, buffer in one.places.buffers.items()
    }


def difference(wanted: StageResult, got: StageResult, free: FreeBytes | None = None) -> str | None:
    """The first difference between the two runs, in words."""
    if got.failure:
        return got.failure.message
    for index, differs in differing_bytes(wanted, got).items():
        differs = differs & ~free[index] if free else differs
        if differs.any():
            right = wanted.places.buffers[index]
            wrong = got.places.buffers[index]
            elements = np.flatnonzero(differs.reshape(right.size, -1).any(axis=1))
            first = int(elements[0])
            more = elements.size - 1
            place = got.places.describe(got.places.buffer_addresses[index] + first * right.itemsize)
            verb = "differ" if more > 1 else "differs"
            others = f", and {more:,} more {verb}" if more else ""
            return f"{place} is {wrong[first]!s} instead of {right[first]!s}{others}"
    right_prints = wanted.prints()
    wrong_prints = got.prints()
    for extra in wrong_prints - right_prints:
        return f"it prints {extra!r:.80}" + (" too often" if right_prints[extra] else "")
    for missing in right_prints - wrong_prints:
        return f"it does not print {missing!r:.80}"
    return None


def source_part(index: int) -> str:
    return f"source {index}"


def result_part(index: int) -> str:
    return f"result {index}" if index else "result"


def data_part(index: int) -> str:
    return f"data {index}" if index else "data"


def type_of(value: Value, usual: Type) -> Type:
    """How to show an operand: in the usual type if that has its size, and else as an integer."""
    return usual if usual.family is value.family else integer(value.family)


class Observation(NamedTuple):
    """The values that an instruction's lanes read or make, in one part of it."""

    instruction: Instruction
    origin: Origin  # of the instruction whose work this is; maybe one of the pass before
    part: str
    type: Type
    items: Sequence[int]  # each lane's number within the work-group
    values: Sequence[int]  # their bits
    writers: Sequence[gen.Instruction | None] = ()  # of a Gen register that is read


Listener = Callable[[Observation], None]
