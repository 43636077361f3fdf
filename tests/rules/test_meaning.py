"""A legal form must do what its original spells out. The simulator runs both."""

import random
import re
import struct
from dataclasses import replace
from functools import cache

import pytest

from backend.base.errors import Error
from backend.isa.executable import Executable
from backend.isa.opcodes import Form, MathFunction, Opcode
from backend.isa.rules import suggest
from backend.isa.targets import GEN9, TARGETS, XE_LP
from backend.isa.types import Type
from backend.sim.cache import warm_up
from backend.sim.run import simulate
from tests.rules.generator import INDIRECT_BASE, Plausible
from tests.rules.vectors import ILLEGAL, parse

# r80 to r82 give the mask, the flags, a0 and acc0 their values; r90 to r92 get them afterwards.
# cr0 keeps denormals, as nearly every kernel sets it to.
HARNESS = """
(W) or (1) cr0.0<1>:ud cr0.0<0;1,0>:ud 0x4C0:uw
(W) mov (1) f0.0<1>:ud r80.0<0;1,0>:ud
(f0.0) if (32) done done
(W) mov (1) f0.0<1>:ud r80.1<0;1,0>:ud
(W) mov (1) f1.0<1>:ud r80.2<0;1,0>:ud
(W) mov (16) a0.0<1>:uw r81.0<16;16,1>:uw
(W) mov (8) acc0.0<1>:ud r82.0<8;8,1>:ud
{}
done:
endif (32) 16
(W) mov (1) r90.0<1>:ud f0.0<0;1,0>:ud
(W) mov (1) r90.1<1>:ud f1.0<0;1,0>:ud
(W) mov (16) r91.0<1>:uw a0.0<16;16,1>:uw
(W) mov (8) r92.0<1>:ud acc0.0<8;8,1>:ud
"""
FLAGS_AFTERWARDS = 90
ACCUMULATOR_AFTERWARDS = 92
EDGES = [
    *(struct.pack("<q", n) for n in (0, 1, -1, -(2**63), 2**31, -(2**31), 300)),
    *(struct.pack("<d", x) for x in (-2.5, 1e10, 200.75)),
    *(struct.pack("<2f", x, y) for x, y in ((0.5, -3.0), (7e4, 0.0), (-0.0, 130.25))),
    struct.pack("<4e", 0.25, -7.5, 300.0, 2.0),
    struct.pack("<4h", -32768, 3, 255, -128),
]


@cache
def register_file(seed, target):
    chance = random.Random(seed)
    qwords = (
        chance.choice(EDGES) if chance.random() < 0.6 else chance.randbytes(8)
        for _ in range(target.grf_file_bytes // 8)
    )
    registers = bytearray(b"".join(qwords))
    controls = [chance.getrandbits(32) | 1 for _ in range(3)]
    addresses = [(INDIRECT_BASE + chance.randrange(4)) * target.grf_bytes for _ in range(16)]
    struct.pack_into("<3I", registers, 80 * target.grf_bytes, *controls)
    struct.pack_into("<16H", registers, 81 * target.grf_bytes, *addresses)
    return bytes(registers)


@cache
def with_everything(target):
    """So that an original can run though the target lacks its opcode or its type."""
    features = {"opcodes": Opcode, "math_functions": MathFunction, "types": Type}
    return replace(target, **{name: frozenset(each) for name, each in features.items()})


def run(text, temporaries, target=GEN9):
    executable = Executable(parse(HARNESS.format(text), target), target=with_everything(target))
    outcomes = [simulate(executable, registers=register_file(seed, target)) for seed in range(3)]
    return {
        (number, grf): outcome.registers[grf * target.grf_bytes :][: target.grf_bytes].hex(" ", 4)
        for number, outcome in enumerate(outcomes)
        for grf in range(target.grf_count)
        if grf not in temporaries
    }


def temporaries_of(form):
    """The GRFs that it admits to overwriting, or None if it admits to anything else."""
    grfs = set()
    for caveat in form.caveats:
        if caveat.startswith("overwrites f"):
            grfs.add(FLAGS_AFTERWARDS)
        elif caveat == "overwrites acc0":
            grfs.add(ACCUMULATOR_AFTERWARDS)
        elif caveat.startswith("overwrites r"):
            numbers = [int(number) for number in re.findall(r"\d+", caveat)]
            grfs.update(range(numbers[0], numbers[1] + 1) if " to " in caveat else numbers)
        else:
            return None
    return grfs


def keeps_its_meaning(text, target):
    """None where there is nothing to compare."""
    (instruction,) = parse(text, target)
    form = suggest(instruction, target)
    temporaries = temporaries_of(form) if form else None
    if temporaries is None or instruction.opcode.form not in (Form.BASIC, Form.TERNARY):
        return None
    warm_up()  # so that a failure to start is not taken for a refusal
    try:
        expected = run(text, temporaries, target)
    except Error:
        return None  # the simulator gives the original no meaning
    assert run(form.text, temporaries, target) == expected, f"{text}\nis not\n{form.text}"
    return True


def test_the_vectors_keep_their_meaning():
    compared = [
        keeps_its_meaning(vector.text, vector.target)
        for vector in ILLEGAL
        if " | " not in vector.text
    ]
    assert compared.count(True) >= 135


@pytest.mark.parametrize(
    "text",
    [
        "math.inv (1) r30.2<1>:df r10.1<0;1,0>:f",  # the double is only as good as a float
        "math.iqot (4) r10.0<1>:d -r12.0<4;4,1>:d r20.0<4;4,1>:d",  # -(-2**31) is no dword
        "mul (4) r2.0<1>:df r4.0<4;4,1>:d r6.0<4;4,1>:d",  # in doubles, 0 * -1 is -0
        "(f0.0) csel (4) (lt)f0.0 r2.0<1>:f r4.0<2;1>:f r6.0<2;1>:f r8.0<1>:f {AccWrEn}",
        "mul (4) acc0.0<1>:w r20.0<4;4,1>:d 3:w",
        "fbh (8) (sat)r30.0<1>:d r12.0<8;8,1>:ud",
        "mov (8) r2.0<1>:d 0x76543210:v",
        "mac (16) r11.4<1>:f r20.0<8;8,1>:f r30.0<8;8,1>:f",
    ],
)
def test_a_form_that_may_compute_something_else_says_so(text):
    assert temporaries_of(suggest(*parse(text), target=GEN9)) is None


def test_a_rotation_of_another_width_says_so():
    (rotation,) = parse("rol (8) r10.0<1>:d 0x5:b r4.0<8;8,1>:ud", XE_LP)
    assert temporaries_of(suggest(rotation, XE_LP)) is None


@pytest.mark.parametrize(
    "text",
    [
        "(f0.1) lrp (8) (ge)f0.1 r11.0<1>:hf r12.0<2;1>:f r30.0<2;1>:f r20.0<1>:f",
        "or (4) (eq)f0.0 (sat)r20.0<4>:ub r30.0<4;4,1>:ub ~r12.0<4;4,1>:d",
        "mac (4) r11.4<3>:f r20.0<4;4,1>:f r30.0<4;4,1>:f",  # it reads acc0 from element 4 on
        "(W) not (16) r[a0.0]<2>:ud r26.0<8;8,1>:ud",  # the halves may overlap
        "csel (32) (lt)f0.0 r12.0<1>:hf r10.0<2;1>:hf r20.0<2;1>:hf r30.0<1>:hf",
        "add (2) r20.0<1>:d 0x76543210:v r30.0<2;2,1>:d",
        "mul (4) r12.0<1>:q r20.0<4;4,1>:q acc0.0<4;4,1>:q",
    ],
)
def test_delicate_cases_keep_their_meaning(text):
    assert keeps_its_meaning(text, GEN9)


def test_messages_keep_their_meaning():
    """Each case writes local memory at the addresses in r4, and reads it back."""
    addresses = "(W) mov (8) r6.0<1>:uw 0x76543210:uv\n(W) shl (8) r4.0<1>:ud r6.0<8;8,1>:uw 2:w"
    write, read = "sends (8) null r4 r8 0x4C 0x02026EFE", "send (8) r10 r4 0xC 0x02106EFE"
    copy = "(W) mov (8) r127.0<1>:d r4.0<8;8,1>:d"
    cases = [
        ("", "sends (8) null r4 r4 0x4C 0x02026EFE", read),
        (f"{write}\n{copy}", "send (8) r127 r127 0xC 0x02106EFE", ""),
    ]
    for before, text, after in cases:
        form = suggest(*parse(text), code=parse(f"{addresses}\n{before}\n{after}"), target=GEN9)
        original, legal = (
            run(f"{addresses}\n{before}\n{middle}\n{after}", temporaries_of(form))
            for middle in (text, form.text)
        )
        assert legal == original != run(f"{addresses}\n{before}\n{after}", temporaries_of(form))


@pytest.mark.parametrize("target", TARGETS.values(), ids=TARGETS)
def test_random_instructions_keep_their_meaning(target):
    generator = Plausible(f"meaning on {target.name}", target)
    compared = [keeps_its_meaning(generator.instruction(), target) for _ in range(100)]
    assert compared.count(True) >= 25
