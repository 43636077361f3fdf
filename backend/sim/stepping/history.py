"""Checkpoints of a run, in bounded memory.

Each holds the machine's own state, and the pages of memory as they were before the first write
after it. Going back puts pages back and forgets the later checkpoints. When there are too many,
one is merged into the one before, so that they thin out with their distance from the present.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from backend.sim.machine import MachineState
from backend.sim.observer import Observer
from backend.sim.observer_layout import PAGE, PAGE_BYTES

MAX_CHECKPOINTS = 256
MAX_BYTES = 64 << 20  # besides one copy of each page that the run has written
_PAGES_AT_ONCE = 4096
_PAGES_OF_ONE_MESSAGE = 1024  # at most


@dataclass(slots=True)
class Checkpoint:
    moment: int
    group: int
    edit_count: int  # how many edits it includes
    epoch: int
    snapshot: MachineState
    pages: list[NDArray[np.void]] = field(default_factory=list)
    size: int = 0  # of what merging could free

    def add(self, pages: NDArray[np.void]) -> None:
        if len(pages):
            self.pages.append(pages)
            self.size += int(np.count_nonzero(pages["old_epoch"])) * PAGE.itemsize


def _page_count(size: int) -> int:
    return -(-size // PAGE_BYTES)


class History:
    def __init__(self, observer: Observer) -> None:
        self._observer = observer
        self._machine = observer.machine
        memories = self._machine.memories
        for index, memory in enumerate(memories):
            stamps = np.zeros(_page_count(memory.data.size), np.int64)
            if memory.data.flags.writeable:
                observer.set_for_region(index, "stamps", stamps)
        # A group's start overwrites all of its own memory, with no pause.
        fresh = memories[self._machine.fields["first_fresh_region"] :]
        room = sum(_page_count(memory.data.size) for memory in fresh) + _PAGES_OF_ONE_MESSAGE
        self._pages = np.zeros(_PAGES_AT_ONCE + room, PAGE)
        observer.set(pages=self._pages, page_limit=_PAGES_AT_ONCE)
        self._checkpoints: list[Checkpoint] = []
        self.save(0)

    @property
    def latest(self) -> Checkpoint:
        return self._checkpoints[-1]

    @property
    def size(self) -> int:
        return sum(each.size for each in self._checkpoints)

    def save(self, edit_count: int) -> None:
        machine = self._machine
        epoch = 1
        if self._checkpoints:
            self._collect_pages()
            epoch += self.latest.epoch
        checkpoint = Checkpoint(machine.moment, machine.group, edit_count, epoch, machine.save())
        checkpoint.size = checkpoint.snapshot.size
        self._checkpoints.append(checkpoint)
        self._observer.set(epoch=epoch)
        kept = self._checkpoints
        while len(kept) > 2 and (len(kept) > MAX_CHECKPOINTS or self.size > MAX_BYTES):
            self._merge_one()

    def save_bytes(self, data: NDArray[np.uint8]) -> None:
        """Saves these bytes of memory, before Python itself writes to them."""
        self._collect_pages()
        pages = np.zeros(_page_count(data.size), PAGE)
        for page, start in zip(pages, range(0, data.size, PAGE_BYTES), strict=True):
            part = data[start : start + PAGE_BYTES]
            page["host"] = part.ctypes.data
            page["size"] = part.size
            page["data"][: part.size] = part
        self.latest.add(pages)

    def go_back(self, suits: Callable[[Checkpoint], bool]) -> Checkpoint:
        """To the latest checkpoint that suits, or else to the first."""
        self._collect_pages()
        while True:
            checkpoint = self.latest
            while checkpoint.pages:
                self._observer.undo(checkpoint.pages.pop())
            if len(self._checkpoints) == 1 or suits(checkpoint):
                break
            self._checkpoints.pop()
        checkpoint.size = checkpoint.snapshot.size
        self._machine.restore(checkpoint.snapshot)
        self._observer.set(epoch=checkpoint.epoch)
        return checkpoint

    def _collect_pages(self) -> None:
        if count := self._observer.fields["page_count"]:
            self.latest.add(self._pages[:count].copy())
            self._observer.set(page_count=0)

    def _merge_one(self) -> None:
        """Drops the checkpoint whose loss leaves the smallest gap for its distance."""
        moments = np.array([each.moment for each in self._checkpoints])
        gaps = moments[2:] - moments[:-2]
        distances = moments[-1] - moments[1:-1] + 1
        index = 1 + int(np.argmin(gaps / np.sqrt(distances)))
        earlier = self._checkpoints[index - 1]
        merged = self._checkpoints.pop(index)
        for pages in merged.pages:
            is_first = pages["old_epoch"] < earlier.epoch
            earlier.add(pages if is_first.all() else pages[is_first])
