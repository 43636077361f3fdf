"""Sends in words, and instructions field by field."""

import pytest

from backend.base.errors import Error
from backend.encode.decoder import split
from backend.encode.encoder import compact, encode
from backend.encode.fields import explain_bits
from backend.isa.describe import brief_send, describe_send
from backend.isa.parser import parse_assembly
from backend.isa.targets import GEN9
from tests.encode.fields import check_fields
from tests.encode.kernels import full_kernel
from tests.encode.vectors import GROUPS, program


@pytest.mark.parametrize(
    ("descriptors", "brief", "full"),
    [
        ("0xC 0x04205E01", "read out[]", "untyped read of a dword from out[] (buffer 1), 16 lanes"),
        ("0xC 0x02306805", "read buffer 5", "untyped read of 3 dwords from buffer 5, 8 lanes"),
        ("0x8C 0x04025EFE", "write local", "untyped write of a dword to local memory, 16 lanes"),
        ("0xA 0x04210500", "read no[]", "scattered read of a word from no[] (buffer 0), 16 lanes"),
        (
            "0x4A 0x020300FF",
            "write stateless",
            "scattered write of a byte to stateless memory, 8 lanes",
        ),
        ("0xC 0x044406FF", "read A64", "scattered read of 2 qwords from A64 memory, 8 lanes"),
        (
            "0x8C 0x0420A7FE",
            "atomic local",
            "atomic add on a dword of local memory, returning the old value, 16 lanes",
        ),
        ("0x8C 0x04049AFF", "atomic A64", "atomic signed max on a qword of A64 memory, 8 lanes"),
        ("0xA 0x02284301", "read out[]", "block read of 64 bytes from out[] (buffer 1)"),
        (
            "0x8A 0x020F1003",
            "write scratch",
            "block write of 64 bytes to scratch memory at byte 96",
        ),
        ("0xA 0x0219E000", "memory fence", "memory fence"),
        ("0x3 0x02000004", "barrier", "barrier"),
        ("0x27 0x02000010", "end of thread", "end of thread"),
        (
            "0x2 0x0A4B8001",
            "sample out",
            "sample of R, G, B and A from out (image 1), by sampler 0, 8 lanes",
        ),
        ("0x2 0x0A4A1001", "to sampler", "message to the sampler, not modelled"),
        ("0xC 0x0A0B5000", "to data port 1", "message of type 0x0D to data port 1, not modelled"),
        ("0xC a0.0", "to data port 1", "message to data port 1, described by a0"),
        ("a0.2 a0.0", "message", "message whose extended descriptor is in a0"),
    ],
)
def test_sends_in_words(descriptors, brief, full):
    (send,) = parse_assembly(f"sends (16) r10 r20 r30 {descriptors}", "", GEN9)
    interface = full_kernel().interface
    assert (brief_send(send, interface), describe_send(send, interface)) == (brief, full)


def test_only_sends_are_described():
    (nop,) = parse_assembly("nop", "", GEN9)
    assert describe_send(nop) is None
    assert brief_send(nop) is None


def fields_of(text):
    return {
        each.name: each
        for each in explain_bits(encode(parse_assembly(text, "", GEN9), GEN9).data, GEN9)
    }


def test_fields_have_places_meanings_and_operands():
    fields = fields_of("add (16) r10.2<2>:w -r21.0<8;8,1>:f 1.5:f")
    shown = {name: (f.place, f.binary, f.meaning, f.operand) for name, f in fields.items()}
    assert shown["execution size"] == ("23:21", "100", "16", None)
    assert shown["dst byte offset"] == ("52:48", "00100", "byte 4", "dst")
    assert shown["src0 negate"] == ("78", "1", "yes", "src0")
    assert shown["immediate"] == ("127:96", f"{0x3FC00000:032b}", "1.5:f", "src1")


def test_a_compact_field_says_what_it_expands_to():
    fields = fields_of("add (8) r10.0<1>:d r21.0<8;8,1>:d -3:d {Compacted}")
    assert "execution size 8" in fields["control index"].meaning
    assert fields["dst register"].meaning == "r10"
    assert fields["13-bit immediate"].meaning == "-3:d"


@pytest.mark.parametrize("group", GROUPS)
def test_the_fields_hold_every_bit_once(group):
    code = parse_assembly(program(GROUPS[group][::3]), "", GEN9)
    for data in {*split(encode(code, GEN9).data), *split(encode(compact(code, GEN9), GEN9).data)}:
        check_fields(data)


@pytest.mark.parametrize("data", [b"", bytes(8), b"\x7f" + bytes(15)])
def test_bytes_that_are_no_instruction_are_refused(data):
    with pytest.raises(Error):
        explain_bits(data, GEN9)
