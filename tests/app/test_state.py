"""What the app shows of a run's state."""

import re

import pytest

from gbetui.document.settings import Stage
from gbetui.run.spec import LaunchSpec
from tests.app.driving import SMALL, both_sizes, drives_app, opened
from tests.app.kernels import CHATTY, COLLATZ, GRADIENT, ROTATE, SUMS, THIRDS, collatz
from tests.inputs import saved

REGISTERS = LaunchSpec(registers={"r4:d": "range:8", "r5:d": "fill:8:10"})


@both_sizes
@drives_app
async def test_the_region_picture_holds_each_lanes_values(tmp_path, size):
    async with opened(saved(tmp_path, "k.asm", SUMS), size, spec=REGISTERS) as user:
        await user.press("d")
        assert user.row("src0") == ["r4", *(f"▏{n}" for n in range(8))]
        assert user.row("dst") == ["r2", *["▏0"] * 8]
        assert user.row("after") == ["r2", *(f"▏{n}" for n in range(10, 18))]
        await user.press("s", "s")
        assert "00000000 → 00011111" in user.text
        await user.press("s")
        assert user.row("after") == ["r6", *["▏off"] * 3, "▏26", "▏28", "▏30", "▏32", "▏34"]


@drives_app
async def test_long_numbers_are_whole_where_there_is_room(tmp_path):
    code = "mov (16) r2.0<1>:w r4.0<16;16,1>:w\n"
    spec = LaunchSpec(registers={"r4:w": "range:16:-20000"})
    async with opened(saved(tmp_path, "k.asm", code), SMALL, spec=spec) as user:
        await user.press("d")
        assert {str(n) for n in range(-20000, -19984)} <= {*re.findall(r"-\d+", user.inspector)}


@drives_app
async def test_long_fractions_are_rounded_so_that_eight_lanes_fit(tmp_path):
    async with opened(saved(tmp_path, "k.cl", THIRDS), SMALL, spec=LaunchSpec((16,))) as user:
        await user.press("d")
        await user.find("= third")
        await user.press("space d t")
        assert user.row("third")[:4] == ["0", "~0.3333", "~0.6667", "1"]
        assert len(user.row("third")) == 8
        await user.click("~0.3333")
        assert f"third = {1 / 3}" in user.lines[-1]


@both_sizes
@drives_app
async def test_registers_are_typed_and_a_click_asks_who_wrote_one(tmp_path, size):
    async with opened(saved(tmp_path, "k.asm", SUMS), size, spec=REGISTERS) as user:
        await user.press("d")
        await user.press("s", "s", "space v v")
        assert [text for text in user.styled("underline") if text.isdigit()] == [
            str(n) for n in range(20, 36, 2)
        ]
        await user.press("space v y")
        await user.enter("hex")
        await user.click("0000000f")
        assert "r2.5:ud = 15" in user.lines[-1]
        await user.press("o", "enter")
        assert "add (8)" in user.counter(Stage.REGS)


@pytest.mark.parametrize(
    ("kind", "shown", "name"),
    [("int4", "", "o[1].2"), ("int", "", "o[6]"), ("int", "short", "o[6].0:w")],
)
@drives_app
async def test_an_edit_goes_to_the_value_that_was_clicked(tmp_path, kind, shown, name):
    source = f"kernel void k(global {kind} *o) {{ o[get_global_id(0)] += 1; }}"
    spec = LaunchSpec((8,), arguments={"o": "range:8:7000"})
    async with opened(saved(tmp_path, "k.cl", source), spec=spec) as user:
        await user.press("d", "space v d", "space v y")
        await user.enter(shown or "auto")
        await user.click("7006")
        assert f"{name} = 7006" in user.lines[-1]
        await user.press("space d e")
        await user.enter("55")
        assert user.main.debug.state.memories["o"].data[5:8].tolist() == [7005, 55, 7007]


@drives_app
async def test_a_click_in_a_work_items_private_memory_can_be_edited(tmp_path):
    source = """kernel void k(global int *o) {
        int own[40];
        for (int i = 0; i < 40; i++) own[o[i]] = 0x7000 + 64 * get_global_id(0) + i;
        o[get_global_id(0) + 40] = own[o[1]];
    }"""
    spec = LaunchSpec((8,), arguments={"o": "range:48"})
    async with opened(saved(tmp_path, "k.cl", source), spec=spec) as user:
        await user.press("d")
        await user.find("+ 40] =")
        await user.press("space d t", "space d n", "space v d")
        await user.click("private memory of work-item 1")
        await user.click("00007042")
        await user.press("space d e")
        await user.enter("55")
        assert user.main.debug.state.memories["own"].data[1:4].tolist() == [0x7041, 55, 0x7043]


@both_sizes
@drives_app
async def test_the_payload_is_labelled(tmp_path, size):
    spec = LaunchSpec((32,), (32,))
    async with opened(saved(tmp_path, "k.cl", ROTATE), size, spec=spec) as user:
        await user.press("d")
        await user.press("space v v")
        assert re.search(r"r1:uw +0 +1 +2 .*local.id", user.inspector, re.DOTALL)


@both_sizes
@drives_app
async def test_memory_shows_each_lanes_address_and_what_is_there(tmp_path, size):
    spec = LaunchSpec((32,), (32,))
    async with opened(saved(tmp_path, "k.cl", ROTATE), size, spec=spec) as user:
        await user.press("d")
        await user.press("5")
        await user.find("read local")
        await user.press("space d t", "space v d", "space v y")
        await user.enter("d")
        assert user.row("address")[:3] == ["0x4", "0x8", "0xc"]
        assert [text for text in user.styled("reverse") if text.isdigit()][:2] == ["10", "20"]


@drives_app
async def test_private_memory_and_printf_output(tmp_path):
    spec = LaunchSpec((4,), arguments={"out": "zeros:4"})
    async with opened(saved(tmp_path, "k.cl", CHATTY), SMALL, spec=spec) as user:
        await user.press("d")
        await user.find("= table")
        await user.press("space d t", "space v d")
        await user.click("private memory of work-item 0")
        assert user.words("00000046 00000047 00000048 00000049")
        await user.press("c")
        await user.click("printf  ")
        assert user.words("[b]item 0 [b]item 1")


@both_sizes
@drives_app
async def test_a_two_dimensional_buffer_is_a_picture(tmp_path, size, monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    spec = LaunchSpec((8, 8), arguments={"out": "zeros:64"})
    async with opened(saved(tmp_path, "k.cl", GRADIENT), size, spec=spec) as user:
        await user.press("r", "space v p")
        assert re.search(" ░+▒+▓+█+", user.inspector)
        await user.press("d", "space v p")
        assert "█" not in user.inspector
        await user.press("c")
        assert re.search(" ░+▒+▓+█+", user.inspector)


@both_sizes
@drives_app
async def test_after_a_run_the_gutters_count_executions_and_active_lanes(tmp_path, size):
    rounds = [len(collatz(n)) for n in range(1, 17)]
    async with opened(saved(tmp_path, "k.cl", COLLATZ), size, spec=LaunchSpec((16,))) as user:
        await user.press("r")
        await user.find("n & 1")
        share = round(100 * sum(rounds) / (16 * max(rounds)))
        assert re.match(rf"▶ +6 +{max(rounds)} +{share}% ", user.cursor_line)
        await user.press("5")
        assert re.match(rf"▶ +6 +{max(rounds)} +{share}% ", user.cursor_line)
        await user.press("space r n")
        assert f"{share}%" not in user.text


@drives_app
async def test_a_block_read_belongs_to_no_work_item(tmp_path):
    source = """kernel void k(global int *o, constant int4 *a) {
        o[get_global_id(0)] = a->x ^ a->y ^ a->z ^ a->w; }"""
    async with opened(saved(tmp_path, "k.cl", source)) as user:
        await user.press("d")
        await user.press("5")
        await user.find("read a[")
        await user.press("space d t")
        assert "read of 16 bytes at a[0], once for the whole thread" in user.text
        await user.press("space y")
        assert "read of 16 bytes at a[0], once for the whole thread" in user.text
