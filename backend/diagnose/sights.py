"""What a watched run shows of each instruction: the values that its lanes read and make."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from backend.base.provenance import Origin
from backend.ir import instruction as ir
from backend.ir.types import Type
from backend.isa import instruction as gen

# The parts of an instruction, as a verdict names them.
ADDRESS = "address"
PREDICATE = "predicate"
FLAG = "flag"


def source_part(index: int) -> str:
    return f"source {index}"


def result_part(index: int) -> str:
    return f"result {index}" if index else "result"


def data_part(index: int) -> str:
    return f"data {index}" if index else "data"


class Sight(NamedTuple):
    instruction: ir.Instruction | gen.Instruction
    origin: Origin  # of the instruction whose work this is; maybe one of the pass before
    part: str
    type: Type
    items: Sequence[int]  # each lane's number within the work-group
    values: Sequence[int]  # their bits
    writers: Sequence[gen.Instruction | None] = ()  # of a Gen register that is read


Observer = Callable[[Sight], None]
