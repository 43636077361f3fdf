"""The text of a breakpoint's condition, as a tree. It is a C expression without side effects."""

import re
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from backend.base.errors import Error

MAX_LENGTH = 400
_MAX_DEPTH = 32

# From the loosest binding to the tightest.
_LEVELS = (
    ("||",),
    ("&&",),
    ("|",),
    ("^",),
    ("&",),
    ("==", "!="),
    ("<", "<=", ">", ">="),
    ("<<", ">>"),
    ("+", "-"),
    ("*", "/", "%"),
)
_BINDING = {sign: level for level, signs in enumerate(_LEVELS) for sign in signs}
_BINARY = re.compile(r"\|\||&&|[=!<>]=|<<|>>|[-+*/%|^&<>]")
_UNARY = re.compile(r"[-+!~]")
_NUMBER = re.compile(r"\.?\d(?:(?<![xX])[eE][-+]\d|[\w.])*", re.ASCII)
_HEXADECIMAL = re.compile(r"0[xXbB]\w+", re.ASCII)
_INTEGER = re.compile(r"(0x[\da-f]+|0b[01]+|0[0-7]*|[1-9]\d*)(u?l?|lu)")
_FLOAT = re.compile(r"((?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)(f?)")
_NAME = re.compile(r"%[\w.$]+|[^\W\d]\w*")
_MEMBER = re.compile(r"\.\w+")
_SUFFIX = re.compile(r":\w+")
_CONSTANTS: dict[str, np.generic] = {
    "true": np.int32(1),
    "false": np.int32(0),
    "inf": np.float32("inf"),
    "infinity": np.float32("inf"),
    "INFINITY": np.float32("inf"),
    "nan": np.float32("nan"),
    "NAN": np.float32("nan"),
}
_ADVICE = {
    "=": "to compare, write ==",
    "?": "?: is not supported; use && and ||",
    "and": "write && for and",
    "or": "write || for or",
}
_NO_CHANGES = "a condition cannot change a value"
_EXAMPLES = "write a condition as n == 5, x[i] > 3 && !done or r12:f <= 0.5"


class Literal(NamedTuple):
    value: np.generic


class NamedValue(NamedTuple):
    """Such as `p[i].mass` or `r12.3:f`."""

    name: str
    selectors: tuple["Expression | str", ...]  # an index, or a member with its dot
    suffix: str  # a type, with its colon


class GlobalId(NamedTuple):
    dimension: "Expression"


class Unary(NamedTuple):
    sign: str
    operand: "Expression"


class Binary(NamedTuple):
    sign: str
    left: "Expression"
    right: "Expression"


Expression = Literal | NamedValue | GlobalId | Unary | Binary


def parse_expression(text: str, long_names: Iterable[str] = ()) -> Expression:
    """`long_names` are those of several words, such as "local memory"."""
    if len(text) > MAX_LENGTH:
        raise Error(f"a condition has at most {MAX_LENGTH} characters")
    return _Parser(text, long_names).whole()


class _Parser:
    def __init__(self, text: str, long_names: Iterable[str]) -> None:
        self._rest = text.strip()
        self._name = re.compile("|".join([*map(re.escape, long_names), _NAME.pattern]))
        self._depth = 0

    def whole(self) -> Expression:
        expression = self._binary(0)
        if self._rest:
            raise self._unexpected("an operator")
        return expression

    def _take(self, pattern: re.Pattern[str] | str) -> str:
        found = re.match(re.escape(pattern) if isinstance(pattern, str) else pattern, self._rest)
        if found is None:
            return ""
        self._rest = self._rest[found.end() :].lstrip()
        return found[0]

    def _unexpected(self, wanted: str) -> Error:
        if not self._rest:
            return Error(f"the condition ends where {wanted} should come; {_EXAMPLES}")
        word = re.match(r"\w+|.", self._rest, re.DOTALL)
        advice = _ADVICE.get(word[0] if word else "", f"{wanted} should come there")
        return Error(f"cannot read {self._rest[:20]!r}: {advice}; {_EXAMPLES}")

    def _binary(self, loosest: int) -> Expression:
        left = self._unary()
        if self._rest.startswith(("++", "--")):
            raise Error(_NO_CHANGES)
        if self._rest.startswith("->"):
            raise Error("-> is not supported; write p[0].member")
        while (found := _BINARY.match(self._rest)) and _BINDING[found[0]] >= loosest:
            sign = self._take(_BINARY)
            left = Binary(sign, left, self._binary(_BINDING[sign] + 1))
        return left

    def _unary(self) -> Expression:
        self._depth += 1
        if self._depth > _MAX_DEPTH:
            raise Error(f"a condition may nest {_MAX_DEPTH} levels deep")
        if self._rest.startswith(("++", "--")):
            raise Error(_NO_CHANGES)
        sign = self._take(_UNARY)
        expression = Unary(sign, self._unary()) if sign else self._primary()
        self._depth -= 1
        return expression

    def _closed_by(self, bracket: str) -> Expression:
        inner = self._binary(0)
        if not self._take(bracket):
            raise self._unexpected(bracket)
        return inner

    def _primary(self) -> Expression:
        if self._take("("):
            return self._closed_by(")")
        if number := self._take(_HEXADECIMAL) or self._take(_NUMBER):
            return Literal(_number(number))
        name = self._take(self._name)
        if not name:
            raise self._unexpected("a value")
        if name in _CONSTANTS:
            return Literal(_CONSTANTS[name])
        if self._take("("):
            if name != "get_global_id":
                raise Error(f"a condition cannot call {name}; it can call only get_global_id")
            return GlobalId(self._closed_by(")"))
        selectors: list[Expression | str] = []
        while opening := self._take("[") or self._take(_MEMBER):
            selectors.append(self._closed_by("]") if opening == "[" else opening)
        return NamedValue(name, tuple(selectors), self._take(_SUFFIX))


def _number(word: str) -> np.generic:
    """An integer has the first of C's types that holds it. Python's spellings will do too."""
    plain = re.sub("^0o", "0", word.lower().replace("_", ""))
    if found := _INTEGER.fullmatch(plain):
        digits, suffix = found.groups()
        is_decimal = not digits.startswith("0")
        value = int(digits, 8 if digits.isdecimal() and not is_decimal else 0)
        types: list[type[np.integer]] = [np.int32, np.uint32, np.int64, np.uint64]
        if "u" in suffix:
            types = [np.uint32, np.uint64]
        elif is_decimal:
            types.remove(np.uint32)
        for each in types:
            if value <= np.iinfo(each).max and not ("l" in suffix and np.iinfo(each).bits < 64):
                return each(value)
        raise Error(f"{word[:30]} has more than 64 bits")
    if (found := _FLOAT.fullmatch(plain)) and not plain.isdecimal():
        with np.errstate(over="ignore"):
            return np.float32(found[1]) if found[2] else np.float64(found[1])
    raise Error(f"{word[:30]} is not a number")
