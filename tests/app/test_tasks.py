"""Three tasks that a newcomer does from the screen alone, in at most eight keys each."""

import pytest

from gbetui.document.opening import open_file
from gbetui.document.settings import Settings
from tests.app.driving import SMALL, both_sizes, drives_app, opened
from tests.inputs import saved

MOST_KEYS = 8
NO_MAD = """\
kernel void k(global const float *a, global const float *b, global float *out)
{
    size_t i = get_global_id(0);
    float product = a[i] * b[i];
    out[i] = product + 1.5f;
}
"""
BAD_STRIDE = """\
mov (8) r9.0<1>:d 1:d
add (8) r2.0<1>:w r4.0<8;8,1>:d r5.0<8;8,1>:d
"""
WRITTEN_TWICE = """\
kernel void k(global int *out)
{
    size_t i = get_global_id(0);
    out[i] = 1;
    barrier(CLK_GLOBAL_MEM_FENCE);
    if (i == 5)
        out[0] = 77;
}
"""


class Newcomer:
    """Presses only the keys that the screen offers at that moment, and counts them."""

    def __init__(self, user):
        self._user = user
        self._pressed = []

    async def take(self, keys, offer):
        assert f" {keys} {offer}" in self._user.text, self._user.text
        self._pressed += keys.split()
        assert len(self._pressed) <= MOST_KEYS, self._pressed
        await self._user.press(keys)

    async def move_to(self, text):
        for _ in range(20):
            if any("▶" in line and text in line for line in self._user.lines):
                return
            await self._user.press("down")
        pytest.fail(self._user.text)


@both_sizes
@drives_app
async def test_find_why_a_mad_was_not_made(tmp_path, size):
    async with opened(saved(tmp_path, "k.cl", NO_MAD), size) as user:
        newcomer = Newcomer(user)
        await newcomer.move_to("product + 1.5f")
        await newcomer.take("w", "why")
        assert user.words("no mad, since") and user.words("separate statements"), user.text


@both_sizes
@drives_app
async def test_find_and_mend_a_bad_stride(tmp_path, size):
    path = saved(tmp_path, "k.asm", BAD_STRIDE)
    async with opened(path, size) as user:
        newcomer = Newcomer(user)
        await user.press("home")
        await newcomer.take("f", "finding")
        assert "needs stride 2" in user.text
        await newcomer.take("space y", "mend")
        await newcomer.take("ctrl+f", "fix")
        await newcomer.take("ctrl+s", "save")
    assert path.read_text() == BAD_STRIDE.replace("<1>:w", "<2>:w")
    assert not open_file(str(path), Settings()).unit(None).findings


@pytest.mark.parametrize(
    "way",
    [
        [("r", "run"), ("space w", "who wrote")],
        [("d", "debug"), ("c", "continue"), ("o", "who wrote")],
    ],
    ids=["after-a-run", "in-the-debugger"],
)
@drives_app
async def test_step_back_to_who_wrote_a_value(tmp_path, way):
    async with opened(saved(tmp_path, "k.cl", WRITTEN_TWICE), SMALL) as user:
        newcomer = Newcomer(user)
        for keys, offer in way:
            await newcomer.take(keys, offer)
        await newcomer.move_to("out[0]")
        await newcomer.take("enter", "choose")
        assert "work-item 5 " in user.lines[1] and "out[0] = 77" in user.cursor_line
