"""The API's rules, as pyopencl meets them. test_api.py runs these under `gbetui exec`."""

import gc
import os
import threading
import time
from functools import partial
from pathlib import Path

import numpy as np
import pyopencl as cl
import pytest

from tests.host.modules import specialisable_module

flags = cl.mem_flags
Status = cl.status_code
COMPLETE = cl.command_execution_status.COMPLETE
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

SOURCE = """
kernel void add(global int *a, global const int *b) { a[get_global_id(0)] += b[get_global_id(0)]; }
kernel void say(int n) { printf("%d squared is %d\\n", n, n * n); }
kernel void swap(read_only image2d_t in, sampler_t s, write_only image2d_t out) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    write_imageui(out, at, read_imageui(in, s, at + (int2)(1, 0)).wzyx);
}
__attribute__((reqd_work_group_size(24, 1, 1), vec_type_hint(uint4), intel_reqd_sub_group_size(8)))
kernel void described(global volatile uint *restrict p, constant float4 *c, local char *l, short s)
{}
"""


@pytest.fixture(scope="module")
def context():
    return cl.create_some_context(interactive=False)


@pytest.fixture
def queue(context):
    return cl.CommandQueue(context)


@pytest.fixture(scope="module")
def program(context):
    return cl.Program(context, SOURCE).build()


def numbers(count):
    return np.arange(count, dtype=np.int32)


def buffer_of(context, array):
    return cl.Buffer(context, flags.COPY_HOST_PTR, hostbuf=array)


def read(queue, buffer):
    array = np.empty(buffer.size // 4, np.int32)
    cl.enqueue_copy(queue, array, buffer)
    return array.tolist()


def first_result(queue, kernel):
    out = cl.Buffer(queue.context, 0, 4)
    kernel(queue, (1,), None, out)
    return read(queue, out)[0]


def status_of(call, *arguments, **options):
    with pytest.raises(cl.Error) as raised:
        call(*arguments, **options)
    return raised.value.code


def test_a_sub_buffer_is_a_part_of_its_parent_and_outlives_it(context, queue, program):
    whole = buffer_of(context, numbers(64))
    part = whole.get_sub_region(128, 16)
    program.add(queue, (4,), None, part, whole)
    assert read(queue, whole)[31:37] == [31, 32, 34, 36, 38, 36]
    assert status_of(whole.get_sub_region, 4, 16) == Status.MISALIGNED_SUB_BUFFER_OFFSET
    whole.release()
    buffer_of(context, -numbers(64))
    assert read(queue, part) == [32, 34, 36, 38]


def test_a_launch_sees_a_buffer_that_is_still_mapped(context, queue, program):
    buffer = cl.Buffer(context, flags.ALLOC_HOST_PTR, 16)
    both = cl.map_flags.READ | cl.map_flags.WRITE
    mapped, _ = cl.enqueue_map_buffer(queue, buffer, both, 0, (4,), np.int32)
    mapped[:] = 5
    program.add(queue, (4,), None, buffer, buffer_of(context, numbers(4))).wait()
    assert mapped.tolist() == [5, 6, 7, 8]


def test_two_buffers_may_use_the_same_host_memory(context, queue, program):
    array = numbers(4)
    a, b = (cl.Buffer(context, flags.USE_HOST_PTR, hostbuf=array) for _ in "ab")
    array[0] = 10
    program.add(queue, (4,), None, a, b).wait()
    assert array.tolist() == [20, 2, 4, 6]


def test_new_buffers_hold_zeros_and_never_overlap(context, queue):
    random = np.random.default_rng(1)
    live = {}
    for number in range(1, 150):
        count = int(2 ** random.uniform(0, 17))
        live[number] = cl.Buffer(context, 0, 4 * count)
        assert not any(read(queue, live[number]))
        cl.enqueue_fill_buffer(queue, live[number], np.int32(number), 0, 4 * count)
        if len(live) > 10:
            old = int(random.choice([*live]))
            assert set(read(queue, live.pop(old))) == {old}


def test_rectangles_are_copied_and_may_interleave(context, queue):
    expected = numbers(64).reshape(8, 8)
    buffer = buffer_of(context, expected)
    rect = {"region": (8, 3), "src_pitches": (32,), "dst_pitches": (32,), "src_origin": (0, 1)}
    cl.enqueue_copy(queue, buffer, buffer, dst_origin=(8, 0), **rect)
    expected[:3, 2:4] = expected[1:4, :2]
    assert read(queue, buffer) == expected.ravel().tolist()
    overlap = status_of(cl.enqueue_copy, queue, buffer, buffer, dst_origin=(4, 0), **rect)
    assert overlap == Status.MEM_COPY_OVERLAP
    corner = np.zeros((2, 3), np.int32)
    origins = {"buffer_origin": (20, 6), "host_origin": (0, 0)}
    cl.enqueue_copy(queue, corner, buffer, region=(12, 2), buffer_pitches=(32,), **origins)
    assert (corner == expected[6:, 5:]).all()


def test_an_image_in_host_memory_with_gaps_is_sampled_written_and_filled(context, queue, program):
    format = cl.ImageFormat(cl.channel_order.RGBA, cl.channel_type.UNSIGNED_INT8)
    texels = np.arange(2 * 3 * 4, dtype=np.uint8).reshape(2, 3, 4)
    given = cl.create_image(context, flags.COPY_HOST_PTR, format, (3, 2), hostbuf=texels)
    wide = np.full((2, 5, 4), 99, np.uint8)
    out = cl.create_image(context, flags.USE_HOST_PTR, format, (3, 2), (20,), hostbuf=wide)
    sampler = cl.Sampler(context, False, cl.addressing_mode.CLAMP, cl.filter_mode.NEAREST)
    program.swap(queue, (3, 2), None, given, sampler, out)
    cl.enqueue_fill_image(queue, out, np.uint32([1, 2, 3, 300]), (2, 1), (1, 1)).wait()
    assert (wide[:, :2] == texels[:, 1:, ::-1]).all()
    assert wide[:, 2].tolist() == [[0, 0, 0, 0], [1, 2, 3, 255]]
    assert (wide[:, 3:] == 99).all()


def test_a_blocked_thread_goes_on_when_another_sets_the_user_event(context, queue, program):
    gate = cl.UserEvent(context)
    a = buffer_of(context, numbers(4))
    add = cl.Kernel(program, "add")
    launch = add(queue, (4,), None, a, buffer_of(context, numbers(4)), wait_for=[gate])
    add.set_arg(0, buffer_of(context, numbers(4)))  # too late for that launch
    gc.collect()
    results = []
    readers = [threading.Thread(target=lambda: results.append(read(queue, a))) for _ in range(3)]
    for reader in readers:
        reader.start()
    time.sleep(0.1)
    assert not results and launch.command_execution_status > COMPLETE
    gate.set_status(COMPLETE)
    for reader in readers:
        reader.join()
    assert results == [[0, 2, 4, 6]] * 3


def test_a_failed_user_event_cancels_what_waits_for_it(context, queue):
    gate = cl.UserEvent(context)
    buffer = buffer_of(context, numbers(2))
    fill = cl.enqueue_fill_buffer(queue, buffer, np.int32(7), 0, 8, wait_for=[gate])
    called = threading.Event()
    fill.set_callback(COMPLETE, lambda status: status < 0 and called.set())
    gate.set_status(-1)
    assert status_of(fill.wait) == Status.EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST
    assert called.wait(60)
    assert read(queue, buffer) == [0, 1]


def test_an_unordered_queue_runs_what_need_not_wait(context):
    queue = cl.CommandQueue(context, properties=0b11)
    gate = cl.UserEvent(context)
    held = cl.enqueue_marker(queue, wait_for=[gate])
    free = cl.enqueue_fill_buffer(queue, cl.Buffer(context, 0, 4), np.int32(7), 0, 4)
    barrier = cl.enqueue_barrier(queue)
    ended = [each.command_execution_status == COMPLETE for each in (held, free, barrier)]
    assert ended == [False, True, False]
    gate.set_status(COMPLETE)
    assert free.profile.start <= free.profile.end <= held.profile.end <= barrier.profile.start


def test_many_threads_launch_at_once(context, program):
    def work(number):
        queue = cl.CommandQueue(context)
        total = cl.Buffer(context, 0, 16)
        for _ in range(20):
            kernels[number](queue, (4,), None, total, buffer_of(context, numbers(4) + number))
        results[number] = read(queue, total)

    kernels = [cl.Kernel(program, "add") for _ in range(4)]
    results = {}
    threads = [threading.Thread(target=work, args=[number]) for number in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert results == {n: (20 * (numbers(4) + n)).tolist() for n in range(4)}


def test_printf_reaches_the_output_of_the_host(queue, program, capfd):
    program.say(queue, (1,), None, np.int32(12)).wait()
    assert capfd.readouterr().out == "12 squared is 144\n"


def test_a_kernel_describes_itself(context, program):
    kernel = program.described
    device = context.devices[0]
    assert set(kernel.attributes.split()) == {
        "reqd_work_group_size(24,1,1)",
        "vec_type_hint(uint4)",
        "intel_reqd_sub_group_size(8)",
    }
    queries = cl.kernel_arg_info.TYPE_NAME, cl.kernel_arg_info.TYPE_QUALIFIER
    described = [[kernel.get_arg_info(index, each) for each in queries] for index in range(4)]
    assert described == [["uint*", 6], ["float4*", 1], ["char*", 0], ["short", 0]]
    count = cl.kernel_sub_group_info.SUB_GROUP_COUNT_FOR_NDRANGE
    assert kernel.get_sub_group_info(device, count, (20,)) == 3


def test_misuse_gets_its_code(context, queue, program):
    a = buffer_of(context, numbers(4))
    add = cl.Kernel(program, "add")
    launch = cl.enqueue_nd_range_kernel
    assert status_of(launch, queue, add, (4,), None) == Status.INVALID_KERNEL_ARGS
    assert status_of(add, queue, (4,), (3,), a, a) == Status.INVALID_WORK_GROUP_SIZE
    assert status_of(program.say.set_arg, 0, np.int64(1)) == Status.INVALID_ARG_SIZE
    assert status_of(cl.enqueue_copy, queue, numbers(5), a) == Status.INVALID_VALUE
    a.release()
    assert status_of(launch, queue, add, (4,), None) == Status.INVALID_KERNEL_ARGS


def test_sources_are_linked_with_their_own_options_and_headers(context, queue):
    header = cl.Program(context, "int value(void);\n#define TWICE(x) (2 * (x))")
    headers = [("sub/value.h", header)]
    main = "#include <sub/value.h>\nkernel void k(global int *out) { *out = TWICE(value()) + N; }"
    parts = [
        cl.Program(context, main).compile("-DN=1", headers=headers),
        cl.Program(context, "int value(void) { return N; }").compile("-DN=20"),
    ]
    library = cl.link_program(context, parts[1:], "-create-library")
    assert first_result(queue, cl.link_program(context, [parts[0], library]).k) == 41
    assert status_of(cl.link_program, context, parts[:1]) == Status.LINK_PROGRAM_FAILURE


def test_an_edited_or_shadowed_header_is_seen_and_a_binary_needs_none(
    context, queue, tmp_path, monkeypatch
):
    def built():
        source = '#include "n.h"\nkernel void k(global int *out) { *out = N; }'
        return cl.Program(context, source).build("-I first -Isecond")

    monkeypatch.chdir(tmp_path)
    Path("first").mkdir()
    Path("second").mkdir()
    header = Path("second/n.h")
    programs = []
    for number in (1, 2):
        header.write_text(f"#define N {number}")
        os.utime(header, (0, 0))
        programs.append(built())
    Path("first/n.h").write_bytes("\ufeff#define N 3\r\n".encode())
    programs.append(built())
    header.unlink()
    programs.append(cl.Program(context, context.devices, programs[0].binaries).build())
    assert [first_result(queue, each.k) for each in programs] == [1, 2, 3, 1]


def test_a_damaged_binary_is_refused(context, program):
    (binary,) = program.binaries
    for damaged in (binary[:-9], binary.replace(b'"sources"', b'"others"'), b"\x7fELF.", b"text"):
        assert status_of(cl.Program, context, context.devices, [damaged]) == Status.INVALID_BINARY


def test_variables_last_from_launch_to_launch_in_each_program(context, queue):
    source = """
        global int count = 5;
        kernel void step(global int *out) { *out = ++count; }
        kernel void peek(global int *out) { *out = count; }"""
    one, other = (cl.Program(context, source).build("-cl-std=CL3.0") for _ in range(2))
    kernels = one.step, one.step, one.peek, other.peek
    assert [first_result(queue, each) for each in kernels] == [6, 7, 7, 5]


def test_spirv_takes_specialization_constants(context, queue):
    plain, special = (cl.Program(context, specialisable_module()) for _ in range(2))
    special._get_prg().set_specialization_constant(7, np.int32(-9).tobytes())
    assert [first_result(queue, each.build().k) for each in (plain, special)] == [3, -9]


def test_the_extensions_and_features_are_the_macros_of_the_compiler(context):
    device = context.devices[0]
    of_api = {"cl_khr_icd", "cl_khr_il_program", "cl_khr_create_command_queue"}
    names = {*device.extensions.split(), *(each.name for each in device.opencl_c_features)}
    source = "".join(f"#ifndef {name}\n#error {name}\n#endif\n" for name in names - of_api)
    assert cl.Program(context, source).build("-cl-std=CL3.0").num_kernels == 0


def test_a_sampler_that_repeats_without_normalized_coordinates_reads_inside_the_image(
    context, queue
):
    source = """kernel void k(global int *out, read_only image1d_t in, sampler_t s) {
        out[get_global_id(0)] = read_imagei(in, s, (int)get_global_id(0)).x;
    }"""
    format = cl.ImageFormat(cl.channel_order.R, cl.channel_type.SIGNED_INT32)
    image = cl.create_image(context, flags.COPY_HOST_PTR, format, (41,), hostbuf=numbers(41))
    sampler = cl.Sampler(context, False, cl.addressing_mode.REPEAT, cl.filter_mode.NEAREST)
    out = cl.Buffer(context, 0, 4 * 41)
    cl.Program(context, source).build().k(queue, (41,), None, out, image, sampler)
    assert read(queue, out) == [*range(41)]
    assert sampler.addressing_mode == cl.addressing_mode.REPEAT


def test_a_3d_image_may_be_as_wide_as_the_device_says_but_holds_no_depths(context):
    width = context.devices[0].image3d_max_width
    bytes_ = cl.ImageFormat(cl.channel_order.R, cl.channel_type.UNORM_INT8)
    depths = cl.ImageFormat(0x10BD, cl.channel_type.FLOAT)  # pyopencl has no name for CL_DEPTH
    create = partial(cl.create_image, context, flags.READ_ONLY)
    assert create(bytes_, (width, 2, 2)).width == 16384
    assert status_of(create, bytes_, (width + 1, 2, 2)) == Status.INVALID_IMAGE_SIZE
    assert create(depths, (2, 2)).height == 2
    assert status_of(create, depths, (2, 2, 2)) == Status.IMAGE_FORMAT_NOT_SUPPORTED


def test_a_kernel_holds_a_reference_to_its_program(context):
    program = cl.Program(context, "kernel void k() {}").build()
    before = program.reference_count
    kernel = cl.Kernel(program, "k")
    assert program.reference_count == before + 1
    del kernel
    assert program.reference_count == before
