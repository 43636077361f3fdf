"""The key map's promises, and the menu, the help and the footer that show it."""

import re
import string
from collections import defaultdict
from pathlib import Path

import pytest

from gbetui.app.application import Application
from gbetui.app.controllers.device import DeviceController
from gbetui.app.screens.playground import Playground
from gbetui.app.screens.reference import Reference
from gbetui.model import keys
from gbetui.model.keymap import MENU, KeyMap, Need
from gbetui.model.keys import MAIN_KEYS, REPEATABLE, TASKS, WORDS_FOR
from gbetui.model.lessons.catalogue import lessons
from gbetui.model.lessons.old_keys import OLD_CALLS, new_keys
from gbetui.views.form import Form
from gbetui.views.picker import Picker
from gbetui.views.reader import Reader
from tests.app.driving import SMALL, drives_app, opened
from tests.app.kernels import SUMS
from tests.inputs import ILLEGAL_ASSEMBLY, SCALE, SYNTAX_ERROR, saved

MAPS = {name: each for name, each in vars(keys).items() if isinstance(each, KeyMap)}
each_map = pytest.mark.parametrize("keymap", MAPS.values(), ids=MAPS)
EVERYTHING = ~Need.NOTHING
PRINTABLE = [*string.ascii_letters, *string.digits, *string.punctuation]
PREFIXES = {"ctrl+a", "ctrl+b"}
MODE_CALLS = {"PASSES": "passes", "PLAYGROUND": "playground", "LEARN": "lessons"}
# Screens have their own names for one thing.
SAME = [
    {"move(1)", "scroll(1)"},
    {"move(-1)", "scroll(-1)"},
    {"neighbour(1)", "turn(1)", "select(1)"},
    {"neighbour(-1)", "turn(-1)", "select(-1)"},
    {"search_again(1)", "next_change(1)", "next_difference(1)"},
    {"search_again(-1)", "next_change(-1)", "next_difference(-1)"},
    {"fold", "follow", "go"},  # open what is at the cursor
    {"app.mode('COMPARE')", "compare", "choose"},
    *({f"app.mode('{mode}')", call} for mode, call in MODE_CALLS.items()),
    {"zoom_inspector", "enlarge"},
    {"debug_writer", "go_to_writer"},
    {"inspect('FINDINGS')", "show_error"},
]


def direct_printable(keymap, situation):
    pressed = {each for action in keymap.offered(situation) for each in action.sequences}
    return {key for key in pressed if len(key) == 1 or key == "space"}


@each_map
def test_a_mode_has_at_most_thirty_direct_keys(keymap):
    assert len(direct_printable(keymap, EVERYTHING)) <= 30


@each_map
def test_each_command_has_keys_of_its_own_and_the_menu_has_two_levels(keymap):
    sequences = [each for action in keymap.actions for each in action.sequences]
    assert len(sequences) == len({*sequences}) and len(keymap.by_call) == len(keymap.actions)
    first = keymap.menu(MENU, EVERYTHING)
    assert len({item.key for item in first}) == len(first)
    second = [keymap.menu(f"{MENU} {item.key}", EVERYTHING) for item in first if item.is_group]
    reached = {item.call for items in [first, *second] for item in items if not item.is_group}
    assert reached == {keymap.by_keys[each].call for each in sequences if " " in each}


def test_a_key_means_the_same_on_every_screen():
    calls = defaultdict(set)
    for keymap in MAPS.values():
        for sequence, action in keymap.by_keys.items():
            calls[sequence].add(action.call)
    differing = {key: each for key, each in calls.items() if len(each) > 1}
    assert {key: each for key, each in differing.items() if not any(map(each.issubset, SAME))} == {}


def test_no_key_is_a_prefix_of_tmux_or_screen():
    bound = {key for keymap in MAPS.values() for each in keymap.by_keys for key in each.split()}
    for dialog in (Application, Picker, Reader, Reference, Form):
        bound |= {key for binding in dialog.BINDINGS for key in binding.key.split(",")}
    assert not bound & PREFIXES
    sources = Path(keys.__file__).parents[1].rglob("*.py")
    assert [path.name for path in sources if re.search(r"ctrl\+[ab]\b", path.read_text())] == []


def test_every_call_exists():
    main = Application().main
    assert [call for call in MAIN_KEYS.by_call if "app." not in call and not main.knows(call)] == []
    calls = {call for keymap in MAPS.values() for call in keymap.by_call}
    assert {*REPEATABLE, *TASKS, *WORDS_FOR, *OLD_CALLS.values()} <= calls


def test_the_changelog_gives_the_new_keys_for_every_old_one():
    text = (Path(__file__).parents[2] / "CHANGELOG.md").read_text(encoding="utf-8")
    rows = [line.replace("\\|", "¦").split("|") for line in text.splitlines() if line[:3] == "| `"]
    for old in OLD_CALLS:
        shown = old.replace("|", "¦").replace("{{", "{").replace("}}", "}")
        shown = "`` ` ``" if old == "`" else f"`{shown}`"
        assert any(shown in row[1] and f"`{new_keys(old)}`" in row[2] for row in rows), old


@pytest.mark.parametrize(
    ("entrance", "most"),
    [("", 24), ("d", 30), ("space p", 30), ("space c enter", 30), ("space b b", 30)],
    ids=["main", "debugger", "passes", "compare", "bisect"],
)
@drives_app
async def test_no_stray_key_changes_the_mode_or_reaches_a_device(
    tmp_path, monkeypatch, entrance, most
):
    """Each printable key is pressed. `d` and `q`, which the footer offers, are no strays."""
    performed = []
    for name in ("action_run_on_gpu", "action_pick_device"):
        monkeypatch.setattr(DeviceController, name, lambda _: pytest.fail("it reached a device"))
    monkeypatch.setenv("EDITOR", "true")
    async with opened(saved(tmp_path, "k.cl", SCALE), (60, 16)) as user:
        await user.press(*entrance.split())
        screen = user.app.screen
        perform = screen.perform

        async def record(call):
            performed.append(call)
            await perform(call)

        monkeypatch.setattr(screen, "perform", record)
        is_bound = direct_printable(screen.KEYS, screen.situation())
        user.type_ahead(*(key for key in PRINTABLE if key not in is_bound))
        await user.press("up")
        assert {*performed[:-1]} <= {"point_to_debugger", "point_to_answer"} and len(
            is_bound
        ) <= most
        for key in sorted(is_bound - {"d", "q", "space", "r"}):
            await user.press(key)
            if user.app.screen is not screen:
                assert isinstance(user.app.screen, Picker | Reader) or key in "/o"
                await user.press("escape")
            assert user.app.screen is screen and user.main.debug.is_open == (entrance == "d")


@drives_app
async def test_a_key_of_the_debugger_says_how_to_start_it(tmp_path):
    async with opened(saved(tmp_path, "k.asm", SUMS), SMALL) as user:
        for sequence in ("b", "space d t"):
            await user.press(sequence)
            assert "which d starts" in user.lines[-1] and not user.main.debug.is_open
        await user.press("d")
        assert "s step" in user.lines[-1] and "d leave" in user.lines[-1]
        await user.press("escape")
        assert not user.main.debug.is_open


@drives_app
async def test_the_menu_offers_what_applies_and_takes_keys_arrows_and_clicks(tmp_path):
    async with opened(saved(tmp_path, "k.asm", SUMS), SMALL) as user:
        await user.press("space")
        assert "g  Run on GPU" in user.text
        assert "p  Passes" not in user.text and "d  Debugger" not in user.text
        await user.click("View an inspector")
        assert "l  Lanes" not in user.text
        await user.click("b  Bits")
        assert user.main.board.inspectors[0].name == "BITS" and "esc close" not in user.text
        await user.press("space v backspace v down down enter")
        assert user.main.board.inspectors[0].name == "TRAIL"
        await user.press("space", "7")
        assert "space 7 does nothing" in user.lines[-1]
        await user.press("space")
        await user.click("mul")
        assert "esc close" not in user.text
        await user.press("d space")
        assert "d  Debugger" in user.text
        await user.press("escape")
        assert user.main.debug.is_open and "esc close" not in user.text


@drives_app
async def test_the_menu_repeats_a_move_and_nothing_else(tmp_path):
    async with opened(saved(tmp_path, "k.asm", SUMS), SMALL) as user:
        await user.press("space v b", "space .")
        assert "space . does nothing" in user.lines[-1]
        await user.press("d", "space d n", "space .", "space")
        assert ".  Next work-item" in user.text
        await user.press(".")
        assert "lane 3" in user.lines[1]


@drives_app
async def test_keys_typed_ahead_go_through_the_menu_and_onto_the_next_screen(tmp_path):
    async with opened(saved(tmp_path, "k.asm", SUMS), SMALL) as user:
        await user.press("space v b space y / / space x ctrl+g z")
        assert isinstance(user.app.screen, Playground) and "// x" in user.app.screen.editor.line
        assert user.main.workspace.layout.inspector.name == "BITS"


@pytest.mark.parametrize(
    "entrance", ["", "d", "space p", "space c enter", "space y", "space b b", "space l enter"]
)
@drives_app
async def test_the_help_is_one_page_with_every_direct_key_that_applies(tmp_path, entrance):
    async with opened(saved(tmp_path, "k.cl", SCALE), SMALL) as user:
        await user.press(*entrance.split())
        screen = user.app.screen
        await user.do("help")
        assert user.app.screen.query_one("InspectorPanel").lines_below <= 0, user.text
        offered = screen.KEYS.offered(screen.situation())
        direct = [each for each in offered if " " not in each.sequences[0]]
        assert [each.label for each in direct if each.label not in user.text] == []
        assert ("Who wrote" in user.text) == (entrance == "d")
        words = " ".join(user.text.replace("│", " ").split())
        assert [meaning for _, meaning in screen.signs() if meaning not in words] == []


@pytest.mark.parametrize(
    ("name", "text", "pressed", "wanted", "unwanted"),
    [
        ("k.cl", SCALE, "", "1-6 stage  w why  r run  d debug  e edit", "finding"),
        ("k.cl", SCALE, "r", "space w who wrote", "mend"),
        ("k.cl", SYNTAX_ERROR, "", "e edit", "r run"),
        ("k.asm", ILLEGAL_ASSEMBLY, "5 home", "f finding", "mend"),
        ("k.asm", ILLEGAL_ASSEMBLY, "f", "space y mend", "error"),
    ],
)
@drives_app
async def test_the_footer_fits_the_situation(tmp_path, name, text, pressed, wanted, unwanted):
    async with opened(saved(tmp_path, name, text), SMALL) as user:
        await user.press(*pressed.split())
        footer = user.lines[-1]
        assert wanted in footer and unwanted not in footer
        assert footer.rstrip().endswith("space more  ? help  q quit")


@drives_app
async def test_an_answer_that_is_typed_fires_no_command():
    async with opened(lessons()[0].path, SMALL) as user:
        await user.do("lessons")
        await user.enter("Skip")
        await user.press("7")
        assert "Press enter first" in user.lines[-1]
        await user.press("enter", *"7dq 1", "enter")
        assert user.main.lesson.progress.typed == "7dq 1" and not user.main.debug.is_open
