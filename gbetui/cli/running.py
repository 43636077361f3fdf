"""`gbetui run`."""

from collections.abc import Iterable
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
    unit = document.unit(kernel)
    file = None
    if out is not None:
        name, out = split_output(out, unit)
        check_output(out, inputs_of(document, spec), is_binary=True, as_json=as_json)
        file = buffer_file(name, out, unit)
    code = KernelCode(unit, document)
    launch = resolve(unit, spec)
    if hardware:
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
