"""`gbetui run --on gpu` and `gbetui devices`."""

from collections.abc import Iterator
from functools import partial

from backend.base.errors import Error
from backend.device.process import Driver
from backend.device.records import Device, Source
from backend.sim.control import RunControl
from gbetui.base.background import in_background
from gbetui.cli.buffer_files import BufferFile
from gbetui.cli.buffers import buffer_lines, buffer_record, json_number
from gbetui.cli.checking import finding_lines, finding_records
from gbetui.cli.output import Status, complain, say, say_json
from gbetui.cli.progress import simulate_showing, wait_showing
from gbetui.cli.records import Record, error_record
from gbetui.cli.running import launch_lines, run_record
from gbetui.cli.writing import is_standard_output
from gbetui.document.model import Unit
from gbetui.run.device.comparison import Comparison
from gbetui.run.device.devices import (
    ability_of,
    advice,
    choose,
    describe,
    generation_of,
    no_device_error,
)
from gbetui.run.device.programs import author_of, program_for
from gbetui.run.device.rehearsal import Rehearsal, prepare_rehearsal
from gbetui.run.device.run import HANG_WARNING, OUTPUT_VERDICTS, HardwareRun, send
from gbetui.run.device.settings import HardwareSettings
from gbetui.run.execution import Checking
from gbetui.run.request import Request
from gbetui.run.run import UNDEFINED, Buffer


def list_devices(as_json: bool) -> Status:
    with Driver() as driver:
        devices = driver.devices()
    cures = advice(devices)
    if as_json:
        errors = [error_record(no_device_error(devices))] if cures else []
        say_json({"devices": [*map(_device_record, devices)], "errors": errors})
    elif devices:
        say("\n".join(f"{d.number}  {describe(d)}\n   runs: {ability_of(d)}" for d in devices))
    if cures:
        complain(
            "\n".join(["gbetui: no device can run gbetui's binary", *map("{}.".format, cures)])
        )
    return Status.BAD_INPUT if cures else Status.CLEAN


def run_on_device(
    unit: Unit,
    request: Request,
    checking: Checking,
    settings: HardwareSettings,
    out: BufferFile | None,
    as_json: bool,
) -> Status:
    control = RunControl()
    rehearse = prepare_rehearsal(unit, request, control, checking)
    with Driver() as driver:
        device = choose(driver.devices(), settings)
        program = program_for(checking.document, unit, device, settings.reference)
        rehearsal = simulate_showing(rehearse, control, checking.check)
        if control.stop_requested:
            return Status.INTERRUPTED
        risks = rehearsal.risks(isinstance(program, Source))
        run = None
        if settings.force or not risks:
            sending = in_background(partial(send, driver, device, program, rehearsal, settings))
            run = wait_showing(sending, lambda: f"the driver is {driver.activity}")
    buffers = [*run.buffers.values()] if run else []
    if out is not None and run and run.executed:
        out.save(buffers)
    elif out is not None:
        complain(f"{out.path}: not written, since nothing ran on the device")
    if as_json:
        say_json(_record(rehearsal, device, author_of(unit, program), run, risks, buffers))
    elif run:
        tell = complain if out and is_standard_output(out.path) else say
        tell("\n".join(_report(rehearsal, run, buffers)))
    if run is None:
        refusal = f"{unit.path}: not sent, since {HANG_WARNING}; --force sends it"
        complain("\n    ".join([refusal, *risks]))
        return Status.FINDINGS
    has_findings = risks or (rehearsal.result and rehearsal.result.findings)
    return Status.FINDINGS if has_findings or (run.executed and not run.agrees) else Status.CLEAN


def _report(rehearsal: Rehearsal, run: HardwareRun, buffers: list[Buffer]) -> Iterator[str]:
    unit = rehearsal.unit
    width = "" if run.reference else f", SIMD{unit.build.simd}"
    yield f"{unit.name}{width}, {run.code}: {run.headline}"
    yield f"device: {describe(run.device)}"
    if unit.findings and not run.reference:
        yield UNDEFINED
    if rehearsal.run:
        yield from launch_lines(rehearsal.run)
    yield from (f"note: {note}" for note in run.notes)
    for buffer in buffers:
        comparison = run.comparisons.get(buffer.name)
        yield f"\n{buffer.name}: {buffer.summary}" + (f"; {comparison}" if comparison else "")
        if comparison and comparison.differing:
            yield from (f"  {difference}" for difference in comparison.differences)
            yield from ["  ..."] * (comparison.differing > len(comparison.differences))
        else:
            yield from buffer_lines(buffer)
    if run.output or run.output_verdict:
        verdict = f" {OUTPUT_VERDICTS[run.output_verdict]}" if run.output_verdict else ""
        yield f"\nprintf:{verdict}\n" + run.output.removesuffix("\n")
    if isinstance(rehearsal.outcome, Error):
        yield f"\nthe simulator could not run it: {rehearsal.outcome}"
    met = rehearsal.result.findings if rehearsal.result else []
    if lines := finding_lines(unit, [*unit.findings, *met]):
        yield from ["", "found by the rule checker and the simulator:", *lines]


def _record(
    rehearsal: Rehearsal,
    device: Device,
    author: str,
    run: HardwareRun | None,
    risks: list[str],
    buffers: list[Buffer],
) -> Record:
    unit = rehearsal.unit
    result = rehearsal.result
    is_reference = author == "driver"
    comparisons = run.comparisons if run else {}
    return {
        "kernel": unit.name,
        "simd": None if is_reference else unit.build.simd,
        "simulated": False,
        "device": _device_record(device),
        "code": author,
        "reference": is_reference,
        "ending": run.ending if run else "not sent",
        "executed": bool(run and run.executed),
        "risks": risks,
        "seconds": run and run.seconds,
        "agrees": run.agrees if run and run.compared else None,
        "buffers": {
            buffer.name: buffer_record(buffer) | _comparison_record(comparisons.get(buffer.name))
            for buffer in buffers
        },
        "output": run.output if run and run.executed else None,
        "output_verdict": run and run.output_verdict,
        "findings": finding_records(unit, [*unit.findings, *(result.findings if result else ())]),
        "simulation": rehearsal.run and run_record(unit, rehearsal.run),
        "errors": [],
    }


def _comparison_record(comparison: Comparison | None) -> Record:
    if comparison is None:
        return {"verdict": None}
    differences = [
        {
            "element": each.element,
            "offset": each.offset,
            "simulator": json_number(each.simulated.item()),
            "device": json_number(each.device.item()),
        }
        for each in comparison.differences
    ]
    return {
        "verdict": comparison.verdict,
        "ulp": comparison.ulp,
        "differing": comparison.differing,
        "differences": differences,
    }


def _device_record(device: Device) -> Record:
    return {
        "number": device.number,
        "name": device.name,
        "platform": device.platform,
        "driver": device.driver,
        "kind": device.kind,
        "generation": generation_of(device) if device.generation else None,
        "runs": ["gbetui"] * device.runs_our_code + ["reference"],
        "capture_mode": device.is_capturing,
    }
