"""What the core noted, in the terms of the kernel's author."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from backend.base.errors import Error, UnsupportedError
from backend.base.findings import Finding
from backend.base.location import Location
from backend.isa.instruction import Instruction
from backend.isa.messages import LOCAL_MEMORY_INDEX
from backend.isa.printer import format_instruction
from backend.sim.dispatch import Array
from backend.sim.layout import A64_SURFACE, MAX_FAULTS, NO_REGION, Fault, Status
from backend.sim.machine import Machine
from backend.sim.predecode.steps import wrapped

OUT_OF_BOUNDS = "out-of-bounds"
MISALIGNED = "misaligned-access"
BARRIER_DIVERGENCE = "barrier-divergence"
LOST_CHANNELS = "lost-channels"

_ACCESSES = {
    Fault.READ_OUTSIDE: (OUT_OF_BOUNDS, "read of"),
    Fault.WRITE_OUTSIDE: (OUT_OF_BOUNDS, "write to"),
    Fault.MISALIGNED: (MISALIGNED, "the low address bits are dropped in an access to"),
}
_BARRIER_FAULTS = {
    Fault.PARTIAL_BARRIER: "{who} does not reach this barrier with the rest of its group",
    Fault.OTHER_BARRIER: "{who} reaches another barrier while its group waits at this one",
    Fault.DESERTED_BARRIER: "{who} ends while its group waits at this barrier",
    Fault.LONE_WAIT: "{who} waits for a barrier that not every thread has signalled",
}


def findings_of(machine: Machine) -> list[Finding]:
    """One for each fault. The instructions that came from one place in the source share it."""
    merged: dict[object, Finding] = {}
    twins = _twin_sends(machine.program.instructions) if len(machine.faults) > 1 else {}
    for fault in machine.faults:
        position = int(fault["instruction"])
        location = _location(machine, position)
        rule, subject, message = _describe(machine, fault)
        line = location.line if location else 0
        key = rule, subject, location if line else twins.get(position, position)
        first = merged.setdefault(
            key, Finding(rule, message + f", line {line}" * bool(line), location, position, count=0)
        )
        merged[key] = replace(first, count=first.count + int(fault["count"]))
    findings = [*merged.values()]
    if unlisted := int(machine.fields["unlisted_faults"]):
        message = f"faults at more than {MAX_FAULTS} instructions; the others are only counted"
        findings.append(Finding("too-many-findings", message, count=unlisted))
    return findings


def _twin_sends(instructions: Sequence[Instruction]) -> dict[int, object]:
    """By position, a key that the parts of one access share in code without source lines.

    A thread that is wider than a message repeats it for each group of channels.
    """
    seen: Counter[object] = Counter()
    keys: dict[int, object] = {}
    for position, instruction in enumerate(instructions):
        if descriptors := instruction.descriptors:
            seen[descriptors, instruction.channel_offset] += 1
            keys[position] = descriptors, seen[descriptors, instruction.channel_offset]
    return keys


def error_of(machine: Machine, status: Status) -> Error:
    """Why the run cannot go on."""
    program = machine.program
    step = program.steps[machine.fields["step"]]
    position = int(step["instruction"])
    location = _location(machine, position)
    if position == len(program.instructions):
        return Error(program.refusals[step["src0"]], location)
    text = f"`{format_instruction(program.instructions[position])}`"
    if status is Status.REFUSED:
        reason = program.refusals[step["src0"]]
        return UnsupportedError(f"cannot simulate {text}: {reason}", location)
    if status is Status.READ_ONLY:
        name = machine.memories[machine.fields["detail"]].array.name
        return Error(f"{text} writes to {name}, which is read-only", location)
    if status is Status.WRONG_BARRIER:
        return Error(f"{text} does not carry the barrier id from r0.2", location)
    return Error(f"{text} leads to an address where no instruction starts", location)


def _location(machine: Machine, position: int) -> Location | None:
    instructions = machine.program.instructions
    return (
        instructions[min(position, len(instructions) - 1)].origin.location if instructions else None
    )


def _describe(machine: Machine, fault: Any) -> tuple[str, object, str]:
    """The rule, what tells this fault from others at the same place, and the message."""
    kind, who = Fault(fault["kind"]), _work_item(machine, fault)
    if kind in _BARRIER_FAULTS:
        return BARRIER_DIVERGENCE, None, _BARRIER_FAULTS[kind].format(who=who)
    offset = int(fault["offset"])
    if kind is Fault.PARKED_AT_END:
        address = machine.program.map.addresses[min(offset, len(machine.program.instructions))]
        return LOST_CHANNELS, None, f"the thread ends while {who} is parked at byte 0x{address:X}"
    if kind is Fault.WILD_REGISTER:
        return OUT_OF_BOUNDS, kind, f"a0 points at byte {offset}, outside the registers, {who}"
    rule, verb = _ACCESSES[kind]
    name, target = _target(machine, fault)
    return rule, (kind, name), f"{verb} {target}, {who}"


def _work_item(machine: Machine, fault: Any) -> str:
    range, channel = machine.dispatch.range, int(fault["channel"])
    if range is None:
        return f"channel {channel}"
    ids = range.work_item(int(fault["group"]), int(fault["thread"]), channel)
    return f"work-item {ids if len(ids) > 1 else ids[0]}"


def _target(machine: Machine, fault: Any) -> tuple[str, str]:
    """The name of the memory that an access aimed at, and the place in it."""
    dispatch = machine.dispatch
    region, index, offset = int(fault["region"]), int(fault["surface"]), int(fault["offset"])
    if index == A64_SURFACE and region == NO_REGION:
        return "", f"address 0x{offset:X}, which is in no buffer"
    if index != A64_SURFACE and offset >= 1 << 31:
        offset = wrapped(offset, 4, signed=True)
    if index == LOCAL_MEMORY_INDEX and dispatch.local_arrays:
        before = [each for each in dispatch.local_arrays if each.offset <= offset]
        array = before[-1] if before else dispatch.local_arrays[0]
    elif index in dispatch.surfaces:
        array = dispatch.surfaces[index].array
    elif region == NO_REGION:
        return str(index), f"binding table index {index}, which has no buffer"
    else:
        array = machine.memories[region].array
    is_null = region == NO_REGION
    place = _place(array, offset - array.offset, Fault(fault["kind"]))
    return array.name, f"{place[0]}, {'a null pointer' if is_null else place[1]}"


def _place(array: Array, offset: int, kind: Fault) -> tuple[str, str]:
    """The element, and the array's length. Bytes stand in where elements would mislead."""
    size = array.element_size
    straddles = 0 <= offset < array.size and offset // max(size, 1) < array.size // max(size, 1)
    if not size or kind is Fault.MISALIGNED or straddles:
        return f"byte {offset} of {array.name}", _counted(array.size, "byte")
    return f"{array.name}[{offset // size}]", _counted(array.size // size, "element")


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"
