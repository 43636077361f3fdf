"""A hardware run compiles for the device that is there, and never sends it another's code."""

import numpy as np
import pytest

import gbetui
from backend.device.records import Device
from backend.isa.targets import GEN11, XE_LP
from gbetui.run.device.devices import choose
from gbetui.run.options import HardwareSettings
from tests.device.capture import read_capture
from tests.device.drivers import install_only, pose_as
from tests.inputs import COUNT, saved

DOUBLES = "kernel void k(global double *x)\n{\n    x[0] *= 3;\n}\n"


@pytest.fixture
def ice_lake(monkeypatch, tmp_path):
    pose_as(monkeypatch, tmp_path, GEN11)
    saved(tmp_path, "k.cl", COUNT)
    return tmp_path


def test_the_command_simulates_and_sends_the_devices_own_code(ice_lake, command):
    ran = command("run", "k.cl", "--on", "gpu", "--json").json
    own = command("run", "k.cl", "--target", "icllp", "--json").json
    assert (ran["target"], ran["code"]) == ("gen11", "gbetui")
    assert ran["simulation"]["instructions"] == own["instructions"]
    code = gbetui.compile(COUNT, target="gen11")["count"].code
    assert code != gbetui.compile(COUNT)["count"].code
    (captured,) = read_capture(ice_lake)
    assert captured.code(len(code)) == code


def test_a_named_target_that_does_not_fit_is_refused(ice_lake, command):
    command("build", "k.cl", "-o", "k.zebin")
    for words in (["k.cl", "--target", "gen9"], ["k.zebin"]):
        ended = command("run", *words, "--on", "gpu")
        assert ended.status == 2
        assert "this is gen9 code, and Intel" in ended.err and "runs gen11 code" in ended.err
    assert not [*ice_lake.glob("*.aub")] or read_capture(ice_lake) == []


def test_what_the_device_lacks_is_refused_by_line(ice_lake):
    with pytest.raises(gbetui.Error, match="compiled for gen11, the target of Intel") as raised:
        gbetui.compile(DOUBLES)["k"].run(1, 1, np.zeros(1), on="gpu")
    assert raised.value.line


def test_the_launch_has_the_devices_limits(monkeypatch, tmp_path):
    pose_as(monkeypatch, tmp_path, XE_LP)
    kernel = gbetui.compile(COUNT)["count"]
    result = kernel.run(512, 512, np.zeros(512, np.int32), on="gpu")
    assert (kernel.target, result.hardware.target) == ("gen9", "xe-lp")
    assert read_capture(tmp_path)[0].items == 512


def test_a_device_with_no_target_gets_a_reference_run_of_any(monkeypatch, tmp_path):
    install_only(monkeypatch, tmp_path, "pocl")
    kernel = gbetui.compile(COUNT, target="icl")["count"]
    run = kernel.run(8, 8, np.zeros(8, np.int32), on="gpu", device=0).hardware
    assert run.reference and run.agrees and run.target == "gen11"


def test_of_two_gpus_the_one_that_fits_is_chosen():
    built_in, card = (
        Device(number, "Intel", "", "", "", "GPU", 64, True, 12, target=target)
        for number, target in enumerate(["xe-lp", "xe-hpg"])
    )
    assert choose([built_in, card], HardwareSettings(), "xe-hpg") is card
    assert choose([built_in, card], HardwareSettings()) is built_in
