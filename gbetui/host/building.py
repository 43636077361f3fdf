"""From a recipe to kernels. Each gets its Gen code when the host first needs it."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from backend.base.errors import Error
from backend.base.reading import encode_text
from backend.base.sources import Includes, Language, SourceFile
from backend.build import KernelBuild, ProgramBuild
from backend.frontend.clang import preprocess
from backend.frontend.options import BuildOptions, parse_options
from backend.frontend.program import read_headers
from backend.isa.targets import Target, find_target
from backend.sim.control import RunControl
from gbetui.document.model import LANGUAGES, Document, FileKind, Unit
from gbetui.document.opening import open_data
from gbetui.document.settings import Settings
from gbetui.host.build_cache import BuildCache
from gbetui.host.recipes import BinaryType, Recipe, program_name, source_file
from gbetui.host.settings import ExecSettings
from gbetui.run.code import KernelCode

if TYPE_CHECKING:
    from backend.pipeline import CompileOptions

_READS_MORE = re.compile(r"include|import|embed|__DATE__|__TIME|##")
_KINDS = {language: kind for kind, language in LANGUAGES.items()}


def recipe_of(
    content: str | bytes, options: Sequence[str], headers: Includes, target: Target
) -> Recipe:
    """Of an object. It has the headers as they are now, so a later edit changes nothing."""
    source = source_file(content, options)
    if isinstance(content, bytes) or not _may_read_files(content, options):
        return Recipe(BinaryType.OBJECT, (source,))
    names: list[str] = []
    parsed = replace(_parsed(source, target), includes=headers)
    expansion = preprocess(content, source.path, parsed, names)
    source = source._replace(includes=tuple(read_headers(names, headers).items()))
    digest = hashlib.sha256(encode_text(expansion)).hexdigest()
    return Recipe(BinaryType.OBJECT, (source,), expansion=digest)


def _may_read_files(text: str, options: Sequence[str]) -> bool:
    spliced = re.sub(r"\\\s*\n", "", text)
    return _READS_MORE.search(spliced + " ".join(options)) is not None


def _parsed(source: SourceFile, target: Target) -> BuildOptions:
    return replace(parse_options(source.options or ()), target=target)


def compile_alone(source: SourceFile, target: Target) -> str:
    """Raises the first error that needs no other source. Gives the warnings."""
    from backend.frontend.linking import compile_object

    return compile_object(source, _parsed(source, target), {}).warnings


class Build:
    """An executable program. `document` has no stages: `code` gives them, a kernel at a time."""

    def __init__(self, recipe: Recipe, settings: ExecSettings) -> None:
        """Raises Error."""
        self._recipe = recipe
        self._settings = settings
        self._cache = BuildCache(recipe, settings)
        self._units: dict[str, Unit] | None = None  # once the front end has run in this process
        self._codes: dict[str, KernelCode] = {}
        self.document: Document = self._cache.fetch("", self._outline)

    @property
    def kernels(self) -> dict[str, KernelBuild]:
        return {name: unit.build for name, unit in self.document.units.items()}

    def code(self, name: str) -> KernelCode:
        """Raises Error."""
        if name not in self._codes:
            code: KernelCode = self._cache.fetch(name, lambda: self._finished(name))
            code.document = replace(self.document, units={**self.document.units, name: code.unit})
            self._codes[name] = code
            if self._settings.check and code.document.is_compiled:
                code.for_checks = self._cache.fetch(f"{name} for checks", lambda: _checked(code))
        return self._codes[name]

    def _outline(self) -> Document:
        document = _opened(self._recipe, self._settings)
        self._units = document.units
        if errors := document.errors:
            raise errors[0]
        return replace(document, units={name: _bare(unit) for name, unit in self._units.items()})

    def _finished(self, name: str) -> KernelCode:
        from backend.pipeline import finish_kernel

        if self._units is None:
            self._outline()
        assert self._units
        unit = self._units[name]
        finish_kernel(unit.build, unit.path)
        code = KernelCode(unit)
        code.executable  # noqa: B018 (it needs all stages, and the cache then holds it)
        code.unit = _trimmed(unit)
        code.unit.findings  # noqa: B018
        return code


def _trimmed(unit: Unit) -> Unit:
    """With only its last stage, which is all that a run needs."""
    bare = _bare(unit)
    bare.build.allocated = unit.build.allocated
    return replace(unit, build=bare.build)


def _bare(unit: Unit) -> Unit:
    full = unit.build
    build = KernelBuild(full.name, full.location, full.parameters, simd=full.simd)
    build.qualifiers = full.qualifiers
    build.attributes = full.attributes
    return Unit(build, unit.path, unit.target, siblings=unit.siblings)


def _checked(code: KernelCode) -> Unit | None:
    """None if it fails. A run then meets the same error, and says what it checks instead."""
    from gbetui.run.checking import build_for_checks

    assert code.document
    try:
        return _trimmed(build_for_checks(code.document, code.unit).unit(code.unit.name))
    except Error:
        return None


def _opened(recipe: Recipe, asked: ExecSettings) -> Document:
    if binary := recipe.gen_binary:
        return open_data(program_name(binary, "zebin"), binary, Settings(target=asked.target))
    first, *others = recipe.sources
    settings = Settings(
        options=_program_options(recipe),
        target=asked.target,
        simd=asked.simd,
        compiler=asked.compiler,
        linked=tuple(each.path for each in others),
        includes=() if others else first.includes,
    )
    content = first.content
    kind = FileKind.LINKED if others else _KINDS[first.language]
    document = Document(first.path, settings, kind=kind, target=find_target(asked.target))
    document.data = encode_text(content) if isinstance(content, str) else content
    document.sources = {first.path: content} if isinstance(content, str) else {}
    if kind is not FileKind.OPENCL:
        document.inputs = [*recipe.sources]
    if document.is_by_ocloc:
        from gbetui.document.intel_build import build_with_ocloc

        build_with_ocloc(document, RunControl())
    else:
        _translate(document)
    return document


def _program_options(recipe: Recipe) -> tuple[str, ...]:
    """What holds for the code as a whole: of several sources' options, those that all have."""
    first, *others = (each.options or () for each in recipe.sources)
    if not others and recipe.sources[0].language is Language.OPENCL:
        return (*first, *recipe.link_options)
    switches = (word for word in first if word.startswith("-cl-") and "thread" not in word)
    shared = (word for word in switches if all(word in each for each in others))
    return (*shared, *recipe.link_options)


def _translate(document: Document) -> None:
    from backend import pipeline  # with the cache's help, a program starts without it

    settings = document.settings
    options: CompileOptions = pipeline.CompileOptions(
        document.target,
        settings.options,
        settings.simd,
        includes=settings.includes,
        is_deferred=True,
    )
    path = document.path
    build: ProgramBuild
    if document.inputs:
        build = pipeline.compile_linked(document.inputs, options)
    else:
        build = pipeline.compile_source(document.sources[path], path, options)
    signatures = {name: kernel.parameters for name, kernel in build.kernels.items()}
    document.sources = build.sources
    document.warnings = build.warnings
    document.error = build.error
    document.units = {
        name: Unit(kernel, path, document.target, siblings=signatures)
        for name, kernel in build.kernels.items()
    }
