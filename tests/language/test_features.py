"""Which macros are defined, and how what is missing is refused."""

import re

import pytest

import gbetui
from backend.base.errors import UnsupportedError
from backend.frontend.features import FEATURES, features_of
from backend.isa.targets import TARGETS
from tests.language.agreeing import CL2, CL3

ABSENT = ["__opencl_c_pipes", "__opencl_c_device_enqueue", "cl_khr_work_group_uniform_arithmetic"]


@pytest.mark.parametrize("standard", ["CL1.1", "CL1.2", "CL2.0", "CL3.0"])
@pytest.mark.parametrize("target", ["gen9", "xe-lp"])
def test_the_macros_are_those_of_the_table(target, standard):
    present = features_of(TARGETS[target], standard)
    names = [*(each.name for each in FEATURES), *ABSENT]
    tests = (
        f"#if defined({name}) != {int(name in present)}\n#error {name}\n#endif" for name in names
    )
    gbetui.compile("\n".join([*tests, "kernel void k() {}"]), f"-cl-std={standard}", target)


def test_the_default_version_is_that_of_intels_driver():
    source = "#if __OPENCL_C_VERSION__ != 120 || __OPENCL_VERSION__ != 300\n#error\n#endif\n"
    gbetui.compile(source + "kernel void k(global int4 *p) { *p = ctz(*p); }")["k"]


def _refusal(body, options):
    with pytest.raises(gbetui.Error) as caught:
        gbetui.compile(f"kernel void k(global int *o) {{\n{body}\n}}", options)["k"]
    assert caught.value.line == 2 and "did you mean" not in str(caught.value)
    return caught.value


@pytest.mark.parametrize(
    ("body", "options", "message"),
    [
        ("reserve_id_t r;", CL3, "pipes are not supported"),
        ("pipe int p;", "", "pipes are not supported"),
        ("pipe int p;", CL3, "pipes are not supported"),
        ("queue_t q = get_default_queue();", CL2, "device enqueue is not supported"),
        ("queue_t q = get_default_queue();", CL3, "device enqueue is not supported"),
        ("*o = CLK_SUCCESS;", CL2, "device enqueue is not supported"),
        ("*o = ^{ return 1; }();", CL3, "blocks are not supported"),
        ("*o = work_group_reduce_mul(2);", CL3, "cl_khr_work_group_uniform_arithmetic is not"),
        ("intel_work_group_barrier_arrive(0);", "", "cl_intel_split_work_group_barrier is not"),
        ("*o = intel_sub_group_i8_i8_matrix_mad_k32(1, 2, 3);", "", "matrix multiplication is not"),
    ],
)
def test_what_is_missing_is_refused_by_its_name(body, options, message):
    error = _refusal(body, options)
    assert isinstance(error, UnsupportedError) and error.message.startswith(message)


@pytest.mark.parametrize(
    "body",
    [
        "*o = work_group_reduce_add(1);",
        "local atomic_int a;",
        "*o = memory_order_relaxed;",
        "*o = get_global_linear_id();",
        "generic int *p = o;",
        "int *p = o;",
        "static global int seen;",
    ],
)
def test_a_later_feature_names_its_option(body):
    assert "-cl-std=CL2.0" in _refusal(body, "").message
    gbetui.compile(f"kernel void k(global int *o) {{ {body} }}", CL2)["k"]


@pytest.mark.parametrize(
    ("parameter", "call", "words"),
    [
        ("image2d_t p", "get_image_num_mip_levels(p)", "mipmaps are not supported"),
        ("image2d_t p", "read_imagef(p, s, (float2)(0, 1), 1.0f)", "only mipmaps take so many"),
        ("image2d_t p", "read_imagef(p, s, (float4)(0, 1, 2, 3))", "call to 'read_imagef'$"),
        ("image2d_msaa_t p", "0", "multi-sample images are not supported"),
        ("read_write image2d_t p", "0", "a read_write image needs OpenCL C 2.0"),
    ],
)
def test_what_images_lack_is_named(parameter, call, words):
    with pytest.raises(gbetui.Error) as caught:
        gbetui.compile(f"kernel void k({parameter}, sampler_t s) {{ {call}; }}")
    assert re.search(words, caught.value.message)


def test_a_typo_stays_a_typo():
    with pytest.raises(gbetui.Error, match="undeclared identifier 'work_group_reduce_ad'"):
        gbetui.compile("kernel void k(global int *o) { *o = work_group_reduce_ad(1); }", CL2)


def test_a_pipe_in_a_comment_is_not_blamed():
    assert "undeclared identifier 'x'" in _refusal("*o = x; // pipe it out", CL2).message
