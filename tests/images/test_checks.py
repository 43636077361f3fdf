"""Findings and stepping on images, and wild messages to them."""

import random

import numpy as np
import pytest

import gbetui
from backend.abi.image_formats import FORMATS
from backend.abi.interface import Binding, KernelInterface, SamplerBinding
from backend.abi.launch import make_launch
from backend.abi.signature import ImageAccess, ImageKind, ImageType, image_parameter
from backend.isa.executable import Executable
from backend.isa.messages import Layout, Message
from backend.isa.parser import parse_assembly
from backend.isa.targets import GEN9
from backend.sim.control import CHECK_KINDS, USUAL_CHECKS
from backend.sim.run import simulate
from gbetui import Error, Image, Sampler
from tests.images.cases import SAMPLERS
from tests.sim.harness import END


def kernel(parameters, body):
    source = f"kernel void k({parameters}) {{\nint i = get_global_id(0);\n{body}\n}}"
    return gbetui.compile(source, options="-cl-std=CL3.0")["k"]


def messages(parameters, body, *args, size=(16, 16), **options):
    result = kernel(parameters, body).run(*size, *args, **options)
    return [each.message for each in result.findings]


def test_a_write_outside_is_found_and_dropped():
    image = np.zeros((2, 12), np.float32)
    found = messages("write_only image2d_t a", "write_imagef(a, (int2)(i, 0), 1.0f);", image)
    assert found == ["write to a at x = 12, 12x2 texels, work-item 12, line 3"]
    assert image.sum(axis=1).tolist() == [12, 0]


def test_a_read_without_a_sampler_is_found_beside_one_of_the_border():
    body = """o[i] = read_imagei(a, CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST, (int2)(i - 9, 0));
        o[i] += read_imagei(a, (int2)(0, 1 - i / 4));"""
    arguments = np.ones((4, 2), np.int32), np.zeros((16, 4), np.int32)
    found = messages("read_only image1d_array_t a, global int4 *o", body, *arguments)
    assert found == ["read of a at layer -1, 2x4 texels, work-item 8, line 4"]


@pytest.mark.parametrize(("addressing", "count"), [("none", 1), ("clamp", 0), ("repeat", 0)])
def test_a_sampler_without_addressing_must_stay_inside(addressing, count):
    parameters = "read_only image1d_t a, sampler_t s, global float4 *o"
    arguments = np.ones(8, np.float32), Sampler(addressing), np.zeros((16, 4), np.float32)
    assert len(messages(parameters, "o[i] = read_imagef(a, s, i + 0.5f);", *arguments)) == count


@pytest.mark.parametrize(("barrier", "count"), [("barrier(CLK_IMAGE_MEM_FENCE);", 0), ("", 1)])
def test_a_race_on_a_texel(barrier, count):
    body = f"write_imagei(a, i, i); {barrier}\no[i] = read_imagei(a, 63 - i).x;"
    arguments = np.zeros(64, np.int32), np.zeros(64, np.int32)
    found = messages(
        "read_write image1d_t a, global int *o", body, *arguments, size=(64, 64), check=True
    )
    assert len(found) == count
    assert all("a(" in each and "races with" in each for each in found)


def test_an_unset_colour_is_found():
    body = "float c[2]; c[0] = 1; write_imagef(a, i, c[i % 2]);"
    (found,) = messages("write_only image1d_t a", body, np.zeros(16, np.uint8), check=True)
    assert found.startswith("the value written to a(1) depends on c[1], which is not set")


def test_stepping_shows_texels_and_takes_a_write_back():
    parameters = "read_only image2d_t a, sampler_t s, write_only image1d_t b"
    body = "write_imagef(b, i, read_imagef(a, s, (float2)(3 * i - 2, 0.5f)));"
    source = np.ones((2, 4), np.float32)
    session = kernel(parameters, body).debug(
        2, 2, source, Sampler("clamp", "linear"), np.zeros(2, "f4")
    )
    while not session.effect().accesses:
        session.step()
    shown = {each.name: (each.type_name, each.note) for each in session.variables()}
    assert shown["a"] == ("image2d_t", "the argument a")
    assert shown["s"] == ("sampler_t", "the argument s")
    texts = [(each.channel, each.text) for each in session.effect().accesses]
    assert texts[:3] == [(0, "the border of a"), (1, "a(0, 0)"), (1, "a(0, 1)")]
    while not session.memories["b"].data.any():
        session.step()
    assert session.memories["b"].kind == "image"
    assert session.memories["b"].data.tolist() == [0, 1]
    session.step_back()
    assert session.memories["b"].data.tolist() == [0, 0]


def wild_kernel(chance, kind):
    """Any message to an image, on registers of hostile numbers."""
    numbers = [0, 1, 3, 0x1F, 0x3001F, 0x7FFFFFFF, 0x80000000, 0xFFFFFFFF, 0x7F800000, 0x40400000]
    lines = [f"(W) mov (8) r{n}.0<1>:ud {chance.choice(numbers):#x}:ud" for n in range(10, 30)]
    message = Message(
        chance.choice([each for each in GEN9.messages.kinds if each.is_for_image]),
        components=tuple(range(chance.randint(1, 4))),
        coordinates=chance.randint(1, 4),
        has_header=chance.random() < 0.2,
    )
    if message.kind.layout is Layout.MEDIA:
        message = Message(message.kind, element_size=256)
        lines.append(f"(W) mov (1) r10.2<1>:ud {chance.choice([0x7001F, 0x3003F, 0x10002]):#x}:ud")
    made = GEN9.messages.encode(message)
    lines.append(f"sends (8) r40 r10 r20 {made.extended:#x} {made.main:#x}")
    parameters = (image_parameter("a", ImageType(kind, ImageAccess.READ_WRITE)),)
    samplers = (SamplerBinding(0, chance.choice(SAMPLERS)),)
    interface = KernelInterface("k", 8, parameters, (), (Binding(0, 0),), samplers=samplers)
    return Executable(parse_assembly("\n".join(lines) + END, "k.asm", GEN9), interface, target=GEN9)


def test_wild_messages_stay_inside_their_image():
    finished = 0
    for seed in range(150):
        chance = random.Random(seed)
        kind = chance.choice([ImageKind.TWO_D, *ImageKind])
        format = chance.choice(FORMATS)
        executable = wild_kernel(chance, kind)
        guarded = np.full((3, *[3] * kind.coordinates, format.channels), 7, format.dtype)
        launch = make_launch(
            executable.interface, 8, 8, [Image(guarded[1], kind, *format)], target=GEN9
        )
        try:
            simulate(executable, launch, checks=CHECK_KINDS if seed % 2 else USUAL_CHECKS)
            finished += 1
        except Error as error:
            assert "cannot simulate" in error.message
        assert (guarded[::2] == 7).all(), seed
    assert finished > 90
