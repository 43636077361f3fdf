"""The LLVM IR whose debug records describe a kernel, and how it lines up with the compiled one."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field

from backend.base.provenance import Origin
from backend.build import KernelBuild
from backend.frontend.llvm.module import Module
from backend.frontend.llvm.syntax import Definition, Operand, Statement
from backend.frontend.probes import ValueFlow
from backend.frontend.translate.datum import Datum, from_bits, from_elements
from backend.frontend.versions import VariableKey, Versions


@dataclass(frozen=True, slots=True)
class DebugInfo:
    module: Module
    kernel: Definition
    values: Mapping[str, Datum]  # what this kernel's values became in GBE IR
    origins: Mapping[Origin, Origin] = field(default_factory=dict)  # by the compiled statement's
    versions: Mapping[VariableKey, Versions] | None = None  # None if there is no source
    flow: ValueFlow | None = None  # None unless the records are the marked ones

    def datum(self, operand: Operand) -> Datum | None:
        type, value = operand
        if isinstance(value, tuple):
            parts = [part.leaves for member in value if (part := self.datum(member))]
            return from_elements(type, parts) if len(parts) == len(value) else None
        if isinstance(value, int):
            return from_bits(type, value)
        return self.values.get(value) if isinstance(value, str) else None


def debug_info(build: KernelBuild) -> DebugInfo:
    """That of the marked LLVM IR, provided that its code has come out the same."""
    own = build.translation
    assert own
    if build.marked_llvm is None:
        return DebugInfo(own.module, own.kernel, own.values)
    marked = build.marked_llvm()
    module = marked.modules.get(build.name) if marked else None
    kernel = module.definition(build.name) if module else None
    names = _matching_names(kernel, own.kernel) if kernel else None
    if not (marked and module and kernel and names is not None):
        return DebugInfo(own.module, own.kernel, own.values, {}, marked.versions if marked else {})
    values = {name: own.values[twin] for name, twin in names.items() if twin in own.values}
    pairs = zip(own.kernel.statements(), kernel.statements(), strict=True)
    origins = {compiled.origin: twin.origin for compiled, twin in pairs}
    return DebugInfo(module, kernel, values, origins, marked.versions, marked.flow)


def _matching_names(marked: Definition, compiled: Definition) -> dict[str, str] | None:
    """The compiled kernel's name for each value and block. None if they differ in more."""
    lengths = [[*map(len, each.blocks.values())] for each in (marked, compiled)]
    if lengths[0] != lengths[1] or len(marked.arguments) != len(compiled.arguments):
        return None
    pairs = [*zip(marked.statements(), compiled.statements(), strict=True)]
    names = {a.result: b.result for a, b in pairs}
    names |= {a.name: b.name for a, b in zip(marked.arguments, compiled.arguments, strict=True)}
    names |= dict(zip(marked.blocks, compiled.blocks, strict=True))
    return names if all(_meaning(a, names) == _meaning(b, {}) for a, b in pairs) else None


def _meaning(statement: Statement, names: Mapping[str, str]) -> object:
    """What it computes, with its values renamed. A phi's choices may come in any order."""
    values = (each.value for each in statement.operands)
    operands = [names.get(v, v) if isinstance(v, str) else _constant(v) for v in values]
    labels = [names.get(label, label) for label in statement.labels]
    if statement.opcode == "phi":
        return Counter(zip(labels, operands, strict=True))
    return statement.opcode, statement.keywords, statement.callee, operands, labels


def _constant(value: int | bytes | tuple[Operand, ...] | Statement | str) -> object:
    if isinstance(value, Statement):
        return value.opcode, _constant(tuple(value.operands))
    return tuple(_constant(each.value) for each in value) if isinstance(value, tuple) else value
