"""The commands that start a kernel: GPGPU_WALKER up to Xe-LP, and COMPUTE_WALKER from Xe-HPG."""

import math
from dataclasses import dataclass

import numpy as np

ADDRESS_MASK = (1 << 48) - 1
LOAD_REGISTER = 0x1100
BASE_ADDRESSES = 0x6101
_VFE_STATE = 0x7000
_DESCRIPTOR_LOAD = 0x7002
_CFE_STATE = 0x7200

# The dwords of BASE_ADDRESSES
_GENERAL = 1
_SURFACE = 4
_DYNAMIC = 6
_INDIRECT = 8
_INSTRUCTION = 10

_NULL_SURFACE = 7
_SCRATCH_SURFACE = 6
_GRF_BYTES = 32
_WALK_ORDERS = ((0, 1, 2), (0, 2, 1), (1, 0, 2), (2, 0, 1), (1, 2, 0), (2, 1, 0))


def address_in(dwords, index):
    return (dwords[index] | dwords[index + 1] << 32) & ADDRESS_MASK


def bits(dword, high, low):
    return dword >> low & (1 << high - low + 1) - 1


@dataclass
class State:
    """What the commands before a walker have set up."""

    memory: object
    commands: dict  # the last of each kind
    bases: dict

    def surface_state(self, offset):
        return self.memory.dwords(self.bases[_SURFACE] + offset, 16)


class _Walker:
    """Both kinds give `descriptor`, `group_count`, `threads`, `right_mask` and `payload`."""

    def __init__(self, state, dwords):
        self.state = state
        self.memory = state.memory
        self.dwords = dwords
        self.simd = 8 << bits(dwords[4], 31, 30)

    def mask(self, thread):
        whole = (1 << self.simd) - 1
        return whole & self.right_mask if thread == self.threads - 1 else whole

    @property
    def items(self):
        return sum(self.mask(thread).bit_count() for thread in range(self.threads))

    def register(self, address):
        """What the driver last loaded into that register of the GPU."""
        return self.state.commands[LOAD_REGISTER, address][2]

    def code(self, size, before=0):
        """From `before` bytes ahead of where the threads start."""
        start = self.state.bases[_INSTRUCTION] + self.descriptor[0]
        return self.memory.read(start - before, size)

    def sampler_state(self, index):
        table = self.state.bases[_DYNAMIC] + (self.descriptor[3] & -32)
        return self.memory.dwords(table + 16 * index, 4)

    def surface_state(self, index):
        """The dwords that describe a binding table entry; None for a null pointer."""
        table = self.state.bases[_SURFACE] + (self.descriptor[4] & 0xFFE0)
        (offset,) = self.memory.dwords(table + 4 * index, 1)
        state = self.state.surface_state(offset)
        return None if state[0] >> 29 == _NULL_SURFACE else state

    def surface(self, index):
        """The address and the size of a binding table entry's buffer; None for a null pointer."""
        if (state := self.surface_state(index)) is None:
            return None
        last = state[2] & 0x7F | bits(state[2], 29, 16) << 7 | state[3] >> 21 << 21
        return address_in(state, 8), last + 1


def _local_memory(dword):
    code = bits(dword, 20, 16)
    return code and 512 << code


class GpgpuWalker(_Walker):
    """The hardware copies each thread's whole payload from memory."""

    makes_ids = False

    def __init__(self, state, dwords):
        super().__init__(state, dwords)
        first = state.bases[_DYNAMIC] + state.commands[_DESCRIPTOR_LOAD][3]
        self.descriptor = self.memory.dwords(first + 32 * (dwords[1] & 63), 8)
        self.group_count = dwords[7], dwords[10], dwords[12]
        self.right_mask = dwords[13]
        self.threads = bits(self.descriptor[6], 9, 0)
        self.has_barrier = bool(bits(self.descriptor[6], 21, 21))
        self.local_memory = _local_memory(self.descriptor[6])
        engine = state.commands[_VFE_STATE]
        self.thread_slots = (engine[3] >> 16) + 1
        self.scratch_memory = 1024 << (engine[1] & 15) if address_in(engine, 1) >> 10 else 0
        self._start = state.bases[_INDIRECT] + dwords[3]
        size = _GRF_BYTES * (self.descriptor[7] & 0xFF)
        self.cross_thread_data = self.memory.read(self._start, size)

    def per_thread_data(self, thread):
        size = _GRF_BYTES * (self.descriptor[5] >> 16)
        start = self._start + len(self.cross_thread_data) + thread * size
        return self.memory.read(start, size)

    def payload(self, thread):
        """What follows r0."""
        return self.per_thread_data(thread) + self.cross_thread_data


class ComputeWalker(_Walker):
    """The hardware gives at most the ids and the inline data. The kernel loads the rest."""

    def __init__(self, state, dwords):
        super().__init__(state, dwords)
        self.descriptor = dwords[18:26]
        self.group_count = dwords[7:10]
        self.right_mask = dwords[5]
        self.threads = bits(self.descriptor[5], 9, 0)
        self.has_barrier = bool(bits(self.descriptor[5], 30, 28))
        self.local_memory = _local_memory(self.descriptor[5])
        self.makes_ids = bool(bits(dwords[4], 29, 29))
        self.walk_order = _WALK_ORDERS[bits(dwords[4], 24, 22)]
        self.indirect_address = state.bases[_GENERAL] + dwords[3]
        has_inline_data = bits(dwords[4], 25, 25)
        self._inline_data = np.array(dwords[31:39] * has_inline_data, np.uint32).tobytes()
        indirect = self.memory.read(self.indirect_address, bits(dwords[2], 16, 0))
        self.cross_thread_data = self._inline_data + indirect  # and the ids that follow it

    @property
    def scratch_memory(self):
        offset = bits(self.state.commands[_CFE_STATE][1], 31, 10) << 6
        surface = self.state.surface_state(offset)
        is_there = offset and surface[0] >> 29 == _SCRATCH_SURFACE
        return bits(surface[3], 17, 0) + 1 if is_there else 0

    def payload(self, thread):
        """What follows r0."""
        return (self._local_ids(thread) if self.makes_ids else b"") + self._inline_data

    def _local_ids(self, thread):
        sizes = [bits(self.dwords[6], low + 9, low) + 1 for low in (0, 10, 20)]
        items = np.arange(self.simd) + thread * self.simd
        rows = []
        for axis in range(3):
            earlier = self.walk_order[: self.walk_order.index(axis)]
            ids = items // math.prod(sizes[each] for each in earlier) % sizes[axis]
            if bits(self.dwords[4], 26 + axis, 26 + axis):
                rows.append(ids.astype(np.uint16).tobytes().ljust(_GRF_BYTES, b"\xa5"))
        return b"".join(rows)


WALKERS = {0x7105: GpgpuWalker, 0x7208: ComputeWalker}
