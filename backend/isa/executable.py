"""Gen code together with all that it takes to run it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from backend.abi.interface import DataPointer, KernelInterface, Segment
from backend.isa.instruction import Code, Label
from backend.isa.targets import Target

if TYPE_CHECKING:  # opening a file needs neither, nor numpy
    from backend.abi.launch import KernelLaunch
    from backend.isa.bounds import BoundsChecks

# In compiled code from Xe-HPG on: where a thread starts whose local ids the hardware made.
SECOND_ENTRY = Label("IDS_LOADED")


@dataclass(frozen=True)
class Executable:
    """`interface` is None for bare code, which runs as one thread on registers of the user's."""

    code: Code
    interface: KernelInterface | None = None
    segments: Mapping[Segment, bytes] = field(default_factory=dict)
    pointers: tuple[DataPointer, ...] = ()
    # If the code was compiled here: the simulator's checks for a launch and its step limit.
    plan_checks: "Callable[[KernelLaunch, int], BoundsChecks] | None" = field(
        default=None, compare=False
    )
    target: Target = field(kw_only=True)
