"""`gbetui export`."""

from pathlib import Path

from backend.base.wording import counted
from gbetui.cli.errors import report_error
from gbetui.cli.files import open_and_warn
from gbetui.cli.output import Status, say, say_json
from gbetui.cli.records import error_record
from gbetui.cli.writing import check_output, is_standard_output, writing_output
from gbetui.document.settings import Settings
from gbetui.run.outputs import inputs_of
from gbetui.run.request import Request
from gbetui.views.export.page import html_page


def export_file(
    path: str, kernel: str | None, settings: Settings, sim_file: str | None, out: str, as_json: bool
) -> Status:
    """A kernel that failed is written as far as it came, since that is worth showing to others."""
    document = open_and_warn(path, settings)
    units = document.select(kernel)
    inputs = inputs_of(document, Request(file=sim_file))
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
    return max(map(report_error, errors), default=Status.CLEAN)
