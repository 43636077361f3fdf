"""Assembly that covers every Gen9 opcode, operand form and option, in groups of lines.

Each line is one that iga64 also takes. Branches name the labels TOP and END.
"""

from itertools import product

from backend.isa.opcodes import MACRO_FUNCTIONS, Form, MathFunction, Opcode
from backend.isa.targets import GEN9

TOP, END = "TOP:", "END:"

_FLOAT_OPCODES = ("frc", "rnd", "dp", "line", "pln", "mad", "lrp", "csel", "cmpn")  # by prefix
_NEEDS_CONDITION = ("cmp", "cmpn", "csel", "sel")
_REGISTER_TYPES = ["ub", "b", "uw", "w", "ud", "d", "uq", "q", "hf", "f", "df"]
_FLAGS = ("f0.0", "f0.1", "f1.0", "f1.1")
_ADD = "r10.0<1>:d r21.0<8;8,1>:d r32.0<8;8,1>:d"
_MAD = "r10.0<1>:f r21.0<2;1>:f r32.0<2;1>:f r43.0<1>:f"


def program(lines):
    return "\n".join([TOP, "nop", *lines, "nop", END, "nop", ""])


def _arithmetic():
    for opcode in (each for each in Opcode if each in GEN9.opcodes):
        if opcode.form not in (Form.BASIC, Form.TERNARY) or opcode in (Opcode.MATH, Opcode.MADM):
            continue
        name = opcode.mnemonic
        type = "f" if name.startswith(_FLOAT_OPCODES) else "w" if name.startswith("sad") else "ud"
        regions = ["<2;1>", "<2;1>", "<1>"] if opcode.form is Form.TERNARY else ["<8;8,1>"] * 2
        sources = [f"r{21 + 11 * n}.0{regions[n]}:{type}" for n in range(opcode.source_count)]
        if opcode is Opcode.MOVI:
            sources = ["r[a0.0]<1,0>:ud"]
        if opcode in (Opcode.LINE, Opcode.PLN):
            sources[0] = "r21.0<0;1,0>:f"
        condition = "(lt)f1.0" if name in _NEEDS_CONDITION else ""
        for size in (8, 16):
            yield f"{name} ({size}) {condition} r10.0<1>:{type} {' '.join(sources)}"


def _math():
    for function in MathFunction:
        if function in MACRO_FUNCTIONS:
            continue
        type = "d" if function.mnemonic in ("idiv", "iqot", "irem") else "f"
        sources = [f"r21.0<8;8,1>:{type}", f"r32.1<0;1,0>:{type}"][: function.source_count]
        yield f"math.{function.mnemonic} (8) r10.0<1>:{type} {' '.join(sources)}"
    yield "math.pow (8) (sat)r10.0<1>:f -(abs)r21.0<8;8,1>:f 2.5:f"
    yield "math.inv (8) r10.0<1>:hf r21.0<8;8,1>:hf"
    names = [*(f"mme{number}" for number in range(8)), "nomme"]
    for (type, size), n in product((("f", 8), ("df", 4)), range(len(names))):
        a, b, c, d = (f"r{10 + 11 * k}.{names[(n + 2 * k) % 9]}:{type}" for k in range(4))
        yield f"math.invm ({size}) (eo)f0.1 {a} {b} {c}"
        yield f"math.rsqtm ({size}) (eo)f1.0 {a} -{b}"
        yield f"madm ({size}) {a} {b} -{c} {d}"


def _channels():
    for size in (1, 2, 4, 8, 16, 32):
        for offset in range(0, 32, max(size, 4)):
            yield f"mov ({size}|M{offset}) r10.0<1>:w r21.0<0;1,0>:w"
    groups = (f".{kind}{size}h" for kind in ("any", "all") for size in (2, 4, 8, 16, 32))
    for reduction in ("", ".anyv", ".allv", *groups):
        for mask, sign, flag in product(("", "W&"), ("", "~"), _FLAGS):
            yield f"({mask}{sign}{flag}{reduction}) add (8) {_ADD}"
    for flag, condition in product(_FLAGS, ["eq", "ne", "gt", "ge", "lt", "le", "ov", "un"]):
        yield f"add (8) ({condition}){flag} {_ADD}"
        yield f"(~{flag}) mad (8|M8) ({condition}){flag} {_MAD}"
    for reduction in ("any4h", "all4h"):
        yield f"(f0.1.{reduction}) mad (8) {_MAD}"


def _regions():
    for vstride, width, hstride in product((0, 1, 2, 4, 8, 16, 32), (1, 2, 4, 8, 16), (0, 1, 2, 4)):
        region = f"<{vstride};{width},{hstride}>"
        yield f"add (16) r10.0<1>:w r21.1{region}:b r32.3{region}:ub"
    for stride, subregister in product((1, 2, 4), range(32)):
        yield f"mov (1) r{subregister * 4 + 3}.{subregister}<{stride}>:b r127.{31 - subregister}:b"
    for first, second in product(("", "-", "(abs)", "-(abs)"), repeat=2):
        yield f"add (8) (sat)r10.0<1>:f {first}r21.0<8;8,1>:f {second}r32.0<8;8,1>:f"
        yield f"mad (8) (sat)r10.0<1>:f {first}r21.0<2;1>:f {second}r3.0<2;1>:f {first}r4.0<1>:f"
    for name in ("and", "or", "xor"):
        yield f"{name} (8) r10.0<1>:d ~r21.0<8;8,1>:d ~r32.0<8;8,1>:d"


def _types():
    for dst, source in product(_REGISTER_TYPES, repeat=2):
        if not ({dst, source} & {"uq", "q", "df"} and {dst, source} & {"ub", "b", "hf"}):
            yield f"mov (1) r10.1<1>:{dst} r21.3<0;1,0>:{source}"
    for type in _REGISTER_TYPES:
        yield f"add (1) r10.1<1>:{type} r21.2<0;1,0>:{type} r32.3<0;1,0>:{type}"


def _immediates():
    narrow = {
        "uw": ("0x0", "0xFFFF", "513"),
        "w": ("-32768", "32767", "-1"),
        "ud": ("0xFFFFFFFF", "0x80000000", "7"),
        "d": ("-2147483648", "2147483647", "-5"),
        "hf": ("1.0", "-0.0", "65504.0", "inf", "0x1", "0x3555", "qnan(0x1)", "-snan(0x2)"),
        "f": ("0.1", "-0.0", "3.4028235e38", "1e-45", "-inf", "0x7FC00000", "0xFF800001", "1e10"),
    }
    wide = {
        "uq": ("0xFFFFFFFFFFFFFFFF", "0x123456789ABCDEF0"),
        "q": ("-9223372036854775807", "-2"),
        "df": ("0.1", "-1e300", "0x1", "inf", "qnan(0x5)", "0x3FF0000000000001"),
    }
    for type, values in (narrow | wide).items():
        for value in values:
            yield f"mov (4) r10.0<1>:{type} {value}:{type}"
            if type in narrow:
                yield f"add (4) r10.0<1>:{type} r21.0<4;4,1>:{type} {value}:{type}"
    for dst, vector in (("w", "0xF654321E:v"), ("uw", "0x89ABCDEF:uv"), ("f", "0xB0403000:vf")):
        yield f"mov (8) r10.0<1>:{dst} {vector}"
        yield f"add (8) r10.0<1>:{dst} r21.0<8;8,1>:{dst} {vector}"


def _architecture_registers():
    dwords = "a0.3 acc0.0 acc1.5 f0.0 f1.0 ce.1 msg0.1 sp sp.1 sr0.1 sr1.0 cr0.2 n0.1 ip tdr0.0"
    for name in [*dwords.split(), "tm0.4", "ip.1", "fc0.3", "fc4.0", "dbg0.1", "mme0.0"]:
        yield f"mov (1) r10.0<1>:ud {name}<0;1,0>:ud"
        yield f"mov (1) {name}<1>:ud r10.0<0;1,0>:ud"
    for name in ("f0.1", "f1.1", "a0.15", "acc0.9"):
        yield f"or (1) {name}<1>:uw {name}<0;1,0>:uw 0x1:uw"
    yield "cmp (8) (eq)f0.0 null<1>:d r21.0<8;8,1>:d 0:w"


def _indirect():
    for address, offset in product((0, 1, 7, 15), (0, 4, -4, 256, 508, -512)):
        place = f"r[a0.{address},{offset}]"
        yield f"mov (8) {place}<2>:w r21.0<8;8,1>:w"
        yield f"add (8) r10.0<1>:d -{place}<8;8,1>:d (abs){place}<0;1,0>:d"
    for width, hstride in ((1, 0), (2, 1), (4, 2)):
        yield f"mov (8) r10.0<1>:w r[a0.8,-2]<{width},{hstride}>:w"


def _ternary():
    for type, count in (("f", 8), ("hf", 16), ("df", 4)):
        for n in range(count):
            sources = f"r21.{n}<0;0>:{type} r32.{count - 1 - n}<0;0>:{type} r43.{n}<0>:{type}"
            yield f"mad ({count}) r10.0<1>:{type} {sources}"
            if type != "hf":
                yield f"mad (1) r127.{n}<1>:{type} {sources}"
    yield "mad (4) r10.4<1>:f r21.4<2;1>:f r32.4<2;1>:f r43.4<1>:f"
    for types in product(("f", "hf"), repeat=4):
        yield "mad (8) r10.0<1>:{} r21.0<2;1>:{} r32.0<2;1>:{} r43.0<1>:{}".format(*types)
    yield "bfe (8) r10.0<1>:d r21.0<2;1>:d r32.1<0;0>:d r43.0<1>:d"


def _sends():
    for name in ("send", "sendc"):
        for function in (0x2, 0x3, 0x4, 0x5, 0x6, 0x7, 0x8, 0x9, 0xA, 0xB, 0xC, 0xD):
            yield f"{name} (8) r10 r21 {function:#x} 0x02106E01"
        yield f"(W&~f1.1) {name} (16|M16) r10:w r21:uq 0xC 0x082411FF"
        yield f"{name} (16) r10:f r21 0xC a0.0"
        yield f"{name} (8) r10 r21 0xA5C3000C 0x7FFFFFFF"
        yield f"(W) {name} (8) null r127 0x27 0x02000010 {{EOT}}"
    for name in ("sends", "sendsc"):
        yield f"(f0.1) {name} (16) null:w r21 r32 0x8C 0x04025E00"
        yield f"{name} (8) r10:d r21 null 0xC 0x02106E01"
        yield f"{name} (8) r10 r21 r32 0xA5C303CA 0x02106E01"
        yield f"{name} (8) r10 r21 r32 0x4C a0.0"
        yield f"{name} (8) r10 r21 r32 a0.2 a0.0"
        yield f"{name} (8) r10 r21 r32 a0.7 0x02106E01"
        yield f"{name} (8) null r120 r124 0x6C 0x02026E01 {{EOT}}"


def _branches():
    for target, other in (("TOP", "END"), ("END", "TOP")):
        for name in ("if", "if.b", "break", "cont", "halt", "goto", "goto.b", "brc"):
            yield f"(~f1.0) {name} (16|M16) {target} {other}"
            yield f"{name} (32) {target} {other}"
        for name in ("else", "else.b"):
            yield f"{name} (8) {target} {other}"
        for name in ("endif", "join", "while", "brd"):
            yield f"{name} (16) {target}"
        yield f"(f0.1.any16h) while (16) {target}"
        yield f"(W) jmpi {target}"
        yield f"(W&~f0.0.all8h) jmpi {target}"
        yield f"(f0.0) call (16) r10.2 {target}"
        yield f"calla (8) r10.0 {target}"
    yield "(W) jmpi r21.3"
    yield "brd (8) r21.1"
    yield "brc (8) r21.2 null"
    yield "call (8) r10.0 r21.1"
    yield "calla (8) r10.0 r21.1"
    yield "ret (16) r10.2"
    yield "(f1.0) ret (8) r125.0"


def _bare():
    yield from ("nop", "nop {Breakpoint}", "illegal", "wait n0.0<0;1,0>:ud")
    yield "(W) wait n0.1<0;1,0>:ud"


def _options():
    shared = ("Atomic", "Switch", "Breakpoint", "NoDDChk", "NoDDClr", "NoDDChk,NoDDClr")
    for option in (*shared, "AccWrEn"):
        yield f"add (8) {_ADD} {{{option}}}"
        yield f"mad (8) {_MAD} {{{option}}}"
    for option in ("Atomic", "Breakpoint", "NoSrcDepSet"):
        yield f"send (8) r10 r21 0xC 0x02106E01 {{{option}}}"
        yield f"sends (8) null r21 r32 0x4C 0x02026E01 {{{option}}}"
    for option in ("Switch", "Breakpoint"):
        yield f"if (8) END END {{{option}}}"
    yield f"add (8) {_ADD} {{Compacted}}"
    yield f"add (8) {_ADD} {{Breakpoint,Compacted}}"
    yield f"mad (16) {_MAD} {{Compacted}}"
    yield "math.sqt (8) r10.0<1>:f r21.0<8;8,1>:f {Compacted}"
    for value in (-4096, -1, 0, 4095):
        yield f"add (8) r10.0<1>:d r21.0<8;8,1>:d {value}:d {{Compacted}}"


GROUPS = {
    group.__name__.lstrip("_"): list(group())
    for group in (
        _arithmetic,
        _math,
        _channels,
        _regions,
        _types,
        _immediates,
        _architecture_registers,
        _indirect,
        _ternary,
        _sends,
        _branches,
        _bare,
        _options,
    )
}
