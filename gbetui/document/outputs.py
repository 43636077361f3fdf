"""No output may take the place of an input."""

import os
from collections.abc import Iterable
from contextlib import suppress

from backend.base.errors import Error
from backend.base.location import Location
from gbetui.document.kinds import is_source_name
from gbetui.document.model import Document


def refuse_bad_output(out: str, document: Document, more_inputs: Iterable[str] = ()) -> None:
    """Say so before any long work, rather than after it."""
    if os.path.isdir(out or "."):
        raise Error("the output is a folder; name a file", Location(out or "."))
    if not os.path.isdir(os.path.dirname(out) or "."):
        raise Error("the output's folder does not exist", Location(out))
    for path in (document.path, *document.sources, *more_inputs):
        with suppress(OSError):
            if os.path.samefile(path, out):
                raise Error(f"the output would overwrite the input {path}", Location(out))
    if os.path.exists(out) and is_source_name(out):  # it may be an include
        raise Error("the output would overwrite a source file", Location(out))
