"""Any exception as an error that can be shown."""

import os
from pathlib import Path

from backend.base.errors import Error, InternalError

TRACEBACK_VARIABLE = "GBETUI_TRACEBACK"


def as_error(failure: BaseException) -> Error:
    if isinstance(failure, Error):
        return failure
    if isinstance(failure, MemoryError):
        return Error("there is not enough memory for this input")
    import traceback

    frames = traceback.extract_tb(failure.__traceback__)
    place = f" (at {Path(frames[-1].filename).name}:{frames[-1].lineno})" if frames else ""
    summary = str(failure).partition("\n")[0][:200]
    detail = f"This is a fault in gbetui. Please report it, with {TRACEBACK_VARIABLE}=1 set."
    if os.environ.get(TRACEBACK_VARIABLE):
        detail = "".join(traceback.format_exception(failure))
    return InternalError(f"{type(failure).__name__}: {summary}{place}", detail=detail)


def headline(error: Error) -> str:
    label = "internal error" if isinstance(error, InternalError) else "error"
    is_labelled = isinstance(error, InternalError) and error.message.startswith(label)
    return f"{error.location or 'gbetui'}: {'' if is_labelled else f'{label}: '}{error.message}"


def brief(error: Error) -> str:
    """For a bar, where the file's folder would take the room of the message."""
    place = error.location
    prefix = f"{Path(place.file).name}:{place.line}: " if place and place.line else ""
    return prefix + error.message
