"""The 64-bit compact form: which bits of the full word each of its fields stands for."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from backend.encode.bitfield import BitRun, UndecodableError
from backend.encode.compaction import CompactField
from backend.encode.gen12 import compact_tables as tables
from backend.encode.gen12.layout import Gen12Layout
from backend.isa.opcodes import Form, Opcode
from backend.isa.types import Type

Fields = tuple[CompactField, ...]


class CompactForms(NamedTuple):
    """The fields of each form. The operands' kinds, which `type_index` holds, pick among some."""

    type_index: CompactField
    one_source: Fields
    two_sources: Fields
    src0_immediate: Fields  # these two lack the immediate itself, which depends on its type
    src1_immediate: Fields
    ternary: Fields
    matrix: Fields


_TYPE_BITS: list[BitRun] = [98, (91, 88), 66, (50, 46), (43, 35)]
_SUBREGISTER_BITS: list[BitRun] = [(119, 115), (103, 99), (71, 67), (55, 51)]
_TERNARY_SOURCE_BITS: list[BitRun] = [(114, 112), (98, 96), 91, (87, 83), (66, 64), (47, 43), 35]
_OPCODE = CompactField("opcode", [(6, 0)], [(6, 0)])
_BREAKPOINT = CompactField("Breakpoint", [7], [30])
_SRC0 = CompactField("src0 register", [(47, 40)], [(79, 72)])
_SRC1 = CompactField("src1 register", [(63, 56)], [(111, 104)])
_SRC2 = CompactField("src2 register", [(55, 48)], [(127, 120)])


def _narrow_forms(
    src0_regions: Sequence[int],
    src1_regions: Sequence[int],
    ternary_control: CompactField,
    ternary_sources: Sequence[int],
) -> CompactForms:
    """Those of Xe-LP and Xe-HPG. Where a form lacks an operand, a table's high bits are unused."""

    def types(native: Sequence[BitRun]) -> CompactField:
        return CompactField("type index", [(34, 30)], native, tables.TYPES)

    def subregisters(operands: int) -> CompactField:
        native = _SUBREGISTER_BITS[-operands:]
        return CompactField("subregister index", [(39, 35)], native, tables.SUBREGISTERS)

    head = (
        _OPCODE,
        _BREAKPOINT,
        CompactField("scoreboard", [(15, 8)], [(15, 8)]),
        CompactField("dst register", [(23, 16)], [(63, 56)]),
    )
    shared = (
        *head,
        CompactField("control index", [(28, 24)], [(95, 92), (34, 31), (28, 16)], tables.CONTROLS),
        CompactField("src0 region index", [(51, 48)], [(87, 80), (65, 64), (45, 44)], src0_regions),
    )
    src1_region = CompactField(
        "src1 region index", [(55, 52)], [(121, 112), (97, 96)], src1_regions
    )
    type_index = types(_TYPE_BITS)
    ternary = (
        *head,
        ternary_control,
        CompactField("source index", [(34, 30)], _TERNARY_SOURCE_BITS, ternary_sources),
        CompactField(
            "subregister index", [(39, 35)], _SUBREGISTER_BITS, tables.TERNARY_SUBREGISTERS
        ),
        _SRC0,
        _SRC1,
        _SRC2,
    )
    return CompactForms(
        type_index,
        one_source=(*shared, type_index, subregisters(2), _SRC0, src1_region),
        two_sources=(*shared, type_index, subregisters(3), _SRC0, src1_region, _SRC1),
        src0_immediate=(*shared, types(_TYPE_BITS[1:]), subregisters(1)),
        src1_immediate=(*shared, types(_TYPE_BITS[1:]), subregisters(2), _SRC0),
        ternary=ternary,
        matrix=ternary,
    )


def _ternary_control_bits(dst_bits: Sequence[BitRun], header: Sequence[BitRun]) -> list[BitRun]:
    return [(95, 92), (90, 88), (82, 80), *dst_bits, (42, 36), *header]


def lp_forms() -> CompactForms:
    native = _ternary_control_bits([50, 48], [(34, 31), (28, 16)])
    control = CompactField("control index", [(28, 24)], native, tables.LP_TERNARY_CONTROLS)
    return _narrow_forms(
        tables.LP_SRC0_REGIONS, tables.LP_SRC1_REGIONS, control, tables.LP_TERNARY_SOURCES
    )


def hpg_forms() -> CompactForms:
    native = _ternary_control_bits([(50, 48)], [(34, 31), (28, 16)])
    control = CompactField("control index", [(28, 24)], native, tables.HPG_TERNARY_CONTROLS)
    return _narrow_forms(
        tables.HPG_SRC0_REGIONS, tables.HPG_SRC1_REGIONS, control, tables.HPG_TERNARY_SOURCES
    )


def xe2_forms() -> CompactForms:
    header: list[BitRun] = [34, (32, 31), (28, 18)]
    split_index: list[BitRun] = [(31, 30), (28, 26)]  # around the bit that says "compacted"
    head = (
        _OPCODE,
        _BREAKPOINT,
        CompactField("scoreboard", [(17, 8)], [(17, 8)]),
        CompactField("dst register", [(39, 32)], [(63, 56)]),
    )

    def ternary(controls: Sequence[int], sources: Sequence[int]) -> Fields:
        native = _ternary_control_bits([(50, 48)], header)
        return (
            *head,
            CompactField("control index", [(21, 18)], native, controls),
            CompactField("source index", [(25, 22)], _TERNARY_SOURCE_BITS, sources),
            CompactField(
                "subregister index", split_index, _SUBREGISTER_BITS, tables.XE2_TERNARY_SUBREGISTERS
            ),
            _SRC0,
            _SRC1,
            _SRC2,
        )

    shared = (
        *head,
        CompactField("control index", [(22, 18)], [(95, 92), *header], tables.XE2_CONTROLS),
        CompactField(
            "src0 region index", [(25, 23)], [(86, 80), (65, 64), (45, 44)], tables.XE2_SRC0_REGIONS
        ),
        CompactField(
            "subregister index", [(51, 48)], [87, (71, 67), (55, 51), 33], tables.XE2_SUBREGISTERS
        ),
    )
    type_index = CompactField("type index", split_index, _TYPE_BITS, tables.XE2_TYPES)
    beside_immediate = CompactField("type index", split_index, _TYPE_BITS[1:], tables.XE2_TYPES)
    src1_bits: list[BitRun] = [(121, 120), (118, 112), (103, 99), (97, 96)]
    src1_region = CompactField("src1 region index", [(55, 52)], src1_bits, tables.XE2_SRC1_REGIONS)
    return CompactForms(
        type_index,
        one_source=(*shared, type_index, _SRC0, src1_region),
        two_sources=(*shared, type_index, _SRC0, src1_region, _SRC1),
        src0_immediate=(*shared, beside_immediate),
        src1_immediate=(*shared, beside_immediate, _SRC0),
        ternary=ternary(tables.XE2_TERNARY_CONTROLS, tables.XE2_TERNARY_SOURCES),
        matrix=ternary(tables.XE2_MATRIX_CONTROLS, tables.XE2_MATRIX_SOURCES),
    )


class _CompactImmediate(CompactField):
    """Twelve bits: the top of a float, or the bottom of an integer. A word fills both halves."""

    def __init__(self, type: Type) -> None:
        is_scalar = not type.is_vector
        signed = type.is_signed and is_scalar
        super().__init__("12-bit immediate", [(63, 52)], [(127, 96)], signed=signed)
        self._width = type.bits if is_scalar else 32
        self._shift = self._width - self.compact.width if type.is_float and is_scalar else 0

    def expand(self, compact_word: int) -> int:
        value = (self.compact.read(compact_word) << self._shift) % (1 << self._width)
        return self.native.scatter(value << 16 | value if self._width == 16 else value)

    def compress(self, word: int) -> int | None:
        bits = self.compact.scatter(self.native.gather(word) >> self._shift)
        return bits if self.expand(bits) == word & self.native.mask else None


@cache
def _with_immediate(fields: Fields, type: Type) -> Fields:
    return () if type.size == 8 else (*fields, _CompactImmediate(type))


_NEVER_COMPACT = (Opcode.MATH, Opcode.MADM)


def fields_for(word: int, layout: Gen12Layout, forms: CompactForms) -> Fields:
    """The opcode and the last source's kind decide. Empty if there is no compact form."""
    opcode = layout.opcode.read(word)
    if opcode in _NEVER_COMPACT:
        return ()
    if opcode.form is Form.TERNARY:
        return forms.ternary
    if opcode.form is Form.MATRIX:
        return forms.matrix
    if opcode.form is not Form.BASIC and opcode is not Opcode.SYNC:
        return ()
    has_two = layout.target.source_count(opcode) == 2
    last = layout.sources[has_two]
    if not last.is_immediate.read(word):
        return forms.two_sources if has_two else forms.one_source
    fields = forms.src1_immediate if has_two else forms.src0_immediate
    return _with_immediate(fields, last.immediate_type.read(word))


def fields_of(compact_word: int, layout: Gen12Layout, forms: CompactForms) -> Fields:
    word = _OPCODE.expand(compact_word) | forms.type_index.expand(compact_word)
    if fields := fields_for(word, layout, forms):
        return fields
    raise UndecodableError(f"{layout.opcode.read(word).mnemonic} has no compact form")
