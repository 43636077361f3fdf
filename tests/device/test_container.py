"""Intel's driver loads our zebins and dispatches our code with the payload that we declared."""

import math
import random
import struct
from dataclasses import replace

import pytest

from backend.abi.interface import AddressPart, PayloadKind, Segment
from backend.abi.signature import ParameterKind
from backend.device.process import Driver, DriverError
from backend.device.records import BufferArgument, LocalArgument, Submission
from backend.encode.encoder import encode
from backend.encode.zebin_writer import write_zebin
from backend.isa.targets import GEN9
from tests.device.capture import read_capture
from tests.device.drivers import install_only
from tests.encode.kernels import compiled_sample, full_kernel, with_interface
from tests.inputs import SAMPLES

GROUPS = (3, 2, 4)
OFFSET = (100, 200, 300)
LOCAL_BYTES = 200


def launch_of(executable, device, zebin):
    """Every argument gets bytes of its own, so that a mix-up shows."""
    interface, generator = executable.interface, random.Random(1)
    arguments, buffers = [], []
    for index, parameter in enumerate(interface.parameters):
        if parameter.is_buffer:
            arguments.append(BufferArgument(len(buffers)))
            buffers.append(generator.randbytes(400 + 4 * index))
        elif parameter.kind is ParameterKind.LOCAL:
            arguments.append(LocalArgument(LOCAL_BYTES))
        else:
            arguments.append(generator.randbytes(parameter.size))
    local = interface.required_group_size or (5, 3, 2)
    whole = tuple(groups * size for groups, size in zip(GROUPS, local, strict=True))
    return Submission(device, zebin, interface.name, whole, local, OFFSET, arguments, buffers)


def submit(programs, folder):
    """Checks the dispatch of each kernel of each program, and gives the dispatches."""
    executables, launches = [], []
    with Driver() as driver:
        (device,) = driver.devices()
        for program in programs:
            executables += program
            launches += [launch_of(each, device, write_zebin(program)) for each in program]
        for launch in launches:
            driver.run(launch, time_limit=60)
    dispatches = read_capture(folder)
    for executable, launch, dispatch in zip(executables, launches, dispatches, strict=True):
        check_code(executable, dispatch)
        check_threads(executable.interface, launch, dispatch)
        check_cross_thread_data(executable.interface, launch, dispatch)
        check_surfaces(executable.interface, launch, dispatch)
    return dispatches


def check_code(executable, dispatch):
    encoded = encode(executable.code, GEN9)
    code = bytearray(dispatch.code(len(encoded.data)))
    halves = {}
    for offset, relocation in encoded.relocations:
        span = slice(offset, offset + relocation.size)
        value, code[span] = int.from_bytes(code[span], "little"), encoded.data[span]
        shift = 32 if relocation.part is AddressPart.HIGH else 0
        key = (relocation.segment, relocation.addend)
        halves[key] = halves.get(key, 0) | value << shift
    assert code == encoded.data
    for (segment, addend), address in halves.items():
        check_segment(executable, segment, address - addend, dispatch.memory)


def check_segment(executable, segment, address, memory):
    expected = executable.segments[segment]
    found = bytearray(memory.read(address, len(expected)))
    for pointer in executable.pointers:
        if pointer.segment is segment:
            span, target = slice(pointer.offset, pointer.offset + 8), pointer.target
            start = int.from_bytes(found[span], "little") - target.addend
            check_segment(executable, target.segment, start, memory)
            found[span] = expected[span]
    assert found == expected


def check_threads(interface, launch, dispatch):
    items, (width, height, _) = math.prod(launch.local_size), launch.local_size
    assert dispatch.simd == interface.simd
    assert dispatch.group_count == GROUPS
    assert dispatch.threads == math.ceil(items / interface.simd)
    assert dispatch.has_barrier == interface.has_barrier
    assert dispatch.scratch_memory >= interface.scratch_memory
    local_arguments = sum(getattr(each, "size", 0) for each in launch.arguments)
    assert dispatch.local_memory >= interface.local_memory + local_arguments
    assert len(dispatch.per_thread_data(0)) == 32 * (GEN9.cross_thread_register(interface) - 1)
    for item in range(items if interface.has_local_ids else 0):
        thread, lane = divmod(item, interface.simd)
        ids = struct.unpack("<48H", dispatch.per_thread_data(thread))[lane::16]
        assert ids == (item % width, item // width % height, item // width // height)


def check_cross_thread_data(interface, launch, dispatch):
    numbers = {
        PayloadKind.GLOBAL_OFFSET: OFFSET,
        PayloadKind.GLOBAL_SIZE: launch.global_size,
        PayloadKind.GROUP_COUNT: GROUPS,
        PayloadKind.LOCAL_SIZE: launch.local_size,
        PayloadKind.ENQUEUED_LOCAL_SIZE: launch.local_size,
        PayloadKind.WORK_DIMENSIONS: (3, 0, 0),
        PayloadKind.BUFFER_OFFSET: (0, 0, 0),
    }
    for field in interface.payload:
        found = dispatch.cross_thread_data[field.offset : field.offset + field.size]
        number = int.from_bytes(found, "little")
        argument = None if field.parameter is None else launch.arguments[field.parameter]
        if field.kind in numbers:
            assert found == struct.pack("<3I", *numbers[field.kind])[: field.size], field
        elif field.kind is PayloadKind.VALUE:
            assert found == argument[field.source_offset :][: field.size]
        elif field.kind is PayloadKind.BUFFER_ADDRESS:
            content = launch.buffers[argument.position]
            assert dispatch.memory.read(number, len(content)) == content
        elif field.kind is PayloadKind.LOCAL_OFFSET:
            assert number == local_offsets(interface)[field.parameter]
        else:
            assert number, field


def local_offsets(interface):
    offsets, end = {}, 0
    for index, parameter in enumerate(interface.parameters):
        if parameter.kind is ParameterKind.LOCAL:
            offsets[index] = end + -end % parameter.alignment
            end = offsets[index] + LOCAL_BYTES
    return offsets


def check_surfaces(interface, launch, dispatch):
    for binding in interface.bindings:
        content = launch.buffers[launch.arguments[binding.parameter].position]
        assert dispatch.memory.read(*dispatch.surface(binding.index)) == content


@pytest.mark.parametrize("simd", [8, 16])
def test_every_sample_is_dispatched(simd, capturing):
    with_buffers = [path for path in SAMPLES if "image2d_t" not in path.read_text()]
    programs = [compiled_sample(path, simd) for path in with_buffers]
    assert len(submit(programs, capturing)) >= 10


@pytest.mark.parametrize("product", ["skl", "kbl"])
def test_every_feature_of_the_container_is_dispatched(product, tmp_path, monkeypatch):
    install_only(monkeypatch, tmp_path, "intel", product=product)
    first = full_kernel()
    other_data = first.segments | {Segment.CONSTANTS: bytes(range(100, 140))}
    second = with_interface(replace(first, segments=other_data), name="null", simd=8)
    bare = with_interface(
        first, name="größe", parameters=(), payload=(), bindings=(), has_local_ids=False
    )
    dispatches = submit([[first, second, bare]], tmp_path)
    assert [each.scratch_memory for each in dispatches] == [4096] * 3


def test_unused_local_arguments_overwrite_nothing(capturing):
    kernel, programs = full_kernel(), []
    for end in (0, 24, 32, 96):  # so that the payload ends inside a register, or with it
        payload = tuple(each for each in kernel.interface.payload if each.offset < end)
        programs.append([with_interface(kernel, payload=payload)])
    assert len(submit(programs, capturing)) == 4


def test_another_generation_refuses_our_zebin(tmp_path, monkeypatch):
    install_only(monkeypatch, tmp_path, "intel", product="tgllp")
    with pytest.raises(DriverError, match="INVALID_BINARY"):
        submit([[full_kernel()]], tmp_path)
