"""Build options are read as Intel's driver reads them, and macros say what is supported."""

import random

import numpy as np
import pytest

import gbetui
from backend.frontend.options import portable_options
from gbetui.document.settings import join_options, split_options
from tests.encode.ocloc import intel_executable
from tests.sim.harness import run_cleanly

STORE_MACRO = "kernel void k(global int *o) { o[0] = C; }"
MACROS = [
    ("-DC='7'", 55),
    ('-DC="7"', 7),
    (r"-DC='\n'", 10),
    (r"-DC='\\'", 92),
    ('-D C="3 + 4"\t-DE', 7),
    ('-D "C=3 * E" -DE=2', 6),
    ('-DC=1"0 + 2"0', 30),
]
BEYOND_OCLOC = [
    ("-D 'C=3 + 4'", 7),
    ("-DC='3 + 4'", 7),
    ("-DC=' '", 32),
    ("-DC='\"' -DE='x'", 34),
    (r"-DC=sizeof(\"abc\")", 4),
    (r'-DC="sizeof(\"a b c\")"', 6),
]


def stored(source, options):
    out = np.zeros(1, np.int32)
    gbetui.compile(source, options)["k"].run(1, 1, out)
    return out[0]


@pytest.mark.parametrize(("options", "value"), MACROS + BEYOND_OCLOC)
def test_quotes_in_macros(options, value):
    assert stored(STORE_MACRO, options) == value


@pytest.mark.parametrize(("options", "value"), MACROS)
def test_ocloc_reads_them_so_too(options, value):
    out = np.zeros(1, np.int32)
    run_cleanly(intel_executable(STORE_MACRO, "k", "-options", options), 1, 1, out)
    assert out[0] == value


@pytest.mark.parametrize(
    ("folder", "form"),
    [
        ("o'brien", "-I {}"),
        ("it's here", '-I"{}"'),
        (r"a\b", "-I{}"),
        ("a b", "-I'{}'"),
        ("o'a", "-I {0} -I {0}"),
    ],
)
def test_awkward_include_folders(tmp_path, folder, form):
    (tmp_path / folder).mkdir()
    (tmp_path / folder / "c.h").write_text("#define C 9")
    assert stored(f"#include <c.h>\n{STORE_MACRO}", form.format(tmp_path / folder)) == 9


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ('-DC="7', "is not closed"),
        (r'-DC="7\"', "is not closed"),
        ("-D 'C=7", "is not closed"),
        ("-cl-intel-no-such-thing", "unknown build option"),
        ("-cl-intel-num-thread-per-eu -w", "needs a number"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(gbetui.Error, match=message):
        gbetui.compile(STORE_MACRO, options)


def test_joined_options_split_into_the_same_words():
    chance = random.Random(1)
    for _ in range(2000):
        lengths = chance.choices(range(7), k=chance.randrange(5))
        words = ["".join(chance.choices("a= \"'\\", k=length)) for length in lengths]
        assert split_options(join_options(words)) == tuple(words)


def test_intels_options_are_taken_and_kept_from_other_drivers():
    options = "-cl-intel-256-GRF-per-thread -cl-intel-num-thread-per-eu 4 -DC=4 -w"
    assert stored(STORE_MACRO, options) == 4
    assert portable_options(options.split()) == ("-DC=4", "-w")


def test_intels_options_that_have_a_meaning():
    def code(options="", **settings):
        source = """kernel void k(global float *a, global const float *b) {
            int i = get_global_id(0); a[i] = b[i] * b[i] * 3 + a[i * 7]; }"""
        return gbetui.compile(source, options, **settings)["k"].code

    large = "-cl-intel-greater-than-4GB-buffer-required"
    assert code(large) == code(addressing="a64") != code()
    assert code(f"{large} -cl-intel-force-disable-4GB-buffer") == code()
    assert code("-cl-intel-no-prera-scheduling") == code(without=["schedule"]) != code()


@pytest.mark.parametrize("standard", ["CL1.0", "CL1.2", "CL2.0", "CL3.0"])
def test_macros_name_the_extensions_that_work(standard):
    present = [
        "cl_khr_fp16",
        "cl_khr_fp64",
        "cl_khr_subgroups",
        "cl_intel_subgroups",
        "cl_khr_int64_base_atomics",
        "cl_intel_required_subgroup_size",
        "__IMAGE_SUPPORT__",
        "cl_khr_3d_image_writes",
    ]
    present += ["__opencl_c_subgroups", "__opencl_c_fp64"] * (standard == "CL3.0")
    absent = ["__opencl_c_pipes", "cl_khr_mipmap_image"]
    lines = [f"#ifndef {name}\n#error {name}\n#endif" for name in present]
    lines += [f"#ifdef {name}\n#error {name}\n#endif" for name in absent]
    source = "\n".join([*lines, STORE_MACRO])
    assert stored(source, f"-cl-std={standard} -Werror -DC=sub_group_reduce_add(5)") == 5
