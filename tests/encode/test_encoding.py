"""Encoding, decoding and compaction, without any outside tool."""

from dataclasses import replace

import pytest

from backend.base.errors import Error
from backend.encode.decoder import decode, split, through_bytes, without_padding
from backend.encode.encoder import EncodingError, compact, encode, encode_each
from backend.isa.instruction import MAX_INSTRUCTIONS, Label, instructions_of
from backend.isa.operands import VirtualRegister
from backend.isa.parser import parse_assembly
from backend.isa.printer import format_code
from backend.isa.targets import GEN9
from tests.encode.kernels import full_kernel

# The bytes are iga64's.
KNOWN = [
    ("(W) mov (8) r127.0<1>:ud r0.0<8;8,1>:ud {Compacted}", "014d0020077f0000"),
    (
        "(~f1.1.any8h) add (16|M16) (ge)f1.1 (sat)r9.2<2>:w -r17.1<16;8,2>:w -7:w {NoDDChk}",
        "402498846b1a24412242ae1ef9fff9ff",
    ),
    ("mov (2) r3.2<1>:df -0.1:df", "01002000c85670209a9999999999b9bf"),
    ("mov (8) r[a0.3,-64]<1>:uw r[a0.8,34]<1,0>:uw", "010060004892c0a72290e00100000000"),
    (
        "mad (1) r11.5<1>:f -r12.1<0;0>:f (abs)r13.7<0;0>:f r14.2<0>:f",
        "5b014000c000840bc9c320f91b249703",
    ),
    ("mad (16) r11.0<1>:f r12.0<2;1>:f r13.0<2;1>:f r14.3<0>:f {Compacted}", "5bb200200263341c"),
    (
        "madm (4) r11.mme2:df r12.nomme:df -r13.mme0:df r14.mme7:df",
        "5d01400000d9040b10c000001a388003",
    ),
    (
        "math.irem (8|M8) r11.0<1>:ud r12.0<8;8,1>:ud r13.1<0;1,0>:ud",
        "3810600d0802602180018d02a4010000",
    ),
    ("sends (16) null r12 r14 0x8C 0x04025E03", "3300800c10e0000082010000035e0204"),
    ("(W) send (8) null r127 0x27 0x02000010 {EOT}", "3100600704020020e00f000610000082"),
    ("(W&f0.0) jmpi 48", "20000100040000340014000e20000000"),
    ("(f0.1) goto.b (16) 32 160", "2e008110010e0020a000000020000000"),
]


def parse(text):
    return parse_assembly(text, "k.asm", GEN9)


def text_of(code):
    return [line.text for line in format_code(code)]


@pytest.mark.parametrize(("text", "data"), KNOWN)
def test_known_bytes(text, data):
    assert encode(parse(text), GEN9).data.hex() == data
    assert text_of(decode(bytes.fromhex(data), target=GEN9)) == [text]


@pytest.mark.parametrize(
    "text",
    [
        "mov (8) r10.0<0>:d r20.0<4;16,4>:d",
        "mov (32|M28) r200.0<4>:df acc0.0<32;16,4>:ub",
        "(f1.1) and (8) (lt)f1.1 (sat)r10.0<1>:f ~(abs)null<0;1,0>:f acc1.0<8;8,1>:q",
        "math.sin (8) r[a0.1]<1>:d r[a0.15,-2]<1,0>:f",
        "send (8) r10 acc0 0xC r30.1",
        "mov (8) r10.0<2>.xz:f r20.0<1;4,1>.wzyx:f {Align16}",
        "mad (8) r10.0<1>.xw:f r2.0<2;1>.yyyy:f r3.0<2;1>.xyzw:f r4.0<1>.wzyx:f {Align16}",
    ],
)
def test_illegal_instructions_encode_and_decode(text):
    assert text_of(decode(encode(parse(text), GEN9).data, target=GEN9)) == [text]


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("mov (8) r1:d r2<3;1,0>:d", "src0 vertical stride cannot be 3"),
        ("mov (8) r1.9:d r2:d", "dst byte offset must be 0 to 31, not 36"),
        ("mov (8) r1:b 1:b", "src0 immediate type cannot be :b"),
        ("add (8) r1:d 1:d r2:d", "only src1 can be an immediate"),
        ("add (8) r1:q r2:q 1:q", "a 64-bit immediate leaves no room"),
        ("mad (8) r1:f r2:f r3:f 1.0:f", "no room for an immediate"),
        ("mad (8) r1:f acc0:f r3:f r4:f", "src0 of this instruction must be a general register"),
        ("mad (8) r1<2>:f r2:f r3:f r4:f", "no stride field"),
        ("math.inv (8) (gt)f0.0 r1:f r2:f", "those bits hold its function"),
        ("mov (8) r1:d r[a0.0,512]<8;8,1>:d", "must be -512 to 511"),
        ("(f2.0) mov (8) r1:d r2:d", "flag cannot be f2.0"),
        ("mov (8) r1:d r2:d {EOT}", "mov has no bit for EOT"),
        ("add (8) r1:d r2<8;8,1>:d 4096:d {Compacted}", "no compact form"),
        ("mov (1) r1:ud 0:ud/*@.data.const+0*/", "needs an immediate of 64 bits"),
    ],
)
def test_what_has_no_encoding_says_why(text, reason):
    code = parse(f"nop\n{text}\nnop")
    with pytest.raises(EncodingError) as caught:
        encode(code, GEN9)
    assert reason in caught.value.message
    assert (caught.value.line, caught.value.instruction) == (2, 1)
    assert [type(each) for each in encode_each(code, GEN9)] == [bytes, EncodingError, bytes]


def test_a_virtual_register_has_no_encoding():
    (move,) = parse("mov (8) r1:d 0:d")
    virtual = replace(move, dst=replace(move.dst, register=VirtualRegister("x", 32, 32)))
    with pytest.raises(EncodingError, match="%x has not been given a register"):
        encode([virtual], GEN9)


def test_branches_count_real_bytes_after_compaction():
    encoded = encode(
        compact(parse("top: mov (8) r1:ud r2<8;8,1>:ud; jmpi end; while (8) top; end:"), GEN9), GEN9
    )
    assert encoded.offsets == (0, 8, 24, 40)
    fields = [int.from_bytes(each[12:], "little", signed=True) for each in split(encoded.data)[1:]]
    assert fields == [16, -24]  # jmpi alone counts from the next instruction
    labels = [item.name for item in decode(encoded.data, target=GEN9) if isinstance(item, Label)]
    assert labels == ["L0000", "L0028"]


@pytest.mark.parametrize("jump", ["jmpi 32", "jmpi r5.0"])
def test_code_that_jumps_by_bytes_is_not_compacted(jump):
    code = parse(f"{jump}; mov (8) r1:ud r2<8;8,1>:ud; nop")
    assert compact(code, GEN9) == code


def test_compacted_code_encodes_like_a_copy_of_itself():
    fits = "mov (8) r1:ud r2<8;8,1>:ud"
    too_wide = "add (8) r1:d r2<8;8,1>:d 0x12345:d"
    code = compact(parse(f"top: {fits}; {too_wide}; while (8) top; end: {fits}"), GEN9)
    assert encode(code, GEN9) == encode(list(code), GEN9)
    assert encode(code, GEN9).offsets == (0, 8, 24, 40, 48)
    with pytest.raises(EncodingError, match="no compact form"):
        encode(compact(parse(f"{too_wide} {{Compacted}}"), GEN9), GEN9)


def test_a_relocated_immediate_is_not_compacted():
    add = "add (8) r1:d r2<8;8,1>:d 0:d"
    encoded = encode(compact(parse(f"{add}; {add}/*@low .data.const+4*/"), GEN9), GEN9)
    assert encoded.offsets == (0, 8, 24)
    assert [each.offset for each in encoded.relocations] == [20]


def test_bits_without_meaning_survive():
    data = bytearray(encode(parse("while (8) -16"), GEN9).data)
    data[3] |= 0x10
    assert text_of(decode(data, target=GEN9)) == ["while (8) -16"]
    assert encode(decode(data, target=GEN9), GEN9).data == data


def test_going_through_bytes_keeps_relocations_and_origins():
    before = full_kernel()
    after = through_bytes(before)
    assert after == before
    for old, new in zip(instructions_of(before.code), instructions_of(after.code), strict=True):
        assert new.origin.parents == (old.origin,)


def test_padding_goes_but_the_last_instruction_keeps_its_zeros():
    code = encode(parse("nop"), GEN9).data
    assert without_padding(code + bytes(100)) == code


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (bytes(16) + bytes(9), "the code ends inside the instruction at byte 0x10"),
        (bytes(16) + b"\x7f" + bytes(15), "at byte 0x10: opcode holds the reserved value 127"),
        (bytes(16 * MAX_INSTRUCTIONS + 16), "passes the limit"),
    ],
    ids=["cut", "opcode", "long"],
)
def test_bad_bytes_are_refused_with_their_place(data, message):
    with pytest.raises(Error, match=message):
        decode(data, "k.bin", target=GEN9)
