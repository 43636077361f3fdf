"""What the translation of each instruction works with: its operands, and the text so far."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum

from backend.base.errors import Error
from backend.base.limits import MAX_SPIRV_LLVM_BYTES, MAX_SPIRV_VALUE_BYTES
from backend.frontend.options import BuildOptions
from backend.frontend.spirv.binary import SpirvInstruction
from backend.frontend.spirv.constants import ConstantTable, operation_of
from backend.frontend.spirv.data_types import BOOL, VOID, DataType, TypeKind, integer
from backend.frontend.spirv.debug_info import MetadataWriter
from backend.frontend.spirv.module import SpirvModule, invalid, refusal
from backend.frontend.spirv.values import (
    BuiltinArgument,
    LlvmValue,
    by_value,
    global_name,
    literal,
    mangle,
)
from backend.frontend.translate.operations import Registry

Translator = Callable[["FunctionWriter", SpirvInstruction], LlvmValue | None]
Translators = Registry[Translator]

_SHOWN = (TypeKind.INTEGER, TypeKind.FLOAT, TypeKind.POINTER)
_FAST_MATH_FLAGS = {
    "NotNaN": "nnan",
    "NotInf": "ninf",
    "NSZ": "nsz",
    "AllowRecip": "arcp",
    "Fast": "fast",
    "AllowContractFastINTEL": "contract",
    "AllowReassocINTEL": "reassoc",
}
_FLAGS_OF_OPTIONS = {
    "-cl-fast-relaxed-math": "fast",
    "-cl-unsafe-math-optimizations": "reassoc nsz arcp contract afn",
    "-cl-finite-math-only": "nnan ninf",
    "-cl-no-signed-zeros": "nsz",
}


class Effect(Enum):
    """What LLVM may assume of a builtin. The value is that of its attributes."""

    NONE = "convergent nounwind willreturn memory(none)"
    READS = "convergent nounwind willreturn memory(read)"
    ANY = "convergent nounwind"


@dataclass
class ModuleWriter:
    """What the functions of a module share."""

    module: SpirvModule
    options: BuildOptions
    translators: dict[str, Translator]
    symbols: dict[int, str] = field(default_factory=dict)  # of the functions
    declarations: dict[str, str] = field(default_factory=dict)  # by symbol
    _text_bytes: int = 0

    def __post_init__(self) -> None:
        self.constants = ConstantTable(self.module)
        self.types = self.constants.types
        self.metadata = MetadataWriter(self.module)

    def count_text(self, text: str) -> None:
        self._text_bytes += len(text)
        if self._text_bytes > MAX_SPIRV_LLVM_BYTES:
            raise Error(f"the module expands past the limit of {MAX_SPIRV_LLVM_BYTES >> 20} MiB")

    def value_type(self, id: int) -> DataType:
        type = self.types[id]
        if max(type.layout.size, type.scalar_count) > MAX_SPIRV_VALUE_BYTES:
            raise Error(f"a value is larger than the limit of {MAX_SPIRV_VALUE_BYTES >> 10} KiB")
        return type


class FunctionWriter:
    def __init__(self, shared: ModuleWriter, scope: str, may_contract: bool) -> None:
        self.shared = shared
        self.module = shared.module
        self.types = shared.types
        self.scope = scope  # the function's debug information
        self.prologue: list[str] = []  # the variables, and the constants that need code
        self.lines: list[str] = []  # of the current block
        self.values: dict[int, LlvmValue] = {}
        self.is_available: Callable[[int], bool] = lambda _: True  # in the current block
        self._may_contract = may_contract
        self._current = SpirvInstruction("", 0)
        self._names: dict[str, int] = {}

    def translate(self, i: SpirvInstruction) -> None:
        with self.module.at(i):
            if i.opcode not in self.shared.translators:
                raise refusal(i)
            self.enter(i)
            type = self.shared.value_type(i.type) if i.type else VOID
            result = self.shared.translators[i.opcode](self, i) or LlvmValue(VOID, "")
            if i.result:
                self.require_result(result.type)
                self.values[i.result] = replace(result, type=type)  # with a pointer's pointee

    def enter(self, i: SpirvInstruction) -> None:
        """What is written from now on belongs to this instruction."""
        self._current = i

    # Operands

    def value(self, id: int) -> LlvmValue:
        if id in self.values and self.is_available(id):
            return self.values[id]
        if id in self.module.owners:
            raise invalid(f"{self.module.name(id)} is not a value that every path to here defines")
        constant = self.shared.constants.get(id)
        if constant is None:
            return self._compute_in_prologue(self.module[id])
        self.shared.value_type(self.module[id].type)
        return constant

    def _compute_in_prologue(self, constant: SpirvInstruction) -> LlvmValue:
        lines = self.lines
        current = self._current
        self.lines = self.prologue
        self.translate(operation_of(constant))
        self.lines = lines
        self._current = current
        return self.values[constant.result]

    def typed(self, id: int, type: DataType) -> LlvmValue:
        value = self.value(id)
        if value.type != type:
            raise invalid(f"{self.module.name(id)} is {value.type}, but {type} is needed")
        return value

    def of_kind(self, id: int, *kinds: TypeKind, width: int | None = None) -> LlvmValue:
        """Its components are of one of these kinds. With `width`, it has so many."""
        value = self.value(id)
        name = self.module.name(id)
        if value.type.scalar.kind not in kinds:
            wanted = " or ".join(kind.value for kind in kinds)
            raise invalid(f"{name} is {value.type}, but {wanted} is needed")
        if width not in (None, value.type.width):
            wanted = "a scalar" if width == 1 else f"a vector of {width}"
            raise invalid(f"{name} is {value.type}, but {wanted} is needed")
        return value

    def integer(self, id: int, bits: int, is_signed: bool = False) -> LlvmValue:
        """A scalar of any width, resized."""
        return self.resize(self.of_kind(id, TypeKind.INTEGER, width=1), bits, is_signed)

    def result_type(self, *kinds: TypeKind) -> DataType:
        """With `kinds`, its components are of one of them."""
        type = self.types[self._current.type]
        if kinds and type.scalar.kind not in kinds:
            raise invalid(f"{self._current.opcode} cannot give {type}")
        return type

    def require_result(self, type: DataType) -> None:
        if self.result_type() != type:
            raise invalid(f"{self._current.opcode} gives {type} here, not {self.result_type()}")

    def float_flags(self) -> str:
        """With a space after them."""
        words = self.module.decorating_words(self._current.result)
        options = self.shared.options
        flags = [flag for word, flag in _FAST_MATH_FLAGS.items() if word in words]
        flags += (flag for o, flag in _FLAGS_OF_OPTIONS.items() if o in options.clang_arguments)
        if (self._may_contract or options.fuses_statements) and "NoContraction" not in words:
            flags.append("contract")
        return "".join(f"{flag} " for flag in flags)

    # Statements

    def new_name(self, id: int = 0) -> str:
        name = self.module.names[id or self._current.result]
        stem = f"%v{name}" if name.isdigit() else f"%{name}"
        count = self._names[stem] = self._names.get(stem, -1) + 1
        return f"{stem}.t{count}" if count else stem

    def location(self) -> str:
        return self.shared.metadata.location(self._current.line, self.scope)

    def do(self, text: str) -> None:
        """A statement without a result."""
        self.shared.count_text(text)
        self.lines.append(f"  {text}, !dbg {self.location()}")

    def emit(self, type: DataType, text: str) -> LlvmValue:
        if type == VOID:
            self.do(text)
            return LlvmValue(VOID, "")
        name = self.new_name()
        self.do(f"{name} = {text}")
        return LlvmValue(type, name)

    def allocate(self, type: DataType, alignment: int) -> str:
        name = self.new_name()
        self.prologue.append(f"  {name} = alloca {type}, align {alignment}")
        return name

    def declare(self, id: int, content: DataType, address: str, position: int = 0) -> None:
        """Tells the debugger of a variable. `position` counts parameters from 1."""
        metadata = self.shared.metadata
        variable = metadata.local_variable(id, metadata.type(content), self.scope, position)
        record = f"#dbg_declare(ptr {address}, {variable}, !DIExpression(), {self.location()})"
        self.lines.append(f"    {record}")

    def show_in_debugger(self, i: SpirvInstruction, position: int = 0) -> None:
        """The debugger follows variables that start out in memory, as clang's do. LLVM removes
        this one at once."""
        value = self.values[i.result]
        if value.type.scalar.kind in _SHOWN and not self.shared.options.is_for_checks:
            self.enter(i)
            alignment = value.type.layout.alignment
            address = self.allocate(value.type, alignment)
            store = f"store {value}, ptr {address}, align {alignment}"
            if position:
                self.do(store)
            self.declare(i.result, value.type, address, position)
            if not position:
                self.do(store)

    def binary(self, opcode: str, left: LlvmValue, right: LlvmValue | int) -> LlvmValue:
        right = literal(right, left.type) if isinstance(right, int) else right
        is_comparison = opcode.startswith(("icmp", "fcmp"))
        type = BOOL.times(left.type.width) if is_comparison else left.type
        return self.emit(type, f"{opcode} {left}, {right.operand}")

    def cast(self, opcode: str, value: LlvmValue, type: DataType) -> LlvmValue:
        is_needed = opcode and value.type != type
        return self.emit(type, f"{opcode} {value} to {type}") if is_needed else value

    def resize(self, value: LlvmValue, bits: int, is_signed: bool = False) -> LlvmValue:
        type = integer(bits).times(value.type.width)
        if value.number is not None:
            return literal(value.signed_number if is_signed else value.number, type)
        widening = "sext" if is_signed else "zext"
        return self.cast("trunc" if bits < value.type.bits else widening, value, type)

    def select(self, condition: LlvmValue, if_true: LlvmValue, if_false: LlvmValue) -> LlvmValue:
        return self.emit(if_true.type, f"select {condition}, {if_true}, {if_false}")

    def components(self, value: LlvmValue) -> list[LlvmValue]:
        type = value.type
        if type.kind is not TypeKind.VECTOR:
            return [value]
        return [
            self.emit(type.scalar, f"extractelement {value}, i32 {n}") for n in range(type.width)
        ]

    def assemble(self, type: DataType, parts: Sequence[LlvmValue]) -> LlvmValue:
        """A scalar is its only part."""
        if not type.part_count and len(parts) == 1:
            return parts[0]
        if [part.type for part in parts] != [*map(type.part, range(type.part_count))]:
            raise invalid(f"the parts are not those that {type} needs")
        whole = LlvmValue(type, "poison")
        for index, part in enumerate(parts):
            if type.kind is TypeKind.VECTOR:
                whole = self.emit(type, f"insertelement {whole}, {part}, i32 {index}")
            else:
                whole = self.emit(type, f"insertvalue {whole}, {part}, {index}")
        return whole

    def builtin(
        self,
        name: str,
        type: DataType,
        *arguments: LlvmValue | BuiltinArgument,
        effect: Effect = Effect.NONE,
        is_signed: bool = False,
    ) -> LlvmValue:
        """Calls a function of OpenCL C. `is_signed` is for the arguments that are plain values."""
        coded = [by_value(x, is_signed) if isinstance(x, LlvmValue) else x for x in arguments]
        return self.call(mangle(name, coded), type, [each.value for each in coded], effect)

    def call(
        self, name: str, type: DataType, arguments: Sequence[LlvmValue], effect: Effect
    ) -> LlvmValue:
        """Calls a function that the module does not declare."""
        symbol = global_name(name)
        is_intrinsic = name.startswith("llvm.")
        convention = "" if is_intrinsic else "spir_func "
        attributes = "" if is_intrinsic else effect.value
        parameters = ", ".join(str(each.type) for each in arguments)
        declaration = f"declare {convention}{type} {symbol}({parameters}) {attributes}"
        self.shared.declarations.setdefault(symbol, declaration)
        flags = self.float_flags() if type.scalar.kind is TypeKind.FLOAT else ""
        given = ", ".join(map(str, arguments))
        return self.emit(type, f"call {flags}{convention}{type} {symbol}({given})")
