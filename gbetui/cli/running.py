"""The commands that run a kernel, and their line of progress; and `devices`."""

import sys
import time
from collections.abc import Callable, Iterable
from concurrent.futures import Future, wait
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from backend.base.errors import Error
from backend.device.process import Driver
from backend.sim.cache import is_compiled, warm_up
from backend.sim.control import RunControl
from gbetui.base.background import Answer, in_background
from gbetui.base.termination import raising_on_ctrl_c
from gbetui.cli.buffer_files import BufferFile, buffer_file, split_output
from gbetui.cli.files import check_output, is_standard_output, open_and_warn
from gbetui.cli.output import ExitStatus, complain, say, say_json
from gbetui.cli.records import error_record
from gbetui.cli.reports import (
    device_record,
    hardware_lines,
    hardware_record,
    report_lines,
    run_record,
)
from gbetui.document.settings import Settings
from gbetui.run.code import KernelCode
from gbetui.run.device.devices import (
    ability_of,
    advice,
    describe,
    no_device_error,
)
from gbetui.run.device.programs import device_for
from gbetui.run.device.result import HANG_WARNING
from gbetui.run.execute import execute
from gbetui.run.launch import Launch
from gbetui.run.options import HardwareSettings, RunOptions
from gbetui.run.outputs import inputs_of
from gbetui.run.resolve import resolve
from gbetui.run.result import Result
from gbetui.run.spec import LaunchSpec

_TICK_SECONDS = 0.5


def run_file(
    path: str,
    kernel: str | None,
    settings: Settings,
    check: bool,
    ignore: Iterable[str],
    hardware: HardwareSettings | None,
    out: str | None,
    as_json: bool,
    **launch_options: Any,
) -> ExitStatus:
    spec = LaunchSpec(**launch_options)
    options = RunOptions(check=check, ignore=frozenset(ignore), hardware=hardware)
    document = open_and_warn(path, settings)
    unit = document.unit(kernel)
    file = None
    if out is not None:
        name, out = split_output(out, unit)
        check_output(out, inputs_of(document, spec), is_binary=True, as_json=as_json)
        file = buffer_file(name, out, unit)
    code = KernelCode(unit, document)
    launch = resolve(unit, spec)
    if hardware:
        return _run_on_device(code, launch, options, file, as_json)
    result = _execute_showing(code, launch, options)
    is_stopped = result.ending == "stopped"
    if file and not is_stopped:
        file.save(result.buffers)
    if as_json:
        say_json({**run_record(unit, result), "errors": []})
    else:
        tell = complain if is_standard_output(out) else say
        tell("\n".join(report_lines(unit, result)))
    if is_stopped:
        return ExitStatus.INTERRUPTED
    is_clean = not (unit.findings or result.findings) and result.ending == "finished"
    return ExitStatus.CLEAN if is_clean else ExitStatus.FINDINGS


def _run_on_device(
    code: KernelCode, launch: Launch, options: RunOptions, out: BufferFile | None, as_json: bool
) -> ExitStatus:
    unit = code.unit
    assert options.hardware
    with Driver(lambda: options.control.stop_requested) as driver:
        device_for(code, launch, options.hardware, driver)  # before the simulator is compiled
        result = _execute_showing(code, launch, replace(options, driver=driver))
    if options.control.stop_requested:
        return ExitStatus.INTERRUPTED
    run = result.hardware
    assert run
    if out is not None and run.executed:
        out.save([*run.buffers.values()])
    elif out is not None:
        complain(f"{out.path}: not written, since nothing ran on the device")
    if as_json:
        say_json(hardware_record(unit, result, run))
    elif run.sent:
        tell = complain if out and is_standard_output(out.path) else say
        tell("\n".join(hardware_lines(unit, result, run)))
    if not run.sent:
        refusal = f"{unit.path}: not sent, since {HANG_WARNING}; --force sends it"
        complain("\n    ".join([refusal, *run.risks]))
    differs = run.executed and not run.agrees
    return ExitStatus.FINDINGS if run.risks or result.findings or differs else ExitStatus.CLEAN


def list_devices(as_json: bool) -> ExitStatus:
    with Driver() as driver:
        devices = driver.devices()
    cures = advice(devices)
    if as_json:
        errors = [error_record(no_device_error(devices))] if cures else []
        say_json({"devices": [*map(device_record, devices)], "errors": errors})
    elif devices:
        say("\n".join(f"{d.number}  {describe(d)}\n   runs: {ability_of(d)}" for d in devices))
    if cures:
        complain("gbetui: no device can run gbetui's binary")
        complain("\n".join(f"{cure}." for cure in cures))
    return ExitStatus.BAD_INPUT if cures else ExitStatus.CLEAN


def run_showing(
    work: Callable[[], Answer], control: RunControl, describe: Callable[[], str]
) -> Answer:
    """Ctrl-C stops the work, which may still tell how far it came."""
    running = in_background(work)
    try:
        return _wait_showing(running, describe)
    except KeyboardInterrupt:
        control.stop()
        with suppress(Error):  # a driver that was stopped has nothing to tell
            return running.result()
        raise


def compile_simulator(observed: bool) -> None:
    if not is_compiled(observed=observed):
        complain("gbetui: compiling the simulator, once for this installation...")
        _wait_showing(in_background(partial(warm_up, observed=observed)), lambda: "compiling")


def _execute_showing(code: KernelCode, launch: Launch, options: RunOptions) -> Result:
    compile_simulator(observed=options.check)
    return run_showing(partial(execute, code, launch, options), options.control, options.activity)


def _wait_showing(future: Future[Answer], describe: Callable[[], str]) -> Answer:
    started = time.monotonic()
    shown = ""
    try:
        with raising_on_ctrl_c():
            while not wait([future], _TICK_SECONDS).done:
                if sys.stderr.isatty():
                    line = f"{describe()}, {time.monotonic() - started:.0f} s; Ctrl-C stops"
                    shown = line.ljust(len(shown))
                    print(shown, end="\r", file=sys.stderr, flush=True)
    finally:
        if shown:
            print(" " * len(shown), end="\r", file=sys.stderr, flush=True)
    return future.result()
