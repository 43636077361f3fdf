"""The palette, opening a path, changing the build, and what is remembered."""

import json

import pytest

from gbetui.app.palette import matching_actions, path_choices
from gbetui.document.settings import Stage
from gbetui.model.keys import MAIN_KEYS
from gbetui.model.preferences import Preferences, users_file
from gbetui.model.sheet import Inspector
from tests.app.driving import SMALL, drives_app, opened
from tests.app.kernels import SUMS
from tests.inputs import SCALE, saved


@pytest.mark.parametrize(
    ("typed", "call"),
    [
        ("run the kernel", "run"),
        ("simulate", "run"),
        ("why no mad", "inspect('WHY')"),
        ("traget", "pick_target"),
        ("how do I change the colors", "app.switch_theme"),
        ("opts build", "build_options"),
        ("brekpoint", "breakpoint"),
        ("reg pressure", "peak"),
        ("zzzz", None),
    ],
)
def test_the_palette_forgives(typed, call):
    found = matching_actions(MAIN_KEYS.actions, typed)
    assert (found[0].call if found else None) == call


@drives_app
async def test_the_palette_opens_on_tasks_with_their_keys_and_changes_the_build(tmp_path):
    source = "kernel void k(global int *out) { out[0] = N; }"
    async with opened(saved(tmp_path, "k.cl", source), SMALL) as user:
        await user.press(":")
        await user.enter("options")
        await user.enter('-DN="4')
        assert "is not closed" in user.text
        await user.enter('1"')
        assert not user.explorer.error and "41:" in user.text
        await user.press(":")
        rows = [line.strip("│ ▶").split("  ") for line in user.lines[2:4]]
        assert [(row[0], row[-1].strip()) for row in rows] == [
            ("Run the kernel", "r"),
            ("Why is this instruction here?", "w"),
        ]


@drives_app
async def test_the_palette_opens_a_path_and_changes_its_target(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "my kernels").mkdir()
    saved(tmp_path / "my kernels", "it's.asm", SUMS)
    async with opened(saved(tmp_path, "k.asm", SUMS), SMALL) as user:
        await user.press(":", *"./my", "tab", "i", "enter")
        assert user.explorer.document.path == "./my kernels/it's.asm"
        await user.press(":")
        await user.enter("target")
        await user.enter("gen11")
        assert user.explorer.unit.target.name == "gen11"
        await user.do("open_path")
        await user.press(*"nothing", "enter")
        assert "nothing matches" in user.text
        await user.press("ctrl+u", "k", "enter")
        assert user.explorer.document.path == "k.asm"


def test_paths_complete_from_home_and_hide_dot_files(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ("mask.cl", "K.cl", ".k"):
        saved(tmp_path, name, "")
    assert [each.completion for each in path_choices("~/k")] == ["~/K.cl", "~/mask.cl"]
    assert path_choices("~/.k")[0].value == str(tmp_path / ".k")
    assert path_choices("no/such/") == path_choices("a\0/b") == []


@drives_app
async def test_the_theme_the_layout_and_the_file_are_remembered(tmp_path):
    store = tmp_path / "new" / "preferences.json"
    path = saved(tmp_path, "k.cl", SCALE)
    async with opened(path, SMALL, preferences=Preferences(store)) as user:
        await user.do("app.switch_theme", "stage(2)", "hide", "stage(3)", "pin", "stage(4)")
        await user.do("inspect('BITS')")
    async with opened(path, SMALL, preferences=Preferences(store)) as user:
        layout = user.main.workspace.layout
        assert not user.app.current_theme.dark and Stage.SELECT in user.shown
        assert (layout.hidden, layout.pinned) == ({Stage.LLVM}, {Stage.GBE})
        assert layout.inspector is Inspector.BITS
    async with opened(None, SMALL, theme="dark", preferences=Preferences(store)) as user:
        assert user.app.current_theme.dark
    assert (Preferences(store).theme, Preferences(store).recent_files) == ("light", [str(path)])


@pytest.mark.parametrize(
    "content",
    [
        b"\xff\0",
        b"[" * 50_000,
        b'{"version": 1, "theme": 3, "recent": [1, "\\u0000"], "layout": {"pinned": [[]]}}',
        b'{"version": 1, "layout": 7, "recent": "x"}',
    ],
    ids=["noise", "deep", "members", "types"],
)
def test_a_damaged_file_gives_the_defaults_and_is_replaced(tmp_path, content):
    store = saved(tmp_path, "p.json", content)
    preferences = Preferences(store)
    assert (preferences.theme, preferences.recent_files) == ("dark", [])
    assert preferences.layout == Preferences().layout
    preferences.remember_theme("light")
    assert Preferences(store).theme == "light"


def test_a_file_that_is_read_only_or_of_a_later_version_stays_as_it_is(tmp_path):
    later = saved(tmp_path, "later.json", '{"version": 2}')
    locked = saved(tmp_path, "locked.json", '{"version": 1}')
    locked.chmod(0o444)
    for store in (later, locked, locked / "under a file", tmp_path):
        preferences = Preferences(store)
        preferences.remember_theme("light")
        assert preferences.theme == "light"
    assert [json.loads(each.read_text()) for each in (later, locked)] == [
        {"version": 2},
        {"version": 1},
    ]


def test_two_apps_keep_what_the_other_stored(tmp_path):
    store = tmp_path / "p.json"
    paths = [str(saved(tmp_path, name, "")) for name in ("a.cl", "b.cl")]
    one, other = Preferences(store), Preferences(store)
    one.remember_theme("light")
    one.remember_file(paths[0])
    other.remember_file(paths[1])
    assert (Preferences(store).theme, Preferences(store).recent_files) == ("light", paths[::-1])


def test_no_test_reaches_the_users_own_file():
    assert not users_file().is_file() and users_file().name != "preferences.json"
