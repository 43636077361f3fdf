"""Include folders as build options. Some drivers split those at every space, quoted or not."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from tempfile import TemporaryDirectory

from backend.device.records import Source


@contextmanager
def with_folders_as_options(program: bytes | Source) -> Iterator[bytes | Source]:
    """Each folder goes by a link with a plain name, which lasts as long as the context."""
    if not isinstance(program, Source) or not program.folders:
        yield program
        return
    with TemporaryDirectory(prefix="gbetui-") as links:
        options = [*program.options]
        for number, folder in enumerate(program.folders):
            options += ["-I", os.path.join(links, str(number))]
            os.symlink(os.path.abspath(folder), options[-1])
        yield Source(program.text, tuple(options))
