"""Whole hardware runs on PoCL, the one device here that executes, and what is refused."""

import os
import re
import subprocess
import sys

import numpy as np
import pytest

import gbetui
from backend.abi.signature import ParameterKind, usual_parameter
from gbetui.run.comparison import compare
from gbetui.run.options import Tolerance
from tests.device.capture import read_capture
from tests.device.drivers import PLANTED, install_only
from tests.inputs import COUNT, ENDLESS, LEGAL_ASSEMBLY, ROOT, SCALE, saved

ON_POCL = ("--on", "gpu", "--device", "pocl")


def test_each_buffer_is_identical_close_or_different(pocl, command, tmp_path):
    ended = command("run", saved(tmp_path, "k.cl", PLANTED), *ON_POCL, "--out", "out.npz")
    assert ended.status == 1
    for text in (
        "planted, reference run of the driver's own code: ran in ",
        "and differs from the simulator",
        "same: int32[64], 63 changed; identical",
        "near: float32[64], 64 changed; within 2 ULP",
        "2 of 64 values differ\n  wrong[21]: simulator 121, device 122\n  wrong[40]: ",
    ):
        assert text in ended.out
    assert np.load(tmp_path / "out.npz")["wrong"][21] == 122

    record = command("run", "k.cl", *ON_POCL, "--ulp", "1", "--json").json
    assert (record["code"], record["reference"], record["simulated"]) == ("driver", True, False)
    assert record["seconds"] > 0 and record["agrees"] is False
    assert [each["differing"] for each in record["buffers"].values()] == [0, 64, 2]
    assert record["simulation"]["buffers"]["wrong"]["after"][21] == 121


def test_the_api_updates_arrays_with_the_devices_results(pocl, tmp_path):
    folder = tmp_path / "my kernels"
    folder.mkdir()
    saved(folder, "gain.h", "#define GAIN (BASE + 1)")
    source = r"""#include "gain.h"
    kernel void k(global int *a, global int *alias, local int *tile, global int *none, short2 v) {
        int i = get_global_id(0) - get_global_offset(0);
        tile[get_local_id(0)] = a[i] * GAIN + v.y + !none;
        barrier(CLK_LOCAL_MEM_FENCE);
        alias[i] = tile[1 - get_local_id(0)];
        printf("item %d\n", (int)get_global_id(0));
    }"""
    kernel = gbetui.load(saved(folder, "k.cl", source), ["-DBASE=4 + 5"])["k"]
    a = np.int32([[0, 1], [2, 3]])
    args = a, a, gbetui.Local(8), None, (0, 6)
    result = kernel.run(4, 2, *args, global_offset=8, on="gpu", device="pocl")
    assert a.reshape(-1).tolist() == [17, 7, 37, 27]
    assert sorted(result.output.splitlines()) == ["item 10", "item 11", "item 8", "item 9"]
    assert result.hardware.agrees and result.hardware.reference and not result.simulated


def test_a_devices_write_to_a_read_only_array_is_an_error_that_changes_nothing(pocl):
    source = "kernel void k(global int *a, global int *b, int n) { a[0] += 1; if (n) b[0] = n; }"
    kernel = gbetui.compile(source)["k"]
    free = np.zeros(1, np.int32)
    locked = np.frombuffer(bytes(4), np.int32)
    with pytest.raises(gbetui.Error, match="the device wrote to b, which is read-only"):
        kernel.run(1, 1, free, locked, 7, on="gpu", device="pocl", force=True)
    assert free[0] == locked[0] == 0

    view = free.view()
    view.flags.writeable = False
    for unwritten in (locked, view):
        assert kernel.run(1, 1, free, unwritten, 0, on="gpu", device="pocl").hardware.agrees
    assert free[0] == 2


def test_the_driver_gets_the_files_bytes_and_none_of_intels_options(pocl, tmp_path):
    source = b'kernel void k(global int *o) { *o = (uchar)"\xe9"[0]; printf("\xe9\\n"); }'
    (tmp_path / "k.cl").write_bytes(source)
    kernel = gbetui.load(tmp_path / "k.cl", "-cl-intel-greater-than-4GB-buffer-required")["k"]
    out = np.zeros(1, np.int32)
    result = kernel.run(1, 1, out, on="gpu", device="pocl")
    assert out[0] == 233 and result.output == "\udce9\n" and result.hardware.agrees


def test_a_reference_run_never_stands_in_silently(pocl, command, tmp_path):
    ended = command("run", saved(tmp_path, "k.cl", SCALE), "--on", "gpu")
    assert (ended.status, ended.out) == (2, "")
    assert "no device can run this Gen code" in ended.err and "--device 0 " in ended.err


def test_the_drivers_compile_error_is_shown(pocl, command, tmp_path):
    source = PLANTED.replace("#define IS_POCL 1", "#error not for PoCL")
    ended = command("run", saved(tmp_path, "k.cl", source), *ON_POCL)
    assert ended.status == 2
    assert "failed while compiling the source" in ended.err and "not for PoCL" in ended.err


def test_what_a_device_cannot_take_is_named(pocl, command, tmp_path):
    kernel, data = gbetui.compile(SCALE)["scale"], np.zeros(12, np.float32)
    with pytest.raises(gbetui.Error, match="x and y overlap"):
        kernel.run(8, None, 1, data[:8], data[4:], on="gpu", device=0)
    saved(tmp_path, "k.asm", kernel.listing("asm"))
    assert "a reference run needs OpenCL C" in command("run", "k.asm", *ON_POCL).err
    saved(tmp_path, "bare.asm", LEGAL_ASSEMBLY)
    assert "bare is bare code" in command("run", "bare.asm", *ON_POCL).err
    assert "no device matches '7'" in command("run", "k.asm", "--on=gpu", "--device=7").err


LISTING = gbetui.compile(COUNT)["count"].listing("asm")
BREAKS_A_RULE = LISTING.replace("\n\n", "\n\nadd (8) r90.0<1>:w r4.0<8;8,1>:d r5.0<8;8,1>:d\n", 1)
NEVER_ENDS = LISTING[: LISTING.rindex("\n", 0, LISTING.index("{EOT}"))]


@pytest.mark.parametrize(
    ("name", "text", "words", "risk"),
    [
        ("k.asm", BREAKS_A_RULE, "", "dst-stride-exec-type"),
        ("k.asm", NEVER_ENDS, "", "the simulator could not run it"),
        ("k.cl", ENDLESS, "--step-limit 1000", "did not finish in the simulator"),
        ("k.cl", COUNT, "--addressing a64 --arg out=null --ignore out-of-bounds", "out-of-bounds"),
    ],
    ids=["rule", "no end", "step limit", "wild address"],
)
def test_code_that_can_hang_the_gpu_is_sent_only_by_force(
    capturing, command, name, text, words, risk
):
    words = "run", saved(capturing, name, text), "--on", "gpu", *words.split()
    ended = command(*words)
    assert (ended.status, ended.out) == (1, "") and risk in ended.err and "--force" in ended.err
    assert read_capture(capturing) == []
    assert command(*words, "--force", "--json").json["ending"] == "submitted, not executed"
    assert len(read_capture(capturing)) == 1


@pytest.mark.parametrize(
    ("type_name", "simulated", "device", "text"),
    [
        ("float*", [1, -1e-45], [1, 1e-45], "within 3 ULP"),
        ("float*", [0.0], [-0.0], "within 1 ULP"),
        ("float*", [np.nan], [-np.nan], "identical but for the bits of NaNs"),
        ("float*", [3.4028235e38, np.nan], [np.inf, np.inf], "2 of 2 values differ"),
        ("double*", [-1e308, 1], [1e308, 1 + 2**-52], "1 of 2 values differs"),
        ("half*", [1], [1 + 2**-10], "within 1 ULP"),
        ("struct mixed*", [1, 1e-45], [1 + 2**-23, 3e-45], "1 of 2 values differs"),
        ("int3*", [1, 2, 3, 4], [1, 2, 3, 0], "identical"),
        ("long*", [1 << 60], [(1 << 60) + 1], "1 of 1 value differs"),
    ],
)
def test_buffers_are_compared_as_their_type(type_name, simulated, device, text):
    parameter = usual_parameter("p", ParameterKind.GLOBAL, type_name)
    arrays = (np.array(each, parameter.dtype or "float32") for each in (simulated, device))
    assert str(compare(parameter, *arrays, Tolerance(16))) == text


def suite(*words):
    environment = {**os.environ, "PYTHONPATH": str(ROOT)}
    command = [sys.executable, "-m", "tests.device", "--no-piglit", *words]
    return subprocess.run(command, capture_output=True, text=True, env=environment, timeout=300)


def test_the_suite_writes_a_report(pocl, tmp_path):
    assert suite("--device", "pocl", "saxpy").returncode == 0
    report = (tmp_path / "gpu-report.txt").read_text()
    assert "code: reference runs" in report and "saxpy.cl saxpy SIMD8: identical" in report
    assert re.search(r"identical\n    measured [\d,.]+ µs; estimated [\d,.]+ µs .* UHD", report)


@pytest.mark.parametrize(("drivers", "cause"), [([], "no device"), (["intel"], "no GPU to test")])
def test_the_suite_fails_without_a_gpu(monkeypatch, tmp_path, drivers, cause):
    install_only(monkeypatch, tmp_path, *drivers)
    ended = suite()
    assert ended.returncode == 2 and cause in ended.stderr
    assert not (tmp_path / "gpu-report.txt").exists()


def test_a_device_takes_three_columns_and_an_empty_array(pocl):
    source = "kernel void k(global float3 *p, global int *none) { p[get_global_id(0)] += 10; }"
    kernel = gbetui.compile(source)["k"]
    points = np.float32([[1, 2, 3], [4, 5, 6]])
    assert kernel.run(2, 1, points, np.zeros(0, np.int32), on="gpu", device="pocl").hardware.agrees
    assert points.tolist() == [[11, 12, 13], [14, 15, 16]]
    with pytest.raises(gbetui.Error, match="holds float64, not float32"):
        kernel.run(2, 1, np.zeros((2, 3)), None, on="gpu", device="pocl")
