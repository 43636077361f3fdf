"""The device's part of a result."""

from dataclasses import dataclass, field

from backend.base.errors import Error
from backend.device.records import Device
from gbetui.run.buffers import Buffer
from gbetui.run.comparison import Comparison

NOT_EXECUTED = "submitted, not executed"
CAPTURE_NOTE = "the driver is in capture mode: it wrote the submission to a file, and no GPU ran it"
UNCOMPARED_NOTE = "the simulator did not finish, so there is nothing to compare with"
_CODES = {
    "gbetui": "gbetui's binary",
    "ocloc": "ocloc's machine code",
    "file": "the file's machine code",
    "driver": "reference run of the driver's own code",
}
OUTPUT_VERDICTS = {
    "identical": "identical",
    "reordered": "the same lines, in another order",
    "different": "differs from the simulator's",
}


@dataclass(frozen=True, kw_only=True)
class HardwareRun:
    device: Device
    author: str  # of the machine code: a key of _CODES
    target: str  # of the code that was simulated, and sent unless this is a reference run
    risks: list[str]  # why the code is sent only by force
    simulator_error: Error | None = field(repr=False)  # why it could not run the code
    simulator_ending: str = field(repr=False)
    simulator_output: str = field(repr=False)
    sent: bool = False
    executed: bool = False  # a driver in capture mode executes nothing
    seconds: float | None = None
    buffers: dict[str, Buffer] = field(default_factory=dict, repr=False)
    comparisons: dict[str, Comparison] = field(default_factory=dict)
    output: str = ""  # of printf
    output_verdict: str | None = None  # None if neither side printed anything
    compared: bool = False

    @property
    def reference(self) -> bool:
        """Whether the driver compiled the source, so that none of our code ran there."""
        return self.author == "driver"

    @property
    def agrees(self) -> bool:
        """False also if there was nothing to compare."""
        verdicts = [self.output_verdict, *(each.verdict for each in self.comparisons.values())]
        return self.compared and "different" not in verdicts

    @property
    def ending(self) -> str:
        if not self.sent:
            return "not sent"
        return "finished" if self.executed else NOT_EXECUTED

    @property
    def code(self) -> str:
        return _CODES[self.author]

    @property
    def headline(self) -> str:
        if not self.executed:
            return NOT_EXECUTED
        verdict = "agrees with" if self.agrees else "differs from"
        took = "ran" if self.seconds is None else f"ran in {_duration(self.seconds)}"
        return f"{took}, and {verdict} the simulator" if self.compared else took

    @property
    def notes(self) -> list[str]:
        if not self.executed:
            return [CAPTURE_NOTE]
        return [] if self.compared else [UNCOMPARED_NOTE]


def _duration(seconds: float) -> str:
    if seconds >= 1:
        return f"{seconds:.1f} s"
    return f"{seconds * 1e3:.1f} ms" if seconds >= 1e-3 else f"{seconds * 1e6:.1f} µs"
