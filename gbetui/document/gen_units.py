"""Units of Gen code that was not compiled here."""

import re
from pathlib import PurePath

from backend.base.errors import Error, Location
from backend.build import KernelBuild
from backend.encode.binaries import Container, read_container, read_raw
from backend.encode.containers import elf
from backend.isa.executable import Executable
from backend.isa.instruction import instructions_of
from backend.isa.listing import listed_target, parse_listing
from backend.isa.targets import Target
from gbetui.document.model import Document, FileKind, Unit
from gbetui.document.settings import Settings

_COMPILER_SETTINGS = {  # why each does not apply to Gen code
    "options": "build options apply to OpenCL C",
    "fault": "a fault is replayed in the compiler",
    "without": "passes are turned off in the compiler",
    "compiler": "a compiler builds OpenCL C and SPIR-V",
    "addressing": "the addressing is a choice of the compiler",
}
_LINE_TABLE = b".debug_line"


def open_gen_code(document: Document, text: str, wanted: Target | None) -> None:
    units = _read_gen_code(document, text, wanted)
    _refuse_compiler_settings(document, units, document.settings)
    document.units = {unit.name: unit for unit in units}


def _read_gen_code(document: Document, text: str, wanted: Target | None) -> list[Unit]:
    path = document.path
    fallback_name = re.sub(r"\W", "_", PurePath(path).stem, flags=re.ASCII) or "kernel"
    if document.kind is FileKind.ASSEMBLY:
        own = listed_target(text, path, wanted) or document.target
        document.target = checked_for(own, wanted)
        executable = parse_listing(text, path, own)
        if not instructions_of(executable.code):
            raise Error("the file has no instruction", Location(path))
        return [Unit(as_build(fallback_name, executable), path, document.target)]
    if document.kind is FileKind.RAW:
        try:
            raw = read_raw(document.data, path, document.target)
        except Error as error:
            hint = "The file is neither text nor a GPU binary, so it was read as raw Gen code."
            hint += "" if wanted else " If it is not for gen9, give its --target."
            raise Error(error.message, error.location, hint) from None
        return [Unit(as_build(fallback_name, raw.executable), path, document.target, raw.code)]
    container = read_container(document.data, path, document.settings.target)
    if container.note:
        document.add_note(container.note)
    units = binary_units(container, path, wanted)
    document.target = units[-1].target if units else document.target
    if container.member.startswith(elf.MAGIC) and _LINE_TABLE in container.member:
        from gbetui.document.source_lines import with_own_lines  # slow to import

        return with_own_lines(document, units, container.member)
    return units


def _refuse_compiler_settings(document: Document, units: list[Unit], settings: Settings) -> None:
    place = Location(document.path)
    content = document.kind.description
    for field, reason in _COMPILER_SETTINGS.items():
        if getattr(settings, field) != getattr(Settings(), field):
            raise Error(f"{reason}, and this file is {content}", place)
    for unit in units:
        if settings.simd not in (None, unit.build.simd):
            message = f"{unit.name} is SIMD{unit.build.simd}, and {content} cannot change width"
            raise Error(message, place)


def binary_units(container: Container, path: str, wanted: Target | None) -> list[Unit]:
    units = []
    for each in container.kernels:
        build = as_build(each.name, each.executable)
        target = checked_for(each.target, wanted)
        units.append(Unit(build, path, target, each.code, each.unrunnable))
    return units


def checked_for(own: Target, wanted: Target | None) -> Target:
    """The code's own target, unless the user asked for a sibling."""
    return own if wanted is None else wanted.with_grf_count(own.grf_count)


def as_build(name: str, executable: Executable) -> KernelBuild:
    if interface := executable.interface:
        return KernelBuild(
            interface.name, None, interface.parameters, simd=interface.simd, allocated=executable
        )
    ends = (each.channel_offset + each.exec_size for each in instructions_of(executable.code))
    channels = max(ends, default=0)
    widths = executable.target.simd_widths
    simd = next((width for width in widths if channels <= width), widths[-1])
    return KernelBuild(name, simd=simd, allocated=executable)
