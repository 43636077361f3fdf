"""Phrases that several rules' messages share."""

from collections.abc import Iterable

from backend.isa.operands import Operand, Register, RegisterFile, Source
from backend.isa.printer import format_operand
from backend.isa.rules.subject import AnyAccess, Subject


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


def one_of(choices: Iterable[object]) -> str:
    *others, last = map(str, choices)
    return f"{', '.join(others)} or {last}" if others else last


def typed(subject: Subject, name: str) -> str:
    """Such as "src0 is :df"."""
    return f"{name} is :{subject.types[name].suffix}"


def text_of(subject: Subject, name: str) -> str:
    return format_operand(subject.instruction, name)


def storage_kind(operand: Operand) -> str:
    """What an operand is, where a direct GRF was wanted."""
    register = getattr(operand, "register", None)
    if register is None:
        return "an immediate"
    if not isinstance(register, Register):
        return "indirect"
    special = {RegisterFile.NULL: "null", RegisterFile.ACCUMULATOR: "the accumulator"}
    return special.get(register.file, "an architecture register")


def spacing(access: AnyAccess) -> str:
    """Such as "steps by 8 bytes"."""
    return "steps unevenly" if access.step is None else f"steps by {counted(access.step, 'byte')}"


def modifier(source: Source) -> str:
    return "(abs)" if source.absolute else "a negation"
