"""The messages that move spilled registers to scratch memory and back. All ignore the mask."""

from dataclasses import replace
from typing import Protocol

from backend.base.provenance import Origin
from backend.isa.data_port import in_one_payload
from backend.isa.instruction import Code, Instruction, Label, instructions_of
from backend.isa.lsc import HELD_OFFSET_REACH, HELD_SURFACE
from backend.isa.messages import SCRATCH_INDEX, SCRATCH_SURFACE_SHIFT, Kind, Message
from backend.isa.opcodes import Opcode
from backend.isa.operands import (
    NULL,
    Destination,
    Immediate,
    RegisterFile,
    Source,
    VirtualRegister,
    file_of,
)
from backend.isa.regions import strided_region
from backend.isa.sending import send_form
from backend.isa.targets import Target
from backend.isa.types import Type

_FILL_CHANNELS = 16  # as in Intel's compiler, whatever the size
_NO_REPLY = Destination(NULL, Type.UD)
_WHY_SETUP = "a spill names the scratch surface in a0.2, and adds its own offset to a fixed address"


class Scratch(Protocol):
    """`data` is the first dword of some whole registers, and `slot` their offset in scratch."""

    header_bytes: int  # the room that a spill needs before its data
    own_registers: tuple[VirtualRegister, ...]  # which must never be spilled

    def set_up(self, code: Code) -> Code:
        """With what must run once, before any message."""

    def select(self, origin: Origin) -> list[Instruction]:
        """What must come before each run of messages."""

    def fill(
        self, data: Destination, size: int, slot: int, origin: Origin
    ) -> list[Instruction]: ...

    def spill(self, data: Source, size: int, slot: int, origin: Origin) -> list[Instruction]: ...


def scratch_of(header: VirtualRegister, code: Code, target: Target) -> Scratch:
    if target.has_data_ports:
        return _ScratchBlocks(header, target)
    return _ScratchSurface(header, code, target)


def writes_a0(item: Instruction | Label) -> bool:
    return isinstance(item, Instruction) and bool(
        item.dst and file_of(item.dst) is RegisterFile.ADDRESS
    )


def _unmasked(
    opcode: Opcode, size: int, dst: Destination, *sources: Source | Immediate, origin: Origin
) -> Instruction:
    own = replace(origin)  # each instruction has an identity of its own
    return Instruction(opcode, size, dst, sources, no_mask=True, origin=own)


def _send(
    target: Target, message: Message, size: int, dst: Destination, *payloads: Source, origin: Origin
) -> Instruction:
    descriptors = target.messages.encode(message)
    if not target.has_split_send:
        descriptors = in_one_payload(descriptors)
    opcode, sources = send_form(target, payloads)
    return replace(_unmasked(opcode, size, dst, *sources, origin=origin), descriptors=descriptors)


class _ScratchBlocks:
    """The data port's scratch messages. Their header is r0, and their descriptor has the slot."""

    own_registers: tuple[VirtualRegister, ...] = ()

    def __init__(self, header: VirtualRegister, target: Target) -> None:
        self._header = Source(header, Type.UD)
        self._target = target
        self.header_bytes = 0 if target.has_split_send else target.grf_bytes

    def set_up(self, code: Code) -> Code:
        return code

    def select(self, origin: Origin) -> list[Instruction]:
        return []

    def fill(self, data: Destination, size: int, slot: int, origin: Origin) -> list[Instruction]:
        message = Message(Kind.SCRATCH_READ, element_size=size, scratch_offset=slot)
        return [_send(self._target, message, _FILL_CHANNELS, data, self._header, origin=origin)]

    def spill(self, data: Source, size: int, slot: int, origin: Origin) -> list[Instruction]:
        """With one payload, r0 is copied over the register before the data, which is done with."""
        target = self._target
        message = Message(Kind.SCRATCH_WRITE, element_size=size, scratch_offset=slot)
        lanes = size // 4
        if target.has_split_send:
            return [_send(target, message, lanes, _NO_REPLY, self._header, data, origin=origin)]
        dwords = target.grf_bytes // 4
        payload = replace(data, subregister=data.subregister - dwords)
        front = Destination(payload.register, Type.UD, payload.subregister)
        header = replace(self._header, region=strided_region(Type.UD, 1, dwords, target))
        return [
            _unmasked(Opcode.MOV, dwords, front, header, origin=origin),
            _send(target, message, lanes, _NO_REPLY, payload, origin=origin),
        ]


class _ScratchSurface:
    """Xe2's block messages. The address is the middle of scratch, and each adds a signed offset."""

    header_bytes = 0

    def __init__(self, header: VirtualRegister, code: Code, target: Target) -> None:
        self._header = header
        self._target = target
        self._shares_a0 = any(map(writes_a0, code))
        register = VirtualRegister("scratch", target.grf_bytes, target.grf_bytes)
        self.own_registers: tuple[VirtualRegister, ...] = (register,)
        self._address = Source(register, Type.UD)
        self._surface = Source(register, Type.UD, 1)

    def set_up(self, code: Code) -> Code:
        """It follows the first write of cr0, with which a kernel's own code starts."""
        target = self._target
        start = next(
            each
            for each in instructions_of(code)
            if each.dst and file_of(each.dst) is RegisterFile.CONTROL
        )
        origin = Origin("set_up_scratch", location=start.origin.location, reason=_WHY_SETUP)
        middle = Immediate(HELD_OFFSET_REACH, Type.UD)
        slot = Source(self._header, Type.UD, target.thread_slot_dword)
        mask = Immediate(target.scratch_base_mask, Type.UD)
        setup = [
            _unmasked(Opcode.MOV, 1, _written(self._address), middle, origin=origin),
            _unmasked(Opcode.AND, 1, _written(self._surface), slot, mask, origin=origin),
        ]
        if not self._shares_a0:
            setup.append(self._load_a0(origin))
        after = code.index(start) + 1
        return (*code[:after], *setup, *code[after:])

    def select(self, origin: Origin) -> list[Instruction]:
        return [self._load_a0(origin)] if self._shares_a0 else []

    def _load_a0(self, origin: Origin) -> Instruction:
        shift = Immediate(SCRATCH_SURFACE_SHIFT, Type.UD)
        return _unmasked(Opcode.SHR, 1, _written(HELD_SURFACE), self._surface, shift, origin=origin)

    def fill(self, data: Destination, size: int, slot: int, origin: Origin) -> list[Instruction]:
        message = _block(Kind.LSC_BLOCK_LOAD, size, slot)
        return [_send(self._target, message, 1, data, self._address, origin=origin)]

    def spill(self, data: Source, size: int, slot: int, origin: Origin) -> list[Instruction]:
        message = _block(Kind.LSC_BLOCK_STORE, size, slot)
        return [_send(self._target, message, 1, _NO_REPLY, self._address, data, origin=origin)]


def _block(kind: Kind, size: int, slot: int) -> Message:
    return Message(kind, SCRATCH_INDEX, element_size=size, displacement=slot - HELD_OFFSET_REACH)


def _written(source: Source) -> Destination:
    return Destination(source.register, source.type, source.subregister)
