"""The list of devices, the advice when none serves, and a driver that dies or hangs."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import gbetui
from backend.device.diagnosis import obstacles
from backend.device.families import family_of
from backend.device.modes import is_remote_simulation
from backend.device.process import Driver, DriverError
from backend.device.records import BufferArgument, SourceProgram, Submission
from tests.device.drivers import CRASHES, HANGS, install_only
from tests.inputs import COUNT, ROOT


@pytest.mark.parametrize(
    ("product", "generation", "family", "target"),
    [
        ("bdw", "Gen8", "Gen8", "gen8"),
        ("cfl", "Gen9", "Gen9", "gen9"),
        ("glk", "Gen9 LP", "Gen9 LP", None),
        ("icllp", "Gen11", "Gen11", "gen11"),
        ("ehl", "Gen11", "Gen11", None),
        ("tgllp", "Gen12", "Xe-LP", "xe-lp"),
        ("dg2", "Gen12", "Xe-HPG", "xe-hpg"),
    ],
)
def test_each_generation_runs_what_it_can(
    monkeypatch, tmp_path, command, product, generation, family, target
):
    install_only(monkeypatch, tmp_path, "intel", product=product)
    ended = command("devices", "--json")
    (device,) = ended.json["devices"]
    assert (device["generation"], device["family"], device["target"]) == (
        generation,
        family,
        target,
    )
    assert device["runs"] == (["gbetui", "reference"] if target else ["reference"])
    assert device["capture_mode"]
    assert ended.status == (0 if target else 2)
    assert (f"is {family}, and gbetui's binary needs 64-bit" in ended.err) == (target is None)


def ip_version(major, minor, revision=0):
    return major << 22 | minor << 14 | revision


@pytest.mark.parametrize(
    ("pci_id", "version", "name"),
    [
        (0x1912, ip_version(9, 0, 9), "Gen9"),
        (0x5A84, ip_version(9, 3), "Gen9 LP"),
        (0x0A84, 0x09_0000, "Gen9 LP"),
        (0x4905, ip_version(12, 10), "Xe-LP"),
        (0x56A0, ip_version(12, 55, 8), "Xe-HPG"),
        (0x7D55, ip_version(12, 71, 4), "Xe-LPG"),
        (0x7D55, 0x0C_0700, "Xe-LPG"),
        (0, 0x0C_0700, "Xe-LPG"),
        (0, 0x0C_0701, "Xe-HPG"),
        (0xE20B, ip_version(20, 1), "Xe2"),
        (0x64A0, 0, "Xe2"),
        (0x0BD5, ip_version(12, 60, 7), "Xe-HPC"),
        (0xB080, ip_version(30, 0), "Xe3"),
        (0xE2F0, ip_version(35, 1), None),
        (0, 0x0C_0501, None),
    ],
)
def test_families_are_told_apart_by_either_meaning_of_the_version(pci_id, version, name):
    family = family_of(pci_id, version)
    assert (family and family.name) == name


def test_with_no_driver_the_commands_say_why(monkeypatch, tmp_path, command):
    install_only(monkeypatch, tmp_path)
    ended = command("devices")
    assert (ended.status, ended.out) == (2, "") and obstacles()[0] in ended.err


def machine(root, pci_id, node="present", library="libigdrcl.so", vendor="0x8086"):
    """The few files of Linux that the diagnosis reads."""
    gpu = "sys/bus/pci/devices/0000:00:02.0"
    files = {f"{gpu}/vendor": vendor, f"{gpu}/class": "0x030000", f"{gpu}/device": hex(pci_id)}
    files |= {f"{gpu}/drm/renderD128/dev": ""} if node else {}
    files |= {"dev/dri/renderD128": ""} if node in ("present", "locked") else {}
    files |= {"etc/OpenCL/vendors/intel.icd": library} if library else {}
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


@pytest.mark.parametrize(
    ("pci_id", "state", "advice"),
    [
        (0x1912, {"vendor": "0x1002"}, "there is no Intel GPU"),
        (0x0412, {}, "Gen7.5 or older"),
        (0x5917, {"library": None}, "no OpenCL driver for the Intel GPU 0x5917: install intel-"),
        (0x9A49, {"library": None}, "0x9A49: install intel-opencl-icd"),
        (0x3E92, {}, "the legacy driver package is needed"),
        (0x3E92, {"library": "libigdrcl_legacy1.so"}, "is installed, but does not list"),
        (0x1912, {"node": None}, "load the i915 module"),
        (0xE20B, {"node": None}, "load the xe module"),
        (0x7D55, {}, "is Xe-LPG, and the installed driver does not list it. It needs"),
        (0x64A0, {"library": None}, "24.35 or later"),
        (0x56A0, {"library": "libigdrcl_legacy1.so"}, "It needs intel-opencl-icd"),
        (0x56A0, {}, "is installed, but does not list"),
        (0x22B0, {}, "Cherry Trail, for which"),
        (0x1912, {"node": "hidden"}, "--device /dev/dri"),
        (0x1912, {"node": "locked"}, "no permission to open the render node"),
    ],
)
def test_the_diagnosis(tmp_path, monkeypatch, pci_id, state, advice):
    machine(tmp_path, pci_id, **state)
    monkeypatch.delenv("OCL_ICD_VENDORS", raising=False)
    monkeypatch.setattr(os, "access", lambda *_: state.get("node") != "locked")  # root may do all
    (found,) = obstacles(tmp_path)
    assert advice in found


def test_the_drivers_remote_simulation_is_told_from_its_other_modes():
    settings = [{"NEOReadDebugKeys": "1", "SetCommandStreamReceiver": str(n)} for n in range(5)]
    assert [*map(is_remote_simulation, settings)] == [False, False, True, False, True]


@pytest.mark.parametrize(
    ("source", "limit", "message"),
    [
        (CRASHES, 60, r"crashed \(signal \d+\) while running the kernel"),
        (HANGS, 1.5, "after 1.5 s, and was ended"),
    ],
    ids=["crash", "hang"],
)
def test_the_callers_arrays_survive_the_driver(pocl, source, limit, message):
    arrays = [np.full(64, 7, dtype) for dtype in (np.int32, np.float32, np.int32)]
    with pytest.raises(gbetui.Error, match=message):
        gbetui.compile(source)["planted"].run(64, 16, *arrays, on="gpu", device=0, time_limit=limit)
    assert all((array == 7).all() for array in arrays)


def counting(device, program):
    return Submission(
        device, program, "count", (4,), (4,), (0,), (BufferArgument(0),), (bytes(16),)
    )


@pytest.mark.parametrize(
    ("number", "message"),
    [(signal.SIGKILL, "was killed"), (signal.SIGSTOP, "was ended")],
)
def test_a_lost_child_is_replaced(pocl, number, message):
    with Driver() as driver:
        submission = counting(*driver.devices(), SourceProgram(COUNT, ()))
        os.kill(driver.pid, number)
        with pytest.raises(DriverError, match=message):
            driver.run(submission, time_limit=0.3 if number == signal.SIGSTOP else 60)
        assert np.frombuffer(*driver.run(submission, 60).buffers, np.int32).tolist() == [
            1,
            4,
            7,
            10,
        ]


def test_a_binary_on_which_the_driver_aborts(capturing):
    zebin = gbetui.compile(COUNT).binary.replace(b"arg_index: 0", b"arg_index: 1")
    with Driver() as driver, pytest.raises(DriverError, match=r"aborted .* setting the arguments"):
        driver.run(counting(*driver.devices(), zebin), time_limit=60)


def test_the_child_does_not_outlive_its_parent(pocl):
    script = "from backend.device.process import *; d = Driver(); d.devices(); print(d.pid)"
    environment = {**os.environ, "PYTHONPATH": str(ROOT)}
    words = [sys.executable, "-uc", f"{script}; os._exit(0)"]
    status = Path("/proc", subprocess.check_output(words, env=environment, text=True).strip())
    deadline = time.monotonic() + 30
    while (status / "cwd").exists():  # which a zombie has not
        assert time.monotonic() < deadline
        time.sleep(0.02)
