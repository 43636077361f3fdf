"""Gen code in the app: findings, the region picture, the register map and the bits."""

import re

from backend.isa.listing import parse_listing
from backend.isa.targets import GEN9
from gbetui.document.settings import Settings, Stage
from gbetui.model.listings import GenListing
from gbetui.model.occupancy import apparent_placements
from tests.app.driving import SMALL, both_sizes, drives_app, opened
from tests.inputs import ILLEGAL_ASSEMBLY, LEGAL_ASSEMBLY, saved


@both_sizes
@drives_app
async def test_a_finding_marks_its_operand_in_the_listing_and_the_picture(tmp_path, size):
    async with opened(saved(tmp_path, "k.asm", ILLEGAL_ASSEMBLY), size) as user:
        assert "! 2 " in user.lines[0]
        assert user.cursor_line.startswith("▶!3")
        assert "r2.0<1>:w" in "".join(user.styled("underline"))
        assert "r4.0<8;8,1>:d" not in "".join(user.styled("underline"))
        assert "!dst  r2   [0 ][1 ][2 ][3 ][4 ][5 ][6 ][7 ]· " in user.inspector
        assert " src0 r4   [0     ][1     ]" in user.inspector
        assert user.words("dst-stride-exec-type: a 4-byte add into 2-byte elements needs stride 2")
        assert re.search(r"legal: r2\.0<2>:w moves the results", user.inspector)


@both_sizes
@drives_app
async def test_keys_and_clicks_jump_between_findings(tmp_path, size):
    async with opened(saved(tmp_path, "k.asm", ILLEGAL_ASSEMBLY), size) as user:
        for key, line in (("f", 5), ("f", 3), ("space j f", 5), ("space j f", 3)):
            await user.press(key)
            assert user.cursor_line.startswith(f"▶!{line}")
        await user.press("space v f")
        await user.click("width-le-exec-size")
        assert user.cursor_line.startswith("▶!5")
        assert "dst-stride-exec-type" in user.inspector
        assert "legal: add (8) r6.0<1>:d r4.0<8;8,1>:d r5.0<8;8,1>:d" in user.inspector


@drives_app
async def test_the_target_decides_the_findings(tmp_path):
    path = saved(tmp_path, "k.asm", "mov (16) r2.0<1>:d r4.0<16;8,2>:b\n")
    async with opened(path) as user:
        assert "✓" in user.lines[0]
    async with opened(path, settings=Settings(target="gen7.5")) as user:
        assert "src-dst-span-mismatch" in user.inspector


@both_sizes
@drives_app
async def test_the_map_shows_all_registers_and_who_is_alive(tmp_path, size):
    async with opened(saved(tmp_path, "k.asm", LEGAL_ASSEMBLY), size) as user:
        await user.press("space v m")
        rows = re.findall(r"^ r(\d+) +(.*).$", user.inspector, re.MULTILINE)
        assert [int(first) for first, _ in rows] == [*range(0, 128, 16)]
        assert " ".join(rows[0][1].split()[:7]) == "in · add · in in ·"
        await user.press("end")
        rows = re.findall(r"^ r\d+ +(.*).$", user.inspector, re.MULTILINE)
        assert " ".join(rows).split() == ["·"] * 127 + ["mov"]


@both_sizes
@drives_app
async def test_the_binary_stage_shows_bytes_and_fields(tmp_path, size):
    async with opened(saved(tmp_path, "k.asm", LEGAL_ASSEMBLY), size) as user:
        await user.press("6")
        assert "0000 40006000 280a4020 80008d0a a0008d00 add (8)" in user.cursor_line
        await user.press("space z")
        assert re.search(r"6:0 opcode +1000000 add", user.inspector)
        assert re.search(r"23:21 execution size +011 8", user.inspector)


@drives_app
async def test_an_instruction_without_an_encoding_says_so(tmp_path):
    async with opened(saved(tmp_path, "k.asm", "mov (8) r2.0<3>:d r4.0<8;8,1>:d\n")) as user:
        await user.press("6")
        assert "no encoding" in user.cursor_line
        assert "no encoding" in user.inspector


@drives_app
async def test_a_stage_that_assembly_lacks_is_named(tmp_path):
    async with opened(saved(tmp_path, "k.asm", LEGAL_ASSEMBLY), SMALL) as user:
        await user.press("2")
        assert "Gen assembly, which has no LLVM stage" in user.lines[-1]


@drives_app
async def test_only_the_rows_in_view_are_formatted(tmp_path, monkeypatch):
    formatted, spans = set(), GenListing.spans
    monkeypatch.setattr(GenListing, "spans", lambda self, n: formatted.add(n) or spans(self, n))
    path = saved(tmp_path, "k.asm", "mov (8) r2.0<1>:d r4.0<8;8,1>:d\n" * 5000)
    async with opened(path) as user:
        await user.press("down", "end")
        assert "5000/5000" in user.pane(Stage.REGS)[0]
        assert user.marked(Stage.SOURCE, "• 5000")
    assert 4999 in formatted
    assert len(formatted) < 100


def test_what_a_loop_s_next_round_reads_is_live_to_its_end():
    executable = parse_listing(
        """mov (8) r2.0<1>:d 1:w
        mov (8) r3.0<1>:d 0:w
        again:
        add (8) r4.0<1>:d r3.0<8;8,1>:d r2.0<8;8,1>:d
        mov (8) r3.0<1>:d r4.0<8;8,1>:d
        cmp (8) (lt)f0.0 null<1>:d r4.0<8;8,1>:d 9:w
        (f0.0) while (8) again""",
        "k.asm",
        GEN9,
    )
    ranges = {(p.address // 32, p.first, p.last) for p in apparent_placements(executable)}
    assert ranges == {(2, 0, 5), (3, 1, 2), (3, 3, 5), (4, 2, 4)}
