"""A command's input file."""

from gbetui.cli.output import complain
from gbetui.document.model import Document
from gbetui.document.opening import open_file
from gbetui.document.settings import Settings


def open_and_warn(path: str, settings: Settings) -> Document:
    document = open_file(path, settings)
    if document.warnings and not document.error:
        complain(document.warnings)
    return document
