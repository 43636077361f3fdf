"""Legal forms of illegal instructions, ready to stand in their place."""

from dataclasses import replace
from functools import cached_property

from backend.base.provenance import derive
from backend.isa.instruction import Code, Instruction, instructions_of
from backend.isa.operands import Register, VirtualFlag
from backend.isa.printer import format_instruction
from backend.isa.rules.registry import faults_of
from backend.isa.rules.rule import Rewrite
from backend.isa.rules.search import Search
from backend.isa.rules.subject import Subject, ends_thread
from backend.isa.rules.temporaries import (
    Homes,
    named_grfs,
    physical_homes,
    rehoused,
    virtual_homes,
    virtual_registers,
)
from backend.isa.targets import GEN9, GRF_BYTES, Target

# Searching costs far more than checking, so a file of noise cannot have it for every instruction.
TOTAL_EFFORT = 10_000


def suggest(
    instruction: Instruction, target: Target = GEN9, code: Code = ()
) -> tuple[Instruction, ...] | None:
    """Legal code to put in the instruction's place, or None if none is found or needed.

    Pass the `code` around the instruction, so that temporaries keep clear of its registers.
    """
    if _is_legal(instruction, target):
        return None
    rewrite = Suggester(target, code).rewrite(instruction)
    return rewrite.instructions if rewrite else None


def _is_legal(instruction: Instruction, target: Target) -> bool:
    return not any(faults_of(Subject(instruction, target)))


class Suggester:
    """Makes suggestions for the illegal instructions of one piece of code."""

    def __init__(self, target: Target, code: Code) -> None:
        self._target = target
        self._code = code
        self._effort = 0

    def text(self, instruction: Instruction) -> str | None:
        """Assembly. A comment at its end names its temporaries and any change of meaning."""
        rewrite = self.rewrite(instruction)
        if rewrite is None:
            return None
        text = "\n".join(map(format_instruction, rewrite.instructions))
        return f"{text}  // {'; '.join(rewrite.caveats)}" if rewrite.caveats else text

    def rewrite(self, instruction: Instruction) -> Rewrite | None:
        if self._effort > TOTAL_EFFORT:
            return None
        search = Search(self._target)
        form = search.legal_form(instruction)
        self._effort += search.effort
        homes = self._homes(instruction, form) if form else None
        if form is None or homes is None:
            return None
        instructions = tuple(
            replace(rehoused(step, homes), origin=derive("suggestion", instruction.origin))
            for step in form.instructions
        )
        # Some rules apply only now that the temporaries have numbers.
        if not all(_is_legal(step, self._target) for step in instructions):
            return None
        return Rewrite(instructions, form.caveats + _clobber_note(homes))

    @cached_property
    def _is_before_allocation(self) -> bool:
        return bool(virtual_registers(instructions_of(self._code)))

    @cached_property
    def _grfs_of_code(self) -> set[int]:
        return named_grfs(instructions_of(self._code), self._target)

    def _homes(self, instruction: Instruction, form: Rewrite) -> Homes | None:
        own = virtual_registers([instruction])
        temporaries = [r for r in virtual_registers(form.instructions) if r not in own]
        if not temporaries:
            return {}
        if own or isinstance(instruction.flag, VirtualFlag) or self._is_before_allocation:
            return virtual_homes(temporaries)
        taken = named_grfs([instruction, *form.instructions], self._target)
        if not ends_thread(instruction):
            taken |= self._grfs_of_code
        return physical_homes(temporaries, taken)


def _clobber_note(homes: Homes) -> tuple[str, ...]:
    numbers = sorted(
        home.number + n
        for temporary, home in homes.items()
        if isinstance(home, Register)
        for n in range(temporary.size // GRF_BYTES)
    )
    if not numbers:
        return ()
    if len(numbers) > 2 and numbers[-1] - numbers[0] == len(numbers) - 1:
        return (f"overwrites r{numbers[0]} to r{numbers[-1]}",)
    return ("overwrites " + ", ".join(f"r{number}" for number in numbers),)
