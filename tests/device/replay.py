"""Runs the simulator on what the driver really dispatched: its code, payload, surfaces and memory.

Only r0, sr0 and the ids that a walker counts are made up here, since the hardware makes them. The
kernel's interface says which surfaces to look up and where the results are, and nothing else.
"""

from typing import NamedTuple

import numpy as np

from backend.abi.interface import AddressPart, PayloadKind, Segment
from backend.abi.printf import BUFFER_BYTES as PRINTF_BUFFER_BYTES
from backend.encode.decoder import decode
from backend.encode.encoder import encode
from backend.isa.executable import Executable
from backend.isa.messages import SCRATCH_INDEX, STATELESS_INDEXES
from backend.sim.dispatch import ArrayInfo, Dispatch, Memory, Range, Surface, Thread, surface_handle
from backend.sim.layout import GARBAGE
from backend.sim.payload import garbage
from backend.sim.run import Outcome, run_dispatch

_PAGE = 4096


class Replay(NamedTuple):
    outcome: Outcome
    buffers: dict  # the bytes of each buffer that the kernel can reach, by parameter


class _AddressSpace:
    def __init__(self, memory):
        self.regions = [
            Memory(ArrayInfo("mapped memory", len(data)), np.frombuffer(data, np.uint8), address)
            for address, data in memory.mapped()
        ]

    def part(self, name, address, size=None):
        """It shares its bytes with the region that holds it. With no size, it is the rest of it."""
        (region,) = (each for each in self.regions if 0 <= address - each.address < each.data.size)
        data = region.data[address - region.address :][:size]
        assert size in (None, data.size)
        return Memory(ArrayInfo(name, data.size), data, address)


def replay(captured, executable, sizes):
    """`sizes` holds the bytes of each buffer argument, by parameter."""
    target = executable.target
    interface = executable.interface
    encoded = encode(executable.code, target)
    entry = interface.skip_offset if captured.makes_ids else 0
    code = captured.code(len(encoded.data), before=entry)
    space = _AddressSpace(captured.memory)
    indexes = [each.index for each in interface.bindings]
    indexes += [each.binding for each in interface.payload if each.binding is not None]
    bound = {
        index: space.part(f"surface {index}", *place)
        for index in indexes
        if (place := captured.surface(index))
    }
    if target.loads_own_payload:
        indirect = space.part("the indirect data", captured.indirect_address & -_PAGE)
        bound |= dict.fromkeys(STATELESS_INDEXES, indirect)
    addresses = {
        (field.kind, field.parameter): int.from_bytes(data, "little")
        for field in interface.payload
        if (data := captured.cross_thread_data[field.offset :][: field.size])
    }
    printf = addresses.get((PayloadKind.PRINTF_BUFFER, None))
    strings = _host_strings(executable, encoded, code)
    dispatch = Dispatch(
        target,
        threads=[_thread(captured, target, index, entry) for index in range(captured.threads)],
        range=Range(3, captured.group_count, (captured.items, 1, 1), (0, 0, 0), captured.simd),
        memories=[*space.regions, *dict.fromkeys(bound.values())],
        surfaces={index: Surface(memory.array, memory) for index, memory in bound.items()},
        local_memory=captured.local_memory,
        scratch_memory=captured.scratch_memory,
        printf_buffer=printf and space.part("printf", printf, PRINTF_BUFFER_BYTES),
        segment_addresses=strings,
    )
    segments = {segment: executable.segments[segment] for segment in strings}
    outcome = run_dispatch(
        Executable(decode(code, target=target), None, segments, target=target), dispatch
    )
    for binding in interface.bindings:
        if binding.index in bound:
            addresses[PayloadKind.BUFFER_ADDRESS, binding.parameter] = bound[binding.index].address
    buffers = {
        index: space.part("", addresses[PayloadKind.BUFFER_ADDRESS, index], size).data
        for index, size in sizes.items()
    }
    return Replay(outcome, buffers)


def _thread(captured, target, index, entry):
    header = garbage(target.grf_bytes)
    dwords = np.frombuffer(header, np.uint32)
    dwords[target.barrier_id_dword] = GARBAGE & target.barrier_id_mask
    place = 0
    if target.loads_own_payload:
        dwords[0] = captured.indirect_address % _PAGE | GARBAGE & 0x3F
        header[8] = index
        header[11] = captured.threads
        dwords[target.thread_slot_dword] = surface_handle(SCRATCH_INDEX) << 4
        place = sum((~index >> n & 1) << bit for n, bit in enumerate(target.thread_place_bits))
    else:
        slot = _slots(captured.thread_slots)[index]
        dwords[target.thread_slot_dword] = slot * captured.scratch_memory | slot
    return Thread(bytes(header) + captured.payload(index), captured.mask(index), place, entry)


def _slots(count):
    """First the last, whose private memory lies at the very end, and those one bit away from it."""
    last = count - 1
    near = (last ^ 1 << bit for bit in reversed(range(last.bit_length())) if last >> bit & 1)
    return [*dict.fromkeys([last, *near, *reversed(range(count))])]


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
