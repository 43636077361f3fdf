"""Several sources as one program."""

import numpy as np
import pytest

import gbetui
from backend.base.sources import Language, SourceFile
from backend.frontend.linking import compile_object, link_objects
from backend.frontend.options import BuildOptions
from backend.isa.targets import GEN9
from backend.pipeline import CompileOptions, compile_object_code
from gbetui.document.opening import open_file
from gbetui.document.settings import Settings, Stage
from gbetui.document.watch import FileWatch
from gbetui.model.explorer import Explorer
from tests.app import driving
from tests.inputs import LEGAL_ASSEMBLY, saved
from tests.spirv.producers import by_clang

HEADER = """\
inline int doubled(int x) { return 2 * x; }
extern constant int table[];
int lookup(global const int *from, int i);
"""
MAIN = """\
#include "lib/shared.h"
int cubed(int x);
int halved(int x);
static int own(int x) { return x + 1; }
kernel void k(global int *out, global const int *in)
{
    int i = get_global_id(0);
    out[i] = doubled(lookup(in, i)) + cubed(own(i)) + halved(i) + table[1];
}
"""
LIBRARY = """\
#include "shared.h"
constant int table[] = {5, 7};
static int own(int x) { return x - 1; }
int lookup(global const int *from, int i)
{
    return doubled(own(from[i]));
}
kernel void other(global int *out) { out[get_global_id(0)] = table[0]; }
"""
CUBED = """\
define i32 @cubed(i32 %x) {
  %square = mul i32 %x, %x
  %cube = mul i32 %square, %x
  ret i32 %cube
}
"""
FILES = ["main.cl", "lib/library.cl", "cubed.ll", "halved.spv"]


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "lib").mkdir()
    contents = MAIN, LIBRARY, CUBED, by_clang("int halved(int x) { return x >> 1; }")
    for name, content in zip(FILES, contents, strict=True):
        saved(tmp_path, name, content)
    saved(tmp_path, "lib/shared.h", HEADER)
    return tmp_path


def opened(*paths):
    return open_file(paths[0], Settings(linked=paths[1:]))


@pytest.mark.parametrize("options", ["", "-cl-opt-disable"])
def test_three_languages_make_one_program(project, options):
    program = gbetui.load(FILES, options)
    assert [*program] == ["k", "other"]
    out = np.zeros(16, np.int32)
    given = np.arange(16, dtype=np.int32) * 3
    result = program["k"].run(16, 16, out, given, check=True)
    i = np.arange(16)
    assert (out == 4 * (given - 1) + (i + 1) ** 3 + i // 2 + 7).all()
    assert not result.findings and not result.notes


def test_each_line_keeps_its_file(project):
    document = opened(*FILES)
    assert [*document.sources] == ["main.cl", "lib/shared.h", *FILES[1:]]
    places = (each.origin.location for each in document.unit("k").instructions)
    lines = {document.sources[p.file].split("\n")[p.line - 1].strip() for p in places if p}
    assert {"return doubled(own(from[i]));", "%cube = mul i32 %square, %x"} <= lines
    assert any("OpShiftRight" in line for line in lines)
    listing = Explorer(document, document.unit("k")).listings[Stage.SOURCE]
    for place, word in ((("cubed.ll", 2), "mul"), (("lib/library.cl", 6), "return")):
        spans = listing.spans(listing.row_of[place])
        assert word in [span.text.strip() for span in spans if span.role == "keyword"]


def test_a_finding_names_the_other_file(project, command):
    ended = command("run", *FILES, "--kernel", "k", "--global", 16, "--arg", "in=zeros:8")
    assert ended.status == 1
    assert "lib/library.cl:6" in ended.out + ended.err


@pytest.mark.parametrize("name", [*FILES[1:], "lib/shared.h"])
def test_a_save_of_any_file_is_noticed(project, name):
    watch = FileWatch()
    watch.expect(opened(*FILES))
    assert not any(watch.poll() for _ in range(3))
    saved(project, name, (project / name).read_bytes() + b"    ")
    assert any(watch.poll() for _ in range(3))


@driving.drives_app
async def test_the_app_links_a_source_and_follows_its_saves(tmp_path):
    library = saved(tmp_path, "lib.cl", CONSTANT + FUNCTION)
    async with driving.opened(saved(tmp_path, "main.cl", KERNEL)) as user:
        assert "declared but never defined" in user.text
        await user.press("space b l")
        await user.enter(str(library))
        assert "+lib.cl" in user.lines[0] and "int f(int x) { return x; }" in user.text
        saved(tmp_path, "lib.cl", CONSTANT + FUNCTION.replace("x;", "x + 76;"))
        await user.until(lambda: "77:" in user.text)
        await user.press("space b l")
        await user.enter(str(library))
        assert "declared but never defined" in user.text


def test_a_missing_file_is_awaited(project):
    document = opened("main.cl", "later.cl")
    assert document.error.location.file == "later.cl"
    watch = FileWatch()
    watch.expect(document)
    saved(project, "later.cl", LIBRARY)
    assert any(watch.poll() for _ in range(3))


KERNEL = "int f(int x);\nextern constant int c;\nkernel void k(global int *p)\n{ *p = f(c); }"
CONSTANT = "constant int c = 1;\n"
FUNCTION = "int f(int x) { return x; }\n"


@pytest.mark.parametrize(
    ("others", "error"),
    [
        ([CONSTANT], "a.cl:4:8: the function f is declared but never defined"),
        ([FUNCTION], "a.cl:4:10: c is declared but never defined"),
        ([CONSTANT + FUNCTION, FUNCTION], "c.cl:1: f is defined twice: here, and at b.cl:2"),
        ([CONSTANT + FUNCTION, CONSTANT], "c.cl:1: c is defined twice: here, and at b.cl:1"),
        (["kernel void k() {}"], "b.cl:1: k is defined twice: here, and at a.cl:3"),
        ([CONSTANT + "float f(int x) { return x; }"], "a.cl:4:8: f is declared with another type"),
        ([CONSTANT + "static " + FUNCTION], "the function f is declared but never defined"),
        (["int f(int x) { return y; }"], "b.cl:1:23: use of undeclared identifier 'y'"),
    ],
)
def test_errors_name_the_symbol_and_both_places(command, tmp_path, others, error):
    names = [
        saved(tmp_path, f"{n}.cl", x).name for n, x in zip("abc", [KERNEL, *others], strict=False)
    ]
    ended = command("check", "--link", *names)
    assert ended.status == 2
    assert error in ended.err.replace("error: ", "")


def test_what_cannot_be_linked_is_named(project):
    saved(project, "k.asm", LEGAL_ASSEMBLY)
    assert "this file is Gen assembly" in opened("main.cl", "k.asm").error.message
    assert "given twice" in opened("main.cl", "./main.cl").error.message
    with pytest.raises(gbetui.Error, match="empty"):
        gbetui.load([])


def test_an_output_never_replaces_a_linked_source(project, command):
    ended = command("build", *FILES, "-o", "halved.spv")
    assert "would overwrite the input" in ended.err


def test_objects_keep_their_own_options_and_link_in_steps():
    def compiled(text, *arguments):
        source = SourceFile("same.cl", Language.OPENCL, text)
        return compile_object(source, BuildOptions(arguments), {})

    library = link_objects([compiled("constant int c = N;", "-DN=41"), compiled(FUNCTION)])
    program = compile_object_code(link_objects([compiled(KERNEL), library]), CompileOptions(GEN9))
    assert any("store i32 41" in line.text for line in program.kernels["k"].llvm)
