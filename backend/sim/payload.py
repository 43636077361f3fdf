"""What each thread starts with: r0, its local ids and the cross-thread data.

From Xe-HPG on, the kernel loads most of that itself, from the *indirect data* in memory.
"""

import math
import struct
from functools import cache, lru_cache
from itertools import dropwhile

import numpy as np

from backend.abi.interface import CROSS_THREAD_UNIT, KernelInterface
from backend.abi.launch import KernelLaunch, Triple
from backend.base.errors import UnsupportedError
from backend.isa.executable import Executable
from backend.isa.image_messages import SAMPLER_STATES_DWORD, SAMPLER_STATES_MASK
from backend.isa.instruction import instructions_of
from backend.isa.messages import SCRATCH_INDEX, SCRATCH_SURFACE_SHIFT, STATELESS_INDEXES, Message
from backend.isa.opcodes import Form
from backend.isa.targets import Target
from backend.sim.dispatch import Range, Thread, surface_handle
from backend.sim.layout import GARBAGE

# In the order in which the driver tries them.
_WALK_ORDERS: tuple[Triple, ...] = (
    (0, 1, 2),
    (0, 2, 1),
    (1, 0, 2),
    (2, 0, 1),
    (1, 2, 0),
    (2, 1, 0),
)
_INDIRECT_START = 0x40  # not 0, so that code cannot ignore r0.0 and get away with it
_INDIRECT_START_MASK = 0xFFFF_FFC0
_SPARE_BYTES = 512  # after the indirect data, which a prologue loads in whole blocks
_THREAD_COUNT_BYTE = 11  # of r0


def garbage(size: int) -> bytearray:
    return bytearray(struct.pack("<I", GARBAGE) * (size // 4 + 1))[:size]


def _padded(data: bytes, unit: int) -> bytes:
    missing = -len(data) % unit
    return data + garbage(len(data) + missing)[len(data) :] if missing else data


def refuse_implicit_arguments(executable: Executable) -> None:
    """For stack calls, the driver puts the launch's sizes and ids before the indirect data.

    We do not, so a function that asks for them would read other bytes. The prologue has no branch,
    and nothing else has a reason to read the indirect data.
    """
    interface = executable.interface
    if interface is None or not executable.target.loads_own_payload:
        return
    flags = {key for key, value in interface.environment if value == "true"}
    is_needed = "require_iab" in flags
    if "has_stack_calls" in flags:
        instructions = instructions_of(executable.code)
        body = dropwhile(lambda each: each.opcode.form is not Form.BRANCH, instructions)
        is_needed = any(each.message and _reads_indirect_data(each.message) for each in body)
    if is_needed:
        reason = "it reads its ids or sizes from the driver's implicit arguments"
        advice = "Let Intel's compiler inline its functions: build it without -cl-opt-disable."
        raise UnsupportedError(f"cannot simulate {interface.name}: {reason}", detail=advice)


def _reads_indirect_data(message: Message) -> bool:
    return message.kind.reads and not message.kind.is_a64 and message.surface in STATELESS_INDEXES


def hardware_walk_order(interface: KernelInterface, local_size: Triple) -> Triple | None:
    """The order in which the hardware can make the local ids, or None if the driver must.

    It counts by bit fields, so each size but the last must be a power of two.
    """
    counted = interface.local_id_count - 1 if interface.has_local_ids else 0
    for order in [interface.walk_order] if interface.walk_order else _WALK_ORDERS:
        if all(local_size[axis].bit_count() == 1 for axis in order[:counted]):
            return order
    return None


class Payloads:
    def __init__(
        self,
        target: Target,
        interface: KernelInterface,
        launch: KernelLaunch,
        size: Triple,
        cross_thread: bytes,
        earlier_bytes: int = 0,
    ) -> None:
        """For the groups of that size. Their indirect data follows so many bytes for others."""
        self._start = earlier_bytes + _INDIRECT_START
        self._target = target
        self._interface = interface
        self._item_count = math.prod(size)
        self._thread_count = -(-self._item_count // interface.simd)
        self._cross_thread = cross_thread
        order = None
        if target.loads_own_payload:
            order = hardware_walk_order(interface, size)
        self._loads_ids = target.loads_own_payload and order is None
        self._entry = 0 if self._loads_ids else interface.skip_offset
        sizes = launch.group_count, size, launch.offset
        order = order or interface.walk_order or _WALK_ORDERS[0]
        self.range = Range(launch.dimensions, *sizes, interface.simd, order)
        dimensions = target.local_id_count(interface)
        self._ids = _local_ids(size, interface.simd, order, dimensions, target.grf_bytes)

    def threads(self) -> list[Thread]:
        target = self._target
        simd = self._interface.simd
        ids = [b""] * self._thread_count if self._loads_ids else self._ids
        shared = self._shared_part(target.grf_bytes + len(ids[0]))
        threads = []
        for index, own_ids in enumerate(ids):
            payload = self._header(index) + own_ids + shared
            mask = (1 << min(self._item_count - index * simd, simd)) - 1
            loaded = self._loaded(index) if target.loads_own_payload else b""
            threads.append(Thread(payload, mask, _place(target, index), self._entry, loaded))
        return threads

    def _shared_part(self, start: int) -> bytes:
        """What all threads have from that byte on, which starts a register."""
        target = self._target
        if target.loads_own_payload:
            data = self._cross_thread[: self._interface.inline_data]
        else:
            gap = target.cross_thread_address(self._interface, 0) - start
            data = bytes(garbage(gap)) + self._cross_thread
        return _padded(data, target.grf_bytes)

    def _loaded(self, index: int) -> bytes:
        inline = self._interface.inline_data
        arrived = self._header(index) + self._ids[index] + self._cross_thread[:inline]
        return _padded(arrived, self._target.grf_bytes) + self._cross_thread[inline:]

    def indirect_data(self) -> bytes:
        """The cross-thread data that is not inline, then each thread's ids if it loads them."""
        shared = _padded(self._cross_thread, CROSS_THREAD_UNIT)[self._interface.inline_data :]
        ids = self._ids if self._loads_ids else ()
        data = b"".join([garbage(_INDIRECT_START), shared, *ids, garbage(_SPARE_BYTES)])
        return _padded(data, _INDIRECT_START)

    def _header(self, index: int) -> bytes:
        scratch_memory = self._interface.scratch_memory
        return _header(self._target, scratch_memory, self._start, index, self._thread_count)


# A program launches the same sizes again and again, and these were half the cost of a small launch.


@lru_cache(maxsize=4096)
def _header(target: Target, scratch_memory: int, start: int, index: int, count: int) -> bytes:
    """r0 of one thread of so many. `start` is that of the indirect data."""
    header = garbage(target.grf_bytes)
    dwords = np.frombuffer(header, np.uint32)
    dwords[target.barrier_id_dword] &= target.barrier_id_mask
    dwords[SAMPLER_STATES_DWORD] &= ~SAMPLER_STATES_MASK  # the states start at offset 0
    if target.has_scratch_surface:
        slot = surface_handle(SCRATCH_INDEX) << SCRATCH_SURFACE_SHIFT
    else:
        slot_bits = ~target.scratch_base_mask & 0xFFFF_FFFF
        scratch = 1 << max(scratch_memory - 1, slot_bits).bit_length()
        slot = (index + 1) * scratch | index
    dwords[target.thread_slot_dword] = slot
    if target.loads_own_payload:
        dwords[0] = GARBAGE & ~_INDIRECT_START_MASK | start
        header[4 * target.thread_index_dword] = index
        header[_THREAD_COUNT_BYTE] = count
    return bytes(header)


@lru_cache(maxsize=256)
def _local_ids(
    size: Triple, simd: int, order: Triple, dimensions: int, grf_bytes: int
) -> tuple[bytes, ...]:
    """By thread. Each dimension starts a register."""
    items = np.arange(-(-math.prod(size) // simd) * simd)
    group = Range(3, (1, 1, 1), size, (0, 0, 0), simd, order)
    ids = np.array(group.local_id(items), np.uint16)[:dimensions]
    return tuple(
        b"".join(_padded(row.tobytes(), grf_bytes) for row in ids[:, first : first + simd])
        for first in range(0, len(items), simd)
    )


@cache
def _place(target: Target, index: int) -> int:
    return sum((index >> n & 1) << bit for n, bit in enumerate(target.thread_place_bits))
