"""The integer intrinsics that LLVM makes of plain code, for integers of any width."""

import functools
from collections.abc import Callable

from backend.frontend.builtins.call import Call, Handlers
from backend.frontend.llvm import types
from backend.frontend.translate.datum import Datum, Leaves, from_elements, leaves_of, repack
from backend.frontend.translate.integers import Integers
from backend.frontend.translate.operations import rows
from backend.ir.opcodes import Opcode
from backend.ir.types import Family, Type, integer
from backend.ir.values import Value

INTEGER_INTRINSICS = Handlers()

# From the intrinsic's name without `llvm.`, and one element of each argument.
Formula = Callable[..., Leaves]


def _elementwise(*names: str, arity: int) -> Callable[[Formula], Formula]:
    """Arguments past `arity` only say which inputs are poison."""

    def register(formula: Formula) -> Formula:
        def handler(call: Call) -> Datum:
            operands = call.data()[:arity]
            n = Integers(call.b, operands[0].element.bits)
            name = call.name.split(".")[1]
            return from_elements(call.type, (formula(n, name, *row) for row in rows(operands)))

        INTEGER_INTRINSICS.of(*(f"llvm.{name}" for name in names))(handler)
        return formula

    return register


@_elementwise("smin", "smax", "umin", "umax", arity=2)
def _extreme(n: Integers, name: str, x: Leaves, y: Leaves) -> Leaves:
    signed = name[0] == "s"
    is_min = name.endswith("min")
    if n.is_native:
        return (n.b.op(Opcode.MIN if is_min else Opcode.MAX, integer(n.family, signed), *x, *y),)
    return n.select(n.compare(Opcode.LT if is_min else Opcode.GT, x, y, signed), x, y)


@_elementwise("abs", arity=1)
def _magnitude(n: Integers, _: str, x: Leaves) -> Leaves:
    return (n.b.op(Opcode.ABS, n.signed, *x),) if n.is_native else n.negated_if(n.is_negative(x), x)


@_elementwise("sadd.sat", "uadd.sat", "ssub.sat", "usub.sat", arity=2)
def _saturating(n: Integers, name: str, x: Leaves, y: Leaves) -> Leaves:
    signed = name[0] == "s"
    adds = name.endswith("add")
    if n.is_native:
        opcode = Opcode.ADDSAT if adds else Opcode.SUBSAT
        return (n.b.op(opcode, integer(n.family, signed), *x, *y),)
    result, overflowed = _with_overflow(n, name, x, y)
    limit = n.constant(-1 if adds else 0)
    if signed:
        lowest = 1 << n.bits - 1
        limit = n.select(n.is_negative(x), n.constant(lowest), n.constant(lowest - 1))
    return n.select(overflowed, limit, result)


def _with_overflow(n: Integers, name: str, x: Leaves, y: Leaves) -> tuple[Leaves, Value]:
    """An operation overflows if it gives something else when done at twice the width."""
    wide = Integers(n.b, 2 * n.bits)
    signed = name[0] == "s"
    compute = {"add": wide.add, "sub": wide.subtract, "mul": wide.multiply}[name[1:]]
    exact = compute(n.resized(x, wide.bits, signed), n.resized(y, wide.bits, signed))
    result = wide.resized(exact, n.bits)
    return result, wide.compare(Opcode.NE, exact, n.resized(result, wide.bits, signed))


@INTEGER_INTRINSICS.of(
    *(f"llvm.{sign}{name}.with.overflow" for sign in "su" for name in ("add", "sub", "mul"))
)
def _checked(call: Call) -> Datum:
    operands = call.data()
    name = call.name.split(".")[1]
    n = Integers(call.b, operands[0].element.bits)
    results, flags = zip(*(_with_overflow(n, name, *row) for row in rows(operands)), strict=True)
    return from_elements(call.type, (*results, *flags))


@_elementwise("fshl", "fshr", arity=3)
def funnel_shift(n: Integers, name: str, high: Leaves, low: Leaves, count: Leaves) -> Leaves:
    """The other half moves in two steps, as one shift by the whole width is undefined."""
    if n.bits.bit_count() == 1:
        count = n.logic(Opcode.AND, count, n.constant(n.bits - 1))
    else:
        count = n.divide(Opcode.REM, count, n.constant(n.bits), signed=False)
    rest = n.subtract(n.constant(n.bits - 1), count)
    if name == "fshl":
        high = n.shifted(Opcode.SHL, high, count)
        low = n.shifted(Opcode.SHR, n.shifted(Opcode.SHR, low, 1), rest)
    else:
        high = n.shifted(Opcode.SHL, n.shifted(Opcode.SHL, high, 1), rest)
        low = n.shifted(Opcode.SHR, low, count)
    return n.logic(Opcode.OR, high, low)


def _cut(n: Integers, x: Leaves, family: Family) -> Leaves:
    """Cuts x into equal parts, the last of them filled up with zeros."""
    parts = types.Array(-(-n.bits // family), types.Integer(family))
    return repack(n.b, x, leaves_of(types.Integer(n.bits)), leaves_of(parts))


def _glued(n: Integers, parts: Leaves) -> Leaves:
    """Joins the parts, and keeps as many of their top bits as the integer has."""
    old = leaves_of(types.Array(len(parts), types.Integer(parts[0].family)))
    excess = len(parts) * parts[0].family - n.bits
    new = [leaf._replace(offset=leaf.offset + excess) for leaf in leaves_of(types.Integer(n.bits))]
    return repack(n.b, parts, old, new)


@_elementwise("bswap", arity=1)
def _swap_bytes(n: Integers, _: str, x: Leaves) -> Leaves:
    return _glued(n, _cut(n, x, Family.BYTE)[::-1])


@_elementwise("bitreverse", arity=1)
def _reverse_bits(n: Integers, _: str, x: Leaves) -> Leaves:
    dwords = _cut(n, x, Family.DWORD)[::-1]
    return _glued(n, tuple(n.b.op(Opcode.BFREV, Type.UINT32, dword) for dword in dwords))


@_elementwise("ctpop", "ctlz", "cttz", arity=1)
def count_bits(n: Integers, name: str, x: Leaves) -> Leaves:
    b = n.b
    dwords = _cut(n, x, Family.DWORD)

    def add(left: Value, right: Value | int) -> Value:
        return b.op(Opcode.ADD, Type.INT32, left, right)

    def continued(beyond: Value, count: Value) -> Value:
        """The zeros further on count only if this dword is all zeros."""
        is_empty = b.op(Opcode.EQ, Type.UINT32, count, 32)
        return b.op(Opcode.SEL, Type.INT32, is_empty, add(beyond, 32), count)

    if name == "ctpop":
        total = functools.reduce(add, (b.op(Opcode.CBIT, Type.UINT32, each) for each in dwords))
    elif name == "ctlz":
        counts = (b.op(Opcode.LZD, Type.UINT32, each) for each in dwords)
        total = add(functools.reduce(continued, counts), n.bits - 32 * len(dwords))
    else:
        lowest = (b.op(Opcode.FBL, Type.UINT32, each) for each in dwords[::-1])
        counts = (b.op(Opcode.MIN, Type.UINT32, each, 32) for each in lowest)
        total = b.op(Opcode.MIN, Type.UINT32, functools.reduce(continued, counts), n.bits)
    return Integers(b, 32).resized((total,), n.bits)


@INTEGER_INTRINSICS.of("llvm.scmp", "llvm.ucmp")
def _three_way_compare(call: Call) -> Datum:
    operands = call.data()
    signed = call.name == "llvm.scmp"
    n = Integers(call.b, operands[0].element.bits)
    result = Integers(call.b, types.element_of(call.type).bits)

    def order(x: Leaves, y: Leaves) -> Leaves:
        above, below = (n.compare(opcode, x, y, signed) for opcode in (Opcode.GT, Opcode.LT))
        rest = result.select(above, result.constant(1), result.constant(0))
        return result.select(below, result.constant(-1), rest)

    return from_elements(call.type, (order(*row) for row in rows(operands)))


_REDUCTIONS = ("add", "mul", "and", "or", "xor", "smin", "smax", "umin", "umax")


@INTEGER_INTRINSICS.of(*(f"llvm.vector.reduce.{name}" for name in _REDUCTIONS))
def _reduce(call: Call) -> Datum:
    (vector,) = call.data()
    name = call.name.rpartition(".")[2]
    n = Integers(call.b, vector.element.bits)

    def combine(x: Leaves, y: Leaves) -> Leaves:
        if name in ("add", "mul"):
            return n.add(x, y) if name == "add" else n.multiply(x, y)
        is_logic = name in ("and", "or", "xor")
        return n.logic(Opcode[name.upper()], x, y) if is_logic else _extreme(n, name, x, y)

    return call.result(*functools.reduce(combine, vector.elements()))


@INTEGER_INTRINSICS.of("llvm.ptrmask")
def _mask_pointer(call: Call) -> Datum:
    return call.result(call.b.op(Opcode.AND, Type.INT64, call.value(0), call.value(1)))
