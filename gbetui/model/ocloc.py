"""A file compiled by Intel's `ocloc`, with the source line of each instruction from its DWARF."""

import io
import os
import shutil
import struct
import subprocess
import time
from bisect import bisect_right
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from backend.base.cleanup import start_child, temporary_folder
from backend.base.errors import Error, Location
from backend.base.provenance import Origin
from backend.base.reading import encode_text, read_bytes
from backend.device.includes import with_folders_as_options
from backend.device.records import SourceProgram
from backend.isa.instruction import Label
from backend.sim.control import RunControl
from gbetui.document.model import Document, FileKind, Unit
from gbetui.document.opening import open_data
from gbetui.document.settings import Settings
from gbetui.run.device.programs import driver_name, driver_source

TIME_LIMIT_SECONDS = 60
_POLL_SECONDS = 0.02
_MAX_LOG_LINES = 30
_OUTPUT = "binary.out"  # to most other names, a newer ocloc adds .bin
_UNKNOWN_DEVICE = "Cannot get HW Info for device"
_PROGRAM_HEADER = struct.Struct("<24xI")  # it ends in the number of kernels
_KERNEL_HEADER = struct.Struct("<3I")  # the sizes of its name, its ELF file and what follows that

_LineTable = list[tuple[int, Location | None]]  # each holds from that offset on


def is_installed() -> bool:
    return shutil.which("ocloc") is not None


def compile_with_ocloc(ours: Document, control: RunControl) -> Document:
    """The same text with the same options, and at the same width if that was given."""
    if ours.kind is not FileKind.OPENCL:
        raise Error(f"ocloc compiles OpenCL C, and this file is {ours.kind.description}")
    with (
        temporary_folder() as folder,
        with_folders_as_options(driver_source(ours)) as source,
    ):
        assert isinstance(source, SourceProgram)
        _run(source, ours, Path(folder), control)
        theirs = open_data(f"{ours.path}.bin", read_bytes(Path(folder, _OUTPUT)), Settings())
        if theirs.error:
            raise Error(f"ocloc's binary cannot be read: {theirs.error.message}")
        name_of = cache(partial(_our_name, ours, folder))
        tables = dict(_line_tables(Path(folder, f"{_OUTPUT}.dbg"), name_of))
    units = {name: _located(unit, tables.get(name, [])) for name, unit in theirs.units.items()}
    return replace(ours, units=units, warnings="", error=None)


def _run(source: SourceProgram, ours: Document, folder: Path, control: RunControl) -> None:
    """In the patch-token format: a zebin of several kernels comes without DWARF."""
    (folder / "input.cl").write_bytes(encode_text(source.text))
    device = ours.target.ocloc_device
    simd = ours.settings.simd
    command = ["ocloc", "compile", "-q", "-device", device, "-file", "input.cl", "-output", _OUTPUT]
    command += ["-output_no_suffix", "--format", "patchtokens"]
    command += ["-options", " ".join(["-g", *source.options])]
    environment = os.environ | ({"IGC_ForceOCLSIMDWidth": str(simd)} if simd else {})
    deadline = time.monotonic() + TIME_LIMIT_SECONDS
    with (folder / "log").open("wb") as log:
        try:
            child = start_child(
                command,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd=folder,
                env=environment,
            )
        except OSError as error:
            advice = "Debian's intel-opencl-icd has it."
            raise Error(f"cannot start ocloc: {error.strerror}", detail=advice) from None
    try:
        while child.poll() is None:
            if control.stop_requested:
                raise Error("ocloc was stopped")
            if time.monotonic() > deadline:
                raise Error(f"ocloc was stopped after {TIME_LIMIT_SECONDS} s")
            time.sleep(_POLL_SECONDS)
    finally:
        child.kill()
        child.wait()
    if child.returncode or not (folder / _OUTPUT).exists():
        lines = read_bytes(folder / "log").decode(errors="replace").splitlines()
        if any(_UNKNOWN_DEVICE in line for line in lines):
            raise Error(
                f"this ocloc cannot compile for {ours.target.name}, the target of the comparison",
                detail="Newer versions have dropped it. Put an older one first on PATH, "
                "such as 22.43 from Debian 12's intel-opencl-icd.",
            )
        cause = next((line for line in lines if "error" in line), f"status {child.returncode}")
        raise Error(f"ocloc failed: {cause}", detail="\n".join(lines[:_MAX_LOG_LINES]))


def _our_name(ours: Document, folder: str, path: str) -> str | None:
    """The document's name for a file that the DWARF names."""
    path = os.path.join(folder, path)
    for name in ours.sources:
        with suppress(OSError):
            if os.path.samefile(name, path):
                return name
    return ours.path if os.path.basename(path) == driver_name(ours) else None


def _line_tables(
    path: Path, name_of: Callable[[str], str | None]
) -> Iterator[tuple[str, _LineTable]]:
    """The debug file has an ELF file for each kernel."""
    from elftools.common.exceptions import DWARFError, ELFError

    try:
        stream = io.BytesIO(read_bytes(path))
        (count,) = _PROGRAM_HEADER.unpack(stream.read(_PROGRAM_HEADER.size))
        for _ in range(count):
            name_size, elf_size, rest = _KERNEL_HEADER.unpack(stream.read(_KERNEL_HEADER.size))
            name = stream.read(name_size + -name_size % 4).rstrip(b"\0").decode(errors="replace")
            yield name, sorted(_rows(stream.read(elf_size), name_of), key=lambda row: row[0])
            stream.read(rest)
    except (Error, struct.error, DWARFError, ELFError) as problem:
        raise Error(f"ocloc's debug information cannot be read: {problem}") from None


def _rows(
    elf: bytes, name_of: Callable[[str], str | None]
) -> Iterator[tuple[int, Location | None]]:
    from elftools.elf.elffile import ELFFile

    # pyelftools knows no relocations of this machine. Unapplied, addresses count from the kernel.
    dwarf = ELFFile(io.BytesIO(elf)).get_dwarf_info(relocate_dwarf_sections=False)
    for compile_unit in dwarf.iter_CUs():
        if (program := dwarf.line_program_for_CU(compile_unit)) is None:
            continue
        unused = [None] if program["version"] < 5 else []  # until then, entries count from 1
        folders = [b""] * len(unused) + [*program["include_directory"]]
        paths = (os.path.join(folders[file.dir_index], file.name) for file in program["file_entry"])
        names = [*unused, *(name_of(os.fsdecode(path)) for path in paths)]
        for state in (entry.state for entry in program.get_entries() if entry.state):
            name = names[state.file] if state.file < len(names) else None
            is_known = name and state.line and not state.end_sequence
            yield state.address, Location(name, state.line) if name and is_known else None


def _located(unit: Unit, table: _LineTable) -> Unit:
    def origin_at(offset: int) -> Origin:
        row = bisect_right(table, offset, key=lambda each: each[0])
        return Origin("ocloc", location=table[row - 1][1] if row else None)

    words = iter(unit.words)
    code = tuple(
        item if isinstance(item, Label) else replace(item, origin=origin_at(next(words).offset))
        for item in unit.executable.code
    )
    return replace(unit, build=replace(unit.build, allocated=replace(unit.executable, code=code)))
