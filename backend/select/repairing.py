"""Makes an instruction legal by the repairs that the target's rules name.

It is the search behind the rule checker's suggestions, kept to forms that mean exactly the same.
"""

from collections.abc import Callable, Hashable
from dataclasses import replace
from functools import cache, lru_cache
from typing import NamedTuple

from backend.base.provenance import Origin, derive
from backend.isa.instruction import Instruction
from backend.isa.operands import Immediate, Indirect, VirtualFlag, VirtualRegister
from backend.isa.rules.analysis import InstructionInfo
from backend.isa.rules.checker import shape_of
from backend.isa.rules.registry import faults_of
from backend.isa.rules.repairs.building import Temporary, with_operand
from backend.isa.rules.search import Search
from backend.isa.targets import Target
from backend.select.slices import Temporaries

_ANY_FLAG = VirtualFlag("any")
_ORIGINAL = Origin("original")  # marks the parts of a repair that do the instruction's own work


class _LegalForm(NamedTuple):
    parts: tuple[Instruction, ...]
    reason: str


class Repairer:
    def __init__(self, new: Temporaries) -> None:
        self._new = new
        self._target = new.target
        self._legal_shapes = _legal_shapes(new.target)

    def legal_form(self, instruction: Instruction) -> list[Instruction]:
        shape = shape_of(instruction, self._target)
        if shape in self._legal_shapes:
            return [instruction]
        if not any(faults_of(InstructionInfo(instruction, self._target))):
            self._legal_shapes.add(shape)
            return [instruction]
        return self._repaired(instruction)

    def _repaired(self, instruction: Instruction) -> list[Instruction]:
        """Searches on stand-ins for the registers, so that like instructions share one search."""
        stand_ins: dict[VirtualRegister, VirtualRegister] = {}

        def stand_in(register: VirtualRegister) -> VirtualRegister:
            place = register.size, register.alignment, register.fixed_address
            return stand_ins.setdefault(register, _stand_in(len(stand_ins), *place))

        general = _renamed(instruction, stand_in)
        general = replace(general, flag=general.flag and _ANY_FLAG, origin=_ORIGINAL)
        form = _search(general, self._target)
        if form is None:  # as in a replayed fault; the rule checker will report it
            return [instruction]

        registers = {other: register for register, other in stand_ins.items()}

        def real(register: VirtualRegister) -> VirtualRegister:
            if register not in registers:
                registers[register] = self._new.like(register)
            return registers[register]

        is_in_pieces = sum(part.origin is _ORIGINAL for part in form.parts) != 1
        code = []
        for part in form.parts:
            origin = instruction.origin
            if is_in_pieces or part.origin is not _ORIGINAL:
                origin = derive("obey_rule", origin, reason=form.reason)
            flag = part.flag and instruction.flag
            code.append(replace(_renamed(part, real), flag=flag, origin=origin))
        return code


@cache
def _legal_shapes(_: Target) -> set[Hashable]:
    """Those seen so far, in any kernel."""
    return set()


@cache
def _stand_in(number: int, size: int, alignment: int, address: int | None) -> VirtualRegister:
    return VirtualRegister(f"r{number}", size, alignment, address)


def _renamed(
    instruction: Instruction, rename: Callable[[VirtualRegister], VirtualRegister]
) -> Instruction:
    for name, operand in instruction.operands():
        if isinstance(operand, Immediate):
            continue
        register = operand.register
        if isinstance(register, VirtualRegister):
            register = rename(register)
        elif isinstance(register, Indirect) and register.base:
            register = replace(register, base=rename(register.base))
        instruction = with_operand(instruction, name, replace(operand, register=register))
    return instruction


@lru_cache(maxsize=4096)
def _search(instruction: Instruction, target: Target) -> _LegalForm | None:
    form = Search(target, is_exact=True).legal_form(instruction)
    if form is None:
        return None
    broken = {
        rule.id: fault.message for rule, fault in faults_of(InstructionInfo(instruction, target))
    }
    reason = "; ".join(f"{message} (rule {id})" for id, message in broken.items())
    return _LegalForm(_under_the_mask(form.instructions, instruction), reason)


def _under_the_mask(parts: tuple[Instruction, ...], whole: Instruction) -> tuple[Instruction, ...]:
    """A repair fills its temporaries for all lanes, though only the running ones need them."""
    if whole.no_mask or any(part.exec_size not in (1, whole.exec_size) for part in parts):
        return parts
    return tuple(
        replace(part, no_mask=False, channel_offset=whole.channel_offset)
        if part.exec_size > 1 and part.dst and isinstance(part.dst.register, Temporary)
        else part
        for part in parts
    )
