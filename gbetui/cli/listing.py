"""`gbetui dump`."""

from backend.base.errors import Error
from gbetui.cli.errors import report_error
from gbetui.cli.files import open_and_warn
from gbetui.cli.output import Status, say, say_json
from gbetui.cli.records import Record, error_record, location_record
from gbetui.document.dumps import stage_lines
from gbetui.document.settings import Settings


def dump_stage(
    path: str, kernel: str | None, settings: Settings, stage: str, as_json: bool
) -> Status:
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
            rows = [
                {"text": text, **location_record(origin.location if origin else None)}
                for text, origin in lines
            ]
            records.append({"name": unit.name, "simd": unit.build.simd, "lines": rows})
        else:
            heading = [f"{';' if stage == 'llvm' else '//'} kernel {unit.name}"] * (len(units) > 1)
            say("\n".join([*heading, *(line.text for line in lines), ""]))
    if as_json:
        say_json({"stage": stage, "kernels": records, "errors": [*map(error_record, errors)]})
    return max(map(report_error, errors), default=Status.CLEAN)
