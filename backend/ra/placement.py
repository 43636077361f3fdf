"""The allocator's result: who lives where, and when."""

from dataclasses import dataclass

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
