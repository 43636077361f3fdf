"""Which panes show and how large, their gutters, the top line, and the start screen."""

import random
import re
from itertools import permutations

import pytest

import gbetui
from gbetui.app.application import SoloApplication
from gbetui.app.screens.playground import Playground
from gbetui.app.top_line import Mode
from gbetui.document.opening import open_data
from gbetui.document.samples import samples
from gbetui.document.settings import Settings, Stage
from gbetui.model.arrangement import ColumnNeed, shared_columns
from gbetui.model.explorer import Explorer
from gbetui.model.jumps import MAX_TRACKS, Jumps, RowJump
from gbetui.model.preferences import Preferences
from gbetui.model.spans import text_of
from gbetui.run.spec import LaunchSpec
from gbetui.views.line_map import LineMap
from tests.app.driving import LARGE, MEDIUM, SMALL, User, drives_app, opened
from tests.app.side_screens import STARTER
from tests.inputs import LEGAL_ASSEMBLY, SCALE, SYNTAX_ERROR, crowded, saved

SOURCE, LLVM, GBE, SELECT, REGS, BINARY = Stage


def sample(name):
    return next(each.path for each in samples() if each.path.name == name)


def explored(name, text):
    document = open_data(name, text.encode(), Settings())
    return Explorer(document, document.unit(None))


def widths(user):
    return [user.main.board.panes[stage].width for stage in user.shown]


@drives_app
async def test_source_stays_while_the_digits_choose_the_stage(tmp_path):
    async with opened(saved(tmp_path, "k.cl", SCALE), MEDIUM) as user:
        assert user.shown == [SOURCE, REGS]
        assert "get_global_id" in user.cursor_line and user.marked(REGS, "•")
        assert re.search(r"dst +r\d+ .*\[0 ", user.inspector)
        assert " 2 LLVM  3 GBE  4 Select [5 Regs] 6 Binary " in user.pane(REGS)[0]
        await user.press("3", "1")
        assert user.shown == [SOURCE, GBE]
        await user.resize(LARGE)
        for key, stages in (("3", [LLVM, GBE]), ("2", [LLVM, GBE]), ("6", [REGS, BINARY])):
            await user.press(key)
            assert user.shown == [SOURCE, *stages]
        await user.press("left", "left")
        assert (user.shown, user.explorer.stage) == ([SOURCE, REGS, BINARY], SOURCE)
        await user.press("2")
        await user.do("pin")
        await user.press("5")
        assert user.shown == [SOURCE, LLVM, REGS]
        await user.do("show_all")
        await user.press("1")
        await user.do("hide")
        await user.resize((140, 40))
        assert user.shown == [SELECT, REGS]
        await user.press("z")
        assert len(user.shown) == 1 and "Regions" not in user.text


@pytest.mark.parametrize("name", ["k.ll", "k.gbe", "k.asm", "k.bin", "wrong.cl"])
@drives_app
async def test_each_kind_of_file_opens_on_its_code(tmp_path, name):
    kernel = gbetui.compile(SCALE)["scale"]
    texts = {"k.ll": kernel.listing("llvm"), "k.gbe": kernel.listing("gbe")}
    texts |= {"k.asm": LEGAL_ASSEMBLY, "wrong.cl": SYNTAX_ERROR}
    path = tmp_path / name
    path.write_bytes(texts[name].encode() if name in texts else kernel.code)
    async with opened(path, MEDIUM) as user:
        assert user.shown == {"k.bin": [REGS], "wrong.cl": [SOURCE]}.get(name, [SOURCE, REGS])
        assert "6 Binary" in user.lines[1]
        if name != "wrong.cl":
            assert re.search(r"dst +\w+ .*\[0", user.inspector)


@drives_app
async def test_saxpy_is_whole_and_its_panes_stay_still():
    async with opened(sample("saxpy.cl"), MEDIUM) as user:
        listing = user.explorer.listings[REGS]
        for key in "15":
            await user.press(key)
            pane = "\n".join(user.pane(REGS))
            assert "…" not in pane
            assert all(listing.code_text(row) in pane for row in range(len(listing)))
        assert re.match(r"line +live +offset ", user.pane(REGS)[1])
        before = widths(user), len(user.pane(REGS))
        for _ in range(len(listing)):
            await user.press("down")
            assert (widths(user), len(user.pane(REGS))) == before
        await user.resize((120, 60))
        assert "Regions" in user.inspector and " in use, peak " in user.text
        await user.resize(LARGE)
        assert len(user.pane(REGS)) < 24 < len(user.inspector.split("\n"))


@drives_app
async def test_the_focused_pane_is_served_first_and_its_row_is_whole(tmp_path):
    async with opened(saved(tmp_path, "k.cl", crowded(30)), (100, 24)) as user:
        await user.press("6", "1")
        from_source = widths(user)
        await user.press("6")
        assert widths(user)[1] >= from_source[1] and widths(user)[1] > 60
        for _ in range(6):
            await user.press("down")
            pane = user.pane(BINARY)
            shown = " ".join(line[:-1] for line in pane[pane.index(user.cursor_line) :]).split()
            whole = user.explorer.listings[BINARY].code_text(user.explorer.row).split()
            assert " ".join(whole) in " ".join(shown)
        assert "…" in "".join(pane)  # the other rows are cut


@drives_app
async def test_a_small_screen_gives_one_pane_room_and_keeps_the_source_line(tmp_path):
    async with opened(saved(tmp_path, "k.cl", crowded(30)), SMALL) as user:
        assert len(user.pane(SOURCE)) > len(user.pane(REGS))
        await user.find("int v20")
        await user.press("5")
        assert len(user.pane(REGS)) >= 12
        assert "int v20" in user.marked(SOURCE, "•")[0]

    busy = SCALE.replace("a * product", "a * product * x[i + 1] / x[i + 2]")
    async with opened(saved(tmp_path, "busy.cl", busy), SMALL) as user:
        await user.find("y[i] =")
        hidden = re.findall(r"[↑↓](\d+) more", user.pane(REGS)[0])
        assert hidden
        assert sum(map(int, hidden)) + len(user.marked(REGS, "•")) == len(
            user.explorer.linked[REGS]
        )


def test_columns_are_shared_in_order_and_none_is_lost():
    assert shared_columns(100, [ColumnNeed(30, 90, 90), ColumnNeed(30, 60, 60)]) == [70, 30]
    assert shared_columns(100, [ColumnNeed(30, 40, 40), ColumnNeed(30, 90, 90)]) == [40, 60]
    chance = random.Random(1)
    for _ in range(300):
        needs = [ColumnNeed(*sorted(chance.choices(range(9, 200), k=3))) for _ in range(4)]
        total = chance.randrange(100, 400)
        assert sum(shared_columns(total, needs)) == total


def test_wrapping_loses_nothing_and_leaves_no_line_blank():
    deep = [f"{' ' * depth}out[{depth}] = out[0] *   out[1] + {depth};   " for depth in range(60)]
    text = "\n".join(["kernel void k(global int *out) {", *deep, "}"])
    source = explored("k.cl", text).listings[SOURCE]
    for width in (10, 21, 34):
        lines = LineMap(source, width)
        for row in range(len(source)):
            parts = [text_of(lines.part(source.spans(row), n)) for n in lines.lines_of(row)]
            assert all(part.strip() and len(part) <= width for part in parts)
            assert "".join("".join(parts).split()) == "".join(source.text(row).split())
            assert {lines.rows_on(n).start for n in lines.lines_of(row)} == {row}


def drawn(jumps, rows, chosen=()):
    return [text_of(jumps.spans(range(row, row + 1), chosen, True)) for row in range(rows)]


def test_arrows_nest_share_a_target_and_stand_out_at_the_cursor():
    jumps = Jumps([RowJump(0, 5), RowJump(1, 5), RowJump(4, 2)])
    assert drawn(jumps, 7) == ["╭──", "├──", "│╭►", "││ ", "│╰─", "╰─►", "   "]
    assert drawn(jumps, 6, [RowJump(1, 5)]) == ["╭──", "┏━━", "┃╭►", "┃│ ", "┃╰─", "┗━►"]


def test_a_jump_with_no_free_track_shows_at_the_cursor():
    every = [RowJump(row, 19 - row) for row in range(9)]
    jumps = Jumps(every)
    assert jumps.width == MAX_TRACKS + 1
    assert drawn(jumps, 2) == ["    ↓", "    ↓"]
    assert drawn(jumps, 20, every[:1])[::19] == ["┏━━━━", "┗━━━►"]


@drives_app
async def test_a_loop_has_its_arrow_in_each_gen_stage():
    async with opened(sample("collatz.cl"), LARGE) as user:
        for key, target in (("4", "LOOP"), ("5", "LOOP"), ("6", r"\w+ .* and \(16\)")):
            await user.press(key, "home")
            await user.find("while (16)")
            assert "┗━" in user.cursor_line
            assert re.search(f"┏► {target}", "\n".join(user.pane(Stage(int(key)))))


@drives_app
async def test_the_top_line_keeps_its_modes_and_buttons(tmp_path):
    async with opened(saved(tmp_path, "k.cl", SCALE), MEDIUM) as user:
        assert re.search(r"k\.cl . scale +gen9 SIMD16 .* no findings", user.lines[0])
        for width in (100, 90, 80):
            await user.resize((width, 24))
            assert all(mode.value in user.lines[0] for mode in Mode)
            assert "[Run] [Run on GPU]  ✓" in user.lines[0]
            assert "gen9 SIMD16" in user.lines[0] + user.lines[1]
        await user.click("[Run]")
        assert user.main.simulation.run


async def click_mode(user, mode):
    await user.click_at(mode.value)
    await user.until(lambda: not user.is_busy)
    if f"[{mode.value}]" not in user.lines[0]:  # Compare and Learn first ask which
        await user.press("enter")
    await user.until(lambda: f"[{mode.value}]" in user.lines[0] and not user.is_busy)


@drives_app
async def test_each_mode_leads_to_the_others(tmp_path):
    side = (Mode.PASSES, Mode.COMPARE, Mode.PLAYGROUND)
    way = [Mode.DEBUG, *(mode for pair in permutations(side[1:]) for mode in (side[0], *pair))]
    async with opened(saved(tmp_path, "k.cl", SCALE), SMALL) as user:
        for mode in (*way, Mode.DEBUG, Mode.INSPECT, Mode.PLAYGROUND, Mode.LEARN, Mode.INSPECT):
            await click_mode(user, mode)
            assert len(user.app.screen_stack) == 1 + (mode in side)
        await click_mode(user, Mode.PLAYGROUND)
        await user.press("x")
        await user.click("Inspect")
        assert "not saved" in user.text


@drives_app
async def test_a_playground_that_was_started_alone_keeps_its_text_under_other_modes(tmp_path):
    path = str(saved(tmp_path, "k.cl", SCALE))
    app = SoloApplication(lambda: Playground(STARTER, LaunchSpec(), "gen9"), path=path)
    async with app.run_test(size=MEDIUM) as pilot:
        user = User(app, pilot)
        user.type_ahead(*"//mine")
        await user.until(lambda: "//mine" in user.text)
        for mode in (Mode.PASSES, Mode.PLAYGROUND, Mode.INSPECT, Mode.PLAYGROUND):
            await user.click_at(mode.value)
            await user.until(lambda mode=mode: f"[{mode.value}]" in user.lines[0])
            assert ("//mine" in user.text) == (mode is Mode.PLAYGROUND)


@drives_app
async def test_the_start_screen_leads_everywhere(tmp_path):
    preferences = Preferences(tmp_path / "preferences.json")
    preferences.remember_file(str(saved(tmp_path, "[b]mine.asm", LEGAL_ASSEMBLY)))
    async with opened(None, SMALL, preferences=preferences) as user:
        assert "▶ Learn" in user.text
        for shown in ("Lesson 1", "Open a file", "saxpy.cl", "[Playground]"):
            await user.press("enter")
            assert shown in user.text
            await user.press("escape", "down")
        await user.click("Debug")
        assert "needs a kernel" in user.lines[-1]
        await user.click("[b]mine.asm")
        assert REGS in user.shown and "Recent files" not in user.text
