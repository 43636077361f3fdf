"""Sending a rehearsed launch to a device, and what came of it."""

from dataclasses import dataclass, field

import numpy as np

from backend.device.process import Driver
from backend.device.records import Device, Source
from backend.device.submission import Buffers
from gbetui.run.device.comparison import Comparison, compare
from gbetui.run.device.programs import author_of, require_kernel
from gbetui.run.device.rehearsal import Rehearsal
from gbetui.run.device.settings import HardwareSettings
from gbetui.run.run import Buffer

NOT_EXECUTED = "submitted, not executed"
CAPTURE_NOTE = "the driver is in capture mode: it wrote the submission to a file, and no GPU ran it"
UNCOMPARED_NOTE = "the simulator did not finish, so there is nothing to compare with"
HANG_WARNING = "this code can hang the GPU"
_CODES = {
    "gbetui": "gbetui's binary",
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
    executed: bool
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
        return [CAPTURE_NOTE] if not self.executed else [] if self.compared else [UNCOMPARED_NOTE]


def send(
    driver: Driver,
    device: Device,
    program: bytes | Source,
    rehearsal: Rehearsal,
    settings: HardwareSettings,
) -> HardwareRun:
    """The rehearsal's buffers stay as they are. Its risks are the caller's to weigh."""
    interface = require_kernel(rehearsal.unit)
    launch = rehearsal.launch
    buffers = Buffers(interface, launch)
    author = author_of(rehearsal.unit, program)
    execution = driver.run(buffers.submission(device, program, interface.name), settings.time_limit)
    if execution is None:
        return HardwareRun(device=device, author=author, executed=False)
    results = {}
    comparisons = {}
    simulated = rehearsal.simulated if rehearsal.is_complete else None
    for index, data in buffers.results(execution).items():
        parameter = interface.parameters[index]
        before = launch.arguments[index]
        assert isinstance(before, np.ndarray)
        after = data.view(before.dtype).reshape(before.shape)
        results[parameter.name] = Buffer(parameter.name, before, after)
        if simulated and isinstance(expected := simulated.arguments[index], np.ndarray):
            comparisons[parameter.name] = compare(parameter, expected, data, settings.ulp)
    printed = rehearsal.result.output if rehearsal.result else ""
    return HardwareRun(
        device=device,
        author=author,
        executed=True,
        seconds=execution.seconds,
        buffers=results,
        comparisons=comparisons,
        output=execution.output,
        output_verdict=_output_verdict(printed, execution.output) if simulated else None,
        compared=simulated is not None,
    )


def _output_verdict(simulated: str, device: str) -> str | None:
    """Work-items print in no particular order."""
    if simulated == device:
        return "identical" if device else None
    is_reordered = sorted(simulated.splitlines()) == sorted(device.splitlines())
    return "reordered" if is_reordered else "different"


def _duration(seconds: float) -> str:
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "µs")
    return f"{seconds * scale:.1f} {unit}"
