"""Does what Intel's driver does with a launch: lays out memory and fills each thread's payload."""

import math
import struct
from typing import Any

import numpy as np

from backend.abi.interface import (
    BARRIER_ID_DWORD,
    MAX_LOCAL_MEMORY,
    SEGMENT_BASES,
    THREAD_SLOT_DWORD,
    KernelInterface,
    PayloadField,
    PayloadKind,
)
from backend.abi.launch import Launch, Local
from backend.base.errors import Error
from backend.isa.consistency import MAX_SCRATCH_MEMORY
from backend.isa.executable import Executable
from backend.isa.instruction import instructions_of
from backend.isa.messages import BARRIER_ID_MASK
from backend.isa.targets import CHANNEL_COUNT, GRF_BYTES, GRF_COUNT
from backend.sim.address_space import AddressSpace
from backend.sim.dispatch import Array, Dispatch, Range, Surface, Thread
from backend.sim.layout import GARBAGE
from backend.sim.printf import new_printf_buffer

MAX_PRIVATE_MEMORY = 1 << 30  # bytes a group
_BARE_SCRATCH_MEMORY = 128 << 10  # all that a scratch message can reach


def garbage(size: int) -> bytearray:
    return bytearray(struct.pack("<I", GARBAGE) * (size // 4 + 1))[:size]


def bare_dispatch(executable: Executable, registers: bytes | None) -> Dispatch:
    """One thread, as wide as its widest instruction."""
    ends = (each.channel_offset + each.exec_size for each in instructions_of(executable.code))
    width = min(max([8, *ends]), CHANNEL_COUNT)
    thread = Thread((registers or b"").ljust(GRF_COUNT * GRF_BYTES, b"\0"), (1 << width) - 1)
    space = AddressSpace(executable)
    return Dispatch(
        [thread],
        memories=space.memories,
        local_memory=MAX_LOCAL_MEMORY,
        scratch_memory=_BARE_SCRATCH_MEMORY,
        segment_addresses=space.segment_addresses,
    )


def kernel_dispatch(executable: Executable, launch: Launch) -> Dispatch:
    assert executable.interface
    return _Driver(executable, executable.interface, launch).dispatch()


class _Driver:
    def __init__(self, executable: Executable, interface: KernelInterface, launch: Launch) -> None:
        self.interface, self.launch = interface, launch
        self.thread_count = -(-math.prod(launch.local_size) // interface.simd)
        self.space = AddressSpace(executable)
        self.buffers = {
            index: self._buffer(index, argument)
            for index, argument in enumerate(launch.arguments)
            if interface.parameters[index].is_buffer
        }
        self.private_address = self.space.reserve()
        self.printf_buffer = None
        if any(field.kind is PayloadKind.PRINTF_BUFFER for field in interface.payload):
            records = new_printf_buffer()
            self.printf_buffer = self.space.map(Array("the printf buffer", records.size), records)

    def dispatch(self) -> Dispatch:
        interface, launch = self.interface, self.launch
        private = interface.private_memory * interface.simd * self.thread_count
        for what, size, limit in (
            ("scratch memory a thread", interface.scratch_memory, MAX_SCRATCH_MEMORY),
            ("private memory a group", private, MAX_PRIVATE_MEMORY),
        ):
            if not 0 <= size <= limit:
                raise Error(f"{interface.name} needs {size} bytes of {what}; the limit is {limit}")
        cross_thread = self._cross_thread_data()
        sizes = launch.group_count, launch.local_size, launch.offset
        return Dispatch(
            threads=[self._thread(index, cross_thread) for index in range(self.thread_count)],
            range=Range(launch.dimensions, *sizes, interface.simd),
            memories=self.space.memories,
            surfaces={
                binding.index: self.buffers[binding.parameter]
                for binding in interface.bindings
                if binding.parameter in self.buffers
            }
            | self._segment_surfaces(),
            local_memory=launch.local_memory,
            local_arrays=self._local_arrays(),
            scratch_memory=interface.scratch_memory,
            private_memory=Array("private memory", private) if private else None,
            private_address=self.private_address,
            printf_buffer=self.printf_buffer,
            segment_addresses=self.space.segment_addresses,
        )

    def _buffer(self, index: int, argument: Any) -> Surface:
        parameter = self.interface.parameters[index]
        if argument is None:
            return Surface(Array(parameter.name, 0, parameter.size), None)
        data = np.asarray(argument).reshape(-1, order="A").view(np.uint8)
        array = Array(parameter.name, data.size, parameter.size)
        return Surface(array, self.space.map(array, data))

    def _segment_surfaces(self) -> dict[int, Surface]:
        bound = {
            field.binding: self.space.segments[SEGMENT_BASES[field.kind]]
            for field in self.interface.payload
            if field.binding is not None
        }
        return {index: Surface(memory.array, memory) for index, memory in bound.items()}

    def _local_arrays(self) -> list[Array]:
        static = self.interface.local_memory
        arrays = [Array("local memory", static)] if static else []
        for index, offset in self.launch.local_offsets.items():
            parameter, argument = self.interface.parameters[index], self.launch.arguments[index]
            assert isinstance(argument, Local)
            arrays.append(Array(parameter.name, argument.nbytes, parameter.size, static + offset))
        return arrays

    def _cross_thread_data(self) -> bytes:
        fields = self.interface.payload
        size = max([0, *(field.offset + field.size for field in fields)])
        if self.interface.cross_thread_register * GRF_BYTES + size > GRF_COUNT * GRF_BYTES:
            raise Error(f"the arguments of {self.interface.name} do not fit in the registers")
        data = garbage(size + -size % GRF_BYTES)
        for field in fields:
            value = self._field_value(field)[: field.size]
            data[field.offset : field.offset + field.size] = value.ljust(field.size, b"\0")
        return bytes(data)

    def _field_value(self, field: PayloadField) -> bytes:
        launch, index = self.launch, -1 if field.parameter is None else field.parameter
        match field.kind:
            case PayloadKind.GLOBAL_OFFSET:
                return struct.pack("<3I", *launch.offset)
            case PayloadKind.GLOBAL_SIZE:
                return struct.pack("<3I", *launch.global_size)
            case PayloadKind.GROUP_COUNT:
                return struct.pack("<3I", *launch.group_count)
            case PayloadKind.LOCAL_SIZE | PayloadKind.ENQUEUED_LOCAL_SIZE:
                return struct.pack("<3I", *launch.local_size)
            case PayloadKind.WORK_DIMENSIONS:
                return struct.pack("<I", launch.dimensions)
            case PayloadKind.PRIVATE_BASE:
                return struct.pack("<Q", self.private_address)
            case PayloadKind.PRINTF_BUFFER if self.printf_buffer:
                return struct.pack("<Q", self.printf_buffer.address)
            case kind if SEGMENT_BASES.get(kind) in self.space.segment_addresses:
                return struct.pack("<Q", self.space.segment_addresses[SEGMENT_BASES[kind]])
            case PayloadKind.BUFFER_OFFSET:
                return b""
            case PayloadKind.BUFFER_ADDRESS if index in self.buffers:
                memory = self.buffers[index].memory
                return struct.pack("<Q", memory.address if memory else 0)
            case PayloadKind.LOCAL_OFFSET if index in launch.local_offsets:
                return struct.pack("<I", launch.local_offsets[index])
            case PayloadKind.VALUE if 0 <= index < len(launch.arguments):
                if isinstance(argument := launch.arguments[index], bytes):
                    return argument[field.source_offset :]
        raise Error(f"a {field.kind} field of {self.interface.name} suits none of its parameters")

    def _thread(self, index: int, cross_thread: bytes) -> Thread:
        interface, simd = self.interface, self.interface.simd
        payload = garbage(interface.cross_thread_register * GRF_BYTES)
        struct.pack_into("<I", payload, 4 * BARRIER_ID_DWORD, GARBAGE & BARRIER_ID_MASK)
        scratch = 1 << max(interface.scratch_memory - 1, 1023).bit_length()
        struct.pack_into("<I", payload, 4 * THREAD_SLOT_DWORD, (index + 1) * scratch | index)

        width, height, depth = self.launch.local_size
        items = range(index * simd, (index + 1) * simd)
        live = min(width * height * depth - items.start, simd)
        if interface.has_local_ids:
            # As on hardware, the ids of dead channels just count on, out of range.
            ids = [(n % width, n // width % height, n // (width * height)) for n in items]
            for dimension, column in enumerate(zip(*ids, strict=True)):
                place = interface.local_id_register(dimension) * GRF_BYTES
                struct.pack_into(f"<{simd}H", payload, place, *column)
        return Thread(bytes(payload) + cross_thread, (1 << live) - 1)
