"""Phrases that several rules' messages share."""

from collections.abc import Iterable

from backend.base.wording import counted
from backend.isa.operands import Immediate, Operand, Register, RegisterFile, Source
from backend.isa.rules.subject import AnyAccess, Subject


def _listed(items: Iterable[object], conjunction: str) -> str:
    *others, last = map(str, items)
    return f"{', '.join(others)} {conjunction} {last}" if others else last


def one_of(choices: Iterable[object]) -> str:
    return _listed(choices, "or")


def typed(subject: Subject, *names: str) -> str:
    """Such as "src0 is :df", or "dst and src0 are :df"."""
    suffixes = [subject.types[name].suffix for name in names]
    if len(names) > 1 and len(set(suffixes)) == 1:
        return f"{_listed(names, 'and')} are :{suffixes[0]}"
    return _listed((f"{n} is :{suffix}" for n, suffix in zip(names, suffixes, strict=True)), "and")


def storage_kind(operand: Operand) -> str:
    """What an operand is, where a direct GRF was wanted."""
    if isinstance(operand, Immediate):
        return "an immediate"
    register = operand.register
    if not isinstance(register, Register):
        return "indirect"
    special = {RegisterFile.NULL: "null", RegisterFile.ACCUMULATOR: "the accumulator"}
    return special.get(register.file, "an architecture register")


def spacing(access: AnyAccess) -> str:
    """Such as "steps by 8 bytes"."""
    return "steps unevenly" if access.step is None else f"steps by {counted(access.step, 'byte')}"


def modifier(source: Source) -> str:
    return "(abs)" if source.absolute else "a negation"
