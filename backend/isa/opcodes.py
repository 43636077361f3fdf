"""Gen9's opcodes and math functions."""

from enum import auto

from backend.base.enums import KeyEnum


class Form(KeyEnum):
    """How an instruction's operands are laid out."""

    BASIC = auto()  # a destination and one or two sources with regions
    TERNARY = auto()
    SEND = auto()
    BRANCH = auto()
    BARE = auto()  # no destination


class Opcode(KeyEnum):
    ILLEGAL = 0x00, Form.BARE, 0, "raises an exception; zero padding decodes as this"
    MOV = 0x01, Form.BASIC, 1, "copies src0, converting it to the type of dst"
    SEL = 0x02, Form.BASIC, 2, "picks src0 or src1, by the predicate or as a minimum or maximum"
    MOVI = 0x03, Form.BASIC, 1, "gathers elements of one register, indexed through a0"
    NOT = 0x04, Form.BASIC, 1, "dst = ~src0"
    AND = 0x05, Form.BASIC, 2, "dst = src0 & src1"
    OR = 0x06, Form.BASIC, 2, "dst = src0 | src1"
    XOR = 0x07, Form.BASIC, 2, "dst = src0 ^ src1"
    SHR = 0x08, Form.BASIC, 2, "shifts src0 right by src1, filling with zeros"
    SHL = 0x09, Form.BASIC, 2, "shifts src0 left by src1"
    SMOV = 0x0A, Form.BASIC, 2, "scatters elements of src0 within dst"
    ASR = 0x0C, Form.BASIC, 2, "shifts src0 right by src1, filling with its sign"
    CMP = 0x10, Form.BASIC, 2, "compares src0 with src1, into the flag and dst"
    CMPN = 0x11, Form.BASIC, 2, "compares like cmp, with the NaN handling of min and max"
    CSEL = 0x12, Form.TERNARY, 3, "dst = (src2 compared with 0) ? src0 : src1"
    BFREV = 0x17, Form.BASIC, 1, "reverses the bits of src0"
    BFE = 0x18, Form.TERNARY, 3, "extracts src0 bits of src2, from bit src1 up"
    BFI1 = 0x19, Form.BASIC, 2, "makes a mask of src0 bits, from bit src1 up"
    BFI2 = 0x1A, Form.TERNARY, 3, "inserts src1 into src2, under the mask src0"
    JMPI = 0x20, Form.BRANCH, 0, "jumps with the whole thread, leaving the mask alone"
    BRD = 0x21, Form.BRANCH, 0, "branches, letting channels diverge"
    IF = 0x22, Form.BRANCH, 0, "parks the channels that fail the predicate"
    BRC = 0x23, Form.BRANCH, 0, "branches, keeping channels converged"
    ELSE = 0x24, Form.BRANCH, 0, "parks the running channels and wakes those that if parked"
    ENDIF = 0x25, Form.BRANCH, 0, "wakes the channels that if or else parked"
    WHILE = 0x27, Form.BRANCH, 0, "loops with the channels that pass, and parks the rest"
    BREAK = 0x28, Form.BRANCH, 0, "parks channels until the loop ends"
    CONT = 0x29, Form.BRANCH, 0, "parks channels until the loop's next round"
    HALT = 0x2A, Form.BRANCH, 0, "parks channels until the end of the program"
    CALLA = 0x2B, Form.BRANCH, 0, "calls an absolute address"
    CALL = 0x2C, Form.BRANCH, 0, "calls a subroutine, saving the return point in dst"
    RET = 0x2D, Form.BRANCH, 1, "returns to the point saved in src0"
    GOTO = 0x2E, Form.BRANCH, 0, "sends the channels that fail to a label; with .b, those that pass"
    JOIN = 0x2F, Form.BRANCH, 0, "wakes the channels that wait here"
    WAIT = 0x30, Form.BARE, 1, "blocks the thread until a notification arrives"
    SEND = 0x31, Form.SEND, 1, "sends a message to a shared function"
    SENDC = 0x32, Form.SEND, 1, "sends a message once earlier threads are done"
    SENDS = 0x33, Form.SEND, 2, "sends a message made of two payloads"
    SENDSC = 0x34, Form.SEND, 2, "sends two payloads once earlier threads are done"
    MATH = 0x38, Form.BASIC, 2, "runs a function of the extended math unit"
    ADD = 0x40, Form.BASIC, 2, "dst = src0 + src1"
    MUL = 0x41, Form.BASIC, 2, "dst = src0 * src1"
    AVG = 0x42, Form.BASIC, 2, "dst = (src0 + src1 + 1) >> 1"
    FRC = 0x43, Form.BASIC, 1, "dst = src0 - floor(src0)"
    RNDU = 0x44, Form.BASIC, 1, "rounds src0 up"
    RNDD = 0x45, Form.BASIC, 1, "rounds src0 down"
    RNDE = 0x46, Form.BASIC, 1, "rounds src0 to the nearest integer, ties to even"
    RNDZ = 0x47, Form.BASIC, 1, "rounds src0 toward zero"
    MAC = 0x48, Form.BASIC, 2, "dst = acc0 + src0 * src1"
    MACH = 0x49, Form.BASIC, 2, "dst = the high 32 bits of src0 * src1"
    LZD = 0x4A, Form.BASIC, 1, "counts the leading zeros of src0"
    FBH = 0x4B, Form.BASIC, 1, "finds the first significant bit of src0, from the top"
    FBL = 0x4C, Form.BASIC, 1, "finds the lowest set bit of src0"
    CBIT = 0x4D, Form.BASIC, 1, "counts the set bits of src0"
    ADDC = 0x4E, Form.BASIC, 2, "dst = src0 + src1, with the carry in acc0"
    SUBB = 0x4F, Form.BASIC, 2, "dst = src0 - src1, with the borrow in acc0"
    SAD2 = 0x50, Form.BASIC, 2, "sums the absolute differences of two channels"
    SADA2 = 0x51, Form.BASIC, 2, "sums the absolute differences of two channels, and acc0"
    DP4 = 0x54, Form.BASIC, 2, "takes the dot product of four channels"
    DPH = 0x55, Form.BASIC, 2, "takes the dot product of four channels, with src0's last as 1"
    DP3 = 0x56, Form.BASIC, 2, "takes the dot product of three channels"
    DP2 = 0x57, Form.BASIC, 2, "takes the dot product of two channels"
    LINE = 0x59, Form.BASIC, 2, "dst = src0.0 * src1 + src0.3"
    PLN = 0x5A, Form.BASIC, 2, "evaluates the plane equation in src0 at the points in src1"
    MAD = 0x5B, Form.TERNARY, 3, "dst = src0 + src1 * src2, rounded once"
    LRP = 0x5C, Form.TERNARY, 3, "dst = src0 * src1 + (1 - src0) * src2"
    MADM = 0x5D, Form.TERNARY, 3, "a mad with extra precision, for division and square roots"
    NOP = 0x7E, Form.BARE, 0, "does nothing"

    def __init__(self, number: int, form: Form, source_count: int, summary: str) -> None:
        self.number = number
        self.form = form
        self.source_count = source_count  # for math, the function decides
        self.summary = summary
        self.mnemonic = self.name.lower()


class MathFunction(KeyEnum):
    INV = 1, 1, "dst = 1 / src0"
    LOG = 2, 1, "dst = log2(src0)"
    EXP = 3, 1, "dst = 2 ** src0"
    SQT = 4, 1, "dst = sqrt(src0)"
    RSQT = 5, 1, "dst = 1 / sqrt(src0)"
    SIN = 6, 1, "dst = sin(src0)"
    COS = 7, 1, "dst = cos(src0)"
    FDIV = 9, 2, "dst = src0 / src1, not correctly rounded"
    POW = 10, 2, "dst = abs(src0) ** src1"
    IDIV = 11, 2, "divides integers, giving the quotient and then the remainder"
    IQOT = 12, 2, "dst = src0 / src1, truncated"
    IREM = 13, 2, "dst = src0 % src1, with the sign of src0"
    INVM = 14, 2, "starts an exact division"
    RSQTM = 15, 1, "starts an exact square root"

    def __init__(self, number: int, source_count: int, summary: str) -> None:
        self.number = number
        self.source_count = source_count
        self.summary = summary
        self.mnemonic = self.name.lower()


# On these a negated source means bitwise NOT, and prints as `~`.
LOGIC_OPCODES = frozenset({Opcode.NOT, Opcode.AND, Opcode.OR, Opcode.XOR})

# These name a second target, the UIP, after the JIP.
TWO_TARGET_OPCODES = frozenset(
    {Opcode.IF, Opcode.ELSE, Opcode.BREAK, Opcode.CONT, Opcode.HALT, Opcode.GOTO, Opcode.BRC}
)
CALL_OPCODES = frozenset({Opcode.CALL, Opcode.CALLA})  # the only branches with a destination
REGISTER_TARGET_OPCODES = CALL_OPCODES | {Opcode.JMPI, Opcode.BRD, Opcode.BRC, Opcode.RET}
SPLIT_SEND_OPCODES = frozenset({Opcode.SENDS, Opcode.SENDSC})

# Their operands, like those of madm, name a macro register in place of a region.
MACRO_FUNCTIONS = frozenset({MathFunction.INVM, MathFunction.RSQTM})
