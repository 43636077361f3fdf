"""Two builds side by side, and files that are saved while they are on screen."""

import asyncio
import re
import sys

import pytest

import gbetui
from backend.base.errors import Error
from gbetui.document import ocloc
from gbetui.document.opening import open_file
from gbetui.document.settings import Settings
from gbetui.model.builds import BuildSpec, build_of
from gbetui.model.comparison import SOURCE, BuildComparison
from gbetui.model.offers import Start, offers
from tests.app.driving import SMALL, both_sizes, drives_app
from tests.app.kernels import PRODUCT
from tests.app.side_screens import comparison, save_by_rename, use_editor
from tests.encode.ocloc import rebuilt_by_ocloc
from tests.inputs import crowded, sample, saved
from tests.tools import require_tool


@pytest.fixture
def path(tmp_path):
    return saved(tmp_path, "k.cl", PRODUCT)


def offered(path, name):
    document = open_file(str(path), Settings())
    return next(each.specs for each in offers(Start(document, Settings(), 16)) if each.name == name)


def compared(specs, kernel=None):
    documents = [open_file(each.path, each.settings) for each in specs]
    pairs = zip(specs, specs[::-1], documents, strict=True)
    return BuildComparison(*(build_of(*each, kernel) for each in pairs))


def by_ocloc(spec):
    return spec._replace(settings=spec.settings._replace(compiler="ocloc"))


def marked(user, pane, sign):
    return [line for line in user.lines_of(user.screen.panes[pane]) if line.startswith(sign)]


def cursor_line(user):
    (line,) = marked(user, user.screen.cursor.pane, "▶")
    return line


@both_sizes
@drives_app
async def test_a_fault_shows_its_extra_instruction(size):
    async with comparison(*offered(sample("mad.cl"), "no-mad-sub"), size) as user:
        a, b = user.screen.comparison.totals
        assert b == a + 2 and re.search(rf"{a} → {b} (instructions )?\+2", user.lines[0])
        assert user.words("no fault, SIMD16") and user.words("fault no-mad-sub, SIMD16")
        assert re.search(r"11 +2 +3 +\+1 +less\[i\]", cursor_line(user))
        assert user.words("only A: mad only B: mul, add")
        assert "- mad" in marked(user, 0, "•")[0] and "+ mul" in marked(user, 1, "•")[0]
        await user.type("n", ["tab", "tab"])
        assert (
            re.search(r"12 \+ mul", cursor_line(user)) and "from[i]" in marked(user, SOURCE, "•")[0]
        )
        await user.click("- mad")
        assert user.screen.cursor.pane == 0
        await user.type(" t")
        assert user.words("mad 3 1 -2")
        await user.type(["escape"])
        await user.type(" x")
        assert re.search(f"{b} → {a} (instructions )?-2", user.lines[0])
        await user.type(" bk", "sep", ["enter"])
        assert user.words("identical code")


@both_sizes
@drives_app
async def test_widths_then_options(size, path):
    async with comparison(*offered(path, "simd"), size) as user:
        assert user.words("A SIMD8") and user.words("B SIMD16")
        await user.type(" c", "options", ["enter"])
        await user.type("-cl-nonsense", ["enter"])
        assert user.words("unknown build option")
        await user.type(["ctrl+u"], "-cl-mad-enable", ["enter"])
        assert user.words("A no options") and user.words("B -cl-mad-enable")
        await user.type("z", ["tab", "tab", "home"], "nn")
        assert "+ mad" in cursor_line(user) and not user.words("no options")


@both_sizes
@drives_app
async def test_a_save_is_compiled_and_an_error_keeps_the_last_good_build(size, path):
    async with comparison(*offered(path, "edit"), size) as user:
        assert user.words("identical code")
        await user.type(["home"], "jjjj")
        edited = "// [red]new\x1b[2J\n" + PRODUCT.replace("product - 1.5f", "sqrt(product) - 1.5f")
        save_by_rename(path, edited)
        await user.until(lambda: not user.words("identical code"))
        assert re.match(r"▶ 6 .*\+1 ✎ +a\[i\] = sqrt", cursor_line(user))
        assert user.words("only B: math.sqt")
        good = user.screen.comparison
        path.write_text(edited.replace("sqrt", "sqrtt"))
        await user.until(lambda: user.words("last good builds k.cl:6: use of undeclared"))
        assert user.screen.comparison is good and "sqrt(product)" in cursor_line(user)
        path.unlink()
        await asyncio.sleep(0.4)
        path.write_text(edited.replace("sqrt", "floor"))
        await user.until(lambda: user.words("only B: rndd"))
        assert not user.words("last good") and "floor" in cursor_line(user)
        await user.type(["home"])
        assert "// [red]new␛[2J" in cursor_line(user)


@drives_app
async def test_e_opens_the_editor_at_the_instructions_line(path, monkeypatch):
    log = use_editor(monkeypatch, path.parent, "1.5f", "2.5f")
    async with comparison(*offered(path, "edit"), SMALL) as user:
        await user.type(["home"], "jjj", ["tab"], "e")
        assert log.read_text().splitlines() == ["two words", "+4", str(path)]
        await user.until(lambda: user.screen.comparison.groups[4].altered)
        assert re.match(r"▶ 4 ", cursor_line(user)) and user.screen.cursor.pane == 0


@drives_app
async def test_a_side_that_fails_from_the_start_shows_its_error(path):
    broken = BuildSpec(str(path), Settings(("-Dproduct=",)))
    async with comparison(BuildSpec(str(path), Settings()), broken, SMALL) as user:
        assert user.words("error: expected")
        await user.type("jnz t vf", ["escape"])
        await user.type(" c", ["enter"])
        assert user.words("B SIMD16")


@pytest.mark.parametrize("name", ["reduce.cl", "pressure.cl", "mixed_pointers.cl"])
def test_the_lines_counts_add_up(name):
    result = compared(offered(sample(name), "simd"))
    sums = [sum(group.counts[side] for group in result.groups) for side in (0, 1)]
    assert sums == [len(each.unit.instructions) for each in result.builds]
    for group in result.groups:
        a, b = group.counts
        assert b - a == group.extras[1].total() - group.extras[0].total()


@drives_app
async def test_a_listing_compares_with_its_source_and_a_binary(path):
    program = gbetui.load(path)
    path.with_suffix(".asm").write_text(program["k"].listing("asm"))
    path.with_suffix(".zebin").write_bytes(program.binary)
    async with comparison(*offered(path, "simd"), SMALL) as user:
        for suffix in (".asm", ".zebin"):
            await user.type(" c", "another", ["enter"])
            await user.type(str(path.with_suffix(suffix)), ["enter"])
            await user.type(["end", "tab", "tab", "tab"], "n jn")
            assert user.words(f"B k{suffix}") and user.words("identical code")


def test_oclocs_instructions_have_their_lines_in_every_kernel_and_include(tmp_path):
    require_tool("ocloc")
    folder = tmp_path / "with space"
    folder.mkdir()
    (folder / "root.h").write_text("float root(float x) {\n return native_sqrt(x);\n}\n")
    (folder / "two words.cl").write_text(
        '#include "root.h"\n'
        "kernel void a(global int *o) { *o = 1; }\n"
        "kernel void b(global float *o) {\n"
        " float x = o[get_global_id(0)];\n"
        " x = FUNCTION(x);\n"
        " o[get_global_id(0)] = root(x);\n}\n"
    )
    path = str(folder / "two words.cl")
    ours = BuildSpec(path, Settings(("-DFUNCTION=floor",), simd=8))
    result = compared((ours, by_ocloc(ours)), "b")
    assert result.builds[1].unit.build.simd == 8
    for listing in result.listings:
        where = {listing.text(row).split()[0]: listing.lines[row] for row in listing.row_of}
        assert where["rndd"] == (path, 5) and where["sends"] == (path, 6)
        assert where["math.sqt"] == (str(folder / "root.h"), 2)


@pytest.mark.parametrize(
    ("script", "message"),
    [
        (None, "cannot start ocloc"),
        ("import time; time.sleep(60)", "stopped after"),
        ("print('k.cl:1: error: no'); exit(1)", ":1: no"),
        ("open('binary.out', 'wb').write(b'junk')", "binary cannot be read"),
    ],
)
def test_an_ocloc_that_is_missing_hangs_or_fails(script, message, path, monkeypatch):
    document, fake = open_file(str(path), Settings()), path.with_name("ocloc")
    if script:
        fake.write_text(f"#!{sys.executable}\n{script}\n")
        fake.chmod(0o755)
    monkeypatch.setenv("PATH", str(path.parent))
    monkeypatch.setattr(ocloc, "TIME_LIMIT_SECONDS", 0.2 if "stopped" in message else 60)
    with pytest.raises(Error, match=message):
        rebuilt_by_ocloc(document)


def test_the_totals_tell_spills_from_private_arrays(tmp_path):
    require_tool("ocloc")
    source = (
        crowded(150)
        + """kernel void table(global int *p) {
        int a[300], g = get_global_id(0);
        for (int i = 0; i < 300; i++) a[i] = p[i + g];
        a[p[1]] = 3;
        p[g] = a[p[g]];
    }"""
    )
    ours = BuildSpec(str(saved(tmp_path, "k.cl", source)), Settings(simd=16))
    specs = ours, by_ocloc(ours)
    for side in compared(specs, "table").measures:
        assert side["bytes spilled"] == 0 and side["bytes reserved"] >= 300 * 4 * 16
    for side in compared(specs, "crowded").measures:
        assert 150 * 4 * 16 - 128 * 32 <= side["bytes spilled"] <= side["bytes reserved"]
