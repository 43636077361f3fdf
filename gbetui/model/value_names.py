"""What to call the values in a compiled kernel's registers."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cached_property

from backend.base.provenance import Origin
from backend.build import KernelBuild
from backend.isa.instruction import Instruction, instructions_of
from backend.isa.operands import Immediate, VirtualRegister
from backend.isa.printer import format_operand
from backend.isa.regions import touched_bytes
from backend.isa.targets import Target
from backend.ra.placement import Placement
from gbetui.model.reasons import CONSTANT_LOAD, Reason

SourceNames = Mapping[str, Mapping[frozenset[int], str]]  # by virtual register, and by its bytes

_SUBSCRIPT_OR_MEMBER = re.compile(r"\[\d+\]|\.\w+")
_BETWEEN_NAMES = re.compile(r"/|, | to ")
_VIRTUAL_REGISTER = re.compile(r"%([\w.]*\w)")
_PAYLOAD = "the payload"


def source_names(build: KernelBuild) -> SourceNames:
    """This runs clang again, so it is slow."""
    from backend.variables.names import register_parts

    return register_parts(build)


class ValueNames:
    """A value has its variable's name if one is known, and otherwise its own and its line."""

    def __init__(self, build: KernelBuild) -> None:
        self._build = build
        self.in_source: SourceNames | None = None  # None until `source_names` has been asked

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

    @cached_property
    def _selected(self) -> dict[Origin, Instruction]:
        selected = self._build.selected
        return {each.origin: each for each in instructions_of(selected.code)} if selected else {}

    @cached_property
    def _constants(self) -> dict[str, str]:
        """By the register that it is loaded into, for instructions that take no immediate."""
        return {
            each.dst.register.name: format_operand(each, "src0").rpartition(":")[0]
            for each in self._selected.values()
            if each.origin.rule == CONSTANT_LOAD and isinstance(each.sources[0], Immediate)
            if each.dst and isinstance(each.dst.register, VirtualRegister)
        }

    @cached_property
    def _last_message(self) -> set[str]:
        """The registers of the send that ends the thread."""
        sends = (each for each in self._selected.values() if each.ends_thread)
        sources = (source for each in sends for source in each.sources)
        registers = (each.register for each in sources if not isinstance(each, Immediate))
        return {each.name for each in registers if isinstance(each, VirtualRegister)}

    def _name(self, register: str, touched: frozenset[int] | None = None) -> str | None:
        if register in self._constants:
            return f"constant {self._constants[register]}"
        return self.variable(register, touched)

    def variable(self, register: str, touched: frozenset[int] | None = None) -> str | None:
        """What those bytes of the register belong to; by default, all of them."""
        parts = (self.in_source or {}).get(register)
        if not parts:
            return None
        from backend.variables.names import joined_names

        names = [name for span, name in parts.items() if touched is None or span & touched]
        return joined_names(names) if names else None

    def of_operands(self, instruction: Instruction, target: Target) -> dict[str, str]:
        """Empty for an instruction that was added after selection, such as a spill."""
        virtual = self._selected.get(instruction.origin)
        if virtual is None:
            return {}
        names = {}
        for name, operand in virtual.operands():
            if isinstance(operand, Immediate) or not isinstance(operand.register, VirtualRegister):
                continue
            register = operand.register
            text = self.describe(register.name, touched_bytes(virtual, name, operand, target))
            names[name] = register.name if self._is_payload(register) else text
        return names

    def _is_payload(self, register: VirtualRegister) -> bool:
        return register.fixed_address is not None and register not in self._lines

    def describe(self, register: str, touched: frozenset[int] | None = None) -> str:
        """Such as "acc[3][1]", "constant 2.5" or "%262 (line 12)"."""
        line = self._lines_by_name.get(register)
        own = f"%{register} (line {line})" if line else f"%{register}"
        return self._name(register, touched) or own

    def of(self, value: Placement) -> str:
        is_plain = value.is_payload or value.register is None
        return value.name if is_plain else self.describe(value.name)

    def short_forms(self, value: Placement) -> list[str]:
        """The longest first."""
        if value.is_payload or value.register is None:
            return [value.name]
        if value.name in self._constants:
            return [self._constants[value.name]]
        if name := self.variable(value.name):
            return [name, _whole_variable(name)]
        return [f"%{value.name}", value.name]

    def in_reason(self, fact: Reason) -> Reason:
        """Puts its name before each virtual register that a cause mentions."""

        def named(register: re.Match[str]) -> str:
            name = self._name(register[1])
            return f"{name} ({register[0]})" if name else register[0]

        if fact.topic != "because":
            return fact
        return fact._replace(text=_VIRTUAL_REGISTER.sub(named, fact.text))

    def bytes_by_owner(self, values: Iterable[Placement]) -> list[tuple[str, int]]:
        """How much each variable takes, the largest first. The rest count for their lines."""
        sizes: Counter[str] = Counter()
        for value in values:
            sizes[
                _PAYLOAD if value.is_payload or not value.register else self._owner(value.name)
            ] += value.size
        return sizes.most_common()

    def _owner(self, register: str) -> str:
        if name := self.variable(register):
            return _whole_variable(name)
        if register in self._constants:
            return "constants"
        if register in self._last_message:
            return "ending the thread"
        line = self._lines_by_name.get(register)
        return f"line {line}'s temporaries" if line else "other values"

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
