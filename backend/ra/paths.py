"""Where a thread can go in Gen code whose branches name labels, with or without running lanes."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

from backend.base.errors import InternalError
from backend.isa.instruction import Code, Instruction, Label, instructions_of, label_positions
from backend.isa.opcodes import CALL_OPCODES, Form, Opcode

# Their JIP only skips ahead while no lane runs.
_WAKING = (Opcode.ENDIF, Opcode.JOIN)


class ThreadBlock(NamedTuple):
    positions: range  # among the instructions
    successors: tuple[int, ...]  # the numbers of blocks
    is_divergent: bool  # some of the thread's lanes may be parked while it runs


def thread_blocks(code: Code) -> list[ThreadBlock]:
    """In the order of the code."""
    instructions = instructions_of(code)
    count = len(instructions)
    labels = label_positions(code)
    ways: dict[int, list[int]] = {}
    parked = [0] * (count + 1)  # +1 where a stretch with parked lanes starts, -1 past its end
    for position, instruction in enumerate(instructions):
        if instruction.ends_thread:
            ways[position] = []
        elif instruction.opcode.form is Form.BRANCH:
            targets = _targets(instruction, labels)
            ways[position] = _ways_on(instructions, position, targets)
            if instruction.opcode not in (Opcode.JMPI, *_WAKING):
                parked[min(position + 1, *targets)] += 1
                parked[max(position + 1, *targets)] -= 1
    depths = list(accumulate(parked))
    reached = (each for following in ways.values() for each in following)
    starts = sorted({0, count, *reached, *(position + 1 for position in ways)})
    numbers = {start: number for number, start in enumerate(starts)}
    blocks = []
    for start, stop in pairwise(starts):
        following = dict.fromkeys(ways.get(stop - 1, [stop]))
        successors = tuple(numbers[each] for each in following if each < count)
        blocks.append(ThreadBlock(range(start, stop), successors, depths[start] > 0))
    return blocks


def _targets(branch: Instruction, labels: dict[Label, int]) -> list[int]:
    targets = [labels[each] for each in (branch.jip, branch.uip) if isinstance(each, Label)]
    if not targets or branch.opcode in CALL_OPCODES:
        raise InternalError(f"cannot follow a {branch.opcode.mnemonic} that is no jump to a label")
    return targets


def _ways_on(instructions: Sequence[Instruction], position: int, targets: list[int]) -> list[int]:
    branch = instructions[position]
    if branch.opcode is Opcode.JMPI:
        return [*targets, position + 1] if branch.predicate else targets
    # Lanes that break name the `while`, but go on after it.
    inside = (each for each in targets if each < len(instructions))
    past_loops = [each + 1 for each in inside if instructions[each].opcode is Opcode.WHILE]
    return [position + 1, *targets, *past_loops]


def append_before(
    code: list[Instruction | Label], added: Sequence[Instruction], instruction: Instruction
) -> None:
    """Appends what must run just before an instruction that is about to be appended.

    A `while` keeps its labels, since a `break` must name it. No lane jumps to those.
    """
    place = len(code)
    while instruction.opcode is Opcode.WHILE and place and isinstance(code[place - 1], Label):
        place -= 1
    code[place:place] = added
