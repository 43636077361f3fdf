"""Runs the simulator one instruction at a time, and shows what each reads and makes."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from backend.base.provenance import Origin
from backend.diagnose.outcome import (
    ADDRESS,
    FLAG,
    PREDICATE,
    Listener,
    Observation,
    data_part,
    result_part,
    source_part,
    type_of,
)
from backend.diagnose.places import Numbers, RunPlaces
from backend.ir import instruction as ir
from backend.ir import types as ir_types
from backend.ir.opcodes import COMPARISONS, LOGIC
from backend.ir.types import Family, integer
from backend.isa.instruction import Instruction, instructions_of
from backend.isa.messages import Layout, Message
from backend.isa.opcodes import Form, Opcode
from backend.isa.operands import (
    Destination,
    Flag,
    Immediate,
    RegisterFile,
    Source,
    VirtualRegister,
    file_of,
)
from backend.isa.regions import base_address, lane_offsets
from backend.isa.types import Type
from backend.ra.operands import mentions
from backend.select.dag import Point
from backend.select.selection import Selection
from backend.select.slices import SLOT_BYTES
from backend.sim.layout import Status
from backend.sim.machine import Machine

_FLOATS = {type.family.size: type for type in ir_types.Type if type.is_float}
_PER_LANE = (Layout.UNTYPED, Layout.BYTE_SCATTERED, Layout.SCATTERED, Layout.ATOMIC, Layout.VECTOR)
_NOBODY = -1


class _Reading(NamedTuple):
    """An element for each of an instruction's channels."""

    part: str
    type: ir_types.Type
    values: Numbers
    writes: Numbers | None = None  # the latest to any byte of each; see `GenWatch._writes`


def _value_type(type: Type) -> ir_types.Type:
    return _FLOATS[type.size] if type.is_float else integer(Family(8 * type.size), type.is_signed)


def _is_general(operand: Destination | Source) -> bool:
    return file_of(operand) is RegisterFile.GRF


class GenWatch:
    """Shows each Gen instruction's own operands, to compare with other Gen code."""

    def __init__(self, listener: Listener, machine: Machine, places: RunPlaces) -> None:
        self._listener = listener
        self._machine = machine
        self._places = places
        self._code = machine.program.instructions
        self._layout = machine.program.layout
        self._target = machine.dispatch.target
        # Each byte's last write: its time, multiplied by the code's length, plus its position.
        self._writes = np.full((len(machine.states), self._layout.register_bytes), _NOBODY)
        machine.advance(0)  # which starts the first group

    def __call__(self) -> Status:
        machine = self._machine
        self._thread = int(machine.fields["thread"])
        executed = machine.executed
        self._record = machine.thread_record(self._thread)
        position = int(self._record["instruction"])
        mask = int(self._record["mask"])
        if position >= len(self._code):
            return machine.advance(1)
        i = self._code[position]
        state = machine.states[self._thread]
        self._registers = state[self._layout.registers :][: self._layout.register_bytes]
        message = i.with_descriptor(int(self._record["address"].view(np.uint32)[0])).message
        flag = self._flag(i)
        readings = [*self._payloads(i, message)] if message else [*self._sources(i)]
        status = machine.advance(1)
        if machine.executed == executed:
            return status
        # Parked channels rejoin as part of the instruction, so only now is the mask known.
        self._mask = mask if i.opcode.form is Form.BRANCH else int(self._record["mask"])
        running = self._bits(i, -1 if i.no_mask else self._mask)
        enabled = running
        if i.predicate and not i.predicate.reduction:
            passes = self._bits(i, flag) != i.predicate.inverted
            enabled = running if i.opcode is Opcode.SEL else running & passes
            self._show_operand(i, _Reading(PREDICATE, ir_types.Type.BOOL, passes), running)
        for reading in readings:
            self._show_operand(i, reading, enabled)
        for reading in self._results(i):
            # The lanes that a predicate passes over keep their bit, which is part of the result.
            self._show_operand(i, reading, running if reading.part == FLAG else enabled)
        self._note_writes(position, message, enabled)
        self._after(position)
        return status

    def _show_operand(self, i: Instruction, reading: _Reading, enabled: Numbers) -> None:
        self._show(i, i.origin, reading, enabled)

    def _after(self, position: int) -> None:
        """Called once the instruction at that position has run."""

    def _show(self, i: Instruction, origin: Origin, reading: _Reading, enabled: Numbers) -> None:
        """An instruction of one channel stands for all lanes that are running."""
        chosen = np.flatnonzero(enabled[: reading.values.size])
        channels = chosen + i.channel_offset
        if enabled.size == 1 and chosen.size:
            channels = self._running_lanes()
            chosen = np.zeros_like(channels)
        self._report(i, origin, reading, channels, chosen)

    def _report(
        self, i: Instruction, origin: Origin, reading: _Reading, channels: Numbers, chosen: Numbers
    ) -> None:
        part, type, values, writes = reading
        writers: Sequence[Instruction | None] = ()
        if writes is not None:
            latest = writes[chosen].tolist()
            code = self._code
            writers = [None if each == _NOBODY else code[each % len(code)] for each in latest]
        items = (channels + self._thread * self._places.simd).tolist()
        self._listener(Observation(i, origin, part, type, items, values[chosen].tolist(), writers))

    def _running_lanes(self) -> Numbers:
        return np.flatnonzero(self._mask >> np.arange(self._places.simd) & 1)

    def _bits(self, i: Instruction, word: int) -> Numbers:
        return np.asarray(word >> i.channel_offset + np.arange(i.exec_size) & 1 != 0)

    def _flag(self, i: Instruction) -> int:
        if not isinstance(i.flag, Flag):
            return 0
        word = self._machine.states[self._thread, self._layout.flags + 4 * i.flag.number :][:4]
        return int(word.view(np.uint32)[0]) >> 16 * i.flag.half

    def _elements(self, starts: Numbers, size: int) -> Numbers:
        rows = self._registers.take(starts[:, None] + np.arange(size), mode="clip")
        return np.asarray(rows.view(f"u{size}")[:, 0])

    def _read(self, part: str, type: ir_types.Type, starts: Numbers, size: int) -> _Reading:
        writes = self._writes[self._thread].take(starts[:, None] + np.arange(size), mode="clip")
        return _Reading(part, type, self._elements(starts, size), writes.max(axis=1))

    def _start(self, operand: Destination | Source) -> int:
        return base_address(operand, self._target) + operand.subregister * operand.type.size

    def _is_header(self, source: Source) -> bool:
        return _is_general(source) and self._start(source) < self._target.grf_bytes

    def _starts(self, i: Instruction, operand: Destination | Source) -> Numbers:
        base = base_address(operand, self._target)
        return np.asarray(np.add(lane_offsets(operand, i.exec_size), base))

    def _is_arithmetic(self, i: Instruction) -> bool:
        """A copy of r0 is not: that holds the address of scratch, which allocation moves."""
        sources = (each for each in i.sources if not isinstance(each, Immediate))
        copies_header = i.no_mask and i.exec_size > 1 and any(map(self._is_header, sources))
        return i.opcode.form in (Form.BASIC, Form.TERNARY) and not copies_header

    def _sources(self, i: Instruction) -> Iterator[_Reading]:
        for index, source in enumerate(i.sources if self._is_arithmetic(i) else ()):
            if isinstance(source, Source) and _is_general(source) and not self._is_header(source):
                starts = self._starts(i, source)
                type = _value_type(source.type)
                yield self._read(source_part(index), type, starts, source.type.size)

    def _results(self, i: Instruction) -> Iterator[_Reading]:
        if i.dst and _is_general(i.dst) and self._is_arithmetic(i):
            values = self._elements(self._starts(i, i.dst), i.dst.type.size)
            yield _Reading(result_part(0), _value_type(i.dst.type), values)
        if i.condition and i.opcode is not Opcode.SEL:
            yield _Reading(FLAG, ir_types.Type.BOOL, self._bits(i, self._flag(i)))

    def _payloads(self, i: Instruction, message: Message) -> Iterator[_Reading]:
        sources = (each for each in i.sources if isinstance(each, Source))
        payloads = [self._start(each) for each in sources if _is_general(each)]
        if message.kind.layout not in _PER_LANE or not payloads:
            return
        lanes = np.arange(message.lanes)
        is_a64 = message.kind.is_a64
        size = 8 if is_a64 else 4
        surface = None if is_a64 else message.surface
        given = self._read(ADDRESS, ir_types.Type.POINTER, payloads[0] + size * lanes, size)
        addresses = given.values.astype(np.int64) + message.displacement
        yield given._replace(values=self._places.address_in(surface, addresses))
        # Without a second payload, the data follow the addresses.
        data = payloads[1] if len(payloads) > 1 else payloads[0] + size * message.lanes
        size = message.element_size
        slot = max(message.element_size, SLOT_BYTES)
        count = message.operation.operand_count if message.operation else len(message.components)
        for component in range(count if message.kind.writes else 0):
            starts = data + slot * (component * message.lanes + lanes)
            yield self._read(data_part(component), integer(Family(8 * size)), starts, size)

    def _note_writes(self, position: int, message: Message | None, enabled: Numbers) -> None:
        i = self._code[position]
        channels = np.flatnonzero(enabled)
        if not (i.dst and _is_general(i.dst)):
            return
        if message and message.kind.layout in _PER_LANE:
            size = max(message.element_size, SLOT_BYTES)
            rows = np.arange(len(message.components))[:, None] * message.lanes
            starts = self._start(i.dst) + size * (rows + channels).ravel()
        else:
            starts = self._starts(i, i.dst)[channels]
            size = i.dst.type.size
        write = self._machine.executed * len(self._code) + position
        self._writes[self._thread].put(starts[:, None] + np.arange(size), write, mode="clip")


class SelectionWatch(GenWatch):
    """Shows what the code of each GBE IR instruction does, to compare with that instruction."""

    def __init__(
        self,
        selection: Selection,
        selected: Sequence[Instruction],
        listener: Listener,
        machine: Machine,
        places: RunPlaces,
    ) -> None:
        super().__init__(listener, machine, places)
        self._selection = selection
        self._points = [selection.points.get(each.origin) for each in selected]
        self._begun: dict[int, tuple[Point, int]] = {}  # by thread, with the mask at that time
        self._addresses: dict[VirtualRegister, int] = {}
        for virtual, placed in zip(selected, instructions_of(self._code), strict=True):
            operands = dict(placed.operands())
            for name, operand, register in mentions(virtual):
                if not isinstance(real := operands[name], Immediate) and _is_general(real):
                    self._addresses[register] = self._start(real) - self._start(operand)

    def _instruction(self, point: Point) -> ir.Instruction:
        return self._selection.function.blocks[point[0]].instructions[point[1]]

    def _show_operand(self, i: Instruction, reading: _Reading, enabled: Numbers) -> None:
        if (point := self._selection.points.get(i.origin)) is None:
            return
        own = self._instruction(point)
        if i.descriptors and own.access and reading.part != PREDICATE:
            type = reading.type if reading.part == ADDRESS else own.type
            self._show(i, own.origin, reading._replace(type=type), enabled)
        is_bool_logic = own.opcode in LOGIC and own.type.family is Family.BOOL
        is_bool = own.opcode in COMPARISONS or is_bool_logic
        only_in_flag = is_bool and point not in self._selection.written
        if reading.part == FLAG and only_in_flag:
            enabled = enabled if enabled.size == 1 else enabled & self._bits(i, self._mask)
            self._show(i, own.origin, reading._replace(part=result_part(0)), enabled)

    def _after(self, position: int) -> None:
        """Once all the code of an instruction has run, its results lie in their registers."""
        i = self._code[position]
        point = self._points[position]
        if point not in self._selection.written or point is None or i.opcode is Opcode.JOIN:
            return
        if self._begun.get(self._thread, (None, 0))[0] != point:
            self._begun[self._thread] = point, self._mask
        following = int(self._record["instruction"])
        if following < len(self._code) and self._points[following] == point:
            return
        own = self._instruction(point)
        self._mask = self._begun.pop(self._thread)[1]
        lanes = self._running_lanes()
        for index, dst in enumerate(own.dsts):
            slice = self._selection.slices[dst]
            if slice.register in self._addresses:
                starts = self._addresses[slice.register] + slice.offset + slice.pitch * lanes
                values = self._elements(starts, max(dst.family.size, 1))
                type = type_of(dst, own.type)
                reading = _Reading(result_part(index), type, values & dst.family.mask)
                self._report(i, own.origin, reading, lanes, np.arange(lanes.size))
