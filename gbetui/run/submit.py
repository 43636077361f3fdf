"""A run on a device: simulating, weighing what could hang a GPU, sending, and comparing."""

from collections.abc import Callable, Collection
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace

import numpy as np

from backend.abi.arguments import array_of, bytes_of
from backend.abi.images import Image
from backend.base.errors import Error, InternalError
from backend.device.process import Driver
from backend.device.records import Device
from backend.device.submission import Buffers
from backend.isa.errata import missing_workarounds
from backend.sim.control import DATA_RACE, MISALIGNED, UNINITIALIZED
from gbetui.document.model import Unit
from gbetui.run.buffers import Buffer, count_changes
from gbetui.run.code import KernelCode
from gbetui.run.comparison import compare, output_verdict
from gbetui.run.device.programs import author_of, device_for, program_for, require_kernel
from gbetui.run.device.result import HardwareRun
from gbetui.run.launch import Launch
from gbetui.run.options import HardwareSettings, RunOptions, Tolerance
from gbetui.run.result import Result

_HARMLESS_CHECKS = frozenset({DATA_RACE, UNINITIALIZED, MISALIGNED})  # wrong values at worst


def run_on_device(
    code: KernelCode,
    launch: Launch,
    options: RunOptions,
    simulate: Callable[[KernelCode, Launch, RunOptions], Result],
) -> Result:
    settings = options.hardware
    assert settings
    with _driver(options) as driver:
        device = device_for(code, launch, settings, driver)
        # The checks that guard the GPU cannot be turned off.
        options = replace(options, ignore=options.ignore & _HARMLESS_CHECKS, driver=driver)
        try:
            result = _unsent(code, simulate(code, launch, options), device, settings)
        except InternalError:
            raise
        except Error as error:
            empty = Result(undefined=bool(code.unit.findings), launch=launch)
            result = _unsent(code, empty, device, settings, error)
        assert result.hardware
        is_held = result.hardware.risks and not settings.force
        return result if is_held or options.control.stop_requested else send(code, result, options)


def send(code: KernelCode, result: Result, options: RunOptions) -> Result:
    """The second half of a run on a device, whatever its risks. Nothing is simulated again."""
    assert options.hardware
    with _driver(options) as driver:
        hardware = _submit(code, result, options.hardware, driver)
    if result.launch.in_place:
        _write_back(hardware.buffers.values())
        hardware = replace(hardware, buffers={})
        result = replace(result, launch=Launch(), buffers=[])
    count_changes(hardware.buffers.values())
    return replace(result, ending=hardware.ending, output=hardware.output, hardware=hardware)


def _driver(options: RunOptions) -> AbstractContextManager[Driver]:
    if options.driver:
        return nullcontext(options.driver)
    return Driver(lambda: options.control.stop_requested)


def _unsent(
    code: KernelCode,
    simulation: Result,
    device: Device,
    settings: HardwareSettings,
    error: Error | None = None,
) -> Result:
    """The result so far. `error` is why the simulator could not go on."""
    author = author_of(code, device, settings.reference)
    risks = [] if author == "driver" else _risks_in_code(code.unit)
    if error:
        risks.append(f"the simulator could not run it: {error.message}")
    elif simulation.ending != "finished":
        risks.append(f"it did not finish in the simulator ({simulation.ending})")
    harmful = (each for each in simulation.findings if each.rule not in _HARMLESS_CHECKS)
    risks += (f"{each.rule}: {each.message}" for each in harmful)
    hardware = HardwareRun(
        device=device,
        author=author,
        target=code.unit.target.name,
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
    return [*risks, *missing_workarounds(unit.runnable.code, unit.target)]


def _submit(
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
        argument = launch.arguments[index]
        before = array_of(argument)
        assert before is not None
        after = data.view(before.dtype).reshape(before.shape)
        image = argument.with_array(after) if isinstance(argument, Image) else None
        row_length = image.width * image.format.channels if image else 0
        results[name] = Buffer(name, before, after, row_length, image)
        if is_comparable:
            tolerance = Tolerance(settings.ulp)
            comparisons[name] = compare(parameter, expected[name], data, tolerance, image)
    verdict = output_verdict(hardware.simulator_output, execution.output)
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


def _write_back(buffers: Collection[Buffer]) -> None:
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
