"""After the simulator: weighing what could hang a GPU, then sending the launch and comparing."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from backend.abi.arguments import bytes_of
from backend.base.errors import Error
from backend.device.process import Driver
from backend.device.records import Device
from backend.device.submission import Buffers
from backend.isa.errata import missing_workarounds
from backend.sim.control import DATA_RACE, MISALIGNED, UNINITIALIZED
from gbetui.document.model import Unit
from gbetui.run.buffers import Buffer
from gbetui.run.code import KernelCode
from gbetui.run.device.comparison import compare
from gbetui.run.device.programs import author_of, program_for, require_kernel
from gbetui.run.device.result import HardwareRun
from gbetui.run.options import HardwareSettings
from gbetui.run.result import Result

HARMLESS_CHECKS = frozenset({DATA_RACE, UNINITIALIZED, MISALIGNED})  # wrong values at worst


def unsent(
    code: KernelCode,
    simulation: Result,
    device: Device,
    settings: HardwareSettings,
    error: Error | None = None,
) -> Result:
    """The result so far. `error` is why the simulator could not go on."""
    author = author_of(code.unit, device, settings.reference)
    risks = [] if author == "driver" else _risks_in_code(code.unit)
    if error:
        risks.append(f"the simulator could not run it: {error.message}")
    elif simulation.ending != "finished":
        risks.append(f"it did not finish in the simulator ({simulation.ending})")
    harmful = (each for each in simulation.findings if each.rule not in HARMLESS_CHECKS)
    risks += (f"{each.rule}: {each.message}" for each in harmful)
    hardware = HardwareRun(
        device=device,
        author=author,
        risks=risks,
        simulator_error=error,
        simulator_ending=simulation.ending,
        simulator_output=simulation.output,
    )
    ending = hardware.ending
    return replace(simulation, simulated=False, ending=ending, output="", hardware=hardware)


def _risks_in_code(unit: Unit) -> list[str]:
    risks = []
    for finding in unit.findings:
        place = f", line {finding.line}" if finding.line else ""
        risks.append(f"{finding.rule}: {finding.message}{place}")
    return [*risks, *missing_workarounds(unit.runnable.code)]


def submit(
    code: KernelCode, result: Result, settings: HardwareSettings, driver: Driver
) -> HardwareRun:
    """The driver works on copies, so the launch's buffers stay as they are."""
    interface = require_kernel(code.unit)
    launch = result.launch.kernel
    hardware = result.hardware
    assert launch and hardware
    buffers = Buffers(interface, launch)
    program = program_for(code, hardware.device, hardware.reference)
    submission = buffers.submission(hardware.device, program, interface.name)
    execution = driver.run(submission, settings.time_limit)
    if execution is None:
        return replace(hardware, sent=True)
    is_comparable = not hardware.simulator_error and hardware.simulator_ending == "finished"
    expected = {buffer.name: buffer.after for buffer in result.buffers}
    results = {}
    comparisons = {}
    for index, data in buffers.results(execution).items():
        parameter = interface.parameters[index]
        name = parameter.name
        before = launch.arguments[index]
        assert isinstance(before, np.ndarray)
        results[name] = Buffer(name, before, data.view(before.dtype).reshape(before.shape))
        if is_comparable:
            comparisons[name] = compare(parameter, expected[name], data, settings.ulp)
    verdict = _output_verdict(hardware.simulator_output, execution.output)
    return replace(
        hardware,
        sent=True,
        executed=True,
        seconds=execution.seconds,
        buffers=results,
        comparisons=comparisons,
        output=execution.output,
        output_verdict=verdict if is_comparable else None,
        compared=is_comparable,
    )


def _output_verdict(simulated: str, device: str) -> str | None:
    """Work-items print in no particular order."""
    if simulated == device:
        return "identical" if device else None
    is_reordered = sorted(simulated.splitlines()) == sorted(device.splitlines())
    return "reordered" if is_reordered else "different"


def write_back(buffers: Collection[Buffer]) -> None:
    """Gives a program's arrays the device's results: all of them, or none."""
    writable = [buffer for buffer in buffers if buffer.before.flags.writeable]
    for buffer in buffers:
        # A read-only view of an array that is also passed as writable changes with it.
        is_writable = any(np.may_share_memory(buffer.before, each.before) for each in writable)
        if not is_writable and buffer.change_count:
            raise Error(
                f"the device wrote to {buffer.name}, which is read-only",
                detail="No array was changed. Pass a writable array, such as a copy.",
            )
    for buffer in writable:
        bytes_of(buffer.before)[:] = bytes_of(buffer.after)
