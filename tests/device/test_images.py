"""Images and samplers on their way to a device and back."""

import numpy as np
import pytest

import gbetui
from backend.abi.arguments import array_of
from backend.abi.images import Image
from backend.abi.interface import KernelInterface
from backend.abi.launch import make_launch
from backend.abi.samplers import Sampler
from backend.abi.signature import ImageAccess, ImageType, image_parameter, sampler_parameter
from backend.device.process import Driver
from backend.device.records import SourceProgram
from backend.device.submission import Buffers
from backend.isa.targets import GEN8, GEN9, GEN11, XE2, XE_HPG, XE_LP, XE_LPG
from gbetui.run.comparison import compare
from gbetui.run.options import Tolerance
from tests.compiler.helpers import build_of
from tests.device.capture import read_capture
from tests.device.drivers import pose_as
from tests.device.replay import replay
from tests.images.kernels import MIXED, mixed_arguments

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
    found = compare(
        parameters("image2d_t")[2], simulated, device, Tolerance(16), Image(device, type=type)
    )
    assert found.differing == differing
    assert str(found.differences[-1]) == "to[1, 2, 0]: simulator 9, device 7"


@pytest.mark.parametrize("target", [GEN8, GEN9, GEN11, XE_LP, XE_HPG], ids=lambda each: each.name)
def test_the_drivers_surface_and_sampler_states_give_the_right_texels(
    target, monkeypatch, tmp_path
):
    pose_as(monkeypatch, tmp_path, target)
    kernel = gbetui.compile(MIXED, "-cl-std=CL3.0", target.name)["mixed"]
    arguments = mixed_arguments()
    kernel.run(24, 24, *arguments, on="gpu")
    kernel.run(24, 24, *arguments)
    arrays = {n: array for n, array in enumerate(map(array_of, arguments)) if array is not None}
    sizes = {index: array.nbytes for index, array in arrays.items()}
    outcome, results = replay(*read_capture(tmp_path), build_of(kernel).allocated, sizes)
    assert not outcome.findings
    for index, array in arrays.items():
        assert results[index].tobytes() == array.tobytes(), kernel.parameters[index].name


@pytest.mark.parametrize("target", [XE_LPG, XE2], ids=lambda each: each.name)
def test_the_newer_driver_enqueues_images(target, monkeypatch, tmp_path):
    pose_as(monkeypatch, tmp_path, target)
    kernel = gbetui.compile(MIXED, "-cl-std=CL3.0", target.name)["mixed"]
    assert kernel.run(24, 24, *mixed_arguments(), on="gpu").ending == "submitted, not executed"


BLUR = """
kernel void blur(read_only image2d_t from, sampler_t sampler, write_only image2d_t to) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    float4 left = read_imagef(from, sampler, at - (int2)(1, 0));
    write_imagef(to, at, (left + 2 * read_imagef(from, sampler, at)) / 3);
}"""


def test_a_reference_run_fills_the_callers_image(pocl):
    source = np.random.default_rng(0).integers(0, 256, (4, 6, 4), np.uint8)
    result = np.zeros_like(source)
    kernel = gbetui.compile(BLUR)["blur"]
    run = kernel.run((6, 4), None, source, Sampler(), result, on="gpu", device=0).hardware
    assert run.agrees and [*run.comparisons] == ["from", "to"]
    left = source[:, [0, 0, 1, 2, 3, 4]]
    assert np.abs(result - (left + 2.0 * source) / 3).max() < 0.6
