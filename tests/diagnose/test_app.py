"""Bisecting in the app."""

from gbetui.document.settings import Settings, Stage
from tests.app.driving import SMALL, both_sizes, drives_app, opened
from tests.diagnose.kernels import BUMP, PICK
from tests.inputs import ENDLESS, saved


def says(user, words):
    return words in " ".join(user.text.split())


@both_sizes
@drives_app
async def test_one_key_goes_from_the_verdict_to_the_instruction(tmp_path, size):
    async with opened(
        saved(tmp_path, "k.cl", BUMP), size, settings=Settings(fault="pointer-origin")
    ) as user:
        await user.press("space b b")
        assert says(user, "The first pass that goes wrong is assign_surfaces.")
        assert says(user, "✗ assign_surfaces differs") and says(user, "[red]")
        assert "\x1b" not in user.text
        await user.press("enter")
        assert user.explorer.stage is Stage.GBE and "STORE" in user.cursor_line
        assert says(user, "lane 0: its address is b[0] instead of a[0]")
        assert user.main.workspace.bisection.verdict.blamed == "assign_surfaces"


@drives_app
async def test_the_send_and_what_destroyed_its_address_can_both_be_reached(tmp_path):
    async with opened(
        saved(tmp_path, "k.cl", PICK), settings=Settings(fault="pointer-temp")
    ) as user:
        await user.press("space b b", "enter")
        assert user.explorer.stage is Stage.SELECT and "send" in user.cursor_line
        await user.press("space b b", "space w")
        assert user.explorer.stage is Stage.SELECT and ":uw" in user.cursor_line


@drives_app
async def test_with_no_fault_there_is_nowhere_to_go(tmp_path):
    async with opened(saved(tmp_path, "k.cl", PICK), SMALL) as user:
        await user.press("space b b", "enter")
        assert says(user, "The result is the same after every pass.") and says(user, "✓ encode")
        assert says(user, "no such instruction")
        await user.press("escape")
        assert user.app.screen is user.main


@drives_app
async def test_a_long_search_stops_on_escape(tmp_path):
    async with opened(saved(tmp_path, "k.cl", ENDLESS), SMALL) as user:
        await user.press("space b b", wait=False)
        await user.until(lambda: says(user, "running the code after translate"))
        await user.press("escape")
        assert says(user, "Stopped before every pass was run.")
