"""What an instruction waits for, in the listing, the inspectors and the playground."""

import pytest

from backend.isa.listing import listed_target, naming_target
from backend.isa.targets import GEN9, TARGETS, XE2, XE_HPG, XE_LP
from gbetui.app.screens.playground import Playground
from gbetui.document.opening import open_data, open_file
from gbetui.document.settings import Settings, Stage
from gbetui.document.targets import target_offers
from gbetui.model.explorer import Explorer
from gbetui.model.playground.draft import Draft, starter_for
from gbetui.model.playground.fields import fields_in, illegal_values
from gbetui.model.reference.index import all_topics
from gbetui.model.reference.rows import phrases_at_cursor
from gbetui.model.sheet import Viewport
from gbetui.model.spans import text_of
from gbetui.run.spec import LaunchSpec
from gbetui.views.inspectors.regions import regions_sheet
from gbetui.views.inspectors.waits import waits_sheet
from tests.app.driving import MEDIUM, SMALL, drives_app, opened
from tests.app.kernels import WAITS
from tests.app.side_screens import alone
from tests.inputs import SCALE, saved

LOOP = """\
L0:
send.dc1 (8) r10 r2 null:0 0x0 0x02106E00 {$1}
add (8) r10.0<1>:d r10.0<1;1,0>:d 1:w {$1.dst}
send.dc1 (8) null r4 r10:1 0x0 0x02026E00 {A@1,$2}
(f0.0) while (8) L0
"""
HAZARD = WAITS.replace(" {$3.dst}", "")


def explored(text, target=None, position=0):
    document = open_data("k.asm", text.encode(), Settings(target=target and target.name))
    explorer = Explorer(document, document.unit(None))
    explorer.go_to_instruction(position)
    return explorer


def words(sheet_of, explorer):
    page = sheet_of(explorer, Viewport(200, 40)).page
    return " ".join(" ".join(text_of(page[n]) for n in range(len(page))).split())


def playground(draft, target):
    return alone(lambda: Playground(draft, LaunchSpec(), target.name), MEDIUM)


@pytest.mark.parametrize(
    ("position", "said"),
    [
        (0, "holds the token $3"),
        (0, "the sync at line 8 waits until this send has finished: this send writes r20"),
        (2, "waits until the send at line 4 has read its sources: it reads r4, which this mov"),
        (4, "it writes r20, which the mul at line 9 reads"),
        (5, "the add at line 5 has finished: it writes r10, which this mul reads"),
        (5, "It runs in order, in the float pipe."),
    ],
)
def test_a_wait_is_told_with_its_instruction_and_bytes(position, said):
    assert said in words(waits_sheet, explored(WAITS, position=position))


def test_a_wait_for_nothing_or_without_a_conflict_gets_no_invented_reason():
    text = "mov (8) r2.0<1>:d 1:w\nmov (8) r3.0<1>:d 1:w {@1,$5.dst}"
    said = words(waits_sheet, explored(text, XE_LP, 1))
    assert "the checker sees no conflict with this mov" in said
    assert "$5.dst names no instruction" in said


def test_a_later_message_frees_only_the_sources_of_one_from_the_round_before():
    said = words(waits_sheet, explored(LOOP, XE_HPG, 1))
    assert "the send at line 4, from an earlier round or call, has read its sources" in said


def test_the_reference_names_what_an_annotation_waits_for():
    (phrase,) = phrases_at_cursor(explored(WAITS, position=5))
    assert "the add at line 5" in str(phrase.tokens[-1].topic.here)


@pytest.mark.parametrize(
    ("target", "options", "half"),
    [(GEN9, "", "high"), (XE_LP, "", "low"), (XE_LP, "{AccWrEn}", "high"), (XE2, "", "high")],
)
def test_mach_is_told_as_the_target_runs_it(target, options, half):
    text = f"mach (8) r2.0<1>:d r3.0<8;8,1>:d r4.0<8;8,1>:d {options}"
    assert f"the {half} 32 bits" in words(regions_sheet, explored(text, target))


@pytest.mark.parametrize(
    ("target", "name", "said"),
    [
        ("xe2", "AccWrEn", "Not on xe2"),
        ("xe2", "acc", "There are 4"),
        ("xe2", "(f0.0)", "The suffix .any or .all"),
        ("xe2", "@n", "('Pipe M', 'math')"),
        ("xe-lp", "@n", "the in-order pipe"),
        ("xe-lp", ":df", "Not on xe-lp"),
        ("xe-lp", "bytes", "12 bits"),
        ("xe-lp", "barrier", "sync.bar"),
        ("xe-lp", "LSC", "Not on xe-lp"),
        ("xe-lpg", "$t", "df operand"),
        ("gen11", "mul", "16 bits of src1"),
        ("gen9", "$t", "Not on gen9"),
        ("gen9", "bytes", "13 bits"),
    ],
)
def test_the_reference_gives_the_targets_own_facts(target, name, said):
    assert said in str(next(each for each in all_topics(TARGETS[target]) if each.name == name))


@pytest.mark.parametrize("target", TARGETS.values(), ids=TARGETS)
def test_the_playground_starts_with_legal_code_that_names_its_target(target):
    draft = starter_for(target)
    explorer = explored(draft.text)
    assert explorer.target is target and not explorer.findings
    assert explorer.unit.instructions[0].origin.location.line == draft.line


def test_an_annotation_has_fields_whose_illegal_values_are_marked():
    line = "mov (8) r2.0<1>:d 1:w {@1,$2.dst}"
    *_, distance, token, use = fields_in(line, XE_HPG)
    assert (distance.name, len(token.values)) == ("distance", 16)
    assert illegal_values(line, use, use.values, XE_HPG) == {"src"}
    assert illegal_values(line, use, use.values, XE2) == set()
    assert fields_in("bfn.(s0&s1) (8) r2:d r3:d r4:d r5:d", XE_HPG)


def test_naming_another_target_keeps_the_rest_of_the_header():
    text = "// gbetui listing 1\n// kernel name=k simd=8\n\nnop\n"
    renamed = naming_target(naming_target(text, XE2), XE_LP)
    assert renamed == "// gbetui listing 3\n// target name=xe-lp\n// kernel name=k simd=8\n\nnop\n"


def test_only_targets_that_fit_the_file_are_offered(tmp_path):
    def offered(name, text):
        return target_offers(open_file(str(saved(tmp_path, name, text)), Settings()))

    assert [*offered("k.asm", WAITS)] == ["xe-hpg", "xe-lpg"]
    assert [*offered("bare.asm", "nop")] == [*TARGETS]
    assert "ocloc" in offered("k.cl", SCALE)["gen9lp"]


@drives_app
async def test_keys_go_along_the_waits_and_between_the_two_ends_of_a_hazard(tmp_path):
    async with opened(saved(tmp_path, "k.asm", WAITS), SMALL) as user:
        await user.do("waiter")
        assert "mov (8) r4" in user.cursor_line
        await user.do("awaited")
        assert "send.ugm" in user.cursor_line
    async with opened(saved(tmp_path, "h.asm", HAZARD), MEDIUM) as user:
        assert user.words("other: line 4 send.ugm") and user.words("wait with {$3.dst}")
        assert any("╭✗ send.ugm" in line for line in user.pane(Stage.REGS))
        await user.do("awaited")
        assert "send.ugm" in user.cursor_line


@drives_app
async def test_code_that_no_device_takes_is_refused_for_that_reason(tmp_path):
    async with opened(saved(tmp_path, "k.asm", WAITS), SMALL) as user:
        await user.do("run_on_gpu")
        assert user.words("is bare code, and a GPU runs only kernels")


@drives_app
async def test_a_target_that_only_ocloc_compiles_for_shows_the_whole_command(tmp_path):
    async with opened(saved(tmp_path, "k.cl", SCALE), SMALL) as user:
        await user.do("pick_target")
        await user.enter("gen9lp")
        await user.do("zoom_inspector")
        assert user.words("ocloc compile -device bxt") and user.words("-output_no_suffix")


@drives_app
async def test_the_waits_follow_an_edit_and_the_fix_key_mends_the_hazard():
    async with playground(starter_for(XE2), XE2) as user:
        await user.press("down", "end", "left", "left")
        assert "╭► add (16)" in user.text and "I@1" in user.text
        await user.do("nudge(1)")
        assert "╭✗ add (16)" in user.text and user.words("wait with {I@1}")
        await user.do("fix")
        assert "╭► add (16)" in user.text and "no findings" in user.text
        assert user.row("dst")[:2] == ["90", "92"]


@drives_app
async def test_the_text_names_the_chosen_target_and_undo_takes_both_back(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    async with playground(Draft("mov (8) r2.0<1>:d 1:w\n"), XE_LP) as user:
        await user.do("pick_target")
        await user.enter("xe2")
        assert "// target name=xe2" in user.text
        await user.do("undo")
        assert "xe2" not in user.text and "xe-lp" in user.text
        await user.do("save")
        await user.press("enter")
    assert listed_target((tmp_path / "playground.asm").read_text(), "") is XE_LP
