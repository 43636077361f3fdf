"""What the core noted, as findings and errors."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np

from backend.abi.interface import Segment
from backend.base.errors import Error, Finding, Location, UnsupportedError
from backend.base.marks import Mark, Purpose
from backend.base.provenance import Origin
from backend.base.wording import counted
from backend.isa.executable import Executable
from backend.isa.instruction import Instruction
from backend.isa.printer import format_instruction
from backend.sim import control, naming
from backend.sim.control import PRINTF_FORMAT, PRINTF_LOST
from backend.sim.dispatch import Dispatch
from backend.sim.layout import CHECK_SURFACE, MAX_FAULTS, FaultKind, Status
from backend.sim.machine import Machine
from backend.sim.observer_layout import ACCESS_ITEM, ACCESS_KIND, ACCESS_POSITION, AccessKind
from backend.sim.printf import Printout

_ACCESSES = {
    FaultKind.READ_OUTSIDE: "read of",
    FaultKind.WRITE_OUTSIDE: "write to",
    FaultKind.MISALIGNED: "the low address bits are dropped in an access to",
}
_BARRIER_FAULTS = {
    FaultKind.PARTIAL_BARRIER: "{who} does not reach this barrier with the rest of its group",
    FaultKind.OTHER_BARRIER: "{who} reaches another barrier while its group waits at this one",
    FaultKind.DESERTED_BARRIER: "{who} ends while its group waits at this barrier",
    FaultKind.LONE_WAIT: "{who} waits for a barrier that not every thread has signalled",
    FaultKind.PARTIAL_COPY: "{who} and the rest of its group do not all reach this copy or wait",
    FaultKind.OTHER_COPY: (
        "{who} gives this copy or wait other arguments than the rest of its group"
    ),
}
_COPY_FAULTS = {
    FaultKind.UNFINISHED_COPY: "the group of {who} ends without waiting for this copy",
    FaultKind.INVALID_EVENT: "{who} passes an event that no asynchronous copy has returned",
}
_FORBIDDEN = {
    FaultKind.FORBIDDEN_READ: "read of {}, which is in a write-only buffer",
    FaultKind.FORBIDDEN_WRITE: "write to {}, which is in a read-only buffer",
}
_RACES = {
    FaultKind.READ_RACE: "read of",
    FaultKind.WRITE_RACE: "write to",
    FaultKind.ATOMIC_RACE: "atomic on",
}
_USES = {
    FaultKind.UNDEFINED_BRANCH: "a branch",
    FaultKind.UNDEFINED_ADDRESS: "an address",
    FaultKind.UNDEFINED_STORE: "the value written to",
}
_RULES = {
    **dict.fromkeys([*_ACCESSES, FaultKind.WILD_REGISTER], control.OUT_OF_BOUNDS),
    **dict.fromkeys(_BARRIER_FAULTS, control.BARRIER_DIVERGENCE),
    **dict.fromkeys(_RACES, control.DATA_RACE),
    **dict.fromkeys(_USES, control.UNINITIALIZED),
    **dict.fromkeys(_COPY_FAULTS, control.ASYNC_COPY),
    **dict.fromkeys(_FORBIDDEN, control.ACCESS_MODE),
    **dict.fromkeys([FaultKind.STRAY_INDEX, FaultKind.STRAY_COMPONENT], control.OUT_OF_BOUNDS),
    FaultKind.MISALIGNED: control.MISALIGNED,
    FaultKind.PARKED_AT_END: control.LOST_CHANNELS,
}


@dataclass(frozen=True, slots=True)
class RunFinding(Finding):
    """A finding, with the moment and the work-item of its first occurrence."""

    moment: int | None = None
    work_item: tuple[int, ...] | None = None
    is_unoptimised: bool = False  # only the build for checks shows it, and has its moment


def faults_outside(checks: Collection[str]) -> int:
    """A bit for each fault that none of these checks reports."""
    return _faults_outside(frozenset(checks))


@cache
def _faults_outside(checks: frozenset[str]) -> int:
    return sum(1 << fault for fault, rule in _RULES.items() if rule not in checks)


def findings_of(machine: Machine) -> list[RunFinding]:
    """One for each fault. The instructions that came from one place in the source share it."""
    if not machine.fields["fault_count"] and not machine.fields["unlisted_faults"]:
        return []
    merged: dict[object, RunFinding] = {}
    raced: set[str] = set()
    twins = _twin_sends(machine.program.instructions) if len(machine.faults) > 1 else {}
    for fault in _reportable_faults(machine):
        position = int(fault["instruction"])
        rule = _RULES[FaultKind(fault["kind"])]
        origin = _origin(machine, position)
        is_bounds_check = fault["surface"] == CHECK_SURFACE and fault["region"] >= 0
        if is_bounds_check:  # a message may serve several lines
            origin = machine.dispatch.bounds_checks.checks[fault["region"]].origin
        location = origin.nearest_location
        numbers = (int(fault[name]) for name in ("group", "thread", "channel"))
        item = naming.work_item_of(machine.dispatch, *numbers)
        place = location if _at_line(origin) else twins.get(position, position)
        who = naming.who(machine.dispatch, item)
        subject, message = _describe(machine, fault, place, who, _at_line(origin))
        new = RunFinding(
            rule, message, location, position, count=0, moment=int(fault["moment"]), work_item=item
        )
        first = merged.setdefault((rule, subject), new)
        merged[rule, subject] = replace(first, count=first.count + int(fault["count"]))
        if rule == control.DATA_RACE and fault["region"] == machine.local_region:
            raced.add(naming.holder(machine, machine.local_region, int(fault["offset"]))[0].name)
    for name in raced:  # a read that wins its race finds nothing there, which is the same fault
        merged.pop((control.UNINITIALIZED, name), None)
    findings = [*merged.values()]
    if unlisted := int(machine.fields["unlisted_faults"]):
        message = f"faults at more than {MAX_FAULTS} instructions; the others are only counted"
        findings.append(RunFinding("too-many-findings", message, count=unlisted))
    return findings


def _reportable_faults(machine: Machine) -> Iterator[Any]:
    """All but those that follow from another."""
    faults = machine.faults
    copies = faults["instruction"][faults["kind"] == FaultKind.UNFINISHED_COPY]
    unfinished = {_location(machine, int(position)) for position in copies}
    checked = set(faults["instruction"][faults["surface"] == CHECK_SURFACE])
    for fault in faults:
        # Where a bounds check fails, the message may fault too, but it knows less of the index.
        is_outside = int(fault["kind"]) in (FaultKind.READ_OUTSIDE, FaultKind.WRITE_OUTSIDE)
        is_checked = fault["instruction"] in checked and fault["surface"] != CHECK_SURFACE
        # If a copy is never waited for, that is the one fault, and its races follow from it.
        is_of_unfinished = not unfinished.isdisjoint(_racing_copies(machine, fault))
        if not (is_of_unfinished or (is_outside and is_checked)):
            yield fault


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
    op = machine.failed_op
    position = int(op["instruction"])
    location = _location(machine, position)
    if position == len(program.instructions):
        return Error(program.refusals[op["src0"]], location)
    text = f"`{format_instruction(program.instructions[position])}`"
    if status is Status.REFUSED:
        reason = program.refusals[op["src0"]]
        return UnsupportedError(f"cannot simulate {text}: {reason}", location)
    if status is Status.READ_ONLY:
        name = machine.memories[machine.fields["detail"]].array.name
        return Error(f"{text} writes to {name}, which is read-only", location)
    if status is Status.WRONG_BARRIER:
        dword = machine.dispatch.target.barrier_id_dword
        return Error(f"{text} does not carry the barrier id from r0.{dword}", location)
    return Error(f"{text} leads to an address where no instruction starts", location)


def current_location(machine: Machine) -> Location | None:
    """Where the thread whose turn it is has got to, in a run that has not finished."""
    if not machine.fields["live_threads"]:
        return None
    thread = machine.thread_record(int(machine.fields["thread"]))
    location = _location(machine, int(thread["instruction"]))
    return location if location and location.line else None


def _origin(machine: Machine, position: int) -> Origin:
    instructions = machine.program.instructions
    if not instructions:
        return Origin("given")
    return instructions[min(position, len(instructions) - 1)].origin


def _location(machine: Machine, position: int) -> Location | None:
    return _origin(machine, position).nearest_location


def _at_line(origin: Origin) -> str:
    """To end a message with. Code that LLVM merged from several lines has none of its own."""
    location = origin.nearest_location
    if location is None or not location.line:
        return ""
    return f", line {location.line}" if origin.location else f", near line {location.line}"


def _describe(
    machine: Machine, fault: Any, place: object, who: str, line: str
) -> tuple[object, str]:
    """What tells this fault from others of its rule, and the message."""
    kind = FaultKind(fault["kind"])
    offset = int(fault["offset"])
    region = int(fault["region"])
    if kind in _BARRIER_FAULTS:  # once a group is out of step, its later barriers are too
        return int(fault["group"]), _BARRIER_FAULTS[kind].format(who=who) + line
    if kind in _COPY_FAULTS:
        return (place, kind), _COPY_FAULTS[kind].format(who=who) + line
    if kind in _FORBIDDEN:
        array, within = naming.holder(machine, region, offset)
        access = _FORBIDDEN[kind].format(naming.element(array, within))
        return (place, kind, array.name), f"{access}, {who}{line}"
    if kind is FaultKind.STRAY_COMPONENT:
        vector = f"a vector of {_mark(machine, int(fault['instruction'])).extent} components"
        return (place, kind), f"index {fault['other']} is outside {vector}, {who}{line}"
    if kind is FaultKind.STRAY_INDEX:
        return _describe_index(machine, fault, place, who + line)
    if kind in _RACES:
        return _describe_race(machine, fault, who + line)
    if kind in _USES:
        use = _USES[kind]
        name, source = naming.unset_byte(machine, int(fault["other"]))
        if kind is FaultKind.UNDEFINED_STORE:
            is_printed = machine.memories[region] is machine.dispatch.printf_buffer
            target = naming.element(*naming.holder(machine, region, offset))
            use = "a printed value" if is_printed else f"{use} {target}"
        return name, f"{use} depends on {source}, which is not set, {who}{line}"
    if kind is FaultKind.PARKED_AT_END:
        address = machine.program.map.addresses[min(offset, len(machine.program.instructions))]
        return place, f"the thread ends while {who} is parked at byte 0x{address:X}{line}"
    if kind is FaultKind.WILD_REGISTER:
        return (place, kind), f"a0 points at byte {offset}, outside the registers, {who}{line}"
    surface = int(fault["surface"])
    if surface == CHECK_SURFACE and region < 0:
        name, target = naming.missed_texel(machine.dispatch, region, offset)
    elif surface == CHECK_SURFACE:
        name, target = naming.failed_check(machine.dispatch.bounds_checks, region, offset)
    else:
        name, target = naming.missed(machine, region, surface, offset, kind is FaultKind.MISALIGNED)
    return (place, kind, name), f"{_ACCESSES[kind]} {target}, {who}{line}"


def _describe_index(machine: Machine, fault: Any, place: object, who: str) -> tuple[object, str]:
    """A stray index shares its finding with those at the same place that leave the variable."""
    purpose, length = _mark(machine, int(fault["instruction"]))
    kind = FaultKind.WRITE_OUTSIDE if purpose is Purpose.WRITE_INDEX else FaultKind.READ_OUTSIDE
    array, offset = naming.holder(machine, int(fault["region"]), int(fault["offset"]))
    index = f"index {fault['other']} is outside a row or member of {counted(length, 'element')}"
    access = f"{_ACCESSES[kind]} {naming.element(array, offset)}"
    return (place, kind, array.name), f"{index}, in a {access}, {who}"


def _describe_race(machine: Machine, fault: Any, who: str) -> tuple[object, str]:
    """The races of one write with any others are one fault."""
    kind = FaultKind(fault["kind"])
    position = int(fault["instruction"])
    array, offset = naming.holder(machine, int(fault["region"]), int(fault["offset"]))
    access = f"{_RACES[kind]} {naming.element(array, offset)}"
    if _mark(machine, position).purpose is Purpose.GROUP_COPY:
        access += " by an asynchronous copy"
    here = _line(machine, position)
    other = ACCESS_POSITION.read(int(fault["other"]))
    there = _line(machine, other)
    message = f"{access}, {who}, races with {_other_access(machine, fault)}"
    message += _at_line(_origin(machine, other))
    writers = [here] if kind is FaultKind.WRITE_RACE else []
    if fault["other_writes"]:
        writers.append(there)
    return (_first_alias(machine, fault) or array.name, min(writers or [here, there])), message


def _first_alias(machine: Machine, fault: Any) -> str | None:
    """One name for all buffers that overlap that of the fault. Local memory has none."""
    data = machine.memories[fault["region"]].data
    memories = machine.dispatch.memories
    return next((each.array.name for each in memories if np.shares_memory(each.data, data)), None)


def _other_access(machine: Machine, fault: Any) -> str:
    """The earlier access of a race, and who made it."""
    other = int(fault["other"])
    group = int(fault["other_group"])
    kind = ACCESS_KIND.read(other)
    is_atomic = kind in (AccessKind.ATOMIC, AccessKind.ATOMIC_READ)
    access = "a write" if fault["other_writes"] else "an atomic" if is_atomic else "a read"
    item = naming.work_item_of(machine.dispatch, group, 0, ACCESS_ITEM.read(other))
    who = "an asynchronous copy" if kind == AccessKind.COPY else naming.who(machine.dispatch, item)
    whose = "" if group == fault["group"] else " of another group"
    return f"{access} by {who}{whose}"


def _racing_copies(machine: Machine, fault: Any) -> list[Location | None]:
    """The places of the asynchronous copies that take part, if the fault is a race."""
    if fault["kind"] not in _RACES:
        return []
    positions = int(fault["instruction"]), ACCESS_POSITION.read(int(fault["other"]))
    copies = (each for each in positions if _mark(machine, each).purpose is Purpose.GROUP_COPY)
    return [_location(machine, each) for each in copies]


def _mark(machine: Machine, position: int) -> Mark:
    return machine.program.instructions[position].origin.mark or Mark(Purpose.NONE)


def _line(machine: Machine, position: int) -> int:
    location = _location(machine, position)
    return location.line if location else 0


def printf_findings(
    printout: Printout, executable: Executable, dispatch: Dispatch, is_finished: bool
) -> Iterator[RunFinding]:
    calls = executable.interface.printf_calls if executable.interface else ()
    start = dispatch.segment_addresses.get(Segment.STRINGS, 0)
    locations = {start + call.format_offset: call.location for call in calls}
    for address, mismatch in printout.mismatches.items():
        location = locations.get(address)
        yield _printf_finding(PRINTF_FORMAT, mismatch.message, location, mismatch.count)
    if printout.is_past_limit or (printout.loss and is_finished):
        kept = len(printout.records)
        message = f"printf's output is lost after {kept:,} calls: {printout.loss}"
        yield _printf_finding(PRINTF_LOST, message, locations.get(printout.last_format), 1)


def _printf_finding(rule: str, message: str, location: Location | None, count: int) -> RunFinding:
    line = f", line {location.line}" if location and location.line else ""
    return RunFinding(rule, message + line, location, count=count)
