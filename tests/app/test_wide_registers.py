"""The inspectors on a made-up target, which has 256 registers of 64 bytes."""

import re
from dataclasses import replace

import numpy as np
import pytest

from backend.isa.operands import RegisterFile
from backend.isa.targets import GEN9, TARGETS
from gbetui.debug.records import Effect, OperandValues, Stop, ThreadView
from gbetui.document.opening import open_data
from gbetui.document.settings import Settings, Stage
from gbetui.model.debug_state import DebugState, register_choice
from gbetui.model.explorer import Explorer
from gbetui.model.playground.fields import fields_in
from gbetui.model.reference.rows import phrases_at_cursor
from gbetui.model.reference.syntax import register_topic
from gbetui.model.sheet import Viewport
from gbetui.model.spans import text_of
from gbetui.views.inspectors.operands import operands_sheet
from gbetui.views.inspectors.regions import regions_sheet
from gbetui.views.inspectors.register_file import register_file_sheet
from gbetui.views.inspectors.register_map import register_sheet

WIDE = replace(GEN9, name="wide", grf_bytes=64, grf_count=256, flag_subregisters=8)
MOVE = "mov (16) r2.0<1>:d r4.0<16;16,1>:d"
NARROW_SCREEN = Viewport(78, 40)
WIDE_SCREEN = Viewport(160, 40)


@pytest.fixture(autouse=True)
def wide_target(monkeypatch):
    monkeypatch.setitem(TARGETS, WIDE.name, WIDE)


def explored(text):
    document = open_data("k.asm", text.encode(), Settings(target=WIDE.name))
    explorer = Explorer(document, document.unit(None))
    explorer.go_to_instruction(0)
    return explorer


def lines_of(sheet):
    return [text_of(sheet.page[index]) for index in range(len(sheet.page))]


def numbers_by_register(sheet):
    """The numbers in the cells of each line of a picture, by the line's register."""
    labelled = (re.search(r"^.{6}(r[\d@]+) *([\[▏].*)", line) for line in lines_of(sheet))
    return {m[1]: [*map(int, re.findall(r"[\[▏](\d+)", m[2]))] for m in labelled if m}


def state_before_the_move(explorer):
    values = np.arange(100, 116, dtype=np.int32)
    registers = np.zeros((256, 64), np.uint8)
    registers[4] = values.view(np.uint8)
    items = tuple((lane,) for lane in range(16))
    thread = ThreadView(0, 0, "running", 0, 0, items, 0xFFFF, {}, {}, registers, registers > 255)
    source = OperandValues("src0", tuple(range(256, 320, 4)), values, values)
    return DebugState(
        code=explorer.code(Stage.REGS),
        moment=0,
        executed=0,
        stop=Stop("start", ""),
        thread=thread,
        threads=[thread],
        channel=0,
        effect=Effect(0xFFFF, (source,), None, (), ""),
        variables=[],
        labels=[],
        memories={},
        images={},
        row_lengths={},
        register_types={},
        output="",
        findings=[],
        points={},
        first_contents={},
        old_values={},
        old_contents={},
    )


def test_sixteen_dwords_fill_one_register():
    sheet = regions_sheet(explored(MOVE), WIDE_SCREEN)
    assert numbers_by_register(sheet) == {"r2": [*range(16)], "r4": [*range(16)]}
    assert any(line.split() == ["byte", *map(str, range(0, 64, 4))] for line in lines_of(sheet))


def test_a_narrow_screen_keeps_a_register_of_dwords_on_one_line():
    sheet = regions_sheet(explored(MOVE), NARROW_SCREEN)
    assert numbers_by_register(sheet) == {"r2": [*range(16)], "r4": [*range(16)]}
    assert max(map(len, lines_of(sheet))) <= NARROW_SCREEN.width


def test_a_narrow_screen_gives_a_register_of_words_two_lines():
    sheet = regions_sheet(explored("mov (16) r2.0<4>:w 1:w"), NARROW_SCREEN)
    assert numbers_by_register(sheet) == {
        "r2": [0, 1, 2, 3],
        "r2@32": [4, 5, 6, 7],
        "r3": [8, 9, 10, 11],
        "r3@32": [12, 13, 14, 15],
    }
    assert max(map(len, lines_of(sheet))) <= NARROW_SCREEN.width


def test_a_register_of_unknown_content_is_drawn_whole():
    sheet = regions_sheet(explored("send (8) r9 r4 0x2 0x02100000"), NARROW_SCREEN)
    cells = [re.search(r"(r\S+) +\[(\w+) *\]", line) for line in lines_of(sheet)]
    assert [each.groups() for each in cells if each] == [
        ("r9", "reply"),
        ("r4", "message"),
    ]


def test_the_register_map_has_every_register():
    sheet = register_sheet(explored(MOVE), WIDE_SCREEN)
    lines = lines_of(sheet)
    grid = [line.split() for line in lines if re.match(r"r\d", line)]
    assert [row[0] for row in grid] == [f"r{number}" for number in range(0, 256, 16)]
    assert grid[0][1:7] == ["·", "·", "mov", "·", "in", "·"]
    assert [line.split()[:3] for line in lines if line.startswith(("dst", "src0"))] == [
        ["dst", "mov", "r2"],
        ["src0", "in", "r4"],
    ]
    assert text_of(sheet.caption) == "2 of 256 in use, peak 2"


def test_the_debugger_fills_the_picture_with_values():
    state = state_before_the_move(explored(MOVE))
    assert numbers_by_register(operands_sheet(state, WIDE_SCREEN)) == {"r4": [*range(100, 116)]}
    halves = {"r4": [*range(100, 108)], "r4@32": [*range(108, 116)]}
    assert numbers_by_register(operands_sheet(state, NARROW_SCREEN)) == halves


def test_a_value_in_the_register_file_leads_to_its_own_bytes():
    explorer = explored(MOVE)
    state = state_before_the_move(explorer)
    sheet = register_file_sheet(state, explorer, "d", WIDE_SCREEN)
    (line,) = (each for each in sheet.page if each[0].text.startswith("r4:d"))
    assert text_of(line).split()[1:] == [*map(str, range(100, 116))]
    assert line[-2].action == "select_register(316, 'd')"
    assert register_choice(state, 316, "d")[::2] == ("r4.15:d", "115")
    assert lines_of(sheet)[-1] == "r6-r255 hold the same as r5"


def test_the_reference_counts_in_the_targets_registers():
    tokens = phrases_at_cursor(explored(MOVE))[0].tokens
    register = next(token.topic for token in tokens if token.topic.name == "r2")
    assert "256 general registers of 64 bytes" in register.text
    assert register.here == [("Here", "dst, from byte 0 of r2 to byte 63 of r2")]
    assert "f0, f1, f2 and f3 have" in register_topic(RegisterFile.FLAG, WIDE).text


def test_the_playground_offers_every_register_and_element():
    highest = {
        each.name: each.values[-1] for each in fields_in(MOVE, WIDE) if each.operand == "dst"
    }
    assert (highest["register"], highest["subregister"]) == ("255", "15")
