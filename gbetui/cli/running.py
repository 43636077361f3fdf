"""`gbetui run`."""

from collections.abc import Iterable, Iterator

from backend.sim.control import RunControl
from gbetui.cli.buffer_files import buffer_file, split_output
from gbetui.cli.buffers import buffer_lines, buffer_record
from gbetui.cli.checking import finding_lines, finding_records
from gbetui.cli.files import open_and_warn
from gbetui.cli.output import Status, complain, say, say_json
from gbetui.cli.progress import simulate_showing
from gbetui.cli.records import Record
from gbetui.cli.writing import check_output, is_standard_output
from gbetui.document.model import Unit
from gbetui.document.settings import Settings
from gbetui.run.checking import chosen_checks
from gbetui.run.device.settings import HardwareSettings
from gbetui.run.execution import Checking
from gbetui.run.outputs import inputs_of
from gbetui.run.request import Request
from gbetui.run.run import UNDEFINED, Run
from gbetui.run.trials import prepare_run


def run_file(
    path: str,
    kernel: str | None,
    settings: Settings,
    request: Request,
    check: bool,
    ignore: Iterable[str],
    hardware: HardwareSettings | None,
    out: str | None,
    as_json: bool,
) -> Status:
    chosen_checks(check, ignore)  # an unknown kind is named before any work
    document = open_and_warn(path, settings)
    unit = document.unit(kernel)
    file = None
    if out is not None:
        name, out = split_output(out, unit)
        check_output(out, inputs_of(document, request), is_binary=True, as_json=as_json)
        file = buffer_file(name, out, unit)
    checking = Checking(document, check, frozenset(ignore))
    if hardware:
        from gbetui.cli.hardware import run_on_device

        return run_on_device(unit, request, checking, hardware, file, as_json)
    control = RunControl()
    run = simulate_showing(prepare_run(unit, request, control, checking), control, check)
    is_stopped = run.result.ending == "stopped"
    if file and not is_stopped:
        file.save(run.buffers)
    if as_json:
        say_json({**run_record(unit, run), "errors": []})
    else:
        tell = complain if is_standard_output(out) else say
        tell("\n".join(_report(unit, run)))
    if is_stopped:
        return Status.INTERRUPTED
    is_clean = not (unit.findings or run.result.findings) and run.result.ending == "finished"
    return Status.CLEAN if is_clean else Status.FINDINGS


def _report(unit: Unit, run: Run) -> Iterator[str]:
    yield f"{unit.name}, SIMD{unit.build.simd}: {run.headline}"
    if run.result.undefined:
        yield UNDEFINED
    yield from launch_lines(run)
    for buffer in run.buffers:
        yield f"\n{buffer.name}: {buffer.summary}"
        yield from buffer_lines(buffer)
    if run.result.output:
        yield "\nprintf:\n" + run.result.output.removesuffix("\n")
    if lines := finding_lines(unit, [*unit.findings, *run.result.findings]):
        yield from ["", *lines]


def launch_lines(run: Run) -> Iterator[str]:
    if run.file:
        yield f"launch: {run.file}"
    if str(run.inferred):
        yield f"inferred: {run.inferred}"
    yield from (f"note: {note}" for note in run.notes)


def run_record(unit: Unit, run: Run) -> Record:
    result = run.result
    launch = run.given.over(run.inferred)
    return {
        "kernel": unit.name,
        "simd": unit.build.simd,
        "simulated": result.simulated,
        "undefined": result.undefined,
        "ending": result.ending,
        "instructions": result.instructions,
        "launch": {
            "file": run.file,
            "global": launch.global_size,
            "local": launch.local_size,
            "offset": launch.offset,
            "arguments": launch.arguments,
            "registers": launch.registers,
        },
        "inferred": [*run.inferred.options()],
        "notes": run.notes,
        "buffers": {buffer.name: buffer_record(buffer) for buffer in run.buffers},
        "output": result.output,
        "findings": finding_records(unit, [*unit.findings, *result.findings]),
    }
