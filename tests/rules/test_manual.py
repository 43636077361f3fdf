from backend.isa.rules import check_code
from backend.isa.targets import GEN9, XE_HPG
from tests.rules.manual import PAGE, page
from tests.rules.vectors import parse


def test_the_page_lists_the_rules_as_they_are():
    assert PAGE.read_text() == page(), "run: python -m tests.rules.manual"


def test_the_page_shows_a_real_finding():
    instruction = "add (8) r2.0<1>:w r4.0<8;8,1>:d r5.0<8;8,1>:d"
    (finding,) = check_code(parse(instruction), GEN9)
    for text in (instruction, finding.message, *finding.suggestion.splitlines()):
        assert text in PAGE.read_text()


def test_the_scoreboard_page_shows_real_findings():
    prose = PAGE.with_name("scoreboard.md").read_text()
    text = prose.partition("$ cat k.asm\n")[2].partition("$ gbetui")[0]
    findings = check_code(parse(text, XE_HPG), XE_HPG)
    assert len(findings) == 2
    for finding in findings:
        assert f"k.asm:{finding.line}: {finding.rule}: {finding.message}" in prose
        assert all(line in prose for line in finding.suggestion.splitlines())
