"""A hardware run on the caller's own arrays, for `Kernel.run`."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from backend.abi.launch import Launch
from backend.base.errors import Error, InternalError
from backend.device.aliases import with_copied_buffers
from backend.device.process import Driver
from backend.device.records import Source
from backend.device.submission import Buffers
from gbetui.document.model import Unit
from gbetui.run.device.devices import choose
from gbetui.run.device.programs import program_for, require_kernel
from gbetui.run.device.rehearsal import Rehearsal, for_rehearsal
from gbetui.run.device.run import HANG_WARNING, send
from gbetui.run.device.settings import HardwareSettings
from gbetui.run.execution import Checking
from gbetui.run.result import Result


def run_in_place(
    unit: Unit,
    launch: Launch | None,
    checking: Checking,
    settings: HardwareSettings,
    simulate: Callable[[Launch, Checking], Result],
) -> Result:
    """The arrays change only after the device has given all of its results."""
    interface = require_kernel(unit)
    assert launch
    Buffers(interface, launch)  # which refuses arrays that no device can take, before any work
    simulated = with_copied_buffers(launch)
    with Driver() as driver:
        device = choose(driver.devices(), settings)
        program = program_for(checking.document, unit, device, settings.reference)
        try:
            result = simulate(simulated, for_rehearsal(checking))
            rehearsal = Rehearsal(unit, launch, result, simulated)
        except InternalError:
            raise
        except Error as error:
            rehearsal = Rehearsal(unit, launch, error, None)
        if not settings.force and (risks := rehearsal.risks(isinstance(program, Source))):
            message = f"not sent, since {HANG_WARNING}; force=True sends it"
            raise Error(message, detail="\n".join(risks))
        run = send(driver, device, program, rehearsal, settings)
    for buffer in run.buffers.values():
        if buffer.before.flags.writeable:
            np.copyto(buffer.before, buffer.after)
    run = replace(run, buffers={})  # the caller's arrays hold them now
    base = rehearsal.result or Result(undefined=bool(unit.findings))
    return replace(
        base,
        simulated=False,
        ending=run.ending,
        output=run.output,
        hardware=run,
    )
