"""From a user's file to flat LLVM functions, one for each kernel."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from backend.base.errors import Error
from backend.base.reading import decode_text, read_bytes
from backend.frontend.clang import user_file
from backend.frontend.inlining import has_calls, inline_calls, require_inlinable
from backend.frontend.llvm.module import Module
from backend.frontend.pinning import pinned, unpinned


@dataclass(slots=True)
class LlvmProgram:
    modules: dict[str, Module]  # by kernel
    refusals: dict[str, Error] = field(default_factory=dict)  # kernels that cannot be made flat
    keeping_loops: set[str] = field(default_factory=set)  # those compiled with less unrolling


def read_headers(names: Iterable[str]) -> dict[str, str]:
    """The text of each that can still be read."""
    sources = {}
    for name in names:
        with suppress(Error, OSError):
            if Path(name).is_file() and (text := decode_text(read_bytes(Path(name)))) is not None:
                sources[name] = text
    return sources


def read_program(
    llvm: str, path: str, *, is_optimised: bool, to_check: str | None = None
) -> LlvmProgram:
    """With `to_check`, only that kernel is read, and its variables stay in memory."""

    def read(text: str) -> Module:
        return Module(text, lambda name: user_file(name, path))

    module = read(llvm)
    names = [name for name in module.kernel_names if to_check in (None, name)]
    program = LlvmProgram(dict.fromkeys(names, module))
    for name in program.modules:
        try:
            require_inlinable(module, name)
        except Error as error:
            program.refusals[name] = error
    wanted = [name for name in program.modules if name not in program.refusals]
    if wanted and (not is_optimised or any(has_calls(module, name) for name in wanted)):
        flat = (
            unpinned(inline_calls(pinned(llvm), wanted)) if to_check else inline_calls(llvm, wanted)
        )
        program.modules |= dict.fromkeys(wanted, read(flat))
    return program
