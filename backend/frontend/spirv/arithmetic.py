"""Arithmetic, logic, comparisons and conversions."""

import functools

from backend.base.errors import UnsupportedError
from backend.frontend.spirv.binary import SpirvInstruction
from backend.frontend.spirv.constants import cast_between
from backend.frontend.spirv.data_types import (
    BOOL,
    FLOAT,
    INT,
    SIZE,
    DataType,
    TypeKind,
    floating,
    integer,
)
from backend.frontend.spirv.debug_info import c_name
from backend.frontend.spirv.module import invalid
from backend.frontend.spirv.values import LlvmValue, literal
from backend.frontend.spirv.writer import Effect, FunctionWriter, Translators

ARITHMETIC = Translators()

_INTEGER = TypeKind.INTEGER
_FLOAT = TypeKind.FLOAT

_ON_INTEGERS = {
    "OpIAdd": "add",
    "OpISub": "sub",
    "OpIMul": "mul",
    "OpUDiv": "udiv",
    "OpSDiv": "sdiv",
    "OpUMod": "urem",
    "OpSRem": "srem",
    "OpBitwiseOr": "or",
    "OpBitwiseXor": "xor",
    "OpBitwiseAnd": "and",
}
_SHIFTS = {
    "OpShiftLeftLogical": "shl",
    "OpShiftRightLogical": "lshr",
    "OpShiftRightArithmetic": "ashr",
}
_ON_FLOATS = {f"OpF{name}": f"f{name.lower()}" for name in ("Add", "Sub", "Mul", "Div", "Rem")}
_ON_BOOLEANS = {
    "OpLogicalEqual": "icmp eq",
    "OpLogicalNotEqual": "xor",
    "OpLogicalOr": "or",
    "OpLogicalAnd": "and",
}
_ORDERS = {"LessThan": "lt", "LessThanEqual": "le", "GreaterThan": "gt", "GreaterThanEqual": "ge"}
_RELATIONS = {"Equal": "eq", "NotEqual": "ne", **_ORDERS}
_INTEGER_PREDICATES = {
    "OpIEqual": "eq",
    "OpINotEqual": "ne",
    **{f"Op{sign}{name}": sign.lower() + test for sign in "SU" for name, test in _ORDERS.items()},
}
_FLOAT_PREDICATES = {
    "OpLessOrGreater": "one",
    "OpOrdered": "ord",
    "OpUnordered": "uno",
    **{f"OpFOrd{name}": f"o{test}" for name, test in _RELATIONS.items()},
    **{f"OpFUnord{name}": f"u{test}" for name, test in _RELATIONS.items()},
}
_FLOAT_TESTS = {
    "OpIsNan": "isnan",
    "OpIsInf": "isinf",
    "OpIsFinite": "isfinite",
    "OpIsNormal": "isnormal",
    "OpSignBitSet": "signbit",
}
# The operand and the result: signed, unsigned or float.
_CONVERSIONS = {
    "OpConvertFToU": "fu",
    "OpConvertFToS": "fs",
    "OpConvertSToF": "sf",
    "OpConvertUToF": "uf",
    "OpUConvert": "uu",
    "OpSConvert": "ss",
    "OpFConvert": "ff",
    "OpSatConvertSToU": "su",
    "OpSatConvertUToS": "us",
}
_CASTS = {"fu": "fptoui", "fs": "fptosi", "sf": "sitofp", "uf": "uitofp"}
_DOT_PRODUCTS = {"S": (True, True), "U": (False, False), "SU": (True, False)}


def _operands(w: FunctionWriter, i: SpirvInstruction, kind: TypeKind) -> list[LlvmValue]:
    """They all have the result's type."""
    type = w.result_type(kind)
    return [w.typed(id, type) for id in i.ids]


def _pair(w: FunctionWriter, i: SpirvInstruction, kind: TypeKind) -> tuple[LlvmValue, LlvmValue]:
    left = w.of_kind(i.ids[0], kind)
    return left, w.typed(i.ids[1], left.type)


def _wrapping_flags(w: FunctionWriter, i: SpirvInstruction, opcode: str) -> str:
    words = w.module.decorating_words(i.result) if opcode in ("add", "sub", "mul", "shl") else ()
    return " nuw" * ("NoUnsignedWrap" in words) + " nsw" * ("NoSignedWrap" in words)


def rounding_suffix(w: FunctionWriter, i: SpirvInstruction) -> str:
    decoration = w.module.decoration(i.result, "FPRoundingMode")
    return suffix_of_rounding(decoration.keywords[1]) if decoration else ""


def suffix_of_rounding(mode: str) -> str:
    if not mode.startswith("RT"):
        raise invalid(f"there is no rounding mode {mode}")
    return f"_{mode.lower()}"


def require_nearest(w: FunctionWriter, i: SpirvInstruction) -> None:
    if rounding_suffix(w, i) not in ("", "_rte"):
        raise UnsupportedError("only conversions can have a rounding mode other than RTE")


@ARITHMETIC.of(*_ON_INTEGERS)
def _on_integers(w: FunctionWriter, i: SpirvInstruction) -> LlvmValue:
    opcode = _ON_INTEGERS[i.opcode]
    return w.binary(opcode + _wrapping_flags(w, i, opcode), *_operands(w, i, _INTEGER))


@ARITHMETIC.of(*_SHIFTS)
def _shift(w: FunctionWriter, i: SpirvInstruction) -> LlvmValue:
    type = w.result_type(_INTEGER)
    count = w.resize(w.of_kind(i.ids[1], _INTEGER, width=type.width), type.bits)
    opcode = _SHIFTS[i.opcode]
    return w.binary(opcode + _wrapping_flags(w, i, opcode), w.typed(i.ids[0], type), count)


@ARITHMETIC.of(*_ON_FLOATS)
def _on_floats(w: FunctionWriter, i: SpirvInstruction) -> LlvmValue:
    require_nearest(w, i)
    return w.binary(f"{_ON_FLOATS[i.opcode]} {w.float_flags()}", *_operands(w, i, _FLOAT))


@ARITHMETIC.of(*_ON_BOOLEANS)
def _on_booleans(w: FunctionWriter, i: SpirvInstruction) -> LlvmValue:
    return w.binary(_ON_BOOLEANS[i.opcode], *_operands(w, i, TypeKind.BOOL))


@ARITHMETIC.of("OpNot", "OpLogicalNot")
def _invert(w: FunctionWriter, i: SpirvInstruction) -> LlvmValue:
    (operand,) = _operands(w, i, _INTEGER if i.opcode == "OpNot" else TypeKind.BOOL)
    return w.binary("xor", operand, -1)


@ARITHMETIC.of("OpSNegate")
def _negate_integer(w: FunctionWriter, i: SpirvInstruction) -> LlvmValue:
    (operand,) = _operands(w, i, _INTEGER)
    return w.binary("sub", literal(0, operand.type), operand)


@ARITHMETIC.of("OpFNegate")
def _negate_float(w: FunctionWriter, i: SpirvInstruction) -> LlvmValue:
    (operand,) = _operands(w, i, _FLOAT)
    return w.emit(operand.type, f"fneg {w.float_flags()}{operand}")


@ARITHMETIC.of("OpSMod")
def _integer_modulo(w: FunctionWriter, i: SpirvInstruction) -> LlvmValue:
    """It has the divisor's sign, where a remainder has the dividend's."""
    dividend, divisor = _operands(w, i, _INTEGER)
    rest = w.binary("srem", dividend, divisor)
    signs_differ = w.binary("icmp slt", w.binary("xor", rest, divisor), 0)
    is_wrong = w.binary("and", signs_differ, w.binary("icmp ne", rest, 0))
    return w.select(is_wrong, w.binary("add", rest, divisor), rest)


@ARITHMETIC.of("OpFMod")
def _float_modulo(w: FunctionWriter, i: SpirvInstruction) -> LlvmValue:
    dividend, divisor = _operands(w, i, _FLOAT)
    rest = w.binary("frem", dividend, divisor)
    signed = w.builtin("copysign", rest.type, rest, divisor)
    return w.select(w.binary("fcmp one", rest, signed), w.binary("fadd", rest, divisor), signed)


@ARITHMETIC.of("OpFmaKHR")
def _fused(w: FunctionWriter, i: SpirvInstruction) -> LlvmValue:
    require_nearest(w, i)
    return w.builtin("fma", w.result_type(), *_operands(w, i, _FLOAT))


@ARITHMETIC.of("OpVectorTimesScalar")
def _scale(w: FunctionWriter, i: SpirvInstruction) -> LlvmValue:
    type = w.result_type(_FLOAT)
    factors = w.assemble(type, [w.typed(i.ids[1], type.scalar)] * type.width)
    return w.binary(f"fmul {w.float_flags()}", w.typed(i.ids[0], type), factors)


@ARITHMETIC.of("OpDot")
def _dot(w: FunctionWriter, i: SpirvInstruction) -> LlvmValue:
    left, right = _pair(w, i, _FLOAT)
    if left.type.width <= 4:
        return w.builtin("dot", left.type.scalar, left, right)
    products = w.components(w.binary(f"fmul {w.float_flags()}", left, right))
    return functools.reduce(functools.partial(w.binary, f"fadd {w.float_flags()}"), products)


@ARITHMETIC.of(*(f"Op{signs}Dot{end}" for signs in _DOT_PRODUCTS for end in ("", "AccSat")))
def _integer_dot(w: FunctionWriter, i: SpirvInstruction) -> LlvmValue:
    type = integer(w.result_type(_INTEGER).bits)
    signs = _DOT_PRODUCTS[i.opcode[2:].partition("Dot")[0]]
    vectors = [*_pair(w, i, _INTEGER)]
    if vectors[0].type == INT:  # four bytes, packed
        vectors = [w.cast("bitcast", each, integer(8).times(4)) for each in vectors]
    left, right = (w.resize(x, type.bits, sign) for x, sign in zip(vectors, signs, strict=True))
    products = w.components(w.binary("mul", left, right))
    total = functools.reduce(functools.partial(w.binary, "add"), products)
    if len(i.ids) == 2:
        return total
    return w.builtin("add_sat", type, total, w.typed(i.ids[2], type), is_signed=signs[0])


@ARITHMETIC.of("OpIAddCarry", "OpISubBorrow", "OpUMulExtended", "OpSMulExtended")
def _with_high_half(w: FunctionWriter, i: SpirvInstruction) -> LlvmValue:
    left, right = _pair(w, i, _INTEGER)
    if "Mul" in i.opcode:
        low = w.binary("mul", left, right)
        high = w.builtin("mul_hi", left.type, left, right, is_signed=i.opcode[2] == "S")
    else:
        adds = i.opcode == "OpIAddCarry"
        low = w.binary("add" if adds else "sub", left, right)
        high = w.cast("zext", w.binary("icmp ult", low if adds else left, right), left.type)
    return w.assemble(w.result_type(TypeKind.STRUCT), [low, high])


@ARITHMETIC.of("OpBitCount")
def _count_bits(w: FunctionWriter, i: SpirvInstruction) -> LlvmValue:
    operand = w.of_kind(i.ids[0], _INTEGER)
    return w.resize(w.builtin("popcount", operand.type, operand), w.result_type(_INTEGER).bits)


@ARITHMETIC.of("OpBitReverse")
def _reverse_bits(w: FunctionWriter, i: SpirvInstruction) -> LlvmValue:
    (operand,) = _operands(w, i, _INTEGER)
    type = operand.type
    suffix = f"v{type.width}{type.scalar}" if type.width > 1 else type.llvm
    return w.call(f"llvm.bitreverse.{suffix}", type, [operand], Effect.NONE)


@ARITHMETIC.of("OpBitFieldInsert", "OpBitFieldSExtract", "OpBitFieldUExtract")
def _bit_field(w: FunctionWriter, i: SpirvInstruction) -> LlvmValue:
    """Moving the field to the top and back clears or fills what is above it."""
    type = w.result_type(_INTEGER)
    base = w.typed(i.ids[0], type)
    offset, count = (w.assemble(type, [w.integer(id, type.bits)] * type.width) for id in i.ids[-2:])
    spare = w.binary("sub", literal(type.bits, type), count)
    if i.opcode == "OpBitFieldInsert":
        mask = w.binary("shl", w.binary("lshr", literal(-1, type), spare), offset)
        changes = w.binary("xor", base, w.binary("shl", w.typed(i.ids[1], type), offset))
        result = w.binary("xor", base, w.binary("and", changes, mask))
        unchanged = base
    else:
        at_top = w.binary("shl", base, w.binary("sub", spare, offset))
        result = w.binary("ashr" if i.opcode == "OpBitFieldSExtract" else "lshr", at_top, spare)
        unchanged = literal(0, type)
    return w.select(w.binary("icmp eq", count, 0), unchanged, result)


@ARITHMETIC.of(*_INTEGER_PREDICATES)
def _compare_integers(w: FunctionWriter, i: SpirvInstruction) -> LlvmValue:
    return w.binary(f"icmp {_INTEGER_PREDICATES[i.opcode]}", *_pair(w, i, _INTEGER))


@ARITHMETIC.of(*_FLOAT_PREDICATES)
def _compare_floats(w: FunctionWriter, i: SpirvInstruction) -> LlvmValue:
    return w.binary(f"fcmp {w.float_flags()}{_FLOAT_PREDICATES[i.opcode]}", *_pair(w, i, _FLOAT))


@ARITHMETIC.of(*_FLOAT_TESTS)
def _test_float(w: FunctionWriter, i: SpirvInstruction) -> LlvmValue:
    operand = w.of_kind(i.ids[0], _FLOAT)
    type = operand.type
    answer = integer(type.bits).times(type.width) if type.width > 1 else INT
    return w.binary("icmp ne", w.builtin(_FLOAT_TESTS[i.opcode], answer, operand), 0)


@ARITHMETIC.of("OpAny", "OpAll")
def _test_components(w: FunctionWriter, i: SpirvInstruction) -> LlvmValue:
    combine = functools.partial(w.binary, "or" if i.opcode == "OpAny" else "and")
    tested = w.of_kind(i.ids[0], TypeKind.BOOL, _INTEGER)
    if tested.type.scalar != BOOL:  # LLVM's back end leaves the argument of OpenCL C's any and all
        tested = w.binary("icmp slt", tested, 0)
    return functools.reduce(combine, w.components(tested))


@ARITHMETIC.of("OpSelect")
def _select(w: FunctionWriter, i: SpirvInstruction) -> LlvmValue:
    type = w.result_type()
    condition = w.value(i.ids[0])
    if condition.type != BOOL:
        w.typed(i.ids[0], BOOL.times(type.width))
    return w.select(condition, w.typed(i.ids[1], type), w.typed(i.ids[2], type))


@ARITHMETIC.of(*_CONVERSIONS)
def _convert(w: FunctionWriter, i: SpirvInstruction) -> LlvmValue:
    old, new = tuple(_CONVERSIONS[i.opcode])
    type = w.result_type(_FLOAT if new == "f" else _INTEGER)
    operand = w.of_kind(i.ids[0], _FLOAT if old == "f" else _INTEGER, width=type.width)
    is_decorated = w.module.decoration(i.result, "SaturatedConversion") is not None
    saturation = "_sat" if new != "f" and (is_decorated or "Sat" in i.opcode) else ""
    rounding = rounding_suffix(w, i) if "f" in (old, new) else ""
    if saturation or rounding:
        name = c_name(type, is_signed=new == "s")
        if not name:
            raise UnsupportedError(f"this conversion to {type} is not supported")
        builtin = f"convert_{name}{saturation}{rounding}"
        return w.builtin(builtin, type, operand, is_signed=old == "s")
    if old == new == "f":
        return w.cast("fptrunc" if type.bits < operand.type.bits else "fpext", operand, type)
    if old == new:
        return w.resize(operand, type.bits, is_signed=old == "s")
    return w.cast(_CASTS[old + new], operand, type)


@ARITHMETIC.of("OpQuantizeToF16")
def _through_half(w: FunctionWriter, i: SpirvInstruction) -> LlvmValue:
    """What would be a denormal half becomes zero."""
    type = FLOAT.times(w.result_type().width)
    half = w.cast("fptrunc", w.typed(i.ids[0], type), floating(16).times(type.width))
    bits = w.cast("bitcast", half, integer(16).times(type.width))
    is_denormal = w.binary("icmp eq", w.binary("and", bits, 0x7C00), 0)
    flushed = w.select(is_denormal, w.binary("and", bits, 0x8000), bits)
    return w.cast("fpext", w.cast("bitcast", flushed, half.type), type)


@ARITHMETIC.of("OpConvertFToBF16INTEL")
def _to_bfloat(w: FunctionWriter, i: SpirvInstruction) -> LlvmValue:
    """The upper half of a float, rounded to nearest even."""
    width = w.result_type().width
    operand = w.typed(i.ids[0], FLOAT.times(width))
    bits = w.cast("bitcast", operand, INT.times(width))
    is_odd = w.binary("and", w.binary("lshr", bits, 16), 1)
    rounded = w.binary("add", w.binary("add", bits, 0x7FFF), is_odd)
    quiet = w.binary("or", bits, 0x400000)
    chosen = w.select(w.binary("fcmp uno", operand, operand), quiet, rounded)
    return w.resize(w.binary("lshr", chosen, 16), 16)


@ARITHMETIC.of("OpConvertBF16ToFINTEL")
def _from_bfloat(w: FunctionWriter, i: SpirvInstruction) -> LlvmValue:
    width = w.result_type().width
    bits = w.resize(w.typed(i.ids[0], integer(16).times(width)), 32)
    return w.cast("bitcast", w.binary("shl", bits, 16), FLOAT.times(width))


@ARITHMETIC.of("OpBitcast")
def _reinterpret(w: FunctionWriter, i: SpirvInstruction) -> LlvmValue:
    kinds = (_INTEGER, _FLOAT, TypeKind.POINTER)
    type = w.result_type(*kinds)
    operand = w.of_kind(i.ids[0], *kinds)
    if operand.type.kind is type.kind is TypeKind.POINTER:
        return cast_pointer(w, operand, type)
    if operand.type.bits * operand.type.width != type.bits * type.width:
        raise invalid(f"{operand.type} and {type} differ in size")
    if operand.type.kind is TypeKind.POINTER:
        operand = w.cast("ptrtoint", operand, SIZE)
    if type.kind is TypeKind.POINTER:
        return w.cast("inttoptr", w.cast("bitcast", operand, SIZE), type)
    return w.cast("bitcast", operand, type)


def cast_pointer(w: FunctionWriter, operand: LlvmValue, type: DataType) -> LlvmValue:
    """The operand, the result or both are pointers."""
    opcode = cast_between(operand.type, type)
    if operand.built_in and type.kind is operand.type.kind:
        return LlvmValue(type, "", parts=operand.parts, built_in=operand.built_in)
    return w.cast(opcode, operand, type)
