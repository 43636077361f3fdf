"""To LLVM, an array that is passed to `vload4` escapes into an unknown function, and so it stays in
memory. Once that function has a body and is inlined, the array can live in registers."""

import re

from backend.base.optional import optional
from backend.frontend.mangling import demangle

# Those whose last parameter is a private pointer, which has no `addrspace`.
_DECLARATION = re.compile(
    r"^declare .*?<(?P<width>\d+) x (?P<element>\w+)>.* ptr noundef\).*$", re.MULTILINE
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


@optional("lets a private array that vloadn or vstoren reaches live in registers")
def define_private_vectors(llvm: str) -> str:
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
