"""Opening a file of any kind. Bad input never raises here: the document holds the error."""

import re
from collections.abc import Callable
from pathlib import Path, PurePath

from backend.base.errors import Error, Location
from backend.base.reading import read_bytes
from backend.build import KernelBuild, ProgramBuild
from backend.encode.binaries import read_binary, read_raw
from backend.isa.executable import Executable
from backend.isa.instruction import instructions_of
from backend.isa.listing import parse_listing
from backend.isa.targets import Target, find_target
from gbetui.document.kinds import identify
from gbetui.document.model import Document, FileKind, Unit
from gbetui.document.settings import DEFAULT_TARGET_NAME, Settings

_COMPILER_SETTINGS = {  # why each does not apply to Gen code
    "options": "build options apply to OpenCL C",
    "fault": "a fault is replayed in the compiler",
    "without": "passes are turned off in the compiler",
    "addressing": "the addressing is a choice of the compiler",
}


def open_file(path: str, settings: Settings) -> Document:
    try:
        data = read_bytes(Path(path))
    except Error as error:
        return Document(path, settings, error=error)
    return open_data(path, data, settings)


def open_data(path: str, data: bytes, settings: Settings) -> Document:
    document = Document(path, settings, data)
    try:
        target = find_target(settings.target)
        document.kind, text = identify(path, data)
        document.sources = {path: text} if text else {}
        if document.kind.is_compiled:
            _compile(document, text, target)
        else:
            units = _read_gen_code(document, text, target)
            _refuse_compiler_settings(document, units, settings)
            document.units = {unit.name: unit for unit in units}
        if not document.units:
            raise Error("the file has no kernel", Location(path))
    except Error as error:
        document.error = error
    return document


def _compile(document: Document, text: str, target: Target) -> None:
    from backend import pipeline  # Gen code opens without the compiler's import time

    compilers: dict[FileKind, Callable[..., ProgramBuild]] = {
        FileKind.OPENCL: pipeline.compile_source,
        FileKind.LLVM: pipeline.compile_llvm,
        FileKind.GBE: pipeline.compile_gbe,
    }
    path = document.path
    settings = document.settings
    substitutes = pipeline.Substitutes()
    warning = ""
    if settings.fault is not None:
        from backend.diagnose.faults import find_fault

        description, substitutes = find_fault(settings.fault)
        warning = f"{path}: warning: replaying the fault {settings.fault}: {description}"
    options = pipeline.CompileOptions(
        target, settings.options, settings.simd, settings.addressing, settings.without, substitutes
    )
    build = compilers[document.kind](text or document.data, path, options)
    document.sources = {**document.sources, **build.sources}
    document.warnings = "\n".join(filter(None, (warning, build.warnings)))
    signatures = {name: kernel.parameters for name, kernel in build.kernels.items()}
    siblings = signatures if document.kind is FileKind.OPENCL else {}
    document.units = {
        name: Unit(kernel, path, target, siblings=siblings)
        for name, kernel in build.kernels.items()
    }
    if build.error:
        raise build.error


def _read_gen_code(document: Document, text: str, target: Target) -> list[Unit]:
    path = document.path
    fallback_name = re.sub(r"\W", "_", PurePath(path).stem, flags=re.ASCII) or "kernel"
    if document.kind is FileKind.ASSEMBLY:
        executable = parse_listing(text, path, target)
        if not instructions_of(executable.code):
            raise Error("the file has no instruction", Location(path))
        return [Unit(_as_build(fallback_name, executable), path, target)]
    if document.kind is FileKind.RAW:
        try:
            raw = read_raw(document.data, path, target)
        except Error as error:
            hint = "The file is neither text nor a GPU binary, so it was read as raw Gen code."
            raise Error(error.message, error.location, hint) from None
        return [Unit(_as_build(fallback_name, raw.executable), path, target, raw.code)]
    is_default = target.name == DEFAULT_TARGET_NAME  # then a binary names its own
    units = []
    for each in read_binary(document.data, path):
        build = _as_build(each.name, each.executable)
        own_target = each.target if is_default else target
        units.append(Unit(build, path, own_target, each.code, each.unrunnable))
    return units


def _as_build(name: str, executable: Executable) -> KernelBuild:
    if interface := executable.interface:
        return KernelBuild(
            interface.name, None, interface.parameters, simd=interface.simd, allocated=executable
        )
    ends = (each.channel_offset + each.exec_size for each in instructions_of(executable.code))
    channels = max(ends, default=0)
    widths = executable.target.simd_widths
    simd = next((width for width in widths if channels <= width), widths[-1])
    return KernelBuild(name, simd=simd, allocated=executable)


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
