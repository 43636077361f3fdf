"""`gbetui run`."""

from collections.abc import Iterable, Iterator

from gbetui.cli.buffer_files import buffer_file, split_output
from gbetui.cli.buffers import buffer_lines, buffer_record
from gbetui.cli.checking import finding_lines, finding_records
from gbetui.cli.files import open_and_warn
from gbetui.cli.output import Status, complain, say, say_json
from gbetui.cli.progress import execute_showing
from gbetui.cli.records import Record
from gbetui.cli.writing import check_output, is_standard_output
from gbetui.document.model import Unit
from gbetui.document.settings import Settings
from gbetui.run.code import KernelCode
from gbetui.run.device.settings import HardwareSettings
from gbetui.run.options import RunOptions
from gbetui.run.outputs import inputs_of
from gbetui.run.request import Request
from gbetui.run.resolve import resolve
from gbetui.run.result import Result
from gbetui.run.run import UNDEFINED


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
    options = RunOptions(check=check, ignore=frozenset(ignore), hardware=hardware)
    document = open_and_warn(path, settings)
    unit = document.unit(kernel)
    file = None
    if out is not None:
        name, out = split_output(out, unit)
        check_output(out, inputs_of(document, request), is_binary=True, as_json=as_json)
        file = buffer_file(name, out, unit)
    code = KernelCode(unit, document)
    launch = resolve(unit, request)
    if hardware:
        from gbetui.cli.hardware import run_on_device

        return run_on_device(code, launch, options, file, as_json)
    result = execute_showing(code, launch, options)
    is_stopped = result.ending == "stopped"
    if file and not is_stopped:
        file.save(result.buffers)
    if as_json:
        say_json({**run_record(unit, result), "errors": []})
    else:
        tell = complain if is_standard_output(out) else say
        tell("\n".join(_report(unit, result)))
    if is_stopped:
        return Status.INTERRUPTED
    is_clean = not (unit.findings or result.findings) and result.ending == "finished"
    return Status.CLEAN if is_clean else Status.FINDINGS


def _report(unit: Unit, result: Result) -> Iterator[str]:
    yield f"{unit.name}, SIMD{unit.build.simd}: {result.headline}"
    if result.undefined:
        yield UNDEFINED
    yield from launch_lines(result)
    for buffer in result.buffers:
        yield f"\n{buffer.name}: {buffer.summary}"
        yield from buffer_lines(buffer)
    if result.output:
        yield "\nprintf:\n" + result.output.removesuffix("\n")
    if lines := finding_lines(unit, [*unit.findings, *result.findings]):
        yield from ["", *lines]


def launch_lines(result: Result) -> Iterator[str]:
    if result.launch.file:
        yield f"launch: {result.launch.file}"
    if str(result.launch.inferred):
        yield f"inferred: {result.launch.inferred}"
    yield from (f"note: {note}" for note in result.notes)


def run_record(unit: Unit, result: Result) -> Record:
    spec = result.launch.spec
    return {
        "kernel": unit.name,
        "simd": unit.build.simd,
        "simulated": result.simulated,
        "undefined": result.undefined,
        "ending": result.ending,
        "instructions": result.instructions,
        "launch": {
            "file": result.launch.file,
            "global": spec.global_size,
            "local": spec.local_size,
            "offset": spec.offset,
            "arguments": spec.arguments,
            "registers": spec.registers,
        },
        "inferred": [*result.launch.inferred.options()],
        "notes": result.notes,
        "buffers": {buffer.name: buffer_record(buffer) for buffer in result.buffers},
        "output": result.output,
        "findings": finding_records(unit, [*unit.findings, *result.findings]),
    }
