"""A document whose sources are built by ocloc."""

import os
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path

from backend.abi.signature import Parameter, ParameterKind
from backend.base.cleanup import temporary_folder
from backend.base.errors import Error, Location
from backend.base.reading import encode_text
from backend.base.sources import Language, SourceFile
from backend.base.wording import one_of
from backend.device.includes import with_folders_as_options
from backend.device.records import SourceProgram
from backend.encode.binaries import read_container
from backend.encode.containers import elf
from backend.encode.containers.devices import is_built_by_ocloc
from backend.encode.containers.zebin import TEXT_PREFIX
from backend.sim.control import RunControl
from gbetui.document import ocloc
from gbetui.document.driver_source import driver_name, driver_source, headers_of
from gbetui.document.gen_units import binary_units
from gbetui.document.model import Document, FileKind, Unit
from gbetui.document.settings import Settings
from gbetui.document.source_lines import SourceFinder, with_lent_lines

_OWN_SETTINGS = {  # what each asks of our compiler
    "fault": "replay a fault",
    "without": "turn off one of gbetui's passes",
    "addressing": "be told the addressing",
}


def build_with_ocloc(document: Document, control: RunControl) -> None:
    """Fills in the document. Raises Error."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(temporary_folder())).resolve()
        sources = _Sources(document, folder, stack)
        inputs = [*map(sources.add, _sources_of(document))]
        _require_fit(document)
        link_options = driver_source(document.path, "", document.settings.options).options
        output = ocloc.run_ocloc(document, inputs, link_options, folder, sources.name_of, control)
        units = _read(output.binary, document)
        finder = SourceFinder(document.path)  # of SPIR-V, and of a header that a macro names
        with suppress(Error):  # the code is whole without its lines
            units |= with_lent_lines(
                units, output.lenders, lambda at: sources.name_of(at) or finder.find(at)
            )
    units = _with_declared_types(units, document)
    signatures = {name: unit.build.parameters for name, unit in units.items()}
    document.sources = {**document.sources, **finder.sources}
    document.binary = output.binary
    document.warnings = output.warnings
    document.units = {
        name: _at_width(replace(unit, siblings=signatures), document.settings.simd)
        for name, unit in units.items()
    }


def _sources_of(document: Document) -> list[SourceFile]:
    if document.inputs:
        return document.inputs
    if document.kind is not FileKind.OPENCL:
        content = document.kind.description
        message = f"ocloc compiles OpenCL C and SPIR-V, and this file is {content}"
        raise Error(message, Location(document.path))
    return [SourceFile(document.path, Language.OPENCL, document.sources[document.path])]


class _Sources:
    """Puts the sources where ocloc can read them, and knows them again by the names it gives."""

    def __init__(self, document: Document, folder: Path, stack: ExitStack) -> None:
        self._document = document
        self._folder = folder
        self._stack = stack
        self._paths: dict[str, str] = {}  # by the name that ocloc gives a source or a copy
        self._count = 0

    def add(self, source: SourceFile) -> ocloc.Input:
        """The document gets its text, and that of its headers."""
        document = self._document
        path = source.path
        options = document.settings.options if source.options is None else source.options
        self._count += 1
        name = f"{self._count}-{driver_name(path)}" if self._count > 1 else driver_name(path)
        file = self._folder / f"input{self._count}"
        if source.language is Language.LLVM:
            message = "ocloc compiles OpenCL C and SPIR-V, and this file is LLVM IR"
            raise Error(message, Location(path))
        if isinstance(source.content, bytes):
            file.write_bytes(source.content)
            return ocloc.Input(file, tuple(options), is_spirv=True)
        program = driver_source(path, source.content, options, name)
        given = (*document.settings.includes, *source.includes)
        headers = headers_of(path, source.content, program.folders, given)
        document.sources = {**document.sources, path: source.content, **headers}
        self._paths[name] = path
        if given or any(map(_is_wide, headers)):
            program = self._with_copies(program, dict(given) | headers)
        ready = self._stack.enter_context(with_folders_as_options(program))
        assert isinstance(ready, SourceProgram)
        file.write_bytes(encode_text(ready.text))
        return ocloc.Input(file, ready.options, is_spirv=False)

    def _with_copies(self, program: SourceProgram, headers: Mapping[str, str]) -> SourceProgram:
        """The copies lie in a tree like the real one, which is searched first."""

        def copy_of(path: str) -> Path:
            return self._folder / f"headers{self._count}" / os.path.abspath(path).lstrip(os.sep)

        for name, text in headers.items():
            copy_of(name).parent.mkdir(parents=True, exist_ok=True)
            copy_of(name).write_bytes(encode_text(text))
            self._paths[str(copy_of(name))] = name
        for folder in program.folders:
            copy_of(folder).mkdir(parents=True, exist_ok=True)
        copies = (str(copy_of(folder)) for folder in program.folders)
        return program._replace(folders=(*copies, *program.folders))

    def name_of(self, path: str) -> str | None:
        """ocloc works one level down, and makes a path relative if that is shorter."""
        real = Path(os.path.realpath(self._folder / ocloc.TWIN_FOLDER / path))
        if real.parent == self._folder / ocloc.TWIN_FOLDER:
            return self._paths.get(real.name)
        known = (each for each in self._document.sources if os.path.realpath(each) == str(real))
        return self._paths.get(str(real)) or next(known, None)


def _is_wide(path: str) -> bool:
    """Whether it is in UTF-16 or UTF-32, which ocloc refuses."""
    with suppress(OSError), open(path, "rb") as file:
        return b"\0" in file.read(64)
    return False


def _require_fit(document: Document) -> None:
    place = Location(document.path)
    settings = document.settings
    target = document.target
    for field, wish in _OWN_SETTINGS.items():
        if getattr(settings, field) != getattr(Settings(), field):
            raise Error(f"ocloc cannot {wish}; that is for gbetui's own compiler", place)
    if not is_built_by_ocloc(target):
        raise Error(f"no ocloc compiles for {target.name}", place)
    if settings.simd not in (None, *target.simd_widths):
        choices = one_of(target.simd_widths)
        raise Error(f"on {target.name} the SIMD width is {choices}, not {settings.simd!r}", place)


def _read(binary: bytes, document: Document) -> dict[str, Unit]:
    try:
        container = read_container(binary, document.path, document.target.name)
    except Error as error:
        if binary.startswith(elf.MAGIC) and TEXT_PREFIX.encode() not in binary:
            return {}  # a program without a kernel
        raise Error(f"ocloc's binary cannot be read: {error.message}", error.location) from None
    return {unit.name: unit for unit in binary_units(container, document.path, document.target)}


def _with_declared_types(units: dict[str, Unit], document: Document) -> dict[str, Unit]:
    """ocloc records a struct or a typedef only by name. Our front end knows what they hold."""
    if not any(_lacks_type(each) for unit in units.values() for each in unit.build.parameters):
        return units
    from backend import pipeline  # slow to import

    settings = document.settings
    options = pipeline.CompileOptions(
        document.target, settings.options, includes=settings.includes, is_deferred=True
    )
    if document.inputs:
        ours = pipeline.compile_linked(document.inputs, options).kernels
    else:
        text = document.sources[document.path]
        ours = pipeline.compile_source(text, document.path, options).kernels
    return units | {
        name: _with_types(unit, ours[name].parameters)
        for name, unit in units.items()
        if name in ours
    }


def _lacks_type(parameter: Parameter) -> bool:
    has_data = parameter.kind not in (ParameterKind.IMAGE, ParameterKind.SAMPLER)
    return has_data and parameter.dtype is None


def _with_types(unit: Unit, declared: Sequence[Parameter]) -> Unit:
    """A macro of only one compiler can make the signatures differ, and then ocloc's stays."""
    executable = unit.build.allocated
    stored = unit.build.parameters
    if not (executable and executable.interface) or len(stored) != len(declared):
        return unit
    pairs = [*zip(stored, declared, strict=True)]
    if any(own.kind != other.kind or own.size not in (0, other.size) for own, other in pairs):
        return unit
    parameters = tuple(_typed_like(own, other) if _lacks_type(own) else own for own, other in pairs)
    interface = replace(executable.interface, parameters=parameters)
    executable = replace(executable, interface=interface)
    return replace(unit, build=replace(unit.build, parameters=parameters, allocated=executable))


def _typed_like(own: Parameter, declared: Parameter) -> Parameter:
    """The driver lays out local memory by the alignment in the binary."""
    alignment = own.alignment if own.kind is ParameterKind.LOCAL else declared.alignment
    return replace(
        declared,
        name=own.name,
        type_name=own.type_name,
        alignment=alignment,
        read_only=own.read_only,
    )


def _at_width(unit: Unit, simd: int | None) -> Unit:
    """ocloc takes a width as a wish, and says nothing when it builds another."""
    if simd in (None, unit.build.simd):
        return unit
    message = f"ocloc builds {unit.name} for SIMD{unit.build.simd}, and not for SIMD{simd}"
    error = Error(message, unit.build.location or Location(unit.path))
    return replace(unit, build=replace(unit.build, error=error))
