"""The profile in the app: bars, hot rows, advice, the pictures, and the change after a save."""

import re

import pytest

from gbetui.document.settings import OCLOC, Settings, Stage
from gbetui.model.figures import bar, estimated, percent, relative_change
from gbetui.run.spec import LaunchSpec
from tests.app.driving import MEDIUM, SMALL, drives_app, opened
from tests.app.kernels import SUMS, TRANSPOSE
from tests.inputs import ENDLESS, saved
from tests.tools import require_tool

WAVES = """\
kernel void waves(global float *x)
{
    int i = get_global_id(0);
    float v = x[i] + 1;
    v = sin(v) * exp(v) * log(v);
    x[i] = v;
}
"""
GATHER = """\
kernel void gather(global const float *a, global float *out)
{
    int i = get_global_id(0);
    float v = a[i * 16];
    out[i] = v;
}
"""
SQUARE = LaunchSpec(global_size=(128, 128))


def line_of(user, number):
    return next(each for each in user.pane(Stage.SOURCE) if re.match(rf".. *{number} ", each))


def cursor_number(user):
    return int(user.cursor_line[1:].split()[0])


def shares(user):
    found = (re.match(r".. *(\d+) +<?(\d+)% [█-▏]", each) for each in user.pane(Stage.SOURCE))
    return {int(each[1]): int(each[2]) for each in found if each}


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        (estimated(12_449), "≈12,400"),
        (estimated(7), "≈7"),
        (percent(0.001), "<1%"),
        (percent(0.999), "99%"),
        (bar(0.001, 2), "▏ "),
        (bar(0.75, 2), "█▌"),
        (bar(0, 2), "  "),
        (relative_change(200, 130), "▼35%"),
        (relative_change(2, 5), "▲2.5x"),
        (relative_change(0, 5), "▲new"),
        (relative_change(5, 5), ""),
    ],
)
def test_a_figure_neither_hides_a_cost_nor_claims_precision(text, wanted):
    assert text == wanted


@drives_app
async def test_a_line_of_many_instructions_looks_costlier_and_n_goes_by_cost(tmp_path):
    spec = LaunchSpec(global_size=(16384,))
    async with opened(saved(tmp_path, "k.cl", WAVES), MEDIUM, spec=spec) as user:
        await user.press("r")
        assert "runs lanes ≈cost" in user.text and "n hottest" in user.lines[-1]
        assert line_of(user, 5).count("█") > 3 > line_of(user, 3).count("█")
        await user.press("n")
        assert cursor_number(user) == 5 and "≈ estimated, sampled" in user.inspector
        by_line = shares(user)
        assert abs(sum(by_line.values()) - 100) <= len(by_line)
        await user.press("n")
        assert by_line[cursor_number(user)] == sorted(by_line.values())[-2]
        await user.press("N")
        assert cursor_number(user) == 5
        for stage in "23456":
            await user.press(stage, "space h")
            assert "█" in user.cursor_line and "est. cycles" in user.text
        await user.press("1")
        await user.find("x[i]")
        await user.press("n")
        assert cursor_number(user) == 4


@drives_app
async def test_advice_leads_to_the_line_and_its_lanes_over_cache_lines(tmp_path):
    async with opened(saved(tmp_path, "k.cl", GATHER), SMALL) as user:
        await user.press("space h", "home")
        assert user.words("cache lines 0 68")
        await user.click("» line 4")
        assert cursor_number(user) == 4 and user.words("cache lines 64 68")
        await user.press("i")
        assert user.words("✗ line 4 read a[] 16 cache lines, where 1 would do")
        assert user.inspector.count("█···············") == 16
        await user.press("down")
        assert user.words("✓ line 5 write out[] 1 cache line, the fewest possible")
        assert "".join(f"[{lane:<2}]" for lane in range(16)) in user.inspector
        await user.press("home")
        await user.click("read a[]  16")
        assert cursor_number(user) == 4


@drives_app
async def test_a_save_runs_again_and_shows_what_padding_saved(tmp_path):
    path = saved(tmp_path, "k.cl", TRANSPOSE)
    async with opened(path, (160, 50), spec=SQUARE) as user:
        await user.press("space h", "space j a")
        assert cursor_number(user) == 9 and user.words("bank conflicts 15,360 15,360")
        turns = re.findall(r"turn \d+ [· ]*\[(\d+) ?\]", user.text)
        assert turns[:8] == [*"01234567"]

        path.write_text("// Padded.\n" + TRANSPOSE.replace("[16][16]", "[16][17]"))
        await user.until(lambda: "since the last save" in user.text)
        assert re.search(r"▼\d+% since the last save", user.text)
        assert user.words("bank conflicts 0 0 ▼100%") and "no bank conflict" in user.text
        assert cursor_number(user) == 10 and "▼" in user.cursor_line
        await user.press("r")
        assert "since the last save" in user.text

        await user.press("space o")
        await user.enter(str(saved(tmp_path, "other.cl", GATHER)))
        assert "cycles" not in user.text
        await user.press("space h")
        assert "cycles" in user.text and "since" not in user.text


@drives_app
async def test_the_timeline_shows_threads_issuing_while_others_wait(tmp_path):
    spec = LaunchSpec(global_size=(16384,))
    async with opened(saved(tmp_path, "k.cl", WAVES), SMALL, spec=spec) as user:
        await user.press("space h", "space v e")
        rows = [each[11:72] for each in user.inspector.split("\n") if each.startswith(" thread ")]
        assert len(rows) == 7 and "≈ estimated" in user.inspector and "─ message" in user.inspector
        columns = [{*each} for each in zip(*rows, strict=True)]
        assert any("─" in each and each & {*"▁▂▃▄▅▆▇"} for each in columns)
        close = user.row("≈cycle")
        await user.press("space v z")
        assert user.row("≈cycle") != close
        await user.click_at("thread 0  ", offset=10)
        await user.until(lambda: cursor_number(user) != 5)


@drives_app
async def test_a_run_that_does_not_finish_has_counts_and_no_estimate(tmp_path):
    spec = LaunchSpec(step_limit=1000)
    async with opened(saved(tmp_path, "k.cl", ENDLESS), SMALL, spec=spec) as user:
        await user.press("space h")
        assert user.words("The run did not finish") and "line instructions" in user.text
        assert "≈" not in user.text and "█" in user.cursor_line
        await user.press("space v e")
        assert user.words("no timeline")


@drives_app
async def test_a_listing_has_a_profile_and_the_debugger_keeps_its_session(tmp_path):
    async with opened(saved(tmp_path, "k.asm", SUMS), SMALL) as user:
        await user.press("d", "space h")
        assert user.main.debug.is_open and "needs a whole run" in user.lines[-1]
        await user.press("d", "space h")
        assert user.words("instructions 1 5") and "%" in user.cursor_line
        await user.press("i")
        assert user.words("no access")


@drives_app
async def test_intels_code_has_costs_on_its_source_lines(tmp_path):
    require_tool("ocloc")
    path = saved(tmp_path, "k.cl", TRANSPOSE)
    async with opened(path, MEDIUM, spec=SQUARE, settings=Settings(compiler=OCLOC)) as user:
        await user.press("1", "space h", "space j a", "i")
        assert cursor_number(user) == 9 and "█" in user.cursor_line
        assert user.words("15 bank conflicts, where none would do")
