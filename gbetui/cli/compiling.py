"""The commands that run nothing: `dump`, `check`, `build` and `export`."""

from collections.abc import Sequence
from pathlib import Path

from backend.base.errors import Error
from backend.base.wording import counted
from gbetui.cli.files import check_output, is_standard_output, open_and_warn, writing_output
from gbetui.cli.options import given_sim_file
from gbetui.cli.output import ExitStatus, complain, say, say_json
from gbetui.cli.records import (
    Record,
    error_record,
    finding_lines,
    finding_records,
    line_record,
    report_error,
)
from gbetui.document.dumps import stage_lines
from gbetui.document.model import Unit, zebin_of
from gbetui.document.settings import Settings
from gbetui.model.lessons.catalogue import is_lesson_name
from gbetui.run.outputs import inputs_of
from gbetui.run.spec import LaunchSpec


def dump_stage(
    path: str, kernel: str | None, settings: Settings, stage: str, as_json: bool
) -> ExitStatus:
    document = open_and_warn(path, settings)
    # An assembly file holds one kernel, and all kernels share the source.
    units = [document.unit(kernel)] if stage == "asm" else document.select(kernel)
    units = units[:1] if stage == "source" else units
    records: list[Record] = []
    errors = []
    for unit in units:
        try:
            lines = stage_lines(document, unit, stage)
        except Error as error:
            if error is not unit.build.error:
                raise
            errors.append(error)
            continue
        if as_json:
            rows = [line_record(*line) for line in lines]
            records.append({"name": unit.name, "simd": unit.build.simd, "lines": rows})
        else:
            comment = ";" if stage == "llvm" else "//"
            heading = [f"{comment} kernel {unit.name}"] if len(units) > 1 else []
            say("\n".join([*heading, *(line.text for line in lines), ""]))
    if as_json:
        say_json({"stage": stage, "kernels": records, "errors": [*map(error_record, errors)]})
    return max(map(report_error, errors), default=ExitStatus.CLEAN)


def check_file(path: str, kernel: str | None, settings: Settings, as_json: bool) -> ExitStatus:
    if is_lesson_name(path):
        return _check_lesson(path, as_json)
    units = open_and_warn(path, settings).select(kernel)
    errors = [unit.build.error for unit in units if unit.build.error]
    count = sum(len(unit.findings) for unit in units)
    if as_json:
        say_json({**_verdict(units), "errors": [*map(error_record, errors)]})
    elif count:
        say("\n".join(line for unit in units for line in finding_lines(unit, unit.findings)))
    elif not errors:
        checked = counted(sum(len(unit.instructions) for unit in units), "instruction")
        complain(f"{path}: {checked} checked for {units[0].target.name}, no findings")
    return max([*map(report_error, errors), ExitStatus.FINDINGS if count else ExitStatus.CLEAN])


def _check_lesson(path: str, as_json: bool) -> ExitStatus:
    from gbetui.model.lessons.format import read_lesson
    from gbetui.model.lessons.solver import solve_step

    lesson = read_lesson(path)
    steps = [{"title": step.title, **dict(solve_step(step))} for step in lesson.steps]
    if as_json:
        say_json({"title": lesson.title, "steps": steps, "errors": []})
        return ExitStatus.CLEAN
    for number, step in enumerate(steps, 1):
        say(f"{number}. {step.pop('title')}")
        say("".join(f"   {part + ':':<10}{text}\n" for part, text in step.items() if text))
    say(f"{path}: {counted(len(steps), 'step')}, no mistakes")
    return ExitStatus.CLEAN


def build_file(
    path: str,
    kernel: str | None,
    settings: Settings,
    out: str,
    force: bool,
    as_json: bool,
) -> ExitStatus:
    document = open_and_warn(path, settings)
    units = document.select(kernel)
    inputs = inputs_of(document, LaunchSpec(file=given_sim_file()))
    check_output(out, inputs, is_binary=True, as_json=as_json)
    for unit in units:
        if unit.build.error:
            raise unit.build.error
    lines = [line for unit in units for line in finding_lines(unit, unit.findings)]
    refused = bool(lines) and not force
    if not refused:
        with writing_output(out) as file:
            file.write(zebin_of(units))
    if as_json:
        say_json({**_verdict(units), "written": None if refused else out, "errors": []})
    elif lines:
        can_force = all(word.data for unit in units for word in unit.words)
        refusal = "not written; --force writes it" if can_force else "not written"
        outcome = refusal if refused else "written by force"
        complain("\n".join([*lines, f"{out}: the code breaks a rule: {outcome}"]))
    if not refused and any(unit.interface is None for unit in units):
        complain(f"{out}: the code has no header, so it became a kernel without parameters")
    return ExitStatus.FINDINGS if refused else ExitStatus.CLEAN


def _verdict(units: Sequence[Unit]) -> Record:
    return {
        "target": units[0].target.name,
        "kernels": [unit.name for unit in units if not unit.build.error],
        "findings": [record for unit in units for record in finding_records(unit, unit.findings)],
    }


def export_file(
    path: str, kernel: str | None, settings: Settings, out: str, as_json: bool
) -> ExitStatus:
    """A kernel that failed is written as far as it came, since that is worth showing to others."""
    from gbetui.views.export.page import html_page

    document = open_and_warn(path, settings)
    units = document.select(kernel)
    inputs = inputs_of(document, LaunchSpec(file=given_sim_file()))
    check_output(out, inputs, is_binary=False, as_json=as_json)
    data = html_page(document, units).encode()
    with writing_output(out) as file:
        file.write(data)
    errors = [unit.build.error for unit in units if unit.build.error]
    if as_json:
        written = {"path": out, "size": len(data), "kernels": [unit.name for unit in units]}
        say_json({**written, "errors": [*map(error_record, errors)]})
    elif Path(out).is_file() and not is_standard_output(out):  # never into the page itself
        say(f"{out}: {counted(len(units), 'kernel')}, {counted(len(data), 'byte')}")
    return max(map(report_error, errors), default=ExitStatus.CLEAN)
