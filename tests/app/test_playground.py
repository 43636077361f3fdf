"""The playground, driven by keys."""

import random
import shutil

import numpy as np
import pytest

import gbetui
from backend.isa.printer import format_instruction
from backend.isa.targets import GEN9
from gbetui.app.screens.playground import Playground
from gbetui.document.opening import open_file
from gbetui.document.settings import Settings
from gbetui.model.playground.draft import draft_of, draft_of_file
from gbetui.model.playground.fields import fields_in, nudged, parsed
from gbetui.run.spec import LaunchSpec
from tests.app.driving import SMALL, both_sizes, drives_app
from tests.app.side_screens import playground
from tests.inputs import SAMPLES, sample

ADD = "add (8) r2.0<1>:d r4.0<8;8,1>:d r5.0<8;8,1>:d"
NARROW = "add (8) r2.0<1>:w r4.0<8;8,1>:d r5.0<8;8,1>:d"


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def numbers(values):
    return [str(value) for value in values]


@both_sizes
@drives_app
async def test_typing_updates_the_picture_bits_and_values(size):
    async with playground("", size) as user:
        assert user.words("One looks like this")
        await user.type(ADD)
        assert user.words("dst r2 [0 ][1 ]") and user.words("✓ no findings")
        assert user.row("dst") == numbers(range(90, 106, 2))
        await user.type(["backspace"] * len("r5.0<8;8,1>:d"), "1000:d")
        assert user.row("dst") == numbers(range(1040, 1048))
        await user.type(["ctrl+t"] * 2 * (size == SMALL))
        assert user.words("1000000 add") and user.words("16 bytes at 0000")


@both_sizes
@drives_app
async def test_a_half_typed_line_keeps_the_picture_and_spares_the_others(size):
    async with playground(f"{ADD}\nmov (4) r9:d r2:d\n", size) as user:
        await user.type(["end", "backspace"])
        assert user.words("line 1: expected a type") and "▶✗1" in user.text
        assert user.words("as last read") and user.words("dst r2 [0 ]")
        await user.type(["down"])
        assert user.words("dst r9 [0 ]")
        await user.type(["ctrl+r"])
        assert user.words("Mend the syntax error first")
        await user.type(["ctrl+n"], "d")
        assert user.screen.analysis.latest.error is None and not user.words("as last read")


@both_sizes
@drives_app
async def test_every_field_is_reached_and_nudged(size):
    async with playground(ADD.replace("<8;8,1>", "<4;4,1>"), size) as user:
        await user.type(["tab", "down"])
        assert user.words("execution size 1✗ 2✗ [4] 8") and len(user.row("dst")) == 4
        await user.type(["tab", "tab"], "+", ["tab", "up"])
        assert user.words("dst r2 · · · · [0 ]· · · · [1 ]")
        await user.type(["tab"] * 4, ["down", "right"], "-", ["right", "down"])
        assert user.screen.editor.text == "add (4) r2.1<2>:d r4.0<2;2,0>:d r5.0<4;4,1>:d"
        assert user.row("src0") == ["40", "40", "42", "42"]
        await user.type(["down"])
        assert user.words("The horizontal stride goes no lower")
        await user.type(["tab"], "w", ["ctrl+down"])
        assert "<2;2,0>:uw r5" in user.screen.editor.text
        await user.click(" ub  b [uw]", 1)
        assert "<2;2,0>:ub r5" in user.screen.editor.text


@drives_app
async def test_a_short_form_is_spelled_out_to_be_nudged():
    async with playground("top: mov (8) r2:d r4:d // stays", SMALL) as user:
        await user.type(["tab"] * 4, ["up"])
        assert user.screen.editor.text == "top: mov (8) r2.0<2>:d r4.0<1;1,0>:d // stays"


@both_sizes
@drives_app
async def test_one_key_fixes_and_one_undoes(size):
    async with playground(ADD, size) as user:
        await user.type(["tab"] * 5, ["down", "down"])
        assert user.screen.editor.text == NARROW and "▶!1" in user.text
        assert user.words("dst-stride-exec-type") and user.words("ctrl+f fixes it")
        await user.type(["pagedown"] * (size == SMALL))  # the grid of strides comes first
        assert user.words("undefined: the code breaks a rule")
        await user.type(["ctrl+g k", "down"])
        assert (
            user.words("✓ no findings") and len(user.screen.analysis.latest.unit.instructions) == 2
        )
        assert user.row("dst") == numbers(range(90, 106, 2))
        await user.type(["ctrl+z"])
        assert user.screen.editor.text == NARROW
        await user.type(["ctrl+y"])
        assert user.words("✓ no findings")


@drives_app
async def test_a_fix_typed_ahead_keeps_what_shares_the_line(tmp_path):
    async with playground("", SMALL) as user:
        await user.type(f"top: {NARROW}; mov (8) r9:d 1:d // note", ["home", "ctrl+g k", "ctrl+s"])
        await user.type(["enter"])
    kernel = next(iter(gbetui.load(tmp_path / "playground.asm").kernels.values()))
    text = (tmp_path / "playground.asm").read_text()
    assert text.startswith("top: add") and text.endswith("mov (8) r9:d 1:d // note\n")
    assert not kernel.findings and kernel.listing("asm").count("(8)") == 3


@drives_app
async def test_a_compaction_mark_that_no_longer_fits_is_fixed_too():
    async with playground("add (8) r2:d r4:d 100000:d {Compacted}", SMALL) as user:
        assert user.words("no-encoding") and user.words("No values: line 1")
        await user.type(["ctrl+f"])
        assert user.row("dst") == numbers(range(100040, 100048))


@drives_app
async def test_flags_masks_and_the_users_registers():
    text = "cmp (8) (lt)f0.1 null:d r4:d 2:d\n(f0.1) mov (8) r2:f r4:d\n"
    async with playground(text, SMALL, LaunchSpec(registers={"r4:d": "range:8"})) as user:
        assert user.row("f0.1") == [*"11000000"]
        await user.type(["down"])
        assert user.row("dst") == ["0", "1", *["off"] * 6]
        await user.type(["ctrl+g a"])
        await user.type(["ctrl+u"], "r4:d=5,-7", ["enter"])
        assert user.words("simulated 2 instructions")
        await user.type(["ctrl+t"])
        assert user.row("dst")[:3] == ["off", "-7", "0"]
        await user.paste("mov (8) r3:ud 0xDEADBEEF:ud; mov (1) r5:d r3.0:d\n")
        await user.type(["up", "end"])
        assert user.row("src0") == ["unset"]


@drives_app
async def test_code_that_never_ends_or_is_never_reached_says_so():
    async with playground(f"top:\njmpi top\n{ADD}", SMALL) as user:
        await user.type(["down", "down"])
        assert user.words("No values: no thread gets here")
        user.type_ahead("ctrl+r", "escape")
        await user.settle()
        assert user.words("then stopped") and not user.has_left


@both_sizes
@drives_app
async def test_a_compiled_kernel_is_edited_run_saved_and_built(size, tmp_path):
    shutil.copy(sample("saxpy.cl"), "saxpy.cl")
    document = open_file("saxpy.cl", Settings())
    unit = document.unit(None)
    position = [each.opcode.mnemonic for each in unit.instructions].index("mad")
    spec = LaunchSpec((16,), arguments={"a": "2", "x": "range:16", "y": "fill:16:100"})
    async with playground(draft_of(document, unit, position), size, spec) as user:
        await user.type(["ctrl+t"] * (size == SMALL))
        assert user.row("dst") == numbers(range(100, 132, 2))
        line = user.screen.editor.line
        src1 = next(k.start for k in fields_in(line, GEN9) if k.operand == "src1") - 1
        await user.type(["right"] * (src1 - user.screen.editor.column), "-")
        assert user.row("dst") == numbers(range(100, 68, -2))
        await user.type(["down"])
        assert user.row("write") == [f"y[{n}]" for n in range(16)]
        assert user.row("src1") == numbers(range(100, 68, -2))
        await user.type(["ctrl+r"])
        assert user.words("after 100 98 96")
        await user.type(["ctrl+s", "enter"])
        await user.type(["ctrl+g b z"])
        await user.type(["enter"])
        assert user.words("Built saxpy.zebin") and not user.words("unsaved")
    for name in ("saxpy.asm", "saxpy.zebin"):
        x, y = np.arange(16, dtype=np.float32), np.full(16, 100, np.float32)
        gbetui.load(tmp_path / name)["saxpy"].run((16,), None, 2.0, x, y)
        assert (y == 100 - 2 * x).all()


@drives_app
async def test_a_latin1_file_is_shown_and_saved_as_it_was(tmp_path):
    original = f"{ADD} // déjà vu\x85\x0c\r\n".encode("latin-1")
    (tmp_path / "old.asm").write_bytes(original)
    async with playground(draft_of_file("old.asm", None, Settings()), SMALL) as user:
        assert user.words("déjà vu")
        await user.type("// 1", ["enter", "ctrl+s"])
    assert (tmp_path / "old.asm").read_bytes() == b"// 1\r\n" + original


@drives_app
async def test_no_file_is_replaced_unasked(tmp_path):
    own, other = tmp_path / "own.asm", tmp_path / "other.asm"
    own.write_text(f"{ADD}\n")
    other.write_text("theirs")
    async with playground(draft_of_file("own.asm", None, Settings()), SMALL) as user:
        await user.type("// 1", ["enter", "ctrl+g f a"])
        await user.type(["ctrl+u"], "other.asm", ["enter"])
        assert user.words("other.asm exists")
        await user.type(["escape"])
        assert (own.read_text(), other.read_text()) == (f"{ADD}\n", "theirs")
        await user.type(["ctrl+s"])
        await user.type("// 2", ["enter", "ctrl+s"])
        assert own.read_text() == f"// 1\n// 2\n{ADD}\n"
        own.write_text("from elsewhere")
        await user.type(["ctrl+s"])
        assert user.words("changed by another program") and own.read_text() == "from elsewhere"


@pytest.mark.parametrize(
    ("key", "name", "refusal"),
    [
        ("ctrl+s", "saxpy.cl", "would overwrite the input"),
        ("ctrl+g b z", "link", "would overwrite the input"),
        ("ctrl+g b z", "new.asm", "source of another kind"),
        ("ctrl+s", "nowhere/k.asm", "folder does not exist"),
        ("ctrl+s", "x" * 300, "cannot write the file"),
    ],
    ids=["source", "link", "kind", "folder", "unwritable"],
)
@drives_app
async def test_a_bad_name_is_refused(key, name, refusal, tmp_path):
    shutil.copy(sample("saxpy.cl"), "saxpy.cl")
    (tmp_path / "link").symlink_to("saxpy.cl")
    async with playground(draft_of_file("saxpy.cl", None, Settings()), SMALL) as user:
        await user.type([key])
        await user.type(["ctrl+u"], name, ["enter"])
        assert user.words(refusal)
    assert (tmp_path / "saxpy.cl").read_bytes() == sample("saxpy.cl").read_bytes()


@drives_app
async def test_code_that_breaks_a_rule_is_built_only_on_spec(tmp_path):
    async with playground(NARROW, SMALL) as user:
        await user.type(["ctrl+g b z", "enter"])
        assert not [*tmp_path.iterdir()]
        await user.type(["ctrl+g b z", "down", "enter"])
        await user.type(["enter"])
    (kernel,) = gbetui.load(tmp_path / "playground.zebin").kernels.values()
    assert [finding.rule for finding in kernel.findings] == ["dst-stride-exec-type"]


@pytest.mark.parametrize("key", ["escape", "ctrl+c"])
@drives_app
async def test_unsaved_text_is_not_lost_silently(key, tmp_path):
    async with playground("", SMALL) as user:
        await user.type(ADD, [key])
        assert user.words("text is not saved")
        await user.type(["escape"])
        assert not user.has_left and user.screen.editor.text == ADD
        await user.type([key])
        await user.type(["enter"])
        user.type_ahead("enter")
        await user.wait_for_exit()
    assert (tmp_path / "playground.asm").read_text() == f"{ADD}\n"


@drives_app
async def test_a_fault_of_ours_leaves_the_text_in_a_file(tmp_path, monkeypatch):
    monkeypatch.setattr(Playground, "action_enlarge", lambda _: 1 / 0)
    with pytest.raises(gbetui.Error, match="ZeroDivisionError") as caught:
        async with playground("", SMALL) as user:
            await user.type(ADD, ["ctrl+g z"])
    rescued = tmp_path / "playground.rescued.asm"
    assert rescued.read_text() == ADD and str(rescued) in caught.value.detail


@drives_app
async def test_editing_keys_and_pasted_text():
    async with playground("  one two\nthree", SMALL) as user:
        await user.type(
            ["ctrl+right", "enter", "delete", "ctrl+d", "ctrl+k", "ctrl+home", "ctrl+u"]
        )
        assert user.screen.editor.text == "  two\n  one\n  two\nthree"
        await user.type(["ctrl+end", "end", "ctrl+w"])
        await user.paste("// [red]a\x1b[2J\r\n\t界x")
        assert "// [red]a␛[2J" in user.text
        await user.click("x ", offset=1)  # the wide character takes two cells
        await user.type("!")
        assert user.screen.editor.line == "\t界!x"


@drives_app
async def test_another_target_has_other_rules():
    async with playground("mov (16) r2.0<1>:f r4.0<16;16,1>:b", SMALL) as user:
        await user.type(["ctrl+p"], "target", ["enter"])
        await user.type("7.5", ["enter"])
        assert user.words("src-dst-span-mismatch")
        await user.type(["f1"])
        assert user.words("Select a field")


@both_sizes
@drives_app
async def test_random_keys_never_fail(size):
    named = "tab tab tab up up down down left right home end enter backspace delete shift+tab"
    named += " shift+up ctrl+down ctrl+f ctrl+n ctrl+z ctrl+y ctrl+k ctrl+u ctrl+d ctrl+t ctrl+e"
    choose = random.Random(size[0]).choice
    keys = [*named.split(), *named.split(), "pagedown", "ctrl+r", *"r8.;<(:/*"]
    async with playground(size=size) as user:
        for _ in range(25):
            await user.type([choose(keys) for _ in range(4)])
            assert "internal" not in str(type(user.screen.analysis.latest.error)).lower()
            assert "(at " not in user.text  # the place of a fault of ours
            if user.screen.analysis.latest.error and choose([True, False]):
                editor = user.screen.editor
                editor.replace((0, 0), (len(editor.lines) - 1, len(editor.lines[-1])), ADD)
                editor.go_to_row(0)
                user.screen.draw()


def test_every_nudge_of_compiled_code_changes_the_field_that_it_names():
    units = [open_file(str(path), Settings()).select(None)[0] for path in SAMPLES]
    lines = {format_instruction(each) for unit in units for each in unit.instructions}
    fields = {"register": "register", "subregister": "subregister", "type": "type"}
    count = 0
    for line in random.Random(1).sample(sorted(lines), 150):
        old = parsed(line, GEN9)
        for field in fields_in(line, GEN9) if old else ():
            value = nudged(line, field, 1, GEN9) or nudged(line, field, -1, GEN9)
            if value is None:
                continue
            new = parsed(line[: field.start] + value + line[field.end :], GEN9)
            before, after = dict(old.operands()), dict(new.operands())
            changed = [name for name in before if before[name] != after[name]]
            assert changed == [field.operand] * bool(field.operand), (line, field)
            if member := fields.get(field.name):
                old_value = getattr(before[field.operand], member)
                assert old_value != getattr(after[field.operand], member)
            count += 1
    assert count > 1000


def test_a_new_or_broken_file_opens_as_text(tmp_path):
    assert draft_of_file("new.asm", None, Settings()).text == ""
    (tmp_path / "broken.asm").write_text(f"{ADD}\nadd (8\n")
    assert draft_of_file("broken.asm", None, Settings())[:3] == (
        f"{ADD}\nadd (8\n",
        "broken.asm",
        2,
    )
    with pytest.raises(gbetui.Error, match="cannot read"):
        draft_of_file("missing.cl", None, Settings())
