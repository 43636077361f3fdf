"""From a user's file to flat LLVM functions, one for each kernel."""

from dataclasses import dataclass, field
from pathlib import Path

from backend.base.errors import Error
from backend.base.files import decode_text, read_bytes
from backend.frontend.clang import Compiled, user_file
from backend.frontend.inlining import has_calls, inline_calls, require_inlinable
from backend.frontend.llvm.module import Module


@dataclass(slots=True)
class LlvmProgram:
    module: Module
    kernel_names: list[str]
    refusals: dict[str, Error] = field(default_factory=dict)  # kernels that cannot be made flat

    def included_sources(self, path: str) -> dict[str, str]:
        """The other files that the functions read so far have code from."""
        sources = {}
        for name in sorted(self.module.metadata.files - {path, ""}):
            try:
                text = decode_text(read_bytes(Path(name))) if Path(name).is_file() else None
            except (Error, OSError, ValueError):
                continue
            if text is not None:
                sources[name] = text
        return sources


def read_program(compiled: Compiled, path: str, *, is_optimised: bool) -> LlvmProgram:
    def read(text: str) -> Module:
        return Module(text, lambda name: user_file(name, path))

    module = read(compiled.llvm)
    program = LlvmProgram(module, module.kernel_names)
    for name in program.kernel_names:
        try:
            require_inlinable(module, name)
        except Error as error:
            program.refusals[name] = error
    wanted = [name for name in program.kernel_names if name not in program.refusals]
    if wanted and (not is_optimised or any(has_calls(module, name) for name in wanted)):
        program.module = read(inline_calls(compiled.llvm, wanted))
    return program
