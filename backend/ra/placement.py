"""The allocator's result: who lives where, and when."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from backend.isa.instruction import Code, instructions_of
from backend.isa.operands import VirtualRegister


@dataclass(frozen=True, slots=True)
class Placement:
    """`first` and `last` are inclusive positions among the allocated code's instructions."""

    name: str  # the virtual register's, without its `%`
    address: int  # bytes into the GRF file
    size: int
    first: int
    last: int
    is_payload: bool = False
    register: VirtualRegister | None = None


def after_insertions(
    placements: Sequence[Placement], before: Code, after: Code
) -> tuple[Placement, ...]:
    """The same lifetimes, in code that has gained instructions and lost none."""
    old = instructions_of(before)
    new = instructions_of(after)
    if len(old) == len(new):
        return tuple(placements)
    remaining = enumerate(new)
    positions = [next(at for at, each in remaining if each.origin is i.origin) for i in old]
    return tuple(
        replace(
            each,
            first=0 if each.is_payload and not each.first else positions[each.first],
            last=positions[each.last],
        )
        for each in placements
    )
