"""Runs threads side by side. Each lane takes its own way, and a block runs under a mask."""

import heapq
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import Enum
from functools import cached_property

import numpy as np

from backend.abi.image_fields import described_fields
from backend.abi.images import Image
from backend.abi.interface import IMAGE_FIELDS, SAMPLER_FIELDS, PayloadKind
from backend.abi.samplers import Sampler
from backend.diagnose.fusion import Fusion
from backend.diagnose.interpreter.images import ImageMemory
from backend.diagnose.interpreter.lanes import Choices, Lanes, Mask, OperationContext, bits_dtype
from backend.diagnose.interpreter.memory import BadAccess, InterpreterMemory
from backend.diagnose.interpreter.operations import evaluate, float_operation, sign_bit
from backend.diagnose.interpreter.schedule import Rank, Ranks
from backend.diagnose.outcome import (
    ADDRESS,
    Failure,
    Listener,
    Observation,
    Stopped,
    data_part,
    result_part,
    source_part,
    type_of,
)
from backend.diagnose.places import RunPlaces
from backend.ir.function import Block, Function, Input, ThreadInput
from backend.ir.instruction import ImageUse, Instruction, Sync
from backend.ir.opcodes import Opcode
from backend.ir.types import Family, Type
from backend.ir.values import Constant, Register, Value
from backend.isa.messages import AtomicOperation
from backend.sim.control import RunControl
from backend.sim.dispatch import name_work_item, range_fields
from backend.sim.layout import GARBAGE

_TURN = 4096  # blocks, after which other threads get to run
_NOT_COMMUTING = (
    AtomicOperation.EXCHANGE,
    AtomicOperation.COMPARE_EXCHANGE,
    AtomicOperation.REVERSE_SUBTRACT,
)
_FIRST_OPERATION = 1 << 56  # as an accessor of memory; work-items have lower numbers
_MAX_LANES = 4096  # that run side by side; more would not be faster
_MAX_BYTES = 128 << 20  # of their registers, local and private memory


@dataclass
class SharedState:
    """What all threads of a run have in common."""

    function: Function
    ranks: Ranks
    fusions: Mapping[Instruction, Fusion]
    places: RunPlaces
    memory: InterpreterMemory
    choices: Choices
    control: RunControl
    step_limit: int
    last_lane_first: bool = False
    listener: Listener | None = None

    @cached_property
    def blocks(self) -> dict[int, Block]:
        return {block.label: block for block in self.function.blocks}

    @cached_property
    def unread_atomics(self) -> set[Instruction]:
        users = self.function.users()
        atomics = (i for i in self.function.instructions() if i.opcode is Opcode.ATOMIC)
        return {i for i in atomics if users.keys().isdisjoint(i.dsts)}


class _Values(dict[Value | Instruction, Lanes]):
    """By register or constant; and for each phi, what the edges into its block have brought."""

    def __init__(self, lane_count: int) -> None:
        self._lane_count = lane_count

    def __missing__(self, key: Value | Instruction) -> Lanes:
        family = key.type.family if isinstance(key, Instruction) else key.family
        bits = key.bits if isinstance(key, Constant) else (GARBAGE << 32 | GARBAGE) & family.mask
        self[key] = np.full(self._lane_count, bits, bits_dtype(family))
        return self[key]


class _Threads:
    """The same threads of each of some groups. Arrays of lanes are never changed in place."""

    def __init__(self, shared: SharedState, groups: range, threads: range) -> None:
        self._shared = shared
        self._places = shared.places
        self._function = shared.function
        simd = shared.places.simd
        self._group_count = len(groups)
        items = np.arange(threads.start * simd, threads.stop * simd)
        self._items = np.tile(items, len(groups))  # each lane's number within its group
        self._slots = np.repeat(np.arange(len(groups)), items.size)
        self._groups = self._slots + groups.start
        grid = self._places.dispatch.range
        assert grid
        sizes = [grid.within(group).local_size for group in groups]
        self._sizes = np.array(sizes)[self._slots].T  # by dimension, that of each lane's group
        self._live = self._items < self._sizes.prod(axis=0)
        self.is_absent = not self._live.any()  # from a short group
        flushes = not self._function.keeps_denormals
        self._context = OperationContext(
            shared.function.target, simd, self._live, flushes, shared.choices
        )
        self._values = _Values(self._items.size)
        for register, input in self._function.inputs.items():
            self._values[register] = self._spread(self._input(register, input), register.family)
        entry = self._function.blocks[0].label
        self._waiting: dict[Rank, tuple[int, Mask]] = {(): (entry, self._live)}
        self._queue: list[Rank] = [()]
        self.executed = 0

    def run(self) -> Iterator[Instruction | None]:
        """Yields each barrier, and None at the end of a turn. Raises Failure."""
        rounds = 0
        while self._queue:
            label, mask = self._waiting.pop(heapq.heappop(self._queue))
            block = self._shared.blocks[label]
            self._enter(block, mask)
            for i in block.instructions[:-1]:
                if self._shared.control.stop_requested:
                    raise Stopped
                if i.opcode is not Opcode.SYNC:
                    self._execute(i)
                elif i.sync and Sync.BARRIER in i.sync:
                    self._check_barrier(i)
                    yield i
            self._leave(block)
            if (rounds := rounds + 1) % _TURN == 0:
                yield None

    @property
    def running_groups(self) -> Mask:
        """Which of the groups have a lane in the current block."""
        return np.asarray(self._context.mask.reshape(self._group_count, -1).any(axis=1))

    def missing_at(self, barrier: Instruction, lane: int) -> Failure:
        problem = "does not reach this barrier with the rest of its group"
        return self._failure(barrier, lane, problem)

    def _failure(self, i: Instruction, lane: int, problem: str, *, ends: bool = True) -> Failure:
        ids = self._places.global_id(int(self._groups[lane]), int(self._items[lane]))
        return Failure(f"{name_work_item(ids)} {problem}", i, is_endless=not ends)

    # The start

    def _spread(self, value: Lanes | int, family: Family) -> Lanes:
        return np.full(self._items.size, value, np.uint64).astype(bits_dtype(family))

    def _input(self, register: Register, input: Input) -> Lanes | int:
        launch = self._places.launch
        dispatch = self._places.dispatch
        position = input.position
        parameter = input.parameter or 0
        if input.kind is PayloadKind.LOCAL_SIZE:
            return np.asarray(self._sizes[position])
        if dwords := range_fields(launch, launch.local_size).get(input.kind):
            return dwords[position]
        if input.kind in (*IMAGE_FIELDS, *SAMPLER_FIELDS):
            return described_fields(launch.arguments[parameter])[PayloadKind(input.kind)]
        match input.kind:
            case ThreadInput.LOCAL_ID:
                return _coordinate(self._items, self._sizes, position)
            case ThreadInput.GROUP_ID:
                return _coordinate(self._groups, launch.group_count, position)
            case ThreadInput.THREAD_INDEX:
                headers = dispatch.header_dwords(dispatch.target.thread_index_dword)
                return np.array(headers)[self._items // self._places.simd]
            case ThreadInput.THREAD_SLOT if dispatch.target.thread_place_bits:
                return self._items // self._places.simd
            case ThreadInput.THREAD_SLOT:
                return self._places.thread_slots[self._items // self._places.simd]
            case PayloadKind.BUFFER_ADDRESS:
                return self._places.buffer_addresses.get(parameter, 0)
            case PayloadKind.LOCAL_OFFSET:
                return launch.local_offsets.get(parameter, 0)
            case PayloadKind.PRIVATE_BASE:
                return dispatch.private_address
            case PayloadKind.PRINTF_BUFFER if dispatch.printf_buffer:
                return dispatch.printf_buffer.address
            case PayloadKind.VALUE if isinstance(value := launch.arguments[parameter], bytes):
                return int.from_bytes(value[position:][: register.family.size], "little")
        return 0

    # Control flow

    def _enter(self, block: Block, mask: Mask) -> None:
        self._context.mask = mask
        self._active = np.flatnonzero(mask)
        self._is_whole = np.array_equal(mask, self._live)
        self._leaders: tuple[Mask, Lanes] | None = None
        if self._shared.control.stop_requested:
            raise Stopped
        self.executed += len(block.instructions)
        if self.executed > self._shared.step_limit:
            problem = f"is still running after {self._shared.step_limit:,} instructions"
            raise self._failure(block.terminator, self._active[0], problem, ends=False)

    def _leave(self, block: Block) -> None:
        branch = block.terminator
        masks = [self._context.mask]
        if branch.sources:
            condition = self._values[branch.sources[0]]
            self._show(branch, source_part(0), condition, Type.BOOL)
            masks = [masks[0] & (condition != 0), masks[0] & (condition == 0)]
        for target, mask in zip(branch.labels, masks, strict=False):
            if not mask.any():
                continue
            for phi in self._shared.blocks[target].phis:
                brought = self._values[phi.sources[phi.labels.index(block.label)]]
                self._values[phi] = np.where(mask, brought, self._values[phi])
            rank = self._shared.ranks[block.label, target]
            if rank in self._waiting:
                mask = mask | self._waiting[rank][1]
            else:
                heapq.heappush(self._queue, rank)
            self._waiting[rank] = target, mask

    def _check_barrier(self, i: Instruction) -> None:
        absent = self._live & ~self._context.mask & self.running_groups[self._slots]
        if absent.any():
            raise self.missing_at(i, int(absent.argmax()))

    # Instructions

    def _execute(self, i: Instruction) -> None:
        values = self._values
        if i.opcode is Opcode.PHI:
            results = [values[i]]
        elif i.access:
            results = self._access(i)
        elif i.image:
            results = self._use_image(i, i.image)
        elif not i.sources:
            results = [self._spread(self._given(i), i.type.family)]
        elif fusion := self._shared.fusions.get(i):
            results = [self._fused(i.type, fusion)]
        else:
            sources = [values[source] for source in i.sources]
            if self._shared.listener:
                for index, (source, lanes) in enumerate(zip(i.sources, sources, strict=True)):
                    type = type_of(source, i.source_type or i.type)
                    self._show(i, source_part(index), lanes, type)
            results = evaluate(self._context, i, sources)
        for index, (dst, result) in enumerate(zip(i.dsts, results, strict=True)):
            self._write(dst, result)
            if self._shared.listener:
                self._show(i, result_part(index), values[dst], type_of(dst, i.type))

    def _write(self, register: Register, value: Lanes) -> None:
        """A uniform register is one value for a thread: its lanes that are off get it too."""
        mask = self._context.mask
        if register in self._function.uniforms:
            if self._leaders is None:
                simd = self._places.simd
                rows = mask.reshape(-1, simd)
                first = rows.argmax(axis=1) + np.arange(0, mask.size, simd)
                self._leaders = np.repeat(rows.any(axis=1), simd), np.repeat(first, simd)
            mask = self._leaders[0]
            value = value[self._leaders[1]]
        if not self._is_whole:
            value = np.where(mask, value, self._values[register])
        self._values[register] = value

    def _given(self, i: Instruction) -> Lanes | int:
        if i.segment:
            return self._places.dispatch.segment_addresses.get(i.segment, 0)
        return self._items % self._places.simd if i.opcode is Opcode.SIMD_ID else self._places.simd

    def _fused(self, type: Type, fusion: Fusion) -> Lanes:
        first, second, addend = (self._values[each] for each in (*fusion.factors, fusion.addend))
        first = first ^ sign_bit(type) if fusion.negates_product else first
        addend = addend ^ sign_bit(type) if fusion.negates_addend else addend
        return float_operation(self._context, type, Opcode.MAD, first, second, addend)

    def _access(self, i: Instruction) -> list[Lanes]:
        assert i.access
        values = self._values
        lanes = self._acting_lanes()
        index = values[i.surface_index] if i.surface_index is not None else None
        addresses = self._places.addresses_of(i.access, values[i.address], index)
        self._show(i, ADDRESS, addresses, Type.POINTER)
        if i.access.is_sub_group:
            addresses = addresses + self._items % self._places.simd * i.type.family.size
        for component, value in enumerate(i.data):
            self._show(i, data_part(component), values[value], i.type)

        accessors = self._accessors(lanes)
        operation = i.access.operation
        if operation and operation not in _NOT_COMMUTING and i in self._shared.unread_atomics:
            # However many work-items do this to one place, their order leaves no trace.
            accessors[:] = _FIRST_OPERATION + 256 * operation + i.type.family
        data = [values[value][lanes] for value in i.data]
        try:
            replies = self._shared.memory.access(
                i, addresses[lanes], data, self._slots[lanes], accessors
            )
        except BadAccess as bad:
            raise self._failure(i, lanes[bad.position], bad.problem) from None
        return self._in_all_lanes(replies, lanes)

    def _use_image(self, i: Instruction, use: ImageUse) -> list[Lanes]:
        lanes = self._acting_lanes()
        arguments = self._places.launch.arguments
        image = arguments[use.parameter]
        sampler = arguments[use.sampler] if isinstance(use.sampler, int) else use.sampler
        assert isinstance(image, Image) and isinstance(sampler, Sampler | None)
        for index, source in enumerate(i.sources):
            type = Type.FLOAT if i.opcode is Opcode.SAMPLE else Type.INT32
            type = type if index < use.coordinates else i.type
            self._show(i, source_part(index), self._values[source], type)

        def visit(among: Mask, offsets: Lanes, size: int) -> None:
            address = self._places.buffer_addresses[use.parameter]
            self._shared.memory.visit(i, address, offsets, size, self._accessors(lanes[among]))

        sources = [self._values[source][lanes] for source in i.sources]
        numbers = self._items[lanes] % self._places.simd
        memory = ImageMemory(self._function.parameters[use.parameter].name, image, visit)
        try:
            replies = memory.run(i, sources, sampler, numbers)
        except BadAccess as bad:
            raise self._failure(i, lanes[bad.position], bad.problem) from None
        return self._in_all_lanes(replies, lanes)

    def _acting_lanes(self) -> Lanes:
        return self._active[::-1] if self._shared.last_lane_first else self._active

    def _accessors(self, lanes: Lanes) -> Lanes:
        first = self._groups[lanes] * len(self._places.thread_slots) * self._places.simd
        return np.asarray(first + self._items[lanes] + 1)

    def _in_all_lanes(self, replies: list[Lanes], lanes: Lanes) -> list[Lanes]:
        results = [np.zeros(self._items.size, reply.dtype) for reply in replies]
        for result, reply in zip(results, replies, strict=True):
            result[lanes] = reply
        return results

    def _show(self, i: Instruction, part: str, lanes: Lanes, type: Type) -> None:
        if listener := self._shared.listener:
            items = self._items[self._active].tolist()
            values = lanes[self._active].tolist()
            listener(Observation(i, i.origin, part, type, items, values))


def _coordinate(numbers: Lanes, sizes: tuple[int, int, int] | Lanes, dimension: int) -> Lanes:
    return np.asarray(numbers // math.prod(sizes[:dimension]) % sizes[dimension])


class Order(Enum):
    TOGETHER = "side by side"  # all threads of many groups; the fastest by far
    FORWARD = "from first to last"  # one thread at a time, as in the simulator
    BACKWARD = "from last to first"


def interpret(shared: SharedState, groups: range, order: Order) -> int:
    """Updates the buffers, and returns the most instructions that ran side by side.

    Raises Failure, and Stopped.
    """
    threads = range(len(shared.places.thread_slots))
    if order is Order.TOGETHER:
        size = _batch_size(shared)
        parts = [threads]
    else:
        size = 1
        parts = [range(thread, thread + 1) for thread in threads]
    if order is Order.BACKWARD:
        parts.reverse()
        groups = groups[::-1]
    batches = (groups[first : first + size] for first in range(0, len(groups), size))
    with np.errstate(all="ignore"):
        return max((_run(shared, batch, parts) for batch in batches), default=0)


def _batch_size(shared: SharedState) -> int:
    function = shared.function
    places = shared.places
    lanes = len(places.thread_slots) * places.simd
    registers = 8 * sum(len(block.instructions) for block in function.blocks)
    size = lanes * (registers + function.private_memory) + 10 * places.dispatch.local_memory
    return max(min(_MAX_LANES // lanes, _MAX_BYTES // size), 1)


def _run(shared: SharedState, groups: range, parts: list[range]) -> int:
    """Each part runs until it waits at a barrier, ends, or has had its turn."""
    shared.memory.start_groups(len(groups))
    candidates = (_Threads(shared, groups, threads) for threads in parts)
    everyone = [each for each in candidates if not each.is_absent]
    runs: dict[_Threads, Iterator[Instruction | None]] = {each: each.run() for each in everyone}
    waiting: dict[_Threads, Instruction] = {}
    while runs:
        for threads in [each for each in runs if each not in waiting]:
            try:
                if barrier := next(runs[threads]):
                    waiting[threads] = barrier
            except StopIteration:
                del runs[threads]
        if waiting and len(waiting) == len(runs):
            barrier = next(iter(waiting.values()))
            for threads in everyone:
                if waiting.get(threads) is not barrier:
                    raise threads.missing_at(barrier, 0)
            waiting.clear()
            shared.memory.pass_barrier(everyone[0].running_groups)
    return max(each.executed for each in everyone)
