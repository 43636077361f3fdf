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
from backend.isa.image_messages import SAMPLER_STATES_DWORD, SAMPLER_STATES_MASK, sampler_in_state
from backend.isa.messages import SCRATCH_INDEX, STATELESS_INDEXES
from backend.sim.dispatch import ArrayInfo, Dispatch, Memory, Range, Surface, Thread, surface_handle
from backend.sim.layout import GARBAGE
from backend.sim.payload import garbage
from backend.sim.run import Outcome, run_dispatch
from tests.device.surfaces import is_image, read_image
from tests.device.walkers import address_in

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
    """`sizes` holds the bytes of each buffer and image, by parameter."""
    target = executable.target
    interface = executable.interface
    encoded = encode(executable.code, target)
    entry = interface.skip_offset if captured.makes_ids else 0
    code = captured.code(len(encoded.data), before=entry)
    space = _AddressSpace(captured.memory)
    indexes = [each.index for each in interface.bindings]
    indexes += [each.binding for each in interface.payload if each.binding is not None]
    bound = {
        index: _surface(captured, index, space, target)
        for index in indexes
        if captured.surface_state(index)
    }
    samplers = {
        each.index: sampler_in_state(captured.sampler_state(each.index))
        for each in interface.samplers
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
        samplers=samplers,
        may_load_borders=True,
    )
    segments = {segment: executable.segments[segment] for segment in strings}
    outcome = run_dispatch(
        Executable(decode(code, target=target), None, segments, target=target), dispatch
    )
    surfaces = {each.parameter: bound.get(each.index) for each in interface.bindings}

    def contents(index, size):
        if surface := surfaces.get(index):
            return surface.data[:size]
        return space.part("", addresses[PayloadKind.BUFFER_ADDRESS, index], size).data

    return Replay(outcome, {index: contents(index, size) for index, size in sizes.items()})


def _surface(captured, index, space, target):
    name = f"surface {index}"
    state = captured.surface_state(index)
    if not is_image(state):
        return space.part(name, *captured.surface(index))
    layout, texels = read_image(state, captured.memory, target)
    array = ArrayInfo(name, texels.size, layout.format.texel_bytes, image=layout)
    return Memory(array, texels, address_in(state, 8))


def _thread(captured, target, index, entry):
    header = garbage(target.grf_bytes)
    dwords = np.frombuffer(header, np.uint32)
    dwords[target.barrier_id_dword] = GARBAGE & target.barrier_id_mask
    dwords[SAMPLER_STATES_DWORD] &= ~SAMPLER_STATES_MASK & 0xFFFF_FFFF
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
