"""The 64-bit compact form: which bits of the full word each of its fields stands for."""

from backend.encode.compaction import CompactField
from backend.encode.gen8 import layout
from backend.encode.numbering import File
from backend.isa.opcodes import Form

# The hardware's tables.
# fmt: off
_CONTROLS = (
    0x00002, 0x04000, 0x04001, 0x04002, 0x04003, 0x04004, 0x04005, 0x04007,
    0x04008, 0x04009, 0x0400D, 0x06000, 0x06001, 0x06002, 0x06003, 0x06004,
    0x06005, 0x06007, 0x06009, 0x0600D, 0x06010, 0x06100, 0x08000, 0x08002,
    0x08004, 0x08100, 0x16000, 0x16010, 0x18000, 0x18100, 0x28000, 0x28100,
)
_TYPES = (
    0x040001, 0x040040, 0x040041, 0x0400C1, 0x04015D, 0x0405DD, 0x040741, 0x040745,
    0x04075D, 0x041041, 0x043040, 0x043041, 0x045145, 0x047144, 0x047145, 0x05C75D,
    0x05D71D, 0x05D75C, 0x05D75D, 0x05F75C, 0x00040C, 0x04005D, 0x040145, 0x041040,
    0x045144, 0x047104, 0x049209, 0x05775D, 0x05F75D, 0x04F34C, 0x049248, 0x04B248,
)
_SUBREGISTERS = (
    0x0000, 0x0001, 0x0008, 0x000F, 0x0010, 0x0080, 0x0100, 0x0180,
    0x0200, 0x0210, 0x0280, 0x1000, 0x1001, 0x1081, 0x1082, 0x1083,
    0x1084, 0x1087, 0x1088, 0x108E, 0x108F, 0x1180, 0x11E8, 0x2000,
    0x2180, 0x3000, 0x3C87, 0x4000, 0x5000, 0x6000, 0x7000, 0x701C,
)
_REGIONS = (
    0x000, 0x002, 0x010, 0x012, 0x018, 0x020, 0x028, 0x048,
    0x050, 0x070, 0x078, 0x300, 0x302, 0x308, 0x310, 0x312,
    0x320, 0x328, 0x338, 0x340, 0x342, 0x348, 0x350, 0x360,
    0x368, 0x370, 0x371, 0x378, 0x468, 0x469, 0x46A, 0x588,
)
_TERNARY_CONTROLS = (
    0x806001, 0x006001, 0x008001, 0x008021,
)
_TERNARY_SOURCES = (
    0x7272720F000, 0x7272720F002, 0x7272720F008, 0x7272720F020,
)
# fmt: on

_OPCODE = CompactField("opcode", [(6, 0)], [(6, 0)])
_TYPE_INDEX = CompactField("type index", [(17, 13)], [(63, 61), (94, 89), (46, 35)], _TYPES)
_SHARED_FIELDS = (
    _OPCODE,
    CompactField("Breakpoint", [7], [30]),
    CompactField("control index", [(12, 8)], [(33, 31), (23, 12), (10, 9), 34, 8], _CONTROLS),
    _TYPE_INDEX,
    CompactField("AccWrEn", [23], [28]),
    CompactField("condition or function", [(27, 24)], [(27, 24)]),
    CompactField("src0 region index", [(34, 30)], [(88, 77)], _REGIONS),
    CompactField("dst register", [(47, 40)], [(60, 53)]),
    CompactField("src0 register", [(55, 48)], [(76, 69)]),
)
WITH_REGISTERS = (
    *_SHARED_FIELDS,
    CompactField("subregister index", [(22, 18)], [(100, 96), (68, 64), (52, 48)], _SUBREGISTERS),
    CompactField("src1 region index", [(39, 35)], [(120, 109)], _REGIONS),
    CompactField("src1 register", [(63, 56)], [(108, 101)]),
)
WITH_IMMEDIATE = (
    *_SHARED_FIELDS,
    CompactField("subregister index", [(22, 18)], [(68, 64), (52, 48)], _SUBREGISTERS),
    CompactField("13-bit immediate", [(39, 35), (63, 56)], [(127, 96)], signed=True),
)
TERNARY = (
    _OPCODE,
    CompactField("control index", [(9, 8)], [(34, 32), (28, 8)], _TERNARY_CONTROLS),
    CompactField(
        "source index", [(11, 10)], [(114, 107), (93, 86), (72, 65), (55, 37)], _TERNARY_SOURCES
    ),
    CompactField("dst register", [(18, 12)], [(62, 56)]),
    CompactField("src0 replicate", [28], [64]),
    CompactField("Breakpoint", [30], [30]),
    CompactField("saturate", [31], [31]),
    CompactField("src1 replicate", [32], [85]),
    CompactField("src2 replicate", [33], [106]),
    CompactField("src0 subregister", [(36, 34)], [(75, 73)]),
    CompactField("src1 subregister", [(39, 37)], [(96, 94)]),
    CompactField("src2 subregister", [(42, 40)], [(117, 115)]),
    CompactField("src0 register", [(49, 43)], [(82, 76)]),
    CompactField("src1 register", [(56, 50)], [(103, 97)]),
    CompactField("src2 register", [(63, 57)], [(124, 118)]),
)
_IMMEDIATE_FILES = [source.file.place(File.IMMEDIATE) for source in layout.SOURCES]


def fields_for(word: int) -> tuple[CompactField, ...]:
    """The opcode and the sources' files decide."""
    if layout.OPCODE.read(word).form is Form.TERNARY:
        return TERNARY
    has_immediate = any(word & bits == bits for bits in _IMMEDIATE_FILES)
    return WITH_IMMEDIATE if has_immediate else WITH_REGISTERS


def fields_of(compact_word: int) -> tuple[CompactField, ...]:
    return fields_for(_OPCODE.expand(compact_word) | _TYPE_INDEX.expand(compact_word))
