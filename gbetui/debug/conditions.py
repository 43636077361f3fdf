"""Works out a breakpoint's condition for each lane, by C's rules."""

import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from backend.base.errors import Error
from gbetui.debug.expressions import (
    Binary,
    Expression,
    GlobalId,
    Literal,
    NamedValue,
    Unary,
    parse_expression,
)
from gbetui.debug.paused import PausedRun
from gbetui.debug.scope import Scope, UnavailableError

_RELATIONS: dict[str, Callable[[Any, Any], bool]] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<=": operator.le,
    ">=": operator.ge,
    "<": operator.lt,
    ">": operator.gt,
}
_ARITHMETIC: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
}
_BITWISE: dict[str, Callable[[int, int], int]] = {
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
    "<<": operator.lshift,
    ">>": operator.rshift,
}

Number = Any  # a numpy scalar, whose type is the value's in C


class BreakCondition:
    def __init__(self, run: PausedRun, text: str, stops: Sequence[int]) -> None:
        """Raises Error if it can be tested at none of those positions."""
        self._run = run
        self._expression = parse_expression(text, run.places.long_names)
        problems = [self._problem_at(position) for position in stops]
        if all(problems):
            raise next(filter(None, problems))

    def _problem_at(self, position: int) -> Error | None:
        try:
            scope = Scope(self._run, 0, position, is_trial=True)
            _Evaluation(scope, 0).value(self._expression)
        except Error as error:
            return Error(error.message)
        return None

    def test(self, thread: int, channels: int) -> tuple[int, str]:
        """The channels that pass. Failing that, those where it cannot be told, and why."""
        position = int(self._run.machine.thread_record(thread)["instruction"])
        scope = Scope(self._run, thread, position)
        passing = 0
        unknown = 0
        reason = ""
        for channel in (n for n in range(channels.bit_length()) if channels >> n & 1):
            try:
                passing |= bool(_Evaluation(scope, channel).value(self._expression)) << channel
            except Error as error:
                unknown |= 1 << channel
                reason = reason or error.message
        return (passing, "") if passing else (unknown, reason)


class _Evaluation:
    """A trial looks at every part, and minds only what would be wrong with any values."""

    def __init__(self, scope: Scope, channel: int) -> None:
        self._scope = scope
        self._channel = channel
        self._is_trial = scope.is_trial

    def value(self, expression: Expression) -> Number:
        match expression:
            case Literal(value):
                return value
            case GlobalId(dimension):
                return np.uint64(self._scope.global_id(self._channel, self._index(dimension)))
            case NamedValue():
                values = self._values(expression)
                if len(values) != 1:
                    raise Error(f"{expression.name} has {len(values)} values there; choose one")
                return values[0]
            case Unary(sign, operand):
                return _unary(sign, _promoted(self.value(operand)))
            case Binary("&&" | "||" as sign, left, right):
                return np.int32(self._logical(sign == "||", left, right))
            case Binary(sign, left, right) if sign in _RELATIONS:
                return np.int32(self._compared(_RELATIONS[sign], left, right))
        a, b = (_promoted(self.value(each)) for each in (expression.left, expression.right))
        return _binary(expression.sign, a, b.dtype.type(1) if self._is_trial else b)

    def _logical(self, decisive: bool, left: Expression, right: Expression) -> bool:
        """If one side decides, the other need not be known."""
        unknown = None
        for side in (left, right):
            try:
                if bool(self.value(side)) == decisive and not self._is_trial:
                    return decisive
            except UnavailableError as error:
                unknown = unknown or error
        if unknown:
            raise unknown
        return not decisive

    def _compared(self, relation: Callable[[Any, Any], bool], *sides: Expression) -> bool:
        """A vector passes if any of its components does."""
        lefts, rights = (
            self._values(side) if isinstance(side, NamedValue) else [self.value(side)]
            for side in sides
        )
        if len(lefts) > 1 and len(rights) > 1:
            raise Error("compare one component or element at a time, such as v.x == w.x")
        weak = [_is_bare_float(side) for side in sides]
        for a in lefts:
            for b in rights:
                type = _common_type(_promoted(a), _promoted(b))
                if any(weak) and a.dtype.kind == b.dtype.kind == "f":
                    type = b.dtype if weak[0] else a.dtype
                if relation(_converted(a, type), _converted(b, type)):
                    return True
        return False

    def _index(self, expression: Expression) -> int:
        number = self.value(expression)
        if number.dtype.kind == "f":
            raise Error("an index must be an integer")
        return 0 if self._is_trial and not isinstance(expression, Literal) else int(number)

    def _values(self, reference: NamedValue) -> Sequence[Number]:
        selectors = [s if isinstance(s, str) else self._index(s) for s in reference.selectors]
        return self._scope.read(self._channel, reference.name, selectors, reference.suffix)


def _is_bare_float(expression: Expression) -> bool:
    """It takes the type of a float that it is compared with, so that `x == 0.1` can hold."""
    if isinstance(expression, Unary) and expression.sign in "+-":
        return _is_bare_float(expression.operand)
    return isinstance(expression, Literal) and expression.value.dtype.kind == "f"


def _promoted(number: Number) -> Number:
    return np.int32(number) if number.dtype.kind != "f" and number.itemsize < 4 else number


def _common_type(a: Number, b: Number) -> np.dtype[Any]:
    """A float outranks an integer, then the wider type wins, and then the unsigned."""
    types: list[np.dtype[Any]] = [a.dtype, b.dtype]
    return max(types, key=lambda each: (each.kind == "f", each.itemsize, each.kind == "u"))


def _converted(number: Number, type: np.dtype[Any]) -> Number:
    if type.kind != "f":
        return np.uint64(int(number) % (1 << 64)).astype(type)
    with np.errstate(all="ignore"):
        return type.type(number)


def _unary(sign: str, number: Number) -> Number:
    if sign == "!":
        return np.int32(not number)
    if number.dtype.kind == "f":
        if sign == "~":
            raise Error("~ needs an integer")
        return -number if sign == "-" else number
    results = {"+": int(number), "-": -int(number), "~": ~int(number)}
    return _converted(results[sign], number.dtype)


def _binary(sign: str, a: Number, b: Number) -> Number:
    type = _common_type(a, b)
    if type.kind == "f":
        if sign not in _ARITHMETIC:
            raise Error(f"{sign} needs integers")
        with np.errstate(all="ignore"):
            return _ARITHMETIC[sign](_converted(a, type), _converted(b, type))
    if sign in ("<<", ">>"):  # OpenCL uses only the low bits of the distance
        return _converted(_BITWISE[sign](int(a), int(b) % (8 * a.itemsize)), a.dtype)
    left, right = (int(_converted(each, type)) for each in (a, b))
    if sign not in "/%":
        return _converted((_ARITHMETIC | _BITWISE)[sign](left, right), type)
    if not right:
        raise UnavailableError("it divides by zero")
    quotient = abs(left) // abs(right) * (1 if (left < 0) == (right < 0) else -1)
    return _converted(quotient if sign == "/" else left - quotient * right, type)
