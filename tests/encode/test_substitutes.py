"""The line that the parser offers for a mnemonic that Gen lacks."""

import pytest

from backend.base.errors import Error
from backend.isa.opcodes import Opcode
from backend.isa.parser import parse_assembly
from backend.isa.substitutes import SUBSTITUTES
from backend.isa.targets import GEN9

D = "(8) r2.0<1>:d r3.0<8;8,1>:d"
F = "(8) r2.0<1>:f r3.0<8;8,1>:f"


def refusal(line):
    with pytest.raises(Error) as raised:
        parse_assembly(f"nop\n{line}\nnop", "k.asm", GEN9)
    assert raised.value.location.line == 2
    return raised.value.message


@pytest.mark.parametrize(
    ("line", "instead"),
    [
        (f"sub {D} r4.0<8;8,1>:d", f"add {D} -r4.0<8;8,1>:d"),
        (f"(f0.0) sub {D} -r4.0<8;8,1>:d // a remark", f"(f0.0) add {D} r4.0<8;8,1>:d"),
        (f"sub {D} 5:uw", f"add {D} -5:w"),
        (f"sub {F} 1.5:f", f"add {F} -1.5:f"),
        (f"neg {F}", "mov (8) r2.0<1>:f -r3.0<8;8,1>:f"),
        (f"abs {F}", "mov (8) r2.0<1>:f (abs)r3.0<8;8,1>:f"),
        (f"min {F} 0.0:f", "sel (8) (lt)f0.0 r2.0<1>:f r3.0<8;8,1>:f 0.0:f"),
        (f"max {D} 0:d", "sel (8) (ge)f0.0 r2.0<1>:d r3.0<8;8,1>:d 0:d"),
        (f"div {D} 3:d", f"math.iqot {D} 3:d"),
        (f"div {F} r4.0<8;8,1>:f", f"math.fdiv {F} r4.0<8;8,1>:f"),
        (f"sqrt {F}", f"math.sqt {F}"),
        (
            "fma (8) r2.0<1>:f r3.0<2;1>:f r4.0<2;1>:f r5.0<1>:f",
            "mad (8) r2.0<1>:f r5.0<2;1>:f r3.0<2;1>:f r4.0<1>:f",
        ),
    ],
)
def test_the_line_to_write_instead(line, instead):
    assert refusal(line).partition(". Write: ")[2] == instead


@pytest.mark.parametrize(
    "line",
    [
        "sub",
        "sub r1 r2",
        f"sub {D} 0xFFFF:uw",
        f"(f0.0) min {D} 0:d",
        f"mod {F} 2.0:f",
        f"load {D}",
    ],
)
def test_no_line_is_offered_if_none_does_the_same(line):
    message = refusal(line)
    assert message.startswith("Gen has no ")
    assert "Write" not in message


def test_no_real_mnemonic_is_refused():
    assert not SUBSTITUTES.keys() & {opcode.mnemonic for opcode in Opcode}
