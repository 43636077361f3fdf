"""Where a thread's registers lie within its state."""

from collections.abc import Sequence
from typing import NamedTuple

from backend.base.errors import UnsupportedError
from backend.isa.instruction import Instruction
from backend.isa.operands import Flag, Immediate, Register, RegisterFile, Source
from backend.isa.regions import base_address, extent
from backend.isa.targets import Target
from backend.sim.layout import ADDRESS_WORDS, CHANNELS, LANES, LINE, THREAD, offset_of
from backend.sim.observer_layout import MAX_ITEMS

MAX_REGISTERS = 1 << 18  # and as many flags; only code before allocation has more than the hardware
TEMPORARY_BYTES = 32 << 10
FLAG_BYTES = 4
SLOT_BYTES = 8 * CHANNELS  # of a value that the bounds checks keep

_LONGEST_OPERAND = 32  # registers. A longer one is refused if it passes the end of the file
_WIDEST_VECTOR = 256  # a micro-op loads and stores all its lanes, whichever are enabled

ALWAYS = offset_of(THREAD, "always")
ADDRESS = offset_of(THREAD, "address")
DISPATCH_MASK = offset_of(THREAD, "status") + 8  # sr0.2
WIDE_ACCUMULATOR = offset_of(THREAD, "accumulator")


class RegisterSpan(NamedTuple):
    place: int
    size: int
    readable: bool = True
    writable: bool = True


def _field(name: str, *, readable: bool = True, writable: bool = True) -> RegisterSpan:
    return RegisterSpan(offset_of(THREAD, name), THREAD[name].itemsize, readable, writable)


ARCHITECTURE_REGISTERS = {
    Register(RegisterFile.ADDRESS): _field("address"),
    Register(RegisterFile.CONTROL): _field("control"),
    Register(RegisterFile.NOTIFICATION): _field("notifications"),
    Register(RegisterFile.CHANNEL_ENABLE): _field("mask", writable=False)._replace(size=4),
    Register(RegisterFile.STATE): _field("status", writable=False),
    Register(RegisterFile.MESSAGE): _field("subslice", writable=False),
    Register(RegisterFile.TIMESTAMP): _field("timestamp", readable=False),  # there is no clock
}


def _aligned(size: int) -> int:
    return size + -size % LINE


def _require_support(target: Target) -> None:
    """All that the core fixes. It gets every other fact of a target as data."""
    for what, needed, most in (
        ("lanes in a thread", target.channel_count, CHANNELS),
        ("words in a0", target.address_words, ADDRESS_WORDS),
        ("bytes in a register", target.grf_bytes, 4 * LANES),  # one micro-op copies a register
        ("work-items in a group", target.max_work_group_size, MAX_ITEMS),
    ):
        if needed > most:
            limit = f"the simulator takes at most {most}"
            raise UnsupportedError(f"{target.name} has up to {needed} {what}; {limit}")


class ThreadLayout:
    """The THREAD record, accumulators, flags, registers, parked channels, slots and temporaries."""

    def __init__(
        self, target: Target, instructions: Sequence[Instruction], slot_count: int
    ) -> None:
        _require_support(target)
        self.target = target
        self.flag_count, self.register_bytes = _demands(target, instructions)
        if max(self.flag_count, self.register_bytes // target.grf_bytes) > MAX_REGISTERS:
            raise UnsupportedError(f"the code passes the limit of {MAX_REGISTERS} registers")
        self.accumulators = _aligned(THREAD.itemsize)
        plain = target.accumulator_count if target.has_plain_accumulators else 0
        self.flags = self.accumulators + plain * target.grf_bytes
        self.registers = _aligned(self.flags + FLAG_BYTES * self.flag_count)
        self.parked = _aligned(self.registers + self.register_bytes)
        self.slots = _aligned(self.parked + 4 * (len(instructions) + 2))
        self.temporaries = self.slots + slot_count * SLOT_BYTES
        # An odd number of lines keeps the threads' registers in different sets of the cache.
        self.size = self.temporaries + TEMPORARY_BYTES + _WIDEST_VECTOR | LINE

    def span(self, register: Register) -> RegisterSpan | None:
        """From the register's start to the end of its file; None if it is not simulated."""
        if register.file is RegisterFile.GRF:
            start = register.number * self.target.grf_bytes
            return RegisterSpan(self.registers + start, self.register_bytes - start)
        if register.file is RegisterFile.ACCUMULATOR:
            place = self.accumulators + register.number * self.target.grf_bytes
            return RegisterSpan(place, self.flags - place) if place < self.flags else None
        if register.file is RegisterFile.FLAG and register.number < self.flag_count:
            return RegisterSpan(self.flags + register.number * FLAG_BYTES, FLAG_BYTES)
        return ARCHITECTURE_REGISTERS.get(register)


def _demands(target: Target, instructions: Sequence[Instruction]) -> tuple[int, int]:
    """The flag registers and the bytes of general registers that it takes to run the code."""
    flags = target.flag_subregisters // 2
    size = target.grf_file_bytes
    longest = _LONGEST_OPERAND * target.grf_bytes
    for instruction in instructions:
        descriptors = instruction.descriptors
        if isinstance(instruction.flag, Flag):
            flags = max(flags, instruction.flag.number + 1)
        for name, operand in instruction.operands():
            if isinstance(operand, Immediate) or not isinstance(operand.register, Register):
                continue
            if base := base_address(operand, target):
                if base + operand.subregister * operand.type.size + longest <= size:
                    continue
                size = max(size, base + extent(instruction, name, operand, target).stop)
                if descriptors and isinstance(descriptors.main, Source):
                    size = max(size, base + target.max_response_length * target.grf_bytes)
            elif operand.register.file is RegisterFile.FLAG:
                flags = max(flags, operand.register.number + 1)
    return flags, size + -size % target.grf_bytes
