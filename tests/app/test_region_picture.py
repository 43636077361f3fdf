"""What the region picture adds to the bytes: legal layouts, rows, the grid, masks and labels."""

import random
import re

import pytest

from backend.isa.targets import GEN9
from backend.sim.control import RunControl
from gbetui.document.opening import open_data
from gbetui.document.settings import Settings
from gbetui.model.explorer import Explorer
from gbetui.model.playground.fields import fields_in, illegal_values
from gbetui.model.playground.lanes import lanes_at
from gbetui.model.sheet import Viewport
from gbetui.model.spans import text_of
from gbetui.run.spec import LaunchSpec
from gbetui.views.inspectors.masks import mask_lines
from gbetui.views.inspectors.regions import regions_sheet

BAD_STRIDE = "add (8) r2.0<1>:w r4.0<8;8,1>:d r5.0<8;8,1>:d"


def opened(text, target="gen9"):
    document = open_data("k.asm", text.encode(), Settings(target=target))
    return document, document.unit(None)


def picture(text, width=118, height=40, target="gen9", position=0):
    explorer = Explorer(*opened(text, target))
    explorer.go_to_instruction(position)
    return [
        text_of(line).rstrip() for line in regions_sheet(explorer, Viewport(width, height)).page
    ]


def row(lines, start):
    return next(line for line in lines if line.startswith(start))


def grid_of(lines):
    types = next(line for line in lines if "dst type" in line).partition("dst type")[2].split()
    rows = (re.search(r"stride (\d) ([ ✓✗○½\[\]]+)$", line) for line in lines)
    return {
        (type, int(found[1])): sign
        for found in filter(None, rows)
        for type, sign in zip(types, re.findall(r"\[.\]|[✓✗○½]", found[2]), strict=True)
    }


def test_the_legal_stride_is_drawn_under_the_illegal_one():
    lines = picture(BAD_STRIDE)
    legal = lines[lines.index(row(lines, "!dst")) + 1]
    assert legal.startswith("legal r2   [0 ]· · [1 ]· · [2 ]") and legal.endswith("r2.0<2>:w")


def test_a_small_panel_starts_with_the_fault_and_its_remedy():
    lines = picture(BAD_STRIDE, 78, 7)[:7]
    assert lines[0].startswith("!dst") and lines[1].startswith("legal")
    assert any("legal: r2.0<2>:w" in line for line in lines)


def test_a_row_that_crosses_registers_is_drawn_with_legal_rows():
    text = "\n".join(picture("mov (8) r2.0<1>:d r4.4<8;8,1>:d"))
    illegal, _, legal = text.partition("legal r4")
    assert "W=8" in illegal and "W=4" in legal and "V=4" in legal


def test_a_split_is_not_drawn_twice():
    lines = picture("mov (16) r2.0<1>:df r8.0<4;4,1>:df")
    assert "the same bytes, in 2 instructions of 8 lanes" in row(lines, "legal")


@pytest.mark.parametrize(
    "form",
    [
        "add (8) r2.0<{}>:{} r4.0<8;8,1>:d r5.0<8;8,1>:d",
        "mov (16) r2.0<{}>:{} r4.0<16;16,1>:ub",
        "mad (8) r2.0<{}>:{} r4.0<2;1>:f r6.0<2;1>:f r8.0<1>:f",
    ],
)
def test_each_cell_of_the_grid_is_what_check_says_of_that_text(form):
    grid = grid_of(picture(form.format(1, "f")))
    assert len(grid) == 44 and [cell for cell in grid if "[" in grid[cell]] == [("f", 1)]
    for (type, stride), sign in grid.items():
        assert ("✓" in sign) == (not opened(form.format(stride, type))[1].findings), (type, stride)


@pytest.mark.parametrize(
    ("text", "cell", "sign"),
    [
        ("mul (1) r6.7<1>:d r2.0<0;1,0>:d r3.0<0;1,0>:d", ("q", 1), "○"),
        ("mul (1) r6.7<1>:d r2.0<0;1,0>:d r3.0<0;1,0>:d", ("q", 0), "✗"),
        ("mov (8) r127.0<1>:d r4.0<8;8,1>:d", ("q", 1), "○"),
        ("mov (8) r2.1<1>:w r4.0<8;8,1>:d", ("w", 2), "○"),
        ("mov (16) r2.0<1>:d r4.0<16;16,1>:w", ("q", 1), "½"),
        ("mov (16) r2.0<1>:d r4.0<8;8,1>:d", ("w", 1), "✗"),
    ],
)
def test_a_type_and_stride_are_not_blamed_for_the_place_or_the_size(text, cell, sign):
    assert grid_of(picture(text))[cell] == sign


def test_the_grid_follows_the_target():
    assert ("q", 1) in grid_of(picture(BAD_STRIDE))
    assert ("q", 1) not in grid_of(picture(BAD_STRIDE, target="gen7.5"))


def test_a_fault_of_a_source_does_not_blank_the_grid():
    lines = picture("mov (8) r2.0<1>:d r4.4<8;8,1>:d")
    assert grid_of(lines)["d", 1] == "[✓]"
    assert any("other faults aside" in line for line in lines)


@pytest.mark.parametrize(
    ("operand", "name", "illegal"),
    [("dst", "stride", {"0", "1", "4"}), ("src0", "width", {"16"})],
)
def test_a_field_s_illegal_values(operand, name, illegal):
    (field,) = (f for f in fields_in(BAD_STRIDE, GEN9) if (f.operand, f.name) == (operand, name))
    values = ("8", "16") if name == "width" else field.values
    assert illegal_values(BAD_STRIDE, field, values, GEN9) == illegal


def test_lanes_that_share_narrow_elements_are_named():
    lines = picture("mov (8) r2.0<1>:w r4.0<0;4,1>:w")
    at = lines.index(row(lines, " src0"))
    assert "[0 ][1 ][2 ][3 ]" in lines[at] and lines[at + 1].strip() == "[4 ][5 ][6 ][7 ]"
    assert "↑ lanes 0-15 | 16-31" in "".join(picture("mov (32) r2.0<1>:ub r4.0<1;16,0>:ub"))


def test_a_bracket_spans_the_bytes_of_its_row():
    lines = picture("mov (8) r2.0<1>:d r4.1<4;2,1>:d")
    cells = row(lines, " src0")
    brackets = lines[lines.index(cells) + 1]
    assert [m.span() for m in re.finditer("╰.*?╯", brackets)] == [
        m.span() for m in re.finditer(r"\[\d +\]\[\d +\]", cells)
    ]
    assert "W=2 H=1" in brackets and "V=4" in brackets


@pytest.mark.parametrize("target", ["gen9", "xe2"])
@pytest.mark.parametrize("width", [78, 98, 118, 198])
def test_any_region_fits_and_gives_its_numbers(target, width):
    pick = random.Random(width).choice
    for _ in range(25):
        lanes = pick([8, 16, 32])
        vstride = pick([0, 1, 2, 4, 8, 16])
        row_width = pick([2, 4, 8])
        hstride = pick([1, 2, 4])
        type = pick(["ub", "w", "f", "q"])
        source = f"r40.{pick([0, 1])}<{vstride};{row_width},{hstride}>:{type}"
        text = f"mov ({lanes}) r2.0<1>:{type} {source}"
        lines = picture(text, width, 400, target)
        drawn = [line for line in lines if not re.search(r"\(\d+[|)]", line)]
        assert max(map(len, drawn)) <= width, text
        for number in (f"W={row_width}", f"H={hstride}", f"V={vstride}" * (lanes > row_width)):
            assert number in "".join(lines), text


@pytest.mark.parametrize(
    ("text", "labels"),
    [
        ("sends (8) null r2 r6 0x8C 0x02026C01", ["addresses", "data .x", "data .y"]),
        ("sends (8) r9 r2 r6 0x8C 0x0210BE01", ["old value", "addresses", "expected", "new value"]),
        ("send (16) r4 r2 0xA 0x02284301", ["bytes 0-31", "bytes 32-63", "holds the address"]),
    ],
)
def test_a_send_labels_its_rows_on_a_narrow_screen(text, labels):
    assert [line.rpartition("] ")[2] for line in picture(text, 78) if "] " in line] == labels


BRANCHES = """mov (8) r2.0<1>:w 0x76543210:v
cmp (8) (lt)f0.0 null<1>:w r2.0<8;8,1>:w 3:w
(f0.0) if (8) OTHER END
mov (8) r3.0<1>:d 1:d
else (8) END END
OTHER:
mov (8) r3.0<1>:d 2:d
END:
endif (8) AFTER
AFTER:
nop"""


@pytest.mark.parametrize(
    ("position", "before", "after"),
    [(2, "■■■■■■■■", "■■■·····"), (4, "■■■·····", "···■■■■■"), (6, "···■■■■■", "■■■■■■■■")],
)
def test_a_branch_that_runs_shows_its_masks(position, before, after):
    trace = lanes_at(opened(BRANCHES)[1], LaunchSpec(), position, RunControl())
    lines = map(text_of, mask_lines(trace.instruction, trace.effect, 8, 78))
    masks = {line.split()[0]: "".join(re.findall("[■·]", line))[:8] for line in lines}
    assert (masks["before"], masks["after"]) == (before, after)


def test_a_branch_that_has_not_run_is_told_in_words():
    lines = picture(BRANCHES, position=2)
    assert row(lines, " after").endswith("those whose bit of f0.0 is 1")
    assert row(lines, " parks").endswith("those whose bit of f0.0 is 0, until OTHER")
    assert not any("■" in line for line in lines)


@pytest.mark.parametrize("target", ["gen9", "gen11", "xe2"])
@pytest.mark.parametrize("branch", ["goto (8) END END", "break (8) END END", "while (8) TOP"])
@pytest.mark.parametrize("predicate", ["f0.0", "~f0.0"])
def test_the_words_on_a_branch_are_what_the_simulator_does(target, branch, predicate):
    compare = "\n".join(BRANCHES.split("\n")[:2])
    text = f"{compare}\nTOP:\nnop\n({predicate}) {branch}\nnop\nEND:\nnop\nnop"
    _, after = lanes_at(opened(text, target)[1], LaunchSpec(), 3, RunControl()).effect.masks
    bit = {0b00000111: "1", 0b11111000: "0"}[after & 0xFF]
    assert row(picture(text, target=target, position=3), " after").endswith(f"f0.0 is {bit}")


def test_a_word_that_nothing_has_set_is_not_shown_as_a_number():
    text = (
        "mov (2) r2.0<1>:ud 0xDEADBEEF:ud\nmov (2) r2.0<1>:w 7:w\nmov (4) r3.0<1>:w r2.0<4;4,1>:w"
    )
    source, _ = lanes_at(opened(text)[1], LaunchSpec(), 2, RunControl()).rows
    assert source.cells == ["7", "7", "unset", "unset"]
