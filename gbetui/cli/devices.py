"""`gbetui devices` and `gbetui run --on gpu`, with their lines and records."""

from collections.abc import Iterator
from functools import partial

from backend.device.process import Driver
from backend.device.records import Device
from gbetui.cli.differences import comparison_record
from gbetui.cli.output import ExitStatus, complain, say, say_json
from gbetui.cli.progress import execute_showing
from gbetui.cli.records import Record, error_record, finding_lines, finding_records
from gbetui.cli.reports import (
    Report,
    buffer_lines,
    buffer_record,
    launch_lines,
    run_record,
)
from gbetui.document.model import Unit
from gbetui.run.buffers import UNDEFINED
from gbetui.run.code import KernelCode
from gbetui.run.comparison import DEVICE_SIDES, Comparison
from gbetui.run.device.devices import ability_of, advice, describe, generation_of, no_device_error
from gbetui.run.device.programs import device_for
from gbetui.run.device.result import OUTPUT_VERDICTS, HardwareRun
from gbetui.run.launch import Launch
from gbetui.run.options import HANG_WARNING, RunOptions
from gbetui.run.result import Result


def device_report(code: KernelCode, launch: Launch, options: RunOptions) -> Report:
    unit = code.unit
    assert options.hardware and options.driver
    device_for(code, launch, options.hardware, options.driver)  # before the simulator is compiled
    result = execute_showing(code, launch, options)
    if options.control.stop_requested:
        return Report((), None, ExitStatus.INTERRUPTED)
    run = result.hardware
    assert run
    refusal = f"{unit.path}: not sent, since {HANG_WARNING}; --force sends it"
    differs = run.executed and not run.agrees
    return Report(
        [*_hardware_lines(unit, result, run)] if run.sent else (),
        partial(_hardware_record, unit, result, run),
        ExitStatus.FINDINGS if run.risks or result.findings or differs else ExitStatus.CLEAN,
        [*run.buffers.values()] if run.executed else None,
        [*unit.findings, *result.findings],
        "" if run.sent else "\n    ".join([refusal, *run.risks]),
        result,
    )


def list_devices(as_json: bool) -> ExitStatus:
    with Driver() as driver:
        devices = driver.devices()
    cures = advice(devices)
    if as_json:
        errors = [error_record(no_device_error(devices))] if cures else []
        say_json({"devices": [*map(_device_record, devices)], "errors": errors})
    elif devices:
        say("\n".join(f"{d.number}  {describe(d)}\n   runs: {ability_of(d)}" for d in devices))
    if cures:
        complain("gbetui: no device can run gbetui's binary")
        complain("\n".join(f"{cure}." for cure in cures))
    return ExitStatus.BAD_INPUT if cures else ExitStatus.CLEAN


def _hardware_lines(unit: Unit, result: Result, run: HardwareRun) -> Iterator[str]:
    width = "" if run.reference else f", {run.target}, SIMD{unit.build.simd}"
    yield f"{unit.name}{width}, {run.code}: {run.headline}"
    yield f"device: {describe(run.device)}"
    if unit.findings and not run.reference:
        yield UNDEFINED
    yield from launch_lines(result)
    yield from (f"note: {note}" for note in run.notes)
    for buffer in run.buffers.values():
        comparison = run.comparisons.get(buffer.name)
        yield f"\n{buffer.name}: {buffer.summary}" + (f"; {comparison}" if comparison else "")
        if comparison and comparison.differing:
            yield from (f"  {difference}" for difference in comparison.differences)
            if comparison.differing > len(comparison.differences):
                yield "  ..."
        else:
            yield from buffer_lines(buffer)
    if run.output or run.output_verdict:
        verdict = f" {OUTPUT_VERDICTS[run.output_verdict]}" if run.output_verdict else ""
        yield f"\nprintf:{verdict}\n" + run.output.removesuffix("\n")
    if run.simulator_error:
        yield f"\nthe simulator could not run it: {run.simulator_error}"
    if lines := finding_lines(unit, [*unit.findings, *result.findings]):
        yield from ["", "found by the rule checker and the simulator:", *lines]


def _hardware_record(unit: Unit, result: Result, run: HardwareRun) -> Record:
    simulation = result.simulation
    return {
        "kernel": unit.name,
        "target": run.target,
        "simd": None if run.reference else unit.build.simd,
        "simulated": False,
        "device": _device_record(run.device),
        "code": run.author,
        "reference": run.reference,
        "ending": run.ending,
        "executed": run.executed,
        "risks": run.risks,
        "seconds": run.seconds,
        "agrees": run.agrees if run.compared else None,
        "buffers": {
            name: buffer_record(buffer) | _comparison_record(run.comparisons.get(name))
            for name, buffer in run.buffers.items()
        },
        "output": run.output if run.executed else None,
        "output_verdict": run.output_verdict,
        "findings": finding_records(unit, [*unit.findings, *result.findings]),
        "simulation": simulation and run_record(unit, simulation),
        "errors": [],
    }


def _comparison_record(comparison: Comparison | None) -> Record:
    return comparison_record(comparison, DEVICE_SIDES) if comparison else {"verdict": None}


def _device_record(device: Device) -> Record:
    return {
        "number": device.number,
        "name": device.name,
        "platform": device.platform,
        "driver": device.driver,
        "kind": device.kind,
        "generation": generation_of(device),
        "family": device.family,
        "target": device.target,
        "runs": ["gbetui", "reference"] if device.runs_our_code else ["reference"],
        "capture_mode": device.is_capturing,
    }
