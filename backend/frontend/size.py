"""Finding an oversized kernel early: LLVM takes minutes to optimise one."""

import re
from contextlib import suppress

from backend.base.errors import UnsupportedError
from backend.base.limits import MAX_KERNEL_INSTRUCTIONS
from backend.frontend.inlining import callees_first, defined_callee, pass_builder
from backend.frontend.llvm.module import Module

# Each of these becomes an instruction for each element.
_ON_VECTORS = re.compile(
    r" = (?:f?(?:add|sub|mul)|[fsu](?:div|rem)|shl|[al]shr|and|or|xor|call) [a-z_ ]*<(\d+) x "
)
_CONSTANT_ARGUMENT = re.compile(r" (?:-?\d[\w.+-]*|true|false|null)[,)]")


def oversized_kernel(bitcode: bytes) -> str | None:
    """The first one's name. `bitcode` is clang's, before any pass."""
    module = Module(_simplified(bitcode))
    for kernel in module.kernel_names:
        with suppress(UnsupportedError):  # a recursion, which LLVM may yet turn into a loop
            if _size(module, kernel) > MAX_KERNEL_INSTRUCTIONS:
                return kernel
    return None


def _simplified(bitcode: bytes) -> str:
    """By passes that take linear time."""
    from llvmlite import binding

    module = binding.parse_bitcode(bitcode, binding.create_context())
    passes = binding.create_new_module_pass_manager()
    passes.add_sroa_pass()
    passes.add_sccp_pass()
    passes.add_aggressive_dce_pass()
    passes.run(module, pass_builder())
    return str(module)


def _size(module: Module, kernel: str) -> int:
    """After inlining. A call that a constant argument may empty counts as one instruction."""
    sizes: dict[str, int] = {}
    branching: set[str] = set()
    for name in callees_first(module, kernel):
        sizes[name] = 0
        for line in module.bodies[name]:
            callee = defined_callee(module, line)
            if callee in branching or line.startswith(("  br i1 ", "  switch ")):
                branching.add(name)
            if callee and not (callee in branching and _CONSTANT_ARGUMENT.search(line)):
                sizes[name] += sizes[callee]
            elif line.startswith("  "):
                vector = _ON_VECTORS.search(line)
                sizes[name] += int(vector[1]) if vector else 1
    return sizes[kernel]
