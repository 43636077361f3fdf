"""The builtins that choose among a vector's components, or test them all."""

import functools

from backend.frontend.builtins.call import Call, Handlers
from backend.frontend.translate.datum import Datum, leaves_of
from backend.ir.opcodes import Opcode
from backend.ir.types import Family, integer
from backend.ir.values import Constant, Value

CHOICES = Handlers()


@CHOICES.of("select")
def _select(call: Call) -> Datum:
    """A scalar condition holds unless it is 0. In a vector, only the top bits count."""
    b = call.b
    if_false, if_true, conditions = (each.leaves for each in call.data())
    test = Opcode.LT if len(conditions) > 1 else Opcode.NE
    type = leaves_of(call.type)[0].type
    holds = (b.op(test, integer(each.family), each, 0) for each in conditions)
    rows = zip(holds, if_true, if_false, strict=True)
    return call.result(*(b.op(Opcode.SEL, type, *row) for row in rows))


@CHOICES.of("any", "all")
def _test_top_bits(call: Call) -> Datum:
    b = call.b
    type = call.scalar()
    opcode = Opcode.OR if call.name == "any" else Opcode.AND
    merged = functools.reduce(lambda x, y: b.op(opcode, type, x, y), call.data()[0].leaves)
    return call.result(b.resize(b.op(Opcode.LT, type, merged, 0), Family.DWORD))


@CHOICES.of("shuffle", "shuffle2")
def _shuffle(call: Call) -> Datum:
    """Each low bit of an index halves the candidates, so the bits above are ignored."""
    b = call.b
    type = call.scalar()
    *vectors, mask = call.data()

    def pick(index: Value) -> Value:
        candidates = [leaf for vector in vectors for leaf in vector.leaves]
        if isinstance(index, Constant):
            return candidates[index.bits % len(candidates)]
        low = b.resize(index, min(index.family, Family.DWORD))
        bit = 1
        bits = integer(low.family)
        while len(candidates) > 1:
            is_odd = b.op(Opcode.NE, bits, b.op(Opcode.AND, bits, low, bit), 0)
            pairs = zip(candidates[1::2], candidates[::2], strict=True)
            candidates = [b.op(Opcode.SEL, type, is_odd, *pair) for pair in pairs]
            bit = 2 * bit
        return candidates[0]

    return call.result(*map(pick, mask.leaves))
