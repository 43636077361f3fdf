"""The LLVM IR of each arithmetic routine, for one lane or for a vector of them."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from backend.sim.core import rounding
from backend.sim.routines import F32, F64, I32, Kind, Routine

_BUILDER_METHODS = {
    **{name: name for name in ("add", "sub", "mul", "xor", "fadd", "fmul", "fdiv")},
    "and": "and_",
    "or": "or_",
}
_SHIFTS = {"shl": "shl", "shr": "lshr", "asr": "ashr"}
_CASTS = {
    "zero_extend": "zext",
    "sign_extend": "sext",
    "truncate": "trunc",
    "from_signed": "sitofp",
    "from_unsigned": "uitofp",
}
_COMPARISONS = {
    "eq": ("icmp_signed", "=="),
    "ne": ("icmp_signed", "!="),
    "slt": ("icmp_signed", "<"),
    "sle": ("icmp_signed", "<="),
    "ult": ("icmp_unsigned", "<"),
    "ule": ("icmp_unsigned", "<="),
    "feq": ("fcmp_ordered", "=="),
    "fne": ("fcmp_unordered", "!="),
    "flt": ("fcmp_ordered", "<"),
    "fle": ("fcmp_ordered", "<="),
    "unordered": ("fcmp_unordered", "uno"),
}
_LLVM_NAMES = {"count_bits": "ctpop", "reverse_bits": "bitreverse"}  # the others keep theirs
_SOFTWARE = {
    "directed_fma": rounding.directed_fma,
    "directed_single": rounding.directed_single,
    "to_half": rounding.to_half,
    "from_half": rounding.from_half,
}
_NUMBA_TYPES = {I32: types.int32, F32: types.float32, F64: types.float64}


def lane_type(kind: Kind) -> Any:
    if kind.is_float:
        return ir.FloatType() if kind is F32 else ir.DoubleType()
    return ir.IntType(8 * kind.size)


def constant(type: Any, value: float) -> Any:
    return type([value] * type.count if isinstance(type, ir.VectorType) else value)


def emit_operation(
    context: Any, builder: Any, routine: Routine, result: Any, sources: list[Any], variant: Any
) -> Any:
    """`result` is the IR type to give. No input may be undefined behaviour: dead lanes run too."""
    name = routine.operation
    a, b = sources[0], sources[-1]
    zero = constant(a.type, 0)
    if name in _BUILDER_METHODS:
        return getattr(builder, _BUILDER_METHODS[name])(a, b)
    if name in _SHIFTS:
        count = builder.and_(b, constant(b.type, 8 * routine.source.size - 1))
        return getattr(builder, _SHIFTS[name])(a, count)
    if name in _CASTS:
        return getattr(builder, _CASTS[name])(a, result)
    if name in _COMPARISONS:
        method, relation = _COMPARISONS[name]
        return getattr(builder, method)(relation, a, b)
    if name in _SOFTWARE:
        parameters = [_NUMBA_TYPES[routine.source]] * len(sources)
        signature = _NUMBA_TYPES[routine.result](*parameters, types.int64)
        return context.compile_internal(builder, _SOFTWARE[name], signature, [*sources, variant])
    match name:
        case "move":
            return a
        case "abs":
            return builder.select(builder.icmp_signed("<", a, zero), builder.sub(zero, a), a)
        case "fmin" | "fmax":
            wins = builder.fcmp_ordered("<" if name == "fmin" else ">=", a, b)
            is_only_number = builder.and_(
                builder.fcmp_ordered("ord", a, a), builder.fcmp_unordered("uno", b, b)
            )
            return builder.select(builder.or_(wins, is_only_number), a, b)
        case "flush":
            is_denormal = builder.icmp_unsigned("==", builder.and_(a, b), zero)
            below_exponent = builder.sub(builder.and_(b, builder.sub(zero, b)), constant(b.type, 1))
            return builder.select(is_denormal, builder.xor(a, builder.and_(a, below_exponent)), a)
        case "quotient" | "remainder":
            # The operands are extended dwords, so the host's division cannot overflow.
            by_zero = builder.icmp_signed("==", b, zero)
            divisor = builder.select(by_zero, constant(b.type, 1), b)
            if name == "quotient":
                return builder.select(by_zero, constant(a.type, -1), builder.sdiv(a, divisor))
            return builder.select(by_zero, a, builder.srem(a, divisor))
        case "leading_zeros":
            return builder.ctlz(a, ir.IntType(1)(0))
        case "trailing_zeros":
            return builder.cttz(a, ir.IntType(1)(0))
        case "resize_float":
            return (builder.fpext if routine.result is F64 else builder.fptrunc)(a, result)
        case "to_signed" if routine.is_vector:
            return _to_dwords(builder, a, result)
        case "to_signed" | "to_unsigned":
            cast = "fptosi" if name == "to_signed" else "fptoui"
            return call_intrinsic(builder, f"{cast}.sat.i64.f64", result, [a])
    return call_intrinsic(
        builder, f"{_LLVM_NAMES.get(name, name)}.{_suffix(result)}", result, sources
    )


def _to_dwords(builder: Any, floats: Any, result: Any) -> Any:
    """As LLVM's fptosi.sat, which most hosts would run lane by lane."""
    limit = 2.0**31
    too_high = builder.fcmp_ordered(">=", floats, constant(floats.type, limit))
    too_low = builder.fcmp_ordered("<", floats, constant(floats.type, -limit))
    is_nan = builder.fcmp_unordered("uno", floats, floats)
    value = builder.select(is_nan, constant(result, 0), builder.fptosi(floats, result))
    value = builder.select(too_low, constant(result, -(2**31)), value)
    return builder.select(too_high, constant(result, 2**31 - 1), value)


def _suffix(type: Any) -> Any:
    if isinstance(type, ir.VectorType):
        return f"v{type.count}{type.element.intrinsic_name}"
    return type.intrinsic_name


def call_intrinsic(builder: Any, name: str, result: Any, arguments: list[Any]) -> Any:
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}")
    return builder.call(function, arguments)
