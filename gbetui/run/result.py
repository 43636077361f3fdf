"""The public `Result`."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from backend.base.findings import Finding

if TYPE_CHECKING:
    from backend.sim.observer import Profile
    from gbetui.run.device.run import HardwareRun


@dataclass(frozen=True, kw_only=True)
class Result:
    """What a run gave, besides the buffers that it updated in place."""

    simulated: bool = True  # no device took part
    undefined: bool  # the code breaks a rule, so hardware may give anything
    ending: str = "finished"  # or "step limit", "stopped", "submitted, not executed"
    instructions: int = 0  # that the simulator executed, over all threads
    findings: list[Finding] = field(default_factory=list)  # made during the simulation
    output: str = ""  # of printf
    registers: NDArray[np.uint8] | None = field(default=None, repr=False)  # after bare code
    notes: tuple[str, ...] = ()  # on what could not be checked
    profile: "Profile | None" = field(default=None, repr=False)
    hardware: "HardwareRun | None" = None
