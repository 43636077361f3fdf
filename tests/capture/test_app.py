"""Captures in the app."""

from gbetui.run.capture.pausing import LAST_PAUSE
from tests.app.driving import MEDIUM, SMALL, drives_app, opened
from tests.capture.launching import three_launches


@drives_app
async def test_from_the_list_to_the_debugger(tmp_path):
    async with opened(three_launches(tmp_path / "c").folder, MEDIUM) as user:
        assert "Launches in c" in user.text
        await user.enter("out-of")
        assert user.main.debug.is_open
        assert "work-item 15" in user.text
        await user.do("pick_launch")
        await user.enter("clear")
        assert user.explorer.unit.name == "clear"
        assert user.main.debug.debuggee.run.buffers[0].before[0] == 2


@drives_app
async def test_a_paused_launch(tmp_path):
    folder = three_launches(tmp_path / "c").folder / "0003-clear"
    async with opened(folder, SMALL, is_paused=True) as user:
        assert "program paused at launch 3" in user.text
        assert user.main.debug.is_open
        await user.do("finish_program")
        assert not user.app.is_running or user.app._exit
    assert (folder / LAST_PAUSE).exists()


@drives_app
async def test_the_build_follows_the_launch_file(tmp_path):
    (tmp_path / "k.cl").write_text("kernel void k(global int *o) { *o = N; }")
    file = tmp_path / "k.launch.toml"
    file.write_text('version = 1\noptions = "-DN=1"\ntarget = "xe9"')
    async with opened(tmp_path / "k.cl", MEDIUM) as user:
        assert "k.launch.toml:3" in user.text
        for target, number in (("xe-lp", 7), ("gen11", 8)):
            file.write_text(f'version = 1\noptions = "-DN={number}"\ntarget = "{target}"')
            await user.until(lambda name=target: user.explorer.target.name == name)
            await user.do("run")
            assert user.main.simulation.run.buffers[0].after[0] == number
