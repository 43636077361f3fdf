"""Noticing that a file was saved.

It polls by name, which works on every file system and sees a save by rename like any other.
"""

import os
import stat
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from backend.base.errors import Error
from backend.base.reading import decode_text, read_bytes

if TYPE_CHECKING:
    from gbetui.document.model import Document

POLL_SECONDS = 0.05

_Stamp = tuple[int, ...]


@dataclass
class _File:
    content: bytes | str  # as it was compiled; of an include, only the text is known
    seen: _Stamp | None = None  # at the last poll
    checked: _Stamp | None = None  # when its content was last compared


class FileWatch:
    def __init__(self) -> None:
        self._files: dict[str, _File] = {}

    def clear(self) -> None:
        self._files.clear()

    def expect(self, document: "Document") -> None:
        """Watch its files and their includes too. A save since they were read still counts."""
        self._files |= {path: _File(text) for path, text in document.sources.items()}
        self._files |= {each.path: _File(each.content) for each in document.inputs}
        self._files[document.path] = _File(document.data)
        read = [document.path, *(each.path for each in document.inputs)]
        for path in document.settings.linked:
            if path not in read:  # an error came first
                self.expect_as_it_is(path)

    def expect_as_it_is(self, path: str) -> None:
        """The file need not exist yet."""
        stamp = _stamp(path)
        content = b""
        with suppress(Error):
            content = read_bytes(Path(path)) if stamp else b""
        self._files[path] = _File(content, stamp, stamp)

    def poll(self) -> bool:
        """Whether a file has new content, and has been left alone since the poll before."""
        changes = [_has_changed(path, file) for path, file in self._files.items()]  # polls all
        return any(changes)


def _has_changed(path: str, file: _File) -> bool:
    earlier = file.seen
    file.seen = _stamp(path)
    if file.seen is None or file.seen != earlier or file.seen == file.checked:
        return False
    file.checked = file.seen
    try:
        data = read_bytes(Path(path))
    except Error:
        return False
    old = file.content
    file.content = data if isinstance(old, bytes) else decode_text(data) or ""
    return file.content != old


def _stamp(path: str) -> _Stamp | None:
    """None for a pipe, which can be read only once, and in the gap of a save by rename."""
    try:
        found = os.stat(path)
    except (OSError, ValueError):
        return None
    is_file = stat.S_ISREG(found.st_mode)
    return (found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns) if is_file else None
