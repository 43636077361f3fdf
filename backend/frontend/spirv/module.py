"""A module's instructions, sorted into functions and indexed by id."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from backend.base.errors import Error, Location, UnsupportedError
from backend.base.limits import MAX_SPIRV_DECORATIONS
from backend.frontend.spirv.binary import UNKNOWN, SpirvInstruction
from backend.frontend.spirv.listing import Names

TERMINATORS = (
    "OpBranch",
    "OpBranchConditional",
    "OpSwitch",
    "OpReturn",
    "OpReturnValue",
    "OpUnreachable",
)
_LINE_NOTES = ("OpLine", "OpNoLine", "OpNop")
_DEBUG_SETS = re.compile(r"NonSemantic\..*|(OpenCL\.)?DebugInfo.*|SPIRV\.debug")
_AT_TOP_LEVEL = re.compile(
    r"Op(Source|Extension|ExtInstImport|ModuleProcessed|(Member)?Decorat|Type"
    r"|(Spec)?Constant|Undef|(Untyped)?Variable$|UntypedVariableKHR|Alias|AsmINTEL|SizeOf)"
)
_RECORD = re.compile(r"(kernel_arg_\w+\.[^.]+)\.(.*)")
_STRUCT_NAME = re.compile(r"(?:(?:struct|class|union)\.)?([\w:]{1,80})(?:\.\d+)*", re.ASCII)
_FEATURES = {
    "pipes are": re.compile(r"Pipe|ReserveId"),
    "device enqueue is": re.compile(r"Enqueue|GetKernel|Queue|NDRange|(?<!Type)Event(?!s)"),
    "function pointers are": re.compile(r"FunctionPointer"),
    "inline assembly is": re.compile(r"Asm"),
    "arrays of variable length are": re.compile(r"VariableLength|(Save|Restore)Memory"),
    "matrices are": re.compile(r"Matrix"),
}
_SHADER = "only kernels are supported, and this is a shader for Vulkan or OpenGL"


def invalid(problem: str) -> Error:
    return Error(f"invalid SPIR-V: {problem}")


def refusal(i: SpirvInstruction) -> Error:
    if i.opcode == UNKNOWN:
        return UnsupportedError(f"the SPIR-V instruction number {i.numbers[0]} is not supported")
    for feature, pattern in _FEATURES.items():
        if pattern.search(i.opcode):
            return UnsupportedError(f"{feature} not supported: the module has {i.opcode}")
    return UnsupportedError(f"{i.opcode} is not supported here")


@dataclass(slots=True, eq=False)
class SpirvFunction:
    header: SpirvInstruction
    parameters: list[SpirvInstruction] = field(default_factory=list)
    blocks: list[list[SpirvInstruction]] = field(default_factory=list)  # each from its OpLabel on

    def instructions(self) -> Iterator[SpirvInstruction]:
        return (i for block in self.blocks for i in block)


@dataclass(slots=True, eq=False)
class EntryPoint:
    name: str
    function: SpirvFunction
    modes: list[SpirvInstruction]


class SpirvModule:
    def __init__(self, instructions: Sequence[SpirvInstruction], names: Names, path: str) -> None:
        self.names = names
        self.path = path
        self.functions: dict[int, SpirvFunction] = {}
        self.top_level: list[SpirvInstruction] = []  # types, constants and variables
        self.owners: dict[int, SpirvFunction] = {}  # of the ids that are defined in functions
        self.given_names: dict[int, str] = {}
        self.member_names: dict[tuple[int, int], str] = {}
        self.records: dict[str, str] = {}  # the strings `kernel_arg_KIND.KERNEL.ITEMS`
        self.decorations_used: set[str] = set()
        self._by_result: dict[int, SpirvInstruction] = {}
        self._decorations: dict[int, tuple[SpirvInstruction, ...]] = {}
        self._modes: dict[int, list[SpirvInstruction]] = defaultdict(list)
        self._entries: list[SpirvInstruction] = []
        self._function: SpirvFunction | None = None
        self._has_memory_model = False
        for i in instructions:
            with self.at(i):
                self._add(i)
        if self._function:
            with self.at(instructions[-1]):
                raise invalid("the file ends within a function")
        if not self._has_memory_model:
            raise invalid("the module has no OpMemoryModel")
        self.entry_points = self._find_entry_points()

    @contextmanager
    def at(self, i: SpirvInstruction) -> Iterator[None]:
        """An error within gets that line, unless it has one."""
        try:
            yield
        except Error as error:
            error.location = error.location or Location(self.path, i.line)
            raise

    def __getitem__(self, id: int) -> SpirvInstruction:
        if id not in self._by_result:
            unknown = (i for i in self._unknown() if id in i.numbers[1:3])
            if definition := next(unknown, None):
                with self.at(definition):
                    raise refusal(definition)
            raise invalid(f"{self.name(id)} is not defined")
        return self._by_result[id]

    def _unknown(self) -> Iterator[SpirvInstruction]:
        inner = (i for function in self.functions.values() for i in function.instructions())
        return (i for i in (*self.top_level, *inner) if i.opcode == UNKNOWN)

    def name(self, id: int) -> str:
        """As the listing has it."""
        return f"%{self.names[id]}"

    def struct_name(self, id: int) -> str:
        """As in the source, without what LLVM adds before and after."""
        given = _STRUCT_NAME.fullmatch(self.given_names.get(id, ""))
        return given[1] if given else self.name(id)

    def function(self, id: int) -> SpirvFunction:
        if id not in self.functions:
            raise invalid(f"{self.name(id)} is not a function")
        return self.functions[id]

    def decoration(self, id: int, name: str) -> SpirvInstruction | None:
        return next((i for i in self._decorations.get(id, ()) if i.keywords[0] == name), None)

    def decorating_words(self, id: int) -> set[str]:
        """The names of its decorations, and of their operands."""
        return {word for i in self._decorations.get(id, ()) for word in i.keywords}

    def linkage(self, id: int) -> tuple[str, str]:
        """Its name for the linker and the kind of linkage, or two empty strings."""
        found = self.decoration(id, "LinkageAttributes")
        return (found.text, found.keywords[1]) if found else ("", "")

    def _add(self, i: SpirvInstruction) -> None:
        if i.result in self._by_result:
            raise invalid(f"{self.name(i.result)} is defined twice")
        if i.result:
            self._by_result[i.result] = i
        if i.opcode in _LINE_NOTES or self._is_debug_information(i):
            return
        if self._function:
            self._add_to_function(self._function, i)
        else:
            self._add_at_top_level(i)

    def _is_debug_information(self, i: SpirvInstruction) -> bool:
        is_extended = i.opcode.startswith("OpExtInst") and i.type
        return bool(is_extended and _DEBUG_SETS.fullmatch(self[i.ids[0]].text))

    def _add_to_function(self, function: SpirvFunction, i: SpirvInstruction) -> None:
        is_open = bool(function.blocks) and function.blocks[-1][-1].opcode not in TERMINATORS
        if i.result:
            self.owners[i.result] = function
        if i.opcode in ("OpLabel", "OpFunctionEnd"):
            if is_open and function.blocks[-1][-1].opcode != UNKNOWN:
                raise invalid("the block before this line does not end with a branch or a return")
            if i.opcode == "OpLabel":
                function.blocks.append([i])
            else:
                self._function = None
        elif is_open:
            function.blocks[-1].append(i)
        elif i.opcode == "OpFunctionParameter" and not function.blocks:
            function.parameters.append(i)
        else:
            raise invalid(f"{i.opcode} is not within a block")

    def _add_at_top_level(self, i: SpirvInstruction) -> None:
        match i.opcode:
            case "OpCapability":
                _require_capability(i.keywords[0])
            case "OpMemoryModel":
                _require_memory_model(*i.keywords[:2])
                self._has_memory_model = True
            case "OpEntryPoint":
                if i.keywords[0] != "Kernel":
                    raise UnsupportedError(f"{_SHADER}: its execution model is {i.keywords[0]}")
                self._entries.append(i)
            case "OpExecutionMode" | "OpExecutionModeId":
                self._modes[i.ids[0]].append(i)
            case "OpName":
                self.given_names[i.ids[0]] = i.text
            case "OpString":
                if record := _RECORD.fullmatch(i.text):
                    self.records[record[1]] = record[2]
            case "OpMemberName":
                self.member_names[i.ids[0], i.numbers[0]] = i.text
            case "OpDecorate" | "OpDecorateId" | "OpDecorateString":
                self._decorate(i.ids[0], (i,))
                self.decorations_used.add(i.keywords[0])
            case "OpGroupDecorate":
                group, *targets = i.ids
                for target in targets:
                    self._decorate(target, self._decorations.get(group, ()))
            case "OpFunction":
                self._function = self.functions[i.result] = SpirvFunction(i)
            case opcode if opcode.endswith("ContinuedINTEL"):
                start = opcode.removesuffix("ContinuedINTEL")
                if not self.top_level or self.top_level[-1].opcode != start:
                    raise invalid(f"{opcode} does not follow an {start}")
                self.top_level[-1].operands += i.operands
            case opcode if opcode == UNKNOWN or _AT_TOP_LEVEL.match(opcode):
                self.top_level.append(i)
            case _:
                raise invalid(f"{i.opcode} is not within a function")

    def _decorate(self, id: int, decorations: tuple[SpirvInstruction, ...]) -> None:
        self._decorations[id] = self._decorations.get(id, ()) + decorations
        if len(self._decorations[id]) > MAX_SPIRV_DECORATIONS:
            raise Error(f"an id has more decorations than the limit of {MAX_SPIRV_DECORATIONS}")

    def _find_entry_points(self) -> list[EntryPoint]:
        found: dict[str, EntryPoint] = {}
        for i in self._entries:
            with self.at(i):
                function = self.function(i.ids[0])
                if not i.text or not i.text.isprintable() or i.text.startswith("llvm."):
                    raise invalid(f"an entry point cannot be named {i.text!r}")
                if i.text in found:
                    raise invalid(f"two entry points are named {i.text}")
                if not function.blocks:
                    raise invalid(f"the entry point {i.text} has no body")
                found[i.text] = EntryPoint(i.text, function, self._modes[i.ids[0]])
        return [*found.values()]


def _require_capability(name: str) -> None:
    """The others are refused where a kernel uses them."""
    if name in ("Shader", "Geometry", "Tessellation"):
        raise UnsupportedError(f"{_SHADER}: it needs the capability {name}")
    if name == "VectorComputeINTEL":
        raise UnsupportedError(f"explicit SIMD (ESIMD) is not supported: the module needs {name}")


def _require_memory_model(addressing: str, memory: str = "") -> None:
    if addressing == "Physical32":
        raise UnsupportedError("32-bit addresses are not supported; compile for spir64")
    if addressing != "Physical64" or memory != "OpenCL":
        needed = "a kernel's is Physical64 OpenCL"
        raise UnsupportedError(f"the memory model {addressing} {memory} is not supported: {needed}")
