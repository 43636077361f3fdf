"""The extended instructions of OpenCL.std, as calls of the builtins that they stand for."""

import re

from backend.base.errors import UnsupportedError
from backend.frontend.spirv.arithmetic import require_nearest, suffix_of_rounding
from backend.frontend.spirv.binary import OPENCL_STD, SpirvInstruction
from backend.frontend.spirv.data_types import (
    FLOAT,
    INT,
    VOID,
    DataType,
    TypeKind,
    floating,
    integer,
    pointer,
)
from backend.frontend.spirv.module import invalid
from backend.frontend.spirv.values import BuiltinArgument, LlvmValue, by_address, by_value
from backend.frontend.spirv.writer import Effect, FunctionWriter, Translators

EXTENDED = Translators()

_INTEGER = TypeKind.INTEGER
_FLOAT = TypeKind.FLOAT
_HALF = floating(16)

_RENAMED = {"fclamp": "clamp", "fmax_common": "max", "fmin_common": "min"}
_ON_INTEGERS = re.compile(r"[su]_.*|clz|ctz|popcount|rotate")
_ON_ANY_NUMBER = ("bitselect", "select", "shuffle", "shuffle2")
_TO_SCALAR = ("length", "distance", "fast_length", "fast_distance")
_WITH_EXPONENT = ("ldexp", "pown", "rootn")
_WITH_FLOAT_OUT = ("fract", "modf", "sincos")
_WITH_INT_OUT = ("frexp", "lgamma_r", "remquo")


@EXTENDED.of("OpExtInst")
def _extended(w: FunctionWriter, i: SpirvInstruction) -> LlvmValue:
    source, *ids = i.ids
    if w.module[source].opcode != "OpExtInstImport":
        raise invalid(f"{w.module.name(source)} is not a set of extended instructions")
    if w.module[source].text != OPENCL_STD:
        raise UnsupportedError(f"the instruction set {w.module[source].text!r} is not supported")
    if not i.keywords:
        raise UnsupportedError(f"the instruction {i.numbers[0]} of OpenCL.std is not supported")
    name = i.keywords[0]
    if name == "prefetch":  # only a hint
        return LlvmValue(VOID, "")
    if name == "printf":
        return _printf(w, [*ids])
    if name.startswith("vload"):
        return _load(w, i, name)
    if name.startswith("vstore"):
        return _store(w, i, name)
    require_nearest(w, i)
    is_integer = _ON_INTEGERS.fullmatch(name) or name == "ilogb"
    kinds = (_INTEGER, _FLOAT) if name in _ON_ANY_NUMBER else (_INTEGER if is_integer else _FLOAT,)
    type = w.result_type(*kinds)
    arguments = _arguments(w, name, type, [*ids])
    return w.builtin(
        _RENAMED.get(name, re.sub("^[su]_", "", name)),
        type,
        *arguments,
        effect=Effect.ANY if name in (*_WITH_FLOAT_OUT, *_WITH_INT_OUT) else Effect.NONE,
        is_signed=name.startswith("s_"),
    )


def _arguments(
    w: FunctionWriter, name: str, type: DataType, ids: list[int]
) -> list[LlvmValue | BuiltinArgument]:
    def shaped(id: int, scalar: DataType = type.scalar) -> LlvmValue:
        """A scalar beside vectors goes with each component."""
        if w.value(id).type == scalar:
            return w.assemble(scalar.times(type.width), [w.value(id)] * type.width)
        return w.typed(id, scalar.times(type.width))

    if name in (*_WITH_FLOAT_OUT, *_WITH_INT_OUT):
        second = type if name in _WITH_FLOAT_OUT else INT.times(type.width)
        out = by_address(w.of_kind(ids[-1], TypeKind.POINTER), second, is_signed=True)
        return [*map(shaped, ids[:-1]), out]
    if name in _WITH_EXPONENT:
        exponent = w.resize(w.of_kind(ids[1], _INTEGER), 32, is_signed=True)
        if exponent.type.width != type.width:
            exponent = w.assemble(INT.times(type.width), [exponent] * type.width)
        return [shaped(ids[0]), by_value(exponent, is_signed=True)]
    if name in _TO_SCALAR:
        vector = floating(type.bits).times(w.value(ids[0]).type.width)
        w.require_result(vector.scalar)
        return [w.typed(id, vector) for id in ids]
    if name.startswith("shuffle"):
        vector = type.scalar.times(w.value(ids[0]).type.width)
        mask = w.typed(ids[-1], integer(type.bits).times(type.width))
        if vector.width in (1, 3):
            raise invalid(f"{name} cannot take {vector}")
        return [*(w.typed(id, vector) for id in ids[:-1]), mask]
    match name.removeprefix("s_").removeprefix("u_"):
        case "ilogb":
            w.require_result(INT.times(type.width))
            return [w.of_kind(ids[0], _FLOAT, width=type.width)]
        case "nan":
            return [w.resize(w.of_kind(ids[0], _INTEGER, width=type.width), type.bits)]
        case "select":
            return [*map(shaped, ids[:2]), w.typed(ids[2], integer(type.bits).times(type.width))]
        case "upsample":
            high, low = (shaped(id, integer(type.bits // 2)) for id in ids)
            return [high, by_value(low)]
        case "cross" if type.width not in (3, 4):
            raise invalid(f"cross cannot give {type}")
    return [*map(shaped, ids)]


def _load(w: FunctionWriter, i: SpirvInstruction, name: str) -> LlvmValue:
    type = w.result_type(_INTEGER, _FLOAT)
    width = i.numbers[0] if i.numbers else 1
    is_half = "half" in name
    if width != type.width or (width == 1 and not is_half):
        raise invalid(f"{name} of {width} components cannot give {type}")
    offset = w.integer(i.ids[1], 64)
    source = by_address(
        w.of_kind(i.ids[2], TypeKind.POINTER), _HALF if is_half else type.scalar, "K"
    )
    loaded = FLOAT.times(width) if is_half else type
    return w.builtin(_with_width(name, width), loaded, offset, source, effect=Effect.READS)


def _store(w: FunctionWriter, i: SpirvInstruction, name: str) -> LlvmValue:
    is_half = "half" in name
    data = w.of_kind(i.ids[1], *([_FLOAT] if is_half else [_FLOAT, _INTEGER]))
    if data.type.bits == 16 if is_half else data.type.width == 1:
        raise invalid(f"{name} cannot store {data.type}")
    offset = w.integer(i.ids[2], 64)
    to = by_address(w.of_kind(i.ids[3], TypeKind.POINTER), _HALF if is_half else data.type.scalar)
    rounding = suffix_of_rounding(i.keywords[1]) if name.endswith("_r") else ""
    builtin = _with_width(name.removesuffix("_r"), data.type.width) + rounding
    return w.builtin(builtin, VOID, data, offset, to, effect=Effect.ANY)


def _with_width(name: str, width: int) -> str:
    return name.removesuffix("n") + (str(width) if width > 1 else "")


def _printf(w: FunctionWriter, ids: list[int]) -> LlvmValue:
    format = w.of_kind(ids[0], TypeKind.POINTER)
    if format.type != pointer(2):
        raise UnsupportedError("printf's format must be in UniformConstant memory")
    w.shared.declarations["@printf"] = f"declare spir_func i32 @printf({format.type}, ...)"
    arguments = ", ".join(map(str, (format, *map(w.value, ids[1:]))))
    # Merged calls would choose their format at run time.
    call = f"call spir_func i32 ({format.type}, ...) @printf({arguments}) convergent nomerge"
    return w.emit(INT, call)
