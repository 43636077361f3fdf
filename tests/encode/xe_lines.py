"""Seeded random assembly for the Xe targets. Every line has an encoding, though few are legal."""

import os
import random

from backend.isa.annotations import pairings
from backend.isa.instruction import EXEC_SIZES
from backend.isa.opcodes import (
    CALL_OPCODES,
    LOGIC_OPCODES,
    MACRO_FUNCTIONS,
    REGISTER_TARGET_OPCODES,
    TOKEN_SET_FUNCTIONS,
    TWO_TARGET_OPCODES,
    Form,
    MathFunction,
    Opcode,
    SyncFunction,
)
from backend.isa.types import SUB_BYTE_TYPES, Type

SEED = os.environ.get("PROPERTY_SEED", "")

_INTEGERS = [Type.UB, Type.B, Type.UW, Type.W, Type.UD, Type.D, Type.UQ, Type.Q]
_FLOATS = [Type.HF, Type.F, Type.DF]
_CONDITIONS = ["eq", "ne", "gt", "ge", "lt", "le", "ov", "un"]
_ARCHITECTURE = "acc0 acc1 acc3 acc7 mme0 mme5 a0 f0 f1 sr0 cr0 n0 tm0 dbg0 null"


def _opcodes(mnemonics):
    return {Opcode[each.upper()] for each in mnemonics.split()}


# Where iga64 drops what is written, or takes less than the bits could hold.
_NO_MODIFIERS = _opcodes("addc subb bfe bfi1 bfi2 bfrev bfn cbit fbh fbl rol ror dp4a srnd lzd")
_NO_SATURATION = LOGIC_OPCODES | _opcodes(
    "addc subb bfe bfi1 bfi2 bfrev cbit fbh fbl rol ror cmp cmpn frc bfn srnd mach macl lzd"
)
_NO_CONDITION = _opcodes("bfe bfi1 bfi2 bfrev cbit fbh fbl math movi mach macl srnd")
_NO_PREDICATE = _opcodes("csel else endif sync dpas dpasw srnd")
_TAKES_BF = _opcodes("mov add mul mad mac sel cmp")
_OPERAND_TYPES = {Opcode.MACL: [Type.UD, Type.D]}


class XeLines:
    def __init__(self, target, seed):
        self.target = target
        self.random = random.Random(f"{target.name} {seed}")
        self.pick = self.random.choice
        self.is_xe2 = target.grf_bytes == 64

    def program(self, count):
        """Each opcode in turn. Branches name TOP and END."""
        opcodes = [each for each in Opcode if each in self.target.opcodes - {Opcode.ILLEGAL}]
        return [self.line(opcodes[n % len(opcodes)]) for n in range(count)]

    def chance(self, text, probability=0.25):
        return text if self.random.random() < probability else ""

    def line(self, opcode):
        self.opcode = opcode
        self.flag = "f{}.{}".format(
            *divmod(self.random.randrange(self.target.flag_subregisters), 2)
        )
        self.size = self.pick(EXEC_SIZES)
        has_bf = opcode in _TAKES_BF and Type.BF in self.target.types
        self.floats = [*_FLOATS, Type.BF] if has_bf else _FLOATS
        self.options = [self.chance("Breakpoint", 0.05)]
        if self.random.random() < 0.5:  # more likely to have a compact form
            self.size = self.pick([8, 16, 32])
        forms = {
            Form.BASIC: self.basic,
            Form.TERNARY: self.ternary,
            Form.MATRIX: self.matrix,
            Form.SEND: self.send,
            Form.BRANCH: self.branch,
            Form.BARE: self.bare,
        }
        text = forms[opcode.form]()
        options = ",".join(filter(None, [*self.options, self.annotation()]))
        return f"{text} {{{options}}}" if options else text

    def annotation(self):
        target = self.target
        distance = self.random.randint(1, 7)
        token = self.random.randrange(32 if self.is_xe2 else 16)
        pipe, use = self.pick(pairings(self.opcode, (), target))
        both = f"{pipe or ''}@{distance},${token}{use}"
        if self.opcode.form is Form.SEND and target.sends_wait_only_with_token:
            return self.pick([both, f"${token}"])
        alone = f"{self.pick(['', *target.pipes])}@{distance}"
        takes = ["", ".src"] if self.opcode.form in (Form.SEND, Form.MATRIX) else [".src", ".dst"]
        # iga64 cannot be told that Xe-LPG's doubles take tokens, which changes what a pair means.
        pairs = [] if target.doubles_take_tokens and self.opcode.form is not Form.SEND else [both]
        return self.pick(["", alone, f"${token}{self.pick(takes)}", *pairs])

    def head(self, suffix="", has_size=True):
        reduction = self.chance("." + self.pick(self.target.reductions))
        predicate = self.chance(self.chance("~") + self.flag + reduction)
        if self.opcode in _NO_PREDICATE:
            predicate = ""
        no_mask = "W" if self.opcode is Opcode.JMPI else self.chance("W")
        prefix = "&".join(filter(None, [no_mask, predicate]))
        offset = self.random.randrange(0, 32, max(self.size, self.target.channel_group))
        lanes = f" ({self.size}|M{self.pick([0, offset])})" if has_size else ""
        return f"{f'({prefix}) ' if prefix else ''}{self.opcode.mnemonic}{suffix}{lanes}"

    def computing_head(self, suffix="", conditions=_CONDITIONS):
        self.options.append(self.chance("Atomic", 0.05))
        if self.target.has_accumulator_write:
            self.options.append(self.chance("AccWrEn", 0.1))
        condition = self.chance(f" ({self.pick(conditions)}){self.flag}")
        saturation = "" if self.opcode in _NO_SATURATION else self.chance("(sat)", 0.1)
        return (
            f"{self.head(suffix)}{'' if self.opcode in _NO_CONDITION else condition} {saturation}"
        )

    def grf(self):
        return f"r{self.random.randrange(256)}"

    def place(self, type, alignment=1):
        step = max(alignment // type.size, 1)
        subregister = self.random.randrange(0, self.target.grf_bytes // type.size, step)
        return f"{self.grf()}.{self.pick([0, subregister])}"

    def indirect(self, alignment=1):
        return f"r[a0.{self.random.randrange(16)},{self.random.randrange(-512, 512, alignment)}]"

    def any_place(self, type, alignment=1):
        places = [self.place(type, alignment)] * 6
        if self.opcode is not Opcode.MATH:
            places.append(self.indirect(alignment))
        register = self.pick(_ARCHITECTURE.split())
        if type.size == 4:
            places.append(register if register == "null" else f"{register}.0")
        return self.pick(places)

    def modifiers(self):
        if self.opcode in _NO_MODIFIERS:
            return ""
        if self.opcode in LOGIC_OPCODES:
            return self.chance("~")
        return self.chance("-") + self.chance("(abs)", 0.1)

    def immediate(self, types):
        type = self.pick(types)
        width = 32 if type.is_vector else type.bits
        short = self.random.getrandbits(12)
        bits = self.pick([short, short << width - 12, self.random.getrandbits(width)])
        return f"{bits:#x}:{type.suffix}"

    def basic(self):
        opcode = self.opcode
        if opcode is Opcode.SRND:
            return f"{self.head()} {self.grf()}.0<1>:hf {self.grf()}.0<1;1,0>:f 0x12:uw"
        function = None
        if opcode is Opcode.MATH:
            function = self.pick([f for f in MathFunction if f in self.target.math_functions])
        if function in MACRO_FUNCTIONS:
            head = f"{self.head('.' + function.mnemonic)} (eo){self.flag}"
            return f"{head} {self.macro_operands(function.source_count)}"
        types = _OPERAND_TYPES.get(opcode) or _INTEGERS + self.floats
        if opcode is Opcode.MOV:
            types = types + [each for each in (Type.BF8, Type.TF32) if each in self.target.types]
        usual = self.pick([each for each in (Type.F, Type.D, Type.UD, Type.W) if each in types])
        count = 2 if opcode is Opcode.MOVI else (function or opcode).source_count
        dst_type, *source_types = (
            self.pick([usual, usual, self.pick(types)]) for _ in range(count + 1)
        )
        head = self.computing_head(f".{function.mnemonic}" if function else "")
        sources = [self.source(type, n) for n, type in enumerate(source_types)]
        if opcode is Opcode.MOVI:
            sources = [f"{self.indirect()}<1,0>:ud", "null<1;1,0>:ud"]
        elif self.random.random() < 0.3:
            has_room = count == 1 and not function and self.flag not in head
            sizes = (2, 4, 8) if has_room else (2, 4)
            immediates = [*_INTEGERS, *_FLOATS, Type.V, Type.UV, Type.VF]
            choices = _OPERAND_TYPES.get(opcode) or [t for t in immediates if t.size in sizes]
            sources[-1] = self.immediate(choices)
        dst = f"{self.any_place(dst_type)}<{self.pick([1, 1, 1, 2, 4])}>:{dst_type.suffix}"
        return f"{head}{dst} {' '.join(sources)}"

    def source(self, type, position):
        place = self.any_place(type, alignment=2 if self.is_xe2 and position else 1)
        row = f"{self.pick([1, 2, 4, 8, 16])},{self.pick([0, 1, 2, 4])}"
        regions = ["0;1,0", "1;1,0", "8;8,1", f"{self.pick([0, 1, 2, 4, 8, 16, 32])};{row}"]
        region = self.pick([*regions, row] if "[" in place else regions)
        return f"{self.modifiers()}{place}<{region}>:{type.suffix}"

    def macro_operands(self, count):
        suffix = self.pick(["f", "df"])
        macros = ["nomme", *(f"mme{n}" for n in range(8))]
        dst, *sources = (f"{self.grf()}.{self.pick(macros)}:{suffix}" for _ in range(count + 1))
        return " ".join([dst, *(self.chance("-") + source for source in sources)])

    def ternary(self):
        if self.opcode is Opcode.MADM:
            return f"{self.head()} {self.macro_operands(3)}"
        types = self.pick([self.floats, _INTEGERS[:6]])
        if self.opcode is Opcode.BFN:
            types = _INTEGERS[:6]
            head = self.computing_head(f".{self.random.randrange(256):#x}", ["eq", "gt", "lt"])
        else:
            head = self.computing_head()
        usual = self.pick([each for each in types if each.size == 4])
        dst_type, *source_types = (self.pick([usual, usual, self.pick(types)]) for _ in range(4))
        sources = []
        for position, type in enumerate(source_types):
            hstride = self.pick([0, 0, 1, 2, 4])
            strides = f"{hstride}" if position == 2 else f"{self.pick([0, 1, 4, 8])};{hstride}"
            place = self.pick([self.place(type, 2 if self.is_xe2 else 1)] * 5 + ["acc0.0"])
            sources.append(f"{self.modifiers()}{place}<{strides}>:{type.suffix}")
            if position != 1 and self.random.random() < 0.2:
                sources[-1] = self.immediate([t for t in types if t.size == 2 and t is not Type.BF])
        place = self.place(dst_type, 8 if self.target.aligns_ternary_dst else 2)
        return f"{head}{place}<{self.pick([1, 1, 2])}>:{dst_type.suffix} {' '.join(sources)}"

    def matrix(self):
        floats = [t for t in (Type.HF, Type.BF, Type.TF32, Type.BF8) if t in self.target.types]
        integers = [each for each in Type if each in {Type.UB, Type.B, *SUB_BYTE_TYPES}]
        sums, factors = self.pick([(["f", "bf", "hf"], floats), (["d", "ud"], integers)])
        head = self.head(f".{self.pick([1, 2, 4, 8, 8, 8])}x{self.random.randint(1, 8)}")
        self.options.append(self.chance("Atomic"))
        dst = f"{self.grf()}:{self.pick(sums)}"
        src0 = f"{self.pick([self.grf(), 'null'])}:{self.pick(sums)}"
        src1 = f"{self.grf()}:{self.pick(factors).suffix}"
        type = self.pick(factors)
        src2 = f"{self.grf()}.{self.pick([0, 128 // type.bits])}:{type.suffix}"
        return f"{head} {dst} {src0} {src1} {src2}"

    def send(self):
        target = self.target
        unit = self.pick(target.shared_functions)
        head = self.head(f".{unit.mnemonic}")
        self.options += [self.chance("EOT", 0.1), self.chance("Atomic", 0.1)]
        self.options.append("" if self.is_xe2 else self.chance("Serialize", 0.1))
        length = self.random.randrange(32)
        has_length = target.has_src1_length
        if self.random.random() < 0.6:
            extended = (
                f"{self.random.getrandbits(21) << 11 | (0 if has_length else length << 6):#x}"
            )
        else:
            extended = f"a0.{self.random.randrange(8)}"
            if not target.implies_bindless_offset(unit):
                has_length = has_length and self.pick([False, True])
                self.options.append("ExBSO" if has_length else "")
                self.options.append(self.chance("CPS") if has_length and not self.is_xe2 else "")
            if target.has_send_offset:
                offset = self.random.getrandbits(32) & 0xFFF8_7000
                extended = self.chance(f"{offset:#x}:", 0.5) + extended
        main = self.pick([f"{self.random.getrandbits(32):#x}"] * 3 + ["a0.0"])
        src1 = f"r{self.random.randrange(224)}" + (f":{length}" if has_length else "")
        return f"{head} {self.pick([self.grf(), 'null'])} {self.grf()} {src1} {extended} {main}"

    def branch(self):
        opcode = self.opcode
        suffix = self.chance(".b") if opcode in _opcodes("if else goto") else ""
        head = self.head(suffix, has_size=opcode is not Opcode.JMPI)
        dst = f" {self.place(Type.D, 8)}" if opcode in CALL_OPCODES else ""
        if opcode is Opcode.RET or (opcode in REGISTER_TARGET_OPCODES and self.chance("register")):
            return f"{head}{dst} {self.place(Type.D, 8)}"
        labels = [self.pick(["TOP", "END"]) for _ in range(1 + (opcode in TWO_TARGET_OPCODES))]
        return f"{head}{dst} {' '.join(labels)}"

    def bare(self):
        if self.opcode is Opcode.NOP:
            return "nop"
        function = self.pick([each for each in SyncFunction if each in self.target.sync_functions])
        operands = ["null"]
        if function in TOKEN_SET_FUNCTIONS:
            tokens = sorted(self.random.sample(range(16), self.random.randint(1, 4)))
            operands.append(f"({','.join(f'${token}' for token in tokens)})")
        elif function is SyncFunction.BAR and self.is_xe2:
            operands += ["0x3", f"{self.flag}:uw"]
        return f"{self.head('.' + function.mnemonic, has_size=False)} {self.pick(operands)}"
