"""Images and samplers on their way to a device and back."""

import numpy as np
import pytest

from backend.abi.images import Image
from backend.abi.interface import KernelInterface
from backend.abi.launch import make_launch
from backend.abi.samplers import Sampler
from backend.abi.signature import ImageAccess, ImageType, image_parameter, sampler_parameter
from backend.device.process import Driver
from backend.device.records import SourceProgram
from backend.device.submission import Buffers
from backend.isa.targets import GEN9
from gbetui.run.device.comparison import compare

# By type: the extents, and the coordinate of a work-item.
KINDS = {
    "image1d_t": ((5,), "x"),
    "image1d_buffer_t": ((5,), "x"),
    "image1d_array_t": ((5, 3), "(int2)(x, y)"),
    "image2d_t": ((5, 3), "(int2)(x, y)"),
    "image2d_array_t": ((5, 3, 2), "(int4)(x, y, z, 0)"),
    "image3d_t": ((5, 3, 2), "(int4)(x, y, z, 0)"),
}
SHIFT = """
#pragma OPENCL EXTENSION cl_khr_3d_image_writes : enable
kernel void shift(read_only TYPE from, sampler_t sampler, write_only TYPE to) {
    int x = get_global_id(0) + STEP, y = get_global_id(1), z = get_global_id(2);
    uint4 texel = READ;
    x -= STEP;
    write_imageui(to, PLACE, texel + 1);
}"""


def parameters(type):
    source = ImageType.named(type, ImageAccess.READ_ONLY)
    result = ImageType.named(type, ImageAccess.WRITE_ONLY)
    sampler = sampler_parameter("sampler")
    return image_parameter("from", source), sampler, image_parameter("to", result)


def test_every_kind_of_image_comes_back(pocl):
    with Driver() as driver:
        for type, (extents, place) in KINDS.items():
            step = int("buffer" not in type)  # which takes no sampler
            read = f"read_imageui(from, {'sampler, ' * step}{place})"
            words = {"TYPE": type, "STEP": step, "READ": read, "PLACE": place}
            text = "".join(f"#define {name} {word}\n" for name, word in words.items()) + SHIFT
            texels = np.arange(4 * np.prod(extents), dtype=np.uint32).reshape(*extents[::-1], 4)
            arguments = texels, Sampler("clamp"), np.zeros_like(texels)
            interface = KernelInterface("shift", 8, parameters(type))
            launch = make_launch(interface, extents, None, arguments, None, target=GEN9)
            buffers = Buffers(interface, launch)
            sent = buffers.submission(*driver.devices(), SourceProgram(text, ()), "shift")
            got = buffers.results(driver.run(sent, 60))[2].view(np.uint32).reshape(texels.shape)
            wanted = np.ones_like(texels)
            wanted[..., : 5 - step, :] += texels[..., step:, :]
            assert np.array_equal(got, wanted), type


@pytest.mark.parametrize(("type", "differing"), [("unorm_int8", 1), ("unsigned_int8", 2)])
def test_only_a_normalized_texel_may_round_the_other_way(type, differing):
    simulated = np.full((2, 3, 4), 9, np.uint8)
    device = simulated.copy()
    device[0, 1, 2] = 10
    device[1, 2, 0] = 7
    found = compare(parameters("image2d_t")[2], simulated, device, 16, Image(device, type=type))
    assert found.differing == differing
    assert str(found.differences[-1]) == "to[1, 2, 0]: simulator 9, device 7"
