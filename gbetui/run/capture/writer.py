"""Writing launches into a capture's folder. Each appears whole, or not at all."""

import errno
import hashlib
import io
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import IO

import numpy as np
import tomlkit

from backend.abi.arguments import bytes_of
from backend.abi.launch import KernelLaunch
from backend.base.cleanup import temporary_folder
from backend.base.files import write_atomically
from backend.base.reading import encode_text
from gbetui.document.settings import join_options
from gbetui.run.capture import record as records
from gbetui.run.capture.argument_files import DATA_FOLDER, ArgumentFiles, Arrays
from gbetui.run.capture.options import folder_name
from gbetui.run.capture.program_files import ProgramFiles, plain_name
from gbetui.run.capture.record import RECORD_NAME, CaptureRecord
from gbetui.run.code import KernelCode
from gbetui.run.data.program_data import program_data_arrays
from gbetui.run.launch import Launch
from gbetui.run.launch_files.reading import KERNELS, VERSION, Entry, Table
from gbetui.run.options import RunOptions
from gbetui.run.saving import entry_table
from gbetui.run.spec import LaunchSpec, launch_file_beside

_RECORD_BYTES = 4096  # set aside, since the findings are added after the run
_HEADER_BYTES = 128  # of a .npy file


class LimitError(Exception):
    """The launch would take the folder past its size."""


class CaptureWriter:
    """Equal data is stored once, as hard links, so that each launch's folder still stands alone."""

    def __init__(self, folder: str, limit: float = float("inf"), run: int = 1) -> None:
        self._folder = Path(folder)
        self._limit = limit
        self._size = _size_of(self._folder)
        self._run = run
        self._stored: dict[bytes, Path] = {}  # by digest

    def save(
        self, number: int, code: KernelCode, launch: Launch, options: RunOptions
    ) -> tuple[Path, CaptureRecord]:
        """Raises LimitError or OSError."""
        assert code.document and launch.kernel
        program = ProgramFiles(code.document)
        source = program.sources[0]
        record = CaptureRecord(number, code.unit.name, source, _range_text(launch.kernel))
        spec, data = _spec_and_data(code, launch)
        table = _build_table(code, program, options)
        table[KERNELS] = {code.unit.name: entry_table(Entry(spec), Path())}
        texts = program.texts | {str(launch_file_beside(source)): _toml(table)}
        with temporary_folder(self._folder) as temporary:
            draft = _Draft(Path(temporary, "launch"), self._limit - self._size, self._stored)
            for name in program.folders:
                (draft.folder / name).mkdir(parents=True, exist_ok=True)
            for name, content in texts.items():
                draft.add_text(name, content)
            for name, content in program.binaries.items():
                draft.add_binary(name, content)
            for name, arrays in data.items():
                draft.add_arrays(os.path.join(os.path.dirname(source), name), arrays)
            write_record(draft.folder, record)
            folder = self._publish(draft.folder, number, plain_name(record.kernel))
        self._size += draft.size
        self._stored |= {digest: folder / name for digest, name in draft.shared.items()}
        return folder, record

    def _publish(self, draft: Path, number: int, kernel: str) -> Path:
        """Renaming fails where a folder has content, so nothing is ever replaced."""
        while True:
            folder = self._folder / folder_name(self._run, number, kernel)
            try:
                return draft.rename(folder)
            except OSError as problem:
                if problem.errno not in (errno.ENOTEMPTY, errno.EEXIST, errno.ENOTDIR):
                    raise
                self._run += 1


class _Draft:
    """One launch's folder, while it is written."""

    def __init__(self, folder: Path, room: float, stored: Mapping[bytes, Path]) -> None:
        self.folder = folder
        self.size = _RECORD_BYTES
        self.shared: dict[bytes, str] = {}  # the files that later launches may link to
        self._room = room
        self._stored = stored

    def add_text(self, name: str, content: bytes) -> None:
        """Never shared, so that one launch's source can be edited."""
        with self._creating(name, len(content)) as file:
            file.write(content)

    def add_binary(self, name: str, content: bytes) -> None:
        digest = hashlib.sha256(content).digest()
        self._add_shared(name, digest, len(content), lambda file: file.write(content))

    def add_arrays(self, name: str, arrays: Arrays) -> None:
        if name.endswith(".npz"):
            archive = io.BytesIO()
            np.savez_compressed(archive, allow_pickle=False, **arrays)
            self.add_binary(name, archive.getvalue())
            return
        (array,) = arrays.values()
        digest = hashlib.sha256(repr((array.dtype, array.shape)).encode())
        digest.update(bytes_of(array).data)
        size = _HEADER_BYTES + array.nbytes
        self._add_shared(name, digest.digest(), size, partial(np.save, arr=array))

    def _add_shared(
        self, name: str, digest: bytes, size: int, write: Callable[[IO[bytes]], object]
    ) -> None:
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        own = self.shared.get(digest)
        if earlier := self.folder / own if own else self._stored.get(digest):
            with suppress(OSError):  # it is gone, or the file system has no links
                path.hardlink_to(earlier)
                return
        with self._creating(name, size) as file:
            write(file)
        with suppress(OSError):
            path.chmod(path.stat().st_mode & 0o444)  # a change would reach other launches
        self.shared[digest] = name

    @contextmanager
    def _creating(self, name: str, size: int) -> Iterator[IO[bytes]]:
        self.size += size
        if self.size > self._room:
            raise LimitError
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("xb") as file:
            yield file


def write_record(folder: Path, record: CaptureRecord) -> None:
    write_atomically(folder / RECORD_NAME, _toml({"version": records.VERSION, **record._asdict()}))


def _toml(table: Table) -> bytes:
    return encode_text(tomlkit.dumps(table))


def _size_of(folder: Path) -> int:
    sizes = {}
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(OSError):  # another process is writing here
                found = os.lstat(os.path.join(parent, name))
                sizes[found.st_ino] = found.st_size
    return sum(sizes.values())


def _range_text(launch: KernelLaunch) -> str:
    whole = "x".join(map(str, launch.global_size[: launch.dimensions]))
    group = "x".join(map(str, launch.local_size[: launch.dimensions]))
    return f"{whole} in groups of {group}"


def _spec_and_data(code: KernelCode, launch: Launch) -> tuple[LaunchSpec, dict[str, Arrays]]:
    kernel = launch.kernel
    assert kernel and code.unit.interface
    arguments = ArgumentFiles(code.unit.interface, kernel)
    data = arguments.files
    variables = None
    if arrays := program_data_arrays(code.executable, kernel.program_data):
        variables = os.path.join(DATA_FOLDER, "program-data.npz")
        data[variables] = arrays
    spec = LaunchSpec(
        kernel.global_size[: kernel.dimensions],
        kernel.local_size[: kernel.dimensions],
        kernel.offset[: kernel.dimensions] if any(kernel.offset) else None,
        arguments.texts,
        step_limit=launch.step_limit,
        program_data=variables,
    )
    return spec, data


def _build_table(code: KernelCode, program: ProgramFiles, options: RunOptions) -> Table:
    assert code.document
    settings = code.document.settings
    start = program.start
    table = {
        "version": VERSION,
        "target": code.unit.target.name,
        "compiler": settings.compiler if code.document.is_by_ocloc else None,
        "simd": settings.simd,
        "options": join_options(program.options),
        "linked": [os.path.relpath(name, start) for name in program.sources[1:]],
        "check": options.check,
        "ignore": sorted(options.ignore),
        "source_options": {
            os.path.relpath(name, start): join_options(words)
            for name, words in program.source_options.items()
        },
    }
    return {key: value for key, value in table.items() if value}
