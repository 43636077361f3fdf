"""The parts of an LLVM module."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from backend.base.errors import Location
from backend.base.provenance import Origin
from backend.frontend.llvm.types import VOID, Type


class Operand(NamedTuple):
    """By the class of `value`:

    - str: a name with its `%` or `@`
    - int: a scalar's bits; 0 also stands for all zeros, `undef` and `poison` of any type
    - bytes or tuple: the members of an aggregate
    - Statement: a constant expression
    """

    type: Type
    value: "str | int | bytes | tuple[Operand, ...] | Statement"


@dataclass(slots=True, eq=False)
class Statement:
    """One instruction."""

    opcode: str
    keywords: list[str]  # between the opcode and the first type: flags, a predicate, an operation
    operands: list[Operand] = field(default_factory=list)
    type: Type = VOID  # the one that stands alone in the text; see the parser for each opcode
    labels: list[str] = field(default_factory=list)
    indexes: list[int] = field(default_factory=list)  # of extractvalue and insertvalue
    alignments: list[int] = field(default_factory=list)  # of an access, or of each call argument
    callee: str = ""  # empty for a call through a pointer
    result: str = ""
    text: str = ""
    origin: Origin = field(default_factory=lambda: Origin("llvm"))
    debug_location: str = ""  # the metadata node, which also names the scope
    debug_records: Sequence[str] = ()  # the `#dbg_value` lines just before it


@dataclass(frozen=True, slots=True)
class Argument:
    name: str
    type: Type
    alignment: int = 1
    by_value: Type | None = None  # the struct behind a `byval` pointer


@dataclass(slots=True)
class Definition:
    name: str
    header: str
    type: Type  # of the result
    arguments: list[Argument]
    blocks: dict[str, list[Statement]]  # the entry comes first
    attachments: dict[str, str]  # metadata nodes by kind, such as "kernel_arg_type"
    origin: Origin

    @property
    def location(self) -> Location | None:
        return self.origin.location

    def statements(self) -> list[Statement]:
        return [statement for block in self.blocks.values() for statement in block]


@dataclass(frozen=True, slots=True, eq=False)
class Variable:
    name: str
    type: Type
    space: int
    alignment: int
    is_constant: bool
    initializer: Operand | None
