"""One run's memory and work-items, and the words for them.

Every way to reach a byte, by surface or by pointer, comes down to one address here. So accesses
can be compared across the pass that turns one way into the other.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from backend.abi.arguments import array_of
from backend.abi.copies import with_copied_buffers
from backend.abi.interface import Binding, KernelInterface, PayloadField, PayloadKind
from backend.abi.launch import KernelLaunch
from backend.ir.function import Function
from backend.ir.instruction import Access, Space
from backend.isa.executable import Executable
from backend.isa.messages import LOCAL_MEMORY_INDEX
from backend.sim.dispatch import Dispatch
from backend.sim.driver import kernel_dispatch
from backend.sim.layout import A64_MASK, OFFSET_MASK, SURFACE_COUNT

LOCAL_ADDRESS = 1 << 60  # beyond all that A64 can reach
_NEAR = 1 << 33  # an address that is further from a buffer is not described by it

Numbers = NDArray[Any]


class RunPlaces:
    """The memory of one run. Its buffers are copies, so the launch can be used again."""

    def __init__(self, executable: Executable, launch: KernelLaunch) -> None:
        assert executable.interface
        self.simd = executable.interface.simd
        self.segments = executable.segments
        self.launch = with_copied_buffers(launch)
        self.dispatch: Dispatch = kernel_dispatch(executable, self.launch)
        self.buffers = {
            index: array.reshape(-1, order="A")
            for index, array in enumerate(map(array_of, self.launch.arguments))
            if array is not None
        }
        by_host = {each.data.ctypes.data: each.address for each in self.dispatch.memories}
        self.buffer_addresses = {n: by_host[each.ctypes.data] for n, each in self.buffers.items()}
        self._surface_addresses = np.zeros(SURFACE_COUNT, np.int64)
        self._surface_addresses[LOCAL_MEMORY_INDEX] = LOCAL_ADDRESS
        for index, surface in self.dispatch.surfaces.items():
            self._surface_addresses[index] = surface.memory.address if surface.memory else 0
        self.thread_slots = np.array(self.dispatch.thread_slots())

    def address_in(self, surface: Numbers | int | None, numbers: Numbers) -> Numbers:
        """The addresses of offsets into a surface, or of pointers if there is no surface."""
        if surface is None:
            return numbers.astype(np.int64) & A64_MASK
        start: Numbers = self._surface_addresses.take(surface, mode="wrap")
        return np.asarray(start + (numbers.astype(np.int64) & OFFSET_MASK))

    def addresses_of(self, access: Access, numbers: Numbers, index: Numbers | None) -> Numbers:
        implied = LOCAL_MEMORY_INDEX if access.space is Space.LOCAL else None
        surface = access.surfaces[0] if access.surfaces else implied
        return self.address_in(surface if index is None else index, numbers)

    def describe(self, address: int) -> str:
        dispatch = self.dispatch
        sizes = {self.buffer_addresses[n]: each.itemsize for n, each in self.buffers.items()}
        known = [(each.address, each.array.name, each.data.size) for each in dispatch.memories]
        known.append((LOCAL_ADDRESS, "local memory", dispatch.local_memory))
        if dispatch.private_memory:
            known.append((dispatch.private_address, "private memory", dispatch.private_memory.size))
        for start, name, size in known:
            if abs(offset := address - start) < _NEAR:
                if max(size, 1 << 31) <= offset <= OFFSET_MASK:
                    offset -= 1 << 32
                if start in sizes and offset % sizes[start] == 0:
                    return f"{name}[{offset // sizes[start]}]"
                return f"byte {offset} of {name}"
        return f"address 0x{address:X}"

    def global_id(self, group: int, item: int) -> tuple[int, ...]:
        assert self.dispatch.range
        return self.dispatch.range.work_item(group, *divmod(item, self.simd))


def stand_in_for(function: Function, simd: int) -> Executable:
    """No code, but all that the driver needs to lay out the function's memory."""
    prints = any(each.kind is PayloadKind.PRINTF_BUFFER for each in function.inputs.values())
    interface = KernelInterface(
        function.name,
        simd,
        function.parameters,
        (PayloadField(PayloadKind.PRINTF_BUFFER, 0, 8),) if prints else (),
        tuple(Binding(*pair) for pair in enumerate(function.buffers)),
        local_memory=function.local_memory,
        private_memory=function.private_memory,
    )
    return Executable((), interface, function.segments, function.pointers, target=function.target)
