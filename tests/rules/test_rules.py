"""Each rule against its neighbours, and what a finding says."""

import pytest

from backend.base.errors import Location
from backend.encode.decoder import decode
from backend.encode.encoder import EncodingError, encode
from backend.isa.rules import RULES, check_code
from backend.isa.targets import GEN7_5, GEN9, GEN9_LP, TARGETS, XE_LP
from gbetui.model.legality import Fit, stride_grid
from tests.rules.vectors import ILLEGAL, VECTORS, parse


def broken_rules(text, target=GEN9):
    return [finding.rule for finding in check_code(parse(text, target), target)]


def grf_bytes(number, start, stop):
    return tuple(range(32 * number + start, 32 * number + stop))


def test_all_rules_have_a_legal_and_an_illegal_neighbour():
    assert {vector.rule for vector in ILLEGAL} == set(RULES)
    assert {vector.rule for vector in VECTORS if not vector.broken} == set(RULES)


@pytest.mark.parametrize("vector", VECTORS, ids=str)
def test_a_vector_breaks_exactly_its_rules(vector):
    findings = check_code(vector.code, vector.target)
    assert {finding.rule for finding in findings} == vector.broken
    blamed = [finding.operand for finding in findings if finding.rule == vector.rule]
    assert blamed[:1] == ([vector.blamed] if vector.broken else [])


def test_bytes_get_the_verdict_of_their_text():
    seen_in_bytes = set()
    for vector in VECTORS:
        try:
            data = encode(vector.code, vector.target).data
        except EncodingError:
            assert vector.broken, f"{vector} is legal, so it must have an encoding"
            continue
        assert {
            f.rule for f in check_code(decode(data, target=vector.target), vector.target)
        } == vector.broken, vector
        seen_in_bytes |= vector.broken
    assert {id for id in RULES if id.startswith("align16-")} <= seen_in_bytes


def test_align16_rules_leave_the_same_operands_alone_in_align1():
    for vector in ILLEGAL:
        if vector.rule.startswith("align16-"):
            align1 = vector.text.replace(".xyzw", "").replace("{Align16}", "")
            assert not [id for id in broken_rules(align1) if id.startswith("align16-")]


@pytest.mark.parametrize(
    ("text", "rule", "targets"),
    [
        ("mov (16) r2.0<1>:d r4.0<16;16,1>:b", "src-dst-span-mismatch", "gen7.5"),
        ("mov (8) r2.1<1>:d 0:d", "dst-even-split", "gen7.5 gen8"),
        ("mul (8) r2.0<1>:f r4.0<8;8,1>:hf 2.0:f", "mixed-float-unsupported", "gen8"),
        ("mov (16) r2.0<1>:f r4.0<16;16,1>:hf", "mixed-float-simd16", "gen9 gen9lp"),
        ("mov (4) r2.0<1>:df r4.0<4;4,1>:f", "lp-64bit-region", "gen9lp"),
        ("not (8) r2.0<1>:d (abs)r4.0<8;8,1>:d", "logic-no-abs", " ".join(list(TARGETS)[1:])),
        ("mov (8) r2.0<0>:d 0:d", "dst-hstride-zero", " ".join(TARGETS)),
    ],
)
def test_rules_go_by_target(text, rule, targets):
    objecting = [name for name, target in TARGETS.items() if rule in broken_rules(text, target)]
    assert objecting == targets.split()


def test_unconfirmed_rules_say_so():
    unconfirmed = set()
    for vector in ILLEGAL:
        for finding in check_code(vector.code, vector.target):
            assert finding.message.endswith("(unconfirmed rule)") != finding.confirmed
            if not finding.confirmed:
                unconfirmed.add(finding.rule)
    assert unconfirmed == {
        "byte-mov-only",
        "channel-offset",
        "data-port-unsupported",
        "eot-no-response",
        "flag-range",
        "grf-bounds",
        "indirect-addr-count",
        "mixed-float-unsupported",
        "send-length",
    }


@pytest.mark.parametrize(
    ("text", "target", "message", "addresses"),
    [
        (
            "add (8) r2.0<1>:w r4.0<8;8,1>:d r5.0<8;8,1>:d",
            GEN9,
            "a 4-byte add into 2-byte elements needs stride 2: r2.0<2>:w",
            grf_bytes(2, 0, 16),
        ),
        (
            "mov (8) r2.0<1>:d r4.2<8;8,1>:d",
            GEN9,
            "a row of src0 runs into the next GRF at lane 6, "
            "but each row of 8 elements must lie in one GRF",
            grf_bytes(5, 0, 8),
        ),
        (
            "mov (16) r2.1<1>:d 0:d",
            GEN9,
            "dst writes across 3 GRFs, but the limit is 2",
            grf_bytes(4, 0, 4),
        ),
        (
            "send (16) r127 r4 0xC 0x04205E00",
            GEN9,
            "dst reaches r128, but the last GRF is r127 (unconfirmed rule)",
            grf_bytes(128, 0, 32),
        ),
        (
            "sends (16) null r4 r5 0x8C 0x04025E00",
            GEN9,
            "the two payloads share 1 GRF, but must not overlap",
            grf_bytes(5, 0, 32),
        ),
        (
            "mov (8) r2.0<2>:d r4.6<2;2,1>:d",
            GEN7_5,
            "lane 2 reads the second GRF of src0 and writes the first of dst, "
            "but on Haswell first goes to first and second to second",
            grf_bytes(5, 0, 8),
        ),
        (
            "mov (2) r2.0<1>:q r[a0.0]<2;2,1>:q",
            GEN9_LP,
            "src0 is indirect, which a 64-bit instruction on gen9lp does not allow",
            (),  # known only at run time
        ),
    ],
)
def test_message_and_bytes_at_fault(text, target, message, addresses):
    (finding,) = check_code(parse(text), target)
    assert (finding.message, finding.bytes_at_fault) == (message, addresses)


def test_a_finding_has_its_line_and_its_position_among_the_instructions():
    (finding,) = check_code(parse("start:\nnop\n\nnext:\n  mov (1) r2.0<0>:d 0:d\n"), GEN9)
    assert (finding.location, finding.instruction) == (Location("test.asm", 5, 3), 1)


def test_a_legal_instruction_does_not_excuse_a_like_one():
    lines = [f"mov (16) r{number}.0<1>:d 0:d" for number in (2, 126, 127, 2, 127)]
    assert [finding.line for finding in check_code(parse("\n".join(lines)), GEN9)] == [3, 5]


def test_no_destination_is_shown_as_legal_for_an_opcode_that_the_target_lacks():
    (instruction,) = parse("lrp (8) r2.0<1>:f r4.0<1;0>:f r6.0<1;0>:f r8.0<1>:f", XE_LP)
    assert set(stride_grid(instruction, XE_LP).fits.values()) == {Fit.ILLEGAL}
