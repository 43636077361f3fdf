"""From a module's text to flat LLVM functions, one for each kernel."""

import itertools
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from backend.base.errors import Error, UnsupportedError
from backend.base.reading import decode_text, read_bytes
from backend.base.sources import Includes
from backend.frontend.clang import MAIN_FILE, user_file
from backend.frontend.inlining import callees, inline_calls, require_inlinable
from backend.frontend.llvm.module import GLOBAL_NAME, NAME, Module
from backend.frontend.llvm.tokens import plain_name

_CONSTRUCTOR = re.compile(r"_GLOBAL__sub_I_|__cxx_global_var_init")
_PIN = "@gbetui.pin"
_ALLOCA = re.compile(r"\s+(%[\w.]+) = alloca (.+), align \d+")
_NAME = re.compile(r"%[\w.]+")
_ACCESS = re.compile(r"\s+(?:%[\w.]+ = (load)|(store)) (?!volatile)(.*), ptr (%[\w.]+), align ")
_FUNCTION = re.compile(r"^define .*?^}", re.MULTILINE | re.DOTALL)
# The translator must see where these come from.
_NEVER_PINNED = re.compile(r'target\((?!"spirv.Event").*')

_DEBUG_RECORD = re.compile(r"\s*(#dbg_|(tail )?call .*@llvm\.dbg\.)")
_NO_INSTRUCTION = re.compile(rf"\s*($|;|{NAME}:\s*($|;)|i\d+ .*label|[]{{}}])")
_ATTACHMENTS = re.compile(r"(, ![\w.]+ !\d+)+$")
_DEBUG_ATTACHMENT = re.compile(r",? !dbg !\d+")


@dataclass(slots=True)
class LlvmProgram:
    modules: dict[str, Module]  # by kernel
    refusals: dict[str, Error] = field(default_factory=dict)  # kernels that cannot be made flat
    keeping_loops: set[str] = field(default_factory=set)  # those compiled with less unrolling


def read_headers(names: Iterable[str], includes: Includes = ()) -> dict[str, str]:
    """The text of each that is among `includes`, or can still be read."""
    given = {os.path.abspath(name): text for name, text in includes}
    sources = {}
    for name in names:
        if os.path.abspath(name) in given:
            sources[name] = given[os.path.abspath(name)]
            continue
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
    _refuse_constructors(module)
    names = [name for name in module.kernel_names if to_check in (None, name)]
    program = LlvmProgram(dict.fromkeys(names, module))
    for name in program.modules:
        try:
            require_inlinable(module, name)
        except Error as error:
            program.refusals[name] = error
    wanted = [name for name in program.modules if name not in program.refusals]
    if wanted and (not is_optimised or any(callees(module, name) for name in wanted)):
        flat = (
            unpinned(inline_calls(pinned(llvm), wanted)) if to_check else inline_calls(llvm, wanted)
        )
        program.modules |= dict.fromkeys(wanted, read(flat))
    return program


def _refuse_constructors(module: Module) -> None:
    """No driver runs them by itself. LLVM has turned those that it could into constant data."""
    if bodies := [body for name, body in module.bodies.items() if _CONSTRUCTOR.match(name)]:
        nodes = re.findall(r"!dbg (!\d+)", "".join(line for body in bodies for line in body[1:]))
        place = next(filter(None, map(module.metadata.location, nodes)), None)
        message = "a program-scope variable whose constructor must run is not supported"
        raise UnsupportedError(message, place, "Give it a constexpr constructor, or a constant.")


def pinned(llvm: str) -> str:
    """Keeps variables in memory while LLVM moves the others to registers, in a build for checks.

    LLVM would give an unset variable any value, and delete an access past the end of an array. So
    only a scalar that is set before all of its uses may leave memory. The others are *pinned*: for
    a while, their address is passed to an unknown function.
    """
    return _FUNCTION.sub(_pin_in_function, llvm) + f"\ndeclare void {_PIN}(ptr)\n"


def unpinned(llvm: str) -> str:
    return "".join(line for line in llvm.splitlines(keepends=True) if f"void {_PIN}(" not in line)


def _pin_in_function(function: re.Match[str]) -> str:
    lines = function[0].split("\n")
    types = {found[1]: found[2] for found in map(_ALLOCA.match, lines) if found}
    free = _always_set(lines, types)
    for index, line in enumerate(lines):
        found = _ALLOCA.match(line)
        if found and found[1] not in free and not _NEVER_PINNED.fullmatch(found[2]):
            lines[index] += f"\n  call void {_PIN}(ptr {found[1]})"
    return "\n".join(lines)


def _always_set(lines: list[str], types: dict[str, str]) -> set[str]:
    """The variables that are only loaded and stored whole, and first stored where declared.

    One that is never loaded stays too, or the read that fills it would be dropped.
    """
    declared_in: dict[str, int] = {}
    first_store: dict[str, int] = {}
    loaded: set[str] = set()
    spoilt: set[str] = set()
    block = 0
    for line in lines[1:]:
        if not line.startswith(" "):  # a label
            block += 1
        names = [name for name in _NAME.findall(line) if name in types]
        access = _ACCESS.match(line)
        if "#dbg_declare" in line:
            declared_in |= dict.fromkeys(names, block)
            continue
        if access and access[4] in types and f"{access[3]} ".startswith(f"{types[access[4]]} "):
            names.remove(name := access[4])
            if access[2]:
                first_store.setdefault(name, block)
            else:
                (loaded if name in first_store else spoilt).add(name)
        spoilt.update(() if _ALLOCA.match(line) else names)
    return {name for name in loaded - spoilt if first_store[name] == declared_in.get(name)}


def _lines_by_function(text: str) -> dict[str, list[int]]:
    """For each function, the line of its header and then those of its instructions."""
    functions: dict[str, list[int]] = {}
    current: list[int] | None = None
    for number, line in enumerate(text.split("\n"), start=1):
        if line.lstrip().startswith("define ") and (name := GLOBAL_NAME.search(line)):
            current = functions[plain_name(name[0])] = [number]
        elif line.strip().startswith("}"):
            current = None
        elif current and not _NO_INSTRUCTION.match(line) and not _DEBUG_RECORD.match(line):
            current.append(number)
    return functions


def with_own_lines(module: str, shown: str) -> str:
    """Adds debug information that points into the module's own text, so that the text can be the
    source. As debug information, the lines survive inlining.

    `module` is how LLVM prints `shown`. Instructions are matched by their order.
    """
    numbers = itertools.count(max(map(int, re.findall(r"(?m)^!(\d+) =", module)), default=0) + 1)
    nodes: list[str] = []

    def node(text: str) -> str:
        name = f"!{next(numbers)}"
        nodes.append(f"{name} = {text}")
        return name

    file = node(f'!DIFile(filename: "{MAIN_FILE}", directory: "")')
    unit = node(f"distinct !DICompileUnit(language: DW_LANG_OpenCL, file: {file}, emissionKind: 1)")
    signature = node("!DISubroutineType(types: !{})")
    lines = module.split("\n")
    shown_lines = _lines_by_function(shown)
    for name, (header, *body) in _lines_by_function(module).items():
        first, *others = shown_lines.get(name, [0])
        fields = f"file: {file}, line: {first}, type: {signature}, unit: {unit}"
        scope = node(f"distinct !DISubprogram({fields}, spFlags: DISPFlagDefinition)")
        lines[header - 1] = _DEBUG_ATTACHMENT.sub("", lines[header - 1])[:-1] + f"!dbg {scope} {{"
        places = others if len(others) == len(body) else [first] * len(body)
        for own, place in zip(body, places, strict=True):
            end = own - 1
            while lines[own - 1].endswith("[") and not lines[end].startswith("  ]"):
                end += 1  # a switch takes its attachments after its last case
            location = node(f"!DILocation(line: {place}, scope: {scope})")
            lines[end] = f"{_ATTACHMENTS.sub('', lines[end])}, !dbg {location}"
    version = node('!{i32 2, !"Debug Info Version", i32 3}')
    replaced = ("!llvm.dbg.cu ", "!llvm.module.flags ")
    kept = [
        _DEBUG_ATTACHMENT.sub("", line) if line.startswith(("@", "declare")) else line
        for line in lines
        if not line.startswith(replaced) and not _DEBUG_RECORD.match(line)
    ]
    return "\n".join(
        [*kept, f"!llvm.dbg.cu = !{{{unit}}}", f"!llvm.module.flags = !{{{version}}}", *nodes]
    )
