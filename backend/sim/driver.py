"""Does what Intel's driver does with a launch: lays out memory and fills each thread's payload."""

import math
import struct
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from backend.abi.arguments import bytes_of
from backend.abi.image_fields import described_fields
from backend.abi.images import Image
from backend.abi.interface import (
    BUFFER_TAGS,
    LOCAL_ARGUMENT_TAGS,
    LOCAL_TAG_SHIFT,
    RESIDENCES,
    SAFE_ENVIRONMENT,
    SEGMENT_BASES,
    SEGMENT_SURFACES,
    WIDE_TAG_SHIFT,
    AddressPart,
    KernelInterface,
    PayloadField,
    PayloadKind,
    Residence,
    Segment,
    StoredVariable,
)
from backend.abi.launch import BufferFlag, KernelLaunch, Local
from backend.abi.samplers import Sampler
from backend.abi.signature import Parameter
from backend.base.errors import Error
from backend.isa.executable import Executable
from backend.isa.image_messages import SAMPLER_STATE_BYTES
from backend.isa.instruction import instructions_of
from backend.isa.messages import SCRATCH_INDEX, STATELESS_INDEXES
from backend.sim.control import DEFAULT_STEP_LIMIT
from backend.sim.dispatch import (
    ArrayInfo,
    Dispatch,
    ImageLayout,
    Memory,
    Surface,
    Tagged,
    Thread,
    range_fields,
    relocated,
    surface_handle,
)
from backend.sim.payload import Payloads, garbage, refuse_implicit_arguments
from backend.sim.printf import new_printf_buffer
from backend.sim.prologue import surface_fields

# Allocations lie so far apart that no 32-bit index leads from one into another. The low half of
# an address is not zero, so that code cannot mistake it for an offset and get away with it.
_SPACING = 1 << 36
_LOW_HALF = 0x1000_0000
_MAX_ALLOCATIONS = (1 << 47) // _SPACING - 1
MAX_PRIVATE_MEMORY = 1 << 30  # bytes a group
# Bindless samplers follow all others. A header can name only every second state.
_FIRST_BINDLESS_SAMPLER = 128
_BINDLESS_SAMPLER_STEP = 2


class _AddressSpace:
    """Gives buffers, and a fresh copy of the program's data, their addresses for A64 messages."""

    def __init__(self, executable: Executable, kept: NDArray[np.uint8] | None = None) -> None:
        self.memories: list[Memory] = []
        self._allocations = 0
        self._kept = kept
        # Variables may hold addresses from one kernel to the next, so those are the same for all.
        reserved = Segment if Segment.GLOBALS in executable.segments else executable.segments
        addresses = {segment: self.reserve() for segment in reserved}
        self.segment_addresses = {segment: addresses[segment] for segment in executable.segments}
        self.segments = {each: self._load(executable, each) for each in executable.segments}

    def reserve(self) -> int:
        self._allocations += 1
        if self._allocations > _MAX_ALLOCATIONS:
            raise Error(f"the launch has more than {_MAX_ALLOCATIONS} buffers")
        return self._allocations * _SPACING + _LOW_HALF

    def map(
        self, array: ArrayInfo, data: NDArray[np.uint8], unset: NDArray[np.bool_] | None = None
    ) -> Memory:
        for memory in self.memories:  # one array passed twice has one address
            if memory.data.__array_interface__ == data.__array_interface__:
                return memory
        self.memories.append(Memory(array, data, self.reserve(), unset))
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
        if segment is Segment.GLOBALS and self._kept is not None:
            if self._kept.shape != data.shape or self._kept.dtype != data.dtype:
                raise Error(
                    f"the launch's program data is not the {data.size} bytes of this program"
                )
            data = self._kept
        name = "global data" if segment is Segment.GLOBALS else "constant data"
        array = ArrayInfo(name, data.size)
        self.memories.append(Memory(array, data, self.segment_addresses[segment]))
        return self.memories[-1]


def initial_program_data(executable: Executable) -> NDArray[np.uint8] | None:
    """For the launches of any kernels of its program to share. None if it uses no such variable."""
    memory = _AddressSpace(executable).segments.get(Segment.GLOBALS)
    return memory.data if memory else None


def bare_dispatch(executable: Executable, registers: bytes | None) -> Dispatch:
    """One thread, as wide as its widest instruction."""
    target = executable.target
    ends = (each.channel_offset + each.exec_size for each in instructions_of(executable.code))
    width = min(max([8, *ends]), target.channel_count)
    thread = Thread((registers or b"").ljust(target.grf_file_bytes, b"\0"), (1 << width) - 1)
    space = _AddressSpace(executable)
    return Dispatch(
        target,
        [thread],
        memories=space.memories,
        local_memory=target.max_local_memory,
        scratch_memory=target.max_spill_bytes,  # all that a scratch message can reach
        segment_addresses=space.segment_addresses,
    )


def kernel_dispatch(
    executable: Executable, launch: KernelLaunch, step_limit: int = DEFAULT_STEP_LIMIT
) -> Dispatch:
    refuse_implicit_arguments(executable)
    assert executable.interface
    dispatch = _Driver(executable, executable.interface, launch).dispatch()
    if executable.plan_checks is None:
        return dispatch
    return replace(dispatch, bounds_checks=executable.plan_checks(launch, step_limit))


def _is_from_intel(interface: KernelInterface) -> bool:
    """In a listing, it shows by fields and an environment that our compiler never asks for."""
    own_kinds = [PayloadKind.BUFFER_OFFSET]
    if interface.has_uniform_groups:
        own_kinds.append(PayloadKind.ENQUEUED_LOCAL_SIZE)
    has_own_field = any(field.kind in own_kinds for field in interface.payload)
    return interface.is_foreign or has_own_field or interface.environment != SAFE_ENVIRONMENT


def _array_of(variable: StoredVariable) -> ArrayInfo:
    element_size = variable.size // max(math.prod(variable.shape), 1)
    return ArrayInfo(
        variable.name, variable.size, element_size, variable.offset, variable.shape, variable.dtype
    )


def _padding_of(parameter: Parameter) -> frozenset[int] | None:
    if parameter.dtype is None:
        return parameter.padding
    used = np.dtype(parameter.dtype).itemsize * parameter.components
    return frozenset(range(used, parameter.size))


class _Driver:
    def __init__(
        self, executable: Executable, interface: KernelInterface, launch: KernelLaunch
    ) -> None:
        target = executable.target
        self.target = target
        self.code = executable.code
        self.interface = interface
        self.launch = launch
        self.thread_count = -(-math.prod(launch.local_size) // interface.simd)
        self.space = _AddressSpace(executable, launch.program_data)
        self.buffers = {
            index: self._buffer(index, argument)
            for index, argument in enumerate(launch.arguments)
            if interface.parameters[index].is_buffer or isinstance(argument, Image)
        }
        self.samplers = self._bound_samplers()
        self.surfaces = self._bound_surfaces()
        self.private_address = self.space.reserve()
        self.printf_buffer = None
        if any(field.kind is PayloadKind.PRINTF_BUFFER for field in interface.payload):
            records = new_printf_buffer()
            array = ArrayInfo("the printf buffer", records.size)
            self.printf_buffer = self.space.map(array, records)
        self.local_arguments = {n: self._local_argument(n) for n in launch.local_offsets}
        self.buffer_tags: dict[Memory, int] = {}
        self.local_tags: dict[int, int] = {}
        if interface.tags_pointers:
            self.buffer_tags = dict(zip(self.space.memories, BUFFER_TAGS, strict=False))
            self.local_tags = dict(zip(self.local_arguments, LOCAL_ARGUMENT_TAGS, strict=False))

    def dispatch(self) -> Dispatch:
        interface = self.interface
        launch = self.launch
        private = interface.private_memory * interface.simd * self.thread_count
        for what, size, limit in (
            ("scratch memory a thread", interface.scratch_memory, self.target.max_scratch_memory),
            ("private memory a group", private, MAX_PRIVATE_MEMORY),
        ):
            if not 0 <= size <= limit:
                raise Error(f"{interface.name} needs {size} bytes of {what}; the limit is {limit}")
        cross_thread = self._cross_thread_data()
        short, indirect_data = self._payloads(cross_thread)
        payloads = short.pop(0)
        if self.target.loads_own_payload:
            data = np.frombuffer(indirect_data, np.uint8)
            memory = self.space.map(ArrayInfo("the payload", data.size), data)
            self.surfaces |= dict.fromkeys(STATELESS_INDEXES, Surface(memory.array, memory))
        return Dispatch(
            target=self.target,
            threads=payloads.threads(),
            short_groups={shape: each.threads() for shape, each in short.items()},
            range=replace(payloads.range, short={n: each.range for n, each in short.items()}),
            memories=self.space.memories,
            surfaces=self.surfaces,
            buffers={surface.array.name: surface for surface in self.buffers.values()},
            local_memory=launch.local_memory,
            local_arrays=self._local_arrays(),
            variables={residence: self._variables(residence) for residence in Residence},
            tagged=self._tagged(),
            exact_blocks=not _is_from_intel(interface),
            orders_lanes=_is_from_intel(interface) and not interface.lacks_sub_group_barrier,
            scratch_memory=interface.scratch_memory,
            private_memory=ArrayInfo("private memory", private) if private else None,
            private_stride=interface.private_memory,
            private_address=self.private_address,
            printf_buffer=self.printf_buffer,
            segment_addresses=self.space.segment_addresses,
            samplers=self.samplers,
            may_load_borders=_is_from_intel(interface),
            likely_handles={
                position: int.from_bytes(cross_thread[field.offset :][: field.size], "little")
                for position, field in surface_fields(self.code, interface, self.target).items()
            },
        )

    def _payloads(self, cross_thread: bytes) -> tuple[dict[int, Payloads], bytes]:
        """By shape, and the indirect data of them all. The groups differ in one field."""
        launch = self.launch
        payloads = {}
        indirect_data = b""
        fields = [each for each in self.interface.payload if each.kind is PayloadKind.LOCAL_SIZE]
        for shape, size in {0: launch.local_size, **launch.short_sizes}.items():
            own = bytearray(cross_thread)
            for field in fields:
                value = struct.pack("<3I", *size)[: field.size]
                own[field.offset : field.offset + len(value)] = value
            payloads[shape] = Payloads(
                self.target, self.interface, launch, size, bytes(own), len(indirect_data)
            )
            if self.target.loads_own_payload:
                indirect_data += payloads[shape].indirect_data()
        return payloads, indirect_data

    def _buffer(self, index: int, argument: Any) -> Surface:
        parameter = self.interface.parameters[index]
        if argument is None:
            return Surface(ArrayInfo(parameter.name, 0, parameter.size), None)
        image = None
        element_size = parameter.size
        if isinstance(argument, Image):
            image = ImageLayout(argument.kind, argument.format, argument.extents)
            element_size = argument.format.texel_bytes
        data = bytes_of(argument.array if image else argument)
        array = ArrayInfo(
            parameter.name,
            data.size,
            element_size,
            padding=frozenset() if image else _padding_of(parameter),
            is_read_only=parameter.read_only,
            flags=self.launch.buffer_flags.get(index, BufferFlag.NONE),
            image=image,
        )
        return Surface(array, self.space.map(array, data, self.launch.unset.get(index)))

    def _bound_surfaces(self) -> dict[int, Surface]:
        bindings = (each for each in self.interface.bindings if each.parameter in self.buffers)
        surfaces = {binding.index: self.buffers[binding.parameter] for binding in bindings}
        for field in self.interface.payload:
            if field.binding is not None and field.kind in SEGMENT_BASES:
                memory = self.space.segments[SEGMENT_BASES[field.kind]]
                surfaces[field.binding] = Surface(memory.array, memory)
        return surfaces

    def _bound_samplers(self) -> dict[int, Sampler]:
        samplers = {}
        for binding in self.interface.samplers:
            source = binding.source
            sampler = self.launch.arguments[source] if isinstance(source, int) else source
            assert isinstance(sampler, Sampler)
            samplers[binding.index] = sampler
        return samplers

    def _bindless_sampler(self, index: int) -> bytes:
        slot = _FIRST_BINDLESS_SAMPLER + _BINDLESS_SAMPLER_STEP * index
        self.samplers[slot] = self.samplers[index]
        return struct.pack("<I", slot * SAMPLER_STATE_BYTES)

    def _bindless(self, surface: Surface) -> bytes:
        """Gives the surface an index that the binding table leaves free, and packs its handle."""
        index = next((n for n in range(SCRATCH_INDEX) if n not in self.surfaces), None)
        if index is None:
            raise Error(f"{self.interface.name} has more than {SCRATCH_INDEX} surfaces")
        self.surfaces[index] = surface
        return struct.pack("<I", surface_handle(index))

    def _local_argument(self, index: int) -> ArrayInfo:
        parameter = self.interface.parameters[index]
        argument = self.launch.arguments[index]
        assert isinstance(argument, Local)
        offset = self.interface.local_memory + self.launch.local_offsets[index]
        size = argument.nbytes
        return ArrayInfo(parameter.name, size, parameter.size, offset, dtype=parameter.dtype)

    def _variables(self, residence: Residence) -> list[ArrayInfo]:
        own = [_array_of(each) for each in self.interface.variables if each.residence is residence]
        return [*own, *self.local_arguments.values()] if residence is Residence.LOCAL else own

    def _local_arrays(self) -> list[ArrayInfo]:
        """An address past several variables does not say which of them it has left."""
        size = self.interface.local_memory
        arguments = self.local_arguments.values()
        arrays = self._variables(Residence.LOCAL)
        if len(arrays) == len(arguments) + 1 or not size:
            return arrays
        return [ArrayInfo("local memory", size), *arguments]

    def _tagged(self) -> dict[int, Tagged]:
        tagged = {tag: Tagged(memory.array, memory) for memory, tag in self.buffer_tags.items()}
        for index, tag in self.local_tags.items():
            tagged[tag] = Tagged(self.local_arguments[index], Residence.LOCAL)
        segments = {home: self.space.segments.get(each) for each, home in RESIDENCES.items()}
        for variable in (each for each in self.interface.variables if each.tag):
            if storage := segments.get(variable.residence, variable.residence):
                tagged[variable.tag] = Tagged(_array_of(variable), storage)
        return tagged

    def _cross_thread_data(self) -> bytes:
        fields = self.interface.payload
        size = max([0, *(field.offset + field.size for field in fields)])
        end = self.target.cross_thread_address(self.interface, size)
        if end > self.target.grf_file_bytes and not self.target.loads_own_payload:
            raise Error(f"the arguments of {self.interface.name} do not fit in the registers")
        data = garbage(size)
        for field in fields:
            value = self._field_value(field)[: field.size]
            data[field.offset : field.offset + field.size] = value.ljust(field.size, b"\0")
        return bytes(data)

    def _field_value(self, field: PayloadField) -> bytes:
        launch = self.launch
        index = -1 if field.parameter is None else field.parameter
        if dwords := range_fields(launch, launch.local_size).get(field.kind):
            return struct.pack(f"<{len(dwords)}I", *dwords)
        described = described_fields(launch.arguments[index]) if index >= 0 else {}
        match field.kind:
            case kind if kind in described:
                return struct.pack("<I", described[kind])
            case PayloadKind.BINDLESS_SAMPLER if field.binding in self.samplers:
                return self._bindless_sampler(field.binding or 0)
            case PayloadKind.PRIVATE_BASE:
                return struct.pack("<Q", self.private_address)
            case PayloadKind.PRINTF_BUFFER if self.printf_buffer:
                return struct.pack("<Q", self.printf_buffer.address)
            case kind if SEGMENT_BASES.get(kind) in self.space.segment_addresses:
                return struct.pack("<Q", self.space.segment_addresses[SEGMENT_BASES[kind]])
            case kind if SEGMENT_SURFACES.get(kind) in self.space.segments:
                segment = self.space.segments[SEGMENT_SURFACES[kind]]
                return self._bindless(Surface(segment.array, segment))
            case PayloadKind.BINDLESS_SURFACE if index in self.buffers:
                return self._bindless(self.buffers[index])
            case PayloadKind.BUFFER_OFFSET:
                return b""
            case PayloadKind.BUFFER_ADDRESS if index in self.buffers:
                memory = self.buffers[index].memory
                tag = self.buffer_tags.get(memory, 0) << WIDE_TAG_SHIFT if memory else 0
                return struct.pack("<Q", memory.address | tag if memory else 0)
            case PayloadKind.LOCAL_OFFSET if index in launch.local_offsets:
                tag = self.local_tags.get(index, 0) << LOCAL_TAG_SHIFT
                return struct.pack("<I", launch.local_offsets[index] | tag)
            case PayloadKind.VALUE if 0 <= index < len(launch.arguments):
                if isinstance(argument := launch.arguments[index], bytes):
                    return argument[field.source_offset :]
        raise Error(f"a {field.kind} field of {self.interface.name} suits none of its parameters")
