"""The HTML page: from the command line, and in a browser."""

import re

import pytest

from gbetui.app.runs import run_kernel
from gbetui.document.opening import open_file
from gbetui.document.settings import Settings
from gbetui.run.options import RunOptions
from gbetui.run.spec import LaunchSpec
from gbetui.views.export import page
from tests.app.kernels import TRANSPOSE
from tests.inputs import ILLEGAL_ASSEMBLY, SCALE, SYNTAX_ERROR, TOO_WIDE, TWO_KERNELS, saved
from tests.teaching import awkward
from tests.teaching.browser import chromium


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with chromium(tmp_path_factory.mktemp("profile")) as started:
        yield started


@pytest.fixture
def view(browser, gbetui, tmp_path):
    """Exports a file and opens the page, which must load nothing else and raise nothing."""
    out = tmp_path / "page.html"

    def export(name, content, *options, status=0):
        ended = gbetui("export", saved(tmp_path, name, content), "-o", out, *options)
        assert ended.status == status
        browser.open(out.as_uri())
        return browser

    yield export
    assert {url.partition("#")[0] for url in browser.requests} == {out.as_uri()}
    assert not browser.complaints


def stage(number):
    return f'.pane[data-stage="{number}"]'


def test_a_click_links_the_panes_and_draws_the_regions(view):
    browser = view("k.cl", SCALE)
    browser.click(f"{stage(1)} .row", "x[i] + 1.0f")
    linked = " ".join(browser.texts(f"{stage(5)} .linked"))
    assert "read x[]" in linked and "1.0:f" in linked and "write y[]" not in linked

    browser.click(f"{stage(5)} .row", "mad (16)")
    (line,) = browser.texts(f"{stage(1)} .linked")
    assert "a * product + y[i]" in line
    (regions,), (bits,) = browser.texts("#regions"), browser.texts("#bits")
    assert "[8     ][9     ]" in regions and "[0-15  ]" in regions
    assert "opcode" in bits and "mad" in bits


def test_keys_and_buttons_reach_every_stage(view):
    browser = view("k.cl", SCALE)
    browser.click(f"{stage(5)} .row", "mad (16)")
    for number, text in ((4, "mad (16) %"), (6, "mad (16) r"), (2, "fmuladd")):
        browser.press(str(number))
        assert text in browser.texts(f"{stage(number)} .cursor")[0]
    browser.press("ArrowDown")
    assert "store float" in browser.texts(".cursor")[0]
    browser.press("ArrowLeft")
    assert "y[i] =" in browser.texts(f"{stage(1)} .cursor")[0]
    browser.click("nav button", "Source")
    assert not browser.texts(stage(1)) and len(browser.texts(".cursor")) == 1


def test_the_address_keeps_the_kernel_and_the_row(view):
    browser = view("k.cl", TWO_KERNELS)
    assert browser.texts(".summary")[0].startswith("scale(")
    browser.value("kernels.selectedIndex = 1; kernels.dispatchEvent(new Event('change'))")
    assert browser.value("location.hash").startswith("#1-")
    browser.click(f"{stage(5)} .row", "write out[]")
    browser.open(browser.value("location.href"))
    assert browser.texts(".summary")[0].startswith("count(")
    assert "write out[]" in browser.texts(".cursor")[0]


def test_a_finding_leads_to_its_picture_in_both_themes(view):
    browser = view("k.asm", ILLEGAL_ASSEMBLY)
    browser.click(".problems div", "width-le-exec-size")
    assert "<16;16,1>" in browser.texts(".cursor.faulty")[0]
    assert "legal:" in browser.texts("#regions")[0]
    paper = "getComputedStyle(document.body).backgroundColor"
    before = browser.value(paper)
    browser.click("#theme")
    assert {before, browser.value(paper)} == {"rgb(20, 23, 31)", "rgb(253, 252, 249)"}


def test_source_shows_as_typed(view):
    browser = view(awkward.NAME, awkward.SOURCE, "-D", "X=</script>")
    assert browser.texts(f"{stage(1)} code")[1] == awkward.SHOWN
    assert browser.texts("h1") == ["<b>[b]␛.cl"]
    assert "-DX=</script>" in browser.texts(".summary")[0]
    assert browser.value("document.images.length") == 0


def test_a_failed_kernel_is_shown_as_far_as_it_came(view):
    browser = view("k.cl", TOO_WIDE, status=2)
    assert "intel_reqd_sub_group_size(64)" in browser.texts(".problems")[0]
    assert browser.texts(stage(2)) and not browser.texts(stage(5))


def test_no_input_is_overwritten(gbetui, tmp_path):
    header = saved(tmp_path, "values.inc", "#define ONE 1\n")
    source = saved(tmp_path, "k.cl", '#include "values.inc"\n' + SCALE)
    (tmp_path / "link.html").symlink_to(source)
    before = source.read_text(), header.read_text()
    for out in ("k.cl", "values.inc", "link.html"):
        ended = gbetui("export", "k.cl", "-o", out)
        assert ended.status == 2 and "would overwrite the input" in ended.err
    assert (source.read_text(), header.read_text()) == before


def test_what_is_refused_leaves_the_old_page(gbetui, tmp_path, monkeypatch):
    old = saved(tmp_path, "k.html", "old")
    assert "missing" in gbetui("export", saved(tmp_path, "bad.cl", SYNTAX_ERROR), "-o", old).err
    source = saved(tmp_path, "k.cl", TWO_KERNELS)
    monkeypatch.setattr(page, "MAX_INSTRUCTIONS", 16)
    assert "16 instructions at most" in gbetui("export", source, "-o", old).err
    assert old.read_text() == "old"
    ended = gbetui("export", source, "-o", old, "--kernel", "count", "--json")
    assert (ended.json["kernels"], ended.json["size"]) == (["count"], old.stat().st_size)
    assert ended.json["errors"] == []


def test_a_page_from_a_run_has_its_costs_and_leads_from_advice_to_the_banks(browser, tmp_path):
    document = open_file(str(saved(tmp_path, "k.cl", TRANSPOSE)), Settings())
    unit = document.unit("transpose")
    run = run_kernel(document, unit, LaunchSpec(global_size=(64, 64)), RunOptions(profile=True))
    browser.open(saved(tmp_path, "k.html", page.html_page(document, [unit], run)).as_uri())
    (summary,) = browser.texts("#profile")
    assert "≈ estimated, sampled" in summary and re.search("bank conflicts +3,840", summary)
    browser.click("#profile [data-row]", "line 9")
    assert "read local" in browser.texts(".cursor")[0] and "█" in browser.texts(".cursor")[0]
    assert "turn 16" in browser.texts("#regions")[0] and not browser.complaints
