"""Legal forms of illegal instructions, ready to stand in their place."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

from backend.base.provenance import derive
from backend.isa.annotations import has_room_for
from backend.isa.instruction import Code, Condition, Instruction, Option, instructions_of
from backend.isa.messages import OWORD_BYTES, Descriptors
from backend.isa.opcodes import MACRO_FUNCTIONS, Form
from backend.isa.operands import (
    SCALAR,
    Destination,
    Flag,
    Immediate,
    Register,
    RegisterFile,
    Source,
    Storage,
    VirtualFlag,
    VirtualRegister,
)
from backend.isa.printer import CHANNEL_NAMES
from backend.isa.rules.analysis import AnyAccess, InstructionInfo
from backend.isa.rules.registry import faults_of
from backend.isa.rules.repairs.building import advanced, with_operand
from backend.isa.rules.rule import COMPUTING_FORMS, Rewrite
from backend.isa.rules.search import Search
from backend.isa.scoreboard.analysis import Walk
from backend.isa.scoreboard.annotating import Annotator
from backend.isa.targets import Target

# Searching costs far more than checking, so a file of noise cannot have it for every instruction.
TOTAL_EFFORT = 10_000

Allocation = dict[VirtualRegister, Storage]


def suggest(instruction: Instruction, target: Target, code: Code = ()) -> Rewrite | None:
    """Legal code to put in the instruction's place, or None if none is found or needed.

    Pass the `code` around the instruction, so that temporaries keep clear of its registers,
    and so that the annotations suit what comes before and after.
    """
    if not any(faults_of(InstructionInfo(instruction, target))):
        return None
    instructions = instructions_of(code)
    position = next((at for at, each in enumerate(instructions) if each is instruction), None)
    form = Suggester(target, code).rewrite(instruction)
    surroundings = Suggester(target, [instruction] if position is None else code)
    return surroundings.annotated({position or 0: form}).get(position or 0)


class Suggester:
    """Makes suggestions for the illegal instructions of one piece of code."""

    def __init__(self, target: Target, code: Code) -> None:
        self._target = target
        self._code = code
        self._effort = 0

    def rewrite(self, instruction: Instruction) -> Rewrite | None:
        """It has no annotations yet."""
        if self._effort > TOTAL_EFFORT:
            return None
        search = Search(self._target)
        form = search.legal_form(instruction)
        self._effort += search.effort
        allocation = self._allocate(instruction, form) if form else None
        if form is None or allocation is None:
            return None
        placed = (_allocated(each, allocation, self._target) for each in form.instructions)
        instructions = tuple(
            each.with_origin(derive("suggestion", instruction.origin)) for each in placed
        )
        # Some rules apply only now that the temporaries have numbers.
        if not all(map(search.is_legal, instructions)):
            return None
        if not all(_is_ordinary(InstructionInfo(each, self._target)) for each in instructions):
            return None
        return Rewrite(instructions, form.caveats + self._clobber_note(instruction, allocation))

    def annotated(self, forms: Mapping[int, Rewrite | None]) -> dict[int, Rewrite]:
        """Each form, with the waits that it needs in place of the instruction at its position."""
        found = {position: form for position, form in forms.items() if form}
        if not found or self.walk is None:
            return found
        bare = {position: form.instructions for position, form in found.items()}
        return {
            position: replace(found[position], instructions=instructions)
            for position, instructions in Annotator(self.walk).annotate(bare)
            if all(
                each.annotation is None or has_room_for(each.annotation, each, self._target)
                for each in instructions
            )
        }

    @cached_property
    def walk(self) -> Walk | None:
        """None where there can be no hazard."""
        has_hazards = self._target.has_scoreboard and not self._is_before_allocation
        return Walk(self._code, self._target) if has_hazards else None

    @cached_property
    def _is_before_allocation(self) -> bool:
        return bool(_virtual_registers(instructions_of(self._code)))

    @cached_property
    def _grfs_of_code(self) -> set[int]:
        return _named_grfs(instructions_of(self._code), self._target)

    def _allocate(self, instruction: Instruction, form: Rewrite) -> Allocation | None:
        own = _virtual_registers([instruction])
        temporaries = [r for r in _virtual_registers(form.instructions) if r not in own]
        if not temporaries:
            return {}
        if own or isinstance(instruction.flag, VirtualFlag) or self._is_before_allocation:
            return {each: replace(each, name=f"tmp{n}") for n, each in enumerate(temporaries)}
        taken = _named_grfs([instruction, *form.instructions], self._target)
        in_use = taken | self._grfs_in_use(instruction)
        spare = _physical_allocation(temporaries, in_use, self._target)
        return spare or _physical_allocation(temporaries, taken, self._target)

    def _grfs_in_use(self, instruction: Instruction) -> set[int]:
        return set() if instruction.ends_thread else self._grfs_of_code

    def _clobber_note(self, instruction: Instruction, allocation: Allocation) -> tuple[str, ...]:
        numbers = sorted(
            storage.number + n
            for temporary, storage in allocation.items()
            if isinstance(storage, Register)
            for n in range(temporary.size // self._target.grf_bytes)
        )
        if not numbers:
            return ()
        note = "overwrites " + ", ".join(f"r{number}" for number in numbers)
        if len(numbers) > 2 and numbers[-1] - numbers[0] == len(numbers) - 1:
            note = f"overwrites r{numbers[0]} to r{numbers[-1]}"
        is_spare = self._grfs_in_use(instruction).isdisjoint(numbers)
        return (note if is_spare else f"{note}, which other instructions use",)


# Which instructions are ordinary enough to be offered as a legal form.
#
# Text can say things that no rule forbids and yet no bits can hold, such as {EOT} on an add. No
# repair mends those, so a form that inherits one is withheld. When in doubt, the answer is no.

_SEND_OPTIONS = frozenset(
    {Option.END_OF_THREAD, Option.NO_SOURCE_DEPENDENCY, Option.BINDLESS_OFFSET}
)
_RARE_OPTIONS = frozenset(
    {Option.COARSE_PIXELS, Option.NO_ACCUMULATOR_DEPENDENCY, Option.NO_PREEMPTION, Option.SERIALIZE}
)
_ALIGN16_REDUCTIONS = ("", "any4h", "all4h")


def _is_ordinary(info: InstructionInfo) -> bool:
    instruction = info.instruction
    form = info.opcode.form
    is_macro = instruction.is_macro
    is_align16 = info.target.has_align16 and (is_macro or form is Form.TERNARY)
    if not _has_ordinary_controls(info, is_align16 and not info.is_align1_ternary):
        return False
    if not all(_names_a_register(access, info.target) for access in info.accesses):
        return False
    if info.is_scatter and "src0" in info.immediates:
        return False
    if form in COMPUTING_FORMS and not is_macro:
        return True
    if form is Form.MATRIX:
        return True
    if info.immediates or any(access.is_indirect for access in info.accesses):
        return False
    if is_macro:
        return all(map(_suits_a_macro, info.accesses))
    if instruction.descriptors:
        return _is_ordinary_send(info, instruction.descriptors)
    holds_dwords = all(type.size == 4 for type in info.types.values())
    return holds_dwords and all(source.operand.region == SCALAR for source in info.sources)


def _has_ordinary_controls(info: InstructionInfo, is_align16: bool) -> bool:
    instruction = info.instruction
    form = instruction.opcode.form
    options = instruction.options
    flag = instruction.flag
    reduction = instruction.predicate.reduction if instruction.predicate else ""
    is_early_out = instruction.condition is Condition.EARLY_OUT
    oddities = (
        form is not Form.SEND and options & _SEND_OPTIONS,
        form not in COMPUTING_FORMS and Option.ACCUMULATOR_WRITE in options,
        form not in COMPUTING_FORMS and instruction.condition,
        options & _RARE_OPTIONS,
        options >= {Option.ATOMIC, Option.SWITCH},
        is_early_out != (instruction.function in MACRO_FUNCTIONS),
        isinstance(flag, Flag) and 2 * flag.number >= info.target.flag_subregisters,
        reduction not in _ALIGN16_REDUCTIONS if is_align16 else reduction in tuple(CHANNEL_NAMES),
        instruction.branch_control,
    )
    return not any(oddities)


def _names_a_register(access: AnyAccess, target: Target) -> bool:
    register = access.register
    if access.type.is_vector or access.file is RegisterFile.MATH_MACRO:
        return False
    if isinstance(register, Register) and access.file is not RegisterFile.GRF:
        counts = {
            RegisterFile.ACCUMULATOR: target.accumulator_count,
            RegisterFile.FLAG: target.flag_subregisters // 2,
        }
        return register.number < counts.get(access.file, 2)
    return True


def _suits_a_macro(access: AnyAccess) -> bool:
    operand = access.operand
    is_packed = operand.region.is_packed if isinstance(operand, Source) else operand.stride == 1
    return operand.macro_register is not None and is_packed and access.first_byte % OWORD_BYTES == 0


def _is_ordinary_send(info: InstructionInfo, descriptors: Descriptors) -> bool:
    extended = descriptors.extended
    if any(access.first_byte for access in info.accesses):
        return False
    if any(source.operand.is_modified for source in info.sources):
        return False
    if descriptors.family.has_stray_bits(descriptors, len(info.source_types)):
        return False
    is_split = "src1" in info.operands
    is_bindless = Option.BINDLESS_OFFSET in info.instruction.options
    if isinstance(extended, Source) and (fields := descriptors.fields):
        is_bindless |= info.target.implies_bindless_offset(fields.shared_function)
        if is_bindless != (fields.src1_length is not None):
            return False
    elif is_bindless:
        return False
    if isinstance(extended, Source):
        words = 2 * (extended.subregister + 1)
        return is_split and extended.type.size == 4 and words <= info.target.address_words
    return True


# Finding registers for the temporaries of a suggestion.


def _virtual_registers(instructions: Iterable[Instruction]) -> list[VirtualRegister]:
    """In the order of their first use."""
    operands = (operand for instruction in instructions for _, operand in instruction.operands())
    registers = (o.register for o in operands if isinstance(o, Destination | Source))
    return list(dict.fromkeys(r for r in registers if isinstance(r, VirtualRegister)))


def _named_grfs(instructions: Iterable[Instruction], target: Target) -> set[int]:
    """The GRFs that the instructions' direct operands cover."""
    numbers: set[int] = set()
    for instruction in instructions:
        descriptors = instruction.descriptors
        for access in InstructionInfo(instruction, target).accesses:
            if not access.is_physical_grf:
                continue
            start = access.extent.start
            stop = access.extent.stop
            if descriptors and access.name not in descriptors.lengths:
                # Its length is known only at run time.
                stop = start + target.max_response_length * target.grf_bytes
            numbers.update(range(start // target.grf_bytes, -(-stop // target.grf_bytes)))
    return numbers


def _physical_allocation(
    temporaries: Sequence[VirtualRegister], taken: set[int], target: Target
) -> Allocation | None:
    """The highest free GRFs, which also suit the payload of an EOT message."""
    allocation: Allocation = {}
    taken = set(taken)
    for register in temporaries:
        count = register.size // target.grf_bytes
        runs = (range(first, first + count) for first in range(target.grf_count - count, 0, -1))
        run = next((run for run in runs if taken.isdisjoint(run)), None)
        if run is None:
            return None
        taken.update(run)
        allocation[register] = Register(RegisterFile.GRF, run.start)
    return allocation


def _allocated(instruction: Instruction, allocation: Allocation, target: Target) -> Instruction:
    for name, operand in instruction.operands():
        if isinstance(operand, Immediate) or not isinstance(operand.register, VirtualRegister):
            continue
        if storage := allocation.get(operand.register):
            moved = advanced(target, replace(operand, register=storage), 0)
            instruction = with_operand(instruction, name, moved)
    return instruction
