"""Moving through a run, and stopping it."""

import re

import pytest

from gbetui.document.settings import Stage
from gbetui.run.spec import LaunchSpec
from tests.app.driving import SMALL, both_sizes, drives_app, opened
from tests.app.kernels import COLLATZ, RACE, ROTATE, SUMS, UNSET, collatz
from tests.inputs import COUNT, ENDLESS, saved

EIGHT = LaunchSpec((8,))
TWO_THREADS = LaunchSpec((32,), (32,))


def round_of(number):
    values = (collatz(item + 1) for item in range(8))
    return [str(each[number]) if number < len(each) else "·" for each in values]


@both_sizes
@drives_app
async def test_one_screen_shows_a_variable_in_eight_work_items_of_a_divergent_loop(tmp_path, size):
    async with opened(saved(tmp_path, "k.cl", COLLATZ), size, spec=EIGHT) as user:
        await user.press("d")
        await user.find("n & 1")
        await user.press("b", "c")
        assert user.row("n") == round_of(0)
        assert "●→" in user.cursor_line
        await user.press("c", "c")
        assert user.row("n") == round_of(2)
        assert [cell == "on" for cell in user.row("mask")] == [n != "·" for n in round_of(2)]
        assert user.words("parked until")
        await user.press("C")
        assert user.row("n") == round_of(1)
        await user.press("space v h")
        visits = [line for line in user.inspector.split("\n") if re.search(r"visit \d", line)]
        assert [line.split("visit ")[1][:-1].split()[1:] for line in visits[:8]] == [
            *map(round_of, range(8))
        ]
        await user.click("visit 7")
        await user.press("space v l")
        assert user.row("n") == round_of(6)


@both_sizes
@drives_app
async def test_steps_go_both_ways_and_every_pane_follows(tmp_path, size):
    async with opened(saved(tmp_path, "k.cl", COLLATZ), size, spec=EIGHT) as user:
        await user.press("d", "s")
        line = user.counter(Stage.SOURCE)
        await user.press("s")
        assert user.counter(Stage.SOURCE) != line
        await user.press("S")
        assert user.counter(Stage.SOURCE) == line
        await user.press("5", "space d r")
        user.type_ahead(*"sssssS")
        await user.press("S")
        assert "3 instructions so far" in user.lines[1]
        offset = f"{user.explorer.unit.words[3].offset:04x}"
        assert offset in user.counter(Stage.REGS)
        assert user.counter(Stage.REGS) == user.cursor_line[:-1]
        for stage in (Stage.LLVM, Stage.GBE, Stage.SELECT, Stage.BINARY):
            await user.press(str(stage.value))
            assert user.counter(stage)
        await user.press("d")
        assert "so far" not in user.text


@drives_app
async def test_a_breakpoint_in_any_stage_takes_a_condition(tmp_path):
    async with opened(saved(tmp_path, "k.cl", COLLATZ), spec=EIGHT) as user:
        await user.press("d")
        await user.press("3")
        await user.find("STORE")
        await user.press("b", "c")
        assert "STORE" in user.counter(Stage.GBE)
        await user.press("space d x", "space d r", "1")
        await user.find("n & 1")
        await user.press("space d b")
        await user.enter("nope == 52")
        assert "nope" in user.lines[-2] + user.lines[-3]
        await user.press("ctrl+u")
        await user.enter("@6 n == 52")
        await user.press("c")
        assert "◐→" in user.cursor_line
        assert "work-item 6" in user.lines[1]
        assert user.row("n")[6] == "52"


@both_sizes
@drives_app
async def test_a_watchpoint_and_who_wrote_find_the_other_thread(tmp_path, size):
    async with opened(saved(tmp_path, "k.cl", ROTATE), size, spec=TWO_THREADS) as user:
        await user.press("d")
        await user.press("space d w")
        await user.enter("out[20]")
        await user.press("c")
        assert "work-item 20" in user.lines[1]
        assert "out[id] =" in user.counter(Stage.SOURCE)
        await user.press("space d x", "c", "o")
        await user.enter("out[3]")
        assert "work-item 3" in user.lines[1]
        assert "out[id] =" in user.counter(Stage.SOURCE)
        await user.press("space d j", "space v s")
        assert "▶ thread 1" in user.inspector


@drives_app
async def test_a_work_item_of_another_group_can_be_followed(tmp_path):
    async with opened(saved(tmp_path, "k.cl", COLLATZ), SMALL) as user:
        await user.press("d")
        await user.press("space d i")
        await user.enter("37")
        await user.find("n & 1")
        await user.press("space d t", "space d n")
        assert "work-item 38" in user.lines[1]
        assert user.row("n")[user.row("work-item").index("[38]")] == "39"
        await user.press("space d i")
        await user.enter("9999")
        assert "9999" in user.lines[-1]


@both_sizes
@drives_app
async def test_a_marked_range_runs_on_edited_registers_flags_and_mask(tmp_path, size):
    async with opened(saved(tmp_path, "k.asm", SUMS), size) as user:
        await user.press("d")
        await user.press("down", "space d m", "down", "down", "space d m")
        assert len([line for line in user.pane(Stage.REGS) if "┃" in line[:8]]) == 3
        for edit in ("r2:d = 10,11,12,13,14,15,16,17", "mask = 0x3F", "f0.0 = 0"):
            await user.press("space d e")
            await user.enter(edit)
        await user.press("space d M", "space v v", "space z")
        assert user.row("r6:d")[:8] == ["0", "0", "0", "26", "28", "30", "0", "0"]
        assert "99" not in user.inspector


@drives_app
async def test_the_select_stage_runs_on_its_virtual_registers(tmp_path):
    async with opened(saved(tmp_path, "k.cl", COUNT), spec=EIGHT) as user:
        await user.press("4", "d")
        await user.find("write out")
        await user.press("space d t")
        assert "virtual registers" in user.lines[1]
        assert "▏1 ▏4 ▏7 ▏10" in " ".join(user.text.split())
        await user.press("space d a")
        assert "virtual registers" not in user.lines[1]


@drives_app
async def test_an_endless_move_leaves_the_keys_working_and_stops_on_one(tmp_path):
    path, spec = saved(tmp_path, "k.cl", ENDLESS), LaunchSpec(step_limit=1 << 60)
    async with opened(path, SMALL, spec=spec) as user:
        await user.press("d")
        await user.press("c", wait=False)
        await user.until(lambda: "esc stops" in user.lines[-1])
        await user.press("6", wait=False)
        assert "[6 Binary]" in user.text
        await user.press("escape")
        assert "stopped" in user.lines[1].lower()


@both_sizes
@drives_app
async def test_a_finding_opens_the_debugger_at_its_moment(tmp_path, size):
    spec = LaunchSpec((48,), (16,), arguments={"out": "zeros:37"})
    async with opened(saved(tmp_path, "k.cl", COUNT), size, spec=spec) as user:
        await user.press("r")
        await user.click("out-of-bounds")
        assert "work-item 37" in user.lines[1]
        assert "!out[37]" in user.text
        assert "!out[36]" not in user.text


@both_sizes
@drives_app
async def test_checks_are_switched_on_and_off(tmp_path, size):
    async with opened(saved(tmp_path, "k.cl", RACE), size, spec=EIGHT) as user:
        await user.press("r")
        assert "data-race" not in user.text
        await user.press("space r c", "enter")
        assert "data-race" in user.inspector
        await user.press("f")
        assert "out[id / 2]" in user.counter(Stage.SOURCE)
        await user.press("space r c")
        await user.enter("data-race")
        assert "[ ] data-race" in user.text
        await user.press("escape", "r")
        assert "data-race" not in user.text


@both_sizes
@drives_app
async def test_a_fault_that_the_optimiser_hides_opens_in_the_unoptimised_build(tmp_path, size):
    async with opened(saved(tmp_path, "k.cl", UNSET), size, spec=EIGHT) as user:
        usual = user.explorer
        await user.press("space r c", "enter", "f")
        assert "work-item 5" in user.lines[1]
        assert "unoptimised build" in user.lines[1]
        assert "out[id] = value" in user.counter(Stage.SOURCE)
        await user.press("r")
        assert "d returns to the usual code" in user.lines[-1]
        await user.press("f", "d")
        assert user.explorer is usual


@drives_app
async def test_a_wrong_launch_is_named_in_place_of_the_debugger(tmp_path):
    spec = LaunchSpec(arguments={"out": "nonsense"})
    async with opened(saved(tmp_path, "k.cl", COUNT), SMALL, spec=spec) as user:
        await user.press("d")
        assert user.words("argument out")
        assert "r run" in user.lines[-1]


STRIDED_LOOP = """kernel void k(global uint *out, int rounds) {
    uint x = get_global_id(0);
    for (int i = 0; i < rounds; i++) x = x * x + i;
    out[get_global_id(0) * get_global_id(0)] = x;
}"""


@pytest.mark.parametrize(("rounds", "is_enlarged"), [(20_000, True), (1_000_000, False)])
@drives_app
async def test_the_debugger_infers_the_launch_that_a_run_does(tmp_path, rounds, is_enlarged):
    spec = LaunchSpec((128,), arguments={"rounds": str(rounds)})
    async with opened(saved(tmp_path, "k.cl", STRIDED_LOOP), SMALL, spec=spec) as user:
        await user.press("d")
        size = user.main.debug.state.memories["out"].data.size
        await user.press("r")
        assert user.main.simulation.run.buffers[0].after.size == size
        assert (size > 127 * 127) == is_enlarged
