"""Gives buffers and program data the addresses that A64 messages reach them by."""

import numpy as np
from numpy.typing import NDArray

from backend.abi.interface import AddressPart, Segment
from backend.base.errors import Error
from backend.isa.executable import Executable
from backend.sim.dispatch import Array, Memory, relocated

# Allocations lie so far apart that no 32-bit index leads from one into another. The low half of
# an address is not zero, so that code cannot mistake it for an offset and get away with it.
_SPACING = 1 << 36
_LOW_HALF = 0x1000_0000
_MAX_ALLOCATIONS = (1 << 47) // _SPACING - 1


class AddressSpace:
    """It starts with a fresh copy of the program's data."""

    def __init__(self, executable: Executable) -> None:
        self.memories: list[Memory] = []
        self._allocations = 0
        self.segment_addresses = {segment: self.reserve() for segment in executable.segments}
        self.segments = {
            segment: self._load(executable, segment) for segment in executable.segments
        }

    def reserve(self) -> int:
        self._allocations += 1
        if self._allocations > _MAX_ALLOCATIONS:
            raise Error(f"the launch has more than {_MAX_ALLOCATIONS} buffers")
        return self._allocations * _SPACING + _LOW_HALF

    def map(self, array: Array, data: NDArray[np.uint8]) -> Memory:
        for memory in self.memories:  # one array passed twice has one address
            if memory.data.__array_interface__ == data.__array_interface__:
                return memory
        self.memories.append(Memory(array, data, self.reserve()))
        return self.memories[-1]

    def _load(self, executable: Executable, segment: Segment) -> Memory:
        data = np.frombuffer(executable.segments[segment], np.uint8).copy()
        for pointer in executable.pointers:
            target = pointer.target
            if pointer.segment is segment and target.segment in self.segment_addresses:
                size = 8 if target.part is AddressPart.WHOLE else 4
                value = relocated(target, self.segment_addresses) % (1 << 8 * size)
                field = data[pointer.offset :][:size]
                field[:] = [*value.to_bytes(size, "little")[: field.size]]
        data.flags.writeable = segment is Segment.GLOBALS
        array = Array("global data" if segment is Segment.GLOBALS else "constant data", data.size)
        self.memories.append(Memory(array, data, self.segment_addresses[segment]))
        return self.memories[-1]
