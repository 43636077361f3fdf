"""Optional passes and patterns are turned off by name, wherever a kernel is compiled."""

import pytest

from backend.pipeline import optional_passes
from gbetui import Error, compile
from gbetui.document.settings import Settings
from gbetui.model.builds import BuildSpec, label_of
from gbetui.model.offers import without_pass
from tests.app.driving import SMALL, drives_app, opened
from tests.compiler.helpers import instructions
from tests.inputs import LEGAL_ASSEMBLY, saved

SOURCE = """kernel void k(global float *f, float a, float b) {
    int i = get_global_id(0);
    f[i] = f[i] * a + b;
}"""
FUSING = "fuse_multiply_add"


@pytest.mark.parametrize("without", [FUSING, [FUSING], {"all"}, f"narrow_integers,{FUSING}"])
def test_python_takes_one_name_or_several(without):
    assert "mad (" not in compile(SOURCE, without=without)["k"].listing()


@pytest.mark.parametrize(
    ("source", "settings", "cause"),
    [
        (SOURCE, {"without": "leave_ssa"}, "no optional pass or pattern is called 'leave_ssa'"),
        (SOURCE, {"without": 3}, "a name or a list of names"),
        (LEGAL_ASSEMBLY, {"without": "all", "name": "k.asm"}, "this file is Gen assembly"),
    ],
)
def test_what_cannot_be_turned_off_is_refused(source, settings, cause):
    with pytest.raises(Error, match=cause):
        compile(source, **settings)


def test_the_commands_list_them_and_leave_them_out(gbetui, tmp_path):
    saved(tmp_path, "k.cl", SOURCE)
    listed = {
        each["name"]: each["description"] for each in gbetui("passes", "--json").json["passes"]
    }
    assert listed == optional_passes() and listed[FUSING] in gbetui("passes").out
    off = ("k.cl", "--without", f"{FUSING},narrow_integers", "--without", FUSING)
    assert f"{FUSING}: it is turned off" in gbetui("dump", *off, "--why").out
    bisection = gbetui("bisect", *off, "--json").json
    assert bisection["verdict"] == "same"
    assert "narrow_integers" not in [each["name"] for each in bisection["passes"]]
    gbetui("export", *off, "-o", "k.html")
    assert f"--without {FUSING},narrow_integers" in (tmp_path / "k.html").read_text()


def test_a_pattern_that_is_off_declines_only_what_concerns_it():
    code = instructions(compile(SOURCE, without="all")["k"])
    off = {r.pattern for i in code for r in i.origin.declined if r.reason == "it is turned off"}
    assert FUSING in off and off.isdisjoint({"count_condition", "extract_byte"})
    (product,) = (i for i in code if i.opcode.mnemonic == "mul" and i.dst.type.is_float)
    assert not product.origin.declined


def test_a_lesson_sets_them_until_a_step_sets_others(gbetui, tmp_path):
    saved(tmp_path, "k.cl", SOURCE)
    text = 'It has {count(opcode == "mad")}, without [{without}].'
    lesson = (
        f"@lesson 1\n# L\n@kernel k.cl\n@without all\n## A\n{text}\n## B\n@without none\n{text}"
    )
    steps = gbetui("check", saved(tmp_path, "a.lesson", lesson), "--json").json["steps"]
    assert [step["text"] for step in steps] == ["It has 0, without [all].", "It has 1, without []."]
    wrong = saved(tmp_path, "b.lesson", lesson.replace("all", "nonsense"))
    assert "b.lesson:4: error: @without takes" in gbetui("check", wrong).err


@pytest.mark.parametrize("already", [(), ("all",), (FUSING,), ("narrow_integers",)])
def test_the_sides_of_a_comparison_differ_in_that_step_alone(already):
    a, b = without_pass(BuildSpec("k.cl", Settings(without=already)), FUSING)
    assert (label_of(a, b), label_of(b, a)) == (f"with {FUSING}", f"without {FUSING}")


@drives_app
async def test_the_app_switches_them_and_compares(tmp_path):
    def opcodes():
        return [each.opcode.mnemonic for each in user.explorer.unit.instructions]

    async with opened(saved(tmp_path, "k.cl", SOURCE), SMALL) as user:
        await user.press("space b p")
        await user.enter("all off")
        assert "mad" not in opcodes() and "[x]" not in user.text
        await user.enter(FUSING)
        assert "mad" in opcodes() and f"[x] {FUSING}" in user.text
        await user.enter("all on")
        await user.enter(FUSING)
        await user.press("escape")
        assert " 1 off " in user.text and " instructions" in user.lines[-1]
        await user.press("space c")
        await user.enter("turned off")
        assert f"without {FUSING}" in user.text and "only A: mad" in user.text
        await user.press("space c")
        await user.enter("a pass")
        await user.enter("narrow_integers")
        assert "without narrow_integers" in user.text
