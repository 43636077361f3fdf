"""Changing the target in place, following the device's, and comparing two."""

import os
import subprocess
from pathlib import Path

from backend.isa.targets import GEN11
from backend.sim.control import RunControl
from gbetui.document.opening import open_file
from gbetui.document.settings import Settings, Stage
from gbetui.model.builds import BuildSpec
from gbetui.model.comparison import compare
from gbetui.model.lessons.catalogue import lessons
from gbetui.model.offers import for_target
from tests.app.driving import SMALL, drives_app, opened
from tests.app.side_screens import comparison
from tests.device.capture import read_capture
from tests.device.drivers import pose_as
from tests.encode.ocloc import rebuilt_by_ocloc
from tests.inputs import SCALE, crowded, sample, saved
from tests.tools import require_newer_tool, require_tool


async def switch(user, target):
    await user.do("pick_target")
    await user.enter(target)


def line_of(explorer):
    return explorer.listings[explorer.stage].lines[explorer.row]


@drives_app
async def test_the_cursor_and_the_breakpoints_stay_and_a_lacking_width_goes():
    async with opened(sample("saxpy.cl"), settings=Settings(simd=8)) as user:
        await user.press("d", "5")
        await user.find("mad")
        await user.do("breakpoint", "debug")
        line = line_of(user.explorer)
        await switch(user, "xe2")
        assert "xe2 SIMD16" in user.text and "gen9 → xe2, which has no SIMD8" in user.text
        assert (user.explorer.stage, line_of(user.explorer)) == (Stage.REGS, line)
        (point,) = user.main.workspace.points
        assert user.explorer.listings[Stage.REGS].lines[point.place[1]] == line
        await user.do("switch_width")
        assert "xe2 SIMD32" in user.text


@drives_app
async def test_a_width_that_the_target_lacks_can_be_left():
    async with opened(sample("saxpy.cl"), SMALL, settings=Settings(target="lnl", simd=8)) as user:
        assert user.explorer.error
        await user.do("switch_width")
        assert "xe2 SIMD16" in user.text
        await switch(user, "gen11")
        await user.do("pick_width")
        await user.enter("SIMD32")
        assert "gen11 SIMD32" in user.text


@drives_app
async def test_a_lesson_keeps_its_target():
    async with opened(lessons()[0].path, settings=Settings(target="xe2")) as user:
        await user.do("pick_target")
        assert "This lesson was written for gen9" in user.text


@drives_app
async def test_the_button_shows_the_devices_code_unless_a_target_was_chosen(monkeypatch, tmp_path):
    pose_as(monkeypatch, tmp_path, GEN11)
    async with opened(saved(tmp_path, "k.cl", SCALE)) as user:
        await user.press("space g")
        assert "gen11 SIMD16" in user.text and user.words("gbetui's binary: submitted")
        (captured,) = read_capture(tmp_path)
        assert captured.code(len(user.explorer.unit.code)) == user.explorer.unit.code
        await switch(user, "gen9")
        await user.press("space g")
        assert user.words("this is gen9 code, and") and user.words("change the target")


@drives_app
async def test_two_targets_side_by_side():
    own = BuildSpec(str(sample("hash.cl")), Settings(simd=8))
    async with comparison(*for_target(own, "bmg")) as user:
        assert user.words("gen9, SIMD8") and user.words("xe2, SIMD16")
        await user.do("choose")
        await user.enter("Two targets")
        await user.enter("gen11")
        await user.settle()
        assert user.words("gen11, SIMD16")


def lines_by_ocloc(target):
    ours = open_file(str(sample("mad.cl")), Settings(target=target))
    units = rebuilt_by_ocloc(ours).units
    assert {unit.target for unit in units.values()} == {ours.target}
    return {
        name: {each.origin.location.line for each in unit.instructions if each.origin.location}
        for name, unit in units.items()
    }


def assert_own_lines(lines):
    assert {10, 11, 12} <= lines["fused"] <= {*range(5, 14)}
    assert {18, 19} <= lines["separate"] <= {*range(15, 21)}


def test_ocloc_follows_the_target():
    require_tool("ocloc")
    assert_own_lines(lines_by_ocloc("xe-hpg"))


def test_a_newer_oclocs_zebin_gives_each_kernel_its_own_lines(monkeypatch):
    folder = Path(require_newer_tool("ocloc")).parent
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")
    assert_own_lines(lines_by_ocloc("xe-lpg"))


def test_ocloc_takes_spirv_too(tmp_path):
    command = [require_tool("ocloc"), "compile", "-q", "-device", "skl", "-spv_only"]
    command += ["-file", sample("saxpy.cl"), "-output", "k", "-output_no_suffix"]
    subprocess.run(command, cwd=tmp_path, check=True)
    ours = open_file(str(tmp_path / "k.spv"), Settings(target="xe-lp", simd=8))
    (unit,) = rebuilt_by_ocloc(ours).units.values()
    assert (unit.target.name, unit.build.simd) == ("xe-lp", 8) and unit.stored_code


def test_spills_are_counted_where_they_are_block_stores(tmp_path):
    own = BuildSpec(str(saved(tmp_path, "k.cl", crowded(70))), Settings(simd=32))
    for measures in compare(for_target(own, "xe2"), None, RunControl()).comparison.measures:
        assert measures["bytes spilled"] == measures["bytes reserved"] > 0


@drives_app
async def test_the_prologues_register_is_not_named_after_the_last_message():
    async with opened(sample("saxpy.cl"), settings=Settings(target="xe2")) as user:
        await user.press("5")
        await user.find("0xFFFFFFC0")
        assert user.words("payload address") and not user.words("%end")
