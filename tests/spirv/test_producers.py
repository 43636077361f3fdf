"""What each tool's SPIR-V computes is what the OpenCL C does."""

from functools import cache, partial

import numpy as np
import pytest

import gbetui
from tests.images.kernels import BLOCKS, MIXED, check_blocks, check_mixed
from tests.piglit.compilers import compile_through_spirv
from tests.piglit.corpus import required_programs
from tests.piglit.running import problems_of
from tests.spirv import sources
from tests.spirv.modules import loaded, opened
from tests.spirv.producers import by_clang, by_newer_ocloc, by_ocloc, by_translator

PRODUCERS = {
    "ocloc": by_ocloc,
    "newer-ocloc": by_newer_ocloc,
    "clang": by_clang,
    "clang-O0": partial(by_clang, level="-O0"),
    "llvm-spirv": by_translator,
    "llvm-spirv-O0": partial(by_translator, level="-O0"),
}
CASES = [
    ("LANGUAGE", "CL1.2", "ocloc newer-ocloc clang clang-O0 llvm-spirv"),
    ("BUILTINS", "CL1.2", "ocloc clang llvm-spirv-O0"),
    ("CONVERSIONS", "CL1.2", "ocloc clang"),
    ("COPIES", "CL1.2", "ocloc clang"),
    ("GENERIC", "CL2.0", "ocloc newer-ocloc clang llvm-spirv-O0"),
    ("ORDERED_ATOMICS", "CL2.0", "ocloc newer-ocloc clang"),
    ("GROUPS", "CL2.0", "ocloc clang"),
    ("NON_UNIFORM", "CL2.0", "ocloc llvm-spirv"),
]


def outcome(kernel):
    out = np.zeros(32, np.int32)
    given = np.random.default_rng(1).integers(-200, 200, 32, np.int32)
    result = kernel.run(32, 16, out, given, check=True)
    assert not result.findings and not result.notes
    return out.tolist(), result.output


@cache
def from_source(name, standard):
    return outcome(gbetui.compile(getattr(sources, name), f"-cl-std={standard}")["k"])


@pytest.mark.parametrize(
    ("name", "standard", "producer"),
    [(name, standard, each) for name, standard, tools in CASES for each in tools.split()],
)
def test_the_module_computes_what_its_source_does(name, standard, producer):
    data = PRODUCERS[producer](getattr(sources, name), standard)
    assert outcome(loaded(data)["k"]) == from_source(name, standard)


@pytest.mark.parametrize("producer", ["ocloc", "clang", "llvm-spirv"])
def test_the_atomics_of_1_2_reach_across_groups_whatever_scope_they_are_given(producer):
    source = """kernel void k(global int *out, global int *in)
        { atomic_add(out, 2); atomic_xchg((global float *)out + 1, 0.0f);
          atomic_or(out + 2, 1); }"""
    assert outcome(loaded(PRODUCERS[producer](source))["k"])[0][:3] == [64, 0, 1]


def test_debug_information_is_passed_over():
    data = by_ocloc(sources.LANGUAGE, options="-g -cl-opt-disable")
    assert b"Debug" in data or b"debug" in data
    assert outcome(loaded(data)["k"]) == from_source("LANGUAGE", "CL1.2")


PARAMETERS = """\
typedef struct { char tag; float2 at; } Point;
kernel void k(global const uint *in, local float4 *tile, Point p, uchar n, global void *raw)
{ ((global float *)raw)[0] = p.at.y + p.tag + n + in[0]; }
"""


def test_parameters_keep_their_names_types_and_layout():
    kernel = loaded(by_ocloc(PARAMETERS))["k"]
    described = [(p.name, p.kind, p.type_name, p.dtype, p.size) for p in kernel.parameters]
    assert described == [
        ("in", "global", "uint*", "uint32", 4),
        ("tile", "local", "float4*", "float32", 16),
        ("p", "value", "Point", None, 16),
        ("n", "value", "uchar", "uint8", 1),
        ("raw", "global", "void*", None, 0),
    ]
    out = np.zeros(1, np.float32)
    point = np.array([3, 0, 0, np.float32(0.5).view(np.int32)], np.int32).tobytes()
    kernel.run(1, 1, np.array([10], np.uint32), gbetui.Local(16), point, 200, out)
    assert out[0] == 213.5


@pytest.mark.parametrize("name", ["calls.cl", "switch-case.cl", "program-scope-arrays.cl"])
def test_piglit_passes_through_oclocs_spirv(name):
    program = next(each for each in required_programs() if each.path.name == name)
    assert program.cases()
    assert problems_of(program, compile_through_spirv) == []


@pytest.mark.parametrize("producer", ["ocloc", "newer-ocloc"])
def test_images_and_samplers(producer):
    check_mixed(opened(PRODUCERS[producer](MIXED, "CL3.0")).unit(None).executable)


def test_blocks_of_an_image():
    check_blocks(opened(by_ocloc(BLOCKS)).units)


def test_signed_texels_keep_their_sign_though_the_module_does_not_say():
    source = """kernel void k(read_only image2d_t from, write_only image2d_t to)
        { int2 at = (int2)(get_global_id(0), 0);
        write_imagei(to, at, read_imagei(from, at) / 2); }"""
    given = np.arange(-16, 16, dtype=np.int16).reshape(1, 8, 4) * 2
    out = np.zeros_like(given)
    assert not loaded(by_ocloc(source))["k"].run(8, 8, given, out, check=True).findings
    assert (out == given // 2).all()
