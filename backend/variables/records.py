"""LLVM's debug records. Each says what a variable, or a part of it, is from there on."""

import re
from typing import NamedTuple

from backend.base.errors import UnsupportedError
from backend.frontend.llvm.module import Module
from backend.frontend.llvm.syntax import Operand

_RECORD = re.compile(r"\s*#dbg_(value|declare)\((.*), (!\d+), !DIExpression\((.*)\), (!\d+)\)$")
_FRAGMENT = re.compile(r"DW_OP_LLVM_fragment, (\d+), (\d+)")
# On spir64, clang ends each expression by naming the private address space. It changes no value.
_NO_EFFECT = re.compile(r"(DW_OP_constu, 0|DW_OP_lit0), DW_OP_swap, DW_OP_xderef|DW_OP_stack_value")
_UNDEFINED = re.compile(r"(?<![\w.%])(poison|undef)\b|^!\{\}")
_ALL_BITS = range(1 << 62)


class Instance(NamedTuple):
    """A variable of an inlined function exists once for each call."""

    variable: str  # metadata nodes
    call: str


class Record(NamedTuple):
    bits: range  # of the variable
    operands: tuple[Operand, ...]  # none if the value is lost
    expression: tuple[str, ...]  # DWARF's operations on the operands, and their arguments
    is_address: bool  # the operand points to the variable

    def overlaps(self, other: "Record") -> bool:
        return self.bits.start < other.bits.stop and other.bits.start < self.bits.stop


def parse_record(module: Module, line: str) -> tuple[Instance, Record] | None:
    found = _RECORD.match(line)
    if found is None:
        return None
    kind, operands, variable, expression, location = found.groups()
    part = _FRAGMENT.search(expression)
    bits = range(int(part[1]), int(part[1]) + int(part[2])) if part else _ALL_BITS
    steps = _NO_EFFECT.sub("", _FRAGMENT.sub("", expression)).replace(",", " ").split()
    instance = Instance(variable, module.metadata.fields(location).get("inlinedAt", ""))
    return instance, Record(bits, _operands(module, operands), tuple(steps), kind == "declare")


def _operands(module: Module, text: str) -> tuple[Operand, ...]:
    if _UNDEFINED.search(text):
        return ()
    is_list = text.startswith("!DIArgList(")
    tokens = module.tokens(text.removeprefix("!DIArgList(") if is_list else f"{text})")
    try:
        return tuple(tokens.list_until(")", tokens.operand))
    except UnsupportedError:
        return ()
