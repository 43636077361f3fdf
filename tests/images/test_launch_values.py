"""Images and samplers as text and files."""

import struct
import zlib

import numpy as np
import pytest
from imagecodecs import png_decode, png_encode

from backend.abi.images import Image
from backend.abi.samplers import Sampler
from backend.abi.signature import (
    ImageKind,
    ImageType,
    TexelValues,
    image_parameter,
    sampler_parameter,
)
from gbetui.run.data.png import png_bytes
from gbetui.run.data.values import argument_value, array_file, with_file_name
from gbetui.run.spec import LaunchError


def image(text, kind="2d", values="float"):
    declared = ImageType(ImageKind(kind), values=TexelValues(values))
    return argument_value(image_parameter("src", declared), str(text))


def chunk(name, data):
    return struct.pack(">I", len(data)) + name + data + struct.pack(">I", zlib.crc32(name + data))


def png(width, height, bits, colour_type, rows, *chunks):
    head = chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, bits, colour_type, 0, 0, 0))
    body = chunk(b"IDAT", zlib.compress(b"".join(b"\0" + bytes(row) for row in rows)))
    return b"".join([b"\x89PNG\r\n\x1a\n", head, *chunks, body, chunk(b"IEND", b"")])


@pytest.mark.parametrize(
    "data",
    [
        png(2, 1, 8, 0, [[51, 255]]),
        png(2, 1, 4, 0, [[0x3F]]),
        png(2, 1, 16, 0, [[51, 51, 255, 255]]),
        png(2, 1, 8, 4, [[51, 255, 255, 255]]),
        png(2, 1, 8, 2, [[51] * 3 + [255] * 3], chunk(b"gAMA", struct.pack(">I", 100_000))),
        png(2, 1, 8, 6, [[51, 51, 51] + [255] * 5]),
        png(2, 1, 1, 3, [[0x40]], chunk(b"PLTE", bytes([51] * 3 + [255] * 3))),
    ],
    ids=["grey", "4 bits", "16 bits", "grey and alpha", "gamma", "alpha", "palette"],
)
def test_one_picture_reads_alike_however_it_is_saved(tmp_path, data):
    (tmp_path / "a.PNG").write_bytes(data)
    expected = [[[0.2, 0.2, 0.2, 1], [1, 1, 1, 1]]]
    np.testing.assert_allclose(image(tmp_path / "a.PNG").rgba(), expected, rtol=1e-7)


def test_a_png_keeps_16_bits_of_colour_both_ways(tmp_path):
    pixels = np.arange(24, dtype=np.uint16).reshape(2, 3, 4) * 2001
    (tmp_path / "a.png").write_bytes(png_encode(pixels))
    assert np.array_equal(png_decode(png_bytes(image(tmp_path / "a.png"))), pixels)


@pytest.mark.parametrize(
    ("prefix", "values", "format", "first"),
    [
        ("", "uint", "RGBA unsigned_int8", [255, 51, 0, 255]),
        ("", "int", "RGBA signed_int32", [255, 51, 0, 255]),
        ("bgra:", "float", "BGRA unorm_int8", [0, 51, 255, 255]),
        ("sRGBA:", "float", "sRGBA unorm_int8", [255, 51, 0, 255]),
        ("RG:half_float:", "float", "RG half_float", [1, np.float16(0.2)]),
    ],
)
def test_a_png_takes_a_format(tmp_path, prefix, values, format, first):
    (tmp_path / "a.png").write_bytes(png(1, 1, 8, 2, [[255, 51, 0]]))
    read = image(f"{prefix}{tmp_path}/a.png", values=values)
    assert (str(read.format), read.texels[0, 0].tolist()) == (format, first)


def test_generators_give_what_the_kernel_reads():
    assert image("R:unorm_int8:fill:3x2:0.2").texels.tolist() == [[[51]] * 3] * 2
    assert image("range:2x1", values="uint").texels.reshape(-1).tolist() == [*range(8)]
    assert image("pattern:4x8").rgba()[2, 1].tolist() == [0.25, 0.25, 0, 1]
    assert image("zeros:5x4x3", "2d_array").layers == 3


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("zeros:64", "write its extents as in zeros:64x48"),
        ("zeros:99999x99999", "a generator makes 1 to 67,108,864 texels"),
        ("zeros:20000x1", "up to 16384x16384 texels"),
        ("BGRA:float:zeros:2x2", "the order BGRA has the type unorm_int8"),
        ("a.csv", "an image takes a .png, .npy or .npz file"),
        ("a.jpg", "it takes a .png or .npy file"),
        ("missing.png", "cannot read missing.png"),
        ("text.png", "text.png is not a PNG file"),
        ("cut.png", "cut.png is a damaged PNG file"),
        ("huge.png", "huge.png has 16000x16000 pixels"),
    ],
)
def test_a_wrong_image_is_explained(tmp_path, monkeypatch, capfd, text, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "text.png").write_text("no")
    (tmp_path / "cut.png").write_bytes(png(2, 1, 8, 0, [[1, 2]])[:45])
    (tmp_path / "huge.png").write_bytes(png(16000, 16000, 8, 0, []))
    with pytest.raises(LaunchError, match=rf"argument src \(image2d_t\): .*{message}"):
        image(text)
    assert capfd.readouterr().err == ""


def test_a_file_is_found_behind_its_format():
    assert array_file("R:unorm_int8:a.png") == "a.png"
    assert with_file_name("sRGBA:a.png", "in/{}".format) == "sRGBA:in/a.png"


def test_saving_clips_floats_and_refuses_integers_that_do_not_fit():
    floats = Image(np.array([[-1, 0.2, 7]], np.float32))
    assert png_decode(png_bytes(floats)).tolist() == [[0, 51, 255]]
    with pytest.raises(ValueError, match="go from -1 to 3"):
        png_bytes(Image(np.array([[-1, 3]], np.int32)))


def test_samplers():
    def sampler(text):
        return argument_value(sampler_parameter("s"), text)

    assert sampler("linear, clamp") == Sampler("clamp", "linear", False)
    constants = "CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_MIRRORED_REPEAT | CLK_FILTER_NEAREST"
    assert sampler(constants) == sampler("mirrored_repeat") == Sampler("mirrored_repeat")
    for text, message in [
        ("cubic", "and not 'cubic'"),
        ("linear,nearest", "filter twice"),
        ("repeat,CLK_NORMALIZED_COORDS_FALSE", "needs normalized coordinates"),
    ]:
        with pytest.raises(LaunchError, match=message):
            sampler(text)
