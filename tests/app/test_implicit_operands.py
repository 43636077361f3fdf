"""What is said of an instruction that uses acc0 without naming it."""

import pytest

from backend.isa.opcodes import CARRYING, READING_ACCUMULATOR, Opcode
from backend.isa.targets import GEN9, TARGETS, XE2
from gbetui.model.reference.instructions import opcode_topic
from gbetui.views.inspectors.regions import regions_sheet
from tests.app.test_waits import explored, words

USES = [
    pytest.param(opcode, target, id=f"{opcode.mnemonic}-{target.name}")
    for target in TARGETS.values()
    for opcode in Opcode
    if opcode in target.opcodes and opcode in READING_ACCUMULATOR | CARRYING
]


def pictured(mnemonic, target):
    line = f"{mnemonic} (8) r10.0<1>:ud r4.0<8;8,1>:ud r5.0<8;8,1>:ud"
    return words(regions_sheet, explored(line, target))


@pytest.mark.parametrize(("opcode", "target"), USES)
def test_the_picture_its_sentence_and_the_reference_name_the_accumulator(opcode, target):
    picture, _, sentence = pictured(opcode.mnemonic, target).rpartition(f"{opcode.mnemonic}: ")
    assert f"also acc0 {'written' if opcode in CARRYING else 'read'}" in picture
    assert "acc0" in sentence and "bits of src0 * src1" not in sentence
    assert "acc0" in opcode_topic(opcode, target).text


def test_macl_is_described_by_what_it_computes():
    assert "low 32 bits of acc0 + src0 * (src1 & ~0xFFFF)" in pictured("macl", XE2)
    assert "only if a mul" in opcode_topic(Opcode.MACL, XE2).text


def test_other_instructions_have_no_such_row():
    assert "acc0" not in pictured("add", GEN9)
