"""Compiling sources apart, to objects, and linking those into one program.

An object is LLVM IR from before any of LLVM's passes, so the whole program is optimised as one.
"""

import re
from collections.abc import Mapping, MutableMapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from backend.base.errors import Error, Location
from backend.base.reading import encode_text
from backend.base.sources import Language, SourceFile
from backend.frontend.clang import (
    KERNEL_BODY_PREFIX,
    TARGET_LINES,
    compile_opencl,
    linked_name,
    upgrade_llvm,
    user_file,
)
from backend.frontend.contraction import why_unfusable
from backend.frontend.llvm.module import Module
from backend.frontend.llvm.tokens import plain_name
from backend.frontend.mangling import source_name
from backend.frontend.options import BuildOptions
from backend.frontend.program import read_headers, with_own_lines
from backend.ir.function import FusingObstacle

_FILE_NAME = re.compile(r'^(!\d+ = !DIFile\(filename: )("[^"]*")', re.MULTILINE)
_TARGET = re.compile(r"^target (triple|datalayout) = .*\n", re.MULTILINE)
_CONVENTION = re.compile(r"^((?:define|declare| )[^@\n]*?) spir_func ", re.MULTILINE)
_DISCARDABLE = re.compile(r"^(define |@\S+ = )linkonce", re.MULTILINE)
_EXPORTED = re.compile(
    r"^define (?:weak_odr )?(?:dso_local )?(?!internal|private|linkonce|weak|available|dso_local)"
    r"(?![^@]*(?:spir_kernel|hidden|protected))",
    re.MULTILINE,
)
_DEBUG_NODE = re.compile(r"!dbg (!\d+)")
_STRUCT_NAME = re.compile(r'%("[^"]*"|[-$\w.]+)')
_INLINE = re.compile(r"\b(__)?inline(__)?\b")


@dataclass(frozen=True, slots=True)
class ObjectCode:
    llvm: str  # `user_file` gives its files' names, whatever the path
    paths: tuple[str, ...]  # of the sources
    kernels: tuple[str, ...]
    # Kernels and exported functions that use what is not supported. The LLVM IR lacks them.
    refusals: Mapping[str, Error] = field(default_factory=dict)
    inline_functions: frozenset[str] = frozenset()  # each source that defines one has its own
    why_unfusable: Mapping[str, FusingObstacle] = field(default_factory=dict)  # by file
    warnings: str = ""


def compile_object(
    source: SourceFile, options: BuildOptions, texts: MutableMapping[str, str]
) -> ObjectCode:
    """`texts` receives what its locations point into, by name, even if there is an error."""
    path = source.path
    language = source.language
    content = source.content
    options = replace(options, includes=(*options.includes, *source.includes))
    if language is Language.SPIRV:
        assert isinstance(content, bytes)
        return _from_spirv(content, path, options, texts)
    if isinstance(content, str):
        texts[path] = content
    if language is Language.OPENCL:
        return _from_opencl(texts[path], path, options, texts)
    llvm = upgrade_llvm(encode_text(content) if isinstance(content, str) else content, path)
    return _object(with_own_lines(llvm, texts.setdefault(path, llvm)), path)


def _object(llvm: str, path: str) -> ObjectCode:
    def renamed(file: re.Match[str]) -> str:
        return f'{file[1]}"{linked_name(user_file(plain_name(file[2]), path))}"'

    llvm = TARGET_LINES + _TARGET.sub("", _FILE_NAME.sub(renamed, llvm))
    return ObjectCode(llvm, (path,), tuple(Module(llvm).kernel_names))


def _from_opencl(
    text: str, path: str, options: BuildOptions, texts: MutableMapping[str, str]
) -> ObjectCode:
    front = replace(options, clang_arguments=(*options.clang_arguments, "-disable-llvm-passes"))
    headers: list[str] = []
    try:
        llvm, warnings = compile_opencl(text, path, front, headers)
    finally:
        own = {path: text, **read_headers(headers, options.includes)}
        texts.update(own)
    code = _object(llvm, path)
    module = _module_of(code)
    inline = (name for name in module.bodies if _is_inline(_place_of(module, name), own))
    return replace(
        code,
        inline_functions=frozenset(inline).difference(code.kernels),
        why_unfusable=dict.fromkeys(own, why_unfusable(own, options)),
        warnings=warnings,
    )


def _is_inline(place: Location | None, texts: Mapping[str, str]) -> bool:
    """clang exports such a function, so that it has a body, and leaves no other sign."""
    if place is None or place.file not in texts:
        return False
    *before, own = texts[place.file].split("\n", place.line)[max(place.line - 2, 0) : place.line]
    heading = re.split(r"[;}]|//.*|\*/", "".join(before))[-1] + " " + own.partition("{")[0]
    return _INLINE.search(heading) is not None and not re.search(r"\bextern\b", heading)


def _from_spirv(
    data: bytes, path: str, options: BuildOptions, texts: MutableMapping[str, str]
) -> ObjectCode:
    from backend.frontend.spirv.translation import SpirvFile  # other files open without it

    file = SpirvFile(data, path)
    texts[path] = file.listing
    translated = file.translate(options)
    try:
        llvm = upgrade_llvm(translated.llvm.encode(), path)
    except Error as error:  # its line is not one of the listing
        raise Error(f"invalid SPIR-V: as LLVM IR, {error.message}", Location(path)) from None
    return replace(
        _object(llvm, path),
        kernels=tuple(translated.kernels),
        refusals=translated.refusals,
        why_unfusable={path: translated.why_unfusable},
    )


def _module_of(code: ObjectCode) -> Module:
    return Module(code.llvm, lambda name: user_file(name, ""))


def _place_of(module: Module, symbol: str) -> Location | None:
    """Where a function or a variable is defined."""
    metadata = module.metadata
    line = module.bodies[symbol][0] if symbol in module.bodies else module.lines.get(f"@{symbol}")
    node = _DEBUG_NODE.search((line or "").rpartition('"')[2])
    return metadata.location(metadata.fields(node[1]).get("var", node[1])) if node else None


class _Symbol(NamedTuple):
    code: ObjectCode
    value: Any  # llvmlite's

    @property
    def type(self) -> str:
        """Of a variable only its address space counts, since `extern int table[]` has no size."""
        type = self.value.global_value_type if self.value.is_function else self.value.type
        return _STRUCT_NAME.sub("struct", str(type))

    @property
    def shown(self) -> str:
        return source_name(self.value.name).removeprefix(KERNEL_BODY_PREFIX)

    def place(self) -> Location:
        return _place_of(_module_of(self.code), self.value.name) or Location(self.code.paths[0])

    def first_use(self) -> Location:
        module = _module_of(self.code)
        mention = re.compile(rf'@"?{re.escape(self.value.name)}(?![-$\w.])')
        uses = (line for body in module.bodies.values() for line in body if mention.search(line))
        nodes = filter(None, map(_DEBUG_NODE.search, uses))
        places = filter(None, (module.metadata.location(node[1]) for node in nodes))
        return next(places, Location(self.code.paths[0]))


def link_objects(objects: Sequence[ObjectCode]) -> ObjectCode:
    """The result can be linked again. A kernel that uses a symbol that is still missing gets its
    error when it is built."""
    if len(objects) == 1:
        return objects[0]
    refusals = {name: error for code in objects for name, error in code.refusals.items()}
    return ObjectCode(
        _linked_text(objects, refusals),
        tuple(path for code in objects for path in code.paths),
        tuple(name for code in objects for name in code.kernels),
        refusals,
        why_unfusable={k: v for code in objects for k, v in code.why_unfusable.items()},
        warnings="\n".join(code.warnings for code in objects if code.warnings),
    )


def _linked_text(objects: Sequence[ObjectCode], refusals: Mapping[str, Error]) -> str:
    from llvmlite import binding

    # A call and its callee must agree on the convention, and a source may need another's template.
    texts = (_DISCARDABLE.sub(r"\1weak", _CONVENTION.sub(r"\1 ", code.llvm)) for code in objects)
    with ExitStack() as stack:  # the collector might free the context before its modules
        context = stack.enter_context(binding.create_context())
        modules = [stack.enter_context(binding.parse_assembly(text, context)) for text in texts]
        symbols = [
            _Symbol(code, value)
            for code, module in zip(objects, modules, strict=True)
            for value in (*module.functions, *module.global_variables)
        ]
        for code, value in symbols:
            if value.name in code.inline_functions:
                value.linkage = "internal"
        _require_consistent(symbols, refusals)
        whole, *others = modules
        try:
            for other in others:
                whole.link_in(other)
        except RuntimeError as error:
            raise Error(f"cannot link the sources: {str(error).strip()}") from None
        return str(whole)


def _require_consistent(symbols: Sequence[_Symbol], refusals: Mapping[str, Error]) -> None:
    defined: dict[str, _Symbol] = {}
    for symbol in symbols:
        linkage = symbol.value.linkage.name
        if symbol.value.is_declaration or linkage in ("internal", "private", "appending"):
            continue
        first = defined.setdefault(symbol.value.name, symbol)
        if first is not symbol and linkage == first.value.linkage.name == "external":
            message = f"{symbol.shown} is defined twice: here, and at {first.place()}"
            raise Error(message, symbol.place())
    for symbol in (each for each in symbols if each.value.is_declaration):
        if symbol.value.name in refusals:
            raise refusals[symbol.value.name]
        definition = defined.get(symbol.value.name)
        if definition and definition.type != symbol.type:
            message = f"{symbol.shown} is declared with another type than at {definition.place()}"
            detail = f"In LLVM's terms it is {symbol.type} here, and {definition.type} there."
            raise Error(message, symbol.first_use(), detail)


def with_only_kernels_exported(llvm: str) -> str:
    """So that LLVM drops each other function once it is inlined, and does not optimise it too."""
    return _EXPORTED.sub("define internal ", llvm)
