"""Finding what a call means: a handler, an instruction, or a function of the library."""

import re
from dataclasses import replace

from backend.base.errors import Error, UnsupportedError
from backend.frontend.builtins import library
from backend.frontend.builtins.accesses import ACCESSES
from backend.frontend.builtins.blocks import BLOCKS
from backend.frontend.builtins.c11_atomics import C11_ATOMICS
from backend.frontend.builtins.call import Call
from backend.frontend.builtins.choices import CHOICES
from backend.frontend.builtins.conversions import CONVERSIONS
from backend.frontend.builtins.dot_products import DOT_PRODUCTS
from backend.frontend.builtins.float_intrinsics import FLOAT_INTRINSICS
from backend.frontend.builtins.generic import CASTS, GENERIC
from backend.frontend.builtins.images import translate_image_call
from backend.frontend.builtins.integer_intrinsics import INTEGER_INTRINSICS
from backend.frontend.builtins.overloads import apply_overload
from backend.frontend.builtins.printf import PRINTF
from backend.frontend.builtins.sub_groups import SUB_GROUPS
from backend.frontend.builtins.work_groups import WORK_GROUPS
from backend.frontend.builtins.work_items import WORK_ITEMS
from backend.frontend.llvm import types
from backend.frontend.mangling import CType, Overload, source_name
from backend.frontend.refusals import unsupported_feature
from backend.frontend.translate.datum import Datum, from_bits, leaves_of
from backend.ir.opcodes import Opcode
from backend.ir.types import Family, Type
from backend.ir.values import Constant, Value, constant, smallest_normal

HANDLERS = {
    **WORK_ITEMS,
    **BLOCKS,
    **SUB_GROUPS,
    **WORK_GROUPS,
    **ACCESSES,
    **C11_ATOMICS,
    **GENERIC,
    **CHOICES,
    **DOT_PRODUCTS,
    **CONVERSIONS,
    **PRINTF,
    **INTEGER_INTRINSICS,
    **FLOAT_INTRINSICS,
}

# Hints to the optimiser. A trap marks undefined behaviour, where anything may follow.
_WITHOUT_EFFECT = re.compile(
    r"llvm\.(lifetime|dbg|assume|experimental\.noalias|invariant|donothing|sideeffect|prefetch"
    r"|stacksave|stackrestore|trap)\b"
)
# LLVM's names for what we have a builtin for, where they differ.
_INTRINSIC_NAMES = {
    "minnum": "fmin",
    "maxnum": "fmax",
    "minimumnum": "fmin",
    "maximumnum": "fmax",
    "minimum": "__minimum",
    "maximum": "__maximum",
    "nearbyint": "rint",
    "roundeven": "rint",
    "powi": "pown",
}
# The half_ functions must work over ranges where the native ones promise nothing. For those that
# are native here, we trust the math unit as Intel's compiler does.
_HALF_PRECISION = {"half_divide": "__divide"} | {
    f"half_{name}": f"native_{name}" for name in ("recip", "exp", "exp10", "log", "log2", "log10")
}
_NATIVE_IF_RELAXED = {"sin", "cos", "tan", "exp", "exp10", "log", "log2", "log10", "powr"}
_CORRECTLY_ROUNDED = {"__divide": "__rounded_divide", "sqrt": "__rounded_sqrt"}
_BY_MACRO = {"__divide": Opcode.DIV, "sqrt": Opcode.SQR}
_REFUSED_FEATURES = {
    "pipes are": re.compile(r"pipe"),
    "device enqueue is": re.compile(r"enqueue_|ndrange|default_queue|get_kernel_|user_event"),
}


def translate_call(call: Call) -> Datum:
    name = call.name
    if _WITHOUT_EFFECT.match(name):
        return from_bits(call.type, 0)
    if not call.b.builtin:
        call.b.rule = name
    if (result := translate_image_call(call)) is not None:
        return result
    if name in HANDLERS and not _is_plain_c(call) and (result := HANDLERS[name](call)) is not None:
        return result
    return _by_overload(call, _overload_of(call))


def translate_division(call: Call) -> Datum:
    """`fdiv` and `frem`, which may need the library."""
    is_division = call.statement.opcode == "fdiv"
    overload = _overload_from_types(call, "__divide" if is_division else "fmod")
    if not call.b.builtin:
        call.b.rule = "divide" if is_division else "fmod"
    if is_division and overload.parameters[0].scalar is Type.FLOAT and not _must_round(call):
        dividends, divisors = (operand.leaves for operand in call.data())
        if set(dividends) == {constant(1, Type.FLOAT)}:
            call = replace(call, arguments=call.arguments[1:])
            overload = Overload("native_recip", overload.parameters[1:])
        elif _is_relaxed(call) or all(_has_normal_inverse(call, x) for x in divisors):
            overload = overload._replace(name="native_divide")
    return _by_overload(call, overload)


def _is_plain_c(call: Call) -> bool:
    """Every builtin but printf and the casts has a mangled name."""
    callee = call.statement.callee
    return callee not in ("", "printf", *CASTS) and not callee.startswith(("_Z", "llvm."))


def _has_normal_inverse(call: Call, value: Value) -> bool:
    """If so, a plain `math.fdiv`, which multiplies by the inverse, is accurate enough."""
    if not isinstance(value, Constant):
        return value in call.b.moderate
    least = smallest_normal(Family.DWORD).real
    return least <= abs(value.real) <= 1 / least


def _is_relaxed(call: Call) -> bool:
    """LLVM's flags allow an approximation, as under -cl-fast-relaxed-math."""
    return not {"afn", "fast"}.isdisjoint(call.statement.keywords)


def _must_round(call: Call) -> bool:
    return call.options.rounds_divide_and_sqrt and not call.b.builtin


def _overload_of(call: Call) -> Overload:
    name = call.name
    parameters = call.overload.parameters
    if name.startswith("llvm."):
        plain = name.removeprefix("llvm.")
        return _overload_from_types(call, _INTRINSIC_NAMES.get(plain, plain))
    if _is_plain_c(call):  # clang turns some __builtin_ functions into calls of the C library
        in_c = (_overload_from_types(call, each) for each in (name, name.removesuffix("f")))
        return next(filter(library.find, in_c), call.overload)
    name = _HALF_PRECISION.get(name, name.removeprefix("half_"))
    return Overload(name, parameters[: len(call.arguments)])  # an out-pointer has been taken away


def _overload_from_types(call: Call, name: str) -> Overload:
    def c_type(type: types.Type) -> CType:
        leaves = leaves_of(type)
        return CType(leaves[0].type if leaves else None, types.count_of(type))

    return Overload(name, tuple(c_type(argument.type) for argument in call.arguments))


def _by_overload(call: Call, overload: Overload) -> Datum:
    name, parameters = overload
    is_float = all(parameter.scalar is Type.FLOAT for parameter in parameters)
    is_double = all(parameter.scalar is Type.DOUBLE for parameter in parameters)
    if name in _BY_MACRO and is_double and call.options.uses_math_macros:
        rows = zip(*(operand.leaves for operand in call.data()), strict=True)
        return call.result(*(call.b.op(_BY_MACRO[name], Type.DOUBLE, *row) for row in rows))
    if name in _CORRECTLY_ROUNDED and _must_round(call):
        name = _CORRECTLY_ROUNDED[name]
    elif name in _NATIVE_IF_RELAXED and _is_relaxed(call) and is_float:
        name = f"native_{name}"
    elif name in ("pow", "pown") and _is_square(call, parameters):
        name = "__square"
    result = apply_overload(call, Overload(name, parameters))
    if result is None:
        raise _refusal(call)
    return result


def _is_square(call: Call, parameters: tuple[CType, ...]) -> bool:
    type = parameters[-1].scalar if len(parameters) == 2 else None
    return type is not None and set(call.arguments[1].datum().leaves) == {constant(2, type)}


def _refusal(call: Call) -> Error:
    name = call.name
    if refusal := unsupported_feature(name):
        return UnsupportedError(f"{refusal}: the kernel calls {name}")
    for feature, pattern in _REFUSED_FEATURES.items():
        if pattern.search(name):
            return UnsupportedError(f"{feature} not supported: the kernel calls {name.strip('_')}")
    is_builtin = name in HANDLERS or library.has(name) or name.startswith("llvm.")
    if _is_plain_c(call) or (call.statement.callee and not is_builtin):
        symbol = call.statement.callee
        return Error(f"the function {source_name(symbol)} is declared but never defined")
    return UnsupportedError(f"the builtin {name} is not supported for these arguments")
