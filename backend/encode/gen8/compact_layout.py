"""The 64-bit compact form: which bits of the full word each of its fields stands for."""

from collections.abc import Sequence

from backend.encode.bitfield import BitRun
from backend.encode.compaction import CompactField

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
_GEN7_5_TYPES = (
    0x08001, 0x08020, 0x08021, 0x08061, 0x080BD, 0x082FD, 0x083A1, 0x083A5,
    0x083BD, 0x08421, 0x08C20, 0x08C21, 0x094A5, 0x09CA4, 0x09CA5, 0x0F3BD,
    0x0F79D, 0x0F7BC, 0x0F7BD, 0x0FFBC, 0x0020C, 0x0803D, 0x080A5, 0x08420,
    0x094A4, 0x09C84, 0x0A509, 0x0DFBD, 0x0FFBD, 0x0BDAC, 0x0A528, 0x0AD28,
)
_GEN11_TYPES = (
    0x040001, 0x040040, 0x040041, 0x0400C1, 0x040165, 0x040BE5, 0x040941, 0x040945,
    0x040965, 0x041041, 0x043040, 0x043041, 0x045145, 0x047144, 0x047145, 0x064965,
    0x065925, 0x065964, 0x065965, 0x067964, 0x00040C, 0x040065, 0x040145, 0x041040,
    0x045144, 0x047104, 0x049209, 0x06F965, 0x067965, 0x04F34C, 0x049248, 0x04B248,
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
_CONTROL_BITS: Sequence[BitRun] = [(33, 31), (23, 12), (10, 9), 34, 8]
_TYPE_BITS: Sequence[BitRun] = [(63, 61), (94, 89), (46, 35)]

_TERNARY = (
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


class CompactLayout:
    """The compact forms of one generation."""

    def __init__(
        self,
        control_bits: Sequence[BitRun],
        type_bits: Sequence[BitRun],
        types: Sequence[int],
        ternary: Sequence[CompactField] = (),
    ) -> None:
        self._type_index = CompactField("type index", [(17, 13)], type_bits, types)
        shared = (
            _OPCODE,
            CompactField("Breakpoint", [7], [30]),
            CompactField("control index", [(12, 8)], control_bits, _CONTROLS),
            self._type_index,
            CompactField("AccWrEn", [23], [28]),
            CompactField("condition or function", [(27, 24)], [(27, 24)]),
            CompactField("src0 region index", [(34, 30)], [(88, 77)], _REGIONS),
            CompactField("dst register", [(47, 40)], [(60, 53)]),
            CompactField("src0 register", [(55, 48)], [(76, 69)]),
        )
        subregisters = [(100, 96), (68, 64), (52, 48)]
        self.with_registers = (
            *shared,
            CompactField("subregister index", [(22, 18)], subregisters, _SUBREGISTERS),
            CompactField("src1 region index", [(39, 35)], [(120, 109)], _REGIONS),
            CompactField("src1 register", [(63, 56)], [(108, 101)]),
        )
        self.with_immediate = (
            *shared,
            CompactField("subregister index", [(22, 18)], subregisters[1:], _SUBREGISTERS),
            CompactField("13-bit immediate", [(39, 35), (63, 56)], [(127, 96)], signed=True),
        )
        self.ternary = ternary

    def opcode_and_files(self, compact_word: int) -> int:
        """The bits of the full word that decide among the forms."""
        return _OPCODE.expand(compact_word) | self._type_index.expand(compact_word)


def gen7_5_compaction() -> CompactLayout:
    return CompactLayout([(90, 89), 31, (23, 8)], [(63, 61), (46, 32)], _GEN7_5_TYPES)


def gen8_compaction() -> CompactLayout:
    """Gen9 has the same."""
    return CompactLayout(_CONTROL_BITS, _TYPE_BITS, _TYPES, _TERNARY)


def gen11_compaction() -> CompactLayout:
    return CompactLayout(_CONTROL_BITS, _TYPE_BITS, _GEN11_TYPES)
