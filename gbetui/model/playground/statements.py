"""Where each instruction stands in a line of text, which may be half typed."""

import re

from backend.base.errors import Error
from backend.isa.instruction import Instruction, instructions_of
from backend.isa.parser import parse_assembly

# `/*@...*/` is a part of its operand. A lone `*/` ends a comment from an earlier line.
_COMMENT = re.compile(r"^(?:(?!/[/*]).)*?\*/|//.*|/\*(?!@).*?(?:\*/|$)")
_STATEMENT = re.compile(r"\s*(?:[A-Za-z_]\w* *:\s*)*((?:<[\d\s;,]*>|[^;])*)")
_MAX_COLUMNS = 1000


def without_comments(line: str) -> str:
    """Blanks take their place, so that the columns stay."""
    return _COMMENT.sub(lambda comment: " " * len(comment[0]), line)


def statements_in(line: str) -> list[range]:
    """The columns of each, without its labels and comments."""
    if len(line) > _MAX_COLUMNS:
        return []
    found = _STATEMENT.finditer(without_comments(line))
    return [range(m.start(1), m.start(1) + len(m[1].rstrip())) for m in found if m[1].strip()]


def statement_at(line: str, column: int) -> range | None:
    statements = statements_in(line)
    begun = [each for each in statements if each.start <= column]
    return begun[-1] if begun else next(iter(statements), None)


def parsed(statement: str) -> Instruction | None:
    """None if it has an error, or names a label."""
    try:
        return next(iter(instructions_of(parse_assembly(statement, ""))), None)
    except Error:
        return None
