"""`gbetui run`."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from gbetui.cli.buffer_files import buffer_file, split_output
from gbetui.cli.files import check_output, is_standard_output, open_and_warn
from gbetui.cli.output import ExitStatus, complain, say, say_json
from gbetui.cli.progress import execute_showing
from gbetui.cli.reports import report_lines, run_record
from gbetui.document.settings import Settings
from gbetui.run.code import KernelCode
from gbetui.run.options import HardwareSettings, RunOptions
from gbetui.run.outputs import inputs_of
from gbetui.run.resolve import resolve
from gbetui.run.spec import LaunchSpec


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
    if hardware is None:
        return _run(KernelCode(document.unit(kernel), document), spec, options, out, as_json)
    from backend.device.process import Driver
    from gbetui.run.device.programs import compiled_for, device_to_compile_for

    with Driver(lambda: options.control.stop_requested) as driver:
        if device := device_to_compile_for(document, driver, hardware):
            code = compiled_for(device, document, kernel)
        else:
            code = KernelCode(document.unit(kernel), document)
        return _run(code, spec, replace(options, driver=driver), out, as_json)


def _run(
    code: KernelCode, spec: LaunchSpec, options: RunOptions, out: str | None, as_json: bool
) -> ExitStatus:
    assert code.document
    unit = code.unit
    file = None
    if out is not None:
        name, out = split_output(out, unit)
        check_output(out, inputs_of(code.document, spec), is_binary=True, as_json=as_json)
        file = buffer_file(name, out, unit)
    launch = resolve(unit, spec)
    if options.hardware:
        from gbetui.cli.devices import report_device_run

        return report_device_run(code, launch, options, file, as_json)
    result = execute_showing(code, launch, options)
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
