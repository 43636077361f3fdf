"""GBE IR's opcodes. They are Beignet's, with PHI, MIN and MAX added."""

from enum import auto

from backend.base.enums import KeyEnum


class Opcode(KeyEnum):
    MOV = auto()
    ABS = auto()
    SQR = auto()  # square root
    RSQ = auto()
    RCP = auto()
    SIN = auto()
    COS = auto()
    LOG = auto()  # base 2, like EXP
    EXP = auto()
    RNDD = auto()
    RNDE = auto()
    RNDU = auto()
    RNDZ = auto()
    BFREV = auto()
    CBIT = auto()
    FBL = auto()
    LZD = auto()

    ADD = auto()
    SUB = auto()
    MUL = auto()
    DIV = auto()
    REM = auto()
    POW = auto()
    MIN = auto()  # of floats: a NaN gives the other source
    MAX = auto()
    ADDSAT = auto()
    SUBSAT = auto()
    MUL_HI = auto()
    SHL = auto()  # a count at or past the type's width gives any value
    SHR = auto()
    ASR = auto()
    AND = auto()
    OR = auto()
    XOR = auto()

    EQ = auto()  # with a NaN, only NE is true
    NE = auto()
    LT = auto()
    LE = auto()
    GT = auto()
    GE = auto()

    SEL = auto()  # condition, if true, if false
    MAD = auto()  # a * b + c, rounded once
    CVT = auto()
    SAT_CVT = auto()  # clamps to an integer type's range, or to [0, 1]; a NaN gives 0
    BITCAST = auto()  # splits one register into several, or joins several; low part first
    LOADI = auto()  # the address of a segment
    SIMD_ID = auto()
    SIMD_SIZE = auto()

    SIMD_SHUFFLE = auto()  # a dword, and the lane to read it from, which wraps at the SIMD width
    REDUCE_ADD = auto()  # over all lanes that are running
    REDUCE_MIN = auto()
    REDUCE_MAX = auto()
    SCAN_ADD = auto()  # over those up to this one
    SCAN_MIN = auto()
    SCAN_MAX = auto()
    PRESCAN_ADD = auto()  # over those before this one
    PRESCAN_MIN = auto()
    PRESCAN_MAX = auto()

    LOAD = auto()
    STORE = auto()
    ATOMIC = auto()
    SYNC = auto()

    # The sources of these are an image's coordinates, and then any data.
    SAMPLE = auto()  # at float coordinates; its results are the first of R, G, B and A
    TEXEL_LOAD = auto()  # outside the image, the border colour
    TEXEL_STORE = auto()
    MEDIA_LOAD = auto()  # x counts bytes; each result is a row, of which each lane gets an element
    MEDIA_STORE = auto()

    PHI = auto()
    BRA = auto()
    RET = auto()


def _opcodes(names: str) -> frozenset[Opcode]:
    return frozenset(Opcode[name] for name in names.split())


UNARY = _opcodes("MOV ABS SQR RSQ RCP SIN COS LOG EXP RNDD RNDE RNDU RNDZ BFREV CBIT FBL LZD")
BINARY = _opcodes("ADD SUB MUL DIV REM POW MIN MAX ADDSAT SUBSAT MUL_HI SHL SHR ASR AND OR XOR")
COMPARISONS = _opcodes("EQ NE LT LE GT GE")
COMMUTATIVE = _opcodes("ADD MUL MIN MAX ADDSAT MUL_HI AND OR XOR EQ NE")
LOGIC = _opcodes("AND OR XOR")
BIT_COUNTS = _opcodes("BFREV CBIT FBL LZD")
INTEGER_ONLY = BIT_COUNTS | _opcodes("REM ADDSAT SUBSAT MUL_HI SHL SHR ASR")
FLOAT_ONLY = _opcodes("SQR RSQ RCP SIN COS LOG EXP POW RNDD RNDE RNDU RNDZ MAD")
ON_BOOLS = LOGIC | _opcodes("MOV SEL PHI BRA RET SYNC")
REDUCTIONS = _opcodes("REDUCE_ADD REDUCE_MIN REDUCE_MAX")
SCANS = _opcodes("SCAN_ADD SCAN_MIN SCAN_MAX")
PRESCANS = _opcodes("PRESCAN_ADD PRESCAN_MIN PRESCAN_MAX")
ACROSS_LANES = REDUCTIONS | SCANS | PRESCANS | {Opcode.SIMD_SHUFFLE}
ACCESSES = _opcodes("LOAD STORE ATOMIC")
IMAGE_READS = _opcodes("SAMPLE TEXEL_LOAD MEDIA_LOAD")
IMAGE_WRITES = _opcodes("TEXEL_STORE MEDIA_STORE")
MEDIA_BLOCKS = _opcodes("MEDIA_LOAD MEDIA_STORE")
TERMINATORS = _opcodes("BRA RET")
EFFECTS = _opcodes("STORE ATOMIC SYNC") | IMAGE_WRITES | TERMINATORS

# The comparison that gives the same result with its sources exchanged.
MIRRORED = {
    Opcode.EQ: Opcode.EQ,
    Opcode.NE: Opcode.NE,
    Opcode.LT: Opcode.GT,
    Opcode.LE: Opcode.GE,
    Opcode.GT: Opcode.LT,
    Opcode.GE: Opcode.LE,
}
