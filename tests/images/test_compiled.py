"""Image kernels from our own compiler, on every target."""

import numpy as np
import pytest

import gbetui
from backend.isa.targets import GEN8, GEN9, GEN11, XE2, XE_HPG, XE_LP, XE_LPG
from gbetui import Error, Image, Sampler
from tests.diagnose.helpers import bisected
from tests.images import reference
from tests.images.kernels import (
    BLOCKS,
    MIXED,
    block_kernel,
    check_block,
    check_blocks,
    check_mixed,
    mixed_arguments,
)
from tests.images.runners import kernels_of

TARGETS = [GEN8, GEN9, GEN11, XE_LP, XE_HPG, XE_LPG, XE2]
CL3 = "-cl-std=CL3.0"


def named(value):
    return getattr(value, "name", value)


@pytest.mark.parametrize(
    ("target", "simd"), [*((each, 16) for each in TARGETS), (GEN8, 8), (GEN9, 8)], ids=named
)
def test_reads_writes_and_queries(target, simd):
    kernel = kernels_of(MIXED, "gbetui", target, simd)["mixed"]
    assert kernel.problems == ()
    check_mixed(kernel.executable)


@pytest.mark.parametrize("target", [GEN8, GEN9, XE_HPG, XE2], ids=named)
def test_media_blocks(target):
    kernels = kernels_of(BLOCKS, "gbetui", target)
    assert not any(each.problems for each in kernels.values())
    check_blocks(kernels)


@pytest.mark.parametrize("shape", [(8, "_uc", 2), (8, "", 4), (16, "_ul", 8)], ids=str)
@pytest.mark.parametrize("target", [GEN9, XE_LP], ids=named)
def test_other_shapes_of_media_block(target, shape):
    kernel = kernels_of(block_kernel("k", *shape), "gbetui", target)["k"]
    assert kernel.problems == ()
    check_block(kernel.executable, *shape)


@pytest.mark.parametrize(("stage", "suffix"), [("gbe", "gbe"), ("asm", "asm"), ("llvm", "ll")])
def test_a_listing_opens_again(stage, suffix, tmp_path):
    path = tmp_path / f"mixed.{suffix}"
    path.write_text(gbetui.compile(MIXED, options=CL3)["mixed"].listing(stage))
    wanted = mixed_arguments()
    found = mixed_arguments()
    gbetui.compile(MIXED, options=CL3)["mixed"].run(24, None, *wanted)
    assert not gbetui.load(path)["mixed"].run(24, None, *found).findings
    assert np.array_equal(found[2], wanted[2])
    assert np.array_equal(found[4], wanted[4])
    assert np.array_equal(found[5].array, wanted[5].array)


def test_bisect_interprets_images():
    verdict = bisected(MIXED, (24, 8), *mixed_arguments(), options=CL3)
    assert verdict.blamed is None and verdict.kind == "same", verdict


CHOSEN = """
float4 from(read_only image2d_t image, sampler_t sampler, float x) {
    return read_imagef(image, sampler, (float2)(x, 0.5f));
}
kernel void k(read_only image2d_t a, read_only image2d_t b, sampler_t s, global float4 *out) {
    const sampler_t edge = CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;
    int i = get_global_id(0);
    out[i] = i % 3 == 0 ? from(a, s, i - 2) : i % 3 == 1 ? from(b, s, i - 2) : from(b, edge, i - 2);
}
"""


@pytest.mark.parametrize("options", ["", "-cl-opt-disable"])
def test_each_lane_may_choose_its_image_and_sampler(options):
    a = Image(np.arange(8, dtype=np.float32).reshape(1, 8))
    b = Image(-a.array)
    given = Sampler("clamp", "linear")
    out = np.zeros((16, 4), np.float32)
    assert not gbetui.compile(CHOSEN, options=options)["k"].run(16, None, a, b, given, out).findings
    uses = [(a, given), (b, given), (b, Sampler())]
    expected = [reference.sampled(*uses[i % 3], (i - 2, 0.5)) for i in range(16)]
    assert np.array_equal(out, expected)


def test_llvm_ir_may_select_an_image(tmp_path):
    image = 'target("spirv.Image", void, 0, 0, 0, 0, 0, 0, 0)'
    (tmp_path / "k.ll").write_text(f"""target triple = "spir64-unknown-unknown"
declare <4 x i32> @_Z11read_imagei14ocl_image1d_roi({image}, i32)
declare i64 @_Z13get_global_idj(i32)
define spir_kernel void @k({image} %a, {image} %b, ptr addrspace(1) %out) {{
  %i = call i64 @_Z13get_global_idj(i32 0)
  %odd = trunc i64 %i to i1
  %image = select i1 %odd, {image} %b, {image} %a
  %texel = call <4 x i32> @_Z11read_imagei14ocl_image1d_roi({image} %image, i32 0)
  %place = getelementptr <4 x i32>, ptr addrspace(1) %out, i64 %i
  store <4 x i32> %texel, ptr addrspace(1) %place
  ret void
}}""")
    out = np.zeros((4, 4), np.int32)
    gbetui.load(tmp_path / "k.ll")["k"].run(4, None, np.int32([5]), np.int32([7]), out)
    assert out[:, 0].tolist() == [5, 7, 5, 7]


def test_only_the_components_up_to_the_last_used_are_read():
    source = """kernel void k(read_only image1d_t a, global float *out) {
        out[get_global_id(0)] = read_imagef(a, (int)get_global_id(0)).y; }"""
    assert "texel load of R and G from a" in gbetui.compile(source)["k"].listing("asm")


def test_the_kernel_decides_what_bytes_mean():
    source = """kernel void k(read_only image1d_t a, global uint *out) {
        *out = read_imageui(a, 0).x; }"""
    kernel = gbetui.compile(source)["k"]
    out = np.zeros(1, np.uint32)
    kernel.run(1, None, np.uint8([200]), out)
    assert out[0] == 200
    with pytest.raises(Error, match="texels as uint4, but unorm_int8 gives float4"):
        kernel.run(1, None, Image(np.uint8([200]), type="unorm_int8"), out)


@pytest.mark.parametrize(
    ("parameters", "body", "complaint"),
    [
        (", ".join(f"sampler_t s{n}" for n in range(17)), "", "17 samplers, and the limit is 16"),
        ("image2d_t a", "read_imagef(a, 0x3E, (int2)0).x", "0x3e is no sampler"),
    ],
    ids=["too many samplers", "a bad constant"],
)
def test_refusals(parameters, body, complaint):
    source = f"kernel void k(global float *o, {parameters}) {{ *o = {body or 1}; }}"
    with pytest.raises(Error, match=complaint):
        gbetui.compile(source)["k"].listing("asm")


def test_gen8_gets_all_four_components_of_a_depth():
    source = "kernel void k(image2d_depth_t a, global float *o) { *o = read_imagef(a, (int2)1); }"
    out = np.zeros(1, np.float32)
    gbetui.compile(source, target="gen8")["k"].run(1, None, np.eye(2, dtype=np.float32), out)
    assert out[0] == 1


def test_a_blend_of_equal_texels_is_exact():
    source = """kernel void k(image3d_t a, sampler_t s, global float *o) {
        int i = get_global_id(0);
        o[i] = read_imagef(a, s, (float4)(0.013f, 0.029f, 0.037f, 0) * i).x; }"""
    out = np.zeros(64, np.float32)
    gbetui.compile(source)["k"].run(
        64, None, np.ones((3, 3, 3), "f4"), Sampler(filter="linear"), out
    )
    assert (out == 1).all()


@pytest.mark.parametrize(
    "body",
    [
        "write_imagef(b, i, 1.0f);",
        "write_imagef(b, i % 8, read_imagef(a, i));",
        "write_imagef(b, i % 8, read_imagef(a, CLK_ADDRESS_NONE | CLK_FILTER_LINEAR, i + 0.5f));",
    ],
)
def test_bisect_blames_no_pass_for_a_texel_outside(body):
    source = (
        f"kernel void k(image1d_t a, write_only image1d_t b) {{ int i = get_global_id(0); {body} }}"
    )
    verdict = bisected(source, (16, 16), np.ones(8, "f4"), np.zeros(8, "f4"))
    assert verdict.kind == "undefined"
    assert "(8), which is out of bounds" in verdict.details[0]


def test_bisect_interprets_media_blocks():
    a = np.random.default_rng(3).integers(0, 1 << 32, (6, 20), np.uint32)
    for shape, dtype in [((16, "_us", 4), np.uint16), ((8, "_ul", 2), np.uint64)]:
        arguments = a, np.zeros_like(a), 56, 3, np.zeros(64, dtype)
        assert bisected(block_kernel("k", *shape), (shape[0],) * 2, *arguments).kind == "same"


@pytest.mark.parametrize("mode", ["REPEAT", "MIRRORED_REPEAT"])
def test_a_repeating_constant_without_normalized_coordinates_finds_each_texel(mode):
    program = gbetui.compile(f"""
        constant sampler_t s = CLK_ADDRESS_{mode} | CLK_FILTER_NEAREST;
        kernel void k(read_only image1d_t in, global int *out) {{
            out[get_global_id(0)] = read_imagei(in, s, (int)get_global_id(0)).x;
        }}""")
    out = np.zeros(41, np.int32)  # in floats, 1 / 41 * 41 is less than 1
    program["k"].run(41, None, np.arange(41, dtype=np.int32), out)
    assert out.tolist() == [*range(41)]
