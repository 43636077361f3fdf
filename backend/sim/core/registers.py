"""Operands that are no plain vector: any region, indirect addresses and flag reductions."""

from backend.sim.core.faults import note_fault
from backend.sim.core.raw import (
    Record,
    compiled,
    enabled_lanes,
    lowest_bit,
    read16,
    read32,
    read_sized,
    write32,
    write_sized,
)
from backend.sim.layout import GARBAGE, NO_REGION, Fault
from backend.sim.routines import Action


@compiled
def move_elements(machine: Record, state: int, step: Record) -> None:
    """Gathers into dst, or scatters from src0, the elements at the offsets in the table.

    If the operand is indirect, src1 is the place of its first address in a0, and the variant
    is log2 of the lanes that share an address.
    """
    size = step.element_size
    remaining = enabled_lanes(step, state)
    while remaining:
        lane = lowest_bit(remaining)
        remaining &= remaining - 1
        place = step.table[lane]
        if step.src1:
            address = read16(state + step.src1 + 2 * (lane >> step.variant)) + place
            if not 0 <= address <= machine.register_bytes - size:
                kind = Fault.WILD_REGISTER.value
                note_fault(machine, step, kind, NO_REGION, address, step.channel + lane)
                if step.routine == Action.GATHER:
                    write_sized(state + step.dst + lane * size, size, GARBAGE)
                continue
            place = machine.registers + address
        if step.routine == Action.GATHER:
            write_sized(state + step.dst + lane * size, size, read_sized(state + place, size))
        else:
            write_sized(state + place, size, read_sized(state + step.src0 + lane * size, size))


@compiled
def reduce_flag(state: int, step: Record) -> None:
    """Sets each group of `element_size` bits if all (variant 1) or any of them are set."""
    word = read32(state + step.src0)
    group = (1 << step.element_size) - 1
    result = 0
    while group & 0xFFFF_FFFF:
        if word & group == group if step.variant else word & group != 0:
            result |= group
        group <<= step.element_size
    write32(state + step.dst, result)
