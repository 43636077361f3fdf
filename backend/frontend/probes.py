"""Puts a *probe* on each operation in clang's output, and notes what each value is made from.

A probe is a debug record of an operation's result and operands. LLVM treats it like the record of
a variable, so where it no longer adds up, LLVM has changed a value under its records. See
`variables/rewrites.py`.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from backend.frontend.llvm.module import GLOBAL_NAME, NAME

PROBE = "@probe"  # starts the name of its variable, and its number follows

_LOCAL = re.compile(rf"%{NAME}")
_STATEMENT = re.compile(rf"\s+(?:(%{NAME}) = )?(\w+) (.*?)(?:, !dbg (!\d+).*)?$")
_TYPE = r"(?:i\d+|half|float|double|<\d+ x \w+>)"
_VALUE = rf"(?:%{NAME}|[-+\w.]+|splat \([^)]*\)|<[^>]*>)"
_BINARY = re.compile(rf"(?:[a-z]+ )*?({_TYPE}) ({_VALUE})(?:, ({_VALUE}))?$")
_EXTENSION = re.compile(rf"(?:[a-z]+ )*?(i\d+ %{NAME}) to (i\d+)$")
_INTRINSIC = re.compile(rf"(?:[a-z]+ )*?({_TYPE}) @llvm\.[\w.]+\(((?:{_TYPE} {_VALUE}(?:, )?)+)\)")
_ARITHMETIC = re.compile(r"f?(add|sub|mul)|[fsu](div|rem)|fneg|and|or|xor|shl|[al]shr")
_FRESH = ("load", "icmp", "fcmp", "getelementptr")  # their results are right, whatever they read


@dataclass(slots=True)
class ValueFlow:
    """Probes, versions, and what enters and leaves each function all have distinct numbers."""

    inputs: dict[int, set[int]] = field(default_factory=lambda: defaultdict(set))
    opcodes: dict[int, str] = field(default_factory=dict)  # by probe
    merges: set[int] = field(default_factory=set)


class Prober:
    def __init__(self, numbers: Iterator[int], declare: Callable[[str, str], str]) -> None:
        """`declare` makes a variable of that name, in the scope of that location."""
        self.flow = ValueFlow()
        self._numbers = numbers
        self._declare = declare
        self._arguments: dict[str, int] = defaultdict(numbers.__next__)  # by function
        self._results: dict[str, int] = defaultdict(numbers.__next__)

    def records(
        self, lines: Sequence[str], reads: Mapping[int, int], writes: Mapping[int, int]
    ) -> Iterator[tuple[int, str]]:
        """Those of one function, each with the index of the line that it follows.

        `reads` and `writes` give the version that a line loads or begins.
        """
        inputs = self.flow.inputs
        function = _callee(lines[0])
        sources = {name: {self._arguments[function]} for name in _LOCAL.findall(lines[0])}
        for index, line in enumerate(lines[1:], start=1):
            statement = _STATEMENT.match(line)
            if statement is None:
                if index in writes:  # a parameter's declaration
                    inputs[writes[index]].add(self._arguments[function])
                continue
            result, opcode, rest, location = statement.groups()
            used = {each for name in _LOCAL.findall(rest) for each in sources.get(name, ())}
            if index in writes:
                inputs[writes[index]] |= used
            if opcode == "ret":
                inputs[self._results[function]] |= used
            elif opcode == "call" and "@llvm." not in rest:
                inputs[self._arguments[_callee(rest)]] |= used
                used = {self._results[_callee(rest)]}
            elif location and result and (values := _probed(result, opcode, rest)):
                number = next(self._numbers)
                inputs[number] = used
                used = {number}
                self.flow.opcodes[number] = opcode
                yield index, _record(values, self._declare(f"{PROBE}{number}", location), location)
            if index in reads:
                sources[result] = {reads[index]}
            elif result and opcode not in _FRESH:
                sources[result] = used


def _callee(text: str) -> str:
    name = GLOBAL_NAME.search(text)
    return name[0] if name else ""


def _probed(result: str, opcode: str, rest: str) -> list[str]:
    """The result and the operands, with their types. Empty if it takes no probe."""
    if _ARITHMETIC.fullmatch(opcode) and (found := _BINARY.match(rest)):
        return [f"{found[1]} {value}" for value in (result, found[2], found[3]) if value]
    if opcode in ("sext", "zext") and (found := _EXTENSION.match(rest)):
        return [f"{found[2]} {result}", found[1]]
    if opcode == "call" and (found := _INTRINSIC.match(rest)):
        return [f"{found[1]} {result}", *re.findall(rf"{_TYPE} {_VALUE}", found[2])]
    return []


def _record(values: Sequence[str], variable: str, location: str) -> str:
    pushes = "".join(f"DW_OP_LLVM_arg, {number}, " for number in range(len(values)))
    expression = f"!DIExpression({pushes}DW_OP_stack_value)"
    return f"#dbg_value(!DIArgList({', '.join(values)}), {variable}, {expression}, {location})"
