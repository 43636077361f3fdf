"""`cl_khr_integer_dot_product`: dot products of four bytes, in a vector or packed in a dword."""

from collections.abc import Sequence

from backend.frontend.builtins.call import Call, Handlers
from backend.frontend.translate.datum import Datum
from backend.ir.opcodes import Opcode
from backend.ir.types import Family, Type, integer
from backend.ir.values import Constant, Value

DOT_PRODUCTS = Handlers()

_PACKED = ("uu_uint", "ss_int", "us_int", "su_int")


def _sum_of_products(call: Call, rows: Sequence[Sequence[Value]], signs: Sequence[bool]) -> Datum:
    """The products and their sum fit a dword. Only adding the third argument can overflow."""
    b = call.b
    total: Value = Constant(0, Family.DWORD)
    for pair in zip(*rows, strict=True):
        factors = (b.resize(x, Family.DWORD, sign) for x, sign in zip(pair, signs, strict=True))
        total = b.op(Opcode.ADD, Type.INT32, b.op(Opcode.MUL, Type.INT32, *factors), total)
    if "acc_sat" in call.name:
        total = b.op(Opcode.ADDSAT, integer(Family.DWORD, any(signs)), total, call.value(2))
    return call.result(total)


@DOT_PRODUCTS.of("dot", "dot_acc_sat")
def _of_vectors(call: Call) -> Datum | None:
    if call.scalar().is_float:
        return None
    rows = [datum.leaves for datum in call.data()[:2]]
    return _sum_of_products(call, rows, [call.scalar(0).is_signed, call.scalar(1).is_signed])


@DOT_PRODUCTS.of(
    *(f"dot{form}_4x8packed_{types}" for form in ("", "_acc_sat") for types in _PACKED)
)
def _of_dwords(call: Call) -> Datum:
    rows = [call.b.split(call.value(position), Family.BYTE) for position in range(2)]
    return _sum_of_products(call, rows, [letter == "s" for letter in call.name.split("_")[-2]])
