"""The GPU button: choosing a device, the result, its way to the debugger, and failing drivers."""

import os
import signal
from pathlib import Path

from gbetui.run.spec import LaunchSpec
from tests.app.driving import both_sizes, drives_app, opened
from tests.device.capture import read_capture
from tests.device.drivers import HANGS, PLANTED, install_only
from tests.inputs import COUNT, SCALE, saved


@both_sizes
@drives_app
async def test_a_reference_run_leads_from_a_mismatch_to_its_writer(monkeypatch, tmp_path, size):
    install_only(monkeypatch, tmp_path, "pocl")
    async with opened(saved(tmp_path, "k.cl", PLANTED), size) as user:
        await user.press("space g")
        assert user.words("No device can run this Gen code")
        assert user.main.device.result is None
        await user.press("space r g")
        assert "reference run" in user.text
        await user.press("enter")
        for text in (
            "reference run of the driver's own code: ran in",
            "✓ same identical",
            "≈ near within 2 ULP",
            "▶ wrong[21] simulator 121 device 122",
        ):
            assert user.words(text), user.text
        await user.press("f")
        assert user.words("▶ wrong[40]")
        await user.press("space w")
        assert user.main.debug.debuggee, user.text  # which says why the debugger did not start
        session = user.main.debug.debuggee.session
        assert (session.work_item, session.line) == ((40,), 11)
        await user.press("d")
        await user.click("wrong[21]")
        assert user.main.debug.debuggee, user.text
        assert user.main.debug.debuggee.session.work_item == (21,)


@drives_app
async def test_one_click_submits_our_code(monkeypatch, tmp_path):
    install_only(monkeypatch, tmp_path, "intel", "pocl")
    async with opened(saved(tmp_path, "k.cl", SCALE)) as user:
        await user.press("space")
        await user.click("g  Run on GPU")
        assert user.words("gbetui's binary: submitted, not executed")
        assert "identical" not in user.text
        (captured,) = read_capture(tmp_path)
        assert captured.code(len(user.explorer.unit.code)) == user.explorer.unit.code


@drives_app
async def test_risky_code_waits_for_a_confirmation(monkeypatch, tmp_path):
    install_only(monkeypatch, tmp_path, "intel")
    spec = LaunchSpec((16,), arguments={"out": "zeros:10"})
    async with opened(saved(tmp_path, "k.cl", COUNT), spec=spec) as user:
        await user.press("space g")
        assert "can hang the GPU" in user.text and "out[10]" in user.text
        await user.press("enter")
        assert user.words("Not sent") and read_capture(tmp_path) == []
        await user.press("space g", "down", "enter")
        assert user.words("submitted, not executed") and len(read_capture(tmp_path)) == 1


async def hang(user):
    """Gives the id of the driver's process, once it runs the endless kernel."""
    hardware = user.main.device
    await user.until(lambda: hardware.driver and hardware.driver.activity == "running the kernel")
    return hardware.driver.pid


@drives_app
async def test_the_app_stays_usable_when_the_driver_hangs_or_is_killed(monkeypatch, tmp_path):
    install_only(monkeypatch, tmp_path, "pocl")
    async with opened(saved(tmp_path, "k.cl", HANGS)) as user:
        await user.press("space r g")
        await user.press("enter", wait=False)
        pid, row = await hang(user), user.explorer.row
        await user.press("down", wait=False)
        assert user.explorer.row == row + 1
        await user.press("escape")
        await user.until(lambda: not Path("/proc", str(pid)).exists())

        await user.press("space g", wait=False)
        os.kill(await hang(user), signal.SIGKILL)
        await user.until(lambda: not user.is_busy)
        assert user.words("the driver was killed (signal 9) while running the kernel")

        hardware = user.main.device
        hardware.settings = hardware.settings._replace(time_limit=1)
        await user.press("space g")
        assert user.words("after 1 s, and was ended")
        await user.press("r")
        assert user.words("simulated")
