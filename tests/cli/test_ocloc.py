"""Intel's code as users ship it: --compiler ocloc, binaries with lines, and both sides compared."""

import io
import os
import struct
import subprocess
from pathlib import Path

import numpy as np
import pytest
from elftools.elf.elffile import ELFFile

import gbetui
from backend.isa.printer import format_instruction
from gbetui.document.opening import open_data, open_file
from gbetui.document.settings import Settings
from gbetui.document.source_lines import carried_over
from tests.inputs import saved
from tests.tools import require_newer_tool, require_tool

SOURCE = """#include "root.h"
kernel void first(global float *x) {
    size_t i = get_global_id(0);
    float low = floor(x[i]);
    x[i + SHIFT] = root(low);
}
kernel void second(global int *n) { n[0] = 7; }
"""
HEADER = "float root(float x) {\n    return native_sqrt(x);\n}\n"
OPTIONS = ("-I", "my headers", "-DSHIFT=1 - 1")
OCLOC = ("--compiler", "ocloc")
TILED = Path(__file__).parents[2] / "benchmarks/kernels/general/sgemm_tiled.cl"
# Our compiler takes no assembly. The block is empty, so that it suits every target.
REFUSED = 'kernel void k(global int *n) {\n __asm__ volatile("");\n n[0] = 7;\n}\n'


@pytest.fixture(autouse=True)
def _project(tmp_path, monkeypatch):
    require_tool("ocloc")
    monkeypatch.chdir(tmp_path)
    (tmp_path / "my headers").mkdir()
    saved(tmp_path, "my headers/root.h", HEADER)
    saved(tmp_path, "k.cl", SOURCE)


@pytest.fixture(params=["gen9", "xe-hpg", "xe2"])
def target(request, monkeypatch):
    if request.param == "xe2":
        folder = Path(require_newer_tool("ocloc")).parent
        monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")
    return request.param


def by_hand(source, target, options, format="zebin"):
    device = {"gen9": "skl", "xe-hpg": "dg2", "xe2": "lnl"}[target]
    command = ["ocloc", "compile", "-device", device, "-file", source, "--format", format]
    command += ["-output", "k.out", "-output_no_suffix", "-options", options]
    subprocess.run(command, check=True, capture_output=True)
    return "k.out"


def lines_of(unit, mnemonic):
    found = (each for each in unit.instructions if each.opcode.mnemonic == mnemonic)
    return {(each.origin.location.file, each.origin.location.line) for each in found}


def test_options_includes_and_lines(target):
    document = open_file("k.cl", Settings(OPTIONS, target, simd=16, compiler="ocloc"))
    unit = document.unit("first")
    assert (unit.target.name, unit.build.simd) == (target, 16)
    assert document.sources == {"k.cl": SOURCE, "my headers/root.h": HEADER}
    assert lines_of(unit, "rndd") == {("k.cl", 4)}
    assert lines_of(unit, "math") == {("my headers/root.h", 2)}


def test_the_code_is_that_of_a_build_without_debug_information(target):
    def code_of(document):
        """A newer ocloc ends each kernel with a hash of its input, in moves to null."""
        unit = document.unit(None)
        pairs = zip(unit.words, unit.disassembly, strict=True)
        return [
            word.data for word, each in pairs if "mov (16) null" not in format_instruction(each)
        ]

    ours = open_file(str(TILED), Settings(target=target, compiler="ocloc"))
    assert code_of(ours) == code_of(open_file(by_hand(TILED, target, "-w"), Settings()))
    assert b".debug_line" not in ours.binary
    assert (str(TILED), 16) in lines_of(ours.unit(None), "mad")


def test_an_instruction_that_the_twin_lacks_gets_no_line():
    assert carried_over("1234", "abcd", "19934") == ["a", None, None, "c", "d"]


def test_kernels_with_program_data_have_all_their_lines(tmp_path):
    """With patch tokens, their code would be another."""
    table = "constant int primes[] = {2, 3, 5, 7};\n"
    kernel = "kernel void {}(global int *n) {{ *n = primes[*n]; }}\n"
    saved(tmp_path, "k.cl", table + kernel.format("a") + kernel.format("b"))
    units = open_file("k.cl", Settings(compiler="ocloc")).units.values()
    assert [{each.origin.location.line for each in unit.instructions} for unit in units] == [
        {2},
        {3},
    ]


def test_the_api_runs_it_and_keeps_its_binary():
    program = gbetui.load("k.cl", OPTIONS, compiler="ocloc")
    x = np.float32([4.5, 9.5])
    program["first"].run(2, 1, x)
    assert x.tolist() == [2, 3] and b".spv" in program.binary
    with pytest.raises(gbetui.Error, match="the compiler is gbetui or ocloc, not 'gcc'"):
        gbetui.load("k.cl", compiler="gcc")


def test_a_finding_has_its_line(command):
    run = ("run", "k.cl", "--kernel", "first", "-I", "my headers", "-DSHIFT=1", *OCLOC)
    ended = command(*run, "--global", 4, "--arg", "x=ones:4")
    assert ended.status == 1 and "k.cl:5: out-of-bounds: write to x[4]" in ended.out


def test_headers_that_are_given_or_wide(tmp_path):
    given = (("my headers/root.h", "\n" + HEADER),)
    unit = open_file("k.cl", Settings(OPTIONS, compiler="ocloc", includes=given)).unit("first")
    assert lines_of(unit, "math") == {("my headers/root.h", 3)}
    (tmp_path / "my headers/root.h").write_bytes(HEADER.replace("\n", "\r\n").encode("utf-16"))
    unit = open_file("k.cl", Settings(OPTIONS, compiler="ocloc")).unit("first")
    assert lines_of(unit, "math") == {("my headers/root.h", 2)}


def test_linked_sources_of_one_name(tmp_path):
    saved(tmp_path, "k.cl", SOURCE.replace('#include "root.h"', "float root(float);"))
    saved(tmp_path, "my headers/k.cl", HEADER)
    settings = Settings(OPTIONS, linked=("my headers/k.cl",), compiler="ocloc")
    unit = open_file("k.cl", settings).unit("first")
    assert lines_of(unit, "rndd") == {("k.cl", 4)}
    assert lines_of(unit, "math") == {("my headers/k.cl", 2)}


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (("check", "k.cl", "-I", "my headers"), "k.cl:5:11: error: use of undeclared identifier"),
        (("check", "k.cl", *OPTIONS, "-Dnative_sqrt=?"), "my headers/root.h:2:12: error:"),
        (("check", "k.cl"), "k.cl:1:10: error: 'root.h' file not found"),
        (("check", "k.cl", *OPTIONS, "-cl-none"), "Unrecognized build options: -cl-none"),
        (("check", "k.cl", "--target", "xe2"), "cannot compile for xe2\nPut a newer one"),
        (("check", "k.cl", "--target", "gen7.5"), "no ocloc compiles for gen7.5"),
        (("check", "k.cl", "--without", "all"), "that is for gbetui's own compiler"),
        (("check", "my headers/root.h"), "the file has no kernel"),
        (("dump", "k.cl", *OPTIONS, "--stage", "gbe"), "ocloc's code has no gbe stage"),
        (("bisect", "k.cl", *OPTIONS, "--kernel", "first"), "leave out --compiler ocloc"),
    ],
)
def test_errors(command, words, message):
    ended = command(*words, *OCLOC)
    assert ended.status == 2 and message in ended.err


def test_a_width_that_ocloc_does_not_build_is_an_error(command, tmp_path):
    saved(tmp_path, "k.cl", "__attribute__((intel_reqd_sub_group_size(8))) " + REFUSED)
    ended = command("check", "k.cl", "--simd", 16, *OCLOC)
    assert ended.status == 2 and "SIMD8" in ended.err


def test_a_binary_with_lines(command, tmp_path, target):
    saved(tmp_path, "root.h", HEADER)
    binary = by_hand("k.cl", target, f"-g -DSHIFT=1 -I {tmp_path}", "patchtokens")
    document = open_file(binary, Settings())
    assert [*document.sources.items()] == [("k.cl", SOURCE), ("root.h", HEADER)]
    assert lines_of(document.unit("first"), "math") == {("root.h", 2)} and not document.warnings
    ended = command("run", binary, "--kernel", "first", "--global", 4, "--arg", "x=ones:4")
    assert "k.cl:5: out-of-bounds" in ended.out
    assert command("dump", binary, "--stage", "source").out == SOURCE
    assert "low = " in command("export", binary, "-o", "-").out.replace("<", " <")


def test_lines_need_no_names_of_symbols(tmp_path, monkeypatch):
    """ocloc 26.27 loses them at random."""
    folder = Path(require_newer_tool("ocloc")).parent
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")
    saved(tmp_path, "root.h", HEADER)
    data = bytearray(Path(by_hand("k.cl", "xe2", f"-g -DSHIFT=1 -I {tmp_path}")).read_bytes())
    symbols = ELFFile(io.BytesIO(data)).get_section_by_name(".symtab")
    for number, symbol in enumerate(symbols.iter_symbols()):
        if symbol["st_info"]["type"] == "STT_OBJECT":
            struct.pack_into("<I", data, symbols["sh_offset"] + number * symbols["sh_entsize"], 0)
    units = open_data("k.out", bytes(data), Settings()).units
    assert [each.build.location.line for each in units.values()] == [2, 7]


def test_a_binary_whose_source_has_moved_changed_or_gone(tmp_path):
    saved(tmp_path, "k.cl", REFUSED)
    by_hand("k.cl", "gen9", "-g")
    for name in ("k.cl", "k.out"):
        os.rename(name, f"my headers/{name}")

    def opened():
        return open_file("my headers/k.out", Settings())

    assert opened().sources == {"my headers/k.cl": REFUSED} and not opened().warnings
    os.utime("my headers/k.out", (0, 0))
    assert "k.cl was saved after this binary" in opened().warnings
    os.remove("my headers/k.cl")
    assert not opened().sources and "k.cl was not found" in opened().warnings
    assert lines_of(opened().unit("k"), "sends") == {(str(tmp_path / "k.cl"), 3)}


def test_a_binary_opens_no_file_that_is_not_source(tmp_path):
    saved(tmp_path, "notes.txt", "private\n" * 5)
    saved(tmp_path, "k.cl", '#line 1 "notes.txt"\n' + REFUSED)
    document = open_file(by_hand("k.cl", "gen9", "-g"), Settings())
    assert document.units and "notes.txt" not in document.sources


def test_both_compilers_agree_and_have_the_costs_of_their_own_profiles(command):
    launch = ("--kernel", "first", "--global", 64, "--local", 32, "--arg", "x=range:64")
    ended = command("compare", "k.cl", *OPTIONS, "--with", "ocloc", *launch, "--json")
    report = ended.json
    assert ended.status == 0 and report["run"]["agrees"] is True
    for side, compiler in (("a", "gbetui"), ("b", "ocloc")):
        alone = command("run", "k.cl", *OPTIONS, *launch, "--compiler", compiler, "--json").json
        costs = report[side]["costs"]
        assert (report[side]["compiler"], costs["instructions"]) == (
            compiler,
            alone["instructions"],
        )
        assert costs["cache_lines"] == 8  # 256 bytes, read and written
        for name, total in costs.items():
            assert sum(each[side]["costs"][name] for each in report["lines"]) == total


def test_ocloc_s_side_is_reported_when_we_refuse(command, tmp_path):
    saved(tmp_path, "k.cl", REFUSED)
    ended = command("compare", "k.cl", "--with", "ocloc", "--run", "--json")
    report = ended.json
    assert ended.status == 2 and report["a"]["error"]["line"] == 2
    assert report["b"]["costs"]["instructions"] > 0 and report["run"]["agrees"] is None


@pytest.mark.parametrize("is_linked", [False, True])
def test_a_launch_means_the_same_for_structs_and_typedefs(gbetui, tmp_path, is_linked):
    require_tool("ocloc")
    source = """typedef float real;
    typedef struct { real x; int id; short unused[4]; } item;
    kernel void k(global item *items, global real *out, real a) {
        size_t i = get_global_id(0);
        out[i] = a * items[i].x + items[i].id;
    }"""
    paths = [saved(tmp_path, "k.cl", source)]
    paths += [saved(tmp_path, "lib.cl", "int one(void) { return 1; }")] * is_linked
    launch = "--global=64", "--arg=items=members:ones:64", "--arg=out=zeros:64", "--arg=a=2"
    ended = gbetui("run", *paths, *launch, *OCLOC, "--json")
    assert ended.status == 0 and ended.json["buffers"]["out"]["after"] == [3] * 64
