"""Kernels that use several image features at once, with what they should give."""

import numpy as np

from backend.sim.control import CHECK_KINDS
from gbetui import Image, Sampler
from tests.images import reference
from tests.images.runners import run_kernel

MIXED = """
#pragma OPENCL EXTENSION cl_khr_3d_image_writes : enable
const sampler_t WRAP = CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_REPEAT | CLK_FILTER_LINEAR;
float4 fetch(read_only image2d_t image, sampler_t sampler, float2 at) {
    return read_imagef(image, sampler, at);
}
kernel void mixed(read_only image2d_t colours, sampler_t given, global float4 *floats,
                  read_only image2d_array_t numbers, global int4 *ints, write_only image3d_t cube,
                  read_write image1d_array_t rows, global int *sizes) {
    int i = get_global_id(0);
    float2 at = (float2)(i * 0.5f - 2.25f, 1.25f);
    floats[2 * i] = fetch(colours, given, at);
    floats[2 * i + 1].yw = fetch(colours, WRAP, at * 0.125f).yw;
    ints[i] = read_imagei(numbers, given, (float4)(at, i - 3, 0));
    write_imageui(cube, (int4)(i % 4, i / 4 % 3, i / 12, 0), (uint4)(i * 20, 1, 2, 3));
    write_imagef(rows, (int2)(i / 2, i % 2), 2 * read_imagef(rows, (int2)(i / 2, i % 2)));
    if (i == 0) {
        vstore4(get_image_dim(cube), 0, sizes);
        sizes[4] = get_image_array_size(numbers);
        sizes[5] = get_image_array_size(rows);
        sizes[6] = get_image_channel_order(colours);
        sizes[7] = get_image_channel_data_type(numbers);
    }
}
"""


def mixed_arguments():
    random = np.random.default_rng(1)
    return [
        Image(random.integers(0, 256, (3, 5, 4), np.uint8), order="BGRA"),
        Sampler("clamp"),
        np.zeros((24, 2, 4), np.float32),
        Image(random.integers(-999, 999, (4, 3, 5, 2), np.int16), "2d_array"),
        np.zeros((24, 4), np.int32),
        Image(np.zeros((2, 3, 4), np.uint8), "3d", type="unsigned_int8"),
        Image(np.arange(24, dtype=np.float16).reshape(2, 12), "1d_array"),
        np.zeros(8, np.int32),
    ]


def check_mixed(executable):
    arguments = mixed_arguments()
    assert run_kernel(executable, arguments, 24, checks=CHECK_KINDS) == []
    colours, given, floats, numbers, ints, cube, rows, sizes = arguments
    for i in range(24):
        at = np.array([i * 0.5 - 2.25, 1.25])
        wrapped = reference.sampled(colours, Sampler("repeat", "linear"), at * 0.125)
        assert np.array_equal(floats[i, 0], reference.sampled(colours, given, at))
        assert np.allclose(floats[i, 1], wrapped * [0, 1, 0, 1], atol=1e-6)
        assert np.array_equal(ints[i], reference.sampled(numbers, given, [*at, i - 3]))
    assert cube.array.ravel().tolist() == [min(20 * i, 255) for i in range(24)]
    assert rows.array.ravel().tolist() == [*range(0, 48, 2)]
    assert sizes.tolist() == [4, 3, 2, 0, 4, 2, 0x10B6, 0x10D8]


# By name: the width of the sub-group, the builtins' suffix, and the elements of each lane.
_BLOCK_SHAPES = {
    f"block{width}{suffix}{count}": (width, suffix, count)
    for width, suffix, count in [
        (16, "", 1),
        (16, "", 8),
        (16, "_us", 4),
        (16, "_uc", 16),
        (16, "", 2),
        (16, "_uc", 1),
    ]
}
_BLOCK_TYPES = {
    "": ("uint", "u4"),
    "_us": ("ushort", "u2"),
    "_uc": ("uchar", "u1"),
    "_ul": ("ulong", "u8"),
}


def block_kernel(name, width, suffix, count):
    size = "" if count == 1 else count
    type = f"{_BLOCK_TYPES[suffix][0]}{size}"
    return f"""
__attribute__((intel_reqd_sub_group_size({width})))
kernel void {name}(read_only image2d_t a, write_only image2d_t b, int x, int y, global {type} *o) {{
    {type} data = intel_sub_group_block_read{suffix}{size}(a, (int2)(x, y));
    o[get_sub_group_local_id()] = data;
    intel_sub_group_block_write{suffix}{size}(b, (int2)(x, y), data + ({type})1);
}}"""


BLOCKS = "".join(block_kernel(name, *shape) for name, shape in _BLOCK_SHAPES.items())


def check_block(executable, width, suffix, count):
    """Inside the image, and across each of its edges."""
    dtype = np.dtype(_BLOCK_TYPES[suffix][1])
    margin = 40
    for x, y in [(8, 1), (-8, -1), (148, 19)]:
        a = np.random.default_rng(2).integers(0, 1 << 32, (20, 40), np.uint32)
        b = np.zeros_like(a)
        out = np.zeros((width, count), dtype)
        assert run_kernel(executable, [a, b, x, y, out], width, width, CHECK_KINDS) == []
        start = 4 * margin + x
        block = np.s_[margin + y : margin + y + count, start : start + width * dtype.itemsize]
        expected = np.pad(a, margin, "edge").view(np.uint8)[block].copy().view(dtype)
        assert np.array_equal(out.T, expected)
        written = np.pad(np.zeros_like(a), margin)
        written.view(np.uint8)[block] = (expected + dtype.type(1)).view(np.uint8)
        assert np.array_equal(b, written[margin:-margin, margin:-margin])


def check_blocks(kernels):
    for name, shape in _BLOCK_SHAPES.items():
        check_block(kernels[name].executable, *shape)
