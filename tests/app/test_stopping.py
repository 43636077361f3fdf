"""Findings that stop the debugger, breakpoints from build to build, writers, and structs."""

from gbetui.document.settings import Stage
from gbetui.run.spec import LaunchSpec
from tests.app.driving import SMALL, both_sizes, drives_app, opened
from tests.app.kernels import RACE
from tests.inputs import COUNT, saved

MEDIUM = 120, 40
NESTED = """kernel void k(global int *o, int n) {
    int i = get_global_id(0);
    for (int k = 2; k <= n; k *= 2)
        for (int j = k / 2; j > 0; j /= 2) {
            o[i] += o[i ^ j];
            barrier(CLK_GLOBAL_MEM_FENCE);
        }
}
"""
BODIES = """typedef struct { float mass; int hits; } Body;
kernel void k(global Body *p, global const int *x) {
    int gid = get_global_id(0);
    int seen = x[15 - gid];
    barrier(CLK_GLOBAL_MEM_FENCE);
    p[gid].hits = seen;
    p[gid].mass = gid * 0.5f;
}
"""
OF_NESTED = LaunchSpec((16,), (16,), arguments={"n": "8"})
OF_BODIES = LaunchSpec((16,), (16,), arguments={"p": "int:zeros:16", "x": "range:16"})


@drives_app
async def test_continue_stops_at_a_finding_both_ways_and_says_so(tmp_path):
    spec = LaunchSpec((48,), (16,), arguments={"out": "zeros:37"})
    async with opened(saved(tmp_path, "k.cl", COUNT), SMALL, spec=spec) as user:
        for keys in ("dc", "cC"):
            await user.press(*keys)
            assert "work-item 37" in user.lines[1] and "stopped at a finding" in user.lines[1]
            assert "!out[37]" in user.text and "out-of-bounds" in user.lines[1]
        await user.press("c")
        assert "finished" in user.lines[1] and len(user.explorer.findings) == 1
        await user.press("d")
        assert not user.explorer.findings


@drives_app
async def test_continue_stops_at_a_race_that_the_run_found(tmp_path):
    async with opened(saved(tmp_path, "k.cl", RACE), MEDIUM, spec=LaunchSpec((8,))) as user:
        await user.do("checks")
        await user.press("enter", "d", "c")
        assert user.words("races with")


async def save(user, path, text):
    old = user.explorer
    path.write_text(text)
    await user.until(lambda: user.explorer is not old and not user.is_busy)


async def stops_in_the_inner_loop(user, line):
    await user.press("c")
    assert f"{line} ◐→" in " ".join(user.counter(Stage.SOURCE).split())
    assert "◐→" in user.counter(Stage.REGS)
    assert user.row("j")[0] == "4" and user.row("k")[0] == "8"


@drives_app
async def test_a_breakpoint_follows_its_line_through_edits_errors_and_widths(tmp_path):
    path = saved(tmp_path, "k.cl", NESTED)
    async with opened(path, MEDIUM, spec=OF_NESTED) as user:
        await user.press("d")
        await user.find("i ^ j")
        await user.do("condition")
        await user.enter("j > 2 && o[i] >= 0")
        await user.press("d", "d")
        await stops_in_the_inner_loop(user, 5)
        path.write_text("// one\n" + NESTED.replace("int i", "int int i"))
        await user.until(lambda: user.main.files.status_line())
        edited = "// one\n// two\n" + NESTED.replace("+= o", "+= 3 * o")
        await save(user, path, edited)
        await stops_in_the_inner_loop(user, 7)
        await user.do("switch_width")
        assert user.explorer.unit.build.simd == 8
        await stops_in_the_inner_loop(user, 7)
        await save(user, path, edited.replace(" j", " m"))
        assert "cannot stop: there is no 'j'" in user.lines[-1] and "○" in user.text
        await save(user, path, edited.replace("            o[i] += 3 * o[i ^ j];\n", ""))
        assert not user.main.workspace.points


@drives_app
async def test_a_breakpoint_survives_changes_of_the_build_options(tmp_path):
    async with opened(saved(tmp_path, "k.cl", NESTED), MEDIUM, spec=OF_NESTED) as user:
        await user.press("d")
        await user.find("i ^ j")
        await user.do("condition")
        await user.enter("j > 2 && o[i] >= 0")
        for option in ("-cl-opt-disable", "-cl-mad-enable"):
            old = user.explorer
            await user.do("build_options")
            await user.press("ctrl+u")
            await user.enter(option)
            await user.until(lambda old=old: user.explorer is not old and not user.is_busy)
            assert [*user.explorer.document.settings.options] == [option]
            await user.press("c")
            assert "before line 5" in user.lines[1] and "with j > 2 && o[i] >= 0" in user.lines[1]
            assert user.row("j")[0] == "4" and user.row("k")[0] == "8"


@drives_app
async def test_a_breakpoint_on_an_instruction_finds_it_again(tmp_path):
    path = saved(tmp_path, "k.cl", NESTED)
    async with opened(path, MEDIUM, spec=OF_NESTED) as user:
        await user.press("d", "5")
        await user.find("write o")
        await user.press("b")
        await save(user, path, "\n" + NESTED.replace("+= o", "+= 3 * o"))
        await user.press("c")
        assert "●→" in user.counter(Stage.REGS) and "sends" in user.counter(Stage.REGS)


@both_sizes
@drives_app
async def test_lists_lead_from_a_structs_member_to_the_input_behind_it(tmp_path, size):
    async with opened(saved(tmp_path, "k.cl", BODIES), size, spec=OF_BODIES) as user:
        await user.press("r")
        await user.do("zoom_inspector")
        assert ["after", "0", "0.5", "1"] in [line.split()[1:5] for line in user.lines]
        await user.do("zoom_inspector", "debug_writer")
        await user.enter("p[3].hits")
        assert "work-item 3" in user.lines[1] and "writes p[3].hits here" in user.lines[1]
        await user.press("o")
        await user.enter("seen")
        assert "int seen" in user.counter(Stage.SOURCE)
        await user.press("o")
        assert "▶ x[12]" in user.text
        await user.press("enter")
        assert "no instruction has written x[12]" in user.lines[1]
        await user.press("c")
        await user.do("inspect('MEMORY')")
        assert user.row(".hits")[:2] == ["15", "14"]


@drives_app
async def test_an_unset_value_has_one_spelling(tmp_path):
    source = """kernel void k(global int *o, int n) {
        local int tile[16];
        int own[4];
        own[n & 3] = 7;
        tile[get_local_id(0)] = own[o[0] & 3];
        barrier(CLK_LOCAL_MEM_FENCE);
        int last = tile[n & 15];
        o[1] = last;
    }"""
    spec = LaunchSpec((16,), (16,), arguments={"n": "1"})
    async with opened(saved(tmp_path, "k.cl", source), MEDIUM, spec=spec) as user:
        await user.press("d")
        await user.find("own[o")
        await user.do("run_to_cursor")
        assert (user.row("own[0]")[0], user.row("own[1]")[0]) == ("unset", "7")
        assert user.words("last: unset")
        await user.do("inspect('MEMORY')")
        await user.click(" tile ")
        assert user.row("[0]")[0] == "unset"
        await user.do("inspect('VALUES')", "zoom_inspector")
        assert "unset" in user.text and "deadbeef" not in user.text
