"""The values that are defined outside functions: constants, and the addresses of variables.

A specialisation constant has its default value.
"""

import operator
from collections.abc import Callable
from dataclasses import replace

from backend.base.errors import Error, UnsupportedError
from backend.base.limits import MAX_SPIRV_LLVM_BYTES, MAX_SPIRV_NESTING
from backend.frontend.spirv.binary import SpirvInstruction, joined
from backend.frontend.spirv.data_types import GLOBAL, LOCAL, DataType, TypeKind, TypeTable
from backend.frontend.spirv.module import SpirvModule, invalid, refusal
from backend.frontend.spirv.values import LlvmValue, global_name, literal

VARIABLES = ("OpVariable", "OpUntypedVariableKHR")
POINTER_CASTS = (
    "OpPtrCastToGeneric",
    "OpGenericCastToPtr",
    "OpPtrCastToCrossWorkgroupINTEL",
    "OpCrossWorkgroupCastToPtrINTEL",
)


def _quotient(a: int, b: int) -> int:
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


# Those whose names start with S take their operands as signed.
_FOLDS: dict[str, Callable[..., int]] = {
    "OpUConvert": operator.pos,
    "OpSConvert": operator.pos,
    "OpSNegate": operator.neg,
    "OpNot": operator.inv,
    "OpIAdd": operator.add,
    "OpISub": operator.sub,
    "OpIMul": operator.mul,
    "OpUDiv": operator.floordiv,
    "OpSDiv": _quotient,
    "OpUMod": operator.mod,
    "OpSMod": operator.mod,
    "OpSRem": lambda a, b: a - b * _quotient(a, b),
    "OpShiftLeftLogical": lambda a, b: a << min(b, 64),
    "OpShiftRightLogical": operator.rshift,
    "OpShiftRightArithmetic": operator.rshift,
    "OpBitwiseOr": operator.or_,
    "OpBitwiseXor": operator.xor,
    "OpBitwiseAnd": operator.and_,
    "OpLogicalOr": operator.or_,
    "OpLogicalAnd": operator.and_,
    "OpLogicalNot": operator.inv,
    "OpLogicalEqual": operator.eq,
    "OpLogicalNotEqual": operator.ne,
    "OpIEqual": operator.eq,
    "OpINotEqual": operator.ne,
    "OpSelect": lambda condition, a, b: a if condition else b,
    **{f"Op{sign}LessThan": operator.lt for sign in "SU"},
    **{f"Op{sign}LessThanEqual": operator.le for sign in "SU"},
    **{f"Op{sign}GreaterThan": operator.gt for sign in "SU"},
    **{f"Op{sign}GreaterThanEqual": operator.ge for sign in "SU"},
}
_UNSIGNED_DESPITE_NAME = ("OpSelect", "OpShiftLeftLogical", "OpShiftRightLogical")


def operation_of(i: SpirvInstruction) -> SpirvInstruction:
    """The instruction that computes a constant, for one that cannot be folded."""
    if i.opcode == "OpSpecConstantOp" and i.keywords:
        return replace(i, opcode=f"Op{i.keywords[0]}", operands=i.operands[1:])
    return replace(i, opcode="OpCompositeConstruct") if i.opcode.endswith("Composite") else i


def cast_between(old: DataType, new: DataType) -> str:
    """LLVM's opcode for a cast in which a pointer takes part; empty if there is nothing to do."""
    match old.kind, new.kind:
        case TypeKind.POINTER, TypeKind.POINTER:
            return "" if old == new else "addrspacecast"
        case TypeKind.POINTER, TypeKind.INTEGER:
            return "ptrtoint"
        case TypeKind.INTEGER, TypeKind.POINTER:
            return "inttoptr"
    raise invalid(f"{old} cannot be cast to {new}")


def element_address(
    types: TypeTable, i: SpirvInstruction, value_of: Callable[[int], LlvmValue]
) -> tuple[LlvmValue, DataType, list[LlvmValue]]:
    """An access chain as the base, the type and the indexes of a getelementptr."""
    is_untyped = "Untyped" in i.opcode
    base, *indexes = map(value_of, i.ids[is_untyped:])
    if base.type.kind is not TypeKind.POINTER or base.type != types[i.type]:
        raise invalid("the base and the result must be pointers of one storage class")
    if any(index.type.kind is not TypeKind.INTEGER for index in indexes):
        raise invalid("an index must be an integer")
    if "Ptr" not in i.opcode:
        indexes.insert(0, literal(0))
    whole = part = types.sized(i.ids[0]) if is_untyped else types.pointee(base.type)
    for position, index in enumerate(indexes[1:], start=1):
        if part.kind is TypeKind.STRUCT:
            if index.number is None:
                raise invalid("the index of a struct's member must be a constant")
            part = part.part(index.number)
            indexes[position] = literal(index.number)
        elif part.parts:
            part = part.parts[0]
        else:
            raise invalid(f"there are too many indexes for {whole}")
    return base, whole, indexes


class ConstantTable:
    def __init__(self, module: SpirvModule) -> None:
        self._module = module
        self._values: dict[int, LlvmValue | None] = {}
        self._open: list[int] = []
        self._text_bytes = 0
        self.types = TypeTable(module, self.number)
        self.variables: list[SpirvInstruction] = []  # those whose address was asked for

    def get(self, id: int) -> LlvmValue | None:
        """None for one that a function has to compute; see `operation_of`."""
        if id not in self._values:
            i = self._module[id]
            if id in self._module.owners or not i.type or i.opcode == "OpFunction":
                raise invalid(f"{self._module.name(id)} cannot be used as a value here")
            with self._module.at(i):
                self._values[id] = self._read_within_limits(i)
        return self._values[id]

    def __getitem__(self, id: int) -> LlvmValue:
        value = self.get(id)
        if value is None:
            name = self._module.name(id)
            raise UnsupportedError(f"{name} is supported only as an operand within a function")
        return value

    def number(self, id: int) -> int:
        value = self[id]
        if value.number is None or value.type.kind is not TypeKind.INTEGER:
            raise invalid(f"{self._module.name(id)} must be an integer constant")
        return value.number

    def size_of(self, i: SpirvInstruction) -> LlvmValue:
        """OpSizeOf, which may stand in a function too."""
        pointer = self.types[self._module[i.ids[0]].type]
        if pointer.kind is not TypeKind.POINTER or self.types[i.type].kind is not TypeKind.INTEGER:
            raise invalid("OpSizeOf takes a pointer, and gives an integer")
        return literal(self.types.pointee(pointer).layout.size, self.types[i.type])

    def symbol(self, id: int) -> str:
        """LLVM's name for a variable."""
        return global_name(self._module.linkage(id)[0] or f"{self._module.names[id]}.{id}")

    def _read_within_limits(self, i: SpirvInstruction) -> LlvmValue | None:
        if i.result in self._open:
            raise invalid(f"{self._module.name(i.result)} depends on itself")
        if len(self._open) > MAX_SPIRV_NESTING:
            raise Error(f"constants nest deeper than the limit of {MAX_SPIRV_NESTING}")
        self._open.append(i.result)
        try:
            return self._read(i, self.types[i.type])
        finally:
            self._open.pop()

    def _read(self, i: SpirvInstruction, type: DataType) -> LlvmValue | None:
        opcode = i.opcode.replace("Spec", "")
        if not type.is_sized:
            raise invalid(f"a constant cannot be {type.kind.value}")
        if opcode in ("OpConstantTrue", "OpConstantFalse") and type.kind is TypeKind.BOOL:
            return literal(opcode == "OpConstantTrue", type)
        if opcode == "OpConstant" and type.kind in (TypeKind.INTEGER, TypeKind.FLOAT):
            if len(i.numbers) != -(-type.bits // 32):
                raise invalid(f"the constant has the wrong number of words for {type}")
            return literal(joined(i.numbers), type)
        match opcode:
            case "OpConstant" | "OpConstantTrue" | "OpConstantFalse":
                raise invalid(f"{i.opcode} cannot give {type.kind.value}")
            case "OpConstantNull" | "OpUndef":
                return self._blank(type, is_undefined=opcode == "OpUndef")
            case "OpConstantComposite":
                return self._composite(i, type)
            case "OpConstantOp":
                return self._folded(operation_of(i), type)
            case "OpSizeOf":
                return self.size_of(i)
            case "OpConstantSampler":
                return None
            case _ if opcode in VARIABLES:
                return self._address(i, type)
        raise refusal(i)

    def _blank(self, type: DataType, is_undefined: bool) -> LlvmValue:
        if is_undefined:
            return LlvmValue(type, "undef")
        if type.kind in (TypeKind.BOOL, TypeKind.INTEGER, TypeKind.FLOAT):
            return literal(0, type)
        if type.kind in (TypeKind.IMAGE, TypeKind.SAMPLER):
            raise invalid(f"{type.kind.value} cannot be null")
        return LlvmValue(type, "zeroinitializer")

    def _address(self, i: SpirvInstruction, type: DataType) -> LlvmValue:
        if type.kind is not TypeKind.POINTER:
            raise invalid("a variable's type must be a pointer")
        if decoration := self._module.decoration(i.result, "BuiltIn"):
            return LlvmValue(type, "", built_in=decoration.keywords[1])
        self._require_storable(i, type.space)
        self.variables.append(i)
        return LlvmValue(type, self.symbol(i.result))

    def is_constant(self, variable: SpirvInstruction) -> bool:
        is_marked = self._module.decoration(variable.result, "Constant") is not None
        return variable.keywords[0] == "UniformConstant" or is_marked

    def _require_storable(self, variable: SpirvInstruction, space: int) -> None:
        if space == LOCAL:
            initializers = variable.ids[variable.opcode != "OpVariable" :]
            if any(self[id].text != "undef" for id in initializers):
                raise UnsupportedError("a Workgroup variable with an initializer is not supported")
        elif space != GLOBAL and not self.is_constant(variable):
            what = f"a {variable.keywords[0]} variable outside a function"
            raise UnsupportedError(f"{what} is supported only if it is constant or built in")

    def _composite(self, i: SpirvInstruction, type: DataType) -> LlvmValue | None:
        if len(i.ids) != type.part_count:
            raise invalid(f"{type} has {type.part_count} parts, not {len(i.ids)}")
        parts = tuple(filter(None, map(self.get, i.ids)))
        if len(parts) < type.part_count:
            return None
        if any(part.type != type.part(index) for index, part in enumerate(parts)):
            raise invalid(f"the parts do not have the types that {type} needs")
        if all(part.text == "undef" for part in parts):
            return LlvmValue(type, "undef")
        self._count_text(sum(len(part.text) + len(part.type.llvm) for part in parts))
        inner = ", ".join(map(str, parts))
        if type.kind is TypeKind.STRUCT:
            is_packed = self._module.decoration(type.id, "CPacked")
            return LlvmValue(type, f"<{{{inner}}}>" if is_packed else f"{{{inner}}}", parts=parts)
        text = f"<{inner}>" if type.kind is TypeKind.VECTOR else f"[{inner}]"
        return LlvmValue(type, text, parts=parts)

    def _count_text(self, size: int) -> None:
        """Constants that share parts can double in size at each level."""
        self._text_bytes += size
        if self._text_bytes > MAX_SPIRV_LLVM_BYTES:
            raise Error(f"the constants expand past the limit of {MAX_SPIRV_LLVM_BYTES >> 20} MiB")

    def _folded(self, i: SpirvInstruction, type: DataType) -> LlvmValue | None:
        if i.opcode == "OpSpecConstantOp":
            raise UnsupportedError("the constant's operation is not supported")
        ids = i.ids["Untyped" in i.opcode :]
        operands = [*filter(None, map(self.get, ids))]
        if len(operands) < len(ids) or not all(each.text for each in operands) or not operands:
            return None
        self._count_text(sum(len(each.text) for each in operands))
        first = operands[0]
        if "AccessChain" in i.opcode:
            base, whole, indexes = element_address(self.types, i, self.__getitem__)
            arguments = ", ".join(map(str, (whole, base, *indexes)))
            is_start = all(index.number == 0 for index in indexes)
            return LlvmValue(type, base.text if is_start else f"getelementptr ({arguments})")
        is_cast = i.opcode in (*POINTER_CASTS, "OpBitcast", "OpConvertPtrToU", "OpConvertUToPtr")
        if is_cast and TypeKind.POINTER in (type.kind, first.type.kind):
            cast = cast_between(first.type, type)
            return LlvmValue(type, f"{cast} ({first} to {type})" if cast else first.text)
        if i.opcode == "OpCompositeExtract" and len(i.numbers) == 1 and first.parts:
            return first.parts[i.numbers[0]] if first.type.part(i.numbers[0]) == type else None
        if i.opcode in _FOLDS and type.kind in (TypeKind.INTEGER, TypeKind.BOOL):
            return _folded_numbers(i.opcode, operands, type)
        return None


def _folded_numbers(opcode: str, operands: list[LlvmValue], type: DataType) -> LlvmValue | None:
    if any(each.number is None or each.type.kind is TypeKind.FLOAT for each in operands):
        return None
    is_signed = opcode.startswith("OpS") and opcode not in _UNSIGNED_DESPITE_NAME
    numbers = [each.signed_number if is_signed else each.number for each in operands]
    try:
        return literal(_FOLDS[opcode](*numbers), type)
    except (ZeroDivisionError, ValueError):  # a division by 0, or a negative shift
        return LlvmValue(type, "undef")
