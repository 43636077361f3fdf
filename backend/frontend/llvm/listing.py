"""One kernel as a module of its own, without debug metadata. It opens again as a `.ll` file."""

import re

from backend.base.provenance import Line
from backend.frontend.llvm.module import NAME, Module, without_metadata
from backend.frontend.llvm.syntax import Definition

_MENTION = re.compile(f"[%@]{NAME}")
_KEPT_ATTACHMENTS = (
    "kernel_arg_type",
    "kernel_arg_base_type",
    "kernel_arg_type_qual",
    "kernel_arg_name",
    "reqd_work_group_size",
    "intel_reqd_sub_group_size",
)


def list_kernel(module: Module, kernel: Definition) -> list[Line]:
    kept = {k: node for k, node in kernel.attachments.items() if k in _KEPT_ATTACHMENTS}
    header = without_metadata(kernel.header).removesuffix("{")
    header += "".join(f"!{kind} {node} " for kind, node in kept.items()) + "{"
    body = [Line(header, kernel.origin)]
    for label, statements in kernel.blocks.items():
        body.append(Line(f"{label[1:]}:"))
        body += [Line(text, s.origin) for s in statements for text in s.text.split("\n")]
    body.append(Line("}"))

    mentioned = _mentioned(module, [line.text for line in body])
    types = [Line(text) for text in mentioned if text.startswith("%")]
    rest = [Line(text) for text in mentioned if not text.startswith("%")]
    nodes = [
        Line(f"{node} = {module.metadata.text(node)}") for node in dict.fromkeys(kept.values())
    ]
    return [*types, *body, Line(""), *rest, *nodes]


def _mentioned(module: Module, texts: list[str]) -> list[str]:
    """The lines that define what these texts name, and what those name in turn."""
    found: dict[str, str] = {}
    while texts:
        for name in _MENTION.findall(texts.pop()):
            if name in module.lines and name not in found:
                line = module.lines[name]
                found[name] = line if ' c"' in line else without_metadata(line)
                found[name] = re.sub(r", !dbg !\d+$", "", found[name])
                texts.append(line)
    return [found[name] for name in module.lines if name in found]
