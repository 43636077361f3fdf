"""The library of builtins in OpenCL C. A file is compiled for a type when a kernel needs that."""

import re
from functools import cache
from pathlib import Path
from typing import NamedTuple

from backend.base.errors import Error, InternalError
from backend.frontend.clang import compile_opencl
from backend.frontend.llvm.module import Module
from backend.frontend.mangling import C_NAMES, Overload, demangle
from backend.frontend.options import BuildOptions
from backend.ir.types import Type

LIBRARY = Path(__file__).parent.with_name("library")

_DEFINED_NAME = re.compile(r"^BUILTIN \w+ (\w+)\(", re.MULTILINE)
_TYPES = re.compile(r"^// (Types|Vector types): (.*)", re.MULTILINE)


class _File(NamedTuple):
    path: Path
    types: frozenset[str]
    takes_vectors: bool


@cache
def _files_by_name() -> dict[str, list[_File]]:
    files: dict[str, list[_File]] = {}
    for path in sorted(LIBRARY.glob("*.cl")):
        text = path.read_text("utf-8")
        ((kind, types),) = _TYPES.findall(text)
        for name in set(_DEFINED_NAME.findall(text)):
            file = _File(path, frozenset(types.split()), kind == "Vector types")
            files.setdefault(name, []).append(file)
    return files


@cache
def _compiled(file: _File, type: Type, width: int) -> tuple[Module, dict[Overload, str]]:
    from backend.frontend.builtins.library_cache import cached_llvm  # most kernels never get here

    name = f"{file.path.stem}-{C_NAMES[type]}-{width}"
    module = Module(cached_llvm(name, lambda: _compile(file, type, width)))
    return module, {demangle(symbol): symbol for symbol in module.bodies}


def _compile(file: _File, type: Type, width: int) -> str:
    macros = {"T": C_NAMES[type], "BITS": int(type.family), "SIGNED": int(type.is_signed)}
    if file.takes_vectors:
        macros["WIDTH"] = width
    arguments = [f"-D{name}={value}" for name, value in macros.items()]
    arguments += ["-ffp-contract=off", "-w"]
    if type is not Type.DOUBLE:
        arguments.append("-cl-single-precision-constant")
    # OpenCL C 2.0 has generic pointers, so that one definition serves every address space.
    options = BuildOptions(tuple(arguments), standard="CL2.0")
    try:
        return compile_opencl(file.path.read_text("utf-8"), str(file.path), options).llvm
    except Error as error:
        message = f"the builtin library does not compile: {error}"
        raise InternalError(message, detail=error.detail) from None


def has(name: str) -> bool:
    """For any arguments."""
    return name in _files_by_name()


def find(overload: Overload) -> tuple[Module, str] | None:
    """The module that defines exactly this overload, and its symbol there."""
    type = overload.parameters[0].scalar if overload.parameters else None
    if type is None:
        return None
    width = max(parameter.width for parameter in overload.parameters)
    for file in _files_by_name().get(overload.name, ()):
        if C_NAMES.get(type) in file.types and (file.takes_vectors or width == 1):
            module, symbols = _compiled(file, type, width)
            if overload in symbols:
                return module, symbols[overload]
    return None
