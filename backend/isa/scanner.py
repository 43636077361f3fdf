"""A cursor over assembly text, which knows its line and column and reads numbers."""

import difflib
import operator
import re
from bisect import bisect_right
from collections.abc import Callable, Mapping
from typing import TypeVar

from backend.base.errors import Error, Location

T = TypeVar("T")

NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
# A comment that starts with `/*@` is a relocation, and so is not skipped.
_BLANKS = re.compile(r"(?:[^\S\n]+|//[^\n]*|/\*(?!@).*?\*/)*+", re.DOTALL)
_NEXT_WORD = re.compile(r"\w{1,20}|.")
_INTEGER = re.compile(r"(?:0[xX][0-9a-fA-F]+|0[bB][01]+|[0-9]+)(?!\w)")
_UNARY_OPERATOR = re.compile(r"[-+~]")
_BINARY_OPERATOR = re.compile(r"<<|>>|[-+*%&^|]|/(?!\*)")

_MAX_DIGITS = 70  # 64 binary digits and some zeros
_MAX_NESTING = 32
_MAX_VALUE_BITS = 128


def _truncated_quotient(left: int, right: int) -> int:
    return abs(left) // abs(right) * (-1 if (left < 0) != (right < 0) else 1)


# C's operators, each with its precedence.
_OPERATORS: dict[str, tuple[int, Callable[[int, int], int]]] = {
    "|": (1, operator.or_),
    "^": (2, operator.xor),
    "&": (3, operator.and_),
    "<<": (4, operator.lshift),
    ">>": (4, operator.rshift),
    "+": (5, operator.add),
    "-": (5, operator.sub),
    "*": (6, operator.mul),
    "/": (6, _truncated_quotient),
    "%": (6, lambda left, right: left - right * _truncated_quotient(left, right)),
}


class Scanner:
    """`position` always rests on the next thing to read: blanks and comments are skipped."""

    def __init__(self, text: str, file: str) -> None:
        self.text = text
        self.file = file
        self.position = 0
        self._line_starts = [0, *(match.end() for match in re.finditer("\n", text))]
        self._advance(0)

    def _advance(self, position: int) -> None:
        blanks = _BLANKS.match(self.text, position)
        self.position = blanks.end() if blanks else position

    @property
    def at_end(self) -> bool:
        return self.position == len(self.text)

    def location(self, position: int | None = None) -> Location:
        position = self.position if position is None else position
        line = bisect_right(self._line_starts, position)
        return Location(self.file, line, position - self._line_starts[line - 1] + 1)

    def error(self, message: str, position: int | None = None) -> Error:
        return Error(message, self.location(position))

    def expected(self, what: str) -> Error:
        if self.text.startswith("/*", self.position) and "*/" not in self.text[self.position :]:
            return self.error("this comment never ends")
        word = _NEXT_WORD.match(self.text, self.position)
        found = repr(word[0]) if word else "the end of the line"
        return self.error(f"expected {what}, found {found}")

    def peek(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        return pattern.match(self.text, self.position)

    def take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if match := pattern.match(self.text, self.position):
            self._advance(match.end())
        return match

    def need(self, pattern: re.Pattern[str], what: str) -> re.Match[str]:
        if match := self.take(pattern):
            return match
        raise self.expected(what)

    def accept(self, literal: str) -> bool:
        if found := self.text.startswith(literal, self.position):
            self._advance(self.position + len(literal))
        return found

    def expect(self, literal: str) -> None:
        if not self.accept(literal):
            raise self.expected(repr(literal))

    def one_of(self, choices: Mapping[str, T], what: str) -> T:
        article = "an" if what[0] in "aeiou" else "a"
        name = self.need(NAME, f"{article} {what}")
        if name[0] in choices:
            return choices[name[0]]
        word = name[0][:30]
        by_lower_case = {choice.lower(): choice for choice in choices}
        close = [choice for choice in by_lower_case if choice.startswith(word.lower())]
        close = close or difflib.get_close_matches(word.lower(), by_lower_case, n=1)
        hint = f"; did you mean {by_lower_case[close[0]]}?" if close else ""
        raise self.error(f"unknown {what} {word!r}{hint}", name.start())

    def integer(self, what: str) -> int:
        match = self.need(_INTEGER, what)
        if len(match[0]) > _MAX_DIGITS:
            raise self.error("this number is too long", match.start())
        return int(match[0], 10 if match[0].isdigit() else 0)

    def bounded(self, what: str, limit: int) -> int:
        start = self.position
        value = self.integer(what)
        if value > limit:
            raise self.error(f"{value} is too large for {what}; the limit is {limit}", start)
        return value

    def term(self, what: str, depth: int = 0) -> int:
        """A number with any signs before it, or an expression in parentheses."""
        if depth > _MAX_NESTING:
            raise self.error("this expression is nested too deeply")
        if sign := self.take(_UNARY_OPERATOR):
            value = self.term(what, depth + 1)
            return {"-": -value, "+": value, "~": ~value}[sign[0]]
        if self.accept("("):
            value = self.expression(what, depth + 1)
            self.expect(")")
            return value
        return self.integer(what)

    def expression(self, what: str, depth: int = 0, above_precedence: int = 0) -> int:
        value = self.term(what, depth)
        while symbol := self.peek(_BINARY_OPERATOR):
            precedence, apply = _OPERATORS[symbol[0]]
            if precedence <= above_precedence:
                break
            self.take(_BINARY_OPERATOR)
            right = self.expression("a number", depth + 1, precedence)
            if symbol[0] in ("/", "%") and right == 0:
                raise self.error("division by zero", symbol.start())
            if symbol[0] in ("<<", ">>") and not 0 <= right <= 64:
                raise self.error("a shift count is 0 to 64", symbol.start())
            value = apply(value, right)
            if value.bit_length() > _MAX_VALUE_BITS:
                raise self.error("this expression overflows", symbol.start())
        return value
