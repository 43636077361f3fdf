"""What to call the values in a compiled kernel's registers."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cached_property

from backend.build import KernelBuild
from backend.isa.instruction import instructions_of
from backend.isa.operands import VirtualRegister
from backend.ra.placement import Placement

_SUBSCRIPT_OR_MEMBER = re.compile(r"\[\d+\]|\.\w+")
_BETWEEN_NAMES = re.compile(r"/|, | to ")
_VIRTUAL_REGISTER = re.compile(r"%([\w.]*\w)")
_PAYLOAD = "the payload"


def source_names(build: KernelBuild) -> Mapping[str, str]:
    """By the names of virtual registers. This runs clang again, so it is slow."""
    from backend.variables.names import register_names

    return register_names(build)


class ValueNames:
    """A value has its variable's name if one is known, and otherwise its own and its line."""

    def __init__(self, build: KernelBuild) -> None:
        self._build = build
        self.in_source: Mapping[str, str] | None = None  # None until `source_names` has been asked

    @cached_property
    def _lines(self) -> dict[VirtualRegister, int | None]:
        """Each register that is written, with the first line that writes it."""
        lines: dict[VirtualRegister, int | None] = {}
        selected = self._build.selected
        for instruction in instructions_of(selected.code) if selected else ():
            register = instruction.dst.register if instruction.dst else None
            location = instruction.origin.location
            if isinstance(register, VirtualRegister) and not lines.get(register):
                lines[register] = location.line if location else None
        return lines

    @cached_property
    def _lines_by_name(self) -> dict[str, int | None]:
        """A spill's copy is another register of the same name."""
        return {register.name: line for register, line in self._lines.items()}

    def variable(self, register: str) -> str | None:
        return (self.in_source or {}).get(register)

    def describe(self, register: str) -> str:
        """Such as "acc[3][1]", or "%262 (line 12)"."""
        line = self._lines_by_name.get(register)
        return self.variable(register) or f"%{register}" + (f" (line {line})" if line else "")

    def of(self, value: Placement) -> str:
        return value.name if value.is_payload else self.describe(value.name)

    def short_forms(self, value: Placement) -> list[str]:
        """The longest first."""
        if value.is_payload:
            return [value.name]
        if name := self.variable(value.name):
            return [name, _whole_variable(name)]
        return [f"%{value.name}", value.name]

    def in_text(self, text: str) -> str:
        """The text with the variable's name after each virtual register that has one."""

        def named(register: re.Match[str]) -> str:
            name = self.variable(register[1])
            return f"{name} ({register[0]})" if name else register[0]

        return _VIRTUAL_REGISTER.sub(named, text)

    def bytes_by_owner(self, values: Iterable[Placement]) -> list[tuple[str, int]]:
        """How much each variable takes, the largest first. The rest count for their lines."""
        sizes: Counter[str] = Counter()
        for value in values:
            sizes[_PAYLOAD if value.is_payload else self._owner(value.name)] += value.size
        return sizes.most_common()

    def _owner(self, register: str) -> str:
        if name := self.variable(register):
            return _whole_variable(name)
        line = self._lines_by_name.get(register)
        return f"line {line}" if line else "other values"

    @cached_property
    def _spilled(self) -> list[str]:
        placed = {each.register for each in self._build.placements}
        return [
            r.name for r in self._lines if placed and r not in placed and r.fixed_address is None
        ]

    def spilled(self) -> list[str]:
        """The values that live in scratch memory, variables first."""
        by_kind = sorted(self._spilled, key=lambda register: not self.variable(register))
        return [*dict.fromkeys(map(self.describe, by_kind))]


def _whole_variable(name: str) -> str:
    """`acc` for `acc[3][1]`."""
    parts = _BETWEEN_NAMES.split(_SUBSCRIPT_OR_MEMBER.sub("", name))
    return "/".join(dict.fromkeys(parts))
