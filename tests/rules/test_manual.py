from backend.isa.rules import check_code
from backend.isa.targets import GEN9
from tests.rules.manual import PAGE, page
from tests.rules.vectors import parse


def test_the_page_lists_the_rules_as_they_are():
    assert PAGE.read_text() == page(), "run: python -m tests.rules.manual"


def test_the_page_shows_a_real_finding():
    instruction = "add (8) r2.0<1>:w r4.0<8;8,1>:d r5.0<8;8,1>:d"
    (finding,) = check_code(parse(instruction), GEN9)
    for text in (instruction, finding.message, *finding.suggestion.splitlines()):
        assert text in PAGE.read_text()
