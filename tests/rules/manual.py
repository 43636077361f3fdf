"""Writes the list of rules into docs/rules.md: `python -m tests.rules.manual`."""

import re

from backend.base.files import write_atomically
from backend.isa.rules import FAMILIES, RULES
from backend.isa.rules.rule import describe_targets
from tests.inputs import ROOT
from tests.rules.vectors import ILLEGAL

PAGE = ROOT / "docs" / "rules.md"
MARK = "<!-- The rest of this page is written by `python -m tests.rules.manual`. -->"


def _row(rule):
    example = next(vector.text for vector in ILLEGAL if vector.rule == rule.id)
    example = example.replace(" | ", "`<br>`").replace("|", r"\|")
    doubt = "" if rule.confirmed else " **Unconfirmed.**"
    targets = describe_targets(rule.targets)
    return f"| `{rule.id}` | {rule.statement}{doubt}<br>`{example}` | {targets} |"


def page():
    prose = PAGE.read_text().partition(MARK)[0]
    lines = [re.sub(r"applies \d+ rules", f"applies {len(RULES)} rules", prose) + MARK]
    for family in FAMILIES:
        header = ["| Id | Rule, and an instruction that breaks it | Targets |", "|---|---|---|"]
        lines += ["", f"### {family.title}", "", *header, *map(_row, family.rules)]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    write_atomically(PAGE, page().encode())
