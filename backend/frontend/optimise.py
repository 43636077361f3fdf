"""Our passes on LLVM IR.

`keep_loops` takes back the unrolling that only makes a kernel longer. LLVM counts a call of `sin`
as one instruction, and it is a hundred. And a loop that may end early keeps a branch in each copy,
so unrolling it saves nothing. No option of clang's says either, so a kernel that shows such copies
is compiled again with a limit.
"""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import replace

from backend.frontend.mangling import demangle
from backend.frontend.options import BuildOptions
from backend.frontend.program import LlvmProgram

# Those whose last parameter is a private pointer, which has no `addrspace`.
_DECLARATION = re.compile(
    r"^declare .*?<(?P<width>\d+) x (?P<element>\w+)>.* ptr(?: noundef)?\).*$", re.MULTILINE
)
_NAME = re.compile(r"@(_Z\d+v(?:load|store)\d+\w+)\(")

_LOAD = """define internal spir_func {vector} @{name}(i64 %index, ptr %start) {{
  %at = getelementptr {row}, ptr %start, i64 %index
  %vector = load {vector}, ptr %at, align {alignment}
  ret {vector} %vector
}}"""
_STORE = """define internal spir_func void @{name}({vector} %vector, i64 %index, ptr %start) {{
  %at = getelementptr {row}, ptr %start, i64 %index
  store {vector} %vector, ptr %at, align {alignment}
  ret void
}}"""

_COMPARE_EXCHANGE = re.compile(
    r"^declare .*@(?P<name>_Z\d+atomic_compare_exchange_\w+)\((?P<parameters>.*)\).*$", re.MULTILINE
)
# The second function is ours. It takes the expected value itself, and gives the old one.
_EXCHANGE = """define internal spir_func i1 @{name}({parameters}) {{
  %expected = load {bits}, {pointer} %p1, align 4
  %old = call spir_func {bits} @{inner}({arguments})
  %succeeded = icmp eq {bits} %old, %expected
  br i1 %succeeded, label %done, label %failed
failed:
  store {bits} %old, {pointer} %p1, align 4
  br label %done
done:
  ret i1 %succeeded
}}
declare spir_func {bits} @{inner}({types})"""

_MOST_ROUNDS = 4  # of a loop that is still unrolled under the limit
_MOST_EXITS = 8

_COPY = re.compile(r"%[\w.]+\.\d+\b")  # LLVM numbers the names in each copy of a loop's body
_LONG_CALL = re.compile(r"@_Z\d+(?:(?:sin|cos|tan|sincos|pow[nr]?|rootn|[lt]gamma)[fdD])\w*\(.*%")
_TARGET = re.compile(r"label (%[\w.]+)")
_PLACE = re.compile(r"!dbg (!\d+)")


def define_private_vectors(llvm: str) -> str:
    """Lets a private array that vloadn or vstoren reaches live in registers.

    Needs clang's output, before inlining. Afterwards those builtins have bodies. To LLVM, an array
    that is passed to an unknown function escapes, and so it stays in memory.
    """
    return _DECLARATION.sub(_defined, llvm) if _NAME.search(llvm) else llvm


def _defined(declaration: re.Match[str]) -> str:
    name = _NAME.search(declaration[0])
    scalar = demangle(name[1]).parameters[-1].scalar if name else None
    if not (name and scalar):
        return declaration[0]
    shape = f"{declaration['width']} x {declaration['element']}"
    text = _LOAD if "vload" in name[1] else _STORE
    return text.format(
        name=name[1], vector=f"<{shape}>", row=f"[{shape}]", alignment=scalar.family.size
    )


def define_compare_exchanges(llvm: str) -> str:
    """Lets the expected value of a C11 compare-exchange live in a register.

    Needs clang's output, before inlining. Afterwards those builtins have bodies, which load and
    store that variable themselves, so its address no longer escapes.
    """
    return _COMPARE_EXCHANGE.sub(_exchange, llvm) if "atomic_compare_exch" in llvm else llvm


def _exchange(declaration: re.Match[str]) -> str:
    name = declaration["name"]
    types = [each.replace(" noundef", "") for each in declaration["parameters"].split(", ")]
    parameters = [f"{type} %p{number}" for number, type in enumerate(types)]
    bits = "i32" if types[2] in ("i32", "float") else "i64"
    return _EXCHANGE.format(
        name=name,
        parameters=", ".join(parameters),
        bits=bits,
        pointer=types[1],
        inner=f"_Z18__compare_exchangev.{name}",
        arguments=", ".join([parameters[0], f"{bits} %expected", *parameters[2:]]),
        types=", ".join([types[0], bits, *types[2:]]),
    )


def with_less_unrolling(options: BuildOptions) -> BuildOptions:
    limit = ("-w", "-mllvm", f"-unroll-full-max-count={_MOST_ROUNDS}")
    return replace(options, clang_arguments=(*options.clang_arguments, *limit))


def keep_loops(program: LlvmProgram, limited: Callable[[], LlvmProgram]) -> None:
    """Keeps a loop that LLVM would unroll, if it ends early or calls a long builtin.

    Needs inlined kernels. Afterwards each that gains by it comes from the `limited` program.
    """
    for name, module in program.modules.items():
        body = module.bodies[name]
        if module.writable_variables:  # two compilations might lay those out differently
            return
        if name not in program.refusals and (excess := _excess_copies(body)):
            other = limited().modules[name]
            # An array that a loop indexes stays in memory, which costs more than the copies do.
            has_more_arrays = _arrays(other.bodies[name]) > _arrays(body)
            if _excess_copies(other.bodies[name]) < excess and not has_more_arrays:
                program.modules[name] = other
                program.keeping_loops.add(name)


def _excess_copies(body: list[str]) -> int:
    calls = Counter[str]()
    exits = Counter[tuple[str, str]]()
    for line in body:
        is_branch = line.startswith("  br i1 ")
        if (is_branch or _LONG_CALL.search(line)) and _COPY.search(line):
            place = "".join(_PLACE.findall(line))
            if is_branch:
                exits.update((place, target) for target in _TARGET.findall(line))
            else:
                calls[place] += 1
    excess = [count for count in calls.values() if count > _MOST_ROUNDS]
    return sum(excess) + sum(count for count in exits.values() if count > _MOST_EXITS)


def _arrays(body: list[str]) -> int:
    return sum(" = alloca " in line for line in body)
