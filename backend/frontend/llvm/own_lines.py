"""Debug information that points into a module's own text, so that the text can be the source.

As debug information, the lines survive inlining.
"""

import itertools
import re

from backend.frontend.clang import MAIN_FILE
from backend.frontend.llvm.module import GLOBAL_NAME, NAME
from backend.frontend.llvm.tokens import plain_name

_DEBUG_RECORD = re.compile(r"\s*(#dbg_|(tail )?call .*@llvm\.dbg\.)")
_NO_INSTRUCTION = re.compile(rf"\s*($|;|{NAME}:\s*($|;)|i\d+ .*label|[]{{}}])")
_ATTACHMENTS = re.compile(r"(, ![\w.]+ !\d+)+$")
_DEBUG_ATTACHMENT = re.compile(r",? !dbg !\d+")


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
    """`module` is how LLVM prints `shown`. Instructions are matched by their order."""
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
