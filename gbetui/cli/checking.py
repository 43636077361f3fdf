"""`gbetui check`: the findings and the resources of any number of files."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import click

from backend.base.errors import Error, Location
from backend.base.wording import counted
from gbetui.cli.files import check_output, is_standard_output, open_and_warn
from gbetui.cli.output import ExitStatus, complain, say, say_json
from gbetui.cli.records import Record, error_record, finding_lines, finding_records, report_error
from gbetui.document.model import NoKernelError, Unit
from gbetui.document.resources import resources_of
from gbetui.model.lessons.catalogue import is_lesson_name
from gbetui.run.outputs import inputs_of

_COLUMNS = ("kernel", "target", "SIMD", "registers", "spilled", "instructions", "code")
_TEXT_COLUMNS = 2  # the others hold numbers


@dataclass
class _Report:
    """It keeps no document, so that memory holds one file at a time."""

    targets: list[str] = field(default_factory=list)
    resources: list[Record] = field(default_factory=list)
    findings: list[Record] = field(default_factory=list)
    errors: list[Error] = field(default_factory=list)
    libraries: list[Error] = field(default_factory=list)  # of sources without a kernel
    inputs: list[str] = field(default_factory=list)
    status: ExitStatus = ExitStatus.CLEAN

    def add_error(self, error: Error) -> None:
        self.errors.append(error)
        self.status = max(self.status, report_error(error))


def check_files(
    files: Sequence[tuple[str, Callable[[], dict[str, Any]]]], sarif: str | None, as_json: bool
) -> ExitStatus:
    """Each file comes with a function that gives its path, kernel and settings."""
    paths = [path for path, _ in files]
    if any(map(is_lesson_name, paths)):
        if len(paths) > 1 or sarif is not None:
            raise click.UsageError("a lesson is checked alone, and without --sarif")
        return _check_lesson(paths[0], as_json)
    if sarif is not None:
        check_output(sarif, paths, is_binary=False, as_json=as_json)
    tell = None if as_json else complain if is_standard_output(sarif) else say
    report = _Report()
    for _, choices in files:
        try:
            _check_file(report, choices(), tell)
        except NoKernelError as error:
            report.libraries.append(error)
        except Error as error:
            report.add_error(error)
    for library in report.libraries:
        if report.targets:
            complain(f"{library.location}: note: it has no kernel; --link makes one program")
        else:
            report.add_error(library)
    errors = [*map(error_record, report.errors)]
    if sarif is not None:
        from gbetui.cli.sarif import write_sarif

        check_output(sarif, report.inputs, is_binary=False, as_json=as_json)
        write_sarif(sarif, report.findings, errors)
    if as_json:
        say_json(
            {
                "target": report.targets[0] if len(set(report.targets)) == 1 else None,
                "kernels": [each["kernel"] for each in report.resources],
                "findings": report.findings,
                "resources": report.resources,
                "errors": errors,
            }
        )
    elif report.resources:
        complain("\n".join(_table(report.resources, has_files=len(files) > 1)))
    return max(report.status, ExitStatus.FINDINGS if report.findings else ExitStatus.CLEAN)


def _check_file(
    report: _Report, choices: dict[str, Any], tell: Callable[[str], None] | None
) -> None:
    path = choices["path"]
    document = open_and_warn(path, choices["settings"])
    report.inputs += inputs_of(document)
    units = document.select(choices["kernel"])
    built = [unit for unit in units if not unit.build.error]
    report.targets.append(units[0].target.name)
    report.resources += map(resource_record, built)
    report.findings += (each for unit in built for each in finding_records(unit, unit.findings))
    lines = [line for unit in built for line in finding_lines(unit, unit.findings)]
    if tell and lines:
        tell("\n".join(lines))
    elif tell and len(built) == len(units):
        checked = counted(sum(len(unit.instructions) for unit in units), "instruction")
        complain(f"{path}: {checked} checked for {units[0].target.name}, no findings")
    for unit in units:
        if error := unit.build.error:
            error.location = error.location or Location(path)
            report.add_error(error)


def resource_record(unit: Unit) -> Record:
    names = {"input": unit.path, "kernel": unit.name, "target": unit.target.name}
    return names | resources_of(unit)._asdict()


def _table(resources: Sequence[Record], has_files: bool) -> Iterator[str]:
    rows: list[Sequence[str]] = [_COLUMNS]
    for each in resources:
        name = f"{each['input']}: {each['kernel']}" if has_files else str(each["kernel"])
        registers = f"{each['registers']}/{each['register_limit']}"
        sizes = f"{each['spilled_bytes']:,} B", f"{each['instructions']:,}"
        code = f"{each['code_bytes']:,} B"
        rows.append((name, str(each["target"]), str(each["simd"]), registers, *sizes, code))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = enumerate(zip(row, widths, strict=True))
        yield "  ".join(
            text.ljust(width) if n < _TEXT_COLUMNS else text.rjust(width)
            for n, (text, width) in cells
        )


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
