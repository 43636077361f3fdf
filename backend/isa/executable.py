"""Gen code together with all that it takes to run it."""

from collections.abc import Mapping

from backend.abi.interface import DataPointer, KernelInterface, Segment
from backend.base.fast_dataclasses import dataclass, field
from backend.isa.instruction import Code


@dataclass(frozen=True)
class Executable:
    """`interface` is None for bare code, which runs as one thread on registers of the user's."""

    code: Code
    interface: KernelInterface | None = None
    segments: Mapping[Segment, bytes] = field(default_factory=dict)
    pointers: tuple[DataPointer, ...] = ()
