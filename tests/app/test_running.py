"""Runs in the app."""

import re
import threading
import tomllib

import pytest

from gbetui.run.spec import LaunchSpec
from tests.app.driving import SMALL, both_sizes, drives_app, opened
from tests.inputs import COUNT, ENDLESS, ILLEGAL_ASSEMBLY, SCALE, saved


@both_sizes
@drives_app
async def test_one_key_shows_the_buffers_before_and_after(tmp_path, size):
    async with opened(saved(tmp_path, "k.cl", COUNT), size) as user:
        await user.press("r")
        assert "simulated" in user.inspector.split("\n")[0]
        assert "undefined" not in user.inspector
        assert user.words("[0] before 0 0 0 0")
        assert user.words("after 1 4 7 10")
        await user.press("space z", "end")
        assert user.words("187 190")


@both_sizes
@drives_app
async def test_the_form_names_a_wrong_value_and_runs_the_right_ones(tmp_path, size):
    async with opened(saved(tmp_path, "k.cl", SCALE), size) as user:
        await user.press("space a")
        assert re.search(r"global size +64  \(inferred\)", user.text)
        user.type_ahead(*["down"] * 3, *"3x", "down", *"1,2", "down", *"5,7")
        await user.press("enter")
        assert re.search("▶! a +3x", user.text)
        assert "argument a (float)" in user.text
        await user.press("backspace", "enter")
        assert user.words("before 5 7 after 11 16")
    assert [path.name for path in tmp_path.iterdir()] == ["k.cl"]


@drives_app
async def test_a_saved_launch_is_picked_up_and_a_broken_one_is_left_alone(tmp_path):
    path, launch = saved(tmp_path, "k.cl", COUNT), tmp_path / "k.launch.toml"
    async with opened(path, SMALL) as user:
        await user.press("space a", "3", "ctrl+s")
        assert user.words("3 changed")
    async with opened(path) as user:
        await user.press("r")
        assert user.words("3 changed")
        assert user.words("k.launch.toml")
        await user.press("space a")
        broken = launch.read_text() + "oops\n"
        launch.write_text(broken)
        await user.press("ctrl+s")
        assert f"k.launch.toml:{broken.count(chr(10))}" in user.text
        assert launch.read_text() == broken


@drives_app
async def test_an_endless_loop_leaves_the_keys_working_and_stops_on_one(tmp_path):
    path, spec = saved(tmp_path, "k.cl", ENDLESS), LaunchSpec(step_limit=1 << 60)
    async with opened(path, SMALL, spec=spec) as user:
        await user.press("r", wait=False)
        await user.until(lambda: "simulating" in user.lines[-1])
        await user.press("6", wait=False)
        assert "[6 Binary]" in user.text
        assert user.main.simulation.is_running
        await user.press("escape")
        assert re.search("simulated .* then stopped", user.inspector)


@drives_app
async def test_code_that_breaks_a_rule_runs_as_undefined(tmp_path):
    async with opened(saved(tmp_path, "k.asm", ILLEGAL_ASSEMBLY), SMALL) as user:
        await user.press("r")
        assert "simulated, undefined" in user.inspector
        assert user.words("the result is undefined: the code breaks a rule")


@drives_app
async def test_the_simulator_compiles_in_the_background(tmp_path, monkeypatch):
    compiled = threading.Event()
    monkeypatch.setattr("backend.sim.cache.is_compiled", lambda **_: compiled.is_set())
    monkeypatch.setattr("backend.sim.cache.warm_up", lambda **_: compiled.wait(60))
    async with opened(saved(tmp_path, "k.asm", ILLEGAL_ASSEMBLY), SMALL) as user:
        await user.until(lambda: "compiling the simulator" in user.lines[-1])
        await user.press("f")
        assert user.cursor_line.startswith("▶!5")
        compiled.set()
        await user.until(lambda: "compiling" not in user.text)


FILL = "kernel void fill(global int *out, int a, int b) { out[get_global_id(0)] = 10 * a + b; }"
LAUNCH = "version = 1\n[kernels.fill]\nglobal = 1\n[kernels.fill.arguments]\na = 1\nb = 2\n"
TO_A = (
    "space a",
    "down",
    "down",
    "down",
    "down",
    "backspace",
)  # the form, with `a` empty


def stored_arguments(launch):
    return tomllib.loads(launch.read_text())["kernels"]["fill"]["arguments"]


@drives_app
async def test_outside_edits_of_the_launch_file_are_followed_beside_those_of_the_form(tmp_path):
    launch = saved(tmp_path, "k.launch.toml", LAUNCH)
    async with opened(saved(tmp_path, "k.cl", FILL), SMALL) as user:
        await user.press(*TO_A, "3", "enter")
        assert user.words("after 32")
        launch.write_text(LAUNCH.replace("b = 2", "b = 4"))
        await user.until(lambda: user.words("after 34"))
        await user.press("space a")
        launch.write_text(LAUNCH.replace("b = 2", "b = 5 # mine"))
        await user.press("ctrl+s")
        assert user.words("after 35")
        assert stored_arguments(launch) == {"a": 3, "b": 5} and "# mine" in launch.read_text()
        await user.press(*TO_A, "6", "enter")
        launch.write_text(LAUNCH.replace("a = 1", "a = 7"))  # the later edit holds
        await user.until(lambda: user.words("after 72"))


@drives_app
async def test_an_open_form_takes_an_outside_save_into_the_fields_left_alone(tmp_path):
    async with opened(saved(tmp_path, "k.cl", FILL), SMALL) as user:
        await user.press(*TO_A, "3")
        launch = saved(tmp_path, "k.launch.toml", LAUNCH.replace("b = 2", "b = 987"))
        await user.until(lambda: re.search(r" b +987", user.text) and not user.is_busy)
        await user.press("enter")
        assert user.words("after 1017")
        await user.press("space a", "ctrl+s")
    assert stored_arguments(launch) == {"a": 3, "b": 987}


@drives_app
async def test_a_field_that_is_emptied_is_inferred_though_the_file_gives_it(tmp_path):
    launch = saved(tmp_path, "k.launch.toml", LAUNCH)
    async with opened(saved(tmp_path, "k.cl", FILL)) as user:
        await user.press(*TO_A, "enter")
        assert "a" in user.main.simulation.run.launch.inferred.arguments
        await user.press("space a", "ctrl+s")
    assert stored_arguments(launch) == {"b": 2}


@pytest.mark.parametrize("file", [None, "none"], ids=["edited meanwhile", "never shown"])
@drives_app
async def test_saving_asks_before_it_replaces_a_value_that_the_form_did_not_show(tmp_path, file):
    launch = saved(tmp_path, "k.launch.toml", LAUNCH)
    async with opened(saved(tmp_path, "k.cl", FILL), spec=LaunchSpec(file=file)) as user:
        await user.press(*TO_A, "3")
        launch.write_text(LAUNCH.replace("a = 1", "a = 7"))
        await user.press("ctrl+s")
        assert "a = 7" in user.text and stored_arguments(launch)["a"] == 7
        await user.press("ctrl+s")
    assert stored_arguments(launch)["a"] == 3


@drives_app
async def test_the_question_before_saving_outlasts_the_form_catching_up_with_the_file(tmp_path):
    launch = saved(tmp_path, "k.launch.toml", LAUNCH)
    edited = LAUNCH.replace("a = 1", "a = 7")
    async with opened(saved(tmp_path, "k.cl", FILL)) as user:
        await user.press(*TO_A, "3")
        launch.write_text(edited)
        await user.press("ctrl+s")
        launch.write_text(edited.replace("b = 2", "b = 987"))
        await user.until(lambda: re.search(r" b +987", user.text) and not user.is_busy)
        assert user.words("saving would replace its a = 7")
        await user.press("ctrl+s")
    assert stored_arguments(launch) == {"a": 3, "b": 987}


@drives_app
async def test_only_a_run_without_findings_gets_a_tick(tmp_path):
    path = saved(tmp_path, "k.cl", COUNT)
    for elements, verdict in ((4, "✓ simulated"), (2, "! simulated")):
        spec = LaunchSpec((4,), arguments={"out": f"zeros:{elements}"})
        async with opened(path, spec=spec) as user:
            await user.press("r")
            assert user.words(verdict)


@drives_app
async def test_an_empty_buffer_is_shown_by_a_run_and_in_the_debugger(tmp_path):
    spec = LaunchSpec((4,), arguments={"out": "zeros:0"})
    async with opened(saved(tmp_path, "k.cl", COUNT), spec=spec) as user:
        await user.press("r")
        assert user.words("int32[0], unchanged")
        await user.press("space z", "escape", "d")
        for _ in range(12):
            await user.press("i")
        assert user.main.debug.state.memories["out"].data.size == 0
