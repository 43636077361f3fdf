"""What a legal form looks like. test_meaning.py runs them."""

import pytest

from backend.encode.encoder import encode
from backend.isa.rules import check_code, suggest, suggestions
from backend.isa.targets import GEN9, GEN9_LP, TARGETS, XE2
from tests.encode import iga
from tests.rules.vectors import ILLEGAL, parse

NARROWING = "mov (8) r2.0<1>:w r4.0<8;8,1>:d"


def suggestion(text, target=GEN9):
    return check_code(parse(text, target), target)[0].suggestion


ALONE = [vector for vector in ILLEGAL if " | " not in vector.text]  # test_hazards.py has the rest


@pytest.mark.parametrize("vector", ALONE, ids=str)
def test_a_suggestion_is_legal_and_encodes(vector):
    target = vector.target
    text = suggestion(vector.text, target)
    assert (text is not None) == vector.has_form
    if text:
        assert check_code(parse(text, target), target) == []
        assert encode(parse(text, target), target).data


@pytest.mark.parametrize("target", TARGETS.values(), ids=TARGETS)
def test_iga_assembles_the_suggestions_to_our_bytes(target):
    texts = (suggestion(vector.text, target) for vector in ALONE if vector.target is target)
    text = "\n".join([*filter(None, texts), "nop\n"])
    assert iga.assemble(text, "-n", target=target) == encode(parse(text, target), target).data


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("mov (4) r2.0<1>:d r4.0<8;8,1>:d", ["mov (4) r2.0<1>:d r4.0<4;4,1>:d"]),
        (
            "cmp (8) (lt)f0.0 null<1>:d 3:d r4.0<8;8,1>:d",
            ["cmp (8) (gt)f0.0 null<1>:d r4.0<8;8,1>:d 3:d"],
        ),
        (
            NARROWING,
            [
                "mov (8) r127.0<2>:w r4.0<8;8,1>:d",
                "mov (8) r2.0<1>:w r127.0<16;8,2>:w  // overwrites r127",
            ],
        ),
        (
            "mov (16) r4.0<2>:d r4.0<8;8,1>:d",  # the low half overwrites the other's source
            ["mov (8|M8) r6.0<2>:d r5.0<8;8,1>:d", "mov (8) r4.0<2>:d r4.0<8;8,1>:d"],
        ),
        (
            "mad (8) r2.0<1>:d r4.0<2;1>:d r6.0<2;1>:d r8.0<0>:d",
            [
                "(W) mul (8) r127.0<1>:d r6.0<8;8,1>:d r8.0<0;1,0>:d",
                "add (8) r2.0<1>:d r4.0<8;8,1>:d r127.0<8;8,1>:d  // overwrites r127",
            ],
        ),
        (
            "mov (8) r2.0<0>:d r4.0<8;8,1>:d",
            ["mov (8) r2.0<1>:d r4.0<8;8,1>:d  // changes the stride of dst to 1"],
        ),
    ],
)
def test_the_plainest_form_is_chosen(text, expected):
    assert suggestion(text).splitlines() == expected


def test_a_dword_product_on_a_low_power_part_takes_four_instructions():
    text = suggestion("mul (8) r2.0<1>:d r4.0<8;8,1>:d r6.0<8;8,1>:d", GEN9_LP)
    assert [line.split(" (8)")[0] for line in text.splitlines()] == [
        "(W) mov",
        "(W) mov",
        "mul",
        "mov",
    ]


def test_temporaries_keep_clear_of_the_rest_of_the_code():
    assert suggestion(f"{NARROWING}\nsend (16) r126 r124 0xC 0x04205E00").endswith("r123")


def test_with_no_register_to_spare_the_suggestion_says_so():
    crowd = "\n".join(f"mov (8) r{number}.0<1>:d 0:d" for number in range(128))
    assert suggestion(f"{NARROWING}\n{crowd}").endswith("r127, which other instructions use")


def test_a_form_that_would_have_no_encoding_is_withheld():
    assert suggestion(NARROWING + " {EOT}") is None
    assert suggestion("send.ugm (1|M27) null r12 null a0.2 0x02026E01", XE2) is None


def test_a_legal_instruction_needs_no_suggestion():
    assert suggest(parse("mov (8) r2.0<2>:w r4.0<8;8,1>:d")[0], GEN9) is None


def test_past_the_limit_on_effort_findings_go_on_and_suggest_still_answers(monkeypatch):
    monkeypatch.setattr(suggestions, "TOTAL_EFFORT", 50)
    code = parse("\n".join([NARROWING] * 60))
    findings = check_code(code, GEN9)
    assert len(findings) == 60
    assert findings[-1].suggestion is None
    assert suggest(code[-1], code=code, target=GEN9).text == findings[0].suggestion
