"""Other people's programs from Debian, unmodified, with their own checks."""

import re

import pytest

from tests.host.running import run_under_exec
from tests.piglit.corpus import piglit_folder
from tests.tools import missing, require_tool

# The tests of piglit's that fail, each since it asks what OpenCL 3.0 does not.
PIGLIT_FAILURES = {
    "cl-api-create-program-with-binary": "it makes a kernel without building the program",
    "cl-api-get-command-queue-info": "it asks a queue on the host for its size",
    "cl-api-get-device-info": "it expects the version 1.1",
    "cl-api-get-extension-function-address-for-platform": "the loader takes NULL for our platform",
    "cl-api-get-kernel-arg-info": "it expects a build without the option to lack the information",
    "cl-custom-use-sub-buffer-in-kernel": "its sub-buffer is misaligned",
}
PIGLIT_PROGRAMS = (
    "execute/local-memory.cl",
    "execute/image-read-2d.cl",
    "execute/image-write-2d.cl",
    "execute/sampler.cl",
    "execute/global-offset.cl",
    "execute/program-scope-arrays.cl",
    "build/macro-definitions.cl",
    "build/fail/add-different-size-vector.cl",
)
_EACH = 'for each; do echo "== ${each##*/}"; $RUNNER "$each"; done'


def piglit_results(tmp_path, paths, runner=""):
    """By file name."""
    libraries = str(required_piglit() / "lib")
    command = ["sh", "-c", _EACH, "sh", *paths]
    ran = run_under_exec(tmp_path, command, LD_LIBRARY_PATH=libraries, RUNNER=str(runner))
    assert not ran.report["findings"] and not ran.report["errors"], ran.err
    parts = (part.partition("\n") for part in re.split("(?m)^== ", ran.out)[1:])
    return {name: "".join(re.findall(r'"result": "(\w+)"', log)) for name, _, log in parts}


def required_piglit():
    return piglit_folder() or missing("piglit's tests, or PIGLIT_DIR", "piglit")


def test_clinfo_gets_every_answer(tmp_path):
    ran = run_under_exec(tmp_path, [require_tool("clinfo")], "--target", "xe-lp")
    assert (ran.status, ran.err) == (0, "gbetui: 0 launches, no findings\n")
    assert re.search(r"Number of platforms +1\n +Platform Name +gbetui\n", ran.out)
    assert re.search(r"Max work group size +512\n", ran.out)
    assert "cl_khr_fp16" in ran.out and "cl_khr_fp64" not in ran.out
    assert not re.search(r"<.*(error|size mismatch)", ran.out)


def test_the_api_tests_of_piglit_pass(tmp_path):
    programs = sorted(required_piglit().glob("bin/cl-*"))
    tests = [each for each in programs if not re.search("tester|interop", each.name)]
    results = piglit_results(tmp_path, tests)
    assert len(results) == 51
    assert {name for name, result in results.items() if result != "pass"} == {*PIGLIT_FAILURES}


def test_a_sample_of_the_programs_of_piglit_passes(tmp_path):
    folder = required_piglit()
    paths = [folder / "tests/cl/program" / name for name in PIGLIT_PROGRAMS]
    results = piglit_results(tmp_path, paths, folder / "bin/cl-program-tester")
    assert results == {path.name: "pass" for path in paths}


@pytest.mark.parametrize(("routine", "cases"), [("axpy", 180), ("dot", 108)])
def test_clblast_agrees_with_its_reference(tmp_path, routine, cases):
    ran = run_under_exec(tmp_path, [require_tool(f"clblast_test_x{routine}")])
    assert ran.status == 0, ran.out + ran.err
    assert sum(map(int, re.findall(r"(\d+) test\(s\) passed", ran.out))) == cases


def test_clfft_passes_its_own_check(tmp_path):
    ran = run_under_exec(tmp_path, [require_tool("clFFT-client"), "-x", "1024", "-p", "1"])
    assert ran.status == 0, ran.out + ran.err
    assert "PASS" in ran.out and ran.report["launches"]
