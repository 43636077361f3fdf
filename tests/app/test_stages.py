"""The six stages of OpenCL C, and the one cursor in them."""

import re

import pytest

import gbetui
from gbetui.document.opening import open_data
from gbetui.document.settings import Settings, Stage
from gbetui.model.explorer import Explorer
from tests.app.driving import SMALL, both_sizes, drives_app, opened
from tests.inputs import SCALE, TWO_KERNELS, crowded, saved

SOURCE, LLVM, GBE, SELECT, REGS, BINARY = Stage


@both_sizes
@drives_app
async def test_the_cursor_follows_an_instruction_down_and_back_up(tmp_path, size):
    async with opened(saved(tmp_path, "k.cl", SCALE), size) as user:
        await user.press("2")
        await user.find("fadd")
        for key, text in (("3", "ADD.float"), ("4", "add (16) %"), ("5", "add (16) r")):
            await user.press(key)
            assert text in user.cursor_line
        offset = re.search(r"\b[0-9a-f]{4} ", user.cursor_line)[0]
        await user.press("6")
        assert offset in user.cursor_line
        for key, text in (("3", "ADD.float"), ("2", "fadd"), ("1", "float product")):
            await user.press(key)
            assert text in user.cursor_line


def test_every_link_holds_both_ways():
    document = open_data("k.cl", SCALE.encode(), Settings())
    explorer, links = Explorer(document, document.unit(None)), set()
    for stage, listing in explorer.listings.items():
        for row in range(len(listing)):
            explorer.move_to(stage, row)
            links |= {((stage, row), (s, r)) for s, rows in explorer.linked.items() for r in rows}
    assert {(one[0], other[0]) for one, other in links} >= {(SOURCE, BINARY), (LLVM, REGS)}
    assert links == {(other, one) for one, other in links}


@both_sizes
@drives_app
async def test_the_trail_shows_one_instruction_in_every_stage(tmp_path, size):
    async with opened(saved(tmp_path, "k.cl", SCALE), size) as user:
        await user.press("2")
        await user.find("fadd")
        for row in (
            "Source +float product",
            "LLVM .*fadd",
            "GBE +ADD",
            "Select add",
            "Regs .* add",
        ):
            assert re.search(row, user.inspector)
        await user.click("Binary 0")
        assert user.explorer.stage is BINARY


@drives_app
async def test_changing_stage_keeps_the_cursor_on_its_screen_row(tmp_path):
    def screen_row():
        return user.pane(user.explorer.stage).index(user.cursor_line)

    async with opened(saved(tmp_path, "k.cl", crowded(40))) as user:
        await user.find("int v30")
        before = screen_row()
        for key in "23456":
            await user.press(key)
            assert screen_row() == before


@both_sizes
@drives_app
async def test_search_wraps_and_crosses_stages(tmp_path, size):
    async with opened(saved(tmp_path, "k.cl", SCALE), size) as user:
        await user.find("PRODUCT")
        assert "No stage has a match" in user.lines[-1]
        await user.find("product")
        for key, line in (("n", 6), ("n", 5), ("N", 6)):
            await user.press(key)
            assert user.cursor_line.startswith(f"▶ {line}")
        await user.find("{eot}")
        assert user.explorer.stage is SELECT


@both_sizes
@drives_app
async def test_switching_width_and_kernel(tmp_path, size):
    async with opened(saved(tmp_path, "k.cl", TWO_KERNELS), size) as user:
        await user.press("4")
        await user.find("mad (16)")
        await user.press("space b w")
        assert "SIMD8" in "".join(user.lines[:2])
        assert re.match(r"▶ +6 ", user.cursor_line)
        assert "mad (16)" not in user.text
        await user.press("space b k")
        assert "(float a, " in user.text
        await user.enter("cou")
        assert re.search("count.*SIMD8", "".join(user.lines[:2]))
        assert "* 3 + 1" in user.cursor_line


@both_sizes
@drives_app
async def test_the_register_view_leads_to_the_peak(tmp_path, size):
    async with opened(saved(tmp_path, "k.cl", crowded(20)), size) as user:
        await user.press("space j p", "space v m")
        peak = int(re.search(r"(\d+)▲", user.cursor_line)[1])
        assert 40 <= peak <= 128
        assert f"{peak} of 128 in use, peak {peak}" in user.inspector
        assert "┬" in user.cursor_line


@drives_app
async def test_the_register_view_says_why_the_kernel_is_simd8(tmp_path):
    async with opened(saved(tmp_path, "k.cl", crowded(80))) as user:
        assert re.search(r"SIMD16 needs \d+ registers.*SIMD8 was chosen", user.lines[-1])
        await user.press("5", "space v m")
        assert "SIMD8" in user.lines[0]
        assert user.words(user.explorer.unit.build.notes[0])


@both_sizes
@drives_app
async def test_a_long_source_line_wraps_and_stays_one_row(tmp_path, size):
    words = [f"word{number}" for number in range(25)]
    async with opened(saved(tmp_path, "k.cl", f"// {' '.join(words)}\n{SCALE}"), size) as user:
        await user.press("home")
        assert re.findall(r"word\d+", " ".join(user.pane(SOURCE))) == words
        await user.press("down")
        assert "// y = a * x + y" in user.cursor_line
        await user.click("word24")
        assert user.explorer.row == 0


@both_sizes
@drives_app
async def test_an_access_shows_its_pointers_origins(tmp_path, size):
    source = """kernel void k(global int *a, global int *b, global long *far) {
        int i = get_global_id(0);
        global int *p = i & 1 ? a : b;
        *(global int *)far[i] = p[i];
    }"""
    async with opened(saved(tmp_path, "k.cl", source), size) as user:
        await user.press("3")
        await user.find("a or b")
        assert re.search("LOAD.*→ a or b", user.cursor_line)
        assert user.words("Points to a or b")
        await user.press("5")
        await user.find("a or b")
        assert re.search("send.*→ a or b", user.cursor_line)
        await user.find("A64")
        await user.press("space z")
        assert user.words("pointer origins: A64: a pointer that cannot be traced")


@pytest.mark.parametrize(("stage", "name"), [("llvm", "k.ll"), ("gbe", "k.gbe")])
@drives_app
async def test_ir_files_link_to_their_own_lines(tmp_path, stage, name):
    text = gbetui.compile(SCALE)["scale"].listing(stage)
    async with opened(saved(tmp_path, name, text)) as user:
        await user.find("fadd" if stage == "llvm" else "ADD.float")
        await user.press("5")
        assert re.search(r"add \(16\) r\S+:f", user.cursor_line)
        await user.press("space b w")
        assert re.search(r"add \(8\) r\S+:f", user.cursor_line)


@both_sizes
@drives_app
async def test_a_builtins_code_is_one_row_until_it_is_unfolded(tmp_path, size):
    source = SCALE.replace("x[i] + 1.0f", "sin(x[i])")
    async with opened(saved(tmp_path, "k.cl", source), size) as user:
        await user.press("5")
        await user.find("read x[]")
        await user.press(
            *["down"] * (user.explorer.listings[REGS].folds[0].start - user.explorer.row)
        )
        count = int(re.search(r"5 .*▸ sin  (\d+) instructions", user.cursor_line)[1])
        first = user.explorer.row
        assert count == len(user.explorer.linked[BINARY]) > 20
        assert size == SMALL or "▸ sin" in user.marked(SELECT, "•")[0]
        await user.press("down")
        assert user.explorer.row >= first + count
        await user.press("up", "enter")
        assert "in sin" in user.cursor_line
        await user.press("down")
        assert user.explorer.row == first + 1
        await user.press("enter")
        assert ("▸ sin" in user.cursor_line, user.explorer.row) == (True, first)
        await user.find("mad (")  # a search reaches into the fold
        assert re.search(r"mad \(", user.cursor_line)
        assert first < user.explorer.row < first + count


@drives_app
async def test_stages_are_highlighted(tmp_path):
    async with opened(saved(tmp_path, "k.cl", SCALE)) as user:
        for key, keyword in (("1", "kernel"), ("2", "fadd"), ("3", "ADD"), ("4", "mad")):
            await user.press(key)
            await user.find(keyword)
            await user.press("escape")
            segments = (segment for strip in user.strips for segment in strip)
            colours = {each.style.color for each in segments if keyword in each.text.split()}
            assert user.main.board.panels[0].palette.style("keyword").color in colours


@drives_app
async def test_a_headers_lines_are_told_from_the_files_own(tmp_path):
    saved(tmp_path, "square.h", "float square(float x) {\n    return x * x;\n}\n")
    source = '#include "square.h"\nkernel void k(global float *a) { a[0] = square(a[1]); }\n'
    async with opened(saved(tmp_path, "k.cl", source)) as user:
        await user.press("3")
        await user.find("MUL.float")
        assert re.search(r"▶ +2a ", user.cursor_line)
        assert any(re.search(r" 2a +return x \* x", line) for line in user.lines)
        await user.find("STORE")
        assert re.search(r"▶ +2 ", user.cursor_line)
