"""Images and samplers on the host: defaults, formats, limits and errors."""

from dataclasses import replace

import numpy as np
import pytest

from backend.abi.copies import with_copied_buffers
from backend.abi.image_formats import FORMATS, ChannelOrder
from backend.abi.interface import KernelInterface
from backend.abi.launch import make_launch
from backend.abi.records import format_parameter, parse_record, read_parameter
from backend.abi.signature import (
    ImageAccess,
    ImageKind,
    ImageType,
    TexelValues,
    image_parameter,
    sampler_parameter,
)
from backend.base.errors import Location
from backend.isa.targets import GEN9, XE_LP
from gbetui import Error, Image, Sampler


def launched(parameter, value):
    interface = KernelInterface("k", 16, (parameter,))
    return make_launch(interface, 1, 1, [value], target=GEN9)


def fitted(value, kind, **details):
    parameter = image_parameter("src", ImageType(ImageKind(kind), **details))
    return launched(parameter, value).arguments[0]


@pytest.mark.parametrize(
    ("shape", "dtype", "expected"),
    [
        ((7,), "f4", "1d 7 R float"),
        ((3, 4), "u1", "2d 4x3 R unorm_int8"),
        ((3, 5, 4), "u2", "2d 5x3 RGBA unorm_int16"),
        ((3, 5, 6), "i1", "3d 6x5x3 R signed_int8"),
        ((3, 5, 6, 2), "f2", "3d 6x5x3 RG half_float"),
    ],
)
def test_the_array_gives_the_defaults(shape, dtype, expected):
    assert repr(Image(np.zeros(shape, dtype))) == f"<Image {expected}>"


def test_the_parameter_decides_what_was_left_out():
    array = np.zeros((3, 5, 4), np.uint8)
    image = fitted(Image(array), "2d_array", values=TexelValues.UINT)
    assert repr(image) == "<Image 2d_array 4x5x3 R unsigned_int8>"
    assert (image.width, image.height, image.depth, image.layers) == (4, 5, 1, 3)
    assert image.array is array
    assert fitted(np.zeros((2, 2), "f4"), "2d", is_depth=True).order is ChannelOrder.DEPTH


@pytest.mark.parametrize(
    ("make", "complaint"),
    [
        (lambda: Image([1.0]), "takes a numpy array"),
        (lambda: Image(np.zeros(3)), "not float64; convert"),
        (lambda: Image(np.zeros((4, 4), "f4").T), "not contiguous"),
        (lambda: Image(np.zeros((0, 4), "f4")), "from 1 up to 16384x16384"),
        (lambda: Image(np.zeros(16385, "u1"), "1d"), "from 1 up to 16384 texels"),
        (lambda: Image(np.zeros((4, 4, 3), "u1"), "2d"), "add a fourth"),
        (lambda: Image(np.zeros((4, 4, 4), "f4"), order="bgra"), "unorm_int8, not float"),
        (lambda: Image(np.zeros(4, "f4"), type="half_float"), "array of float16, not float32"),
        (lambda: Image(np.zeros(4, "f4"), "4d"), "kind is 1d, 1d_buffer"),
        (lambda: fitted(Image(np.zeros(4, "f4"), "1d"), "2d"), "src .* kind 2d, not 1d"),
        (lambda: fitted(np.zeros(4, "f4"), "2d"), r"shape \(height, width\)"),
        (lambda: fitted(np.zeros(4, "f4"), "1d", values=TexelValues.INT), "int4, which needs"),
        (lambda: fitted(None, "2d"), "takes a gbetui.Image"),
        (lambda: Sampler("wrap"), "addressing is none, clamp_to_edge"),
        (lambda: launched(sampler_parameter("s"), 4), "takes a gbetui.Sampler"),
        (lambda: launched(sampler_parameter("s"), Sampler("repeat", normalized=False)), "needs"),
    ],
)
def test_a_misfit_is_named(make, complaint):
    with pytest.raises(Error, match=complaint):
        make()


def test_a_texel_survives_a_read_and_a_write():
    for format in FORMATS:
        texels = np.arange(1, 121).astype(format.dtype).reshape(-1, format.channels)
        assert np.array_equal(format.from_rgba(format.to_rgba(texels)), texels), format


def test_reads_fill_in_and_writes_saturate():
    image = Image(np.array([[255, 0, 51, 102]], np.uint8), "1d", "BGRA")
    assert np.allclose(image.rgba(), [[0.2, 0, 1, 0.4]])
    assert Image(np.array([-128], np.int8), type="snorm_int8").rgba().tolist() == [[-1, 0, 0, 1]]
    assert image.format.from_rgba(np.array([np.nan, 2, -1, 0.5])).tolist() == [0, 255, 0, 128]


def test_a_sampler_has_the_bits_of_opencl_c():
    assert Sampler.from_bits(0x1 | 0x8 | 0x20) == Sampler("mirrored_repeat", "linear")
    assert Sampler("clamp").bits == 0x14
    with pytest.raises(Error, match="no sampler"):
        Sampler.from_bits(0x3E)


def test_a_copied_launch_has_images_of_its_own():
    array = np.ones((2, 2), np.float32)
    launch = launched(image_parameter("src", ImageType(ImageKind.TWO_D)), array)
    (copy,) = with_copied_buffers(launch).arguments
    assert np.array_equal(copy.array, array)
    assert not np.shares_memory(copy.array, array)


def test_an_image_parameter_survives_as_text():
    type = ImageType.named("image2d_array_depth_t", ImageAccess.READ_WRITE)
    parameter = image_parameter("src", replace(type, values=TexelValues.FLOAT))
    assert read_parameter(parse_record(format_parameter(parameter), Location("k"))) == parameter


def test_the_target_limits_a_3d_image():
    interface = KernelInterface("k", 16, (image_parameter("src", ImageType(ImageKind.THREE_D)),))
    wide = Image(np.zeros((2, 2, 2049), "u1"), "3d")
    assert make_launch(interface, 1, 1, [wide], target=GEN9).arguments[0].width == 2049
    with pytest.raises(Error, match="up to 2048x2048x2048 texels, not 2049x2x2"):
        make_launch(interface, 1, 1, [wide], target=XE_LP)
