"""What a thread does before the kernel's own code: load its payload, set modes, find its slot.

From Xe-HPG on, r0.0 points at the *indirect data*: the cross-thread data that is not inline, then
each thread's local ids. A thread whose ids the hardware made starts past the code that loads those.
"""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from backend.abi.interface import KernelInterface
from backend.base.provenance import Origin
from backend.ir.function import Function
from backend.isa.executable import SECOND_ENTRY
from backend.isa.instruction import Instruction, Label, Option
from backend.isa.messages import STATELESS_INDEXES, Kind, Message
from backend.isa.opcodes import Opcode
from backend.isa.operands import Destination, Immediate, Register, RegisterFile, Source
from backend.isa.regions import strided_region
from backend.isa.sending import send_form
from backend.isa.types import Type
from backend.select.payload import Payload
from backend.select.slices import RegisterSlice, Temporaries

_CONTROL = Register(RegisterFile.CONTROL)
_FLUSH_ONLY_FLOATS = 0x440  # both are bits of cr0.0
_KEEP_ALL_DENORMALS = 0x4C0
_INDIRECT_DATA_MASK = 0xFFFF_FFC0  # of r0.0
_SUBSLICE_MASK = 0xFF  # of msg0.0
_LOAD_SIZES = (128, 64, 32)  # bytes

_SET_MODES = "set_denormal_modes"
_REASONS = {
    "load_local_ids": (
        "unless two sizes of the group are powers of two, the driver leaves the local ids in "
        "memory; otherwise the hardware makes them, and the thread starts past this"
    ),
    "load_arguments": "only the first 32 bytes of the arguments arrive in a register",
    _SET_MODES: ("drivers differ in how they leave the denormal modes, so every kernel sets them"),
    "find_thread_slot": (
        "private memory has a part for each place on the GPU where a thread can run, "
        "and r0 no longer numbers those"
    ),
}


def thread_opening(
    function: Function, payload: Payload, new: Temporaries
) -> list[Instruction | Label]:
    prologue = _Prologue(function, payload.interface)
    if function.target.loads_own_payload:
        prologue.load_local_ids()
        prologue.code.append(SECOND_ENTRY)
        prologue.load_arguments()
    prologue.set_denormal_modes()
    if payload.computed_slot:
        prologue.find_thread_slot(payload.computed_slot, new)
    return prologue.code


def first_with_payload(instructions: Sequence[Instruction]) -> int:
    """The first position that every thread passes with its whole payload in place."""
    return next(n for n, each in enumerate(instructions) if each.origin.rule == _SET_MODES)


def _grf(number: int) -> Register:
    return Register(RegisterFile.GRF, number)


def _read(dst: Destination) -> Source:
    return Source(dst.register, dst.type, dst.subregister)


def _load_sizes(size: int) -> Iterator[int]:
    for each in _LOAD_SIZES:
        yield from [each] * (size // each)
        size %= each


def _bit_runs(bits: tuple[int, ...]) -> Iterator[tuple[int, int]]:
    """For each run of adjacent bits: its mask, and how far down it moves to close the gaps."""
    for gap, run in itertools.groupby(enumerate(bits), key=lambda pair: pair[1] - pair[0]):
        yield sum(1 << bit for _, bit in run), gap


class _Prologue:
    """The loads name real registers: they fill the payload, and nothing else is live yet."""

    def __init__(self, function: Function, interface: KernelInterface) -> None:
        target = function.target
        self._function = function
        self._target = target
        self._interface = interface
        self._rule = ""
        self._request = _grf(target.grf_count - 1)
        self._offset = Destination(self._request, Type.UD, target.block_offset_dword)
        self._indirect_bytes = max(interface.cross_thread_bytes - interface.inline_data, 0)
        self.code: list[Instruction | Label] = []

    def _emit(
        self, opcode: Opcode, dst: Destination, *sources: Source | Immediate, **more: Any
    ) -> None:
        origin = Origin(self._rule, location=self._function.location, reason=_REASONS[self._rule])
        size = more.pop("exec_size", 1)
        self.code.append(
            Instruction(opcode, size, dst, sources, no_mask=True, origin=origin, **more)
        )

    def load_local_ids(self) -> None:
        self._rule = "load_local_ids"
        target = self._target
        interface = self._interface
        size = target.local_id_bytes(interface.simd)
        self._point_at_indirect_data()
        offset = _read(self._offset)
        index = Destination(self._request, Type.UW, 0 if self._offset.subregister else 2)
        index_word = Source(_grf(0), Type.UW, 2 * target.thread_index_dword)
        self._emit(Opcode.AND, index, index_word, Immediate(target.thread_index_mask, Type.UW))
        if self._indirect_bytes:
            self._emit(Opcode.ADD, self._offset, offset, Immediate(self._indirect_bytes, Type.UW))
        factors = _read(index), Immediate(size, Type.UW)
        self._emit(Opcode.MAD, self._offset, offset, *factors, align1_ternary=True)
        # Without ids, the inline data arrives in r1, where they are about to go.
        dwords = interface.inline_data // Type.UD.size
        inline = Destination(_grf(target.cross_thread_register(interface)), Type.UD)
        arrived = Source(_grf(1), Type.UD, region=strided_region(Type.UD, 1, dwords, target))
        self._emit(Opcode.MOV, inline, arrived, exec_size=dwords)
        self._load(target.local_id_register(interface.simd, 0), size)

    def load_arguments(self) -> None:
        self._rule = "load_arguments"
        if self._indirect_bytes:
            self._point_at_indirect_data()
            self._load(
                self._target.cross_thread_register(self._interface) + 1, self._indirect_bytes
            )

    def _point_at_indirect_data(self) -> None:
        if self._offset.subregister:  # it lies in a header, whose other fields must be zero
            header = Destination(self._request, Type.UD)
            self._emit(Opcode.MOV, header, Immediate(0, Type.UD), exec_size=8)
        mask = Immediate(_INDIRECT_DATA_MASK, Type.UD)
        self._emit(Opcode.AND, self._offset, Source(_grf(0), Type.UD), mask)

    def _load(self, register: int, total: int) -> None:
        target = self._target
        done = 0
        passed = 0  # what the offset has grown by
        for size in _load_sizes(total):
            distance = done - passed
            if distance not in target.displacements(is_flat=False):
                step = Immediate(distance, Type.UW)
                self._emit(Opcode.ADD, self._offset, _read(self._offset), step)
                passed = done
            if target.has_data_ports:
                message = Message(Kind.UNALIGNED_BLOCK_READ, STATELESS_INDEXES[0])
            else:
                message = Message(Kind.LSC_BLOCK_LOAD, STATELESS_INDEXES[1])
            message = replace(message, element_size=size, displacement=done - passed)
            opcode, sources = send_form(target, [Source(self._request, Type.UD)])
            self._emit(
                opcode,
                Destination(_grf(register + done // target.grf_bytes), Type.UD),
                *sources,
                exec_size=1 if message.kind.is_lsc else 8,
                descriptors=target.messages.encode(message),
            )
            done += size

    def set_denormal_modes(self) -> None:
        self._rule = _SET_MODES
        modes = _KEEP_ALL_DENORMALS if self._function.keeps_denormals else _FLUSH_ONLY_FLOATS
        control = Destination(_CONTROL, Type.UD)
        options = frozenset(() if self._target.has_scoreboard else {Option.SWITCH})
        self._emit(Opcode.OR, control, _read(control), Immediate(modes, Type.UW), options=options)

    def find_thread_slot(self, slot: RegisterSlice, new: Temporaries) -> None:
        """Packs the bits of sr0.0 that say where the thread runs, under its subslice if need be."""
        self._rule = "find_thread_slot"
        bits = self._target.thread_place_bits
        total = slot.destination(Type.UD)
        place, part = (new.shaped(4, 1).destination(Type.UD) for _ in range(2))

        def apply(opcode: Opcode, dst: Destination, source: Source, number: int) -> None:
            self._emit(opcode, dst, source, Immediate(number, Type.UW))

        status = Source(Register(RegisterFile.STATE), Type.UD)
        apply(Opcode.AND, place, status, (2 << bits[-1]) - 1)
        (lowest, _), *others = _bit_runs(bits)
        apply(Opcode.AND, total, _read(place), lowest)
        for mask, gap in others:
            apply(Opcode.AND, part, _read(place), mask)
            apply(Opcode.SHR, part, _read(part), gap)
            self._emit(Opcode.OR, total, _read(total), _read(part))
        if self._target.has_subslice_register:
            apply(Opcode.AND, part, Source(Register(RegisterFile.MESSAGE), Type.UD), _SUBSLICE_MASK)
            apply(Opcode.SHL, part, _read(part), len(bits))
            self._emit(Opcode.OR, total, _read(total), _read(part))
