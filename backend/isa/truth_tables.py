"""The truth table of a `bfn` as an expression in s0, s1 and s2, both ways."""

import operator
import re
from functools import cache

from backend.isa.scanner import Scanner

ALL_ONES = 0xFF
SOURCE_TABLES = {"s0": 0xAA, "s1": 0xCC, "s2": 0xF0}  # the table of each source alone
_TERMS = {**SOURCE_TABLES, "zeros": 0, "ones": ALL_ONES}
_TERM = re.compile(rf"(?:{'|'.join(_TERMS)})\b")
_OPERATORS = (("|", operator.or_), ("^", operator.xor), ("&", operator.and_))  # loosest first
_MAX_NESTING = 32


def parse_truth_table(scanner: Scanner) -> int:
    """A number, or an expression in parentheses."""
    if scanner.text.startswith("(", scanner.position):
        return _term(scanner, 0)
    return scanner.bounded("a truth table, as in bfn.0xCA", ALL_ONES)


def _expression(scanner: Scanner, depth: int, level: int = 0) -> int:
    if level == len(_OPERATORS):
        return _term(scanner, depth)
    symbol, apply = _OPERATORS[level]
    table = _expression(scanner, depth, level + 1)
    while scanner.accept(symbol):
        table = apply(table, _expression(scanner, depth, level + 1))
    return table


def _term(scanner: Scanner, depth: int) -> int:
    if depth > _MAX_NESTING:
        raise scanner.error("this expression is nested too deeply")
    if scanner.accept("~"):
        return ALL_ONES ^ _term(scanner, depth + 1)
    if scanner.accept("("):
        table = _expression(scanner, depth + 1)
        scanner.expect(")")
        return table
    return _TERMS[scanner.need(_TERM, "s0, s1 or s2")[0]]


@cache
def format_truth_table(table: int) -> str:
    """The shortest expression that takes one source out at a time."""
    simple = {bits: name for name, bits in _TERMS.items()}
    simple |= {ALL_ONES ^ bits: f"~{name}" for name, bits in SOURCE_TABLES.items()}
    if table in simple:
        return simple[table]
    candidates = []
    for name, bits in SOURCE_TABLES.items():
        step = bits & -bits
        shift = step.bit_length() - 1
        if_set = table & bits | (table & bits) >> shift
        if_clear = table & ~bits | (table & ~bits) << shift
        if if_set != if_clear:
            candidates.append(_choice(name, if_set, if_clear))
    return min(candidates, key=len)


def _choice(name: str, if_set: int, if_clear: int) -> str:
    """`name ? if_set : if_clear`."""
    if if_clear == 0:
        return f"{name}&{_operand(if_set, '|^')}"
    if if_set == 0:
        return f"~{name}&{_operand(if_clear, '|^')}"
    if if_set == ALL_ONES:
        return f"{name}|{format_truth_table(if_clear)}"
    if if_clear == ALL_ONES:
        return f"~{name}|{format_truth_table(if_set)}"
    if if_set ^ if_clear == ALL_ONES:
        return f"{name}^{_operand(if_clear, '|')}"
    return f"{name}&{_operand(if_set, '|^')}|~{name}&{_operand(if_clear, '|^')}"


def _operand(table: int, looser: str) -> str:
    text = format_truth_table(table)
    return f"({text})" if any(symbol in text for symbol in looser) else text
