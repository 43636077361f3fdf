"""Opening a file of any kind. Bad input never raises here: the document holds the error."""

import os
import re
import shlex
from collections.abc import Callable
from pathlib import Path, PurePath

from backend.base.errors import Error, Location
from backend.base.reading import read_bytes
from backend.base.sources import SourceFile
from backend.base.wording import one_of
from backend.build import ProgramBuild
from backend.encode.containers.devices import is_built_by_ocloc
from backend.isa.targets import find_target
from backend.sim.control import RunControl
from gbetui.document.kinds import identify
from gbetui.document.model import LANGUAGES, Document, FileKind, NoKernelError, Unit
from gbetui.document.settings import COMPILERS, Settings, join_options

_SPACED_VALUE = re.compile(r"^(-[DIU])(?=.*\s)")


def open_file(path: str, settings: Settings, control: RunControl | None = None) -> Document:
    try:
        data = read_bytes(Path(path))
    except Error as error:
        return Document(path, settings, error=error)
    return open_data(path, data, settings, control)


def open_data(
    path: str, data: bytes, settings: Settings, control: RunControl | None = None
) -> Document:
    """`control` can stop ocloc."""
    document = Document(path, settings, data)
    try:
        if settings.compiler not in COMPILERS:
            raise Error(f"the compiler is {one_of(COMPILERS)}, not {settings.compiler!r}")
        wanted = None if settings.target is None else find_target(settings.target)
        document.target = wanted or document.target
        document.kind, text = identify(path, data)
        document.sources = {path: text} if text else {}
        if settings.linked or settings.source_options or document.kind is FileKind.SPIRV:
            _read_inputs(document)
        if document.is_by_ocloc:
            from gbetui.document.intel_build import build_with_ocloc  # slow to import

            build_with_ocloc(document, control or RunControl())
        elif document.is_compiled:
            _compile(document, text)
        else:
            from gbetui.document.gen_units import open_gen_code  # a source needs no assembler

            open_gen_code(document, text, wanted)
        if not document.units:
            raise NoKernelError("the file has no kernel", Location(path))
    except Error as error:
        document.error = error
    return document


def _read_inputs(document: Document) -> None:
    paths = (document.path, *document.settings.linked)
    own_options = {os.path.realpath(path): own for path, own in document.settings.source_options}
    for number, path in enumerate(paths):
        if os.path.realpath(path) in map(os.path.realpath, paths[:number]):
            raise Error("the file is given twice", Location(path))
        data = read_bytes(Path(path)) if number else document.data
        kind, text = identify(path, data)
        if kind not in LANGUAGES:
            linkable = one_of(each.description for each in LANGUAGES)
            message = f"only {linkable} can be linked, and this file is {kind.description}"
            raise Error(message, Location(path))
        options = own_options.get(os.path.realpath(path))
        document.inputs.append(SourceFile(path, LANGUAGES[kind], text or data, options))
    if document.settings.linked:
        document.kind = FileKind.LINKED


def _compile(document: Document, text: str) -> None:
    from backend import pipeline  # Gen code opens without the compiler's import time

    compilers: dict[FileKind, Callable[..., ProgramBuild]] = {
        FileKind.OPENCL: pipeline.compile_source,
        FileKind.LLVM: pipeline.compile_llvm,
        FileKind.GBE: pipeline.compile_gbe,
    }
    path = document.path
    settings = document.settings
    target = document.target
    if not target.can_compile:
        raise _cannot_compile(document)
    substitutes = pipeline.Substitutes()
    warning = ""
    if settings.fault is not None:
        from backend.diagnose.faults import find_fault

        fault = find_fault(settings.fault)
        substitutes = fault.substitutes
        what = "not replaying" if fault.obstacle(target) else "replaying"
        description = fault.description_on(target)
        warning = f"{path}: warning: {what} the fault {settings.fault}: {description}"
    options = pipeline.CompileOptions(
        target,
        settings.options,
        settings.simd,
        settings.addressing,
        settings.without,
        substitutes,
        includes=settings.includes,
    )
    if document.inputs:
        build = pipeline.compile_linked(document.inputs, options)
    else:
        build = compilers[document.kind](text or document.data, path, options)
    document.sources = {**document.sources, **build.sources}
    document.warnings = "\n".join(filter(None, (warning, build.warnings)))
    signatures = {name: kernel.parameters for name, kernel in build.kernels.items()}
    siblings = signatures if document.kind is FileKind.OPENCL or document.inputs else {}
    document.units = {
        name: Unit(kernel, path, target, siblings=siblings)
        for name, kernel in build.kernels.items()
    }
    if build.error:
        raise build.error


def _cannot_compile(document: Document) -> Error:
    target = document.target
    message = f"cannot compile for {target.name}: gbetui only opens, checks and simulates its code"
    if document.kind is not FileKind.OPENCL or not is_built_by_ocloc(target):
        return Error(message, Location(document.path))
    binary = PurePath(document.path).stem + ".out"  # to a .bin, a newer ocloc adds another
    command = ["ocloc", "compile", "-device", target.ocloc_device, "--format", "zebin"]
    command += ["-file", document.path, "-output", binary, "-output_no_suffix"]
    if options := document.settings.options:
        # ocloc takes a quoted value, but not a quoted option.
        words = (part for word in options for part in _SPACED_VALUE.split(word) if part)
        command += ["-options", join_options(words)]
    advice = "Intel's compiler can. Run this, and open the binary that it writes:"
    return Error(message, Location(document.path), f"{advice}\n    {shlex.join(command)}")
