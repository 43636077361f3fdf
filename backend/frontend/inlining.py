"""Inlining with llvmlite, and the limit on a kernel's size. Like GBE, we emit no subroutines."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from backend.base.errors import Error, Location, UnsupportedError
from backend.base.limits import MAX_KERNEL_INSTRUCTIONS
from backend.frontend.llvm.module import GLOBAL_NAME, Module
from backend.frontend.llvm.tokens import plain_name

_ATTRIBUTES = re.compile(r"^attributes #\d+ = \{.*", re.MULTILINE)
_OBSTACLES = re.compile(r"(?<= )(noinline|optnone)(?= )")

# Each of these becomes an instruction for each element.
_ON_VECTORS = re.compile(
    r" = (?:f?(?:add|sub|mul)|[fsu](?:div|rem)|shl|[al]shr|and|or|xor|call) [a-z_ ]*<(\d+) x "
)
_CONSTANT_ARGUMENT = re.compile(r" (?:-?\d[\w.+-]*|true|false|null)[,)]")


def _defined_callee(module: Module, line: str) -> str | None:
    """The function that this line calls, if the module has its body."""
    call = GLOBAL_NAME.search(line) if " call " in line else None
    return callee if call and (callee := plain_name(call[0])) in module.bodies else None


def callees(module: Module, name: str) -> list[str]:
    """The defined functions that it calls, once for each call."""
    return [callee for line in module.bodies[name][1:] if (callee := _defined_callee(module, line))]


def _callees_first(module: Module, kernel: str) -> Iterator[str]:
    """The kernel and all that it calls. Refuses recursion."""
    done: set[str] = set()
    path: dict[str, Iterator[str]] = {kernel: iter(callees(module, kernel))}
    while path:
        caller = next(reversed(path))
        callee = next(path[caller], None)
        if callee is None:
            del path[caller]
            done.add(caller)
            yield caller
        elif callee in path:
            call = next(s for s in module.definition(caller).statements() if s.callee == callee)
            message = f"recursion is not supported: {callee} calls itself"
            raise UnsupportedError(message, call.origin.location)
        elif callee not in done:
            path[callee] = iter(callees(module, callee))


def require_inlinable(module: Module, kernel: str) -> None:
    """Refuse recursion, and a kernel that inlining would blow up."""
    sizes: dict[str, int] = {}
    for name in _callees_first(module, kernel):
        sizes[name] = len(module.bodies[name]) + sum(sizes[each] for each in callees(module, name))
    if sizes[kernel] > MAX_KERNEL_INSTRUCTIONS:
        node = re.search(r"!dbg (!\d+)", module.bodies[kernel][0])
        raise too_large(kernel, module.metadata.location(node[1]) if node else None)


def too_large(kernel: str, location: Location | None) -> Error:
    message = f"{kernel} is larger than the limit of {MAX_KERNEL_INSTRUCTIONS:,} instructions"
    return Error(message, location)


def _pass_builder() -> Any:
    from llvmlite import binding

    binding.initialize_native_target()
    machine = binding.Target.from_default_triple().create_target_machine()
    return binding.create_pass_builder(machine, binding.create_pipeline_tuning_options(0))


def inline_calls(text: str, kernels: list[str]) -> str:
    """The module with these kernels alone, flat, and with their variables in registers."""
    from llvmlite import binding  # most kernels need none of this, and it takes time to load

    text = _ATTRIBUTES.sub(lambda group: _OBSTACLES.sub("nounwind", group[0]), text)
    module = binding.parse_assembly(text, binding.create_context())
    for function in module.functions:
        if not function.is_declaration:
            function.add_function_attribute("alwaysinline")
            if function.name not in kernels:
                function.linkage = "internal"
    # Unwanted kernels go first: they may be the ones that cannot be inlined.
    passes = binding.create_new_module_pass_manager()
    passes.add_global_dead_code_eliminate_pass()
    passes.add_always_inliner_pass()
    passes.add_sroa_pass()
    passes.add_global_dead_code_eliminate_pass()
    passes.run(module, _pass_builder())
    return str(module)


def oversized_kernel(bitcode: bytes) -> str | None:
    """The first kernel past the limit, in clang's unoptimised bitcode. LLVM would take minutes to
    optimise it.
    """
    module = Module(_simplified(bitcode))
    for kernel in module.kernel_names:
        with suppress(UnsupportedError):  # a recursion, which LLVM may yet turn into a loop
            if _size(module, kernel) > MAX_KERNEL_INSTRUCTIONS:
                return kernel
    return None


def _simplified(bitcode: bytes) -> str:
    """The module's text after a few passes that take linear time."""
    from llvmlite import binding

    module = binding.parse_bitcode(bitcode, binding.create_context())
    passes = binding.create_new_module_pass_manager()
    passes.add_sroa_pass()
    passes.add_sccp_pass()
    passes.add_aggressive_dce_pass()
    passes.run(module, _pass_builder())
    return str(module)


def _size(module: Module, kernel: str) -> int:
    """The kernel's size once inlined. A call that a constant argument may empty counts as 1."""
    sizes: dict[str, int] = {}
    branching: set[str] = set()
    for name in _callees_first(module, kernel):
        sizes[name] = 0
        for line in module.bodies[name]:
            callee = _defined_callee(module, line)
            if callee in branching or line.startswith(("  br i1 ", "  switch ")):
                branching.add(name)
            if callee and not (callee in branching and _CONSTANT_ARGUMENT.search(line)):
                sizes[name] += sizes[callee]
            elif line.startswith("  "):
                vector = _ON_VECTORS.search(line)
                sizes[name] += int(vector[1]) if vector else 1
    return sizes[kernel]
