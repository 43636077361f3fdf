"""Regions, masks, flags and indirect addresses."""

import random

import numpy as np
import pytest

from backend.base.errors import UnsupportedError
from tests.sim.harness import DTYPES, Bare, typed

COUNTING = np.arange(32, dtype=np.int32)


def with_flag(bits, register="f0.0"):
    return f"(W) mov (1) {register}<1>:ud {bits}:ud\n"


def flag_after(text, **registers):
    return Bare(f"{text}\n(W) mov (1) r99.0<1>:ud f0.0<0;1,0>:ud", **registers).list(99, "ud", 1)[0]


def test_any_region_moves_exactly_its_bytes_even_onto_itself():
    generator = random.Random(1)
    for _ in range(1500):
        suffix, size = (
            generator.choice(["ub", "uw", "ud", "uq"]),
            generator.choice([1, 2, 4, 8, 16, 32]),
        )
        vstride, hstride = generator.choice([0, 1, 2, 4, 8, 16]), generator.choice([0, 1, 2, 4])
        width, stride = generator.choice([1, 2, 4, 8, 16]), generator.choice([1, 2, 4])
        first, start, flag = (
            generator.randrange(4),
            generator.randrange(4),
            generator.getrandbits(32),
        )
        source = generator.choice([2, 3, 60])
        text = f"(f0.0) mov ({size}) r2.{start}<{stride}>:{suffix} r{source}.{first}<{vstride};{width},{hstride}>:{suffix}"  # fmt: skip  # noqa: E501
        before = np.frombuffer(generator.randbytes(4096), DTYPES[suffix])
        per_register, expected = 32 // before.itemsize, before.copy()
        reach = [
            source * per_register + first + n // width * vstride + n % width * hstride
            for n in range(size)
        ]
        if max(reach) >= before.size:
            continue
        for lane in range(size):
            if flag >> lane & 1:
                expected[2 * per_register + start + lane * stride] = before[reach[lane]]
        run = Bare(with_flag(flag) + text, r0=before)
        assert run.outcome.registers[:4096] == expected.tobytes(), text


@pytest.mark.parametrize(
    ("predicate", "channels", "expected"),
    [
        ("f0.0", "8", "10100000"),
        ("~f0.0", "8", "01011111"),
        ("f0.0", "8|M8", "11110010"),
        ("f0.1", "8", "00000001"),
        ("f0.0", "8|M16", "00000001"),
        ("f0.1", "4|M4", "00010000"),
        ("f0.0.any2h", "8", "11110000"),
        ("f0.0.all4h", "8|M8", "11110000"),
        ("~f0.0.any4h", "8", "00001111"),
        ("f0.0.any16h", "8", "11111111"),
        ("f0.0.all32h", "8", "00000000"),
        ("f0.0.any32h", "8|M24", "11111111"),
        ("f0.0.anyv", "8", "11100000"),
        ("f0.0.allv", "8", "10000000"),
    ],
)
def test_predicates(predicate, channels, expected):
    flags = with_flag(0x0080_4F05) + with_flag(0b11, "f1.0")
    run = Bare(f"{flags}({predicate}) mov ({channels}) r2.0<1>:d 1:w")
    assert "".join(map(str, run.list(2, "d"))) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("cmp (4|M4) (lt)f0.0 null<1>:d r10.0<4;4,1>:d 2:w", 0xAAAA_AA3A),
        ("cmp (8) (ge)f0.1 null<1>:d r10.0<8;8,1>:d 4:w", 0xAAF0_AAAA),
        ("(f0.0) cmp (8) (lt)f0.0 null<1>:d r10.0<8;8,1>:d 4:w", 0xAAAA_AA0A),
        ("(~f0.0) cmp (8) (lt)f0.0 null<1>:d r10.0<8;8,1>:d 4:w", 0xAAAA_AAAF),
        ("cmp (32) (eq)f0.0 null<1>:w r10.0<16;16,1>:w 9:w", 1 << 18),
        ("add (8) (lt)f0.0 r2.0<1>:d r10.0<8;8,1>:d -3:w", 0xAAAA_AA07),
        ("and (8) (ne)f0.0 null<1>:d r10.0<8;8,1>:d 2:w", 0xAAAA_AACC),
        ("shl (8) (eq)f0.0 r2.0<2>:w r10.0<8;8,1>:d 15:w", 0xAAAA_AA55),
        ("mov (8) (gt)f0.0 r2.0<1>:f r10.0<8;8,1>:d", 0xAAAA_AAFE),
        ("add (8) (ov)f0.0 r2.0<1>:d r10.0<8;8,1>:d 0x7FFFFFFC:d", 0xAAAA_AAF0),
        ("cmp (2) (un)f0.0 null<1>:f r20.0<2;2,1>:f 0.0:f", 0xAAAA_AAA9),
        ("sel (8) (lt)f0.0 r2.0<1>:d r10.0<8;8,1>:d 4:w", 0xAAAA_AAAA),
    ],
)
def test_conditions_change_only_their_own_bits(text, expected):
    registers = {"r10": COUNTING, "r20": typed("f", np.nan, 1)}
    assert flag_after(with_flag(0xAAAA_AAAA) + text, **registers) == expected


def test_sel_writes_every_channel():
    run = Bare(with_flag(0b0110) + "(~f0.0) sel (4) r2.0<1>:d r10.0<4;4,1>:d 9:w", r10=COUNTING)
    assert run.list(2, "d", 4) == [0, 9, 9, 3]


def test_cmp_may_overwrite_its_source():
    assert flag_after("cmp (8) (gt)f0.0 r10.0<1>:d r10.0<8;8,1>:d 5:w", r10=COUNTING) == 0xC0


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("mov (4) r2.0<1>:d r[a0.1,4]<4;4,1>:d", [3, 4, 5, 6]),
        ("mov (4) r2.0<1>:d r[a0.0,-4]<0;1,0>:d", [8] * 4),
        ("mov (4) r2.0<1>:d r[a0.0]<1,0>:d", [9, 2, 20, 1]),
        ("movi (4) r2.0<1>:d r[a0.0]<1,0>:d", [9, 2, 20, 1]),
        ("mov (4) r2.0<1>:d r[a0.1]<2,1>:d", [2, 3, 20, 21]),
        ("mov (2) r[a0.3,-256]<1>:d 7:w", [0, 7, 7, 0]),
    ],
)
def test_indirect_operands(text, expected):
    addresses = typed("uw", *(320 + 4 * n for n in (9, 2, 20, 1)))
    run = Bare(f"mov (4) a0.0<1>:uw r20.0<4;4,1>:uw\n{text}", r10=COUNTING, r20=addresses)
    assert run.list(2, "d", 4) == expected


def test_an_indirect_address_outside_the_registers_is_a_finding():
    run = Bare("mov (1) a0.0<1>:uw 4092:uw\nmov (2) r[a0.0]<1>:d 7:w")
    assert run.messages == ["a0 points at byte 4096, outside the registers, lane 1, line 2"]
    assert run.list(127, "d")[7] == 7


def test_align16_swizzles_and_write_masks():
    run = Bare("mov (8) r2.0<1>.xz:d r10.0<4;4,1>.wzyx:d {Align16}", r10=COUNTING)
    assert run.list(2, "d") == [3, 0, 1, 0, 7, 0, 5, 0]


def test_the_files_grow_with_the_code():
    text = """mov (8) r3000.0<1>:d r10.0<8;8,1>:d
              cmp (8) (lt)f70.1 null<1>:d r3000.0<8;8,1>:d 2:w
              (f70.1) mov (8) r2.0<1>:d 5:w"""
    assert Bare(text, r10=COUNTING).list(2, "d", 4) == [5, 5, 0, 0]


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("send (8) r2 r3 0x2 0x02438001", "surface 1 is no image"),
        ("send (8) null r3 0xC 0x060B5000", "the message 0x060B5000 is not simulated"),
        ("send (16) r2 r3 0xC 0x02205E00", "its payload has 1 registers, but needs 2"),
        ("send (16) r2 r3 0xC 0x04105E00", "its response has 1 registers, but needs 2"),
        (
            "(f0.0) smov (8) r2.0<1>:d r3.0<8;8,1>:d 0x1:ud",
            "smov is simulated only at M0 or M16, with an immediate and no predicate",
        ),
        ("mad (8) r2.0<1>:d r3.0<2;1>:d r3.0<2;1>:d r3.0<1>:d", "it takes no integer sources"),
        ("and (8) r2.0<1>:f r3.0<8;8,1>:f r3.0<8;8,1>:f", "it takes no float sources"),
        ("add (8) r2.0<1>:f r3.0<8;8,1>:f 1:w", "it mixes integer and float sources"),
        ("mov (1) r2.0<1>:ud tm0.0<0;1,0>:ud", "reading tm0 is not simulated"),
        ("mov (1) ip<1>:ud 0x0:ud", "writing ip is not simulated"),
        ("mov (8) f0.0<1>:ud 0x0:ud", "the operand in f0 runs past the end of its register file"),
        ("illegal", "it raises an exception on hardware"),
        ("(W) jmpi 4", "its target is not the start of an instruction"),
    ],
)
def test_what_cannot_be_simulated_is_named_but_only_when_reached(text, reason):
    with pytest.raises(UnsupportedError) as caught:
        Bare(f"nop\n{text}")
    assert caught.value.message == f"cannot simulate `{text}`: {reason}"
    assert caught.value.line == 2
    assert Bare(f"jmpi over\n{text}\nover:").outcome.ending == "finished"


def test_the_alternative_float_mode_is_refused():
    with pytest.raises(UnsupportedError, match="alternative float mode"):
        Bare("mov (1) cr0.0<1>:ud 1:uw\nadd (8) r2.0<1>:f r3.0<8;8,1>:f 1.0:f")
