"""Include folders as build options. Some drivers split those at every space, quoted or not."""

import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from backend.base.cleanup import temporary_folder
from backend.device.records import SourceProgram

_AWKWARD = re.compile(r"[^\w/.+-]", re.ASCII)


@contextmanager
def with_folders_as_options(program: bytes | SourceProgram) -> Iterator[bytes | SourceProgram]:
    """An awkward folder goes by a link with a plain name, which lasts as long as the context."""
    if not isinstance(program, SourceProgram):
        yield program
        return
    with ExitStack() as links:
        options = [*program.options]
        for folder in map(os.path.abspath, program.folders):
            if _AWKWARD.search(folder):
                link = os.path.join(links.enter_context(temporary_folder()), "include")
                os.symlink(folder, link)
                folder = link
            options += ["-I", folder]
        yield SourceProgram(program.text, tuple(options))
