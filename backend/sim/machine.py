"""The simulated GPU. All of its state is in numpy arrays here, which the core gets by address."""

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from backend.base.errors import Error
from backend.isa.instruction import Code
from backend.isa.messages import LOCAL_MEMORY_INDEX
from backend.sim import layout
from backend.sim.cache import CorePart, load
from backend.sim.dispatch import ArrayInfo, Dispatch, Memory, Thread
from backend.sim.layout import LINE, NO_REGION, Status
from backend.sim.predecode.program import MicroProgram, Observed

_NO_LIMIT = 1 << 62
_PROGRESS = layout.offset_of(layout.MACHINE, "group")  # the fields from here on change


class MachineState(NamedTuple):
    progress: NDArray[np.uint8]
    states: NDArray[np.uint8]
    faults: NDArray[np.void]

    @property
    def size(self) -> int:
        return self.states.nbytes + self.faults.nbytes


def aligned_zeros(size: int) -> NDArray[np.uint8]:
    """Zeros that start on a cache line, with room after them for the core's whole-line writes."""
    spacious = np.zeros(size + 2 * LINE, np.uint8)
    return spacious[-spacious.ctypes.data % LINE :][:size]


def _fresh(array: ArrayInfo, address: int = 0) -> Memory:
    return Memory(array, aligned_zeros(array.size), address)


class Machine:
    def __init__(self, code: Code | MicroProgram, dispatch: Dispatch, step_limit: int) -> None:
        self.dispatch = dispatch
        self.program = code if isinstance(code, MicroProgram) else MicroProgram(code, dispatch)
        self.on_clone: Callable[[Machine], None] | None = None
        self._core = load(CorePart.CORE)
        self._record = aligned_zeros(layout.MACHINE.itemsize).view(layout.MACHINE)
        self.address: int = self._record.ctypes.data
        self.fields: Any = self._record[0]
        self._arrays: dict[str, NDArray[Any]] = {}
        self._describe_program()
        self._describe_memory()
        self._describe_threads()
        groups = dispatch.range.groups if dispatch.range else (1, 1, 1)
        self._set(groups_x=groups[0], groups_y=groups[1], groups_z=groups[2])
        self._set(end_group=math.prod(groups))
        self._set(sets_group_id=dispatch.range is not None, step_limit=min(step_limit, _NO_LIMIT))
        self._set(faults=np.zeros(layout.MAX_FAULTS, layout.FAULT))
        self._set(exact_blocks=dispatch.exact_blocks)
        self._list_stale_lines()

    def advance(self, budget: int) -> Status:
        """Runs at most that many instructions. RUNNING means that there is more to do."""
        status = self._core.run(self.address, budget)
        if status not in (Status.NEEDS_MICRO_OPS, Status.NEEDS_MESSAGE):
            return status
        thread = self.thread_record(int(self.fields["thread"]))
        mode = layout.float_mode(int(thread["control"][0]))
        if status is Status.NEEDS_MICRO_OPS:
            self.program.predecode(int(thread["instruction"]), mode)
        else:
            state = self.states[self.fields["thread"]]
            descriptor = int(state[self.failed_op["src0"] :][:4].view(np.uint32)[0])
            self.program.add_message(int(self.fields["op"]), descriptor, mode)
        self._set(ops=self.program.ops)
        self._list_stale_lines()
        return Status.RUNNING

    def clone(self) -> "Machine":
        """A machine that can run other groups of the dispatch, on another thread of the host."""
        clone = Machine(self.program.copy(), self.dispatch, int(self.fields["step_limit"]))
        clone._set(ignored_faults=self.fields["ignored_faults"], shares_memory=True)
        clone._set(fusion=self.fields["fusion"])
        if self.on_clone:
            self.on_clone(clone)
        return clone

    @property
    def own_bytes(self) -> int:
        """The memory that a clone would take."""
        fresh = self.memories[self.fields["first_fresh_region"] :]
        arrays = *self._arrays.values(), *(memory.data for memory in fresh)
        return sum(array.nbytes for array in arrays)

    def start_batch(self, groups: range) -> None:
        """Counts and faults start from nothing. It must be between two groups."""
        self._set(group=groups.start, end_group=groups.stop, group_executed=0)
        self._set(executed=0, fault_count=0, unlisted_faults=0)

    def set_totals(self, executed: int, faults: NDArray[np.void], unlisted_faults: int) -> None:
        self._set(executed=executed, fault_count=len(faults), unlisted_faults=unlisted_faults)
        self.faults[:] = faults

    @property
    def is_observed(self) -> bool:
        return self.program.observed is not Observed.NOTHING

    @property
    def executed(self) -> int:
        return int(self.fields["executed"])

    @property
    def progress(self) -> float:
        return int(self.fields["group"]) / int(self.fields["end_group"])

    @property
    def faults(self) -> NDArray[np.void]:
        return self._arrays["faults"][: self.fields["fault_count"]]

    @property
    def moment(self) -> int:
        """See `observer_layout`."""
        return self.executed + self.group + 1

    @property
    def group(self) -> int:
        """The group whose threads the machine holds."""
        group = int(self.fields["group"])
        return group if self.fields["live_threads"] else group - 1

    @property
    def states(self) -> NDArray[np.uint8]:
        """A row for each thread."""
        return self._arrays["threads"]

    def save(self) -> MachineState:
        """All that a run changes, except memory."""
        states = self.states[:, : self.program.layout.temporaries]
        progress = self._record.view(np.uint8)[_PROGRESS:]
        return MachineState(progress.copy(), states.copy(), self.faults.copy())

    def restore(self, snapshot: MachineState) -> None:
        self._record.view(np.uint8)[_PROGRESS:] = snapshot.progress
        self.states[:, : self.program.layout.temporaries] = snapshot.states
        self.faults[:] = snapshot.faults

    @property
    def failed_op(self) -> Any:
        """The last micro-op that could not complete."""
        return self.program.ops[self.fields["op"]]

    def thread_record(self, index: int) -> Any:
        return self.states[index, : layout.THREAD.itemsize].view(layout.THREAD)[0]

    def parked(self, thread: int) -> NDArray[np.uint32]:
        """By position, the channels that wait there."""
        start = self.program.layout.parked
        count = len(self.program.instructions) + 1
        return self.states[thread, start : start + 4 * count].view(np.uint32)

    def registers(self, thread: int) -> bytes:
        state = self.program.layout
        return self.states[thread, state.registers :][: state.register_bytes].tobytes()

    def _set(self, **fields: int | NDArray[Any]) -> None:
        for name, value in fields.items():
            if isinstance(value, np.ndarray):
                self._arrays[name] = value  # which keeps it alive
            self.fields[name] = value.ctypes.data if isinstance(value, np.ndarray) else value

    def _describe_program(self) -> None:
        program = self.program
        state = self.program.layout
        self._set(ops=program.ops, entries=program.entries)
        self._set(instruction_count=len(program.instructions), code_size=program.map.addresses[-1])
        self._set(instruction_at=program.instruction_at, parked=state.parked)
        self._set(registers=state.registers, register_bytes=state.register_bytes)

    def _describe_memory(self) -> None:
        """The regions are the dispatch's memories, then private, local and scratch memory."""
        dispatch = self.dispatch
        memories = [*dispatch.memories]
        self.memories = memories
        if not all(each.data.flags.c_contiguous for each in memories):
            raise Error("the memory of a dispatch must be contiguous")
        self._set(first_fresh_region=len(memories))
        self.private_region = len(memories) if dispatch.private_memory else NO_REGION
        if dispatch.private_memory:
            memories.append(_fresh(dispatch.private_memory, dispatch.private_address))
        self._set(mapped_regions=len(memories))

        surfaces = np.full(layout.SURFACE_COUNT, NO_REGION, np.int64)
        for index, surface in dispatch.surfaces.items():
            if surface.memory and 0 <= index < len(surfaces):
                surfaces[index] = memories.index(surface.memory)
        self.local_region = len(memories)
        surfaces[LOCAL_MEMORY_INDEX] = self.local_region
        memories.append(_fresh(ArrayInfo("local memory", dispatch.local_memory)))

        self.first_scratch_region = len(memories)
        rows = [
            (each.data.ctypes.data, each.data.nbytes, each.address, each.data.flags.writeable)
            for each in memories
        ]
        # One allocation for all threads, with a spare line after each one's part.
        size = dispatch.scratch_memory
        array = ArrayInfo("scratch memory", size)
        stride = size + -size % LINE + LINE
        scratch = aligned_zeros(stride * len(dispatch.threads))
        start = scratch.ctypes.data
        for index, address in enumerate(dispatch.scratch_addresses()):
            offset = index * stride
            memories.append(Memory(array, scratch[offset : offset + size], address))
            rows.append((start + offset, size, address, True))
        self._set(regions=np.array(rows, layout.REGION), region_count=len(rows), surfaces=surfaces)

    def _describe_threads(self) -> None:
        state = self.program.layout
        threads = self.dispatch.threads
        target = self.dispatch.target
        short = self.dispatch.short_groups
        payload = max(len(each.payload) for group in (threads, *short.values()) for each in group)
        if payload > state.register_bytes:
            raise Error(f"{payload} bytes do not fit in a register file of {state.register_bytes}")
        size = state.registers + payload + -payload % target.grf_bytes
        short_shape = max(short, default=0)
        shapes = (short.get(shape, threads) for shape in range(short_shape + 1))
        templates = np.stack([self._templates(size, each) for each in shapes])
        self._set(short_shape=short_shape)
        states = aligned_zeros(len(threads) * state.size).reshape(len(threads), state.size)
        self._set(templates=templates, template_size=size, thread_count=len(threads))
        self._set(threads=states, thread_stride=state.size)
        self._set(barrier_id_dword=target.barrier_id_dword, barrier_id_mask=target.barrier_id_mask)
        self.fields["group_id_dwords"] = target.group_id_dwords
        states[:, size : state.parked].view(np.uint32)[:] = layout.GARBAGE

    def _list_stale_lines(self) -> None:
        """Each group finds garbage in its registers. Most need not be filled again for that."""
        first = self.fields["template_size"] // LINE
        end = self.program.layout.parked // LINE
        lines = np.arange(first, end, dtype=np.int32)
        if not self.is_observed:  # under an observer, the user may edit any register
            lines = lines[self.program.written_lines[first:end]]
        self._set(stale_lines=lines * LINE, stale_line_count=len(lines))

    def _templates(self, size: int, present: Sequence[Thread]) -> NDArray[np.uint8]:
        """The threads that a short group lacks have ended before they start."""
        state = self.program.layout
        absent = (replace(each, mask=0) for each in self.dispatch.threads[len(present) :])
        threads = [*present, *absent]
        templates = _blank_templates(
            size,
            state.accumulators if self.dispatch.range else None,  # bare code starts from zeros
            tuple([each.mask for each in threads]),
            tuple([each.place for each in threads]),
            len(present),
            self.program.position_at(present[0].entry),
            self.first_scratch_region,
        ).copy()
        flat = templates.reshape(-1).data
        for start, thread in zip(itertools.count(state.registers, size), threads, strict=False):
            flat[start : start + len(thread.payload)] = thread.payload
        return templates


@lru_cache(maxsize=64)
def _blank_templates(
    size: int,
    garbage_start: int | None,
    masks: tuple[int, ...],
    places: tuple[int, ...],
    present_count: int,
    entry: int,
    first_scratch_region: int,
) -> NDArray[np.uint8]:
    """The threads' first states, without their payloads. Most of a kernel's launches share them."""
    templates = np.zeros((len(masks), size), np.uint8)
    records = templates[:, : layout.THREAD.itemsize].view(layout.THREAD)[:, 0]
    if garbage_start is not None:
        for unset in (templates[:, garbage_start:], records["address"], records["accumulator"]):
            unset.view(np.uint32)[:] = layout.GARBAGE
    for name in ("mask", "dispatch_mask", "call_mask"):
        records[name] = np.array(masks)
    records["status"].view(np.uint32)[:, 2:] = np.array(masks)[:, np.newaxis]
    records["status"][:, 0] = places
    records["instruction"] = entry
    records["state"][present_count:] = layout.ThreadState.ENDED
    records["always"] = -1
    records["scratch_region"] = first_scratch_region + np.arange(len(masks))
    return templates
