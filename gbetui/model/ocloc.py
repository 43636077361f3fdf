"""A file compiled by Intel's `ocloc`, with the source line of each instruction from its DWARF."""

import os
import shutil
import subprocess
import time
from bisect import bisect_right
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from backend.base.cleanup import start_child, temporary_folder
from backend.base.errors import Error
from backend.base.provenance import Origin
from backend.base.reading import encode_text, read_bytes
from backend.device.families import family_of_target
from backend.device.includes import with_folders_as_options
from backend.device.records import SourceProgram
from backend.isa.instruction import Label
from backend.sim.control import RunControl
from gbetui.document.model import Document, FileKind, Unit
from gbetui.document.opening import open_data
from gbetui.document.settings import Settings
from gbetui.model.line_tables import LineTable, line_tables
from gbetui.run.device.programs import driver_name, driver_source

INPUT_KINDS = (FileKind.OPENCL, FileKind.SPIRV)
TIME_LIMIT_SECONDS = 60
_POLL_SECONDS = 0.02
_MAX_LOG_LINES = 30
_OUTPUT = "binary.out"  # to most other names, a newer ocloc adds .bin
_UNKNOWN_DEVICE = "Cannot get HW Info for device"
_OLDER = (
    "Newer versions have dropped it. Put an older one first on PATH, "
    "such as 22.43 from Debian 12's intel-opencl-icd."
)
_NEWER = "Put a newer one first on PATH, from intel-ocloc in Intel's compute-runtime releases."


def is_installed() -> bool:
    return shutil.which("ocloc") is not None


def compile_with_ocloc(ours: Document, control: RunControl) -> Document:
    """The same text with the same options, and at the same width if that was given."""
    if ours.kind not in INPUT_KINDS:
        raise Error(f"ocloc compiles OpenCL C and SPIR-V, and this file is {ours.kind.description}")
    with (
        temporary_folder() as folder,
        with_folders_as_options(_source_of(ours)) as source,
    ):
        assert isinstance(source, SourceProgram)
        _run(source, ours, Path(folder), control)
        binary = read_bytes(Path(folder, _OUTPUT))
        theirs = open_data(f"{ours.path}.bin", binary, Settings(target=ours.target.name))
        if theirs.error:
            raise Error(f"ocloc's binary cannot be read: {theirs.error.message}")
        name_of = cache(partial(_our_name, ours, folder))
        debug_file = Path(folder, f"{_OUTPUT}.dbg")
        tables = line_tables(read_bytes(debug_file) if debug_file.exists() else binary, name_of)
    units = {name: _located(unit, tables.get(name, [])) for name, unit in theirs.units.items()}
    return replace(ours, units=units, warnings="", error=None)


def _source_of(ours: Document) -> SourceProgram:
    """SPIR-V has only options, and no text."""
    if ours.kind is FileKind.SPIRV:
        return SourceProgram("", ours.settings.options)
    return driver_source(ours)


def _run(source: SourceProgram, ours: Document, folder: Path, control: RunControl) -> None:
    """An older ocloc gives DWARF only beside patch tokens. A newer one always writes a zebin."""
    is_spirv = ours.kind is FileKind.SPIRV
    (folder / "input.cl").write_bytes(ours.data if is_spirv else encode_text(source.text))
    device = ours.target.ocloc_device
    simd = ours.settings.simd
    command = ["ocloc", "compile", "-device", device, "-file", "input.cl", "-output", _OUTPUT]
    command += ["-output_no_suffix", "--format", "patchtokens", *["-spirv_input"] * is_spirv]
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
                detail=_OLDER if family_of_target(ours.target).is_legacy else _NEWER,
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


def _located(unit: Unit, table: LineTable) -> Unit:
    def origin_at(offset: int) -> Origin:
        row = bisect_right(table, offset, key=lambda each: each[0])
        return Origin("ocloc", location=table[row - 1][1] if row else None)

    words = iter(unit.words)
    code = tuple(
        item if isinstance(item, Label) else replace(item, origin=origin_at(next(words).offset))
        for item in unit.executable.code
    )
    return replace(unit, build=replace(unit.build, allocated=replace(unit.executable, code=code)))
