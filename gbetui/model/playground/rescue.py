"""Keeping unsaved text when the app ends with no chance to ask."""

import os
import tempfile
from contextlib import suppress
from itertools import count
from pathlib import PurePath

from backend.base.reading import encode_text

_MAX_STEM = 40


def rescue_text(text: str, name: str) -> str:
    """Into a new file in the working folder, where it is found even if nobody reads the message.

    Returns that message.
    """
    stem = PurePath(name).stem[:_MAX_STEM]
    data = encode_text(text)
    for find_folder in (os.getcwd, tempfile.gettempdir):
        with suppress(OSError):
            path = _write_new_file(os.path.join(find_folder(), stem), data)
            return f"The playground's unsaved text is in {path}"
    return f"The playground's unsaved text could not be written to a file. It was:\n{text}"


def _write_new_file(start: str, data: bytes) -> str:
    for number in count(1):
        path = f"{start}.rescued{f'-{number}' * (number > 1)}.asm"
        with suppress(FileExistsError), open(path, "xb") as file:
            file.write(data)
            break
    return path
