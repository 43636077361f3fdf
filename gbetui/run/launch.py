"""All that a run starts from."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from backend.abi.copies import with_copied_buffers
from backend.abi.launch import KernelLaunch
from gbetui.run.spec import LaunchSpec

if TYPE_CHECKING:
    from gbetui.run.inference.guess import Inference


@dataclass(frozen=True)
class Launch:
    """A program that owns its buffers makes one directly. `resolve` makes one from a spec."""

    kernel: KernelLaunch | None = None  # the range and the arguments
    registers: bytes | None = None  # what bare code has instead
    step_limit: int | None = None
    in_place: bool = False  # a run updates the buffers; otherwise it works on copies

    # Of one that was resolved
    given: LaunchSpec = field(default_factory=LaunchSpec)  # with what the launch file adds
    inferred: LaunchSpec = field(default_factory=LaunchSpec)  # the rest
    file: str | None = None  # the launch file
    inference: "Inference | None" = None  # until a run has tested its guesses

    @property
    def spec(self) -> LaunchSpec:
        """With nothing left out."""
        return self.given.over(self.inferred)

    def copy(self) -> "Launch":
        """With buffers of its own. Only a program's read-only arrays stay read-only."""
        kernel = self.kernel and with_copied_buffers(self.kernel, writable=not self.in_place)
        return replace(self, kernel=kernel)
