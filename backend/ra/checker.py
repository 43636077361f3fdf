"""Prove an allocation right, knowing nothing of how it was found.

It follows one lane through the allocated code, and records which byte of which virtual register
each byte of the registers, flags and scratch memory holds. Every read must find the byte that the
selected instruction named. While the lane is parked, the other lanes run on; whatever they write,
under a mask or not, may destroy what it left there, unless it is the same virtual byte.
"""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from backend.base.errors import InternalError
from backend.isa.executable import Executable
from backend.isa.instruction import (
    Condition,
    Instruction,
    Label,
    Predicate,
    instructions_of,
    label_positions,
)
from backend.isa.lsc import HELD_OFFSET_REACH
from backend.isa.messages import Layout, Message
from backend.isa.opcodes import Form, Opcode
from backend.isa.operands import (
    NULL,
    Destination,
    Flag,
    Immediate,
    Indirect,
    Register,
    RegisterFile,
    Source,
    VirtualFlag,
    VirtualRegister,
    file_of,
)
from backend.isa.printer import format_instruction
from backend.isa.regions import base_address, lane_offsets
from backend.ra.operands import mentions, touched

Numbers = NDArray[np.int32]

_ACCUMULATOR = Register(RegisterFile.ACCUMULATOR)
_LOST = 0  # what a place holds if that is no virtual byte
_FOLLOWED = (RegisterFile.GRF, RegisterFile.FLAG)


@dataclass(slots=True)
class _Effect:
    """Pairs of places and virtual bytes; or, for a spill or fill, two sets of places."""

    reads: list[tuple[Numbers, Numbers]] = field(default_factory=list)
    writes: list[tuple[Numbers, Numbers]] = field(default_factory=list)
    copy: tuple[Numbers, Numbers] | None = None  # to, from


class LostValueError(InternalError):
    """The allocated instruction at `position` reads bytes that no longer hold its source."""

    def __init__(self, position: int, instruction: Instruction) -> None:
        message = f"instruction {position}, {format_instruction(instruction)}: a source was lost"
        super().__init__(message, instruction.origin.location)
        self.position = position


def check_allocation(selected: Executable, allocated: Executable) -> None:
    _Checker(selected, allocated).run()


def _span(start: int, size: int) -> Numbers:
    return np.arange(start, start + size, dtype=np.int32)


def _lane_bytes(operand: Destination | Source, exec_size: int) -> Numbers:
    starts = np.array(lane_offsets(operand, exec_size), np.int32)
    return (starts[:, None] + _span(0, operand.type.size)).ravel()


class _Checker:
    def __init__(self, selected: Executable, allocated: Executable) -> None:
        self._target = allocated.target
        self._flags_at = self._target.grf_file_bytes  # the places: registers, flags, then scratch
        self._scratch_at = self._flags_at + 2 * self._target.flag_subregisters
        self._code = instructions_of(allocated.code)
        self._labels = label_positions(allocated.code)
        self._bases: dict[VirtualRegister | VirtualFlag, int] = {}
        self._byte_count = _LOST + 1
        self._scratch_register = VirtualRegister("scratch", self._target.grf_bytes, 4)
        originals = iter(instructions_of(selected.code))
        original = next(originals, None)
        self._effects: list[_Effect] = []
        for instruction in self._code:
            if original and instruction.origin is original.origin:
                self._effects.append(self._effect(original, instruction))
                original = next(originals, None)
            else:
                self._effects.append(self._added_effect(instruction))
        if original:
            raise InternalError(f"{format_instruction(original)} is not in the allocated code")

        copies = (int(places.max()) + 1 for e in self._effects for places in e.copy or ())
        self._entry = np.full(max([self._scratch_at, *copies]), _LOST, np.int32)
        for register, base in self._bases.items():
            if isinstance(register, VirtualRegister) and register.fixed_address is not None:
                size = register.size
                self._entry[_span(register.fixed_address, size)] = _span(base, size)
        # A message's payload has padding that nothing writes.
        self._has_value = np.zeros(self._byte_count, np.bool_)
        for values in (self._entry, *(v for e in self._effects for _, v in e.writes)):
            self._has_value[values] = True

    def _start(self, operand: Destination | Source | Immediate | None) -> int:
        assert isinstance(operand, Destination | Source)
        offset = operand.subregister * operand.type.size
        if isinstance(operand.register, Register) and operand.register.file is RegisterFile.FLAG:
            return self._flags_at + 4 * operand.register.number + offset
        return base_address(operand, self._target) + offset

    def _added_effect(self, added: Instruction) -> _Effect:
        """Of an instruction that the allocator or a later pass added."""
        dst = added.dst
        if dst is None or (dst.register in (NULL, _ACCUMULATOR) and not added.descriptors):
            return _Effect()
        if not added.no_mask or added.predicate:
            raise InternalError(f"{format_instruction(added)}: a spill must move every lane")
        if added.message:
            return self._scratch_effect(added, added.message)
        source = added.sources[0]
        if added.opcode is Opcode.SHR and file_of(dst) is RegisterFile.ADDRESS:
            return _Effect(reads=[self._scratch_dword(source)])
        if file_of(dst) not in _FOLLOWED:
            return _Effect()
        if added.opcode is Opcode.MOV and file_of(source) in _FOLLOWED:
            size = added.exec_size * dst.type.size
            return _Effect(copy=(_span(self._start(dst), size), _span(self._start(source), size)))
        return _Effect(writes=[self._scratch_dword(dst)])

    def _scratch_dword(self, operand: Destination | Source | Immediate) -> tuple[Numbers, Numbers]:
        """A part of the register that tells Xe2's spills where scratch memory is."""
        start = self._start(operand)
        within = start % self._target.grf_bytes
        return _span(start, 4), _span(self._base(self._scratch_register) + within, 4)

    def _scratch_effect(self, send: Instruction, message: Message) -> _Effect:
        effect = _Effect()
        offset = message.scratch_offset
        if message.kind.is_lsc:
            offset = HELD_OFFSET_REACH + message.displacement
            effect.reads.append(self._scratch_dword(send.sources[0]))
        slot = _span(self._scratch_at + offset, message.element_size)
        if message.kind.reads:
            effect.copy = _span(self._start(send.dst), len(slot)), slot
        else:
            header = 0 if len(send.sources) == 2 else self._target.grf_bytes
            effect.copy = slot, _span(self._start(send.sources[-1]) + header, len(slot))
        return effect

    def _base(self, register: VirtualRegister | VirtualFlag) -> int:
        if register not in self._bases:
            self._bases[register] = self._byte_count
            self._byte_count += register.size if isinstance(register, VirtualRegister) else 4
        return self._bases[register]

    def _effect(self, original: Instruction, placed: Instruction) -> _Effect:
        effect = _Effect()
        operands = dict(placed.operands())
        if original.dst and original.dst.register == Register(RegisterFile.ADDRESS):
            added = (each.sources[-1] for each in (original, placed))
            self._a0_immediates = [each.bits for each in added if isinstance(each, Immediate)]
        for mention in mentions(original):
            if original.opcode.form is Form.SEND:
                span = touched(original, mention, self._target)
                offsets = _span(span.start, len(span))
                if not mention.writes:
                    offsets = offsets[self._is_sent(original, mention.name, offsets - span.start)]
            else:
                offsets = _lane_bytes(mention.operand, original.exec_size)
            shift = self._start(operands[mention.name]) - self._start(mention.operand)
            if isinstance(mention.operand.register, Indirect):
                # Any lane's dword may be read. The `add` that filled a0 says where the first lies.
                first, address = self._a0_immediates
                last = min(first + 4 * max(original.exec_size, 8), mention.register.size)
                offsets = _span(first, last - first)
                shift = address - first
            if offsets.max() >= mention.register.size or offsets.max() + shift >= self._flags_at:
                raise InternalError(f"{format_instruction(placed)}: {mention.name} is out of range")
            pair = offsets + shift, offsets + self._base(mention.register)
            (effect.writes if mention.writes else effect.reads).append(pair)
        if isinstance(original.flag, VirtualFlag) and isinstance(placed.flag, Flag):
            halves = _span(original.channel_offset // 8, -(-original.exec_size // 8))
            at = self._flags_at + 4 * placed.flag.number + 2 * placed.flag.half
            pair = halves + at, halves + self._base(original.flag)
            if original.predicate:
                effect.reads.append(pair)
            if original.condition and original.opcode is not Opcode.SEL:
                effect.writes.append(pair)
        return effect

    def _is_sent(self, send: Instruction, name: str, offsets: Numbers) -> NDArray[np.bool_]:
        """False for padding: the rest of a byte's or word's dword, and a scalar's other lanes."""
        assert send.descriptors
        if isinstance(send.descriptors.main, Source):
            send = send.with_descriptor(self._a0_immediates[0])
        message = send.message
        assert message is not None
        address_size = 8 if message.kind.is_a64 else 4
        if message.kind.layout in (Layout.CONTROL, Layout.BLOCK):
            return np.ones(len(offsets), np.bool_)
        if message.kind.layout is Layout.TRANSPOSED:
            return offsets < (message.element_size if name == "src1" else address_size)
        data_start = 0 if name == "src1" else message.lanes * address_size
        is_data = offsets >= data_start
        size = np.where(is_data, message.element_size, address_size)
        pitch = np.maximum(size, 4) * (message.lanes if send.exec_size == 1 else 1)
        return np.asarray((offsets - is_data * data_start) % pitch < size)

    def _position(self, label: object) -> int:
        assert isinstance(label, Label)
        return self._labels[label]

    def _ways_on(self, at: int) -> Iterator[tuple[int, bool]]:
        """Where the lane can go next, and whether it is parked until the thread gets there."""
        i = self._code[at]
        match i.opcode:
            case Opcode.JMPI:
                yield self._position(i.jip), False
            case Opcode.IF:
                yield self._position(i.jip), True
            case Opcode.ELSE:
                yield self._position(i.uip), True
            case Opcode.BREAK:
                yield self._position(i.uip) + 1, True
            case Opcode.GOTO if not i.branch_control:
                yield self._position(i.uip), True
            case Opcode.WHILE | Opcode.GOTO:
                yield self._position(i.uip or i.jip), False
                if i.predicate:
                    yield at + 1, True
                return
        leaving = (Opcode.JMPI, Opcode.ELSE, Opcode.BREAK, Opcode.GOTO)
        goes_on = i.predicate or i.opcode not in leaving
        if goes_on and at + 1 < len(self._code) and not self._always_leaves(at):
            yield at + 1, False

    def _always_leaves(self, at: int) -> bool:
        """Before Gen11, a forward goto for all lanes follows a comparison that always fails."""
        test = self._code[at - 1]
        goto = self._code[at]
        is_plain_goto = goto.opcode is Opcode.GOTO and goto.predicate == Predicate()
        if not is_plain_goto or test.flag != goto.flag:
            return False
        is_false = test.condition is Condition.NE and len(set(test.sources)) == 1
        return is_false and test.opcode is Opcode.CMP and not test.sources[0].type.is_float

    def run(self) -> None:
        edges = [(to, at) for at in range(len(self._code)) for to, _ in self._ways_on(at)]
        self._back_edges = [(to, at) for to, at in edges if to <= at]
        merges = {to for to, at in edges if to != at + 1}
        states = {0: self._entry.copy()}
        pending = [0]
        while pending:
            at = heapq.heappop(pending)
            holds = states[at].copy()
            while True:
                self._execute(at, holds)
                ways = list(self._ways_on(at))
                if ways != [(at + 1, False)] or at + 1 in merges:
                    break
                at += 1
            for target, is_parked in ways:
                arriving = self._after_waiting(holds, at, target) if is_parked else holds
                known = states.get(target)
                merged = arriving if known is None else np.where(known == arriving, known, _LOST)
                if known is None or not np.array_equal(known, merged):
                    states[target] = merged
                    if target not in pending:
                        heapq.heappush(pending, target)

    def _execute(self, at: int, holds: Numbers) -> None:
        effect = self._effects[at]
        for places, wanted in effect.reads:
            if ((holds[places] != wanted) & self._has_value[wanted]).any():
                raise LostValueError(at, self._code[at])
        for places, values in effect.writes:
            is_stale = np.zeros(self._byte_count, np.bool_)
            is_stale[values] = True
            holds[is_stale[holds]] = _LOST
            holds[places] = values
        if effect.copy:
            to, source = effect.copy
            holds[to] = holds[source]

    def _after_waiting(self, holds: Numbers, parked_at: int, woken_at: int) -> Numbers:
        """The others may finish every loop that ends before the lane wakes, or skip any code."""
        loops = (top for top, end in self._back_edges if top <= parked_at <= end < woken_at)
        meanwhile = holds.copy()
        kept = holds.copy()
        for effect in self._effects[min(loops, default=parked_at + 1) : woken_at]:
            for places, values in effect.writes:
                lost = places[meanwhile[places] != values]
                meanwhile[lost] = _LOST
                kept[lost] = _LOST
            if effect.copy:  # it ignores the mask, so it moves this lane's bytes too
                to, source = effect.copy
                meanwhile[to] = meanwhile[source]
                kept[to[meanwhile[to] != kept[to]]] = _LOST
        return kept
