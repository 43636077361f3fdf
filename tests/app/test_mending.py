"""From a bad stride or a missing mnemonic to legal code, by what the screen offers."""

from tests.app.driving import both_sizes, drives_app, opened
from tests.app.test_playground import playground
from tests.inputs import saved

LEGAL = "mov (8) r9.0<1>:d 1:d"
BAD_STRIDE = "add (8) r2.0<1>:w r4.0<8;8,1>:d r5.0<8;8,1>:d"


@both_sizes
@drives_app
async def test_the_screen_leads_from_a_finding_to_its_legal_form(tmp_path, size):
    async with opened(saved(tmp_path, "k.asm", f"{LEGAL}\n{BAD_STRIDE}\n"), size) as user:
        assert "space y mends it" in user.text and "legal r2" in user.text
        await user.press("space y")
        assert "ctrl+f fixes it" in user.text
        await user.press("ctrl+f")
        assert "no findings" in user.text and "ctrl+s saves" in user.text


@drives_app
async def test_illegal_values_are_marked_and_a_cell_of_the_grid_can_be_taken():
    async with playground(BAD_STRIDE, (120, 40)) as user:
        await user.type(["tab"] * 4)
        assert user.words("dst stride 0✗ [1✗] 2 4✗")
        await user.click(" ✓ ")
        assert user.screen.editor.text == BAD_STRIDE.replace("<1>:w", "<1>:ud")
        assert "no findings" in user.text


@both_sizes
@drives_app
async def test_sub_is_explained_and_replaced(size):
    operands = "(8) r2.0<1>:d r4.0<8;8,1>:d"
    async with playground(f"sub {operands} r5.0<8;8,1>:d // less", size) as user:
        assert user.words("Gen has no sub") and user.words(f"add {operands} -r5.0<8;8,1>:d")
        await user.type(["ctrl+f"])
        assert user.screen.editor.text == f"add {operands} -r5.0<8;8,1>:d // less"
