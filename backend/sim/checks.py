"""The memory that the checks for races and undefined values keep beside a run's own."""

import numpy as np

from backend.base.errors import Error
from backend.sim.dispatch import Memory
from backend.sim.observer import Observer
from backend.sim.observer_layout import CELL
from backend.sim.predecode.program import Observed

MAX_SHADOW_BYTES = 256 << 20  # of a group's registers, and its local, private and scratch memory
MAX_CELL_BYTES = 4 << 30  # for the races on one buffer
_WIDEST_CELL = 2  # log2 of its bytes
_SLACK = 1 << 10  # the core reads whole vectors


def track_undefined(observer: Observer) -> None:
    machine = observer.machine
    end, first_fresh = machine.states.size, int(machine.fields["first_fresh_region"])
    for index, memory in enumerate(machine.memories):
        if index >= first_fresh:
            observer.regions["shadow"][index] = end
            end += memory.data.size
        elif memory.array.padding != frozenset():
            size, padding = max(memory.array.element_size, 1), memory.array.padding
            unused = [padding is None or byte in padding for byte in range(size)]
            observer.set_for_region(index, "padding", np.array(unused, np.uint8))
            observer.regions["element_size"][index] = size
    if end > MAX_SHADOW_BYTES:
        limit = f"the limit for the check `uninitialized` is {MAX_SHADOW_BYTES >> 20} MiB"
        raise Error(f"a work-group has {end >> 20} MiB of registers and memory; {limit}")
    shadows = {"undefined": np.uint8, "origins": np.uint32}
    observer.set(**{name: np.zeros(end + _SLACK, type) for name, type in shadows.items()})
    observer.set(checks_memory=True)
    machine.program.observed = Observed.STEPS


class RaceCells:
    """A cell covers a dword until something narrower reaches its buffer."""

    def __init__(self, observer: Observer) -> None:
        self._observer, machine = observer, observer.machine
        self.notes: list[str] = []
        observer.set(checks_memory=True)
        surfaces = machine.dispatch.surfaces.values()
        written = {each.memory for each in surfaces if not each.array.is_read_only}
        for index, memory in enumerate(machine.memories):
            may_change = not memory.array.is_read_only or memory in written
            if self._is_shared(index, memory) and may_change and memory.data.flags.writeable:
                self._provide(index, _WIDEST_CELL)

    def _is_shared(self, index: int, memory: Memory) -> bool:
        machine = self._observer.machine
        is_global = index < machine.fields["first_fresh_region"]
        is_printf = memory is machine.dispatch.printf_buffer
        return index == machine.local_region or (is_global and not is_printf)

    def narrow(self) -> None:
        """For the access at which the core has paused."""
        observer = self._observer
        index, shift = int(observer.machine.fields["detail"]), int(observer.fields["wanted_shift"])
        old, old_shift = observer.of_region(index, "cells"), observer.regions["cell_shift"][index]
        if self._provide(index, shift):
            parts = observer.of_region(index, "cells").reshape(len(old), -1)
            used = np.flatnonzero(old["writer"] | old["reader"])
            for part in range(1 << old_shift - shift):
                bits = 8 << shift
                parts[used, part] = old[used]
                parts["value"][used, part] = old["value"][used] >> part * bits & (1 << bits) - 1

    def _provide(self, index: int, shift: int) -> bool:
        observer, memory = self._observer, self._observer.machine.memories[index]
        count = -(-memory.data.size >> _WIDEST_CELL) << _WIDEST_CELL - shift
        try:
            if count * CELL.itemsize > MAX_CELL_BYTES:
                raise MemoryError
            observer.set_for_region(index, "cells", np.zeros(count, CELL))
        except MemoryError:
            self.notes.append(f"{memory.array.name} is too large to be checked for data races")
            observer.regions["cells"][index] = 0
            return False
        observer.regions["cell_shift"][index] = shift
        return True
