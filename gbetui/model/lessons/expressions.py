"""The expressions in a lesson. They look like Python, but can only read facts."""

import ast
import operator
from collections.abc import Callable
from difflib import get_close_matches
from typing import Any, TypeVar

from backend.base.errors import Error, Location
from gbetui.model.lessons.facts import InstructionFacts, KernelFacts, OperandFacts, facts_of

_Answer = TypeVar("_Answer")
_MAX_CHARACTERS = 400
_ARITHMETIC: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
}
_COMPARISONS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.In: lambda part, whole: part in whole,
    ast.NotIn: lambda part, whole: part not in whole,
}
_OF_CODE = ("count", "first")
_OF_BUFFERS = ("buffer", "changed")
_OF_KERNEL = facts_of(KernelFacts)
_OF_INSTRUCTION = facts_of(InstructionFacts)
_OPERANDS = ("dst", "src0", "src1", "src2")


class LessonExpression:
    """Making one checks its names, so that most mistakes are found without a kernel."""

    def __init__(self, text: str, location: Location) -> None:
        self.text = text.strip()
        self.location = location
        if len(self.text) > _MAX_CHARACTERS:
            raise Error(f"an expression has at most {_MAX_CHARACTERS} characters", location)
        try:
            self._tree = ast.parse(self.text, mode="eval").body
        except (SyntaxError, ValueError) as problem:
            reason = problem.msg if isinstance(problem, SyntaxError) else str(problem)
            raise Error(f"cannot read `{self.text}`: {reason}", location) from None
        self._check(self._tree)

    def _check(self, node: ast.expr) -> list[str]:
        """The facts that may follow the node after a dot."""
        parts: list[ast.expr] = []
        match node:
            case ast.Constant(value=int() | float() | str()):
                pass
            case ast.Name(id="here"):
                return _OF_INSTRUCTION
            case ast.Name(id=name):
                return self._check_name(name, [*_OF_INSTRUCTION, *_OF_KERNEL])
            case ast.Attribute(value=holder, attr=name):
                return self._check_name(name, self._check(holder))
            case ast.Call(func=ast.Name(id=name), args=[argument], keywords=[]):
                self._check_name(name, [*_OF_CODE, *_OF_BUFFERS])
                self._check(argument)
                return _OF_INSTRUCTION if name == "first" else []
            case ast.List(elts=parts) | ast.Tuple(elts=parts) | ast.BoolOp(values=parts):
                pass
            case ast.UnaryOp(op=ast.Not() | ast.USub()):
                parts = [node.operand]
            case ast.BinOp() if type(node.op) in _ARITHMETIC:
                parts = [node.left, node.right]
            case ast.Compare() if all(type(each) in _COMPARISONS for each in node.ops):
                parts = [node.left, *node.comparators]
            case ast.Subscript():
                parts = [node.value, node.slice]
            case ast.IfExp():
                parts = [node.test, node.body, node.orelse]
            case _:
                raise Error(f"a lesson cannot use `{ast.unparse(node)}`", self.location)
        for part in parts:
            self._check(part)
        return []

    def _check_name(self, name: str, known: list[str]) -> list[str]:
        if name not in known:
            guess = "".join(f"; did you mean {each}?" for each in get_close_matches(name, known, 1))
            raise Error(f"there is no fact `{name}` here{guess}", self.location)
        return facts_of(OperandFacts) if name in _OPERANDS else []

    def value(
        self, kernel: KernelFacts, here: InstructionFacts | None, current: InstructionFacts | None
    ) -> Any:
        """A bare `opcode` reads `current`. What does not exist, like an add's src2, is None."""
        return self._guarded(lambda: _Evaluation(kernel, here).of(self._tree, current))

    def matches(self, kernel: KernelFacts, here: InstructionFacts | None) -> list[InstructionFacts]:
        return self._guarded(lambda: _Evaluation(kernel, here).matches(self._tree))

    def _guarded(self, evaluate: Callable[[], _Answer]) -> _Answer:
        try:
            return evaluate()
        except (TypeError, ArithmeticError) as problem:
            raise Error(f"cannot work out `{self.text}`: {problem}", self.location) from None


class _Evaluation:
    def __init__(self, kernel: KernelFacts, here: InstructionFacts | None) -> None:
        self._kernel = kernel
        self._here = here
        self._matches: dict[ast.expr, list[InstructionFacts]] = {}  # keeps nested searches quick

    def matches(self, condition: ast.expr) -> list[InstructionFacts]:
        if condition not in self._matches:
            self._matches[condition] = [i for i in self._kernel.code if self.of(condition, i)]
        return self._matches[condition]

    def of(self, node: ast.expr, current: InstructionFacts | None) -> Any:
        def of(part: ast.expr) -> Any:
            return self.of(part, current)

        match node:
            case ast.Constant():
                return node.value
            case ast.Name(id="here"):
                return self._here
            case ast.Name(id=name):
                return _fact(self._kernel if name in _OF_KERNEL else current, name)
            case ast.Attribute():
                return _fact(of(node.value), node.attr)
            case ast.Call(func=ast.Name(id=name), args=[argument]) if name in _OF_BUFFERS:
                return getattr(self._kernel, name)(of(argument))
            case ast.Call(func=ast.Name(id=name), args=[condition]):
                found = self.matches(condition)
                return len(found) if name == "count" else next(iter(found), None)
            case ast.List() | ast.Tuple():
                return tuple(map(of, node.elts))
            case ast.BoolOp():
                return (all if isinstance(node.op, ast.And) else any)(map(of, node.values))
            case ast.UnaryOp(op=ast.Not()):
                return not of(node.operand)
            case ast.UnaryOp():
                return _computed(operator.sub, 0, of(node.operand))
            case ast.BinOp():
                return _computed(_ARITHMETIC[type(node.op)], of(node.left), of(node.right))
            case ast.Compare():
                values = [of(node.left), *map(of, node.comparators)]
                pairs = zip(node.ops, values, values[1:], strict=False)
                return None not in values and all(_COMPARISONS[type(o)](a, b) for o, a, b in pairs)
            case ast.Subscript():
                whole = of(node.value) or ()
                index = of(node.slice)
                return whole[index] if index in range(-len(whole), len(whole)) else None
        assert isinstance(node, ast.IfExp)
        return of(node.body if of(node.test) else node.orelse)


def _fact(holder: object, name: str) -> Any:
    return None if holder is None else getattr(holder, name)


def _computed(operation: Callable[[Any, Any], Any], left: Any, right: Any) -> Any:
    if left is None or right is None:
        return None
    if not (isinstance(left, int | float) and isinstance(right, int | float)):
        raise TypeError("arithmetic takes numbers")
    return operation(left, right)
