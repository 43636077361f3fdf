"""Loads, stores and atomics, on memory that is laid out as the simulator's."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from backend.diagnose.interpreter.lanes import Lanes, Mask, bits_dtype
from backend.diagnose.places import LOCAL_ADDRESS, RunPlaces
from backend.ir.instruction import Instruction
from backend.ir.opcodes import Opcode
from backend.isa.messages import AtomicOperation
from backend.sim.payload import garbage

_NOBODY = 0
_SEVERAL = -1
# Each gets the old value, then the instruction's data.
_ATOMICS: dict[AtomicOperation, Callable[..., int]] = {
    AtomicOperation.AND: lambda old, value: old & value,
    AtomicOperation.OR: lambda old, value: old | value,
    AtomicOperation.XOR: lambda old, value: old ^ value,
    AtomicOperation.EXCHANGE: lambda old, value: value,
    AtomicOperation.INCREMENT: lambda old: old + 1,
    AtomicOperation.DECREMENT: lambda old: old - 1,
    AtomicOperation.PREDECREMENT: lambda old: old - 1,
    AtomicOperation.ADD: lambda old, value: old + value,
    AtomicOperation.SUBTRACT: lambda old, value: old - value,
    AtomicOperation.REVERSE_SUBTRACT: lambda old, value: value - old,
    AtomicOperation.SIGNED_MAX: max,
    AtomicOperation.SIGNED_MIN: min,
    AtomicOperation.UNSIGNED_MAX: max,
    AtomicOperation.UNSIGNED_MIN: min,
    AtomicOperation.COMPARE_EXCHANGE: lambda old, wanted, new: new if old == wanted else old,
}
_SIGNED = (AtomicOperation.SIGNED_MAX, AtomicOperation.SIGNED_MIN)


class _SharingTracker:
    """Notices when two work-items touch one byte and either writes it, so order can matter."""

    def __init__(self, size: int) -> None:
        self._accessor = np.zeros(size, np.int64)
        self._is_written = np.zeros(size, np.bool_)

    def visit(self, offsets: Lanes, size: int, accessors: Lanes, writes: bool) -> bool:
        """Whether one of these bytes is now shared. Accessors are positive numbers."""
        places = offsets[:, None] + np.arange(size)
        current = accessors[:, None]
        earlier = self._accessor[places]
        self._accessor[places] = current
        several = (earlier != _NOBODY) & (earlier != current)
        several |= self._accessor[places] != current
        self._accessor[places[several]] = _SEVERAL
        if writes:
            self._is_written[places] = True
        return bool(self._is_written[places[several]].any())

    def forget(self, parts: Mask) -> None:
        """Cuts the memory into a part for each element of the mask, and clears the chosen parts."""
        if self._accessor.size:
            self._accessor.reshape(parts.size, -1)[parts] = _NOBODY
            self._is_written.reshape(parts.size, -1)[parts] = False


class BadAccess(Exception):
    def __init__(self, position: int, problem: str) -> None:
        self.position = position  # among the accesses
        self.problem = problem


@dataclass(slots=True)
class _Allocation:
    address: int
    size: int
    data: Lanes
    is_per_group: bool = False  # the data holds a copy for each group that is running
    sharing: _SharingTracker | None = None

    def elements(self, dtype: np.dtype[np.generic]) -> Lanes:
        """A view in which an element starts at every byte, so that offsets index it."""
        count = max(self.data.size - dtype.itemsize + 1, 0)
        return np.ndarray((count,), dtype, self.data, strides=(1,))


class InterpreterMemory:
    def __init__(self, places: RunPlaces, watches_sharing: bool) -> None:
        self._places = places
        self._watches = watches_sharing
        self.sharer: Instruction | None = None
        dispatch = places.dispatch
        self._lasting = [_Allocation(m.address, m.data.size, m.data) for m in dispatch.memories]
        for region, memory in zip(self._lasting, dispatch.memories, strict=True):
            if watches_sharing and memory is not dispatch.printf_buffer:
                region.sharing = _SharingTracker(region.size)

    def start_groups(self, count: int) -> None:
        def fresh(address: int, size: int) -> _Allocation:
            data = np.tile(np.frombuffer(garbage(size), "u1"), count)
            return _Allocation(address, size, data, is_per_group=True)

        dispatch = self._places.dispatch
        self._local = fresh(LOCAL_ADDRESS, dispatch.local_memory)
        self._local.sharing = _SharingTracker(self._local.data.size) if self._watches else None
        private = dispatch.private_memory.size if dispatch.private_memory else 0
        self._regions = [*self._lasting, self._local, fresh(dispatch.private_address, private)]

    def pass_barrier(self, groups: Mask) -> None:
        if self._local.sharing:
            self._local.sharing.forget(groups)

    def access(
        self, i: Instruction, addresses: Lanes, data: list[Lanes], groups: Lanes, accessors: Lanes
    ) -> list[Lanes]:
        """The arrays have an element for each lane that takes part, and those act in that order."""
        assert i.access
        dtype = bits_dtype(i.type.family)
        loads = i.opcode is Opcode.LOAD
        count = 1 if i.access.operation else len(i.dsts) or len(data)
        stride = dtype.itemsize * (self._places.simd if i.access.is_sub_group else 1)
        size = (count - 1) * stride + dtype.itemsize
        if i.access.aligned and (misaligned := addresses % dtype.itemsize != 0).any():
            raise self._refusal(i, addresses, int(misaligned.argmax()), "is not aligned")
        results = [np.zeros(addresses.size, dtype) for _ in i.dsts]
        remaining = np.ones(addresses.size, np.bool_)
        while remaining.any():
            region = self._region_of(i, addresses, int(remaining.argmax()), size)
            offsets = addresses - region.address
            inside = (offsets >= 0) & (offsets <= region.size - size)
            remaining &= ~inside
            offsets = (offsets + groups * region.size if region.is_per_group else offsets)[inside]
            run = dtype.itemsize if i.access.is_sub_group else size  # of a lane's adjacent bytes
            for start in range(0, size, max(run, stride)):
                if region.sharing and not self.sharer:
                    is_shared = region.sharing.visit(
                        offsets + start, run, accessors[inside], not loads
                    )
                    self.sharer = i if is_shared else None
            elements = region.elements(dtype)
            if i.access.operation:
                replies = _atomic(i.access.operation, elements, offsets, [d[inside] for d in data])
                for result in results:
                    result[inside] = replies
                continue
            for component in range(count):
                if loads:
                    results[component][inside] = elements[offsets + component * stride]
                else:
                    elements[offsets + component * stride] = data[component][inside]
        return results

    def visit(self, i: Instruction, address: int, offsets: Lanes, size: int, by: Lanes) -> None:
        """Notes an access that does not go through `access`, to the memory at that address."""
        sharing = next(each.sharing for each in self._lasting if each.address == address)
        if sharing and not self.sharer and sharing.visit(offsets, size, by, i.has_effect):
            self.sharer = i

    def _region_of(self, i: Instruction, addresses: Lanes, position: int, size: int) -> _Allocation:
        address = int(addresses[position])
        for region in self._regions:
            if 0 <= address - region.address <= region.size - size:
                if i.opcode is Opcode.LOAD or region.data.flags.writeable:
                    return region
                raise self._refusal(i, addresses, position, "is read-only")
        raise self._refusal(i, addresses, position, "is out of bounds")

    def _refusal(self, i: Instruction, addresses: Lanes, position: int, fault: str) -> BadAccess:
        verb = "reads" if i.opcode is Opcode.LOAD else "writes"
        place = self._places.describe(int(addresses[position]))
        return BadAccess(position, f"{verb} {place}, which {fault}")


def _atomic(operation: AtomicOperation, memory: Lanes, offsets: Lanes, data: list[Lanes]) -> Lanes:
    bits = memory.dtype
    update = _ATOMICS[operation]
    numbers = np.dtype(f"i{bits.itemsize}") if operation in _SIGNED else bits
    values = memory.view(numbers)
    low_bits = (1 << 8 * bits.itemsize) - 1
    replies = []
    operands = (each.view(numbers).tolist() for each in data)
    for offset, *rest in zip(offsets.tolist(), *operands, strict=True):
        old = values.item(offset)
        new = update(old, *rest) & low_bits
        memory[offset] = new
        replies.append(new if operation is AtomicOperation.PREDECREMENT else old & low_bits)
    return np.array(replies, bits)
