"""Seeded random instructions, as text. Most break a rule or several."""

import random

from backend.isa.instruction import Condition, Option
from backend.isa.opcodes import MACRO_FUNCTIONS, Form, MathFunction, Opcode
from backend.isa.targets import GEN9

_INTEGERS = ["b", "ub", "w", "uw", "d", "d", "ud", "ud", "q", "uq"]
_FLOATS = ["hf", "f", "f", "f", "df"]
_INTEGER_MNEMONICS = (
    "mov mov sel not and or xor shr shl asr cmp add add mul mul avg mad csel lzd fbh fbl cbit "
    "addc subb mach mac bfrev bfe bfi1 bfi2 math.iqot math.irem add3 bfn rol ror dp4a"
)
_FLOAT_MNEMONICS = (
    "mov mov sel cmp cmpn add mul mad mad lrp csel frc rndd rnde mac "
    "math.inv math.sqt math.exp math.fdiv"
)
_OPERATIONS = {
    **{opcode.mnemonic: (opcode, None) for opcode in Opcode if opcode is not Opcode.MATH},
    **{f"math.{function.mnemonic}": (Opcode.MATH, function) for function in MathFunction},
}
_COMPARISONS = ["eq", "ne", "gt", "ge", "lt", "le"]
INDIRECT_BASE = 24  # the GRF near which `Plausible` expects every word of a0 to point


class Plausible:
    """Arithmetic as a student might get it wrong. It keeps to the first 64 GRFs."""

    def __init__(self, seed, target=GEN9):
        self.target = target
        self.random = random.Random(seed)

    def chance(self, probability):
        return self.random.random() < probability

    def pick(self, *choices):
        return self.random.choice(choices)

    def instruction(self):
        is_float = self.chance(0.4)
        self.kinds = _FLOATS if is_float else _INTEGERS
        self.usual_type = self.pick(*self.kinds)
        self.channels = self.pick(1, 2, 4, 8, 8, 16, 16, 32)
        mnemonic = self.mnemonic(is_float)
        self.opcode, self.function = _OPERATIONS[mnemonic]
        self.flag = self.pick_flag()
        mnemonic += self.subfunction()
        words = [self.prefix(), mnemonic, f"({self.channels}|M{self.channel_offset()})"]
        return " ".join(filter(None, [*words, self.condition(), *self.operands(), self.options()]))

    def mnemonic(self, is_float):
        return self.pick(*(_FLOAT_MNEMONICS if is_float else _INTEGER_MNEMONICS).split())

    def subfunction(self):
        if self.opcode is Opcode.BFN:
            return f".{self.random.getrandbits(8):#x}"
        if self.opcode.form is Form.MATRIX:
            return self.pick(".8x8", ".8x1", ".2x3")
        if self.opcode in (Opcode.SEND, Opcode.SENDC) and self.target.shared_functions:
            return "." + self.pick(*self.target.shared_functions[-4:]).mnemonic
        return self.pick(".nop", ".allrd", ".bar") if self.opcode is Opcode.SYNC else ""

    def pick_flag(self):
        return self.pick("f0.0", "f1.0", "f0.1")

    def channel_offset(self):
        return self.pick(0, 4, 8, 16) if self.chance(0.15) else 0

    def prefix(self):
        parts = ["W"] * self.chance(0.25)
        if self.chance(0.5 if self.opcode is Opcode.SEL else 0.25):
            parts.append(self.pick("", "~") + self.flag + self.reduction())
        return f"({'&'.join(parts)})" if parts else ""

    def reduction(self):
        return self.pick(".any4h", ".all8h", ".anyv") if self.chance(0.1) else ""

    def condition(self):
        usual = {Opcode.CMP: 0.95, Opcode.CMPN: 0.95, Opcode.CSEL: 0.95, Opcode.SEL: 0.5}
        if not self.chance(usual.get(self.opcode, 0.1)):
            return ""
        choices = ["lt", "ge"] if self.opcode is Opcode.SEL else _COMPARISONS
        return f"({self.pick(*choices)}){self.flag}"

    def operands(self):
        count = (self.function or self.opcode).source_count
        return [self.destination(), *(self.source() for _ in range(count))]

    def options(self):
        is_usual = self.opcode in (Opcode.ADDC, Opcode.SUBB, Opcode.MACH)
        is_usual &= self.target.has_accumulator_write
        return "{AccWrEn}" if is_usual or self.chance(0.03) else ""

    def type(self):
        if self.chance(0.7):
            return self.usual_type
        return self.pick(*(self.kinds if self.chance(0.8) else _INTEGERS + _FLOATS))

    def place(self):
        if self.chance(0.05):
            return f"r[a0.{self.pick(0, 0, 4)},{self.pick(0, 32, -64, 640)}]"
        if self.chance(0.04) and self.channels <= 4:
            return "acc0.0"
        subregister = self.pick(1, 2, 3, 4, 6, 8) if self.chance(0.25) else 0
        return f"r{self.pick(10, 11, 12, 20, 30)}.{subregister}"  # so that operands often overlap

    def destination(self):
        place = "null" if self.chance(0.05) else self.place()
        stride = self.pick(0, 2, 2, 3, 4) if self.chance(0.3) else 1
        return f"{'(sat)' * self.chance(0.1)}{place}<{stride}>:{self.type()}"

    def source(self):
        if self.chance(0.15):
            return self.immediate()
        place = self.place()
        modifiers = "-" * self.chance(0.1) + "(abs)" * self.chance(0.05)
        return f"{modifiers}{place}{self.region(place)}:{self.type()}"

    def region(self, place):
        if place.startswith("r[") and self.chance(0.3):
            return self.pick("<1,0>", "<2,1>", "<4,1>")
        if self.chance(0.2):
            return f"<{self.pick(0, 1, 2, 3, 4, 8)};{self.pick(1, 2, 4, 8)},{self.pick(0, 1, 2)}>"
        width = min(self.channels, self.pick(4, 8))
        return "<0;1,0>" if width == 1 or self.chance(0.2) else f"<{width};{width},1>"

    def immediate(self):
        if self.chance(0.15):
            return f"{self.random.getrandbits(32):#x}:{self.pick('v', 'uv', 'vf')}"
        type = self.type()
        if type in _FLOATS:
            return f"{self.pick(0.0, -1.5, 3.0, 1024.0)}:{type}"
        bits = {"b": 8, "w": 16, "d": 32, "q": 64}.get(type[-1], 32)
        return f"{self.pick(1, 5, 2**bits - 3, self.random.getrandbits(bits)):#x}:{type}"


class Wild(Plausible):
    """Every opcode, with operands from the far corners of what the parser accepts."""

    def mnemonic(self, is_float):
        return self.pick(*_OPERATIONS, *["send", "sends"] * 5)

    def pick_flag(self):
        return "f7.1" if self.chance(0.03) else super().pick_flag()

    def channel_offset(self):
        return self.random.randrange(32) if self.chance(0.1) else 0

    def condition(self):
        return f"({self.pick(*Condition)}){self.flag}" if self.chance(0.05) else super().condition()

    def options(self):
        names = [name for name in (*Option, "Align16") if self.chance(0.03)]
        names += [self.pick("@1", "A@7", "F@2", "M@3")] * self.chance(0.1)
        names += [self.pick("$0", "$3.dst", "$15.src", "$31")] * self.chance(0.1)
        return "{" + ",".join(names) + "}"

    def operands(self):
        form = self.opcode.form
        if form is Form.BARE:
            return [self.source() for _ in range(self.opcode.source_count)]
        if form is Form.SEND:
            extended = self.pick("0xC", "0x8C", "0x27", "0x3EA", "a0.2", "r3.0")
            message = self.pick(
                self.random.getrandbits(29), 0x04205E00, 0x02026E01, 0x04100580, "a0.0", "r3"
            )
            second = [self.pick("null", "r12")] * bool(self.target.shared_functions)
            operands = [self.pick("null", "r10"), "r12", *second] if second else super().operands()
            return [*operands, extended, str(message)]
        if form is Form.BRANCH:
            dst = [self.destination()] * self.opcode.mnemonic.startswith("call")
            return [*dst, self.pick("16", "32 48", self.source())]
        return super().operands()

    def type(self):
        return self.pick("v", "uv", "vf") if self.chance(0.01) else super().type()

    def place(self):
        if self.chance(0.15):
            register = self.pick("r0", "r126", "r127", "r128", "r4095", "null", "acc1", "f0", "a0")
            place = f"{register}.{self.pick(0, 0, 1, 9, 255)}"
        elif self.chance(0.03):
            place = self.pick("ip", "cr0.0", "mme3", "r[a0.15,511]", "r[a0.255,-65536]")
        else:
            place = super().place()
        is_macro = self.opcode is Opcode.MADM or self.function in MACRO_FUNCTIONS
        return place + self.pick(".mme0", ".nomme") * is_macro

    def region(self, place):
        if self.chance(0.9):
            return super().region(place)
        vstride, width, hstride = (self.pick(0, 1, 3, 16, 32, 255) for _ in range(3))
        return f"<{width},{hstride}>" if "[" in place else f"<{vstride};{width},{hstride}>"
