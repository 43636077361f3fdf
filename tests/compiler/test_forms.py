"""A quick sample of `python -m benchmarks.forms`: nothing is emitted that nobody vouches for."""

import pytest

import gbetui
from backend.isa.parser import parse_assembly
from backend.isa.targets import GEN9
from benchmarks.forms import (
    OCLOC_FORMS,
    PROBES,
    REVIEWED_FORMS,
    instruction_forms,
    listed,
    our_zebin,
    unlisted,
    zebin_forms,
)
from benchmarks.peers import ocloc_binary
from tests.compiler.helpers import WIDTHS
from tests.compiler.random_kernels.generator import generate
from tests.compiler.test_workarounds import BREAK_BEFORE_ELSE
from tests.inputs import SAMPLES, crowded
from tests.tools import require_tool

SOURCES = {
    "probes": PROBES.read_text(),
    "else": BREAK_BEFORE_ELSE,
    "spills": crowded(140),
    "random": generate(18),
    **{path.stem: path.read_text() for path in SAMPLES},
}
ADVICE = "stop emitting these, or read them against Mesa and IGC: see benchmarks/forms.py"


@pytest.mark.parametrize("name", SOURCES)
def test_every_form_is_listed(name):
    for simd in WIDTHS:
        zebin = our_zebin(SOURCES[name], f"{name}.cl", GEN9, simd=simd)
        assert not unlisted(zebin_forms(zebin), GEN9), ADVICE


@pytest.mark.parametrize(
    ("text", "form"),
    [
        ("mad (8) r2.0<1>:df r8.0<2;1>:df r4.3<0;0>:df r6.0<1>:df", "region: 3-source src <0>:df"),
        ("mul (8) r2.0<2>:b r4.0<2;1,0>:b r5.0<2;1,0>:b", "types: mul b b b"),
        ("add (8) r8.0<4>:w r4.0<8;8,1>:d 1:d", "region: alu dst <4>:w from 4 bytes"),
        ("shl (8) r8.0<1>:d (abs)r4.0<8;8,1>:d 1:d", "modifier: shl (abs)d"),
        ("(W) send (16) r4 r0 0xA 0x021D0000", "message: scratch_read with the controls 0xd0000"),
    ],
)
def test_a_form_without_evidence_is_noticed(text, form):
    (instruction,) = parse_assembly(text, "k.asm", GEN9)
    assert form in unlisted(dict.fromkeys(instruction_forms(instruction, GEN9)), GEN9)


def test_a_new_key_of_ze_info_is_noticed():
    binary = gbetui.compile(BREAK_BEFORE_ELSE).binary.replace(b"grf_count", b"grf_total")
    assert [*unlisted(zebin_forms(binary), GEN9)] == [".ze_info: execution_env.grf_total"]


def test_the_lists_say_what_ocloc_emits():
    require_tool("ocloc")
    assert zebin_forms(ocloc_binary(PROBES, 16)).keys() <= listed(OCLOC_FORMS, GEN9)
    assert not listed(REVIEWED_FORMS, GEN9) & listed(OCLOC_FORMS, GEN9)
