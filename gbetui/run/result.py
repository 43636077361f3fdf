"""The public `Result`."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from backend.base.errors import Finding, Location
from backend.base.wording import counted
from gbetui.run.buffers import Buffer
from gbetui.run.launch import Launch

if TYPE_CHECKING:
    from backend.sim.counter import Recording
    from gbetui.run.device.result import HardwareRun
    from gbetui.run.profile.data import Profile


@dataclass(frozen=True, kw_only=True)
class Result:
    """What a run gave. If a device took part, `ending` and `output` are the device's."""

    simulated: bool = True  # no device took part
    undefined: bool  # the code breaks a rule, so hardware may give anything
    ending: str = "finished"  # or "step limit", "stopped", "not sent", "submitted, not executed"
    instructions: int = 0  # that the simulator executed, over all threads
    findings: list[Finding] = field(default_factory=list)  # made during the simulation
    output: str = ""  # of printf
    registers: NDArray[np.uint8] | None = field(default=None, repr=False)  # after bare code
    notes: tuple[str, ...] = ()  # on the inference, and on what could not be checked
    profile: "Profile | None" = field(default=None, repr=False)
    hardware: "HardwareRun | None" = None

    # Where a thread was when the simulation was cut short.
    stopped_at: Location | None = field(default=None, repr=False, compare=False)

    # Until the profile is made from it. A search for sizes discards most of its runs.
    recording: "Recording | None" = field(default=None, repr=False, compare=False)

    # The launch's `unset` after a run with checks, for a program that launches again.
    unset: Mapping[int, NDArray[np.bool_]] = field(default_factory=dict, repr=False, compare=False)

    # Both are empty after a run in place, so that a result does not keep the arrays alive.
    launch: Launch = field(default_factory=Launch, repr=False, compare=False)  # before the run
    buffers: list[Buffer] = field(default_factory=list, repr=False, compare=False)  # simulated

    @property
    def simulation(self) -> "Result | None":
        """The simulator's part alone. None if it could not run the code."""
        hardware = self.hardware
        if hardware is None:
            return self
        if hardware.simulator_error:
            return None
        ending = hardware.simulator_ending
        output = hardware.simulator_output
        return replace(self, simulated=True, ending=ending, output=output, hardware=None)

    @property
    def headline(self) -> str:
        executed = counted(self.instructions, "instruction")
        endings = {"finished": "", "step limit": ", then stopped at the step limit"}
        return f"simulated {executed}{endings.get(self.ending, ', then stopped')}"
