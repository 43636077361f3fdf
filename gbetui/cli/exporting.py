"""`gbetui export`."""

from pathlib import Path

from backend.base.files import write_atomically
from backend.base.wording import counted
from gbetui.cli.errors import report_error
from gbetui.cli.files import open_and_warn
from gbetui.cli.output import Status, say, say_json
from gbetui.cli.records import error_record
from gbetui.document.outputs import refuse_bad_output
from gbetui.document.settings import Settings
from gbetui.sharing.page import html_page


def export_file(
    path: str, kernel: str | None, settings: Settings, out: str, as_json: bool
) -> Status:
    """A kernel that failed is written as far as it came, since that is worth showing to others."""
    document = open_and_warn(path, settings)
    units = document.select(kernel)
    refuse_bad_output(out, document)
    data = html_page(document, units).encode()
    write_atomically(Path(out), data)
    errors = [unit.build.error for unit in units if unit.build.error]
    if as_json:
        written = {"path": out, "size": len(data), "kernels": [unit.name for unit in units]}
        say_json({**written, "errors": [*map(error_record, errors)]})
    elif Path(out).is_file():  # not into the page itself, if that goes down a pipe
        say(f"{out}: {counted(len(units), 'kernel')}, {counted(len(data), 'byte')}")
    return max(map(report_error, errors), default=Status.CLEAN)
