"""How many low bits of a dword can be set. Where they are few, a high half or a carry is zero."""

from backend.ir.builder import Rewriter
from backend.ir.instruction import Instruction
from backend.ir.opcodes import Opcode
from backend.ir.passes.identities import resizes
from backend.ir.values import Constant, Value

_MAX_DEPTH = 5
_COUNT_BITS = 6  # of a count of lanes, or of a dword's bits
_COUNTS = (Opcode.LZD, Opcode.CBIT, Opcode.SIMD_ID, Opcode.SIMD_SIZE)


def bit_length(b: Rewriter, value: Value, depth: int = _MAX_DEPTH) -> int:
    """Read as unsigned, the value is below 2 to this."""
    if isinstance(value, Constant):
        return value.bits.bit_length()
    writer = b.writer(value)
    if writer is None or not writer.type.is_integer or depth == 0:
        return value.family
    return min(_of_result(b, writer, depth - 1), value.family)


def _of_result(b: Rewriter, i: Instruction, depth: int) -> int:
    def length(value: Value) -> int:
        return bit_length(b, value, depth)

    if old := resizes(i):
        found = length(i.sources[0])
        return i.type.family if old.is_signed and found == old.family else found
    match i.opcode, i.sources:
        case Opcode.AND, sources:
            return min(map(length, sources))
        case Opcode.MIN, sources if not i.type.is_signed:
            return min(map(length, sources))
        case ((Opcode.OR | Opcode.XOR | Opcode.MIN | Opcode.MAX | Opcode.SEL), (*_, left, right)):
            return max(length(left), length(right))
        case Opcode.ADD, sources:
            return max(map(length, sources)) + 1
        case Opcode.MUL, sources:
            return sum(map(length, sources))
        case Opcode.SHL, (value, Constant(bits=count)) if count < i.type.family:
            return length(value) + count
        case Opcode.SHR, (value, Constant(bits=count)) if count < i.type.family:
            return max(length(value) - count, 0)
    return _COUNT_BITS if i.opcode in _COUNTS else i.type.family
