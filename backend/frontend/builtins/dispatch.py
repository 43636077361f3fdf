"""Finding what a call means: a handler, an instruction, or a function of the library."""

import re
from dataclasses import replace

from backend.base.errors import Error, UnsupportedError
from backend.frontend.builtins import library
from backend.frontend.builtins.accesses import ACCESSES
from backend.frontend.builtins.call import Argument, Call
from backend.frontend.builtins.float_intrinsics import FLOAT_INTRINSICS
from backend.frontend.builtins.instructions import formula_for
from backend.frontend.builtins.integer_intrinsics import INTEGER_INTRINSICS
from backend.frontend.builtins.printf import PRINTF
from backend.frontend.builtins.work_items import WORK_ITEMS
from backend.frontend.llvm import types
from backend.frontend.mangling import CType, Overload
from backend.frontend.translate.datum import Datum, from_bits, from_elements, leaves_of

HANDLERS = WORK_ITEMS | ACCESSES | PRINTF | INTEGER_INTRINSICS | FLOAT_INTRINSICS

# Hints to the optimiser. A trap marks undefined behaviour, where anything may follow.
_WITHOUT_EFFECT = re.compile(
    r"llvm\.(lifetime|dbg|assume|experimental\.noalias|invariant|donothing|sideeffect|prefetch"
    r"|stacksave|stackrestore|trap)\b"
)
# LLVM's names for what OpenCL has a builtin for, where they differ.
_INTRINSIC_NAMES = {
    "minnum": "fmin",
    "maxnum": "fmax",
    "minimumnum": "fmin",
    "maximumnum": "fmax",
    "nearbyint": "rint",
    "roundeven": "rint",
    "powi": "pown",
}
_REFUSED_FEATURES = {
    "images are": re.compile(r"image|sampler"),
    "pipes are": re.compile(r"pipe"),
    "device enqueue is": re.compile(r"enqueue_|ndrange|default_queue|get_kernel_|user_event"),
}


def translate_call(call: Call) -> Datum:
    b, name = call.b, call.name
    if _WITHOUT_EFFECT.match(name):
        return from_bits(call.type, 0)
    if not b.builtin:
        b.rule = name
    if name in HANDLERS and (result := HANDLERS[name](call)) is not None:
        return result
    if name.startswith("llvm."):
        plain = name.removeprefix("llvm.")
        return _by_overload(call, _overload_from_types(call, _INTRINSIC_NAMES.get(plain, plain)))
    return _by_overload(call, call.overload)


def translate_division(call: Call) -> Datum:
    """`fdiv` and `frem`, which may need the library."""
    name = "__divide" if call.statement.opcode == "fdiv" else "fmod"
    return _by_overload(call, _overload_from_types(call, name))


def _overload_from_types(call: Call, name: str) -> Overload:
    def c_type(type: types.Type) -> CType:
        leaves = leaves_of(type)
        return CType(leaves[0].type if leaves else None, types.count_of(type))

    return Overload(name, tuple(c_type(argument.type) for argument in call.arguments))


def _by_overload(call: Call, overload: Overload) -> Datum:
    name, parameters = overload
    if call.options.rounds_divide_and_sqrt and not call.b.builtin and name in ("__divide", "sqrt"):
        name = f"__rounded_{name.removeprefix('__')}"
    scalar = parameters[0].scalar if parameters else None
    count = max((parameter.count for parameter in parameters), default=1)
    components = [
        [_component(call, each, k) for each in zip(call.arguments, parameters, strict=False)]
        for k in range(count)
    ]
    if scalar and (formula := formula_for(name, scalar)):
        values = (formula(call.b, [each.datum().value for each in row]) for row in components)
        return from_elements(call.type, values)
    if found := library.find(Overload(name, parameters)):
        rows = [list(call.arguments)]
    elif found := library.find(Overload(name, tuple(p._replace(count=1) for p in parameters))):
        rows = components
    else:
        raise _refusal(call, name)
    outer = call.b.builtin
    call.b.builtin = outer or name.removeprefix("__")
    result = from_elements(call.type, [call.inline(*found, row).leaves for row in rows])
    call.b.builtin = outer
    return result


def _component(call: Call, pair: tuple[Argument, CType], index: int) -> Argument:
    """What the scalar form of a builtin gets in place of a vector, or a pointer to one."""
    argument, parameter = pair
    if parameter.count == 1 or parameter.scalar is None:
        return argument
    size = parameter.scalar.family.size
    if not parameter.is_pointer:
        element = types.element_of(argument.type)
        return argument._replace(
            type=element, datum=lambda: Datum(element, argument.datum().elements()[index])
        )

    def moved() -> Datum:
        return Datum(argument.type, (argument.place().moved(call.b, index * size).pointer,))

    return argument._replace(
        datum=moved, place=lambda: replace(argument.place(), pointer=moved().value)
    )


def _refusal(call: Call, name: str) -> Error:
    for feature, pattern in _REFUSED_FEATURES.items():
        if pattern.search(name):
            return UnsupportedError(f"{feature} not supported: the kernel calls {name.strip('_')}")
    if call.statement.callee == name:
        return Error(f"the function {name} is declared but never defined")
    return UnsupportedError(f"the builtin {name} is not supported for these arguments")
