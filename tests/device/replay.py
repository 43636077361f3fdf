"""Runs the simulator on what the driver really dispatched: its code, payload, surfaces and memory.

Only r0 is made up here, since the hardware makes it. The kernel's interface serves to find the
results afterwards, and plays no part in the run.
"""

import struct
from typing import NamedTuple

import numpy as np

from backend.abi.interface import AddressPart, PayloadKind, Segment
from backend.abi.printf import BUFFER_BYTES as PRINTF_BUFFER_BYTES
from backend.encode.decoder import decode
from backend.encode.encoder import encode
from backend.isa.executable import Executable
from backend.isa.targets import GEN9
from backend.sim.dispatch import ArrayInfo, Dispatch, Memory, Range, Surface, Thread
from backend.sim.layout import GARBAGE
from backend.sim.payload import garbage
from backend.sim.run import Outcome, run_dispatch


class Replay(NamedTuple):
    outcome: Outcome
    buffers: dict  # the bytes of each buffer that the kernel can reach, by parameter


class _AddressSpace:
    def __init__(self, memory):
        self.regions = [
            Memory(ArrayInfo("mapped memory", len(data)), np.frombuffer(data, np.uint8), address)
            for address, data in memory.mapped()
        ]

    def part(self, name, address, size):
        """It shares its bytes with the region that holds it."""
        (region,) = (each for each in self.regions if 0 <= address - each.address < each.data.size)
        data = region.data[address - region.address :][:size]
        assert data.size == size
        return Memory(ArrayInfo(name, size), data, address)


def replay(captured, executable, sizes):
    """`sizes` holds the bytes of each buffer argument, by parameter."""
    interface, encoded = executable.interface, encode(executable.code, GEN9)
    space, code = _AddressSpace(captured.memory), captured.code(len(encoded.data))
    bound = {
        index: space.part(f"surface {index}", *place)
        for index in range(captured.surface_count)
        if (place := captured.surface(index))
    }
    addresses = {
        (field.kind, field.parameter): int.from_bytes(data, "little")
        for field in interface.payload
        if (data := captured.cross_thread_data[field.offset :][: field.size])
    }
    printf = addresses.get((PayloadKind.PRINTF_BUFFER, None))
    strings = _host_strings(executable, encoded, code)
    dispatch = Dispatch(
        executable.target,
        threads=[_thread(captured, index) for index in range(captured.threads)],
        range=Range(3, captured.group_count, (captured.items, 1, 1), (0, 0, 0), captured.simd),
        memories=[*space.regions, *bound.values()],
        surfaces={index: Surface(memory.array, memory) for index, memory in bound.items()},
        local_memory=captured.local_memory,
        scratch_memory=captured.scratch_memory,
        printf_buffer=printf and space.part("printf", printf, PRINTF_BUFFER_BYTES),
        segment_addresses=strings,
    )
    segments = {segment: executable.segments[segment] for segment in strings}
    outcome = run_dispatch(
        Executable(decode(code, target=GEN9), None, segments, target=GEN9), dispatch
    )
    for binding in interface.bindings:
        if binding.index in bound:
            addresses[PayloadKind.BUFFER_ADDRESS, binding.parameter] = bound[binding.index].address
    buffers = {
        index: space.part("", addresses[PayloadKind.BUFFER_ADDRESS, index], size).data
        for index, size in sizes.items()
    }
    return Replay(outcome, buffers)


def _thread(captured, index):
    """The group takes the last thread slots, whose private memory lies at the very end."""
    slot, header = captured.thread_slots - 1 - index, garbage(32)
    struct.pack_into("<I", header, 4 * GEN9.barrier_id_dword, GARBAGE & GEN9.barrier_id_mask)
    struct.pack_into(
        "<I", header, 4 * GEN9.thread_slot_dword, slot * captured.scratch_memory | slot
    )
    payload = bytes(header) + captured.per_thread_data(index) + captured.cross_thread_data
    return Thread(payload, captured.mask(index))


def _host_strings(executable, encoded, code):
    """The driver keeps printf's strings to itself. A relocated immediate tells where."""
    halves = {}
    for offset, relocation in encoded.relocations:
        if relocation.segment is Segment.STRINGS:
            value = int.from_bytes(code[offset : offset + relocation.size], "little")
            value <<= 32 * (relocation.part is AddressPart.HIGH)
            halves[relocation.addend] = halves.get(relocation.addend, 0) | value
    starts = {address - addend for addend, address in halves.items()}
    assert len(starts) == (Segment.STRINGS in executable.segments)
    return {Segment.STRINGS: starts.pop()} if starts else {}
