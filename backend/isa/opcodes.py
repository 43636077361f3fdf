"""Opcodes and math functions. Their numbers belong to each encoding, in backend/encode."""

from enum import auto

from backend.base.enums import KeyEnum

_FINISHED_PRODUCT = "acc0 + src0 * (src1 & ~0xFFFF), which ends a product that mul began in acc0"


class Form(KeyEnum):
    """How an instruction's operands are laid out."""

    BASIC = auto()  # a destination and one or two sources with regions
    TERNARY = auto()
    MATRIX = auto()  # three sources, each a run of whole registers
    SEND = auto()
    BRANCH = auto()
    BARE = auto()  # no destination


class Opcode(KeyEnum):
    ILLEGAL = Form.BARE, 0, "raises an exception; zero padding decodes as this"
    MOV = Form.BASIC, 1, "copies src0, converting it to the type of dst"
    SEL = Form.BASIC, 2, "picks src0 or src1, by the predicate or as a minimum or maximum"
    MOVI = Form.BASIC, 1, "gathers elements of one register, indexed through a0"
    NOT = Form.BASIC, 1, "dst = ~src0"
    AND = Form.BASIC, 2, "dst = src0 & src1"
    OR = Form.BASIC, 2, "dst = src0 | src1"
    XOR = Form.BASIC, 2, "dst = src0 ^ src1"
    SHR = Form.BASIC, 2, "shifts src0 right by src1, filling with zeros"
    SHL = Form.BASIC, 2, "shifts src0 left by src1"
    SMOV = Form.BASIC, 2, "scatters elements of src0 within dst"
    ASR = Form.BASIC, 2, "shifts src0 right by src1, filling with its sign"
    CMP = Form.BASIC, 2, "compares src0 with src1, into the flag and dst"
    CMPN = Form.BASIC, 2, "compares like cmp, with the NaN handling of min and max"
    CSEL = Form.TERNARY, 3, "dst = (src2 compared with 0) ? src0 : src1"
    BFREV = Form.BASIC, 1, "reverses the bits of src0"
    BFE = Form.TERNARY, 3, "extracts src0 bits of src2, from bit src1 up"
    BFI1 = Form.BASIC, 2, "makes a mask of src0 bits, from bit src1 up"
    BFI2 = Form.TERNARY, 3, "inserts src1 into src2, under the mask src0"
    JMPI = Form.BRANCH, 0, "jumps with the whole thread, leaving the mask alone"
    BRD = Form.BRANCH, 0, "branches, letting lanes diverge"
    IF = Form.BRANCH, 0, "parks the lanes that fail the predicate"
    BRC = Form.BRANCH, 0, "branches, keeping lanes converged"
    ELSE = Form.BRANCH, 0, "parks the running lanes and wakes those that if parked"
    ENDIF = Form.BRANCH, 0, "wakes the lanes that if or else parked"
    WHILE = Form.BRANCH, 0, "loops with the lanes that pass, and parks the rest"
    BREAK = Form.BRANCH, 0, "parks lanes until the loop ends"
    CONT = Form.BRANCH, 0, "parks lanes until the loop's next round"
    HALT = Form.BRANCH, 0, "parks lanes until the end of the program"
    CALLA = Form.BRANCH, 0, "calls an absolute address"
    CALL = Form.BRANCH, 0, "calls a subroutine, saving the return point in dst"
    RET = Form.BRANCH, 1, "returns to the point saved in src0"
    GOTO = Form.BRANCH, 0, "sends the lanes that pass to a label"
    JOIN = Form.BRANCH, 0, "wakes the lanes that wait here"
    WAIT = Form.BARE, 1, "blocks the thread until a notification arrives"
    SEND = Form.SEND, 1, "sends a message to a shared function"
    SENDC = Form.SEND, 1, "sends a message once earlier threads are done"
    SENDS = Form.SEND, 2, "sends a message made of two payloads"
    SENDSC = Form.SEND, 2, "sends two payloads once earlier threads are done"
    MATH = Form.BASIC, 2, "runs a function of the extended math unit"
    ADD = Form.BASIC, 2, "dst = src0 + src1"
    MUL = Form.BASIC, 2, "dst = src0 * src1"
    AVG = Form.BASIC, 2, "dst = (src0 + src1 + 1) >> 1"
    FRC = Form.BASIC, 1, "dst = src0 - floor(src0)"
    RNDU = Form.BASIC, 1, "rounds src0 up"
    RNDD = Form.BASIC, 1, "rounds src0 down"
    RNDE = Form.BASIC, 1, "rounds src0 to the nearest integer, ties to even"
    RNDZ = Form.BASIC, 1, "rounds src0 toward zero"
    MAC = Form.BASIC, 2, "dst = acc0 + src0 * src1"
    MACH = Form.BASIC, 2, f"dst = the high 32 bits of {_FINISHED_PRODUCT}"
    LZD = Form.BASIC, 1, "counts the leading zeros of src0"
    FBH = Form.BASIC, 1, "finds the first significant bit of src0, from the top"
    FBL = Form.BASIC, 1, "finds the lowest set bit of src0"
    CBIT = Form.BASIC, 1, "counts the set bits of src0"
    ADDC = Form.BASIC, 2, "dst = src0 + src1, and acc0 gets the carry"
    SUBB = Form.BASIC, 2, "dst = src0 - src1, and acc0 gets the borrow"
    SAD2 = Form.BASIC, 2, "sums the absolute differences of two lanes"
    SADA2 = Form.BASIC, 2, "dst = acc0 + the absolute differences of src0 and src1 in two lanes"
    DP4 = Form.BASIC, 2, "takes the dot product of four lanes"
    DPH = Form.BASIC, 2, "takes the dot product of four lanes, with src0's last as 1"
    DP3 = Form.BASIC, 2, "takes the dot product of three lanes"
    DP2 = Form.BASIC, 2, "takes the dot product of two lanes"
    LINE = Form.BASIC, 2, "dst = src0.0 * src1 + src0.3"
    PLN = Form.BASIC, 2, "evaluates the plane equation in src0 at the points in src1"
    MAD = Form.TERNARY, 3, "dst = src0 + src1 * src2, rounded once"
    LRP = Form.TERNARY, 3, "dst = src0 * src1 + (1 - src0) * src2"
    MADM = Form.TERNARY, 3, "dst = src0 + src1 * src2, with extra bits in the .mme registers"
    NOP = Form.BARE, 0, "does nothing"
    F16TO32 = Form.BASIC, 1, "converts the half float in a word to a float"
    F32TO16 = Form.BASIC, 1, "converts a float to a half float, which it leaves in a word"
    ROL = Form.BASIC, 2, "rotates src0 left by src1"
    ROR = Form.BASIC, 2, "rotates src0 right by src1"
    SYNC = Form.BARE, 1, "waits for tokens or for a barrier, and computes nothing"
    DP4A = Form.TERNARY, 3, "dst = src0 + the dot product of the four bytes of src1 and of src2"
    ADD3 = Form.TERNARY, 3, "dst = src0 + src1 + src2"
    BFN = Form.TERNARY, 3, "computes any bitwise function of three sources, from its truth table"
    DPAS = Form.MATRIX, 3, "dst = src0 + the matrix product of src2 and src1"
    DPASW = Form.MATRIX, 3, "a dpas in which two fused threads each give half of src2"
    MACL = Form.BASIC, 2, f"dst = the low 32 bits of {_FINISHED_PRODUCT}"
    SRND = Form.BASIC, 2, "rounds src0 to a narrower float, by the random bits in src1"

    def __init__(self, form: Form, source_count: int, summary: str) -> None:
        self.form = form
        self.source_count = source_count  # for math, the function decides
        self.summary = summary
        self.mnemonic = self.name.lower()


class MathFunction(KeyEnum):
    INV = 1, "dst = 1 / src0"
    LOG = 1, "dst = log2(src0)"
    EXP = 1, "dst = 2 ** src0"
    SQT = 1, "dst = sqrt(src0)"
    RSQT = 1, "dst = 1 / sqrt(src0)"
    SIN = 1, "dst = sin(src0)"
    COS = 1, "dst = cos(src0)"
    FDIV = 2, "dst = src0 / src1, not correctly rounded"
    POW = 2, "dst = abs(src0) ** src1"
    IDIV = 2, "divides integers, giving the quotient and then the remainder"
    IQOT = 2, "dst = src0 / src1, truncated"
    IREM = 2, "dst = src0 % src1, with the sign of src0"
    INVM = 2, "starts an exact division"
    RSQTM = 1, "starts an exact square root"

    def __init__(self, source_count: int, summary: str) -> None:
        self.source_count = source_count
        self.summary = summary
        self.mnemonic = self.name.lower()


class SyncFunction(KeyEnum):
    NOP = "only waits for what its annotation names"
    ALLRD = "waits until the holders of a set of tokens have read their sources"
    ALLWR = "waits until the holders of a set of tokens have finished"
    FLUSH = "waits for a flush of the instruction cache"
    FENCE = "waits for a fence"
    BAR = "waits until the whole work-group has reached the barrier"
    HOST = "waits for a notification from the host"

    def __init__(self, summary: str) -> None:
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
SPLIT_SEND_OPCODES = frozenset({Opcode.SENDS, Opcode.SENDSC})  # from Xe on, every send is split
TOKEN_SET_FUNCTIONS = frozenset({SyncFunction.ALLRD, SyncFunction.ALLWR})

# These use acc0 without naming it.
READING_ACCUMULATOR = frozenset({Opcode.MAC, Opcode.MACH, Opcode.MACL, Opcode.SADA2})
CARRYING = frozenset({Opcode.ADDC, Opcode.SUBB})
# Their operands, like those of madm, name a macro register in place of a region.
MACRO_FUNCTIONS = frozenset({MathFunction.INVM, MathFunction.RSQTM})
