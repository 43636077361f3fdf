"""What a thread's next instruction does, found by running it and taking it back."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from backend.isa.instruction import Instruction
from backend.isa.messages import Kind, Layout, Message
from backend.isa.opcodes import Form
from backend.isa.operands import Immediate, Operand, RegisterFile, Source, file_of
from backend.isa.regions import base_address, extent
from backend.isa.types import Type
from backend.sim import naming
from backend.sim.layout import ALL_CHANNELS, NO_REGION
from backend.sim.machine import Machine
from backend.sim.predecode.branches import JOINS
from backend.sim.predecode.micro_ops import DecodeContext, LaneBuilder, MicroOps, NotSimulated
from backend.sim.predecode.operands import immediate_lanes, places_now
from backend.sim.predecode.state import FLAG_BYTES
from backend.sim.routines import OpAction
from backend.sim.stepping.timeline import Timeline
from gbetui.debug import records
from gbetui.debug.places import Bytes
from gbetui.run.data.registers import dtype_of

_DIRECTIONS = {OpAction.READ: "read", OpAction.WRITE: "write", OpAction.ATOMIC: "atomic"}


def flags_in(state: Bytes, offsets: dict[str, int]) -> dict[str, int]:
    words = state[: state.size & ~1].view(np.uint16)
    return dict(zip(offsets, words[[at // 2 for at in offsets.values()]].tolist(), strict=True))


def effect_of(timeline: Timeline, thread: int, mask: int, flags: dict[str, int]) -> records.Effect:
    machine = timeline.machine
    position = int(machine.thread_record(thread)["instruction"])
    end = machine.program.layout.parked
    instruction = machine.program.instructions[position]
    before = machine.states[thread, :end].copy()
    is_send = instruction.opcode.form is Form.SEND
    # Until its turn comes, other threads may change what a thread's message will read.
    is_certain = not is_send or thread == machine.fields["thread"]
    operands = [operand_of(machine, thread, position, name) for name, _ in instruction.operands()]
    earlier = _running_lanes(machine, thread)
    with timeline.dry_run(thread) as (completed, rows):
        after = machine.states[thread, :end].copy() if completed and is_certain else None
        is_branch = instruction.opcode.form is Form.BRANCH
        later = _running_lanes(machine, thread) if completed and is_branch else None
        rows = rows if is_send else rows[:0]
    enabled = _enabled(machine, instruction, before, mask)
    accesses = [_access(machine, row) for row in rows]
    direction = _DIRECTIONS[OpAction(rows[0]["action"])] if len(rows) else ""
    message = instruction.message
    if completed and message and _moves_texels(message.kind):
        accesses += _missed_texels(machine, message, enabled, accesses)
        accesses.sort(key=lambda access: access.channel)
        direction = "read" if message.kind.reads else "write"
    return records.Effect(
        enabled=enabled,
        operands=tuple(each.seen(before, after) for each in operands if each),
        flags_after=None if after is None else flags_in(after, flags),
        accesses=tuple(accesses),
        direction=direction,
        masks=None if later is None else (earlier, later),
    )


def _running_lanes(machine: Machine, thread: int) -> int:
    """With those that wake at its next instruction, unless to wake them is that one's own work."""
    record = machine.thread_record(thread)
    position = int(record["instruction"])
    instructions = machine.program.instructions
    if position >= len(instructions) or instructions[position].opcode in JOINS:
        return int(record["mask"])
    return int(record["mask"]) | int(machine.parked(thread)[position]) & int(record["call_mask"])


class Elements(NamedTuple):
    """Where an operand's lanes lie in a thread's state; an immediate has values instead."""

    name: str
    type: Type
    places: list[int]
    file: range  # where the register file lies there
    constants: NDArray[Any] | None = None

    def values(self, state: Bytes) -> NDArray[Any]:
        if self.constants is not None:
            return self.constants
        indexes = np.array(self.places, int)[:, None] + np.arange(self.type.size)
        # The addresses of lanes that do not run may lead anywhere.
        return np.ravel(state.take(indexes, mode="clip").view(dtype_of(self.type)))

    def seen(self, before: Bytes, after: Bytes | None) -> records.OperandValues:
        is_in_file = any(place in self.file for place in self.places)
        addresses = tuple(place - self.file.start for place in self.places if is_in_file)
        later = None if after is None else self.values(after)
        return records.OperandValues(self.name, addresses, self.values(before), later)


def operand_of(machine: Machine, thread: int, position: int, name: str) -> Elements | None:
    """None for `null`, and for an operand that the simulator refuses."""
    program = machine.program
    instruction = machine.program.instructions[position]
    operand = dict(instruction.operands())[name]
    layout = program.layout
    file = range(layout.registers, layout.registers + layout.register_bytes)
    if file_of(operand) is RegisterFile.NULL:
        return None
    if instruction.opcode.form in (Form.SEND, Form.MATRIX):
        places = _message_places(machine, thread, instruction, name, operand)
        return Elements(name, Type.UD, [file.start + at for at in places], file)
    segments = machine.dispatch.segment_addresses
    address = program.map.addresses[position]
    with suppress(NotSimulated):
        ops = MicroOps(DecodeContext(layout, segments, 0, position, address))
        lanes = LaneBuilder(ops, instruction, 0, max(instruction.exec_size, 1))
        if isinstance(operand, Immediate):
            dtype = dtype_of(operand.type)
            bits = [each % (1 << 8 * dtype.itemsize) for each in immediate_lanes(lanes, operand)]
            constants = np.array(bits, f"u{dtype.itemsize}").view(dtype)
            return Elements(name, operand.type, [], file, constants)
        a0 = machine.thread_record(thread)["address"].view(np.uint16).tolist()
        return Elements(name, operand.type, places_now(lanes, operand, a0), file)
    return None


def _message_places(
    machine: Machine, thread: int, instruction: Instruction, name: str, operand: Operand
) -> range:
    descriptors = instruction.descriptors
    is_in_grf = file_of(operand) is RegisterFile.GRF
    if isinstance(operand, Immediate) or not is_in_grf:
        return range(0)
    if descriptors and isinstance(descriptors.main, Source):
        in_a0 = int(machine.thread_record(thread)["address"].view(np.uint32)[0])
        instruction = instruction.with_descriptor(in_a0)
    target = machine.dispatch.target
    span = extent(instruction, name, operand, target)
    base = base_address(operand, target)
    return range(base + span.start, min(base + span.stop, machine.program.layout.register_bytes), 4)


def _enabled(machine: Machine, instruction: Instruction, state: Bytes, mask: int) -> int:
    own = (((1 << instruction.exec_size) - 1) << instruction.channel_offset) & ALL_CHANNELS
    enabled = own if instruction.no_mask else own & mask
    predicate = instruction.predicate
    flag = instruction.flag
    if predicate is None:
        return enabled
    words = state[machine.program.layout.flags :][: FLAG_BYTES * machine.program.layout.flag_count]
    registers = words.view(np.uint32).tolist()
    word = registers[getattr(flag, "number", 0)]
    combine = all if "all" in predicate.reduction else any
    if predicate.reduction.endswith("v"):
        word = registers[0] & registers[1] if combine is all else registers[0] | registers[1]
    elif predicate.reduction:
        width = int(predicate.reduction[3:-1] or instruction.exec_size)
        firsts = range(0, machine.dispatch.target.channel_count, width)
        passing = [n for n in firsts if combine(word >> (n + bit) & 1 for bit in range(width))]
        word = sum(((1 << width) - 1) << first for first in passing)
    word = (~word if predicate.inverted else word) >> 16 * getattr(flag, "half", 0)
    return int(enabled & word)


def _access(machine: Machine, row: Any) -> records.LaneAccess:
    region = int(row["region"])
    offset = int(row["offset"])
    size = int(row["size"])
    memory = None if region <= NO_REGION else machine.memories[region]
    is_inside = memory is not None and 0 <= offset <= memory.data.size - size
    if is_inside:
        text = naming.element(*naming.holder(machine, region, offset))
    else:
        text = naming.missed(machine, region, int(row["surface"]), offset)[1]
    if row["surface"] >= 0 and offset >= 1 << 31:
        offset -= 1 << 32
    name = memory.array.name if memory else None
    return records.LaneAccess(
        int(row["channel"]), int(row["address"]), name, offset, size, is_inside, text
    )


def _moves_texels(kind: Kind) -> bool:
    return kind.layout in (Layout.SAMPLER, Layout.TYPED) and kind is not Kind.IMAGE_SIZE


def _missed_texels(
    machine: Machine, message: Message, enabled: int, made: Sequence[records.LaneAccess]
) -> list[records.LaneAccess]:
    """For the enabled lanes that reach no texel, as their coordinates lie outside the image."""
    surface = machine.dispatch.surfaces.get(message.surface)
    name = surface.array.name if surface else made[0].memory if made else None
    text = f"{'the border of' if message.kind.reads else 'outside'} {name or 'the image'}"
    lanes = {n for n in range(enabled.bit_length()) if enabled >> n & 1}
    missing = lanes - {access.channel for access in made}
    return [records.LaneAccess(lane, 0, name, 0, 0, False, text) for lane in missing]
