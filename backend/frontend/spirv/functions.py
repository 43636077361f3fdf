"""A function's signature, its blocks and branches, and calls."""

from collections import Counter
from typing import NamedTuple

from backend.base.errors import Error, UnsupportedError
from backend.base.limits import MAX_KERNEL_INSTRUCTIONS
from backend.frontend.spirv.binary import SpirvInstruction
from backend.frontend.spirv.data_types import BOOL, VOID, DataType, TypeKind
from backend.frontend.spirv.memory import declared_alignment
from backend.frontend.spirv.module import TERMINATORS, SpirvFunction, invalid, refusal
from backend.frontend.spirv.values import LlvmValue, literal
from backend.frontend.spirv.writer import FunctionWriter, ModuleWriter, Translators
from backend.ir.analysis.flow import Dominance

CALLS = Translators()

_LOOP_HINTS = ("OpLoopMerge", "OpLoopControlINTEL")
_MOST_UNROLLED = 1024


class SpirvParameter(NamedTuple):
    type: DataType
    attributes: str  # LLVM's
    by_value: DataType | None  # what the function gets a copy of

    def passing(self, operand: str) -> str:
        return f"{self.type}{self.attributes} {operand}"


def parameters_of(shared: ModuleWriter, function: SpirvFunction) -> list[SpirvParameter]:
    return [_parameter(shared, i) for i in function.parameters]


def _parameter(shared: ModuleWriter, i: SpirvInstruction) -> SpirvParameter:
    with shared.module.at(i):
        shared.types.sized(i.type)
        type = shared.value_type(i.type)
        if type.kind is not TypeKind.POINTER:
            return SpirvParameter(type, "", None)
        words = shared.module.decorating_words(i.result)
        if "ByVal" in words and not type.id:
            raise UnsupportedError("the size of what an untyped pointer passes by value is unknown")
        copied = shared.types.pointee(type) if "ByVal" in words else None
        alignment = declared_alignment(shared, i.result)
        if copied:
            attributes = f" byval({copied}) align {alignment or copied.layout.alignment}"
            return SpirvParameter(type, attributes, copied)
        attributes = "" if words.isdisjoint(("NoAlias", "Restrict")) else " noalias"
        return SpirvParameter(type, attributes + (f" align {alignment}" if alignment else ""), None)


def result_of(shared: ModuleWriter, function: SpirvFunction) -> DataType:
    with shared.module.at(function.header):
        type = shared.value_type(function.header.type)
        return type if type == VOID else shared.types.sized(function.header.type)


def declare_function(shared: ModuleWriter, function: SpirvFunction) -> str:
    symbol = shared.symbols[function.header.result]
    parameters = ", ".join(each.passing("") for each in parameters_of(shared, function))
    return f"declare {_convention(symbol)}{result_of(shared, function)} {symbol}({parameters})"


def _convention(symbol: str) -> str:
    return "" if symbol.startswith("@llvm.") else "spir_func "


@CALLS.of("OpFunctionCall")
def _call(w: FunctionWriter, i: SpirvInstruction) -> LlvmValue:
    callee = w.module.function(i.ids[0])
    parameters = parameters_of(w.shared, callee)
    if len(parameters) != len(i.ids) - 1:
        name = w.module.name(i.ids[0])
        raise invalid(f"{name} has {len(parameters)} parameters, and is given {len(i.ids) - 1}")
    pairs = zip(parameters, i.ids[1:], strict=True)
    arguments = ", ".join(each.passing(w.typed(id, each.type).operand) for each, id in pairs)
    type = result_of(w.shared, callee)
    symbol = w.shared.symbols[i.ids[0]]
    return w.emit(type, f"call {_convention(symbol)}{type} {symbol}({arguments}) convergent")


@CALLS.of("OpSelectionMerge", *_LOOP_HINTS)
def _structure(_: FunctionWriter, __: SpirvInstruction) -> None:
    """A kernel's control flow need not be structured. The branches read the hints."""


def _targets(end: SpirvInstruction) -> list[int]:
    """One for each edge."""
    if end.opcode == "OpBranch":
        return [*end.ids]
    return [*end.ids[1:]] if end.opcode in ("OpBranchConditional", "OpSwitch") else []


class Body:
    """Translates the blocks that can be reached, each after those that dominate it."""

    def __init__(self, shared: ModuleWriter, function: SpirvFunction, may_contract: bool) -> None:
        self._shared = shared
        self._module = shared.module
        self._function = function
        header = function.header
        scope = shared.metadata.subprogram(self._module.names[header.result], header.line, [])
        self._w = FunctionWriter(shared, scope, may_contract)
        self._blocks = {block[0].result: block for block in function.blocks}
        # `versions.py` knows a loop's body by clang's name for it.
        self._labels = {id: self._w.new_name(id).replace("_body", ".body") for id in self._blocks}
        self._block_of = {i.result: b[0].result for b in function.blocks for i in b if i.result}
        self._positions = {label: n for n, label in enumerate(self._reverse_postorder())}
        self._sources: dict[int, list[int]] = {label: [] for label in self._positions}
        for label in self._positions:
            for target in _targets(self._blocks[label][-1]):
                self._sources[target].append(label)
        numbered = [[self._positions[s] for s in sources] for sources in self._sources.values()]
        self._dominance = Dominance(numbered)
        self._loops: dict[int, str] = {}  # metadata, by header
        self._current = 0  # a label
        self._w.is_available = self._is_available

    def _reverse_postorder(self) -> list[int]:
        entry = self._function.blocks[0][0].result
        finished = []
        seen = {entry}
        path = [(entry, iter(self._checked_targets(entry)))]
        while path:
            targets = path[-1][1]
            target = next((each for each in targets if each not in seen), None)
            if target is None:
                finished.append(path.pop()[0])
            else:
                seen.add(target)
                path.append((target, iter(self._checked_targets(target))))
        return finished[::-1]

    def _checked_targets(self, label: int) -> list[int]:
        end = self._blocks[label][-1]
        with self._module.at(end):
            if end.opcode not in TERMINATORS:
                raise refusal(end)
            for target in _targets(end):
                if target not in self._blocks or target == self._function.blocks[0][0].result:
                    raise invalid(
                        f"{self._module.name(target)} is not a label that a branch can take"
                    )
        return _targets(end)

    def _is_available(self, id: int) -> bool:
        if id not in self._block_of:  # a parameter or a constant
            return True
        positions = self._positions
        return self._dominance.dominates(positions[self._block_of[id]], positions[self._current])

    def translate(self, linkage: str) -> str:
        w = self._w
        if sum(map(len, self._function.blocks)) > MAX_KERNEL_INSTRUCTIONS:
            raise Error(f"a function may have at most {MAX_KERNEL_INSTRUCTIONS:,} instructions")
        parameters = ", ".join(self._receive())
        texts: dict[int, list[str]] = {}
        for label in self._positions:
            self._current = label
            w.lines = texts[label] = []
            self._translate_block(self._blocks[label])
        for label, lines in texts.items():  # now that all their operands have values
            w.lines = []
            for phi in (i for i in self._blocks[label] if i.opcode == "OpPhi"):
                with self._module.at(phi):
                    self._finish_phi(phi, label)
            lines[:0] = w.lines
        texts[next(iter(texts))][:0] = w.prologue
        type = result_of(self._shared, self._function)
        symbol = self._shared.symbols[self._function.header.result]
        header = f"define {linkage} spir_func {type} {symbol}({parameters})"
        lines = [f"{header} convergent nounwind !dbg {w.scope} {{"]
        for label in filter(texts.__contains__, self._blocks):
            lines += [f"{self._labels[label][1:]}:", *texts[label]]
        return "\n".join([*lines, "}"])

    def _receive(self) -> list[str]:
        w = self._w
        texts = []
        described = parameters_of(self._shared, self._function)
        for i, parameter in zip(self._function.parameters, described, strict=True):
            w.values[i.result] = LlvmValue(parameter.type, w.new_name(i.result))
            texts.append(parameter.passing(w.values[i.result].text))
        return texts

    def _translate_block(self, block: list[SpirvInstruction]) -> None:
        w = self._w
        if block is self._function.blocks[0]:
            for position, parameter in enumerate(self._function.parameters, start=1):
                w.show_in_debugger(parameter, position)
        for i in block[1:-1]:
            if i.opcode == "OpPhi":
                with self._module.at(i):
                    w.types.sized(i.type)
                    type = self._shared.value_type(i.type)
                    w.values[i.result] = LlvmValue(type, w.new_name(i.result))
                    w.show_in_debugger(i)
            else:
                w.translate(i)
        with self._module.at(block[-1]):
            w.enter(block[-1])
            w.do(self._terminator(block[-1]) + self._loop_hint(block))

    def _finish_phi(self, phi: SpirvInstruction, label: int) -> None:
        w = self._w
        w.enter(phi)
        result = w.values[phi.result]
        given: dict[int, int] = dict(zip(phi.ids[1::2], phi.ids[::2], strict=False))
        choices = []
        for source in self._sources[label]:
            if source not in given:
                raise invalid(f"the phi has no value for {self._module.name(source)}")
            self._current = source  # where the value must be available
            value = w.typed(given[source], result.type)
            choices.append(f"[{value.operand}, {self._labels[source]}]")
        if not choices:
            raise invalid("the first block of a function cannot have a phi")
        w.do(f"{result.text} = phi {result.type} {', '.join(choices)}")

    def _terminator(self, i: SpirvInstruction) -> str:
        w = self._w
        labels = [f"label {self._labels[target]}" for target in _targets(i)]
        type = result_of(self._shared, self._function)
        match i.opcode:
            case "OpBranch":
                return f"br {labels[0]}"
            case "OpBranchConditional":
                return f"br {w.typed(i.ids[0], BOOL)}, {', '.join(labels)}"
            case "OpSwitch":
                selector = w.of_kind(i.ids[0], TypeKind.INTEGER, width=1)
                values = [literal(number, selector.type) for number in i.numbers]
                if len(values) != len(labels) - 1:
                    raise invalid("the last case of the switch is not whole")
                if repeated := [value for value, n in Counter(values).items() if n > 1]:
                    raise invalid(f"the switch has the case {repeated[0].text} twice")
                cases = (f"{x}, {label}" for x, label in zip(values, labels[1:], strict=True))
                return f"switch {selector}, {labels[0]} [{' '.join(cases)}]"
            case "OpReturnValue":
                return f"ret {w.typed(i.ids[0], type)}"
            case "OpReturn" if type != VOID:
                raise invalid(f"the function must return {type}")
        return "ret void" if i.opcode == "OpReturn" else "unreachable"

    def _loop_hint(self, block: list[SpirvInstruction]) -> str:
        """LLVM wants `#pragma unroll` on each branch back to the loop's header."""
        position = self._positions[self._current]
        for header in _targets(block[-1]):
            if self._positions[header] <= position:
                hints = (
                    i for i in (block[-2], self._blocks[header][-2]) if i.opcode in _LOOP_HINTS
                )
                if header not in self._loops and (wish := next(map(_unrolling, hints), "")):
                    metadata = self._shared.metadata
                    self._loops[header] = metadata.node(
                        f"distinct !{{!self, {metadata.row(wish)}}}"
                    )
                if header in self._loops:
                    return f", !llvm.loop {self._loops[header]}"
        return ""


def _unrolling(hint: SpirvInstruction) -> str:
    if "DontUnroll" in hint.keywords:
        return '!"llvm.loop.unroll.disable"'
    if hint.keywords[-1] == "PartialCount" and 0 < hint.numbers[-1] <= _MOST_UNROLLED:
        return f'!"llvm.loop.unroll.count", i32 {hint.numbers[-1]}'
    return '!"llvm.loop.unroll.enable"' if "Unroll" in hint.keywords else ""
