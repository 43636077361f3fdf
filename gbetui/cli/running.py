"""`gbetui run`."""

import io
import math
import zipfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from backend.base.files import write_atomically
from backend.sim.cache import is_compiled, warm_up
from backend.sim.control import RunControl
from gbetui.background import in_background
from gbetui.cli.checking import finding_lines, finding_records
from gbetui.cli.files import open_and_warn, refuse_bad_output
from gbetui.cli.output import Status, complain, say, say_json
from gbetui.cli.progress import wait_showing
from gbetui.cli.records import Record
from gbetui.document.model import Unit
from gbetui.document.settings import Settings
from gbetui.launch.file import saved_launch
from gbetui.launch.request import Request
from gbetui.launch.run import UNDEFINED, Buffer, Run, format_number
from gbetui.launch.trials import prepare_run
from gbetui.launch.values import Array, array_file

_SHOWN_ELEMENTS = 8
_MAX_JSON_ELEMENTS = 1 << 16


def run_file(
    path: str,
    kernel: str | None,
    settings: Settings,
    request: Request,
    out: str | None,
    as_json: bool,
) -> Status:
    document = open_and_warn(path, settings)
    unit = document.unit(kernel)
    if out is not None:
        refuse_bad_output(out, document, _input_files(unit, request))
    run = _run_showing_progress(unit, request)
    is_stopped = run.result.ending == "stopped"
    if out is not None and not is_stopped:
        write_atomically(Path(out), _npz(run.buffers))
    if as_json:
        say_json(_record(unit, run))
    else:
        say("\n".join(_report(unit, run)))
    if is_stopped:
        return Status.INTERRUPTED
    is_clean = not (unit.findings or run.result.findings) and run.result.ending == "finished"
    return Status.CLEAN if is_clean else Status.FINDINGS


def _input_files(unit: Unit, request: Request) -> list[str]:
    saved = saved_launch(unit, request.file)
    whole = request.over(saved.request)
    values = [*whole.arguments.values(), *whole.registers.values()]
    return [file for file in (saved.path, *map(array_file, values)) if file]


def _run_showing_progress(unit: Unit, request: Request) -> Run:
    control = RunControl()
    work = prepare_run(unit, request, control)
    if not is_compiled():
        complain("gbetui: compiling the simulator, once for this installation...")
        wait_showing(in_background(warm_up), lambda: "compiling")
    running = in_background(work)
    try:
        return wait_showing(running, lambda: f"simulating, {control.progress:.0%} done")
    except KeyboardInterrupt:  # the run still tells how far it came
        control.stop()
        return running.result()


def _report(unit: Unit, run: Run) -> Iterator[str]:
    yield f"{unit.name}, SIMD{unit.build.simd}: {run.headline}"
    if run.result.undefined:
        yield UNDEFINED
    if run.file:
        yield f"launch: {run.file}"
    if str(run.inferred):
        yield f"inferred: {run.inferred}"
    yield from (f"note: {note}" for note in run.notes)
    for buffer in run.buffers:
        yield f"\n{buffer.name}: {buffer.summary}"
        yield from _excerpt(buffer)
    if run.result.output:
        yield "\nprintf:\n" + run.result.output.removesuffix("\n")
    if lines := finding_lines(unit, [*unit.findings, *run.result.findings]):
        yield from ["", *lines]


def _excerpt(buffer: Buffer) -> Iterator[str]:
    """A few elements, from near the first that changed."""
    size = buffer.after.size
    length = size if buffer.after.nbytes <= 32 else _SHOWN_ELEMENTS
    start = int(np.argmax(buffer.changed)) // length * length if buffer.change_count else 0
    places = range(start, min(start + length, size))
    rows = {"before": [format_number(buffer.before.flat[n]) for n in places]}
    if buffer.change_count:
        rows["after"] = [format_number(buffer.after.flat[n]) for n in places]
    width = max((len(text) for row in rows.values() for text in row), default=0)
    for label, row in rows.items():
        more = "  ..." if places.stop < size else ""
        numbers = "  ".join(text.rjust(width) for text in row)
        yield f"  {label if buffer.change_count else '':<6} [{start}]  {numbers}{more}"


def _record(unit: Unit, run: Run) -> Record:
    result, launch = run.result, run.given.over(run.inferred)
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
        "buffers": {buffer.name: _buffer_record(buffer) for buffer in run.buffers},
        "output": result.output,
        "findings": finding_records(unit, [*unit.findings, *result.findings]),
        "errors": [],
    }


def _buffer_record(buffer: Buffer) -> Record:
    return {
        "dtype": buffer.after.dtype.name,
        "size": buffer.after.size,
        "changed": buffer.change_count,
        "before": _json_numbers(buffer.before),
        "after": _json_numbers(buffer.after),
    }


def _json_numbers(array: Array) -> list[object] | None:
    """JSON has no NaN and no infinity, so these become strings."""
    if array.size > _MAX_JSON_ELEMENTS or array.dtype.kind not in "iufb":
        return None
    return [n if math.isfinite(n) else str(n) for n in array.reshape(-1).tolist()]


def _npz(buffers: list[Buffer]) -> bytes:
    """Unlike `numpy.savez`, this also takes a buffer called `file`."""
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for buffer in buffers:
            with archive.open(f"{buffer.name}.npy", "w", force_zip64=True) as member:
                np.save(member, buffer.after, allow_pickle=False)
    return data.getvalue()
