"""Prompts, pickers and the launch form. The keys of a burst all arrive at once."""

import threading

from textual.events import AppBlur, MouseDown, MouseUp, Paste

from gbetui.document.settings import Stage
from gbetui.views.form import Field, Form
from gbetui.views.picker import Choice, Picker
from gbetui.views.prompt import Prompt
from tests.app.driving import SMALL, drives_app, opened
from tests.app.kernels import SUMS
from tests.app.side_screens import playground
from tests.inputs import COUNT, saved

AWKWARD = "[b]x\x1b[2J"
SHOWN = "[b]x␛[2J"


async def burst(user, *keys):
    user.type_ahead(*keys[:-1])
    await user.press(keys[-1])


@drives_app
async def test_a_burst_goes_through_two_prompts(tmp_path):
    async with opened(saved(tmp_path, "k.asm", SUMS), SMALL) as user:
        await burst(user, *"/mpx", "backspace", "home", "c", "enter", *"/r7", "enter", "up")
        assert "(f0.0) mov" in user.cursor_line


@drives_app
async def test_a_burst_goes_through_a_picker_and_the_reference(tmp_path):
    async with opened(saved(tmp_path, "k.asm", SUMS), SMALL) as user:
        await burst(user, *":go to", "down", "up", "up", "enter", *"5 ej/lzd", "enter")
        assert "Counts the leading zeros" in user.text
        await burst(user, "escape", "j")
        assert user.explorer.stage is Stage.REGS and "cmp" in user.cursor_line


@drives_app
async def test_a_burst_goes_through_the_launch_form_while_it_is_checked(tmp_path):
    async with opened(saved(tmp_path, "k.cl", COUNT), SMALL) as user:
        await burst(user, *" a24", "down", "8", "enter", *" a")
        assert "global size 24" in " ".join(user.text.split())
        assert "local size 8 " in " ".join(user.text.split())


@drives_app
async def test_a_burst_goes_through_the_playground_and_its_dialogs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    async with playground("", SMALL) as user:
        await user.type("// 1", ["ctrl+s", "ctrl+u"], "a.asm", ["enter"], "2", ["ctrl+s"], "3")
        assert user.words("// 123")
    assert (tmp_path / "a.asm").read_text() == "// 12\n"


@drives_app
async def test_a_dialog_shows_text_as_text_and_takes_a_whole_paste(tmp_path):
    answers = []
    async with opened(saved(tmp_path, "k.asm", SUMS), SMALL) as user:
        user.app.push_screen(Prompt(AWKWARD, AWKWARD, AWKWARD), answers.append)
        await user.until(lambda: user.text.count(SHOWN) == 3)
        user.app.post_message(AppBlur())
        await user.until(lambda: user.app.focused is None)
        user.app.post_message(Paste(" a\r\nb"))
        await user.press("enter")
        user.app.push_screen(Picker(AWKWARD, [Choice("v", AWKWARD, AWKWARD)]), answers.append)
        await user.until(lambda: user.text.count(SHOWN) == 3)
        await user.click(f"▶ {SHOWN}")
        await user.until(lambda: len(answers) == 2)
    assert answers == [f"{AWKWARD} a b", "v"]


class Fields:
    def __init__(self, count):
        self.texts = [""] * count
        self.may_answer = threading.Event()

    def is_stale(self):
        return False

    def review(self, texts):
        self.may_answer.wait()
        self.texts = texts or self.texts
        return [Field(f"f{n}", f"hint {n}", text, AWKWARD) for n, text in enumerate(self.texts)]


@drives_app
async def test_escape_closes_a_form_that_is_slow_and_drops_the_keys_before_it(tmp_path):
    fields = Fields(1)
    async with opened(saved(tmp_path, "k.asm", SUMS), SMALL) as user:
        user.app.push_screen(Form("Slow", fields))
        user.type_ahead("j", "j")
        await user.pilot.pause(0.05)
        await burst(user, "escape", "j")
        assert "mul" in user.cursor_line
    fields.may_answer.set()


@drives_app
async def test_a_long_form_scrolls_and_a_click_chooses_a_field(tmp_path):
    fields = Fields(40)
    fields.may_answer.set()
    async with opened(saved(tmp_path, "k.asm", SUMS), SMALL) as user:
        user.app.push_screen(Form("Long", fields))
        await burst(user, "up", "x", "up")
        await user.until(lambda: "▶  f38" in user.text)
        await user.click(SHOWN)
        await user.click("f37")
        await burst(user, "y", "enter")
    assert fields.texts[36:] == ["", "y", "", "x"]


@drives_app
async def test_two_quick_clicks_close_a_dialog_once(tmp_path):
    async with opened(saved(tmp_path, "k.asm", SUMS), SMALL) as user:
        for keys, text in (("space e", "Inspect"), ("space e", "close"), ("?", "esc close")):
            await user.press(keys)
            y = next(y for y, line in enumerate(user.lines) if text in line)
            x = user.lines[y].index(text)
            style = user.app.screen.get_style_at(x, y)
            for kind in (MouseDown, MouseUp) * 2:
                user.app.post_message(kind(None, x, y, 0, 0, 1, False, False, False, style=style))
            await user.until(lambda: user.app.screen is user.main)
