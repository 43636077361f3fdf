"""Legal forms of illegal instructions, ready to stand in their place."""

from dataclasses import replace
from functools import cached_property

from backend.base.provenance import derive
from backend.isa.instruction import Code, Instruction, instructions_of
from backend.isa.operands import Register, VirtualFlag
from backend.isa.rules.ordinary import is_ordinary
from backend.isa.rules.registry import faults_of
from backend.isa.rules.rule import Rewrite
from backend.isa.rules.search import Search
from backend.isa.rules.subject import Subject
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


def suggest(instruction: Instruction, target: Target = GEN9, code: Code = ()) -> Rewrite | None:
    """Legal code to put in the instruction's place, or None if none is found or needed.

    Pass the `code` around the instruction, so that temporaries keep clear of its registers.
    """
    if not any(faults_of(Subject(instruction, target))):
        return None
    return Suggester(target, code).rewrite(instruction)


class Suggester:
    """Makes suggestions for the illegal instructions of one piece of code."""

    def __init__(self, target: Target, code: Code) -> None:
        self._target = target
        self._code = code
        self._effort = 0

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
        if not all(map(search.is_legal, instructions)):
            return None
        if not all(is_ordinary(Subject(step, self._target)) for step in instructions):
            return None
        return Rewrite(instructions, form.caveats + self._clobber_note(instruction, homes))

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
        spare = physical_homes(temporaries, taken | self._grfs_in_use(instruction))
        return spare or physical_homes(temporaries, taken)

    def _grfs_in_use(self, instruction: Instruction) -> set[int]:
        return set() if instruction.ends_thread else self._grfs_of_code

    def _clobber_note(self, instruction: Instruction, homes: Homes) -> tuple[str, ...]:
        numbers = sorted(
            home.number + n
            for temporary, home in homes.items()
            if isinstance(home, Register)
            for n in range(temporary.size // GRF_BYTES)
        )
        if not numbers:
            return ()
        note = "overwrites " + ", ".join(f"r{number}" for number in numbers)
        if len(numbers) > 2 and numbers[-1] - numbers[0] == len(numbers) - 1:
            note = f"overwrites r{numbers[0]} to r{numbers[-1]}"
        is_spare = self._grfs_in_use(instruction).isdisjoint(numbers)
        return (note if is_spare else f"{note}, which other instructions use",)
