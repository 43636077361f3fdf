"""The float intrinsics that no builtin stands for."""

import functools

from backend.frontend.builtins.call import Call, Handlers
from backend.frontend.builtins.overloads import scalar_builtin
from backend.frontend.translate.datum import FLOAT_TYPES, Datum, from_elements, leaves_of
from backend.frontend.translate.operations import rows
from backend.ir.opcodes import Opcode
from backend.ir.types import Type, integer
from backend.ir.values import FALSE, Constant, Value, constant, smallest_normal

FLOAT_INTRINSICS = Handlers()


@FLOAT_INTRINSICS.of("llvm.fmuladd")
def _multiply_add(call: Call) -> Datum:
    """Fusing is only allowed here. The selector decides, so that it can show its choice."""
    b = call.b
    operands = call.data()
    type = FLOAT_TYPES[operands[0].element.bits]
    products = ((b.op(Opcode.MUL, type, *x, *y, fusable=True), z) for x, y, z in rows(operands))
    sums = (b.op(Opcode.ADD, type, product, *z, fusable=True) for product, z in products)
    return from_elements(call.type, sums)


@FLOAT_INTRINSICS.of("llvm.is.fpclass")
def _is_in_classes(call: Call) -> Datum:
    """Each class is a range of bit patterns. The mask has a bit for each, NaNs first."""
    b = call.b
    operand, classes = call.data()
    type = FLOAT_TYPES[operand.element.bits]
    bits = integer(type.family, signed=False)
    sign = 1 << type.family - 1
    infinity = constant(float("inf"), type).bits
    normal = smallest_normal(type.family).bits
    quiet = infinity + normal // 2
    positive = [(0, 0), (1, normal - 1), (normal, infinity - 1), (infinity, infinity)]
    negative = [(low + sign, high + sign) for low, high in reversed(positive)]
    ranges = [(infinity + 1, quiet - 1), (quiet, sign - 1), *negative, *positive]
    assert isinstance(classes.value, Constant)
    wanted = [(n < 2, *each) for n, each in enumerate(ranges) if classes.value.bits >> n & 1]

    def test(value: Value) -> Value:
        result: Value = FALSE
        for ignores_sign, low, high in wanted:
            pattern = b.op(Opcode.AND, bits, value, sign - 1) if ignores_sign else value
            inside = b.op(Opcode.LE, bits, b.op(Opcode.ADD, bits, pattern, -low), high - low)
            result = b.op(Opcode.OR, Type.BOOL, inside, result)
        return result

    return from_elements(call.type, map(test, operand.leaves))


@FLOAT_INTRINSICS.of("llvm.canonicalize")
def _canonicalise(call: Call) -> Datum:
    (x,) = call.data()
    type = FLOAT_TYPES[x.element.bits]
    return from_elements(call.type, (call.b.op(Opcode.MUL, type, leaf, 1) for leaf in x.leaves))


@FLOAT_INTRINSICS.of("llvm.lround", "llvm.llround", "llvm.lrint", "llvm.llrint")
def _round_to_integer(call: Call) -> Datum:
    (x,) = call.data()
    name = call.name.removeprefix("llvm.").lstrip("l")
    old = FLOAT_TYPES[x.element.bits]
    new = leaves_of(call.type)[0].type
    wholes = (scalar_builtin(call, name, old, leaf) for leaf in x.leaves)
    return call.result(*(call.b.convert(new, old, whole) for whole in wholes))


_FOLDS = {"fmin": "fmin", "fmax": "fmax", "fminimum": "__minimum", "fmaximum": "__maximum"}


@FLOAT_INTRINSICS.of(*(f"llvm.vector.reduce.{name}" for name in ("fadd", "fmul", *_FOLDS)))
def _reduce(call: Call) -> Datum:
    """In order. A sum or a product has its starting value as a first argument."""
    operands = call.data()
    name = call.name.rpartition(".")[2]
    type = FLOAT_TYPES[operands[0].element.bits]

    def combine(x: Value, y: Value) -> Value:
        if name in _FOLDS:
            return scalar_builtin(call, _FOLDS[name], type, x, y)
        return call.b.op(Opcode[name[1:].upper()], type, x, y)

    return call.result(functools.reduce(combine, (x for each in operands for x in each.leaves)))
