"""The library of builtins in OpenCL C. A file is compiled when one of its functions is called."""

import re
from functools import cache
from pathlib import Path

from backend.base.errors import Error, InternalError
from backend.frontend.clang import compile_opencl
from backend.frontend.llvm.module import Module
from backend.frontend.mangling import Overload, demangle
from backend.frontend.options import BuildOptions

LIBRARY = Path(__file__).parent.with_name("library")

_DEFINED_NAME = re.compile(r"\bBUILTIN [\w#]+ (\w+)\(")
# OpenCL C 2.0 has generic pointers, so that one definition serves every address space.
_OPTIONS = BuildOptions(("-ffp-contract=off",), standard="CL2.0")


@cache
def _files_by_name() -> dict[str, list[Path]]:
    files: dict[str, list[Path]] = {}
    for path in sorted(LIBRARY.glob("*.cl")):
        for name in set(_DEFINED_NAME.findall(path.read_text("utf-8"))):
            files.setdefault(name, []).append(path)
    return files


@cache
def _compiled(path: Path) -> tuple[Module, dict[Overload, str]]:
    try:
        module = Module(compile_opencl(path.read_text("utf-8"), str(path), _OPTIONS).llvm)
    except Error as error:
        raise InternalError(f"the builtin library does not compile: {error}") from None
    return module, {demangle(symbol): symbol for symbol in module.bodies}


def find(overload: Overload) -> tuple[Module, str] | None:
    """The module that defines exactly this overload, and its symbol there."""
    for path in _files_by_name().get(overload.name, ()):
        module, symbols = _compiled(path)
        if overload in symbols:
            return module, symbols[overload]
    return None
