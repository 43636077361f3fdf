"""Arithmetic on integers of any width. LLVM makes up widths such as i33 and i128.

A value is a row of limbs, the lowest first, and the bits above its width are zero. The usual
widths are one limb with no spare bits, and each operation on them is one instruction.
"""

from collections.abc import Sequence

from backend.frontend.llvm.types import Integer
from backend.frontend.translate.datum import Leaves, from_bits, leaves_of
from backend.frontend.translate.emitter import Emitter
from backend.ir.opcodes import Opcode
from backend.ir.types import Family, Type, integer
from backend.ir.values import FALSE, Constant, Value

_STRICT = {Opcode.LE: Opcode.LT, Opcode.GE: Opcode.GT}


class Integers:
    def __init__(self, b: Emitter, bits: int) -> None:
        self.b = b
        self.bits = bits
        limbs = leaves_of(Integer(bits))
        self.count = len(limbs)
        self.family = limbs[0].type.family
        self.signed = integer(self.family)
        self.unsigned = integer(self.family, signed=False)
        self._spare_bits = self.count * self.family - bits
        self.is_native = self.count == 1 and not self._spare_bits and bits > 1

    def constant(self, number: int) -> Leaves:
        return from_bits(Integer(self.bits), number).leaves

    def wrapped(self, limbs: Sequence[Value]) -> Leaves:
        if not self._spare_bits:
            return tuple(limbs)
        mask = self.family.mask >> self._spare_bits
        return (*limbs[:-1], self.b.op(Opcode.AND, self.signed, limbs[-1], mask))

    def filled(self, x: Leaves, signed: bool) -> Leaves:
        """x with copies of its sign in the spare bits, if it is signed."""
        if not (signed and self._spare_bits):
            return x
        top = self.b.op(Opcode.SHL, self.signed, x[-1], self._spare_bits)
        return (*x[:-1], self.b.op(Opcode.ASR, self.signed, top, self._spare_bits))

    def _extension(self, top: Value, signed: bool) -> Value:
        """The limb that would follow this one."""
        if not signed:
            return Constant(0, top.family)
        return self.b.op(Opcode.ASR, integer(top.family), top, top.family - 1)

    def resized(self, x: Leaves, bits: int, signed: bool = False) -> Leaves:
        other = Integers(self.b, bits)
        signed = signed and bits > self.bits
        limbs = [self.b.resize(limb, other.family, signed) for limb in self.filled(x, signed)]
        if len(limbs) < other.count:
            limbs += [self._extension(limbs[-1], signed)] * (other.count - len(limbs))
        return other.wrapped(limbs[: other.count])

    def logic(self, opcode: Opcode, x: Leaves, y: Leaves) -> Leaves:
        return tuple(self.b.op(opcode, self.signed, *pair) for pair in zip(x, y, strict=True))

    def select(self, condition: Value, x: Leaves, y: Leaves) -> Leaves:
        pairs = zip(x, y, strict=True)
        return tuple(self.b.op(Opcode.SEL, self.signed, condition, *pair) for pair in pairs)

    def add(self, x: Leaves, y: Leaves, opcode: Opcode = Opcode.ADD) -> Leaves:
        """Adds, or subtracts with `Opcode.SUB`."""
        if self.family is Family.BOOL:
            return self.logic(Opcode.XOR, x, y)
        b = self.b
        limbs = []
        wraps = Opcode.LT if opcode is Opcode.ADD else Opcode.GT
        carry: Value = FALSE
        for left, right in zip(x, y, strict=True):
            total = partial = b.op(opcode, self.signed, left, right)
            if carry != FALSE:
                total = b.op(opcode, self.signed, partial, b.resize(carry, self.family))
            limbs.append(total)
            if len(limbs) < self.count:
                first = b.op(wraps, self.unsigned, partial, left)
                second = b.op(wraps, self.unsigned, total, partial)
                carry = b.op(Opcode.OR, Type.BOOL, first, second)
        return self.wrapped(limbs)

    def subtract(self, x: Leaves, y: Leaves) -> Leaves:
        return self.add(x, y, Opcode.SUB)

    def negated_if(self, condition: Value, x: Leaves) -> Leaves:
        return self.select(condition, self.subtract(self.constant(0), x), x)

    def is_negative(self, x: Leaves) -> Value:
        return self.compare(Opcode.LT, x, self.constant(0), signed=True)

    def multiply(self, x: Leaves, y: Leaves) -> Leaves:
        if self.family is Family.BOOL:
            return self.logic(Opcode.AND, x, y)
        if self.count == 1:
            return self.wrapped([self.b.op(Opcode.MUL, self.signed, x[0], y[0])])
        total = zeros = self.constant(0)
        for position, factor in enumerate(y):
            for opcode, shift in ((Opcode.MUL, position), (Opcode.MUL_HI, position + 1)):
                type = self.signed if opcode is Opcode.MUL else self.unsigned
                row = (self.b.op(opcode, type, limb, factor) for limb in x[: self.count - shift])
                total = self.add(total, (*zeros[:shift], *row))
        return total

    def divide(self, opcode: Opcode, x: Leaves, y: Leaves, signed: bool) -> Leaves:
        """DIV or REM."""
        if self.family is Family.BOOL:
            return x if opcode is Opcode.DIV else (FALSE,)
        if self.count == 1:
            operands = (*self.filled(x, signed), *self.filled(y, signed))
            return self.wrapped([self.b.op(opcode, integer(self.family, signed), *operands)])
        if not signed:
            return self._divide_bit_by_bit(opcode, x, y)
        magnitudes = (self.negated_if(self.is_negative(each), each) for each in (x, y))
        result = self._divide_bit_by_bit(opcode, *magnitudes)
        signs = x if opcode is Opcode.REM else self.logic(Opcode.XOR, x, y)
        return self.negated_if(self.is_negative(signs), result)

    def _divide_bit_by_bit(self, opcode: Opcode, x: Leaves, y: Leaves) -> Leaves:
        """Each round moves a bit from the dividend into the remainder, and a quotient bit in."""

        def one_round(_: Value, values: Sequence[Value]) -> Leaves:
            moving = tuple(values[: self.count])
            rest = tuple(values[self.count :])
            overflows = self.is_negative(rest)
            top = self.shifted(Opcode.SHR, moving, self.bits - 1)
            rest = self.logic(Opcode.OR, self.shifted(Opcode.SHL, rest, 1), top)
            fits = self.b.op(Opcode.OR, Type.BOOL, overflows, self.compare(Opcode.GE, rest, y))
            digit = Integers(self.b, 1).resized((fits,), self.bits)
            moving = self.logic(Opcode.OR, self.shifted(Opcode.SHL, moving, 1), digit)
            return moving + self.select(fits, self.subtract(rest, y), rest)

        values = self.b.repeat(Constant(self.bits, Family.DWORD), one_round, x + self.constant(0))
        return values[: self.count] if opcode is Opcode.DIV else values[self.count :]

    def shifted(self, opcode: Opcode, x: Leaves, count: Leaves | int) -> Leaves:
        if self.family is Family.BOOL:
            return x
        amount = Constant(count, self.family) if isinstance(count, int) else count[0]
        signed = opcode is Opcode.ASR
        if self.count == 1:
            type = self.unsigned if opcode is Opcode.SHR else self.signed
            return self.wrapped([self.b.op(opcode, type, *self.filled(x, signed), amount)])
        if isinstance(amount, Constant):
            return self._shifted_limbs(opcode, self.filled(x, signed), amount.bits % self.bits)
        for power in (1 << bit for bit in range((self.bits - 1).bit_length())):
            bit = self.b.op(Opcode.AND, self.signed, amount, power)
            is_set = self.b.op(Opcode.NE, self.signed, bit, 0)
            x = self.select(is_set, self.shifted(opcode, x, power), x)
        return x

    def _shifted_limbs(self, opcode: Opcode, x: Leaves, count: int) -> Leaves:
        beyond = self._extension(x[-1], opcode is Opcode.ASR)

        def limb(index: int) -> Value:
            return Constant(0, self.family) if index < 0 else (*x, beyond)[min(index, self.count)]

        first, offset = divmod(-count if opcode is Opcode.SHL else count, 64)
        limbs = [limb(first + index) for index in range(self.count)]
        for index in range(self.count if offset else 0):
            low = self.b.op(Opcode.SHR, self.unsigned, limbs[index], offset)
            high = self.b.op(Opcode.SHL, self.signed, limb(first + index + 1), 64 - offset)
            limbs[index] = self.b.op(Opcode.OR, self.signed, low, high)
        return self.wrapped(limbs)

    def compare(self, opcode: Opcode, x: Leaves, y: Leaves, signed: bool = False) -> Value:
        b = self.b
        if self.family is Family.BOOL:
            x, y = (self.resized(each, 32, signed) for each in (x, y))
            return Integers(b, 32).compare(opcode, x, y, signed)
        result: Value | None = None
        pairs = zip(self.filled(x, signed), self.filled(y, signed), strict=True)
        for index, pair in enumerate(pairs, start=1):
            type = integer(self.family, signed and index == self.count)
            here = b.op(opcode if result is None else _STRICT.get(opcode, opcode), type, *pair)
            if result is not None:  # a lower limb decides only where the higher ones are equal
                here = b.op(Opcode.SEL, Type.BOOL, b.op(Opcode.EQ, type, *pair), result, here)
            result = here
        assert result is not None
        return result
