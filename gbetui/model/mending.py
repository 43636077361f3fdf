"""Mending a destination by its layout alone, which moves the results, and who would notice."""

from collections.abc import Sequence
from typing import NamedTuple

from backend.base.errors import Finding
from backend.isa.instruction import Instruction
from backend.isa.opcodes import Form
from backend.isa.regions import base_address, lane_offsets
from backend.isa.targets import Target
from gbetui.document.registers import accesses
from gbetui.model.legality import legal_layout, objections
from gbetui.model.listings import uncompacted

_SEARCHED = 2_000  # instructions, for a reader


class MovedResults(NamedTuple):
    instruction: Instruction  # with the destination that the picture draws as legal
    reader: int | None  # the position of the first that may then read other values


def moved_results(
    instructions: Sequence[Instruction], position: int, findings: Sequence[Finding], target: Target
) -> MovedResults | None:
    """The short alternative to a legal form that keeps the results in place.

    None if that form moves them itself, or if another destination would not mend every fault.
    """
    instruction = instructions[position]
    suggestion = next((each.suggestion for each in findings if each.suggestion), "")
    code, _, caveats = suggestion.partition("//")
    has_hazard = any(each.other_instruction is not None for each in findings)
    if has_hazard or len(code.strip().splitlines()) < 2 or "dst" in caveats:
        return None
    if instruction.opcode.form not in (Form.BASIC, Form.TERNARY):
        return None
    layout = legal_layout(instruction, "dst", "", target)
    if len(layout) != 1 or objections(layout[0], target):
        return None
    moved = uncompacted(layout[0])
    old = _written_bytes(instruction, target)
    new = _written_bytes(moved, target)
    changed = {address for address, _ in old ^ new}
    return MovedResults(moved, _first_reader(instructions, position, changed, target))


def _written_bytes(instruction: Instruction, target: Target) -> set[tuple[int, int]]:
    """Each address in the GRF, with the number of the results' byte that goes there."""
    dst = instruction.dst
    if dst is None or all(name != "dst" for name, _, _ in accesses(instruction, target)):
        return set()
    base = base_address(dst, target)
    starts = lane_offsets(dst, instruction.exec_size)
    addresses = (base + start + byte for start in starts for byte in range(dst.type.size))
    return {(address, number) for number, address in enumerate(addresses)}


def _first_reader(
    instructions: Sequence[Instruction], position: int, changed: set[int], target: Target
) -> int | None:
    """With branches, any instruction may come next, and any write may be skipped."""
    has_branches = any(each.jip is not None for each in instructions)
    order = list(range(position + 1, len(instructions)))
    if has_branches:
        order += range(position + 1)
    for later in order[:_SEARCHED]:
        instruction = instructions[later]
        for name, _, addresses in accesses(instruction, target):
            if name != "dst" and not changed.isdisjoint(addresses):
                return later
            if name == "dst" and not (has_branches or instruction.predicate):
                changed = changed - addresses
    return None


def describe_reader(instructions: Sequence[Instruction], reader: int) -> str:
    location = instructions[reader].origin.location
    place = f"line {location.line}" if location and location.line else "later code"
    return f"{place} may then read other values"
